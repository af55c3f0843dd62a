// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"

#include "hardware/expected_rate.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

constexpr double signRoom = 13;
constexpr double tagPadding = 4;

Emphasis emphasisFor(Severity severity)
{
    return severity == Severity::Fault ? Emphasis::Fault : Emphasis::Warning;
}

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

double wireWidthFor(std::optional<Rate> rate)
{
    const double width = rate && *rate > Rate() ? 0.5 * std::sqrt(rate->gbPerSecond()) : 1.5;
    return std::clamp(std::round(width * 2) / 2, 1.0, 7.0);
}

void drawAlarmSign(Drawing& drawing, Point centre, double size, Ink ink, Ink behind)
{
    const auto [x, y] = centre;
    const double half = size / 2;
    drawing.emplace_back(LineShape{{{x, y - half}, {x + half * 1.1, y + half}, {x - half * 1.1, y + half}}, {}, ink});
    drawing.emplace_back(LineShape{{{x, y - half * 0.35}, {x, y + half * 0.35}}, {behind, size / 7}});
    drawing.emplace_back(LineShape{{{x, y + half * 0.53}, {x, y + half * 0.8}}, {behind, size / 7}});
}

Canvas::Canvas(const Snapshot& snapshot, const DiagramOptions& options)
    : m_snapshot(snapshot),
      m_options(options),
      m_alarms(markAlarms(snapshot)),
      m_readings(takeReadings(snapshot, m_alarms))
{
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

std::optional<Rect> Canvas::rectOf(const NodeId& id) const
{
    const auto found = m_rects.find(id);
    return found == m_rects.end() ? std::nullopt : std::optional(found->second);
}

WireSubject Canvas::subjectOf(const Link& link) const
{
    WireSubject subject{.links = {&link}, .ends = {link.a, link.b}, .description = describeLink(machine(), link)};
    subject.absent = link.count == 0;
    if (link.kind == LinkKind::Pcie) {
        subject.label = pcieTagText(link);
        subject.detail = shortfallText(link);
    } else if (link.kind == LinkKind::Socket) {
        subject.label = "socket";
    } else if (link.kind != LinkKind::Memory) {
        subject.label = linkLabel(link);
        subject.ink = Ink::FabricEdge;
    }
    const bool withinCpu = link.kind == LinkKind::Memory || machine().node(link.b).kind == NodeKind::HostBridge;
    subject.width = withinCpu
        ? 3
        : wireWidthFor(link.mode.known() && link.kind == LinkKind::Pcie ? nominalRate(link.mode)
                                                                        : nominalRate(machine(), link));
    if (const auto fastest = m_readings.links.find(link.id); fastest != m_readings.links.end() && !withinCpu) {
        subject.description += "\nfastest transfer across it: " + toString(fastest->second);
        if (subject.detail.empty())
            subject.detail = toString(fastest->second);
    }
    return subject;
}

std::vector<std::string> Canvas::tagLines(const WireSubject& subject, bool twoLines) const
{
    std::string remark = subject.detail;
    std::string mark;
    for (const Link* link : subject.links) {
        if (const auto found = m_options.marks.links.find(link->id); found != m_options.marks.links.end())
            mark = found->second;
    }
    const Emphasis emphasis = emphasisOf(subject.links);
    if (!mark.empty()) {
        remark = mark;
    } else if (emphasis >= Emphasis::Warning) {
        const auto seen
            = std::ranges::find_if(subject.links, [&](const Link* link) { return m_alarms.seen.contains(link->id); });
        remark = seen == subject.links.end() ? "suspect" : shortfallText(**seen);
        if (remark.empty())
            remark = emphasis == Emphasis::Fault ? "fault" : "warning";
    }
    std::vector<std::string> lines{subject.label};
    if (twoLines || subject.label.empty())
        lines.push_back(twoLines || emphasis != Emphasis::None ? remark : "");
    else if (!mark.empty())
        lines = {mark};
    std::erase(lines, "");
    return lines;
}

double Canvas::tagWidthOf(const WireSubject& subject) const
{
    const auto lines = tagLines(subject, false);
    const Emphasis emphasis = emphasisOf(subject.links);
    return lines.empty() ? 0
                         : textWidth(lines.front(), metric::smallText, emphasis != Emphasis::None) + 2 * tagPadding
            + (emphasis >= Emphasis::Warning ? signRoom : 0);
}

void Canvas::addTag(const WireSubject& subject, const DiagramPart& wire, const TagSpot& spot)
{
    constexpr double lineHeight = 12;
    std::vector<std::string> lines = tagLines(subject, spot.twoLines);
    if (lines.empty())
        return;
    const bool loud = wire.emphasis != Emphasis::None;
    // The sign goes with the last line, which is the shorter.
    const double sign = wire.emphasis >= Emphasis::Warning ? signRoom : 0;
    double width = 0;
    for (std::string& line : lines) {
        const double taken = 2 * tagPadding + (&line == &lines.back() ? sign : 0);
        line = fitText(line, spot.room - taken, metric::smallText, loud);
        width = std::max(width, textWidth(line, metric::smallText, loud) + taken);
    }
    DiagramTag& tag = m_diagram.tags.emplace_back(DiagramTag{wire});
    const double height = lineHeight * static_cast<double>(lines.size()) + (loud && lines.size() > 1 ? 5 : 1);
    tag.rect = {spot.centre.x - width / 2, spot.centre.y - height / 2, width, height};
    const Ink plate = inkOf(wire.emphasis, Ink::Background);
    tag.drawing = {RectShape{tag.rect, 4, plate}};
    double middle = spot.centre.y - lineHeight * static_cast<double>(lines.size() - 1) / 2;
    for (const std::string& line : lines) {
        const double shift = &line == &lines.back() ? sign / 2 : 0;
        const Ink quiet = &line != &lines.front() ? Ink::Text : subject.ink == Ink::Wire ? Ink::MutedText : subject.ink;
        const TextShape text{line,
                             {spot.centre.x + shift, middle + 3.5},
                             metric::smallText,
                             loud,
                             TextAlign::Centre,
                             loud ? Ink::Background : quiet};
        if (shift > 0)
            drawAlarmSign(tag.drawing, {text.bounds().x - 7.5, middle - 0.5}, 9, Ink::Background, plate);
        tag.drawing.emplace_back(text);
        middle += lineHeight;
    }
}

void Canvas::addWire(const WireSubject& subject, const std::vector<Point>& corners, std::optional<TagSpot> spot)
{
    DiagramWire wire;
    wire.nodes = subject.ends;
    for (const Link* link : subject.links)
        wire.links.push_back(link->id);
    wire.emphasis = emphasisOf(subject.links);
    wire.inferred = std::ranges::any_of(subject.links, &Link::inferred);
    for (const std::string_view line : split(subject.description, '\n'))
        wire.description += (wire.description.empty() ? "" : "\n") + printable(line);
    if (wire.emphasis >= Emphasis::Warning)
        wire.description += wire.emphasis == Emphasis::Fault ? "\nnamed in a fault" : "\nnamed in a warning";
    if (spot)
        addTag(subject, wire, *spot);

    Pen pen{inkOf(wire.emphasis, subject.ink), subject.absent ? 1.5 : subject.width};
    if (wire.emphasis >= Emphasis::Warning)
        pen = {pen.ink, std::max(pen.width, 4.0), 6, 2.5};
    else if (subject.absent)
        pen = {pen.ink, pen.width, 6, 4};
    else if (wire.inferred)
        pen = {pen.ink, pen.width, 2, 2};
    wire.points = withRoundedCorners(corners);
    wire.width = pen.width;
    wire.drawing = {LineShape{wire.points, pen}};
    m_diagram.wires.push_back(std::move(wire));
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
