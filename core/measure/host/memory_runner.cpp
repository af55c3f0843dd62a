// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/host/memory_runner.h"

#include "measure/host/affinity.h"
#include "measure/host/host_buffer.h"
#include "measure/host/test_data.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <limits>
#include <thread>

namespace lanemap {
namespace {

constexpr std::size_t mostCopyThreads = 32;
constexpr std::size_t copyPasses = 5;
constexpr std::size_t cacheLine = 64;

Seconds timeOn(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// What one thread saw.
struct CopyLog {
    std::array<Seconds, copyPasses> start{};
    std::array<Seconds, copyPasses> end{};
    std::array<Seconds, copyPasses> onCpu{};
    bool bound = false;
    bool intact = false;
};

/// Spins, because waking from a futex would take a good part of a pass.
class StartingLine {
public:
    explicit StartingLine(std::size_t threads) : m_threads(threads) {}

    void await(std::size_t round)
    {
        for (++m_arrivals; m_arrivals < (round + 1) * m_threads;)
            std::this_thread::yield();
    }

private:
    std::size_t m_threads;
    std::atomic<std::size_t> m_arrivals = 0;
};

CopyLog copyShare(int cpu, std::span<std::byte> source, std::span<std::byte> destination, StartingLine& line)
{
    const ThreadBinding binding({&cpu, 1});
    CopyLog log{.bound = binding.bound()};
    std::uint64_t seed = 0;
    for (std::size_t pass = 0; pass < copyPasses; ++pass) {
        // Rewriting the source drives it out of the caches, however large they are.
        seed = freshSeed();
        fillTestData(source, seed);
        line.await(2 * pass);
        log.start.at(pass) = timeOn(CLOCK_MONOTONIC);
        const Seconds cpuBefore = timeOn(CLOCK_THREAD_CPUTIME_ID);
        copyPastCaches(source, destination);
        log.onCpu.at(pass) = timeOn(CLOCK_THREAD_CPUTIME_ID) - cpuBefore;
        log.end.at(pass) = timeOn(CLOCK_MONOTONIC);
        line.await(2 * pass + 1);
    }
    log.intact = !firstWrongByte(destination, seed);
    return log;
}

Measurement summariseCopy(const TestCase& test, Bytes size, const std::vector<CopyLog>& logs)
{
    if (!std::ranges::all_of(logs, &CopyLog::bound))
        throw PlacementError("the system does not let threads be bound to CPUs");
    if (!std::ranges::all_of(logs, &CopyLog::intact))
        return resultOf(test, Status::Corrupt, "the copy differs from its source");

    std::array<Rate, copyPasses> rates;
    std::size_t disturbed = 0;
    for (std::size_t pass = 0; pass < copyPasses; ++pass) {
        Seconds start = Seconds::max();
        Seconds end{};
        Seconds longestOnCpu{};
        for (const CopyLog& log : logs) {
            start = std::min(start, log.start.at(pass));
            end = std::max(end, log.end.at(pass));
            longestOnCpu = std::max(longestOnCpu, log.onCpu.at(pass));
        }
        rates.at(pass) = size / (end - start);
        if (longestOnCpu < (end - start) * 0.8 && end - start - longestOnCpu > std::chrono::microseconds(100))
            ++disturbed;
    }
    std::ranges::sort(rates);

    Measurement result = resultOf(test);
    result.bytes = size;
    result.rate = rates[copyPasses / 2];
    result.spread = (rates.back() - rates.front()) / *result.rate;
    result.facts.set(fact::threads, std::ssize(logs));
    result.contended = disturbed > copyPasses / 2;
    if (result.contended)
        result.facts.set(fact::contendedBy, "other work on the same CPUs");
    return result;
}

class MemoryRunner : public Runner {
public:
    explicit MemoryRunner(const Machine& machine) : m_machine(machine) {}

    /// Clears the pages while the GPUs start.
    void prepare(const std::vector<TestCase>& tests, std::stop_token stop) override
    {
        for (const TestCase& test : tests) {
            try {
                if (test.test == TestKind::Memory && !stop.stop_requested())
                    setUp(test);
            } catch (const Error&) {
                continue; // the test itself will say why
            }
        }
    }

    /// One after another: each test wants all of a node's CPUs.
    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override
    {
        std::vector<Measurement> results;
        for (const TestCase& test : together) {
            if (stop.stop_requested())
                return {};
            try {
                results.push_back(measure(test));
            } catch (const PlacementError& error) {
                results.push_back(resultOf(test, Status::Skipped, error.what()));
                results.back().facts.set(choice::skipCause, SkipCause::Unsupported);
            } catch (const Error& error) {
                results.push_back(resultOf(test, Status::Failed, error.what()));
                results.back().facts.set(choice::failureCause, FailureCause::Setup);
            }
        }
        return results;
    }

    void release() override { m_buffers.clear(); }

private:
    int indexOf(const NodeId& id) const
    {
        const Node& node = m_machine.node(id);
        if (node.kind != NodeKind::Numa || !node.index)
            throw Error(id.text() + " is not a NUMA node");
        return *node.index;
    }

    const std::vector<int>& coresOf(int node)
    {
        if (!m_cores.contains(node)) {
            // Some cores are left to the rest of the system, since one displaced thread holds up a whole pass.
            const std::vector<int> cores = spreadOverCores(usableCpusOf(node), std::numeric_limits<std::size_t>::max());
            m_cores[node] = spreadOverCores(cores, std::min(cores.size() - cores.size() / 4, mostCopyThreads));
        }
        return m_cores[node];
    }

    /// Buffers are kept between tests, since clearing fresh pages takes longer than the test itself.
    std::span<std::byte> buffer(int node, bool second, Bytes size)
    {
        auto& kept = m_buffers[{node, second}];
        if (!kept || kept->size() < size) {
            kept.reset();
            kept.emplace(size, node);
        }
        return kept->bytes().first(size.count);
    }

    struct Setup {
        std::vector<int> cpus;
        std::span<std::byte> source;
        std::span<std::byte> destination;
    };

    Setup setUp(const TestCase& test)
    {
        const int from = indexOf(test.from);
        const int to = indexOf(test.to);
        // With the threads at either end, the data crosses between the nodes once.
        std::vector<int> cpus = coresOf(to).empty() ? coresOf(from) : coresOf(to);
        if (cpus.empty()) {
            throw PlacementError(fmt::format("this job has no CPU on {}", displayNames(m_machine, devicesOf(test))));
        }
        const Bytes size = test.bytes.value_or(storesBypassCaches ? std::max(mebibytes(32), mebibytes(8 * cpus.size()))
                                                                  : mebibytes(512));
        cpus.resize(std::clamp<std::size_t>(size.count / kibibytes(256).count, 1, cpus.size()));
        return {cpus, buffer(from, false, size), buffer(to, from == to, size)};
    }

    Measurement measure(const TestCase& test)
    {
        const Setup setup = setUp(test);
        const std::vector<int>& cpus = setup.cpus;
        const Bytes size{setup.source.size()};
        const std::size_t share = size.count / cpus.size() / cacheLine * cacheLine;
        StartingLine line(cpus.size());
        std::vector<CopyLog> logs(cpus.size());
        std::vector<std::jthread> threads;
        for (std::size_t index = 0; index < cpus.size(); ++index) {
            threads.emplace_back([&, index] {
                const std::size_t start = index * share;
                const std::size_t length = index + 1 == cpus.size() ? size.count - start : share;
                logs[index] = copyShare(cpus[index], setup.source.subspan(start, length),
                                        setup.destination.subspan(start, length), line);
            });
        }
        threads.clear();
        return summariseCopy(test, size, logs);
    }

    const Machine& m_machine;
    std::map<int, std::vector<int>> m_cores;
    std::map<std::pair<int, bool>, std::optional<HostBuffer>> m_buffers;
};

} // namespace

std::unique_ptr<Runner> makeMemoryRunner(const Machine& machine)
{
    return std::make_unique<MemoryRunner>(machine);
}

} // namespace lanemap
