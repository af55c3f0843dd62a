// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// A watch in a file: the machine on the first line, then a line for each sample. docs/watching.md has the format.

#include "model/files.h"
#include "model/snapshot.h"
#include "model/traffic.h"

#include <functional>

namespace lanemap {

/// The Source::reader of a notice about how a recording ends.
inline constexpr std::string_view recordingReader = "recording";

/// Writes each line as it comes, so that a run that is killed can still be read. Every call throws Error.
class Recorder {
public:
    Recorder(const std::filesystem::path& file, const Snapshot& snapshot);

    void add(const TrafficSample& sample);
    /// Without this the file reads as that of a killed run. `failure` is why the samples stopped early, if they did.
    void finish(const std::string& failure = {});

private:
    void write(const std::string& line);

    std::filesystem::path m_path;
    FileDescriptor m_file;
    TrafficSample m_state; ///< the last sample, without what changes every time
};

/// The samples of a recording, read one by one, and never waited for.
class Recording final : public TrafficSource {
public:
    /// Gives the next bytes, which stay valid until the next call; none at the end.
    using Blocks = std::function<std::string_view()>;

    /// Reads the machine. `name` stands in messages. Throws Error.
    Recording(Blocks blocks, std::string name);

    const Snapshot& snapshot() const { return m_snapshot; }
    /// Throws Error, naming the line, where the file is damaged; or with the failure that ended the watch itself.
    std::optional<TrafficSample> next(const std::stop_token& stop) override;
    /// Set once the file has ended without its closing line, or has shown a gap.
    const std::optional<Notice>& openEnd() const { return m_openEnd; }

private:
    struct Line {
        std::string text;
        bool whole = false;
    };
    std::optional<Line> readLine();
    std::optional<TrafficSample> readSample(const Line& line, std::string& failure);

    Blocks m_blocks;
    std::string_view m_block;
    std::string m_name;
    int m_line = 0;
    Snapshot m_snapshot;
    TrafficSample m_state;
    bool m_ended = false;
    std::optional<Notice> m_openEnd;
};

/// Whether a file that starts with these bytes is a recording.
bool startsAsRecording(std::string_view head);
/// The machine with all its samples summed up in `watched`, and not diagnosed. Damage becomes a notice.
/// Throws Stopped.
Snapshot sumUp(Recording& recording, const std::stop_token& stop = {});

} // namespace lanemap
