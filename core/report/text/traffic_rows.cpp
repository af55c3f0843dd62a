// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/text/traffic_rows.h"

#include "report/structure.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

class TrafficRowMaker {
public:
    TrafficRowMaker(const Snapshot& snapshot, const TrafficFrame& frame, TrafficDetail detail)
        : m_machine(snapshot.machine), m_detail(detail), m_ofInterest(nodesOfInterest(m_machine))
    {
        for (const LinkTraffic& traffic : frame.traffic) {
            m_lanes[traffic.device].push_back(&traffic);
            const NodeId& far = traffic.isInward() ? traffic.from : traffic.to;
            if (const Node* peer = m_machine.findNode(far); peer && peer->kind == NodeKind::Gpu)
                m_lanes[far].push_back(&traffic);
        }
        if (snapshot.watched) {
            for (const WatchedTraffic& watched : snapshot.watched->traffic)
                m_peaks[watched.mean.link.text() + watched.mean.from.text()] = watched.peak;
        }
        std::vector<const Node*> roots;
        for (const Node& node : m_machine.nodes()) {
            if (!m_machine.uplink(node.id))
                gather(roots, node, false, 0);
        }
        sortByKind(roots);
        for (const Node* root : roots)
            addBranch(*root, "", "", 0);
    }

    std::vector<TrafficRow> rows;

private:
    static constexpr int deepest = 32;

    static void sortByKind(std::vector<const Node*>& nodes)
    {
        std::ranges::sort(nodes, {}, [](const Node* node) { return std::tie(node->kind, node->id); });
    }

    bool hasRow(const Node& node, bool belowSwitch) const
    {
        if (node.kind == NodeKind::Gpu || node.kind == NodeKind::Hca)
            return true;
        if (m_detail == TrafficDetail::Devices || node.placeholder)
            return false;
        return node.kind == NodeKind::Package
            || (node.kind == NodeKind::PcieSwitch && !(belowSwitch && m_detail == TrafficDetail::TopSwitches));
    }

    /// The node if it has a row, else the nearest below it that have one.
    void gather(std::vector<const Node*>& found, const Node& node, bool belowSwitch, int depth) const
    {
        if (!m_ofInterest.contains(node.id) || depth > deepest)
            return;
        const bool isDevice = node.kind == NodeKind::Gpu || node.kind == NodeKind::Hca;
        if (hasRow(node, belowSwitch) && (isDevice || !branchesOf(node, depth).empty())) {
            found.push_back(&node);
            return;
        }
        for (const Node* child : m_machine.children(node.id))
            gather(found, *child, belowSwitch, depth + 1);
    }

    const std::vector<const Node*>& branchesOf(const Node& node, int depth) const
    {
        if (const auto known = m_branches.find(&node); known != m_branches.end())
            return known->second;
        std::vector<const Node*> branches;
        for (const Node* child : m_machine.children(node.id))
            gather(branches, *child, node.kind == NodeKind::PcieSwitch, depth + 1);
        sortByKind(branches);
        return m_branches[&node] = std::move(branches);
    }

    void addBranch(const Node& node, const std::string& twig, const std::string& indent, int depth)
    {
        addRows(node, twig, indent);
        const std::vector<const Node*>& branches = branchesOf(node, depth);
        for (const Node* child : depth < deepest ? branches : std::vector<const Node*>()) {
            const bool last = child == branches.back();
            addBranch(*child, indent + (last ? "└─" : "├─"), indent + (last ? "  " : "│ "), depth + 1);
        }
    }

    void addTo(TrafficRow& row, const LinkTraffic& traffic) const
    {
        RowFlows& flows = traffic.kind == LinkKind::Pcie ? row.pcie : row.beyond;
        const auto peak = m_peaks.find(traffic.link.text() + traffic.from.text());
        (traffic.to == row.node->id ? flows.in : flows.out).add(traffic, peak == m_peaks.end() ? Rate() : peak->second);
        row.links.push_back(traffic.link);
    }

    void addRows(const Node& node, const std::string& twig, const std::string& indent)
    {
        TrafficRow own{.node = &node, .twig = twig, .name = displayName(node)};
        std::map<LinkKind, TrafficRow> byKind;
        std::map<std::pair<NodeId, std::optional<int>>, TrafficRow> byLink;
        const auto continued = [&](auto& known, const auto& key, const std::string& name) -> TrafficRow& {
            return known.try_emplace(key, TrafficRow{&node, true, indent + "  ", name}).first->second;
        };
        for (const LinkTraffic* traffic : m_lanes[node.id]) {
            const bool pcie = traffic->kind == LinkKind::Pcie;
            const bool first = !own.beyond.isCounted() || own.beyond.kind() == traffic->kind;
            addTo(pcie || first ? own : continued(byKind, traffic->kind, kindTitle(traffic->kind)), *traffic);
            const NodeId& far = traffic->to == node.id ? traffic->from : traffic->to;
            if (!pcie && first && m_detail == TrafficDetail::EveryLink)
                addTo(
                    continued(byLink, std::pair(far, traffic->port),
                              traffic->port ? fmt::format("port {}", *traffic->port) : displayNames(m_machine, {far})),
                    *traffic);
        }
        rows.push_back(std::move(own));
        for (auto& [far, row] : byLink) {
            if (byLink.size() > 1)
                rows.push_back(std::move(row));
        }
        for (auto& [kind, row] : byKind)
            rows.push_back(std::move(row));
    }

    const Machine& m_machine;
    TrafficDetail m_detail;
    std::unordered_set<NodeId> m_ofInterest;
    std::unordered_map<NodeId, std::vector<const LinkTraffic*>> m_lanes;
    std::unordered_map<std::string, Rate> m_peaks;
    mutable std::unordered_map<const Node*, std::vector<const Node*>> m_branches;
};

} // namespace

void RowFlow::add(const LinkTraffic& traffic, Rate itsPeak)
{
    peak = peak + itsPeak;
    if (!sum) {
        sum = traffic;
        return;
    }
    sum->rate = sum->rate + traffic.rate;
    sum->certain = sum->certain + traffic.certain;
    sum->capacity
        = sum->capacity && traffic.capacity ? std::optional(*sum->capacity + *traffic.capacity) : std::nullopt;
    sum->sampled = sum->sampled || traffic.sampled;
}

std::vector<TrafficRow> trafficRows(const Snapshot& snapshot, const TrafficFrame& frame, TrafficDetail detail)
{
    return TrafficRowMaker(snapshot, frame, detail).rows;
}

} // namespace lanemap
