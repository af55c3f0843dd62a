// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "simulate/cluster_example.h"

namespace lanemap {

/// The trays of a blueprint with a "rack", with IMEX's state and a benchmark's copies between them.
/// Throws Error on a fault that it cannot plant.
BuiltCluster buildRack(const Json& blueprint, const std::vector<ClusterFault>& faults);

} // namespace lanemap
