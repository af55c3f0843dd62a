// SPDX-License-Identifier: GPL-3.0-or-later
#include "compare/diff.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

Diff diffSnapshots(const Snapshot& before, const Snapshot& after)
{
    const auto sideOf = [](const Machine& machine) { return DiffSide{machine.name, machine.captured, machine.origin}; };
    Diff diff{findChanges(before, after), sideOf(before.machine), sideOf(after.machine)};
    if (before.cluster || after.cluster)
        diff.uncompared.emplace_back(
            "Of several machines only the first was compared; 'lanemap fleet' compares them all.");
    const bool sharesDevice = std::ranges::any_of(diff.matched, [&](const auto& pair) {
        const NodeKind kind = before.machine.node(pair.first).kind;
        return kind == NodeKind::Gpu || kind == NodeKind::Hca;
    });
    const bool anyGone = std::ranges::count(diff.changes, ChangeKind::DeviceGone, &Change::kind) > 0;
    const bool anyNew = std::ranges::count(diff.changes, ChangeKind::DeviceNew, &Change::kind) > 0;
    if ((diff.matched.empty() && diff.rates.empty()) || (!sharesDevice && anyGone && anyNew)) {
        diff.headline = "The two have no device in common, so they are not the same machine, nor twins.";
        return diff;
    }
    const Severity gravest = diff.changes.empty() ? Severity::Note : diff.changes.front().severity;
    if (gravest != Severity::Note) {
        diff.verdict = gravest == Severity::Fault ? Verdict::Fault : Verdict::Warning;
        diff.headline = diff.changes.front().summary;
        return diff;
    }
    diff.verdict = Verdict::Ok;
    const std::string compared
        = diff.rates.empty() ? "no rate could be compared" : countOf(diff.rates.size(), "rate") + " compared";
    diff.headline = diff.changes.empty()
        ? fmt::format("Nothing has changed ({}).", compared)
        : fmt::format("Nothing is clearly worse ({}, {}).", countOf(diff.changes.size(), "change"), compared);
    return diff;
}

} // namespace lanemap
