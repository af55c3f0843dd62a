// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// The two halves of diagnose().
namespace lanemap {

/// `fromTwins` are findings that only the other machines of a cluster could give. Returns false if its verdict is
/// unknown only because there was nothing to judge.
bool diagnoseMachine(Snapshot& snapshot, const std::vector<Finding>& fromTwins = {});
void diagnoseCluster(Snapshot& snapshot);

} // namespace lanemap
