// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/paths_page.h"

#include "report/export/export.h"
#include "ui/base/strings.h"
#include "ui/plots/grid_plot.h"

namespace lanemap::ui {

PathsPage::PathsPage(Session& session, Selection& selection)
    : PlotPage(session, selection), m_plot(new GridPlot("Path classes"))
{
    setScrollingPlot(m_plot);
    connect(&session, &Session::machineChanged, this, [this] { m_stale = true; });
    connect(m_plot, &GridPlot::cellChosen, this, [this](std::size_t cell) {
        const std::vector<HeatmapHeading>& devices = m_plot->grid().rows;
        m_selection.selectDevices({devices[cell / devices.size()].node, devices[cell % devices.size()].node});
    });
    connect(m_plot, &GridPlot::cellActivated, &selection, &Selection::run);
}

Figure PathsPage::figure(const Snapshot& snapshot, Palette palette)
{
    const PathMatrix matrix = buildPathMatrix(snapshot.machine);
    return {pathMatrixSvg(matrix, palette), pathMatrixCsv(matrix)};
}

void PathsPage::refresh()
{
    if (std::exchange(m_stale, false)) {
        const PathMatrix matrix = buildPathMatrix(m_session.machine());
        Grid grid{.rows = matrix.devices, .columns = matrix.devices};
        for (std::size_t row = 0; row < matrix.devices.size(); ++row) {
            for (std::size_t column = 0; column < matrix.devices.size(); ++column) {
                grid.cells.push_back({
                    .state = row == column ? CellState::Blank : CellState::Measured,
                    .level = matrix.levelAt(row, column),
                    .text = qs(matrix.textAt(row, column)),
                    .description = qs(matrix.descriptionAt(row, column)),
                });
            }
        }
        explainAbsence(matrix.devices.size() < 2 ? "Path classes need at least two GPUs or HCAs." : "");
        m_plot->setGrid(std::move(grid));
    }
    followSelection();
}

void PathsPage::followSelection()
{
    const std::vector<HeatmapHeading>& devices = m_plot->grid().rows;
    std::vector<std::size_t> positions;
    for (const NodeId& id : m_selection.devices()) {
        if (const auto found = std::ranges::find(devices, id, &HeatmapHeading::node); found != devices.end())
            positions.push_back(static_cast<std::size_t>(found - devices.begin()));
    }
    m_plot->setMarks(positions.size() == 2 ? std::optional(positions[0] * devices.size() + positions[1]) : std::nullopt,
                     m_selection.devices());
}

} // namespace lanemap::ui
