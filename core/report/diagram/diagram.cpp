// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/diagram/traffic_layer.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

/// Gives the whole picture's width, and the lower edge of its parts.
Size layOutParts(Canvas& canvas, double top)
{
    const double margin = canvas.metrics().margin;
    const double leastWidth = canvas.options().title ? 680 : 480;
    const double bottom = canvas.options().fabricView ? layOutFabricView(canvas, top, leastWidth)
                                                      : layOutFabrics(canvas, layOutTree(canvas, top, leastWidth));
    const Diagram& diagram = canvas.diagram();
    double right = margin + leastWidth;
    for (const DiagramBox& box : diagram.boxes)
        right = std::max(right, box.rect.right());
    for (const DiagramBand& band : diagram.bands)
        right = std::max(right, band.rect.right());
    for (const DiagramWire& wire : diagram.wires)
        right = std::max(right, std::ranges::max(wire.points, {}, &Point::x).x);
    return {std::ceil(right + margin), bottom};
}

/// The picture's size without a title, found without reading any rate.
Size outlineOf(const Snapshot& snapshot, const DiagramOptions& options)
{
    Canvas canvas(snapshot, options, Canvas::Purpose::Outline);
    const double margin = canvas.metrics().margin;
    const Size parts = layOutParts(canvas, margin);
    return {parts.width, std::ceil(parts.height + legendHeight(canvas, parts.width - 2 * margin) + margin)};
}

DiagramOptions withoutFabricView(DiagramOptions options)
{
    options.fabricView = false;
    return options;
}

Diagram layOutFor(Canvas::Purpose purpose, const Snapshot& snapshot, const DiagramOptions& options)
{
    if (options.fabricView && !hasFabricView(snapshot.machine))
        return layOutFor(purpose, snapshot, withoutFabricView(options));
    const double margin = metricsOf(options.detail).margin;
    // A long verdict takes several lines, and how many depends on the width.
    const double heading = options.title ? titleHeight(snapshot, outlineOf(snapshot, options).width - 2 * margin) : 0;
    Canvas canvas(snapshot, options, purpose);
    const Size parts = layOutParts(canvas, margin + heading);
    const double width = parts.width - 2 * margin;
    canvas.placeTags(parts.width);
    double bottom = layOutLegend(canvas, parts.height, width);
    if (options.title) {
        layOutTitle(canvas, width);
        bottom = layOutTicket(canvas, bottom, width);
    }
    Diagram& diagram = canvas.diagram();
    diagram.detail = options.detail;
    diagram.bounds = {0, 0, parts.width, std::ceil(bottom + margin)};

    // Where wires share a stretch, the one in trouble lies on top.
    std::ranges::stable_sort(diagram.wires, {},
                             [](const DiagramWire& wire) { return std::pair(wire.emphasis, wire.onRoute); });
    std::ranges::stable_sort(diagram.boxes, {},
                             [](const DiagramBox& box) { return std::pair(box.rect.y, box.rect.x); });
    return std::move(diagram);
}

} // namespace

const DiagramBox* Diagram::findBox(const NodeId& id) const
{
    const auto found = std::ranges::find_if(
        boxes, [&](const DiagramBox& box) { return std::ranges::find(box.nodes, id) != box.nodes.end(); });
    return found == boxes.end() ? nullptr : &*found;
}

Diagram layOutDiagram(const Snapshot& snapshot, const DiagramOptions& options)
{
    if (options.overlay == Overlay::Traffic
        || (options.overlay == Overlay::Automatic && snapshot.watched && !options.route))
        return withTraffic(layOutForTraffic(snapshot, options), snapshot, options.frame.get());
    return layOutFor(Canvas::Purpose::Picture, snapshot, options);
}

Diagram layOutForTraffic(const Snapshot& snapshot, const DiagramOptions& options)
{
    return layOutFor(Canvas::Purpose::Traffic, snapshot, options);
}

Detail detailThatFits(const Snapshot& snapshot, const DiagramOptions& options, Size room)
{
    // A click must not change the detail.
    DiagramOptions plain
        = options.fabricView && !hasFabricView(snapshot.machine) ? withoutFabricView(options) : options;
    plain.focus = {};
    plain.route.reset();
    for (const Detail detail : allDetails) {
        plain.detail = detail;
        if (const Size size = outlineOf(snapshot, plain); size.width <= room.width && size.height <= room.height)
            break;
    }
    return plain.detail;
}

} // namespace lanemap
