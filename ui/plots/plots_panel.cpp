// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/plots_panel.h"

#include "ui/plots/events_page.h"
#include "ui/plots/paths_page.h"
#include "ui/plots/results_page.h"
#include "ui/plots/sweep_page.h"
#include "ui/watch/live_watch.h"
#include "ui/watch/traffic_page.h"

#include <QBoxLayout>
#include <QTabBar>

#include <algorithm>

namespace lanemap::ui {

PlotsPanel::PlotsPanel(Session& session, Selection& selection)
    : m_tabs(new QTabBar), m_heatmap(new HeatmapPage(session, selection))
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    setFocusProxy(m_tabs);
    m_tabs->setAccessibleName("Plots");
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    auto* table = new ResultsPage(session, selection);
    auto* sweeps = new SweepPage(session, selection);
    auto* paths = new PathsPage(session, selection);
    auto* events = new EventsPage(session, selection);
    auto* traffic = new TrafficPage(session, selection);
    addPage("Heatmap", m_heatmap);
    addPage("Results", table);
    addPage("Sweeps", sweeps);
    addPage("Paths", paths);
    addPage("Events", events);
    addPage("Traffic", traffic);
    turnTo(m_heatmap);

    const auto turnToResults = [=, this, &session] {
        const std::vector<Measurement>& results = session.snapshot().measurements;
        const bool hasEvents = !session.snapshot().events.empty();
        m_tabs->setTabVisible(indexOf(events), hasEvents);
        m_tabs->setTabVisible(indexOf(traffic), session.watch().hasTraffic());
        if (session.watch().isReplay())
            turnTo(traffic);
        else if (results.empty() && hasEvents)
            turnTo(events);
        else if (!results.empty() && std::ranges::all_of(results, &Measurement::sweep))
            turnTo(sweeps);
        else if (results.empty() && session.machine().origin == MachineOrigin::Imported)
            turnTo(paths);
        else
            turnTo(m_heatmap);
    };
    connect(m_tabs, &QTabBar::currentChanged, this, [this] { turnTo(&currentPage()); });
    connect(&session, &Session::runStarted, this, [=, this](const TestCase& test) {
        m_heatmap->showTest(test);
        if (test.sweep)
            turnTo(sweeps);
        else if (&currentPage() != table)
            turnTo(m_heatmap);
    });
    connect(&session, &Session::checked, this, [=, this, &session] {
        m_tabs->setTabVisible(indexOf(events), !session.snapshot().events.empty());
        // The table has the worst at its top already.
        if (m_heatmap->showAlarm() && &currentPage() != table)
            turnTo(m_heatmap);
    });
    connect(&session.watch(), &LiveWatch::started, this, [=, this] {
        m_tabs->setTabVisible(indexOf(traffic), true);
        turnTo(traffic);
    });
    connect(&session, &Session::added, this, turnToResults);
    connect(&session, &Session::opened, this, turnToResults);
    connect(&session, &Session::compared, this, [this] { turnTo(m_heatmap); });
}

void PlotsPanel::addPage(const QString& title, PlotPage* page)
{
    m_pages.push_back(page);
    m_tabs->addTab(title);
    layout()->addWidget(page);
}

int PlotsPanel::indexOf(const PlotPage* page) const
{
    return static_cast<int>(std::ranges::find(m_pages, page) - m_pages.begin());
}

QWidget* PlotsPanel::header() const
{
    return m_tabs;
}

PlotPage& PlotsPanel::currentPage() const
{
    return *m_pages.at(static_cast<std::size_t>(m_tabs->currentIndex()));
}

const Heatmap& PlotsPanel::showHeatmap()
{
    turnTo(m_heatmap);
    return m_heatmap->heatmap();
}

void PlotsPanel::turnTo(PlotPage* page)
{
    m_tabs->setCurrentIndex(indexOf(page));
    for (PlotPage* other : m_pages) {
        if (other != page)
            other->hide();
    }
    page->show();
}

} // namespace lanemap::ui
