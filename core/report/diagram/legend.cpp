// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/legend.h"

#include "report/diagram/canvas.h"
#include "report/diagram/gauges.h"
#include "report/diagram/signs.h"
#include "report/diagram/traffic_words.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

constexpr double legendPitch = 16;
constexpr double legendGap = 16;
constexpr const char* legendStart = "Legend: ";
constexpr Size legendGauge{36, 12};

struct LegendEntry {
    std::string text;
    std::optional<WireLook> wire; ///< a stretch of it stands before the text
    std::optional<Standing> sign; ///< and then this
    Ink signInk = Ink::MutedText;
    bool event = false;
    std::optional<LaneFlow> gauge; ///< or this, alone

    double lead() const { return gauge ? legendGauge.width + 5 : (wire ? 27 : 0) + (sign || event ? 16 : 0); }
    double width() const { return lead() + textWidth(text, smallestText); }
};

void addStandingEntries(std::vector<LegendEntry>& entries, const Diagram& diagram)
{
    for (const Standing standing : standingsByTrust()) {
        const auto wire = std::ranges::find(diagram.wires, standing, &DiagramWire::standing);
        const auto box = std::ranges::find(diagram.boxes, standing, &DiagramBox::standing);
        if (wire == diagram.wires.end() && box == diagram.boxes.end())
            continue;
        const Emphasis emphasis = wire != diagram.wires.end() ? wire->emphasis : box->emphasis;
        const Ink ink = !isBlamed(standing) ? Ink::Wire
            : emphasis >= Emphasis::Warning ? inkOf(emphasis, Ink::None)
                                            : inkOf(standing);
        const char* gloss = standing == Standing::Proven ? " by traffic"
            : standing == Standing::Limited              ? " by another link"
            : standing == Standing::ReadsWell            ? ", not proven"
                                                         : "";
        entries.push_back({standingTitle(standing) + gloss,
                           wire == diagram.wires.end() ? std::nullopt : std::optional(WireLook{standing, ink}),
                           standing, isBlamed(standing) ? ink : inkOf(standing)});
    }
}

/// What the picture uses, and only that. The most needed come first.
std::vector<LegendEntry> legendEntries(const Canvas& canvas)
{
    const Diagram& diagram = canvas.diagram();
    if (diagram.boxes.empty())
        return {{"The source names no device, so there is nothing to draw."}};
    std::vector<LegendEntry> entries;
    const auto addIf = [&](bool used, LegendEntry entry) {
        if (used)
            entries.push_back(std::move(entry));
    };
    std::vector<std::string> origins;
    for (const MeasurementOrigin origin : canvas.readings().origins)
        origins.emplace_back(nameOf(origin));
    addIf(!origins.empty(), {capitalised(joinProse(origins)) + " rates, GB/s one way"});
    addStandingEntries(entries, diagram);
    addIf(std::ranges::any_of(diagram.wires, &DiagramWire::inferred)
              || std::ranges::any_of(diagram.boxes, &DiagramBox::inferred),
          {"inferred or assumed", WireLook{.inferred = true}});
    const DiagramMarks& marks = canvas.options().marks;
    addIf(!marks.links.empty() || !marks.nodes.empty(), {"changed", WireLook{Standing::Proven, Ink::Changed}});
    addIf(std::ranges::any_of(canvas.events(), [&](const TimelineEntry& event) { return diagram.findBox(event.node); }),
          {.text = "events in the logs", .event = true});

    std::set<LinkKind> kinds;
    bool rated = false;
    bool ceilings = false;
    for (const DiagramTag& tag : diagram.tags) {
        for (const LinkId& id : tag.links) {
            const Link& link = canvas.machine().link(id);
            kinds.insert(link.kind);
            rated = rated || evidenceOf(canvas.snapshot(), id).telling;
            ceilings = ceilings
                || (link.kind == LinkKind::Pcie && link.mode == PcieMode()
                    && (link.laneRate || lesserOf(link.maxA, link.maxB) != PcieMode()));
        }
    }
    const bool labelled = canvas.metrics().tagLines > 0;
    addIf(rated && labelled, {"on a link: carried, of what it should"});
    addIf(ceilings && labelled, {"≤ the link's nominal ceiling"});
    std::set<Gauge> gauges;
    for (const auto& [id, ofNode] : canvas.readings().nodes) {
        for (const auto& [gauge, reading] : ofNode) {
            if (reading.flagged || !canvas.options().fabricView)
                gauges.insert(gauge);
        }
    }
    addIf(labelled && (gauges.contains(Gauge::In) || gauges.contains(Gauge::Out)), {"in, out: from and to the host"});
    addIf(labelled && gauges.contains(Gauge::Peer), {"peer: to another GPU"});
    addIf(gauges.size() > gauges.count(Gauge::Memory), {"full bar: as expected, or the fastest"});
    for (const LinkKind kind : kinds)
        addIf(isGpuInterconnect(kind), {fabricName(kind), WireLook{.ink = Ink::FabricEdge}});
    return entries;
}

