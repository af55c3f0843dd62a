// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "model/network.h"

#include <algorithm>

namespace lanemap {

Snapshot clusterOf(std::vector<Snapshot> machines)
{
    std::vector<std::shared_ptr<const Network>> networks;
    networks.reserve(machines.size());
    for (Snapshot& machine : machines)
        networks.push_back(std::move(machine.network));
    Snapshot top = std::move(machines.at(0));
    machines.erase(machines.begin());
    top.network = unionOf(std::move(networks));
    top.cluster = machines.empty() && !top.network
        ? nullptr
        : std::make_shared<const Cluster>(Cluster{std::move(machines), top.verdict, top.headline});
    return top;
}

std::vector<Snapshot> machinesOf(Snapshot snapshot)
{
    const auto cluster = std::move(snapshot.cluster);
    if (cluster) {
        snapshot.verdict = cluster->ownVerdict;
        snapshot.headline = cluster->ownHeadline;
    }
    std::vector<Snapshot> machines;
    machines.push_back(std::move(snapshot));
    if (cluster)
        machines.insert(machines.end(), cluster->others.begin(), cluster->others.end());
    return machines;
}

bool isOnlyNamed(const Snapshot& machine)
{
    return machine.machine.nodes().empty() && machine.measurements.empty() && machine.events.empty();
}

std::vector<const Snapshot*> membersOf(const Snapshot& snapshot)
{
    std::vector<const Snapshot*> members{&snapshot};
    if (snapshot.cluster) {
        for (const Snapshot& other : snapshot.cluster->others)
            members.push_back(&other);
    }
    std::ranges::stable_sort(members, naturalLess,
                             [](const Snapshot* member) -> std::string_view { return member->machine.name; });
    return members;
}

std::vector<Finding> allFindings(const Snapshot& snapshot)
{
    std::vector<Finding> findings = snapshot.findings;
    if (!snapshot.cluster)
        return findings;
    if (snapshot.network)
        findings.insert(findings.begin(), snapshot.network->findings.begin(), snapshot.network->findings.end());
    for (const Snapshot* member : membersOf(snapshot)) {
        if (member != &snapshot)
            findings.insert(findings.end(), member->findings.begin(), member->findings.end());
    }
    sortGravestFirst(findings);
    const auto leading = std::ranges::find(findings, snapshot.headline, &Finding::summary);
    if (snapshot.network && leading != findings.end() && isAlarm(*leading))
        std::rotate(findings.begin(), leading, leading + 1);
    return findings;
}

} // namespace lanemap
