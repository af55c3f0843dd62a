// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/traffic_plot.h"

#include "report/diagram/traffic_words.h"
#include "report/export/csv.h"
#include "report/export/svg_writer.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace lanemap::ui {
namespace {

/// The bundles that one curve is the mean of.
using BundleGroup = std::vector<const LaneBundle*>;

std::vector<BundleGroup> groupBundles(const Machine& machine, const std::vector<LaneBundle>& bundles)
{
    const auto kindsOf = [&](const LaneBundle& bundle) {
        const Node* node = machine.findNode(bundle.device);
        return std::pair(bundle.kind, node ? node->kind : NodeKind::Device);
    };
    std::vector<BundleGroup> groups;
    for (const LaneBundle& bundle : bundles) {
        const auto like = std::ranges::find_if(groups, [&](const BundleGroup& group) {
            return bundles.size() > curveColourCount && kindsOf(*group.front()) == kindsOf(bundle);
        });
        (like == groups.end() ? groups.emplace_back() : *like).push_back(&bundle);
    }
    return groups;
}

std::string groupTitle(const Machine& machine, const BundleGroup& group)
{
    const Node* node = machine.findNode(group.front()->device);
    if (group.size() == 1 || !node)
        return bundleTitle(machine, *group.front());
    const char* noun = node->kind == NodeKind::Gpu ? "GPU" : node->kind == NodeKind::Hca ? "HCA" : "device";
    return fmt::format("{}, mean of {}", kindTitle(group.front()->kind), countOf(group.size(), noun));
}

/// The first curve of each kind of link has the hue that the diagram gives it.
std::vector<std::size_t> coloursOf(const std::vector<BundleGroup>& groups)
{
    constexpr std::size_t blue = 0;
    constexpr std::size_t green = 2;
    constexpr std::size_t purple = 3;
    std::vector<std::size_t> colours;
    for (const BundleGroup& group : groups) {
        const LinkKind kind = group.front()->kind;
        const std::size_t hue = isGpuInterconnect(kind) ? purple : kind == LinkKind::Network ? blue : green;
        colours.push_back(std::ranges::count(colours, hue) == 0 ? hue : curveColourCount);
    }
    std::size_t spare = 0;
    for (std::size_t& colour : colours) {
        while (spare < curveColourCount && std::ranges::count(colours, spare) > 0)
            ++spare;
        colour = colour == curveColourCount ? spare : colour;
    }
    return colours;
}

/// One direction of a group, in both units.
struct GroupSeries {
    TrafficSeries rates;
    TrafficSeries shares;
    double capacity = 0; ///< the highest
    bool inferred = false;
    bool sampled = false;
    bool doubtful = false; ///< some of it may not have crossed
};

GroupSeries seriesOf(const BundleGroup& group, std::vector<std::size_t> LaneBundle::* direction,
                     const TrafficHistory::Moments& moments)
{
    GroupSeries series;
    for (const TrafficHistory::Moment& moment : moments) {
        double rate = 0;
        double capacity = 0;
        double answered = 0; // a device that gave no answer is left out of the mean, not counted as idle
        bool bounded = true;
        for (const LaneBundle* bundle : group) {
            bool known = false;
            for (const std::size_t lane : bundle->*direction) {
                const TrafficHistory::Reading* reading = moment.readingOf(lane);
                if (!reading)
                    continue;
                known = true;
                rate += reading->rate;
                capacity += reading->capacity;
                bounded = bounded && reading->capacity > 0;
                series.inferred = series.inferred || reading->inferred;
                series.doubtful = series.doubtful || reading->rate - reading->certain >= leastShownRate.gbPerSecond();
                series.sampled = series.sampled || reading->sampled;
            }
            answered += known ? 1 : 0;
        }
        series.rates.push_back(answered > 0 ? std::optional(rate / answered) : std::nullopt);
        bounded = bounded && answered > 0;
        series.shares.push_back(bounded ? std::optional(std::min(100.0, 100 * rate / capacity)) : std::nullopt);
        series.capacity = std::max(series.capacity, bounded ? capacity / answered : 0);
    }
    return series;
}

/// Each stretch without a gap, as a line of its own.
void drawSeries(SvgWriter& svg, const TrafficPlot& plot, const Rect& area, std::size_t curve, bool outward)
{
    const TrafficSeries& series = outward ? plot.curves[curve].outward : plot.curves[curve].inward;
    const double span = plot.edges.back() - plot.edges.front();
    std::vector<Point> points;
    for (std::size_t index = 0; index <= series.size(); ++index) {
        if (index < series.size() && series[index]) {
            const double middle = (plot.edges[index] + plot.edges[index + 1]) / 2;
            points.push_back({area.x + area.width * (middle - plot.edges.front()) / span,
                              area.bottom() - area.height * *series[index] / plot.top});
        } else if (!points.empty()) {
            svg.curve(std::exchange(points, {}), plot.curves[curve].colour, outward);
        }
    }
}

} // namespace

