// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/catalogue.h"
#include "measure/rdma/hca_choice.h"
#include "measure/rdma/two_nodes.h"
#include "model/error.h"
#include "model/fact_keys.h"
#include "model/route.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Memory, and the HCA that serves it.
struct Terminal {
    NodeId memory;
    NodeId hca;
};

/// One machine's devices, as RDMA plans see them.
class RdmaDevices {
public:
    explicit RdmaDevices(const Machine& machine, const std::vector<NodeId>& among = {}) : m_machine(machine)
    {
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
            const bool chosen = among.empty() || std::ranges::find(among, gpu->id) != among.end();
            const bool driven = gpu->facts.get(fact::driverBound).value_or(true) && gpu->vendor != GpuVendor::Intel;
            if (chosen && driven && !gpu->facts.holds(fact::lost) && !gpu->facts.holds(fact::hidden))
                gpus.push_back(gpu->id);
        }
        // An HCA without ports has no verbs driver.
        for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
            if (hca->ports.empty() || hca->facts.holds(fact::hidden))
                continue;
            hcas.push_back(hca->id);
            if (mayCarryTraffic(*hca))
                activeHcas.push_back(hca->id);
        }
        nearest = assignHcas(machine, gpus, activeHcas);
    }

    Terminal host(const NodeId& hca) const
    {
        NodeId memory = nearestNuma(m_machine, hca);
        const auto nodes = m_machine.nodesOf(NodeKind::Numa);
        if (memory.empty() && !nodes.empty())
            memory = nodes.front()->id;
        return {memory, hca};
    }

    /// Completes what the user named, of which at least one is not empty. An HCA stands for host memory near it.
    Terminal terminal(const NodeId& end, const NodeId& hca) const
    {
        if (!hca.empty() && m_machine.node(hca).kind != NodeKind::Hca)
            throw Error(fmt::format("--via takes HCAs, and {} is not one", hca.text()));
        if (end.empty() || end == hca)
            return host(hca);
        const NodeKind kind = m_machine.node(end).kind;
        if (kind == NodeKind::Hca && hca.empty())
            return host(end);
        if (kind != NodeKind::Gpu && kind != NodeKind::Numa)
            throw Error(fmt::format("an RDMA test runs between GPUs or NUMA nodes, and {} is neither", end.text()));
        if (!hca.empty())
            return {end, hca};
        requireHca();
        if (nearest.contains(end))
            return {end, nearest.at(end)};
        return {end, assignHcas(m_machine, {end}, activeHcas.empty() ? hcas : activeHcas).at(end)};
    }

    /// Every terminal that fits what was named: GPUs where there are any, else host memory.
    std::vector<Terminal> everyTerminal(const NodeId& end, const NodeId& hca) const
    {
        const bool endIsHca = !end.empty() && m_machine.node(end).kind == NodeKind::Hca;
        const NodeId& fixedHca = hca.empty() && endIsHca ? end : hca;
        std::vector<Terminal> terminals;
        for (const NodeId& memory : end.empty() && !gpus.empty() ? gpus : std::vector{end}) {
            for (const NodeId& adapter : fixedHca.empty() ? hcas : std::vector{fixedHca})
                terminals.push_back(terminal(memory, adapter));
        }
        return terminals;
    }

    void requireHca() const
    {
        if (hcas.empty())
            throw Error(fmt::format("{} has no RDMA device that this process may open",
                                    m_machine.name.empty() ? "this machine" : m_machine.name));
    }

    std::vector<NodeId> gpus;
    std::vector<NodeId> hcas;
    std::vector<NodeId> activeHcas;
    std::map<NodeId, NodeId> nearest; ///< each GPU's active HCA

private:
    const Machine& m_machine;
};

