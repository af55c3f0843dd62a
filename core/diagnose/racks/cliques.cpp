// SPDX-License-Identifier: GPL-3.0-or-later
// Which GPUs the drivers put in one clique, and what they say of their health.
#include "diagnose/phrases.h"
#include "diagnose/racks/rack_inquiry.h"
#include "model/fabric_facts.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <set>

namespace lanemap::racks {
namespace {

using Cliques = std::map<Membership, Seats>;

/// Whether a driver names its domain. Other seats are only drawn with their neighbours.
bool statesClique(const Seat& seat)
{
    return !seat.isOutside() && seat.membership.unnamed == 0
        && (seat.facts.get(fact::fabricCluster) || seat.facts.get(fact::fabricClique));
}

Cliques cliquesAmong(const Seats& seats)
{
    Cliques cliques;
    for (const Seat* seat : seats) {
        if (statesClique(*seat))
            cliques[seat->membership].push_back(seat);
    }
    return cliques;
}

/// A source may give the cluster and not the clique.
bool areApart(const Membership& one, const Membership& other)
{
    return (!one.cluster.empty() && !other.cluster.empty() && one.cluster != other.cluster)
        || (one.clique && other.clique && one.clique != other.clique);
}

std::string cliqueInWords(const Membership& own, const Membership& other)
{
    return own.cluster != other.cluster && !own.cluster.empty() && !other.cluster.empty()
        ? "cluster " + own.cluster
        : fmt::format("clique {}", own.clique.value_or(0));
}

std::string othersInWords(const RackInquiry& rack, const Seats& others, const Seats& odd = {})
{
    if (std::ranges::find_first_of(others, odd, {}, &Seat::host, &Seat::host) != others.end())
        return countOf(others.size(), "other GPU");
    const std::size_t trays = byTray(others).size();
    return trays == 1 ? rack.names(others) : countOf(trays, "other tray");
}

std::string_view isOrAre(const Seating& seating, const Seats& seats)
{
    const bool wholeTray = byTray(seats).size() == 1 && seats.size() == seating.seatsOf(seats.front()->host).size();
    return wholeTray || seats.size() == 1 ? "is" : "are";
}

class CliqueJudge {
public:
    explicit CliqueJudge(RackInquiry& rack) : m_rack(rack) {}

    /// With `together`, a run or IMEX needs them all to reach each other. Otherwise they only share a rack.
    void judge(const Seats& seats, bool together)
    {
        const Cliques cliques = cliquesAmong(seats);
        if (cliques.empty())
            return;
        const auto& [usual, most]
            = *std::ranges::max_element(cliques, {}, [](const auto& clique) { return clique.second.size(); });
        Seats clusterless;
        for (const Seat* seat : seats) {
            if (seat->facts.holds(fact::withoutCluster) && seat->facts.get(fact::fabricRegistered) != false)
                clusterless.push_back(seat);
        }
        if (isNew(clusterless)) {
            explain(m_rack.blame(Rule::TrayOutsideClique, Severity::Fault,
                                 fmt::format("{} {} in no NVLink cluster, and so cannot reach {} over NVLink.",
                                             m_rack.names(clusterless), isOrAre(m_rack.seating, clusterless),
                                             othersInWords(m_rack, most, clusterless)),
                                 clusterless),
                    clusterless);
        }
        for (const auto& [membership, members] : cliques) {
            if (!areApart(membership, usual))
                continue;
            if (!together && isPartition(members) && membership.cluster == usual.cluster)
                continue;
            if (isNew(members))
                reportApart(members, most, together || membership.cluster != usual.cluster);
        }
    }

private:
    bool isNew(const Seats& seats)
    {
        const std::size_t before = m_reported.size();
        m_reported.insert(seats.begin(), seats.end());
        return m_reported.size() > before;
    }

    /// Several whole trays share a clique only if the rack's controller was told to put them in one.
    bool isPartition(const Seats& members) const
    {
        const std::vector<Seats> trays = byTray(members);
        return trays.size() > 1 && std::ranges::all_of(trays, [&](const Seats& tray) {
                   return cliquesAmong(m_rack.seating.seatsOf(tray.front()->host)).size() == 1;
               });
    }

    void reportApart(const Seats& members, const Seats& most, bool sure)
    {
        const Membership& own = members.front()->membership;
        const Membership& usual = most.front()->membership;
        Finding& finding
            = m_rack.blame(Rule::TrayOutsideClique, sure ? Severity::Fault : Severity::Warning,
                           fmt::format("{} {} in {} and {} in {}, so NVLink does not join them.", m_rack.names(members),
                                       isOrAre(m_rack.seating, members), cliqueInWords(own, usual),
                                       othersInWords(m_rack, most, members), cliqueInWords(usual, own)),
                           members);
        if (!sure)
            finding.evidence.emplace_back("A partition of its own would look the same.");
        explain(finding, members);
        if (most.size() == members.size()) {
            finding.seen = false;
            finding.evidence.emplace_back("The two sides are of one size, so either may be the wrong one.");
        }
    }

    static void explain(Finding& finding, const Seats& seats)
    {
        finding.seen = true;
        if (!seats.front()->source.file.empty())
            finding.sources = {seats.front()->source};
        finding.next = {"Check the partitions on the rack's switch trays.", fabricStateStep()};
    }

