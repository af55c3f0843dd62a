// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/pairs/pair_map.h"
#include "diagnose/twins/fleet.h"

namespace lanemap {

/// One RDMA test between two hosts, and how it compares.
struct PairFlow {
    NetworkResult result;
    const Measurement* test = nullptr; ///< null where only a node's summary tells of it

    std::size_t from = 0; ///< the adapters
    std::size_t to = 0;
    const std::vector<Crossing>* route = nullptr;
    std::optional<Rate> expected;
    Rate reference;        ///< what like flows reach, and no more than is expected
    bool slow = false;     ///< against that
    bool sluggish = false; ///< the reference itself is far below the expected rate
    bool crowded = false;  ///< other flows of the same moment may have taken its cable
    bool pooled = false;   ///< it fell short just as all others on a bundle did, which no collision brings about
    bool redeemed = false; ///< it is slow, but the same test was normal at another time

    bool unanswered() const { return test && test->status == Status::Skipped; }
    Rate rate() const { return result.rate.value_or(Rate()); }
    double share() const { return reference > Rate() ? rate() / reference : 0; }
    /// Whether more than its ends and one switch may have held it back.
    bool leavesLeaf() const { return !route || !route->empty(); }
};

/// The flows that crossed one bundle one way at the same moment.
struct BundleLoad {
    Crossing bundle;
    std::vector<std::size_t> flows;
    Rate total;
};

/// What one adapter did, sending or receiving.
struct AdapterWay {
    const PairFlow* fastest = nullptr;
    const PairFlow* fastestNormal = nullptr;
};

/// The flows, judged against each other and against what their adapters and cables should carry.
class FlowSurvey {
public:
    /// The flows need only their results and tests. The map must outlive this.
    FlowSurvey(PairMap& map, std::vector<PairFlow> flows, const Policy& policy);
    FlowSurvey(const FlowSurvey&) = delete;
    FlowSurvey& operator=(const FlowSurvey&) = delete;

    const PairMap& map() const { return m_map; }
    const std::vector<PairFlow>& flows() const { return m_flows; }
    const std::vector<BundleLoad>& loads() const { return m_loads; }
    const AdapterWay& way(std::size_t adapter, bool sending) const { return m_ways[2 * adapter + (sending ? 1 : 0)]; }
    /// Whether its sender, or else its receiver, has done well with others where as much was asked of it.
    bool isCleared(const PairFlow& flow, bool sender) const;
    /// That leaves what lies between them.
    bool endsAreCleared(const PairFlow& flow) const { return isCleared(flow, true) && isCleared(flow, false); }
    /// The least that a cable of this rate has carried, however the load was routed: what the others could not take.
    Rate leastCarried(const BundleLoad& load, Rate cable) const;

private:
    void compare(const Policy& policy);
    void gatherLoads();
    void findPooledShortfalls(const Policy& policy);
    std::vector<std::pair<double, PairFlow*>> sharesOf(const BundleLoad& load);

    const PairMap& m_map;
    std::vector<PairFlow> m_flows;
    std::vector<BundleLoad> m_loads;
    std::vector<AdapterWay> m_ways;
};

/// What ends the part of a test's `run` that is the same for all tests of one survey, and sorts surveys by time.
inline constexpr std::string_view beforeRound = ", round ";
/// That part, or the whole `run` of a test that was in no round.
std::string_view surveyOf(const Measurement& test);

/// The plain RDMA tests between two named hosts, each once, and of each host only those of its latest survey.
std::vector<const Measurement*> testsBetweenHosts(const std::vector<Measurement>& measurements);
/// Whether it gave a rate, or failed in a way that an adapter or a cable can cause.
bool tellsOfNetwork(const Measurement& test);
/// Those of the tests that do. They must outlive the flows.
std::vector<PairFlow> flowsAmong(const std::vector<const Measurement*>& tests);

} // namespace lanemap
