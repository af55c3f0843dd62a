// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/watch_summary.h"
#include "workflow/workbench.h"

#include <filesystem>

namespace lanemap {

inline constexpr Seconds shortestWatchInterval{0.05};

struct WatchOptions {
    Seconds interval{1};             ///< a recording keeps its own
    std::optional<Seconds> duration; ///< without one, it goes on until it is stopped
    bool paced = true;               ///< whether an example or a recording takes as long as it would live
};

/// Why the machine's traffic cannot be watched; nothing for a live machine, an example or a recording.
std::optional<std::string> whyNotWatchable(const Workbench& workbench);

/// A watch in progress, for both programs. Calls block, and belong on one thread at a time.
///
///     Watch watch(workbench, {});
///     while (const auto frame = watch.next(stop))
///         draw(*frame, watch.snapshot());
class Watch {
public:
    /// Needs the workbench no longer once it has started. Throws Error, and Stopped.
    Watch(Workbench& workbench, const WatchOptions& options, const std::stop_token& stop = {});
    /// Replays a recording, or standard input for "-". Throws Error.
    Watch(const std::filesystem::path& recording, const WatchOptions& options,
          const std::function<void(Policy&)>& adjustPolicy = {});
    ~Watch();

    /// Waits for the next interval. Nothing once it is stopped, at its end, or has failed: see failure().
    std::optional<TrafficFrame> next(const std::stop_token& stop = {});
    /// The machine with the watch's findings, verdict and standings, and its sums in `watched`. While frames come
    /// faster than one a second, it is brought up to date once a second. Valid until next() is called.
    const Snapshot& snapshot() const;
    /// Those that have arisen since the last call.
    std::vector<Finding> takeNewFindings();
    /// Why it ended early, such as a dropped connection; empty if it did not. The verdict then says so too.
    const std::string& failure() const;

    /// Writes the samples from now on to this file, as they come. Throws Error.
    void record(const std::filesystem::path& file);
    void stopRecording();
    /// Why the recording had to stop, such as a full disk; empty if it did not. The watch goes on without it.
    const std::string& recordingFailure() const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace lanemap
