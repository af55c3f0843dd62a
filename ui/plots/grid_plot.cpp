// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/grid_plot.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <algorithm>

namespace lanemap::ui {
namespace {

constexpr QSize smallestCell(34, 15);
constexpr QSize largestCell(150, 56);
constexpr int shortestScale = 84;
/// Beyond this the cells shrink instead, since the plot is kept as one image.
constexpr QSize largestPlot(2000, 1200);

/// The least in which the longest text can be read.
int widthForTexts(const std::vector<GridCell>& cells, QFont font)
{
    const auto longest = std::ranges::max_element(cells, {}, [](const GridCell& cell) { return cell.text.size(); });
    font.setPixelSize(9);
    const int text = longest == cells.end() ? 0 : QFontMetrics(font).horizontalAdvance(longest->text);
    return std::max(smallestCell.width(), text + 5);
}

void labelAxis(QCPAxis& axis, const std::vector<HeatmapHeading>& headings, const QString& title)
{
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const QFontMetrics metrics(axis.tickLabelFont());
    for (std::size_t index = 0; index < headings.size(); ++index)
        ticker->addTick(static_cast<double>(index) + 0.5,
                        metrics.elidedText(qs(headings[index].label), Qt::ElideMiddle, 96));
    axis.setTicker(ticker);
    axis.setLabel(title);
    axis.setRange(0, static_cast<double>(std::max<std::size_t>(headings.size(), 1)));
}

} // namespace

class GridPlot::CellLayer : public QCPLayerable {
public:
    explicit CellLayer(GridPlot* plot) : QCPLayerable(plot), m_plot(plot) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter*) const override {}
    void draw(QCPPainter* painter) override { m_plot->paintCells(*painter); }

private:
    const GridPlot* m_plot;
};

GridPlot::GridPlot(const QString& name) : ThemedPlot(name), m_scale(new QCPColorScale(this))
{
    new CellLayer(this);
    xAxis->setVisible(false);
    xAxis2->setVisible(true);
    yAxis->setRangeReversed(true);
    for (QCPAxis* axis : {xAxis, xAxis2, yAxis}) {
        axis->grid()->setVisible(false);
        axis->setBasePen(Qt::NoPen);
        axis->setPadding(4);
    }
    axisRect()->setMinimumMargins({6, 6, 6, 8});

    QCPColorGradient gradient;
    for (int step = 0; step <= 20; ++step)
        gradient.setColorStopAt(step / 20.0, toColour(heatColour(step / 20.0)));
    m_scale->setGradient(gradient);
    m_scale->setBarWidth(10);
    m_scale->axis()->ticker()->setTickCount(3);
    m_scale->setRangeDrag(false);
    m_scale->setRangeZoom(false);
    plotLayout()->addElement(0, 1, m_scale);
    auto* margins = new QCPMarginGroup(this);
    axisRect()->setMarginGroup(QCP::msTop | QCP::msBottom, margins);
    m_scale->setMarginGroup(QCP::msTop | QCP::msBottom, margins);

    setGrid({});
    connect(this, &QCustomPlot::beforeReplot, this, &GridPlot::fitLabels);
}

void GridPlot::setGrid(Grid grid)
{
    m_grid = std::move(grid);
    m_marked.reset();
    labelAxis(*xAxis2, m_grid.columns, m_grid.columnTitle);
    labelAxis(*yAxis, m_grid.rows, m_grid.rowTitle);
    m_scale->setVisible(!m_grid.scaleUnit.isEmpty());
    m_scale->setLabel(m_grid.scaleUnit);
    m_scale->setDataRange({0, m_grid.scaleTop});
    const QSize cells(widthForTexts(m_grid.cells, font()) * static_cast<int>(m_grid.columns.size()),
                      smallestCell.height() * static_cast<int>(m_grid.rows.size()));
    // A few cells keep a sensible size, and leave the rest of the room empty.
    axisRect()->setMaximumSize(largestCell.width() * static_cast<int>(std::max<std::size_t>(m_grid.columns.size(), 1)),
                               std::max(shortestScale, largestCell.height() * static_cast<int>(m_grid.rows.size())));
    setMinimumSize((cells + QSize(130, m_grid.columns.size() > 8 ? 80 : 46)).boundedTo(largestPlot));
    redraw();
}

void GridPlot::setMarks(std::optional<std::size_t> cell, std::vector<NodeId> devices)
{
    m_marked = cell;
    m_markedDevices = std::move(devices);
    setAccessibleDescription(cell ? m_grid.cells.at(*cell).description : QString());
    redraw();
}

