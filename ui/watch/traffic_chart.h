// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/plots/themed_plot.h"
#include "ui/watch/live_watch.h"
#include "ui/watch/traffic_plot.h"

namespace lanemap::ui {

/// Traffic against time, with the findings where they arose. A click, a drag or an arrow key pauses at a moment.
class TrafficChart : public ThemedPlot {
    Q_OBJECT

public:
    explicit TrafficChart(LiveWatch& watch);

    const TrafficPlot& shown() const { return m_plot; }
    void setCurves(TrafficPlot plot);

protected:
    QString describeAt(QPoint position) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void addSeries(const TrafficSeries& series, const QPen& pen);
    void addRule(QPointF from, QPointF to, const QPen& pen);
    /// The nearest one. There must be a curve.
    std::size_t momentAt(double seconds) const;

    LiveWatch& m_watch;
    TrafficPlot m_plot;
};

} // namespace lanemap::ui
