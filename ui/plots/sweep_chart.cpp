// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/sweep_chart.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

namespace lanemap::ui {
namespace {

/// Sizes at powers of two, as many as fit.
class SizeTicker : public QCPAxisTicker {
public:
    explicit SizeTicker(const QCPAxis* axis) : m_axis(axis) {}

protected:
    QVector<double> createTickVector(double, const QCPRange& range) override
    {
        const double room = std::max(m_axis->parentPlot()->width() - 70, 100) / 62.0;
        const int step = std::max(1, static_cast<int>(std::ceil(std::log2(range.upper / range.lower) / room)));
        QVector<double> ticks;
        for (int power = 0; power < 63; power += step)
            ticks.append(std::ldexp(1.0, power));
        return ticks;
    }

    QString getTickLabel(double tick, const QLocale&, QChar, int) override
    {
        return qs(toString(Bytes{static_cast<std::uint64_t>(tick)}));
    }

private:
    const QCPAxis* m_axis;
};

/// 1, 2, 5, 10 over a narrow range; powers of ten over a wide one.
class FigureTicker : public QCPAxisTicker {
protected:
    QVector<double> createTickVector(double, const QCPRange& range) override
    {
        const bool narrow = range.upper / range.lower < 300;
        QVector<double> ticks;
        for (int power = -6; power <= 9; ++power) {
            for (const int factor : {1, 2, 5}) {
                if (factor == 1 || narrow)
                    ticks.append(factor * std::pow(10, power));
            }
        }
        return ticks;
    }
};

/// Curves differ in their markers as well as their colours.
QCPScatterStyle markerOf(std::optional<std::size_t> curve)
{
    if (!curve) {
        QColor grey = colour(Ink::MutedText);
        grey.setAlphaF(0.55F);
        return {QCPScatterStyle::ssNone, grey, 0};
    }
    constexpr std::array shapes{QCPScatterStyle::ssCircle, QCPScatterStyle::ssSquare, QCPScatterStyle::ssTriangle,
                                QCPScatterStyle::ssDiamond, QCPScatterStyle::ssTriangleInverted};
    const QColor ink = toColour(curveColour(*curve, currentPalette()));
    return {shapes.at(*curve % shapes.size()), ink, ink, 4.5};
}

} // namespace

SweepChart::SweepChart() : ThemedPlot("Size sweep")
{
    xAxis->setScaleType(QCPAxis::stLogarithmic);
    xAxis->setTicker(QSharedPointer<SizeTicker>::create(xAxis));
    yAxis->setNumberFormat("g");
    axisRect()->setMinimumMargins({8, 8, 24, 8});
}

QIcon SweepChart::swatch(std::optional<std::size_t> curve)
{
    QPixmap pixmap(66, 36);
    pixmap.fill(Qt::transparent);
    QCPPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(3, 3);
    const QCPScatterStyle marker = markerOf(curve);
    painter.setPen(QPen(marker.pen().color(), 2));
    painter.drawLine(QLineF(0, 6, 22, 6));
    marker.applyTo(&painter, marker.pen());
    marker.drawShape(&painter, 11, 6);
    return pixmap;
}

void SweepChart::setCurves(const SweepPlot& plot, const std::set<std::string>& hiddenKeys)
{
    clearItems();
    clearGraphs();
    m_spots.clear();
    std::set<double> ceilings;
    // The grey ones first, so that they hide no outlier.
    for (const bool named : {false, true}) {
        for (const SweepCurve& curve : plot.curves) {
            if (hiddenKeys.contains(curve.key) || curve.colour.has_value() != named)
                continue;
            addCurve(curve, plot.unit);
            if (curve.ceiling)
                ceilings.insert(*curve.ceiling);
        }
    }
    scaleAxes(plot);
    double lastLabelled = std::numeric_limits<double>::infinity();
    for (auto ceiling = ceilings.rbegin(); ceiling != ceilings.rend(); ++ceiling) {
        const bool hasRoom = *ceiling + plot.top / 8 < lastLabelled;
        lastLabelled = hasRoom ? *ceiling : lastLabelled;
        addCeiling(*ceiling, hasRoom);
    }
    yAxis->setLabel(qs(plot.unit));
    m_marker = addGraph();
    m_marker->setScatterStyle({QCPScatterStyle::ssCircle, QPen(colour(Ink::Text), 1.5), Qt::NoBrush, 12});
    markPoint(m_marked);
}

void SweepChart::scaleAxes(const SweepPlot& plot)
{
    yAxis->setScaleType(plot.logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    yAxis->setTicker(plot.logarithmic ? QSharedPointer<FigureTicker>::create()
                                      : QSharedPointer<QCPAxisTicker>::create());
    rescaleAxes();
    xAxis->setRange(xAxis->range().lower / 1.3, xAxis->range().upper * 1.3);
    if (plot.logarithmic)
        yAxis->setRange(yAxis->range().lower / 1.5, yAxis->range().upper * 1.5);
    else
        yAxis->setRange(0, plot.top * 1.06); // with room for the label of a ceiling
}

void SweepChart::addCurve(const SweepCurve& curve, const std::string& unit)
{
    QCPGraph* line = addGraph();
    line->setScatterStyle(markerOf(curve.colour));
    line->setPen(QPen(line->scatterStyle().pen().color(), curve.colour ? 1.8 : 1));
    QCPGraph* cliffs = addGraph();
    cliffs->setLineStyle(QCPGraph::lsNone);
    cliffs->setScatterStyle({QCPScatterStyle::ssCircle, QPen(colour(Ink::Fault), 2), Qt::NoBrush, 13});
    bool afterCliff = false;
    for (const SweepPoint& point : curve.points) {
        const QPointF place(static_cast<double>(point.bytes.count), point.value);
        line->addData(place.x(), place.y());
        m_spots.push_back(
            {place, point.measurement,
             qs(curve.label + "\n" + toString(point.bytes) + ": " + formatFigure(point.value) + " " + unit)});
        if (point.cliff)
            cliffs->addData(place.x(), place.y());
        if (point.cliff && !afterCliff) {
            QCPItemText* note
                = addNote("cliff at " + qs(toString(point.bytes)), colour(Ink::Fault), Qt::AlignTop | Qt::AlignLeft);
            note->setPadding({0, 8, 0, 0});
            note->position->setCoords(place);
        }
        afterCliff = point.cliff;
    }
}

void SweepChart::addCeiling(double rate, bool labelled)
{
    auto* line = new QCPItemStraightLine(this);
    line->setPen(QPen(colour(Ink::MutedText), 1, Qt::DashLine));
    line->point1->setCoords(1, rate);
    line->point2->setCoords(2, rate);
    if (!labelled)
        return;
    QCPItemText* note
        = addNote("expected " + qs(formatFigure(rate)), colour(Ink::MutedText), Qt::AlignBottom | Qt::AlignLeft);
    note->position->setTypeX(QCPItemPosition::ptAxisRectRatio);
    note->position->setCoords(0.02, rate);
}

QCPItemText* SweepChart::addNote(const QString& text, const QColor& ink, Qt::Alignment alignment)
{
    auto* note = new QCPItemText(this);
    note->setText(text);
    note->setColor(ink);
    note->setFont(xAxis->tickLabelFont());
    note->setPositionAlignment(alignment);
    note->setClipToAxisRect(false);
    return note;
}

void SweepChart::markPoint(const MeasurementId& measurement)
{
    m_marked = measurement;
    if (!m_marker)
        return;
    m_marker->data()->clear();
    if (const auto spot = std::ranges::find(m_spots, measurement, &Spot::measurement); spot != m_spots.end()) {
        m_marker->addData(spot->place.x(), spot->place.y());
        setAccessibleDescription(spot->description);
    }
    redraw();
}

const SweepChart::Spot* SweepChart::spotAt(QPoint position) const
{
    const Spot* nearest = nullptr;
    double reach = 14;
    for (const Spot& spot : m_spots) {
        const QPointF pixel(xAxis->coordToPixel(spot.place.x()), yAxis->coordToPixel(spot.place.y()));
        if (const double distance = QLineF(pixel, position).length(); distance < reach) {
            reach = distance;
            nearest = &spot;
        }
    }
    return nearest;
}

QString SweepChart::describeAt(QPoint position) const
{
    const Spot* spot = spotAt(position);
    return spot ? spot->description : QString();
}

void SweepChart::mousePressEvent(QMouseEvent* event)
{
    if (const Spot* spot = spotAt(event->pos()))
        emit pointChosen(MeasurementId(spot->measurement));
}

void SweepChart::keyPressEvent(QKeyEvent* event)
{
    if (m_spots.empty() || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right))
        return ThemedPlot::keyPressEvent(event);
    auto spot = std::ranges::find(m_spots, m_marked, &Spot::measurement);
    if (event->key() == Qt::Key_Left)
        spot = (spot == m_spots.begin() ? m_spots.end() : spot) - 1;
    else if (spot == m_spots.end() || ++spot == m_spots.end())
        spot = m_spots.begin();
    emit pointChosen(MeasurementId(spot->measurement));
}

} // namespace lanemap::ui
