// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/matrix_text.h"

#include "import/fields.h"
#include "import/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

constexpr std::string_view cellSeparators = " |\n";

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> choices)
{
    return std::ranges::find(choices, word) != choices.end();
}

bool isCell(std::string_view word, MatrixKind kind)
{
    if (kind == MatrixKind::PeerStatus)
        return isOneOf(word, {"X", "OK", "NS", "CNS", "GNS", "TNS", "U", "DR"});
    return isOneOf(word, {"X", "PIX", "PXB", "PHB", "NODE", "SYS", "SOC"}) || numberAfterPrefix(word, "NV");
}

bool isAffinity(std::string_view word)
{
    return word == "N/A"
        || (!word.empty() && word.front() != '-' && word.find_first_not_of("0123456789,-") == std::string_view::npos);
}

bool isDeviceLabel(std::string_view word)
{
    return !isAffinity(word) && word.find_first_of("0123456789_") != std::string_view::npos
        && toLower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
}

/// The words from one line on, up to a command or another reader's text. Copy it to look ahead.
class WordStream {
public:
    WordStream(const Document& document, std::size_t line) : m_document(&document), m_line(line), m_rest(document[line])
    {
        advance();
    }

    /// Empty at the end.
    std::string_view word() const { return m_word; }
    std::size_t line() const { return m_line; }
    /// The line of the word last taken.
    std::size_t takenLine() const { return m_takenLine; }
    bool mayBeCutShort() const { return m_rest.empty() && m_document->endsWithin(m_line); }

    std::string_view take()
    {
        const std::string_view taken = m_word;
        m_takenLine = m_line;
        advance();
        return taken;
    }

    std::string_view following() const
    {
        WordStream ahead = *this;
        ahead.advance();
        return ahead.m_word;
    }

private:
    void advance()
    {
        constexpr int mostBlankLines = 3;
        m_word = {};
        for (int skipped = 0; m_word.empty();) {
            const std::size_t start = m_rest.find_first_not_of(cellSeparators);
            if (start != std::string_view::npos) {
                m_word = m_rest.substr(start, m_rest.find_first_of(cellSeparators, start) - start);
                m_rest.remove_prefix(start + m_word.size());
                if (m_word.find_first_not_of("-:") == std::string_view::npos)
                    m_word = {};
            } else if (++skipped > mostBlankLines || m_document->claimed(m_line + 1)
                       || m_document->isCommand(m_line + 1)) {
                return;
            } else {
                m_rest = (*m_document)[++m_line];
            }
        }
    }

    const Document* m_document;
    std::size_t m_line;
    std::size_t m_takenLine = 0;
    std::string_view m_rest;
    std::string_view m_word;
};

class MatrixParser {
public:
    MatrixParser(Document& document, std::size_t line, MatrixKind kind)
        : m_document(document), m_words(document, line), m_kind(kind), m_matrix{.line = line}
    {
    }

    std::optional<MatrixText> parse()
    {
        if (!readHeader() || !isOfThisKind())
            return std::nullopt;
        m_headerless = m_matrix.labels.empty();
        m_matrix.rows.resize(m_matrix.labels.size());
        while (readRow()) {
        }
        if (m_headerless)
            dropColumnsWithoutRows();
        m_matrix.cutOff
            = m_matrix.cutOff || std::ranges::any_of(m_matrix.rows, [](const auto& row) { return row.cells.empty(); });
        m_document.claim(m_matrix.line, m_words.takenLine() + 1);
        if (m_lastRow == nullptr)
            m_document.fail(m_matrix.line, "the matrix is cut off within its first row");
        claimLegends(m_words.takenLine() + 1);
        return std::move(m_matrix);
    }

    /// Where to look for the next one.
    std::size_t resumeAt() const { return std::max(m_matrix.line + 1, m_words.line()); }

private:
    [[noreturn]] void fail(std::size_t line, const std::string& cause)
    {
        std::size_t end = line + 1;
        while (!m_document[end].empty() && !m_document.isCommand(end))
            ++end;
        m_document.claim(m_matrix.line, end);
        m_document.fail(line, cause);
    }

