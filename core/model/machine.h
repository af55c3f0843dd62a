// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/enum_names.h"
#include "model/facts.h"
#include "model/ids.h"
#include "model/pci.h"
#include "model/units.h"

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

// The graph. Its shape is the same for every source:
//
//   package --socket-- package
//   package --memory-- numa
//   package --pcie-- host_bridge --pcie-- pcie_switch... --pcie-- gpu | hca | nvswitch | device
//   gpu --nvlink | xgmi-- gpu,  gpu --nvlink-- nvswitch,  package --c2c | nvlink | xgmi-- gpu
//
// End `a` is the one named first above. The link from a package to a host bridge is the root complex, and has no
// generation or width. Ports are not nodes: a switch is an upstream port with its downstream ports.
// A device whose position is unknown, but whose own link is known, hangs from an inferred host bridge that
// has `placeholder` set.
namespace lanemap {

enum class NodeKind { Package, Numa, HostBridge, PcieSwitch, Gpu, Hca, NvSwitch, Device };
constexpr const char* spellingOf(NodeKind value)
{
    switch (value) {
    case NodeKind::Package:
        return "package";
    case NodeKind::Numa:
        return "numa";
    case NodeKind::HostBridge:
        return "host_bridge";
    case NodeKind::PcieSwitch:
        return "pcie_switch";
    case NodeKind::Gpu:
        return "gpu";
    case NodeKind::Hca:
        return "hca";
    case NodeKind::NvSwitch:
        return "nvswitch";
    case NodeKind::Device:
        return "device";
    }
    return nullptr;
}

enum class LinkKind { Pcie, NvLink, Xgmi, C2c, Socket, Memory, Network };
constexpr const char* spellingOf(LinkKind value)
{
    switch (value) {
    case LinkKind::Pcie:
        return "pcie";
    case LinkKind::NvLink:
        return "nvlink";
    case LinkKind::Xgmi:
        return "xgmi";
    case LinkKind::C2c:
        return "c2c";
    case LinkKind::Socket:
        return "socket";
    case LinkKind::Memory:
        return "memory";
    case LinkKind::Network:
        return "network";
    }
    return nullptr;
}

/// Whether it is one of the links that join GPUs: NVLink, xGMI or C2C.
constexpr bool isGpuInterconnect(LinkKind kind)
{
    switch (kind) {
    case LinkKind::NvLink:
    case LinkKind::Xgmi:
    case LinkKind::C2c:
        return true;
    case LinkKind::Pcie:
    case LinkKind::Socket:
    case LinkKind::Memory:
    case LinkKind::Network:
        break;
    }
    return false;
}

enum class GpuVendor { Nvidia, Amd, Intel };
constexpr const char* spellingOf(GpuVendor value)
{
    switch (value) {
    case GpuVendor::Nvidia:
        return "nvidia";
    case GpuVendor::Amd:
        return "amd";
    case GpuVendor::Intel:
        return "intel";
    }
    return nullptr;
}

enum class MachineOrigin { Live, Imported, Simulated };
constexpr const char* spellingOf(MachineOrigin value)
{
    switch (value) {
    case MachineOrigin::Live:
        return "live";
    case MachineOrigin::Imported:
        return "imported";
    case MachineOrigin::Simulated:
        return "simulated";
    }
    return nullptr;
}

enum class PortState { Down, Initializing, Active };
constexpr const char* spellingOf(PortState value)
{
    switch (value) {
    case PortState::Down:
        return "down";
    case PortState::Initializing:
        return "initializing";
    case PortState::Active:
        return "active";
    }
    return nullptr;
}

enum class LinkLayer { InfiniBand, Ethernet, Other };
constexpr const char* spellingOf(LinkLayer value)
{
    switch (value) {
    case LinkLayer::InfiniBand:
        return "infiniband";
    case LinkLayer::Ethernet:
        return "ethernet";
    case LinkLayer::Other:
        return "other";
    }
    return nullptr;
}

/// Error counts by name. Shared names: aer_correctable, aer_nonfatal, aer_fatal, pcie_replay, nvlink_replay,
/// nvlink_recovery, nvlink_crc, xgmi, and the kernel's own names for an InfiniBand port's counters.
using ErrorCounters = std::map<std::string, std::uint64_t>;

struct Port {
    int number = 1;
    std::optional<PortState> state;
    std::string physicalState; ///< "LinkUp", "Polling", "Disabled"
    std::optional<LinkLayer> layer;
    std::optional<Rate> rate; ///< as ibstat gives it: QDR is 40 Gb/s
    std::optional<int> width;
    std::optional<int> mtu;
    std::optional<int> lid;
    std::string guid;
    std::string netdev;
    ErrorCounters errors;
    Source source;

    bool operator==(const Port&) const = default;
};

struct Node {
    NodeId id;
    NodeKind kind = NodeKind::Device;
    std::string model;
    std::optional<PciAddress> pci; ///< of a switch's upstream port; of a host bridge's root bus
    std::optional<PciId> pciId;
    std::string place; ///< position in the PCIe tree, which survives renumbering
    bool inferred = false;
    bool placeholder = false;        ///< stands for whatever is there, so proves nothing about sharing or distance
    std::optional<GpuVendor> vendor; ///< GPUs only
    std::optional<int> index;        ///< the vendor tool's number for a GPU; the system's for a NUMA node or package
    NodeId numa;                     ///< the NUMA node nearest to a host bridge or device
    std::string cpus;                ///< nearest CPUs, as "0-15,32-47"
    std::vector<Port> ports;
    ErrorCounters errors; ///< those that belong to no single link
    Facts facts;
    Source source;

