// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/pairs/flows.h"

#include <array>
#include <functional>
#include <set>

namespace lanemap {

/// Two hosts, and their tests by the step of the batch in which each runs.
struct HostPair {
    std::array<std::string, 2> hosts;
    std::map<std::size_t, TestCase> tests; ///< each names both hosts and both HCAs, and no memory
};

/// Pairs that run at once, and have no host in common. Their tests of one step must start together.
struct PairBatch {
    std::vector<HostPair> pairs;
};

/// The results of a batch's tests, each with its step.
using BatchResults = std::vector<std::pair<std::size_t, Measurement>>;
/// Runs a batch of the round, which has counted it. Once stopped, it may leave tests out.
using BatchRunner = std::function<BatchResults(const PairBatch& batch, const RoundSummary& round)>;

/// Chooses each round of tests between hosts from the results of those before: at most three for the hosts and their
/// own cables, two for the uplinks, and one of repeats.
class PairRounds {
public:
    /// The network has its switches and cables, or none, and gets the results; it must outlive this. Only `hosts` take
    /// part, `atOnce` pairs of them in a batch.
    PairRounds(Network& network, std::span<const Snapshot> machines, const std::vector<std::string>& hosts,
               Policy policy, std::size_t atOnce);

    /// Runs one round. False once no test would tell more.
    bool runNext(const BatchRunner& runner);
    const std::vector<RoundSummary>& done() const { return m_done; }

private:
    std::pair<RoundPurpose, std::vector<PairBatch>> plan(int stage, const FlowSurvey& survey);
    void record(const RoundSummary& round, BatchResults results);

    Network& m_network;
    PairMap m_map;
    std::vector<std::size_t> m_hosts;
    Policy m_policy;
    std::size_t m_atOnce;
    std::string m_survey; ///< begins the `run` of each result
    int m_stage = 0;
    std::multiset<std::pair<std::size_t, std::size_t>> m_met;
    std::vector<RoundSummary> m_done;
};

} // namespace lanemap
