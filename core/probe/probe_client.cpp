// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/probe_client.h"

#include "measure/rdma/end.h"
#include "model/fabric_facts.h"
#include "model/stop.h"
#include "probe/probe_traffic.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using Cause = ProbeLost::Cause;

// Each hang costs a whole step's timeout, so a device that keeps hanging is not tried for every pattern.
constexpr int lossesPerDeviceSet = 2;
constexpr int mostTimeoutsInARow = 5;
/// Without persistence mode, a driver takes seconds to start each GPU.
constexpr int startAllowance = 3;

Json listOf(const std::vector<TestCase>& tests)
{
    Json list = Json::array();
    for (const TestCase& test : tests)
        list.push_back(toJson(test));
    return list;
}

Measurement notRun(const TestCase& test, std::string reason)
{
    Measurement result = resultOf(test, Status::Skipped, std::move(reason));
    result.facts.set(choice::skipCause, SkipCause::Unavailable);
    return result;
}

std::vector<NodeId> cardsOf(const Machine& machine, const std::vector<TestCase>& tests)
{
    std::set<NodeId> cards;
    for (const TestCase& test : tests)
        std::ranges::copy(devicesOf(test), std::inserter(cards, cards.end()));
    std::erase_if(cards, [&](const NodeId& id) {
        const Node* node = machine.findNode(id);
        return !node || node->kind == NodeKind::Numa;
    });
    return {cards.begin(), cards.end()};
}

/// Another host's probe is not trusted to answer what it was asked.
std::vector<Measurement> resultsIn(const Json& answer, const std::vector<TestCase>& tests)
{
    std::vector<Measurement> results;
    for (const Json& item : answer.value("results", Json::array()))
        results.push_back(fromJson<Measurement>(item));
    const auto answers = [](const Measurement& result, const TestCase& test) {
        return result.test == test.test && result.from == test.from && result.to == test.to && result.via == test.via
            && result.origin == MeasurementOrigin::Measured;
    };
    if (!results.empty() && !std::ranges::equal(results, tests, answers))
        throw Error("its results are not those of the tests that it was given");
    return results;
}

} // namespace

ProbeClient::ProbeClient(ProbeTarget target, LaunchOptions launch, RunOptions run)
    : m_target(std::move(target)), m_launch(std::move(launch)), m_run(run)
{
}

ProbeConnection& ProbeClient::probe(const std::stop_token& stop)
{
    if (!m_probe) {
        m_probe = std::make_unique<ProbeConnection>(m_target, m_launch, stop);
        m_probe->waiting = [this](const std::string& why) {
            if (waiting)
                waiting(why);
        };
    }
    return *m_probe;
}

void ProbeClient::leaveBehind(std::optional<pid_t> survivor)
{
    m_probe.reset();
    m_hasTurn = false;
    if (survivor && !m_target.remote()) {
        m_stuck = Notice{
            .kind = NoticeKind::StuckProbe,
            .text = fmt::format("The probe (process {}) could not be killed: it is stuck inside a driver.", *survivor)};
    }
}

std::string ProbeClient::explain(const ProbeLost& lost) const
{
    return fmt::format("the probe on {} {}", m_target.label(), lost.what());
}

