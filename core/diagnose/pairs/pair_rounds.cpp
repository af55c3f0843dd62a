// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/pair_rounds.h"

#include "diagnose/pairs/pair_choice.h"

#include <fmt/format.h>

#include <limits>

namespace lanemap {
namespace {

constexpr int hostRounds = 3;
constexpr int uplinkRounds = 2;
/// Where no way is known, only one pair can be alone at a time, so there must not be many.
constexpr std::size_t mostInSingleFile = 64;
/// Rates that should fill a bundle exactly differ by their rounding.
constexpr double roomToSpare = 1.02;

/// Packs meetings into batches, so that no step puts more on a bundle than it should carry.
class BatchPacker {
public:
    /// Meetings that run `alone` share no bundle at all, and take each test twice, so that a dip is not believed.
    BatchPacker(PairMap& map, std::size_t atOnce, bool alone) : m_map(map), m_atOnce(atOnce), m_alone(alone)
    {
        for (const PairAdapter& adapter : map.adapters())
            m_rails.emplace(adapter.hca, m_rails.size());
    }

    /// Keeps the meetings in one batch, as far as they fit into any. Adapters between which no way is known stay out.
    void addTogether(const std::vector<Meeting>& meetings)
    {
        if (!m_batches.empty() && m_batches.back().pairs.size() + meetings.size() > m_atOnce)
            m_open = m_batches.size();
        for (const Meeting& meeting : meetings)
            add(meeting, true);
    }

    void add(const Meeting& meeting, bool onlyKnownWays = false)
    {
        HostPair pair{{m_map.hosts()[meeting.first].name, m_map.hosts()[meeting.second].name}, {}};
        Shares shares;
        for (const auto& [near, far] : meeting.adapters) {
            const auto& adapters = m_map.adapters();
            if (onlyKnownWays && !m_map.routeBetween(near, far))
                continue;
            // The same rail of every pair takes the same step, since those are the flows that share a leaf.
            std::size_t step = 2 * m_rails.at(adapters[near].hca);
            for (int turn = 0; turn < (m_alone ? 2 : 1); ++turn) {
                while (pair.tests.contains(step))
                    step += 2 * m_rails.size();
                addTest(pair, shares, step, near, far);
                addTest(pair, shares, step + 1, far, near);
            }
        }
        if (pair.tests.empty())
            return;
        std::size_t number = m_open;
        while (number < m_batches.size() && !fits(number, meeting, shares))
            ++number;
        if (number == m_batches.size()) {
            m_batches.emplace_back();
            m_used.emplace_back();
        }
        m_batches[number].pairs.push_back(std::move(pair));
        m_used[number].hosts.insert({meeting.first, meeting.second});
        for (const auto& [place, share] : shares)
            m_used[number].shares[place] += share;
    }

    std::vector<PairBatch> take() { return std::move(m_batches); }

private:
    /// How much of a bundle is taken, by step, bundle and way.
    using Shares = std::map<std::tuple<std::size_t, std::size_t, bool>, double>;
    struct Used {
        std::set<std::size_t> hosts;
        Shares shares;
    };

    void addTest(HostPair& pair, Shares& shares, std::size_t step, std::size_t from, std::size_t to)
    {
        const PairAdapter& sender = m_map.adapters()[from];
        const PairAdapter& receiver = m_map.adapters()[to];
        pair.tests[step] = {.test = TestKind::RdmaWrite,
                            .engine = CopyEngine::Verbs,
                            .fromHost = m_map.hostOf(from),
                            .toHost = m_map.hostOf(to),
                            .via = {sender.hca, receiver.hca}};
        const std::vector<Crossing>* route = m_map.routeBetween(from, to);
        if (!route) {
            shares[{0, std::numeric_limits<std::size_t>::max(), true}] = m_alone ? 1 : 0;
            return;
        }
        const auto rate = std::min(sender.expected, receiver.expected);
        for (const Crossing& stage : *route) {
            const CableBundle& bundle = m_map.bundles()[stage.part];
            const double share = rate && bundle.capacity ? std::min(*rate, *bundle.slowest) / *bundle.capacity
                                                         : 1 / static_cast<double>(bundle.cables.size());
            shares[{step, stage.part, stage.forward}] = m_alone ? 1 : share;
        }
    }

