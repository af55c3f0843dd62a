// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/flows.h"

#include "diagnose/inquiry.h"

#include <array>
#include <cmath>
#include <set>

namespace lanemap {
namespace {

/// A flow below what is expected is slow by itself only if it also lies this far below its siblings.
constexpr double apartFromSiblings = 0.9;
/// Flows that share a pool of cables lie this close together.
constexpr double evenShare = 0.95;
/// Flows that collide on a cable get half of it, or less.
constexpr double aboveCollision = 0.55;
/// A pool is short only if it lacks this much of one flow.
constexpr double leastShortfall = 0.3;
/// It must also lie below the other pools by this share, and by this many times their usual deviation.
constexpr double leastPoolGap = 0.015;
constexpr double deviationsApart = 5;
/// Fewer flows than this may all collide by chance.
constexpr std::size_t fewestBeyondChance = 4;

/// Flows that should run alike.
struct LikeFlows {
    std::vector<PairFlow*> flows;

    /// It holds even when most are slow, as they are where suspects have been tried again and again.
    Rate usual() const
    {
        std::vector<Rate> rates;
        for (const PairFlow* flow : flows) {
            if (flow->result.rate)
                rates.push_back(flow->rate());
        }
        std::ranges::sort(rates);
        const Rate rate = rates.empty() ? Rate() : rates[rates.size() * 9 / 10];
        return std::min(rate, flows.front()->expected.value_or(rate));
    }

