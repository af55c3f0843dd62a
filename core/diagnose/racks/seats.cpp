// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/racks/seats.h"

#include "model/host_names.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap::racks {
namespace {

bool tellsOfRack(const Facts& facts)
{
    return facts.get(fact::fabricCluster) || facts.get(fact::rackSerial);
}

/// What is already known stands.
void addFacts(Facts& facts, const Facts& further)
{
    facts.entries().insert(further.entries().begin(), further.entries().end());
}

} // namespace

LinkId Seat::cableId() const
{
    return LinkId(fmt::format("nvlink:{}{}{}", host, host.empty() || gpu.empty() ? "" : "/", gpu.text()));
}

bool Seat::isOutside() const
{
    return facts.holds(fact::withoutCluster) || facts.get(fact::fabricRegistered) == false;
}

Seating::Seating(const Network& network, std::span<const Snapshot> machines)
{
    std::vector<const Snapshot*> ordered;
    for (const Snapshot& machine : machines) {
        const std::string& name = machine.machine.name;
        if (!name.empty())
            m_machines[name] = &machine;
        ordered.push_back(&machine);
    }
    std::ranges::sort(ordered, naturalLess, [](const Snapshot* one) { return std::string_view(one->machine.name); });
    if (!network.ranks.empty() || !network.imex.empty())
        learnNames(network);
    for (const Snapshot* machine : ordered)
        seatMachine(*machine);
    for (const RankReading& rank : network.ranks)
        m_runs[{rank.source.file, rank.source.line}][{rank.machine, rank.gpu}] = seatRank(rank);
    for (const auto& [start, ranks] : m_runs) {
        m_teams.emplace_back();
        for (const auto& [name, seat] : ranks)
            m_teams.back().push_back(seat);
    }
    for (const ImexReading& reading : network.imex)
        m_teams.push_back(seatImexNodes(reading));
    placeByFacts();
    for (const auto& group : m_teams)
        placeTogether(group);
}

/// The shortest first, so that the order of the sources does not choose a host's spelling.
void Seating::learnNames(const Network& network)
{
    std::set<std::string> machines;
    for (const auto& [name, machine] : m_machines)
        machines.insert(name);
    // The hosts that InfiniBand names become machines too.
    for (const Cable& cable : network.cables)
        machines.insert({cable.a.machine, cable.b.machine});
    machines.erase("");
    for (const std::string& name : machines)
        m_spellings.emplace(toLower(name), name);
    std::set<std::pair<std::size_t, std::string>> names;
    for (const RankReading& rank : network.ranks)
        names.emplace(rank.machine.size(), rank.machine);
    for (const ImexReading& reading : network.imex) {
        for (const ImexNode& node : reading.nodes)
            names.emplace(node.machine.size(), node.machine);
    }
    for (const auto& [length, name] : names) {
        if (length > 0 && spellingOfHost(name) == name)
            m_spellings.emplace(toLower(name), name);
    }
}

const Snapshot* Seating::machineNamed(const std::string& host) const
{
    const auto found = m_machines.find(host);
    return found == m_machines.end() ? nullptr : found->second;
}

/// "node7" is "node7.example.org", unless there is a "node7.example.com" too.
std::string Seating::spellingOfHost(const std::string& host) const
{
    if (m_machines.contains(host))
        return host;
    const std::string key = toLower(host);
    if (const auto same = m_spellings.find(key); same != m_spellings.end())
        return same->second;
    const auto longer = m_spellings.lower_bound(key + '.');
    const auto extendsKey
        = [&](auto entry) { return entry != m_spellings.end() && entry->first.starts_with(key + '.'); };
    if (!key.empty() && extendsKey(longer) && !extendsKey(std::next(longer)))
        return longer->second;
    const auto shorter = m_spellings.find(key.substr(0, key.find('.')));
    return shorter == m_spellings.end() ? host : shorter->second;
}

