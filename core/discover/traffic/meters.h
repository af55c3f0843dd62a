// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Rates and growth from running totals, which may wrap, be reset, or miss a reading.

#include "model/traffic.h"
#include "vendor/nvml_traffic.h"

#include <chrono>

namespace lanemap {

using Instant = std::chrono::steady_clock::time_point;

/// A counter was read at some moment between these.
struct ReadingTime {
    Instant earliest;
    Instant latest;

    static ReadingTime since(Instant start) { return {start, std::chrono::steady_clock::now()}; }
};

/// What a counter of bytes can do.
struct CounterLimits {
    std::optional<Rate> ceiling; ///< a faster step is a glitch or a reset
    bool wraps = false;          ///< at 32 bits; it then needs a ceiling

    /// How long a counter that wraps takes to come round at its ceiling.
    Seconds shortestLap() const;
};

/// Turns the readings of a pair of byte counters into mean rates. A step that cannot be trusted is left out.
class ByteMeter {
public:
    explicit ByteMeter(CounterLimits limits = {}) : m_limits(limits) {}

    void add(const BothWays<std::uint64_t>& bytes, ReadingTime time);
    /// Fills in the means since the last call: `sampled` if steps were left out, and unset if all were.
    DeviceTraffic take(DeviceTraffic traffic);

private:
    struct Direction {
        std::optional<std::uint64_t> last;
        ReadingTime lastTime;
        Bytes moved;
        Seconds covered{};
        bool hasGaps = false;
    };

    void step(Direction& direction, std::optional<std::uint64_t> count, ReadingTime time) const;

    CounterLimits m_limits;
    Direction m_sent;
    Direction m_received;
};

/// Tells how far error counters have grown.
class ErrorMeter {
public:
    /// Those that have grown since the last reading. A counter's first reading is only its start.
    ErrorCounters growthTo(const ErrorCounters& counters);

private:
    struct Count {
        std::uint64_t highest = 0;
        std::optional<std::uint64_t> fallenTo;
    };
    std::map<std::string, Count> m_counts;
};

} // namespace lanemap
