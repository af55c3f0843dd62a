// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/twins/fleet.h"

// The steps of analyseFleet() that hold a node against the others. Each adds findings through flagNode().
namespace lanemap {

inline constexpr double fleetFaultShare = 0.62;
inline constexpr double fleetWarningShare = 0.82;
/// Of two that differ, neither is the odd one.
inline constexpr std::size_t smallestJudgedGroup = 3;

/// Adds the finding, and worsens the node's verdict and marks its devices to match.
void flagNode(NodeSummary& node, Finding finding);
/// Sets the group's columns and medians, and flags the nodes that fall short of them.
void findOutliers(FleetGroup& group, std::vector<NodeSummary>& nodes);
void findSlowPorts(const std::vector<NetworkResult>& results, std::vector<NodeSummary>& nodes);
/// Trays that are outside the clique of the others in their rack.
void findTraysApart(std::vector<NodeSummary>& nodes);

} // namespace lanemap
