// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/tags.h"

#include "report/diagram/metrics.h"
#include "report/diagram/signs.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

namespace lanemap {
namespace {

constexpr double tagSignRoom = 13;
constexpr double tagPadding = 3;
constexpr double tagLineHeight = 12;

/// What a label must keep clear of, sorted into upright strips so that a wide machine costs no more for each.
class Obstacles {
public:
    explicit Obstacles(const Diagram& diagram) : m_wires(diagram.wires)
    {
        for (const DiagramBox& box : diagram.boxes) {
            add(box.rect.grown(1));
            // The sign on its corner.
            if (box.standing && box.rect.height < metricsOf(Detail::Compact).gpuHeight)
                add({box.rect.right() - 8, box.rect.y - 5, 10, 5});
        }
        for (const DiagramBand& band : diagram.bands) {
            for (const Shape& shape : band.drawing) {
                if (const auto* text = std::get_if<TextShape>(&shape))
                    add(text->bounds());
            }
        }
        for (std::size_t wire = 0; wire < m_wires.size(); ++wire) {
            const std::vector<Point>& points = m_wires[wire].points;
            for (std::size_t end = 1; end < points.size(); ++end) {
                const auto [left, right] = std::minmax(points[end - 1].x, points[end].x);
                for (long strip = stripAt(left - widestWire); strip <= stripAt(right + widestWire); ++strip)
                    m_strips[strip].stretches.push_back({wire, points[end - 1], points[end]});
            }
        }
    }

    void add(const Rect& solid)
    {
        for (long strip = stripAt(solid.x); strip <= stripAt(solid.right()); ++strip)
            m_strips[strip].solids.push_back(solid);
    }

    /// A bare sign may cover other wires, as it has no text for them to cross.
    bool leaveFree(const Rect& plate, const TagRequest& request, bool bare) const
    {
        const auto crosses = [&](const Stretch& stretch) {
            const DiagramWire& wire = m_wires[stretch.wire];
            return !bare && stretch.wire != request.wire
                && plate.grown(wire.width / 2 + (request.urgent ? 1 : -1)).passage(stretch.from, stretch.to)
                && !(request.spot.onRail && runsThrough(wire, plate.centre()));
        };
        for (long strip = stripAt(plate.x); strip <= stripAt(plate.right()); ++strip) {
            const auto found = m_strips.find(strip);
            if (found != m_strips.end()
                && (std::ranges::any_of(found->second.solids, [&](const Rect& solid) { return solid.overlaps(plate); })
                    || std::ranges::any_of(found->second.stretches, crosses)))
                return false;
        }
        return true;
    }

private:
    static constexpr double widestWire = 8;

    struct Stretch {
        std::size_t wire;
        Point from;
        Point to;
    };
    struct Strip {
        std::vector<Rect> solids;
        std::vector<Stretch> stretches;
    };

    static long stripAt(double x) { return std::lround(x / 64); }

    /// Give or take a rounded corner.
    static bool runsThrough(const DiagramWire& wire, Point point)
    {
        const Rect near = Rect{point.x, point.y}.grown(3);
        return std::ranges::adjacent_find(wire.points,
                                          [&](Point from, Point to) { return near.passage(from, to).has_value(); })
            != wire.points.end();
    }

    const std::vector<DiagramWire>& m_wires;
    std::unordered_map<long, Strip> m_strips;
};

Size plateSize(const TagRequest& request, const TagWording& lines)
{
    if (lines.empty())
        return {tagSignRoom + 1, tagSignRoom};
    double width = 0;
    // The sign goes with the last line.
    for (const std::string& line : lines)
        width = std::max(width,
                         textWidth(line, smallestText, request.urgent)
                             + (request.sign && &line == &lines.back() ? tagSignRoom : 0));
    return {width + 2 * tagPadding,
            tagLineHeight * static_cast<double>(lines.size()) + (request.urgent && lines.size() > 1 ? 5 : 1)};
}

/// Points along the wire, the nearest to the spot first.
std::vector<Point> spotsAlong(const DiagramWire& wire, Point wished)
{
    constexpr double stride = 6;
    constexpr double farthest = 160;
    const auto distance = [&](Point point) { return std::hypot(point.x - wished.x, point.y - wished.y); };
    std::vector<Point> spots;
    for (std::size_t end = 1; end < wire.points.size(); ++end) {
        const Point from = wire.points[end - 1];
        const Point to = wire.points[end];
        const auto steps = static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / stride);
        for (int step = 1; step < steps; ++step) {
            const double share = static_cast<double>(step) / steps;
            if (const Point spot{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)};
                distance(spot) < farthest)
                spots.push_back(spot);
        }
    }
    std::ranges::stable_sort(spots, {}, distance);
    return spots;
}

