// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"

namespace lanemap {

inline constexpr std::string_view onlyNamedHeadline = "No source tells what is inside this machine.";

/// Sets the cables' standings and the network's verdict from the findings, and hands each finding to its machine or to
/// the network. Returns whether there was anything to judge.
bool concludeNetwork(NetworkInquiry& inquiry, std::span<Snapshot> machines);

} // namespace lanemap
