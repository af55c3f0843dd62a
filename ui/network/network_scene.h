// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/network_map.h"
#include "ui/diagram/shape_painter.h"

namespace lanemap::ui {

/// A network's map that can be painted and pointed at, in its own coordinates.
class NetworkScene {
public:
    const NetworkMap& map() const { return m_map; }
    /// Invalidates every pointer to a part.
    void setMap(NetworkMap map) { m_map = std::move(map); }

    /// The topmost part that has something to say. A wire counts within `reach` of the point.
    const MapPart* partAt(QPointF point, double reach) const;
    /// The nearest part in this direction that can be chosen, or the same one at the edge.
    const MapPart* neighbourOf(const MapPart& part, QPointF direction) const;
    /// The part of this map that stands for the same thing as one of an earlier map; null if it is folded away.
    const MapPart* successorOf(const MapPart& earlier) const;
    /// The first that has a rectangle and is one of the items, in the items' order.
    const MapPart* firstOf(const NetworkItems& items) const;

    /// Either part may be null.
    void paint(QPainter& painter, const QRectF& visible, const NetworkItems& selected, const MapPart* hovered,
               const MapPart* cursor);

private:
    NetworkMap m_map;
    ShapePainter m_shapes;
};

/// What choosing it selects: nothing, for a fold.
NetworkItems itemsOf(const MapPart& part);

} // namespace lanemap::ui
