// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// The small pieces that lines of tool output are made of.
namespace lanemap {

/// A finite number as people paste it: "12.5", "12,5", "1,234.5", "1.2e3", "*12.5*". A lone comma is a decimal one.
std::optional<double> parseFigure(std::string_view word);

/// The number after a prefix that makes up the rest of the word: 3 for "GPU3" and "GPU".
std::optional<int> numberAfterPrefix(std::string_view word, std::string_view prefix);

/// What follows the first `marker`, trimmed; nothing if there is no marker.
std::optional<std::string_view> textAfterMarker(std::string_view line, std::string_view marker);

std::size_t indentationOf(std::string_view line);

/// Whether the line is indented and ends in a flag such as "FLReset+", as two in three of `lspci -vvv` are. It is then
/// no command, message or remark, and a pass over every line can skip it at the cost of three comparisons.
inline bool isLineOfFlags(std::string_view line)
{
    if (line.size() < 4 || (line.back() != '+' && line.back() != '-') || (line.front() != '\t' && line.front() != ' '))
        return false;
    const char last = line[line.size() - 2];
    return (last >= 'a' && last <= 'z') || (last >= 'A' && last <= 'Z');
}

struct LabelledValue {
    std::string_view label;
    std::string_view value;
};

/// Splits "Link Width : 16x" at the first separator, and trims both sides.
std::optional<LabelledValue> splitLabelled(std::string_view line, char separator = ':');

} // namespace lanemap