    bool operator==(const Node&) const = default;
};

struct Link {
    LinkId id;
    LinkKind kind = LinkKind::Pcie;
    NodeId a;
    NodeId b;
    PcieMode mode; ///< as it runs now; of an NVLink only the generation, 1 to 5
    PcieMode maxA; ///< the most that the port or slot can do
    PcieMode maxB; ///< the most that the device can do
    /// The root or downstream port at end a. Links with the same port are functions of one card on one wire.
    std::optional<PciAddress> port;
    std::optional<int> count;     ///< parallel NVLinks, xGMI or socket links that are up
    std::optional<Rate> laneRate; ///< nominal rate of one of them, where the source gives it
    bool inferred = false;
    ErrorCounters errors;
    Facts facts;
    Source source;

    const NodeId& otherEnd(const NodeId& end) const { return end == a ? b : a; }
    bool touches(const NodeId& node) const { return a == node || b == node; }
    bool operator==(const Link&) const = default;
};

/// What a vendor tool states about two devices, beyond the wires between them.
struct PairFacts {
    NodeId a;
    NodeId b;
    std::string pathClass;          ///< as nvidia-smi spells it, or empty
    std::optional<bool> peerAccess; ///< whether a can reach b's memory
    std::string peerStatus;         ///< why not: "CNS", "GNS", "TNS", "NS"
    Source source;

    bool operator==(const PairFacts&) const = default;
};

/// "pcie:switch1-gpu2"
LinkId makeLinkId(LinkKind kind, const NodeId& a, const NodeId& b);

class Machine {
public:
    std::string name;
    MachineOrigin origin = MachineOrigin::Imported;
    std::string captured;
    std::map<std::string, std::string> software; ///< versions: "kernel", "nvidia_driver", "cuda", "rocm", "ofed"
    Facts facts;
    std::vector<PairFacts> pairs;

    const std::vector<Node>& nodes() const { return m_nodes; }
    const std::vector<Link>& links() const { return m_links; }

    // Adding or removing invalidates every pointer and reference into the graph.
    /// Throws Error if the id is taken, or the machine has too many devices.
    Node& addNode(Node node);
    /// Gives the link its id if it has none. Throws Error if an end is missing or the id is taken.
    Link& addLink(Link link);
    /// The node with this id, added if need be.
    Node& ensureNode(const NodeId& id, NodeKind kind);
    /// The link of this kind between the two, added if need be.
    Link& ensureLink(LinkKind kind, const NodeId& a, const NodeId& b);
    /// Removes their links and pairs too.
    void removeNodesIf(const std::function<bool(const Node&)>& unwanted);
    void removeLinksIf(const std::function<bool(const Link&)>& unwanted);
    /// Empties the graph and hands its parts over, for rebuilding under other ids.
    std::pair<std::vector<Node>, std::vector<Link>> takeGraph();

    // Ids and link ends must not be changed through these: see renameNodes().
    const Node* findNode(const NodeId& id) const;
    Node* findNode(const NodeId& id);
    const Link* findLink(const LinkId& id) const;
    Link* findLink(const LinkId& id);
    /// Throws Error if there is none.
    const Node& node(const NodeId& id) const;
    const Link& link(const LinkId& id) const;

    const Node* findNode(PciAddress address) const;
    /// In either direction.
    const Link* findLink(LinkKind kind, const NodeId& first, const NodeId& second) const;
    /// In the order of their ids.
    std::vector<const Node*> nodesOf(NodeKind kind) const;
    std::vector<const Link*> linksOf(const NodeId& id) const;
    /// The link toward the package: PCIe, or memory for a NUMA node.
    const Link* uplink(const NodeId& id) const;
    /// The nodes whose uplink ends here.
    std::vector<const Node*> children(const NodeId& id) const;
    const PairFacts* findPair(const NodeId& a, const NodeId& b) const;

    bool operator==(const Machine&) const = default;

    static constexpr std::size_t nodeLimit = 65536;

private:
    std::vector<Node> m_nodes;
    std::vector<Link> m_links;
    std::unordered_map<NodeId, std::size_t> m_nodeIndex;
    std::unordered_map<LinkId, std::size_t> m_linkIndex;
    std::vector<std::vector<std::size_t>> m_linksByNode;
};

/// How prose names a node: "GPU2", "NUMA 1", "CPU 0", "switch 1", "mlx5_0".
std::string displayName(const Node& node);
/// "GPU2 and GPU3". An id that the machine lacks stands as it is.
std::string displayNames(const Machine& machine, const std::vector<NodeId>& ids);
/// "PCIe", "NVLink", "socket link".
const char* kindTitle(LinkKind kind);
/// "Gen4 x16", "NVLink ×12", "xGMI ×2", "socket link".
std::string linkLabel(const Link& link);
/// The node that a user means by an id in any case, or by a PCI address. Throws Error, listing the choices.
const Node& resolveNode(const Machine& machine, std::string_view text);

} // namespace lanemap
