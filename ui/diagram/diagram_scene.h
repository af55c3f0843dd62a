// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"
#include "ui/diagram/shape_painter.h"

#include <memory>
#include <unordered_set>

namespace lanemap::ui {

/// What is drawn over the diagram.
struct Highlights {
    std::vector<NodeId> devices;
    bool numbered = false;            ///< the devices are stops on a route
    std::vector<NodeId> keptGroup;    ///< outlined with dashes
    std::unordered_set<LinkId> links; ///< lit
    bool dimOthers = false;
    bool keepLanes = false; ///< lit wires are drawn as they are, since they show traffic
    const DiagramPart* hovered = nullptr;
    const DiagramBox* cursor = nullptr; ///< where the keyboard is
};

/// A diagram that can be painted and pointed at, in its own coordinates.
class DiagramScene {
public:
    const Diagram& diagram() const { return *m_diagram; }
    /// Invalidates every pointer to a part.
    void setDiagram(std::shared_ptr<const Diagram> diagram) { m_diagram = std::move(diagram); }

    const DiagramBox* boxAt(QPointF point) const;
    /// The topmost part that stands for something. A wire counts within `reach` of the point.
    const DiagramPart* partAt(QPointF point, double reach) const;
    /// The nearest box in this direction, or the same one at the edge.
    const DiagramBox* neighbourOf(const DiagramBox& box, QPointF direction) const;

    void paint(QPainter& painter, const QRectF& visible, const Highlights& highlights);

private:
    void paintOutlines(QPainter& painter, const QRectF& visible, const Highlights& highlights);

    std::shared_ptr<const Diagram> m_diagram = std::make_shared<const Diagram>();
    ShapePainter m_shapes;
};

} // namespace lanemap::ui
