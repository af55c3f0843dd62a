// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/bundle.h"

#include "import/containers/member_text.h"
#include "import/containers/unpacker.h"
#include "import/import.h"
#include "import/merge/hosts.h"
#include "model/cluster.h"
#include "model/stop.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using Walk = std::function<void(const MemberVisitor&)>;

/// The files that lie together, and so are about one machine unless they say otherwise.
struct FileGroup {
    std::string host; ///< from a file that holds nothing else
    std::set<std::string> files;
    std::vector<Snapshot> parts;
};

/// "node7" of "all.zip!node7.tar.gz!" and of "logs/node7/".
std::string lastFolderOf(std::string_view folder)
{
    const bool archive = folder.ends_with('!');
    folder.remove_suffix(1);
    folder.remove_prefix(folder.find_last_of("/!") + 1);
    return std::string(archive ? folder.substr(0, folder.find('.')) : folder);
}

bool onlyComplains(const Snapshot& part)
{
    return !part.cluster && std::ranges::count(part.notices, NoticeKind::Read, &Notice::kind) == 0
        && part.machine.nodes().empty() && part.events.empty();
}

/// Unpacks the source without reading it, which takes a fraction of the time.
void requireWithinLimits(const Walk& walk)
{
    walk({.wants = [](const Member& member) { return placeOfMember(member.path()).role != MemberRole::Ignored; },
          .read =
              [](const Member&, ByteStream& stream) {
                  while (!stream.next().empty()) {
                  }
              },
          .damaged = [](const std::string&, const std::string&) {},
          .progress = [](std::uint64_t, std::uint64_t) {}});
}

class Bundle {
public:
    Bundle(std::string name, std::stop_token stop) : m_name(std::move(name)), m_stop(std::move(stop)) {}

    /// A source that can be read twice is held to the limits before much time is spent on it.
    Snapshot read(const Walk& walk, bool repeatable)
    {
        constexpr Bytes muchText = mebibytes(32);
        constexpr Bytes muchLog = mebibytes(256);
        constexpr std::uint64_t manyLines = 4'000'000;
        bool checked = !repeatable;
        walk({.wants = [this](const Member& member) { return wants(member); },
              .read = [this](const Member& member, ByteStream& stream) { readMember(member, stream); },
              .damaged = [this](const std::string& name, const std::string& cause) { noteDamage(name, cause); },
              .progress =
                  [&](std::uint64_t bytes, std::uint64_t lines) {
                      const Bytes much = m_filesSeen > 1 ? muchText : muchLog;
                      if ((bytes > much.count || lines > manyLines) && !std::exchange(checked, true))
                          requireWithinLimits(walk);
                  }});
        return finish();
    }

private:
    bool wants(const Member& member)
    {
        m_holdsSysfs = m_holdsSysfs || contains(member.path(), "sys/devices/");
        const bool wanted = placeOfMember(member.path()).role != MemberRole::Ignored;
        m_ignored += wanted || member.name.ends_with('/') ? 0U : 1U;
        return wanted;
    }

    void readMember(const Member& member, ByteStream& stream)
    {
        const bool alone = member.holderLength == 0;
        const MemberPlace place = alone ? MemberPlace() : placeOfMember(member.path());
        const std::size_t folderLength = member.holderLength + place.folderLength;
        FileGroup& group = m_groups[member.name.substr(0, folderLength)];
        const std::string_view head = stream.head();
        if (const auto words = splitWords(head.substr(0, 256)); place.role == MemberRole::HostName) {
            // The collector puts the command above it.
            if (!words.empty() && words.back() != "hostname" && (group.host.empty() || !contains(member.name, "etc/")))
                group.host = printable(words.back());
            return;
        }
        const bool wide = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
        if (!alone && place.role != MemberRole::Log && !wide
            && head.substr(0, 512).find('\0') != std::string_view::npos) {
            m_unknown.emplace_back(member.path());
            return;
        }
        ++m_filesSeen;
        try {
            Gathered gathered = readMemberText(stream, member.name, place, m_stop);
            if (!alone && std::ranges::all_of(gathered.parts, onlyComplains)
                && keepFirstComplaint(member, place, gathered))
                return;
            std::ranges::move(gathered.parts, std::back_inserter(group.parts));
            std::ranges::move(gathered.notices, std::back_inserter(m_notices));
            group.files.insert(member.name.substr(folderLength));
        } catch (const Stopped&) {
            throw;
        } catch (const PastLimit&) {
            throw;
        } catch (const Error& error) {
            if (alone)
                m_failure = std::current_exception();
            else if (!dynamic_cast<const NothingRecognised*>(&error))
                m_notices.push_back({NoticeKind::Unread, error.what(), {{}, member.name}, {}});
            else if (place.role == MemberRole::Unknown)
                m_unknown.emplace_back(member.path());
        }
    }

    /// Of a file that no reader knows, one line that may tell of a fault is enough.
    bool keepFirstComplaint(const Member& member, const MemberPlace& place, const Gathered& gathered)
    {
        for (const Snapshot& part : gathered.parts) {
            const auto complaint = std::ranges::find(part.notices, NoticeKind::Unread, &Notice::kind);
            if (complaint == part.notices.end())
                continue;
            m_notices.push_back(*complaint);
            if (place.role == MemberRole::Unknown)
                m_unknown.emplace_back(member.path());
            return true;
        }
        return false;
    }

    void noteDamage(const std::string& name, const std::string& cause)
    {
        m_damage = m_damage.empty() ? fmt::format("{} is cut off, damaged or unreadable ({})", name, cause) : m_damage;
        m_notices.push_back(
            {NoticeKind::Unread,
             fmt::format("{} is cut off, damaged or unreadable ({}), so not all of it was read", name, cause),
             {{}, name},
             {}});
    }

