// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/traffic_layer.h"

#include "model/watch_summary.h"
#include "report/diagram/faces.h"
#include "report/diagram/gauges.h"
#include "report/diagram/legend.h"
#include "report/diagram/signs.h"
#include "report/diagram/traffic_words.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>

namespace lanemap {
namespace {

double gapBetween(const Rect& rect, Point point)
{
    return std::hypot(point.x - std::clamp(point.x, rect.x, rect.right()),
                      point.y - std::clamp(point.y, rect.y, rect.bottom()));
}

/// Of the stretch of the wire that passes nearest to the point.
Point headingNear(const std::vector<Point>& points, Point point)
{
    Point heading{0, 1};
    double nearest = std::numeric_limits<double>::infinity();
    for (std::size_t end = 1; end < points.size(); ++end) {
        const Point from = points[end - 1];
        const Point span{points[end].x - from.x, points[end].y - from.y};
        const double length = std::hypot(span.x, span.y);
        // Not a piece of a rounded corner.
        if (length < 4)
            continue;
        const Point unit{span.x / length, span.y / length};
        const double ahead = std::clamp((point.x - from.x) * unit.x + (point.y - from.y) * unit.y, 0.0, length);
        if (const double gap = std::hypot(from.x + unit.x * ahead - point.x, from.y + unit.y * ahead - point.y);
            gap < nearest) {
            nearest = gap;
            heading = unit;
        }
    }
    return heading;
}

Ink alarmInkOf(const DiagramPart& part)
{
    return part.emphasis >= Emphasis::Warning ? inkOf(part.emphasis, Ink::None) : Ink::None;
}

GaugeLook lookOf(const FlowPair& flows, Ink alarm)
{
    return gaugeLookOf((flows.along.sum ? flows.along : flows.against).sum->kind, alarm);
}

void eraseTextsBelow(DiagramBox& box, double y)
{
    std::erase_if(box.drawing, [&](const Shape& shape) {
        const auto* text = std::get_if<TextShape>(&shape);
        return text && text->anchor.y > y;
    });
}

class TrafficPainter {
public:
    TrafficPainter(Diagram& diagram, const Snapshot& snapshot, const TrafficFrame& frame, bool means)
        : m_diagram(diagram),
          m_machine(snapshot.machine),
          m_frame(frame),
          m_legend{.length = frame.length, .end = means ? std::nullopt : std::optional(frame.end)}
    {
        for (const DiagramBox& box : diagram.boxes) {
            for (const NodeId& id : box.nodes)
                m_rects.emplace(id, box.rect);
        }
        for (const LinkTraffic& traffic : frame.traffic) {
            m_byLink[traffic.link].push_back(&traffic);
            m_byDevice[traffic.device].push_back(&traffic);
            m_legend.simulated = m_legend.simulated || traffic.origin == TrafficOrigin::Simulated;
            m_legend.inferred = m_legend.inferred || traffic.inferred;
            m_legend.sampled = m_legend.sampled || traffic.sampled;
        }
        if (means && snapshot.watched) {
            for (const WatchedTraffic& watched : snapshot.watched->traffic)
                m_peaks.emplace(watched.mean.key(), watched.peak);
        }
    }

    void paint()
    {
        std::unordered_multimap<NodeId, DiagramTag*> tags;
        for (DiagramTag& tag : m_diagram.tags)
            tags.emplace(tag.nodes.back(), &tag);
        for (DiagramWire& wire : m_diagram.wires) {
            DiagramTag* own = nullptr;
            for (auto [tag, end] = tags.equal_range(wire.nodes.back()); tag != end; ++tag) {
                if (tag->second->links == wire.links && tag->second->nodes == wire.nodes)
                    own = tag->second;
            }
            paintWire(wire, own);
        }
        std::erase_if(m_diagram.tags, [](const DiagramTag& tag) { return tag.drawing.empty(); });
        for (DiagramBox& box : m_diagram.boxes)
            paintBox(box);
        drawTrafficLegend(m_diagram, m_legend);
    }

private:
    using Lanes = std::vector<const LinkTraffic*>;

    void addTo(FlowPair& flows, const LinkTraffic& traffic, bool along) const
    {
        const auto peak = m_peaks.empty() ? m_peaks.end() : m_peaks.find(traffic.key());
        (along ? flows.along : flows.against)
            .add(traffic, peak == m_peaks.end() ? std::nullopt : std::optional(peak->second));
    }

