// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// A watch's samples, placed on the links of a machine.

#include "model/traffic.h"

namespace lanemap {

enum class TrafficOrigin {
    Measured, ///< a counter belongs to this link
    Inferred, ///< worked out from the counters of other links
    Simulated,
};
constexpr const char* spellingOf(TrafficOrigin value)
{
    switch (value) {
    case TrafficOrigin::Measured:
        return "measured";
    case TrafficOrigin::Inferred:
        return "inferred";
    case TrafficOrigin::Simulated:
        return "simulated";
    }
    return nullptr;
}

// The far ends of links that the graph lacks. No node has these ids.
inline const NodeId hostEnd("host");       ///< above a device whose port is hidden, as in a virtual machine
inline const NodeId networkEnd("network"); ///< beyond an HCA's port
inline const NodeId peersEnd("peers");     ///< beyond a GPU's NVLinks or xGMI links, where only their sum is counted

/// From this share of what a link can carry, it is full.
inline constexpr double fullShare = 0.9;

/// One direction of one link.
struct LinkTraffic {
    /// The graph's id, or for a link that it lacks one like "network:mlx5_0-port1" or "nvlink:gpu0-peers".
    LinkId link;
    LinkKind kind = LinkKind::Pcie;
    NodeId from;
    NodeId to;
    NodeId device;           ///< the end that it is counted at: a GPU, an HCA, or the switch below an uplink
    std::optional<int> port; ///< of an HCA
    Rate rate;
    /// As much of the rate as surely crossed. It is less on a shared uplink, which peer traffic may not cross.
    Rate certain;
    std::optional<Rate> capacity; ///< what a copy would reach over the link as it runs
    TrafficOrigin origin = TrafficOrigin::Measured;
    bool inferred = false; ///< also where the origin is simulated
    bool sampled = false;  ///< it rests on a short look within the interval

    /// Tells it from the others of a frame, and is the same in every frame.
    using Key = std::pair<LinkId, NodeId>;
    Key key() const { return {link, from}; }
    bool isInward() const { return to == device; }
    /// Of its capacity, at most 1: PCIe counters include the packets' headers.
    std::optional<double> share() const;
    bool isFull() const { return capacity > Rate() && certain >= *capacity * fullShare; }

    bool operator==(const LinkTraffic&) const = default;
};

/// One interval. A link with no counter has no entry: it is unknown, not idle.
struct TrafficFrame {
    Seconds end{}; ///< since the watch began
    Seconds length{};
    std::vector<LinkTraffic> traffic;
    std::map<LinkId, PcieMode> modes;
    std::vector<GpuProcess> processes;
    std::vector<NodeId> lost;   ///< every device that has vanished so far
    std::vector<NodeId> silent; ///< those whose driver gave no answer in this interval

    bool operator==(const TrafficFrame&) const = default;
};

/// For a link that the graph lacks, from a device to one of the far ends above.
LinkId unlistedLinkId(LinkKind kind, const NodeId& device, const NodeId& far, std::optional<int> port);
/// "switch 0 to GPU0", "mlx5_0 to network", "GPU0 to NVSwitch 2"
std::string trafficTitle(const Machine& machine, const LinkTraffic& traffic);
/// "0.25 s", "40 s", "12 min", "3.5 h"
std::string lengthText(Seconds length);

} // namespace lanemap
