// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/perftest_log.h"
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// The host that a client's command names: its one word that is no option, and no option's value.
std::string serverNamedBy(const PastedCommand* command)
{
    if (!command)
        return {};
    const std::vector<std::string_view> words = splitWords(command->text);
    auto word = std::ranges::find_if(
        words, [](std::string_view one) { return contains(one, "ib_") && containsAny(one, {"_bw", "_lat"}); });
    for (bool isValue = true; word != words.end() && word->find_first_of("&|;><") == std::string_view::npos; ++word) {
        if (!isValue && !word->starts_with('-') && !parseFigure(*word))
            return std::string(*word);
        constexpr std::string_view optionsWithValue = "cdDfIilLmnopqQrsStTuwxyAM";
        isValue = (word->size() == 2 && word->front() == '-' && contains(optionsWithValue, word->substr(1)))
            || *word == "--ib-dev" || *word == "--connection" || *word == "--size" || *word == "--use_cuda_bus_id";
    }
    return {};
}

bool answers(const PerftestLog& first, const PerftestLog& second)
{
    return !first.remoteQueues.empty() && second.localQueues.contains(*first.remoteQueues.begin());
}

/// Turns the log of a test's client, of its server, or both, into a reading.
class PerftestPair : public OutputScanner {
public:
    explicit PerftestPair(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

    void add(const PerftestLog& first, const PerftestLog* second)
    {
        const bool firstServes = first.waited || (!first.sends && !first.linkType.empty());
        const PerftestLog* client = firstServes ? second : &first;
        const PerftestLog* server = firstServes ? &first : second;
        // Where both are pasted, this machine is the client's.
        const PerftestLog& own = client ? *client : first;
        const PerftestLog* other = client ? server : nullptr;
        reading(own.line);
        if (const auto test = testOf(own))
            addResults(withEnds(*test, own, other, client != nullptr), own, other);
        close();
    }

private:
    std::size_t take(std::size_t /*line*/, std::string_view /*text*/) override { return 0; }

    std::optional<TestCase> testOf(const PerftestLog& log)
    {
        const std::string name = toLower(log.banner.empty() && log.command ? log.command->text : log.banner);
        if (containsAny(name, {"ib_atomic", "atomic "})) {
            note(NoticeKind::Skipped, "Lanemap has no test of atomic operations.", log.line);
            return std::nullopt;
        }
        TestCase test{.test = TestKind::RdmaWrite, .engine = CopyEngine::Verbs};
        if (contains(name, "_read"))
            test.test = TestKind::RdmaRead;
        else if (name.starts_with("send") || contains(name, "ib_send"))
            test.test = TestKind::RdmaSend;
        else if (name.empty())
            note(NoticeKind::Assumed, "perftest's banner is missing; the test is taken for a one-way RDMA write.",
                 log.line);
        test.duplex = contains(name, "bidirectional") || (log.command && log.command->has("-b"));
        test.roundTrip = containsAny(name, {"latency", "_lat"}) || (!log.rows.empty() && log.rows.front().latency);
        return test;
    }

    static std::optional<int> gpuNumberOf(const PerftestLog& log)
    {
        const auto option = log.command ? log.command->option({"--use_cuda", "--use_rocm"}) : std::nullopt;
        return log.gpu ? log.gpu : parseInt(option.value_or(""));
    }

    NodeId gpuOf(const PerftestLog& log)
    {
        std::optional<int> number = gpuNumberOf(log);
        if (!number)
            return {};
        // The two ends have a command each, so the numbers are translated here.
        if (log.command && log.command->visibleDevices) {
            const std::vector<int>& visible = *log.command->visibleDevices;
            if (*number < 0 || *number >= std::ssize(visible))
                return {};
            number = visible[static_cast<std::size_t>(*number)];
            reading(log.line).numbering = GpuNumbering::Tool;
        }
        const bool rocm = log.rocm || (log.command && contains(log.command->text, "--use_rocm"));
        return gpu(*number, rocm ? GpuVendor::Amd : GpuVendor::Nvidia, log.line).id;
    }

    NodeId adapterOf(const PerftestLog& log, bool local)
    {
        const auto option = log.command ? log.command->option({"-d", "--ib-dev"}) : std::nullopt;
        NodeId id(log.device.empty() ? option.value_or("") : std::string(log.device));
        Machine& machine = reading(log.line).snapshot.machine;
        if (id.text().starts_with("gpu") || id.text().starts_with('$'))
            return {};
        if (local && !id.empty() && !machine.findNode(id))
            machine.addNode({.id = id, .kind = NodeKind::Hca, .source = document().sourceAt(log.line)});
        return id;
    }

    /// Empty where both ends are on this machine.
    static std::string farHostOf(const PerftestLog& own, const PerftestLog* other)
    {
        std::string named = serverNamedBy(own.command);
        const std::string here = own.command ? own.command->host : "";
        const std::string there = other && other->command ? other->command->host : "";
        const bool samePort = !own.localPort.empty() && own.localPort == own.remotePort;
        if (samePort || answers(own, own) || named == "localhost" || named == "::1" || named.starts_with("127.")
            || (!here.empty() && (named == here || there == here)))
            return {};
        if (!there.empty())
            return there;
        return named.empty() ? "peer" : named;
    }

    Measurement withEnds(const TestCase& test, const PerftestLog& own, const PerftestLog* other, bool ownIsClient)
    {
        Measurement result = resultOf(test);
        const bool loopback = !own.localPort.empty() && own.localPort == own.remotePort;
        const std::string farHost = farHostOf(own, other);
        const bool outward = ownIsClient != (test.test == TestKind::RdmaRead);
        (outward ? result.from : result.to) = gpuOf(own);
        (outward ? result.toHost : result.fromHost) = farHost;
        if (other && farHost.empty())
            (outward ? result.to : result.from) = gpuOf(*other);

        const NodeId near = adapterOf(own, true);
        const NodeId far = other ? adapterOf(*other, farHost.empty()) : NodeId(loopback ? near.text() : "");
        if (!near.empty() && !far.empty())
            result.via = outward ? std::vector{near, far} : std::vector{far, near};
        else if (!near.empty())
            result.via = {near};

        for (const auto& [log, key] : {std::pair(&own, outward ? choice::fromMemory : choice::toMemory),
                                       std::pair(other, outward ? choice::toMemory : choice::fromMemory)}) {
            if (log
                && (log->usesGpu || (log->command && containsAny(log->command->text, {"--use_cuda", "--use_rocm"}))))
                result.facts.set(key, MemoryKind::Gpu);
            else if (log && log->command)
                result.facts.set(key, MemoryKind::Host);
        }
        if (!own.linkType.empty())
            result.facts.set(fact::linkLayer, own.linkType == "IB" ? "infiniband" : toLower(own.linkType));
        if (own.queuePairs)
            result.facts.set(fact::queuePairs, *own.queuePairs);
        if (own.command)
            result.facts.set(fact::command, own.command->text);
        return result;
    }

    void addResults(const Measurement& pattern, const PerftestLog& own, const PerftestLog* other)
    {
        const auto add = [&](std::size_t line) -> Measurement& {
            Measurement& result = measure(pattern, line);
            result.facts = pattern.facts;
            return result;
        };
        const PerftestLog& table = other && other->rows.size() > own.rows.size() ? *other : own;
        for (const PerftestLog::Row& row : table.rows) {
            Measurement& result = add(row.line);
            result.bytes = row.bytes;
            result.latency = row.latency;
            if (row.rate)
                result.rate = pattern.duplex ? *row.rate / 2 : *row.rate;
        }
        if (table.cutRow)
            note(NoticeKind::Skipped, "A row is cut off, so it was left out.", *table.cutRow);
        std::optional<RunFailure> failure = own.failure;
        if (other && other->failure)
            keepCause(failure, *other->failure);
        if (failure && failure->cause == FailureCause::Registration) {
            const bool gpuMemory = pattern.facts.get(choice::fromMemory) == MemoryKind::Gpu
                || pattern.facts.get(choice::toMemory) == MemoryKind::Gpu;
            failure->reason = gpuMemory ? "the HCA could not register GPU memory, which GPUDirect RDMA needs"
                                        : "the HCA could not register the memory";
        }
        if (failure)
            failure->mark(add(failure->line));
        else if (table.rows.empty())
            note(NoticeKind::Incomplete, "a run of perftest printed no result: either it hung, or the text is cut off",
                 own.line);
    }
};

} // namespace

std::vector<ReaderOutput> readPerftest(Document& document)
{
    const std::vector<PerftestLog> logs = takePerftestLogs(document);
    PerftestPair pairs(document);
    for (std::size_t index = 0; index < logs.size(); ++index) {
        const PerftestLog& first = logs[index];
        const PerftestLog* next = index + 1 < logs.size() ? &logs[index + 1] : nullptr;
        // Two that write to one terminal leave the first with no more than its banner.
        const bool interleaved = next && first.localQueues.empty() && first.rows.empty() && answers(*next, *next);
        const bool paired = interleaved || (next && answers(first, *next));
        if (paired || !first.banner.empty() || !first.rows.empty() || first.failure)
            pairs.add(first, paired ? next : nullptr);
        index += paired ? 1 : 0;
    }
    return pairs.readings();
}

} // namespace lanemap
