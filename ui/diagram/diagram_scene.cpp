// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/diagram/diagram_scene.h"

#include "ui/base/theme.h"

#include <QPainter>

#include <algorithm>

namespace lanemap::ui {
namespace {

double distanceToWire(QPointF point, const DiagramWire& wire)
{
    double nearest = std::numeric_limits<double>::infinity();
    const QPolygonF points = toPolygon(wire.points);
    for (qsizetype index = 1; index < points.size(); ++index) {
        const QPointF start = points[index - 1];
        const QPointF span = points[index] - start;
        const double along = QPointF::dotProduct(point - start, span) / std::max(QPointF::dotProduct(span, span), 1e-9);
        nearest = std::min(nearest, QLineF(point, start + span * std::clamp(along, 0.0, 1.0)).length());
    }
    return nearest - wire.width / 2;
}

bool isLit(const DiagramPart& part, const Highlights& highlights)
{
    // An assumed wire has no link to be lit by.
    return (part.onRoute && part.links.empty())
        || std::ranges::any_of(part.links, [&](const LinkId& link) { return highlights.links.contains(link); });
}

bool standsForAny(const DiagramPart& part, const std::vector<NodeId>& devices)
{
    return std::ranges::find_first_of(part.nodes, devices) != part.nodes.end();
}

QColor translucent(Ink ink, float alpha)
{
    QColor result = colour(ink);
    result.setAlphaF(alpha);
    return result;
}

void strokeWire(QPainter& painter, const DiagramWire& wire, const QColor& ink, double extraWidth)
{
    painter.setPen(QPen(ink, wire.width + extraWidth, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin));
    painter.drawPolyline(toPolygon(wire.points));
}

void outline(QPainter& painter, const Rect& rect, double gap, const QPen& pen)
{
    painter.setPen(pen);
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(toRect(rect.grown(gap)), 5 + gap, 5 + gap);
}

/// "1", or "2,3" for an HCA in loopback.
Drawing stopBadge(const DiagramBox& box, const std::vector<NodeId>& stops)
{
    std::vector<std::string> numbers;
    for (std::size_t index = 0; index < stops.size(); ++index) {
        if (standsForAny(box, {stops[index]}))
            numbers.push_back(std::to_string(index + 1));
    }
    const std::string text = join(numbers, ",");
    const double width = textWidth(text, 12, true) + 10;
    const Rect plate{box.rect.x - 10, box.rect.y - 11, width, 18};
    return {RectShape{plate, 9, Ink::Highlight},
            TextShape{text, {plate.centre().x, plate.y + 13.5}, 12, true, TextAlign::Centre, Ink::Background}};
}

} // namespace

const DiagramBox* DiagramScene::boxAt(QPointF point) const
{
    const auto found = std::ranges::find_if(m_diagram->boxes,
                                            [&](const DiagramBox& box) { return toRect(box.rect).contains(point); });
    return found == m_diagram->boxes.end() ? nullptr : &*found;
}

const DiagramPart* DiagramScene::partAt(QPointF point, double reach) const
{
    if (const DiagramBox* box = boxAt(point))
        return box;
    for (const DiagramTag& tag : m_diagram->tags) {
        if (toRect(tag.rect).contains(point))
            return &tag;
    }
    const DiagramPart* nearest = nullptr;
    for (const DiagramWire& wire : m_diagram->wires) {
        if (const double distance = distanceToWire(point, wire); distance < reach) {
            reach = distance;
            nearest = &wire;
        }
    }
    for (const DiagramBand& band : m_diagram->bands) {
        if (!nearest && !band.links.empty() && toRect(band.rect).contains(point))
            nearest = &band;
    }
    return nearest;
}

const DiagramBox* DiagramScene::neighbourOf(const DiagramBox& box, QPointF direction) const
{
    const DiagramBox* best = &box;
    double leastCost = std::numeric_limits<double>::infinity();
    for (const DiagramBox& other : m_diagram->boxes) {
        const QPointF offset = toRect(other.rect).center() - toRect(box.rect).center();
        const double ahead = QPointF::dotProduct(offset, direction);
        const double aside = (offset - direction * ahead).manhattanLength();
        const bool sideways = direction.y() == 0;
        // Sideways it keeps to its tier; up or down it takes the next tier, wherever that has a box.
        const double cost = sideways ? ahead + 8 * aside : 2 * ahead + aside;
        if (ahead > (sideways ? box.rect.width : box.rect.height) / 2 && cost < leastCost) {
            leastCost = cost;
            best = &other;
        }
    }
    return best;
}

void DiagramScene::paint(QPainter& painter, const QRectF& visible, const Highlights& highlights)
{
    const Palette palette = currentPalette();
    m_shapes.beginFrame(painter, palette, highlights.keepLanes);
    const auto draw = [&](const DiagramPart& part, bool mayDim) {
        const bool dim = mayDim && highlights.dimOthers && part.emphasis == Emphasis::None && !isLit(part, highlights);
        painter.setOpacity(dim ? 0.4 : 1);
        m_shapes.paint(painter, part.drawing, palette, visible);
        painter.setOpacity(1);
    };
    for (const DiagramBand& band : m_diagram->bands)
        draw(band, false);
    for (const DiagramWire& wire : m_diagram->wires) {
        if (&wire == highlights.hovered)
            strokeWire(painter, wire, translucent(Ink::Highlight, 0.25F), 8);
        if (!isLit(wire, highlights))
            draw(wire, true);
    }
    for (const DiagramWire& wire : m_diagram->wires) {
        if (!isLit(wire, highlights))
            continue;
        strokeWire(painter, wire, translucent(Ink::Highlight, 0.28F), 9);
        // A suspect keeps its own colour and dashes, and a guess its dots.
        if (wire.emphasis == Emphasis::None && !wire.inferred && !wire.links.empty() && !highlights.keepLanes)
            strokeWire(painter, wire, colour(Ink::Highlight), 1);
        else
            draw(wire, false);
    }
    for (const DiagramBox& box : m_diagram->boxes)
        draw(box, false);
    for (const DiagramTag& tag : m_diagram->tags)
        draw(tag, false);
    paintOutlines(painter, visible, highlights);
}

void DiagramScene::paintOutlines(QPainter& painter, const QRectF& visible, const Highlights& highlights)
{
    if (highlights.cursor)
        outline(painter, highlights.cursor->rect, 6, QPen(colour(Ink::Text), 1.5, Qt::DotLine));
    for (const DiagramBox& box : m_diagram->boxes) {
        if (standsForAny(box, highlights.devices)) {
            outline(painter, box.rect, 2.5, QPen(colour(Ink::Highlight), 2.5));
            if (highlights.numbered)
                m_shapes.paint(painter, stopBadge(box, highlights.devices), currentPalette(), visible);
        } else if (standsForAny(box, highlights.keptGroup)) {
            outline(painter, box.rect, 2.5, QPen(colour(Ink::Highlight), 2, Qt::DashLine));
        } else if (&box == highlights.hovered) {
            outline(painter, box.rect, 2, QPen(translucent(Ink::Highlight, 0.45F), 2));
        }
    }
}

} // namespace lanemap::ui
