// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/window/exporter.h"

#include "model/cluster.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "model/traffic_frame.h"
#include "report/anonymize.h"
#include "report/export/export.h"
#include "ui/base/dialogs.h"
#include "ui/base/strings.h"
#include "ui/diagram/diagram_view.h"
#include "ui/network/network_view.h"
#include "ui/plots/plots_panel.h"
#include "ui/window/explorer.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QRegularExpression>

namespace lanemap::ui {
namespace {

constexpr const char* snapshotFilter = "Lanemap snapshot (*.json)";
constexpr const char* tableFilter = "CSV table (*.csv)";

QStringList pictureFilters()
{
    return {"SVG picture (*.svg)", "PNG picture (*.png)", "PDF document (*.pdf)"};
}

} // namespace

Exporter::Exporter(Session& session, Selection& selection, Explorer& explorer, ExportChoices& choices)
    : QObject(&explorer), m_session(session), m_selection(selection), m_explorer(explorer), m_choices(choices)
{
}

Snapshot Exporter::subject() const
{
    Snapshot snapshot = &m_session.snapshot() == &m_session.whole() ? m_session.judgedCopy() : m_session.snapshot();
    if (!m_session.showsNetwork() && networkComesFirst(snapshot)) {
        snapshot = machinesOf(std::move(snapshot)).front();
        snapshot.network.reset();
    }
    if (m_choices.anonymized)
        anonymize(snapshot);
    return snapshot;
}

std::optional<TestCase> Exporter::route() const
{
    const std::optional<TestCase> selected = m_choices.withRoute ? m_selection.route() : std::nullopt;
    if (!selected || !m_choices.anonymized || isLocal(*selected))
        return selected;
    // It names another host, so it is taken from the copy in which that has another name.
    const Snapshot anonymous = subject();
    const Measurement* result = m_selection.result() ? anonymous.findMeasurement(m_selection.result()->id) : nullptr;
    return result ? std::optional<TestCase>(*result) : std::nullopt;
}

std::string Exporter::map(NetworkMapOptions options) const
{
    options.width = NetworkMapOptions().width;
    options.title = true;
    const Snapshot snapshot = subject();
    return networkSvg(layOutNetwork(NetworkOutline(snapshot), options), palette());
}

std::string Exporter::diagram() const
{
    if (m_session.showsNetwork())
        return map(m_explorer.networkView().options());
    DiagramOptions options = m_explorer.diagramView().options();
    options.detail = Detail::Full;
    options.title = true;
    options.route = route();
    options.lightRoute = true;
    // A program's name may tell what the machine is used for.
    if (options.frame && m_choices.anonymized) {
        TrafficFrame frame = *options.frame;
        frame.processes.clear();
        options.frame = std::make_shared<const TrafficFrame>(std::move(frame));
    }
    return diagramSvg(layOutDiagram(subject(), options), palette());
}

Figure Exporter::plotFigure() const
{
    if (m_session.showsNetwork())
        throw Error("the plots are those of a host: go into one first");
    auto figure = m_explorer.plots().currentPage().exported(subject(), palette());
    if (!figure)
        throw Error("this plot has nothing to show yet");
    if (figure->csv.empty())
        throw Error("this is no plot: the report for a ticket has the events");
    return *std::move(figure);
}

void Exporter::preview(ExportPreview::Subject shown, const std::function<void()>& save,
                       const std::function<void()>& copy)
{
    auto* dialog = new ExportPreview(&m_explorer, std::move(shown), m_choices);
    // Queued, so that the preview is gone before the file dialog opens.
    connect(dialog, &QDialog::accepted, this,
            [this, save] { QMetaObject::invokeMethod(this, save, Qt::QueuedConnection); });
    if (copy)
        connect(dialog, &ExportPreview::copyRequested, this, copy);
    dialog->open();
}

bool Exporter::attempt(const std::function<void()>& action, const QString& success)
{
    try {
        action();
    } catch (const Error& error) {
        emit failed(qs(error.what()));
        return false;
    }
    emit done(success);
    return true;
}

void Exporter::askAndWrite(const QString& title, const QString& nameEnding, const QStringList& filters,
                           const Writer& write)
{
    // The name may have come from a file, and must not choose the folder.
    QString name = m_session.showsNetwork() ? "network"
        : m_choices.anonymized              ? QString()
                                            : qs(m_session.machine().name).left(80);
    name.replace(QRegularExpression("[^\\w-]+"), "_");
    chooseSavePath(
        &m_explorer, title, (name.isEmpty() ? "machine" : name) + nameEnding, filters,
        [this, write](const QString& path) { attempt([&] { write(path.toStdString()); }, "Wrote " + path); });
}

void Exporter::exportText(const QString& title, const QString& nameEnding, const QString& filter,
                          const std::function<std::string(const Snapshot&)>& render)
{
    askAndWrite(title, nameEnding, {filter},
                [this, render](const std::filesystem::path& path) { writeFileAtomically(path, render(subject())); });
}

void Exporter::save(const std::function<void()>& then)
{
    askAndWrite("Save the snapshot", {}, {snapshotFilter}, [this, then](const std::filesystem::path& path) {
        m_session.save(path);
        if (then)
            QMetaObject::invokeMethod(this, then, Qt::QueuedConnection);
    });
}

void Exporter::exportReport()
{
    const auto save = [this] {
        exportText("Export a report", {}, "HTML report (*.html)", [this](const Snapshot& snapshot) {
            return htmlReport(snapshot, {.palette = m_choices.palette, .route = route()});
        });
    };
    const auto picture = [this] {
        if (m_session.showsNetwork())
            return map({});
        DiagramOptions options;
        options.title = true;
        options.route = route();
        return diagramSvg(layOutDiagram(subject(), options), palette());
    };
    preview({.title = "Export a report",
             .note = "The report is one HTML file, with this diagram, the findings, the plots and the sources.",
             .hasRoute = m_selection.route().has_value(),
             .isReport = true,
             .svg = picture},
            save, {});
}

void Exporter::exportMeasurements()
{
    exportText("Export the measurements", "-measurements", tableFilter,
               [](const Snapshot& snapshot) { return measurementsCsv(snapshot); });
}

void Exporter::exportLinks()
{
    exportText("Export the links", "-links", tableFilter, [this](const Snapshot& snapshot) {
        return m_session.showsNetwork() ? cablesCsv(NetworkOutline(snapshot)) : linksCsv(snapshot);
    });
}

void Exporter::exportGraph()
{
    exportText("Export the graph", {}, "Graphviz graph (*.dot)", [this](const Snapshot& snapshot) {
        return m_session.showsNetwork() ? networkDot(NetworkOutline(snapshot)) : graphDot(snapshot);
    });
}

void Exporter::exportSnapshot()
{
    exportText("Export the snapshot", {}, snapshotFilter, writeSnapshot);
}

void Exporter::exportDiagram()
{
    const auto save = [this] {
        askAndWrite("Export the diagram", {}, pictureFilters(),
                    [this](const std::filesystem::path& path) { savePicture(diagram(), path); });
    };
    preview({.title = "Export the diagram",
             .hasRoute = m_selection.route().has_value(),
             .svg = [this] { return diagram(); }},
            save, [this] { copyDiagram(); });
}

void Exporter::exportPlot()
{
    bool isTable = false;
    if (!attempt([&] { isTable = plotFigure().svg.empty(); }, {}))
        return;
    if (isTable)
        return exportMeasurements();
    const auto write = [this](const std::filesystem::path& path) {
        if (toLower(path.extension().string()) == ".csv")
            writeFileAtomically(path, plotFigure().csv);
        else
            savePicture(plotFigure().svg, path);
    };
    preview(
        {.title = "Export the plot", .svg = [this] { return plotFigure().svg; }},
        [this, write] { askAndWrite("Export the plot", "-plot", pictureFilters() << tableFilter, write); },
        [this] { copyPlot(); });
}

void Exporter::copyDiagram()
{
    attempt([this] { copyPicture(diagram()); }, "Copied the diagram");
}

void Exporter::copyPlot()
{
    const auto copy = [this] {
        const Figure figure = plotFigure();
        if (figure.svg.empty())
            QGuiApplication::clipboard()->setText(qs(figure.csv));
        else
            copyPicture(figure.svg);
    };
    attempt(copy, "Copied the plot");
}

} // namespace lanemap::ui
