// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/document.h"

#include <functional>

namespace lanemap {

/// A table with a device for each row and column.
struct TextMatrix {
    struct Row {
        int label = 0;
        std::size_t line = 0;
        std::vector<std::string_view> cells; ///< one for each column
    };

    std::vector<int> columns;
    std::vector<Row> rows;
    std::size_t end = 0; ///< the line after its last
    std::string problem; ///< why rows are missing, if any are
    std::size_t problemLine = 0;
    std::vector<std::size_t> badRows; ///< lines that start as rows do, and were left out
    std::vector<std::size_t> strays;  ///< other programs' lines between its rows

    void forEachCell(const std::function<void(const Row& row, int column, std::string_view cell)>& visit) const;
};

struct MatrixFormat {
    /// The device that a heading names; nothing if the word is no heading.
    std::function<std::optional<int>(std::string_view)> label;
    std::size_t decimals = 0; ///< of its figures; 0 where cells are words
    bool square = true;       ///< otherwise it has a single row
};

/// The matrix whose headings stand on the first line with text from `from` on. The headings may follow one word for
/// the corner, and blank or stray lines may part the rows. Throws Error if it is too large.
std::optional<TextMatrix> readTextMatrix(const Document& document, std::size_t from, const MatrixFormat& format);

} // namespace lanemap
