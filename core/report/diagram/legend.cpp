// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

struct LegendEntry {
    std::string text;
    Pen sample; ///< a stretch of wire before the text, if it has ink
};

bool anyTagStartsWith(const Diagram& diagram, std::string_view start)
{
    return std::ranges::any_of(diagram.tags, [&](const DiagramTag& tag) {
        return std::ranges::any_of(tag.drawing, [&](const Shape& shape) {
            const auto* text = std::get_if<TextShape>(&shape);
            return text && text->text.starts_with(start);
        });
    });
}

/// Only what the picture uses.
std::vector<LegendEntry> wireEntries(Canvas& canvas)
{
    const Diagram& diagram = canvas.diagram();
    std::set<LinkKind> kinds;
    for (const DiagramWire& wire : diagram.wires) {
        for (const LinkId& id : wire.links)
            kinds.insert(canvas.machine().link(id).kind);
    }
    std::vector<LegendEntry> entries;
    if (kinds.contains(LinkKind::Pcie))
        entries.push_back({"PCIe", {Ink::Wire, 3}});
    for (const LinkKind kind : {LinkKind::NvLink, LinkKind::Xgmi, LinkKind::C2c}) {
        if (kinds.contains(kind))
            entries.push_back({fabricName(kind), {Ink::FabricEdge, 3}});
    }
    if (std::ranges::any_of(diagram.wires, &DiagramWire::inferred)
        || std::ranges::any_of(diagram.boxes, &DiagramBox::inferred))
        entries.push_back({"inferred", {Ink::Wire, 3, 2, 2}});
    for (const auto& [emphasis, text] :
         {std::pair(Emphasis::Fault, "in a fault"), std::pair(Emphasis::Warning, "in a warning")}) {
        if (std::ranges::find(diagram.wires, emphasis, &DiagramWire::emphasis) != diagram.wires.end())
            entries.push_back({text, {inkOf(emphasis, Ink::None), 4, 6, 2.5}});
    }
    if (!canvas.options().marks.links.empty() || !canvas.options().marks.nodes.empty())
        entries.push_back({"changed", {Ink::Changed, 3}});
    if (anyTagStartsWith(diagram, "≤"))
        entries.push_back({"≤ the link's nominal ceiling"});
    return entries;
}

std::vector<LegendEntry> rateEntries(const Readings& readings)
{
    std::set<Gauge> gauges;
    for (const auto& [id, ofNode] : readings.nodes) {
        for (const auto& [gauge, reading] : ofNode)
            gauges.insert(gauge);
    }
    std::vector<std::string> origins;
    for (const MeasurementOrigin origin : readings.origins)
        origins.emplace_back(nameOf(origin));
    if (origins.empty())
        return {};
    std::vector<LegendEntry> entries{{capitalised(joinProse(origins)) + " rates, GB/s one way"}};
    if (gauges.contains(Gauge::In) || gauges.contains(Gauge::Out))
        entries.push_back({"in, out: from and to the host"});
    if (gauges.contains(Gauge::Peer))
        entries.push_back({"peer: to another GPU"});
    if (gauges.size() > gauges.count(Gauge::Memory))
        entries.push_back({"full bar: as expected, or the fastest", {Ink::Meter, 6}});
    return entries;
}

Ink verdictInk(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return Ink::Ok;
    case Verdict::Warning:
        return Ink::Warning;
    case Verdict::Fault:
        return Ink::Fault;
    case Verdict::Unknown:
        return Ink::MutedText;
    }
    return Ink::MutedText;
}

} // namespace

double layOutLegend(Canvas& canvas, double top, double width)
{
    constexpr double lineHeight = 17;
    static constexpr double sampleRoom = 28;
    constexpr double gap = 20;
    std::vector<LegendEntry> entries = wireEntries(canvas);
    std::ranges::move(rateEntries(canvas.readings()), std::back_inserter(entries));
    if (canvas.diagram().boxes.empty())
        entries.push_back({"The source names no device, so there is nothing to draw."});
    if (entries.empty())
        return top;
    Drawing drawing;
    std::vector<std::string> texts;
    const auto leadOf = [](const LegendEntry& entry) { return entry.sample.ink == Ink::None ? 0 : sampleRoom; };
    double whole = -gap;
    for (const LegendEntry& entry : entries)
        whole += leadOf(entry) + textWidth(entry.text, metric::smallText) + gap;
    Point at{metric::margin + std::max(0.0, std::floor((width - whole) / 2)), top + 28};
    for (const LegendEntry& entry : entries) {
        const double lead = leadOf(entry);
        const double room = lead + textWidth(entry.text, metric::smallText);
        if (at.x > metric::margin && at.x + room > metric::margin + width)
            at = {metric::margin, at.y + lineHeight};
        if (lead > 0)
            drawing.emplace_back(LineShape{{{at.x, at.y}, {at.x + 22, at.y}}, entry.sample});
        drawing.emplace_back(TextShape{
            entry.text, {at.x + lead, at.y + 3.5}, metric::smallText, false, TextAlign::Left, Ink::MutedText});
        at.x += room + gap;
        texts.push_back(entry.text);
    }
    DiagramBand& band = canvas.addBand({metric::margin, top + 20, width, at.y - top - 12}, Ink::None, {},
                                       "Legend: " + join(texts, "; "));
    band.drawing = std::move(drawing);
    return band.rect.bottom();
}

void layOutTitle(Canvas& canvas, double width)
{
    const Snapshot& snapshot = canvas.snapshot();
    const Rect rect{metric::margin, metric::margin, width, titleHeight - 12};
    Drawing& drawing = canvas.addBand(rect, Ink::None, {}, machineTitle(snapshot.machine)).drawing;
    // The origin goes first where the name is so long that the title must be cut.
    const std::string whole = machineTitle(snapshot.machine);
    const bool fits = textWidth(whole, 17, true) <= width;
    const TextShape title{
        fitText(fits ? whole : fmt::format("({}) {}", nameOf(snapshot.machine.origin), whole), width, 17, true),
        {rect.x, rect.y + 15},
        17,
        true,
        TextAlign::Left};
    drawing.emplace_back(title);
    if (const double x = title.bounds().right() + 14; rect.right() - x > 120)
        drawing.emplace_back(TextShape{fitText(join(inventoryOf(snapshot.machine), " · "), rect.right() - x, 11),
                                       {rect.right(), rect.y + 15},
                                       11,
                                       false,
                                       TextAlign::Right,
                                       Ink::MutedText});
    if (snapshot.headline.empty())
        return;
    const std::string verdict = upperCase(nameOf(snapshot.verdict));
    const Rect badge{rect.x, rect.y + 27, textWidth(verdict, 11, true) + 14, 19};
    drawing.emplace_back(RectShape{badge, 4, verdictInk(snapshot.verdict)});
    drawing.emplace_back(
        TextShape{verdict, {badge.centre().x, badge.y + 13.5}, 11, true, TextAlign::Centre, Ink::Background});
    const double room = width - badge.width - 8;
    std::array<std::string, 2> lines;
    for (const std::string_view word : splitWords(snapshot.headline)) {
        const bool first = lines[1].empty() && textWidth(lines[0] + std::string(word), 12) <= room;
        lines[first ? 0 : 1] += std::string(word) + ' ';
    }
    double y = badge.y + 14;
    for (const std::string& line : lines) {
        drawing.emplace_back(
            TextShape{fitText(trim(line), room, 12), {badge.right() + 8, y}, 12, false, TextAlign::Left});
        y += 16;
    }
}

} // namespace lanemap
