// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// Many machines: summarise() each, then analyseFleet() them all.
namespace lanemap {

/// The figures that are kept of each GPU: its best result in each test.
enum class GpuMetric { HostToDevice, DeviceToHost, PeerToPeer, Local, Rdma };
constexpr const char* spellingOf(GpuMetric value)
{
    switch (value) {
    case GpuMetric::HostToDevice:
        return "h2d";
    case GpuMetric::DeviceToHost:
        return "d2h";
    case GpuMetric::PeerToPeer:
        return "p2p";
    case GpuMetric::Local:
        return "local";
    case GpuMetric::Rdma:
        return "rdma";
    }
    return nullptr;
}
inline constexpr auto gpuMetrics = valuesOf<GpuMetric>();
/// "Host to device"
std::string metricTitle(GpuMetric metric);

struct GpuFigure {
    Rate rate;
    std::optional<Rate> expected;
    std::uint32_t method = 0; ///< equal for figures that were taken alike; no others are compared
};

/// A GPU or an HCA.
struct DeviceSummary {
    NodeId id;
    std::string place;
    std::optional<PciAddress> pci;
    std::string model;
    std::string serial;
    std::string firmware;
    PcieMode link;                  ///< the generation only if it was read under load
    std::optional<int> fabricLinks; ///< NVLinks or xGMI links that are up
    std::optional<int> activePorts;
    std::optional<Rate> portRate;                                    ///< of its slowest active port
    std::array<std::optional<GpuFigure>, gpuMetrics.size()> figures; ///< by GpuMetric
    std::optional<Severity> flagged;                                 ///< the gravest fault or warning that affects it
    std::size_t column = 0; ///< set by analyseFleet(): its position among its group's devices