    /// Stops at the label of the first row.
    bool readHeader()
    {
        while (m_words.following() != "X" || !numberAfterPrefix(m_words.word(), "GPU")) {
            const std::string_view word = m_words.word();
            if (isOneOf(word, {"CPU", "NUMA", "Affinity", "GPU", "ID"})) {
                m_matrix.hasAffinity = true;
                m_affinityColumns += word == "Affinity" || word == "ID" ? 1U : 0U;
            } else if (m_matrix.hasAffinity || !isDeviceLabel(word)
                       || !m_columnOf.emplace(word, m_matrix.labels.size()).second) {
                return false;
            } else if (m_matrix.labels.size() == importedDeviceLimit) {
                fail(m_words.line(), fmt::format("a matrix of more than {} devices", importedDeviceLimit));
            } else {
                m_matrix.labels.push_back(word);
            }
            m_words.take();
        }
        return m_matrix.labels.empty() || m_matrix.labels.front() == m_words.word();
    }

    bool isOfThisKind() const
    {
        WordStream ahead = m_words;
        ahead.take();
        ahead.take();
        if (m_matrix.labels.size() != 1)
            return isCell(ahead.word(), m_kind) || (m_matrix.hasAffinity && m_kind == MatrixKind::Distances);
        return m_matrix.hasAffinity == (m_kind == MatrixKind::Distances);
    }

    /// The column of the row that comes next, if one does.
    std::optional<std::size_t> nextRow() const
    {
        if (m_headerless) {
            const bool room = m_matrix.rows.empty() || m_matrix.rows.size() < m_matrix.rows.front().cells.size();
            const bool fresh = isDeviceLabel(m_words.word()) && !m_columnOf.contains(m_words.word());
            return room && fresh && isCell(m_words.following(), m_kind) ? std::optional(m_matrix.rows.size())
                                                                        : std::nullopt;
        }
        const auto found = m_columnOf.find(m_words.word());
        const bool isNext = found != m_columnOf.end() && m_matrix.rows[found->second].cells.empty();
        const std::string_view after = m_words.following();
        return isNext && (isCell(after, m_kind) || after.size() <= 3) ? std::optional(found->second) : std::nullopt;
    }

    bool readRow()
    {
        const auto column = nextRow();
        if (!column)
            return false;
        MatrixText::Row row{.line = m_words.line()};
        const std::string_view label = m_words.take();
        bool cutShort = false;
        while (isCell(m_words.word(), m_kind) && row.cells.size() <= importedDeviceLimit) {
            cutShort = m_words.mayBeCutShort() && m_words.word().starts_with("NV");
            row.cells.push_back(m_words.take());
        }
        if (row.cells.size() > importedDeviceLimit)
            fail(row.line, fmt::format("a matrix of more than {} devices", importedDeviceLimit));
        const std::size_t width
            = !m_headerless ? m_matrix.labels.size() : (m_lastRow ? m_matrix.rows.front() : row).cells.size();
        if (row.cells.size() != width || cutShort) {
            refuseUnlessCutOff(label, row, width);
            m_matrix.cutOff = true;
            return false;
        }
        if (row.cells[*column] != "X" || std::ranges::count(row.cells, "X") != 1)
            fail(row.line, fmt::format("row {} does not have its X in its own column alone", label));
        readAffinity(row);
        if (m_headerless) {
            m_columnOf.emplace(label, *column);
            m_matrix.labels.push_back(label);
            m_matrix.rows.emplace_back();
        }
        m_matrix.rows[*column] = std::move(row);
        m_lastRow = &m_matrix.rows[*column];
        return true;
    }

    void refuseUnlessCutOff(std::string_view label, const MatrixText::Row& row, std::size_t width)
    {
        const std::string_view next = m_words.word();
        const bool sameLine = !next.empty() && m_words.line() == m_words.takenLine();
        const bool stump
            = m_words.mayBeCutShort() || next.starts_with("..") || (next.size() < 4 && m_words.following().empty());
        if (row.cells.size() < width && sameLine && !isAffinity(next) && !stump)
            fail(m_words.line(), fmt::format("'{}' in row {} is not in nvidia-smi's legend", next, label));
        if (row.cells.size() > width || (sameLine && isAffinity(next)) || (!sameLine && m_columnOf.contains(next)))
            fail(row.line,
                 fmt::format("row {} has {}, but the matrix has {}", label, countOf(row.cells.size(), "cell"),
                             countOf(width, "column")));
        if (sameLine)
            m_words.take();
    }

