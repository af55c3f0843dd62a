// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"
#include "diagnose/pairs/flow_blame.h"

namespace lanemap {

/// "mlx5_0 of node3"
std::string adapterInWords(const PairMap& map, std::size_t adapter);
/// "194 Gb/s", "48.5 to 194 Gb/s": of those that have a rate, of which there must be one.
std::string ratesInWords(const FlowList& flows);
/// Gives the finding these flows for its measurements.
void restOn(Finding& finding, const FlowList& flows);

/// Words each blame as a finding, and marks the cables that it names.
void reportFlowBlame(NetworkInquiry& inquiry, const FlowSurvey& survey, const FlowBlame& blame);

} // namespace lanemap
