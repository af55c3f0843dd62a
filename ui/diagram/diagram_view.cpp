// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/diagram/diagram_view.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/session/comparison.h"
#include "ui/watch/live_watch.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace lanemap::ui {

DiagramView::DiagramView(Session& session, Selection& selection) : m_session(session), m_selection(selection)
{
    setAccessibleName("Diagram");
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setMinimumSize(320, 160);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setAttribute(Qt::WA_OpaquePaintEvent);
    m_options.lightRoute = false;
    m_frame.hide();
    m_lighting.setStartValue(0.0);
    m_lighting.setEndValue(1.0);
    m_lighting.setDuration(280);
    connect(&m_lighting, &QVariantAnimation::valueChanged, this, qOverload<>(&QWidget::update));
    connect(&session, &Session::opened, this, [this] {
        m_levels.forgetAll();
        m_fitting = true;
        m_heldStill = false;
        m_cursor = {};
    });
    connect(&session, &Session::machineChanged, this, [this] {
        m_offersFabricView = hasFabricView(m_session.machine());
        m_options.fabricView = m_options.fabricView && m_offersFabricView;
    });
    connect(&session, &Session::changed, this, &DiagramView::refresh);
    connect(&selection, &Selection::changed, this, &DiagramView::followSelection);
    connect(&session.watch(), &LiveWatch::advanced, this, &DiagramView::followWatch);
}

void DiagramView::setOption(bool DiagramOptions::* option, bool on)
{
    m_options.*option = on;
    m_fitting = m_fitting || option == &DiagramOptions::fabricView;
    m_heldStill = false;
    m_levels.forgetAll();
    refresh();
    emit optionsChanged();
}

void DiagramView::refresh()
{
    m_options.marks = m_session.diff() ? marksOf(*m_session.diff()) : DiagramMarks();
    takeTraffic();
    // The level stays as it is while results or frames arrive.
    if (m_session.isMeasuring() || m_session.watch().isRunning())
        m_levels.forgetDrawings();
    else
        m_levels.forgetAll();
    if (m_fitting && !(m_heldStill && isWatched()))
        fit();
    else
        showLevel({m_options.detail, m_zoom});
}

bool DiagramView::isWatched() const
{
    return m_session.watch().isRunning() || m_session.watch().isShown();
}

bool DiagramView::takeTraffic()
{
    const LiveWatch& watch = m_session.watch();
    const Overlay overlay = watch.isShown() ? Overlay::Traffic : Overlay::Results;
    m_options.frame = watch.frame();
    return std::exchange(m_options.overlay, overlay) != overlay;
}

void DiagramView::followWatch()
{
    const bool sameFrame = m_options.frame && m_options.frame == m_session.watch().frame();
    if (!takeTraffic() && sameFrame)
        return;
    m_levels.forgetTraffic();
    showLevel({m_options.detail, m_zoom});
    if (underMouse())
        m_hovered = partUnder(mapFromGlobal(QCursor::pos()));
}

void DiagramView::showLevel(DetailLevels::View view)
{
    m_hovered = nullptr;
    m_options.detail = view.detail;
    m_zoom = view.zoom;
    m_scene.setDiagram(m_levels.at(view.detail));
    update();
}

double DiagramView::meritIn(QSize room)
{
    const auto [detail, zoom] = m_levels.fitting(room);
    const double shown = std::min(detail == Detail::Full ? 1.0 : zoom, zoomToFit(m_levels.sizeOf(detail), room));
    // Each level that is dropped halves it, which no enlarging makes up for.
    return std::ldexp(shown, static_cast<int>(allDetails.begin() - std::ranges::find(allDetails, detail)));
}

void DiagramView::fit()
{
    m_fitting = true;
    m_heldStill = false;
    showLevel(m_levels.fitting(size()));
    const QSizeF spare = QSizeF(size()) - m_levels.sizeOf(m_options.detail) * m_zoom;
    // Above the middle, which leaves room for arcs.
    m_origin = {std::max(spare.width() / 2, 0.0), std::max(spare.height() / 3, 0.0)};
    // Of a machine that is too large even so, the part with the gravest alarm.
    const auto gravest = std::ranges::max_element(diagram().boxes, {}, &DiagramBox::emphasis);
    if (gravest == diagram().boxes.end() || gravest->emphasis == Emphasis::None)
        return;
    const QPointF centred = QRectF(rect()).center() - toRect(gravest->rect).center();
    if (spare.width() < 0)
        m_origin.setX(std::clamp(centred.x(), spare.width(), 0.0));
    if (spare.height() < 0)
        m_origin.setY(std::clamp(centred.y(), spare.height(), 0.0));
}

