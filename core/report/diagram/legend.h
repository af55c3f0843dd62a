// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"

namespace lanemap {

/// What a picture of traffic has to explain.
struct TrafficLegend {
    Seconds length{};
    std::optional<Seconds> end; ///< of one frame; nothing for the means and peaks of a whole watch
    bool simulated = false;
    bool inferred = false;
    bool sampled = false;
    bool inBoxes = false; ///< some gauges stand inside devices
};

/// Fills the room that layOutForTraffic() has left for it.
void drawTrafficLegend(Diagram& diagram, const TrafficLegend& legend);

} // namespace lanemap
