// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/inquiry.h"
#include "diagnose/policy.h"
#include "diagnose/racks/racks.h"
#include "diagnose/racks/seat_words.h"
#include "hardware/domain_rate.h"
#include "model/rack_facts.h"
#include "model/standing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace lanemap {
namespace racks {
namespace {

std::optional<int> smallNumberOf(const Facts& facts, fact::Count key)
{
    const auto number = facts.get(key);
    return number >= 0 && number < wholeNumberLimit ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

NvLinkDomain domainOf(const Membership& membership, const Seats& seats)
{
    NvLinkDomain domain{.clusterUuid = membership.cluster};
    if (membership.clique)
        domain.clique = static_cast<std::uint64_t>(*membership.clique);
    std::set<std::string> racks;
    for (const Seats& tray : byTray(seats)) {
        if (tray.front()->host.empty())
            continue;
        const Seat& placed = bestPlaced(tray);
        domain.trays.push_back(
            {placed.host, smallNumberOf(placed.facts, fact::trayIndex), smallNumberOf(placed.facts, fact::traySlot)});
        if (!placed.rack.empty())
            racks.insert(placed.rack);
    }
    domain.rack = joinProse({racks.begin(), racks.end()});
    std::ranges::stable_sort(domain.trays, {}, [](const Tray& tray) {
        return std::pair(tray.slot.value_or(wholeNumberLimit), tray.index.value_or(wholeNumberLimit));
    });
    return domain;
}

std::string nameOfDomain(const NvLinkDomain& domain, const std::string& numbered)
{
    std::string name = numbered;
    if (!domain.rack.empty())
        name = (contains(domain.rack, " ") ? "racks " : "rack ") + domain.rack;
    else if (!domain.clusterUuid.empty())
        name = "NVLink domain " + domain.clusterUuid.substr(0, domain.clusterUuid.find('-'));
    return domain.clique ? fmt::format("{}, clique {}", name, *domain.clique) : name;
}

Cable cableOf(const Seat& seat, const Switch& hub)
{
    Cable cable{.id = seat.cableId(),
                .kind = LinkKind::NvLink,
                .a = {.machine = seat.host, .node = seat.gpu, .name = seatName(seat)},
                .b = {.switchId = hub.id, .name = hub.name},
                .count = smallNumberOf(seat.facts, fact::nvlinksActive),
                .inferred = true,
                .source = seat.source};
    if (const auto expected
        = seat.model ? expectedDomainRate(*seat.model, {.test = TestKind::PeerToPeer}) : std::nullopt)
        cable.evidence.designed = expected->typical;
    return cable;
}

/// The tray's own NVLinks are this cable, seen from one end.
void inheritEvidence(Cable& cable, const Seat& seat, Snapshot& machine)
{
    constexpr std::array ofFabric{Rule::FabricManager, Rule::FabricDegraded, Rule::NvLinkDown, Rule::NvLinkErrors};
    LinkEvidence& evidence = cable.evidence;
    std::vector<LinkId> links;
    std::optional<Standing> least;
    for (const Link* link : seat.node ? machine.machine.linksOf(seat.gpu) : std::vector<const Link*>()) {
        if (link->kind != LinkKind::NvLink)
            continue;
        const LinkEvidence& own = evidenceOf(machine, link->id);
        evidence.readsWell = own.readsWell && (links.empty() || evidence.readsWell);
        links.push_back(link->id);
        // A blame is taken from its finding, below.
        if (!isBlamed(own.standing))
            least = leastTrusted(least.value_or(own.standing), own.standing);
    }
    evidence.standing = least.value_or(Standing::Untested);
    for (Finding& finding : machine.findings) {
        const bool affected = finding.affects.empty() || std::ranges::count(finding.affects, seat.gpu) > 0;
        const bool ofState = std::ranges::count(ofFabric, finding.rule, [](Rule rule) { return nameOf(rule); }) > 0;
        const bool suspected = std::ranges::find_first_of(finding.suspects, links) != finding.suspects.end();
        if (finding.severity == Severity::Note || !affected || !(ofState || suspected))
            continue;
        const bool seen = finding.seen || (ofState && (!finding.affects.empty() || seat.gpu.empty()));
        evidence.standing = leastTrusted(evidence.standing, seen ? Standing::Faulty : Standing::Suspect);
        appendOnce(evidence.blamedBy, finding.rule);
        appendOnce(finding.cables, cable.id);
    }
}

/// Servers that each have an NVLink fabric of their own are no rack.
bool joinsTrays(const Seating& seating)
{
    std::map<std::string, std::string_view> firstHosts;
    const auto isShared = [&](const std::string& key, const Seat& seat) {
        return !key.empty() && firstHosts.emplace(key, seat.host).first->second != seat.host;
    };
    return !seating.teams().empty() || std::ranges::any_of(seating.seats(), [&](const Seat& seat) {
        return isShared(seat.rack, seat) || isShared(seat.membership.cluster, seat);
    });
}

} // namespace
} // namespace racks

void buildNvLinkDomains(Network& network, std::span<Snapshot> machines)
{
    const racks::Seating seating(network, machines);
    if (!racks::joinsTrays(seating) && std::ranges::none_of(network.measurements, racks::crossesRack))
        return;
    std::map<racks::Membership, racks::Seats> members;
    for (const racks::Seat& seat : seating.seats())
        members[seat.membership].push_back(&seat);
    std::set<std::string> names;
    std::size_t number = 0;
    for (const auto& [membership, seats] : members) {
        NvLinkDomain domain = racks::domainOf(membership, seats);
        domain.switchId = SwitchId(fmt::format("nvlink{}", number++));
        Switch hub{.id = domain.switchId,
                   .kind = SwitchKind::NvLink,
                   .name = racks::nameOfDomain(domain, "NVLink domain"),
                   .tier = 1,
                   .inferred = true,
                   .source = seats.front()->source};
        if (!names.insert(hub.name).second)
            hub.name += fmt::format(" ({})", number);
        for (const racks::Seat* seat : seats) {
            Cable& cable = network.cables.emplace_back(racks::cableOf(*seat, hub));
            if (!seat->machine)
                continue;
            Snapshot& machine = machines[static_cast<std::size_t>(seat->machine - machines.data())];
            machine.machine.name = seat->host;
            racks::inheritEvidence(cable, *seat, machine);
        }
        network.switches.push_back(std::move(hub));
        network.domains.push_back(std::move(domain));
    }
}

} // namespace lanemap
