// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <filesystem>
#include <stop_token>

// Sources as people send them. docs/logs.md has the layouts and the limits.
namespace lanemap {

/// As importText(), and also for what is packed, a bug report, and a log of any length within the limits. The files of
/// one host become one machine, and those of several a cluster.
Snapshot importBytes(std::string_view bytes, const std::string& name, const std::stop_token& stop = {});
/// The same for a file, a folder of files, or standard input for "-", none of which is held in memory whole.
Snapshot importPath(const std::filesystem::path& path, const std::stop_token& stop = {});

} // namespace lanemap