/// Collects tests of one pattern.
class RdmaPlanBuilder {
public:
    explicit RdmaPlanBuilder(TestKind test, const TestRequest& request = {})
        : m_pattern{.test = test,
                    .engine = CopyEngine::Verbs,
                    .duplex = request.duplex,
                    .bytes = request.bytes,
                    .sweep = request.sweep,
                    .roundTrip = request.roundTrip}
    {
        if (request.via.size() > 2)
            throw Error("--via takes one HCA for loopback, or two");
        if (request.duplex && request.roundTrip)
            throw Error("a round trip cannot be duplex: choose one of --duplex and --round-trip");
        if (request.bytes && (request.bytes->count == 0 || *request.bytes > gibibytes(1)))
            throw Error("an RDMA message holds 1 byte to 1 GiB");
    }

    void add(const Terminal& from, const Terminal& to, const std::string& fromHost = {}, const std::string& toHost = {})
    {
        TestCase test = m_pattern;
        test.from = from.memory;
        test.to = to.memory;
        test.fromHost = fromHost;
        test.toHost = toHost;
        test.via = {from.hca, to.hca};
        if (!test.sweep)
            plan.push_back(test);
        for (Bytes size{1}; test.sweep && size <= m_pattern.bytes.value_or(mebibytes(8)); size.count *= 2) {
            test.bytes = size;
            plan.push_back(test);
        }
    }

    /// In loopback with host memory at the other end, so that each direction of the leg shows alone.
    void addLeg(const RdmaDevices& devices, const Terminal& gpu)
    {
        add(gpu, devices.host(gpu.hca));
        add(devices.host(gpu.hca), gpu);
    }

    void addHostPairs(const RdmaDevices& devices, const std::vector<NodeId>& hcas)
    {
        for (const NodeId& from : hcas) {
            for (const NodeId& to : hcas)
                add(devices.host(from), devices.host(to));
        }
    }

    Plan plan;

private:
    TestCase m_pattern;
};

bool isSureOfGpuDirect(const Machine& machine, const Node& gpu)
{
    const DeviceModel* model = modelOf(gpu);
    if (model && (!model->gpuDirect || model->form == GpuForm::Consumer))
        return false;
    // Only the attempt shows whether amdgpu allows it, or whether dma-buf works.
    return machine.origin != MachineOrigin::Live
        || (gpu.vendor == GpuVendor::Nvidia && machine.facts.holds(fact::peerMemoryLoaded));
}

NodeId viaAt(const TestRequest& request, bool from)
{
    if (request.via.empty())
        return {};
    return from ? request.via.front() : request.via.back();
}

/// The peer's HCA on the same rail: the one of the same name, or else in the same position.
NodeId counterpart(const NodeId& hca, const RdmaDevices& own, const RdmaDevices& other)
{
    if (std::ranges::find(other.hcas, hca) != other.hcas.end())
        return hca;
    const auto& choices = other.activeHcas.empty() ? other.hcas : other.activeHcas;
    const auto position = std::ranges::find(own.activeHcas, hca) - own.activeHcas.begin();
    return choices.at(static_cast<std::size_t>(position) % choices.size());
}

} // namespace

Plan planRdmaCheck(const Machine& machine, CheckDepth depth)
{
    if (depth == CheckDepth::Passive)
        return {};
    const RdmaDevices devices(machine);
    RdmaPlanBuilder builder(TestKind::RdmaWrite);
    for (const auto& [gpu, hca] : devices.nearest) {
        // Peer traffic between root complexes has frozen machines. Over C2C it is no peer traffic.
        const bool overC2c = std::ranges::count(machine.linksOf(gpu), LinkKind::C2c, &Link::kind) > 0;
        if (depth == CheckDepth::Full || pcieClass(machine, gpu, hca) <= (overC2c ? PathClass::Node : PathClass::Phb))
            builder.add({gpu, hca}, {gpu, hca});
        // Through a root complex the CPU decides the rate, which would hide a slow link of the HCA's own.
        // And the HCA must not go untested where GPUDirect turns out not to work.
        if (pcieClass(machine, gpu, hca) == PathClass::Phb || !isSureOfGpuDirect(machine, machine.node(gpu)))
            builder.add(devices.host(hca), devices.host(hca));
        if (depth == CheckDepth::Full)
            builder.addLeg(devices, {gpu, hca});
    }
    if (depth == CheckDepth::Full)
        builder.addHostPairs(devices, devices.activeHcas);
    removeRepeatedCells(builder.plan);
    return builder.plan;
}

