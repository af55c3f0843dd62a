// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/flows.h"

#include "model/fact_keys.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

void addHostFlows(const Machine& machine, const TestCase& test, TestFlows& flows)
{
    const bool upload = test.test == TestKind::HostToDevice;
    const NodeId& gpu = upload ? test.to : test.from;
    const NodeId& memory = upload ? test.from : test.to;
    flows.measured.push_back({test.from, test.to, gpu});
    if (test.load != Load::Together)
        return;
    const bool eachAtHome = memory == homeMemory(machine, gpu);
    for (const NodeId& other : test.participants) {
        const NodeId theirs = eachAtHome ? homeMemory(machine, other) : memory;
        if (other != gpu)
            flows.background.push_back(upload ? Flow{theirs, other, other} : Flow{other, theirs, other});
    }
}

void addFanFlows(const TestCase& test, TestFlows& flows)
{
    const bool outward = test.load == Load::FanOut;
    const NodeId& hub = outward ? test.from : test.to;
    // With no driver named, the senders write. Any driver but the hub stands for the peers.
    const bool hubDrives = test.driver.empty() ? outward : test.driver == hub;
    for (const NodeId& peer : test.participants) {
        if (peer != hub)
            flows.measured.push_back({outward ? hub : peer, outward ? peer : hub, hubDrives ? hub : peer});
    }
}

} // namespace

std::vector<Flow> TestFlows::all() const
{
    std::vector<Flow> flows = measured;
    flows.insert(flows.end(), background.begin(), background.end());
    return flows;
}

TestFlows flowsOf(const Machine& machine, const TestCase& test)
{
    TestFlows flows;
    if (isHostCopy(test.test))
        addHostFlows(machine, test, flows);
    else if (test.load == Load::FanOut || test.load == Load::FanIn)
        addFanFlows(test, flows);
    else if (!test.driver.empty())
        flows.measured.push_back({test.from, test.to, test.driver});
    else
        flows.measured.push_back({test.from, test.to, test.test == TestKind::Latency ? test.to : test.from});

    if (test.duplex) {
        for (const Flow& flow : flows.all()) {
            const NodeId& otherEnd = flow.driver == flow.from ? flow.to : flow.from;
            flows.background.push_back({flow.to, flow.from, isHostCopy(test.test) ? flow.driver : otherEnd});
        }
    }
    return flows;
}

Route routeOf(const Machine& machine, const TestCase& test, const Flow& flow)
{
    return routeOf(machine, {.test = test.test, .from = flow.from, .to = flow.to, .peerAccess = test.peerAccess});
}

Route loadedRoute(const Machine& machine, const TestCase& test)
{
    Route route;
    if (isCollective(test.test)) {
        for (const NodeId& first : test.participants) {
            for (const NodeId& second : test.participants) {
                if (first < second)
                    route.append(routeBetween(machine, first, second));
            }
        }
    } else if (isRdma(test.test)) {
        route = routeOf(machine, test);
    } else {
        for (const Flow& flow : flowsOf(machine, test).all())
            route.append(routeOf(machine, test, flow));
    }
    std::set<const Link*> seen;
    std::erase_if(route.hops, [&](const Hop& hop) { return !seen.insert(hop.link).second; });
    return route;
}

std::vector<NodeId> hostMemoryNodes(const Machine& machine)
{
    std::vector<NodeId> nodes;
    for (const Node* node : machine.nodesOf(NodeKind::Numa)) {
        if (!node->facts.holds(fact::gpuMemory) && node->facts.get(fact::memoryBytes) != 0)
            nodes.push_back(node->id);
    }
    return nodes;
}

NodeId homeMemory(const Machine& machine, const NodeId& device)
{
    const std::vector<NodeId> nodes = hostMemoryNodes(machine);
    NodeId nearest = nearestNuma(machine, device);
    if (nodes.empty() || std::ranges::count(nodes, nearest) > 0)
        return nearest;
    // The nearest node may have no memory fitted.
    const Node* package = ancestorOf(machine, device, NodeKind::Package);
    const auto samePackage = std::ranges::find_if(
        nodes, [&](const NodeId& node) { return ancestorOf(machine, node, NodeKind::Package) == package; });
    return samePackage == nodes.end() ? nodes.front() : *samePackage;
}

std::vector<NodeId> gpusOf(const Machine& machine, const TestCase& test)
{
    std::vector<NodeId> gpus = devicesOf(test);
    std::erase_if(gpus, [&](const NodeId& id) {
        const Node* node = machine.findNode(id);
        return !node || node->kind != NodeKind::Gpu;
    });
    return gpus;
}

} // namespace lanemap
