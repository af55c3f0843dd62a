// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/network/network_scene.h"

#include "ui/base/theme.h"

#include <QPainter>
#include <QPainterPathStroker>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

namespace lanemap::ui {
namespace {

QRectF extentOf(const MapPart& part)
{
    return part.points.empty() ? toRect(part.rect) : toPolygon(part.points).boundingRect();
}

bool isStop(const MapPart& part)
{
    return part.isChoosable() && part.points.empty();
}

void ringPart(QPainter& painter, const MapPart& part, double gap, const QPen& pen)
{
    painter.setBrush(Qt::NoBrush);
    if (part.points.empty()) {
        painter.setPen(pen);
        painter.drawRoundedRect(toRect(part.rect.grown(gap)), 3 + gap, 3 + gap);
        return;
    }
    QColor glow = pen.color();
    glow.setAlphaF(glow.alphaF() * 0.3F);
    painter.setPen(QPen(glow, 9, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin));
    painter.drawPolyline(toPolygon(part.points));
}

} // namespace

NetworkItems itemsOf(const MapPart& part)
{
    switch (part.kind) {
    case MapPartKind::Cable:
        return {.cables = {part.cable}};
    case MapPartKind::Switch:
        return {.switches = {part.switchId}};
    case MapPartKind::Host:
        return {.hosts = {part.host}};
    case MapPartKind::Backdrop:
    case MapPartKind::Bundle:
    case MapPartKind::Fold:
        break;
    }
    return {};
}

const MapPart* NetworkScene::partAt(QPointF point, double reach) const
{
    const MapPart* wire = nullptr;
    for (const MapPart& part : m_map.parts | std::views::reverse) {
        if (part.description.empty() || !extentOf(part).adjusted(-reach, -reach, reach, reach).contains(point))
            continue;
        if (part.points.empty() && toRect(part.rect).contains(point))
            return &part;
        if (wire || part.points.empty())
            continue;
        QPainterPath path;
        path.addPolygon(toPolygon(part.points));
        if (QPainterPathStroker(QPen(Qt::black, 2 * reach)).createStroke(path).contains(point))
            wire = &part;
    }
    return wire;
}

const MapPart* NetworkScene::neighbourOf(const MapPart& part, QPointF direction) const
{
    const bool sideways = direction.y() == 0;
    const Rect& from = part.rect;
    const MapPart* best = &part;
    double leastCost = std::numeric_limits<double>::infinity();
    for (const MapPart& other : m_map.parts) {
        // Between edges, since a heading is a hundred times as wide as a cell.
        const Rect& to = other.rect;
        const double ahead = direction.x() > 0 ? to.x - from.right()
            : direction.x() < 0                ? from.x - to.right()
            : direction.y() > 0                ? to.y - from.bottom()
                                               : from.y - to.bottom();
        const double aside = sideways ? std::abs(to.centre().y - from.centre().y)
                                      : std::max({to.x - from.x, from.x - to.right() + 1, 0.0});
        const double cost = sideways ? ahead + 50 * aside : 8 * ahead + aside;
        if (isStop(other) && ahead > -0.5 && cost < leastCost) {
            leastCost = cost;
            best = &other;
        }
    }
    return best;
}

const MapPart* NetworkScene::successorOf(const MapPart& earlier) const
{
    const auto identityOf = [](const MapPart& part) {
        return std::tie(part.kind, part.cable, part.switchId, part.host, part.fold, part.rect.height);
    };
    const auto sameFold
        = [&](const MapPart& part) { return part.kind == MapPartKind::Fold && part.fold == earlier.fold; };
    const auto found = std::ranges::find_if(m_map.parts, [&](const MapPart& part) {
        return earlier.kind == MapPartKind::Fold ? sameFold(part) : identityOf(part) == identityOf(earlier);
    });
    return found == m_map.parts.end() ? nullptr : &*found;
}

const MapPart* NetworkScene::firstOf(const NetworkItems& items) const
{
    const NetworkItems first = items.first(1);
    const auto found
        = std::ranges::find_if(m_map.parts, [&](const MapPart& part) { return isStop(part) && part.isAmong(first); });
    return found == m_map.parts.end() ? nullptr : &*found;
}

void NetworkScene::paint(QPainter& painter, const QRectF& visible, const NetworkItems& selected, const MapPart* hovered,
                         const MapPart* cursor)
{
    const Palette palette = currentPalette();
    const QRectF near = visible.adjusted(-8, -8, 8, 8);
    std::vector<const MapPart*> inSight;
    for (const MapPart& part : m_map.parts) {
        if (near.intersects(extentOf(part).adjusted(-1, -1, 1, 1))) {
            inSight.push_back(&part);
            m_shapes.paint(painter, part.drawing, palette, visible);
        }
    }
    QColor faint = colour(Ink::Highlight);
    faint.setAlphaF(0.5F);
    for (const MapPart* part : inSight) {
        const bool ofSelectedHost
            = part->kind == MapPartKind::Cable && std::ranges::count(selected.hosts, part->host) > 0;
        if (part->isAmong(selected))
            ringPart(painter, *part, 1.5, QPen(colour(Ink::Highlight), 2.2));
        else if (ofSelectedHost)
            ringPart(painter, *part, 0, QPen(colour(Ink::Highlight), 1.5));
        else if (part == hovered && part->isChoosable())
            ringPart(painter, *part, 1, QPen(faint, 1.8));
    }
    if (cursor)
        ringPart(painter, *cursor, 4, QPen(colour(Ink::Text), 1.3, Qt::DotLine));
}

} // namespace lanemap::ui
