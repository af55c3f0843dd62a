// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/rdma/side.h"

#include <mutex>

namespace lanemap {

/// Gives a fresh, unopened end on that side's machine.
using EndFactory = std::function<std::unique_ptr<RdmaEnd>(const Side& side, std::stop_token stop)>;

/// Brings the two ends of a test together, wherever they are, and finds out why a test failed.
/// Several threads may measure at once. Both machines must outlive it; within one machine they are the same.
class Conductor {
public:
    Conductor(const Machine& machine, const Machine& peer, RdmaOptions options, EndFactory makeEnd);

    Measurement measure(const TestCase& test, std::stop_token stop);
    /// Forgets which pairs of HCAs could not reach each other.
    void forget();

    /// Called when a test's ends are connected, just before its data moves. It may wait. It may be empty.
    std::function<void()> atStartingLine;

private:
    struct Attempt;

    Attempt attempt(const TestCase& test, const std::array<Side, 2>& sides, bool trial, std::stop_token stop) const;
    Measurement explain(const TestCase& test, const std::array<Side, 2>& sides, const Attempt& failed,
                        std::stop_token stop) const;
    void findFailingEnd(Measurement& result, const std::array<Side, 2>& sides, std::stop_token stop) const;

    const Machine& m_machine;
    const Machine& m_peer;
    RdmaOptions m_options;
    EndFactory m_makeEnd;
    std::mutex m_mutex;
    std::map<std::pair<std::string, std::string>, std::string> m_unreachable; ///< the reason, by the HCAs' names
};

} // namespace lanemap
