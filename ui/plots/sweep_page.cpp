// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/sweep_page.h"

#include "report/export/export.h"
#include "ui/base/strings.h"
#include "ui/plots/sweep_chart.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QListWidget>

namespace lanemap::ui {
namespace {

/// The plots of each test, after those that set different tests side by side: RDMA beside an imported MPI run.
std::vector<SweepPlot> sweepChoices(const Snapshot& snapshot)
{
    std::vector<SweepPlot> plots = buildSweepPlots(snapshot);
    std::vector<SweepPlot> joined;
    for (const bool timed : {false, true}) {
        if (std::ranges::count(plots, timed, &SweepPlot::timed) < 2)
            continue;
        SweepPlot& all = joined.emplace_back(*std::ranges::find(plots, timed, &SweepPlot::timed));
        all.title = timed ? "All latencies by size" : "All rates by size";
        all.curves.clear();
        for (const SweepPlot& plot : plots) {
            for (SweepCurve curve : plot.curves) {
                curve.label = testTitle(curve.test.test) + ", " + curve.label;
                if (plot.timed == timed)
                    all.curves.push_back(std::move(curve));
            }
        }
        dressSweepPlot(all);
    }
    std::ranges::move(plots, std::back_inserter(joined));
    return joined;
}

} // namespace

SweepPage::SweepPage(Session& session, Selection& selection)
    : PlotPage(session, selection),
      m_chart(new SweepChart),
      m_legend(new QListWidget),
      m_chooser(addChooser("Sweep shown"))
{
    m_legend->setAccessibleName("Curves");
    m_legend->setFrameShape(QFrame::NoFrame);
    m_legend->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

    m_legend->setIconSize({22, 12});
    m_legend->setSelectionMode(QAbstractItemView::NoSelection);
    auto* both = new QWidget;
    auto* column = new QVBoxLayout(both);
    column->setContentsMargins(4, 0, 0, 2);
    column->setSpacing(0);
    column->addWidget(m_chart, 1);
    column->addWidget(m_legend);
    setPlot(both);

    connect(m_chooser, &QComboBox::currentTextChanged, this, [this](const QString& title) {
        m_wantedTitle = title;
        refresh();
    });
    connect(m_legend, &QListWidget::itemChanged, this, [this](QListWidgetItem* item) {
        for (const QString& key : item->data(Qt::UserRole).toStringList()) {
            if (item->checkState() == Qt::Checked)
                m_hidden.erase(key.toStdString());
            else
                m_hidden.insert(key.toStdString());
        }
        m_chart->setCurves(m_plot, m_hidden);
    });
    connect(m_chart, &SweepChart::pointChosen, this, [this](const MeasurementId& id) {
        if (const Measurement* point = m_session.snapshot().findMeasurement(id))
            m_selection.selectTest(*point, id);
    });
    connect(&session, &Session::runStarted, this, [this] { m_wantedTitle.clear(); });
    connect(&session, &Session::opened, this, [this] { m_hidden.clear(); });
}

SweepPlot SweepPage::withoutHidden(SweepPlot plot) const
{
    // By position, since anonymizing may change a curve's key.
    std::vector<SweepCurve> all = std::exchange(plot.curves, {});
    for (std::size_t index = 0; index < std::min(all.size(), m_plot.curves.size()); ++index) {
        if (!m_hidden.contains(m_plot.curves[index].key))
            plot.curves.push_back(std::move(all[index]));
    }
    return plot;
}

Figure SweepPage::figure(const Snapshot& snapshot, Palette palette)
{
    const SweepPlot plot
        = withoutHidden(sweepChoices(snapshot).at(static_cast<std::size_t>(m_chooser->currentIndex())));
    return {sweepSvg(plot, palette), sweepCsv(plot)};
}

/// Outliers come first, and one entry stands for all the grey curves.
void SweepPage::fillLegend()
{
    // Entries are reused, so that the list keeps its place while results arrive.
    const QSignalBlocker blocker(m_legend);
    int rows = 0;
    const auto add = [&](std::optional<std::size_t> colour, const QString& label, const QStringList& keys) {
        QListWidgetItem* item = rows < m_legend->count() ? m_legend->item(rows) : new QListWidgetItem(m_legend);
        ++rows;
        item->setIcon(SweepChart::swatch(colour));
        item->setText(label);
        item->setToolTip(plainTip(label));
        item->setData(Qt::UserRole, keys);
        item->setCheckState(m_hidden.contains(keys.front().toStdString()) ? Qt::Unchecked : Qt::Checked);
    };
    QStringList others;
    for (const bool outlier : {true, false}) {
        for (const SweepCurve& curve : m_plot.curves) {
            if (curve.outlier == outlier && curve.colour)
                add(curve.colour, (outlier ? "Outlier: " : "") + qs(curve.label), {qs(curve.key)});
            else if (curve.outlier == outlier)
                others.append(qs(curve.key));
        }
    }
    if (!others.isEmpty())
        add(std::nullopt, qs(m_plot.others), others);
    while (m_legend->count() > rows)
        delete m_legend->takeItem(rows);
    m_legend->setFixedHeight(std::max(m_legend->sizeHintForRow(0), 0) * std::min(m_legend->count(), 3) + 2);
}

void SweepPage::refresh()
{
    std::vector<SweepPlot> plots = sweepChoices(m_session.snapshot());
    QStringList titles;
    for (const SweepPlot& plot : plots)
        titles.append(qs(plot.title));
    const auto current = std::max<qsizetype>(titles.indexOf(m_wantedTitle), 0);
    fillChooser(*m_chooser, titles, static_cast<int>(current));
    m_plot = plots.empty() ? SweepPlot() : std::move(plots[static_cast<std::size_t>(current)]);

    fillLegend();
    m_chart->setCurves(m_plot, m_hidden);
    followSelection();
    explainAbsence(plots.empty() ? "No size sweep yet. Choose two devices and tick Options ▸ Sweep sizes, or add the "
                                   "output of osu_bw, perftest or nccl-tests."
                                 : "");
}

void SweepPage::followSelection()
{
    const Measurement* result = m_selection.result();
    m_chart->markPoint(result ? result->id : MeasurementId());
}

} // namespace lanemap::ui
