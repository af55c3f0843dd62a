// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "report/diagram/canvas.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

using Gauges = std::map<Gauge, RateBadge>;

constexpr double boxPadding = 8;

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

/// Empty for those that a GPU does not show.
std::string_view gpuGaugeName(Gauge gauge)
{
    switch (gauge) {
    case Gauge::In:
        return "in";
    case Gauge::Out:
        return "out";
    case Gauge::Peer:
        return "peer";
    case Gauge::Own:
        return "own";
    case Gauge::Rdma:
    case Gauge::Memory:
        return {};
    }
    return {};
}

RectShape frameOf(const DiagramBox& box)
{
    const auto [fill, edge] = fillAndEdgeOf(box.kind);
    const double width = box.emphasis == Emphasis::None ? 1 : 2.5;
    return {box.rect,
            box.kind == NodeKind::Gpu || box.kind == NodeKind::Package ? 7.0 : 5.0,
            fillOf(box.emphasis, box.inferred ? Ink::Background : fill),
            {inkOf(box.emphasis, edge), width, box.inferred ? 4.0 : 0, box.inferred ? 3.0 : 0}};
}

/// The first wording that fits; failing that the last, cut short.
std::string firstThatFits(const std::vector<std::string>& wordings, double room, double size, bool bold = false)
{
    for (const std::string& wording : wordings) {
        if (textWidth(wording, size, bold) <= room)
            return printable(wording);
    }
    return fitText(wordings.back(), room, size, bold);
}

std::string readingText(const RateBadge& reading)
{
    const Measurement& result = *reading.measurement;
    if (hasFigure(result))
        return formatFigure(figureOf(result));
    return result.status == Status::Skipped ? "skip" : result.status == Status::Ok ? "n/a" : "FAIL";
}

void drawMeter(Drawing& drawing, const Rect& track, const RateBadge& reading, Ink ink)
{
    drawing.emplace_back(RectShape{track, track.height / 2, Ink::MeterTrack});
    if (reading.level > 0)
        drawing.emplace_back(
            RectShape{{track.x, track.y, std::max(track.height, track.width * reading.level), track.height},
                      track.height / 2,
                      ink});
}

Ink readingInk(const RateBadge& reading, Ink plain)
{
    return reading.flagged == Severity::Fault ? Ink::Fault : reading.flagged ? Ink::Warning : plain;
}

/// What a GPU's box says where it has no rates.
std::vector<std::string> gpuFactLines(const Node& gpu)
{
    const auto active = gpu.facts.get(fact::nvlinksActive);
    const auto total = gpu.facts.get(fact::nvlinksTotal);
    const auto partitions = gpu.facts.get(fact::partitions);
    std::vector<std::string> lines{gpu.facts.holds(fact::lost) ? "lost" : "",
                                   gpu.facts.get(fact::driverBound) == false ? "no driver" : "",
                                   gpu.pci ? toString(*gpu.pci) : "",
                                   active && total > 0 ? fmt::format("{} of {} NVLinks up", *active, *total) : "",
                                   joinPresent({memoryText(gpu), gpu.facts.holds(fact::mig) ? "MIG" : ""}, ", "),
                                   partitions > 1 ? fmt::format("{} partitions", *partitions) : "",
                                   gpu.cpus.empty() ? "" : "CPUs " + gpu.cpus};
    std::erase(lines, "");
    return lines;
}

