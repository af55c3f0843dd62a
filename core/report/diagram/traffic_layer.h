// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"
#include "report/diagram/diagram.h"

// A watch's traffic on the diagram, in two steps, so that each frame costs only the second and moves nothing.
namespace lanemap {

/// The boxes and wires of layOutDiagram(), in the same places, with no test results. Its tags are blank: each is the
/// room that is kept for a wire's gauge.
Diagram layOutForTraffic(const Snapshot& snapshot, const DiagramOptions& options = {});
/// Draws one frame on such a diagram. A wire with no counter stays a hairline, and loses its tag. With no frame, it
/// draws the means and peaks of the snapshot's whole watch.
Diagram withTraffic(Diagram blank, const Snapshot& snapshot, const TrafficFrame* frame);

} // namespace lanemap
