// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/pair_choice.h"

#include "diagnose/inquiry.h"

#include <tuple>

namespace lanemap {
namespace {

/// A partner that is this near an adapter's own rate can prove it.
constexpr double ableShare = 0.9;

/// The other host's adapter on the same rail: under the same leaf, else of the same name, else in the same position.
/// `shift` moves on by so many rails.
std::size_t railMate(const PairMap& map, std::size_t adapter, std::size_t host, std::size_t shift = 0)
{
    const PairAdapter& own = map.adapters()[adapter];
    const std::vector<std::size_t>& others = map.hosts()[host].adapters;
    const auto likeness = [&](std::size_t other) {
        const PairAdapter& mate = map.adapters()[other];
        return (own.leaf && mate.leaf == own.leaf ? 2 : 0) + (mate.hca == own.hca ? 1 : 0);
    };
    const auto best = std::ranges::max_element(others, {}, likeness);
    const std::vector<std::size_t>& siblings = map.hosts()[own.host].adapters;
    const auto position
        = likeness(*best) > 0 ? best - others.begin() : std::ranges::find(siblings, adapter) - siblings.begin();
    return others[(static_cast<std::size_t>(position) + shift) % others.size()];
}

class Matchmaker {
public:
    Matchmaker(const FlowSurvey& survey, const std::vector<std::size_t>& hosts, const Acquaintance& met)
        : m_survey(survey), m_map(survey.map()), m_hosts(hosts), m_met(met), m_wanting(m_map.hosts().size())
    {
        for (const std::size_t host : hosts) {
            m_free.insert(host);
            for (const std::size_t adapter : m_map.hosts()[host].adapters) {
                if (const auto leaf = m_map.adapters()[adapter].leaf)
                    m_underLeaf[*leaf].push_back(host);
                if (!isProven(adapter))
                    m_wanting[host].push_back(adapter);
            }
            if (m_wanting[host].empty())
                m_proven.insert(host);
        }
    }

    std::vector<Meeting> match()
    {
        std::vector<Meeting> meetings;
        for (const std::size_t host : leastTestedFirst()) {
            if (m_wanting[host].empty() || m_free.erase(host) == 0)
                continue;
            const auto partner = partnerFor(host);
            if (!partner) {
                m_free.insert(host);
                continue;
            }
            m_free.erase(*partner);
            m_proven.erase(*partner);
            Meeting& meeting = meetings.emplace_back(Meeting{host, *partner, {}});
            for (const std::size_t adapter : m_wanting[host])
                meeting.adapters.emplace_back(adapter, railMate(m_map, adapter, *partner));
            for (const std::size_t adapter : m_wanting[*partner]) {
                if (std::ranges::count(meeting.adapters, adapter, &std::pair<std::size_t, std::size_t>::second) == 0)
                    meeting.adapters.emplace_back(railMate(m_map, adapter, host), adapter);
            }
        }
        return meetings;
    }

private:
    /// Among few hosts a slow one would otherwise take a partner in every round, and keep the others apart.
    std::vector<std::size_t> leastTestedFirst() const
    {
        std::vector<int> meetings(m_map.hosts().size());
        for (const auto& [first, second] : m_met) {
            ++meetings[first];
            ++meetings[second];
        }
        std::vector<std::size_t> hosts = m_hosts;
        std::ranges::stable_sort(hosts, {}, [&](std::size_t host) { return meetings[host]; });
        return hosts;
    }

    /// Whether it has run normally both ways, where this much was expected.
    bool hasDoneWell(std::size_t adapter, std::optional<Rate> expected) const
    {
        return std::ranges::all_of(std::array{false, true}, [&](bool sending) {
            const PairFlow* flow = m_survey.way(adapter, sending).fastestNormal;
            return flow && (!expected || !flow->expected || *flow->expected >= *expected * ableShare);
        });
    }

    /// Where all are slow alike, each pair may still hold one host that is not.
    bool isProven(std::size_t adapter) const
    {
        return hasDoneWell(adapter, m_map.adapters()[adapter].expected)
            && !m_survey.way(adapter, true).fastestNormal->sluggish;
    }

