// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "compare/fleet.h"
#include "workflow/workbench.h"

namespace lanemap {

struct SurveyOptions {
    OpenOptions open;
    CheckDepth depth = CheckDepth::Quick;
    std::size_t parallel = 32;
    Seconds nodeTimeout{600};
    std::filesystem::path saveFolder; ///< gets each node's snapshot; empty keeps none
    bool pairs = false;               ///< also test RDMA between the nodes, in rounds of `parallel` pairs at once
    /// Called on the workers' threads, one call at a time.
    std::function<void(const Progress&)> progressed;
    std::vector<std::string> fabric; ///< sources that tell of the switches and cables between the nodes
    /// Plants faults in an example that is a cluster, before it is checked. It may be empty.
    std::function<void(Workbench&)> prepareExample;
};

/// In the folder of a survey's snapshots, the file that holds what lies between the nodes.
inline constexpr std::string_view networkFileName = "_network.json";

/// What the sources tell of switches and cables. Null if there are no sources. Throws Error if they tell of none.
std::shared_ptr<const Network> readFabric(const std::vector<std::string>& sources, const OpenOptions& options,
                                          const std::stop_token& stop);

/// Checks many machines side by side, each a source of parseProbeTarget(). A node that cannot be reached, or hangs,
/// gets a row that says so. An example that is a cluster, named alone, stands for its machines and its fabric.
/// Throws Error only for a wrong name, fabric or folder, before any node is checked.
Fleet surveyFleet(const std::vector<std::string>& sources, const SurveyOptions& options, const std::stop_token& stop);

} // namespace lanemap
