// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/link_design.h"
#include "measure/flows.h"
#include "measure/plan.h"
#include "measure/rdma/rdma.h"
#include "model/fact_keys.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

constexpr std::array bothEngines{CopyEngine::Copy, CopyEngine::Kernel};

class CheckPlanner {
public:
    CheckPlanner(const Machine& machine, CheckDepth depth) : m_machine(machine), m_full(depth == CheckDepth::Full)
    {
        addMemory();
        std::map<std::optional<GpuVendor>, std::vector<NodeId>> byVendor;
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
            if (gpu->vendor != GpuVendor::Intel)
                byVendor[gpu->vendor].push_back(gpu->id);
        }
        for (const auto& [vendor, gpus] : byVendor) {
            addVerdictCopies(gpus);
            if (m_full)
                addHostPatterns(gpus);
            if (m_full && gpus.size() > 1)
                addPeerPatterns(gpus);
        }
        std::ranges::move(planRdmaCheck(machine, depth), std::back_inserter(m_plan));
        removeRepeatedCells(m_plan);
    }

    const Plan& plan() const { return m_plan; }

private:
    void add(const TestRequest& request, const std::function<bool(const TestCase&)>& wanted = {})
    {
        for (TestCase& test : planTests(m_machine, request)) {
            if (!wanted || wanted(test))
                m_plan.push_back(std::move(test));
        }
    }

    /// Each node by itself, and one pair for each way across a socket link.
    void addMemory()
    {
        if (hostMemoryNodes(m_machine).empty())
            return;
        std::set<std::pair<const Node*, const Node*>> crossed;
        add({.tests = {TestKind::Memory}}, [&](const TestCase& test) {
            const Node* from = ancestorOf(m_machine, test.from, NodeKind::Package);
            const Node* to = ancestorOf(m_machine, test.to, NodeKind::Package);
            return m_full || test.from == test.to || (from != to && crossed.emplace(from, to).second);
        });
    }

    /// Where the nearest memory is unknown, any node may be it.
    bool isAtHome(const TestCase& test) const
    {
        const bool upload = test.test == TestKind::HostToDevice;
        const NodeId& gpu = upload ? test.to : test.from;
        return nearestNuma(m_machine, gpu).empty() || (upload ? test.from : test.to) == homeMemory(m_machine, gpu);
    }

    bool mayHavePeerAccess(const NodeId& from, const NodeId& to) const
    {
        const PairFacts* pair = m_machine.findPair(from, to);
        return !pair || pair->peerAccess != false;
    }

    /// PCIe peer copies between root complexes have frozen machines, and a guest's one host bridge may hide several.
    bool isSafePair(const TestCase& test) const
    {
        const PathClass distance = pathDistance(m_machine, test.from, test.to).pathClass;
        const PathClass furthest = m_machine.facts.holds(fact::virtualMachine) ? PathClass::Pxb : PathClass::Phb;
        return distance <= furthest && mayHavePeerAccess(test.from, test.to);
    }

    void addVerdictCopies(const std::vector<NodeId>& gpus)
    {
        add({.tests = {TestKind::HostToDevice, TestKind::DeviceToHost}, .among = gpus},
            [&](const TestCase& test) { return isAtHome(test); });
        add({.tests = {TestKind::Local}, .among = gpus});
        if (gpus.size() < 2)
            return;
        add({.tests = {TestKind::PeerToPeer}, .among = gpus}, [&](const TestCase& test) { return isSafePair(test); });
        // Copy engines cannot fill a wide xGMI link, so they would hide the loss of part of it.
        add({.tests = {TestKind::PeerToPeer}, .among = gpus, .engine = CopyEngine::Kernel},
            [&](const TestCase& test) { return isSafePair(test) && routeOf(m_machine, test).crosses(LinkKind::Xgmi); });
    }

    /// The GPUs behind each switch or host bridge that has several.
    std::set<std::vector<NodeId>> uplinkGroups(const std::vector<NodeId>& gpus) const
    {
        std::map<NodeId, std::vector<NodeId>> below;
        for (const NodeId& gpu : gpus) {
            for (const Node* above : ancestors(m_machine, gpu)) {
                if (above->kind != NodeKind::Package && !above->placeholder)
                    below[above->id].push_back(gpu);
            }
        }
        std::set<std::vector<NodeId>> groups;
        for (const auto& [above, group] : below) {
            if (group.size() > 1)
                groups.insert(group);
        }
        return groups;
    }

    void addHostPatterns(const std::vector<NodeId>& gpus)
    {
        const std::vector<TestKind> bothWays{TestKind::HostToDevice, TestKind::DeviceToHost};
        const auto atHome = [&](const TestCase& test) { return isAtHome(test); };
        for (const CopyEngine engine : bothEngines) {
            add({.tests = bothWays, .among = gpus, .engine = engine});
            add({.tests = bothWays, .among = gpus, .engine = engine, .duplex = true}, atHome);
            add({.tests = {TestKind::Local}, .among = gpus, .engine = engine});
            for (const bool duplex : {false, true})
                add({.tests = bothWays, .among = gpus, .engine = engine, .load = Load::Together, .duplex = duplex});
            for (const std::vector<NodeId>& group : uplinkGroups(gpus))
                add({.tests = bothWays, .among = group, .engine = engine, .load = Load::Together});
        }
        add({.tests = bothWays, .among = gpus, .pageable = true}, atHome);
        if (!hostMemoryNodes(m_machine).empty()) {
            add({.tests = {TestKind::Latency}, .among = gpus},
                [&](const TestCase& test) { return m_machine.node(test.from).kind == NodeKind::Numa; });
        }
    }

    void addPeerPatterns(const std::vector<NodeId>& gpus)
    {
        const std::vector<TestKind> peer{TestKind::PeerToPeer};
        const auto reachable = [&](const TestCase& test) { return mayHavePeerAccess(test.from, test.to); };
        for (const CopyEngine engine : bothEngines) {
            for (const bool read : {false, true}) {
                for (const bool duplex : {false, true})
                    add({.tests = peer, .among = gpus, .engine = engine, .duplex = duplex, .read = read}, reachable);
            }
        }
        add({.tests = peer, .among = gpus, .throughHost = true});
        add({.tests = {TestKind::Latency}, .among = gpus}, reachable);
        for (const NodeId& hub : gpus) {
            std::vector<NodeId> peers = gpus;
            std::erase_if(peers, [&](const NodeId& other) { return other == hub || !mayHavePeerAccess(hub, other); });
            if (!peers.empty())
                addFans(hub, peers);
        }
        add({.tests = {TestKind::AllReduce, TestKind::AllGather, TestKind::ReduceScatter, TestKind::Broadcast,
                       TestKind::AllToAll},
             .among = gpus});
    }

    void addFans(const NodeId& hub, const std::vector<NodeId>& peers)
    {
        const std::vector<TestKind> peer{TestKind::PeerToPeer};
        for (const CopyEngine engine : bothEngines) {
            for (const bool read : {false, true}) {
                add({.tests = peer, .from = hub, .among = peers, .engine = engine, .load = Load::FanOut, .read = read});
                add({.tests = peer, .to = hub, .among = peers, .engine = engine, .load = Load::FanIn, .read = read});
            }
        }
    }

    const Machine& m_machine;
    bool m_full;
    Plan m_plan;
};

} // namespace

Plan planCheck(const Machine& machine, CheckDepth depth)
{
    return depth == CheckDepth::Passive ? Plan() : CheckPlanner(machine, depth).plan();
}

std::vector<LinkId> testableLinks(const Machine& machine)
{
    std::set<LinkId> links;
    for (const TestCase& test : planCheck(machine, CheckDepth::Full)) {
        for (const Hop& hop : routeOf(machine, test).hops) {
            if (!carriesOnlyControl(machine, *hop.link))
                links.insert(hop.link->id);
        }
    }
    return {links.begin(), links.end()};
}

} // namespace lanemap
