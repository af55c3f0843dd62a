// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/pairs/flows.h"

#include <set>

// Who is tested with whom in each kind of round. Hosts and adapters go by their numbers in the map.
namespace lanemap {

/// Two hosts, with the adapters of the first and the second that are tested with each other, both ways.
struct Meeting {
    std::size_t first = 0;
    std::size_t second = 0;
    std::vector<std::pair<std::size_t, std::size_t>> adapters;
};

/// Pairs of hosts, the lower number first, once for each time that they have been tested.
using Acquaintance = std::multiset<std::pair<std::size_t, std::size_t>>;

/// Gives each host that has an unproven adapter the best partner that is free. No host comes twice.
std::vector<Meeting> meetPartners(const FlowSurvey& survey, const std::vector<std::size_t>& hosts,
                                  const Acquaintance& met);
/// Sets groups of hosts that share their leaves against each other; the meetings of one list should run at once.
/// The second time, it takes only the groups that were left out or did badly, and loads their leaves from others.
std::vector<std::vector<Meeting>> meetAcrossLeaves(const FlowSurvey& survey, const std::vector<std::size_t>& hosts,
                                                   bool again);
/// The pairs that were slow although their ends do well with others, the slowest first.
std::vector<Meeting> meetAgain(const FlowSurvey& survey);

} // namespace lanemap
