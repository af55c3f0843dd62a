// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/catalogue.h"
#include "model/network.h"

#include <algorithm>
#include <span>

namespace lanemap::racks {

/// Which GPUs one can reach over NVLink: those that have the same.
struct Membership {
    std::string cluster;
    std::optional<std::int64_t> clique;
    int unnamed = 0; ///< numbers the domains that only a run or IMEX tells of

    bool known() const { return !cluster.empty() || clique || unnamed > 0; }
    auto operator<=>(const Membership&) const = default;
};

/// A GPU's place in a rack, from all sources. Where none names a tray's GPUs, one seat stands for them all.
struct Seat {
    std::string host; ///< empty for a rank whose host is not given
    NodeId gpu;
    const Snapshot* machine = nullptr;
    const Node* node = nullptr;
    const DeviceModel* model = nullptr;
    std::optional<PciAddress> pci;
    Facts facts;
    std::string rack; ///< its chassis serial number, or that of the others in its cluster
    Membership membership;
    Source source;

    LinkId cableId() const;
    /// Whether its driver says that it has joined no cluster.
    bool isOutside() const;
};

/// Every seat that the sources tell of. The network and the machines must outlive it.
class Seating {
public:
    Seating(const Network& network, std::span<const Snapshot> machines);

    const std::vector<Seat>& seats() const { return m_seats; }
    /// The position of the seat at one end of a measurement between trays.
    std::optional<std::size_t> seatAt(const Measurement& measurement, const std::string& host, const NodeId& gpu) const;
    /// The positions of all that took part in the measurement's run.
    std::vector<std::size_t> runOf(const Measurement& measurement) const;
    /// The GPUs that are meant to reach each other: those of each run, and of each IMEX domain.
    const std::vector<std::vector<std::size_t>>& teams() const { return m_teams; }
    /// By any spelling of its name.
    std::vector<const Seat*> seatsOf(const std::string& host) const;
    /// Machines that give a clique, and nothing that says of which rack.
    const std::vector<const Snapshot*>& unplaced() const { return m_unplaced; }

private:
    using Ranks = std::map<std::pair<std::string, NodeId>, std::size_t>;

    void learnNames(const Network& network);
    const Snapshot* machineNamed(const std::string& host) const;
    std::string spellingOfHost(const std::string& host) const;
    void seatMachine(const Snapshot& machine);
    std::size_t seatGpu(const std::string& host, const Snapshot* machine, const Node* node, const NodeId& id);
    std::size_t seatRank(const RankReading& rank);
    std::vector<std::size_t> seatImexNodes(const ImexReading& reading);
    void placeByFacts();
    void placeTogether(const std::vector<std::size_t>& group);
    const Ranks* ranksOf(const Measurement& measurement) const;

    std::vector<Seat> m_seats;
    std::map<std::string, std::string> m_spellings; ///< of each host, by its name in small letters
    std::map<std::string, const Snapshot*> m_machines;
    std::map<std::string, std::vector<std::size_t>> m_byHost;
    std::map<std::pair<std::string, int>, Ranks> m_runs; ///< by the file and line at which each starts
    std::vector<std::vector<std::size_t>> m_teams;
    std::vector<const Snapshot*> m_unplaced;
    int m_unnamed = 0;
};

/// The key with the highest count; of equal ones, the first.
template <class Key, class Count> const Key& mostCounted(const std::map<Key, Count>& counts)
{
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// Whether it is a copy between GPUs over a rack's switches, rather than a test of the adapters' network.
bool crossesRack(const Measurement& measurement);

} // namespace lanemap::racks
