// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/flow_findings.h"
#include "diagnose/twins/outliers.h"

namespace lanemap {

void findSlowPorts(const std::vector<NetworkResult>& results, std::vector<NodeSummary>& nodes)
{
    std::vector<PairFlow> flows;
    flows.reserve(results.size());
    for (const NetworkResult& result : results)
        flows.push_back({.result = result});
    Network unknown;
    const Policy policy;
    PairMap map(unknown, {});
    const FlowSurvey survey(map, std::move(flows), policy);
    NetworkInquiry inquiry(unknown, {}, policy);
    reportFlowBlame(inquiry, survey, blameFlows(survey));

    std::map<std::string, NodeSummary*> byName;
    for (NodeSummary& node : nodes)
        byName.emplace(node.name, &node);
    for (Finding& finding : inquiry.findings) {
        const std::string host = std::exchange(finding.machine, {});
        if (const auto node = byName.find(host); node != byName.end())
            flagNode(*node->second, std::move(finding));
    }
}

} // namespace lanemap
