// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/workbench.h"

#include "diagnose/diagnose.h"
#include "import/containers/bundle.h"
#include "import/import.h"
#include "measure/rdma/two_nodes.h"
#include "model/fact_keys.h"
#include "model/route.h"
#include "model/stop.h"
#include "probe/network_probe.h"
#include "probe/peer_link.h"
#include "simulate/cluster_example.h"
#include "simulate/training_job.h"
#include "workflow/site_config.h"
#include "workflow/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// Marks the notices that a later, complete run takes back.
const Source runSource{"Lanemap", "", 0};
constexpr int followUpRounds = 2;

/// What a plain check may not do unasked: send into the network, or copy over PCIe between root complexes.
bool needsConsent(const Machine& machine, const TestCase& test)
{
    if (isRdma(test.test))
        return test.via.empty() || test.via.front() != test.via.back();
    if (isCollective(test.test) || test.load == Load::FanIn || test.load == Load::FanOut)
        return true;
    const auto isGpu = [&](const NodeId& id) { return machine.findNode(id) && machine.node(id).kind == NodeKind::Gpu; };
    return isGpu(test.from) && isGpu(test.to) && test.peerAccess != false
        && pathDistance(machine, test.from, test.to).pathClass > PathClass::Phb;
}

bool frozeTheMachine(const Snapshot& snapshot, const TestCase& test)
{
    if (isHostCopy(test.test) || isRdma(test.test) || test.peerAccess == false)
        return false;
    const std::vector<NodeId> devices = devicesOf(test);
    return std::ranges::any_of(snapshot.notices, [&](const Notice& notice) {
        return notice.kind == NoticeKind::Frozen && !notice.nodes.empty()
            && std::ranges::all_of(notice.nodes, [&](const NodeId& id) { return std::ranges::count(devices, id) > 0; });
    });
}

/// Keeps a soak's worst status, and all the errors that its rounds saw.
void foldIntoEarlier(const Snapshot& snapshot, Measurement& result)
{
    const std::string key = cellKey(result);
    const auto earlier = std::ranges::find_if(snapshot.measurements, [&](const Measurement& other) {
        return other.from == result.from && other.to == result.to && other.origin == result.origin
            && cellKey(other) == key;
    });
    if (earlier == snapshot.measurements.end())
        return;
    auto growth = earlier->errorGrowth;
    for (const auto& [place, counters] : result.errorGrowth) {
        for (const auto& [name, count] : counters)
            growth[place][name] += count;
    }
    if (earlier->status != Status::Ok && earlier->status != Status::Skipped)
        result = *earlier;
    result.errorGrowth = std::move(growth);
}

/// One file among several that cannot be read must not hide a fault in the others, so it becomes a notice.
/// A name that is no file at all is a slip of the hand, and is still an error, as it is when none can be read.
std::vector<Snapshot> readFiles(const std::vector<std::string>& files, std::vector<Notice>& unread,
                                const std::stop_token& stop)
{
    std::vector<Snapshot> recorded;
    for (const std::string& file : files) {
        try {
            recorded.push_back(readRecordedSource(file, stop));
        } catch (const Error& error) {
            throwIfStopped(stop);
            if (std::error_code unknown; file != "-" && !std::filesystem::exists(file, unknown))
                throw;
            const std::string_view cause = error.what();
            if (recorded.empty() && &file == &files.back())
                throw Error(unread.empty() ? std::string(cause) : fmt::format("{}; {}", unread.front().text, cause));
            unread.push_back(
                {NoticeKind::Unread, std::string(cause.substr(0, cause.find(". "))), {"", printable(file)}, {}});
        }
        throwIfStopped(stop);
    }
    return recorded;
}

} // namespace

struct Workbench::State {
    OpenOptions options;
    Snapshot snapshot;
    std::optional<Simulation> simulation;
    std::unique_ptr<Runner> simulator;
    std::unique_ptr<ProbeClient> probe;
    std::optional<std::filesystem::path> recording;

    Runner* runner() const { return probe ? probe.get() : simulator.get(); }

