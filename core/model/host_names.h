// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

inline constexpr std::size_t hostListLimit = 100'000;
/// In a cluster, the machine of the sources that name none.
inline constexpr std::string_view unnamedHost = "(unnamed)";

/// Expands Slurm's and pdsh's notation: "gpu[01-04,9],login1". Each host comes once. Throws Error.
std::vector<std::string> expandHostList(std::string_view list);

} // namespace lanemap
