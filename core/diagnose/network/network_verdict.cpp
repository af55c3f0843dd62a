// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/network_verdict.h"

#include "diagnose/phrases.h"
#include "diagnose/verdict.h"
#include "model/standing.h"
#include "model/text.h"

#include <fmt/format.h>

#include <array>

namespace lanemap {
namespace {

using CablesById = std::unordered_map<LinkId, Cable*>;

void heedNotices(NetworkInquiry& inquiry)
{
    for (const Notice& notice : inquiry.network.notices) {
        if (notice.kind == NoticeKind::Incomplete) {
            inquiry.doubt(asSentence(notice.text));
        } else if (notice.kind == NoticeKind::Unread) {
            const std::string sentence = unreadInWords(notice);
            inquiry.report(Rule::UnreadComplaint, Severity::Note, sentence).sources = {notice.source};
            inquiry.doubt("There is no all-clear: " + sentence);
        }
    }
}

/// Every cable or switch that the finding is about must be named, at either end: by GUID, name or "leaf2:7".
const AcceptedFinding* siteAcceptanceOf(const NetworkInquiry& inquiry, const CablesById& cables, const Finding& finding)
{
    for (const AcceptedFinding& accepted : inquiry.policy.accepted) {
        const auto lists
            = [&](const std::string& name) { return !name.empty() && std::ranges::count(accepted.devices, name) > 0; };
        const auto listsEnd = [&](const CableEnd& end) {
            return lists(end.name) || lists(end.machine) || lists(toString(end.guid))
                || (end.port && lists(fmt::format("{}:{}", end.name, *end.port)));
        };
        const auto listsCable = [&](const LinkId& id) {
            const Cable& cable = *cables.at(id);
            return lists(id.text()) || listsEnd(cable.a) || listsEnd(cable.b);
        };
        const auto listsSwitch
            = [&](const SwitchId& id) { return lists(id.text()) || lists(inquiry.switchOf(id).name); };
        const bool aboutParts = !finding.cables.empty() || !finding.switches.empty();
        const bool named = lists(finding.machine)
            || (aboutParts && std::ranges::all_of(finding.cables, listsCable)
                && std::ranges::all_of(finding.switches, listsSwitch));
        if (accepted.rule == finding.rule && (accepted.devices.empty() || named))
            return &accepted;
    }
    return nullptr;
}

/// A host sees its end of a bad cable too. The finding that knows both ends takes the place of the host's own.
void absorbOwnFindings(Finding& finding, Snapshot& host)
{
    constexpr std::array seenFromHost{Rule::PortDown, Rule::PortSlow, Rule::PortNarrow, Rule::PortErrors,
                                      Rule::TrayOutsideClique};
    constexpr std::array seenFromFabric{Rule::CableLost,   Rule::CableSlow,  Rule::CableNarrow,
                                        Rule::CableErrors, Rule::CableFlaps, Rule::TrayOutsideClique};
    const auto isOneOf = [](const Finding& one, const auto& rules) {
        return std::ranges::count(rules, one.rule, [](Rule rule) { return nameOf(rule); }) > 0;
    };
    if (finding.severity == Severity::Note || !isOneOf(finding, seenFromFabric))
        return;
    const auto isCovered = [&](const NodeId& id) { return std::ranges::count(finding.affects, id) > 0; };
    std::erase_if(host.findings, [&](const Finding& own) {
        if (!isOneOf(own, seenFromHost) || own.affects.empty() || !std::ranges::all_of(own.affects, isCovered))
            return false;
        finding.evidence.push_back("The host says the same: " + own.summary);
        finding.severity = std::max(finding.severity, own.severity);
        finding.accepted = finding.accepted || own.accepted;
        return true;
    });
}

void settleCables(const NetworkInquiry& inquiry, const CablesById& cables)
{
    for (const Finding& finding : inquiry.findings) {
        if (finding.severity == Severity::Note)
            continue;
        for (const LinkId& id : finding.cables) {
            LinkEvidence& blamed = cables.at(id)->evidence;
            blamed.standing = leastTrusted(blamed.standing, finding.seen ? Standing::Faulty : Standing::Suspect);
            appendOnce(blamed.blamedBy, finding.rule);
        }
    }
    for (Cable& cable : inquiry.network.cables) {
        if (cable.evidence.standing == Standing::Untested && cable.evidence.readsWell)
            cable.evidence.standing = Standing::ReadsWell;
    }
}

Verdict verdictOfAlarm(const Finding& finding)
{
    return finding.severity == Severity::Fault ? Verdict::Fault : Verdict::Warning;
}

std::string allClearOf(const NetworkInquiry& inquiry)
{
    const auto accepted = static_cast<std::size_t>(std::ranges::count(inquiry.findings, true, &Finding::accepted));
    if (accepted > 0)
        return fmt::format("Nothing is wrong but {} that this site accepts.", countOf(accepted, "finding"));
    std::vector<std::string> caveats = inquiry.caveats;
    if (inquiry.network.measurements.empty() && !inquiry.network.ports.empty())
        caveats.emplace_back("no traffic was measured");
    return asSentence(joinProse(inquiry.grounds)) + (caveats.empty() ? "" : ' ' + asSentence(joinProse(caveats)));
}

void setVerdict(NetworkInquiry& inquiry, const std::vector<Finding>& findings)
{
    Network& network = inquiry.network;
    const auto unproven = static_cast<std::size_t>(std::ranges::count_if(network.cables, [](const Cable& cable) {
        return !wasTested(cable.evidence.standing) && !isBlamed(cable.evidence.standing);
    }));
    if (inquiry.policy.strict && unproven > 0)
        inquiry.doubt(fmt::format("The strict check fails: no traffic has proved {}.", countOf(unproven, "cable")));
    if (!findings.empty() && isAlarm(findings.front())) {
        network.verdict = verdictOfAlarm(findings.front());
        network.headline = findings.front().summary;
    } else if (inquiry.misgiving.empty() && !inquiry.grounds.empty()) {
        network.verdict = Verdict::Ok;
        network.headline = allClearOf(inquiry);
    } else {
        network.verdict = Verdict::Unknown;
        network.headline = inquiry.misgiving.empty() ? inquiry.clue : inquiry.misgiving;
        if (network.headline.empty())
            network.headline = "Nothing here shows how the cables between the machines run.";
    }
}

} // namespace

bool concludeNetwork(NetworkInquiry& inquiry, std::span<Snapshot> machines)
{
    Network& network = inquiry.network;
    heedNotices(inquiry);
    CablesById cables;
    for (Cable& cable : network.cables)
        cables[cable.id] = &cable;
    const auto hostOf = [&](const Finding& finding) {
        const Snapshot* host = finding.machine.empty() ? nullptr : inquiry.findMachine(finding.machine);
        return host ? &machines[static_cast<std::size_t>(host - machines.data())] : nullptr;
    };
    for (Finding& finding : inquiry.findings) {
        const AcceptedFinding* acceptance = siteAcceptanceOf(inquiry, cables, finding);
        finding.accepted = acceptance && finding.severity != Severity::Note;
        if (finding.accepted && !acceptance->reason.empty())
            finding.evidence.push_back(asSentence("Accepted by this site: " + acceptance->reason));
        if (Snapshot* host = hostOf(finding))
            absorbOwnFindings(finding, *host);
    }
    settleCables(inquiry, cables);
    std::vector<Finding> findings(inquiry.findings.begin(), inquiry.findings.end());
    sortGravestFirst(findings);
    setVerdict(inquiry, findings);
    const bool judged = network.verdict != Verdict::Unknown || !inquiry.misgiving.empty();

    network.findings.clear();
    network.unchecked = std::move(inquiry.unchecked);
    // Backwards, since each goes in front of its machine's own.
    for (auto finding = findings.rbegin(); finding != findings.rend(); ++finding) {
        Snapshot* host = hostOf(*finding);
        if (!host) {
            network.findings.push_back(std::move(*finding));
            continue;
        }
        if (isAlarm(*finding) && urgencyOf(verdictOfAlarm(*finding)) >= urgencyOf(host->verdict)) {
            host->verdict = verdictOfAlarm(*finding);
            host->headline = finding->summary;
        }
        host->findings.insert(host->findings.begin(), std::move(*finding));
        sortGravestFirst(host->findings);
    }
    std::ranges::reverse(network.findings);
    return judged;
}

} // namespace lanemap
