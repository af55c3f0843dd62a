// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/result_table.h"

#include "report/results.h"
#include "report/wording.h"

#include <algorithm>
#include <limits>

namespace lanemap {
namespace {

ResultRow resultRowOf(const Machine& machine, const Measurement& result, const MeasurementFlags& flags)
{
    const HeatmapKey key = heatmapKeyOf(machine, result, result.run);
    const PlacedResult placed = placeResult(machine, result, flags);
    ResultRow row{.measurement = result.id,
                  .test = result,
                  .title = heatmapTitle(key),
                  .from = printable(placed.row.label),
                  .to = printable(placed.column.label),
                  .share = shareOf(result),
                  .flagged = placed.flagged,
                  .failed = isBroken(result),
                  .source = result.source};
    // A heatmap's rows are not always the senders.
    if (key.intoGpu || key.test == TestKind::DeviceToHost || key.load == Load::FanOut)
        std::swap(row.from, row.to);
    if (isCollective(result.test))
        row.to.clear();
    if (hasFigure(result)) {
        row.value = figureOf(result);
        row.figure = isTimed(result) ? toString(*result.latency) : toString(*result.rate);
    } else {
        row.figure = result.status == Status::Ok ? "no figure" : nameOf(result.status);
    }
    if (row.share)
        row.expected = toString(*result.expected);
    row.remark = printable(
        joinPresent({result.reason, result.sweep ? "best of a sweep" : "", join(caveatsOf(result), ", ")}, ", "));
    return row;
}

bool isBetterPoint(const ResultRow& point, const ResultRow& best, bool timed)
{
    if (point.failed != best.failed)
        return point.failed;
    return point.value && (!best.value || (timed ? point.value < best.value : point.value > best.value));
}

} // namespace

std::vector<ResultRow> listResults(const Snapshot& snapshot)
{
    const MeasurementFlags flags = flagMeasurements(snapshot);
    std::vector<ResultRow> rows;
    std::unordered_map<std::string, std::size_t> sweeps;
    for (const Measurement& result : snapshot.measurements) {
        ResultRow row = resultRowOf(snapshot.machine, result, flags);
        const std::size_t place
            = result.sweep ? sweeps.try_emplace(seriesKey(result), rows.size()).first->second : rows.size();
        if (place == rows.size()) {
            rows.push_back(std::move(row));
            continue;
        }
        const std::optional<Severity> flagged = std::max(row.flagged, rows[place].flagged);
        if (isBetterPoint(row, rows[place], isTimed(result)))
            rows[place] = std::move(row);
        rows[place].flagged = flagged;
    }
    std::ranges::stable_sort(rows, {}, [](const ResultRow& row) {
        return std::tuple(!row.failed, row.flagged != Severity::Fault, !row.flagged,
                          row.share.value_or(std::numeric_limits<double>::infinity()), !row.value);
    });
    return rows;
}

} // namespace lanemap