void DiagramView::zoomBy(double factor)
{
    zoomAbout(QRectF(rect()).center(), factor);
}

void DiagramView::zoomAbout(QPointF anchor, double factor)
{
    constexpr double largest = 4;
    const QSizeF before = m_levels.sizeOf(m_options.detail);
    const QPointF held = toDiagram(anchor);
    const double scale = std::min(m_levels.scaleOf({m_options.detail, m_zoom}) * factor, largest);
    showLevel(m_levels.atScale(scale));
    const QSizeF after = m_levels.sizeOf(m_options.detail);
    panBy(anchor - toWidget({held.x() * after.width() / before.width(), held.y() * after.height() / before.height()}));
}

void DiagramView::panBy(QPointF offset)
{
    // Some of the diagram always stays in view.
    constexpr double kept = 80;
    const QSizeF size = toRect(diagram().bounds).size() * m_zoom;
    m_origin += offset;
    m_origin = {std::clamp(m_origin.x(), kept - size.width(), width() - kept),
                std::clamp(m_origin.y(), kept - size.height(), height() - kept)};
    m_fitting = false;
    update();
}

void DiagramView::reveal(const DiagramBox& box)
{
    const QPointF centre = toWidget(toRect(box.rect).center());
    if (isVisible() && !rect().contains(centre.toPoint()))
        panBy(QRectF(rect()).center() - centre);
}

void DiagramView::followSelection()
{
    const std::vector<NodeId>& devices = m_selection.devices();
    const Node* first = devices.empty() ? nullptr : m_session.machine().findNode(devices.front());
    const NodeId focus = first && first->kind == NodeKind::Gpu ? first->id : NodeId();
    if (focus != m_options.focus || m_selection.route() != m_options.route) {
        m_options.focus = focus;
        m_options.route = m_selection.route();
        m_levels.forgetDrawings();
        showLevel({m_options.detail, m_zoom});
    }
    if (m_route != m_selection.litLinks()) {
        m_route = m_selection.litLinks();
        m_lighting.stop();
        if (!m_route.empty())
            m_lighting.start();
    }
    if (const DiagramBox* box = first ? diagram().findBox(devices.back()) : nullptr) {
        m_cursor = devices.back();
        reveal(*box);
    }
    update();
}

const DiagramPart* DiagramView::partUnder(QPointF position) const
{
    return m_scene.partAt(toDiagram(position), 5 / m_zoom);
}

bool DiagramView::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const DiagramPart* part = partUnder(help->pos());
        QToolTip::showText(help->globalPos(), part ? plainTip(qs(part->description)) : QString(), this);
        return true;
    }
    if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomAbout(gesture->position(), 1 + gesture->value());
        return true;
    }
    if (event->type() == QEvent::Leave && std::exchange(m_hovered, nullptr))
        update();
    return QWidget::event(event);
}

void DiagramView::paintEvent(QPaintEvent* event)
{
    Highlights highlights{.devices = m_selection.devices(),
                          .numbered = m_selection.isOrdered(),
                          .keptGroup = m_selection.keptGroup(),
                          .links = {m_selection.links().begin(), m_selection.links().end()},
                          .dimOthers = !m_route.empty() || m_options.route,
                          .keepLanes = m_options.overlay == Overlay::Traffic,
                          .hovered = m_hovered,
                          .cursor = m_cursorShown && hasFocus() ? diagram().findBox(m_cursor) : nullptr};
    const double share = m_lighting.state() == QAbstractAnimation::Running ? m_lighting.currentValue().toDouble() : 1;
    highlights.links.insert(m_route.begin(),
                            m_route.begin() + std::lround(share * static_cast<double>(m_route.size())));

    QPainter painter(this);
    painter.fillRect(event->rect(), colour(Ink::Background));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(m_origin);
    painter.scale(m_zoom, m_zoom);
    const QRectF exposed = event->rect();
    m_scene.paint(painter, {toDiagram(exposed.topLeft()), toDiagram(exposed.bottomRight())}, highlights);
    painter.resetTransform();
    paintOverflow(painter);
}

