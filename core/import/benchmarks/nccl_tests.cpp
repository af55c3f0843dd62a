// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/benchmarks/nccl_rows.h"
#include "import/fields.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace lanemap {
namespace {

struct NcclRank {
    std::size_t line = 0;
    int device = 0;
    std::string_view address;
    std::string_view model;
};

struct NcclRun {
    std::optional<TestKind> test;
    bool unknownProgram = false;
    bool started = false;  ///< its line of parameters was seen
    std::size_t ranks = 0; ///< by the highest, since people leave out lines of the list
    std::set<std::string_view> hosts;
    std::string_view firstHost;
    std::map<std::pair<int, std::string_view>, NcclRank> localRanks; ///< one for each GPU of the first host
    NcclTable table;
    std::set<std::string_view> transports;
    std::optional<RunFailure> failure;
    std::optional<std::size_t> outOfBounds;
};

std::optional<TestKind> collectiveNamedIn(std::string_view text)
{
    using enum TestKind;
    // A name that ends another comes after it.
    static constexpr std::array<std::pair<std::string_view, TestKind>, 9> programs{{
        {"all_reduce_perf", AllReduce},
        {"all_gather_perf", AllGather},
        {"reduce_scatter_perf", ReduceScatter},
        {"broadcast_perf", Broadcast},
        {"alltoall_perf", AllToAll},
        {"sendrecv_perf", SendReceive},
        {"reduce_perf", Reduce},
        {"gather_perf", Gather},
        {"scatter_perf", Scatter},
    }};
    const auto* const found
        = std::ranges::find_if(programs, [&](const auto& one) { return contains(text, one.first); });
    return found == programs.end() ? std::nullopt : std::optional(found->second);
}

/// Bus bandwidth over algorithm bandwidth.
double busFactorOf(TestKind test, std::size_t ranks)
{
    if (test == TestKind::Broadcast || test == TestKind::Reduce || test == TestKind::SendReceive)
        return 1;
    return (test == TestKind::AllReduce ? 2 : 1) * (1 - 1 / static_cast<double>(ranks));
}

/// From the row's operation, root and ratio of bandwidths, which some collectives share. `ranks` is 0 if unknown.
TestKind guessCollective(const NcclRow& row, std::size_t ranks)
{
    const double factor = row.algorithmRate > 0 && ranks != 1 ? row.busRate / row.algorithmRate : 2;
    // Both bandwidths are rounded to two decimals.
    constexpr double nearlyOne = 0.995;
    // Among three ranks or more, an all-reduce has a factor of 4/3 at least.
    constexpr double belowAnyAllReduce = 1.1;
    const bool belowOne = factor < nearlyOne;
    if (row.rooted && belowOne)
        return TestKind::Gather;
    if (row.rooted)
        return row.reduces ? TestKind::Reduce : TestKind::Broadcast;
    if (!row.reduces)
        return TestKind::AllGather;
    if (belowOne)
        return TestKind::ReduceScatter;
    return factor < belowAnyAllReduce && ranks > 2 ? TestKind::SendReceive : TestKind::AllReduce;
}

class NcclTestsScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

