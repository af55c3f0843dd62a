// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What the traffic on a link is held against.

#include "model/traffic_frame.h"

namespace lanemap {

/// What a copy reaches over a PCIe link in this mode, to or from this device.
std::optional<Rate> pcieCapacity(const Node& device, const PcieMode& mode);
/// What a copy reaches over a GPU's own PCIe link in the best slot, by the catalogue.
std::optional<Rate> cardCapacity(const Node& device);
/// What a copy reaches over this link as it was designed, whatever it does now.
std::optional<Rate> designedCapacity(const Machine& machine, const LinkTraffic& traffic);
/// Whether data may pass between it and another device without crossing the link above their switch.
bool mayTradeWithPeers(const Node& node);
/// The same for the directions of links that should carry alike, given like work.
std::string twinKeyOf(const Machine& machine, const LinkTraffic& traffic);

} // namespace lanemap
