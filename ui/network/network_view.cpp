// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/network/network_view.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace lanemap::ui {

NetworkView::NetworkView(NetworkSelection& selection) : m_selection(selection)
{
    setAccessibleName("Network");
    setFrameShape(QFrame::NoFrame);
    setMinimumSize(320, 160);
    viewport()->setMouseTracking(true);
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    horizontalScrollBar()->setSingleStep(24);
    verticalScrollBar()->setSingleStep(24);
    connect(&selection, &NetworkSelection::rebuilt, this, &NetworkView::refresh);
    connect(&selection, &NetworkSelection::changed, this, &NetworkView::followSelection);
    connect(&selection, &NetworkSelection::revealed, this, [this] {
        if (const MapPart* part = m_scene.firstOf(m_selection.items()))
            reveal(m_cursor = part);
    });
}

void NetworkView::setUnfolded(bool unfolded)
{
    m_options.unfold = unfolded;
    m_options.folds.clear();
    refresh();
}

void NetworkView::refresh()
{
    m_stale = !isVisible();
    if (m_stale)
        return;
    if (!m_fitting)
        return layOut();
    // From the smallest, so that a large map is laid out only once.
    constexpr std::array zooms{1.0, 1.15, 1.3, 1.5, 1.7};
    std::size_t step = 0;
    for (; step < zooms.size(); ++step) {
        m_zoom = zooms.at(step);
        layOut();
        if (map().bounds.width * m_zoom > width() || map().bounds.height * m_zoom > height())
            break;
    }
    if (step > 0 && step < zooms.size()) {
        m_zoom = zooms.at(step - 1);
        layOut();
    }
}

void NetworkView::layOut()
{
    const std::optional<MapPart> cursor = m_cursor ? std::optional(*m_cursor) : std::nullopt;
    // The scroll bar's room is always left, or its coming would change the map that called for it.
    m_options.width = (width() - verticalScrollBar()->sizeHint().width()) / m_zoom;
    m_scene.setMap(m_selection.outline() ? layOutNetwork(*m_selection.outline(), m_options) : NetworkMap());
    m_hovered = nullptr;
    m_cursor = cursor ? m_scene.successorOf(*cursor) : nullptr;
    const QSize spare = (toRect(map().bounds).size() * m_zoom).toSize() - size();
    const int bar = verticalScrollBar()->sizeHint().width();
    horizontalScrollBar()->setRange(0, spare.width() > 0 ? spare.width() + bar : 0);
    horizontalScrollBar()->setPageStep(width());
    verticalScrollBar()->setRange(0, std::max(spare.height() + (spare.width() > 0 ? bar : 0), 0));
    verticalScrollBar()->setPageStep(height());
    viewport()->update();
}

void NetworkView::followSelection()
{
    if (m_options.shown != m_selection.shown()) {
        m_options.shown = m_selection.shown();
        layOut();
    }
    viewport()->update();
}

void NetworkView::fit()
{
    m_fitting = true;
    refresh();
}

void NetworkView::zoomBy(double factor)
{
    zoomAbout(QRectF(viewport()->rect()).center(), factor);
}

void NetworkView::zoomAbout(QPointF anchor, double factor)
{
    // The map flows anew, so what stays in place is a share of its size.
    const Rect before = map().bounds;
    const QPointF held = toMap(anchor);
    m_fitting = false;
    m_zoom = std::clamp(m_zoom * factor, 1.0, 4.0);
    layOut();
    if (before.width > 0)
        scrollBy(
            toViewport({held.x() * map().bounds.width / before.width, held.y() * map().bounds.height / before.height})
            - anchor);
}

void NetworkView::scrollBy(QPointF offset)
{
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() + qRound(offset.x()));
    verticalScrollBar()->setValue(verticalScrollBar()->value() + qRound(offset.y()));
}

QPointF NetworkView::origin() const
{
    const double spare = viewport()->width() - map().bounds.width * m_zoom;
    return {std::floor(std::max(spare / 2, 0.0)) - horizontalScrollBar()->value(), -1.0 * verticalScrollBar()->value()};
}

void NetworkView::reveal(const MapPart* part)
{
    const QRectF room = viewport()->rect();
    const QRectF place(toViewport(toRect(part->rect).topLeft()), toRect(part->rect).size() * m_zoom);
    const QPointF offset = place.center() - room.center();
    scrollBy({place.left() < room.left() || place.right() > room.right() ? offset.x() : 0,
              place.top() < room.top() || place.bottom() > room.bottom() ? offset.y() : 0});
    viewport()->update();
}

const MapPart* NetworkView::partUnder(QPointF position) const
{
    return m_scene.partAt(toMap(position), 4);
}

void NetworkView::toggle(const MapPart& part)
{
    m_options.folds[part.fold] = !part.open;
    layOut();
}

