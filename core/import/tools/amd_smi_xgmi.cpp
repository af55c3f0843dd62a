// SPDX-License-Identifier: GPL-3.0-or-later
// `amd-smi xgmi`: a table of traffic between pairs, and tables of states by port or by peer.
#include "discover/peer_links.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/port_facts.h"

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

class AmdXgmiScanner : public OutputScanner {
public:
    explicit AmdXgmiScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        if (text == "LINK METRIC TABLE:" || text == "XGMI LINK STATUS:" || text == "GPU LINK PORT STATUS:") {
            if (!m_titles.insert(text).second) {
                close();
                m_titles.insert(text);
            }
            reading(line);
            return 1;
        }
        if (!isOpen())
            return 0;
        const std::vector<std::string_view> words = splitWords(text);
        if (words.front() == "bdf") {
            m_columns.clear();
            std::ranges::copy_if(words, std::back_inserter(m_columns), [](std::string_view word) {
                return parsePciAddress(word) || numberAfterPrefix(word, "GPU");
            });
            return 1;
        }
        const auto number = numberAfterPrefix(words.front(), "GPU");
        if (const auto address = number && words.size() > 1 ? parsePciAddress(words[1]) : std::nullopt) {
            Node& node = gpu(*number, GpuVendor::Amd, line);
            node.pci = address;
            m_row = node.id;
            takeGpuRow(line, {words.begin() + 2, words.end()});
            return 1;
        }
        if (words.front() == "Read" && !m_row.empty()) {
            takeTraffic(line, words);
            return 1;
        }
        return (words.front() == "Write" && !m_row.empty())
                || startsWithAny(text,
                                 {"Legend:", "SELF =", "N/A =", "U / D / X =", "Read / Write =", "* U:Up", "U:Up"})
            ? 1
            : 0;
    }

    void takeGpuRow(std::size_t line, const std::vector<std::string_view>& cells)
    {
        const auto isState = [](std::string_view cell) {
            return cell == "U" || cell == "D" || cell == "X" || cell == "SELF" || cell == "N/A";
        };
        if (!std::ranges::all_of(cells, isState)) {
            // "32 Gb/s  512 Gb/s  XGMI". All ones mean unknown, and then the type is not XGMI.
            const auto gigabits = cells.size() == 5 && cells.back() == "XGMI" ? parseReading(cells[2]) : std::nullopt;
            constexpr double unknownRate = 65535;
            if (!cells.empty() && cells.back() == "XGMI")
                m_rates[m_row]
                    = gigabits && *gigabits < unknownRate ? std::optional(Rate::fromGigabits(*gigabits)) : std::nullopt;
            return;
        }
        if (document().endsWithin(line) && cells.size() != m_width)
            return;
        m_width = cells.size();
        if (cells.size() == m_columns.size()) {
            for (std::size_t column = 0; column < cells.size(); ++column) {
                if (cells[column] == "U" || cells[column] == "D")
                    m_cells.push_back({line, m_row, m_columns[column], cells[column] == "U"});
            }
        } else if (const auto up = std::ranges::count(cells, "U"), down = std::ranges::count(cells, "D");
                   up + down > 0) {
            Facts& facts = machine().findNode(m_row)->facts;
            facts.set(fact::xgmiPortsUp, up, document().sourceAt(line));
            facts.set(fact::xgmiPortsDown, down, document().sourceAt(line));
        }
    }

    /// "Read  N/A  2 KB  0 KB". A count, even of nothing, is kept only for a link that is there.
    void takeTraffic(std::size_t line, std::vector<std::string_view> words)
    {
        std::erase_if(words, [](std::string_view word) { return word != "N/A" && !parseFigure(word); });
        if (words.size() != m_columns.size()) {
            noteBadRow(line);
            return;
        }
        for (std::size_t column = 0; column < words.size() && m_rates.contains(m_row); ++column) {
            if (words[column] != "N/A")
                m_cells.push_back({line, m_row, m_columns[column], std::nullopt});
        }
    }

    void complete() override
    {
        std::size_t unlisted = 0;
        for (const Cell& cell : m_cells) {
            const auto address = parsePciAddress(cell.column);
            const Node* peer = address ? machine().findNode(*address)
                                       : machine().findNode(gpuId(numberAfterPrefix(cell.column, "GPU").value_or(0)));
            unlisted += peer ? 0U : 1U;
            if (!peer || peer->id == cell.row)
                continue;
            Link& link = ensurePeerLink(machine(), LinkKind::Xgmi, cell.row, peer->id, document().sourceAt(cell.line));
            if (const auto rate = m_rates.find(cell.row); rate != m_rates.end() && rate->second)
                link.laneRate = rate->second;
            if (cell.up == false)
                link.count = 0;
        }
        if (unlisted > 0)
            machine().facts.set(fact::fabricCutOff, true);
        m_cells.clear();
        m_rates.clear();
        m_titles.clear();
        m_columns.clear();
        m_row = {};
    }

    struct Cell {
        std::size_t line = 0;
        NodeId row;
        std::string_view column;
        std::optional<bool> up;
    };

    std::set<std::string_view> m_titles;
    std::vector<std::string_view> m_columns; ///< the peers, by address or number; none where the columns are ports
    std::map<NodeId, std::optional<Rate>> m_rates; ///< of the GPUs that have xGMI
    std::vector<Cell> m_cells;
    NodeId m_row;
    std::size_t m_width = 0;
};

} // namespace

std::vector<ReaderOutput> readAmdSmiXgmi(Document& document)
{
    return AmdXgmiScanner(document).scan({"LINK METRIC TABLE:", "XGMI LINK STATUS:", "GPU LINK PORT STATUS:"});
}

} // namespace lanemap