    void readAffinity(MatrixText::Row& row)
    {
        std::vector<std::string_view> words;
        const auto belongs = [&] {
            if (m_words.line() == m_words.takenLine())
                return true;
            const auto wrapped = splitWords(m_document[m_words.line()].substr(0, 200));
            return words.size() + wrapped.size() <= m_affinityColumns && std::ranges::all_of(wrapped, isAffinity);
        };
        bool cutShort = false;
        while (words.size() < 3 && isAffinity(m_words.word()) && belongs()) {
            cutShort = m_words.mayBeCutShort();
            words.push_back(m_words.take());
        }
        // An empty CPU column leaves the NUMA node first.
        const bool cpusMissing = words.size() < m_affinityColumns && !words.empty() && parseInt(words.front());
        const bool isStump = !words.empty() && m_lastRow
            && (words.size() < m_lastAffinity.size()
                || (m_lastAffinity.back() != words.back() && m_lastAffinity.back().size() > words.back().size()));
        m_lastAffinity = words.empty() ? std::vector<std::string_view>{""} : words;
        if (cutShort && isStump)
            words.pop_back();
        if (cpusMissing && !words.empty())
            words.insert(words.begin(), "");
        row.ownNumaNode = words.size() > 2 && words[2] != "N/A";
        words.resize(2);
        row.cpus = words[0] == "N/A" ? "" : words[0];
        row.numa = words[1] == "N/A" ? "" : words[1];
    }

    /// With no header, a column is known only by its row.
    void dropColumnsWithoutRows()
    {
        for (MatrixText::Row& row : m_matrix.rows) {
            m_matrix.cutOff = m_matrix.cutOff || row.cells.size() > m_matrix.rows.size();
            row.cells.resize(m_matrix.rows.size());
        }
    }

    /// Entries may be wrapped, so a line or two of anything may stand between them.
    void claimLegends(std::size_t end)
    {
        constexpr std::size_t widestGap = 4;
        for (std::size_t line = end; line < end + widestGap && !m_document.claimed(line) && !m_document.isCommand(line);
             ++line) {
            const std::string_view text = trim(m_document[line]);
            const auto entry = splitLabelled(text, '=');
            const auto nic = splitLabelled(text);
            if (text.starts_with("GPU"))
                break;
            if (nic && numberAfterPrefix(nic->label, "NIC") && isDeviceLabel(nic->value)) {
                if (!m_document.endsWithin(line) || m_matrix.nicNames.empty()
                    || nic->value.size() >= m_matrix.nicNames.rbegin()->second.size())
                    m_matrix.nicNames.emplace(nic->label, nic->value);
            } else if (!isOneOf(text, {"Legend:", "NIC Legend:"})
                       && !(entry && (entry->label == "NV#" || isCell(entry->label, m_kind)))) {
                continue;
            }
            m_matrix.legendHasNvLinks = m_matrix.legendHasNvLinks || (entry && entry->label == "NV#");
            m_document.claim(line, line + 1);
            // The second half of a wrapped entry is known by the entry after it.
            if (line > end && !contains(m_document.text(end, line), ":"))
                m_document.claim(end, line);
            end = line + 1;
        }
    }

    Document& m_document;
    WordStream m_words;
    MatrixKind m_kind;
    MatrixText m_matrix;
    std::map<std::string_view, std::size_t> m_columnOf;
    std::size_t m_affinityColumns = 0;
    bool m_headerless = false;
    const MatrixText::Row* m_lastRow = nullptr;
    std::vector<std::string_view> m_lastAffinity;
};

} // namespace

std::vector<MatrixText> takeMatrices(Document& document, MatrixKind kind)
{
    std::vector<MatrixText> matrices;
    for (std::size_t line = document.find(0, "GPU");
         line < document.size() && matrices.size() <= importedOutputLimit;) {
        std::size_t next = line + 1;
        if (numberAfterPrefix(WordStream(document, line).word(), "GPU")) {
            MatrixParser parser(document, line, kind);
            if (auto matrix = parser.parse())
                matrices.push_back(std::move(*matrix));
            else
                next = parser.resumeAt();
        }
        line = document.find(next, "GPU");
    }
    return matrices;
}

} // namespace lanemap