    FlowPair flowsOn(const DiagramWire& wire)
    {
        Lanes lanes;
        for (const LinkId& link : wire.links) {
            if (const auto found = m_byLink.find(link); found != m_byLink.end())
                lanes.insert(lanes.end(), found->second.begin(), found->second.end());
        }
        // A wire with one end is all of a GPU's links into its fabric.
        if (lanes.empty() && wire.nodes.size() == 1) {
            std::ranges::copy_if(
                m_byDevice[wire.nodes.front()], std::back_inserter(lanes),
                [](const LinkTraffic* lane) { return lane->from == peersEnd || lane->to == peersEnd; });
        }
        FlowPair flows;
        if (lanes.empty())
            return flows;
        const NodeId& start = *std::ranges::min_element(wire.nodes, {}, [&](const NodeId& id) {
            const auto rect = m_rects.find(id);
            return rect == m_rects.end() ? std::numeric_limits<double>::infinity()
                                         : gapBetween(rect->second, wire.points.front());
        });
        for (const LinkTraffic* lane : lanes) {
            addTo(flows, *lane, lane->from == start);
            m_onWires.insert(lane);
        }
        return flows;
    }

    std::string describe(const FlowPair& flows, bool bundled) const
    {
        std::string lines;
        for (const LaneFlow* flow : {&flows.along, &flows.against}) {
            if (!flow->sum)
                continue;
            const LinkTraffic& sum = *flow->sum;
            const std::string title = !bundled ? trafficTitle(m_machine, sum) : sum.isInward() ? "In" : "Out";
            lines += printable(fmt::format("{}: {}", title, describeTraffic(sum)))
                + (flow->peak ? "; peak " + toString(*flow->peak) : "") + '\n';
        }
        return lines;
    }

    void paintWire(DiagramWire& wire, DiagramTag* tag)
    {
        const FlowPair flows = flowsOn(wire);
        if (!flows.isKnown()) {
            wire.description += "\nNo counter tells of its traffic";
            return;
        }
        const GaugeLook look = lookOf(flows, alarmInkOf(wire));
        // Wires that bend run closer to each other.
        const double laneWidth
            = std::max(2.5, (wire.points.size() > 2 ? 3.5 : 6) * metricsOf(m_diagram.detail).wireScale);
        wire.drawing.clear();
        wire.width = drawLanes(wire.drawing, wire.points, flows, laneWidth, look);
        wire.description.insert(0, describe(flows, wire.links.size() > 1));
        if (!tag || !tag->drawing.empty())
            return;
        tag->description = wire.description;
        drawGauge(tag->drawing, tag->rect, headingNear(wire.points, tag->rect.centre()), flows, look);
        if (look.alarm != Ink::None)
            drawStandingSign(tag->drawing, wire.standing == Standing::Faulty ? Standing::Faulty : Standing::Suspect,
                             {tag->rect.right() + 7, tag->rect.centre().y}, 10, look.alarm, Ink::Background);
    }

    /// What no wire shows: an HCA's ports, and the links of a GPU that the graph lacks.
    std::map<LinkKind, FlowPair> flowsIn(const DiagramBox& box)
    {
        std::map<LinkKind, FlowPair> flows;
        for (const NodeId& id : box.nodes) {
            for (const LinkTraffic* lane : m_byDevice[id]) {
                if (!m_onWires.contains(lane) && !m_machine.findLink(lane->link))
                    addTo(flows[lane->kind], *lane, !lane->isInward());
            }
        }
        return flows;
    }

    /// What keeps a device's traffic from being known.
    struct Trouble {
        const char* word;
        const char* sentence;
    };

    std::optional<Trouble> troubleOf(const DiagramBox& box) const
    {
        const auto isAmong = [&](const std::vector<NodeId>& devices) {
            return std::ranges::find_first_of(box.nodes, devices) != box.nodes.end();
        };
        if (isAmong(m_frame.lost))
            return Trouble{"vanished", "It has vanished\n"};
        return isAmong(m_frame.silent) ? std::optional(Trouble{"no answer", "Its driver gave no answer\n"})
                                       : std::nullopt;
    }

    void paintBox(DiagramBox& box)
    {
        if (box.kind != NodeKind::Gpu && box.kind != NodeKind::Hca)
            return;
        const std::map<LinkKind, FlowPair> flows = flowsIn(box);
        std::vector<const GpuProcess*> processes;
        for (const GpuProcess& process : m_frame.processes) {
            if (process.gpu == box.nodes.front())
                processes.push_back(&process);
        }
        const auto trouble = troubleOf(box);
        if (flows.empty() && processes.empty() && !trouble)
            return;
        m_legend.inBoxes = m_legend.inBoxes || !flows.empty();
        std::string told = trouble ? trouble->sentence : "";
        for (const auto& [kind, pair] : flows)
            told += describe(pair, box.nodes.size() > 1);
        for (const GpuProcess* process : processes)
            told += describeProcess(*process) + '\n';
        box.description += '\n' + std::string(trim(told));
        if (box.rect.height >= metricsOf(Detail::Compact).gpuHeight)
            paintRows(box, trouble, flows, processes);
        else
            paintFoot(box, trouble, flows, processes);
    }

