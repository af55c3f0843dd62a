// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/comparison.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::ui {
namespace {

std::string ratioText(double ratio)
{
    return fmt::format("{:.2f}×", ratio);
}

/// A tag has little room, so "Gen4 x16" against "Gen4 x8" is "x16".
std::string whatDiffered(const Change& change)
{
    const auto after = splitWords(change.after);
    std::vector<std::string> words;
    for (const std::string_view word : splitWords(change.before)) {
        if (std::ranges::find(after, word) == after.end())
            words.emplace_back(word);
    }
    return words.empty() || change.kind != ChangeKind::Link ? change.before : join(words, " ");
}

std::string markOf(const Change& change)
{
    switch (change.kind) {
    case ChangeKind::DeviceGone:
        return displayName({.id = change.earlierNode}) + " gone";
    case ChangeKind::DeviceNew:
        return "new";
    case ChangeKind::Rate:
        return change.ratio ? "rate " + ratioText(*change.ratio) : "rate changed";
    case ChangeKind::Errors:
        return "more errors";
    case ChangeKind::Link:
    case ChangeKind::Port:
        return change.before.empty() ? "new" : "was " + whatDiffered(change);
    case ChangeKind::DeviceChanged:
    case ChangeKind::Version:
        break;
    }
    return "changed";
}

} // namespace

DiagramMarks marksOf(const Diff& diff)
{
    // The gravest change comes first, and keeps its place.
    DiagramMarks marks;
    for (const Change& change : diff.changes) {
        if (!change.link.empty() && change.kind != ChangeKind::Rate) {
            marks.links.emplace(change.link, markOf(change));
            continue;
        }
        for (const NodeId& node : change.nodes)
            marks.nodes.emplace(node, markOf(change));
    }
    return marks;
}

Heatmap ratioHeatmap(Heatmap map, const Diff& diff)
{
    std::unordered_map<MeasurementId, const RatePair*> pairs;
    for (const RatePair& pair : diff.rates)
        pairs.emplace(pair.later, &pair);
    map.title += ", against the earlier snapshot";
    map.unit = "now ÷ before";
    map.lowerIsBetter = false;
    map.byShare = false;
    map.scaleTop = shareScaleTop;
    for (HeatmapCell& cell : map.cells) {
        if (cell.state != CellState::Measured)
            continue;
        const auto found = pairs.find(cell.measurement);
        if (found == pairs.end()) {
            cell = {.state = CellState::Skipped,
                    .text = "n/a",
                    .description = cell.description + "\nno earlier rate to compare with",
                    .measurement = cell.measurement,
                    .test = cell.test};
            continue;
        }
        const RatePair& pair = *found->second;
        cell.value = pair.ratio();
        cell.offScale = false;
        cell.flagged = pair.severity == Severity::Note ? std::nullopt : std::optional(pair.severity);
        cell.text = ratioText(pair.ratio());
        cell.description += fmt::format("\nwas {}{}", toString(pair.before), pair.changed ? "" : ": within the noise");
        map.scaleTop = std::max(map.scaleTop, pair.ratio());
    }
    for (HeatmapCell& cell : map.cells)
        cell.level = cell.value ? std::optional(*cell.value / map.scaleTop) : std::nullopt;
    return map;
}

} // namespace lanemap::ui
