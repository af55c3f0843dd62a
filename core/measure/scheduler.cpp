// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/scheduler.h"

#include "hardware/expected_rate.h"
#include "measure/batches.h"
#include "measure/flows.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using Results = std::vector<Measurement>;

/// Beside other tests, a result under this share of the typical rate is taken again even if it is in range.
constexpr double trustedShare = 0.9;

bool brokeOff(const Measurement& result)
{
    return result.status == Status::Failed || result.status == Status::Timeout;
}

/// Others only ever slow a copy, so the faster figure is the truer one. Damage outweighs any figure.
Measurement truerOf(Measurement first, const Measurement& second)
{
    if (first.status == Status::Corrupt || second.status == Status::Skipped)
        return first;
    const bool replace = second.status != Status::Ok || second.rate > first.rate;
    Measurement kept = replace ? second : first;
    for (const auto& [where, counters] : (replace ? first : second).errorGrowth) {
        for (const auto& [name, growth] : counters)
            kept.errorGrowth[where][name] += growth;
    }
    if (const auto peak = std::max(first.facts.get(fact::peakRate), second.facts.get(fact::peakRate));
        peak && kept.rate)
        kept.facts.set(fact::peakRate, *peak);
    return kept;
}

class PlanRun {
public:
    PlanRun(const Machine& machine, Runner& runner, const PlanObserver& observer, std::stop_token stop)
        : m_machine(machine), m_runner(runner), m_observer(observer), m_stop(std::move(stop))
    {
    }

    bool run(const Plan& plan, Scheduling scheduling)
    {
        m_progress.total = plan.size();
        if (plan.empty() || m_stop.stop_requested())
            return plan.empty();
        announce("starting");
        m_runner.prepare(plan, m_stop);
        const std::vector<Batch> batches = makeBatches(m_machine, plan, scheduling);
        const auto started = std::chrono::steady_clock::now();
        for (std::size_t index = 0; index < batches.size() && !m_stop.stop_requested(); ++index) {
            const Batch& batch = batches[index];
            if (index > 2) {
                const Seconds spent = std::chrono::steady_clock::now() - started;
                m_progress.timeLeft = spent * static_cast<double>(batches.size() - index) / static_cast<double>(index);
            }
            const std::string others = batch.size() > 1 ? fmt::format(", and {} more", batch.size() - 1) : "";
            announce(describe(m_machine, batch.front().front()) + others);
            if (batch.size() == 1)
                runAlone(batch.front());
            else
                runSideBySide(batch);
        }
        m_progress.timeLeft.reset();
        announce("");
        return m_progress.done == plan.size();
    }

private:
    void announce(std::string current)
    {
        m_progress.current = std::move(current);
        if (m_observer.progressed)
            m_observer.progressed(m_progress);
    }

    void deliver(const Measurement& result)
    {
        if (result.load != Load::Parallel)
            ++m_progress.done;
        if (m_observer.measured)
            m_observer.measured(result);
    }

    /// The results by experiment; none once stopped.
    std::vector<Results> measure(const Batch& batch)
    {
        std::vector<TestCase> tests;
        for (const Experiment& experiment : batch)
            tests.insert(tests.end(), experiment.begin(), experiment.end());
        Results results = m_stop.stop_requested() ? Results() : m_runner.run(tests, m_stop);
        if (results.size() != tests.size())
            return {};
        std::vector<Results> grouped;
        auto next = results.begin();
        for (const Experiment& experiment : batch) {
            grouped.emplace_back(next, next + std::ssize(experiment));
            next += std::ssize(experiment);
        }
        return grouped;
    }

    bool isLow(const Experiment& tests, const Results& results, double shareOfTypical) const
    {
        for (std::size_t index = 0; index < tests.size(); ++index) {
            const std::optional<Rate> rate = results[index].rate;
            // A chosen size may be too small to fill the route.
            const auto expected = rate && !tests[index].bytes ? expectedRate(m_machine, tests[index]) : std::nullopt;
            if (expected && *rate < std::max(expected->low, expected->typical * shareOfTypical))
                return true;
        }
        return false;
    }

