// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/svg_writer.h"

#include "model/text.h"

#include <fmt/format.h>

#include <cmath>

namespace lanemap {
namespace {

double hundredths(double length)
{
    return std::round(length * 100) / 100;
}

std::string rectAttributes(const Rect& rect)
{
    return fmt::format(R"(x="{}" y="{}" width="{}" height="{}")", hundredths(rect.x), hundredths(rect.y),
                       hundredths(rect.width), hundredths(rect.height));
}

std::string pointList(const std::vector<Point>& points)
{
    std::vector<std::string> pairs;
    for (const Point& point : points)
        pairs.push_back(fmt::format("{},{}", hundredths(point.x), hundredths(point.y)));
    return join(pairs, " ");
}

const char* anchorName(TextAlign align)
{
    switch (align) {
    case TextAlign::Left:
        return "start";
    case TextAlign::Centre:
        return "middle";
    case TextAlign::Right:
        return "end";
    }
    return "";
}

std::string titleElement(const std::string& tooltip)
{
    return tooltip.empty() ? "" : "<title>" + escapeMarkup(tooltip) + "</title>";
}

} // namespace

std::string escapeMarkup(std::string_view text)
{
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        std::string& escaped = lines.emplace_back();
        for (const char byte : printable(line)) {
            if (contains("&<>\"'", {&byte, 1}))
                escaped += fmt::format("&#{};", static_cast<int>(byte));
            else
                escaped += byte;
            // XML has no way to write U+FFFE and U+FFFF.
            if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf"))
                escaped.replace(escaped.size() - 3, 3, "?");
        }
    }
    return join(lines, "\n");
}

std::string darkInkStyles()
{
    std::string rules;
    for (const Ink ink : allInks()) {
        if (ink != Ink::None)
            rules += fmt::format(".f{0}{{fill:{1}}}.s{0}{{stroke:{1}}}", static_cast<int>(ink),
                                 toString(colourOf(ink, Palette::Dark)));
    }
    for (std::size_t index = 0; index < curveColourCount; ++index)
        rules += fmt::format(".c{}{{color:{}}}", index, toString(curveColour(index, Palette::Dark)));
    return rules;
}

SvgWriter::SvgWriter(double width, double height, const std::string& title, SvgPalette palette) : m_palette(palette)
{
    m_text = fmt::format(R"({0}<svg {1}width="{2}" height="{3}" viewBox="0 0 {2} {3}" role="img" aria-label="{4}" )"
                         R"(font-family="'{5}', Verdana, sans-serif" stroke-linejoin="round">)"
                         "\n",
                         palette ? "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" : "",
                         palette ? R"(xmlns="http://www.w3.org/2000/svg" )" : "", std::ceil(width), std::ceil(height),
                         escapeMarkup(title), drawingFont);
    draw(RectShape{{0, 0, std::ceil(width), std::ceil(height)}, 0, Ink::Background});
}

std::string SvgWriter::paint(Ink fill, const Pen& pen) const
{
    const auto colour = [&](Ink ink) { return toString(colourOf(ink, m_palette.value_or(Palette::Light))); };
    std::string attributes = fmt::format(R"(fill="{}")", fill == Ink::None ? "none" : colour(fill));
    if (pen.ink != Ink::None)
        attributes += fmt::format(R"( stroke="{}" stroke-width="{}")", colour(pen.ink), hundredths(pen.width));
    if (pen.dash > 0)
        attributes += fmt::format(R"( stroke-dasharray="{} {}")", pen.dash, pen.gap);
    if (!m_palette)
        attributes += fmt::format(R"( class="f{} s{}")", static_cast<int>(fill), static_cast<int>(pen.ink));
    return attributes;
}

void SvgWriter::draw(const Shape& shape)
{
    if (const auto* box = std::get_if<RectShape>(&shape)) {
        m_text += fmt::format("<rect {} rx=\"{}\" {}/>\n", rectAttributes(box->rect), box->radius,
                              paint(box->fill, box->pen));
    } else if (const auto* line = std::get_if<LineShape>(&shape)) {
        m_text += fmt::format("<{} points=\"{}\" {}/>\n", line->fill == Ink::None ? "polyline" : "polygon",
                              pointList(line->points), paint(line->fill, line->pen));
    } else if (const auto& text = std::get<TextShape>(shape); !text.text.empty()) {
        m_text += fmt::format("<text x=\"{}\" y=\"{}\" font-size=\"{}\"{} text-anchor=\"{}\" {}>{}</text>\n",
                              hundredths(text.anchor.x), hundredths(text.anchor.y), text.size,
                              text.bold ? R"( font-weight="bold")" : "", anchorName(text.align), paint(text.ink, {}),
                              escapeMarkup(text.text));
    }
}

void SvgWriter::group(const Drawing& drawing, const std::string& id, const std::string& tooltip)
{
    m_text += id.empty() ? "<g>\n" : fmt::format("<g id=\"{}\">\n", escapeMarkup(id));
    for (const Shape& shape : drawing) {
        draw(shape);
        if (&shape == &drawing.front())
            m_text += titleElement(tooltip);
    }
    m_text += "</g>\n";
}

void SvgWriter::openGroup(const std::string& id, std::string_view style)
{
    m_text
        += fmt::format("<g id=\"{}\"{}>\n", escapeMarkup(id), style.empty() ? "" : fmt::format(" class=\"{}\"", style));
    m_endTags.emplace_back("</g>\n");
}

void SvgWriter::openLink(const std::string& target)
{
    m_text += fmt::format("<a href=\"#{}\">\n", escapeMarkup(target));
    m_endTags.emplace_back("</a>\n");
}

void SvgWriter::close()
{
    m_text += m_endTags.back();
    m_endTags.pop_back();
}

void SvgWriter::heatCell(const Rect& rect, double level, const std::string& text, const std::string& tooltip)
{
    const Rgb fill = heatColour(level);
    m_text += fmt::format(R"(<g>{}<rect {} fill="{}"/>)", titleElement(tooltip), rectAttributes(rect), toString(fill));
    if (!text.empty())
        m_text += fmt::format(R"(<text x="{}" y="{}" font-size="11" text-anchor="middle" fill="{}">{}</text>)",
                              hundredths(rect.centre().x), hundredths(rect.centre().y + 4),
                              toString(textColourOn(fill)), escapeMarkup(text));
    m_text += "</g>\n";
}

void SvgWriter::curve(const std::vector<Point>& points, std::size_t index, bool dashed)
{
    m_text += fmt::format(R"(<g class="c{}" color="{}"><polyline points="{}" fill="none" stroke="currentColor" {}/>)",
                          index % curveColourCount, toString(curveColour(index, m_palette.value_or(Palette::Light))),
                          pointList(points), dashed ? R"(stroke-dasharray="6 4")" : R"(stroke-width="2")");
    for (const Point& point : points) {
        if (!dashed)
            m_text += fmt::format(R"(<circle cx="{}" cy="{}" r="2.5" fill="currentColor"/>)", hundredths(point.x),
                                  hundredths(point.y));
    }
    m_text += "</g>\n";
}

std::string SvgWriter::finish()
{
    return std::move(m_text) + "</svg>\n";
}

} // namespace lanemap
