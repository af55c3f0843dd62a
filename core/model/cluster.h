// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// A Snapshot stays one machine. Where its sources tell of more, it carries the rest as a Cluster.
namespace lanemap {

struct Cluster {
    /// Every machine but the snapshot's own, each with its own findings. None has a cluster.
    std::vector<Snapshot> others;
    Verdict ownVerdict = Verdict::Unknown; ///< of the snapshot's own machine alone
    std::string ownHeadline;
};

/// The machines, whose names must differ, as one snapshot. The first stands at the top until diagnose() puts the worst
/// there. Their networks become one, at the top. One machine with no network comes back as it is. The list must not be
/// empty.
Snapshot clusterOf(std::vector<Snapshot> machines);
/// The reverse: each machine by itself, the snapshot's own first. That one keeps the network.
std::vector<Snapshot> machinesOf(Snapshot snapshot);
/// A far end, a row of IMEX or a further host of a collective, of which no source tells more.
bool isOnlyNamed(const Snapshot& machine);
/// Each machine in the order of their names, without copying. The snapshot's own still carries the cluster.
std::vector<const Snapshot*> membersOf(const Snapshot& snapshot);
/// The findings about all machines and what lies between them, gravest first. In a cluster each names its machine, if
/// it has one.
std::vector<Finding> allFindings(const Snapshot& snapshot);

} // namespace lanemap
