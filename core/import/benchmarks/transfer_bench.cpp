// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

class TransferBenchScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("TransferBench ")) {
            close();
            reading(line);
            return 1;
        }
        if (text.starts_with("Bytes Per Direction")) {
            reading(line);
            const auto bytes = parseUnsigned(text.substr(text.find_last_of(" ,") + 1));
            m_bytes = bytes ? std::optional(Bytes{*bytes}) : std::nullopt;
            return 1;
        }
        if (contains(text, "directional copy peak bandwidth") && contains(text, "Executor")) {
            reading(line);
            m_title = text;
            m_columns.clear();
            return 1;
        }
        if (contains(text, " GB/s") && contains(text, "Transfer ") && contains(text, "->"))
            return takeTransfer(line, text) ? 1 : 0;
        if (!m_title.empty() && (takeHeadings(line, text) || takeRow(line, text)))
            return 1;
        if (isOpen() && text.starts_with("[ERROR]")) {
            stopped(
                containsAny(text, {"ismatch at index", "does not match"})
                    ? wrongData("TransferBench read back other data than it wrote", line)
                    : runtimeFailure(text, line).value_or(RunFailure{std::string(text), FailureCause::Setup, line}));
            return 1;
        }
        if (text.starts_with("Test ") && text.ends_with(':')) {
            endTest();
            return 1;
        }
        return containsAny(text, {"CPU->CPU", "Averages (During", "Executor: ", "Aggregate (CPU)"}) ? 1 : 0;
    }

    std::vector<std::string_view> wordsOf(std::string_view text) const
    {
        if (!m_commaSeparated)
            return tableWords(text);
        std::vector<std::string_view> words;
        for (const std::string_view field : split(text, ','))
            std::ranges::copy(splitWords(field), std::back_inserter(words));
        return words;
    }

    /// Empty unless the words are such as "GPU" and "03".
    NodeId memoryOf(std::string_view kind, std::string_view index, std::size_t line)
    {
        const auto number = parseInt(index);
        if (!number || (kind != "CPU" && kind != "GPU"))
            return {};
        return kind == "CPU" ? numaNode(*number, line) : gpu(*number, GpuVendor::Amd, line).id;
    }

    bool takeHeadings(std::size_t line, std::string_view text)
    {
        if (!contains(text, "SRC") || !contains(text, "DST") || !m_columns.empty())
            return false;
        m_commaSeparated = contains(text, ",");
        m_receiverDrives = contains(text, "EXE+DST") || contains(m_title, "Remote read");
        const std::vector<std::string_view> words = wordsOf(text);
        for (std::size_t index = 0; index + 1 < words.size(); ++index) {
            if (NodeId memory = memoryOf(words[index], words[index + 1], line); !memory.empty())
                m_columns.push_back(std::move(memory));
        }
        return true;
    }

    /// With both directions busy each device has three rows: out, in and their sum. The first cover every pair.
    bool takeRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = wordsOf(text);
        if (m_columns.empty() || words.size() < 3 || !containsAny(words[2], {"->", "<-", "min", "max", "sd"})
            || contains(words[1], "->"))
            return false;
        const NodeId from = memoryOf(words[0], words[1], line);
        if (from.empty() || words[2] != "->")
            return !from.empty();
        if (words.size() != m_columns.size() + 3 || figureIsCut(document(), line, 2)) {
            noteBadRow(line);
            return true;
        }
        for (std::size_t column = 0; column < m_columns.size(); ++column) {
            if (const auto figure = parseReading(words[column + 3])) {
                const NodeId& to = m_columns[column];
                Measurement& result = addCopy(from, m_receiverDrives ? to : from, to, contains(m_title, "DMA"), line);
                result.duplex = contains(m_title, "Bidirectional");
                result.bytes = m_bytes;
                result.rate = Rate::fromGbPerSecond(*figure);
            } else if (from != m_columns[column]) {
                measureCell(copyBetween(machine(), from, m_columns[column], CopyEngine::Kernel), words[column + 3],
                            line);
            }
        }
        return true;
    }

    Measurement& addCopy(const NodeId& from, const NodeId& executor, const NodeId& to, bool dma, std::size_t line)
    {
        const CopyEngine gpuEngine = dma ? CopyEngine::Copy : CopyEngine::Kernel;
        Measurement& result
            = measure(copyBetween(machine(), from, to,
                                  machine().node(executor).kind == NodeKind::Gpu ? gpuEngine : CopyEngine::Cpu),
                      line);
        if (result.test == TestKind::PeerToPeer) {
            result.driver = executor;
            result.peerAccess = true;
        }
        return result;
    }

    /// "G0", "F1" or "C0": a letter for the kind of memory, and the device. Empty for none, or several.
    NodeId memoryOf(std::string_view word, std::size_t line)
    {
        if (word.empty() || !contains("GFCBHP", word.substr(0, 1)))
            return {};
        return memoryOf(contains("GF", word.substr(0, 1)) ? "GPU" : "CPU", word.substr(1), line);
    }

    /// "Transfer 00 | 48.1 GB/s | 5.58 ms | 268435456 bytes | G0 -> GPU00:004 -> G1"
    bool takeTransfer(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = tableWords(text);
        if (words.size() < 13 || words[3] != "GB/s" || words[9] != "->" || words[11] != "->")
            return false;
        const auto figure = parseReading(words[2]);
        const auto bytes = parseUnsigned(words[6]);
        const NodeId from = memoryOf(words[8], line);
        const NodeId to = memoryOf(words[12], line);
        const std::string_view name = words[10].substr(0, words[10].find_first_of(":."));
        const std::string_view number = name.substr(std::min(name.find_first_of("0123456789"), name.size()));
        const NodeId executor = startsWithAny(name, {"C", "G", "D"})
            ? memoryOf(name.starts_with('C') ? "CPU" : "GPU", number, line)
            : NodeId();
        ++m_transfers;
        if (!figure) {
            measureCell(copyBetween(reading(line).snapshot.machine, from, to, CopyEngine::Kernel), words[2], line);
            return true;
        }
        if (!bytes || from.empty() || to.empty() || (executor != from && executor != to)) {
            note(NoticeKind::Skipped, "Only transfers from one memory to one other, run by either, are read.", line);
            return true;
        }
        Measurement& result = addCopy(from, executor, to, name.starts_with('D'), line);
        result.bytes = Bytes{*bytes};
        result.rate = Rate::fromGbPerSecond(*figure);
        ++m_results;
        return true;
    }

    /// The transfers of one test run at the same time, and may share links.
    void endTest()
    {
        if (m_transfers > 1 && m_results > 0) {
            for (Measurement& result : std::span(reading(0).snapshot.measurements).last(m_results))
                result.contended = true;
        }
        m_transfers = 0;
        m_results = 0;
    }

    bool awaitsResult() const override { return !m_title.empty() && m_columns.empty(); }

    void stopped(RunFailure failure) override
    {
        endTest();
        if (!std::exchange(m_stopped, true))
            failure.mark(measure({.test = TestKind::PeerToPeer}, failure.line));
    }

    void complete() override
    {
        m_stopped = false;
        endTest();
        m_title = {};
        m_columns.clear();
        m_bytes.reset();
    }

    std::string_view m_title;
    std::vector<NodeId> m_columns;
    std::optional<Bytes> m_bytes;
    bool m_stopped = false;
    bool m_commaSeparated = false;
    bool m_receiverDrives = false;
    std::size_t m_transfers = 0;
    std::size_t m_results = 0;
};

} // namespace

std::vector<ReaderOutput> readTransferBench(Document& document)
{
    return TransferBenchScanner(document).scan({"Executor: ", "TransferBench v"});
}

} // namespace lanemap
