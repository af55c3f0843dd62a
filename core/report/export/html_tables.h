// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

// The sections of the HTML report that list one machine's things. Each gives markup, or nothing if it has no rows.
namespace lanemap {

std::string ratesMarkup(const Snapshot& snapshot);
/// Every link with its standing, the least trusted first.
std::string linksMarkup(const Snapshot& snapshot);
std::string devicesMarkup(const Snapshot& snapshot);
/// A picture of which device had events when, and a row for each.
std::string timelineMarkup(const Snapshot& snapshot);

} // namespace lanemap