    void openMeasurable(const std::string& source, const std::stop_token& stop)
    {
        if (const auto example = exampleNameOf(source)) {
            simulation = loadExample(*example);
            simulator = makeSimulatedRunner(*simulation, options.simulationPace);
            snapshot = simulation->snapshot;
            return;
        }
        const ProbeTarget target = parseProbeTarget(source).value();
        if (options.installRemote && target.transport == ProbeTarget::Transport::Ssh)
            installOn(target, options, stop);
        probe = std::make_unique<ProbeClient>(target, options, options.run);
        snapshot = probe->discover(options.readXgmiErrors, stop);
        probe->measureOn(snapshot.machine);
        // The site's settings describe the site's machines, not an example or somebody's paste.
        applySiteConfig(snapshot.policy);
    }

    Snapshot readFabric(const std::string& source, const std::stop_token& stop) const
    {
        const ProbeTarget target = parseFabricTarget(source).value();
        if (options.installRemote && target.transport == ProbeTarget::Transport::Ssh)
            installOn(target, options, stop);
        Snapshot fabric = discoverNetworkFrom(target, options, stop);
        applySiteConfig(fabric.policy);
        return fabric;
    }

    void settle()
    {
        if (options.adjustPolicy)
            options.adjustPolicy(snapshot.policy);
        judge();
    }

    void judge()
    {
        const auto isStuck = [](const Notice& notice) { return notice.kind == NoticeKind::StuckProbe; };
        if (probe && probe->stuckProbe() && std::ranges::none_of(snapshot.notices, isStuck))
            snapshot.notices.push_back(*probe->stuckProbe());
        diagnose(snapshot);
    }

    /// After a fault was planted or taken out, what was measured no longer holds.
    void adoptSimulation()
    {
        snapshot.machine = simulation->snapshot.machine;
        snapshot.measurements.clear();
        if (simulation->cluster) {
            snapshot.cluster = simulation->snapshot.cluster;
            snapshot.network = simulation->snapshot.network;
        }
        judge();
    }

    void merge(Snapshot other)
    {
        Snapshot merged = snapshot;
        mergeInto(merged, std::move(other));
        diagnose(merged);
        snapshot = std::move(merged);
    }

    void noteIncomplete(std::string text)
    {
        snapshot.notices.push_back({.kind = NoticeKind::Incomplete, .text = std::move(text), .source = runSource});
    }

    /// Whether the whole plan ran.
    bool measure(const Plan& plan, const WorkObserver& observer, const std::stop_token& stop, bool soaking = false,
                 Runner* betweenNodes = nullptr)
    {
        if (plan.empty())
            return true;
        Progress latest{.total = plan.size()};
        const auto report = [&](const Progress& progress) {
            latest = progress;
            if (observer.progressed)
                observer.progressed(progress);
        };
        const auto record = [&](Measurement result) {
            if (soaking)
                foldIntoEarlier(snapshot, result);
            const Measurement& kept = snapshot.record(std::move(result));
            if (observer.measured)
                observer.measured(snapshot, kept);
        };
        if (probe)
            probe->waiting = [&](const std::string& why) { report({latest.done, latest.total, why, std::nullopt}); };
        if (runPlan(snapshot.machine, plan, betweenNodes ? *betweenNodes : *runner(), {record, report}, stop,
                    betweenNodes ? Scheduling::OneAtATime : Scheduling::SideBySide))
            return true;
        if (!soaking)
            noteIncomplete(
                fmt::format("The run was stopped after {} of {}.", latest.done, countOf(latest.total, "test")));
        return false;
    }

    /// Leaves out, with the reason, what brought the machine down before.
    Plan withoutFrozenPairs(Plan plan)
    {
        std::erase_if(plan, [&](const TestCase& test) {
            if (!frozeTheMachine(snapshot, test))
                return false;
            Measurement skipped
                = resultOf(test, Status::Skipped, "the machine went down during an earlier copy between these GPUs");
            skipped.facts.set(choice::skipCause, SkipCause::Unsupported);
            snapshot.record(std::move(skipped));
            return true;
        });
        return plan;
    }

    Plan followUps(CheckDepth depth)
    {
        judge();
        std::set<std::string> known;
        for (const Measurement& measurement : snapshot.measurements)
            known.insert(cellKey(measurement));
        Plan plan;
        for (const Finding& finding : snapshot.findings) {
            for (const TestCase& test : finding.followUps) {
                if ((depth == CheckDepth::Full || !needsConsent(snapshot.machine, test))
                    && known.insert(cellKey(test)).second)
                    plan.push_back(test);
            }
        }
        return withoutFrozenPairs(std::move(plan));
    }

