// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/gauges.h"

#include "report/diagram/diagram.h"
#include "report/diagram/traffic_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

Point headingBetween(Point from, Point to)
{
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    return length > 0 ? Point{(to.x - from.x) / length, (to.y - from.y) / length} : Point{0, 1};
}

/// A point so far ahead of another, and so far to the right of it.
Point stepFrom(Point start, Point heading, double ahead, double aside)
{
    return {start.x + heading.x * ahead - heading.y * aside, start.y + heading.y * ahead + heading.x * aside};
}

LineShape arrowAt(Point tip, Point heading, double length, double width, Ink ink)
{
    return {{tip, stepFrom(tip, heading, -length, width / 2), stepFrom(tip, heading, -length, -width / 2)}, {}, ink};
}

std::vector<Point> keptRight(const std::vector<Point>& points, double aside)
{
    std::vector<Point> lane;
    lane.reserve(points.size());
    for (std::size_t index = 0; index < points.size(); ++index) {
        const Point heading
            = headingBetween(points[index > 0 ? index - 1 : 0], points[std::min(index + 1, points.size() - 1)]);
        lane.push_back(stepFrom(points[index], heading, 0, aside));
    }
    return lane;
}

void drawLane(Drawing& drawing, std::vector<Point> lane, const LaneFlow& flow, double width, const GaugeLook& look)
{
    if (!flow.sum) {
        drawing.emplace_back(LineShape{std::move(lane), {Ink::Wire, 1}});
        return;
    }
    drawing.emplace_back(LineShape{lane, {Ink::PanelEdge, width}});
    const LinkTraffic& sum = *flow.sum;
    if (sum.rate < leastShownRate)
        return;
    // Only what surely crossed: an uplink that peer traffic may bypass must not look full.
    const double thickness = std::lerp(0.8, width, flow.share() * (sum.certain / sum.rate));
    const Point tip = lane.back();
    const Point before = lane[lane.size() - 2];
    const Point heading = headingBetween(before, tip);
    const double head = std::min(width + 1, std::hypot(tip.x - before.x, tip.y - before.y));
    lane.back() = stepFrom(tip, heading, 0.5 - head, 0);
    const double dot = sum.inferred ? 2 : 0;
    drawing.emplace_back(LineShape{std::move(lane), {look.strong, thickness, dot, dot / 2}});
    drawing.emplace_back(arrowAt(tip, heading, head, thickness + 3.5, look.strong));
}

/// The fullest first.
std::vector<std::string> gaugeFigures(const LaneFlow& flow)
{
    if (!flow.sum)
        return {"?"};
    const LinkTraffic& sum = *flow.sum;
    const double value = sum.rate.gbPerSecond();
    const char* mark = sum.sampled ? "~" : sum.rate - sum.certain >= leastShownRate ? "≤" : "";
    if (sum.rate < leastShownRate)
        return {fmt::format("{}0", mark)};
    const int decimals = value < 0.995 ? 2 : value < 99.95 ? 1 : 0;
    return {fmt::format("{}{:.{}f}", mark, value, decimals),
            fmt::format("{}{:.{}f}", mark, value, std::max(decimals - 1, 0))};
}

void drawGaugeCell(Drawing& drawing, const Rect& cell, Point heading, const LaneFlow& flow, const GaugeLook& look)
{
    constexpr double arrowRoom = 9;
    const bool full = flow.sum && flow.sum->isFull();
    const bool moving = flow.sum && flow.sum->rate >= leastShownRate;
    const auto lengthOf = [&](Rate rate) { return cell.width * std::min(rate / *flow.sum->capacity, 1.0); };
    const auto fill = [&](double length, Ink ink) {
        // Square corners paint much faster, and the plate's edge covers them.
        drawing.emplace_back(RectShape{{cell.x, cell.y, length, cell.height}, 0, ink});
    };
    if (full) {
        fill(cell.width, look.strong);
    } else if (flow.sum && flow.sum->share()) {
        if (const Rate most = std::max(flow.sum->rate, flow.peak.value_or(Rate())); most > flow.sum->certain)
            fill(lengthOf(most), look.palest);
        if (moving)
            fill(lengthOf(flow.sum->certain), look.pale);
        if (flow.peak >= leastShownRate) {
            const double x = cell.x + std::clamp(lengthOf(*flow.peak), 2.0, cell.width - 2);
            drawing.emplace_back(LineShape{{{x, cell.y}, {x, cell.bottom()}}, {look.pale, 2}});
        }
    }
    const Ink ink = full ? Ink::Background : moving ? Ink::Text : Ink::MutedText;
    const Point arrow{cell.x + 5.5, cell.centre().y};
    drawing.emplace_back(arrowAt(stepFrom(arrow, heading, 2.5, 0), heading, 5, 6, moving ? ink : Ink::Wire));
    drawing.emplace_back(TextShape{firstThatFits(gaugeFigures(flow), cell.width - arrowRoom - 1.5, smallestText, full),
                                   {cell.right() - 2, arrow.y + 3.5},
                                   smallestText,
                                   full,
                                   TextAlign::Right,
                                   ink});
}

} // namespace

