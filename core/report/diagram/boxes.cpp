// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "report/diagram/canvas.h"
#include "report/diagram/signs.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

using Gauges = std::map<Gauge, RateBadge>;

constexpr double oneLineBox = 14; ///< the least height that holds text
constexpr double twoLineBox = 30;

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

std::string readingText(const RateBadge& reading)
{
    const Measurement& result = *reading.measurement;
    if (hasFigure(result))
        return formatFigure(figureOf(result));
    return result.status == Status::Skipped ? "skip" : result.status == Status::Ok ? "n/a" : "FAIL";
}

void drawMeter(DiagramBox& box, const Rect& track, const RateBadge& reading, Ink ink)
{
    Drawing& drawing = box.drawing;
    const bool filled = std::get<RectShape>(drawing.front()).fill != Ink::Background;
    drawing.emplace_back(RectShape{track, track.height / 2, filled ? Ink::MeterTrack : Ink::Grid});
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

/// What a GPU's box says where it has no rates. Each line comes in several wordings, the longest first.
std::vector<std::vector<std::string>> gpuFactLines(const Node& gpu, const std::string& model)
{
    const auto active = gpu.facts.get(fact::nvlinksActive);
    const auto total = gpu.facts.get(fact::nvlinksTotal);
    const auto partitions = gpu.facts.get(fact::partitions);
    std::vector<std::vector<std::string>> lines{{gpu.facts.holds(fact::lost) ? "lost" : ""},
                                                {gpu.facts.get(fact::driverBound) == false ? "no driver" : ""},
                                                {model},
                                                {gpu.pci ? toString(*gpu.pci) : ""}};
    if (active && total > 0)
        lines.push_back(
            {fmt::format("{} of {} NVLinks up", *active, *total), fmt::format("NVLink {}/{}", *active, *total)});
    lines.push_back({joinPresent({memoryText(gpu), gpu.facts.holds(fact::mig) ? "MIG" : ""}, ", ")});
    lines.push_back({partitions > 1 ? fmt::format("{} partitions", *partitions) : ""});
    lines.push_back({gpu.cpus.empty() ? "" : "CPUs " + gpu.cpus});
    return lines;
}

/// A family's name is dropped before the model's number is, and then what follows the number.
std::string gpuModelWithin(const Node& gpu, double room)
{
    std::string model = printable(shortModel(gpu.model));
    const auto tooWide = [&] { return textWidth(model, smallestText) > room; };
    while (tooWide() && model.find(' ') < model.find_first_of("0123456789"))
        model.erase(0, model.find(' ') + 1);
    while (tooWide() && model.find_last_of(" -/") != std::string::npos)
        model.erase(model.find_last_of(" -/"));
    return fitText(model, room, smallestText);
}

/// Draws as much of a GPU as its box has room for.
class GpuFace {
public:
    GpuFace(DiagramBox& box, const Node& gpu, Gauges gauges)
        : m_box(box),
          m_gpu(gpu),
          m_gauges(std::move(gauges)),
          m_full(box.rect.height >= metricsOf(Detail::Full).gpuHeight),
          m_left(box.rect.x + (m_full ? 8 : 5)),
          m_right(box.rect.right() - (m_full ? 8 : 5))
    {
        std::erase_if(m_gauges, [](const auto& entry) { return gpuGaugeName(entry.first).empty(); });
    }

    /// `event` is the gravest that the logs tell of it.
    void draw(const std::string& mark, const std::string& event)
    {
        if (m_box.rect.height < metricsOf(Detail::Compact).gpuHeight)
            return drawSmall(mark);
        const double top = m_box.rect.y;
        const double badge = drawBadge(mark);
        write(displayName(m_gpu), top + (m_full ? 20 : 16), m_right - m_left - badge, m_full ? 14 : 12, true,
              Ink::Text);
        const std::string model = gpuModelWithin(m_gpu, m_right - m_left);
        if (m_full)
            write(model, top + 34, m_right - m_left, smallestText, false, Ink::MutedText);
        const double pitch = m_full ? 15 : 14;
        double y = top + (m_full ? 51 : 32);
        const auto hasRow = [&] { return y < m_box.rect.bottom() - 5; };
        const auto addLine = [&](const std::string& line, Ink ink) {
            if (!line.empty() && hasRow())
                write(line, std::exchange(y, y + pitch), m_right - m_left, smallestText, false, ink);
        };
        addLine(event, inkOf(m_box.emphasis, Ink::MutedText));
        for (const auto& [gauge, reading] : m_gauges) {
            if (hasRow())
                drawGauge(gauge, reading, std::exchange(y, y + pitch));
        }
        for (const auto& wordings : gpuFactLines(m_gpu, m_full ? "" : model)) {
            const std::string line = firstThatFits(wordings, m_right - m_left, smallestText);
            addLine(line.empty() && m_full ? wordings.back() : line, Ink::MutedText);
        }
    }

private:
    void write(std::string_view text, double y, double room, double size, bool bold, Ink ink)
    {
        m_box.drawing.emplace_back(
            TextShape{fitText(text, room, size, bold), {m_left, y}, size, bold, TextAlign::Left, ink});
    }

    /// Gives the width that it takes.
    double drawBadge(const std::string& mark)
    {
        if (m_box.emphasis == Emphasis::None) {
            drawStandingSign(m_box.drawing, *m_box.standing, {m_right - 5, m_box.rect.y + (m_full ? 15 : 12)}, 12,
                             inkOf(*m_box.standing), Ink::Background);
            return 13;
        }
        const std::string word = fitText(m_box.emphasis == Emphasis::Fault         ? "FAULT"
                                             : m_box.emphasis == Emphasis::Warning ? "WARN"
                                                                                   : mark,
                                         m_full ? 48 : 37, smallestText, true);
        const double width = textWidth(word, smallestText, true) + (m_full ? 8 : 4);
        const Rect badge{m_right + 2 - width, m_box.rect.y + (m_full ? 7 : 4), width, 15};
        m_box.drawing.emplace_back(RectShape{badge, 4, inkOf(m_box.emphasis, Ink::None)});
        m_box.drawing.emplace_back(
            TextShape{word, {badge.centre().x, badge.y + 11}, smallestText, true, TextAlign::Centre, Ink::Background});
        return width - 2;
    }

    void drawGauge(Gauge gauge, const RateBadge& reading, double y)
    {
        constexpr double nameRoom = 28;
        const double size = m_full ? 11 : smallestText;
        const double figureRoom = m_full ? 34 : 30;
        write(gpuGaugeName(gauge), y, nameRoom, smallestText, false, Ink::MutedText);
        drawMeter(m_box, {m_left + nameRoom, y - 7, m_right - m_left - nameRoom - figureRoom - 2, 7}, reading,
                  readingInk(reading, Ink::Meter));
        m_box.drawing.emplace_back(TextShape{fitText(readingText(reading), figureRoom, size, true),
                                             {m_right, y},
                                             size,
                                             true,
                                             TextAlign::Right,
                                             readingInk(reading, Ink::Text)});
    }

    /// Its name, and its weakest rate.
    void drawSmall(const std::string& mark)
    {
        const Rect& rect = m_box.rect;
        const double room = rect.width - 4;
        const auto weakest = std::ranges::min_element(m_gauges, {}, [](const auto& entry) {
            return std::tuple(!entry.second.flagged, entry.first == Gauge::Own, entry.second.level > healthyShare,
                              entry.second.level > healthyShare ? 0 : entry.second.level);
        });
        std::string detail = gpuModelWithin(m_gpu, room - 4);
        if (weakest != m_gauges.end()) {
            const auto& [gauge, reading] = *weakest;
            detail = fmt::format("{} {}", gpuGaugeName(gauge), readingText(reading));
            drawMeter(m_box, {rect.x + 5, rect.bottom() - 6, rect.width - 10, 3}, reading,
                      readingInk(reading, Ink::Meter));
        }
        detail = rect.height < twoLineBox ? "" : fitText(mark.empty() ? detail : mark, room, smallestText);
        const auto [x, y] = rect.centre();
        const double size = rect.height < twoLineBox ? smallestText : 11;
        m_box.drawing.emplace_back(
            TextShape{fitText(displayName(m_gpu), room, size, true), {x, detail.empty() ? y + 3 : y - 3}, size, true});
        if (!detail.empty())
            m_box.drawing.emplace_back(TextShape{
                detail, {x, y + 9}, smallestText, false, TextAlign::Centre, inkOf(m_box.emphasis, Ink::MutedText)});
    }

    DiagramBox& m_box;
    const Node& m_gpu;
    Gauges m_gauges;
    bool m_full;
    double m_left;
    double m_right;
};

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

/// "bridge 3": the number that ends the node's id, after a shorter noun.
std::string numberedAs(std::string_view noun, const Node& node)
{
    const std::string& id = node.id.text();
    return std::string(noun) + id.substr(id.find_last_not_of("0123456789") + 1);
}

Caption captionOf(const Machine& machine, const Node& node, const Gauges& gauges)
{
    const std::string name = displayName(node);
    const std::string model = shortModel(node.model);
    const std::string inferred = node.inferred ? "inferred" : "";
    switch (node.kind) {
    case NodeKind::Package: {
        if (node.placeholder)
            return {{"CPU not known", "CPU?"}, {""}, 11, false};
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
            return {{"PCIe path not known", "PCIe path", "?"}, {""}, smallestText, false};
        return {{name, numberedAs("bridge ", node), "bridge"}, {bridgeLocality(machine, node)}, smallestText, false};
    case NodeKind::PcieSwitch:
        return {{joinPresent({"PCIe " + name, model, inferred}, " · "), joinPresent({"PCIe " + name, inferred}, " · "),
                 "PCIe " + name, name, "switch"},
                {""},
                11,
                false};
    case NodeKind::NvSwitch:
        return {
            {node.placeholder ? "NVSwitch" : name, numberedAs("NVS ", node), numberedAs("", node)}, {""}, 11, false};
    case NodeKind::Hca:
        return {{name, "HCA"}, hcaDetail(node, gauges)};
    case NodeKind::Gpu:
    case NodeKind::Device:
        break;
    }
    return {{node.pci ? toString(*node.pci) : name, "device", "dev"}, {model}, smallestText, false};
}

/// A name is made smaller and lighter before a shorter one is taken.
TextShape captionTitle(const Caption& caption, double room)
{
    for (const std::string& wording : caption.title) {
        for (const auto& [size, bold] :
             {std::pair(caption.size, caption.bold), {smallestText, caption.bold}, {smallestText, false}}) {
            if (std::string text = firstThatFits({wording}, room, size, bold); !text.empty())
                return {std::move(text), {}, size, bold};
        }
    }
    return {fitText(caption.title.back(), room, smallestText), {}, smallestText};
}

void drawCaption(DiagramBox& box, Caption caption)
{
    const Rect& rect = box.rect;
    if (rect.height < oneLineBox)
        return;
    const double room = rect.width - (rect.width < 60 ? 1.5 : 7);
    caption.size = std::min(caption.size, rect.height < 20 ? smallestText : rect.height < 40 ? 12 : caption.size);
    std::string detail = rect.height < twoLineBox ? "" : firstThatFits(caption.detail, room, smallestText);
    if (detail.empty()
        && (rect.height > twoLineBox + 2 || (rect.height >= twoLineBox && box.emphasis != Emphasis::None)))
        detail = fitText(caption.detail.back(), room, smallestText);
    const auto [x, y] = rect.centre();
    TextShape title = captionTitle(caption, room);
    title.anchor = {x, detail.empty() ? y + title.size * 0.36 : y - 2};
    title.ink = box.folded && !box.standing ? Ink::MutedText : Ink::Text;
    box.drawing.emplace_back(title);
    if (!detail.empty())
        box.drawing.emplace_back(TextShape{detail,
                                           {x, title.anchor.y + (title.size > 12 ? 14 : 12)},
                                           smallestText,
                                           false,
                                           TextAlign::Centre,
                                           inkOf(box.emphasis, Ink::MutedText)});
}

/// "4 × EFA", in ever shorter wordings.
std::vector<std::string> likeTitles(std::size_t count, const std::string& fullModel)
{
    std::string model = shortModel(fullModel);
    // As in "Elastic Fabric Adapter (EFA)".
    if (const auto open = model.rfind('('); open != std::string::npos && model.ends_with(')'))
        model = model.substr(open + 1, model.size() - open - 2);
    std::vector<std::string> titles;
    for (const std::string& name : {model.empty() ? "HCA" : model, std::string("HCA")}) {
        titles.push_back(fmt::format("{} × {}", count, name));
        titles.push_back(fmt::format("{}×{}", count, name));
    }
    titles.push_back(fmt::format("{}×", count));
    return titles;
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
            const Standing own = standingOf(m_snapshot, node->id);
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
        GpuFace(box, node, std::move(gauges)).draw(mark, event ? event->title : "");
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
