// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"
#include "report/drawing.h"

// How traffic looks: lanes along a wire, and gauges with its figures. Neither needs colour to be read.
namespace lanemap {

/// What flows one way along a wire, which may stand for several links.
struct LaneFlow {
    std::optional<LinkTraffic> sum; ///< nothing if no counter tells of it
    std::optional<Rate> peak;

    void add(const LinkTraffic& traffic, std::optional<Rate> itsPeak);
    /// 0 if it is not known.
    double share() const { return sum ? sum->share().value_or(0) : 0; }
};

/// Both directions: along a wire's points and against them, or out of a box and into it.
struct FlowPair {
    LaneFlow along;
    LaneFlow against;

    bool isKnown() const { return along.sum || against.sum; }
};

struct GaugeLook {
    Ink strong = Ink::Meter;
    Ink pale = Ink::TrafficFill;
    Ink palest = Ink::GpuFill;
    Ink alarm = Ink::None;
};
GaugeLook gaugeLookOf(LinkKind kind, Ink alarm = Ink::None);

/// The least height of a gauge's row.
inline constexpr double gaugeRow = 11;

/// A lane for each direction, which is as thick as its share and ends in an arrow. Gives the width that both take.
double drawLanes(Drawing& drawing, const std::vector<Point>& points, const FlowPair& flows, double laneWidth,
                 const GaugeLook& look);
/// A bar with its figure for each direction: stacked or side by side, as they fit, or else only the busier.
/// `heading` is the unit vector in which `along` flows.
void drawGauge(Drawing& drawing, const Rect& plate, Point heading, const FlowPair& flows, const GaugeLook& look);
/// Two thin bars side by side, where no figure fits.
void drawSlivers(Drawing& drawing, const Rect& strip, const FlowPair& flows, const GaugeLook& look);

} // namespace lanemap