void GridPlot::fitLabels()
{
    const QFontMetrics metrics(xAxis2->tickLabelFont());
    int widest = 0;
    for (const HeatmapHeading& heading : m_grid.columns)
        widest = std::max(widest, metrics.horizontalAdvance(qs(heading.label)));
    int widestRow = 0;
    for (const QString& label : yAxis->ticker().staticCast<QCPAxisTickerText>()->ticks())
        widestRow = std::max(widestRow, metrics.horizontalAdvance(label));
    const bool crowded = (widest + 3) * std::ssize(m_grid.columns) > width() - 70 - widestRow;
    xAxis2->setTickLabelRotation(crowded ? -40 : 0);
}

QRectF GridPlot::cellRect(std::size_t cell) const
{
    const std::size_t row = cell / m_grid.columns.size();
    const QPointF corner(static_cast<double>(cell % m_grid.columns.size()), static_cast<double>(row));
    return {QPointF(xAxis2->coordToPixel(corner.x()), yAxis->coordToPixel(corner.y())),
            QPointF(xAxis2->coordToPixel(corner.x() + 1), yAxis->coordToPixel(corner.y() + 1))};
}

std::optional<std::size_t> GridPlot::cellAt(QPoint position) const
{
    for (std::size_t cell = 0; cell < m_grid.cells.size(); ++cell) {
        if (m_grid.cells[cell].state != CellState::Blank && cellRect(cell).contains(position))
            return cell;
    }
    return std::nullopt;
}

void GridPlot::paintCells(QPainter& painter) const
{
    if (m_grid.cells.empty())
        return;
    painter.setFont(font());
    for (std::size_t cell = 0; cell < m_grid.cells.size(); ++cell)
        paintCell(painter, cellRect(cell), m_grid.cells[cell]);

    const auto isMarked = [&](const HeatmapHeading& heading) {
        return std::ranges::find(m_markedDevices, heading.node) != m_markedDevices.end();
    };
    for (std::size_t column = 0; column < m_grid.columns.size(); ++column) {
        const QRectF top = cellRect(column);
        if (isMarked(m_grid.columns[column]))
            painter.fillRect(QRectF(top.left() + 1, top.top() - 4, top.width() - 2, 3), colour(Ink::Highlight));
    }
    for (std::size_t row = 0; row < m_grid.rows.size(); ++row) {
        const QRectF first = cellRect(row * m_grid.columns.size());
        if (isMarked(m_grid.rows[row]))
            painter.fillRect(QRectF(first.left() - 3, first.top() + 1, 3, first.height() - 2), colour(Ink::Highlight));
    }
    if (m_marked) {
        painter.setBrush(Qt::NoBrush);
        painter.setPen(QPen(colour(Ink::Text), 2, Qt::SolidLine, Qt::FlatCap, Qt::MiterJoin));
        painter.drawRect(cellRect(*m_marked).toRect());
        painter.setPen(colour(Ink::Background));
        painter.drawRect(cellRect(*m_marked).toRect().adjusted(1, 1, -2, -2));
    }
}

QString GridPlot::describeAt(QPoint position) const
{
    const auto cell = cellAt(position);
    return cell ? m_grid.cells[*cell].description : QString();
}

void GridPlot::mousePressEvent(QMouseEvent* event)
{
    if (const auto cell = cellAt(event->pos()); cell && event->button() == Qt::LeftButton)
        emit cellChosen(*cell);
}

void GridPlot::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (m_marked && cellAt(event->pos()) == m_marked)
        emit cellActivated();
}

void GridPlot::keyPressEvent(QKeyEvent* event)
{
    const auto columns = std::ssize(m_grid.columns);
    const std::map<int, std::ptrdiff_t> steps{
        {Qt::Key_Left, -1}, {Qt::Key_Right, 1}, {Qt::Key_Up, -columns}, {Qt::Key_Down, columns}};
    if (m_marked && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        emit cellActivated();
    } else if (steps.contains(event->key())) {
        const std::ptrdiff_t step = m_marked ? steps.at(event->key()) : 1;
        for (auto next = m_marked ? static_cast<std::ptrdiff_t>(*m_marked) + step : 0;
             next >= 0 && next < std::ssize(m_grid.cells); next += step) {
            const auto cell = static_cast<std::size_t>(next);
            if (m_grid.cells[cell].state != CellState::Blank) {
                emit cellChosen(cell);
                return;
            }
        }
    } else {
        ThemedPlot::keyPressEvent(event);
    }
}

} // namespace lanemap::ui