    /// Those that took part in a run and are not its first, with its line. The text says too little to judge them.
    std::map<std::string_view, std::size_t> furtherHosts;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        const std::string_view body = trim(text.substr(text.starts_with('#') ? 1 : 0));
        if (body.starts_with("Collective test starting")
            || (body.starts_with("nThread") && contains(body, "minBytes"))) {
            if (m_run.started)
                close();
            reading(line);
            m_run.started = body.starts_with("nThread");
            if (!m_run.started) {
                m_run.test = collectiveNamedIn(body);
                m_run.unknownProgram = !m_run.test;
            }
            return 1;
        }
        if (body.starts_with("Rank ") && contains(body, " Pid "))
            return takeRank(line, body);
        if (contains(body, "algbw") && contains(body, "busbw") && startsWithAny(body, {"size", "bytes"})) {
            if (!m_run.table.rows().empty())
                close();
            reading(line);
            m_run.started = true;
            m_run.table.head(splitWords(body));
            return 1;
        }
        if (startsWithAny(body, {"nccl-tests version", "rccl-tests", "Using devices", "out-of-place"}))
            return 1;
        // People also paste a row or the last lines alone.
        if (!isOpen() && (NcclTable::isWholeRow(text) || startsWithAny(body, {"Out of bounds values"})))
            reading(line);
        if (!isOpen())
            return 0;
        const bool row = m_run.table.take(text, line, document().endsWithin(line));
        return takeRemark(line, body) || row ? 1 : 0;
    }

    /// "Rank 0 Group 0 Pid 31706 on host1 device 0 [0000:b4:00] NVIDIA A100"
    std::size_t takeRank(std::size_t line, std::string_view text)
    {
        const auto rank = numberAfter(text, "Rank");
        const auto device = numberAfter(text, " device ");
        const std::vector<std::string_view> place = splitWords(textAfterMarker(text, " on ").value_or(""));
        const std::string_view rest = textAfterMarker(text, "[").value_or("");
        const std::size_t bracket = rest.find(']');
        if (!rank || !device || place.empty() || bracket == std::string_view::npos)
            return 0;
        if (!m_run.table.rows().empty())
            close();
        reading(line);
        m_run.ranks = std::max(m_run.ranks, static_cast<std::size_t>(*rank) + 1);
        m_run.hosts.insert(place.front());
        m_run.table.learnHost(place.front());
        if (m_run.firstHost.empty())
            m_run.firstHost = place.front();
        const NcclRank entry{line, *device, rest.substr(0, bracket), trim(rest.substr(bracket + 1))};
        if (place.front() == m_run.firstHost)
            m_run.localRanks.emplace(std::pair(entry.device, entry.address), entry);
        return 1;
    }

    bool takeRemark(std::size_t line, std::string_view text)
    {
        if (const auto version = textAfterMarker(text, "CCL version"); version && !splitWords(*version).empty()) {
            const std::string_view word = splitWords(*version).front();
            if (word.size() > 2 && word[1] == '.' && !document().endsWithin(line))
                reading(line).snapshot.machine.software[contains(text, "RCCL") ? "rccl" : "nccl"]
                    = word.substr(0, word.find('+'));
        } else if (const auto failure = completionFailure(text, line)) {
            keepCause(m_run.failure, *failure);
        } else if (contains(text, "Test timeout")) {
            keepCause(m_run.failure,
                      {.reason = "the benchmark gave up waiting",
                       .cause = FailureCause::Silence,
                       .line = line,
                       .status = Status::Timeout});
        } else if (text.starts_with("Out of bounds values")) {
            m_run.outOfBounds = contains(text, "FAILED") ? std::optional(line) : std::nullopt;
        } else if (const auto route = textAfterMarker(text, " via "); route && contains(text, "NCCL INFO")) {
            takeTransport(*route, document().endsWithin(line));
        } else {
            return text.empty() || contains(text, "NCCL INFO") || (m_run.failure && contains(text, "Test failure"))
                || startsWithAny(text,
                                 {"(B)", "Avg bus bandwidth", "Errors with asterisks", "Collective test concluded"});
        }
        return true;
    }

    bool awaitsResult() const override { return m_run.table.rows().empty(); }
    void stopped(RunFailure failure) override { keepCause(m_run.failure, std::move(failure)); }

    void takeTransport(std::string_view route, bool cut)
    {
        if (cut)
            return;
        if (route.starts_with("NET/Socket"))
            m_run.transports.insert("Socket");
        else if (route.starts_with("NET/IB"))
            m_run.transports.insert(contains(route, "GDRDMA") ? "IB/GDRDMA" : "IB");
        else if (startsWithAny(route, {"SHM", "direct shared memory"}))
            m_run.transports.insert("SHM");
    }

    std::vector<NodeId> addGpus()
    {
        std::set<int> devices;
        std::set<std::string_view> addresses;
        for (const auto& [key, rank] : m_run.localRanks) {
            devices.insert(rank.device);
            addresses.insert(rank.address);
        }
        // A launcher that gives each rank its own GPU makes all of them device 0.
        const bool numbered = devices.size() == m_run.localRanks.size();
        const bool distinct = addresses.size() == m_run.localRanks.size();
        std::vector<NodeId> gpus;
        for (const auto& [key, rank] : m_run.localRanks) {
            const bool amd = containsAny(rank.model, {"AMD", "Radeon", "Instinct", "Vega"}) || rank.model.empty();
            Node& node = gpu(numbered ? rank.device : static_cast<int>(gpus.size()),
                             amd ? GpuVendor::Amd : GpuVendor::Nvidia, rank.line);
            node.model = rank.model;
            if (!numbered)
                node.index.reset();
            // Older versions print the bus alone. Machines with several PCI domains repeat their bus numbers.
            if (distinct && !rank.address.starts_with("0x"))
                node.pci = parseLooseAddress(rank.address);
            else if (distinct && addresses.size() > 1)
                node.pci = parseLooseAddress(fmt::format("{}:0", rank.address));
            gpus.push_back(node.id);
        }
        return gpus;
    }

    Measurement describeRun(TestKind test)
    {
        Measurement run = resultOf({.test = test, .engine = CopyEngine::Library, .participants = addGpus()});
        if (m_run.ranks > 0) {
            run.facts.set(fact::ranks, static_cast<std::int64_t>(m_run.ranks));
            run.facts.set(fact::hosts, std::ssize(m_run.hosts));
        }
        for (const char* slowestFirst : {"Socket", "IB/GDRDMA", "IB", "SHM"}) {
            // GPUDirect is often used in one direction only, so any use of it counts.
            if (m_run.transports.contains(slowestFirst)) {
                run.facts.set(fact::transport, slowestFirst);
                break;
            }
        }
        return run;
    }

    std::optional<TestKind> collective(std::size_t line)
    {
        const PastedCommand* command = commandOf("_perf");
        if (!m_run.test && command)
            m_run.test = collectiveNamedIn(command->text);
        if (m_run.unknownProgram
            || (command && !m_run.test && containsAny(command->text, {"hypercube", "alltoallv"}))) {
            const bool failed
                = m_run.failure || m_run.outOfBounds || std::ranges::any_of(m_run.table.rows(), &NcclRow::wrong);
            note(failed ? NoticeKind::Incomplete : NoticeKind::Skipped,
                 failed ? "a run of nccl-tests failed, in a collective that Lanemap does not know"
                        : "Lanemap does not know this run's collective.",
                 line);
            return std::nullopt;
        }
        if (m_run.test)
            return m_run.test;
        const auto fastest = std::ranges::max_element(m_run.table.rows(), {}, &NcclRow::algorithmRate);
        const TestKind test = m_run.table.rows().empty() ? TestKind::AllReduce : guessCollective(*fastest, m_run.ranks);
        if (!m_run.table.rows().empty() || m_run.failure || m_run.outOfBounds)
            note(NoticeKind::Assumed, fmt::format("The collective is not named; it is taken for {}.", nameOf(test)),
                 line);
        return test;
    }

    void addResults(const Measurement& run)
    {
        const auto add = [&](std::size_t line) -> Measurement& {
            Measurement& result = measure(run, line);
            result.facts = run.facts;
            return result;
        };
        const std::size_t ranks = m_run.ranks;
        if (ranks == 1 && m_run.failure && m_run.failure->status == Status::Timeout)
            m_run.failure = {"it printed no result on its one GPU, where no link is involved", FailureCause::Setup,
                             m_run.failure->line};
        if (ranks == 1 && (!m_run.table.rows().empty() || !m_run.failure)) {
            Measurement& result = add(m_run.table.rows().empty() ? reading(0).line : m_run.table.rows().back().line);
            result.status = Status::Skipped;
            result.reason = "it ran on one GPU, so its figures cross no link";
            result.facts.set(choice::skipCause, SkipCause::Unsupported);
        }
        constexpr double printedPrecision = 0.011;
        bool corrupt = false;
        for (const NcclRow& row : m_run.table.rows()) {
            if (ranks == 1 && !row.wrong)
                continue;
            // Two decimals say little of small messages, but size and time give the same figure with more.
            const double exact
                = row.microseconds > 0 ? static_cast<double>(row.bytes.count) / row.microseconds / 1e3 : 0;
            const double rate = row.busRate < 1 && ranks > 1 ? exact * busFactorOf(run.test, ranks) : row.busRate;
            if (rate <= 0 && !row.wrong && row.failedCell.empty())
                continue;
            Measurement& result = add(row.line);
            result.bytes = row.bytes;
            if (row.variant != m_run.table.rows().front().variant)
                result.run = fmt::format("{}, line {}", row.variant,
                                         document().sourceAt(m_run.table.rows().front().line).line);
            if (row.wrong) {
                wrongData("the benchmark found wrong values in the result", row.line).mark(result);
            } else if (!row.failedCell.empty()) {
                missingFigure(row.failedCell, row.line).mark(result);
            } else {
                result.rate
                    = Rate::fromGbPerSecond(std::abs(rate - row.busRate) <= printedPrecision ? rate : row.busRate);
            }
            corrupt = corrupt || row.wrong;
        }
        if (m_run.outOfBounds && !corrupt)
            wrongData("the benchmark found values out of bounds in the result", 0).mark(add(*m_run.outOfBounds));
        if (m_run.failure)
            m_run.failure->mark(add(m_run.failure->line));
    }

    void complete() override
    {
        if (isOpen()) {
            const std::size_t line = reading(0).line;
            if (m_run.hosts.size() > 1) {
                machine().name = m_run.firstHost;
                for (const std::string_view host : m_run.hosts) {
                    if (host != m_run.firstHost && furtherHosts.size() < importedOutputLimit / 2)
                        furtherHosts.emplace(host, line);
                }
            }
            m_run.table.finish();
            for (const std::size_t row : m_run.table.badRows())
                noteBadRow(row);
            if (const auto test = collective(line))
                addResults(describeRun(*test));
            if (m_run.ranks == 1 && m_run.table.rows().empty() && !m_run.failure)
                note(NoticeKind::Incomplete,
                     "a run of nccl-tests printed no result, and on its one GPU it would have crossed no link", line);
            else if (m_run.started && m_run.table.rows().empty() && !m_run.failure && !m_run.outOfBounds)
                note(NoticeKind::Incomplete,
                     "a run of nccl-tests printed no result: either the text is cut off, or it hung at the first "
                     "collective, "
                     "which ACS or the IOMMU usually causes",
                     line);
        }
        m_run = {};
    }

    NcclRun m_run;
};

} // namespace

std::vector<ReaderOutput> readNcclTests(Document& document)
{
    NcclTestsScanner scanner(document);
    std::vector<ReaderOutput> readings
        = scanner.scan({"busbw", "minBytes", "Out of bounds values", " float ", " half ", " bfloat16 "});
    for (const auto& [host, line] : scanner.furtherHosts)
        readings.emplace_back(ReaderOutput{.line = line}).snapshot.machine.name = host;
    return readings;
}

} // namespace lanemap
