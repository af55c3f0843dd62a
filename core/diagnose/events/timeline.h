// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// An event as reports show it, with its repeats folded in.
struct TimelineEntry {
    NodeId node; ///< empty if its device is not in the graph
    LinkId link; ///< empty unless it points at one link
    Severity severity = Severity::Note;
    std::string device; ///< "GPU2", "the GPU at 0000:41:00.0"
    std::string title;  ///< "Xid 79, a fall off the bus"
    std::string when;
    int repeats = 1;
    bool earlierBoot = false;
    bool consequence = false; ///< another event is the cause
    Source source;
    std::string text; ///< its first line
};

/// The events of the snapshot's own machine, oldest first. Those of devices that are of no concern are left out.
std::vector<TimelineEntry> timelineOf(const Snapshot& snapshot);

} // namespace lanemap
