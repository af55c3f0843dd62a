// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/locate/tomography.h"
#include "measure/switch_graph.h"
#include "model/network.h"

#include <map>

namespace lanemap {

/// An HCA with its port and its cable: tests between hosts cannot tell these apart.
struct PairAdapter {
    std::size_t host = 0;
    NodeId hca;
    std::optional<Rate> expected; ///< from its port as it runs, and its PCIe link as designed
    double tolerance = 1;         ///< scales the thresholds, where more than links decides the rate
    std::optional<Rate> loopback; ///< the most that its host's own tests moved through it, without its cable
    std::optional<std::size_t> cable;
    std::optional<std::size_t> leaf;
};

struct PairHost {
    std::string name;
    std::vector<std::size_t> adapters;
    bool described = false; ///< it has listed its own HCAs, so one that only the fabric shows cannot be tested
};

/// The parallel cables of one stage between switches. Which of them a flow takes is not known.
struct CableBundle {
    std::vector<Crossing> cables; ///< with the way that each is crossed when the bundle is crossed forward
    std::optional<Rate> slowest;
    std::optional<Rate> capacity; ///< unset if the mode of a cable is unknown
};

/// What RDMA can carry over the cable as it runs.
std::optional<Rate> payloadRateOf(const Cable& cable);

/// The hosts, adapters and bundles that tests between hosts cross, by number. Cables and switches are numbered by their
/// positions in the network, which need not outlive this.
class PairMap {
public:
    /// Takes the active HCAs of the machines, in their order. Of other hosts it takes the adapters at the cables.
    PairMap(const Network& network, std::span<const Snapshot> machines);

    const std::vector<PairHost>& hosts() const { return m_hosts; }
    const std::vector<PairAdapter>& adapters() const { return m_adapters; }
    /// Those of the routes that have been asked for.
    const std::vector<CableBundle>& bundles() const { return m_bundles; }
    const std::string& hostOf(std::size_t adapter) const { return m_hosts[m_adapters[adapter].host].name; }

    /// Adds one of which nothing was known.
    std::size_t adapterOf(const std::string& host, const NodeId& hca);
    /// The bundles between two adapters: none under one leaf. Null if the way is unknown. It stays valid.
    const std::vector<Crossing>* routeBetween(std::size_t from, std::size_t to);

private:
    void addAdaptersOf(const Snapshot& host);
    void plugIn(std::size_t cable, const CableEnd& end, std::optional<std::size_t> leaf);
    Crossing crossingOf(SwitchGraph::Steps stage);

    std::vector<PairHost> m_hosts;
    std::vector<PairAdapter> m_adapters;
    std::vector<CableBundle> m_bundles;
    std::vector<std::optional<Rate>> m_cableRates;
    SwitchGraph m_graph;
    std::unordered_map<std::string, std::size_t> m_hostNumbers;
    std::map<std::vector<std::pair<std::size_t, bool>>, std::size_t> m_bundleNumbers;
    std::map<std::pair<std::size_t, std::size_t>, std::optional<std::vector<Crossing>>> m_routes;
};

} // namespace lanemap
