// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/traffic_chart.h"

#include "report/diagram/traffic_words.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <algorithm>
#include <cmath>

namespace lanemap::ui {
namespace {

/// "0:30", "1:05:00", and never two ticks within a second.
class ClockTicker : public QCPAxisTickerTime {
protected:
    double getTickStep(const QCPRange& range) override { return std::max(1.0, QCPAxisTickerTime::getTickStep(range)); }
    QString getTickLabel(double tick, const QLocale&, QChar, int) override { return qs(clockText(Seconds(tick))); }
};

/// Qt draws separate lines many times faster than one thick path that joins them.
class StepGraph : public QCPGraph {
public:
    using QCPGraph::QCPGraph;

protected:
    void drawLinePlot(QCPPainter* painter, const QVector<QPointF>& points) const override
    {
        QVector<QLineF> lines;
        for (qsizetype end = 1; end < points.size(); ++end) {
            // The rise between two steps is left out where it would not show, and at a gap.
            const QLineF line(points[end - 1], points[end]);
            if (!std::isnan(line.dy()) && (line.dx() > 0 || std::abs(line.dy()) > 1))
                lines.append(line);
        }
        applyDefaultAntialiasingHint(painter);
        painter->drawLines(lines);
    }
};

} // namespace

TrafficChart::TrafficChart(LiveWatch& watch) : ThemedPlot("Timeline"), m_watch(watch)
{
    setMinimumHeight(80);
    xAxis->setTicker(QSharedPointer<ClockTicker>::create());
    yAxis->ticker()->setTickCount(4);
    axisRect()->setMinimumMargins({8, 8, 18, 4});
}

void TrafficChart::setCurves(TrafficPlot plot)
{
    m_plot = std::move(plot);
    clearItems();
    clearGraphs();
    if (m_plot.curves.empty())
        return redraw();
    for (const TrafficCurve& curve : m_plot.curves) {
        const QColor ink = toColour(curveColour(curve.colour, currentPalette()));
        addSeries(curve.inward, QPen(ink, 1.6));
        addSeries(curve.outward, QPen(ink, 1.6, Qt::DotLine));
    }
    if (m_plot.full)
        addRule({0, *m_plot.full}, {1, *m_plot.full}, QPen(colour(Ink::MutedText), 1, Qt::DashLine));
    for (const LiveWatch::Arisen& finding : m_watch.arisen())
        addRule({finding.time.count(), 0}, {finding.time.count(), 1},
                QPen(colour(inkOf(finding.severity)), 1.5, Qt::DashDotLine));
    if (const auto held = m_watch.frame(); m_watch.isPaused()) {
        const double middle = (held->end - held->length / 2).count();
        addRule({middle, 0}, {middle, 1}, QPen(colour(Ink::Text), 1.5));
    }
    // A young watch grows into its axis, instead of stretching it with every frame.
    const double first = m_plot.edges.front();
    const double least = m_watch.isRunning() ? 30 * (m_plot.edges[1] - first) : 0;
    xAxis->setRange(first, std::max(m_plot.edges.back(), first + least));
    yAxis->setRange(m_plot.top * -0.03, m_plot.top * 1.05); // an idle link's line stays clear of the axis
    yAxis->setLabel(m_plot.asShare ? "%" : m_plot.unit());
    redraw();
}

/// As steps, since each figure is the mean of its interval.
void TrafficChart::addSeries(const TrafficSeries& series, const QPen& pen)
{
    QVector<QCPGraphData> points;
    for (std::size_t index = 0; index < series.size(); ++index) {
        points.append({m_plot.edges[index], series[index].value_or(qQNaN())});
        points.append({m_plot.edges[index + 1], series[index].value_or(qQNaN())});
    }
    auto* line = new StepGraph(xAxis, yAxis); // the plot owns it
    line->setPen(pen);
    line->setAdaptiveSampling(false); // it would bridge the gaps
    line->data()->set(points, true);
}

void TrafficChart::addRule(QPointF from, QPointF to, const QPen& pen)
{
    auto* line = new QCPItemStraightLine(this);
    line->setPen(pen);
    line->point1->setCoords(from);
    line->point2->setCoords(to);
}

std::size_t TrafficChart::momentAt(double seconds) const
{
    const auto ends = m_plot.edges.begin() + 1;
    return static_cast<std::size_t>(std::lower_bound(ends, m_plot.edges.end() - 1, seconds) - ends);
}

QString TrafficChart::describeAt(QPoint position) const
{
    if (m_plot.curves.empty())
        return {};
    const std::size_t moment = momentAt(xAxis->pixelToCoord(position.x()));
    const auto figure = [&](const TrafficSeries& series) {
        return !series[moment] ? "not known" : formatFigure(*series[moment]) + (m_plot.asShare ? "%" : " GB/s");
    };
    std::vector<std::string> lines{clockText(Seconds(m_plot.edges[moment + 1]))};
    for (const TrafficCurve& curve : m_plot.curves)
        lines.push_back(curve.label + ": in " + figure(curve.inward) + ", out " + figure(curve.outward));
    for (const LiveWatch::Arisen& finding : m_watch.arisen()) {
        if (std::abs(xAxis->coordToPixel(finding.time.count()) - position.x()) < 6)
            lines.push_back(printable(finding.summary));
    }
    return qs(join(lines, "\n"));
}

void TrafficChart::mousePressEvent(QMouseEvent* event)
{
    mouseMoveEvent(event);
}

void TrafficChart::mouseMoveEvent(QMouseEvent* event)
{
    if (event->buttons().testFlag(Qt::LeftButton))
        m_watch.pauseAt(Seconds(xAxis->pixelToCoord(event->position().x())));
}

void TrafficChart::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    if (key == Qt::Key_End || key == Qt::Key_Escape)
        return m_watch.resume();
    if (m_plot.curves.empty() || (key != Qt::Key_Left && key != Qt::Key_Right))
        return ThemedPlot::keyPressEvent(event);
    const std::size_t last = m_plot.edges.size() - 2;
    const std::size_t now = m_watch.isPaused() ? momentAt(m_watch.frame()->end.count()) : last;
    const std::size_t next = key == Qt::Key_Right ? std::min(now + 1, last) : std::max<std::size_t>(now, 1) - 1;
    m_watch.pauseAt(Seconds(m_plot.edges[next + 1]));
}

} // namespace lanemap::ui
