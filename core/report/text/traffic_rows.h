// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/watch_summary.h"

// A frame's traffic, gathered into the rows of a tree.
namespace lanemap {

/// The lanes that lead one way, such as all of a GPU's NVLinks, added up.
struct RowFlow {
    std::optional<LinkTraffic> sum;
    Rate peak; ///< the sum of their peaks

    void add(const LinkTraffic& traffic, Rate itsPeak);
};

/// As the row's device sees them.
struct RowFlows {
    RowFlow in;
    RowFlow out;

    bool isCounted() const { return in.sum || out.sum; }
    LinkKind kind() const { return (in.sum ? in.sum : out.sum).value().kind; }
};

struct TrafficRow {
    const Node* node = nullptr;
    bool continues = false; ///< it shows further links of the node above
    std::string twig;
    std::string name;
    RowFlows pcie;
    RowFlows beyond; ///< NVLink, xGMI, C2C or the network
    std::vector<LinkId> links;
};

/// From the most rows to the fewest.
enum class TrafficDetail {
    EveryLink,   ///< a row for each peer and port too
    Tree,        ///< CPUs, switches and devices
    TopSwitches, ///< of the switches, only those next to a CPU
    Devices,
};

/// The rows point into the snapshot. Peaks are those of its watch.
std::vector<TrafficRow> trafficRows(const Snapshot& snapshot, const TrafficFrame& frame, TrafficDetail detail);

} // namespace lanemap
