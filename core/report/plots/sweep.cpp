// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/sweep.h"

#include "diagnose/policy.h"
#include "hardware/expected_rate.h"
#include "report/palette.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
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

double peakOf(const SweepCurve& curve)
{
    return std::ranges::max(curve.points, {}, &SweepPoint::value).value;
}

/// Judged by the best point, against the ceiling or else the middle curve. A sweep that stops at small sizes cannot
/// reach either, and tells nothing.
void markOutliers(SweepPlot& plot, const MeasurementFlags& flags)
{
    constexpr Bytes fillsTheLink = mebibytes(16);
    std::vector<double> peaks;
    std::ranges::transform(plot.curves, std::back_inserter(peaks), peakOf);
    std::ranges::sort(peaks);
    for (SweepCurve& curve : plot.curves) {
        const bool low = !plot.timed && curve.points.back().bytes >= fillsTheLink
            && peakOf(curve) < healthyShare * curve.ceiling.value_or(peaks[peaks.size() / 2]);
        curve.outlier = low || std::ranges::any_of(curve.points, [&](const SweepPoint& point) {
                            return flags.contains(point.measurement);
                        });
    }
}

/// Where the colours would repeat, only outliers get one: the lowest first.
void handOutColours(SweepPlot& plot)
{
    std::vector<SweepCurve*> named;
    for (SweepCurve& curve : plot.curves) {
        if (curve.outlier || plot.curves.size() <= curveColourCount)
            named.push_back(&curve);
    }
    const std::size_t unnamedOutliers = named.size() - std::min(named.size(), curveColourCount);
    if (unnamedOutliers > 0) {
        std::ranges::stable_sort(named, {}, [](const SweepCurve* curve) { return peakOf(*curve); });
        named.resize(curveColourCount);
    }
    for (std::size_t index = 0; index < named.size(); ++index)
        named[index]->colour = index;
    if (const std::size_t rest = plot.curves.size() - named.size(); rest > 0)
        plot.others = named.empty() ? countOf(rest, "curve") + ", none of them an outlier" : countOf(rest, "other");
    if (unnamedOutliers > 0)
        plot.others += fmt::format(", {} of them outliers too", unnamedOutliers);
}

/// Five steps of a round size reach it.
double roundTopOf(const SweepPlot& plot)
{
    double highest = 0;
    for (const SweepCurve& curve : plot.curves)
        highest = std::max({highest, peakOf(curve), curve.ceiling.value_or(0)});
    const double decade = std::pow(10, std::floor(std::log10(highest)));
    for (const double factor : {1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 7.5, 10.0}) {
        if (factor * decade > highest * 1.02)
            return factor * decade;
    }
    return 15 * decade;
}

/// Whether an even axis would press a cliff at a small size flat, and has no slow curve to show instead.
bool hidesOnlyACliff(const SweepPlot& plot)
{
    constexpr double flatShare = 0.05;
    bool hidden = false;
    double highest = 0;
    for (const SweepCurve& curve : plot.curves) {
        highest = std::max({highest, peakOf(curve), curve.ceiling.value_or(0)});
        for (const SweepPoint& point : curve.points)
            hidden = hidden || (point.cliff && point.value < flatShare * plot.top);
    }
    return hidden && std::ranges::all_of(plot.curves, [&](const SweepCurve& curve) {
               return peakOf(curve) >= healthyShare * curve.ceiling.value_or(highest);
           });
}

} // namespace

void dressSweepPlot(SweepPlot& plot)
{
    plot.others.clear();
    for (SweepCurve& curve : plot.curves)
        curve.colour.reset();
    handOutColours(plot);
    plot.top = plot.curves.empty() ? 1 : roundTopOf(plot);
    plot.logarithmic = plot.timed || hidesOnlyACliff(plot);
}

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
    const MeasurementFlags flags = flagMeasurements(snapshot);
    std::vector<SweepPlot> ordered;
    for (auto& [kind, plot] : plots) {
        const auto [test, timed] = kind;
        const char* what = isCollective(test) ? " bus bandwidth" : timed && test != TestKind::Latency ? " latency" : "";
        plot.title = fmt::format("{}{} by size", capitalised(testTitle(test)), what);
        plot.timed = timed;
        plot.unit = timed ? "µs" : "GB/s";
        for (SweepCurve& curve : plot.curves)
            std::ranges::stable_sort(curve.points, {}, &SweepPoint::bytes);
        markOutliers(plot, flags);
        dressSweepPlot(plot);
        ordered.push_back(std::move(plot));
    }
    return ordered;
}

} // namespace lanemap
