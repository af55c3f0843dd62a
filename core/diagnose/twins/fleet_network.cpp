// SPDX-License-Identifier: GPL-3.0-or-later
// A fleet together with what lies between its nodes.
#include "diagnose/network/judge_network.h"
#include "diagnose/pairs/judge_flows.h"
#include "diagnose/twins/fleet.h"
#include "model/cluster.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

void concludeWithNetwork(Fleet& fleet)
{
    const Network& network = *fleet.network;
    const Verdict worse = fleet.nodes.empty() ? network.verdict : worseOf(fleet.verdict, network.verdict);
    const bool networkLeads = worse == network.verdict && worse != Verdict::Ok;
    if (fleet.nodes.empty())
        fleet.headline = network.headline;
    else if (networkLeads && fleet.verdict == Verdict::Ok)
        fleet.headline
            = fmt::format("{} No fault shows inside the {}.", network.headline, countOf(fleet.nodes.size(), "node"));
    else if (networkLeads)
        fleet.headline = network.headline + ' ' + fleet.headline;
    else
        fleet.headline += ' ' + network.headline;
    fleet.verdict = worse;
}

} // namespace

bool mayBeTray(const Snapshot& snapshot)
{
    const auto isSeated = [](const Facts& facts) {
        return !isAllZeros(facts.get(fact::fabricCluster).value_or(""))
            || !isAllZeros(facts.get(fact::rackSerial).value_or(""));
    };
    return isSeated(snapshot.machine.facts)
        || std::ranges::any_of(snapshot.machine.nodesOf(NodeKind::Gpu),
                               [&](const Node* gpu) { return isSeated(gpu->facts); });
}

std::shared_ptr<const Network> networkEvidenceIn(const Snapshot& snapshot)
{
    if (!snapshot.network)
        return nullptr;
    Network network = *snapshot.network;
    for (const Snapshot* member : membersOf(snapshot)) {
        for (const Notice& notice : member->notices) {
            if (isOnlyNamed(*member) && (notice.kind == NoticeKind::Unread || notice.kind == NoticeKind::Incomplete))
                network.notices.push_back(notice);
        }
    }
    return std::make_shared<const Network>(std::move(network));
}

Fleet judgeFleet(FleetEvidence evidence)
{
    if (!evidence.network && evidence.machines.size() < 2)
        return analyseFleet(std::move(evidence.nodes));
    std::map<std::string, NodeSummary*> rows;
    for (NodeSummary& node : evidence.nodes)
        rows[node.name] = &node;
    std::map<std::string, std::vector<Finding>> ownFindings;
    for (Snapshot& machine : evidence.machines) {
        const NodeSummary& row = *rows.at(machine.machine.name);
        machine.verdict = row.verdict;
        machine.headline = row.headline;
        ownFindings[row.name] = machine.findings;
    }

    Network network = evidence.network ? *evidence.network : Network();
    const bool judged = judgeNetwork(network, evidence.machines, evidence.policy);
    const auto untested = hostsLeftUntested(network);
    for (const Snapshot& machine : evidence.machines) {
        const std::string& name = machine.machine.name;
        const auto own = ownFindings.find(name);
        std::ranges::copy_if(machine.findings, std::back_inserter(network.findings), [&](const Finding& finding) {
            return own == ownFindings.end() || std::ranges::count(own->second, finding) == 0;
        });
        if (own == ownFindings.end())
            continue;
        NodeSummary& row = *rows.at(name);
        const std::string file = row.file;
        row = summarise(machine);
        row.file = file;
        // An adapter that is known to be cut off has been judged.
        if (untested.contains(name) && std::ranges::count(row.findings, nameOf(Rule::PortCutOff), &Finding::rule) == 0)
            markUnfinished(row, untested.at(name));
    }
    std::ranges::stable_partition(network.findings,
                                  [&](const Finding& finding) { return finding.summary == network.headline; });
    sortGravestFirst(network.findings);

    Fleet fleet = analyseFleet(std::move(evidence.nodes));
    if (judged || (evidence.network && fleet.nodes.empty())) {
        fleet.network = std::make_shared<const Network>(std::move(network));
        concludeWithNetwork(fleet);
    }
    return fleet;
}

} // namespace lanemap
