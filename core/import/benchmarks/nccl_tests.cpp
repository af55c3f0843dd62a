// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmarks.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace lanemap {
namespace {

struct NcclRow {
    std::size_t line = 0;
    Bytes bytes;
    std::string_view variant; ///< "float sum -1": one run can try several types, operations and roots
    bool reduces = false;
    bool rooted = false;
    double microseconds = 0;
    double algorithmRate = 0;
    double busRate = 0;
    bool wrong = false;
};

struct NcclRank {
    std::size_t line = 0;
    int device = 0;
    std::string_view address;
    std::string_view model;
};

struct NcclRun {
    std::optional<TestKind> test;
    bool unknownProgram = false;
    bool started = false; ///< its line of parameters was seen
    std::set<int> ranks;
    std::set<std::string_view> hosts;
    std::string_view firstHost;
    std::map<std::pair<int, std::string_view>, NcclRank> localRanks; ///< one for each GPU of the first host
    std::vector<std::string_view> headings;
    std::vector<NcclRow> rows;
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

class NcclTestsScanner : public OutputScanner {
public:
    explicit NcclTestsScanner(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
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
            if (!m_run.rows.empty())
                close();
            reading(line);
            m_run.started = true;
            m_run.headings = splitWords(body);
            return 1;
        }
        if (startsWithAny(body, {"nccl-tests version", "rccl-tests", "Using devices", "out-of-place"}))
            return 1;
        return isOpen() && (takeRow(line, text) || takeRemark(line, body)) ? 1 : 0;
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
        if (!m_run.rows.empty())
            close();
        reading(line);
        m_run.ranks.insert(*rank);
        m_run.hosts.insert(place.front());
        if (m_run.firstHost.empty())
            m_run.firstHost = place.front();
        const NcclRank entry{line, *device, rest.substr(0, bracket), trim(rest.substr(bracket + 1))};
        if (place.front() == m_run.firstHost)
            m_run.localRanks.emplace(std::pair(entry.device, entry.address), entry);
        return 1;
    }

    bool takeRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = splitWords(text);
        const auto bytes = parseUnsigned(words.front());
        if (m_run.headings.empty() || words.size() < 4 || !bytes || !parseUnsigned(words[1]) || parseFigure(words[2]))
            return false;
        const auto hasHeading = [&](std::string_view name) { return std::ranges::count(m_run.headings, name) > 0; };
        // Some versions leave the operation blank where there is none.
        const bool hasOperation = !parseFigure(words[3]);
        const std::size_t time = 3U + (hasOperation ? 1U : 0U) + (hasHeading("root") ? 1U : 0U);
        const auto figure
            = [&](std::size_t index) { return index < words.size() ? parseFigure(words[index]) : std::nullopt; };
        const auto microseconds = figure(time);
        const auto algorithmRate = figure(time + 1);
        const auto busRate = figure(time + 2);
        if (!microseconds || !algorithmRate || !busRate || words.size() < time + 4 || *microseconds < 1e-3) {
            note(NoticeKind::Skipped, "A row is cut off or has other text in it, so it was left out.", line);
            return true;
        }
        // Older versions print the largest rounding error here instead, which is no fault.
        const bool wrong = hasHeading("#wrong") && (figure(time + 3) > 0.0 || figure(time + 7) > 0.0);
        if (*bytes > 0) {
            m_run.rows.push_back({line, Bytes{*bytes}, trim(std::string_view(words[2].data(), words[time].data())),
                                  hasOperation && words[3] != "none", hasHeading("root") && words[time - 1] != "-1",
                                  *microseconds, *algorithmRate, *busRate, wrong});
        }
        return true;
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
        } else if (containsAny(text, {"Test NCCL failure", "Test CUDA failure", "Test HIP failure"})) {
            keepCause(m_run.failure, {std::string(text.substr(text.find("Test "))), FailureCause::Setup, line});
        } else if (text.starts_with("Out of bounds values")) {
            m_run.outOfBounds = contains(text, "FAILED") ? std::optional(line) : std::nullopt;
        } else if (const auto route = textAfterMarker(text, " via "); route && contains(text, "NCCL INFO")) {
            takeTransport(*route, document().endsWithin(line));
        } else {
            return text.empty() || containsAny(text, {"NCCL INFO", "NCCL WARN", "Test failure"})
                || startsWithAny(text,
                                 {"(B)", "Avg bus bandwidth", "Errors with asterisks", "Collective test concluded"});
        }
        return true;
    }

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
        if (!m_run.ranks.empty()) {
            run.facts.set(fact::ranks, std::ssize(m_run.ranks));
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
            note(NoticeKind::Skipped, "Lanemap does not know this run's collective.", line);
            return std::nullopt;
        }
        if (m_run.test)
            return m_run.test;
        const auto fastest = std::ranges::max_element(m_run.rows, {}, &NcclRow::algorithmRate);
        const TestKind test = m_run.rows.empty() ? TestKind::AllReduce : guessCollective(*fastest, m_run.ranks.size());
        if (!m_run.rows.empty() || m_run.failure)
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
        const std::size_t ranks = m_run.ranks.size();
        if (ranks == 1 && !m_run.rows.empty()) {
            Measurement& result = add(m_run.rows.back().line);
            result.status = Status::Skipped;
            result.reason = "it ran on one GPU, so its figures cross no link";
            result.facts.set(choice::skipCause, SkipCause::Unsupported);
            return;
        }
        const auto squeezed = [](std::string_view text) {
            const std::vector<std::string_view> words = splitWords(text);
            return join({words.begin(), words.end()}, " ");
        };
        constexpr double printedPrecision = 0.011;
        bool corrupt = false;
        for (const NcclRow& row : m_run.rows) {
            // Two decimals say little of small messages, but size and time give the same figure with more.
            const double exact = static_cast<double>(row.bytes.count) / row.microseconds / 1e3;
            const double rate = row.busRate < 1 && ranks > 1 ? exact * busFactorOf(run.test, ranks) : row.busRate;
            if (rate <= 0 && !row.wrong)
                continue;
            Measurement& result = add(row.line);
            result.bytes = row.bytes;
            if (const std::string variant = squeezed(row.variant); variant != squeezed(m_run.rows.front().variant))
                result.run = fmt::format("{}, line {}", variant, document().sourceAt(m_run.rows.front().line).line);
            if (row.wrong) {
                result.status = Status::Corrupt;
                result.reason = "the benchmark found wrong values in the result";
            } else {
                result.rate = Rate::fromGbPerSecond(std::abs(rate - row.busRate) <= printedPrecision ? rate : row.busRate);
            }
            corrupt = corrupt || row.wrong;
        }
        if (m_run.outOfBounds && !corrupt) {
            Measurement& result = add(*m_run.outOfBounds);
            result.status = Status::Corrupt;
            result.reason = "the benchmark found values out of bounds in the result";
        }
        if (m_run.failure)
            m_run.failure->mark(add(m_run.failure->line));
    }

    void complete() override
    {
        if (isOpen()) {
            const std::size_t line = reading(0).line;
            if (const auto test = collective(line))
                addResults(describeRun(*test));
            if (m_run.rows.empty() && !m_run.failure)
                note(NoticeKind::Skipped, "The run has no results: it hung, or the text is cut off.", line);
        }
        m_run = {};
    }

    NcclRun m_run;
};

} // namespace

std::vector<ReaderOutput> readNcclTests(Document& document)
{
    return NcclTestsScanner(document).scan({"busbw", "minBytes"});
}

} // namespace lanemap
