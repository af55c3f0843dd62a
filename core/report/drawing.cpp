// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/drawing.h"

#include "model/text.h"

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

// DejaVu Sans's advances for the characters from space to tilde, in hundredths of the size, rounded up.
constexpr std::array<std::uint8_t, 95> regularAdvances{
    32, 41, 46, 84, 64, 96, 78, 28, 40,  40, 50, 84, 32, 37, 32, 34, 64, 64, 64, 64, 64, 64, 64, 64,
    64, 64, 34, 34, 84, 84, 84, 54, 100, 69, 69, 70, 78, 64, 58, 78, 76, 30, 30, 66, 56, 87, 75, 79,
    61, 79, 70, 64, 62, 74, 69, 99, 69,  62, 69, 40, 34, 40, 84, 50, 50, 62, 64, 55, 64, 62, 36, 64,
    64, 28, 28, 58, 28, 98, 64, 62, 64,  64, 42, 53, 40, 64, 60, 82, 60, 60, 53, 64, 34, 64, 84};
constexpr std::array<std::uint8_t, 95> boldAdvances{
    35, 46, 53, 84, 70, 101, 88, 31,  46,  46, 53, 84, 38, 42, 38, 37, 70, 70, 70, 70, 70, 70,  70, 70,
    70, 70, 40, 40, 84, 84,  84, 59,  100, 78, 77, 74, 84, 69, 69, 83, 84, 38, 38, 78, 64, 100, 84, 86,
    74, 86, 78, 73, 69, 82,  78, 111, 78,  73, 73, 46, 37, 46, 84, 50, 50, 68, 72, 60, 72, 68,  44, 72,
    72, 35, 35, 67, 35, 105, 72, 69,  72,  72, 50, 60, 48, 72, 66, 93, 65, 66, 59, 72, 37, 72,  84};

bool continuesCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// Of the character that the text starts with.
int advanceOf(std::string_view text, bool bold)
{
    const auto byte = static_cast<unsigned char>(text.front());
    if (byte >= ' ' && byte <= '~')
        return (bold ? boldAdvances : regularAdvances).at(byte - std::size_t{' '});
    constexpr std::array<std::pair<std::string_view, int>, 8> signs{
        {{"·", 38}, {"–", 50}, {"µ", 74}, {"×", 84}, {"≤", 84}, {"≥", 84}, {"→", 84}, {"…", 100}}};
    for (const auto& [sign, advance] : signs) {
        if (text.starts_with(sign))
            return advance;
    }
    return 130;
}

} // namespace

double textWidth(std::string_view text, double size, bool bold)
{
    double hundredths = 0;
    for (; !text.empty(); text.remove_prefix(1))
        hundredths += continuesCharacter(text.front()) ? 0 : advanceOf(text, bold);
    return hundredths * size / 100;
}

std::string fitText(std::string_view text, double room, double size, bool bold)
{
    std::string clean = printable(text);
    if (textWidth(clean, size, bold) <= room)
        return clean;
    room -= textWidth("…", size, bold);
    std::size_t end = 0;
    for (; end < clean.size(); ++end) {
        room -= continuesCharacter(clean[end]) ? 0 : advanceOf(std::string_view(clean).substr(end), bold) * size / 100;
        if (room < 0)
            break;
    }
    return end == 0 ? "" : std::string(trim(std::string_view(clean).substr(0, end))) + "…";
}

std::string firstThatFits(const std::vector<std::string>& wordings, double room, double size, bool bold)
{
    for (const std::string& wording : wordings) {
        if (std::string clean = printable(wording); textWidth(clean, size, bold) <= room)
            return clean;
    }
    return {};
}

std::vector<std::string> wrapText(std::string_view text, double room, double size)
{
    std::vector<std::string> lines;
    for (const std::string_view whole : splitWords(text)) {
        const std::string word = fitText(whole, room, size);
        if (!lines.empty() && textWidth(lines.back() + ' ' + word, size) <= room)
            lines.back() += ' ' + word;
        else
            lines.push_back(word);
    }
    return lines;
}

std::optional<std::pair<double, double>> Rect::passage(Point from, Point to) const
{
    std::pair<double, double> inside(0, 1);
    const auto narrow = [&](double start, double end, double low, double high) {
        if (start == end)
            return low < start && start < high;
        const auto [enters, leaves] = std::minmax({(low - start) / (end - start), (high - start) / (end - start)});
        inside = {std::max(inside.first, enters), std::min(inside.second, leaves)};
        return inside.first < inside.second;
    };
    return narrow(from.x, to.x, x, right()) && narrow(from.y, to.y, y, bottom()) ? std::optional(inside) : std::nullopt;
}

Rect TextShape::bounds() const
{
    const double width = textWidth(text, size, bold);
    const double before = align == TextAlign::Left ? 0 : align == TextAlign::Centre ? width / 2 : width;
    return {anchor.x - before, anchor.y - 0.8 * size, width, 1.04 * size};
}

} // namespace lanemap
