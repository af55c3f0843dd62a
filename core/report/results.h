// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/heatmap.h"

// Sorts measurements into the cells of heatmaps. Every summary of rates starts here, so that they all agree.
namespace lanemap {

/// The gravest alarm that rests on each measurement.
using MeasurementFlags = std::unordered_map<MeasurementId, Severity>;
MeasurementFlags flagMeasurements(const Snapshot& snapshot);

/// The measurement that stands for one cell. It points into the Snapshot.
struct PlacedResult {
    HeatmapHeading row;
    HeatmapHeading column;
    const Measurement* measurement = nullptr;
    std::optional<Severity> flagged;
};

using PlacedResults = std::map<HeatmapKey, std::vector<PlacedResult>>;
/// As a key's run, it asks for one heatmap with a row for each run.
inline constexpr const char* allRuns = "all runs";

/// The result with the headings of its cell.
PlacedResult placeResult(const Machine& machine, const Measurement& result, const MeasurementFlags& flags);
/// Every heatmap's results, or only those of one.
PlacedResults placeResults(const Snapshot& snapshot, const HeatmapKey* only = nullptr);
/// The keys, the most telling first.
std::vector<HeatmapKey> inReadingOrder(const PlacedResults& results);

/// Whether the test ran to its end and gave a rate or a latency.
bool hasFigure(const Measurement& measurement);
/// Whether it failed, timed out or gave wrong data.
bool isBroken(const Measurement& measurement);
/// Whether its figure is a time rather than a rate.
bool isTimed(const Measurement& measurement);
/// In GB/s, or in µs if it is timed. It must have a figure.
double figureOf(const Measurement& measurement);
/// Of the expected rate; 1 is all of it.
std::optional<double> shareOf(const Measurement& measurement);
/// "48%"
std::string formatShare(double share);
/// "24.1 GB/s (193 Gb/s)", "1.20 µs" or "skipped: the GPU is busy".
std::string outcomeText(const Measurement& measurement);
/// "12.5 GB/s, 50% of the expected 25.2 GB/s, simulated"
std::string resultText(const Measurement& measurement);
/// "simulated", "contended" and the like: what a reader must know before trusting the figure.
std::vector<std::string> caveatsOf(const Measurement& measurement);

} // namespace lanemap