    /// However the job ends, the devices are let go and what was measured is judged.
    void perform(const std::function<void()>& job)
    {
        std::erase_if(snapshot.notices, [](const Notice& notice) { return notice.source == runSource; });
        std::exception_ptr failure;
        try {
            job();
        } catch (const Error& error) {
            noteIncomplete(fmt::format("The run broke off: {}.", error.what()));
            failure = std::current_exception();
        }
        if (probe)
            probe->waiting = {};
        runner()->release();
        judge();
        if (failure)
            std::rethrow_exception(failure);
    }

    void predict()
    {
        std::erase_if(snapshot.measurements,
                      [](const Measurement& old) { return old.origin == MeasurementOrigin::Predicted; });
        for (Measurement& predicted : predictRdma(snapshot.machine, snapshot.measurements))
            snapshot.add(std::move(predicted));
    }
};

Workbench::Workbench(const std::vector<std::string>& sources, OpenOptions options, std::stop_token stop)
    : m_state(std::make_unique<State>())
{
    State& state = *m_state;
    state.options = std::move(options);
    std::vector<std::string> measurable;
    std::vector<std::string> fabrics;
    std::vector<std::string> files;
    for (const std::string& source : sources.empty() ? std::vector<std::string>{"local"} : sources)
        (isMeasurableSource(source) ? measurable : (isFabricSource(source) ? fabrics : files)).push_back(source);
    // Files come first, so that a wrong name is reported before anything is started.
    std::vector<Notice> unread;
    std::vector<Snapshot> recorded = readFiles(files, unread, stop);
    if (measurable.size() > 1)
        throw Error(fmt::format("{} are different machines: use 'lanemap fleet' or 'lanemap diff'",
                                printable(joinProse(measurable))));

    if (state.options.beforeStarting && !(measurable.empty() && fabrics.empty()))
        state.options.beforeStarting();
    for (const std::string& fabric : fabrics)
        recorded.insert(recorded.begin(), state.readFabric(fabric, stop));
    if (!measurable.empty()) {
        state.openMeasurable(measurable.front(), stop);
        recorded.insert(recorded.begin(), std::move(state.snapshot));
    }
    if (sources.size() == 1 && measurable.empty() && isRecordingFile(sources.front()))
        state.recording = std::filesystem::absolute(sources.front());
    state.snapshot = recorded.size() == 1 ? std::move(recorded.front()) : mergeAll(std::move(recorded), stop);
    std::ranges::move(unread, std::back_inserter(state.snapshot.notices));
    state.settle();
}

Workbench::Workbench(const PastedText& paste, OpenOptions options) : m_state(std::make_unique<State>())
{
    m_state->options = std::move(options);
    m_state->snapshot = importBytes(paste.bytes, paste.name);
    m_state->settle();
}

Workbench::~Workbench() = default;

const Snapshot& Workbench::snapshot() const
{
    return m_state->snapshot;
}

std::optional<std::string> Workbench::whyNotMeasurable() const
{
    if (m_state->runner())
        return std::nullopt;
    return "a machine that was read from a file or a paste cannot be measured";
}

void Workbench::add(const std::string& source)
{
    if (isMeasurableSource(source))
        throw Error(fmt::format("{} is a machine of its own: open it, and add the files to it", printable(source)));
    m_state->merge(isFabricSource(source) ? m_state->readFabric(source, {}) : readRecordedSource(source));
}

void Workbench::add(const PastedText& paste)
{
    m_state->merge(importBytes(paste.bytes, paste.name));
}

void Workbench::setPolicy(Policy policy)
{
    m_state->snapshot.policy = std::move(policy);
    m_state->judge();
}

void Workbench::degrade(const LinkId& link, std::string_view how)
{
    State& state = *m_state;
    if (!state.simulation)
        throw Error("only an example's links can be degraded");
    if (state.simulation->cluster && !state.simulation->snapshot.machine.findLink(link))
        degradeCluster(*state.simulation, state.snapshot, link, how);
    else
        degradeLink(*state.simulation, link, how);
    state.adoptSimulation();
}

std::vector<LinkId> Workbench::degradedLinks() const
{
    std::vector<LinkId> links;
    const std::optional<Simulation>& simulation = m_state->simulation;
    if (simulation && simulation->cluster) {
        for (const ClusterFault& fault : simulation->cluster->faults) {
            if (std::ranges::count(links, fault.id) == 0)
                links.push_back(fault.id);
        }
    }
    if (!simulation || !simulation->intact)
        return links;
    for (const Link& link : simulation->intact->links()) {
        const Link* now = simulation->snapshot.machine.findLink(link.id);
        if (!now || *now != link || simulation->linkHealth.contains(link.id))
            links.push_back(link.id);
    }
    return links;
}

