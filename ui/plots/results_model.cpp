// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/results_model.h"

#include "model/text.h"
#include "report/results.h"
#include "report/wording.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <algorithm>
#include <numeric>

namespace lanemap::ui {
namespace {

const char* columnTitle(ResultsModel::Column column)
{
    switch (column) {
    case ResultsModel::Test:
        return "Test";
    case ResultsModel::From:
        return "From";
    case ResultsModel::To:
        return "To";
    case ResultsModel::Figure:
        return "Result";
    case ResultsModel::Share:
        return "%";
    case ResultsModel::Expected:
        return "Expected";
    case ResultsModel::Remark:
    case ResultsModel::ColumnCount:
        break;
    }
    return "Remark";
}

std::string columnText(const ResultRow& row, ResultsModel::Column column)
{
    switch (column) {
    case ResultsModel::Test:
        return row.title;
    case ResultsModel::From:
        return row.from;
    case ResultsModel::To:
        return row.to;
    case ResultsModel::Figure:
        return row.figure;
    case ResultsModel::Share:
        return row.share ? formatShare(*row.share) : "";
    case ResultsModel::Expected:
        return row.expected;
    case ResultsModel::Remark:
    case ResultsModel::ColumnCount:
        break;
    }
    return row.remark;
}

bool holdsFigures(int column)
{
    return column == ResultsModel::Figure || column == ResultsModel::Share || column == ResultsModel::Expected;
}

/// What a column of figures is sorted by.
std::optional<double> columnFigure(const ResultRow& row, int column)
{
    if (column == ResultsModel::Figure)
        return row.value;
    if (column == ResultsModel::Share)
        return row.share;
    return row.value && row.share > 0 ? std::optional(*row.value / *row.share) : std::nullopt;
}

} // namespace

void ResultsModel::setRows(std::vector<ResultRow> rows)
{
    beginResetModel();
    m_rows = std::move(rows);
    reorder();
    endResetModel();
}

void ResultsModel::sort(int column, Qt::SortOrder order)
{
    beginResetModel();
    m_sortColumn = column;
    m_sortOrder = order;
    reorder();
    endResetModel();
}

void ResultsModel::reorder()
{
    m_order.resize(m_rows.size());
    std::iota(m_order.begin(), m_order.end(), 0);
    if (m_sortColumn < 0 || m_sortColumn >= ColumnCount)
        return;
    const auto column = static_cast<Column>(m_sortColumn);
    std::ranges::stable_sort(m_order, [&](std::size_t first, std::size_t second) {
        const ResultRow& low = m_rows[m_sortOrder == Qt::AscendingOrder ? first : second];
        const ResultRow& high = m_rows[m_sortOrder == Qt::AscendingOrder ? second : first];
        return holdsFigures(column) ? columnFigure(low, column) < columnFigure(high, column)
                                    : naturalLess(columnText(low, column), columnText(high, column));
    });
    // What has no figure is not the lowest, so it comes last either way.
    if (holdsFigures(column))
        std::ranges::stable_partition(m_order,
                                      [&](std::size_t row) { return columnFigure(m_rows[row], column).has_value(); });
}

int ResultsModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int ResultsModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant ResultsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const ResultRow& row = rowAt(index.row());
    const auto alarm = row.flagged ? row.flagged : row.failed ? std::optional(Severity::Fault) : std::nullopt;
    if (role == Qt::DisplayRole)
        return qs(columnText(row, static_cast<Column>(index.column())));
    if (role == Qt::ToolTipRole)
        return plainTip(qs(joinPresent({row.title, joinPresent({row.from, row.to}, " → "), row.figure,
                                        row.expected.empty() ? "" : "expected " + row.expected, row.remark},
                                       "\n")));
    if (role == Qt::TextAlignmentRole)
        return ((holdsFigures(index.column()) ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter).toInt();
    if (role == Qt::DecorationRole && alarm && index.column() == Test)
        return icon(*alarm);
    if (role == Qt::ForegroundRole && alarm && (index.column() == Figure || index.column() == Share))
        return colour(inkOf(*alarm));
    return {};
}

QVariant ResultsModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount)
        return {};
    if (role == Qt::ToolTipRole && section == Share)
        return "Of the expected rate";
    return role == Qt::DisplayRole ? columnTitle(static_cast<Column>(section)) : QVariant();
}

} // namespace lanemap::ui
