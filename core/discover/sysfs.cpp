// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/sysfs.h"

#include "discover/sysfs_listing.h"
#include "model/files.h"
#include "model/text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace lanemap {

std::filesystem::path liveRoot()
{
    const std::string root = environmentValue("LANEMAP_SYSROOT").value_or("");
    return root.empty() ? "/" : root;
}

Source sysfsSource()
{
    return {"sysfs"};
}

std::string attribute(const std::filesystem::path& file)
{
    if (const auto* listed = SysfsListing::find(file))
        return std::string(trim(listed->text));
    // One read gives a whole attribute, and spares the kernel describing every CPU in /proc/cpuinfo.
    std::array<char, 8192> buffer;
    const FileDescriptor descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const ssize_t length = descriptor ? read(descriptor.get(), buffer.data(), buffer.size()) : 0;
    return length > 0 ? std::string(trim({buffer.data(), static_cast<std::size_t>(length)})) : std::string();
}

std::filesystem::path linkTarget(const std::filesystem::path& link)
{
    std::error_code ignored;
    const auto* listed = SysfsListing::find(link);
    return listed ? listed->target : read_symlink(link, ignored);
}

std::string linkedName(const std::filesystem::path& link)
{
    const auto target = linkTarget(link);
    return (target.has_filename() ? target : target.parent_path()).filename();
}

bool isPresent(const std::filesystem::path& path)
{
    std::error_code ignored;
    return SysfsListing::find(path) || exists(symlink_status(path, ignored));
}

std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder)
{
    std::vector<std::filesystem::path> entries;
    if (const auto* listed = SysfsListing::find(folder)) {
        for (const std::string& name : listed->children)
            entries.push_back(folder / name);
    }
    std::error_code error;
    for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
        entries.push_back(at->path());
    std::ranges::sort(entries, naturalLess,
                      [](const std::filesystem::path& path) { return std::string_view(path.native()); });
    return entries;
}

std::map<int, std::filesystem::path> numberedEntriesOf(const std::filesystem::path& folder, std::string_view prefix)
{
    std::map<int, std::filesystem::path> numbered;
    for (const auto& entry : entriesOf(folder)) {
        const std::string name = entry.filename();
        if (const auto number = name.starts_with(prefix) ? parseInt(name.substr(prefix.size())) : std::nullopt)
            numbered.emplace(*number, entry);
    }
    return numbered;
}

std::string labelledValue(std::string_view text, std::string_view label)
{
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t colon = line.find(':');
        if (colon != std::string_view::npos && trim(line.substr(0, colon)).ends_with(label))
            return printable(trim(line.substr(colon + 1)));
    }
    return {};
}

std::map<std::string, std::uint64_t> namedCounts(const std::filesystem::path& file)
{
    std::map<std::string, std::uint64_t> counts;
    const std::string text = attribute(file);
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t space = line.rfind(' ');
        if (const auto count = space == std::string_view::npos ? std::nullopt : parseUnsigned(line.substr(space)))
            counts.emplace(trim(line.substr(0, space)), *count);
    }
    return counts;
}

} // namespace lanemap
