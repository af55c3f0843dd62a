// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/racks/rack_inquiry.h"

// Puts one test between trays to the locator. rack_rates.cpp words the result.
namespace lanemap::racks {

/// A copy, with the seats at its ends. A total, or a median over a rack, has only one.
struct RackCopy {
    Measurement* result = nullptr;
    std::optional<std::size_t> from;
    std::optional<std::size_t> to;

    Rate rate() const { return *result->rate; }
};

/// GPUs that this test does not tell apart, and the slow copies that they explain.
struct RackBlame {
    std::vector<std::size_t> seats;
    std::vector<RackCopy> copies;
};

struct RackSurvey {
    std::vector<RackCopy> copies; ///< without the impossible ones
    Rate reference;               ///< what the faster of them reach
    Rate line;                    ///< a copy below this is slow beside them
    std::optional<Rate> expected;
    Rate least; ///< the lowest reference that is healthy, where a rate is expected
    std::vector<RackCopy> impossible;
    std::vector<RackBlame> blames;
    std::vector<RackCopy> unexplained; ///< slow, though each end has carried more
    std::size_t ranks = 0;
    std::size_t ranksCovered = 0; ///< fewer where rows are missing

    bool isHealthy() const { return expected && reference >= least; }
};

/// One for each test that gave rates. Sets what each measurement was expected to reach.
std::vector<RackSurvey> surveyRackTests(RackInquiry& rack);

} // namespace lanemap::racks
