// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// All plain text.
struct InspectorRow {
    std::string label;
    std::string value;
    std::string source; ///< where the value came from; empty if that is not recorded
    Source origin;      ///< the same, for finding the line
};

struct Inspection {
    std::string title;
    std::vector<InspectorRow> rows;
};

/// What is known, and only that: an unknown fact has no row.
Inspection inspect(const Machine& machine);
Inspection inspect(const Machine& machine, const Node& node);
Inspection inspect(const Machine& machine, const Link& link);
Inspection inspect(const Machine& machine, const Measurement& measurement);

/// The same with what the diagnosis made of it: its standing, its events, and the range that it was judged by.
Inspection inspect(const Snapshot& snapshot, const Node& node);
Inspection inspect(const Snapshot& snapshot, const Link& link);
Inspection inspect(const Snapshot& snapshot, const Measurement& measurement);
/// The way that the test takes, and what it should reach. With a result, the range is the one that the verdict used.
Inspection inspectRoute(const Snapshot& snapshot, const TestCase& test, const Measurement* result = nullptr);

} // namespace lanemap
