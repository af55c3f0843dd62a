// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/expected_rate.h"
#include "model/snapshot.h"

// The one route that the picture, the path classes and the expected rate all go by.
namespace lanemap {

struct ShownRoute {
    std::vector<LinkId> links; ///< in order, each once
    std::vector<NodeId> stops; ///< its ends, with the HCAs between them
    /// GPUs that the data leaves or enters by links which their model has, but the source does not show.
    std::vector<NodeId> assumedAt;
    std::string caveat; ///< a sentence on what is assumed; empty if nothing is
};

/// Of a collective or a fan, all that its pairs cross.
ShownRoute shownRoute(const Machine& machine, const TestCase& test);
/// The links that two GPUs are taken to use where the source shows none.
std::optional<UnlistedFabric> unlistedBetween(const Machine& machine, const NodeId& first, const NodeId& second);
/// The GPUs whose NVLinks or xGMI links would carry traffic in this machine, but are not in the source.
std::vector<const Node*> gpusWithUnlistedFabric(const Machine& machine);

/// The plain test between two devices, given as "numa0,gpu2". Throws Error.
TestCase routeNamed(const Snapshot& snapshot, std::string_view ends);
/// The result that stands for this test in its heatmap, or null.
const Measurement* resultOnRoute(const Snapshot& snapshot, const TestCase& test);

} // namespace lanemap
