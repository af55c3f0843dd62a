// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/paste/pasted_line.h"

#include <span>

// What words and lines look like, whichever tool printed them.
namespace lanemap {

inline constexpr std::string_view decimalDigits = "0123456789";

constexpr bool isDecimal(char character)
{
    return character >= '0' && character <= '9';
}
constexpr bool isSmallLetter(char character)
{
    return character >= 'a' && character <= 'z';
}
constexpr bool isLetter(char character)
{
    return isSmallLetter(character) || (character >= 'A' && character <= 'Z');
}
constexpr bool isWordCharacter(char character)
{
    return isDecimal(character) || isLetter(character);
}

std::string_view afterIndentation(std::string_view line);
/// What follows a prefix of this length, and the one space that sets it off.
std::string_view afterLabel(std::string_view line, std::size_t length);
std::string_view firstWordOf(std::string_view line);
/// Whether the word is in a list of words that spaces part.
bool isListed(std::string_view word, std::string_view list);

/// With each number as one 0: "gpu0," for "gpu12,".
std::string shapeOf(std::string_view text);
/// Whether it is what a cell of a table holds: "25.10", "x16,", "N/A", "NV12", "GPU3".
bool isCellValue(std::string_view word);
/// Whether the line is mostly such cells, or a row of a CSV table.
bool looksLikeRow(std::string_view line);
/// Whether it says nothing: it is blank, or rules a line.
bool isOrnament(std::string_view line);

/// Whether it is spelt as a host is, and is no word that scripts, tools or drivers put before their lines.
bool mayNameHost(std::string_view word);

/// Calls the action on each stretch of lines that pass the test. Blank lines neither end one nor belong to it.
template <class Test, class Action> void forEachStretch(PastedLines& lines, Test test, Action action)
{
    std::vector<PastedLine*> stretch;
    for (std::size_t at = 0; at <= lines.size(); ++at) {
        if (at < lines.size() && afterIndentation(lines[at].text).empty())
            continue;
        if (at < lines.size() && test(lines[at])) {
            stretch.push_back(&lines[at]);
        } else if (!stretch.empty()) {
            action(std::span<PastedLine* const>(stretch));
            stretch.clear();
        }
    }
}

} // namespace lanemap
