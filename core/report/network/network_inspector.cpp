// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/network_inspector.h"

#include "model/cluster.h"
#include "report/network/network_wording.h"
#include "report/row_list.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

constexpr std::size_t mostInspectedOfAKind = 8;

Inspection inspectWhole(const NetworkOutline& outline)
{
    const Network& network = outline.network();
    RowList rows(networkTitle(network), {"derived"});
    rows.add("Holds", join(inventoryOf(outline), ", "));
    std::vector<std::string> tiers;
    for (const SwitchTier& tier : outline.tiers())
        tiers.push_back(countOfTier(tier.switches.size(), tier.level));
    if (const std::size_t leaves = outline.leafCount(); leaves > 0)
        tiers.push_back(countOfTier(leaves, 1));
    rows.add("Switches", join(tiers, ", "));
    rows.add("Most cables", toString(outline.usualMode()));
    for (const Standing standing : standingsByTrust()) {
        if (const std::size_t count = outline.tally().count(standing); count > 0)
            rows.add(capitalised(standingTitle(standing)), fmt::format("{}: {}", count, explainStanding(standing)));
    }
    std::map<std::string, std::size_t> states;
    for (const OutlinedHost& host : outline.hosts())
        ++states[hostStateText(host)];
    std::vector<std::string> hosts;
    for (const auto& [state, count] : states)
        hosts.push_back(withThousands(count) + ' ' + state);
    rows.add("Hosts", join(hosts, ", "));
    rows.add("Measured", network.measurements.empty() ? "" : largeCountOf(network.measurements.size(), "result"));
    return rows.take();
}

Inspection inspectCable(const NetworkOutline& outline, const Cable& cable)
{
    RowList rows(cable.kind == LinkKind::NvLink ? "NVLinks" : "Cable", cable.source);
    const LinkEvidence& evidence = cable.evidence;
    rows.derive("Standing", standingTitle(evidence.standing) + ": " + explainStanding(evidence.standing));
    rows.add("Runs as", modeText(cable));
    rows.derive("Should carry", evidence.designed ? toString(*evidence.designed) : "");
    const Measurement* result
        = evidence.telling ? outline.network().findMeasurement(evidence.telling->measurement) : nullptr;
    rows.add("Carried", carriedText(outline.network(), cable), result ? result->source : Source{"derived"});
    rows.derive("In the test", result ? testBetweenHosts(*result) : "");
    rows.derive("Blamed by", join(evidence.blamedBy, ", "));
    return rows.take();
}

Inspection inspectEnd(const NetworkOutline& outline, const Cable& cable, const CableEnd& end)
{
    if (!end.known())
        return {"The far end", {{"Place", "no source says where the cable leads"}}};
    RowList rows(endLabel(outline, end), cable.source);
    const OutlinedHost* host = outline.findHost(end.machine);
    rows.add("Place", host && host->tray ? placeOf(*host->tray) : "");
    rows.add("GUID", toString(end.guid));
    rows.add("Port", joinPresent({numberText(end.port), end.lid ? fmt::format("LID {}", *end.lid) : ""}, ", at "));
    rows.derive("Can run as", toString(end.ability));
    // The counters may come from another text than the cable.
    for (const auto& [name, count] : end.errors) {
        const auto grown = end.growth.find(name);
        const bool growing = grown != end.growth.end() && grown->second > 0;
        if (count > 0)
            rows.add(name, withThousands(count) + (growing ? ", lately " + withThousands(grown->second) + " more" : ""),
                     {});
    }
    if (cable.kind == LinkKind::Network && countersText(end.errors).empty())
        rows.add("Counters", end.countersRead ? "no errors" : "not read", {});
    return rows.take();
}

void addCableRow(RowList& rows, const NetworkOutline& outline, const Cable& cable, const std::string& label,
                 const CableEnd& far)
{
    // All of a tray's NVLinks lead to the same place.
    const std::string whereTo = cable.kind == LinkKind::NvLink ? "" : endLabel(outline, far);
    rows.add(label, joinPresent({whereTo, symptomOf(outline, cable), standingTitle(cable.evidence.standing)}, ", "),
             cable.source);
}

Inspection inspectSwitch(const NetworkOutline& outline, const OutlinedSwitch& entry)
{
    const Switch& self = *entry.self;
    RowList rows(entry.label, self.source);
    rows.derive("Kind", roleOf(self) + (self.inferred ? " (inferred)" : ""));
    rows.add("Description", self.name == entry.label ? "" : self.name);
    rows.add("GUID", toString(self.guid));
    rows.add("LID", numberText(self.lid));
    rows.add("Ports", numberText(self.portCount));
    for (const NvLinkDomain& domain : outline.network().domains) {
        if (domain.switchId == self.id) {
            rows.add("Cluster UUID", domain.clusterUuid);
            rows.add("Clique", domain.clique ? std::to_string(*domain.clique) : "");
            rows.add("Trays", std::to_string(domain.trays.size()));
        }
    }
    if (self.kind == SwitchKind::NvLink) {
        rows.derive("NVLinks", cablesText(entry.cables));
        return rows.take();
    }
    rows.derive("Cables", tallyText(entry.tally) + (self.everyCable ? "" : "; it may have more"));
    rows.derive("Uplinks", entry.uplinks.total() > 0 ? tallyText(entry.uplinks) : "");
    rows.add("Empty or down", self.downPorts.empty() ? "" : formatIndexList(self.downPorts));
    for (const Cable* cable : entry.cables)
        addCableRow(rows, outline, *cable, "Port " + numberText(nearEnd(*cable, self.id).port),
                    farEnd(*cable, self.id));
    return rows.take();
}

Inspection inspectHost(const NetworkOutline& outline, const OutlinedHost& host)
{
    RowList rows(host.name, {"derived"});
    rows.add("State", hostStateText(host));
    rows.add("Place", host.tray ? placeOf(*host.tray) : "");
    if (!host.onlyNamed()) {
        const Snapshot& machine = *host.machine;
        rows.add("Verdict", machine.cluster ? machine.cluster->ownHeadline : machine.headline);
        rows.add("Holds", join(inventoryOf(machine.machine), ", "));
    }
    for (const Cable* cable : host.cables) {
        const bool atA = cable->a.machine == host.name;
        const CableEnd& near = atA ? cable->a : cable->b;
        addCableRow(rows, outline, *cable,
                    isWholeTray(*cable)     ? "NVLinks"
                        : near.node.empty() ? "Adapter"
                                            : near.node.text(),
                    atA ? cable->b : cable->a);
    }
    return rows.take();
}

} // namespace

std::vector<Inspection> inspect(const NetworkOutline& outline, const NetworkItems& items)
{
    std::vector<Inspection> sections;
    const NetworkItems few = items.first(mostInspectedOfAKind);
    for (const LinkId& id : few.cables) {
        if (const Cable* cable = outline.findCable(id))
            sections.insert(sections.end(),
                            {inspectCable(outline, *cable), inspectEnd(outline, *cable, cable->a),
                             inspectEnd(outline, *cable, cable->b)});
    }
    for (const SwitchId& id : few.switches) {
        if (const OutlinedSwitch* entry = outline.findSwitch(id))
            sections.push_back(inspectSwitch(outline, *entry));
    }
    for (const std::string& name : few.hosts) {
        if (const OutlinedHost* host = outline.findHost(name))
            sections.push_back(inspectHost(outline, *host));
    }
    if (sections.empty())
        sections.push_back(inspectWhole(outline));
    return sections;
}

} // namespace lanemap
