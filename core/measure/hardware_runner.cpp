// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/sysfs.h"
#include "measure/flows.h"
#include "measure/gpu/gpu_engine.h"
#include "measure/host/host_load.h"
#include "measure/host/memory_runner.h"
#include "measure/plan_request.h"
#include "measure/rdma/rdma.h"
#include "measure/route_watch.h"
#include "model/fabric_facts.h"
#include "vendor/hip/hip_environment.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Tests of one group go to their engine in one call.
enum class EngineGroup { Memory, Rdma, Nvidia, Amd };

class HardwareRunner final : public Runner {
public:
    HardwareRunner(const Machine& machine, const RunOptions& options)
        : m_machine(machine),
          m_force(options.force),
          m_monitor(machine),
          m_gpus(machine),
          m_memory(makeMemoryRunner(machine)),
          m_rdma(makeRdmaRunner(machine, options.rdma, std::bind_front(&GpuEngine::allocate, &m_gpus), options.force))
    {
    }

    void prepare(const std::vector<TestCase>& tests, std::stop_token stop) override
    {
        // Even an idle context costs a GPU's owner memory, so a busy one is never started.
        std::vector<TestCase> startable = tests;
        const UserLookup usersOf = lookUpUsersOnce();
        std::erase_if(startable, [&](const TestCase& test) {
            return std::ranges::any_of(gpusOf(m_machine, test),
                                       [&](auto& gpu) { return whyBusy(gpu, usersOf).has_value(); });
        });
        m_gpus.prepare(startable);
        m_memory->prepare(tests, stop);
        measureMemoryWhileGpusStart(tests, stop);
        // A GPU that crashed or hung while starting in the background would be taken for the test then running.
        m_gpus.awaitStarts();
        std::erase_if(startable, [](const TestCase& test) { return !isRdma(test.test); });
        if (!startable.empty())
            m_rdma->prepare(startable, stop);
    }

    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override
    {
        std::vector<Measurement> results(together.size());
        std::map<EngineGroup, std::vector<std::size_t>> groups;
        std::vector<TestCase> admitted = together;
        const UserLookup usersBefore = lookUpUsersOnce();
        for (std::size_t index = 0; index < together.size(); ++index) {
            if (const auto refusal = admit(admitted[index], usersBefore))
                results[index] = refusal->resultFor(together[index]);
            else
                groups[groupOf(admitted[index])].push_back(index);
        }
        for (const auto& [group, positions] : groups) {
            std::vector<TestCase> tests;
            for (const std::size_t position : positions)
                tests.push_back(admitted[position]);
            std::vector<Measurement> measured
                = group == EngineGroup::Memory ? runMemory(tests, stop) : runWatched(group, tests, usersBefore, stop);
            if (measured.size() != tests.size())
                return {};
            for (std::size_t index = 0; index < tests.size(); ++index)
                results[positions[index]] = std::move(measured[index]);
        }
        return results;
    }

    void release() override
    {
        m_measuredEarly.clear();
        m_rdma->release();
        m_memory->release();
        m_gpus.release();
    }

private:
    /// Starting a GPU is mostly waiting. A figure that it disturbed all the same is dropped, and taken in its turn.
    void measureMemoryWhileGpusStart(const std::vector<TestCase>& tests, const std::stop_token& stop)
    {
        m_measuredEarly.clear();
        for (const TestCase& test : tests) {
            if (test.test != TestKind::Memory || test.bytes || !m_gpus.isStarting())
                continue;
            for (Measurement& result : m_memory->run({test}, stop)) {
                if (!result.contended)
                    m_measuredEarly.emplace(cellKey(test), std::move(result));
            }
        }
    }

    std::vector<Measurement> runMemory(const std::vector<TestCase>& tests, const std::stop_token& stop)
    {
        if (tests.size() == 1 && !tests.front().bytes) {
            if (auto early = m_measuredEarly.extract(cellKey(tests.front())))
                return {std::move(early.mapped())};
        }
        return m_memory->run(tests, stop);
    }

