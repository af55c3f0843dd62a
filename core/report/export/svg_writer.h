// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/drawing.h"

#include <optional>

namespace lanemap {

/// Safe as text or as a quoted attribute, in XML and in HTML. Line breaks stay; other control characters go.
std::string escapeMarkup(std::string_view text);

/// A picture for a file of its own has one palette. One inside the HTML report has none: it is painted light, and
/// darkInkStyles() repaints it.
using SvgPalette = std::optional<Palette>;
/// CSS rules that turn pictures with no palette dark.
std::string darkInkStyles();

class SvgWriter {
public:
    SvgWriter(double width, double height, const std::string& title, SvgPalette palette);

    /// The tooltip follows the first shape, so that a node's group starts with its box.
    void group(const Drawing& drawing, const std::string& id = {}, const std::string& tooltip = {});
    void draw(const Shape& shape);
    /// Whatever is drawn until close() goes inside a group with this id, and this class if there is one.
    void openGroup(const std::string& id, std::string_view style = {});
    /// Likewise, inside a link to the element of the page that has this id.
    void openLink(const std::string& target);
    void close();
    /// A cell of the heat scale, with its text in the middle.
    void heatCell(const Rect& rect, double level, const std::string& text, const std::string& tooltip);
    /// A polyline in a curve's colour, with a dot at each point unless it is dashed.
    void curve(const std::vector<Point>& points, std::size_t index, bool dashed);
    std::string finish();

private:
    std::string paint(Ink fill, const Pen& pen) const;

    SvgPalette m_palette;
    std::string m_text;
    std::vector<std::string_view> m_endTags;
};

} // namespace lanemap
