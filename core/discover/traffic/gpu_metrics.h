// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vendor/nvml_traffic.h"

#include <string_view>

namespace lanemap {

/// The bytes so far over all of a GPU's xGMI links, from the content of amdgpu's binary file `gpu_metrics`.
/// Unknown before version 1.4, which came with the MI300.
BothWays<std::uint64_t> xgmiBytesIn(std::string_view metrics);

} // namespace lanemap
