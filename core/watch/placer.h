// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"

#include <set>

namespace lanemap {

/// One interval's traffic, in the order of TrafficPlacer::lanes(). Unset where nothing was counted.
using LaneTraffic = std::vector<std::optional<LinkTraffic>>;

/// Puts what the devices counted on the links of a machine, which must outlive it unchanged.
class TrafficPlacer {
public:
    explicit TrafficPlacer(const Machine& machine);

    /// Each direction of each link that could have traffic, with no rate, and its capacity as designed.
    /// They come in pairs.
    const std::vector<LinkTraffic>& lanes() const { return m_lanes; }
    LaneTraffic place(const TrafficSample& sample, const std::set<NodeId>& lost) const;

private:
    /// A link as one of its ends sees it: the lanes that arrive there and leave.
    struct Wire {
        LinkKind kind = LinkKind::Pcie;
        NodeId far;
        std::optional<int> port;
        std::size_t in = 0;
        std::size_t out = 0;
    };
    /// A device below a switch.
    struct Member {
        const Node* node = nullptr;
        std::optional<Wire> wire;
        Rate most; ///< what it could move uncounted
    };
    struct Uplink {
        Wire wire;
        std::vector<Member> members;
    };

    Wire addWire(const Node& device, LinkKind kind, const NodeId& far, std::optional<int> port = {});
    void addGpu(const Node& gpu);
    void addHca(const Node& hca);
    void addSwitch(const Node& node);
    const Wire* pcieWireOf(const NodeId& device) const;
    const Wire* wireOf(const DeviceTraffic& counted) const;
    LinkTraffic& addTo(LaneTraffic& traffic, std::size_t lane, Rate rate, bool sampled) const;
    void placeCounted(LaneTraffic& traffic, const TrafficSample& sample) const;
    void inferAdapter(LaneTraffic& traffic, const Node& hca) const;
    void inferUplink(LaneTraffic& traffic, const Uplink& uplink, const std::set<NodeId>& lost) const;
    void fitToMode(LinkTraffic& traffic, const TrafficSample& sample) const;

    const Machine& m_machine;
    std::vector<const Node*> m_hcas;
    std::vector<LinkTraffic> m_lanes;
    std::unordered_map<NodeId, std::vector<Wire>> m_wires;
    std::vector<Uplink> m_uplinks;
};

} // namespace lanemap