std::vector<LegendEntry> trafficEntries(const Diagram& diagram, const TrafficLegend& legend)
{
    // A gauge of a link that can carry 100, so that its figure reads as its share.
    const auto sample = [](std::string text, double rate, bool inferred = false) {
        const LinkTraffic traffic{.rate = Rate::fromGbPerSecond(rate),
                                  .certain = Rate::fromGbPerSecond(rate),
                                  .capacity = Rate::fromGbPerSecond(100),
                                  .inferred = inferred};
        return LegendEntry{.text = std::move(text), .gauge = LaneFlow{traffic}};
    };
    const std::string subject
        = fmt::format("{}{}traffic", legend.end ? "" : "mean ", legend.simulated ? "simulated " : "");
    const std::string when = legend.end ? "at " + clockText(*legend.end) : "over " + lengthText(legend.length);
    std::vector<LegendEntry> entries{{fmt::format("{} {}, GB/s", capitalised(subject), when)},
                                     sample("share of what the link can carry", 60),
                                     sample("full", 100),
                                     sample("idle", 0),
                                     {"no counter: not known", WireLook()}};
    if (!legend.end)
        entries.emplace_back(sample("pale up to its peak", 30)).gauge->peak = Rate::fromGbPerSecond(80);
    if (legend.inferred)
        entries.push_back(sample("inferred; ≤ if some may not have crossed", 60, true));
    if (legend.sampled)
        entries.push_back({"~ sampled: it may miss bursts"});
    if (legend.inBoxes)
        entries.push_back({"in a device: received, then sent"});
    std::vector<LegendEntry> standings;
    addStandingEntries(standings, diagram);
    for (LegendEntry& entry : standings) {
        const bool onBox = std::ranges::count(diagram.boxes, entry.sign, &DiagramBox::standing) > 0;
        entry.wire.reset();
        if (onBox || isBlamed(*entry.sign))
            entries.push_back(std::move(entry));
    }
    return entries;
}

void drawEntry(Drawing& drawing, const LegendEntry& entry, Point at)
{
    if (entry.gauge)
        drawGauge(drawing, {at.x, at.y - legendGauge.height / 2, legendGauge.width, legendGauge.height}, {0, 1},
                  {*entry.gauge}, {});
    if (entry.wire)
        drawWire(drawing, {at, {at.x + 22, at.y}}, *entry.wire);
    const Point sign{at.x + entry.lead() - 10, at.y};
    if (entry.sign)
        drawStandingSign(drawing, *entry.sign, sign, 10, entry.signInk, Ink::Background);
    if (entry.event)
        drawEventSign(drawing, sign, Ink::MutedText);
    drawing.emplace_back(
        TextShape{entry.text, {at.x + entry.lead(), at.y + 3.5}, smallestText, false, TextAlign::Left, Ink::MutedText});
}

std::size_t legendLinesFor(double width)
{
    return width < 700 ? 3 : 2;
}

/// Unless the band may grow or shrink to fit them, entries for which it has no room are left out.
void fillLegend(DiagramBand& band, std::vector<LegendEntry> entries, bool mayResize)
{
    struct Line {
        std::vector<LegendEntry> entries;
        double width = -legendGap;
    };
    std::vector<Line> lines(1);
    const auto height = [&] { return legendPitch * static_cast<double>(lines.size()); };
    std::vector<std::string> texts;
    for (LegendEntry& entry : entries) {
        texts.push_back(entry.text);
        if (lines.back().width + legendGap + entry.width() > band.rect.width) {
            if (!mayResize && height() >= band.rect.height)
                continue;
            lines.emplace_back();
        }
        lines.back().width += legendGap + entry.width();
        lines.back().entries.push_back(std::move(entry));
    }
    if (mayResize)
        band.rect.height = height();
    band.description += join(texts, "; ");
    Point at{0, band.rect.y + legendPitch / 2};
    for (const Line& line : lines) {
        at.x = band.rect.x + std::floor((band.rect.width - line.width) / 2);
        for (const LegendEntry& entry : line.entries) {
            drawEntry(band.drawing, entry, at);
            at.x += entry.width() + legendGap;
        }
        at.y += legendPitch;
    }
}

} // namespace

double legendHeight(const Canvas& canvas, double width)
{
    return canvas.metrics().margin + legendPitch * static_cast<double>(legendLinesFor(width));
}

double layOutLegend(Canvas& canvas, double top, double width)
{
    const double margin = canvas.metrics().margin;
    DiagramBand& band = canvas.addBand({margin, top + margin, width, legendHeight(canvas, width) - margin}, Ink::None,
                                       {}, legendStart);
    // A picture for a file takes as many lines as it needs. What traffic needs is not known yet.
    if (canvas.options().title && canvas.isForTraffic())
        band.rect.height += legendPitch;
    if (!canvas.isForTraffic())
        fillLegend(band, legendEntries(canvas), canvas.options().title);
    return band.rect.bottom();
}

void drawTrafficLegend(Diagram& diagram, const TrafficLegend& legend)
{
    const auto band = std::ranges::find(diagram.bands, legendStart, &DiagramBand::description);
    if (band != diagram.bands.end())
        fillLegend(*band, trafficEntries(diagram, legend), false);
}

} // namespace lanemap
