// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/pair_batches.h"

#include "measure/refusal.h"
#include "model/route.h"
#include "probe/peer_link.h"
#include "simulate/fabric_traffic.h"
#include "workflow/time_limit.h"

#include <fmt/format.h>

#include <atomic>
#include <barrier>
#include <set>
#include <thread>

namespace lanemap {
namespace {

/// A host with a probe that knows its machine.
struct ProbedHost {
    ProbedHost(const std::string& source, const OpenOptions& options, const std::stop_token& stop)
        : probe(liveTarget(source), options, options.run), machine(probe.discover(false, stop).machine)
    {
        probe.measureOn(machine);
    }

    static ProbeTarget liveTarget(const std::string& source)
    {
        if (auto target = parseProbeTarget(source))
            return std::move(*target);
        throw Error("a test between two machines needs both to be live: local, ssh:// or slurm://");
    }

    ProbeClient probe;
    Machine machine;
};

/// One pair's part in a batch. It passes the barrier once in each step, whether it has a test there or not.
class PairTurn {
public:
    PairTurn(const HostPair& pair, const SurveyOptions& options, std::barrier<>& line, const std::stop_token& stop)
        : m_pair(pair),
          m_options(options),
          m_line(line),
          m_stop(stop),
          m_end(deadlineIn(options.nodeTimeout)),
          m_limit(std::nullopt, [this] { return m_stop.stop_requested() || deadlineIn({}) >= m_end.load(); })
    {
    }

    BatchResults run(const std::map<std::string, std::string>& sources, const std::set<std::size_t>& steps)
    {
        BatchResults results;
        std::string failure;
        try {
            measure(sources, steps, results);
        } catch (const std::exception& error) {
            failure = error.what();
        }
        m_line.arrive_and_drop();
        if (m_stop.stop_requested())
            return results;
        if (m_limit.token().stop_requested())
            failure = fmt::format("the two gave no answer within {:g} s", m_options.nodeTimeout.count());
        for (auto left = std::next(m_pair.tests.begin(), std::ssize(results)); left != m_pair.tests.end(); ++left)
            results.emplace_back(left->first, Refusal(SkipCause::Unavailable, failure).resultFor(left->second));
        return results;
    }

private:
    void measure(const std::map<std::string, std::string>& sources, const std::set<std::size_t>& steps,
                 BatchResults& results)
    {
        ProbedHost here(sources.at(m_pair.hosts[0]), m_options.open, m_limit.token());
        ProbedHost there(sources.at(m_pair.hosts[1]), m_options.open, m_limit.token());
        const auto runner
            = linkProbes(here.probe, there.probe, m_options.open.run.rdma, m_limit.token(), [this] { awaitOthers(); });
        for (const std::size_t step : steps) {
            m_waited = false;
            if (const auto test = m_pair.tests.find(step); test != m_pair.tests.end()) {
                auto outcome = runner->run({seenFromFirst(test->second, here.machine, there.machine)}, m_limit.token());
                if (outcome.empty())
                    return;
                results.emplace_back(step, seenFromOutside(std::move(outcome.front()), test->second));
            }
            awaitOthers();
        }
        // The next batch may need these hosts at once.
        here.probe.release();
        there.probe.release();
    }

    /// The time that the others take is not this pair's.
    void awaitOthers()
    {
        if (std::exchange(m_waited, true))
            return;
        const auto left = m_end.exchange(Deadline::max()) - deadlineIn({});
        m_line.arrive_and_wait();
        m_end = deadlineIn({}) + left;
    }

    /// The runner takes the first host for its own machine, which has no name. Each end uses the memory next to it.
    TestCase seenFromFirst(TestCase test, const Machine& first, const Machine& second) const
    {
        const auto memoryOf = [](const Machine& machine, const NodeId& hca) {
            return machine.findNode(hca) ? nearestNuma(machine, hca) : NodeId();
        };
        const bool outward = test.fromHost == m_pair.hosts[0];
        test.from = memoryOf(outward ? first : second, test.via.front());
        test.to = memoryOf(outward ? second : first, test.via.back());
        (outward ? test.fromHost : test.toHost).clear();
        return test;
    }

    Measurement seenFromOutside(Measurement result, const TestCase& asked) const
    {
        result.fromHost = asked.fromHost;
        result.toHost = asked.toHost;
        for (auto& [place, counters] : std::exchange(result.errorGrowth, {})) {
            const bool named = place.ends_with(" on " + m_pair.hosts[1]);
            result.errorGrowth[named ? place : fmt::format("{} on {}", place, m_pair.hosts[0])] = std::move(counters);
        }
        return result;
    }

    const HostPair& m_pair;
    const SurveyOptions& m_options;
    std::barrier<>& m_line;
    std::stop_token m_stop;
    bool m_waited = false; ///< in this step
    std::atomic<Deadline> m_end;
    TimeLimit m_limit;
};

} // namespace

BatchResults runBatchLive(const PairBatch& batch, const std::map<std::string, std::string>& sources,
                          const SurveyOptions& options, const std::function<void()>& pairEnded,
                          const std::stop_token& stop)
{
    std::set<std::size_t> steps;
    for (const HostPair& pair : batch.pairs) {
        for (const auto& [step, test] : pair.tests)
            steps.insert(step);
    }
    std::barrier<> line(std::ssize(batch.pairs));
    std::vector<BatchResults> byPair(batch.pairs.size());
    {
        std::vector<std::jthread> threads;
        threads.reserve(batch.pairs.size());
        for (std::size_t index = 0; index < batch.pairs.size(); ++index) {
            threads.emplace_back([&, index] {
                byPair[index] = PairTurn(batch.pairs[index], options, line, stop).run(sources, steps);
                pairEnded();
            });
        }
    }
    BatchResults results;
    for (BatchResults& own : byPair)
        std::ranges::move(own, std::back_inserter(results));
    return results;
}

BatchResults runBatchSimulated(const PairBatch& batch, FabricTraffic& traffic)
{
    std::map<std::size_t, std::vector<TestCase>> steps;
    for (const HostPair& pair : batch.pairs) {
        for (const auto& [step, test] : pair.tests)
            steps[step].push_back(test);
    }
    BatchResults results;
    for (const auto& [step, together] : steps) {
        for (Measurement& result : traffic.run(together))
            results.emplace_back(step, std::move(result));
    }
    return results;
}

} // namespace lanemap
