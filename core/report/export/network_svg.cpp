// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/pictures.h"
#include "report/plots/plot_names.h"

#include <algorithm>

namespace lanemap {
namespace {

void drawMapHalos(SvgWriter& svg, const NetworkMap& map, const MapPlace& place)
{
    svg.openGroup(place.id, "place");
    for (const MapPart& part : map.parts) {
        if (!part.isAmong(place.items))
            continue;
        if (part.points.empty())
            svg.draw(RectShape{part.rect.grown(3), 6, Ink::None, {Ink::Highlight, 5}});
        else
            svg.draw(LineShape{part.points, {Ink::Highlight, 9}});
    }
    svg.close();
}

} // namespace

std::string drawNetwork(const NetworkMap& map, SvgPalette palette, const std::vector<MapPlace>& places)
{
    SvgWriter svg(map.bounds.width, map.bounds.height, "Map of the network", palette);
    for (const MapPart& part : map.parts) {
        const auto place = std::ranges::find_if(places, [&](const MapPlace& one) { return part.isAmong(one.items); });
        if (place != places.end())
            svg.openLink(place->back);
        svg.group(part.drawing, {}, part.description);
        if (place != places.end())
            svg.close();
    }
    for (const MapPlace& place : places)
        drawMapHalos(svg, map, place);
    return svg.finish();
}

std::string networkSvg(const NetworkMap& map, Palette palette)
{
    return drawNetwork(map, palette);
}

bool namesNetwork(const Snapshot& snapshot, std::string_view plotName)
{
    const std::string name = toLower(plotName);
    if (name.empty())
        return networkComesFirst(snapshot);
    return hasNetworkMap(snapshot)
        && (name == networkPlotName || (name == fabricPlotName && !hasFabricView(snapshot.machine)));
}

} // namespace lanemap
