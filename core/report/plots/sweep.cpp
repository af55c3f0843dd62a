// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/sweep.h"

#include "diagnose/policy.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_set>

namespace lanemap {
namespace {

/// The points that a finding singles out. One that rests on a curve's end is about the link, not about a size.
std::unordered_set<MeasurementId> cliffPoints(const Snapshot& snapshot)
{
    constexpr std::array aboutSizes{Rule::SweepCliff, Rule::SweepDip, Rule::OneOffDip, Rule::ProtocolSwitch};
    std::unordered_set<MeasurementId> points;
    for (const Finding& finding : snapshot.findings) {
        if (std::ranges::any_of(aboutSizes, [&](Rule rule) { return finding.rule == nameOf(rule); }))
            points.insert(finding.measurements.begin(), finding.measurements.end());
    }
    return points;
}

SweepCurve startCurve(const Machine& machine, const Measurement& result)
{
    TestCase whole = result;
    whole.sweep = false;
    std::string label = describe(machine, whole);
    // The plot's title already names the test.
    if (const std::string title = testTitle(result.test) + ", "; label.starts_with(title))
        label.erase(0, title.size());
    std::vector<std::string> marks = caveatsOf(result);
    if (!result.run.empty())
        marks.insert(marks.begin(), result.run);
    if (!marks.empty())
        label += fmt::format(" ({})", join(marks, ", "));
    return {.key = seriesKey(result), .label = printable(label), .test = result};
}

} // namespace

std::vector<SweepPlot> buildSweepPlots(const Snapshot& snapshot)
{
    const auto cliffs = cliffPoints(snapshot);
    std::map<std::pair<TestKind, bool>, SweepPlot> plots;
    std::map<std::pair<std::string, bool>, std::size_t> curveIndex;
    for (const Measurement& result : snapshot.measurements) {
        if (!result.sweep || result.bytes.value_or(Bytes()).count == 0 || !hasFigure(result) || figureOf(result) <= 0)
            continue;
        const bool timed = isTimed(result);
        SweepPlot& plot = plots[{result.test, timed}];
        const auto [entry, fresh] = curveIndex.try_emplace({seriesKey(result), timed}, plot.curves.size());
        if (fresh)
            plot.curves.push_back(startCurve(snapshot.machine, result));
        SweepCurve& curve = plot.curves[entry->second];
        curve.points.push_back({*result.bytes, figureOf(result), cliffs.contains(result.id), result.id});
        if (shareOf(result))
            curve.ceiling = std::max(curve.ceiling.value_or(0), result.expected->gbPerSecond());
    }
    std::vector<SweepPlot> ordered;
    for (auto& [kind, plot] : plots) {
        const auto [test, timed] = kind;
        const char* what = isCollective(test) ? " bus bandwidth" : timed && test != TestKind::Latency ? " latency" : "";
        plot.title = fmt::format("{}{} by size", capitalised(testTitle(test)), what);
        plot.timed = timed;
        plot.unit = timed ? "µs" : "GB/s";
        for (SweepCurve& curve : plot.curves)
            std::ranges::stable_sort(curve.points, {}, &SweepPoint::bytes);
        ordered.push_back(std::move(plot));
    }
    return ordered;
}

} // namespace lanemap
