// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/canvas.h"

// What is written and drawn inside a box, whose frame is already the first shape of its drawing.
namespace lanemap {

using Gauges = std::map<Gauge, RateBadge>;

/// The least height that holds two lines of text.
inline constexpr double twoLineBox = 30;

/// A box's two texts, each in several wordings, the longest first.
struct Caption {
    std::vector<std::string> title;
    std::vector<std::string> detail{""};
    double size = 11;
    bool bold = true;
};

Caption captionOf(const Machine& machine, const Node& node, const Gauges& gauges);
/// "4 × EFA", in ever shorter wordings.
std::vector<std::string> likeTitles(std::size_t count, const std::string& fullModel);
/// An HCA's second line, likewise.
std::vector<std::string> hcaDetail(const Node& hca, const Gauges& gauges);
void drawCaption(DiagramBox& box, Caption caption);

/// As much of a GPU as its box has room for. `event` is the gravest that the logs tell of it.
void drawGpu(DiagramBox& box, const Node& gpu, Gauges gauges, const std::string& mark, const std::string& event);
void drawMeter(DiagramBox& box, const Rect& track, const RateBadge& reading, Ink ink);
Ink readingInk(const RateBadge& reading, Ink plain);

} // namespace lanemap
