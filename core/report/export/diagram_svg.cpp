// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/pictures.h"

#include <algorithm>

namespace lanemap {
namespace {

template <class Id> bool shareAnId(const std::vector<Id>& some, const std::vector<Id>& others)
{
    return std::ranges::find_first_of(some, others) != some.end();
}

/// A part that belongs to several places leads back to the first.
template <class Part>
void drawPart(SvgWriter& svg, const Part& part, const std::vector<DiagramPlace>& places, const std::string& id = {})
{
    const auto place = std::ranges::find_if(places, [&](const DiagramPlace& one) { return one.takesIn(part); });
    if (place != places.end())
        svg.openLink(place->back);
    svg.group(part.drawing, id, part.description);
    if (place != places.end())
        svg.close();
}

void drawHalos(SvgWriter& svg, const Diagram& diagram, const DiagramPlace& place)
{
    svg.openGroup(place.id, "place");
    for (const DiagramWire& wire : diagram.wires) {
        if (place.takesIn(wire))
            svg.draw(LineShape{wire.points, {Ink::Highlight, wire.width + 9}});
    }
    for (const DiagramTag& tag : diagram.tags) {
        if (place.takesIn(tag))
            svg.draw(RectShape{tag.rect.grown(4), 7, Ink::Highlight});
    }
    for (const DiagramBox& box : diagram.boxes) {
        if (place.takesIn(box))
            svg.draw(RectShape{box.rect.grown(6), 11, Ink::Highlight});
    }
    svg.close();
}

} // namespace

bool DiagramPlace::takesIn(const DiagramPart& part) const
{
    return shareAnId(part.links, links);
}

bool DiagramPlace::takesIn(const DiagramBox& box) const
{
    return shareAnId(box.nodes, nodes) || shareAnId(box.links, links);
}

bool isInDiagram(const DiagramPlace& place, const Diagram& diagram)
{
    const auto isTaken = [&](const auto& part) { return place.takesIn(part); };
    return std::ranges::any_of(diagram.boxes, isTaken) || std::ranges::any_of(diagram.wires, isTaken);
}

std::string drawDiagram(const Diagram& diagram, SvgPalette palette, const std::vector<DiagramPlace>& places,
                        const std::string& idPrefix)
{
    SvgWriter svg(diagram.bounds.width, diagram.bounds.height, "Block diagram of the machine", palette);
    for (const DiagramBand& band : diagram.bands)
        svg.group(band.drawing, {}, band.description);
    for (const DiagramPlace& place : places)
        drawHalos(svg, diagram, place);
    for (const DiagramWire& wire : diagram.wires)
        drawPart(svg, wire, places);
    for (const DiagramBox& box : diagram.boxes) {
        // Adapters that share a box each get a group around it.
        const std::size_t named = !box.folded || box.kind == NodeKind::Hca ? box.nodes.size() : 0;
        for (std::size_t index = 1; index < named; ++index)
            svg.openGroup(idPrefix + box.nodes[index].text());
        drawPart(svg, box, places, named > 0 ? idPrefix + box.nodes.front().text() : "");
        for (std::size_t index = 1; index < named; ++index)
            svg.close();
    }
    for (const DiagramTag& tag : diagram.tags)
        drawPart(svg, tag, places);
    return svg.finish();
}

} // namespace lanemap
