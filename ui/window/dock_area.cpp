// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/dock_area.h"

#include "ui/base/icons.h"
#include "ui/base/strings.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QEvent>
#include <QLabel>
#include <QSettings>
#include <QToolButton>

#include <algorithm>
#include <utility>

namespace lanemap::ui {
namespace {

constexpr int heightForThreePanels = 780;

} // namespace

QString titleOf(Panel panel)
{
    switch (panel) {
    case Panel::Findings:
        return "Findings";
    case Panel::Plots:
        return "Plots";
    case Panel::Inspector:
        return "Inspector";
    case Panel::Devices:
        return "Devices";
    case Panel::Source:
        break;
    }
    return "Source";
}

bool servesNetwork(Panel panel)
{
    return panel == Panel::Findings || panel == Panel::Inspector || panel == Panel::Source;
}

DockArea::DockArea(QWidget* centre, const std::map<Panel, Content>& panels)
{
    setWindowFlags(Qt::Widget);
    setCentralWidget(centre);
    setDockNestingEnabled(true);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    for (const auto& [panel, content] : panels) {
        QDockWidget* added = m_docks[panel] = new QDockWidget(titleOf(panel), this);
        added->setObjectName(titleOf(panel));
        added->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
        added->setTitleBarWidget(makeTitle(*added, content.header));
        added->setWidget(content.body);
        addDockWidget(panel == Panel::Source ? Qt::BottomDockWidgetArea : Qt::RightDockWidgetArea, added);
    }
    m_byUser = restoreState(QSettings().value("docks").toByteArray());
    dock(Panel::Source).hide();
    // A dock floats for as long as it is dragged.
    for (const auto& [panel, added] : m_docks)
        connect(added, &QDockWidget::topLevelChanged, this, [this] { m_byUser = true; });
}

/// The style's own has a close button that ignores the palette.
QWidget* DockArea::makeTitle(QDockWidget& dock, QWidget* header)
{
    if (!header) {
        header = plainLabel(dock.windowTitle(), Tone::Strong);
        header->setForegroundRole(QPalette::PlaceholderText);
        header->setContentsMargins(8, 2, 0, 2);
    }
    auto* closer = new QToolButton;
    closer->setIcon(icon(Glyph::Close, Ink::MutedText));
    closer->setIconSize({12, 12});
    closer->setAutoRaise(true);
    closer->setFocusPolicy(Qt::NoFocus);
    closer->setAccessibleName("Close " + dock.windowTitle());
    connect(closer, &QToolButton::clicked, this, [this, &dock] {
        m_byUser = m_byUser || &dock != m_docks.at(Panel::Source);
        dock.close();
    });
    auto* bar = new QWidget;
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(0, 0, 3, 0);
    row->addWidget(header, 1);
    row->addWidget(closer);
    return bar;
}

void DockArea::showPanel(Panel panel)
{
    const bool wasClosed = dock(panel).isHidden();
    dock(panel).show();
    dock(panel).raise();
    if (wasClosed && panel == Panel::Source)
        sizeSource();
}

void DockArea::sizeSource()
{
    QDockWidget* source = &dock(Panel::Source);
    if (m_byUser || m_arrangement == Arrangement::Row)
        return;
    if (m_arrangement == Arrangement::NoDiagram)
        resizeDocks({&dock(Panel::Plots), source}, {height() / 2, height() / 2}, Qt::Vertical);
    else
        resizeDocks({source}, {height() * 30 / 100}, Qt::Vertical);
}

void DockArea::setDiagram(Merit merit)
{
    m_merit = std::move(merit);
    centralWidget()->setVisible(m_merit != nullptr || m_beforeNetwork);
    adapt();
}

void DockArea::setNetwork(bool shown)
{
    if (shown == m_beforeNetwork.has_value())
        return;
    if (shown) {
        m_beforeNetwork = m_byUser ? saveState() : QByteArray();
        m_byUser = false;
    } else {
        m_byUser = restoreState(*std::exchange(m_beforeNetwork, std::nullopt));
    }
    m_arrangement.reset();
}

void DockArea::reset()
{
    m_byUser = false;
    m_arrangement.reset();
    adapt();
}

void DockArea::remember() const
{
    QSettings().setValue("docks", m_beforeNetwork.value_or(m_byUser ? saveState() : QByteArray()));
}

bool DockArea::event(QEvent* event)
{
    const bool handled = QMainWindow::event(event);
    // The only clicks that it accepts itself are those on a separator.
    if (event->type() == QEvent::MouseButtonRelease && event->isAccepted())
        m_byUser = true;
    else if (event->type() == QEvent::Resize || event->type() == QEvent::Show)
        QMetaObject::invokeMethod(this, &DockArea::adapt, Qt::QueuedConnection);
    return handled;
}

int DockArea::columnWidth() const
{
    return std::clamp(width() * 29 / 100, 410, 620);
}

int DockArea::rowHeight() const
{
    return std::max(height() * 31 / 100, 200);
}

DockArea::Arrangement DockArea::bestArrangement() const
{
    constexpr int separator = 6;
    constexpr double worthMoving = 1.05;
    if (m_beforeNetwork)
        return Arrangement::Network;
    if (!m_merit)
        return Arrangement::NoDiagram;
    if (m_merit({width(), height() - rowHeight() - separator})
        > worthMoving * m_merit({width() - columnWidth() - separator, height()}))
        return Arrangement::Row;
    return height() < heightForThreePanels ? Arrangement::LowColumn : Arrangement::Column;
}

void DockArea::adapt()
{
    if (!m_byUser && isVisible() && m_arrangement != bestArrangement())
        arrange(m_arrangement.emplace(bestArrangement()));
}

void DockArea::arrange(Arrangement arrangement)
{
    QDockWidget* findings = &dock(Panel::Findings);
    QDockWidget* plots = &dock(Panel::Plots);
    QDockWidget* inspector = &dock(Panel::Inspector);
    QDockWidget* source = &dock(Panel::Source);
    const bool sourceOpen = !source->isHidden();
    const bool noDiagram = arrangement == Arrangement::NoDiagram;
    const Qt::DockWidgetArea side
        = arrangement == Arrangement::Row ? Qt::BottomDockWidgetArea : Qt::RightDockWidgetArea;
    for (const auto& [panel, each] : m_docks)
        removeDockWidget(each);
    addDockWidget(side, findings);
    addDockWidget(noDiagram ? Qt::LeftDockWidgetArea : side, plots);
    if (arrangement == Arrangement::LowColumn)
        tabifyDockWidget(findings, inspector);
    else
        addDockWidget(side, inspector);
    tabifyDockWidget(inspector, &dock(Panel::Devices));
    if (arrangement == Arrangement::Row)
        tabifyDockWidget(inspector, source);
    else
        addDockWidget(noDiagram ? Qt::LeftDockWidgetArea : Qt::BottomDockWidgetArea, source);
    for (const auto& [panel, each] : m_docks)
        each->setVisible((panel != Panel::Source || sourceOpen)
                         && (arrangement != Arrangement::Network || servesNetwork(panel)));
    (arrangement == Arrangement::LowColumn ? findings : inspector)->raise();
    if (sourceOpen)
        sizeSource();

    const int third = height() / 3;
    switch (arrangement) {
    case Arrangement::Row:
        resizeDocks({findings}, {rowHeight()}, Qt::Vertical);
        return resizeDocks({findings, plots, inspector}, {width() * 3 / 10, width() * 4 / 10, width() * 3 / 10},
                           Qt::Horizontal);
    case Arrangement::NoDiagram:
        resizeDocks({findings, inspector}, {2 * third, third}, Qt::Vertical);
        return resizeDocks({plots, findings}, {width() - columnWidth(), columnWidth()}, Qt::Horizontal);
    case Arrangement::Column:
        resizeDocks({findings, plots, inspector}, {third, third, third}, Qt::Vertical);
        break;
    case Arrangement::Network:
        resizeDocks({findings, inspector}, {height() / 2, height() / 2}, Qt::Vertical);
        break;
    case Arrangement::LowColumn:
        resizeDocks({findings, plots}, {height() / 2, height() / 2}, Qt::Vertical);
        break;
    }
    resizeDocks({findings}, {columnWidth()}, Qt::Horizontal);
}

} // namespace lanemap::ui