/// Thin bars, which show that there is more to pan to, and where the view is.
void DiagramView::paintOverflow(QPainter& painter) const
{
    constexpr double thickness = 4;
    constexpr double margin = 16; // of the diagram, in which nothing is drawn
    const QRectF whole(m_origin, toRect(diagram().bounds).size() * m_zoom);
    const QRectF span = whole.united(rect());
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour(Ink::PanelEdge));
    if (span.width() > width() + margin) {
        const double share = width() / span.width();
        painter.drawRoundedRect(QRectF(-span.left() * share, height() - thickness - 2, width() * share, thickness), 2,
                                2);
    }
    if (span.height() > height() + margin) {
        const double share = height() / span.height();
        painter.drawRoundedRect(QRectF(width() - thickness - 2, -span.top() * share, thickness, height() * share), 2,
                                2);
    }
}

void DiagramView::resizeEvent(QResizeEvent* event)
{
    const int top = mapTo(window(), QPoint()).y();
    const int pushed = top - std::exchange(m_top, top);
    // The verdict above gains and loses lines as a watch goes on, which must not move the picture.
    if (isWatched() && pushed != 0 && std::abs(pushed) <= 2 * fontMetrics().height() + 8
        && event->oldSize() == size() + QSize(0, pushed)) {
        m_origin.ry() -= pushed;
        m_heldStill = true;
    } else if (m_fitting) {
        fit();
    }
}

void DiagramView::wheelEvent(QWheelEvent* event)
{
    const bool touchpad = event->phase() != Qt::NoScrollPhase;
    if (touchpad && !event->modifiers().testFlag(Qt::ControlModifier))
        panBy(event->pixelDelta());
    else
        zoomAbout(event->position(), std::pow(1.2, event->angleDelta().y() / 120.0));
}

void DiagramView::mousePressEvent(QMouseEvent* event)
{
    m_cursorShown = false;
    m_dragFrom = event->position();
    m_drag = event->button() == Qt::LeftButton ? Drag::Pressed
        : event->button() == Qt::MiddleButton  ? Drag::Panning
                                               : Drag::None;
}

void DiagramView::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF position = event->position();
    if (m_drag == Drag::Pressed && (position - m_dragFrom).manhattanLength() > QApplication::startDragDistance())
        m_drag = event->modifiers() == Qt::NoModifier ? Drag::Panning : Drag::Framing;

    if (m_drag == Drag::Panning) {
        setCursor(Qt::ClosedHandCursor);
        panBy(position - std::exchange(m_dragFrom, position));
    } else if (m_drag == Drag::Framing) {
        m_frame.setGeometry(QRectF(m_dragFrom, position).normalized().toRect());
        m_frame.show();
    } else if (const DiagramPart* part = partUnder(position); part != std::exchange(m_hovered, part)) {
        setCursor(part ? Qt::PointingHandCursor : Qt::ArrowCursor);
        update();
    }
}

void DiagramView::mouseReleaseEvent(QMouseEvent* event)
{
    const Drag drag = std::exchange(m_drag, Drag::None);
    m_frame.hide();
    if (drag == Drag::Pressed)
        chooseAt(event->position(), event->modifiers());
    else if (drag == Drag::Framing)
        chooseFramed(m_frame.geometry());
    else
        unsetCursor();
}

void DiagramView::mouseDoubleClickEvent(QMouseEvent* event)
{
    const DiagramBox* box = m_scene.boxAt(toDiagram(event->position()));
    if (box && box->folded)
        setShowAllDevices(true);
    else if (!partUnder(event->position()))
        fit();
    else
        mousePressEvent(event); // an HCA is clicked twice for loopback
}

