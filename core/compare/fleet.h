// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/twins/fleet.h"

#include <filesystem>
#include <functional>
#include <stop_token>

namespace lanemap {

/// Reads, diagnoses and summarises files on all cores, in order, a row for each machine. Each may be in any format that
/// can be imported; a folder stands for the files in it, and a file that cannot be read is a row that says why.
/// `prepare` may set each snapshot's policy, and is called on several threads at once. Once stopped, it returns what it
/// has.
std::vector<NodeSummary> summariseFiles(const std::vector<std::filesystem::path>& files,
                                        const std::function<void(Snapshot&)>& prepare = {},
                                        const std::stop_token& stop = {});

} // namespace lanemap
