// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/units.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

struct NcclRow {
    std::size_t line = 0;
    Bytes bytes;
    std::string variant; ///< "float sum -1": one run can try several types, operations and roots
    bool reduces = false;
    bool rooted = false;
    double microseconds = 0;
    double algorithmRate = 0;
    double busRate = 0;
    bool wrong = false;
    std::string_view failedCell; ///< what stands in place of a figure, if anything does
};

/// The table of nccl-tests. A row is printed in three pieces, between which the library may log any number of lines.
class NcclTable {
public:
    /// Whether this can only be such a row, even with no heading above it.
    static bool isWholeRow(std::string_view text);

    void head(const std::vector<std::string_view>& headings);
    /// A log line starts with its host's name, right against the cell before it.
    void learnHost(std::string_view host);
    /// False unless the line holds a row or a piece of one. With `cut`, its last word may be a stump.
    bool take(std::string_view text, std::size_t line, bool cut);
    /// Call it after the last line.
    void finish();

    const std::vector<NcclRow>& rows() const { return m_rows; }
    /// The lines of rows that could not be read.
    const std::vector<std::size_t>& badRows() const { return m_badRows; }

private:
    std::vector<std::string_view> cellsIn(std::string_view text);
    std::size_t timeColumn() const;
    void readPending();

    bool m_headed = false;
    bool m_hasRoot = true;
    bool m_countsWrong = true;
    std::set<std::string_view> m_hosts;
    std::vector<std::string_view> m_pending; ///< the cells of the last row so far
    std::size_t m_pendingLine = 0;
    bool m_pendingIsListed = false;
    std::vector<NcclRow> m_rows;
    std::vector<std::size_t> m_badRows;
};

} // namespace lanemap
