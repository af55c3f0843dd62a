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
/// The same files as a whole fleet, with the networks that they hold, and `fabric`, which may be null. A machine that a
/// network only names gets no row. Throws Error once stopped.
Fleet readFleet(const std::vector<std::filesystem::path>& files, const std::function<void(Snapshot&)>& prepare = {},
                const std::stop_token& stop = {}, std::shared_ptr<const Network> fabric = {});

} // namespace lanemap
