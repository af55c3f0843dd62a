// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"
#include "model/text.h"

#include <fmt/format.h>

#include <cctype>
#include <set>

namespace lanemap::fabric {
namespace {

constexpr std::size_t mostHostsSingly = 4;

/// An adapter's port by the name that every twin gives it: "mlx5_3", "HCA-1 port 2".
using Rail = std::string;
using HostCables = std::map<Rail, const Cable*>;

std::string withoutDigits(std::string text)
{
    std::erase_if(text, [](unsigned char character) { return std::isdigit(character) != 0; });
    return text;
}

std::map<std::string, HostCables> cablesByHost(const NetworkInquiry& inquiry, AllReadings readings)
{
    std::map<std::string, HostCables> hosts;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const Cable& cable = inquiry.network.cables[at];
        const std::string& adapter = readings[at].a.calledOnFabric.text();
        if (!adapter.empty() && cable.b.isSwitch())
            hosts[cable.a.machine][cable.a.port > 1 ? fmt::format("{} port {}", adapter, *cable.a.port) : adapter]
                = &cable;
    }
    return hosts;
}

std::string hostsInWords(std::vector<std::string> hosts)
{
    std::ranges::sort(hosts, naturalLess);
    return firstFewOf(std::move(hosts));
}

/// Which rail each leaf serves, where nearly all its hosts agree. Hosts that name their adapters in another style
/// are counted apart.
class RailMap {
public:
    explicit RailMap(const std::map<std::string, HostCables>& hosts)
    {
        constexpr std::size_t fewestToAgree = 3;
        std::map<Place, std::map<Rail, std::size_t>> votes;
        for (const auto& [host, cables] : hosts) {
            for (const auto& [rail, cable] : cables)
                votes[placeOf(rail, *cable)][rail] += cables.size() > 1 ? 1U : 0U;
        }
        for (const auto& [place, tally] : votes) {
            std::size_t all = 0;
            for (const auto& [rail, count] : tally)
                all += count;
            const auto& [rail, count]
                = *std::ranges::max_element(tally, {}, [](const auto& vote) { return vote.second; });
            if (count >= fewestToAgree && 4 * count >= 3 * all) {
                m_rails[place] = rail;
                m_served.insert(rail);
            }
        }
    }

    /// The rail of the leaf that this cable is in, if that is another one and its own has leaves too.
    const Rail* strayInto(const Rail& rail, const Cable& cable) const
    {
        const auto leaf = m_rails.find(placeOf(rail, cable));
        return leaf != m_rails.end() && leaf->second != rail && m_served.contains(rail) ? &leaf->second : nullptr;
    }
    bool hasRails() const { return m_served.size() > 1; }

private:
    using Place = std::pair<SwitchId, std::string>;
    static Place placeOf(const Rail& rail, const Cable& cable)
    {
        return {cable.b.switchId, withoutDigits(rail.substr(0, rail.find(' ')))};
    }

