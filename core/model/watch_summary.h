// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What a watch saw, summed up so that its size does not depend on its length. It is evidence: the rules judge it.

#include "model/snapshot.h"
#include "model/traffic_frame.h"

namespace lanemap {

/// One direction of one link, over the whole watch.
struct WatchedTraffic {
    LinkTraffic mean;    ///< with the capacity that it had at its peak
    Seconds counted{};   ///< how long its counter answered
    Rate peak;           ///< the highest rate of one interval
    Rate proven;         ///< the highest that surely crossed, by counters that miss nothing
    Seconds fullAlone{}; ///< the longest stretch in which it was full and most of its twins were not
    Seconds idleAlone{}; ///< of a rail: the longest in which it was idle, its GPU was at work and most rails were busy

    bool operator==(const WatchedTraffic&) const = default;
};

/// Errors that were counted at one link or device.
struct WatchedErrors {
    ErrorCounters total;
    ErrorCounters worstMinute; ///< a sound link has a few corrected errors, which add up over hours

    bool operator==(const WatchedErrors&) const = default;
};

struct WatchSummary {
    Seconds length{};
    std::vector<WatchedTraffic> traffic;
    std::map<LinkId, PcieMode> modesUnderLoad;   ///< the worst that each link stayed in
    std::map<std::string, WatchedErrors> errors; ///< by link or node id
    std::map<NodeId, Seconds> lost;              ///< when each vanished
    std::map<NodeId, Seconds> silent;            ///< the longest that each one's driver gave no answer
    /// How long GPUs traded heavy traffic over PCIe while the NVLinks between them were idle.
    std::map<NodeId, Seconds> pcieBesideIdleNvLink;

    bool operator==(const WatchSummary&) const = default;
};

/// The means of a snapshot's watch, for a picture. Empty if it has none.
TrafficFrame meanTrafficOf(const Snapshot& snapshot);
/// For renameNodes(): `names` has the new id of every node and link that changes.
void renameWatched(Snapshot& snapshot, const std::map<std::string, std::string>& names);
/// For merging two snapshots of one machine: keeps the worst that either watch saw, and the longer one's means.
void uniteWatched(Snapshot& snapshot, const Snapshot& other);

} // namespace lanemap
