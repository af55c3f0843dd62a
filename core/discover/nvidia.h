// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "vendor/nvml.h"

#include <filesystem>

namespace lanemap {

/// Adds what NVML knows to the GPUs that sysfs showed, and those that it did not: numbers, state, NVLink, C2C, peer
/// access and Fabric Manager.
void addNvidiaGpus(Snapshot& snapshot, const Nvml& nvml, const std::filesystem::path& root);

/// The node that an active lane leads to. Empty if the machine does not show it.
NodeId nvLinkPeerOf(const Machine& machine, const NodeId& gpu, const NvLinkLane& lane);
/// The GPU's own error counters for those of its lanes that make up this link.
ErrorCounters nvLinkErrorsOf(const Machine& machine, const Link& link, const NodeId& end, const NvmlGpu& gpu,
                             const std::vector<NvLinkLane>& lanes);

} // namespace lanemap
