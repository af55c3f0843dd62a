// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

// Error counters, for the rules of a machine and of a fabric.
namespace lanemap {

/// Restarts of the host and of its switch account for fewer lost links than this.
inline constexpr std::uint64_t flappingLinkLosses = 20;

/// "symbol_error 12, link_downed 3", without those that are zero.
std::string countersInWords(const ErrorCounters& counters);
/// Whether an InfiniBand port's counter is full, and can show no new errors.
bool isSaturated(std::string_view counter, std::uint64_t count);

} // namespace lanemap
