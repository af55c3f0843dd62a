// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/network/network_scene.h"
#include "ui/network/network_selection.h"

#include <QAbstractScrollArea>

namespace lanemap::ui {

/// The network's map. It is laid out to the width of the view, and scrolls like a page.
class NetworkView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit NetworkView(NetworkSelection& selection);

    const NetworkMap& map() const { return m_scene.map(); }
    const NetworkMapOptions& options() const { return m_options; }
    /// Opens every group, or leaves open only what is small or in trouble. Either forgets single folds.
    void setUnfolded(bool unfolded);

    /// Never under 1, so that text stays legible. Folding is what makes a map smaller.
    double zoom() const { return m_zoom; }
    void zoomBy(double factor);
    /// Enlarges the map as far as it fits, and goes on doing so until the user zooms.
    void fit();
    /// Where a point of the map is in the viewport.
    QPointF toViewport(QPointF point) const { return point * m_zoom + origin(); }

signals:
    void menuRequested(QPoint globalPosition);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    enum class Drag { None, Pressed, Panning };

    QPointF origin() const;
    QPointF toMap(QPointF point) const { return (point - origin()) / m_zoom; }
    const MapPart* partUnder(QPointF position) const;
    void refresh();
    void layOut();
    void followSelection();
    void zoomAbout(QPointF anchor, double factor);
    void scrollBy(QPointF offset);
    void reveal(const MapPart* part);
    void toggle(const MapPart& part);
    void choose(const MapPart& part);
    void activate(const MapPart& part);
    void moveCursor(QPointF direction);

    NetworkSelection& m_selection;
    NetworkMapOptions m_options;
    NetworkScene m_scene;
    double m_zoom = 1;
    bool m_fitting = true;
    bool m_stale = true; ///< the map is not that of the outline, or of the view's size
    QSize m_size;
    Drag m_drag = Drag::None;
    QPointF m_dragFrom;
    const MapPart* m_hovered = nullptr;
    const MapPart* m_cursor = nullptr;
    bool m_cursorShown = false;
};

} // namespace lanemap::ui
