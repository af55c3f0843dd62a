// SPDX-License-Identifier: GPL-3.0-or-later
// A fleet keeps no whole snapshots, so its cliques are judged from outlines.
#include "diagnose/racks/rack_inquiry.h"
#include "diagnose/racks/racks.h"
#include "model/rack_facts.h"

#include <set>
#include <utility>

namespace lanemap {
namespace {

Facts placeAndCliqueOf(const Facts& facts)
{
    Facts kept;
    for (const char* name : {fact::rackSerial.name, fact::trayIndex.name, fact::traySlot.name, fact::fabricCluster.name,
                             fact::fabricClique.name, fact::withoutCluster.name, fact::fabricRegistered.name}) {
        if (const auto found = facts.entries().find(name); found != facts.entries().end())
            kept.entries().insert(*found);
    }
    return kept;
}

} // namespace

std::shared_ptr<const Snapshot> outlineOfTray(const Snapshot& machine)
{
    const auto isOfRack = [](const Facts& facts) {
        return facts.get(fact::rackSerial) || facts.get(fact::fabricCluster) || facts.holds(fact::withoutCluster);
    };
    Snapshot tray{.policy = {.accepted = machine.policy.accepted}};
    tray.machine.facts = placeAndCliqueOf(machine.machine.facts);
    for (const Node* gpu : machine.machine.nodesOf(NodeKind::Gpu)) {
        if (isOfRack(gpu->facts)) {
            tray.machine.addNode({.id = gpu->id,
                                  .kind = NodeKind::Gpu,
                                  .pci = gpu->pci,
                                  .index = gpu->index,
                                  .facts = placeAndCliqueOf(gpu->facts)});
        }
    }
    if (tray.machine.nodes().empty() && !isOfRack(tray.machine.facts))
        return nullptr;
    return std::make_shared<const Snapshot>(std::move(tray));
}

std::vector<Finding> cliqueFindingsOf(std::vector<Snapshot> trays)
{
    Network network;
    buildNvLinkDomains(network, trays);
    if (network.domains.empty())
        return {};
    const Policy policy;
    NetworkInquiry inquiry(network, trays, policy);
    racks::RackInquiry rack(inquiry);
    racks::judgeCliques(rack);
    std::vector<Finding> findings;
    for (Finding& finding : inquiry.findings) {
        std::set<std::string> hosts{finding.machine};
        for (const LinkId& cable : std::exchange(finding.cables, {}))
            hosts.insert(network.findCable(cable)->a.machine);
        hosts.erase("");
        for (const std::string& host : hosts)
            findings.emplace_back(finding).machine = host;
    }
    return findings;
}

} // namespace lanemap
