// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/verdict.h"

#include "diagnose/phrases.h"
#include "measure/plan.h"
#include "model/fact_keys.h"
#include "model/standing.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

std::string whyNothingIsJudged(const Inquiry& inquiry)
{
    if (!inquiry.clue.empty())
        return inquiry.clue;
    if (!inquiry.snapshot.judgements.empty())
        return "No rate stands out from the others, but too little is known of the hardware to say what they should "
               "be.";
    if (!inquiry.readings.empty())
        return "Too little is known of the hardware to say whether these rates are normal.";
    const bool wired = std::ranges::any_of(inquiry.machine.links(), [&](const Link& link) {
        return !link.inferred && !inquiry.machine.node(link.a).placeholder;
    });
    return inquiry.gpus.size() > 1 && wired ? "This shows how the machine is wired, but not how its links run."
                                            : "Nothing here shows how the links run, so there is nothing to judge.";
}

bool restsOnFailedRun(const Snapshot& snapshot, const Finding& finding)
{
    const Measurement* test
        = finding.measurements.empty() ? nullptr : snapshot.findMeasurement(finding.measurements.front());
    return test && test->status != Status::Ok;
}

std::string headlineOfAlarm(const Snapshot& snapshot, const Inquiry& inquiry)
{
    const Finding& gravest = snapshot.findings.front();
    const bool othersAnswer = !inquiry.reassurance.empty() && restsOnFailedRun(snapshot, gravest);
    return othersAnswer ? fmt::format("{} Of the other runs, {}", gravest.summary, inquiry.reassurance)
                        : gravest.summary;
}

/// For acceptance, a link that could have been proven and was not is a reason to fail.
void demandProof(Snapshot& snapshot, Inquiry& inquiry)
{
    std::vector<std::string> unproven;
    std::vector<NodeId> devices;
    for (const LinkId& id : testableLinks(inquiry.machine)) {
        const Standing standing = standingOf(snapshot, id);
        const Link& link = inquiry.machine.link(id);
        const bool ofDevice = isGpuInterconnect(link.kind)
            || (link.kind == LinkKind::Pcie && inquiry.machine.node(link.b).kind != NodeKind::HostBridge);
        if (!ofDevice || wasTested(standing) || isBlamed(standing))
            continue;
        unproven.push_back(asSentence(fmt::format("{}: {}", linkInWords(inquiry, link), standingTitle(standing))));
        devices.push_back(isGpuInterconnect(link.kind) && inquiry.machine.node(link.a).kind == NodeKind::Gpu ? link.a
                                                                                                             : link.b);
    }
    // A GPU whose links are not in the graph has no link to name.
    for (const Coverage& coverage : coverageOf(snapshot)) {
        for (const NodeId& id : coverage.role == LinkRole::Host ? coverage.left : std::vector<NodeId>()) {
            if (std::ranges::count(devices, id) > 0 || inquiry.machine.node(id).facts.holds(fact::hidden))
                continue;
            unproven.push_back(fmt::format("{}'s way to the host was not proven.", inquiry.name(id)));
            devices.push_back(id);
        }
    }
    if (unproven.empty())
        return;
    Finding finding{.rule = spellingOf(Rule::Unproven),
                    .summary = fmt::format("The strict check fails: {} could have been proven, and {} not ({}).",
                                           countOf(unproven.size(), "link"), byNumber(unproven, "was", "were"),
                                           inquiry.names(devices)),
                    .evidence = std::move(unproven)};
    inquiry.doubt(finding.summary);
    snapshot.findings.push_back(std::move(finding));
}

} // namespace

void settleStandings(Snapshot& snapshot, Inquiry& inquiry)
{
    auto& evidence = inquiry.evidence;
    for (const Finding& finding : snapshot.findings) {
        if (finding.severity == Severity::Note)
            continue;
        for (const LinkId& id : finding.suspects) {
            LinkEvidence& blamed = evidence[id];
            blamed.standing = leastTrusted(blamed.standing, finding.seen ? Standing::Faulty : Standing::Suspect);
            appendOnce(blamed.blamedBy, finding.rule);
        }
    }
    for (const Link& link : inquiry.machine.links()) {
        const bool fabric = isGpuInterconnect(link.kind);
        if (!fabric && !evidence.contains(link.id) && inquiry.devicesBelow(link.b).empty())
            continue;
        LinkEvidence& own = evidence[link.id];
        own.designed = inquiry.rates.usable(link, {.test = fabric ? TestKind::PeerToPeer : TestKind::HostToDevice});
        if (own.standing == Standing::Untested && own.readsWell)
            own.standing = Standing::ReadsWell;
        if (!own.telling)
            own.telling
                = !own.forward || (own.backward && own.backward->rate < own.forward->rate) ? own.backward : own.forward;
    }
    std::erase_if(evidence, [](const auto& entry) { return entry.second == LinkEvidence(); });
    snapshot.evidence = std::move(evidence);
    snapshot.hostTested = std::move(inquiry.hostTested);
    snapshot.judgements = std::move(inquiry.judgements);
}

void conclude(Snapshot& snapshot, Inquiry& inquiry)
{
    if (snapshot.policy.strict)
        demandProof(snapshot, inquiry);
    const bool alarmed = !snapshot.findings.empty() && isAlarm(snapshot.findings.front());
    const auto accepted = static_cast<std::size_t>(std::ranges::count(snapshot.findings, true, &Finding::accepted));
    if (inquiry.judgedRates + inquiry.judgedStates + accepted == 0
        && snapshot.machine.origin == MachineOrigin::Imported)
        inquiry.doubt(whyNothingIsJudged(inquiry));

    if (alarmed) {
        const Verdict own = snapshot.findings.front().severity == Severity::Fault ? Verdict::Fault : Verdict::Warning;
        snapshot.verdict = inquiry.obstacle.empty() ? own : worseOf(own, Verdict::Unknown);
        snapshot.headline = headlineOfAlarm(snapshot, inquiry);
        if (snapshot.verdict == Verdict::Unknown)
            snapshot.headline = fmt::format("{} There is a warning too: {}", inquiry.obstacle, snapshot.headline);
    } else if (!inquiry.obstacle.empty() || !inquiry.misgiving.empty()) {
        snapshot.verdict = Verdict::Unknown;
        snapshot.headline = inquiry.obstacle.empty() ? inquiry.misgiving : inquiry.obstacle;
        // What the rest of the text shows may be the very answer that was sought.
        if (!inquiry.clue.empty() && std::ranges::count(snapshot.notices, NoticeKind::Unread, &Notice::kind) > 0
            && !contains(snapshot.headline, inquiry.clue))
            snapshot.headline += ' ' + inquiry.clue;
    } else {
        snapshot.verdict = Verdict::Ok;
        snapshot.headline = accepted > 0
            ? fmt::format("Nothing is wrong but {} that this site accepts.", countOf(accepted, "finding"))
            : scopeOfAllClear(snapshot, inquiry);
    }
}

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

} // namespace lanemap
