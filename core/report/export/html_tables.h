// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// The sections of the HTML report that list one machine's things. Each gives markup, or nothing if it has no rows.
namespace lanemap {

class NetworkOutline;

std::string ratesMarkup(const Snapshot& snapshot);
/// Every link with its standing, the least trusted first.
std::string linksMarkup(const Snapshot& snapshot);
std::string devicesMarkup(const Snapshot& snapshot);
/// A picture of which device had events when, and a row for each.
std::string timelineMarkup(const Snapshot& snapshot);

/// A card with the finding's evidence and next steps. `links` is markup, and the machine is the one whose ids it has.
std::string findingCard(const Machine& machine, const Finding& finding, const std::string& id,
                        const std::vector<std::string>& links);
std::string uncheckedMarkup(const std::vector<Unchecked>& unchecked);

/// The titles and markup of the sections about what lies between machines.
std::vector<std::pair<std::string, std::string>> networkSections(const NetworkOutline& outline);

} // namespace lanemap