    /// In place of the last of the facts under a GPU's name.
    static void paintRows(DiagramBox& box, std::optional<Trouble> trouble, const std::map<LinkKind, FlowPair>& flows,
                          const std::vector<const GpuProcess*>& processes)
    {
        const bool full = box.rect.height >= metricsOf(Detail::Full).gpuHeight;
        const double pitch = full ? 15 : 14;
        Rect row{box.rect.x + (full ? 8 : 5), box.rect.y + (full ? 41 : 22), box.rect.width - (full ? 16 : 10), 13};
        constexpr std::size_t rows = 3;
        std::size_t rowsLeft = std::min(rows, (trouble ? 1 : 0) + flows.size() + processes.size());
        row.y += pitch * static_cast<double>(rows - rowsLeft);
        eraseTextsBelow(box, row.y);
        const auto endRow = [&] {
            row.y += pitch;
            --rowsLeft;
        };
        const auto write = [&](const std::string& text, double room, TextAlign align, Ink ink) {
            box.drawing.emplace_back(TextShape{fitText(text, room, smallestText),
                                               {align == TextAlign::Left ? row.x : row.right(), row.y + 10},
                                               smallestText,
                                               false,
                                               align,
                                               ink});
        };
        if (trouble) {
            write(trouble->word, row.width, TextAlign::Left, Ink::Fault);
            endRow();
        }
        for (const auto& [kind, pair] : flows) {
            if (rowsLeft > 0) {
                drawGauge(box.drawing, row, {1, 0}, pair, gaugeLookOf(kind));
                endRow();
            }
        }
        for (std::size_t index = 0; index < processes.size() && rowsLeft > 0; ++index) {
            if (rowsLeft == 1 && index + 1 < processes.size()) {
                const std::size_t left = processes.size() - index;
                return write(index == 0 ? countOf(left, "process", "processes") : fmt::format("and {} more", left),
                             row.width, TextAlign::Left, Ink::MutedText);
            }
            const std::string memory = processes[index]->memory ? roughSize(*processes[index]->memory) : "";
            write(memory, row.width, TextAlign::Right, Ink::MutedText);
            write(processTitle(*processes[index]), row.width - textWidth(memory, smallestText) - 4, TextAlign::Left,
                  Ink::Text);
            endRow();
        }
    }

    /// In place of a small box's second line, or along its lower edge if it has only one.
    static void paintFoot(DiagramBox& box, std::optional<Trouble> trouble, const std::map<LinkKind, FlowPair>& flows,
                          const std::vector<const GpuProcess*>& processes)
    {
        const Rect& rect = box.rect;
        const auto [x, y] = rect.centre();
        if (rect.height < twoLineBox) {
            if (!flows.empty())
                drawSlivers(box.drawing, {rect.x + 4, rect.bottom() - 4, rect.width - 8, 2.5}, flows.begin()->second,
                            gaugeLookOf(flows.begin()->first));
            return;
        }
        const auto isText = [](const Shape& shape) { return std::holds_alternative<TextShape>(shape); };
        if (const auto name = std::ranges::find_if(box.drawing, isText); name != box.drawing.end())
            std::get<TextShape>(*name).anchor.y = y - 3;
        eraseTextsBelow(box, y);
        if (!trouble && !flows.empty())
            return drawGauge(box.drawing, {rect.x + 3, y + 1, rect.width - 6, 12.5}, {1, 0}, flows.begin()->second,
                             gaugeLookOf(flows.begin()->first));
        const std::string text = trouble ? trouble->word
            : processes.size() == 1      ? processTitle(*processes.front())
                                         : fmt::format("{} procs", processes.size());
        box.drawing.emplace_back(TextShape{fitText(text, rect.width - 6, smallestText),
                                           {x, y + 10},
                                           smallestText,
                                           false,
                                           TextAlign::Centre,
                                           trouble ? Ink::Fault : Ink::MutedText});
    }

    Diagram& m_diagram;
    const Machine& m_machine;
    const TrafficFrame& m_frame;
    TrafficLegend m_legend;
    std::unordered_map<NodeId, Rect> m_rects;
    std::unordered_map<LinkId, Lanes> m_byLink;
    std::unordered_map<NodeId, Lanes> m_byDevice;
    std::unordered_set<const LinkTraffic*> m_onWires;
    std::map<LinkTraffic::Key, Rate> m_peaks;
};

} // namespace

Diagram withTraffic(Diagram blank, const Snapshot& snapshot, const TrafficFrame* frame)
{
    const TrafficFrame means = frame ? TrafficFrame() : meanTrafficOf(snapshot);
    TrafficPainter(blank, snapshot, frame ? *frame : means, frame == nullptr).paint();
    return blank;
}

} // namespace lanemap
