// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/export/export.h"
#include "report/export/svg_writer.h"

// The SVG writers of export.h, in the form that the HTML report needs too.
namespace lanemap {

/// Parts of the diagram that light up when a link in the page leads to them.
struct DiagramPlace {
    std::string id;
    std::string back; ///< the id to which a click on these parts leads
    std::vector<NodeId> nodes;
    std::vector<LinkId> links;

    bool takesIn(const DiagramPart& part) const;
    bool takesIn(const DiagramBox& box) const;
};

/// `idPrefix` keeps the devices of several pictures in one page apart.
std::string drawDiagram(const Diagram& diagram, SvgPalette palette, const std::vector<DiagramPlace>& places = {},
                        const std::string& idPrefix = {});
bool isInDiagram(const DiagramPlace& place, const Diagram& diagram);
/// Parts of the network's map that light up likewise.
struct MapPlace {
    std::string id;
    std::string back;
    NetworkItems items;
};
std::string drawNetwork(const NetworkMap& map, SvgPalette palette, const std::vector<MapPlace>& places = {});
std::string drawHeatmap(const Heatmap& map, SvgPalette palette, bool asShare);
std::string drawPathMatrix(const PathMatrix& matrix, SvgPalette palette);
std::string drawSweep(const SweepPlot& plot, SvgPalette palette);

} // namespace lanemap
