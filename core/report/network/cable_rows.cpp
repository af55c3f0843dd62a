// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/diagram/signs.h"
#include "report/network/map_canvas.h"
#include "report/network/network_wording.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

// Cables that are spelt out: as a row in a switch's list of ports, or with both their ends.
namespace lanemap {
namespace {

WireLook lookOf(const Cable& cable, Emphasis emphasis)
{
    return {cable.evidence.standing, inkOf(emphasis, cable.kind == LinkKind::NvLink ? Ink::FabricEdge : Ink::Wire), 3,
            cable.inferred, cable.state == PortState::Down};
}

/// What is written under an end's name, the fullest first.
std::vector<std::string> addressesOf(const NetworkOutline& outline, const CableEnd& end)
{
    if (!end.known())
        return {"no source says where this cable leads", "not in the sources"};
    const OutlinedSwitch* at = outline.findSwitch(end.switchId);
    std::string role = at ? roleOf(*at->self) : end.name == end.machine && !end.name.empty() ? "host" : "adapter";
    if (const OutlinedHost* host = outline.findHost(end.machine); host && host->tray && !end.guid.known())
        role = placeOf(*host->tray);
    const std::string guid = toString(end.guid);
    return {joinPresent({role, guid, end.lid ? fmt::format("LID {}", *end.lid) : ""}, " · "),
            joinPresent({role, guid}, " · "), guid};
}

MapGrid calloutGrid(bool roomy, Point corner, double width)
{
    return {corner.x, corner.y, width, {width, roomy ? 38.0 : 19.0}, roomy ? 6.0 : 3.0};
}

double calloutEndWidth(double width)
{
    return std::floor(std::min(width * 0.31, 320.0));
}

} // namespace

double MapCanvas::addPorts(const OutlinedSwitch& entry, std::span<const Cable* const> drawn, Point corner, double width)
{
    const bool open = arePortsOpen(entry);
    std::vector<const Cable*> listed;
    for (const Cable* cable : entry.cables) {
        const bool isLowerEnd = !cable->a.isSwitch() || cable->a.switchId == entry.self->id;
        const bool wanted = isAskedFor(*cable) && !m_calledOut.contains(cable);
        if (open || (isLowerEnd && wanted && std::ranges::count(drawn, cable) == 0))
            listed.push_back(cable);
    }
    if (listed.empty())
        return corner.y;
    const std::size_t down = entry.self->downPorts.size();
    const std::string tally = tallyText(entry.tally);
    addFold({corner.x, corner.y, width, mapLine}, portsFold(entry), open, entry.label,
            {down > 0 ? fmt::format("{}; {} empty or down", tally, countOf(down, "port")) : tally, tally});
    const MapGrid grid{corner.x, corner.y + mapLine, width, {290, 16}, 1};
    for (std::size_t index = 0; index < listed.size(); ++index)
        addPortRow(*listed[index], entry.self->id, insetBy(grid.cell(index), 0, grid.columns() > 1 ? 14 : 0));
    return grid.bottom(listed.size()) + 4;
}

void MapCanvas::addPortRow(const Cable& cable, const SwitchId& at, const Rect& rect)
{
    MapPart& part = addCable(cable, rect);
    const Ink ink = inkOf(part.emphasis, Ink::Text);
    const bool bold = part.emphasis != Emphasis::None;
    const std::optional<int> port = nearEnd(cable, at).port;
    const std::string mode = fitText(modeText(cable), 100, smallestText, bold);
    const Rect name = insetBy(rect, 60, textWidth(mode, smallestText, bold) + 12);
    part.drawing.emplace_back(textIn({rect.x, rect.y, 24, rect.height},
                                     fitText(port ? std::to_string(*port) : "?", 24, smallestText, bold), smallestText,
                                     TextAlign::Right, ink, bold));
    drawWire(part.drawing, {{rect.x + 29, rect.centre().y}, {rect.x + 55, rect.centre().y}},
             lookOf(cable, part.emphasis));
    part.drawing.emplace_back(textIn(name,
                                     fitName(endLabel(m_outline, farEnd(cable, at)), name.width, smallestText, bold),
                                     smallestText, TextAlign::Left, ink, bold));
    part.drawing.emplace_back(
        textIn(insetBy(rect, 0, 4), mode, smallestText, TextAlign::Right, inkOf(part.emphasis, Ink::MutedText), bold));
}

void MapCanvas::addEnd(const Cable* cable, const CableEnd& end, const Rect& rect, bool roomy, std::size_t others)
{
    const OutlinedSwitch* at = m_outline.findSwitch(end.switchId);
    const OutlinedHost* host = m_outline.findHost(end.machine);
    MapPart& part = at ? add(MapPartKind::Switch, rect, describe(*at))
        : host         ? add(MapPartKind::Host, rect, describe(*host))
                       : addCable(*cable, rect);
    part.switchId = end.switchId;
    part.host = end.machine;
    const bool nvLink = at && at->self->kind == SwitchKind::NvLink;
    const Ink fill = !end.known() ? Ink::Background : nvLink ? Ink::FabricFill : at ? Ink::SwitchFill : Ink::CpuFill;
    const Ink edge = nvLink ? Ink::FabricEdge : at || !end.known() ? Ink::SwitchEdge : Ink::CpuEdge;
    const double dot = end.known() ? 0 : 2;
    part.drawing.emplace_back(RectShape{rect, 5, fill, {edge, 1, dot, dot}});
    const double size = roomy ? 12 : smallestText;
    const double room = rect.width - 12;
    const std::string address
        = roomy && (others == 0 || !at) ? firstThatFits(addressesOf(m_outline, end), room, smallestText) : "";
    const Rect name{rect.x, rect.y + (address.empty() ? 0 : 3), rect.width, address.empty() ? rect.height : 18};
    const std::string label = endLabel(m_outline, end) + (others > 0 ? fmt::format(" and {} more", others) : "");
    part.drawing.emplace_back(textIn(name, fitName(label, room, size, true), size, TextAlign::Centre, Ink::Text, true));
    if (!address.empty())
        part.drawing.emplace_back(
            textIn({rect.x, rect.y + 20, rect.width, 15}, address, smallestText, TextAlign::Centre, Ink::MutedText));
}

double MapCanvas::addCallouts(std::span<const Callout> callouts, bool roomy, Point corner, double width)
{
    const MapGrid grid = calloutGrid(roomy, corner, width);
    const double endWidth = calloutEndWidth(width);
    for (std::size_t index = 0; index < callouts.size(); ++index) {
        const Cable& cable = *callouts[index].cable;
        const std::size_t others = callouts[index].others;
        if (others == 0)
            m_calledOut.insert(&cable);
        const Rect row = grid.cell(index);
        const Rect span = insetBy(row, endWidth, endWidth);
        const bool swapped = !cable.a.known();
        addEnd(&cable, swapped ? cable.b : cable.a, {row.x, row.y, endWidth, row.height}, roomy, others);
        MapPart& part = addCable(cable, span);
        const Point middle = span.centre();
        const bool troubled = part.emphasis != Emphasis::None;
        const Ink ink = troubled ? Ink::Background : Ink::Text;
        const Ink plate = inkOf(part.emphasis, Ink::Panel);
        const double size = roomy ? 11 : smallestText;
        const std::string symptom = others > 0 && m_outline.isOneOfManySuspects(cable)
            ? fmt::format("{}: {} suspects", ruleWords(*m_outline.alarmAbout(cable)), others + 1)
            : symptomOf(m_outline, cable);
        const std::string label = fitText(symptom.empty() ? standingTitle(cable.evidence.standing) : symptom,
                                          span.width - 56, size, troubled);
        const double half = std::ceil(textWidth(label, size, troubled) / 2) + 15;
        const Rect tag{middle.x - half, middle.y - size + 1, 2 * half, 2 * size - 2};
        drawWire(part.drawing, {{span.x, middle.y}, {span.right(), middle.y}}, lookOf(cable, part.emphasis));
        part.drawing.emplace_back(RectShape{tag, 4, plate});
        drawStandingSign(part.drawing, cable.evidence.standing, {tag.x + 12, middle.y}, 10,
                         troubled ? ink : inkOf(cable.evidence.standing), plate);
        part.drawing.emplace_back(textIn(insetBy(tag, 22, 0), label, size, TextAlign::Left, ink, troubled));
        addEnd(&cable, swapped ? cable.a : cable.b, {span.right(), row.y, endWidth, row.height}, roomy,
               cable.kind == LinkKind::NvLink ? 0 : others);
    }
    return grid.bottom(callouts.size());
}

double MapCanvas::addAlarms(std::span<const Finding* const> alarms, bool roomy, Point corner, double width)
{
    const MapGrid grid = calloutGrid(roomy, corner, width);
    const double size = roomy ? 11 : smallestText;
    for (std::size_t index = 0; index < alarms.size(); ++index) {
        const Finding& alarm = *alarms[index];
        const Rect row = grid.cell(index);
        const OutlinedSwitch* at = alarm.switches.empty() ? nullptr : m_outline.findSwitch(alarm.switches.front());
        const CableEnd subject = at ? CableEnd{.switchId = at->self->id, .guid = at->self->guid, .lid = at->self->lid}
                                    : CableEnd{.machine = alarm.machine, .name = alarm.machine};
        addEnd(nullptr, subject, {row.x, row.y, calloutEndWidth(width), row.height}, roomy,
               at ? alarm.switches.size() - 1 : 0);

        const Rect rest = insetBy(row, calloutEndWidth(width) + 8, 0);
        const std::string label = fitText(ruleWords(alarm), rest.width / 2, size, true);
        const Rect tag{rest.x, rest.centre().y - size + 1, std::ceil(textWidth(label, size, true)) + 14, 2 * size - 2};
        Rect line = insetBy(rest, tag.width + 8, 0);
        std::vector<std::string> words = wrapText(alarm.summary, line.width, smallestText);
        if (contains(m_outline.snapshot().headline, alarm.summary))
            words.clear();
        else if (!roomy || words.size() > 2)
            words = {fitText(alarm.summary, line.width, smallestText)};
        Drawing& drawing = add(MapPartKind::Backdrop, rest, alarm.summary).drawing;
        drawing = {RectShape{tag, 4, inkOf(emphasisFor(alarm.severity), Ink::Text)},
                   textIn(tag, label, size, TextAlign::Centre, Ink::Background, true)};
        line.y -= words.size() == 2 ? 7 : 0;
        for (std::string& text : words) {
            drawing.emplace_back(textIn(line, std::move(text), smallestText, TextAlign::Left));
            line.y += 14;
        }
    }
    return grid.bottom(alarms.size());
}

} // namespace lanemap
