// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/chosen_lanes.h"

#include "model/watch_summary.h"
#include "report/diagram/gauges.h"
#include "report/diagram/traffic_words.h"
#include "ui/session/selection.h"
#include "ui/watch/live_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <unordered_set>

namespace lanemap::ui {
namespace {

class LaneBundler {
public:
    LaneBundler(const Machine& machine, const std::vector<LinkTraffic>& lanes) : m_machine(machine), m_lanes(lanes) {}

    void addLinks(const std::vector<LinkId>& links)
    {
        const std::unordered_set<LinkId> chosen(links.begin(), links.end());
        // Where only the sum of a GPU's fabric links is counted, that stands for each of them.
        std::unordered_set<NodeId> fabricEnds;
        for (const LinkId& id : links) {
            const Link* link = m_machine.findLink(id);
            if (link && isGpuInterconnect(link->kind) && std::ranges::count(m_lanes, id, &LinkTraffic::link) == 0)
                fabricEnds.insert({link->a, link->b});
        }
        for (const LinkTraffic& lane : m_lanes) {
            const NodeId& far = lane.isInward() ? lane.from : lane.to;
            if (chosen.contains(lane.link) || (far == peersEnd && fabricEnds.contains(lane.device)))
                add(lane, lane.device, isKind(far, NodeKind::Gpu) ? far : NodeId());
        }
    }

    void addDevices(const std::vector<NodeId>& devices)
    {
        const std::unordered_set<NodeId> chosen(devices.begin(), devices.end());
        for (const LinkTraffic& lane : m_lanes) {
            const NodeId& far = lane.isInward() ? lane.from : lane.to;
            if (chosen.contains(lane.device))
                add(lane, lane.device);
            // Of a switch, the uplink tells all. A host bridge has no counter, but the links below it have.
            if (chosen.contains(far) && !isKind(far, NodeKind::PcieSwitch))
                add(lane, far);
        }
    }

    /// An HCA's PCIe link would only repeat its ports.
    void addGpusAndPorts()
    {
        for (const LinkTraffic& lane : m_lanes) {
            if (lane.kind == LinkKind::Network)
                add(lane, lane.device);
        }
        std::vector<NodeId> gpus;
        std::ranges::transform(m_machine.nodesOf(NodeKind::Gpu), std::back_inserter(gpus), &Node::id);
        addDevices(gpus);
    }

    std::vector<LaneBundle> take() { return std::move(m_bundles); }

private:
    bool isKind(const NodeId& id, NodeKind kind) const
    {
        const Node* node = m_machine.findNode(id);
        return node && node->kind == kind;
    }

    void add(const LinkTraffic& lane, const NodeId& device, const NodeId& peer = {})
    {
        const auto [place, isNew] = m_places.try_emplace({device, lane.kind, peer}, m_bundles.size());
        if (isNew)
            m_bundles.push_back({.device = device, .kind = lane.kind, .peer = peer});
        LaneBundle& bundle = m_bundles[place->second];
        (lane.to == device ? bundle.inward : bundle.outward)
            .push_back(static_cast<std::size_t>(&lane - m_lanes.data()));
    }

    const Machine& m_machine;
    const std::vector<LinkTraffic>& m_lanes;
    std::vector<LaneBundle> m_bundles;
    std::map<std::tuple<NodeId, LinkKind, NodeId>, std::size_t> m_places;
};

Inspection inspectLanes(const Machine& machine, const Selection& selection, const std::vector<LinkTraffic>& lanes)
{
    constexpr std::size_t mostRows = 32;
    Inspection section;
    for (const LaneBundle& bundle : chosenLanes(machine, selection, lanes)) {
        for (const bool inward : {true, false}) {
            LaneFlow flow;
            for (const std::size_t lane : inward ? bundle.inward : bundle.outward)
                flow.add(lanes[lane], std::nullopt);
            if (flow.sum && section.rows.size() < mostRows)
                section.rows.push_back({.label = bundleTitle(machine, bundle) + (inward ? " in" : " out"),
                                        .value = describeTraffic(*flow.sum)});
        }
    }
    if (section.rows.empty())
        section.rows.push_back({.label = "Not known", .value = "no counter tells of it"});
    return section;
}

} // namespace

std::vector<LaneBundle> chosenLanes(const Machine& machine, const Selection& selection,
                                    const std::vector<LinkTraffic>& lanes)
{
    LaneBundler bundler(machine, lanes);
    if (!selection.links().empty()) {
        bundler.addLinks(selection.links());
    } else if (selection.route() && !selection.litLinks().empty()) {
        bundler.addLinks(selection.litLinks());
    } else if (!selection.devices().empty()) {
        bundler.addDevices(selection.devices());
    } else {
        bundler.addGpusAndPorts();
    }
    return bundler.take();
}

std::string bundleTitle(const Machine& machine, const LaneBundle& bundle)
{
    return printable(fmt::format("{} {}{}", displayNames(machine, {bundle.device}), kindTitle(bundle.kind),
                                 bundle.peer.empty() ? "" : " with " + displayNames(machine, {bundle.peer})));
}

std::vector<Inspection> inspectTraffic(const Session& session, const Selection& selection)
{
    const LiveWatch& watch = session.watch();
    if (!watch.isShown())
        return {};
    const auto shown = watch.frame();
    const auto frame = shown ? shown : std::make_shared<const TrafficFrame>(meanTrafficOf(session.snapshot()));
    const bool everything = selection.kind() == Selection::Kind::Nothing;
    std::vector<Inspection> sections;
    if (!everything) {
        sections.push_back(inspectLanes(session.machine(), selection, frame->traffic));
        sections.back().title = shown ? "Traffic at " + clockText(frame->end) : "Mean traffic";
    }
    Inspection processes{.title = "Processes"};
    for (const GpuProcess& process : frame->processes) {
        if (everything || has(selection.devices(), process.gpu))
            processes.rows.push_back(
                {.label = displayNames(session.machine(), {process.gpu}), .value = describeProcess(process)});
    }
    if (!processes.rows.empty())
        sections.push_back(std::move(processes));
    return sections;
}

} // namespace lanemap::ui
