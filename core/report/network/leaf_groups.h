// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/outline.h"

namespace lanemap {

/// Sorts the leaves by the hosts that they serve. The outline needs only its switches, hosts and cables so far.
std::vector<LeafGroup> groupsOfLeaves(const NetworkOutline& outline, const std::vector<const OutlinedSwitch*>& leaves);

} // namespace lanemap
