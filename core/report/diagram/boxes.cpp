// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/faces.h"
#include "report/diagram/signs.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

std::pair<Ink, Ink> fillAndEdgeOf(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Package:
        return {Ink::CpuFill, Ink::CpuEdge};
    case NodeKind::Numa:
    case NodeKind::HostBridge:
        return {Ink::MemoryFill, Ink::MemoryEdge};
    case NodeKind::PcieSwitch:
        return {Ink::SwitchFill, Ink::SwitchEdge};
    case NodeKind::Gpu:
        return {Ink::GpuFill, Ink::GpuEdge};
    case NodeKind::Hca:
        return {Ink::HcaFill, Ink::HcaEdge};
    case NodeKind::NvSwitch:
        return {Ink::Background, Ink::FabricEdge};
    case NodeKind::Device:
        return {Ink::Background, Ink::SwitchEdge};
    }
    return {};
}

/// A GPU or HCA has its colour only once traffic has tested it.
RectShape frameOf(const DiagramBox& box)
{
    auto [fill, edge] = fillAndEdgeOf(box.kind);
    if (box.inferred || (box.standing && !wasTested(*box.standing)))
        fill = Ink::Background;
    if (box.standing && !wasTested(*box.standing))
        edge = Ink::SwitchEdge;
    const double width = box.emphasis == Emphasis::None ? 1 : 2.5;
    return {box.rect,
            std::min(box.rect.height / 4, box.kind == NodeKind::Gpu || box.kind == NodeKind::Package ? 7.0 : 5.0),
            fillOf(box.emphasis, fill),
            {inkOf(box.emphasis, edge), width, box.inferred ? 4.0 : 0, box.inferred ? 3.0 : 0}};
}

void drawStopNumber(DiagramBox& box, const std::vector<NodeId>& stops)
{
    const auto stop = std::ranges::find_first_of(stops, box.nodes);
    const std::string number = std::to_string(stop - stops.begin() + 1);
    const Rect plate{box.rect.x - 9, box.rect.y - 10, 16, 16};
    box.drawing.emplace_back(RectShape{box.rect.grown(2.5), 8, Ink::None, {Ink::Highlight, 2.5}});
    box.drawing.emplace_back(RectShape{plate, 8, Ink::Highlight});
    box.drawing.emplace_back(
        TextShape{number, {plate.centre().x, plate.y + 12}, 11, true, TextAlign::Centre, Ink::Background});
}

/// Null if there is none.
const TimelineEntry* gravestEventOn(const DiagramBox& box, const std::vector<TimelineEntry>& events)
{
    const TimelineEntry* gravest = nullptr;
    const auto rankOf = [](const TimelineEntry& event) { return std::pair(event.severity, !event.consequence); };
    for (const TimelineEntry& event : events) {
        if (std::ranges::count(box.nodes, event.node) > 0 && (!gravest || rankOf(event) > rankOf(*gravest)))
            gravest = &event;
    }
    return gravest;
}

std::string describeBox(const Machine& machine, const Node& node, const Gauges& gauges)
{
    std::vector<std::string> lines{identifyNode(node), node.model,
                                   node.placeholder    ? "stands for whatever is there"
                                       : node.inferred ? "inferred"
                                                       : ""};
    for (const Port& port : node.ports)
        lines.push_back(portText(port));
    for (const auto& [gauge, reading] : gauges) {
        const Measurement& result = *reading.measurement;
        lines.push_back(fmt::format("{}: {}", describe(machine, result), resultText(result)));
    }
    std::ranges::transform(lines, lines.begin(), printable);
    return joinPresent(lines, "\n");
}

} // namespace

DiagramBox& Canvas::startBox(const std::vector<const Node*>& nodes, const Rect& rect)
{
    DiagramBox& box = m_diagram.boxes.emplace_back();
    box.rect = rect;
    for (const Node* node : nodes) {
        box.nodes.push_back(node->id);
        box.emphasis = std::max(box.emphasis, emphasisOf(node->id));
        if (m_labelled && hasStanding(*node)) {
            const Standing own = deviceStandingOf(m_snapshot, *node);
            box.standing = leastTrusted(box.standing.value_or(own), own);
        }
    }
    box.onRoute = std::ranges::find_first_of(box.nodes, m_route.stops) != box.nodes.end();
    return box;
}

/// Adds the signs on its corners.
void Canvas::finishBox(DiagramBox& box) const
{
    constexpr std::size_t mostEvents = 6;
    const bool badged = box.kind == NodeKind::Gpu && box.rect.height >= metricsOf(Detail::Compact).gpuHeight;
    const Point corner{box.rect.right() - 3, box.rect.y - 1};
    if (!badged && box.emphasis >= Emphasis::Warning)
        drawStandingSign(box.drawing, box.emphasis == Emphasis::Fault ? Standing::Faulty : Standing::Suspect, corner,
                         12, inkOf(box.emphasis, Ink::None), Ink::Background);
    else if (!badged && box.standing
             && (box.rect.height >= twoLineBox || wasTested(*box.standing) || isBlamed(*box.standing)))
        drawStandingSign(box.drawing, *box.standing, corner, 10, inkOf(*box.standing), Ink::Background);
    if (box.standing)
        box.description += "\n" + deviceStandingTitle(*box.standing);
    std::size_t events = 0;
    for (const TimelineEntry& event : m_events) {
        if (std::ranges::count(box.nodes, event.node) > 0 && ++events <= mostEvents)
            box.description += "\n" + printable(eventText(event));
    }
    if (events > mostEvents)
        box.description += "\nand " + countOf(events - mostEvents, "more event");
    if (const TimelineEntry* event = gravestEventOn(box, m_events))
        drawEventSign(box.drawing, {box.rect.right() - 1, box.rect.bottom()},
                      inkOf(emphasisFor(event->severity), Ink::MutedText));
    if (box.onRoute && m_options.lightRoute)
        drawStopNumber(box, m_route.stops);
}