void DiagramView::chooseBox(const DiagramBox& box, Qt::KeyboardModifiers modifiers)
{
    // A copy, since a new selection may lay the diagram out again.
    const std::vector<NodeId> devices = box.nodes;
    const bool routeBegun
        = m_selection.kind() == Selection::Kind::Devices && isRoute(m_session.machine(), m_selection.devices());
    if (box.kind == NodeKind::Hca && devices.size() > 1 && routeBegun && modifiers == Qt::NoModifier)
        m_selection.pick(devices.front()); // on a route, the first of the folded HCAs stands for them all
    else if (devices.size() != 1 || !m_session.machine().findNode(devices.front()))
        m_selection.selectDevices(devices);
    else if (modifiers.testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier))
        m_selection.toggle(devices.front());
    else
        m_selection.pick(devices.front());
}

void DiagramView::chooseAt(QPointF position, Qt::KeyboardModifiers modifiers)
{
    if (const DiagramBox* box = m_scene.boxAt(toDiagram(position)))
        chooseBox(*box, modifiers);
    else if (const DiagramPart* part = partUnder(position))
        modifiers == Qt::NoModifier ? m_selection.selectLinks(part->links) : m_selection.toggleLinks(part->links);
    else if (modifiers == Qt::NoModifier)
        m_selection.clear();
}

void DiagramView::chooseFramed(const QRect& frame)
{
    // HCAs stand between the GPUs, so a frame would catch them whether meant or not.
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca, NodeKind::Numa}) {
        std::vector<NodeId> devices;
        for (const DiagramBox& box : diagram().boxes) {
            if (box.kind == kind && frame.contains(toWidget(toRect(box.rect).center()).toPoint()))
                devices.insert(devices.end(), box.nodes.begin(), box.nodes.end());
        }
        if (!devices.empty())
            return m_selection.selectDevices(std::move(devices));
    }
}

void DiagramView::moveCursor(QPointF direction)
{
    const std::vector<DiagramBox>& boxes = diagram().boxes;
    const DiagramBox* box = diagram().findBox(m_cursor);
    if (box) {
        box = m_scene.neighbourOf(*box, direction);
    } else if (!boxes.empty()) {
        const auto gpu = std::ranges::find(boxes, NodeKind::Gpu, &DiagramBox::kind);
        box = gpu == boxes.end() ? &boxes.front() : &*gpu;
    }
    if (!box || box->nodes.empty())
        return;
    m_cursor = box->nodes.front();
    m_cursorShown = true;
    setAccessibleDescription(qs(box->description));
    reveal(*box);
    update();
}

void DiagramView::chooseNextLink()
{
    std::vector<const DiagramWire*> wires;
    for (const DiagramWire& wire : diagram().wires) {
        if (!wire.links.empty() && has(wire.nodes, m_cursor) && (wires.empty() || wires.back()->links != wire.links))
            wires.push_back(&wire);
    }
    if (wires.empty())
        return;
    auto next = std::ranges::find(wires, m_selection.links(), &DiagramWire::links);
    if (next == wires.end() || ++next == wires.end())
        next = wires.begin();
    setAccessibleDescription(qs((*next)->description));
    m_selection.selectLinks((*next)->links);
}

void DiagramView::keyPressEvent(QKeyEvent* event)
{
    static const std::map<int, QPointF> directions{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const DiagramBox* box = diagram().findBox(m_cursor);
    const int key = event->key();
    if (directions.contains(key) && event->modifiers().testFlag(Qt::ShiftModifier))
        panBy(directions.at(key) * -60);
    else if (directions.contains(key))
        moveCursor(directions.at(key));
    else if (key == Qt::Key_Space && box)
        chooseBox(*box, event->modifiers());
    else if (key == Qt::Key_L)
        chooseNextLink();
    else if (key == Qt::Key_Return || key == Qt::Key_Enter)
        m_selection.run();
    else if (key == Qt::Key_Escape)
        m_selection.clear();
    else
        QWidget::keyPressEvent(event);
}

void DiagramView::contextMenuEvent(QContextMenuEvent* event)
{
    const DiagramBox* box = m_scene.boxAt(toDiagram(event->pos()));
    if (event->reason() == QContextMenuEvent::Mouse) {
        if (box && !box->nodes.empty() && !has(m_selection.devices(), box->nodes.front()))
            m_selection.selectDevices(box->nodes);
        else if (!box && partUnder(event->pos()))
            chooseAt(event->pos(), Qt::NoModifier);
    }
    emit menuRequested(event->globalPos());
}

} // namespace lanemap::ui
