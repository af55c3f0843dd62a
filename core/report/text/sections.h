// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/heatmap.h"
#include "report/text/page.h"

// The parts of which the commands' texts are made.
namespace lanemap {

class NetworkOutline;

/// The machine's name, origin and main parts.
void writeMachine(TextPage& page, const Machine& machine);
/// With a machine, the suspects are named too. A finding that repeats the headline can leave its summary out.
void writeFinding(TextPage& page, const Finding& finding, const Machine* machine, bool withSummary = true);
/// What was read, what had to be assumed or skipped, and what would add most.
void writeNotices(TextPage& page, const Snapshot& snapshot);
/// The switches by tier and the racks' trays, with what is healthy folded unless the style is verbose.
void writeNetworkTree(TextPage& page, const NetworkOutline& outline);
/// The machines of which more is known than a name.
std::vector<const Snapshot*> describedMembers(const Snapshot& snapshot);
/// What a snapshot's network is made of, how its cables and machines stand, and the rates between them.
void writeNetworkSummary(TextPage& page, const Snapshot& snapshot);
void writeRateSummary(TextPage& page, const Snapshot& snapshot);
/// The means and peaks of a watch, if there was one.
void writeWatchedTraffic(TextPage& page, const Snapshot& snapshot);
void writeHeatmap(TextPage& page, const Heatmap& map);
void writeSweeps(TextPage& page, const Snapshot& snapshot);

} // namespace lanemap
