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
    bool pairs = false;               ///< also test RDMA between neighbours in the list
    /// Called on the workers' threads, one call at a time.
    std::function<void(const Progress&)> progressed;
};

/// Checks many machines side by side, each a source of parseProbeTarget(). A node that cannot be reached, or hangs,
/// gets a row that says so. Throws Error only for a wrong name or folder, before anything has started.
Fleet surveyFleet(const std::vector<std::string>& sources, const SurveyOptions& options, const std::stop_token& stop);

} // namespace lanemap
