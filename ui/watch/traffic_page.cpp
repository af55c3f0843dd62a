// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/traffic_page.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"
#include "ui/watch/traffic_chart.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

namespace lanemap::ui {
namespace {

/// Rich text, in which names stay text.
QString keyOf(const TrafficPlot& plot)
{
    const auto coloured = [](const QColor& ink, const QString& text) {
        return "<span style='color:" + ink.name() + "'>" + text + "</span>";
    };
    const auto unbroken = [](const std::string& text) { return qs(text).toHtmlEscaped().replace(' ', "&nbsp;"); };
    QStringList entries;
    for (const TrafficCurve& curve : plot.curves)
        entries.append(coloured(toColour(curveColour(curve.colour, currentPalette())), "■")
                       + unbroken(' ' + curve.label));
    entries.append(coloured(colour(Ink::MutedText),
                            unbroken(std::string("── in  ···· out") + (plot.simulated ? "  simulated" : ""))));
    return entries.join(" &nbsp; ");
}

} // namespace

TrafficPage::TrafficPage(Session& session, Selection& selection)
    : PlotPage(session, selection),
      m_chart(new TrafficChart(session.watch())),
      m_key(paragraph()),
      m_unit(addChooser("Unit of the timeline")),
      m_span(addChooser("Span of the timeline"))
{
    m_unit->addItems({"Share of capacity", "GB/s"});
    m_key->setTextFormat(Qt::RichText);
    m_key->setContentsMargins(8, 0, 4, 3);
    QFont small = m_key->font();
    small.setPointSizeF(small.pointSizeF() * 0.92);
    m_key->setFont(small);
    auto* both = new QWidget;
    auto* column = new QVBoxLayout(both);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_chart, 1);
    column->addWidget(m_key);
    setPlot(both);

    for (const QComboBox* chooser : {m_unit, m_span})
        connect(chooser, &QComboBox::currentIndexChanged, this, &TrafficPage::refresh);
    connect(&session.watch(), &LiveWatch::advanced, this, [this] {
        if (isVisible())
            refresh();
    });
}

TrafficPlot TrafficPage::plotOf(const Machine& machine) const
{
    const TrafficHistory& history = m_session.watch().history();
    if (!m_session.watch().hasTraffic())
        return {};
    return plotTraffic(machine, history.lanes(), m_span->currentIndex() == 1 ? history.recent() : history.whole(),
                       chosenLanes(machine, m_selection, history.lanes()), m_unit->currentIndex() == 0);
}

QString TrafficPage::whyEmpty() const
{
    const LiveWatch& watch = m_session.watch();
    if (watch.hasTraffic() && !watch.history().recent().empty())
        return watch.history().lanes().empty() ? "This machine has no counter that can be read."
                                               : "No counter tells of what is selected.";
    if (watch.isRunning())
        return "Waiting for the first interval…";
    return watch.hasTraffic() && !watch.isReplay()
        ? "A snapshot keeps only the means of a watch. A recording has its timeline."
        : "Watch (F7) draws a running job's traffic here, and on the diagram.";
}

void TrafficPage::refresh()
{
    const LiveWatch& watch = m_session.watch();
    const TrafficHistory& history = watch.history();
    // A live watch goes on with its latest frames, once they are no longer all.
    const int span = m_span->count() > 0 ? m_span->currentIndex() : watch.isRunning() ? 1 : 0;
    fillChooser(*m_span,
                history.isLong()
                    ? QStringList{"Whole watch", QString("Last %1 intervals").arg(TrafficHistory::mostMoments)}
                    : QStringList(),
                span);
    m_chart->setCurves(plotOf(m_session.machine()));
    m_key->setText(keyOf(m_chart->shown()));
    explainAbsence(m_chart->shown().curves.empty() ? whyEmpty() : QString());
}

Figure TrafficPage::figure(const Snapshot& snapshot, Palette palette)
{
    const TrafficPlot plot = plotOf(snapshot.machine);
    return {trafficPlotSvg(plot, palette), trafficPlotCsv(plot)};
}

} // namespace lanemap::ui