    /// Asks about each GPU at most once, since a batch's tests share their neighbours.
    UserLookup lookUpUsersOnce()
    {
        return [this, known = std::map<NodeId, std::vector<std::string>>()](const NodeId& gpu) mutable {
            if (!known.contains(gpu))
                known[gpu] = m_monitor.otherUsers(gpu, m_gpus.holds(gpu));
            return known[gpu];
        };
    }

    std::optional<Refusal> whyBusy(const NodeId& gpu, const UserLookup& usersOf)
    {
        const std::vector<std::string> users = m_force ? std::vector<std::string>() : usersOf(gpu);
        if (users.empty())
            return std::nullopt;
        // Another job's GPU is expected to be busy, and is no reason to withhold the verdict on ours.
        if (auto hidden = m_gpus.whyHidden(gpu))
            return hidden;
        return Refusal(SkipCause::Busy,
                       fmt::format("{} is in use by {}", displayNames(m_machine, {gpu}), joinProse(users)));
    }

    /// Why the test cannot run. A test of many GPUs goes on without those that are not ours, and lists the rest.
    std::optional<Refusal> admit(TestCase& test, const UserLookup& usersOf)
    {
        if (isImportedOnly(test.test) || (!isLocal(test) && !isRdma(test.test)))
            return Refusal(SkipCause::Unsupported, "this test can only be imported");
        const std::vector<NodeId> gpus = gpusOf(m_machine, test);
        std::size_t remaining = gpus.size();
        for (const NodeId& gpu : gpus) {
            std::optional<Refusal> refusal = whyBusy(gpu, usersOf);
            if (!refusal)
                refusal = m_gpus.whyUnusable(gpu);
            if (!refusal)
                continue;
            const bool dispensable = gpu != test.from && gpu != test.to && refusal->cause() == SkipCause::Hidden;
            if (!dispensable || --remaining < 2)
                return refusal;
            std::erase(test.participants, gpu);
            if (test.driver == gpu)
                test.driver = test.participants.front();
        }
        return std::nullopt;
    }

    EngineGroup groupOf(const TestCase& test) const
    {
        if (test.test == TestKind::Memory)
            return EngineGroup::Memory;
        if (isRdma(test.test))
            return EngineGroup::Rdma;
        const std::vector<NodeId> gpus = gpusOf(m_machine, test);
        const bool amd = !gpus.empty() && m_machine.node(gpus.front()).vendor == GpuVendor::Amd;
        return amd ? EngineGroup::Amd : EngineGroup::Nvidia;
    }

    std::vector<Measurement> runWatched(EngineGroup group, const std::vector<TestCase>& tests,
                                        const UserLookup& usersBefore, const std::stop_token& stop)
    {
        std::vector<RouteWatch> watches;
        for (const TestCase& test : tests)
            watches.emplace_back(m_machine, m_monitor, test, usersBefore);
        const auto sampleLinks = [&] { std::ranges::for_each(watches, &RouteWatch::sampleLinks); };
        const HostLoadWatch load(liveRoot());
        std::vector<Measurement> results
            = group == EngineGroup::Rdma ? m_rdma->run(tests, stop) : m_gpus.run(tests, {stop, sampleLinks});
        const auto busy = load.finish();
        const UserLookup usersAfter = lookUpUsersOnce();
        for (std::size_t index = 0; index < results.size(); ++index) {
            Measurement& result = results[index];
            watches[index].finish(result, usersAfter);
            if (result.status == Status::Skipped)
                continue;
            result.facts.set(fact::secondsIntoRun, Seconds(std::chrono::steady_clock::now() - m_started).count());
            if (busy && isHostCopy(result.test))
                result.facts.set(fact::hostBusy, *busy);
        }
        return results;
    }

    const Machine& m_machine;
    bool m_force;
    LiveMonitor m_monitor;
    GpuEngine m_gpus;
    std::unique_ptr<Runner> m_memory;
    std::unique_ptr<Runner> m_rdma;
    std::map<std::string, Measurement> m_measuredEarly; ///< by cell
    std::chrono::steady_clock::time_point m_started = std::chrono::steady_clock::now();
};

} // namespace

std::unique_ptr<Runner> makeHardwareRunner(const Machine& machine, const RunOptions& options)
{
    prepareHipEnvironment();
    return std::make_unique<HardwareRunner>(machine, options);
}

} // namespace lanemap
