// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"

#include <map>

namespace lanemap {

/// What `nvidia-smi nvlink -R` says of one GPU: where each link leads, but never the GPU's own address.
struct RemoteLinks {
    NodeId gpu;
    std::map<int, std::optional<PciAddress>> farEnds; ///< by link number; unset where the driver hides the address
};

/// Adds the NVLinks of the GPUs, which are in nvidia-smi's order, where their far ends can be told.
void addRemoteLinks(ReaderOutput& reading, const std::vector<RemoteLinks>& gpus);

} // namespace lanemap