Plan planRdmaTests(const Machine& machine, const TestRequest& request, TestKind test)
{
    const RdmaDevices devices(machine, request.among);
    RdmaPlanBuilder builder(test, request);
    if (request.via.empty())
        devices.requireHca();
    const auto terminalAt
        = [&](bool from) { return devices.terminal(from ? request.from : request.to, viaAt(request, from)); };

    if (request.allCombinations) {
        const auto sinks = devices.everyTerminal(request.to, viaAt(request, false));
        for (const Terminal& from : devices.everyTerminal(request.from, viaAt(request, true))) {
            for (const Terminal& to : sinks)
                builder.add(from, to);
        }
    } else if (!request.via.empty() || (!request.from.empty() && !request.to.empty())) {
        builder.add(terminalAt(true), terminalAt(false));
    } else if (!request.from.empty() || !request.to.empty()) {
        // Memory is tried with every HCA in loopback; an HCA with every other.
        const bool outward = !request.from.empty();
        const Terminal named = terminalAt(outward);
        const bool hcaNamed = named.hca == (outward ? request.from : request.to);
        for (const NodeId& hca : devices.hcas) {
            const Terminal near{named.memory, hcaNamed ? named.hca : hca};
            builder.add(outward ? near : devices.host(hca), outward ? devices.host(hca) : near);
        }
    } else if (request.sweep && !devices.nearest.empty()) {
        for (const auto& [gpu, hca] : devices.nearest)
            builder.add({gpu, hca}, {gpu, hca});
    } else {
        builder.addHostPairs(devices, devices.hcas);
        for (const NodeId& gpu : devices.gpus) {
            for (const NodeId& hca : devices.activeHcas)
                builder.addLeg(devices, {gpu, hca});
        }
    }
    return builder.plan;
}

Plan planRdmaBetween(const Machine& machine, const Machine& peer, const std::string& peerName,
                     const TestRequest& request)
{
    const RdmaDevices here(machine);
    const RdmaDevices there(peer);
    here.requireHca();
    there.requireHca();
    const bool nearNamed = !request.via.empty() || !request.from.empty();
    const bool farNamed = !request.via.empty() || !request.to.empty();

    std::vector<std::pair<Terminal, Terminal>> pairs;
    if (nearNamed || farNamed) {
        Terminal near = nearNamed ? here.terminal(request.from, viaAt(request, true)) : Terminal();
        const Terminal far = farNamed ? there.terminal(request.to, viaAt(request, false))
                                      : there.host(counterpart(near.hca, here, there));
        if (!nearNamed)
            near = here.host(counterpart(far.hca, there, here));
        pairs.emplace_back(near, far);
    } else {
        for (const NodeId& hca : here.activeHcas.empty() ? here.hcas : here.activeHcas)
            pairs.emplace_back(here.host(hca), there.host(counterpart(hca, here, there)));
    }

    Plan plan;
    for (const TestKind test : request.tests) {
        if (!isRdma(test))
            throw Error(fmt::format("only RDMA tests run between two nodes, and {} is not one", nameOf(test)));
        RdmaPlanBuilder builder(test, request);
        for (const auto& [near, far] : pairs) {
            builder.add(near, far, {}, peerName);
            if (request.from.empty() && request.to.empty())
                builder.add(far, near, peerName, {});
        }
        plan.insert(plan.end(), builder.plan.begin(), builder.plan.end());
    }
    return plan;
}

} // namespace lanemap
