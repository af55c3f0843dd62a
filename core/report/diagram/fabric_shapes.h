// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/structure.h"

// Finds the shape in which a fabric's owners know it, and where each GPU stands in that shape.
namespace lanemap {

enum class FigureKind {
    Polygon, ///< round a circle: a ring, or a full mesh
    TwoRows, ///< the cube mesh, modules of two dies, and whatever else
};

struct FabricFigure {
    FigureKind kind = FigureKind::TwoRows;
    std::string name; ///< "ring", "cube mesh"; may be empty
    /// Clockwise round a polygon. In two rows, the upper and then the lower, both from the left.
    std::vector<const Node*> gpus;
    std::size_t columns = 0;
    std::string groupName;                        ///< "One module", "Fully linked"
    std::vector<std::vector<const Node*>> groups; ///< each shares a backdrop
};

FabricFigure arrangeFabric(const Fabric& fabric);

} // namespace lanemap
