// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/output.h"
#include "model/error.h"
#include "model/snapshot_file.h"
#include "probe/child_process.h"
#include "probe/target.h"
#include "report/export/export.h"
#include "report/fleet/prometheus.h"
#include "report/plots/plot_names.h"
#include "report/shown_route.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::cli {
namespace {

const std::vector<std::string> exportExtensions{"svg", "html", "json", "csv", "dot", "png", "pdf", "prom", "txt"};

/// Qt draws these, and this program has no Qt.
void exportThroughWindow(const Snapshot& snapshot, const std::filesystem::path& file, const View& view)
{
    std::vector<std::string> command{windowProgram(), "--export", std::filesystem::absolute(file)};
    // A wrong name is refused here, where the message reaches the user as it is.
    pictureSvg(snapshot, view.plot, Palette::Light, view.route);
    if (!view.plot.empty())
        command.insert(command.end(), {"--plot", view.plot});
    if (!view.route.empty())
        command.insert(command.end(), {"--route", view.route});
    if (view.dark)
        command.emplace_back("--dark");
    command.emplace_back("-");
    outputOf(command, writeSnapshot(snapshot), Seconds(120));
}

std::string plotCsv(const Snapshot& snapshot, const View& view)
{
    if (view.plot.empty() && snapshot.network && !snapshot.network->measurements.empty())
        return measurementsCsv(snapshot);
    if (namesNetwork(snapshot, view.plot))
        return cablesCsv(NetworkOutline(snapshot));
    if (view.plot.empty())
        return snapshot.measurements.empty() ? linksCsv(snapshot) : measurementsCsv(snapshot);
    const AnyPlot plot = plotNamed(snapshot, view.plot);
    if (const auto* heatmap = std::get_if<Heatmap>(&plot))
        return heatmapCsv(*heatmap);
    const auto* matrix = std::get_if<PathMatrix>(&plot);
    return matrix ? pathMatrixCsv(*matrix) : sweepCsv(std::get<SweepPlot>(plot));
}

HtmlOptions htmlOptionsOf(const Snapshot& snapshot, const View& view)
{
    return {view.dark ? std::optional(Palette::Dark) : std::nullopt,
            view.route.empty() ? std::nullopt : std::optional(routeNamed(snapshot, view.route))};
}

} // namespace

bool isExportable(const std::filesystem::path& file)
{
    return std::ranges::count(exportExtensions, extensionOf(file)) > 0;
}

void exportSnapshot(const Snapshot& snapshot, const std::filesystem::path& file, const View& view)
{
    const std::string extension = extensionOf(file);
    if (!isExportable(file))
        throw Error(fmt::format("cannot tell the format of {}: end its name in {}", file.string(),
                                joinProse(exportExtensions, "or")));
    if (!view.route.empty() && extension != "svg" && extension != "png" && extension != "pdf" && extension != "html")
        throw Error("--route needs an svg, png, pdf or html file");
    if (extension == "png" || extension == "pdf")
        exportThroughWindow(snapshot, file, view);
    else if (extension == "svg" || extension == "csv")
        writeFileAtomically(
            file,
            extension == "svg" ? pictureSvg(snapshot, view.plot, view.dark ? Palette::Dark : Palette::Light, view.route)
                               : plotCsv(snapshot, view));
    else if (!view.plot.empty())
        throw Error("--plot needs an svg, png, pdf or csv file");
    else if (extension == "html")
        writeFileAtomically(file, htmlReport(snapshot, htmlOptionsOf(snapshot, view)));
    else if (extension == "dot")
        writeFileAtomically(file,
                            networkComesFirst(snapshot) ? networkDot(NetworkOutline(snapshot)) : graphDot(snapshot));
    else if (extension == "prom")
        writeFileAtomically(file, prometheusText(snapshot));
    else
        writeFileAtomically(file, extension == "txt" ? checkText(snapshot) : writeSnapshot(snapshot));
}

} // namespace lanemap::cli
