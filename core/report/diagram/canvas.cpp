// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"

#include "hardware/expected_rate.h"
#include "report/diagram/signs.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

std::vector<Point> withRoundedCorners(const std::vector<Point>& corners)
{
    static constexpr double radius = 7;
    const auto towards = [](Point from, Point to) {
        const double length = std::hypot(to.x - from.x, to.y - from.y);
        const double share = length > 0 ? std::min(radius, length / 2) / length : 0;
        return Point{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)};
    };
    std::vector<Point> points{corners.front()};
    for (std::size_t index = 1; index + 1 < corners.size(); ++index) {
        const Point corner = corners[index];
        const Point start = towards(corner, corners[index - 1]);
        const Point end = towards(corner, corners[index + 1]);
        for (const double t : {0.0, 0.25, 0.5, 0.75, 1.0})
            points.push_back({std::lerp(std::lerp(start.x, corner.x, t), std::lerp(corner.x, end.x, t), t),
                              std::lerp(std::lerp(start.y, corner.y, t), std::lerp(corner.y, end.y, t), t)});
    }
    points.push_back(corners.back());
    return points;
}

/// A source that gives only a ceiling is marked so.
std::string pcieTagText(const Link& link)
{
    if (link.mode != PcieMode())
        return toString(link.mode);
    if (link.laneRate)
        return "≤" + toString(*link.laneRate);
    const PcieMode most = lesserOf(link.maxA, link.maxB);
    return most == PcieMode() ? "" : "≤" + toString(most);
}

} // namespace

Ink inkOf(Emphasis emphasis, Ink plain)
{
    switch (emphasis) {
    case Emphasis::None:
        return plain;
    case Emphasis::Changed:
        return Ink::Changed;
    case Emphasis::Warning:
        return Ink::Warning;
    case Emphasis::Fault:
        return Ink::Fault;
    }
    return plain;
}

Ink fillOf(Emphasis emphasis, Ink plain)
{
    switch (emphasis) {
    case Emphasis::None:
        return plain;
    case Emphasis::Changed:
        return Ink::ChangedFill;
    case Emphasis::Warning:
        return Ink::WarningFill;
    case Emphasis::Fault:
        return Ink::FaultFill;
    }
    return plain;
}

Emphasis emphasisFor(std::optional<Severity> alarm)
{
    return alarm == Severity::Fault ? Emphasis::Fault : alarm == Severity::Warning ? Emphasis::Warning : Emphasis::None;
}

double wireWidthFor(std::optional<Rate> rate)
{
    const double width = rate && *rate > Rate() ? 0.5 * std::sqrt(rate->gbPerSecond()) : 1.5;
    return std::clamp(std::round(width * 2) / 2, 1.0, 7.0);
}

std::string countLabel(std::optional<int> count)
{
    return !count ? "" : *count == 0 ? "down" : fmt::format("×{}", *count);
}

Canvas::Canvas(const Snapshot& snapshot, const DiagramOptions& options, Purpose purpose)
    : m_snapshot(snapshot),
      m_options(options),
      m_labelled(purpose != Purpose::Outline),
      m_forTraffic(purpose == Purpose::Traffic),
      m_alarms(markAlarms(snapshot))
{
    if (!m_labelled)
        return;
    if (!m_forTraffic) {
        m_readings = takeReadings(snapshot, m_alarms);
        m_rates.emplace(snapshot);
    }
    m_events = timelineOf(snapshot);
    if (options.route) {
        m_route = shownRoute(snapshot.machine, *options.route);
        m_routeResult = m_forTraffic ? nullptr : resultOnRoute(snapshot, *options.route);
    }
}

Emphasis Canvas::emphasisOf(const NodeId& id) const
{
    if (const auto alarm = m_alarms.nodes.find(id); alarm != m_alarms.nodes.end())
        return emphasisFor(alarm->second);
    return m_options.marks.nodes.contains(id) ? Emphasis::Changed : Emphasis::None;
}

Emphasis Canvas::emphasisOf(const std::vector<const Link*>& links) const
{
    Emphasis gravest = Emphasis::None;
    for (const Link* link : links) {
        if (const auto alarm = m_alarms.links.find(link->id); alarm != m_alarms.links.end())
            gravest = std::max(gravest, emphasisFor(alarm->second));
        else if (m_options.marks.links.contains(link->id))
            gravest = std::max(gravest, Emphasis::Changed);
    }
    return gravest;
}

