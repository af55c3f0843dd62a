// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/sweep.h"
#include "ui/plots/themed_plot.h"

#include <set>

namespace lanemap::ui {

class SweepChart : public ThemedPlot {
    Q_OBJECT

public:
    SweepChart();

    /// A curve keeps its colour while others are hidden.
    void setCurves(const SweepPlot& plot, const std::set<std::string>& hiddenKeys);
    void markPoint(const MeasurementId& measurement);
    /// For a legend; grey without a colour.
    static QIcon swatch(std::optional<std::size_t> curve);

signals:
    void pointChosen(const lanemap::MeasurementId& measurement);

protected:
    QString describeAt(QPoint position) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Spot {
        QPointF place; ///< in the axes' units
        MeasurementId measurement;
        QString description;
    };

    const Spot* spotAt(QPoint position) const;
    void addCurve(const SweepCurve& curve, const std::string& unit);
    void scaleAxes(const SweepPlot& plot);
    void addCeiling(double rate, bool labelled);
    QCPItemText* addNote(const QString& text, const QColor& ink, Qt::Alignment alignment);

    std::vector<Spot> m_spots;
    MeasurementId m_marked;
    QCPGraph* m_marker = nullptr;
};

} // namespace lanemap::ui
