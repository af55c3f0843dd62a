// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/json_codec.h"
#include "simulate/examples.h"
#include "simulate/fabric.h"

#include <functional>

// Examples of many machines. Each is a pure function of its blueprint and its faults, and is built anew for each fault.
namespace lanemap {

struct ClusterFault {
    LinkId id;                  ///< the cable's; else the machine's name, or an end at which no cable is known
    std::optional<Cable> cable; ///< as diagnosed before the fault
    std::string how;            ///< in lower case
};

struct BuiltCluster {
    Snapshot snapshot; ///< of clusterOf(), not diagnosed; the same machine is always at its top
    std::optional<SimulatedFabric> fabric;
};

struct ClusterExample {
    /// Throws Error, saying what would do, on a fault that it cannot plant.
    std::function<BuiltCluster(const std::vector<ClusterFault>&)> build;
    std::vector<ClusterFault> faults;
    std::optional<SimulatedFabric> fabric; ///< with those faults
};

/// Nothing where the blueprint is of one machine.
std::optional<Simulation> loadClusterExample(const Json& blueprint);

/// The cable that a user means by its id or by an end: "leaf2:7", "node03:mlx5_0", "tray07:gpu2". Null if there is
/// none. The snapshot must have been diagnosed.
const Cable* resolveCable(const Snapshot& snapshot, std::string_view text);
/// What a user means to degrade: a cable as for resolveCable(), a machine of a cluster by its name, or else a link as
/// for resolveLink(). Throws Error.
LinkId resolveDegradable(const Snapshot& snapshot, std::string_view text);

/// Plants a fault in a cable of `diagnosed`, or in a machine. Throws Error, and then changes nothing.
void degradeCluster(Simulation& simulation, const Snapshot& diagnosed, const LinkId& id, std::string_view how);
/// Takes out every fault of this id.
void repairCluster(Simulation& simulation, const LinkId& id);
/// The ways of degrading this cable that a menu should offer.
std::vector<std::string> degradationsOf(const Cable& cable);

} // namespace lanemap
