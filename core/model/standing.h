// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// Reading the standings of a diagnosed snapshot.
namespace lanemap {

/// Untested for a link that the diagnosis has not seen.
const LinkEvidence& evidenceOf(const Snapshot& snapshot, const LinkId& link);
Standing standingOf(const Snapshot& snapshot, const LinkId& link);
/// A device is faulty or suspect if a finding affects it, and otherwise stands as the least proven of its own links.
Standing standingOf(const Snapshot& snapshot, const NodeId& node);

/// "proven", "reads well"
std::string standingTitle(Standing standing);
/// The one that a reader should hear of first.
Standing leastTrusted(Standing first, Standing second);
bool isBlamed(Standing standing);
/// Whether traffic has crossed it at the rate expected of its route.
bool wasTested(Standing standing);

/// The links that a verdict speaks of.
enum class LinkRole {
    Host,    ///< the way from one GPU to its CPU
    Fabric,  ///< NVLink or xGMI between GPUs
    Adapter, ///< the PCIe link of one HCA
};

/// How far the links of one role have been tested. A host link counts once for each GPU.
struct Coverage {
    LinkRole role = LinkRole::Host;
    std::string noun; ///< "host link", "NVLink", "xGMI link", "HCA link"
    std::size_t tested = 0;
    std::size_t readWell = 0; ///< and were not tested
    std::size_t untested = 0;
    std::size_t blamed = 0;
    std::vector<NodeId> left; ///< the devices whose links have been neither tested nor blamed

    std::size_t total() const { return tested + readWell + untested + blamed; }
};

/// One entry for each role that the machine has.
std::vector<Coverage> coverageOf(const Snapshot& snapshot);

} // namespace lanemap
