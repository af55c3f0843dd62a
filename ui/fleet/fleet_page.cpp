// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/fleet/fleet_page.h"

#include "model/files.h"
#include "report/fleet/fleet_report.h"
#include "ui/base/dialogs.h"
#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/fleet/fleet_model.h"
#include "ui/panels/elided_label.h"
#include "ui/panels/strip.h"
#include "workflow/fleet_survey.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QPushButton>
#include <QShortcut>
#include <QStandardPaths>
#include <QTableView>

namespace lanemap::ui {

FleetPage::FleetPage(Worker& worker, OpenOptions options)
    : m_worker(worker),
      m_options(std::move(options)),
      m_model(new FleetModel(this)),
      m_verdict(new VerdictStrip),
      m_metricChooser(new QComboBox),
      m_table(new QTableView)
{
    m_metricChooser->setAccessibleName("Test shown");
    m_metricChooser->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_table->setAccessibleName("Fleet");
    m_table->setModel(m_model);
    m_table->setItemDelegate(new FleetDelegate(*m_model));
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setShowGrid(false);
    m_table->setWordWrap(false);
    m_table->setTabKeyNavigation(false);
    m_table->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_table->viewport()->setCursor(Qt::PointingHandCursor);
    m_table->verticalHeader()->hide();
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 10);
    m_table->horizontalHeader()->setDefaultSectionSize(62);
    m_table->horizontalHeader()->setStretchLastSection(true);
    m_table->horizontalHeader()->setHighlightSections(false);
    setFocusProxy(m_table);

    auto* key = new ElidedLabel;
    key->setForegroundRole(QPalette::PlaceholderText);
    key->setLine(
        "GB/s one way; the darker, the further below its twins or the expected rate. Click a node to open it.");
    auto* exportButton = new QPushButton(icon(Glyph::Export), "Export…");
    auto* controls = new QHBoxLayout;
    controls->setContentsMargins(8, 6, 8, 6);
    controls->setSpacing(10);
    controls->addWidget(m_metricChooser);
    controls->addWidget(key, 1);
    controls->addWidget(exportButton);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_verdict);
    column->addLayout(controls);
    column->addWidget(m_table, 1);

    connect(exportButton, &QPushButton::clicked, this, &FleetPage::exportReport);
    connect(m_metricChooser, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_model->setMetric(m_metrics.at(static_cast<std::size_t>(index))); });
    connect(m_table, &QTableView::clicked, this, &FleetPage::choose);
    // Not activated(), which some desktops also send for a click.
    for (const Qt::Key enter : {Qt::Key_Return, Qt::Key_Enter})
        new QShortcut(enter, m_table, [this] { choose(m_table->currentIndex()); }, Qt::WidgetShortcut);
}

const Fleet& FleetPage::fleet() const
{
    return m_model->fleet();
}

void FleetPage::read(const std::vector<std::string>& files)
{
    load("Reading the fleet", [files](std::stop_token stop) {
        Fleet whole = readFleet({files.begin(), files.end()}, {}, stop);
        if (whole.nodes.empty() && !whole.network)
            throw Error("there is no snapshot there");
        return whole;
    });
}

void FleetPage::survey(const std::vector<std::string>& sources)
{
    const QString folder = QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/fleet";
    const SurveyOptions options{.open = m_options,
                                .saveFolder = folder.toStdString(),
                                .progressed = [worker = &m_worker](const Progress& now) { worker->report(now); }};
    load("Checking the fleet",
         [sources, options](std::stop_token stop) { return surveyFleet(sources, options, stop); });
}

void FleetPage::load(const QString& title, const std::function<Fleet(std::stop_token)>& gather)
{
    m_worker.post(title, [this, worker = &m_worker, gather](std::stop_token stop) {
        worker->deliver(
            [this, fleet = std::make_shared<Fleet>(gather(std::move(stop)))] { showFleet(std::move(*fleet)); });
    });
}

void FleetPage::showFleet(Fleet loadedFleet)
{
    m_model->setFleet(std::move(loadedFleet));
    m_metrics = measuredMetrics(fleet());
    QStringList titles;
    for (const GpuMetric metric : m_metrics)
        titles.append(qs(metricTitle(metric)));
    fillChooser(*m_metricChooser, titles, 0);
    m_model->setMetric(m_metrics.empty() ? GpuMetric::HostToDevice : m_metrics.front());
    m_table->resizeColumnToContents(0);
    m_table->setColumnWidth(0, std::clamp(m_table->columnWidth(0) + 12, 120, 320));

    const auto simulated = std::ranges::count(fleet().nodes, MachineOrigin::Simulated, &NodeSummary::origin);
    const QString subject = qs(countOf(fleet().nodes.size(), "node"))
        + (simulated > 0 ? QString(", %1 simulated").arg(simulated) : QString());
    if (fleet().verdict == Verdict::Ok && m_metrics.empty())
        m_verdict->showUnproven(false, qs(fleet().headline), subject);
    else
        m_verdict->showVerdict(fleet().verdict, qs(fleet().headline), subject);
    emit loaded();
}

std::size_t FleetPage::search(const QString& text)
{
    m_model->setFilter(text);
    return static_cast<std::size_t>(m_model->rowCount());
}

void FleetPage::choose(const QModelIndex& index)
{
    if (!index.isValid())
        return;
    const NodeSummary& node = m_model->nodeAt(index);
    if (node.file.empty() || node.state != NodeState::Checked)
        emit failed(qs(node.name + " gave no snapshot to open. " + node.headline));
    else
        emit nodeChosen(node.file);
}

void FleetPage::exportReport()
{
    const auto write = [this](const QString& path) {
        const auto render = path.endsWith(".csv") ? fleetCsv : path.endsWith(".json") ? fleetJson : fleetHtml;
        try {
            writeFileAtomically(path.toStdString(), render(fleet()));
            emit exported("Wrote " + path);
        } catch (const Error& error) {
            emit failed(qs(error.what()));
        }
    };
    chooseSavePath(this, "Export the fleet", "fleet", {"HTML report (*.html)", "CSV table (*.csv)", "JSON (*.json)"},
                   write);
}

} // namespace lanemap::ui
