// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/rate_summary.h"

#include "model/route.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using AlikeResults = std::vector<const PlacedResult*>;
/// Labels, held as ids for their natural order, each with its number if it is a GPU.
using Ends = std::map<NodeId, std::optional<int>>;

/// "GPU2 and GPU3", "GPUs 0-1,4-7", "10 HCAs"
std::string listDevices(const Ends& labels, std::string_view noun)
{
    std::vector<std::string> names;
    std::vector<int> numbers;
    for (const auto& [label, number] : labels) {
        names.push_back(label.text());
        if (number)
            numbers.push_back(*number);
    }
    if (names.size() <= 2)
        return joinProse(names);
    const std::string list = numbers.size() == names.size() ? formatIndexList(numbers) : "";
    return list.empty() || list.size() > 16 ? countOf(names.size(), noun) : "GPUs " + list;
}

std::string whereText(const Machine& machine, const HeatmapKey& key, const AlikeResults& alike)
{
    // "GPU0 via mlx5_0" is more than a GPU, and is counted rather than listed.
    const auto numberOf = [&](const HeatmapHeading& end) {
        return end.label == displayNames(machine, {end.node}) ? gpuNumberOf(machine, end.node) : std::nullopt;
    };
    Ends rows;
    Ends columns;
    for (const PlacedResult* placed : alike) {
        rows.emplace(placed->row.label, numberOf(placed->row));
        columns.emplace(placed->column.label, numberOf(placed->column));
    }
    const std::string& row = alike.front()->row.label;
    const std::string& column = alike.front()->column.label;
    if (isCollective(key.test))
        return listDevices(rows, "group");
    if (key.kind == HeatmapKind::NumaGpu || key.test == TestKind::Local || key.load != Load::Alone) {
        const bool oneNode = rows.size() == 1 && !alike.front()->row.node.empty();
        const char* way = key.test == TestKind::DeviceToHost ? " to " : " from ";
        return listDevices(columns, "GPU") + (oneNode && columns.size() <= 2 ? way + row : "");
    }
    if (key.kind == HeatmapKind::GpuHca)
        return listDevices(rows, "GPU") + (columns.size() == 1 ? " via " + column : "");
    if (std::ranges::all_of(alike, [](const auto* placed) { return placed->row.label == placed->column.label; })) {
        if (key.kind == HeatmapKind::HcaHca)
            return listDevices(rows, "HCA") + (alike.front()->row.node.empty() ? "" : ", loopback");
        return rows.size() > 2 && key.kind == HeatmapKind::NumaNuma ? "within " + countOf(rows.size(), "NUMA node")
                                                                    : listDevices(rows, "GPU");
    }
    if (alike.size() == 1)
        return fmt::format("{} → {}", row, column);
    if (alike.size() == 2 && rows == columns)
        return fmt::format("{} ↔ {}", row, column);
    for (const std::string& end : {row, column}) {
        if (std::ranges::all_of(alike,
                                [&](const auto* one) { return one->row.label == end || one->column.label == end; }))
            return fmt::format("{} with {}", countOf(alike.size(), "path"), end);
    }
    return countOf(alike.size(), "path");
}

template <class Value> std::pair<double, double> extremesOf(const AlikeResults& alike, Value value)
{
    std::vector<double> values;
    for (const PlacedResult* placed : alike)
        values.push_back(value(*placed->measurement));
    const auto [low, high] = std::ranges::minmax(values);
    return {low, high};
}

RateLine lineOf(const Machine& machine, const HeatmapKey& key, const AlikeResults& alike, bool markOrigin)
{
    const Measurement& first = *alike.front()->measurement;
    RateLine line{
        .test = heatmapTitle(key), .where = whereText(machine, key, alike), .flagged = alike.front()->flagged};
    std::vector<std::string> remarks = caveatsOf(first);
    if (!markOrigin)
        std::erase(remarks, nameOf(first.origin));
    const auto isFar = [&](const auto* one) { return routeOf(machine, *one->measurement).crosses(LinkKind::Socket); };
    if (key.kind == HeatmapKind::NumaGpu && std::ranges::all_of(alike, isFar))
        remarks.emplace_back("across sockets");
    line.hasFigure = hasFigure(first);
    if (line.hasFigure) {
        const auto range = [](std::pair<double, double> ends, double factor = 1) {
            return formatRange(formatFigure(ends.first * factor), formatFigure(ends.second * factor));
        };
        const auto figures = extremesOf(alike, figureOf);
        line.figure = range(figures) + (isTimed(first) ? " µs" : " GB/s");
        if (isRdma(key.test) && !isTimed(first))
            remarks.insert(remarks.begin(), range(figures, 8) + " Gb/s");
        if (shareOf(first)) {
            const auto [low, high] = extremesOf(alike, [](const Measurement& one) { return *shareOf(one) * 100; });
            line.against = fmt::format(
                "{}% of {}", formatRange(fmt::format("{:.0f}", low), fmt::format("{:.0f}", high)),
                range(extremesOf(alike, [](const Measurement& one) { return one.expected->gbPerSecond(); })));
        }
        if (first.sweep)
            remarks.emplace_back("best of a sweep");
    } else {
        line.figure = first.status == Status::Ok ? "no figure" : nameOf(first.status);
        const bool oneReason
            = std::ranges::all_of(alike, [&](const auto* one) { return one->measurement->reason == first.reason; });
        remarks.insert(remarks.begin(), first.reason + (oneReason ? "" : " (and other reasons)"));
    }
    line.remark = joinPresent(remarks, ", ");
    return line;
}

/// With `coarse`, results that differ in their expected rate or reason count as alike too.
std::vector<AlikeResults> groupAlike(const std::vector<PlacedResult>& results, bool coarse)
{
    using Likeness = std::tuple<int, Status, bool, bool, bool, MeasurementOrigin, bool, bool, bool, NodeId>;
    std::map<Likeness, AlikeResults> groups;
    for (const PlacedResult& placed : results) {
        const Measurement& result = *placed.measurement;
        const std::string detail = shareOf(result) ? formatFigure(result.expected->gbPerSecond()) : result.reason;
        groups[{-static_cast<int>(placed.flagged.value_or(Severity::Note)), result.status, !hasFigure(result),
                isTimed(result), placed.row.label != placed.column.label, result.origin, result.contended, result.sweep,
                !shareOf(result), NodeId(coarse ? "" : detail)}]
            .push_back(&placed);
    }
    std::vector<AlikeResults> ordered;
    for (auto& [likeness, alike] : groups)
        ordered.push_back(std::move(alike));
    return ordered;
}

} // namespace

RateSummary summariseRates(const Snapshot& snapshot)
{
    constexpr std::size_t mostLinesOfATest = 4;
    std::set<MeasurementOrigin> origins;
    for (const Measurement& result : snapshot.measurements)
        origins.insert(result.origin);
    RateSummary summary;
    if (origins.size() == 1 && !origins.contains(MeasurementOrigin::Measured))
        summary.origin = nameOf(*origins.begin());
    for (const auto& [key, results] : placeResults(snapshot)) {
        auto groups = groupAlike(results, false);
        if (groups.size() > mostLinesOfATest)
            groups = groupAlike(results, true);
        for (const AlikeResults& alike : groups)
            summary.lines.push_back(lineOf(snapshot.machine, key, alike, origins.size() > 1));
    }
    return summary;
}

} // namespace lanemap
