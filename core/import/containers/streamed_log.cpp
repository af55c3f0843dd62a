// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/containers/streamed_log.h"

#include "import/encoding.h"
#include "import/remarks.h"
#include "model/canonical.h"

namespace lanemap {

void StreamedLog::take(std::string_view line, int number)
{
    if (line.empty())
        return;
    std::string cleaned;
    // Colour codes, and the hard spaces of a web page.
    if (line.find('\x1b') != std::string_view::npos || line.find('\xc2') != std::string_view::npos)
        line = cleaned = visibleText(line);
    const StampedLine stamped = parseStamp(line);
    if (!stamped.stamped) {
        if (const auto span = line.starts_with("$ ") ? spanOfCommand(line) : spanOfHeading(line)) {
            m_stream.beginLog(*span);
            ++m_count.silent;
            return;
        }
    }
    if (m_stream.take(stamped, number) != LogLineKind::Foreign)
        ++m_count.read;
    else
        ++(stamped.stamped ? m_count.silent : m_count.unread);
}

void StreamedLog::finish(Gathered& gathered, bool allSilent)
{
    if (allSilent)
        m_count.silent += std::exchange(m_count.unread, 0);
    std::vector<LogStream::HostLog> logs = m_stream.finish();
    if (logs.empty())
        logs.push_back({.firstLine = 1});
    logs.front().snapshot.lines.push_back(m_count);
    for (auto& [snapshot, firstLine] : logs) {
        canonicalise(snapshot);
        snapshot.notices.push_back(
            {NoticeKind::Read, describeContents(snapshot), {"logs", m_count.file, firstLine}, {}});
        suggestCommands(snapshot);
        gathered.parts.push_back(std::move(snapshot));
    }
}

} // namespace lanemap