Snapshot ProbeClient::discover(bool readXgmiErrors, const std::stop_token& stop)
{
    struct Attempt {
        bool nvml;
        bool rocmSmi;
        bool verbs;
        const char* omitted;
    };
    constexpr std::array<Attempt, 4> attempts{{{true, true, true, ""},
                                               {true, false, true, "ROCm SMI"},
                                               {false, true, true, "NVML"},
                                               {false, false, false, "the vendors' libraries"}}};
    std::optional<ProbeLost> first;
    bool startGpus = m_run.imminent;
    for (std::size_t next = 0; next < attempts.size(); ++next) {
        const Attempt& attempt = attempts.at(next);
        try {
            const Json answer = probe(stop).ask({{"do", "discover"},
                                                 {"nvml", attempt.nvml},
                                                 {"rocm_smi", attempt.rocmSmi},
                                                 {"verbs", attempt.verbs},
                                                 {"xgmi_errors", readXgmiErrors},
                                                 {"start_gpus", startGpus}},
                                                m_launch.stepTimeout * startAllowance, stop);
            Snapshot snapshot
                = understand(m_target, [&] { return fromJson<Snapshot>(answer.value("snapshot", Json())); });
            snapshot.machine.origin = MachineOrigin::Live;
            snapshot.policy = {};
            snapshot.measurements.clear();
            // KFD's files say all that ROCm SMI would, but a hang means that the driver itself is unwell.
            const bool harmless = first && first->cause == Cause::Crashed && attempt.nvml;
            if (first) {
                snapshot.notices.push_back(
                    {.kind = harmless ? NoticeKind::Unavailable : NoticeKind::Incomplete,
                     .text = fmt::format("Discovery went on from sysfs, without {}: with it, the probe {}.",
                                         attempt.omitted, first->what())});
            }
            return snapshot;
        } catch (const ProbeLost& lost) {
            const bool greeted = m_probe != nullptr;
            leaveBehind(lost.survivor);
            if (!greeted || lost.cause == Cause::Cancelled || lost.cause == Cause::Disconnected
                || &attempt == &attempts.back())
                throw ProbeLost(lost.cause, explain(lost), lost.survivor);
            // The crash may have been CUDA's, which is for the tests to meet.
            if (std::exchange(startGpus, false) && lost.cause == Cause::Crashed)
                --next;
            else if (!first)
                first = lost;
        }
    }
    throw std::logic_error("the last attempt returns or throws");
}

std::unique_ptr<TrafficSource> ProbeClient::watch(Seconds interval, const std::stop_token& stop)
{
    if (m_hasTurn)
        release();
    try {
        probe(stop).waiting = {};
        return std::make_unique<ProbeTraffic>(std::move(m_probe), m_target, *m_machine, interval, m_launch.stepTimeout,
                                              stop);
    } catch (const ProbeLost& lost) {
        leaveBehind(lost.survivor);
        throwIfStopped(stop);
        throw Error(explain(lost));
    }
}

bool ProbeClient::takeTurn(const std::stop_token& stop)
{
    if (m_hasTurn || m_stuck)
        return !m_stuck;
    Json request{{"do", "begin"},
                 {"snapshot", toJson(Snapshot{.machine = *m_machine})},
                 {"force", m_run.force},
                 {"shared", m_sharesTurn}};
    for (const auto& [name, value] :
         {std::pair("gid_index", m_run.rdma.gidIndex), std::pair("mtu", m_run.rdma.mtu),
          std::pair("queue_pairs", m_run.rdma.queuePairs), std::pair("from_port", m_run.rdma.fromPort),
          std::pair("to_port", m_run.rdma.toPort), std::pair("pkey", m_run.rdma.partitionIndex),
          std::pair("tclass", m_run.rdma.trafficClass), std::pair("sl", m_run.rdma.serviceLevel)}) {
        if (value)
            request[name] = *value;
    }
    const Json answer = probe(stop).ask(std::move(request), m_launch.stepTimeout, stop);
    if (answer.contains("stuck"))
        m_stuck = understand(m_target, [&] { return fromJson<Notice>(answer.at("stuck")); });
    m_prepared = false;
    m_hasTurn = !m_stuck && !answer.contains("cancelled");
    return m_hasTurn;
}

void ProbeClient::requireTurn(bool shared, const std::stop_token& stop)
{
    m_sharesTurn = shared;
    try {
        if (!takeTurn(stop))
            throw Error(m_stuck ? m_stuck->text : "the test was cancelled");
    } catch (const ProbeLost& lost) {
        leaveBehind(lost.survivor);
        throw Error(explain(lost));
    }
}

std::string ProbeClient::askRdmaEnd(const std::string& request, const std::stop_token& stop)
{
    requireTurn(m_sharesTurn, stop);
    try {
        const Json answer
            = m_probe->ask({{"do", "rdma"}, {"text", request}}, m_launch.stepTimeout * startAllowance, stop);
        return answer.contains("text") && answer.at("text").is_string() ? answer.at("text").get<std::string>() : "";
    } catch (const ProbeLost& lost) {
        leaveBehind(lost.survivor);
        if (lost.cause == Cause::Crashed || lost.cause == Cause::TimedOut)
            throw RdmaError(lost.cause == Cause::Crashed ? Trouble::ProbeCrashed : Trouble::Stall, explain(lost));
        throw Error(explain(lost));
    }
}