DiagramTag tagOn(const DiagramWire& wire, const TagRequest& request, const TagWording& lines, const Rect& plate)
{
    DiagramTag tag{wire, plate};
    tag.drawing = {RectShape{plate, 4, request.plate, {request.edge, 1.5}}};
    const auto [x, y] = plate.centre();
    Point sign{x, y - 0.5};
    double middle = y - tagLineHeight * (static_cast<double>(lines.size()) - 1) / 2;
    for (const std::string& line : lines) {
        const double shift = request.sign && &line == &lines.back() ? tagSignRoom / 2 : 0;
        const TextShape text{
            line,           {x + shift, middle + 3.5}, smallestText,
            request.urgent, TextAlign::Centre,         &line == &lines.front() ? request.firstInk : request.lastInk};
        sign = {text.bounds().x - 7.5, middle - 0.25};
        tag.drawing.emplace_back(text);
        middle += tagLineHeight;
    }
    if (request.sign)
        drawStandingSign(tag.drawing, *request.sign, sign, 9.5, request.signInk, request.plate);
    return tag;
}

class TagPlacer {
public:
    TagPlacer(const Diagram& diagram, double pictureWidth)
        : m_wires(diagram.wires), m_obstacles(diagram), m_pictureWidth(pictureWidth)
    {
    }

    std::optional<DiagramTag> place(const TagRequest& request)
    {
        const DiagramWire& wire = m_wires[request.wire];
        std::optional<std::vector<Point>> elsewhere;
        const auto take = [&](Size size, bool bare) {
            std::optional<Rect> plate = freePlate(request, size, bare, {&request.spot.centre, 1});
            if (!plate && !request.spot.onRail) {
                if (!elsewhere)
                    elsewhere = spotsAlong(wire, request.spot.centre);
                plate = freePlate(request, size, bare, *elsewhere);
            }
            if (plate)
                m_obstacles.add(plate->grown(1));
            return plate;
        };
        for (const TagWording& lines : request.wordings) {
            if (const auto plate = take(plateSize(request, lines), lines.empty()))
                return tagOn(wire, request, lines, *plate);
        }
        for (const Size size : request.blanks) {
            if (const auto plate = take(size, false)) {
                DiagramTag tag{wire, *plate};
                tag.drawing.clear();
                return tag;
            }
        }
        return std::nullopt;
    }

private:
    /// A plate may stand to one side, as long as it stays on its wire.
    std::optional<Rect> freePlate(const TagRequest& request, Size size, bool bare, std::span<const Point> spots) const
    {
        const double most = request.spot.onRail ? 0 : std::max(0.0, size.width / 2 - 8);
        for (const Point spot : spots) {
            for (const double aside : {0.0, 0.25, -0.25, 0.5, -0.5, 1.0, -1.0}) {
                const Rect plate{spot.x + aside * most - size.width / 2, spot.y - size.height / 2, size.width,
                                 size.height};
                if (plate.x >= 1 && plate.right() <= m_pictureWidth - 1 && m_obstacles.leaveFree(plate, request, bare))
                    return plate;
            }
        }
        return std::nullopt;
    }

    const std::vector<DiagramWire>& m_wires;
    Obstacles m_obstacles;
    double m_pictureWidth;
};

} // namespace

void placeTags(Diagram& diagram, std::vector<TagRequest> requests, double pictureWidth)
{
    std::ranges::stable_sort(requests, std::greater(), [&](const TagRequest& request) {
        return std::pair(request.blanks.empty() ? diagram.wires[request.wire].emphasis : Emphasis::None,
                         request.urgent);
    });
    TagPlacer placer(diagram, pictureWidth);
    for (const TagRequest& request : requests) {
        if (auto tag = placer.place(request))
            diagram.tags.push_back(*std::move(tag));
    }
}

} // namespace lanemap