void NetworkView::choose(const MapPart& part)
{
    m_cursor = part.points.empty() ? &part : nullptr;
    if (part.kind == MapPartKind::Fold)
        toggle(part);
    else
        m_selection.select(itemsOf(part));
}

void NetworkView::activate(const MapPart& part)
{
    if (part.kind == MapPartKind::Fold)
        return toggle(part);
    m_selection.select(itemsOf(part));
    if (part.fold.empty())
        m_selection.enterHost();
    else
        toggle(part);
}

void NetworkView::moveCursor(QPointF direction)
{
    const auto first = std::ranges::find_if(map().parts, &MapPart::isChoosable);
    if (first == map().parts.end())
        return;
    m_cursor = m_cursor ? m_scene.neighbourOf(*m_cursor, direction) : &*first;
    m_cursorShown = true;
    setAccessibleDescription(qs(m_cursor->description));
    reveal(m_cursor);
}

bool NetworkView::viewportEvent(QEvent* event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const MapPart* part = partUnder(help->pos());
        QToolTip::showText(help->globalPos(), part ? plainTip(qs(part->description)) : QString(), viewport());
        return true;
    }
    if (event->type() == QEvent::Leave && std::exchange(m_hovered, nullptr))
        viewport()->update();
    return QAbstractScrollArea::viewportEvent(event);
}

void NetworkView::paintEvent(QPaintEvent* event)
{
    QPainter painter(viewport());
    painter.fillRect(event->rect(), colour(Ink::Background));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(origin());
    painter.scale(m_zoom, m_zoom);
    const QRectF exposed = event->rect();
    m_scene.paint(painter, {toMap(exposed.topLeft()), toMap(exposed.bottomRight())}, m_selection.items(), m_hovered,
                  m_cursorShown && hasFocus() ? m_cursor : nullptr);
}

void NetworkView::showEvent(QShowEvent*)
{
    if (m_stale)
        refresh();
}

void NetworkView::resizeEvent(QResizeEvent*)
{
    // A scroll bar's coming resizes the viewport too.
    if (std::exchange(m_size, size()) != size())
        refresh();
}

void NetworkView::wheelEvent(QWheelEvent* event)
{
    if (event->modifiers().testFlag(Qt::ControlModifier))
        zoomAbout(event->position(), std::pow(1.2, event->angleDelta().y() / 120.0));
    else
        QAbstractScrollArea::wheelEvent(event);
}

void NetworkView::mousePressEvent(QMouseEvent* event)
{
    m_cursorShown = false;
    m_dragFrom = event->position();
    m_drag = event->button() == Qt::LeftButton ? Drag::Pressed
        : event->button() == Qt::MiddleButton  ? Drag::Panning
                                               : Drag::None;
}

void NetworkView::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF position = event->position();
    if (m_drag == Drag::Pressed && (position - m_dragFrom).manhattanLength() > QApplication::startDragDistance())
        m_drag = Drag::Panning;
    if (m_drag == Drag::Panning) {
        viewport()->setCursor(Qt::ClosedHandCursor);
        scrollBy(std::exchange(m_dragFrom, position) - position);
    } else if (const MapPart* part = partUnder(position); part != std::exchange(m_hovered, part)) {
        viewport()->setCursor(part && part->isChoosable() ? Qt::PointingHandCursor : Qt::ArrowCursor);
        viewport()->update();
    }
}

void NetworkView::mouseReleaseEvent(QMouseEvent* event)
{
    const MapPart* part = partUnder(event->position());
    if (std::exchange(m_drag, Drag::None) != Drag::Pressed)
        viewport()->unsetCursor();
    else if (part && part->isChoosable())
        choose(*part);
    else
        m_selection.select({});
}

void NetworkView::mouseDoubleClickEvent(QMouseEvent* event)
{
    // The first click has opened a fold already.
    if (const MapPart* part = partUnder(event->position()); part && itemsOf(*part).size() > 0)
        activate(*part);
}

void NetworkView::keyPressEvent(QKeyEvent* event)
{
    static const std::map<int, QPointF> directions{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const int key = event->key();
    if (directions.contains(key) && event->modifiers().testFlag(Qt::ShiftModifier))
        scrollBy(directions.at(key) * 60);
    else if (directions.contains(key))
        moveCursor(directions.at(key));
    else if (key == Qt::Key_Space && m_cursor)
        choose(*m_cursor);
    else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && m_cursor)
        activate(*m_cursor);
    else if (key == Qt::Key_N)
        m_selection.selectNextAlarm();
    else if (key == Qt::Key_Escape)
        m_selection.clear();
    else
        QAbstractScrollArea::keyPressEvent(event);
}

void NetworkView::contextMenuEvent(QContextMenuEvent* event)
{
    const MapPart* part = event->reason() == QContextMenuEvent::Mouse ? partUnder(event->pos()) : nullptr;
    if (part && itemsOf(*part).size() > 0)
        choose(*part);
    emit menuRequested(event->globalPos());
}

} // namespace lanemap::ui
