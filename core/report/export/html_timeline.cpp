// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/signs.h"
#include "report/export/html_tables.h"
#include "report/export/markup.h"
#include "report/export/svg_writer.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

std::string laneNameOf(const TimelineEntry& entry)
{
    return entry.device.empty() ? "the machine" : entry.device;
}

/// Where each entry lies, from 0 to 1, if all have a time by one clock and it moves on. Otherwise nothing.
std::vector<double> sharesOfTime(const std::vector<TimelineEntry>& entries)
{
    for (const auto kind : {&Moment::clock, &Moment::uptime}) {
        std::vector<double> times;
        for (const TimelineEntry& entry : entries) {
            if (const std::optional<Seconds> time = entry.source.time.*kind)
                times.push_back(time->count());
        }
        if (times.size() < entries.size() || !std::ranges::is_sorted(times) || times.front() == times.back())
            continue;
        const double first = times.front();
        const double span = times.back() - first;
        for (double& time : times)
            time = (time - first) / span;
        return times;
    }
    return {};
}

/// A lane for each device.
std::string drawTimeline(const std::vector<TimelineEntry>& entries)
{
    constexpr double left = 130;
    constexpr double right = 860;
    constexpr double lanePitch = 24;
    std::vector<std::string> lanes;
    for (const TimelineEntry& entry : entries) {
        if (std::ranges::count(lanes, laneNameOf(entry)) == 0)
            lanes.push_back(laneNameOf(entry));
    }
    const auto yOf = [&](std::size_t lane) { return 16 + lanePitch * static_cast<double>(lane); };
    const double axis = yOf(lanes.size()) + 4;
    SvgWriter svg(right + 20, axis + 10, "Timeline of events", {});
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        svg.draw(LineShape{{{left, yOf(lane)}, {right, yOf(lane)}}, {Ink::PanelEdge}});
        svg.draw(
            TextShape{fitText(lanes[lane], left - 18, 11), {left - 14, yOf(lane) + 4}, 11, false, TextAlign::Right});
    }
    const std::vector<double> shares = sharesOfTime(entries);
    const auto label = [&](const std::string& text, double x, TextAlign align) {
        svg.draw(TextShape{fitText(text, 250, 11), {x, axis}, 11, false, align, Ink::MutedText});
    };
    label(entries.front().when, left, TextAlign::Left);
    label(shares.empty() ? "in order, not to scale" : "", (left + right) / 2, TextAlign::Centre);
    label(entries.back().when, right, TextAlign::Right);
    // The gravest lie on top.
    for (const Severity severity : valuesOf<Severity>()) {
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const TimelineEntry& entry = entries[index];
            if (entry.severity != severity)
                continue;
            const double share
                = shares.empty() ? static_cast<double>(index) / static_cast<double>(entries.size() - 1) : shares[index];
            const Point at{std::lerp(left, right, share),
                           yOf(static_cast<std::size_t>(std::ranges::find(lanes, laneNameOf(entry)) - lanes.begin()))};
            Drawing sign;
            if (severity == Severity::Fault)
                drawStandingSign(sign, Standing::Faulty, at, 14, Ink::Fault, Ink::Background);
            else
                drawEventSign(sign, at, severity == Severity::Warning ? Ink::Warning : Ink::MutedText);
            svg.group(sign, {}, eventText(entry));
        }
    }
    return svg.finish();
}

} // namespace

std::string timelineMarkup(const Snapshot& snapshot)
{
    const std::vector<TimelineEntry> entries = timelineOf(snapshot);
    std::vector<HtmlRow> rows;
    for (const TimelineEntry& entry : entries)
        rows.push_back({{entry.when, entry.device,
                         joinPresent({entry.title, entry.consequence ? "follows from an earlier event" : ""}, "; "),
                         std::string(nameOf(entry.severity)), entry.repeats > 1 ? std::to_string(entry.repeats) : "",
                         entry.text, lineText(entry.source)},
                        entry.severity == Severity::Note ? std::nullopt : std::optional(entry.severity)});
    return (entries.size() > 1 ? "<figure>" + drawTimeline(entries) + "</figure>\n" : "")
        + tableMarkup({"When", "Device", "Event", "Gravity", "Times", "Message", "Source"}, rows);
}

} // namespace lanemap
