// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/fabric_traffic.h"

#include "hardware/rdma_efficiency.h"
#include "measure/refusal.h"
#include "simulate/fair_share.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

FabricTraffic::FabricTraffic(const SimulatedFabric& fabric, const FabricWeather& weather)
    : m_fabric(fabric), m_weather(weather), m_graph(fabric.switchCount()), m_random(weather.seed)
{
    for (std::size_t index = 0; index < fabric.wires().size(); ++index) {
        const SimulatedFabric::Wire& wire = fabric.wires()[index];
        if (!wire.lost && wire.a.device < fabric.switchCount())
            m_graph.connect(index, wire.a.device, wire.b.device);
    }
}

Rate FabricTraffic::capacityOf(std::size_t wire) const
{
    const SimulatedFabric::Wire& cable = m_fabric.wires()[wire];
    return *rateOf(cable.mode) * portEfficiency({.layer = LinkLayer::InfiniBand}) * cable.health;
}

SwitchGraph::Step FabricTraffic::pickStep(std::size_t at, const SimulatedFabric::Socket& destination) const
{
    const SwitchGraph::Steps steps = m_graph.stepsToward(at, destination.device);
    const auto port = static_cast<std::size_t>(destination.port - 1);
    if (m_weather.routing == FabricRouting::Scattered) {
        std::seed_seq table{at, destination.device, port};
        return steps[std::minstd_rand(table)() % steps.size()];
    }
    // Next to the leaves a destination is told by its port, and further up by its leaf.
    const bool nearLeaves
        = m_fabric.devices()[m_fabric.wires()[steps.front().cable].a.device].description.starts_with("leaf");
    return steps[(nearLeaves ? port : destination.device) % steps.size()];
}

std::optional<Demand> FabricTraffic::demandOf(const TestCase& test) const
{
    const std::size_t out = m_fabric.wireOf(test.fromHost, test.via.at(0));
    const std::size_t in = m_fabric.wireOf(test.toHost, test.via.at(1));
    const SimulatedFabric::Wire& first = m_fabric.wires()[out];
    const SimulatedFabric::Wire& last = m_fabric.wires()[in];
    const std::size_t leaf = last.b.device;
    if (first.lost || last.lost || (first.b.device != leaf && m_graph.stepsToward(first.b.device, leaf).empty()))
        return std::nullopt;

    const double hosts = std::min(m_fabric.healthOf(test.fromHost), m_fabric.healthOf(test.toHost));
    Demand flow{*rateOf(m_fabric.shape().mode) * portEfficiency({.layer = LinkLayer::InfiniBand}) * hosts, {}};
    const auto cross = [&](const SwitchGraph::Steps& pooled) {
        Rate& capacity
            = flow.capacities[fmt::format("{} {} {}", pooled.front().cable, pooled.size(), pooled.front().forward)];
        for (const SwitchGraph::Step& step : pooled)
            capacity = capacity + capacityOf(step.cable);
    };
    cross({{out, 0, true}});
    cross({{in, 0, false}});
    if (m_weather.routing == FabricRouting::Adaptive) {
        const auto stages = m_graph.stagesBetween(first.b.device, leaf);
        std::ranges::for_each(stages.value(), cross);
        return flow;
    }
    for (std::size_t at = first.b.device; at != leaf;) {
        const SwitchGraph::Step step = pickStep(at, last.b);
        cross({step});
        at = step.to;
    }
    return flow;
}

std::vector<Measurement> FabricTraffic::run(const std::vector<TestCase>& together)
{
    std::vector<Measurement> results;
    std::vector<Demand> flows;
    for (const TestCase& test : together) {
        auto flow = demandOf(test);
        results.push_back(flow ? resultOf(test)
                               : Refusal(SkipCause::Unreachable, "the other end does not answer").resultFor(test));
        results.back().origin = MeasurementOrigin::Simulated;
        if (flow)
            flows.push_back(std::move(*flow));
    }
    const std::vector<Rate> rates = shareFairly(flows);
    const auto draw = [this] { return static_cast<double>(m_random()) / std::mt19937::max(); };
    auto rate = rates.begin();
    for (Measurement& result : results) {
        if (result.status != Status::Ok)
            continue;
        result.bytes = mebibytes(64);
        result.rate = *rate++ * (1 - m_weather.scatter * draw());
        if (draw() < m_weather.dips)
            result.rate = *result.rate / 2;
    }
    return results;
}

} // namespace lanemap
