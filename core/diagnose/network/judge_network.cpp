// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/judge_network.h"

#include "diagnose/network/fabric_rules.h"
#include "diagnose/network/network_verdict.h"
#include "diagnose/pairs/judge_flows.h"
#include "diagnose/racks/racks.h"
#include "model/cluster.h"
#include "model/host_names.h"
#include "model/text.h"

#include <algorithm>
#include <array>
#include <set>

namespace lanemap {
namespace {

/// Causes come before their effects, as among a machine's rules.
constexpr std::array fabricRuleOrder{
    fabric::judgeCableStates, fabric::judgeCableModes,  fabric::judgeCableCounters,
    fabric::judgeUplinks,     fabric::judgeHostCabling,
};

void addNamedMachines(const Network& network, std::vector<Snapshot>& machines)
{
    std::set<std::string_view> names;
    for (const Cable& cable : network.cables)
        names.insert({cable.a.machine, cable.b.machine});
    names.erase("");
    for (const Snapshot& member : machines)
        names.erase(member.machine.name);
    std::vector<std::string_view> missing(names.begin(), names.end());
    std::ranges::sort(missing, naturalLess);
    machines.reserve(machines.size() + missing.size());
    for (const std::string_view name : missing) {
        // A fabric by itself comes with an empty machine, which holds the count of its lines.
        const bool vacant
            = machines.size() == 1 && machines.front().machine.name.empty() && isOnlyNamed(machines.front());
        Snapshot& added = vacant ? machines.front() : machines.emplace_back();
        added.machine.name = name;
        added.machine.origin = network.origin == MachineOrigin::Simulated ? network.origin : MachineOrigin::Imported;
        added.headline = onlyNamedHeadline;
    }
    if (machines.size() > 1 && machines.front().machine.name.empty())
        machines.front().machine.name = unnamedHost;
}

} // namespace

bool judgeNetwork(Network& network, std::vector<Snapshot>& machines, const Policy& policy)
{
    network.domains.clear();
    const std::vector<fabric::CableReadings> readings = fabric::buildWiring(network, machines);
    buildNvLinkDomains(network, machines);
    addNamedMachines(network, machines);

    NetworkInquiry inquiry(network, machines, policy);
    if (!network.ports.empty() || !network.sweeps.empty()) {
        for (const auto rule : fabricRuleOrder)
            rule(inquiry, readings);
    }
    judgeRacks(inquiry);
    judgeFlows(inquiry);
    fabric::judgeAgainstBaseline(inquiry, readings);
    return concludeNetwork(inquiry, machines);
}

} // namespace lanemap