    bool shareAnAdapter() const
    {
        return std::ranges::any_of(std::array{flows.front()->from, flows.front()->to}, [&](std::size_t adapter) {
            return std::ranges::all_of(
                flows, [&](const PairFlow* flow) { return flow->from == adapter || flow->to == adapter; });
        });
    }
};

std::optional<Rate> expectedOf(const PairMap& map, const PairFlow& flow)
{
    const auto& sent = map.adapters()[flow.from].expected;
    const auto& taken = map.adapters()[flow.to].expected;
    if (!sent || !taken)
        return std::nullopt;
    Rate rate = std::min(*sent, *taken);
    for (const Crossing& stage : flow.route ? std::span(*flow.route) : std::span<const Crossing>())
        rate = std::min(rate, map.bundles()[stage.part].slowest.value_or(rate));
    return rate;
}

double toleranceOf(const PairMap& map, const PairFlow& flow)
{
    return std::min(map.adapters()[flow.from].tolerance, map.adapters()[flow.to].tolerance);
}

bool ranBesideOthers(const PairFlow& flow)
{
    return flow.test && flow.test->load == Load::Parallel;
}

void keepFastest(const PairFlow*& kept, const PairFlow& flow)
{
    if (!kept || flow.rate() > kept->rate())
        kept = &flow;
}

} // namespace

FlowSurvey::FlowSurvey(PairMap& map, std::vector<PairFlow> flows, const Policy& policy)
    : m_map(map), m_flows(std::move(flows))
{
    for (PairFlow& flow : m_flows) {
        flow.from = map.adapterOf(flow.result.fromHost, flow.result.fromPort);
        flow.to = map.adapterOf(flow.result.toHost, flow.result.toPort);
        flow.route = map.routeBetween(flow.from, flow.to);
        flow.expected = expectedOf(map, flow);
    }
    compare(policy);

    m_ways.resize(2 * map.adapters().size());
    std::set<std::pair<std::size_t, std::size_t>> slowPairs;
    for (const PairFlow& flow : m_flows) {
        for (AdapterWay* way : {&m_ways[2 * flow.from + 1], &m_ways[2 * flow.to]}) {
            keepFastest(way->fastest, flow);
            if (!flow.slow)
                keepFastest(way->fastestNormal, flow);
        }
        if (flow.slow)
            slowPairs.emplace(flow.from, flow.to);
    }
    for (const PairFlow& flow : m_flows) {
        if (!flow.slow)
            slowPairs.erase({flow.from, flow.to});
    }
    for (PairFlow& flow : m_flows)
        flow.redeemed = flow.slow && !slowPairs.contains({flow.from, flow.to});
    gatherLoads();
    findPooledShortfalls(policy);
}

void FlowSurvey::compare(const Policy& policy)
{
    std::map<std::pair<std::uint32_t, Rate>, LikeFlows> groups;
    for (PairFlow& flow : m_flows)
        groups[{flow.result.method, flow.expected.value_or(Rate())}].flows.push_back(&flow);
    if (groups.empty())
        return;
    const auto& [kind, largest]
        = *std::ranges::max_element(groups, {}, [](const auto& group) { return group.second.flows.size(); });
    const double usualShare = kind.second > Rate() ? largest.usual() / kind.second : 1;

    const double warning = thresholdOf(policy, Threshold::SlowWarning);
    const double siblingWarning = thresholdOf(policy, Threshold::SiblingWarning);
    for (const auto& [key, group] : groups) {
        // One adapter that is unlike all others must not be its own yardstick.
        const bool lone = &group != &largest && key.second > Rate() && group.shareAnAdapter();
        const Rate reference = lone ? key.second * usualShare : group.usual();
        for (PairFlow* flow : group.flows) {
            const double tolerance = toleranceOf(m_map, *flow);
            const Rate least = key.second * warning * tolerance;
            flow->reference = reference > Rate() ? reference : key.second;
            flow->sluggish = flow->reference < least;
            flow->slow = flow->share() < siblingWarning * tolerance || !flow->result.rate
                || (!flow->sluggish && flow->rate() < least && flow->share() < apartFromSiblings);
        }
    }
}

void FlowSurvey::gatherLoads()
{
    std::map<std::tuple<std::size_t, bool, std::string_view>, std::size_t> numbers;
    for (std::size_t index = 0; index < m_flows.size(); ++index) {
        PairFlow& flow = m_flows[index];
        if (!flow.route) {
            flow.crowded = ranBesideOthers(flow);
            continue;
        }
        for (const Crossing& stage : *flow.route) {
            std::size_t number = m_loads.size();
            if (ranBesideOthers(flow))
                number = numbers.try_emplace({stage.part, stage.forward, flow.test->run}, number).first->second;
            if (number == m_loads.size())
                m_loads.push_back({.bundle = stage});
            m_loads[number].flows.push_back(index);
            m_loads[number].total = m_loads[number].total + flow.rate();
        }
    }
    for (const BundleLoad& load : m_loads) {
        for (const std::size_t index : load.flows)
            m_flows[index].crowded = m_flows[index].crowded || load.flows.size() > 1;
    }
}

/// Each flow's share of what its ends have shown that they can do, the lowest first. None if the load asked more of the
/// bundle than it should carry.
std::vector<std::pair<double, PairFlow*>> FlowSurvey::sharesOf(const BundleLoad& load)
{
    std::vector<std::pair<double, PairFlow*>> shares;
    Rate offered;
    for (const std::size_t index : load.flows) {
        PairFlow& flow = m_flows[index];
        offered = offered + flow.reference;
        if (!flow.result.rate || !endsAreCleared(flow))
            continue;
        const Rate able = std::min({way(flow.from, true).fastest->rate(), way(flow.to, false).fastest->rate(),
                                    flow.expected.value_or(flow.reference)});
        shares.emplace_back(flow.rate() / able, &flow);
    }
    const auto& capacity = m_map.bundles()[load.bundle.part].capacity;
    if (!capacity || offered * evenShare > *capacity)
        shares.clear();
    std::ranges::sort(shares);
    return shares;
}

/// Adaptive routing spreads a slow cable's loss over all the flows of its bundle, none of which need look slow.
void FlowSurvey::findPooledShortfalls(const Policy& policy)
{
    struct Pool {
        std::size_t bundle = 0;
        double share = 0;
        std::vector<PairFlow*> flows; ///< those that got about that share
    };
    std::vector<Pool> pools;
    std::vector<double> medians;
    for (const BundleLoad& load : m_loads) {
        const auto shares = sharesOf(load);
        if (shares.size() < 2)
            continue;
        Pool pool{load.bundle.part, medians.emplace_back(shares[shares.size() / 2].first), {}};
        for (const auto& [share, flow] : shares) {
            if (std::abs(share - pool.share) <= pool.share * (1 - evenShare) / 2)
                pool.flows.push_back(flow);
        }
        if (4 * pool.flows.size() > 3 * shares.size())
            pools.push_back(std::move(pool));
    }
    if (pools.empty())
        return;
    const double usual = upperMedian(medians);
    for (double& median : medians)
        median = std::abs(median - usual);
    const double gap = std::max(leastPoolGap, deviationsApart * upperMedian(medians));
    const double warning = thresholdOf(policy, Threshold::SiblingWarning);
    std::erase_if(pools, [&](const Pool& pool) {
        const double lack = usual - pool.share;
        const bool belowOthers = lack > gap && lack * static_cast<double>(pool.flows.size()) > leastShortfall;
        if (pool.share <= aboveCollision)
            return !belowOthers || pool.flows.size() < fewestBeyondChance;
        return !belowOthers && pool.share >= warning;
    });
    std::map<std::size_t, int> timesShort;
    for (const Pool& pool : pools)
        ++timesShort[pool.bundle];
    for (const Pool& pool : pools) {
        for (PairFlow* flow : pool.flows)
            flow->pooled = flow->pooled || timesShort[pool.bundle] > 1;
    }
}

bool FlowSurvey::isCleared(const PairFlow& flow, bool sender) const
{
    const PairFlow* best = way(sender ? flow.from : flow.to, sender).fastestNormal;
    return best && best->reference >= flow.reference * evenShare;
}

Rate FlowSurvey::leastCarried(const BundleLoad& load, Rate cable) const
{
    const auto& capacity = m_map.bundles()[load.bundle.part].capacity;
    return capacity ? std::clamp(load.total - (*capacity - cable), Rate(), cable) : Rate();
}

std::string_view surveyOf(const Measurement& test)
{
    return std::string_view(test.run).substr(0, test.run.find(beforeRound));
}

std::vector<const Measurement*> testsBetweenHosts(const std::vector<Measurement>& measurements)
{
    std::vector<const Measurement*> tests;
    std::map<std::string_view, std::string_view> latest;
    std::set<std::array<std::string_view, 3>> seen;
    for (const Measurement& test : measurements) {
        if (!isRdma(test.test) || test.via.size() != 2 || test.fromHost.empty() || test.toHost.empty() || test.duplex
            || test.sweep || test.roundTrip)
            continue;
        if (!test.run.empty() && !seen.insert({test.run, test.fromHost, test.via.front().text()}).second)
            continue;
        tests.push_back(&test);
        for (const std::string* host : {&test.fromHost, &test.toHost})
            latest[*host] = std::max(latest[*host], surveyOf(test));
    }
    std::erase_if(tests, [&](const Measurement* test) {
        return surveyOf(*test) < std::max(latest[test->fromHost], latest[test->toHost]);
    });
    return tests;
}

bool tellsOfNetwork(const Measurement& test)
{
    if (test.status == Status::Skipped)
        return test.facts.get(choice::skipCause) == SkipCause::Unreachable;
    if (test.status == Status::Ok)
        return test.rate && !test.contended;
    const auto cause = test.facts.get(choice::failureCause);
    return cause != FailureCause::Setup && cause != FailureCause::Memlock && cause != FailureCause::Crash
        && cause != FailureCause::Registration;
}

std::vector<PairFlow> flowsAmong(const std::vector<const Measurement*>& tests)
{
    std::vector<PairFlow> flows;
    flows.reserve(tests.size());
    for (const Measurement* test : tests) {
        if (!tellsOfNetwork(*test))
            continue;
        flows.push_back(
            {.result = {test->fromHost, test->via.front(), test->toHost, test->via.back(),
                        test->status == Status::Ok ? test->rate : std::nullopt, test->reason, methodOf(*test)},
             .test = test});
    }
    return flows;
}

} // namespace lanemap
