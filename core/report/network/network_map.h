// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/outline.h"

// The map of what lies between machines, as plain geometry. A painter draws each part's `drawing`, in order.
namespace lanemap {

enum class MapPartKind {
    Backdrop, ///< a card, a heading, the title or the legend
    Bundle,   ///< a wire that stands for many cables
    Fold,
    Switch,
    Host,
    Cable, ///< a cell, a row, a label, or a wire if it has points
};

struct MapPart {
    MapPartKind kind = MapPartKind::Backdrop;
    Rect rect;
    std::vector<Point> points; ///< of a wire, which has no rectangle
    LinkId cable;
    SwitchId switchId;
    std::string host; ///< also of a cable that ends at one
    std::string fold; ///< the key in NetworkMapOptions::folds that opens or closes it
    bool open = false;
    Emphasis emphasis = Emphasis::None;
    std::string description; ///< plain text, for a tooltip or a screen reader
    Drawing drawing;

    bool isChoosable() const { return kind != MapPartKind::Backdrop && kind != MapPartKind::Bundle; }
    /// Whether it is one of the cables, switches or hosts.
    bool isAmong(const NetworkItems& items) const;
    bool operator==(const MapPart&) const = default;
};

struct NetworkMap {
    Rect bounds; ///< starts at 0,0, and includes a margin
    std::vector<MapPart> parts;

    bool operator==(const NetworkMap&) const = default;
};

struct NetworkMapOptions {
    double width = 1180; ///< the room. A small network takes less, and a switch with very many ports more.
    bool title = false;  ///< for exports: the network's name and verdict above the map
    /// Which folds the user has opened or closed. The others are open if they hold little.
    std::map<std::string, bool> folds;
    bool unfold = false; ///< opens those others too, but for switches' lists of ports
    NetworkItems shown;  ///< taken out of their folds, as whatever is in trouble always is
};

/// The same network and options always give the same map.
NetworkMap layOutNetwork(const NetworkOutline& outline, const NetworkMapOptions& options = {});

} // namespace lanemap
