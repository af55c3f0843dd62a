// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/palette.h"
#include "ui/watch/chosen_lanes.h"
#include "ui/watch/traffic_history.h"

// Traffic against time, as plain data. No Qt, and no state.
namespace lanemap::ui {

/// One for each moment; nothing where no counter answered.
using TrafficSeries = std::vector<std::optional<double>>;

struct TrafficCurve {
    std::string label;      ///< says if it is inferred, an upper bound, or sampled
    std::size_t colour = 0; ///< for curveColour()
    TrafficSeries inward;
    TrafficSeries outward;
};

struct TrafficPlot {
    bool asShare = false; ///< in percent of what the links can carry, or else in GB/s
    bool simulated = false;
    std::vector<double> edges; ///< in seconds: where the first moment starts, and where each ends
    std::vector<TrafficCurve> curves;
    std::optional<double> full; ///< where the links are full, if that is the same for all
    double top = 0;

    const char* unit() const { return asShare ? "% of capacity" : "GB/s"; }
};

/// A curve for each bundle. Where those are too many to tell apart, one for the mean of each kind. It is in GB/s
/// unless `asShare` and every curve has a capacity.
TrafficPlot plotTraffic(const Machine& machine, const std::vector<LinkTraffic>& lanes,
                        const TrafficHistory::Moments& moments, const std::vector<LaneBundle>& bundles, bool asShare);
std::string trafficPlotSvg(const TrafficPlot& plot, Palette palette);
std::string trafficPlotCsv(const TrafficPlot& plot);

} // namespace lanemap::ui
