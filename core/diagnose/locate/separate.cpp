// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/paths.h"

#include <set>
#include <unordered_set>

namespace lanemap {
namespace {

/// A test tells the suspects apart only if, when healthy, it is clearly faster than the slow path.
constexpr double clearlyFaster = 1.35;

TestCase uploadTo(const NodeId& memory, const NodeId& gpu)
{
    return {.test = TestKind::HostToDevice, .from = memory, .to = gpu, .pinned = true};
}

/// Only tests that a plain check may run: nothing into the network, and no peer copy between root complexes.
std::vector<TestCase> safeTestsAround(const Inquiry& inquiry, const Node& device)
{
    const Machine& machine = inquiry.machine;
    const NodeId home = nearestNuma(machine, device.id);
    const PathClass furthest = machine.facts.holds(fact::virtualMachine) ? PathClass::Pxb : PathClass::Phb;
    std::vector<TestCase> tests;
    if (device.kind == NodeKind::Gpu) {
        auto memories = machine.nodesOf(NodeKind::Numa);
        std::erase_if(memories, [](const Node* numa) {
            return numa->facts.holds(fact::gpuMemory) || numa->facts.get(fact::memoryBytes) == 0;
        });
        std::ranges::stable_partition(memories, [&](const Node* numa) {
            return !pcieRoute(machine, numa->id, device.id).crosses(LinkKind::Socket);
        });
        for (const Node* numa : memories)
            tests.push_back(uploadTo(numa->id, device.id));
    }
    for (const Node* gpu : inquiry.gpus) {
        if (gpu == &device || pcieClass(machine, gpu->id, device.id) > furthest)
            continue;
        if (const NodeId memory = nearestNuma(machine, gpu->id); !memory.empty())
            tests.push_back(uploadTo(memory, gpu->id));
        const PairFacts* pair = machine.findPair(device.id, gpu->id);
        if (device.kind == NodeKind::Gpu && gpu->vendor == device.vendor && (!pair || pair->peerAccess != false))
            tests.push_back({.test = TestKind::PeerToPeer,
                             .from = device.id,
                             .to = gpu->id,
                             .driver = device.id,
                             .peerAccess = true});
    }
    for (const Node* hca : inquiry.hcas) {
        if ((!hca->ports.empty() && !hasActivePort(*hca)) || pcieClass(machine, hca->id, device.id) > furthest)
            continue;
        for (const NodeId& end : {home, device.kind == NodeKind::Gpu ? device.id : NodeId()}) {
            if (!end.empty())
                tests.push_back({.test = TestKind::RdmaWrite,
                                 .engine = CopyEngine::Verbs,
                                 .from = end,
                                 .to = end,
                                 .via = {hca->id, hca->id}});
        }
    }
    return tests;
}

} // namespace

std::vector<TestCase> separatingTests(const Inquiry& inquiry, const std::vector<const Link*>& suspects,
                                      const std::vector<NodeId>& affected, Rate slowRate)
{
    if (affected.empty() || suspects.empty())
        return {};
    std::unordered_set<std::string> tried;
    for (const Measurement& measurement : inquiry.snapshot.measurements) {
        const auto involves = [&](const Link* link) { return link->kind == LinkKind::Pcie; };
        const bool overFabric = measurement.test == TestKind::PeerToPeer && measurement.from != affected.front();
        if (!overFabric && measurement.origin != MeasurementOrigin::Predicted
            && std::ranges::any_of(suspects, involves))
            tried.insert(cellKey(measurement));
    }

    std::vector<TestCase> chosen;
    std::set<std::vector<bool>> splits{std::vector(suspects.size(), true), std::vector(suspects.size(), false)};
    for (const TestCase& test : safeTestsAround(inquiry, inquiry.machine.node(affected.front()))) {
        const Route route = inquiry.rates.route(test);
        std::vector<bool> crossed;
        for (const Link* suspect : suspects)
            crossed.push_back(route.crosses(suspect->id));
        const auto expected = inquiry.rates.expectAlone(test, route);
        const bool fastEnough = !expected || expected->typical > slowRate * clearlyFaster;
        if (fastEnough && !tried.contains(cellKey(test)) && splits.insert(crossed).second)
            chosen.push_back(test);
    }

    // Several slow GPUs fit one shared link, or a link each. Copying to all at once tells which.
    const auto isGpu = [&](const NodeId& id) { return inquiry.machine.node(id).kind == NodeKind::Gpu; };
    const auto isShared
        = [&](const Link* link) { return link->kind == LinkKind::Pcie && inquiry.gpusBelow(link->b).size() > 1; };
    if (affected.size() > 1 && std::ranges::all_of(affected, isGpu) && std::ranges::any_of(suspects, isShared)) {
        for (const TestKind kind : {TestKind::HostToDevice, TestKind::DeviceToHost}) {
            for (const NodeId& gpu : affected) {
                TestCase test = uploadTo(nearestNuma(inquiry.machine, gpu), gpu);
                if (test.from.empty())
                    continue;
                test.test = kind;
                test.load = Load::Together;
                test.participants = affected;
                if (kind == TestKind::DeviceToHost)
                    std::swap(test.from, test.to);
                if (!tried.contains(cellKey(test)))
                    chosen.push_back(std::move(test));
            }
        }
    }
    return chosen;
}

} // namespace lanemap