    std::map<Place, Rail> m_rails;
    std::set<Rail> m_served;
};

void judgeRails(NetworkInquiry& inquiry, const std::map<std::string, HostCables>& hosts)
{
    const RailMap rails(hosts);
    for (const auto& [host, cables] : hosts) {
        std::vector<const Cable*> strays;
        std::map<Rail, Rail> wrong;
        std::vector<std::string> clauses;
        for (const auto& [rail, cable] : cables) {
            if (const Rail* other = cables.size() > 1 ? rails.strayInto(rail, *cable) : nullptr) {
                strays.push_back(cable);
                wrong[rail] = *other;
                clauses.push_back(
                    fmt::format("{} is in {}, where the other hosts have {}", rail, cable->b.name, *other));
            }
        }
        // A host whose adapters are merely numbered otherwise has a name that no rail has, or is shifted throughout.
        const bool permuted
            = std::ranges::all_of(wrong, [&](const auto& entry) { return cables.contains(entry.second); });
        if (strays.empty() || !permuted)
            continue;
        const bool swapped = wrong.size() == 2 && wrong.begin()->second == wrong.rbegin()->first;
        Finding& finding = inquiry.report(
            Rule::WrongRail, Severity::Warning,
            swapped ? fmt::format("{} is cabled to the wrong rails: {} and {} are swapped, between {} and {}.", host,
                                  wrong.begin()->first, wrong.rbegin()->first, endTitle(strays.front()->b),
                                  endTitle(strays.back()->b))
                    : fmt::format("{} is cabled to the wrong rail: {}.", host, join(clauses, "; ")),
            strays);
        finding.evidence.emplace_back("Its traffic on that rail takes a detour over the spines. The rails are inferred "
                                      "from the names that the hosts give their adapters.");
        finding.next
            = {swapped ? "Unless this host numbers its adapters otherwise, exchange the two cables."
                       : "Unless this host numbers its adapters otherwise, move the cable to its rail's leaf."};
    }
    if (rails.hasRails())
        inquiry.grounds.emplace_back("every host is on its rails");
}

/// Hosts with like names and the same adapters.
struct HostKind {
    std::vector<std::string> hosts;
    std::set<SwitchId> leaves;
};
using HostKinds = std::map<std::set<Rail>, HostKind>;

/// The commonest kind that has all these adapters and a few more, if it is so common that these look incomplete.
const HostKinds::value_type* fullerKindThan(const HostKinds::value_type& own, const HostKinds& kinds)
{
    const auto& [rails, kind] = own;
    const HostKinds::value_type* fuller = nullptr;
    for (const auto& other : kinds) {
        const std::size_t twins = other.second.hosts.size();
        if (other.first.size() <= rails.size() || !std::ranges::includes(other.first, rails))
            continue;
        const bool nearlyWhole
            = 2 * rails.size() > other.first.size() && twins >= std::max<std::size_t>(2, kind.hosts.size());
        const bool amongThem = 2 * rails.size() == other.first.size() && twins >= 3 * kind.hosts.size()
            && std::ranges::includes(other.second.leaves, kind.leaves);
        if ((nearlyWhole || amongThem) && (!fuller || twins > fuller->second.hosts.size()))
            fuller = &other;
    }
    return fuller;
}

/// Where adapters with no host's name are plugged in. One of them may be what a host seems to lack.
class NamelessAdapters {
public:
    NamelessAdapters(const Network& network, const std::map<std::string, HostCables>& hosts) : m_hosts(hosts)
    {
        for (const Cable& cable : network.cables) {
            if (cable.b.isSwitch() && cable.a.known() && !cable.a.isSwitch() && cable.a.machine.empty())
                ++m_counts[cable.b.switchId];
        }
        for (const auto& [host, cables] : hosts) {
            for (const auto& [rail, cable] : cables)
                m_neighbours[cable->b.switchId].push_back(&cables);
        }
    }

    /// Whether the leaf in which its neighbours have this rail holds more of them than its other leaves do. A host that
    /// has named none of its adapters adds one to every leaf.
    bool mayInclude(const std::string& host, const Rail& rail) const
    {
        const HostCables& own = m_hosts.at(host);
        const auto& neighbours = m_neighbours.at(own.begin()->second->b.switchId);
        const auto whole
            = std::ranges::find_if(neighbours, [&](const HostCables* other) { return other->contains(rail); });
        if (whole == neighbours.end())
            return false;
        const SwitchId& leaf = (*whole)->at(rail)->b.switchId;
        return std::ranges::any_of(own, [&](const auto& entry) {
            const SwitchId& other = entry.second->b.switchId;
            return countAt(leaf) > (other == leaf ? 0 : countAt(other));
        });
    }

private:
    std::size_t countAt(const SwitchId& leaf) const
    {
        const auto found = m_counts.find(leaf);
        return found == m_counts.end() ? 0 : found->second;
    }