void ProbeClient::prepare(const std::vector<TestCase>& tests, std::stop_token stop)
{
    try {
        if (!takeTurn(stop))
            return;
        m_probe->ask({{"do", "prepare"}, {"tests", listOf(tests)}}, m_launch.stepTimeout * startAllowance, stop);
        m_prepared = true;
    } catch (const ProbeLost& lost) {
        // The tests start their own devices, and so show which one is at fault.
        leaveBehind(lost.survivor);
        if (lost.cause == Cause::Disconnected)
            throw Error(explain(lost));
    }
}

std::optional<std::string> ProbeClient::whyGivenUp(const TestCase& test) const
{
    if (m_stuck)
        return "a probe is stuck on this machine, so no more data is moved";
    if (m_timeoutsInARow >= mostTimeoutsInARow)
        return fmt::format("the last {} tests all hung", m_timeoutsInARow);
    const std::vector<NodeId> cards = cardsOf(*m_machine, {test});
    for (const auto& [culprits, losses] : m_probesLost) {
        if (losses >= lossesPerDeviceSet && !culprits.empty() && std::ranges::includes(cards, culprits))
            return fmt::format("earlier tests of {} crashed, hung or broke down", displayNames(*m_machine, culprits));
    }
    return std::nullopt;
}

std::vector<Measurement> ProbeClient::blame(const std::vector<TestCase>& tests, const ProbeLost& lost)
{
    const bool hung = lost.cause == Cause::TimedOut;
    ++m_probesLost[cardsOf(*m_machine, tests)];
    m_timeoutsInARow += hung ? 1 : 0;
    std::vector<Measurement> results;
    for (const TestCase& test : tests) {
        results.push_back(
            resultOf(test, hung ? Status::Timeout : Status::Failed, fmt::format("the probe {}", lost.what())));
        if (!hung)
            results.back().facts.set(choice::failureCause, FailureCause::Crash);
    }
    return results;
}

std::vector<Measurement> ProbeClient::attempt(const std::vector<TestCase>& tests, const std::stop_token& stop)
{
    try {
        if (!takeTurn(stop))
            return m_stuck ? run(tests, stop) : std::vector<Measurement>();
        // Collectives and RDMA tests set their own libraries up, and retry their own failures.
        const bool started = m_prepared && !isCollective(tests.front().test) && !isRdma(tests.front().test);
        const Seconds timeout = m_launch.stepTimeout * (started ? 1 : startAllowance);
        const Json answer = m_probe->ask({{"do", "run"}, {"tests", listOf(tests)}}, timeout, stop);
        m_timeoutsInARow = 0;
        std::vector<Measurement> results = understand(m_target, [&] { return resultsIn(answer, tests); });
        if (std::ranges::any_of(results,
                                [](const Measurement& result) { return result.facts.holds(fact::spoiltProcess); })) {
            ++m_probesLost[cardsOf(*m_machine, tests)];
            leaveBehind(m_probe->close());
        }
        return results;
    } catch (const ProbeLost& lost) {
        const bool testing = m_hasTurn;
        leaveBehind(lost.survivor);
        if (lost.cause == Cause::Cancelled)
            return {};
        if (lost.cause == Cause::Disconnected || !testing)
            throw Error(explain(lost));
        return blame(tests, lost);
    }
}

std::vector<Measurement> ProbeClient::run(const std::vector<TestCase>& together, std::stop_token stop)
{
    std::vector<std::optional<std::string>> refusals;
    std::vector<TestCase> runnable;
    for (const TestCase& test : together) {
        if (!refusals.emplace_back(whyGivenUp(test)))
            runnable.push_back(test);
    }
    std::vector<Measurement> results = runnable.empty() ? std::vector<Measurement>() : attempt(runnable, stop);
    if (results.size() != runnable.size())
        return {};
    for (std::size_t index = 0; index < together.size(); ++index) {
        if (refusals[index])
            results.insert(results.begin() + static_cast<std::ptrdiff_t>(index),
                           notRun(together[index], *refusals[index]));
    }
    return results;
}

void ProbeClient::release()
{
    m_probesLost.clear();
    m_sharesTurn = false;
    m_timeoutsInARow = 0;
    if (m_probe && !m_target.remote())
        leaveBehind(m_probe->close());
    if (!std::exchange(m_hasTurn, false))
        return;
    // A remote probe stays, so that ssh does not ask for the password again.
    try {
        m_probe->ask({{"do", "release"}}, m_launch.stepTimeout, {});
    } catch (const Error&) {
        leaveBehind({});
    }
}

} // namespace lanemap
