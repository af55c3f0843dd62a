// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// All plain text.
struct ResultRow {
    MeasurementId measurement;
    TestCase test;
    std::string title; ///< "Host to device, kernel"
    std::string from;
    std::string to;
    std::string figure;          ///< "12.5 GB/s", "1.20 µs", "skipped"
    std::string expected;        ///< "25.2 GB/s"; empty if nothing is
    std::string remark;          ///< why there is no figure, and what to know before trusting one
    std::optional<double> value; ///< in GB/s, or in µs for a latency
    std::optional<double> share; ///< of the expected rate; 1 is all of it
    std::optional<Severity> flagged;
    bool failed = false;
    Source source;
};

/// Every result, the worst first: failures, then those in findings, then by share of the expected rate.
/// A size sweep counts once, with its best point.
std::vector<ResultRow> listResults(const Snapshot& snapshot);

} // namespace lanemap
