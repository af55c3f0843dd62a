// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "compare/fleet.h"
#include "report/text/text_report.h"

// Each gives a whole file's text. Foreign names stay text in all of them.
namespace lanemap {

/// The rounds and the cables' standings, as a title and a phrase each. None without a network.
std::vector<std::pair<std::string, std::string>> fleetNetworkLines(const Fleet& fleet);

/// `lanemap fleet`: the verdict, the network's alarms, the nodes that need attention, worst first, then the groups.
std::string fleetText(const Fleet& fleet, const TextStyle& style = {});
std::string fleetJson(const Fleet& fleet);
/// A row for each GPU, one for each node that has none, and one for the network.
std::string fleetCsv(const Fleet& fleet);
/// One page with a heatmap of nodes × GPUs, where a click opens the node. It loads nothing and runs no script.
std::string fleetHtml(const Fleet& fleet);

} // namespace lanemap
