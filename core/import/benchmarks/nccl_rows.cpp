// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/nccl_rows.h"

#include "import/fields.h"
#include "import/scanning/output_scanner.h"

#include <algorithm>

namespace lanemap {
namespace {

/// Time, two bandwidths and the count of errors: once out of place, and once in place.
constexpr std::size_t cellsOfAResult = 4;

bool startsNcclRow(const std::vector<std::string_view>& cells)
{
    return cells.size() >= 3 && parseUnsigned(cells[0]) && parseUnsigned(cells[1]) && !parseFigure(cells[2])
        && !isFailedReading(cells[2]);
}

/// mpirun's tag, "[0]" or "[1,0]<stdout>:", goes before each piece of a row, right against the cell before it.
std::vector<std::string_view> untaggedWords(std::string_view text)
{
    std::vector<std::string_view> words = splitWords(text);
    for (std::string_view& word : words) {
        if (word.ends_with(']') || word.ends_with("<stdout>:"))
            word = word.substr(0, word.find('['));
    }
    std::erase(words, "");
    return words;
}

bool isResultCell(std::string_view cell)
{
    return cell == "N/A" || parseFigure(cell) || isFailedReading(cell);
}

} // namespace

bool NcclTable::isWholeRow(std::string_view text)
{
    constexpr std::size_t cellsBeforeResults = 5;
    if (text.find_first_of("0123456789[") != 0)
        return false;
    const std::vector<std::string_view> cells = untaggedWords(text);
    return cells.size() == cellsBeforeResults + 2 * cellsOfAResult && startsNcclRow(cells)
        && containsAny(cells[3], {"sum", "none", "prod", "max", "min", "avg"})
        && std::all_of(cells.begin() + cellsBeforeResults, cells.end(), isResultCell);
}

void NcclTable::head(const std::vector<std::string_view>& headings)
{
    m_headed = true;
    m_hasRoot = std::ranges::count(headings, "root") > 0;
    // Older versions print the largest rounding error instead, which is no fault.
    m_countsWrong = std::ranges::count(headings, "#wrong") > 0;
}

void NcclTable::learnHost(std::string_view host)
{
    if (!host.empty() && m_hosts.size() < importedDeviceLimit)
        m_hosts.insert(host);
}

std::vector<std::string_view> NcclTable::cellsIn(std::string_view text)
{
    // "   8  2  float  sum  -1node1:4711:4711 [0] NCCL INFO ..."
    const std::size_t message = text.find("] NCCL ");
    if (message == std::string_view::npos)
        return untaggedWords(text);
    std::vector<std::string_view> cells = splitWords(text.substr(0, text.find_first_of(":[")));
    if (cells.empty())
        return cells;
    std::string_view& joined = cells.back();
    if (cells.size() == 1) {
        learnHost(joined);
        return {};
    }
    std::size_t length = joined.starts_with("N/A") ? 3 : joined.find_first_not_of("-0123456789");
    // A container's name may start with digits.
    for (std::size_t shorter = 0; shorter < std::min(length, joined.size()); ++shorter) {
        if (m_hosts.contains(joined.substr(shorter)))
            length = shorter;
    }
    const bool certain = length == std::string_view::npos || m_hosts.contains(joined.substr(length));
    joined = joined.substr(0, length);
    if (!certain && cells.size() == cellsOfAResult && joined != "0")
        joined = "N/A";
    if (joined.empty())
        cells.pop_back();
    return cells;
}

bool NcclTable::take(std::string_view text, std::size_t line, bool cut)
{
    if (!m_headed && !isWholeRow(text))
        return false;
    std::vector<std::string_view> cells = cellsIn(text);
    const bool starts = startsNcclRow(cells);
    const bool continues = !starts && !m_pending.empty() && cells.size() >= cellsOfAResult
        && m_pending.size() + cells.size() <= timeColumn() + 2 * cellsOfAResult
        && std::ranges::all_of(cells, isResultCell);
    if (!starts && !continues)
        return false;
    if (starts) {
        finish();
        m_pendingLine = line;
    }
    // What is left of "1e-07" would read as a count.
    if (cut)
        cells.back() = "N/A";
    m_pending.insert(m_pending.end(), cells.begin(), cells.end());
    readPending();
    return true;
}

std::size_t NcclTable::timeColumn() const
{
    // Some versions leave the operation blank where there is none.
    const bool hasOperation = m_pending.size() > 3 && !isResultCell(m_pending[3]);
    return 3U + (hasOperation ? 1U : 0U) + (m_hasRoot ? 1U : 0U);
}

void NcclTable::readPending()
{
    const std::size_t time = timeColumn();
    if (m_pending.size() < time + cellsOfAResult)
        return;
    const auto figure
        = [&](std::size_t index) { return index < m_pending.size() ? parseFigure(m_pending[index]) : std::nullopt; };
    const bool hasOperation = !isResultCell(m_pending[3]);
    const auto isCount = [&](std::size_t index) { return figure(index) > 0.0 && (m_headed || figure(index) >= 1.0); };
    NcclRow row{.line = m_pendingLine,
                .bytes = Bytes{parseUnsigned(m_pending[0]).value_or(0)},
                .variant = join({m_pending.begin() + 2, m_pending.begin() + static_cast<std::ptrdiff_t>(time)}, " "),
                .reduces = hasOperation && m_pending[3] != "none",
                .rooted = m_hasRoot && m_pending[time - 1] != "-1",
                .microseconds = figure(time).value_or(0),
                .algorithmRate = figure(time + 1).value_or(0),
                .busRate = figure(time + 2).value_or(0),
                .wrong = m_countsWrong && (isCount(time + 3) || isCount(time + 7))};
    for (std::size_t index = time; index < time + 3; ++index) {
        // A bandwidth is rounded to zero at small sizes, but a time never is.
        if (figure(index) && (index > time || row.microseconds > 0))
            continue;
        if (!isFailedReading(m_pending[index]))
            return;
        row.failedCell = m_pending[index];
    }
    if (row.bytes.count > 0 && m_pendingIsListed)
        m_rows.back() = std::move(row);
    else if (row.bytes.count > 0)
        m_rows.push_back(std::move(row));
    m_pendingIsListed = true;
}

void NcclTable::finish()
{
    // A size alone was announced and never finished, which is for the lines after it to explain.
    if (!m_pendingIsListed && m_pending.size() > timeColumn())
        m_badRows.push_back(m_pendingLine);
    m_pending.clear();
    m_pendingIsListed = false;
}

} // namespace lanemap
