// SPDX-License-Identifier: GPL-3.0-or-later
#include "compare/diff.h"
#include "diagnose/network/cable_changes.h"
#include "model/cluster.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace lanemap {
namespace {

bool describesOtherMachines(const Snapshot& snapshot)
{
    return snapshot.cluster && (!snapshot.network || !std::ranges::all_of(snapshot.cluster->others, isOnlyNamed));
}

std::string nameOfFabric(const Network& network)
{
    std::string file;
    const auto takeFile = [&](const auto& readings) {
        if (file.empty() && !readings.empty())
            file = readings.front().source.file;
    };
    takeFile(network.ports);
    takeFile(network.sweeps);
    takeFile(network.ranks);
    takeFile(network.imex);
    // Counters alone show only the cables that have errors.
    const bool listsCables
        = std::ranges::any_of(network.cables, [](const Cable& cable) { return cable.a.known() && cable.b.known(); });
    if (!listsCables)
        return file;
    return (file.empty() ? "" : file + ", ") + countOf(network.cables.size(), "cable");
}

/// Adds the changes inside each machine but the top one, whose devices alone a change can mark. Gives the number of
/// machines that the later snapshot no longer describes.
std::size_t compareOtherMachines(const Snapshot& before, const Snapshot& after, Diff& diff)
{
    std::size_t untold = 0;
    for (const Snapshot* earlier : membersOf(before)) {
        if (isOnlyNamed(*earlier))
            continue;
        const std::string& name = earlier->machine.name;
        const Snapshot& later = counterpartIn(after, earlier->machine);
        if (later.machine.name != name || isOnlyNamed(later)) {
            ++untold;
        } else if (&later != &after) {
            for (const Change& change : findChanges(*earlier, later).changes) {
                diff.changes.push_back({.kind = change.kind,
                                        .severity = change.severity,
                                        .subject = fmt::format("{}: {}", name, change.subject),
                                        .before = change.before,
                                        .after = change.after,
                                        .summary = fmt::format("On {}: {}", name, change.summary),
                                        .ratio = change.ratio});
            }
        }
    }
    return untold;
}

/// IMEX, a GPU's health and the rates between hosts are judged in each snapshot, and show here by their findings.
void addNewAlarms(const Snapshot& before, const Snapshot& after, Diff& diff)
{
    std::map<std::pair<std::string, std::string>, std::set<LinkId>> known;
    for (const Finding& finding : allFindings(before)) {
        if (finding.severity != Severity::Note)
            known[{finding.rule, finding.machine}].insert(finding.cables.begin(), finding.cables.end());
    }
    for (const Finding& finding : allFindings(after)) {
        const auto old = known.find({finding.rule, finding.machine});
        const auto wasBlamed = [&](const LinkId& id) { return old->second.contains(id); };
        if (!isAlarm(finding) || (old != known.end() && std::ranges::all_of(finding.cables, wasBlamed)))
            continue;
        diff.changes.push_back({.kind = ChangeKind::Link,
                                .severity = finding.severity,
                                .subject = finding.machine.empty() ? "between the machines" : finding.machine,
                                .after = finding.rule,
                                .summary = "Only in the later one: " + finding.summary});
    }
}

/// Gives what keeps the comparison from an ok; empty if nothing does.
std::string compareNetworks(const Snapshot& before, const Snapshot& after, const CableChanges& cables, Diff& diff)
{
    diff.before.name = nameOfFabric(*before.network);
    diff.after.name = nameOfFabric(*after.network);
    diff.changes.insert(diff.changes.begin(), cables.changes.begin(), cables.changes.end());
    std::vector<std::string> gaps = cables.uncompared;
    if (const std::size_t untold = compareOtherMachines(before, after, diff); untold > 0)
        gaps.push_back(fmt::format("The later one does not describe the inside of {}.", countOf(untold, "machine")));
    diff.uncompared.insert(diff.uncompared.end(), gaps.begin(), gaps.end());
    if (!before.network->measurements.empty())
        diff.uncompared.emplace_back("Rates between hosts count only where they raise a finding.");
    if (std::ranges::count(diff.changes, Severity::Note, &Change::severity) == std::ssize(diff.changes))
        addNewAlarms(before, after, diff);
    std::ranges::stable_sort(diff.changes, std::greater(), &Change::severity);
    return gaps.empty() ? std::string() : gaps.front();
}

} // namespace

Diff diffSnapshots(const Snapshot& before, const Snapshot& after)
{
    const auto sideOf = [](const Machine& machine) { return DiffSide{machine.name, machine.captured, machine.origin}; };
    const bool fabrics = before.network && after.network;
    const Snapshot& earlier = fabrics ? counterpartIn(before, after.machine) : before;
    Diff diff{findChanges(earlier, after), sideOf(before.machine), sideOf(after.machine)};
    const CableChanges cables = fabrics ? findCableChanges(*before.network, *after.network) : CableChanges();
    const std::string gap = fabrics ? compareNetworks(before, after, cables, diff) : "";
    if (!fabrics && (describesOtherMachines(before) || describesOtherMachines(after)))
        diff.uncompared.emplace_back(
            "Of several machines only the first was compared; 'lanemap fleet' compares them all.");
    const bool sharesDevice = std::ranges::any_of(diff.matched, [&](const auto& pair) {
        const NodeKind kind = earlier.machine.node(pair.first).kind;
        return kind == NodeKind::Gpu || kind == NodeKind::Hca;
    });
    const bool anyGone = std::ranges::count(diff.changes, ChangeKind::DeviceGone, &Change::kind) > 0;
    const bool anyNew = std::ranges::count(diff.changes, ChangeKind::DeviceNew, &Change::kind) > 0;
    if (cables.compared == 0 && !cables.allCounters
        && ((diff.matched.empty() && diff.rates.empty()) || (!sharesDevice && anyGone && anyNew))) {
        diff.headline = fabrics ? "The two have no cable in common, so they are not the same fabric."
                                : "The two have no device in common, so they are not the same machine, nor twins.";
        return diff;
    }
    const Severity gravest = diff.changes.empty() ? Severity::Note : diff.changes.front().severity;
    if (gravest != Severity::Note) {
        diff.verdict = gravest == Severity::Fault ? Verdict::Fault : Verdict::Warning;
        diff.headline = diff.changes.front().summary;
        const auto worse
            = std::ssize(diff.changes) - std::ranges::count(diff.changes, Severity::Note, &Change::severity);
        if (fabrics && worse > 1)
            diff.headline += fmt::format(" That is one of {} changes for the worse.", worse);
        return diff;
    }
    if (!gap.empty()) {
        diff.headline = "Nothing that both show is worse, but there is no all-clear. " + gap;
        return diff;
    }
    diff.verdict = Verdict::Ok;
    const auto isOfCounters = [](const FabricSweep& sweep) { return sweep.kind == SweepKind::Counters; };
    if (cables.allCounters && diff.changes.empty() && std::ranges::all_of(after.network->sweeps, isOfCounters)) {
        diff.headline = "No port's counters have grown as a bad cable's do.";
        return diff;
    }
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
