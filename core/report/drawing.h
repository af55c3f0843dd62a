// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/palette.h"

#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// Three shapes, of which every picture is made. Lengths are pixels at 100% zoom; y grows downward.
namespace lanemap {

struct Point {
    double x = 0;
    double y = 0;

    bool operator==(const Point&) const = default;
};

struct Size {
    double width = 0;
    double height = 0;
};

struct Rect {
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
    Point centre() const { return {x + width / 2, y + height / 2}; }
    Rect grown(double margin) const { return {x - margin, y - margin, width + 2 * margin, height + 2 * margin}; }
    /// Touching edges do not count.
    bool overlaps(const Rect& other) const
    {
        return x < other.right() && other.x < right() && y < other.bottom() && other.y < bottom();
    }
    bool encloses(const Rect& other) const
    {
        return x <= other.x && y <= other.y && other.right() <= right() && other.bottom() <= bottom();
    }
    /// The shares of the way from one point to the other at which a straight line enters and leaves; nothing if it
    /// misses.
    std::optional<std::pair<double, double>> passage(Point from, Point to) const;
    bool operator==(const Rect&) const = default;
};

/// Lines have flat caps and round joins.
struct Pen {
    Ink ink = Ink::None;
    double width = 1;
    double dash = 0; ///< the length of a dash in pixels; 0 is solid
    double gap = 0;

    bool operator==(const Pen&) const = default;
};

struct RectShape {
    Rect rect;
    double radius = 0;
    Ink fill = Ink::None;
    Pen pen;

    bool operator==(const RectShape&) const = default;
};

/// A polyline; closed, if it has a fill.
struct LineShape {
    std::vector<Point> points;
    Pen pen;
    Ink fill = Ink::None;

    bool operator==(const LineShape&) const = default;
};

enum class TextAlign { Left, Centre, Right };

/// One line of plain text, never markup, in drawingFont.
struct TextShape {
    std::string text;
    Point anchor;     ///< on the baseline: the text's left end, middle or right end
    double size = 12; ///< the font's size in whole pixels
    bool bold = false;
    TextAlign align = TextAlign::Centre;
    Ink ink = Ink::Text;

    /// The text stays inside this.
    Rect bounds() const;
    bool operator==(const TextShape&) const = default;
};

using Shape = std::variant<RectShape, LineShape, TextShape>;
/// Painted in order.
using Drawing = std::vector<Shape>;

inline constexpr const char* drawingFont = "DejaVu Sans";

/// No less than the text's width in drawingFont, which is wider than the fonts that stand in for it.
double textWidth(std::string_view text, double size, bool bold = false);
/// The text made printable, and cut short with an ellipsis if it is wider than the room.
std::string fitText(std::string_view text, double room, double size, bool bold = false);
/// The first wording that fits; empty if none does.
std::string firstThatFits(const std::vector<std::string>& wordings, double room, double size, bool bold = false);
/// The text in lines that fit. A word that is too long for any is cut short.
std::vector<std::string> wrapText(std::string_view text, double room, double size);

} // namespace lanemap
