// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/facts.h"

#include <string_view>

// The times that dmesg, syslog, the journal and Fabric Manager put before a message.
namespace lanemap {

/// A line of a log, taken apart. The views point into the line.
struct StampedLine {
    Moment time;
    std::string_view host;
    std::string_view message;
    bool kernelStamp = false; ///< in a form that only the kernel's log has
    bool kernelTag = false;   ///< syslog says that the kernel wrote it
    bool stamped = false;
};

/// Never fails: a line without a stamp is all message. A date without a year falls in 1972, which has every day.
StampedLine parseStamp(std::string_view line);

bool hasYear(Seconds clock);
/// The same day and time in the year that brings it nearest to `reference`.
Seconds withYearNear(Seconds clock, Seconds reference);
/// How long after `first` comes `second`. If either lacks its year, they are taken to be within half a year.
Seconds clockGap(Seconds first, Seconds second);
/// The same by whichever time both have; nothing if they share none.
std::optional<Seconds> gapBetween(const Moment& first, const Moment& second);

/// "2025-07-07 18:36:09", "Jul 7 18:36:09", "20.8 hours after boot"; empty if there is no time.
std::string timeText(const Moment& time);

} // namespace lanemap
