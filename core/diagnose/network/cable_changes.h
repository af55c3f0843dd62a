// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/baseline_changes.h"
#include "model/network.h"

namespace lanemap {

struct CableChanges {
    std::size_t compared = 0;    ///< the earlier cables of which the later network tells
    std::vector<Change> changes; ///< gravest first; each `link` is a cable of the later network
    std::vector<std::string> uncompared;
    bool allCounters = false; ///< both have every port's counters, which they give only where there are errors
};

/// The cables that went, moved, came or run otherwise, between two diagnosed networks. A cable is gone only if the
/// later one lists all of a switch that it was in.
CableChanges findCableChanges(const Network& before, const Network& after);

} // namespace lanemap