std::optional<TellingRate> Canvas::tellingRateOf(const std::vector<const Link*>& links) const
{
    std::optional<TellingRate> worst;
    std::pair<bool, double> worstRank;
    for (const Link* link : links) {
        auto telling = m_rates ? m_rates->of(*link) : std::nullopt;
        if (!telling)
            continue;
        const std::pair rank(!isBlamed(standingOf(m_snapshot, link->id)),
                             telling->atLeast ? 1 : telling->share().value_or(1));
        if (!worst || rank < worstRank) {
            worst = std::move(telling);
            worstRank = rank;
        }
    }
    return worst;
}

std::optional<Rect> Canvas::rectOf(const NodeId& id) const
{
    const auto found = m_rects.find(id);
    return found == m_rects.end() ? std::nullopt : std::optional(found->second);
}

WireSubject Canvas::subjectOf(const Link& link) const
{
    WireSubject subject{.links = {&link}, .ends = {link.a, link.b}, .absent = link.count == 0};
    if (!m_labelled)
        return subject;
    subject.description = describeLink(machine(), link);
    if (link.kind == LinkKind::Pcie) {
        subject.label = pcieTagText(link);
        subject.brief = link.mode.width ? toString(PcieMode{.width = link.mode.width}) : "";
        subject.detail = shortfallText(link);
    } else if (link.kind == LinkKind::Socket) {
        subject.label = "socket";
    } else if (link.kind != LinkKind::Memory) {
        subject.label = linkLabel(link);
        subject.brief = countLabel(link.count);
        subject.ink = Ink::FabricEdge;
    }
    const bool withinCpu = link.kind == LinkKind::Memory || machine().node(link.b).kind == NodeKind::HostBridge;
    subject.width = withinCpu
        ? 3
        : wireWidthFor(link.mode.known() && link.kind == LinkKind::Pcie ? nominalRate(link.mode)
                                                                        : nominalRate(machine(), link));
    return subject;
}

void Canvas::addWire(const WireSubject& subject, const std::vector<Point>& corners, std::optional<TagSpot> spot)
{
    DiagramWire& wire = m_diagram.wires.emplace_back();
    wire.points = withRoundedCorners(corners);
    if (!m_labelled)
        return;
    wire.nodes = subject.ends;
    for (const Link* link : subject.links) {
        wire.links.push_back(link->id);
        const Standing own = standingOf(m_snapshot, link->id);
        wire.standing = leastTrusted(wire.standing.value_or(own), own);
    }
    wire.emphasis = emphasisOf(subject.links);
    // Whatever else is known of it, a link that an alarm names must not look sound.
    if (wire.emphasis >= Emphasis::Warning)
        wire.standing = leastTrusted(*wire.standing, Standing::Suspect);
    wire.inferred = subject.assumed || std::ranges::any_of(subject.links, &Link::inferred);
    wire.onRoute = subject.assumed ? std::ranges::count(m_route.assumedAt, subject.ends.front()) > 0
                                   : std::ranges::find_first_of(wire.links, m_route.links) != wire.links.end();
    std::vector<std::string> lines{subject.description};
    if (wire.standing)
        lines.push_back(fmt::format("{}: {}", standingTitle(*wire.standing), explainStanding(*wire.standing)));
    if (const auto telling = tellingRateOf(subject.links))
        lines.push_back(describe(machine(), *telling));
    for (const TimelineEntry& event : m_events) {
        if (std::ranges::count(wire.links, event.link) > 0)
            lines.push_back(eventText(event));
    }
    std::ranges::transform(lines, lines.begin(), printable);
    wire.description = join(lines, "\n");

    // Among lanes of traffic, a thick wire would be taken for a busy one.
    const bool plain = !wire.standing || (m_forTraffic && !isBlamed(*wire.standing));
    wire.width = drawWire(wire.drawing, wire.points,
                          {plain ? Standing::Untested : *wire.standing, inkOf(wire.emphasis, subject.ink),
                           subject.width * metrics().wireScale, wire.inferred, subject.absent});
    // Gauges keep clear of this width, and must not move when a finding arises.
    if (m_forTraffic)
        wire.width = 4;
    if (wire.onRoute && m_options.lightRoute)
        wire.drawing.insert(wire.drawing.begin(), LineShape{wire.points, {Ink::HighlightFill, wire.width + 9}});
    if (spot)
        m_labels.push_back({m_diagram.wires.size() - 1, subject, *spot});
}

DiagramBand& Canvas::addBand(const Rect& rect, Ink fill, const Pen& pen, const std::string& description)
{
    DiagramBand& band = m_diagram.bands.emplace_back();
    band.rect = rect;
    band.description = printable(description);
    if (fill != Ink::None)
        band.drawing = {RectShape{rect, 10, fill, pen}};
    return band;
}

} // namespace lanemap
