// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/results_page.h"

#include "report/export/export.h"
#include "ui/plots/results_model.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QShortcut>
#include <QTableView>

#include <algorithm>

namespace lanemap::ui {

ResultsPage::ResultsPage(Session& session, Selection& selection)
    : PlotPage(session, selection), m_model(new ResultsModel(this)), m_table(new QTableView)
{
    m_table->setAccessibleName("Results");
    m_table->setModel(m_model);
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setShowGrid(false);
    m_table->setWordWrap(false);
    m_table->setTabKeyNavigation(false);
    m_table->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_table->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_table->verticalHeader()->hide();
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    QHeaderView* header = m_table->horizontalHeader();
    header->setStretchLastSection(true);
    header->setHighlightSections(false);
    header->setResizeContentsPrecision(100);
    header->setSortIndicator(-1, Qt::AscendingOrder);
    header->setSortIndicatorClearable(true);
    m_table->setSortingEnabled(true);
    setPlot(m_table);

    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& chosen) { choose(chosen.indexes().value(0)); });
    connect(m_model, &QAbstractItemModel::modelReset, this, [this] {
        // The worst results stay in sight.
        m_table->setAutoScroll(false);
        followSelection();
        m_table->setAutoScroll(true);
    });
    for (const Qt::Key enter : {Qt::Key_Return, Qt::Key_Enter})
        new QShortcut(enter, m_table, [this] { m_selection.run(); }, Qt::WidgetShortcut);
}

Figure ResultsPage::figure(const Snapshot& snapshot, Palette)
{
    return {.csv = measurementsCsv(snapshot)};
}

void ResultsPage::refresh()
{
    // So that the five columns that matter most are in sight in a narrow panel.
    constexpr int leastForTitle = 110;
    constexpr int mostForEnd = 130;
    m_model->setRows(listResults(m_session.snapshot()));
    m_table->resizeColumnsToContents();
    int room = width() - style()->pixelMetric(QStyle::PM_ScrollBarExtent);
    for (const int column : {ResultsModel::From, ResultsModel::To, ResultsModel::Figure, ResultsModel::Share}) {
        m_table->setColumnWidth(column, std::min(m_table->columnWidth(column), mostForEnd));
        room -= m_table->columnWidth(column);
    }
    m_table->setColumnWidth(ResultsModel::Test,
                            std::min(m_table->columnWidth(ResultsModel::Test), std::max(room, leastForTitle)));
    explainAbsence(m_model->rowCount() == 0 ? "No results yet." : "");
}

void ResultsPage::choose(const QModelIndex& index)
{
    if (m_syncing || !index.isValid())
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    const ResultRow row = m_model->rowAt(index.row());
    m_selection.selectTest(row.test, row.measurement);
}

void ResultsPage::followSelection()
{
    if (m_syncing)
        return;
    const QScopedValueRollback syncing(m_syncing, true);
    const Measurement* result = m_selection.result();
    m_table->clearSelection();
    for (int row = 0; result && row < m_model->rowCount(); ++row) {
        if (m_model->rowAt(row).measurement == result->id)
            m_table->setCurrentIndex(m_model->index(row, 0));
    }
}

} // namespace lanemap::ui
