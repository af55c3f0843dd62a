// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/network.h"

namespace lanemap {

/// Works out the network's switches, cables, standings, findings and verdict. The machines have been diagnosed. Each
/// host that is only named is added to them, and a finding about one machine goes to it, and may worsen its verdict.
/// Returns false if there was nothing to judge, so that the network's `unknown` is no doubt about the machines.
bool judgeNetwork(Network& network, std::vector<Snapshot>& machines, const Policy& policy);

} // namespace lanemap
