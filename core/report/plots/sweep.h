// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

struct SweepPoint {
    Bytes bytes;
    double value = 0;   ///< in the plot's unit; above zero, so that it fits a log axis
    bool cliff = false; ///< a finding says that the rate falls here
    MeasurementId measurement;
};

struct SweepCurve {
    std::string key;   ///< seriesKey() of its points
    std::string label; ///< with its origin, unless it was measured
    TestCase test;
    std::vector<SweepPoint> points; ///< by size
    std::optional<double> ceiling;  ///< the expected rate of large transfers
};

/// Curves that share their axes.
struct SweepPlot {
    std::string title;
    std::string unit; ///< "GB/s", or "µs" for latencies
    std::vector<SweepCurve> curves;
    bool timed = false;
};

/// A plot for each kind of test that was swept.
std::vector<SweepPlot> buildSweepPlots(const Snapshot& snapshot);

} // namespace lanemap
