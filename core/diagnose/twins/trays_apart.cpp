// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/policy.h"
#include "diagnose/racks/racks.h"
#include "diagnose/twins/outliers.h"

#include <algorithm>

namespace lanemap {

void findTraysApart(std::vector<NodeSummary>& nodes)
{
    std::vector<Snapshot> trays;
    std::map<std::string, NodeSummary*> byName;
    for (NodeSummary& node : nodes) {
        if (node.tray && byName.emplace(node.name, &node).second)
            trays.emplace_back(*node.tray).machine.name = node.name;
    }
    for (Finding& finding : cliqueFindingsOf(std::move(trays))) {
        NodeSummary& node = *byName.at(finding.machine);
        // A tray that is split in itself has said so.
        if (std::ranges::count(node.findings, finding.rule, &Finding::rule) == 0
            && !acceptanceOf(node.tray->policy, node.tray->machine, finding))
            flagNode(node, std::move(finding));
    }
}

} // namespace lanemap