void Seating::seatMachine(const Snapshot& machine)
{
    const Facts& own = machine.machine.facts;
    const auto gpus = machine.machine.nodesOf(NodeKind::Gpu);
    const auto anywhere = [&](auto test) {
        return test(own) || std::ranges::any_of(gpus, [&](const Node* gpu) { return test(gpu->facts); });
    };
    if (!anywhere(tellsOfRack)) {
        if (anywhere(
                [](const Facts& facts) { return facts.get(fact::fabricClique) || facts.holds(fact::withoutCluster); }))
            m_unplaced.push_back(&machine);
        return;
    }
    const std::string host = machine.machine.name.empty() ? std::string(unnamedHost) : machine.machine.name;
    for (const Node* gpu : gpus) {
        if (!gpu->facts.holds(fact::hidden))
            seatGpu(host, &machine, gpu, gpu->id);
    }
    if (gpus.empty())
        seatGpu(host, &machine, nullptr, {});
}

std::size_t Seating::seatGpu(const std::string& host, const Snapshot* machine, const Node* node, const NodeId& id)
{
    Seat seat{.host = host, .gpu = id, .machine = machine, .node = node};
    if (node) {
        seat.model = modelOf(*node);
        seat.pci = node->pci;
        seat.facts = node->facts;
        seat.source = node->source;
    }
    if (machine)
        addFacts(seat.facts, machine->machine.facts);
    if (const auto told = seat.facts.entries().find(fact::fabricCluster.name); told != seat.facts.entries().end())
        seat.source = told->second.source;
    std::vector<std::size_t>& others = m_byHost[host];
    // The first GPU to be named takes the place of the seat that stood for them all.
    if (others.size() == 1 && m_seats[others.front()].gpu.empty()) {
        m_seats[others.front()] = std::move(seat);
        return others.front();
    }
    others.push_back(m_seats.size());
    m_seats.push_back(std::move(seat));
    return others.back();
}

/// A run numbers only the GPUs that it was given, so their addresses decide.
std::size_t Seating::seatRank(const RankReading& rank)
{
    const std::string host = spellingOfHost(rank.machine);
    const Snapshot* machine = machineNamed(host);
    const std::vector<std::size_t>& own = m_byHost[host];
    const auto isIt = [&](std::size_t at) {
        return rank.pci && m_seats[at].pci ? m_seats[at].pci == rank.pci : m_seats[at].gpu == rank.gpu;
    };
    std::size_t at = 0;
    if (const auto known = std::ranges::find_if(own, isIt); known != own.end()) {
        at = *known;
    } else {
        const Node* node = machine && rank.pci ? machine->machine.findNode(*rank.pci) : nullptr;
        NodeId id = node ? node->id : rank.gpu;
        if (rank.pci && std::ranges::any_of(own, [&](std::size_t other) { return m_seats[other].gpu == id; }))
            id = NodeId(toString(*rank.pci));
        at = seatGpu(host, machine, node, id);
    }
    Seat& seat = m_seats[at];
    // Of two runs, the one that complains must not be hidden.
    if (rank.facts.get(fact::fabricRegistered) == false)
        seat.facts.entries().erase(fact::fabricRegistered.name);
    addFacts(seat.facts, rank.facts);
    seat.pci = seat.pci ? seat.pci : rank.pci;
    seat.model = seat.model || rank.model.empty() ? seat.model : catalogue().find(NodeKind::Gpu, rank.model);
    seat.source = seat.source == Source() ? rank.source : seat.source;
    return at;
}

std::vector<std::size_t> Seating::seatImexNodes(const ImexReading& reading)
{
    std::vector<std::size_t> group;
    for (const ImexNode& node : reading.nodes) {
        if (node.machine.empty())
            continue;
        const std::string host = spellingOfHost(node.machine);
        if (m_byHost[host].empty()) {
            const std::size_t at = seatGpu(host, machineNamed(host), nullptr, {});
            Source& source = m_seats[at].source;
            source = reading.source;
            source.line = node.line;
        }
        group.insert(group.end(), m_byHost[host].begin(), m_byHost[host].end());
    }
    return group;
}

