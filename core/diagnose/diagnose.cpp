// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/diagnose.h"

#include "diagnose/locate/locate.h"
#include "diagnose/rules/rules.h"

namespace lanemap {
namespace {

/// Causes come before their effects: a rule stays silent on what an earlier one has explained, and among
/// findings of one severity the first makes the headline.
constexpr std::array ruleOrder{
    rules::notices,
    rules::lostGpus,
    rules::deviceCounts,
    rules::gpuHealth,
    rules::fabricManager,
    rules::nvlinks,
    rules::xgmiLinks,
    rules::failedTests,
    rules::rdmaFailures,
    rules::skippedTests,
    locateSlowLinks,
    rules::pcieLinks,
    rules::kernelEvents,
    rules::standingErrors,
    rules::grownErrors,
    rules::acsRedirect,
    rules::iommu,
    rules::peerAccess,
    rules::peerAgainstHost,
    rules::ports,
    rules::portsAgainstSlots,
    rules::distantAdapters,
    rules::farPairs,
    rules::memlock,
    rules::gpuDirect,
    rules::hostMemory,
    rules::slowTogether,
    rules::unreportedXgmiRate,
    rules::collectives,
    rules::loneHostCopies,
    rules::loneNetworkRates,
    rules::sweeps,
    rules::baseline,
    rules::cubeMesh,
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

std::string allClear(const Inquiry& inquiry)
{
    if (!inquiry.reassurance.empty())
        return "Nothing is wrong: " + inquiry.reassurance;
    if (inquiry.gpus.empty() && inquiry.isLive())
        return "No GPU was found, and nothing is wrong with what is here.";
    if (inquiry.judgedRates == 0)
        return inquiry.judgedStates == 0 ? "Nothing wrong can be seen, but no link was measured or could be read."
                                         : "Nothing is wrong with the links as they read; their rates were not judged.";
    const bool expected
        = std::ranges::any_of(inquiry.readings, [](const Reading& reading) { return reading.expected.has_value(); });
    if (!expected)
        return "Nothing stands out: the rates agree with each other, but too little is known to say what they should "
               "be.";
    if (inquiry.judgedRates == 1)
        return "Nothing is wrong: the measured rate is normal for this hardware.";
    return fmt::format("Nothing is wrong: {} rates that were judged are normal for this hardware.",
                       inquiry.judgedRates == 2 ? "both" : fmt::format("all {}", inquiry.judgedRates));
}

std::string whyNothingIsJudged(const Inquiry& inquiry)
{
    if (!inquiry.clue.empty())
        return inquiry.clue;
    if (!inquiry.readings.empty())
        return "Too little is known of the hardware to say whether these rates are normal.";
    return inquiry.gpus.size() > 1 && !inquiry.machine.links().empty()
        ? "The wiring shows nothing wrong, but nothing here says how fast the links run."
        : "Nothing here shows how the links run, so there is nothing to judge.";
}

void conclude(Snapshot& snapshot, Inquiry& inquiry)
{
    std::vector<const Finding*> alarms;
    std::size_t accepted = 0;
    for (const Finding& finding : snapshot.findings) {
        if (finding.severity != Severity::Note && !finding.accepted)
            alarms.push_back(&finding);
        accepted += finding.accepted ? 1 : 0;
    }
    const bool judged = inquiry.judgedRates + inquiry.judgedStates + accepted > 0;
    if (alarms.empty() && !judged && snapshot.machine.origin == MachineOrigin::Imported)
        inquiry.obstruct(whyNothingIsJudged(inquiry));

    snapshot.verdict = inquiry.obstacle.empty() ? Verdict::Ok : Verdict::Unknown;
    if (!alarms.empty())
        snapshot.verdict = worseOf(snapshot.verdict,
                                   alarms.front()->severity == Severity::Fault ? Verdict::Fault : Verdict::Warning);

    if (snapshot.verdict == Verdict::Unknown)
        snapshot.headline = inquiry.obstacle;
    else if (!alarms.empty())
        snapshot.headline = alarms.front()->summary;
    else if (accepted > 0)
        snapshot.headline
            = fmt::format("Nothing is wrong but {} that this site accepts.", countOf(accepted, "finding"));
    else
        snapshot.headline = allClear(inquiry);
}

} // namespace

void diagnose(Snapshot& snapshot)
{
    Inquiry inquiry(snapshot);
    for (const auto rule : ruleOrder)
        rule(inquiry);

    snapshot.findings.assign(std::move_iterator(inquiry.findings.begin()), std::move_iterator(inquiry.findings.end()));
    for (Finding& finding : snapshot.findings) {
        identifyDevices(snapshot.machine, finding);
        const AcceptedFinding* acceptance = acceptanceOf(snapshot.policy, snapshot.machine, finding);
        finding.accepted = acceptance && finding.severity != Severity::Note;
        if (finding.accepted && !acceptance->reason.empty())
            finding.evidence.push_back(asSentence("Accepted by this site: " + acceptance->reason));
    }
    std::ranges::stable_sort(snapshot.findings, std::greater(), [](const Finding& finding) {
        return std::pair(finding.severity != Severity::Note && !finding.accepted, finding.severity);
    });
    snapshot.unchecked = std::move(inquiry.unchecked);

    auto reading = inquiry.readings.begin();
    for (Measurement& measurement : snapshot.measurements) {
        measurement.expected.reset();
        if (reading == inquiry.readings.end() || reading->measurement != &measurement)
            continue;
        if (reading->expected && reading->large)
            measurement.expected = reading->expected->typical;
        ++reading;
    }
    conclude(snapshot, inquiry);
}

} // namespace lanemap
