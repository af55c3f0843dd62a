// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/pairs/pair_rounds.h"
#include "workflow/fleet_survey.h"

// The two ways to run a batch of PairRounds.
namespace lanemap {

class FabricTraffic;

/// Starts a probe on each host, by its source, and runs the pairs side by side. A test that cannot run gets a result
/// that says why. `pairEnded` is called on the pairs' threads.
BatchResults runBatchLive(const PairBatch& batch, const std::map<std::string, std::string>& sources,
                          const SurveyOptions& options, const std::function<void()>& pairEnded,
                          const std::stop_token& stop);
BatchResults runBatchSimulated(const PairBatch& batch, FabricTraffic& traffic);

} // namespace lanemap