void Workbench::repair(const LinkId& link)
{
    State& state = *m_state;
    if (std::ranges::count(degradedLinks(), link) == 0)
        throw Error(fmt::format("{} has no planted fault", printable(link.text())));
    Simulation& simulation = *state.simulation;
    if (const Link* intact = simulation.intact ? simulation.intact->findLink(link) : nullptr) {
        simulation.snapshot.machine.ensureLink(intact->kind, intact->a, intact->b) = *intact;
        simulation.linkHealth.erase(link);
    } else {
        repairCluster(simulation, link);
    }
    state.adoptSimulation();
}

const Simulation* Workbench::simulation() const
{
    return m_state->simulation ? &*m_state->simulation : nullptr;
}

void Workbench::restore(Snapshot earlier)
{
    State& state = *m_state;
    for (Measurement& result : state.snapshot.measurements) {
        if (state.runner() && result.origin != MeasurementOrigin::Imported && result.source.file.empty())
            earlier.record(std::move(result));
    }
    state.snapshot = std::move(earlier);
    state.judge();
}

void Workbench::check(CheckDepth depth, const WorkObserver& observer, std::stop_token stop)
{
    State& state = *m_state;
    if (!state.runner() || depth == CheckDepth::Passive)
        return;
    state.perform([&] {
        bool whole = state.measure(state.withoutFrozenPairs(planCheck(state.snapshot.machine, depth)), observer, stop);
        for (int round = 0; whole && round < followUpRounds; ++round) {
            const Plan further = state.followUps(depth);
            whole = !further.empty() && state.measure(further, observer, stop);
        }
    });
}

void Workbench::run(const Plan& plan, const WorkObserver& observer, std::stop_token stop)
{
    if (const auto reason = whyNotMeasurable())
        throw Error(*reason);
    State& state = *m_state;
    state.perform([&] {
        state.measure(plan, observer, stop);
        if (plan.size() > 1 && std::ranges::any_of(plan, isRdma, &TestCase::test))
            state.predict();
    });
}

void Workbench::runWithPeer(Workbench& peer, const TestRequest& request, const WorkObserver& observer,
                            std::stop_token stop, std::string peerName)
{
    State& state = *m_state;
    State& other = *peer.m_state;
    if (!state.probe || !other.probe)
        throw Error("a test between two machines needs both to be live: local, ssh:// or slurm://");
    if (peerName.empty())
        peerName = other.snapshot.machine.name.empty() ? "peer" : other.snapshot.machine.name;
    const Plan plan = planRdmaBetween(state.snapshot.machine, other.snapshot.machine, peerName, request);
    other.perform([&] {
        state.perform([&] {
            const auto runner = linkProbes(*state.probe, *other.probe, state.options.run.rdma, stop);
            state.measure(plan, observer, stop, false, runner.get());
        });
    });
}

void Workbench::soak(Seconds duration, const WorkObserver& observer, std::stop_token stop)
{
    if (const auto reason = whyNotMeasurable())
        throw Error(*reason);
    State& state = *m_state;
    const Deadline end = deadlineIn(duration);
    WorkObserver timed{.measured = observer.measured};
    if (observer.progressed) {
        timed.progressed = [&](Progress progress) {
            progress.timeLeft = std::max(Seconds(), Seconds(end - deadlineIn({})));
            observer.progressed(progress);
        };
    }
    state.perform([&] {
        const Plan plan = state.withoutFrozenPairs(planCheck(state.snapshot.machine, CheckDepth::Quick));
        // Nothing in a simulation wears out, so one round shows all.
        while (state.measure(plan, timed, stop, true) && !plan.empty() && state.probe && deadlineIn({}) < end)
            continue;
        if (stop.stop_requested())
            state.noteIncomplete("The soak was stopped before its end.");
    });
}

std::unique_ptr<TrafficSource> Workbench::readCounters(Seconds interval, const std::stop_token& stop)
{
    if (const auto reason = whyNotMeasurable())
        throw Error(*reason);
    return m_state->probe ? m_state->probe->watch(interval, stop) : makeTrainingJob(*m_state->simulation, interval);
}

const std::optional<std::filesystem::path>& Workbench::recording() const
{
    return m_state->recording;
}

} // namespace lanemap
