// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/live_monitor.h"

#include <chrono>
#include <functional>

namespace lanemap {

/// About two percent of the narrowest uplink in use. Keep-alives and monitoring stay far below it.
inline constexpr Rate noticeableTraffic = Rate::fromGbPerSecond(0.2);

/// The counters that are in both, and have risen.
ErrorCounters errorGrowthBetween(const ErrorCounters& before, const ErrorCounters& after);

/// Who else uses a GPU, as "python (4711)".
using UserLookup = std::function<std::vector<std::string>(const NodeId&)>;

/// Watches one test's route from just before it runs: who else is on it, how its links run, and what errors grow.
class RouteWatch {
public:
    RouteWatch(const Machine& machine, const LiveMonitor& monitor, const TestCase& test, const UserLookup& usersOf);

    void sampleLinks();
    /// Looks again, and writes what it saw into the result.
    void finish(Measurement& result, const UserLookup& usersOf);

private:
    void noteUsers(const UserLookup& usersOf);

    const Machine& m_machine;
    const LiveMonitor& m_monitor;
    Route m_route;
    std::vector<NodeId> m_gpus;
    std::map<NodeId, std::vector<std::string>> m_users;
    std::map<NodeId, Bytes> m_hcaTraffic;
    std::map<std::string, ErrorCounters> m_errors;
    std::map<LinkId, PcieMode> m_modes;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

} // namespace lanemap
