// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/structure.h"

#include <set>

namespace lanemap {

/// The figures that a box can show.
enum class Gauge { In, Out, Peer, Own, Rdma, Memory };

struct RateBadge {
    const Measurement* measurement = nullptr;
    std::optional<Severity> flagged;
    double level = 0; ///< from 0 to 1: of the expected rate, or of the fastest sibling where nothing is expected
};

/// The few rates that the diagram shows. It points into the Snapshot.
struct Readings {
    /// A device's best plain result; but where it is in trouble, its worst flagged one.
    std::map<NodeId, std::map<Gauge, RateBadge>> nodes;
    std::set<MeasurementOrigin> origins;
};

Readings takeReadings(const Snapshot& snapshot, const AlarmMarks& alarms);

} // namespace lanemap