void Canvas::addBox(const Node& node, const Rect& rect)
{
    m_rects[node.id] = rect;
    DiagramBox& box = startBox({&node}, rect);
    if (!m_labelled)
        return;
    const auto found = m_readings.nodes.find(node.id);
    Gauges gauges = found == m_readings.nodes.end() ? Gauges() : found->second;
    // The fabric view has its rates on the wires.
    if (m_options.fabricView)
        std::erase_if(gauges, [](const auto& entry) { return !entry.second.flagged; });
    const auto marked = m_options.marks.nodes.find(node.id);
    const std::string mark = marked == m_options.marks.nodes.end() ? "" : marked->second;
    box.kind = node.kind;
    box.inferred = node.inferred || node.placeholder;
    box.description = joinPresent({describeBox(machine(), node, gauges), printable(mark)}, "\n");
    box.drawing = {frameOf(box)};
    if (node.kind == NodeKind::Gpu) {
        const TimelineEntry* event = gravestEventOn(box, m_events);
        drawGpu(box, node, std::move(gauges), mark, event ? event->title : "");
        return finishBox(box);
    }
    Caption caption = captionOf(machine(), node, gauges);
    if (!mark.empty() && rect.height >= twoLineBox)
        caption.detail = {mark};
    else if (!mark.empty())
        caption.title.insert(caption.title.begin(), displayName(node) + " · " + mark);
    drawCaption(box, caption);
    if (const auto rdma = gauges.find(Gauge::Rdma);
        rdma != gauges.end() && rdma->second.level > 0 && node.kind == NodeKind::Hca && rect.height > twoLineBox + 4)
        drawMeter(box, {rect.x + 6, rect.bottom() - 5, rect.width - 12, 3}, rdma->second,
                  readingInk(rdma->second, Ink::HcaEdge));
    finishBox(box);
}

void Canvas::addLikeBox(const std::vector<const Node*>& nodes, const Rect& rect)
{
    DiagramBox& box = startBox(nodes, rect);
    if (!m_labelled)
        return;
    box.kind = NodeKind::Hca;
    box.folded = true;
    const Node& worst = **std::ranges::max_element(nodes, {}, [&](const Node* node) { return emphasisOf(node->id); });
    Caption caption{likeTitles(nodes.size(), worst.model), {""}};
    const auto troubled
        = std::ranges::count_if(nodes, [&](const Node* node) { return emphasisOf(node->id) == box.emphasis; });
    if (box.emphasis != Emphasis::None)
        caption.detail = {troubled == 1 ? displayName(worst) : fmt::format("{} of them", troubled)};
    else if (!worst.ports.empty())
        caption.detail = hcaDetail(worst, {});
    std::vector<std::string> lines{
        printable(fmt::format("{} × {}", nodes.size(), worst.model.empty() ? "HCA" : worst.model))};
    for (const Node* node : nodes)
        lines.push_back(printable(identifyNode(*node)));
    box.description = join(lines, "\n");
    box.drawing = {frameOf(box)};
    drawCaption(box, caption);
    finishBox(box);
}

void Canvas::addFoldedBox(const std::vector<const Node*>& nodes, const Rect& rect)
{
    constexpr std::size_t mostListed = 12;
    DiagramBox& box = startBox(nodes, rect);
    if (!m_labelled)
        return;
    box.folded = true;
    std::map<std::string, std::size_t> models;
    std::size_t devices = 0;
    for (const Node* node : nodes) {
        if (const Link* up = machine().uplink(node->id)) {
            box.links.push_back(up->id);
            box.emphasis = std::max(box.emphasis, emphasisOf({up}));
        }
        if (node->kind != NodeKind::HostBridge && node->kind != NodeKind::PcieSwitch) {
            ++devices;
            ++models[node->model.empty() ? std::string(nameOf(node->kind)) : printable(node->model)];
        }
    }
    const std::size_t count = devices > 0 ? devices : nodes.size();
    const std::string noun = std::string(devices > 0 ? "device" : "bridge") + (count == 1 ? "" : "s");
    box.description = fmt::format("{} other {}", count, noun);
    std::size_t listed = 0;
    for (const auto& [model, ofModel] : models) {
        if (++listed <= mostListed)
            box.description += fmt::format("\n{} × {}", ofModel, model);
    }
    box.description += listed > mostListed ? "\nand others" : "";
    box.drawing = {frameOf(box)};
    if (box.emphasis == Emphasis::None)
        std::get<RectShape>(box.drawing.front()).pen.ink = Ink::PanelEdge;
    drawCaption(box, {{fmt::format("{} other", count), fmt::format("+{}", count)}, {noun}, smallestText, false});
    finishBox(box);
}

} // namespace lanemap