    const std::map<std::string, HostCables>& m_hosts;
    std::map<SwitchId, std::size_t> m_counts;
    std::map<SwitchId, std::vector<const HostCables*>> m_neighbours;
};

void reportNameless(NetworkInquiry& inquiry, const std::vector<std::string>& hosts, const std::vector<Rail>& missing)
{
    Finding& finding = inquiry.report(
        Rule::CableLost, Severity::Note,
        fmt::format("{} {} no link at {}, unless it is one of the adapters in that leaf that name no host.",
                    hostsInWords(hosts), byNumber(hosts, "has", "have"), joinProse(missing)));
    finding.next = {fmt::format("Add the ports' GUIDs and states, from {}:", hosts.front()), commandStep("ibstat")};
    inquiry.doubt(finding.summary);
}

void reportLacking(NetworkInquiry& inquiry, const std::vector<std::string>& hosts, const std::vector<Rail>& missing,
                   std::size_t twins)
{
    Finding& finding
        = inquiry.report(Rule::CableLost, Severity::Warning,
                         fmt::format("{} {} no link at {}, where {} have one.", hostsInWords(hosts),
                                     byNumber(hosts, "has", "have"), joinProse(missing), countOf(twins, "like host")));
    finding.evidence
        = {hosts.size() > mostHostsSingly
               ? "So many at once point to a leaf that is off, or that has lost all its uplinks."
               : "A dead cable or adapter is not listed at all, so this is inferred from the other hosts."};
    finding.next = {fmt::format("See the port's state on {}:", hosts.front()), commandStep("ibstat")};
    const Snapshot* host = hosts.size() == 1 ? inquiry.findMachine(hosts.front()) : nullptr;
    if (!host)
        return;
    finding.machine = host->machine.name;
    for (const Rail& rail : missing) {
        if (const NodeId adapter(rail.substr(0, rail.find(' '))); host->machine.findNode(adapter))
            finding.affects.push_back(adapter);
    }
}

void judgeLacking(NetworkInquiry& inquiry, const std::map<std::string, HostCables>& hosts)
{
    constexpr std::size_t mostKinds = 200;
    const NamelessAdapters nameless(inquiry.network, hosts);
    std::map<std::string, HostKinds> byNaming;
    for (const auto& [host, cables] : hosts) {
        std::set<Rail> rails;
        for (const auto& [rail, cable] : cables)
            rails.insert(rail);
        HostKind& kind = byNaming[withoutDigits(host.substr(0, host.find('.')))][rails];
        kind.hosts.push_back(host);
        for (const auto& [rail, cable] : cables)
            kind.leaves.insert(cable->b.switchId);
    }
    for (const auto& [naming, kinds] : byNaming) {
        for (const auto& own : kinds) {
            const auto* fuller = kinds.size() <= mostKinds ? fullerKindThan(own, kinds) : nullptr;
            if (!fuller)
                continue;
            std::vector<Rail> missing;
            std::ranges::set_difference(fuller->first, own.first, std::back_inserter(missing));
            std::vector<std::string> lacking;
            std::vector<std::string> doubtful;
            for (const std::string& host : own.second.hosts) {
                const auto mayBeThere = [&](const Rail& rail) { return nameless.mayInclude(host, rail); };
                (std::ranges::all_of(missing, mayBeThere) ? doubtful : lacking).push_back(host);
            }
            if (!doubtful.empty())
                reportNameless(inquiry, doubtful, missing);
            if (lacking.size() > mostHostsSingly) {
                reportLacking(inquiry, lacking, missing, fuller->second.hosts.size());
                continue;
            }
            for (const std::string& host : lacking)
                reportLacking(inquiry, {host}, missing, fuller->second.hosts.size());
        }
    }
}

} // namespace

void judgeHostCabling(NetworkInquiry& inquiry, AllReadings readings)
{
    const std::map<std::string, HostCables> hosts = cablesByHost(inquiry, readings);
    if (listsWholeFabric(inquiry.network))
        judgeLacking(inquiry, hosts);
    judgeRails(inquiry, hosts);
}

} // namespace lanemap::fabric
