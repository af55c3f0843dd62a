// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/heatmap.h"
#include "ui/plots/plot_page.h"

namespace lanemap::ui {

class GridPlot;

/// The matrix of `nvidia-smi topo -m`.
class PathsPage : public PlotPage {
    Q_OBJECT

public:
    PathsPage(Session& session, Selection& selection);

protected:
    Figure figure(const Snapshot& snapshot, Palette palette) override;
    void refresh() override;
    void followSelection() override;

private:
    GridPlot* m_plot;
    bool m_stale = true;
};

} // namespace lanemap::ui
