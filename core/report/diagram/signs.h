// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/link_evidence.h"
#include "report/drawing.h"

// The signs and strokes by which standings and events can be told apart without colour.
namespace lanemap {

/// A tick, a half disc, a ring with a dot, a bare ring, a question mark, or a triangle with an exclamation mark.
void drawStandingSign(Drawing& drawing, Standing standing, Point centre, double size, Ink ink, Ink behind);
/// A lightning bolt on a disc.
void drawEventSign(Drawing& drawing, Point centre, Ink ink);

struct WireLook {
    Standing standing = Standing::Untested;
    Ink ink = Ink::Wire;
    double width = 3;
    bool inferred = false;
    bool absent = false;
};

/// A wire is a pipe: full if proven, part full if limited, and empty if it only reads well. An untested one is a
/// hairline, a blamed one is broken, and an inferred one is dotted. Gives the width that it takes.
double drawWire(Drawing& drawing, const std::vector<Point>& points, const WireLook& look);

} // namespace lanemap
