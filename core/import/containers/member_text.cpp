// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/member_text.h"

#include "discover/sysfs_listing.h"
#include "import/containers/bug_report.h"
#include "import/encoding.h"
#include "import/import.h"
#include "import/logs/report_sections.h"
#include "model/snapshot_file.h"
#include "watch/recording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Gives what was already taken from a stream again, and then the rest.
class ResumedStream : public ByteStream {
public:
    ResumedStream(std::string taken, ByteStream& rest) : m_taken(std::move(taken)), m_rest(rest) {}
    bool isCut() const override { return m_rest.isCut(); }

private:
    std::string_view fetch() override
    {
        if (!std::exchange(m_given, true) && !m_taken.empty())
            return m_taken;
        m_taken = std::string();
        return m_rest.next();
    }

    std::string m_taken;
    ByteStream& m_rest;
    bool m_given = false;
};

/// Whether nearly every line has the stamp of the kernel or of syslog.
bool startsAsSystemLog(std::string_view head)
{
    const std::vector<std::string_view> lines = split(head, '\n');
    const auto stamped = std::ranges::count_if(lines, [](std::string_view line) {
        const StampedLine parsed = parseStamp(line);
        return parsed.kernelStamp || parsed.kernelTag || !parsed.host.empty();
    });
    return 4 * stamped > 3 * std::ssize(lines);
}

/// Reads on until the text passes either limit, and returns whether it has ended before.
bool readUpTo(ByteStream& stream, std::string& text, Bytes mostBytes)
{
    // A paste may have no more.
    constexpr std::ptrdiff_t mostLines = 4'000'000;
    if (stream.size() > mostBytes.count)
        return false;
    std::ptrdiff_t lines = 0;
    for (std::string_view block = stream.next(); !block.empty(); block = stream.next()) {
        // Pages that are never touched cost nothing, where growing by steps would hold two copies.
        if (text.size() > ByteStream::headSize)
            text.reserve(stream.size().value_or(mostBytes.count) + 4 * ByteStream::headSize);
        text += block;
        lines += std::ranges::count(block, '\n');
        if (text.size() > mostBytes.count || lines > mostLines)
            return false;
    }
    return true;
}

Gathered streamLog(ByteStream& stream, const std::string& name, const MemberPlace& place, bool isSystemLog)
{
    // A system's own log may span a change of its name.
    StreamedLog log(name, place.role != MemberRole::Log);
    log.beginLog(place.span);
    LineReader lines(stream);
    while (const auto line = lines.next())
        log.take(*line, lines.number());
    if (!isSystemLog && !log.isLog()) {
        throw Error(fmt::format("{}: it is larger than the limit of {}, or has more than 4000000 lines, and is no log",
                                name, toString(inputLimit)));
    }
    Gathered gathered;
    log.finish(gathered, isSystemLog);
    if (!isSystemLog) {
        gathered.notices.push_back(
            {NoticeKind::Skipped, "in a text of this size, only the messages of logs were looked for", {{}, name}, {}});
    }
    return gathered;
}

/// A snapshot may be longer than other texts, in bytes and in lines.
std::string wholeSnapshot(ByteStream& stream, const std::string& name)
{
    std::string text;
    for (std::string_view block = stream.next(); !block.empty(); block = stream.next()) {
        text += block;
        if (std::max<std::uint64_t>(text.size(), stream.size().value_or(0)) > snapshotLimit.count)
            throw Error(fmt::format("{}: it is larger than a snapshot's limit of {}", name, toString(snapshotLimit)));
    }
    return text;
}

Gathered readRecording(ByteStream& stream, const std::string& name, const std::stop_token& stop)
{
    Recording recording([&] { return stream.next(); }, name);
    Gathered gathered;
    gathered.parts.push_back(sumUp(recording, stop));
    return gathered;
}

} // namespace

Gathered readMemberText(ByteStream& stream, const std::string& name, const MemberPlace& place,
                        const std::stop_token& stop)
{
    // Below this, a log is read as a paste, which may hold other tools' output too.
    constexpr Bytes longLog = mebibytes(4);
    const std::string_view head = stream.head();
    if (startsAsRecording(head))
        return readRecording(stream, name, stop);
    if (isBugReport(head))
        return readBugReport(stream, name, stop);
    if (place.role == MemberRole::Log)
        return streamLog(stream, name, place, true);

    const bool isSystemLog = head.size() == ByteStream::headSize && startsAsSystemLog(head);
    const bool wide = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
    const bool binary = wide || std::ranges::count(head, '\0') > std::ssize(head) / 4;
    std::string text = place.command.empty() ? "" : "$ " + place.command + '\n';
    if (startsAsSnapshot(head)) {
        text += wholeSnapshot(stream, name);
    } else if (!readUpTo(stream, text, isSystemLog ? longLog : inputLimit)) {
        if (binary)
            throw Error(fmt::format("{}: it is larger than the limit of {}", name, toString(inputLimit)));
        ResumedStream whole(std::move(text), stream);
        return streamLog(whole, name, place, isSystemLog);
    }
    // UTF-16, or lines that end in a carriage return alone.
    const bool needsDecoding = wide || (contains(text, bugReportStart) && !contains(text, "\n"));
    if (const std::string decoded = needsDecoding ? visibleText(decodeText(text)) : "";
        isBugReport(decoded.substr(0, ByteStream::headSize)) || startsAsRecording(decoded)) {
        MemoryStream narrow(decoded);
        return startsAsRecording(decoded) ? readRecording(narrow, name, stop) : readBugReport(narrow, name, stop);
    }
    Gathered gathered;
    gathered.parts.push_back(
        isSysfsListing(text)
            ? discoverListing(text, name)
            : importText(text, name, ImportOptions{.firstLine = place.command.empty() ? 0 : -1, .stop = stop}));
    return gathered;
}

} // namespace lanemap
