// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"
#include "report/network/network_map.h"
#include "report/plots/heatmap.h"
#include "report/plots/sweep.h"

// Each gives a whole file's text. Foreign names stay text in all of them.
namespace lanemap {

std::string diagramSvg(const Diagram& diagram, Palette palette = Palette::Light);
std::string networkSvg(const NetworkMap& map, Palette palette = Palette::Light);
/// With `asShare`, cells show their share of the expected rate.
std::string heatmapSvg(const Heatmap& heatmap, Palette palette = Palette::Light, bool asShare = false);
std::string pathMatrixSvg(const PathMatrix& matrix, Palette palette = Palette::Light);
std::string sweepSvg(const SweepPlot& plot, Palette palette = Palette::Light);

/// The plot of this name, as plotNamed() has them; with no name, the diagram under its title, and with
/// "fabric" its fabric view. Those two take a route, as routeNamed() has it. Where namesNetwork(), and there is no
/// route, it is the network's map; "machine" is then the diagram. Throws Error.
std::string pictureSvg(const Snapshot& snapshot, std::string_view plotName, Palette palette = Palette::Light,
                       std::string_view route = {});

/// Whether the name is "network", or is left empty or is "fabric" where the network is what that would mean.
bool namesNetwork(const Snapshot& snapshot, std::string_view plotName);

/// A row for each measurement, of the machine and then between machines.
std::string measurementsCsv(const Snapshot& snapshot);
/// A row for each link, with the device at its end.
std::string linksCsv(const Machine& machine);
/// The same, followed by each link's standing and the rate that bears on it.
std::string linksCsv(const Snapshot& snapshot);
/// A row for each cable between machines, with both its ends.
std::string cablesCsv(const NetworkOutline& outline);
std::string heatmapCsv(const Heatmap& heatmap, bool asShare = false);
std::string pathMatrixCsv(const PathMatrix& matrix);
std::string sweepCsv(const SweepPlot& plot);

/// The whole graph, for Graphviz.
std::string graphDot(const Snapshot& snapshot);
/// The switches and hosts, with an edge for each cable.
std::string networkDot(const NetworkOutline& outline);

struct HtmlOptions {
    std::optional<Palette> palette; ///< with none, the page follows the reader's light or dark setting
    std::optional<TestCase> route;
};

/// One page with the verdict, diagram, findings, plots, links and devices. It loads nothing and runs no script.
std::string htmlReport(const Snapshot& snapshot);
std::string htmlReport(const Snapshot& snapshot, const HtmlOptions& options);

} // namespace lanemap
