// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/watch_summary.h"

#include <memory>

namespace lanemap {

/// Turns the samples of one machine into frames, and sums them up. Its memory does not grow with their number.
class Watcher {
public:
    /// Throws Error if the machine is larger than any that exists.
    explicit Watcher(Machine machine);
    ~Watcher();

    /// What a sample says of devices and links that the machine lacks is left out.
    TrafficFrame add(const TrafficSample& sample);
    /// For Snapshot::watched.
    std::shared_ptr<const WatchSummary> summary() const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

/// Says why the samples stopped early, so that the verdict cannot be ok.
Notice brokenWatchNotice(const std::string& cause);
/// Takes out all that an earlier watch has left in the snapshot.
void forgetWatch(Snapshot& snapshot);

} // namespace lanemap
