// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/host_names.h"
#include "probe/target.h"

#include <stop_token>
#include <string>
#include <vector>

namespace lanemap {

/// The nodes of a partition; with none, those of the allocation that this runs in, or else of the whole cluster.
/// Throws Error.
std::vector<std::string> slurmNodes(const std::string& partition, const std::stop_token& stop);

/// The nodes that have, or wait for, a pod of Lanemap's DaemonSet. Throws Error.
std::vector<std::string> kubernetesNodes(const LaunchOptions& options, const std::stop_token& stop);

} // namespace lanemap