    RackInquiry& m_rack;
    std::set<const Seat*> m_reported;
};

/// Machines that do not say of which rack they are can only be held against the rest where that is one rack.
void judgeUnplaced(RackInquiry& rack, const Cliques& cliques)
{
    NetworkInquiry& inquiry = rack.inquiry;
    for (const Snapshot* machine : cliques.size() == 1 ? rack.seating.unplaced() : std::vector<const Snapshot*>()) {
        const Seats& most = cliques.begin()->second;
        const auto isClusterless = [](const Node* gpu) { return gpu->facts.holds(fact::withoutCluster); };
        if (!rack.seating.seatsOf(machine->machine.name).empty() || byTray(most).size() < 2
            || (!machine->machine.facts.holds(fact::withoutCluster)
                && std::ranges::none_of(machine->machine.nodesOf(NodeKind::Gpu), isClusterless)))
            continue;
        Finding& finding = inquiry.report(Rule::TrayOutsideClique, Severity::Warning,
                                          fmt::format("{} is in no NVLink cluster, while {} share one.",
                                                      machine->machine.name, othersInWords(rack, most)));
        finding.machine = machine->machine.name;
        finding.evidence = {"Nothing here says that it stands in their rack."};
        finding.next = {fabricStateStep()};
    }
    for (const auto& [membership, members] : cliques) {
        if (cliques.size() > 1 && members.front()->rack.empty() && byTray(members).size() == 1) {
            inquiry.doubt(fmt::format("{} is alone in its NVLink domain, and nothing here says whether it stands in "
                                      "another rack.",
                                      rack.names(members)));
        }
    }
}

void describeCliques(RackInquiry& rack, const Cliques& cliques)
{
    std::vector<std::string> sizes;
    Seats all;
    for (const auto& [membership, members] : cliques) {
        if (!membership.clique || members.front()->host.empty())
            return;
        sizes.push_back(std::to_string(byTray(members).size()));
        all.insert(all.end(), members.begin(), members.end());
    }
    constexpr std::size_t mostListed = 4;
    const std::size_t trays = byTray(all).size();
    if (cliques.size() == 1 && trays > 1)
        rack.assurances.push_back(fmt::format("{} trays are in one NVLink clique", trays));
    else if (cliques.size() > 1)
        rack.assurances.push_back(fmt::format("{} trays form {} NVLink cliques{}", trays, cliques.size(),
                                              sizes.size() > mostListed ? "" : " (of " + joinProse(sizes) + ")"));
}

/// Whether the machine's own rules have seen this fact.
bool isOwnFact(const Seat& seat, const char* name)
{
    const auto fact = seat.facts.entries().find(name);
    const auto has = [&](const Facts& facts) {
        const auto own = facts.entries().find(name);
        return own != facts.entries().end() && own->second == fact->second;
    };
    return (seat.node && has(seat.node->facts)) || (seat.machine && has(seat.machine->machine.facts));
}

} // namespace

void judgeCliques(RackInquiry& rack)
{
    CliqueJudge judge(rack);
    for (const std::vector<std::size_t>& team : rack.seating.teams())
        judge.judge(rack.seatsAt(team), true);
    Seats all;
    std::map<std::string, Seats> neighbours;
    for (const Seat& seat : rack.seating.seats()) {
        all.push_back(&seat);
        if (const std::string& shared = seat.rack.empty() ? seat.membership.cluster : seat.rack; !shared.empty())
            neighbours[shared].push_back(&seat);
    }
    for (const auto& [shared, seats] : neighbours)
        judge.judge(seats, false);
    const Cliques cliques = cliquesAmong(all);
    judgeUnplaced(rack, cliques);
    describeCliques(rack, cliques);
}

void judgeRankHealth(RackInquiry& rack)
{
    std::map<std::string, Seats> unregistered;
    std::map<std::string, Seats> degraded;
    for (const Seat& seat : rack.seating.seats()) {
        if (seat.facts.get(fact::fabricRegistered) == false && !isOwnFact(seat, fact::fabricRegistered.name))
            unregistered[seat.facts.get(fact::fabricStatus).value_or("no reason given")].push_back(&seat);
        else if (seat.facts.get(fact::fabricHealth) && !isOwnFact(seat, fact::fabricHealth.name))
            degraded[*seat.facts.get(fact::fabricHealth)].push_back(&seat);
    }
    const auto advise = [](Finding& finding) {
        finding.seen = true;
        finding.next = {"The rack's switch trays run this fabric: check their controller.", fabricStateStep()};
    };
    for (const auto& [status, seats] : unregistered) {
        advise(rack.blame(Rule::FabricManager, Severity::Fault,
                          fmt::format("{} did not join the NVLink fabric ({}).", rack.names(seats), status), seats));
    }
    for (const auto& [health, seats] : degraded) {
        advise(rack.blame(
            Rule::FabricDegraded, seats.front()->facts.holds(fact::fabricBroken) ? Severity::Fault : Severity::Warning,
            fmt::format("The driver finds fault with the NVLink fabric at {}: {}.", rack.names(seats), health), seats));
    }
}

} // namespace lanemap::racks
