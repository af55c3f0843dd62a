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
    bool outlier = false;           ///< it is in a finding, or ends well below what it should reach
    /// For curveColour(). A curve without one is grey, and the legend counts it among the others.
    std::optional<std::size_t> colour;
};

/// Curves that share their axes.
struct SweepPlot {
    std::string title;
    std::string unit; ///< "GB/s", or "µs" for latencies
    std::vector<SweepCurve> curves;
    bool timed = false;
    /// Rates rise evenly from zero, so that half looks like half, unless that would hide their only flaw.
    bool logarithmic = false;
    double top = 1;     ///< a round figure above every point and ceiling
    std::string others; ///< "54 others", for the grey curves; empty if there are none
};

/// Hands out the colours, and sets `others` and the axis: for a plot whose curves have changed. Each must have a point.
void dressSweepPlot(SweepPlot& plot);
/// A plot for each kind of test that was swept.
std::vector<SweepPlot> buildSweepPlots(const Snapshot& snapshot);

} // namespace lanemap