    void runAlone(const Experiment& tests)
    {
        const auto first = measure({tests});
        if (first.empty())
            return;
        const bool low = isLow(tests, first.front(), 0);
        const auto second = low ? measure({tests}) : first;
        for (std::size_t index = 0; index < tests.size() && !second.empty(); ++index)
            deliver(low ? truerOf(first.front()[index], second.front()[index]) : first.front()[index]);
    }

    std::vector<NodeId> gpusIn(const Batch& batch, const Experiment* except = nullptr) const
    {
        std::set<NodeId> gpus;
        for (const Experiment& experiment : batch) {
            if (&experiment != except)
                std::ranges::copy(gpusOf(m_machine, experiment.front()), std::inserter(gpus, gpus.end()));
        }
        return {gpus.begin(), gpus.end()};
    }

    void deliverAsParallel(const Batch& batch, Measurement result)
    {
        result.load = Load::Parallel;
        result.participants = gpusIn(batch);
        deliver(result);
    }

    void runSideBySide(const Batch& batch)
    {
        const auto together = measure(batch);
        std::vector<std::size_t> betterAlone;
        std::vector<std::size_t> brokenOnlyTogether;
        bool culpritFound = false;
        for (std::size_t index = 0; index < together.size(); ++index) {
            const Results& results = together[index];
            const bool broken = std::ranges::any_of(results, brokeOff);
            if (!broken && !isLow(batch[index], results, trustedShare)) {
                for (Measurement result : results) {
                    if (result.status == Status::Ok)
                        result.facts.set(fact::measuredBeside, displayNames(m_machine, gpusIn(batch, &batch[index])));
                    deliver(result);
                }
                continue;
            }
            const auto alone = measure({batch[index]});
            // Stopped: an unconfirmed low figure is dropped, but a crash or hang is not.
            if (alone.empty() && !broken)
                continue;
            const Results& repeated = alone.empty() ? results : alone.front();
            for (std::size_t cell = 0; cell < results.size(); ++cell)
                deliver(truerOf(results[cell], repeated[cell]));

            if (std::ranges::any_of(repeated, [](const Measurement& result) { return result.status != Status::Ok; }))
                culpritFound = true;
            else if (broken)
                brokenOnlyTogether.push_back(index);
            else if (isFaster(repeated, results))
                betterAlone.push_back(index);
        }
        for (const std::size_t index : culpritFound ? std::vector<std::size_t>() : brokenOnlyTogether) {
            for (const Measurement& result : together[index])
                deliverAsParallel(batch, result);
        }
        // Slow only beside others counts if it happens twice.
        const auto again = betterAlone.empty() || culpritFound ? std::vector<Results>() : measure(batch);
        for (const std::size_t index : again.empty() ? std::vector<std::size_t>() : betterAlone) {
            for (std::size_t cell = 0; cell < batch[index].size(); ++cell)
                deliverAsParallel(batch, truerOf(together[index][cell], again[index][cell]));
        }
    }

    static bool isFaster(const Results& alone, const Results& together)
    {
        for (std::size_t cell = 0; cell < alone.size(); ++cell) {
            if (alone[cell].rate && together[cell].rate && *alone[cell].rate * trustedShare > *together[cell].rate)
                return true;
        }
        return false;
    }

    const Machine& m_machine;
    Runner& m_runner;
    const PlanObserver& m_observer;
    std::stop_token m_stop;
    Progress m_progress;
};

} // namespace

bool runPlan(const Machine& machine, const Plan& plan, Runner& runner, const PlanObserver& observer,
             std::stop_token stop, Scheduling scheduling)
{
    return PlanRun(machine, runner, observer, std::move(stop)).run(plan, scheduling);
}

} // namespace lanemap