void drawGpu(DiagramBox& box, const Node& gpu, const Gauges& gauges, const std::string& mark)
{
    constexpr std::size_t mostRows = 3;
    constexpr double rowHeight = 15;
    const Rect& rect = box.rect;
    const double left = rect.x + boxPadding;
    const double right = rect.right() - boxPadding;
    const auto write = [&](std::string_view text, double y, double room, double size, bool bold, Ink ink) {
        box.drawing.emplace_back(
            TextShape{fitText(text, room, size, bold), {left, y}, size, bold, TextAlign::Left, ink});
    };
    double nameRoom = right - left;
    if (box.emphasis != Emphasis::None) {
        const std::string word = fitText(box.emphasis == Emphasis::Fault         ? "FAULT"
                                             : box.emphasis == Emphasis::Warning ? "WARN"
                                                                                 : mark,
                                         48, metric::smallText, true);
        const double width = textWidth(word, metric::smallText, true) + 8;
        const Rect badge{right + 2 - width, rect.y + 7, width, 15};
        box.drawing.emplace_back(RectShape{badge, 4, inkOf(box.emphasis, Ink::None)});
        box.drawing.emplace_back(TextShape{
            word, {badge.centre().x, badge.y + 11}, metric::smallText, true, TextAlign::Centre, Ink::Background});
        nameRoom -= width;
    }
    write(displayName(gpu), rect.y + 20, nameRoom, 14, true, Ink::Text);
    std::string model = shortModel(gpu.model);
    // A family's name is dropped before the model's number is.
    while (textWidth(model, metric::smallText) > right - left && model.find(' ') < model.find_first_of("0123456789"))
        model.erase(0, model.find(' ') + 1);
    write(model, rect.y + 34, right - left, metric::smallText, false, Ink::MutedText);

    std::size_t row = 0;
    const auto nextBaseline = [&] { return rect.y + 51 + rowHeight * static_cast<double>(row++); };
    for (const auto& [gauge, reading] : gauges) {
        if (row == mostRows || gpuGaugeName(gauge).empty())
            continue;
        const double y = nextBaseline();
        write(gpuGaugeName(gauge), y, 28, metric::smallText, false, Ink::MutedText);
        drawMeter(box.drawing, {left + 28, y - 7, 48, 7}, reading, readingInk(reading, Ink::Meter));
        box.drawing.emplace_back(TextShape{fitText(readingText(reading), 34, 11, true),
                                           {right, y},
                                           11,
                                           true,
                                           TextAlign::Right,
                                           readingInk(reading, Ink::Text)});
    }
    for (const std::string& line : gpuFactLines(gpu)) {
        if (row < mostRows)
            write(line, nextBaseline(), right - left, metric::smallText, false, Ink::MutedText);
    }
}

/// A box's two texts, each in several wordings, the longest first.
struct Caption {
    std::vector<std::string> title;
    std::vector<std::string> detail{""};
    double size = 11;
    bool bold = true;
};

std::vector<std::string> hcaDetail(const Node& hca, const Gauges& gauges)
{
    const auto active = std::ranges::find(hca.ports, PortState::Active, &Port::state);
    const Port* port = active != hca.ports.end() ? &*active : hca.ports.empty() ? nullptr : &hca.ports.front();
    const bool down = port && port->state && port->state != PortState::Active;
    const std::string nominal = port && port->rate && !down ? fmt::format("{:g}", port->rate->gigabits()) : "";
    if (const auto found = gauges.find(Gauge::Rdma); found != gauges.end() && !down) {
        const Measurement& result = *found->second.measurement;
        if (hasFigure(result)) {
            const std::string figure = formatFigure(result.rate->gigabits());
            return {joinPresent({figure, nominal}, "/") + " Gb/s", figure + " Gb/s"};
        }
        if (result.status != Status::Skipped)
            return {"RDMA failed"};
    }
    if (down)
        return {portText(*port), std::string(nameOf(*port->state))};
    if (!nominal.empty())
        return {nominal + " Gb/s"};
    const std::string address = hca.pci ? toString(*hca.pci) : shortModel(hca.model);
    return {hca.model.empty() ? address : shortModel(hca.model), address};
}

/// The NUMA node nearest to a host bridge, where its CPU has several.
std::string bridgeLocality(const Machine& machine, const Node& bridge)
{
    const Link* up = machine.uplink(bridge.id);
    if (!up || bridge.numa.empty() || std::ranges::count(machine.children(up->a), NodeKind::Numa, &Node::kind) < 2)
        return bridge.pci ? fmt::format("{:04x}:{:02x}", bridge.pci->domain, bridge.pci->bus) : "";
    return displayNames(machine, {bridge.numa});
}

Caption captionOf(const Machine& machine, const Node& node, const Gauges& gauges)
{
    const std::string name = displayName(node);
    const std::string model = shortModel(node.model);
    const std::string inferred = node.inferred ? "inferred" : "";
    switch (node.kind) {
    case NodeKind::Package: {
        if (node.placeholder)
            return {{"CPU not known"}, {""}, 11, false};
        const auto cores = node.facts.get(fact::cores);
        return {
            {name}, {joinPresent({model, cores ? fmt::format("{} cores", *cores) : "", inferred}, " · "), model}, 14};
    }
    case NodeKind::Numa: {
        const auto found = gauges.find(Gauge::Memory);
        const std::string rate = found != gauges.end() && hasFigure(*found->second.measurement)
            ? toString(*found->second.measurement->rate)
            : "";
        const std::string size
            = memoryText(node).empty() && !node.cpus.empty() ? "CPUs " + node.cpus : memoryText(node);
        return {{name}, {joinPresent({size, rate}, " · "), rate.empty() ? size : rate}};
    }
    case NodeKind::HostBridge:
        if (node.placeholder)
            return {{"PCIe path not known", "PCIe path"},
                    {
                        "",
                    },
                    metric::smallText,
                    false};
        return {{name, name.starts_with("host ") ? name.substr(5) : name},
                {bridgeLocality(machine, node)},
                metric::smallText,
                false};
    case NodeKind::PcieSwitch:
        return {{joinPresent({"PCIe " + name, model, inferred}, " · "), joinPresent({"PCIe " + name, inferred}, " · "),
                 "PCIe " + name, name},
                {""},
                11,
                false};
    case NodeKind::NvSwitch:
        return {{node.placeholder ? "NVSwitch" : name}, {""}, 11, false};
    case NodeKind::Hca:
        return {{name}, hcaDetail(node, gauges)};
    case NodeKind::Gpu:
    case NodeKind::Device:
        break;
    }
    return {{node.pci ? toString(*node.pci) : name}, {model}, metric::smallText, false};
}

