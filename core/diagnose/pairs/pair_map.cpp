// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/pair_map.h"

#include "hardware/rate_model.h"
#include "hardware/rdma_efficiency.h"
#include "measure/rdma/hca_choice.h"
#include <algorithm>

namespace lanemap {
namespace {

/// Soft-RoCE runs as fast as the CPU has time for.
constexpr double softwareTolerance = 0.6;

} // namespace

std::optional<Rate> payloadRateOf(const Cable& cable)
{
    const auto rate = rateOf(cable.mode);
    return rate ? std::optional(*rate * portEfficiency({.layer = LinkLayer::InfiniBand})) : std::nullopt;
}

PairMap::PairMap(const Network& network, std::span<const Snapshot> machines) : m_graph(network.switches.size())
{
    for (const Snapshot& machine : machines)
        addAdaptersOf(machine);
    std::unordered_map<SwitchId, std::size_t> switches;
    for (const Switch& one : network.switches)
        switches.emplace(one.id, switches.size());
    const auto numberOf
        = [&](const CableEnd& end) { return end.isSwitch() ? std::optional(switches.at(end.switchId)) : std::nullopt; };
    for (const Cable& cable : network.cables) {
        const std::size_t number = m_cableRates.size();
        m_cableRates.push_back(payloadRateOf(cable));
        if (cable.kind != LinkKind::Network || cable.state.value_or(PortState::Active) != PortState::Active)
            continue;
        if (cable.a.isSwitch() && cable.b.isSwitch())
            m_graph.connect(number, *numberOf(cable.a), *numberOf(cable.b));
        plugIn(number, cable.a, numberOf(cable.b));
        plugIn(number, cable.b, numberOf(cable.a));
    }
}

void PairMap::plugIn(std::size_t cable, const CableEnd& end, std::optional<std::size_t> leaf)
{
    if (end.isSwitch() || end.machine.empty() || end.node.empty())
        return;
    const auto isMeant = [&](std::size_t adapter) { return m_adapters[adapter].hca == end.node; };
    if (const auto host = m_hostNumbers.find(end.machine); host != m_hostNumbers.end()
        && m_hosts[host->second].described && std::ranges::none_of(m_hosts[host->second].adapters, isMeant))
        return;
    PairAdapter& adapter = m_adapters[adapterOf(end.machine, end.node)];
    // Tests use an HCA's first active port.
    if (adapter.cable && end.port != 1)
        return;
    adapter.cable = cable;
    adapter.leaf = leaf;
    if (const auto& rate = m_cableRates[cable])
        adapter.expected = std::min(*rate, adapter.expected.value_or(*rate));
}

void PairMap::addAdaptersOf(const Snapshot& host)
{
    const Machine& machine = host.machine;
    if (machine.nodes().empty())
        return;
    if (m_hostNumbers.try_emplace(machine.name, m_hosts.size()).second)
        m_hosts.push_back({.name = machine.name, .described = true});
    const RateModel rates(machine);
    for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
        if (hca->ports.empty() || !mayCarryTraffic(*hca))
            continue;
        PairAdapter& adapter = m_adapters[adapterOf(machine.name, hca->id)];
        const auto expected = rates.expect({.test = TestKind::RdmaWrite,
                                            .engine = CopyEngine::Verbs,
                                            .from = nearestNuma(machine, hca->id),
                                            .toHost = "another",
                                            .via = {hca->id, NodeId()}});
        if (expected) {
            adapter.expected = expected->typical;
            adapter.tolerance = std::min(1.0, expected->low / expected->typical / healthyShare);
        } else if (isSoftwareAdapter(*hca)) {
            adapter.tolerance = softwareTolerance;
        }
        for (const Measurement& test : host.measurements) {
            if (isRdma(test.test) && isLoopback(test) && test.via.front() == hca->id
                && test.origin != MeasurementOrigin::Predicted)
                adapter.loopback = std::max(adapter.loopback, test.rate);
        }
    }
}

std::size_t PairMap::adapterOf(const std::string& host, const NodeId& hca)
{
    const auto [entry, fresh] = m_hostNumbers.try_emplace(host, m_hosts.size());
    if (fresh)
        m_hosts.push_back({.name = host});
    std::vector<std::size_t>& own = m_hosts[entry->second].adapters;
    for (const std::size_t adapter : own) {
        if (m_adapters[adapter].hca == hca)
            return adapter;
    }
    m_adapters.push_back({.host = entry->second, .hca = hca});
    return own.emplace_back(m_adapters.size() - 1);
}

Crossing PairMap::crossingOf(SwitchGraph::Steps stage)
{
    std::ranges::sort(stage, {}, &SwitchGraph::Step::cable);
    const bool forward = stage.front().forward;
    std::vector<std::pair<std::size_t, bool>> cables;
    cables.reserve(stage.size());
    for (const SwitchGraph::Step& step : stage)
        cables.emplace_back(step.cable, step.forward == forward);
    const auto [entry, fresh] = m_bundleNumbers.try_emplace(std::move(cables), m_bundles.size());
    if (fresh) {
        CableBundle& bundle = m_bundles.emplace_back(CableBundle{.capacity = Rate()});
        for (const auto& [cable, way] : entry->first) {
            bundle.cables.push_back({cable, way});
            const auto& rate = m_cableRates[cable];
            bundle.capacity = rate && bundle.capacity ? std::optional(*bundle.capacity + *rate) : std::nullopt;
            if (rate)
                bundle.slowest = std::min(*rate, bundle.slowest.value_or(*rate));
        }
    }
    return {entry->second, forward};
}

const std::vector<Crossing>* PairMap::routeBetween(std::size_t from, std::size_t to)
{
    const auto& first = m_adapters[from].leaf;
    const auto& last = m_adapters[to].leaf;
    if (!first || !last)
        return nullptr;
    const auto [entry, fresh] = m_routes.try_emplace({*first, *last});
    auto& route = entry->second;
    if (const auto stages = fresh ? m_graph.stagesBetween(*first, *last) : std::nullopt) {
        route.emplace();
        for (const SwitchGraph::Steps& stage : *stages)
            route->push_back(crossingOf(stage));
    }
    return route ? &*route : nullptr;
}

} // namespace lanemap
