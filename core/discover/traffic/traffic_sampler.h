// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic.h"

#include <chrono>
#include <memory>

namespace lanemap {

/// Reads the counters of this machine, so it runs only in the probe. Each device has a thread of its own: a driver
/// that hangs silences its devices and no others.
class TrafficSampler final : public TrafficSource {
public:
    /// How long a device may take to answer before it is called silent. It is not waited for again until it has.
    static constexpr std::chrono::seconds patience{3};

    /// The first interval starts on return. Throws Error.
    TrafficSampler(Machine machine, Seconds interval, const std::stop_token& stop);
    ~TrafficSampler() override;

    /// A call that comes after the interval's end makes that interval longer.
    std::optional<TrafficSample> next(const std::stop_token& stop) override;

private:
    struct Shared;
    std::shared_ptr<Shared> m_shared; ///< with the threads, which a hung driver may keep for ever
    std::chrono::steady_clock::duration m_interval{};
    std::chrono::steady_clock::time_point m_start;
    std::chrono::steady_clock::time_point m_lastEnd;
};

} // namespace lanemap
