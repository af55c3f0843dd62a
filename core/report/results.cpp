// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/results.h"

#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/network.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace lanemap {
namespace {

bool isLocalKind(const Machine& machine, const Endpoint& end, NodeKind kind)
{
    const Node* node = machine.findNode(end.localNode());
    return node && node->kind == kind;
}

HeatmapKind heatmapKindOf(const Machine& machine, const TestCase& test)
{
    const TestEnds ends = endsOf(test);
    const bool fromGpu = isLocalKind(machine, ends.from, NodeKind::Gpu);
    const bool toGpu = isLocalKind(machine, ends.to, NodeKind::Gpu);
    if (isRdma(test.test))
        return fromGpu && toGpu ? HeatmapKind::Other : fromGpu || toGpu ? HeatmapKind::GpuHca : HeatmapKind::HcaHca;
    if (isHostCopy(test.test))
        return HeatmapKind::NumaGpu;
    if (test.test == TestKind::PeerToPeer || test.test == TestKind::Local)
        return HeatmapKind::GpuGpu;
    if (test.test == TestKind::Memory)
        return HeatmapKind::NumaNuma;
    if (test.test == TestKind::Latency)
        return fromGpu && toGpu ? HeatmapKind::GpuGpu : fromGpu || toGpu ? HeatmapKind::NumaGpu : HeatmapKind::NumaNuma;
    return HeatmapKind::Other;
}

HeatmapHeading headingOf(const Machine& machine, const Endpoint& end, const char* unknown)
{
    if (!end.isLocal())
        return {.label = end.node.empty() ? end.host : fmt::format("{} on {}", end.node.text(), end.host)};
    if (end.node.empty())
        return {.label = unknown};
    return {end.node, displayNames(machine, {end.node})};
}

HeatmapHeading hcaHeading(const Machine& machine, const TestCase& test, bool receiving)
{
    const Endpoint end = receiving ? endsOf(test).to : endsOf(test).from;
    // A lone HCA is this machine's, whichever end that is.
    const bool named = test.via.size() > 1 || end.isLocal();
    return headingOf(machine, {end.host, named ? end.hca : NodeId()}, "unknown HCA");
}

std::string groupLabel(const Machine& machine, const Measurement& result)
{
    std::vector<int> numbers;
    for (const NodeId& id : result.participants) {
        if (const auto number = gpuNumberOf(machine, id))
            numbers.push_back(*number);
    }
    const auto ranks = result.facts.get(fact::ranks).value_or(0);
    const auto hosts = result.facts.get(fact::hosts).value_or(1);
    if (hosts > 1)
        return fmt::format("{} ranks on {} hosts", ranks, hosts);
    if (numbers.size() > 2 && numbers.size() == result.participants.size())
        return "GPUs " + formatIndexList(numbers);
    if (!result.participants.empty())
        return displayNames(machine, result.participants);
    return ranks > 0 ? countOf(static_cast<std::size_t>(ranks), "rank") : "unknown GPUs";
}

std::pair<HeatmapHeading, HeatmapHeading> positionOf(const Machine& machine, const HeatmapKey& key,
                                                     const Measurement& result)
{
    const TestEnds ends = endsOf(result);
    const auto from = [&](const char* unknown) { return headingOf(machine, ends.from, unknown); };
    const auto to = [&](const char* unknown) { return headingOf(machine, ends.to, unknown); };
    switch (key.kind) {
    case HeatmapKind::NumaGpu:
        if (result.test == TestKind::DeviceToHost || isLocalKind(machine, ends.from, NodeKind::Gpu))
            return {to("host"), from("unknown GPU")};
        return {from("host"), to("unknown GPU")};
    case HeatmapKind::GpuGpu:
        if (result.test == TestKind::Local)
            return {{.label = "own memory"}, result.from.empty() ? to("unknown GPU") : from("unknown GPU")};
        if (result.load == Load::FanOut || result.load == Load::FanIn)
            return {{.label = "all peers"}, result.load == Load::FanOut ? from("unknown GPU") : to("unknown GPU")};
        return {from("unknown GPU"), to("unknown GPU")};
    case HeatmapKind::GpuHca:
        return {key.intoGpu ? to("") : from(""), hcaHeading(machine, result, key.intoGpu)};
    case HeatmapKind::HcaHca:
        return {hcaHeading(machine, result, false), hcaHeading(machine, result, true)};
    case HeatmapKind::NumaNuma:
        return {from("host"), to("host")};
    case HeatmapKind::Other:
        break;
    }
    if (isCollective(result.test))
        return {{.label = groupLabel(machine, result)}, {.label = "bus bandwidth"}};
    auto headings = std::pair(from("sender"), to("receiver"));
    if (!result.via.empty()) {
        headings.first.label += " via " + ends.from.hca.text();
        headings.second.label += " via " + ends.to.hca.text();
    }
    return headings;
}

/// Of several results for one cell, the highest in this order stands for it.
auto claimToCell(const PlacedResult& placed)
{
    const Measurement& result = *placed.measurement;
    const double figure = !hasFigure(result) ? 0 : isTimed(result) ? -figureOf(result) : figureOf(result);
    return std::tuple(isBroken(result), hasFigure(result), result.origin != MeasurementOrigin::Predicted,
                      result.load != Load::Parallel, !result.sweep, !result.contended,
                      !result.sweep && placed.flagged.has_value(), figure);
}

} // namespace

