// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/pairs/flows.h"

namespace lanemap {

using FlowList = std::vector<const PairFlow*>;

/// Bundles that no test tells apart, with the flows that one of their cables held back.
struct SlowBundles {
    std::vector<std::size_t> bundles;
    FlowList flows;
};

/// What the slow and the failed flows point to.
struct FlowBlame {
    std::map<std::size_t, FlowList> adapters; ///< each with its bad flows whose other end does well
    std::map<std::size_t, FlowList> unsure;   ///< adapters that never did well, and had no fair chance to
    std::vector<SlowBundles> uplinks;
    FlowList betweenEnds; ///< both ends do well with others, and no known cable between them can be the cause
    FlowList unconfirmed; ///< slow beside others that may have taken their cable, and never tried alone
    FlowList failedOnce;  ///< and both ends worked at another time
};

/// Puts the flows to the locator: first with adapters for its parts, then what they leave with bundles.
FlowBlame blameFlows(const FlowSurvey& survey);

} // namespace lanemap
