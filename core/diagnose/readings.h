// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/rate_model.h"
#include "model/snapshot.h"

namespace lanemap {

/// A measurement that gave a rate, with what should be expected of it.
struct Reading {
    const Measurement* measurement = nullptr;
    Rate rate;
    Route route;
    std::optional<Expectation> expected;
    bool large = false;                  ///< the transfer was long enough to fill its route
    std::optional<Expectation> exceeded; ///< in place of `expected`, where the rate is beyond what the route can carry
    const Measurement* rival = nullptr;  ///< another run of the same cell that was far faster
};

/// Like runs that differ by more than this share disagree: no link's scatter comes near it, and a halving exceeds it.
inline constexpr double disagreeingShare = 0.65;

/// The readings that rules see. A fast run does not hide a slow one of the same cell, unless it is known to be later.
/// Those that do not count go to `setAside`: such fast runs, and with `rival` set, the slow ones that were repaired.
std::vector<Reading> readingsThatCount(const Snapshot& snapshot, const RateModel& rates,
                                       std::vector<Reading>& setAside);

/// Whether other work is known to have held the test back.
bool wasHindered(const Measurement& measurement);

} // namespace lanemap
