// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "report/plots/sweep.h"
#include "report/rate_summary.h"
#include "report/results.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string flagWord(std::optional<Severity> flagged)
{
    return flagged ? upperCase(nameOf(*flagged)) : "";
}

TextRow measurementRow(const Machine& machine, const Measurement& result, std::optional<Severity> flagged)
{
    const Tone tone = toneOf(flagged);
    TextRow row{{describe(machine, result), tone}};
    std::vector<std::string> remarks = caveatsOf(result);
    if (!hasFigure(result)) {
        remarks.insert(remarks.begin(), outcomeText(result));
        row.push_back({join(remarks, ", "), result.status == Status::Skipped ? Tone::Plain : Tone::Fault});
        return row;
    }
    if (result.bytes && !result.sweep && !isTimed(result))
        remarks.insert(remarks.begin(), toString(*result.bytes));
    if (result.spread)
        remarks.push_back(fmt::format("spread {:.1f}%", *result.spread * 100));
    if (const auto registration = result.facts.get(choice::registration))
        remarks.emplace_back(nameOf(*registration));
    const auto share = shareOf(result);
    row.push_back({outcomeText(result), flagged ? tone : Tone::Strong, true});
    row.push_back(
        {share ? fmt::format("{} of {}", formatShare(*share), formatFigure(result.expected->gbPerSecond())) : "", tone,
         true});
    row.push_back({flagWord(flagged), tone});
    row.push_back({join(remarks, ", ")});
    return row;
}

void writeSweepCurve(TextPage& page, const SweepPlot& plot, const SweepCurve& curve)
{
    constexpr double barLength = 32;
    page.heading(fmt::format("{}: {}", plot.title, curve.label));
    const bool gigabits = isRdma(curve.test.test) && plot.unit == "GB/s";
    double top = curve.ceiling.value_or(0);
    for (const SweepPoint& point : curve.points)
        top = std::max(top, point.value);
    std::vector<TextRow> rows{
        {{"size", Tone::Muted, true}, {plot.unit, Tone::Muted, true}, {gigabits ? "Gb/s" : "", Tone::Muted, true}}};
    const auto addRow = [&](const std::string& name, double value, bool cliff) {
        std::string bar;
        for (double filled = 0.5; filled < barLength * (value / top); ++filled)
            bar += "▇";
        const Tone tone = cliff ? Tone::Warning : Tone::Plain;
        rows.push_back({{name, tone, true},
                        {formatFigure(value), tone, true},
                        {gigabits ? formatFigure(value * 8) : "", tone, true},
                        {bar + (cliff ? " ← falls here" : ""), cliff ? tone : Tone::Muted}});
    };
    for (const SweepPoint& point : curve.points)
        addRow(toString(point.bytes), point.value, point.cliff);
    if (curve.ceiling)
        addRow("expected", *curve.ceiling, false);
    page.table(rows);
}

} // namespace

void writeRateSummary(TextPage& page, const Snapshot& snapshot)
{
    const RateSummary summary = summariseRates(snapshot);
    if (summary.lines.empty())
        return;
    const bool compared
        = std::ranges::any_of(summary.lines, [](const RateLine& line) { return !line.against.empty(); });
    page.heading("Rates", joinPresent({summary.origin, "one direction", compared ? "against expected" : ""}, ", "));
    std::vector<TextRow> rows;
    std::string_view previous;
    for (const RateLine& line : summary.lines) {
        const Tone tone = toneOf(line.flagged);
        TextRow& row = rows.emplace_back(TextRow{{line.test == previous ? "" : line.test}, {line.where, tone}});
        previous = line.test;
        if (!line.hasFigure) {
            row.push_back({joinPresent({line.figure, line.remark}, ": "), tone});
            continue;
        }
        row.push_back({line.figure, tone, true});
        row.push_back({line.against, tone, true});
        row.push_back({joinPresent({flagWord(line.flagged), line.remark}, ", "), tone});
    }
    page.table(rows);
}

void writeHeatmap(TextPage& page, const Heatmap& map)
{
    const std::string axes
        = map.rowTitle.empty() ? "" : fmt::format("{} row, {} column", map.rowTitle, map.columnTitle);
    const bool flagged = std::ranges::any_of(map.cells, [](const auto& cell) { return cell.flagged.has_value(); });
    page.heading(map.title, joinPresent({map.unit, axes, map.origin, flagged ? "! in a finding" : ""}, "; "));
    constexpr std::size_t mostPredictedColumns = 8;
    if (map.columns.size() > mostPredictedColumns && contains(map.origin, "predicted")) {
        page.paragraph({"  "},
                       {"Each combination runs as fast as the slowest of its parts above; --format csv lists them."});
        return;
    }
    std::vector<TextRow> rows{{{""}}};
    for (const HeatmapHeading& column : map.columns)
        rows.front().push_back({column.label, Tone::Muted, true});
    for (std::size_t row = 0; row < map.rows.size(); ++row) {
        TextRow line{{map.rows[row].label, Tone::Muted}};
        bool used = false;
        for (std::size_t column = 0; column < map.columns.size(); ++column) {
            const HeatmapCell& cell = map.at(row, column);
            used = used || !cell.text.empty();
            line.push_back({cell.text.empty() ? "·" : (cell.flagged ? "!" : "") + cell.text,
                            cell.offScale || cell.text.empty() ? Tone::Muted : toneOf(cell.flagged), true});
        }
        if (used)
            rows.push_back(std::move(line));
    }
    page.table(rows);
}

void writeSweeps(TextPage& page, const Snapshot& snapshot)
{
    for (const SweepPlot& plot : buildSweepPlots(snapshot)) {
        for (const SweepCurve& curve : plot.curves)
            writeSweepCurve(page, plot, curve);
    }
}

std::string testText(const Snapshot& snapshot, const TextStyle& style)
{
    constexpr std::size_t longestList = 32;
    TextPage page(style);
    writeMachine(page, snapshot.machine);
    const MeasurementFlags flags = flagMeasurements(snapshot);
    std::vector<TextRow> rows;
    for (const Measurement& result : snapshot.measurements) {
        const auto flag = flags.find(result.id);
        if (!result.sweep || !hasFigure(result))
            rows.push_back(measurementRow(snapshot.machine, result,
                                          flag == flags.end() ? std::nullopt : std::optional(flag->second)));
    }
    if (snapshot.measurements.empty()) {
        page.heading("No test was run.");
    } else if (rows.size() > longestList && !style.verbose) {
        for (const HeatmapKey& key : measuredHeatmaps(snapshot))
            writeHeatmap(page, buildHeatmap(snapshot, key));
        writeRateSummary(page, snapshot);
    } else if (!rows.empty()) {
        page.heading("Results", "one direction, against expected");
        page.table(rows);
    }
    writeSweeps(page, snapshot);
    for (const Finding& finding : snapshot.findings) {
        // A note on these very results, such as that one GPU crosses no link, belongs with them.
        if (isAlarm(finding) || !finding.measurements.empty() || style.verbose) {
            page.gap();
            writeFinding(page, finding, &snapshot.machine);
        }
    }
    for (const Notice& notice : snapshot.notices) {
        if (notice.kind == NoticeKind::Incomplete) {
            page.gap();
            page.paragraph({"Incomplete: ", Tone::Warning}, {notice.text});
        }
    }
    return page.text();
}

} // namespace lanemap
