// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace lanemap {

/// Whether the text is the listing of sysfs that the collector writes. Its first line is enough.
bool isSysfsListing(std::string_view text);
/// What discoverFolder() would find in the files that are listed. Throws Error.
Snapshot discoverListing(std::string_view text, const std::string& name);

/// The files of a listing. While it lives, the functions of sysfs.h find them below root(), on the same thread.
class SysfsListing {
public:
    struct Entry {
        std::string text;
        std::filesystem::path target; ///< of a symbolic link
        std::set<std::string> children;
    };

    /// The text is what `ls -ld` prints, and then what `head` prints of several files. Throws Error if it is too large.
    explicit SysfsListing(std::string_view text);
    SysfsListing(const SysfsListing&) = delete;
    SysfsListing& operator=(const SysfsListing&) = delete;
    ~SysfsListing();

    /// No disk can have this folder, so what the listing lacks is found nowhere else.
    static std::filesystem::path root() { return "/dev/null/listing"; }
    /// Null for any path that is not in a living listing.
    static const Entry* find(const std::filesystem::path& path);

private:
    Entry& add(std::string_view relativePath);

    std::map<std::string, Entry> m_entries;
};

} // namespace lanemap
