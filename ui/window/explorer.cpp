// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/explorer.h"

#include "report/network/network_inspector.h"
#include "ui/diagram/diagram_view.h"
#include "ui/network/network_bar.h"
#include "ui/network/network_view.h"
#include "ui/panels/banner.h"
#include "ui/panels/device_tree.h"
#include "ui/panels/findings_panel.h"
#include "ui/panels/inspector_panel.h"
#include "ui/panels/test_bar.h"
#include "ui/plots/plots_panel.h"
#include "ui/source/source_panel.h"
#include "ui/watch/live_watch.h"
#include "ui/watch/watch_bar.h"
#include "ui/window/dock_area.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QStackedWidget>

#include <algorithm>
#include <utility>

namespace lanemap::ui {
namespace {

QWidget* stageOf(QWidget* picture, std::initializer_list<QWidget*> bars)
{
    auto* stage = new QWidget;
    auto* column = new QVBoxLayout(stage);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(picture, 1);
    for (QWidget* bar : bars)
        column->addWidget(bar);
    return stage;
}

/// The bars take turns in one place, so that the diagram keeps its size.
QWidget* stackBars(Session& session, Selection& selection)
{
    auto* bars = new QStackedWidget;
    bars->addWidget(new TestBar(session, selection));
    bars->addWidget(new WatchBar(session));
    const auto turn = [bars, &session] { bars->setCurrentIndex(session.watch().isShown() ? 1 : 0); };
    QObject::connect(&session, &Session::changed, bars, turn);
    QObject::connect(&session.watch(), &LiveWatch::changed, bars, turn);
    return bars;
}

} // namespace

Explorer::Explorer(Session& session, Selection& selection)
    : m_session(session),
      m_selection(selection),
      m_network(new NetworkSelection(session, selection, this)),
      m_stages(new QStackedWidget),
      m_map(new NetworkView(*m_network)),
      m_inspector(new InspectorPanel(session, selection)),
      m_diagram(new DiagramView(session, selection)),
      m_plots(new PlotsPanel(session, selection)),
      m_tree(new DeviceTree(session, selection)),
      m_source(new SourcePanel(session, selection)),
      m_testBar(stackBars(session, selection))
{
    m_stages->addWidget(stageOf(m_diagram, {m_testBar}));
    m_stages->addWidget(stageOf(m_map, {new NetworkBar(session, *m_network)}));
    m_dockArea = new DockArea(m_stages,
                              {{Panel::Findings, {new FindingsPanel(session, selection, *m_network)}},
                               {Panel::Plots, {m_plots, m_plots->header()}},
                               {Panel::Inspector, {m_inspector}},
                               {Panel::Devices, {m_tree}},
                               {Panel::Source, {m_source, m_source->header()}}});

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(new Banner(session));
    column->addWidget(m_dockArea, 1);
    setFocusProxy(m_dockArea->dock(Panel::Findings).widget());

    connect(&session, &Session::runStarted, &m_dockArea->dock(Panel::Plots), &QWidget::raise);
    connect(&session.watch(), &LiveWatch::started, &m_dockArea->dock(Panel::Plots), &QWidget::raise);
    connect(&session, &Session::machineChanged, this, [this] { m_rewired = true; });
    connect(&session, &Session::changed, this, [this] {
        if (std::exchange(m_rewired, false) || isTurning())
            arrange();
    });
    connect(m_network, &NetworkSelection::changed, this, &Explorer::inspectNetwork);
    connect(&selection, &Selection::cited, this, [this](const std::vector<Source>& sources) {
        if (std::ranges::any_of(sources, [this](const Source& source) { return m_session.hasRead(source.file); }))
            m_dockArea->showPanel(Panel::Source);
    });
}

bool Explorer::isTurning() const
{
    return m_session.showsNetwork() != (m_stages->currentWidget() == m_map->parent());
}

void Explorer::arrange()
{
    QWidget* findings = m_dockArea->dock(Panel::Findings).widget();
    // Going into a host, or back, hides the button or card that had the keyboard.
    const bool hadFocus = (isTurning() && isVisible()) || window()->focusWidget() == focusProxy();
    const bool network = m_session.showsNetwork();
    m_stages->setCurrentWidget(network ? m_map->parentWidget() : m_diagram->parentWidget());
    m_dockArea->setNetwork(network);
    inspectNetwork();
    // Devices that a log names, but nothing places, make no picture.
    const bool drawn = std::ranges::any_of(m_diagram->diagram().boxes,
                                           [](const DiagramBox& box) { return box.kind != NodeKind::Device; });
    const DockArea::Merit merit
        = [this](QSize centre) { return m_diagram->meritIn(centre - QSize(0, m_testBar->sizeHint().height())); };
    m_dockArea->setDiagram(drawn ? merit : nullptr);
    // With nothing to draw, the text is what there is to see.
    const Snapshot& snapshot = m_session.snapshot();
    if (!network && !drawn && snapshot.measurements.empty() && !m_source->texts().empty()) {
        m_dockArea->showPanel(Panel::Source);
        if (!snapshot.findings.empty())
            m_selection.selectFinding(snapshot.findings.front());
    }
    setFocusProxy(network ? m_map : drawn ? m_diagram : findings);
    if (hadFocus)
        setFocus();
}

void Explorer::inspectNetwork()
{
    const NetworkOutline* outline = m_session.showsNetwork() ? m_network->outline() : nullptr;
    m_inspector->showInstead(outline ? std::optional(inspect(*outline, m_network->items())) : std::nullopt);
}

void Explorer::zoomBy(double factor)
{
    m_session.showsNetwork() ? m_map->zoomBy(factor) : m_diagram->zoomBy(factor);
}

void Explorer::fit()
{
    m_session.showsNetwork() ? m_map->fit() : m_diagram->fit();
}

void Explorer::reveal(Panel panel)
{
    m_dockArea->showPanel(panel);
    m_dockArea->dock(panel).widget()->setFocus(Qt::ShortcutFocusReason);
}

std::size_t Explorer::search(const QString& text)
{
    if (m_session.showsNetwork())
        return m_network->search(text);
    const std::vector<NodeId> found = searchDevices(m_session.machine(), text);
    m_tree->showOnly(text.trimmed().isEmpty() ? std::nullopt : std::optional(found));
    if (!text.trimmed().isEmpty())
        m_selection.selectDevices(found);
    return found.size();
}

} // namespace lanemap::ui
