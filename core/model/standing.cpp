// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/standing.h"

#include "model/fact_keys.h"
#include "model/route.h"

#include <algorithm>

namespace lanemap {
namespace {

/// The lower, the sooner a reader should hear of it.
int trustIn(Standing standing)
{
    switch (standing) {
    case Standing::Faulty:
        return 0;
    case Standing::Suspect:
        return 1;
    case Standing::Untested:
        return 2;
    case Standing::ReadsWell:
        return 3;
    case Standing::Limited:
        return 4;
    case Standing::Proven:
        break;
    }
    return 5;
}

bool joinsCpu(const Machine& machine, const Link& link)
{
    return machine.node(link.a).kind == NodeKind::Package || machine.node(link.b).kind == NodeKind::Package;
}

/// The coherent link to the CPU where there is one, else the PCIe link.
const Link* ownHostLink(const Machine& machine, const NodeId& device)
{
    for (const Link* link : machine.linksOf(device)) {
        if (isGpuInterconnect(link->kind) && joinsCpu(machine, *link))
            return link;
    }
    return machine.uplink(device);
}

/// As its own link stands, unless a link above it is blamed or has not carried its traffic.
Standing wayToHost(const Snapshot& snapshot, const NodeId& device)
{
    const Machine& machine = snapshot.machine;
    const Link* own = ownHostLink(machine, device);
    if (!own)
        return std::ranges::count(snapshot.hostTested, device) > 0 ? Standing::Proven : Standing::Untested;
    Standing standing = standingOf(snapshot, own->id);
    if (own->kind != LinkKind::Pcie)
        return standing;
    for (const Node* above : ancestors(machine, device)) {
        const Link* link = machine.uplink(above->id);
        if (!link || above->kind != NodeKind::PcieSwitch)
            break;
        const LinkEvidence& evidence = evidenceOf(snapshot, link->id);
        if (isBlamed(evidence.standing))
            standing = leastTrusted(standing, evidence.standing);
        else if (wasTested(standing) && !wasTested(evidence.standing))
            standing = evidenceOf(snapshot, own->id).readsWell ? Standing::ReadsWell : Standing::Untested;
    }
    return standing;
}

void tally(Coverage& coverage, Standing standing, const NodeId& device)
{
    if (isBlamed(standing)) {
        ++coverage.blamed;
    } else if (wasTested(standing)) {
        ++coverage.tested;
    } else {
        ++(standing == Standing::ReadsWell ? coverage.readWell : coverage.untested);
        if (std::ranges::count(coverage.left, device) == 0)
            coverage.left.push_back(device);
    }
}

} // namespace

const LinkEvidence& evidenceOf(const Snapshot& snapshot, const LinkId& link)
{
    static const LinkEvidence none;
    const auto found = snapshot.evidence.find(link);
    return found == snapshot.evidence.end() ? none : found->second;
}

Standing standingOf(const Snapshot& snapshot, const LinkId& link)
{
    return evidenceOf(snapshot, link).standing;
}

Standing standingOf(const Snapshot& snapshot, const NodeId& node)
{
    const Machine& machine = snapshot.machine;
    Standing standing = wayToHost(snapshot, node);
    for (const Link* link : machine.linksOf(node)) {
        if (isGpuInterconnect(link->kind))
            standing = leastTrusted(standing, standingOf(snapshot, link->id));
    }
    for (const Finding& finding : snapshot.findings) {
        if (isAlarm(finding) && std::ranges::count(finding.affects, node) > 0)
            standing
                = leastTrusted(standing, finding.severity == Severity::Fault ? Standing::Faulty : Standing::Suspect);
    }
    return standing;
}

std::string standingTitle(Standing standing)
{
    return standing == Standing::ReadsWell ? "reads well" : std::string(nameOf(standing));
}

Standing leastTrusted(Standing first, Standing second)
{
    return std::ranges::min(first, second, {}, trustIn);
}

bool isBlamed(Standing standing)
{
    return standing == Standing::Suspect || standing == Standing::Faulty;
}

bool wasTested(Standing standing)
{
    return standing == Standing::Proven || standing == Standing::Limited;
}

std::vector<Coverage> coverageOf(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    Coverage hosts{LinkRole::Host, "host link"};
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (!gpu->facts.holds(fact::onPackage))
            tally(hosts, wayToHost(snapshot, gpu->id), gpu->id);
    }
    Coverage fabric{LinkRole::Fabric};
    for (const Link& link : machine.links()) {
        if (!isGpuInterconnect(link.kind) || joinsCpu(machine, link) || link.facts.holds(fact::reachOnly))
            continue;
        if (const Node& end = machine.node(link.a); end.kind == NodeKind::Gpu) {
            fabric.noun = link.kind == LinkKind::Xgmi ? "xGMI link" : "NVLink";
            tally(fabric, standingOf(snapshot, link.id), end.id);
        }
    }
    Coverage adapters{LinkRole::Adapter, "HCA link"};
    for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
        if (const Link* link = machine.uplink(hca->id))
            tally(adapters, standingOf(snapshot, link->id), hca->id);
    }
    std::vector<Coverage> all{std::move(hosts), std::move(fabric), std::move(adapters)};
    std::erase_if(all, [](const Coverage& coverage) { return coverage.total() == 0; });
    return all;
}

} // namespace lanemap
