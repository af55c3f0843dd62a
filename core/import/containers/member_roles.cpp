// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/member_roles.h"

#include "model/text.h"

#include <algorithm>

namespace lanemap {
namespace {

bool beginsWithOneOf(std::string_view text, std::initializer_list<std::string_view> starts)
{
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// Where the root of a sosreport, or of another copy of a system's files, ends in the path.
std::optional<std::size_t> systemRootIn(std::string_view path)
{
    std::optional<std::size_t> root;
    int depth = 0;
    for (std::size_t start = 0, end = path.find('/'); end != std::string_view::npos;
         start = end + 1, end = path.find('/', start), ++depth) {
        const std::string_view rest = path.substr(start);
        const bool system = depth <= 1
            && beginsWithOneOf(rest,
                               {"etc/", "proc/", "sys/", "usr/", "boot/", "lib/", "dev/", "run/", "var/lib/",
                                "var/log/", "var/spool/", "var/run/"});
        if (!root && (system || beginsWithOneOf(rest, {"sos_commands/", "sos_logs/", "sos_reports/", "sos_strings/"})))
            root = start;
        else if (!root && rest.starts_with("sosreport-"))
            root = end + 1;
    }
    return root;
}

/// With its rotations, as "kern.log.2.gz" and "messages-20250707".
bool isSystemLog(std::string_view file)
{
    return beginsWithOneOf(file, {"messages", "kern.log", "kernel.log", "syslog", "dmesg", "fabricmanager.log"});
}

MemberPlace placeInSystem(std::string_view inside, std::string_view file)
{
    if (file.empty()) {
        const bool useful = beginsWithOneOf(inside, {"sos_commands/", "proc/driver/nvidia/"})
            || std::ranges::any_of(std::initializer_list<std::string_view>{"etc/", "var/log/", "proc/driver/"},
                                   [&](std::string_view folder) { return folder.starts_with(inside); });
        return {useful ? MemberRole::Unknown : MemberRole::Ignored};
    }
    if (inside == "etc/hostname" || inside == "sos_commands/host/hostname" || inside == "sos_commands/general/hostname")
        return {MemberRole::HostName};
    if (inside.starts_with("var/log/") && isSystemLog(inside.substr(std::string_view("var/log/").size())))
        return {.role = MemberRole::Log, .span = file.starts_with("dmesg.") ? LogSpan::EarlierBoot : LogSpan::Unknown};
    if (inside.starts_with("proc/driver/nvidia/gpus/") && file == "information")
        return {MemberRole::Output};
    if (contains(file, "nvidia-bug-report"))
        return {MemberRole::Output};
    if (!inside.starts_with("sos_commands/"))
        return {MemberRole::Ignored};

    const bool wholeJournal = inside.starts_with("sos_commands/logs/") && !contains(file, "verbose");
    if (file.starts_with("dmesg")
        || (file.starts_with("journalctl") && (wholeJournal || contains(file, "fabricmanager"))))
        return {.role = MemberRole::Log, .span = spanOfCommand(file)};
    if (file == "lstopo.xml")
        return {MemberRole::Output};
    const bool read = beginsWithOneOf(file,
                                      {"lspci", "nvidia-smi", "ibstat", "ibv_devinfo", "numactl_--hardware", "rocm-smi",
                                       "amd-smi", "ibdev2netdev", "rdma_link", "dcgmi", "ibnetdiscover", "iblinkinfo",
                                       "ibqueryerrors", "perfquery"});
    if (!read || contains(file, "retired-pages"))
        return {MemberRole::Ignored};
    // The name has "_" for each blank of the command, whose own words may have one too.
    std::string command(file);
    const std::size_t program = file.starts_with("ibv_") ? std::string_view("ibv_").size() : 0;
    std::replace(command.begin() + static_cast<std::ptrdiff_t>(program),
                 command.begin() + static_cast<std::ptrdiff_t>(std::min(command.find("--query-gpu"), command.size())),
                 '_', ' ');
    return {.role = MemberRole::Output, .command = std::move(command)};
}

} // namespace

MemberPlace placeOfMember(std::string_view path)
{
    const std::size_t folderLength = path.rfind('/') + 1;
    const std::string_view file = path.substr(folderLength);
    // What version control and macOS add, and the collector's notes.
    const bool hidden = path.starts_with('.') || contains(path, "/.");
    if ((hidden && !contains(path, "../")) || contains(path, "__MACOSX/") || file == "README" || file.ends_with(".err"))
        return {MemberRole::Ignored};
    if (const auto root = systemRootIn(path)) {
        MemberPlace place = placeInSystem(path.substr(*root), file);
        place.folderLength = *root;
        return place;
    }
    return {file == "hostname" || file == "hostname.txt" ? MemberRole::HostName : MemberRole::Unknown, folderLength};
}

} // namespace lanemap
