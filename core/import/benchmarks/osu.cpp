// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

struct OsuRun {
    bool duplex = false;
    bool latency = false;
    bool foreign = false; ///< another of the suite's tests, whose figures mean something else
    std::optional<MemoryKind> fromMemory;
    std::optional<MemoryKind> toMemory;
    std::vector<std::string> columns; ///< a name for each run that stands in the table; empty before its headings
    bool repeatsSize = false;         ///< each run has its own column of sizes
    std::string_view warning;
    std::optional<Bytes> lastSize;
    std::optional<RunFailure> failure;
};

std::size_t occurrencesOf(std::string_view part, const std::vector<std::string_view>& words)
{
    return static_cast<std::size_t>(std::ranges::count(words, part));
}

/// People head the columns of their own tables "dev-dev", "host-host" or "D2H".
void takeMemoriesFromName(Measurement& result)
{
    const auto memoryOf = [](std::string_view word) -> std::optional<MemoryKind> {
        if (word == "h" || word == "host" || word == "cpu")
            return MemoryKind::Host;
        return word == "d" || word == "dev" || word == "device" || word == "gpu" ? std::optional(MemoryKind::Gpu)
                                                                                 : std::nullopt;
    };
    std::string name = toLower(result.run);
    std::ranges::replace_if(name, [](char mark) { return contains("-_>2/", std::string_view(&mark, 1)); }, ' ');
    const std::vector<std::string_view> words = splitWords(name);
    if (words.size() < 2 || !memoryOf(words[0]) || !memoryOf(words[1]))
        return;
    result.facts.set(choice::fromMemory, *memoryOf(words[0]));
    result.facts.set(choice::toMemory, *memoryOf(words[1]));
}

class OsuScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        const std::string_view body = trim(text.substr(std::min(text.find_first_not_of("#| "), text.size())));
        if (body.starts_with("OSU ") && contains(body, " Test")) {
            close();
            m_run.duplex = containsAny(body, {"Bi-Directional", "Bi-directional", "Bidirectional"});
            m_run.foreign = contains(body, "Multi")
                || !(contains(body, "Bandwidth") || containsAny(body, {"MPI Latency", "CUDA Latency", "ROCM Latency"}));
            if (m_run.foreign)
                note(NoticeKind::Skipped, "Of the OSU tests, only osu_bw, osu_bibw and osu_latency are read.", line);
            reading(line);
            return 1;
        }
        if (body.starts_with("Send Buffer on")) {
            reading(line);
            m_run.fromMemory = body.starts_with("Send Buffer on HOST") ? MemoryKind::Host : MemoryKind::Gpu;
            m_run.toMemory = contains(body, "Receive Buffer on HOST") ? MemoryKind::Host : MemoryKind::Gpu;
            return 1;
        }
        if (startsWithAny(body, {"Size", "Bytes", "size", "bytes"}))
            return takeHeadings(line, body) || takeHandMadeHeadings(line, body) ? 1 : 0;
        return isOpen() && (takeRow(line, text) || takeRemark(line, body)) ? 1 : 0;
    }

    bool takeHeadings(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = tableWords(text);
        const bool ownRun = isOpen() && m_run.columns.empty();
        const bool latency = contains(text, "Latency") && contains(text, "(us)");
        if (!(contains(text, "Bandwidth") && contains(text, "(MB/s)")) && !(ownRun && (latency || m_run.foreign)))
            return false;
        // Each data type has a table of its own under the one banner.
        const OsuRun before = m_run;
        if (!ownRun && isOpen()) {
            close();
            m_run = {before.duplex, false, before.foreign, before.fromMemory, before.toMemory, {}, false, {}, {}, {}};
        }
        reading(line);
        m_run.latency = latency;
        m_run.duplex = m_run.duplex || contains(text, "Bi-Bandwidth");
        m_run.repeatsSize = occurrencesOf("Size", words) > 1;
        const std::size_t count = std::max<std::size_t>(1, occurrencesOf(latency ? "Latency" : "Bandwidth", words));
        for (std::size_t column = 1; column <= count; ++column)
            m_run.columns.push_back(
                count == 1 ? "" : fmt::format("column {}, line {}", column, document().sourceAt(line).line));
        return true;
    }

    /// Sweeps that someone put side by side, with no banner and no unit. Small messages tell a rate from a latency:
    /// the rate doubles with the size, and the latency stays.
    bool takeHandMadeHeadings(std::size_t line, std::string_view text)
    {
        constexpr std::size_t rowsToCheck = 4;
        constexpr double leastGrowthOfARate = 1.4;
        const std::vector<std::string_view> headings = tableWords(text);
        const std::size_t first = line + (contains(document()[line + 1], "---") ? 2 : 1);
        if (headings.size() < 2 || containsAny(toLower(text), {"gb", "mib", "(us)", "lat"}))
            return false;
        double lastSize = 0;
        double lastFigure = 0;
        for (std::size_t row = first; row < first + rowsToCheck; ++row) {
            const std::vector<std::string_view> words = tableWords(document()[row]);
            if (words.size() != headings.size() || !parseUnsigned(words[0]))
                return false;
            const double size = parseFigure(words[0]).value_or(0);
            const double figure = parseFigure(words[1]).value_or(0);
            if (row == first ? size > 256 : size != 2 * lastSize || figure <= leastGrowthOfARate * lastFigure)
                return false;
            lastSize = size;
            lastFigure = figure;
        }
        close();
        m_run.columns.assign(headings.begin() + 1, headings.end());
        note(NoticeKind::Assumed, "A table with no banner is taken for osu_bw's results, in MB/s.", line);
        return true;
    }

    bool takeRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = tableWords(text);
        const auto size = words.empty() ? std::nullopt : parseUnsigned(words[0]);
        if (m_run.columns.empty() || !size || words.size() < 2 || !(parseFigure(words[1]) || isFailedReading(words[1]))
            || m_run.lastSize >= Bytes{*size})
            return false;
        if (m_run.foreign || *size == 0)
            return true;
        m_run.lastSize = Bytes{*size};
        const std::size_t stride = m_run.repeatsSize ? 2 : 1;
        if (words.size() < 2 + (m_run.columns.size() - 1) * stride || figureIsCut(document(), line, 2)) {
            noteBadRow(line);
            return true;
        }
        for (std::size_t column = 0; column < m_run.columns.size(); ++column) {
            const std::string_view cell = words[1 + column * stride];
            const auto figure = parseReading(cell);
            // Two decimals of MB/s can round the rate of tiny messages to zero.
            if (!figure && (!isFailedReading(cell) || (parseFigure(cell) && Bytes{*size} < kibibytes(4))))
                continue;
            Measurement& result = addResult(line);
            result.bytes = Bytes{m_run.repeatsSize ? parseUnsigned(words[column * 2]).value_or(*size) : *size};
            result.run = m_run.columns[column];
            if (words.back() == "Fail") {
                wrongData("the benchmark's validation found wrong data", line).mark(result);
            } else if (!figure) {
                missingFigure(cell, line).mark(result);
            } else if (m_run.latency) {
                result.latency = std::chrono::duration<double, std::micro>(*figure);
            } else {
                result.rate = Rate::fromBytesPerSecond(*figure * (m_run.duplex ? 0.5e6 : 1e6));
            }
        }
        return true;
    }

    bool takeRemark(std::size_t line, std::string_view text)
    {
        if (const auto failure = completionFailure(text, line))
            keepCause(m_run.failure, *failure);
        else if (contains(text, "DATA VALIDATION ERROR"))
            keepCause(m_run.failure, wrongData("the benchmark's validation found wrong data", line));
        else if (contains(text, "are not on the same socket"))
            m_run.warning = "The GPU and the HCA are not on the same socket.";
        else
            return containsAny(text, {"Datatype:", "may not deliver the best", "[handle_cqe]"})
                || (!m_run.lastSize && text.find_first_not_of("-|: ") == std::string_view::npos)
                || (m_run.failure && startsWithAny(text, {"=", ": Bad address"}));
        return true;
    }

    bool awaitsResult() const override { return !m_run.lastSize; }
    void stopped(RunFailure failure) override { keepCause(m_run.failure, std::move(failure)); }

    Measurement& addResult(std::size_t line)
    {
        return measure(
            {.test = TestKind::Mpi, .engine = CopyEngine::Library, .duplex = m_run.duplex, .roundTrip = m_run.latency},
            line);
    }

    /// Two visible GPUs and no other host make a test between those two.
    bool runsBetweenTwoGpus(const PastedCommand* command) const
    {
        return command && m_run.fromMemory == MemoryKind::Gpu && m_run.toMemory == MemoryKind::Gpu
            && command->visibleDevices && command->visibleDevices->size() == 2
            && !containsAny(command->text, {"host", " -H", " -N", "--nodes", "machinefile", "-ppn", "node"});
    }

    void completeOpenRun(std::size_t line)
    {
        const PastedCommand* command = commandOf("osu_");
        if (command && !m_run.fromMemory) {
            const std::vector<std::string_view> words = splitWords(command->text);
            const auto memoryOf
                = [](std::string_view word) { return word == "H" ? MemoryKind::Host : MemoryKind::Gpu; };
            if (words.size() > 2 && contains("H D M", words.back()) && contains("H D M", words[words.size() - 2])) {
                m_run.fromMemory = memoryOf(words[words.size() - 2]);
                m_run.toMemory = memoryOf(words.back());
            }
        }
        if (!m_run.failure && !m_run.lastSize && !m_run.columns.empty())
            note(NoticeKind::Incomplete, "an OSU test printed no result: either it hung, or the text is cut off", line);
        if (m_run.failure) {
            if (m_run.lastSize)
                m_run.failure->reason += fmt::format(", after messages of {}", toString(*m_run.lastSize));
            m_run.failure->mark(addResult(m_run.failure->line));
        }
        const bool paired = runsBetweenTwoGpus(command);
        if (paired) {
            const bool amd = containsAny(document().text(line, line + 1), {"ROCM", "ROCm"});
            for (const int number : {0, 1})
                gpu(number, amd ? GpuVendor::Amd : GpuVendor::Nvidia, line);
            note(NoticeKind::Assumed, "The two ranks are taken to use the two visible GPUs, in their order.", line);
        }
        for (Measurement& result : reading(line).snapshot.measurements) {
            result.from = paired ? gpuId(0) : NodeId();
            result.to = paired ? gpuId(1) : NodeId();
            if (m_run.fromMemory && m_run.toMemory) {
                result.facts.set(choice::fromMemory, *m_run.fromMemory);
                result.facts.set(choice::toMemory, *m_run.toMemory);
            }
            takeMemoriesFromName(result);
            if (!m_run.warning.empty())
                result.facts.set(fact::libraryWarning, std::string(m_run.warning));
        }
    }

    void complete() override
    {
        if (isOpen() && !m_run.foreign)
            completeOpenRun(reading(0).line);
        m_run = {};
    }

    OsuRun m_run;
};

} // namespace

std::vector<ReaderOutput> readOsu(Document& document)
{
    return OsuScanner(document).scan({"OSU ", "Size", "Bytes", "size", "bytes"});
}

} // namespace lanemap
