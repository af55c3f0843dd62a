// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/rejoining.h"

#include "import/commands.h"
#include "import/paste/complaints.h"
#include "import/paste/shapes.h"
#include "model/pci.h"
#include "model/text.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace lanemap {
namespace {

std::string_view withoutTrailingBlanks(std::string_view line)
{
    return line.substr(0, line.find_last_not_of(" \t") + 1);
}

std::size_t columnsOf(std::string_view line)
{
    constexpr std::size_t tabStop = 8;
    std::size_t columns = 0;
    for (const char character : line)
        columns += character == '\t' ? tabStop - columns % tabStop : 1;
    return columns;
}

/// Whether the next line's first word would not have fitted on this one.
bool isFull(std::string_view line, std::string_view next, std::size_t width)
{
    line = withoutTrailingBlanks(line);
    const std::size_t lastWord = line.find_last_of(" \t");
    if (isOrnament(line) || trim(next).empty() || (line.size() > width && lastWord != std::string_view::npos))
        return false;
    // The blanks at a break are lost. In a table they were as wide as those before.
    const std::size_t lastCell
        = lastWord == std::string_view::npos ? 0 : line.size() - withoutTrailingBlanks(line.substr(0, lastWord)).size();
    const std::size_t needed
        = std::max(next.size() - afterIndentation(next).size(), std::size_t{1}) + firstWordOf(next).size();
    const bool inTable = lastWord != std::string_view::npos && lastWord > 0 && line[lastWord - 1] == ' ';
    // The bar that closes a drawn table's row may stand any distance off.
    if (trim(next) == "|")
        return true;
    return columnsOf(line) + std::max(needed, inTable ? lastCell + 2 : 0) > width;
}

using Opening = std::tuple<std::string, std::size_t, std::size_t>;

/// Equal for the rows of one table, whether their first column is aligned left or right.
Opening openingOf(std::string_view line)
{
    const std::string_view word = firstWordOf(line);
    const std::size_t indentation = line.size() - afterIndentation(line).size();
    // Where all is figures, only their number tells a row from the rest of one.
    const auto cells = isCellValue(word) ? splitWords(line) : std::vector<std::string_view>();
    return {shapeOf(word), indentation == 0 ? 0 : indentation + word.size(),
            std::ranges::all_of(cells, isCellValue) ? cells.size() : 0};
}

bool opensALine(std::string_view line)
{
    const std::string_view text = afterIndentation(line);
    const std::string_view word = firstWordOf(text);
    const bool isField = word.ends_with(':') || contains(text, "  : ");
    const bool isIndented
        = line.starts_with('\t') || (line.starts_with("    ") && isLetter(text.front()) && !isCellValue(word));
    const bool isBranch = word.starts_with("+-") || word.starts_with("\\-");
    return isIndented || isBranch || (contains("#<{}", text.substr(0, 1)) && !word.starts_with("#w"))
        || (isField && !parsePciAddress(word)) || (parsePciAddress(word) && contains(text, ": ")) || hasPrompt(line)
        || opensWithComplaint(text);
}

/// Joins to each full line the next, unless that starts as lines do, in general or in this text.
bool joinAfter(const std::vector<bool>& full, std::string_view glue, PastedLines& lines, LineStore& store)
{
    if (std::ranges::find(full, true) == full.end())
        return false;
    std::set<Opening> openings;
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (at == 0 || !full[at - 1])
            openings.insert(openingOf(lines[at].text));
    }
    const auto continues = [&](std::size_t first, std::size_t next) {
        const std::string_view text = lines[next].text;
        if (!full[next - 1] || text.empty())
            return false;
        if (trim(text) == "|")
            return lines[first].text.starts_with('|');
        if (isOrnament(text))
            return glue.empty() && (trim(text).empty() || lines[next - 1].text.ends_with(text.front()));
        return !opensALine(text) && !openings.contains(openingOf(text))
            && openingOf(text) != openingOf(lines[first].text);
    };
    PastedLines joined;
    for (std::size_t first = 0, end = 0; first < lines.size(); first = end) {
        for (end = first + 1; end < lines.size() && continues(first, end);)
            ++end;
        PastedLine& line = joined.emplace_back(lines[first]);
        if (end == first + 1)
            continue;
        std::string text(line.text);
        for (std::size_t part = first + 1; part < end; ++part)
            text.append(glue).append(lines[part].text);
        line.text = store.keep(std::move(text));
        line.lastNumber = lines[end - 1].lastNumber;
        line.cut = lines[end - 1].cut;
    }
    std::swap(lines, joined);
    return lines.size() < joined.size();
}

} // namespace

std::vector<std::size_t> likelyWrapWidths(const PastedLines& lines, bool inPart)
{
    constexpr std::size_t narrowest = 60;
    constexpr std::size_t widest = 132;
    std::size_t longest = 0;
    for (const PastedLine& line : lines) {
        // One long word cannot be broken, and the writer's own sentences may not have been.
        const std::string_view text = withoutTrailingBlanks(line.text);
        if (text.size() > longest && afterIndentation(text) != firstWordOf(text) && !isProse(text) && !hasPrompt(text))
            longest = text.size();
    }
    std::vector<std::size_t> widths;
    if (longest >= narrowest && longest <= widest)
        widths.push_back(longest);
    for (const std::size_t usual : {72U, 76U, 80U}) {
        if (usual > longest || (inPart && usual < longest))
            widths.push_back(usual);
    }
    return widths;
}

bool rejoinWords(PastedLines& lines, std::size_t width, LineStore& store)
{
    std::vector<bool> full(lines.size());
    for (std::size_t at = 0; at + 1 < lines.size(); ++at)
        full[at] = isFull(lines[at].text, lines[at + 1].text, width);
    return joinAfter(full, " ", lines, store);
}

bool rejoinColumns(PastedLines& lines, std::size_t width, LineStore& store)
{
    constexpr std::size_t usualTerminal = 80;
    std::vector<bool> full;
    std::set<Opening> kinds;
    for (const PastedLine& line : lines) {
        full.push_back(line.text.size() == width);
        if (full.back())
            kinds.insert(openingOf(line.text));
    }
    // The rows of one table are equally long by themselves.
    return (width == usualTerminal || kinds.size() > 1) && joinAfter(full, "", lines, store);
}

} // namespace lanemap
