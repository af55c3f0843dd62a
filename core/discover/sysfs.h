// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/facts.h"

#include <filesystem>
#include <map>
#include <vector>

// Reading sysfs and procfs, where anything may be missing. Nothing here throws.
namespace lanemap {

/// The folder that holds this machine's sys/ and proc/: "/", or $LANEMAP_SYSROOT.
std::filesystem::path liveRoot();
Source sysfsSource();

/// The first pages of the file, trimmed. Empty if it cannot be read.
std::string attribute(const std::filesystem::path& file);
/// Empty if it is no symbolic link.
std::filesystem::path linkTarget(const std::filesystem::path& link);
/// The last part of a symbolic link's target, which need not exist. Empty if it is no link.
std::string linkedName(const std::filesystem::path& link);
bool isPresent(const std::filesystem::path& path);

/// In natural order.
std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder);
/// The entries whose name is the prefix and a number, by that number.
std::map<int, std::filesystem::path> numberedEntriesOf(const std::filesystem::path& folder,
                                                       std::string_view prefix = {});

/// The value on the first line of the form "...label: value". Empty if there is none.
std::string labelledValue(std::string_view text, std::string_view label);
/// The lines of the form "name 12". A name may hold spaces.
std::map<std::string, std::uint64_t> namedCounts(const std::filesystem::path& file);

} // namespace lanemap
