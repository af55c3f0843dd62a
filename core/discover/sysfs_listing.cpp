// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/sysfs_listing.h"

#include "discover/discover.h"
#include "model/error.h"
#include "model/text.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

constexpr std::string_view listingTitle = "# Lanemap's listing of sysfs";
constexpr std::string_view listingEnd = "# End of the listing";
constexpr std::size_t longestListedPath = 256;
/// Ten times what a server with a thousand PCI functions and 512 CPUs has.
constexpr std::size_t mostListedEntries = 250'000;
/// As much as is read of a real attribute.
constexpr std::size_t longestListedFile = 8192;

thread_local const SysfsListing* livingListing = nullptr;

} // namespace

SysfsListing::SysfsListing(std::string_view text)
{
    constexpr std::string_view opening = "==> ";
    constexpr std::string_view closing = " <==";
    constexpr std::string_view arrow = " -> ";
    Entry* file = nullptr;
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
        const std::string_view line = trim(text.substr(0, end));
        text.remove_prefix(end + 1);
        if (line == listingEnd)
            break;
        if (line.starts_with(opening) && line.substr(opening.size()).ends_with(closing)) {
            file = &add(line.substr(opening.size(), line.size() - opening.size() - closing.size()));
        } else if (file) {
            if (file->text.size() < longestListedFile)
                file->text.append(line.substr(0, longestListedFile)).push_back('\n');
        } else if (const std::size_t path = line.find(" sys/"); path != std::string_view::npos) {
            const std::size_t link = line.find(arrow, path);
            Entry& entry = add(line.substr(0, link).substr(path + 1));
            if (link != std::string_view::npos)
                entry.target = line.substr(link + arrow.size(), 4 * longestListedPath);
        }
    }
    livingListing = this;
}

SysfsListing::~SysfsListing()
{
    livingListing = nullptr;
}

SysfsListing::Entry& SysfsListing::add(std::string_view relativePath)
{
    if (relativePath.size() > longestListedPath || m_entries.size() > mostListedEntries)
        throw Error("the listing has more files, or longer names, than any sysfs");
    std::string path = root();
    Entry* entry = &m_entries[path];
    for (const std::string_view name : split(relativePath, '/')) {
        if (name.empty())
            continue;
        entry->children.emplace(name);
        entry = &m_entries[path.append("/").append(name)];
    }
    return *entry;
}

const SysfsListing::Entry* SysfsListing::find(const std::filesystem::path& path)
{
    if (!livingListing)
        return nullptr;
    const auto found = livingListing->m_entries.find(path.native());
    return found == livingListing->m_entries.end() ? nullptr : &found->second;
}

bool isSysfsListing(std::string_view text)
{
    return text.starts_with(listingTitle);
}

Snapshot discoverListing(std::string_view text, const std::string& name)
{
    // Half a listing would show devices without their drivers or ports.
    if (!contains(text, fmt::format("\n{}", listingEnd)))
        throw Error(fmt::format("{}: the listing of sysfs is cut off", printable(name)));
    try {
        const SysfsListing listing(text);
        Snapshot snapshot = discoverFolder(SysfsListing::root());
        for (Notice& notice : snapshot.notices) {
            if (notice.source.file == SysfsListing::root())
                notice.source.file = printable(name);
        }
        if (snapshot.machine.name == SysfsListing::root().filename())
            snapshot.machine.name.clear();
        return snapshot;
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", printable(name), error.what()));
    }
}

} // namespace lanemap