    /// Those under its leaf, and the next in the list that are free, and free and proven.
    std::vector<std::size_t> candidatesFor(std::size_t host) const
    {
        constexpr std::size_t neighbours = 4;
        std::vector<std::size_t> candidates;
        for (const std::set<std::size_t>* pool : {&m_free, &m_proven}) {
            auto next = pool->upper_bound(host);
            for (std::size_t taken = 0; taken < std::min(neighbours, pool->size()); ++taken, ++next) {
                next = next == pool->end() ? pool->begin() : next;
                candidates.push_back(*next);
            }
        }
        if (const auto leaf = m_map.adapters()[m_wanting[host].front()].leaf)
            std::ranges::copy_if(m_underLeaf.at(*leaf), std::back_inserter(candidates),
                                 [&](std::size_t other) { return m_free.contains(other); });
        return candidates;
    }

    std::optional<std::size_t> partnerFor(std::size_t host) const
    {
        const std::size_t wanted = m_wanting[host].size();
        std::optional<std::size_t> partner;
        std::tuple<std::size_t, bool, std::size_t> best;
        for (const std::size_t other : candidatesFor(host)) {
            const std::size_t meetings = m_met.count(std::minmax(host, other));
            std::size_t proven = 0;
            std::size_t near = 0;
            for (const std::size_t adapter : m_wanting[host]) {
                const PairAdapter& own = m_map.adapters()[adapter];
                const std::size_t mate = railMate(m_map, adapter, other);
                proven += hasDoneWell(mate, own.expected) && isProven(mate) ? 1U : 0U;
                near += !own.leaf || own.leaf == m_map.adapters()[mate].leaf ? 1U : 0U;
            }
            const std::tuple merit(proven, meetings == 0, near);
            if (meetings < 2 && (!partner || merit > best)) {
                partner = other;
                best = merit;
            }
            if (best == std::tuple(m_survey.flows().empty() ? 0 : wanted, true, wanted))
                break;
        }
        return partner;
    }