void drawCaption(DiagramBox& box, Caption caption)
{
    const Rect& rect = box.rect;
    const double room = rect.width - 6;
    if (textWidth(caption.title.back(), caption.size, caption.bold) > room)
        caption.size = metric::smallText;
    if (textWidth(caption.title.back(), caption.size, caption.bold) > room)
        caption.bold = false;
    const std::string detail = rect.height < 30 ? "" : firstThatFits(caption.detail, room, metric::smallText);
    const auto [x, y] = rect.centre();
    const double baseline = detail.empty() ? y + caption.size * 0.36 : y - 2;
    box.drawing.emplace_back(TextShape{firstThatFits(caption.title, room, caption.size, caption.bold),
                                       {x, baseline},
                                       caption.size,
                                       caption.bold,
                                       TextAlign::Centre,
                                       box.folded ? Ink::MutedText : Ink::Text});
    if (!detail.empty())
        box.drawing.emplace_back(TextShape{detail,
                                           {x, baseline + (caption.size > 11 ? 14 : 12)},
                                           metric::smallText,
                                           false,
                                           TextAlign::Centre,
                                           inkOf(box.emphasis, Ink::MutedText)});
    if (box.emphasis >= Emphasis::Warning)
        drawAlarmSign(box.drawing, {rect.right() - 3, rect.y - 1}, 13, inkOf(box.emphasis, Ink::None), Ink::Background);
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
        const auto share = shareOf(result);
        lines.push_back(fmt::format("{}: {}", describe(machine, result),
                                    joinPresent({outcomeText(result), share ? formatShare(*share) + " of expected" : "",
                                                 join(caveatsOf(result), ", ")},
                                                ", ")));
    }
    std::ranges::transform(lines, lines.begin(), printable);
    return joinPresent(lines, "\n");
}

} // namespace

void Canvas::addBox(const Node& node, const Rect& rect)
{
    const auto found = m_readings.nodes.find(node.id);
    const Gauges gauges = found == m_readings.nodes.end() ? Gauges() : found->second;
    const auto marked = m_options.marks.nodes.find(node.id);
    const std::string mark = marked == m_options.marks.nodes.end() ? "" : marked->second;
    m_rects[node.id] = rect;
    DiagramBox& box = m_diagram.boxes.emplace_back();
    box.rect = rect;
    box.kind = node.kind;
    box.nodes = {node.id};
    box.emphasis = emphasisOf(node.id);
    box.inferred = node.inferred || node.placeholder;
    box.description = joinPresent({describeBox(machine(), node, gauges), printable(mark)}, "\n");
    box.drawing = {frameOf(box)};
    if (node.kind == NodeKind::Gpu) {
        drawGpu(box, node, gauges, mark);
        return;
    }
    Caption caption = captionOf(machine(), node, gauges);
    if (!mark.empty() && rect.height >= 30)
        caption.detail = {mark};
    else if (!mark.empty())
        caption.title.insert(caption.title.begin(), caption.title.back() + " · " + mark);
    drawCaption(box, caption);
    if (const auto rdma = gauges.find(Gauge::Rdma);
        rdma != gauges.end() && rdma->second.level > 0 && node.kind == NodeKind::Hca)
        drawMeter(box.drawing, {rect.x + 6, rect.bottom() - 5, rect.width - 12, 3}, rdma->second,
                  readingInk(rdma->second, Ink::HcaEdge));
}

void Canvas::addFoldedBox(const std::vector<const Node*>& nodes, const Rect& rect)
{
    constexpr std::size_t mostListed = 12;
    DiagramBox& box = m_diagram.boxes.emplace_back();
    box.rect = rect;
    box.folded = true;
    std::map<std::string, std::size_t> models;
    std::size_t devices = 0;
    for (const Node* node : nodes) {
        box.nodes.push_back(node->id);
        box.emphasis = std::max(box.emphasis, emphasisOf(node->id));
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
    drawCaption(box, {{fmt::format("{} other", count)}, {noun}, metric::smallText, false});
}

} // namespace lanemap
