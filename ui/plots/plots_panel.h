// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/plots/heatmap_page.h"

class QTabBar;

namespace lanemap::ui {

/// The heatmap, the table of results, the sweeps, the path classes, the events and the traffic. It turns to wherever
/// new results will appear.
class PlotsPanel : public QWidget {
    Q_OBJECT

public:
    PlotsPanel(Session& session, Selection& selection);

    /// Its tabs, for the title bar of its dock.
    QWidget* header() const;
    PlotPage& currentPage() const;
    /// Turns to the heatmap, and returns what it shows.
    const Heatmap& showHeatmap();

private:
    void addPage(const QString& title, PlotPage* page);
    int indexOf(const PlotPage* page) const;
    void turnTo(PlotPage* page);

    QTabBar* m_tabs;
    HeatmapPage* m_heatmap;
    std::vector<PlotPage*> m_pages;
};

} // namespace lanemap::ui