TrafficPlot plotTraffic(const Machine& machine, const std::vector<LinkTraffic>& lanes,
                        const TrafficHistory::Moments& moments, const std::vector<LaneBundle>& bundles, bool asShare)
{
    TrafficPlot plot{.simulated = std::ranges::count(lanes, TrafficOrigin::Simulated, &LinkTraffic::origin) > 0};
    if (moments.empty() || bundles.empty())
        return plot;
    plot.edges.push_back((moments.front().frame.end - moments.front().frame.length).count());
    for (const TrafficHistory::Moment& moment : moments)
        plot.edges.push_back(moment.frame.end.count());

    std::vector<std::pair<GroupSeries, GroupSeries>> all;
    std::vector<double> capacities;
    const std::vector<BundleGroup> groups = groupBundles(machine, bundles);
    for (const BundleGroup& group : groups) {
        const auto& [inward, outward] = all.emplace_back(seriesOf(group, &LaneBundle::inward, moments),
                                                         seriesOf(group, &LaneBundle::outward, moments));
        const std::string marks = joinPresent({inward.inferred || outward.inferred ? "inferred" : "",
                                               inward.doubtful || outward.doubtful ? "at most" : "",
                                               inward.sampled || outward.sampled ? "sampled" : ""},
                                              ", ");
        plot.curves.push_back({.label = groupTitle(machine, group) + (marks.empty() ? "" : " (" + marks + ")")});
        capacities.push_back(std::max(inward.capacity, outward.capacity));
    }
    const auto [least, most] = std::ranges::minmax(capacities);
    plot.asShare = asShare && least > 0;
    if (plot.asShare || (least > 0 && least > most * 0.99))
        plot.full = plot.asShare ? 100 : most;
    plot.top = plot.full.value_or(0.01);
    const std::vector<std::size_t> colours = coloursOf(groups);
    for (std::size_t index = 0; index < all.size(); ++index) {
        TrafficCurve& curve = plot.curves[index];
        curve.colour = colours[index];
        const auto unit = plot.asShare ? &GroupSeries::shares : &GroupSeries::rates;
        curve.inward = std::move(all[index].first.*unit);
        curve.outward = std::move(all[index].second.*unit);
        plot.top = std::max(
            {plot.top, std::ranges::max(curve.inward).value_or(0), std::ranges::max(curve.outward).value_or(0)});
    }
    return plot;
}

std::string trafficPlotSvg(const TrafficPlot& plot, Palette palette)
{
    constexpr Rect area{70, 68, 650, 250};
    constexpr double pitch = 17;
    constexpr int ticks = 4;
    const std::string title = plot.simulated ? "Simulated traffic" : "Traffic";
    SvgWriter svg(area.right() + 40, area.bottom() + 40 + pitch * static_cast<double>(plot.curves.size()), title,
                  palette);
    const auto label = [&](const std::string& text, Point at, TextAlign align) {
        svg.draw(TextShape{text, at, 11, false, align, Ink::MutedText});
    };
    svg.draw(TextShape{title, {16, 28}, 14, true, TextAlign::Left});
    label(fmt::format("{} against time · solid: in, dashed: out · a gap: not known", plot.unit()), {16, 45},
          TextAlign::Left);
    for (int tick = 0; tick <= ticks; ++tick) {
        const double share = static_cast<double>(tick) / ticks;
        const double y = area.bottom() - share * area.height;
        svg.draw(LineShape{{{area.x, y}, {area.right(), y}}, {Ink::Grid}});
        label(fmt::format("{:.4g}", share * plot.top), {area.x - 8, y + 4}, TextAlign::Right);
        label(clockText(Seconds(std::lerp(plot.edges.front(), plot.edges.back(), share))),
              {area.x + share * area.width, area.bottom() + 17}, TextAlign::Centre);
    }
    for (std::size_t curve = 0; curve < plot.curves.size(); ++curve) {
        drawSeries(svg, plot, area, curve, false);
        drawSeries(svg, plot, area, curve, true);
        const double y = area.bottom() + 38 + pitch * static_cast<double>(curve);
        svg.curve({{area.x, y}, {area.x + 20, y}}, plot.curves[curve].colour, false);
        label(fitText(plot.curves[curve].label, area.width - 30, 11), {area.x + 30, y + 4}, TextAlign::Left);
    }
    return svg.finish();
}

std::string trafficPlotCsv(const TrafficPlot& plot)
{
    std::vector<std::string> headings{"seconds"};
    for (const TrafficCurve& curve : plot.curves) {
        for (const char* direction : {"in", "out"})
            headings.push_back(
                fmt::format("{} {}, {}{}", curve.label, direction, plot.unit(), plot.simulated ? ", simulated" : ""));
    }
    std::string text = csvRecord(headings);
    for (std::size_t index = 0; index + 1 < plot.edges.size(); ++index) {
        std::vector<std::string> fields{fmt::format("{:.3f}", plot.edges[index + 1])};
        for (const TrafficCurve& curve : plot.curves) {
            for (const std::optional<double> value : {curve.inward[index], curve.outward[index]})
                fields.push_back(value ? fmt::format("{:.3f}", *value) : "");
        }
        text += csvRecord(fields);
    }
    return text;
}

} // namespace lanemap::ui
