// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/containers/byte_stream.h"
#include "import/logs/log_stream.h"

namespace lanemap {

/// What one file has given.
struct Gathered {
    std::vector<Snapshot> parts;
    std::vector<Notice> notices;
};

/// Feeds a LogStream with lines as they are in a file, and accounts for them.
class StreamedLog {
public:
    StreamedLog(std::string file, bool splitHosts) : m_stream(file, splitHosts), m_count{std::move(file)} {}

    void beginLog(LogSpan span) { m_stream.beginLog(span); }
    void take(std::string_view line, int number);
    /// Whether any line was a log's.
    bool isLog() const { return m_count.read + m_count.silent > 0; }
    /// Adds a part for each host. With `allSilent`, the lines that it does not know are of no concern.
    void finish(Gathered& gathered, bool allSilent);

private:
    LogStream m_stream;
    LineCount m_count;
};

} // namespace lanemap