    /// The host that a file in this folder, or in one above it, names.
    std::string statedHostOf(const std::string& folder) const
    {
        for (std::size_t length = folder.size(); length > 0; length = folder.find_last_of("/!", length - 2) + 1) {
            const auto group = m_groups.find(folder.substr(0, length));
            if (group != m_groups.end() && !group->second.host.empty())
                return group->second.host;
            if (folder[length - 1] == '!' || length < 2)
                break;
        }
        return {};
    }

    /// Two folders that hold a file of the same name are not about one machine.
    std::map<std::string, std::string> namesByFolder() const
    {
        std::map<std::string, int> fileUses;
        std::map<std::string, int> labelUses;
        for (const auto& [folder, group] : m_groups) {
            for (const std::string& file : group.files)
                ++fileUses[file];
            labelUses[folder.empty() ? "" : lastFolderOf(folder)] += group.parts.empty() ? 0 : 1;
        }
        std::map<std::string, std::string> names;
        for (const auto& [folder, group] : m_groups) {
            if (std::ranges::none_of(group.files, [&](const std::string& file) { return fileUses[file] > 1; }))
                continue;
            const std::string label = lastFolderOf(folder);
            const std::size_t start = std::min(m_name.size() + 1, folder.size() - 1);
            names[folder] = labelUses[label] == 1 ? label : folder.substr(start, folder.size() - 1 - start);
        }
        return names;
    }

    std::vector<Snapshot> namedParts()
    {
        const std::map<std::string, std::string> byFolder = namesByFolder();
        std::vector<Snapshot> parts;
        for (auto& [folder, group] : m_groups) {
            const std::string stated = statedHostOf(folder);
            std::set<std::string> said;
            for (const Snapshot& part : group.parts) {
                for (const Snapshot* machine : membersOf(part))
                    said.insert(machine->machine.name);
            }
            const bool anyUnnamed = said.erase("") > 0;
            std::string host = said.size() == 1 && stated.empty() ? *said.begin() : stated;
            if (host.empty() && said.empty() && anyUnnamed && byFolder.contains(folder)) {
                host = byFolder.at(folder);
                group.parts.front().notices.push_back(
                    {NoticeKind::Assumed,
                     "each folder was taken for a machine, since they hold files of the same names",
                     {},
                     {}});
            }
            for (Snapshot& part : group.parts) {
                const bool oneMachine = !part.cluster || (part.cluster->others.empty() && !isFabricAlone(part));
                if (oneMachine && (part.machine.name.empty() || !stated.empty()))
                    part.machine.name = host;
                parts.push_back(std::move(part));
            }
        }
        return parts;
    }

    std::string unknownFiles() const
    {
        constexpr std::size_t mostNamed = 10;
        std::vector<std::string> names = m_unknown;
        names.resize(std::min(names.size(), mostNamed));
        if (m_unknown.size() > mostNamed)
            names.push_back(fmt::format("{} more", m_unknown.size() - mostNamed));
        return joinProse(names);
    }

    [[noreturn]] void refuse() const
    {
        if (!m_damage.empty())
            throw Error(m_damage + ", and nothing could be read of it");
        if (m_failure)
            std::rethrow_exception(m_failure);
        if (!m_notices.empty() && m_unknown.empty())
            throw Error(m_notices.front().text);
        if (m_holdsSysfs)
            throw Error(fmt::format("{}: it holds a copy of sys/, which Lanemap reads once it is unpacked", m_name));
        throw NothingRecognised(m_unknown.empty()
                                    ? fmt::format("{}: it holds no sys/, and no file that Lanemap reads", m_name)
                                    : fmt::format("{}: nothing is recognisable in {}", m_name, unknownFiles()));
    }

    Snapshot finish()
    {
        std::vector<Snapshot> parts = namedParts();
        if (parts.empty())
            refuse();
        Snapshot snapshot = parts.size() == 1 ? std::move(parts.front()) : mergeAll(std::move(parts), m_stop);
        if (!m_unknown.empty())
            m_notices.push_back(
                {NoticeKind::Skipped, "nothing is recognisable in " + unknownFiles(), {{}, m_name}, {}});
        if (m_ignored > 0) {
            m_notices.push_back({NoticeKind::Skipped,
                                 countOf(m_ignored, "file") + " of a kind that tells nothing of links",
                                 {{}, m_name},
                                 {}});
        }
        std::ranges::move(m_notices, std::back_inserter(snapshot.notices));
        return snapshot;
    }

    std::string m_name;
    std::stop_token m_stop;
    std::map<std::string, FileGroup> m_groups; ///< by the name of their folder
    std::vector<Notice> m_notices;
    std::vector<std::string> m_unknown;
    std::exception_ptr m_failure; ///< of a lone file
    std::string m_damage;
    std::size_t m_filesSeen = 0;
    std::size_t m_ignored = 0;
    bool m_holdsSysfs = false;
};

} // namespace

Snapshot importBytes(std::string_view bytes, const std::string& name, const std::stop_token& stop)
{
    return Bundle(printable(name), stop)
        .read([&](const MemberVisitor& visitor) { unpackBytes(bytes, name, visitor, stop); }, true);
}

Snapshot importPath(const std::filesystem::path& path, const std::stop_token& stop)
{
    std::error_code missing;
    const bool repeatable = path != "-" && (is_regular_file(path, missing) || is_directory(path, missing));
    return Bundle(path == "-" ? "standard input" : printable(path.string()), stop)
        .read([&](const MemberVisitor& visitor) { unpackPath(path, visitor, stop); }, repeatable);
}

} // namespace lanemap
