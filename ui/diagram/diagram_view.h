// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/diagram/detail_levels.h"
#include "ui/diagram/diagram_scene.h"
#include "ui/session/selection.h"

#include <QRubberBand>
#include <QVariantAnimation>
#include <QWidget>

namespace lanemap::ui {

/// The block diagram: pan, zoom, and choose devices and links by mouse or keyboard.
class DiagramView : public QWidget {
    Q_OBJECT

public:
    DiagramView(Session& session, Selection& selection);

    const Diagram& diagram() const { return m_scene.diagram(); }
    const DiagramOptions& options() const { return m_options; }
    void setOption(bool DiagramOptions::* option, bool on);
    void setShowAllDevices(bool show) { setOption(&DiagramOptions::showAllDevices, show); }
    void setExpandFabric(bool expand) { setOption(&DiagramOptions::expandFabric, expand); }
    bool offersFabricView() const { return m_offersFabricView; }
    void refresh();

    /// Never under 1: zooming out further takes a lower level of detail.
    double zoom() const { return m_zoom; }
    void zoomBy(double factor);
    /// Shows the whole diagram, and goes on doing so until the user pans or zooms.
    void fit();
    /// How well the diagram would read if it were fitted to this room: 1 at full detail.
    double meritIn(QSize room);
    /// Where a point of the diagram is in the widget.
    QPointF toWidget(QPointF point) const { return point * m_zoom + m_origin; }

signals:
    void menuRequested(QPoint globalPosition);
    void optionsChanged();

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    enum class Drag { None, Pressed, Panning, Framing };

    QPointF toDiagram(QPointF point) const { return (point - m_origin) / m_zoom; }
    const DiagramPart* partUnder(QPointF position) const;
    void showLevel(DetailLevels::View view);
    void paintOverflow(QPainter& painter) const;
    void zoomAbout(QPointF anchor, double factor);
    void panBy(QPointF offset);
    void reveal(const DiagramBox& box);
    void followSelection();
    void followWatch();
    bool isWatched() const;
    /// Gives whether the overlay is now another.
    bool takeTraffic();
    void chooseBox(const DiagramBox& box, Qt::KeyboardModifiers modifiers);
    void chooseAt(QPointF position, Qt::KeyboardModifiers modifiers);
    void chooseFramed(const QRect& frame);
    void moveCursor(QPointF direction);
    void chooseNextLink();

    Session& m_session;
    Selection& m_selection;
    DiagramOptions m_options;
    DiagramScene m_scene;
    DetailLevels m_levels{m_session, m_options};
    bool m_offersFabricView = false;
    double m_zoom = 1;
    QPointF m_origin;
    bool m_fitting = true;
    bool m_heldStill = false; ///< it was fitted before the banner changed, and stays so during a watch
    int m_top = 0;            ///< within the window
    Drag m_drag = Drag::None;
    QPointF m_dragFrom;
    QRubberBand m_frame{QRubberBand::Rectangle, this};
    const DiagramPart* m_hovered = nullptr;
    NodeId m_cursor;
    bool m_cursorShown = false;
    std::vector<LinkId> m_route;
    QVariantAnimation m_lighting; ///< the share of the route that is lit so far
};

} // namespace lanemap::ui
