// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/result_table.h"

#include <QAbstractTableModel>

#include <vector>

namespace lanemap::ui {

/// A row for each result. They stand as they are given, the worst first, until a column is chosen to sort by.
class ResultsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Test, From, To, Figure, Share, Expected, Remark, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    void setRows(std::vector<ResultRow> rows);
    const ResultRow& rowAt(int row) const { return m_rows.at(m_order.at(static_cast<std::size_t>(row))); }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// A negative column brings back the first order.
    void sort(int column, Qt::SortOrder order) override;

private:
    void reorder();

    std::vector<ResultRow> m_rows;
    std::vector<std::size_t> m_order;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

} // namespace lanemap::ui
