// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"

#include "diagnose/clusters.h"
#include "diagnose/locate/locate.h"
#include "diagnose/racks/racks.h"
#include "diagnose/rules/rules.h"
#include "diagnose/verdict.h"

namespace lanemap {
namespace {

/// Causes come before their effects: a rule stays silent on what an earlier one has explained, and among
/// findings of one severity the first makes the headline.
constexpr std::array ruleOrder{
    rules::notices,           rules::unreadComplaints,   rules::impossibleRates,
    rules::lostGpus,          rules::watchedDevices,     rules::deviceCounts,
    rules::gpuHealth,         rules::fabricManager,      rules::nvlinks,
    rules::xgmiLinks,         rules::failedTests,        rules::rdmaFailures,
    rules::skippedTests,      locateSlowLinks,           rules::pcieLinks,
    rules::kernelEvents,      rules::standingErrors,     rules::grownErrors,
    rules::watchedErrors,     rules::acsRedirect,        rules::iommu,
    rules::peerAccess,        rules::peerAgainstHost,    rules::ports,
    rules::portsAgainstSlots, rules::distantAdapters,    rules::farPairs,
    rules::memlock,           rules::gpuDirect,          rules::hostMemory,
    rules::slowTogether,      rules::unreportedXgmiRate, rules::collectives,
    rules::loneHostCopies,    rules::loneNetworkRates,   rules::sweeps,
    rules::baseline,          rules::cubeMesh,           rules::crawlingPeers,
    rules::unevenDirections,  rules::unevenRuns,         rules::disputedStates,
    rules::runSettings,       rules::peerRoutes,         rules::watchedTraffic,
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

} // namespace

bool diagnoseMachine(Snapshot& snapshot, const std::vector<Finding>& fromTwins)
{
    Inquiry inquiry(snapshot);
    for (const auto rule : ruleOrder)
        rule(inquiry);

    snapshot.findings.assign(std::move_iterator(inquiry.findings.begin()), std::move_iterator(inquiry.findings.end()));
    snapshot.findings.insert(snapshot.findings.end(), fromTwins.begin(), fromTwins.end());
    for (Finding& finding : snapshot.findings) {
        identifyDevices(snapshot.machine, finding);
        nameTray(snapshot.machine, finding);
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
    const bool doubted = !inquiry.misgiving.empty() || !inquiry.obstacle.empty() || snapshot.policy.strict;
    conclude(snapshot, inquiry);
    return doubted || snapshot.verdict != Verdict::Unknown;
}

void diagnose(Snapshot& snapshot)
{
    if (snapshot.cluster || snapshot.network)
        diagnoseCluster(snapshot);
    else
        diagnoseMachine(snapshot);
}

} // namespace lanemap
