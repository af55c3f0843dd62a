// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/plots/plot_page.h"

class QTableView;

namespace lanemap::ui {

class ResultsModel;

/// Every result in one table, the worst first. A row selects its route.
class ResultsPage : public PlotPage {
    Q_OBJECT

public:
    ResultsPage(Session& session, Selection& selection);

protected:
    Figure figure(const Snapshot& snapshot, Palette palette) override;
    void refresh() override;
    void followSelection() override;

private:
    void choose(const QModelIndex& index);

    ResultsModel* m_model;
    QTableView* m_table;
    bool m_syncing = false;
};

} // namespace lanemap::ui
