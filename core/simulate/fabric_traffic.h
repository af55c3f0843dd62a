// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/switch_graph.h"
#include "simulate/fabric.h"

#include <random>

namespace lanemap {

struct Demand;

enum class FabricRouting {
    ByDestination, ///< each destination has its own way down, as in a fat tree's tables
    Scattered,     ///< fixed, but with no regard for the tree, so that flows collide
    Adaptive,      ///< parallel cables pool what they carry
};

struct FabricWeather {
    FabricRouting routing = FabricRouting::ByDestination;
    double scatter = 0.006; ///< each rate is up to this share too low
    double dips = 0;        ///< the share of the tests that get only half, for no lasting reason
    unsigned seed = 1;
};

/// RDMA writes between the hosts of a simulated fabric, which must outlive this unchanged.
class FabricTraffic {
public:
    explicit FabricTraffic(const SimulatedFabric& fabric, const FabricWeather& weather = {});

    /// Runs the tests at the same time, sharing each cable max-min fairly. Each names both hosts and both adapters.
    std::vector<Measurement> run(const std::vector<TestCase>& together);

private:
    Rate capacityOf(std::size_t wire) const;
    std::optional<Demand> demandOf(const TestCase& test) const;
    SwitchGraph::Step pickStep(std::size_t at, const SimulatedFabric::Socket& destination) const;

    const SimulatedFabric& m_fabric;
    FabricWeather m_weather;
    SwitchGraph m_graph;
    std::mt19937 m_random;
};

} // namespace lanemap
