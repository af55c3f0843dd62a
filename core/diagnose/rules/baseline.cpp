// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/baseline_changes.h"
#include "diagnose/rules/rules.h"
#include "model/cluster.h"

namespace lanemap::rules {

void baseline(Inquiry& inquiry)
{
    constexpr std::size_t mostListed = 8;
    if (!inquiry.snapshot.policy.baseline)
        return;
    const Snapshot& earlier = counterpartIn(*inquiry.snapshot.policy.baseline, inquiry.snapshot.machine);
    if (inquiry.snapshot.policy.baseline->network && isOnlyNamed(earlier)) {
        inquiry.leaveUnchecked("this machine against the baseline", "The baseline does not describe it.");
        return;
    }
    const Changes changes = findChanges(earlier, inquiry.snapshot);
    inquiry.judgedRates = std::max(inquiry.judgedRates, changes.rates.size());
    for (const std::string& gap : changes.uncompared)
        inquiry.leaveUnchecked("part of the baseline", gap);

    std::map<std::pair<Severity, ChangeKind>, Finding*> alike;
    for (const Change& change : changes.changes) {
        Finding*& finding = alike[{change.severity, change.kind}];
        if (!finding)
            finding = &inquiry.report(change.kind == ChangeKind::Errors ? Rule::ErrorsGrew : Rule::BaselineChange,
                                      change.severity, "Against the baseline: " + change.summary);
        else if (finding->evidence.size() < mostListed)
            finding->evidence.push_back(change.summary);
        for (const NodeId& id : change.nodes)
            appendOnce(finding->affects, id);
        if (!change.measurement.empty())
            finding->measurements.push_back(change.measurement);
        if (!change.link.empty() && change.severity != Severity::Note) {
            appendOnce(finding->suspects, change.link);
            finding->seen = true;
        }
    }
}

} // namespace lanemap::rules