    const FlowSurvey& m_survey;
    const PairMap& m_map;
    const std::vector<std::size_t>& m_hosts;
    const Acquaintance& m_met;
    std::vector<std::vector<std::size_t>> m_wanting; ///< each host's unproven adapters
    std::set<std::size_t> m_free;
    std::set<std::size_t> m_proven; ///< of the free ones
    std::map<std::size_t, std::vector<std::size_t>> m_underLeaf;
};

/// A slow adapter would hide a slow uplink on its way.
bool canLoadUplinks(const FlowSurvey& survey, std::size_t adapter)
{
    return survey.map().adapters()[adapter].leaf && survey.way(adapter, true).fastestNormal
        && survey.way(adapter, false).fastestNormal;
}

/// Hosts that share most of their leaves with the first of them, which a lost or misplaced cable does not change.
std::vector<std::vector<std::size_t>> groupByLeaves(const FlowSurvey& survey, const std::vector<std::size_t>& hosts)
{
    std::vector<std::vector<std::size_t>> groups;
    std::map<std::size_t, std::size_t> groupOfLeaf;
    for (const std::size_t host : hosts) {
        std::vector<std::size_t> leaves;
        std::map<std::size_t, std::size_t> votes;
        for (const std::size_t adapter : survey.map().hosts()[host].adapters) {
            if (!canLoadUplinks(survey, adapter))
                continue;
            const auto known = groupOfLeaf.find(leaves.emplace_back(*survey.map().adapters()[adapter].leaf));
            ++votes[known == groupOfLeaf.end() ? groups.size() : known->second];
        }
        if (leaves.empty())
            continue;
        const std::size_t group
            = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
        if (group == groups.size())
            groups.emplace_back();
        groups[group].push_back(host);
        for (const std::size_t leaf : leaves)
            groupOfLeaf.emplace(leaf, group);
    }
    return groups;
}

std::vector<Meeting> meetInOrder(const FlowSurvey& survey, std::span<const std::size_t> firsts,
                                 std::span<const std::size_t> seconds, std::size_t shift)
{
    const PairMap& map = survey.map();
    std::vector<Meeting> meetings;
    // Routing tables go by the destination, so the hosts that the larger side has to spare get their turn too.
    for (std::size_t place = 0; place < std::max(firsts.size(), seconds.size()) && !firsts.empty(); ++place) {
        Meeting meeting{firsts[place % firsts.size()], seconds[place % seconds.size()], {}};
        for (const std::size_t adapter : map.hosts()[meeting.first].adapters) {
            const std::size_t mate = railMate(map, adapter, meeting.second, shift);
            if (canLoadUplinks(survey, adapter) && canLoadUplinks(survey, mate)
                && map.adapters()[adapter].leaf != map.adapters()[mate].leaf)
                meeting.adapters.emplace_back(adapter, mate);
        }
        meetings.push_back(std::move(meeting));
    }
    return meetings;
}

bool pointsBetweenEnds(const FlowSurvey& survey, const PairFlow& flow)
{
    return flow.slow && !flow.redeemed && flow.leavesLeaf() && survey.endsAreCleared(flow);
}

} // namespace

std::vector<Meeting> meetPartners(const FlowSurvey& survey, const std::vector<std::size_t>& hosts,
                                  const Acquaintance& met)
{
    return Matchmaker(survey, hosts, met).match();
}

std::vector<std::vector<Meeting>> meetAcrossLeaves(const FlowSurvey& survey, const std::vector<std::size_t>& hosts,
                                                   bool again)
{
    const auto groups = groupByLeaves(survey, hosts);
    std::set<std::size_t> troubled;
    for (const PairFlow& flow : survey.flows()) {
        if (flow.pooled || pointsBetweenEnds(survey, flow))
            troubled.insert({survey.map().adapters()[flow.from].host, survey.map().adapters()[flow.to].host});
    }
    const auto isTroubled = [&](std::size_t group) {
        return std::ranges::any_of(groups[group], [&](std::size_t host) { return troubled.contains(host); });
    };

    std::vector<std::vector<Meeting>> lists;
    if (groups.size() == 1 && (!again || isTroubled(0))) {
        // Each rail has one leaf, so only traffic from one rail to another goes up.
        const std::span all(groups.front());
        lists.push_back(meetInOrder(survey, all.first(all.size() / 2), all.subspan(all.size() / 2), again ? 2 : 1));
    }
    // Groups that lie far apart in the list are the likeliest to meet only at the top tier.
    const std::size_t half = groups.size() / 2;
    for (std::size_t group = 0; group < half; ++group) {
        const std::size_t opposite = half + (again ? (group + 1) % half : group);
        if (!again || isTroubled(group) || isTroubled(opposite))
            lists.push_back(meetInOrder(survey, groups[group], groups[opposite], again && half == 1 ? 1 : 0));
    }
    if (again && half > 0 && groups.size() % 2 == 1) {
        for (const std::size_t opposite : {std::size_t{0}, half})
            lists.push_back(meetInOrder(survey, groups.back(), groups[opposite], 0));
    }
    return lists;
}

std::vector<Meeting> meetAgain(const FlowSurvey& survey)
{
    std::vector<const PairFlow*> flows;
    for (const PairFlow& flow : survey.flows()) {
        if (!flow.pooled && pointsBetweenEnds(survey, flow))
            flows.push_back(&flow);
    }
    std::ranges::stable_sort(flows, {}, &PairFlow::share);
    const auto hostOf = [&](std::size_t adapter) { return survey.map().adapters()[adapter].host; };
    std::vector<Meeting> meetings;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> numbers;
    for (const PairFlow* flow : flows) {
        const auto ends
            = hostOf(flow->from) < hostOf(flow->to) ? std::pair(flow->from, flow->to) : std::pair(flow->to, flow->from);
        const auto [entry, fresh] = numbers.try_emplace({hostOf(ends.first), hostOf(ends.second)}, meetings.size());
        if (fresh)
            meetings.push_back({entry->first.first, entry->first.second, {}});
        appendOnce(meetings[entry->second].adapters, ends);
    }
    return meetings;
}

} // namespace lanemap
