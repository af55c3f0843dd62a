// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

// What the vendors' runtimes call a GPU.
namespace lanemap {

/// For CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES.
struct RuntimeName {
    std::string text;     ///< a partitioned GPU has several, with commas between
    bool isUuid = false;  ///< otherwise it is a number
    bool certain = false; ///< otherwise the runtime may count in another order
};

/// The vendor tool's number, or else the place among that vendor's GPUs by PCI address, as the tools count.
int toolNumberOf(const Machine& machine, const Node& gpu);
/// A number is for CUDA only with CUDA_DEVICE_ORDER=PCI_BUS_ID.
RuntimeName runtimeNameOf(const Machine& machine, const Node& gpu);

} // namespace lanemap
