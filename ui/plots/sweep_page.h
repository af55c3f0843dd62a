// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/sweep.h"
#include "ui/plots/plot_page.h"

#include <set>

class QListWidget;

namespace lanemap::ui {

class SweepChart;

/// Rates by message size. The list under the plot is its legend, and chooses its curves.
class SweepPage : public PlotPage {
    Q_OBJECT

public:
    SweepPage(Session& session, Selection& selection);

    /// The curves that are drawn.
    SweepPlot shownPlot() const { return withoutHidden(m_plot); }

protected:
    Figure figure(const Snapshot& snapshot, Palette palette) override;
    void refresh() override;
    void followSelection() override;

private:
    SweepPlot withoutHidden(SweepPlot plot) const;
    void fillLegend();

    SweepChart* m_chart;
    QListWidget* m_legend;
    QComboBox* m_chooser;
    QString m_wantedTitle;
    SweepPlot m_plot;
    std::set<std::string> m_hidden; ///< by key
};

} // namespace lanemap::ui