/// One source may give the rack and another the cluster, so each fills in for the other. A GPU that has joined no
/// cluster, or does not say, is placed with the most of its rack.
void Seating::placeByFacts()
{
    std::map<std::string, std::string> rackOfCluster;
    std::map<std::string, std::string> rackOfHost;
    for (Seat& seat : m_seats) {
        seat.rack = seat.facts.get(fact::rackSerial).value_or("");
        seat.membership.cluster = seat.facts.get(fact::fabricCluster).value_or("");
        if (!seat.rack.empty()) {
            if (!seat.host.empty())
                rackOfHost.emplace(seat.host, seat.rack);
            if (!seat.membership.cluster.empty())
                rackOfCluster.emplace(seat.membership.cluster, seat.rack);
        }
    }
    std::map<std::string, std::map<std::string, int>> clustersOfRack;
    for (Seat& seat : m_seats) {
        if (seat.rack.empty())
            seat.rack = rackOfHost.contains(seat.host) ? rackOfHost[seat.host] : rackOfCluster[seat.membership.cluster];
        if (!seat.rack.empty() && !seat.membership.cluster.empty())
            ++clustersOfRack[seat.rack][seat.membership.cluster];
    }
    std::map<std::string, std::vector<std::size_t>> byRack;
    for (std::size_t at = 0; at < m_seats.size(); ++at) {
        Seat& seat = m_seats[at];
        Membership& membership = seat.membership;
        if (!membership.cluster.empty() || (!seat.rack.empty() && !seat.isOutside()))
            membership.clique = seat.facts.get(fact::fabricClique);
        if (membership.cluster.empty() && membership.clique && clustersOfRack.contains(seat.rack))
            membership.cluster = mostCounted(clustersOfRack[seat.rack]);
        if (!seat.rack.empty())
            byRack[seat.rack].push_back(at);
    }
    for (const auto& [host, own] : m_byHost) {
        if (!host.empty() && std::ranges::any_of(own, [&](std::size_t at) { return m_seats[at].membership.known(); }))
            placeTogether(own);
    }
    for (const auto& [rack, group] : byRack)
        placeTogether(group);
}

/// Those whose domain no driver names join the one that the most of the group are in.
void Seating::placeTogether(const std::vector<std::size_t>& group)
{
    if (group.empty())
        return;
    std::map<Membership, int> named;
    std::map<Membership, int> unnamed;
    for (const std::size_t at : group) {
        if (const Membership& membership = m_seats[at].membership; membership.known())
            ++(membership.unnamed > 0 ? unnamed : named)[membership];
    }
    if (named.empty() && unnamed.empty())
        unnamed[{.unnamed = ++m_unnamed}] = 1;
    const Membership shared = mostCounted(named.empty() ? unnamed : named);
    for (const std::size_t at : group)
        m_seats[at].membership = m_seats[at].membership.known() ? m_seats[at].membership : shared;
    if (unnamed.size() + named.size() > 1) {
        for (Seat& seat : m_seats)
            seat.membership = unnamed.contains(seat.membership) ? shared : seat.membership;
    }
}

const Seating::Ranks* Seating::ranksOf(const Measurement& measurement) const
{
    const auto below = m_runs.upper_bound({measurement.source.file, measurement.source.line});
    if (below == m_runs.begin() || std::prev(below)->first.first != measurement.source.file)
        return nullptr;
    return &std::prev(below)->second;
}

std::optional<std::size_t> Seating::seatAt(const Measurement& measurement, const std::string& host,
                                           const NodeId& gpu) const
{
    if (const Ranks* ranks = ranksOf(measurement)) {
        const auto found = ranks->find({host, gpu});
        return found == ranks->end() ? std::nullopt : std::optional(found->second);
    }
    if (const auto own = m_byHost.find(host); own != m_byHost.end() && !gpu.empty()) {
        for (const std::size_t at : own->second) {
            if (m_seats[at].gpu == gpu)
                return at;
        }
    }
    return std::nullopt;
}

std::vector<std::size_t> Seating::runOf(const Measurement& measurement) const
{
    std::vector<std::size_t> members;
    if (const Ranks* ranks = ranksOf(measurement)) {
        for (const auto& [name, at] : *ranks)
            members.push_back(at);
        std::ranges::sort(members);
    }
    return members;
}

std::vector<const Seat*> Seating::seatsOf(const std::string& host) const
{
    std::vector<const Seat*> own;
    if (const auto found = m_byHost.find(spellingOfHost(host)); found != m_byHost.end()) {
        for (const std::size_t at : found->second)
            own.push_back(&m_seats[at]);
    }
    return own;
}

bool crossesRack(const Measurement& measurement)
{
    return measurement.test == TestKind::PeerToPeer;
}

} // namespace lanemap::racks
