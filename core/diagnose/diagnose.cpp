// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"

#include "diagnose/like_runs.h"
#include "diagnose/locate/locate.h"
#include "diagnose/rules/rules.h"
#include "diagnose/twins/fleet.h"
#include "diagnose/verdict.h"
#include "model/cluster.h"

namespace lanemap {
namespace {

/// Causes come before their effects: a rule stays silent on what an earlier one has explained, and among
/// findings of one severity the first makes the headline.
constexpr std::array ruleOrder{
    rules::notices,        rules::unreadComplaints,  rules::impossibleRates,
    rules::lostGpus,       rules::deviceCounts,      rules::gpuHealth,
    rules::fabricManager,  rules::nvlinks,           rules::xgmiLinks,
    rules::failedTests,    rules::rdmaFailures,      rules::skippedTests,
    locateSlowLinks,       rules::pcieLinks,         rules::kernelEvents,
    rules::standingErrors, rules::grownErrors,       rules::acsRedirect,
    rules::iommu,          rules::peerAccess,        rules::peerAgainstHost,
    rules::ports,          rules::portsAgainstSlots, rules::distantAdapters,
    rules::farPairs,       rules::memlock,           rules::gpuDirect,
    rules::hostMemory,     rules::slowTogether,      rules::unreportedXgmiRate,
    rules::collectives,    rules::loneHostCopies,    rules::loneNetworkRates,
    rules::sweeps,         rules::baseline,          rules::cubeMesh,
    rules::crawlingPeers,  rules::unevenDirections,  rules::unevenRuns,
    rules::disputedStates, rules::runSettings,       rules::peerRoutes,
    rules::sharedUplinks,
};

/// Numbers shift when a device vanishes, so an alarm also says where its devices are.
void identifyDevices(const Machine& machine, Finding& finding)
{
    constexpr std::size_t mostIdentified = 4;
    if (finding.severity == Severity::Note
        || (finding.affects.size() > mostIdentified && finding.severity != Severity::Fault))
        return;
    std::vector<std::string> identities;
    for (const NodeId& id : finding.affects) {
        if (const Node* node = machine.findNode(id))
            identities.push_back(identityOf(*node));
    }
    std::erase(identities, "");
    if (!identities.empty())
        finding.evidence.push_back(join(identities, " "));
}

/// `fromTwins` are findings that only the other machines of a cluster could give.
void diagnoseMachine(Snapshot& snapshot, const std::vector<Finding>& fromTwins = {})
{
    Inquiry inquiry(snapshot);
    for (const auto rule : ruleOrder)
        rule(inquiry);

    snapshot.findings.assign(std::move_iterator(inquiry.findings.begin()), std::move_iterator(inquiry.findings.end()));
    snapshot.findings.insert(snapshot.findings.end(), fromTwins.begin(), fromTwins.end());
    for (Finding& finding : snapshot.findings) {
        identifyDevices(snapshot.machine, finding);
        const AcceptedFinding* acceptance = acceptanceOf(snapshot.policy, snapshot.machine, finding);
        finding.accepted = acceptance && finding.severity != Severity::Note;
        if (finding.accepted && !acceptance->reason.empty())
            finding.evidence.push_back(asSentence("Accepted by this site: " + acceptance->reason));
    }
    sortGravestFirst(snapshot.findings);
    snapshot.unchecked = std::move(inquiry.unchecked);

    for (Measurement& measurement : snapshot.measurements)
        measurement.expected.reset();
    for (const auto* readings : {&inquiry.readings, &std::as_const(inquiry.setAside)}) {
        for (const Reading& reading : *readings) {
            const auto index = static_cast<std::size_t>(reading.measurement - snapshot.measurements.data());
            if (reading.expected && reading.large)
                snapshot.measurements[index].expected = reading.expected->typical;
        }
    }
    settleStandings(snapshot, inquiry);
    conclude(snapshot, inquiry);
}

void compareTwins(std::vector<Snapshot>& machines)
{
    std::vector<NodeSummary> summaries;
    std::map<std::string, Snapshot*> byName;
    LikeCollectives collectives;
    for (Snapshot& machine : machines) {
        collectives.add(machine);
        summaries.push_back(summarise(machine));
        summaries.back().findings.clear();
        byName[machine.machine.name] = &machine;
    }
    // Of two that differ, neither is the odd one. Counting both twice holds the lesser to the better, as a warning.
    const bool pair = summaries.size() == 2;
    if (pair)
        std::ranges::copy(std::vector(summaries), std::back_inserter(summaries));
    for (NodeSummary& node : analyseFleet(std::move(summaries)).nodes) {
        auto entry = byName.extract(node.name);
        if (!entry)
            continue;
        Snapshot& machine = *entry.mapped();
        for (Finding& finding : node.findings)
            finding.severity = pair ? std::min(finding.severity, Severity::Warning) : finding.severity;
        // A paste that was cut short has not lost the GPUs that it leaves out.
        if (!machine.machine.facts.holds(fact::allGpusListed) && !node.allDevicesListed)
            std::erase_if(node.findings,
                          [](const Finding& finding) { return finding.rule == nameOf(Rule::FleetMissingDevice); });
        const auto uneven = collectives.unevenIn(machine);
        if (!uneven.empty() && std::ranges::count(machine.findings, nameOf(Rule::UnevenRuns), &Finding::rule) == 0)
            node.findings.push_back(unevenRunFinding(machine.machine, uneven.front()));
        if (!node.findings.empty())
            diagnoseMachine(machine, node.findings);
    }
}

/// Among machines, one that could not be judged must not hide another's warning.
int urgencyOf(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Fault:
        return 3;
    case Verdict::Warning:
        return 2;
    case Verdict::Unknown:
        return 1;
    case Verdict::Ok:
        break;
    }
    return 0;
}

bool isUntold(const Snapshot& machine)
{
    return isOnlyNamed(machine) && machine.findings.empty();
}

std::string clusterHeadline(const std::vector<Snapshot>& machines, const Snapshot& worst)
{
    const auto alike = static_cast<std::size_t>(std::ranges::count(machines, worst.verdict, &Snapshot::verdict));
    if (std::ranges::count_if(machines, isUntold) + 1 >= std::ssize(machines))
        return worst.headline;
    const std::string all = machines.size() == 2 ? "both" : fmt::format("all {}", machines.size());
    if (std::ranges::count(machines, worst.headline, &Snapshot::headline) == std::ssize(machines))
        return fmt::format("On {} machines: {}", all, worst.headline);
    const std::string name = worst.machine.name.empty() ? "the unnamed machine" : worst.machine.name;
    if (worst.verdict == Verdict::Ok)
        return fmt::format("No fault shows on {} {} machines. On {}: {}",
                           machines.size() == 2 ? "either of the" : "any of the", machines.size(), name,
                           worst.headline);
    if (alike == 1)
        return fmt::format("On {} (1 of {} machines): {}", name, machines.size(), worst.headline);
    return fmt::format("On {} ({} more of the {} machines {}): {}", name, alike - 1, machines.size(),
                       worst.verdict == Verdict::Unknown ? "could not be judged"
                                                         : fmt::format("gave a {}", nameOf(worst.verdict)),
                       worst.headline);
}

void diagnoseCluster(Snapshot& snapshot)
{
    const Policy policy = snapshot.policy;
    std::vector<Snapshot> machines = machinesOf(std::move(snapshot));
    // A machine that tests can run on stays at the top.
    const bool anchored = machines.front().machine.origin != MachineOrigin::Imported;
    for (Snapshot& machine : machines) {
        machine.policy = policy;
        diagnoseMachine(machine);
    }
    compareTwins(machines);
    for (Snapshot& machine : machines) {
        for (Finding& finding : machine.findings)
            finding.machine = machine.machine.name;
    }
    const auto urgency = [](const Snapshot& machine) { return isUntold(machine) ? -1 : urgencyOf(machine.verdict); };
    const auto worst = std::ranges::min_element(machines, [&](const Snapshot& first, const Snapshot& second) {
        return urgency(first) == urgency(second) ? naturalLess(first.machine.name, second.machine.name)
                                                 : urgency(first) > urgency(second);
    });
    const Verdict verdict = worst->verdict;
    std::string headline = clusterHeadline(machines, *worst);
    if (!anchored)
        std::rotate(machines.begin(), worst, worst + 1);
    snapshot = clusterOf(std::move(machines));
    snapshot.verdict = verdict;
    snapshot.headline = std::move(headline);
}

} // namespace

void diagnose(Snapshot& snapshot)
{
    if (snapshot.cluster)
        diagnoseCluster(snapshot);
    else
        diagnoseMachine(snapshot);
}

} // namespace lanemap