MeasurementFlags flagMeasurements(const Snapshot& snapshot)
{
    MeasurementFlags flags;
    for (const Finding& finding : snapshot.findings) {
        if (!isAlarm(finding))
            continue;
        for (const MeasurementId& id : finding.measurements)
            flags[id] = std::max(flags[id], finding.severity);
    }
    if (!snapshot.network || snapshot.network->measurements.empty())
        return flags;
    // Any machine's finding may rest on those between machines.
    std::unordered_set<MeasurementId> between;
    for (const Measurement& result : snapshot.network->measurements)
        between.insert(result.id);
    for (const Finding& finding : allFindings(snapshot)) {
        for (const MeasurementId& id : finding.measurements) {
            if (isAlarm(finding) && between.contains(id))
                flags[id] = std::max(flags[id], finding.severity);
        }
    }
    return flags;
}

HeatmapKey heatmapKeyOf(const Machine& machine, const TestCase& test, std::string run)
{
    HeatmapKey key{.kind = heatmapKindOf(machine, test), .test = test.test, .engine = test.engine};
    key.duplex = test.duplex;
    key.load = test.load == Load::Parallel ? Load::Alone : test.load;
    key.pageable = test.pinned == false;
    key.throughHost = key.kind == HeatmapKind::GpuGpu && test.test != TestKind::Local && test.peerAccess == false;
    key.pulled = test.test == TestKind::PeerToPeer && !test.driver.empty() && test.driver != test.from
        && (test.load != Load::FanIn || test.driver == test.to);
    key.intoGpu = key.kind == HeatmapKind::GpuHca && isLocalKind(machine, endsOf(test).to, NodeKind::Gpu);
    key.roundTrip = test.roundTrip;
    key.run = std::move(run);
    return key;
}

PlacedResult placeResult(const Machine& machine, const Measurement& result, const MeasurementFlags& flags)
{
    auto [row, column] = positionOf(machine, heatmapKeyOf(machine, result), result);
    const auto flag = flags.find(result.id);
    return {std::move(row), std::move(column), &result,
            flag == flags.end() ? std::nullopt : std::optional(flag->second)};
}

