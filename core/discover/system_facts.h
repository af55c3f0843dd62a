// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <filesystem>

namespace lanemap {

/// What sys/ and proc/ below `root` say of the whole machine: product, hypervisor, kernel modules and versions.
void readSystemFacts(Machine& machine, const std::filesystem::path& root);
/// What holds for this process: the host's name, a container, the memlock limit.
void readProcessFacts(Machine& machine, const std::filesystem::path& root);
/// Whether a process of this name runs. Unknown where others' processes cannot be seen.
std::optional<bool> processRuns(const Machine& machine, const std::filesystem::path& root, std::string_view name);
/// Whether it is one of the services that keep a context on a GPU even while they have no work.
bool isIdleGpuService(const std::filesystem::path& root, unsigned pid);
/// Empty if the process cannot be seen from here.
std::string processName(const std::filesystem::path& root, unsigned pid);
/// Each but this one, as "python (4711)".
std::vector<std::string> describeOtherProcesses(const std::filesystem::path& root, const std::vector<unsigned>& pids);

/// Records what the kernel's log says of the devices, which must all be in the graph by then.
void readKernelEvents(Snapshot& snapshot, const std::filesystem::path& root);

/// Whether a DMI vendor or product is a hypervisor's.
bool namesHypervisor(std::string_view vendor, std::string_view product);

} // namespace lanemap