    bool fits(std::size_t batch, const Meeting& meeting, const Shares& shares) const
    {
        const Used& used = m_used[batch];
        return m_batches[batch].pairs.size() < m_atOnce && !used.hosts.contains(meeting.first)
            && !used.hosts.contains(meeting.second)
            && std::ranges::all_of(
                   shares,
                   [&](const auto& entry) {
                       const auto taken = used.shares.find(entry.first);
                       return taken == used.shares.end() || taken->second + entry.second <= roomToSpare;
                   });
    }

    PairMap& m_map;
    std::size_t m_atOnce;
    bool m_alone;
    std::map<NodeId, std::size_t> m_rails;
    std::vector<PairBatch> m_batches;
    std::vector<Used> m_used;
    std::size_t m_open = 0; ///< earlier batches take no more
};

} // namespace

PairRounds::PairRounds(Network& network, std::span<const Snapshot> machines, const std::vector<std::string>& hosts,
                       Policy policy, std::size_t atOnce)
    : m_network(network),
      m_map(network, machines),
      m_policy(std::move(policy)),
      m_atOnce(atOnce),
      m_survey(network.origin == MachineOrigin::Simulated ? "simulation" : timestampNow())
{
    const std::set<std::string_view> wanted(hosts.begin(), hosts.end());
    for (std::size_t host = 0; host < m_map.hosts().size(); ++host) {
        if (wanted.contains(m_map.hosts()[host].name) && !m_map.hosts()[host].adapters.empty())
            m_hosts.push_back(host);
    }
}

bool PairRounds::runNext(const BatchRunner& runner)
{
    RoundSummary round{.number = m_done.size() + 1};
    std::vector<PairBatch> batches;
    {
        std::vector<const Measurement*> own = testsBetweenHosts(m_network.measurements);
        std::erase_if(own, [&](const Measurement* test) { return surveyOf(*test) != m_survey; });
        const FlowSurvey survey(m_map, flowsAmong(own), m_policy);
        while (batches.empty() && m_stage <= hostRounds + uplinkRounds)
            std::tie(round.purpose, batches) = plan(m_stage++, survey);
    }
    if (batches.empty())
        return false;
    for (const PairBatch& batch : batches) {
        ++round.batches;
        BatchResults results = runner(batch, round);
        round.pairs += results.empty() ? 0 : batch.pairs.size();
        round.tests += results.size();
        record(round, std::move(results));
    }
    if (round.tests > 0)
        m_done.push_back(round);
    return true;
}

std::pair<RoundPurpose, std::vector<PairBatch>> PairRounds::plan(int stage, const FlowSurvey& survey)
{
    if (stage < hostRounds) {
        const std::vector<Meeting> meetings = meetPartners(survey, m_hosts, m_met);
        BatchPacker packer(m_map, m_atOnce, stage + 1 == hostRounds && meetings.size() <= mostInSingleFile);
        for (const Meeting& meeting : meetings) {
            m_met.insert(std::minmax(meeting.first, meeting.second));
            packer.add(meeting);
        }
        return {stage == 0 ? RoundPurpose::Everyone : RoundPurpose::Suspects, packer.take()};
    }
    if (stage < hostRounds + uplinkRounds) {
        BatchPacker packer(m_map, m_atOnce, false);
        for (const std::vector<Meeting>& meetings : meetAcrossLeaves(survey, m_hosts, stage > hostRounds))
            packer.addTogether(meetings);
        return {RoundPurpose::Uplinks, packer.take()};
    }
    BatchPacker packer(m_map, m_atOnce, true);
    std::size_t inSingleFile = 0;
    for (const Meeting& meeting : meetAgain(survey)) {
        const auto& [near, far] = meeting.adapters.front();
        if (m_map.routeBetween(near, far) || ++inSingleFile <= mostInSingleFile)
            packer.add(meeting);
    }
    return {RoundPurpose::Repeats, packer.take()};
}

/// The tests that ran at the same moment share their `run`.
void PairRounds::record(const RoundSummary& round, BatchResults results)
{
    std::map<std::size_t, int> testsOfStep;
    for (const auto& [step, result] : results)
        ++testsOfStep[step];
    for (auto& [step, result] : results) {
        result.run
            = fmt::format("{}{}{}, batch {}, step {}", m_survey, beforeRound, round.number, round.batches, step + 1);
        result.load = testsOfStep[step] > 1 ? Load::Parallel : Load::Alone;
        m_network.add(std::move(result));
    }
}

} // namespace lanemap