    const std::optional<GpuFigure>& figure(GpuMetric metric) const
    {
        return figures.at(static_cast<std::size_t>(metric));
    }
};

/// An RDMA test between two machines.
struct NetworkResult {
    std::string fromHost;
    NodeId fromPort; ///< the HCA
    std::string toHost;
    NodeId toPort;
    std::optional<Rate> rate; ///< none if it failed
    std::string reason;
    std::uint32_t method = 0;
};

/// Equal for results that were taken alike.
std::uint32_t methodOf(const Measurement& result);
/// Nothing unless the test ran between two machines. An end with no host is on the one called `ownName`.
std::optional<NetworkResult> networkResultOf(const Measurement& result, const std::string& ownName);

enum class NodeState { Checked, Unreachable, Hung, Unreadable };
constexpr const char* spellingOf(NodeState value)
{
    switch (value) {
    case NodeState::Checked:
        return "checked";
    case NodeState::Unreachable:
        return "unreachable";
    case NodeState::Hung:
        return "hung";
    case NodeState::Unreadable:
        return "unreadable";
    }
    return nullptr;
}

/// One row of the fleet, in a few kilobytes.
struct NodeSummary {
    std::string name;
    std::string file; ///< where its whole snapshot lies; empty if nowhere
    NodeState state = NodeState::Checked;
    Verdict verdict = Verdict::Unknown; ///< analyseFleet() makes it, and the headline, worse for an outlier
    std::string headline;
    MachineOrigin origin = MachineOrigin::Live;
    std::string captured;
    std::string product;
    std::string cpuModel;
    bool allDevicesListed = false;
    std::map<std::string, std::string> software;
    std::vector<DeviceSummary> gpus;
    std::vector<DeviceSummary> hcas;
    /// Its own faults and warnings. analyseFleet() adds how it differs from its twins, as rules named "fleet-...".
    std::vector<Finding> findings;
    std::vector<NetworkResult> network;
    std::optional<std::size_t> group;     ///< set by analyseFleet(), for a node that was checked
    std::shared_ptr<const Snapshot> tray; ///< of a tray: its place and cliques alone
};

/// The snapshot must have been diagnosed. An empty name stands for the machine's own.
NodeSummary summarise(const Snapshot& snapshot, const std::string& name = {});
/// A row for a node that gave no snapshot. A hung node is a fault, and the others are unknown.
NodeSummary absentNode(std::string name, NodeState state, std::string_view reason);

/// Makes the row no better than unknown, and gives the sentence as the reason.
void markUnfinished(NodeSummary& node, const std::string& sentence);

/// Machines with the same hardware.
struct FleetGroup {
    std::string hardware;             ///< "8 × A100-SXM4-80GB, AMD EPYC 7742"
    std::vector<std::size_t> nodes;   ///< indices into Fleet::nodes, ascending
    std::vector<std::string> columns; ///< the GPUs of a whole machine: "GPU0"...
    /// For each column and GpuMetric, the median over the group.
    std::vector<std::array<std::optional<GpuFigure>, gpuMetrics.size()>> medians;
};

enum class RoundPurpose {
    Everyone, ///< each host with a neighbour, under its own leaf where that is known
    Suspects, ///< each adapter that is not yet proven, with a proven partner
    Uplinks,  ///< hosts under different leaves, as many at once as their uplinks should carry
    Repeats,  ///< pairs that were slow although their ends do well, with their cables to themselves
};
constexpr const char* spellingOf(RoundPurpose value)
{
    switch (value) {
    case RoundPurpose::Everyone:
        return "everyone";
    case RoundPurpose::Suspects:
        return "suspects";
    case RoundPurpose::Uplinks:
        return "uplinks";
    case RoundPurpose::Repeats:
        return "repeats";
    }
    return nullptr;
}

/// One round of tests between machines.
struct RoundSummary {
    std::size_t number = 0; ///< from 1
    RoundPurpose purpose = RoundPurpose::Everyone;
    std::size_t batches = 0; ///< the pairs of each ran at once
    std::size_t pairs = 0;
    std::size_t tests = 0;
};

struct Fleet {
    std::vector<NodeSummary> nodes; ///< worst first, then by name
    std::vector<FleetGroup> groups; ///< largest first
    Verdict verdict = Verdict::Unknown;
    std::string headline;
    /// What lies between the nodes, diagnosed; null if there was nothing to judge. Its findings include those that the
    /// rows got from it, and those about machines that are only named, which have no row.
    std::shared_ptr<const Network> network;
    std::vector<RoundSummary> rounds;
};

/// Groups the nodes by hardware, and finds each group's outliers and the slow ports. `betweenNodes` are RDMA results
/// that are in no node's snapshot: fromHost and toHost name the rows, and `via` holds the two HCAs.
Fleet analyseFleet(std::vector<NodeSummary> nodes, const std::vector<Measurement>& betweenNodes = {});

/// A fleet before it is judged as a whole.
struct FleetEvidence {
    std::vector<NodeSummary> nodes;
    /// The diagnosed snapshots of the rows that a network may bear on, each named as its row.
    std::vector<Snapshot> machines;
    std::shared_ptr<const Network> network;
    Policy policy; ///< for the network
};

/// Whether the machine says that it stands in an NVLink rack, which only the others can bear out.
bool mayBeTray(const Snapshot& snapshot);
/// The snapshot's network, with the doubts of a source that held no machine. Null if it has none.
std::shared_ptr<const Network> networkEvidenceIn(const Snapshot& snapshot);
/// As analyseFleet(), and judges the cables and tests between the machines too.
Fleet judgeFleet(FleetEvidence evidence);

/// One cell of the heatmap of nodes × GPUs.
struct FleetCell {
    const DeviceSummary* gpu = nullptr; ///< into the Fleet; null where the node has none in this column
    bool missing = false;               ///< its twins have one here
    std::optional<Rate> rate;
    std::optional<double> share; ///< of its group's median, or in a small group of the expected rate
    std::optional<Severity> flagged;
    std::string text;        ///< "12.2", "gone"; empty without a figure
    std::string description; ///< plain text, for a tooltip
};

/// The most GPUs of any group.
std::size_t fleetColumns(const Fleet& fleet);
/// Those of which some node has a figure.
std::vector<GpuMetric> measuredMetrics(const Fleet& fleet);
/// Cheap enough for a table model to call for each cell that it shows. `row` is an index into Fleet::nodes.
FleetCell fleetCell(const Fleet& fleet, GpuMetric metric, std::size_t row, std::size_t column);

} // namespace lanemap
