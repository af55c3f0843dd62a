// SPDX-License-Identifier: GPL-3.0-or-later
#include "compare/diff.h"
#include "diagnose/network/cable_changes.h"
#include "model/cluster.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

bool describesOtherMachines(const Snapshot& snapshot)
{
    return snapshot.cluster && (!snapshot.network || !std::ranges::all_of(snapshot.cluster->others, isOnlyNamed));
}

std::string nameOfFabric(const Network& network)
{
    const std::string size = countOf(network.cables.size(), "cable");
    return network.ports.empty() || network.ports.front().source.file.empty()
        ? size
        : fmt::format("{}, {}", network.ports.front().source.file, size);
}

} // namespace

Diff diffSnapshots(const Snapshot& before, const Snapshot& after)
{
    const auto sideOf = [](const Machine& machine) { return DiffSide{machine.name, machine.captured, machine.origin}; };
    const bool fabrics = before.network && after.network;
    // Which machine stands at the top of a cluster depends on its faults.
    const Snapshot* earlier = &before;
    for (const Snapshot* member : membersOf(before))
        earlier = fabrics && member->machine.name == after.machine.name ? member : earlier;
    Diff diff{findChanges(*earlier, after), sideOf(before.machine), sideOf(after.machine)};
    const CableChanges cables = fabrics ? findCableChanges(*before.network, *after.network) : CableChanges();
    if (fabrics) {
        diff.before.name = nameOfFabric(*before.network);
        diff.after.name = nameOfFabric(*after.network);
    }
    diff.changes.insert(diff.changes.begin(), cables.changes.begin(), cables.changes.end());
    std::ranges::stable_sort(diff.changes, std::greater(), &Change::severity);
    diff.uncompared.insert(diff.uncompared.end(), cables.uncompared.begin(), cables.uncompared.end());
    if (describesOtherMachines(before) || describesOtherMachines(after))
        diff.uncompared.emplace_back(
            "Of several machines only the first was compared; 'lanemap fleet' compares them all.");
    const bool sharesDevice = std::ranges::any_of(diff.matched, [&](const auto& pair) {
        const NodeKind kind = before.machine.node(pair.first).kind;
        return kind == NodeKind::Gpu || kind == NodeKind::Hca;
    });
    const bool anyGone = std::ranges::count(diff.changes, ChangeKind::DeviceGone, &Change::kind) > 0;
    const bool anyNew = std::ranges::count(diff.changes, ChangeKind::DeviceNew, &Change::kind) > 0;
    if (cables.compared == 0
        && ((diff.matched.empty() && diff.rates.empty()) || (!sharesDevice && anyGone && anyNew))) {
        diff.headline = fabrics ? "The two have no cable in common, so they are not the same fabric."
                                : "The two have no device in common, so they are not the same machine, nor twins.";
        return diff;
    }
    const Severity gravest = diff.changes.empty() ? Severity::Note : diff.changes.front().severity;
    if (gravest != Severity::Note) {
        diff.verdict = gravest == Severity::Fault ? Verdict::Fault : Verdict::Warning;
        diff.headline = diff.changes.front().summary;
        return diff;
    }
    diff.verdict = Verdict::Ok;
    std::string compared
        = diff.rates.empty() ? "no rate could be compared" : countOf(diff.rates.size(), "rate") + " compared";
    if (cables.compared > 0)
        compared = countOf(cables.compared, "cable") + (diff.rates.empty() ? " compared" : " and " + compared);
    diff.headline = diff.changes.empty()
        ? fmt::format("Nothing has changed ({}).", compared)
        : fmt::format("Nothing is clearly worse ({}, {}).", countOf(diff.changes.size(), "change"), compared);
    return diff;
}

} // namespace lanemap