PlacedResults placeResults(const Snapshot& snapshot, const HeatmapKey* only)
{
    const MeasurementFlags flags = flagMeasurements(snapshot);
    std::map<HeatmapKey, std::map<std::pair<NodeId, NodeId>, PlacedResult>> cells;
    for (const Measurement& result : snapshot.measurements) {
        if (only && only->test != result.test)
            continue;
        const bool together = only && only->run == allRuns;
        const HeatmapKey key = heatmapKeyOf(snapshot.machine, result, together ? allRuns : result.run);
        if (only && key != *only)
            continue;
        PlacedResult placed = placeResult(snapshot.machine, result, flags);
        if (together && !result.run.empty())
            placed.row.label = printable(result.run) + (placed.row.node.empty() ? "" : ", " + placed.row.label);
        // Labels are held as ids for their natural order: GPU2 before GPU10.
        PlacedResult& holder = cells[key][{NodeId(placed.row.label), NodeId(placed.column.label)}];
        if (!holder.measurement || claimToCell(placed) > claimToCell(holder))
            holder = std::move(placed);
    }
    PlacedResults results;
    for (auto& [key, ofKey] : cells) {
        for (auto& [position, placed] : ofKey)
            results[key].push_back(std::move(placed));
    }
    return results;
}

std::vector<HeatmapKey> inReadingOrder(const PlacedResults& results)
{
    std::vector<std::pair<int, HeatmapKey>> ranked;
    for (const auto& [key, placed] : results) {
        const bool flagged = std::ranges::any_of(placed, [](const auto& one) { return one.flagged.has_value(); });
        const bool figures = std::ranges::any_of(placed, [](const auto& one) { return hasFigure(*one.measurement); });
        ranked.emplace_back(flagged ? 0 : figures ? 1 : 2, key);
    }
    std::ranges::sort(ranked);
    std::vector<HeatmapKey> keys;
    for (auto& entry : ranked)
        keys.push_back(std::move(entry.second));
    return keys;
}

bool hasFigure(const Measurement& measurement)
{
    return measurement.status == Status::Ok && (measurement.rate || measurement.latency);
}

bool isBroken(const Measurement& measurement)
{
    return measurement.status != Status::Ok && measurement.status != Status::Skipped;
}

bool isTimed(const Measurement& measurement)
{
    return measurement.latency && (!measurement.rate || measurement.roundTrip || measurement.test == TestKind::Latency);
}

double figureOf(const Measurement& measurement)
{
    return isTimed(measurement) ? measurement.latency->count() / 1e3 : measurement.rate.value().gbPerSecond();
}

std::optional<double> shareOf(const Measurement& measurement)
{
    if (!hasFigure(measurement) || isTimed(measurement) || measurement.expected.value_or(Rate()) <= Rate())
        return std::nullopt;
    return *measurement.rate / *measurement.expected;
}

std::string formatShare(double share)
{
    return fmt::format("{:.0f}%", share * 100);
}

std::string outcomeText(const Measurement& measurement)
{
    if (measurement.status != Status::Ok)
        return fmt::format("{}{}{}", nameOf(measurement.status), measurement.reason.empty() ? "" : ": ",
                           measurement.reason);
    if (!hasFigure(measurement))
        return "ran, with no figure";
    if (isTimed(measurement))
        return toString(*measurement.latency);
    if (isRdma(measurement.test))
        return fmt::format("{} ({} Gb/s)", toString(*measurement.rate), formatFigure(measurement.rate->gigabits()));
    return toString(*measurement.rate);
}

std::string resultText(const Measurement& measurement)
{
    std::vector<std::string> parts{outcomeText(measurement)};
    if (const auto share = shareOf(measurement))
        parts.push_back(fmt::format("{} of the expected {}", formatShare(*share), toString(*measurement.expected)));
    std::ranges::move(caveatsOf(measurement), std::back_inserter(parts));
    return join(parts, ", ");
}

std::vector<std::string> caveatsOf(const Measurement& measurement)
{
    std::vector<std::string> caveats;
    if (measurement.origin != MeasurementOrigin::Measured)
        caveats.emplace_back(nameOf(measurement.origin));
    if (measurement.contended)
        caveats.emplace_back("contended");
    return caveats;
}

} // namespace lanemap
