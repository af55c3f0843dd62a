// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/inquiry.h"

// Which ports should be alike, and which of them should be up.
namespace lanemap::rules {

inline constexpr std::size_t mostPortsOnCard = 4;

struct AdapterPort {
    const Node* hca = nullptr;
    const Port* port = nullptr;
    int position = 0; ///< among the ports of its card

    bool isActive() const { return port->state == PortState::Active; }
    bool isInfiniBand() const { return port->layer == LinkLayer::InfiniBand; }
};

/// Ports of one chip and link layer, on cards with as many ports, and all beside GPUs or all not.
/// Nothing here depends on the ports' states, so that losing one more cannot excuse the others.
struct PortGroup {
    std::vector<AdapterPort> ports;
    std::size_t portsOnCard = 0; ///< 0 where the source does not show which ports share a card
    bool besideGpus = false;
    bool placed = false;   ///< their distance from the GPUs is known
    std::size_t rails = 0; ///< how many of them the machine needs for its jobs; the rest may be spare
};

/// Every port whose state is known, but those that manage NVSwitches.
std::vector<PortGroup> groupPorts(const Inquiry& inquiry);
/// Whether the two meet at a PCIe switch, below any root complex.
bool sharesSwitch(const Machine& machine, const NodeId& gpu, const NodeId& hca);
/// "mlx5_0 and mlx4_0 port 2"
std::string portsInWords(const std::vector<AdapterPort>& ports);

} // namespace lanemap::rules
