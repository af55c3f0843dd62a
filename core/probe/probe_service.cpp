// SPDX-License-Identifier: GPL-3.0-or-later
#include "probe/probe_service.h"

#include "discover/discover.h"
#include "measure/early_start.h"
#include "model/traffic_json.h"
#include "probe/child_process.h"
#include "probe/network_probe.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <thread>

namespace lanemap {
namespace {

constexpr Seconds longestTurnWait{600};
constexpr Seconds exitAllowance{20};

Json discoverHere(const Json& request)
{
    auto stuck = HostLock().stuckProbe();
    if (request.value("start_gpus", false) && !stuck)
        startGpuLibraryEarly();
    Snapshot snapshot = discoverLive({.useNvml = request.value("nvml", true),
                                      .useRocmSmi = request.value("rocm_smi", true),
                                      .useVerbs = request.value("verbs", true),
                                      .readXgmiErrors = request.value("xgmi_errors", false)});
    for (Notice& notice : PeerJournal(snapshot.machine).frozenPairs())
        snapshot.notices.push_back(std::move(notice));
    if (stuck)
        snapshot.notices.push_back(std::move(*stuck));
    return {{"snapshot", toJson(snapshot)}};
}

std::vector<TestCase> testsIn(const Json& request)
{
    std::vector<TestCase> tests;
    for (const Json& test : request.at("tests"))
        tests.push_back(fromJson<TestCase>(test));
    return tests;
}

std::optional<int> numberIn(const Json& request, const char* name)
{
    return request.contains(name) ? std::optional(request.at(name).get<int>()) : std::nullopt;
}

} // namespace

Json ProbeService::begin(const Json& request, const Waiting& waiting, const std::stop_token& stop)
{
    m_turn.reset();
    auto turn = std::make_unique<Turn>();
    const Deadline giveUp = deadlineIn(longestTurnWait);
    for (int tries = 1;; ++tries) {
        // A killed process lets go of the lock before it gets stuck, so the record is read first.
        if (const auto stuck = turn->lock.stuckProbe())
            return {{"stuck", toJson(*stuck)}};
        if (request.value("shared", false) || turn->lock.tryTake())
            break;
        if (stop.stop_requested())
            return {{"cancelled", true}};
        if (deadlineIn({}) > giveUp)
            throw Error(fmt::format("another Lanemap run has been measuring this machine for over {:g} s",
                                    longestTurnWait.count()));
        if (tries % 25 == 0)
            waiting("waiting for another Lanemap run on this machine");
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    turn->lock.expectEndWithin({});
    turn->machine = fromJson<Snapshot>(request.at("snapshot")).machine;
    turn->options
        = {.force = request.value("force", false),
           .rdma = {numberIn(request, "gid_index"), numberIn(request, "mtu"), numberIn(request, "queue_pairs"),
                    numberIn(request, "from_port"), numberIn(request, "to_port"), numberIn(request, "pkey"),
                    numberIn(request, "tclass"), numberIn(request, "sl")}};
    turn->journal.emplace(turn->machine);
    turn->runner = makeHardwareRunner(turn->machine, turn->options);
    m_turn = std::move(turn);
    return Json::object();
}

Json ProbeService::watch(const Json& request, const std::stop_token& stop)
{
    m_sampler = std::make_unique<TrafficSampler>(fromJson<Snapshot>(request.at("snapshot")).machine,
                                                 Seconds(request.at("interval").get<double>()), stop);
    return Json::object();
}

Json ProbeService::sample(const std::stop_token& stop)
{
    if (!m_sampler)
        throw Error("'sample' needs 'watch' first");
    const auto taken = m_sampler->next(stop);
    return taken ? Json{{"sample", toJson(*taken)}} : Json{{"cancelled", true}};
}

Json ProbeService::work(const std::string& verb, const Json& request, const std::stop_token& stop)
{
    Json answer = Json::object();
    if (verb == "prepare") {
        m_turn->runner->prepare(testsIn(request), stop);
    } else if (verb == "run") {
        const std::vector<TestCase> tests = testsIn(request);
        m_turn->journal->begin(tests);
        const std::vector<Measurement> results = m_turn->runner->run(tests, stop);
        m_turn->journal->end(results);
        answer["results"] = Json::array();
        for (const Measurement& result : results)
            answer["results"].push_back(toJson(result));
    } else if (verb == "rdma") {
        if (!m_turn->rdmaEnd)
            m_turn->rdmaEnd = makeRdmaService(m_turn->machine, installedGpus(m_turn->machine, m_turn->options.force));
        answer["text"] = m_turn->rdmaEnd(request.at("text"), stop);
    } else if (verb == "release") {
        m_turn->rdmaEnd = {};
        m_turn->runner.reset();
    } else {
        throw Error(fmt::format("this probe does not know the request '{}'", verb));
    }
    return answer;
}

Json ProbeService::answer(const Json& request, const Waiting& waiting, const std::stop_token& stop)
{
    const std::string verb = request.at("do");
    if (verb == "discover")
        return discoverHere(request);
    if (verb == "network")
        return answerNetworkRequest(request, stop);
    if (verb == "begin")
        return begin(request, waiting, stop);
    if (verb == "watch")
        return watch(request, stop);
    if (verb == "sample")
        return sample(stop);
    if (!m_turn)
        throw Error(fmt::format("'{}' needs 'begin' first", verb));

    m_turn->lock.expectEndWithin(Seconds(request.value("timeout", 60.0)));
    Json answer;
    try {
        answer = work(verb, request, stop);
    } catch (...) {
        m_turn->journal->end({});
        m_turn->lock.expectEndWithin({});
        throw;
    }
    m_turn->lock.expectEndWithin({});
    if (!m_turn->runner)
        m_turn.reset();
    return answer;
}

void ProbeService::announceExit()
{
    if (m_turn)
        m_turn->lock.expectEndWithin(exitAllowance);
}

} // namespace lanemap
