// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/kfd.h"
#include "discover/pci_function.h"
#include "model/snapshot.h"

namespace lanemap {

/// Adds what KFD and amdgpu's own files say of each GPU to its PCI function. One that has none is appended.
void describeAmdGpus(std::vector<PciFunction>& functions, const KfdTopology& topology,
                     const std::filesystem::path& root);
/// Adds the xGMI links that are wires, and who can reach whom.
void addXgmiLinks(Machine& machine, const KfdTopology& topology);
/// Adds what ROCm SMI knows beyond that, or a notice if it cannot be used.
void addRocmSmi(Snapshot& snapshot);
/// How much host memory holds buffers of this GPU. Nothing for another maker's, and for one that has no other memory.
std::optional<Bytes> amdHostMemoryInUse(const Node& gpu, const std::filesystem::path& root);
/// Reading clears them, for every other tool too.
void takeXgmiErrors(Machine& machine, const std::filesystem::path& root);
/// The same for one GPU: 0, 1, or 2 for several. Nothing on a chip whose count the driver cannot read.
std::optional<std::uint64_t> takeXgmiErrorCount(const Node& gpu, const std::filesystem::path& root);

} // namespace lanemap
