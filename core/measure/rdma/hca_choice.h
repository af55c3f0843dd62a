// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

/// False only if the HCA is hidden, leads to no network, or has ports of which none is active.
bool mayCarryTraffic(const Node& hca);

/// The best of these HCAs for each of these devices: the nearest, then the fastest, then the one that fewest have
/// been given, so that two GPUs and two HCAs on one switch make two pairs. Empty if there is no HCA.
std::map<NodeId, NodeId> assignHcas(const Machine& machine, const std::vector<NodeId>& devices,
                                    const std::vector<NodeId>& hcas);
/// The same, followed by a share of the HCAs that are as good for the device and went to none.
std::map<NodeId, std::vector<NodeId>> shareHcas(const Machine& machine, const std::vector<NodeId>& devices,
                                                const std::vector<NodeId>& hcas);

} // namespace lanemap
