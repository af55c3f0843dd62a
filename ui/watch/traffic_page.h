// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/plots/plot_page.h"
#include "ui/watch/traffic_plot.h"

namespace lanemap::ui {

class TrafficChart;

/// The timeline of the selection's traffic.
class TrafficPage : public PlotPage {
    Q_OBJECT

public:
    TrafficPage(Session& session, Selection& selection);

private:
    void refresh() override;
    void followSelection() override { refresh(); }
    Figure figure(const Snapshot& snapshot, Palette palette) override;

    TrafficPlot plotOf(const Machine& machine) const;
    QString whyEmpty() const;

    TrafficChart* m_chart;
    QLabel* m_key;
    QComboBox* m_unit;
    QComboBox* m_span;
};

} // namespace lanemap::ui
