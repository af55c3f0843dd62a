// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/signs.h"

#include "model/standing.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lanemap {
namespace {

RectShape discAt(Point centre, double size, Ink fill, const Pen& pen = {})
{
    return {{centre.x - size / 2, centre.y - size / 2, size, size}, size / 2, fill, pen};
}

/// Points given in halves of the size, from the centre.
std::vector<Point> glyphAt(Point centre, double size, std::vector<Point> points)
{
    for (Point& point : points)
        point = {centre.x + point.x * size / 2, centre.y + point.y * size / 2};
    return points;
}

std::vector<Point> lowerHalfDisc()
{
    constexpr int steps = 8;
    std::vector<Point> points;
    for (int step = 0; step <= steps; ++step)
        points.push_back({std::cos(std::numbers::pi * step / steps), std::sin(std::numbers::pi * step / steps)});
    return points;
}

} // namespace

void drawStandingSign(Drawing& drawing, Standing standing, Point centre, double size, Ink ink, Ink behind)
{
    const auto stroke = [&](std::vector<Point> points) {
        drawing.emplace_back(LineShape{glyphAt(centre, size, std::move(points)), {behind, size / 7}});
    };
    const RectShape ring = discAt(centre, size - 1, behind, {ink, 1.2});
    switch (standing) {
    case Standing::Proven:
        drawing.emplace_back(discAt(centre, size, ink));
        return stroke({{-0.5, 0}, {-0.13, 0.4}, {0.5, -0.38}});
    case Standing::Limited:
        drawing.emplace_back(ring);
        drawing.emplace_back(LineShape{glyphAt(centre, size - 1, lowerHalfDisc()), {}, ink});
        return;
    case Standing::ReadsWell:
        drawing.emplace_back(ring);
        drawing.emplace_back(discAt(centre, size / 3, ink));
        return;
    case Standing::Untested:
        drawing.emplace_back(ring);
        return;
    case Standing::Suspect:
        drawing.emplace_back(discAt(centre, size * 1.15, ink));
        stroke({{-0.36, -0.28}, {-0.24, -0.58}, {0.2, -0.62}, {0.38, -0.3}, {0, 0.02}, {0, 0.3}});
        return stroke({{0, 0.48}, {0, 0.78}});
    case Standing::Faulty:
        drawing.emplace_back(LineShape{glyphAt(centre, size, {{0, -1}, {1.1, 1}, {-1.1, 1}}), {}, ink});
        stroke({{0, -0.35}, {0, 0.35}});
        return stroke({{0, 0.53}, {0, 0.8}});
    }
}

void drawEventSign(Drawing& drawing, Point centre, Ink ink)
{
    constexpr double size = 14;
    drawing.emplace_back(discAt(centre, size, ink, {Ink::Background, 1}));
    drawing.emplace_back(
        LineShape{glyphAt(centre, size,
                          {{0.25, -0.75}, {-0.45, 0.15}, {-0.05, 0.15}, {-0.25, 0.75}, {0.45, -0.15}, {0.05, -0.15}}),
                  {},
                  Ink::Background});
}

double drawWire(Drawing& drawing, const std::vector<Point>& points, const WireLook& look)
{
    const auto stroke = [&](const Pen& pen) {
        drawing.emplace_back(LineShape{points, pen});
        return pen.width;
    };
    const auto pipe = [&](const Pen& wall) {
        stroke(wall);
        stroke({Ink::Background, wall.width - (isBlamed(look.standing) ? 3 : 2)});
        return wall.width;
    };
    if (look.absent && !isBlamed(look.standing))
        return stroke({look.ink, 1.5, 6, 4});
    const double dot = look.inferred ? 2 : 0;
    // Dots of wires that share a rail would fill each other's gaps.
    if (look.inferred && !isBlamed(look.standing))
        stroke({Ink::Background, 2});
    const Ink filling = look.ink == Ink::Wire ? Ink::Meter : look.ink;
    const double bore = std::max(look.width + 1, 4.0);
    switch (look.standing) {
    case Standing::Proven:
        return stroke({filling, std::max(look.width, 3.0), dot, dot});
    case Standing::Limited:
        pipe({filling, bore, dot, dot});
        stroke({filling, bore - 1, 4, 5});
        return bore;
    case Standing::ReadsWell:
        return pipe({look.ink, bore, dot, dot});
    case Standing::Untested:
        break;
    case Standing::Suspect:
        return pipe({look.ink, std::max(bore, 5.0), 6, 2.5});
    case Standing::Faulty:
        return stroke({look.ink, std::max(bore, 5.0), 6, 2.5});
    }
    return stroke({look.ink, look.inferred ? 2 : 1.25, dot, dot});
}

} // namespace lanemap
