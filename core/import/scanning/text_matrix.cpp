// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/scanning/text_matrix.h"

#include "import/scanning/output_scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

std::size_t nextLineWithText(const Document& document, std::size_t line)
{
    constexpr std::size_t widestGap = 4;
    const std::size_t last = line + widestGap;
    while (line < last && trim(document[line]).empty())
        ++line;
    return line;
}

std::vector<int> readHeadings(const Document& document, std::size_t line, const MatrixFormat& format)
{
    const std::vector<std::string_view> words = tableWords(document[line]);
    std::vector<int> columns;
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::optional<int> label = format.label(words[index]);
        if (!label && index == 0)
            continue;
        if (!label || (!columns.empty() && *label <= columns.back()))
            return {};
        columns.push_back(*label);
    }
    if (columns.size() > gpusPerRunLimit)
        document.fail(line, fmt::format("this matrix has more than {} columns", gpusPerRunLimit));
    return columns;
}

} // namespace

void TextMatrix::forEachCell(const std::function<void(const Row&, int, std::string_view)>& visit) const
{
    for (const Row& row : rows) {
        for (std::size_t index = 0; index < columns.size(); ++index)
            visit(row, columns[index], row.cells[index]);
    }
}

std::optional<TextMatrix> readTextMatrix(const Document& document, std::size_t from, const MatrixFormat& format)
{
    const std::size_t heading = nextLineWithText(document, from);
    TextMatrix matrix{.columns = readHeadings(document, heading, format), .end = heading + 1};
    if (matrix.columns.empty() || document.claimed(heading))
        return std::nullopt;
    const auto labelAt = [&](std::size_t line) -> std::optional<int> {
        const std::vector<std::string_view> words = tableWords(document[line]);
        const std::optional<int> label = words.empty() ? std::nullopt : format.label(words.front());
        return label && (!format.square || std::ranges::binary_search(matrix.columns, *label)) ? label : std::nullopt;
    };
    std::optional<int> lastLabel;
    const auto resumesAt = [&](std::size_t line) {
        return labelAt(line) > lastLabel && tableWords(document[line]).size() == matrix.columns.size() + 1;
    };

    const std::size_t wanted = format.square ? matrix.columns.size() : 1;
    for (std::size_t seen = 0; seen < wanted; ++seen) {
        std::size_t line = nextLineWithText(document, matrix.end);
        // A message on the same terminal can land between two rows. The heading of another matrix is no message.
        if (const std::size_t next = nextLineWithText(document, line + 1); !labelAt(line) && resumesAt(next)
            && !document.isCommand(line) && readHeadings(document, line, format).empty())
            matrix.strays.push_back(std::exchange(line, next));
        lastLabel = labelAt(line);
        if (!lastLabel) {
            matrix.problem = fmt::format("The matrix stops after {} of {}.", seen, countOf(wanted, "row"));
            matrix.problemLine = matrix.end - 1;
            break;
        }
        matrix.end = line + 1;
        std::vector<std::string_view> words = tableWords(document[line]);
        words.erase(words.begin());
        const bool cut = format.decimals > 0 ? figureIsCut(document, line, format.decimals)
                                             : document.endsWithin(line) && seen + 1 < wanted;
        if (cut || words.size() != matrix.columns.size())
            matrix.badRows.push_back(line);
        else
            matrix.rows.push_back({*lastLabel, line, std::move(words)});
    }
    return matrix;
}

} // namespace lanemap