void LaneFlow::add(const LinkTraffic& traffic, std::optional<Rate> itsPeak)
{
    const auto both = [](std::optional<Rate> first, std::optional<Rate> second) {
        return first && second ? std::optional(*first + *second) : std::nullopt;
    };
    if (!sum) {
        sum = traffic;
        peak = itsPeak;
        return;
    }
    sum->rate = sum->rate + traffic.rate;
    sum->certain = sum->certain + traffic.certain;
    sum->capacity = both(sum->capacity, traffic.capacity);
    sum->inferred = sum->inferred || traffic.inferred;
    sum->sampled = sum->sampled || traffic.sampled;
    peak = both(peak, itsPeak);
}

GaugeLook gaugeLookOf(LinkKind kind, Ink alarm)
{
    GaugeLook look = isGpuInterconnect(kind) ? GaugeLook{Ink::FabricEdge, Ink::FabricTrafficFill, Ink::FabricFill}
        : kind == LinkKind::Network          ? GaugeLook{Ink::HcaEdge, Ink::PortTrafficFill, Ink::HcaFill}
                                             : GaugeLook();
    look.alarm = alarm;
    if (alarm != Ink::None)
        look.strong = alarm;
    return look;
}

double drawLanes(Drawing& drawing, const std::vector<Point>& points, const FlowPair& flows, double laneWidth,
                 const GaugeLook& look)
{
    const double aside = laneWidth / 2 + 0.5;
    const double whole = 2 * laneWidth + 1;
    if (look.alarm != Ink::None)
        drawing.emplace_back(LineShape{points, {look.alarm, whole + 4, 6, 2.5}});
    // So that roads which cross can be told apart.
    if (look.alarm != Ink::None || points.size() > 2)
        drawing.emplace_back(LineShape{points, {Ink::Background, whole + 1}});
    drawLane(drawing, keptRight(points, aside), flows.along, laneWidth, look);
    drawLane(drawing, keptRight({points.rbegin(), points.rend()}, aside), flows.against, laneWidth, look);
    return whole;
}

void drawGauge(Drawing& drawing, const Rect& plate, Point heading, const FlowPair& flows, const GaugeLook& look)
{
    constexpr double narrowestCell = 30;
    std::pair first(&flows.along, heading);
    std::pair second(&flows.against, Point{-heading.x, -heading.y});
    // Down before up, and left before right.
    if (heading.y < heading.x)
        std::swap(first, second);
    drawing.emplace_back(RectShape{plate, 0, Ink::Background});
    const bool stacked = plate.height >= 2 * gaugeRow;
    if (stacked || plate.width >= 2 * narrowestCell) {
        Rect cell{plate.x, plate.y, plate.width / (stacked ? 1 : 2), plate.height / (stacked ? 2 : 1)};
        drawGaugeCell(drawing, cell, first.second, *first.first, look);
        (stacked ? cell.y : cell.x) += stacked ? cell.height : cell.width;
        drawGaugeCell(drawing, cell, second.second, *second.first, look);
        const Point far = stacked ? Point{cell.right(), cell.y} : Point{cell.x, cell.bottom()};
        drawing.emplace_back(LineShape{{{cell.x, cell.y}, far}, {Ink::Background, 1}});
    } else {
        const auto rateOf
            = [](const LaneFlow* flow) { return flow->sum ? std::optional(flow->sum->rate) : std::nullopt; };
        const auto& [flow, itsHeading] = rateOf(second.first) > rateOf(first.first) ? second : first;
        drawGaugeCell(drawing, plate, itsHeading, *flow, look);
    }
    const auto isInferred = [](const LaneFlow& flow) { return flow.sum && flow.sum->inferred; };
    const double dot = isInferred(flows.along) || isInferred(flows.against) ? 2 : 0;
    drawing.emplace_back(
        RectShape{plate, 1.5, Ink::None, {look.strong, look.alarm == Ink::None ? 1.0 : 2.0, dot, dot}});
}

void drawSlivers(Drawing& drawing, const Rect& strip, const FlowPair& flows, const GaugeLook& look)
{
    Rect track{strip.x, strip.y, strip.width / 2 - 1, strip.height};
    for (const LaneFlow* flow : {&flows.against, &flows.along}) {
        if (flow->sum)
            drawing.emplace_back(RectShape{track, 0, Ink::PanelEdge});
        if (flow->share() > 0)
            drawing.emplace_back(
                RectShape{{track.x, track.y, track.width * flow->share(), track.height}, 0, look.strong});
        track.x += track.width + 2;
    }
}

} // namespace lanemap
