// SPDX-License-Identifier: GPL-3.0-or-later
#include "workflow/fleet_survey.h"

#include "diagnose/diagnose.h"
#include "diagnose/network/wiring.h"
#include "model/cluster.h"
#include "model/files.h"
#include "model/snapshot_file.h"
#include "probe/connection.h"
#include "simulate/cluster_example.h"
#include "simulate/fabric_traffic.h"
#include "workflow/pair_batches.h"
#include "workflow/sources.h"
#include "workflow/time_limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <unistd.h>

namespace lanemap {
namespace {

struct CheckedNode {
    NodeSummary row;
    std::optional<Snapshot> snapshot; ///< kept only where something between the nodes may bear on it
};

class Survey {
public:
    Survey(SurveyOptions options, std::stop_token stop) : m_options(std::move(options)), m_stop(std::move(stop))
    {
        m_evidence.network = readFabric(m_options.fabric, m_options.open, m_stop);
        m_options.open.interactive = false;
    }

    Fleet ofMachines(const std::vector<std::string>& sources, const std::vector<std::string>& names)
    {
        checkEach(sources.size(), [&](std::size_t index) { return checkNode(sources[index], names[index]); });
        if (m_options.pairs) {
            std::map<std::string, std::string> byName;
            for (std::size_t index = 0; index < sources.size(); ++index)
                byName.emplace(names[index], sources[index]);
            testPairs([&](const PairBatch& batch, const RoundSummary& round) { return runLive(batch, round, byName); });
        }
        return conclude();
    }

    Fleet ofCluster(const Workbench& example)
    {
        const Simulation& simulation = *example.simulation();
        const Policy& policy = example.snapshot().policy;
        m_evidence.network = unionOf({m_evidence.network, simulation.snapshot.network});
        m_keepAll = true;
        const std::vector<Snapshot> machines = machinesOf(simulation.snapshot);
        checkEach(machines.size(), [&](std::size_t index) {
            Simulation alone{machines[index]};
            alone.snapshot.network = nullptr;
            alone.snapshot.policy = policy;
            if (index == 0)
                alone.linkHealth = simulation.linkHealth;
            return checkSimulated(alone);
        });
        if (const auto& fabric = simulation.cluster->fabric; m_options.pairs && fabric) {
            FabricTraffic traffic(*fabric);
            testPairs([&](const PairBatch& batch, const RoundSummary&) { return runBatchSimulated(batch, traffic); });
        } else if (m_options.pairs) {
            throw Error("this example has no InfiniBand fabric to test pairs on: try example:rail-cluster");
        }
        return conclude();
    }

private:
    void advance(Progress& progress)
    {
        const std::scoped_lock lock(m_reporting);
        ++progress.done;
        if (m_options.progressed)
            m_options.progressed(progress);
    }

    /// Calls `check` with each number below `count`, on a bounded number of threads.
    void checkEach(std::size_t count, const std::function<CheckedNode(std::size_t)>& check)
    {
        std::vector<CheckedNode> nodes(count);
        {
            std::atomic<std::size_t> next = 0;
            Progress progress{.total = count, .current = "nodes checked"};
            std::vector<std::jthread> workers(std::min(count, m_options.parallel));
            for (std::jthread& worker : workers) {
                worker = std::jthread([&] {
                    for (std::size_t index = next++; index < count; index = next++) {
                        nodes[index] = check(index);
                        advance(progress);
                    }
                });
            }
        }
        std::map<std::string, int> namesakes;
        for (const CheckedNode& node : nodes)
            ++namesakes[node.row.name];
        for (CheckedNode& node : nodes) {
            if (node.snapshot && namesakes[node.row.name] == 1)
                m_evidence.machines.push_back(std::move(*node.snapshot));
            m_evidence.nodes.push_back(std::move(node.row));
        }
    }

    CheckedNode checkNode(const std::string& source, const std::string& name) const
    {
        if (m_stop.stop_requested())
            return {absentNode(name, NodeState::Unreachable, "the run was stopped before its turn")};
        const TimeLimit limit(m_options.nodeTimeout, [this] { return m_stop.stop_requested(); });
        std::optional<Workbench> workbench;
        try {
            workbench.emplace(std::vector{source}, m_options.open, limit.token());
            if (workbench->simulation() && workbench->simulation()->cluster)
                return {absentNode(name, NodeState::Unreadable, "it is a whole cluster, and must be named alone")};
            workbench->check(m_options.depth, {}, limit.token());
        } catch (const std::exception& error) {
            // Once the node is open, its snapshot says why the run broke off, and holds what was measured.
            const auto* lost = dynamic_cast<const ProbeLost*>(&error);
            if (!workbench && limit.expired())
                return {absentNode(name, NodeState::Hung,
                                   fmt::format("it gave no answer within {:g} s", m_options.nodeTimeout.count()))};
            if (!workbench)
                return {absentNode(
                    name, lost && lost->cause == ProbeLost::Cause::TimedOut ? NodeState::Hung : NodeState::Unreachable,
                    error.what())};
        }
        Snapshot snapshot = workbench->snapshot();
        snapshot.machine.name = name;
        return keep(std::move(snapshot));
    }

    CheckedNode checkSimulated(const Simulation& simulation) const
    {
        Snapshot snapshot = simulation.snapshot;
        const PlanObserver observer{.measured = [&](const Measurement& result) { snapshot.record(result); }};
        if (m_options.depth != CheckDepth::Passive
            && !runPlan(snapshot.machine, planCheck(snapshot.machine, m_options.depth),
                        *makeSimulatedRunner(simulation), observer, m_stop))
            return {absentNode(snapshot.machine.name, NodeState::Unreachable, "the run was stopped before its end")};
        diagnose(snapshot);
        return keep(std::move(snapshot));
    }

    CheckedNode keep(Snapshot snapshot) const
    {
        CheckedNode node{summarise(snapshot)};
        try {
            node.row.file = save(snapshot, node.row.name + ".json");
        } catch (const Error& error) {
            markUnfinished(node.row, fmt::format("Its snapshot was not saved: {}.", error.what()));
        }
        if (m_keepAll || m_options.pairs || m_evidence.network || mayBeTray(snapshot))
            node.snapshot = std::move(snapshot);
        return node;
    }

    /// Returns the file, if there is a folder. Throws Error.
    std::filesystem::path save(const Snapshot& snapshot, std::string_view name) const
    {
        if (m_options.saveFolder.empty())
            return {};
        std::filesystem::path file = m_options.saveFolder / name;
        writeFileAtomically(file, writeSnapshot(snapshot));
        return file;
    }

    BatchResults runLive(const PairBatch& batch, const RoundSummary& round,
                         const std::map<std::string, std::string>& sources)
    {
        if (m_stop.stop_requested())
            return {};
        Progress progress{.total = batch.pairs.size(),
                          .current = fmt::format("pairs tested in round {}, batch {}", round.number, round.batches)};
        return runBatchLive(batch, sources, m_options, [&] { advance(progress); }, m_stop);
    }

    void testPairs(const BatchRunner& runner)
    {
        Network network = m_evidence.network ? *m_evidence.network : Network{.origin = MachineOrigin::Live};
        fabric::buildWiring(network, m_evidence.machines);
        std::vector<std::string> hosts;
        hosts.reserve(m_evidence.machines.size());
        for (const Snapshot& host : m_evidence.machines)
            hosts.push_back(host.machine.name);
        PairRounds rounds(network, m_evidence.machines, hosts, policy(), m_options.parallel);
        while (!m_stop.stop_requested() && rounds.runNext(runner))
            continue;
        m_rounds = rounds.done();
        if (m_stop.stop_requested() || m_rounds.empty())
            network.notices.push_back({.kind = NoticeKind::Incomplete,
                                       .text = m_stop.stop_requested()
                                           ? "The tests between the nodes were stopped before their end."
                                           : "No pair was tested: fewer than two nodes have an active RDMA port."});
        m_evidence.network = std::make_shared<const Network>(std::move(network));
    }

    /// Every node has been given the same.
    Policy policy() const
    {
        Policy policy = m_evidence.machines.empty() ? Policy() : m_evidence.machines.front().policy;
        if (m_evidence.machines.empty() && m_options.open.adjustPolicy)
            m_options.open.adjustPolicy(policy);
        return policy;
    }

    void saveNetwork()
    {
        Snapshot holder{.policy = m_evidence.policy, .network = m_evidence.network};
        holder.machine.origin = m_evidence.network->origin == MachineOrigin::Simulated ? MachineOrigin::Simulated
                                                                                       : MachineOrigin::Imported;
        diagnose(holder);
        try {
            save(holder, networkFileName);
        } catch (const Error& error) {
            Network network = *m_evidence.network;
            network.notices.push_back(
                {.kind = NoticeKind::Incomplete, .text = fmt::format("The network was not saved: {}.", error.what())});
            m_evidence.network = std::make_shared<const Network>(std::move(network));
        }
    }

    Fleet conclude()
    {
        m_evidence.policy = policy();
        if (m_evidence.network && !m_options.saveFolder.empty())
            saveNetwork();
        Fleet fleet = judgeFleet(std::move(m_evidence));
        fleet.rounds = std::move(m_rounds);
        return fleet;
    }

    SurveyOptions m_options;
    std::stop_token m_stop;
    std::mutex m_reporting;
    bool m_keepAll = false;
    FleetEvidence m_evidence;
    std::vector<RoundSummary> m_rounds;
};

std::string nodeNameOf(const std::string& source)
{
    const auto target = parseProbeTarget(source);
    if (!target || !target->remote())
        return source;
    const std::string host = target->host.substr(target->host.rfind('@') + 1);
    return target->port ? fmt::format("{}:{}", host, *target->port) : host;
}

void requireWritableFolder(const std::filesystem::path& folder)
{
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK) != 0)
        throw Error(fmt::format("cannot write into {}: {}", folder.string(), errnoText(error ? error.value() : errno)));
}

} // namespace

std::shared_ptr<const Network> readFabric(const std::vector<std::string>& sources, const OpenOptions& options,
                                          const std::stop_token& stop)
{
    if (sources.empty())
        return nullptr;
    auto network = networkEvidenceIn(Workbench(sources, options, stop).snapshot());
    if (!network)
        throw Error(fmt::format("no switch or cable shows in {}: give the output of ibnetdiscover, or fabric://",
                                printable(joinProse(sources))));
    return network;
}

Fleet surveyFleet(const std::vector<std::string>& sources, const SurveyOptions& options, const std::stop_token& stop)
{
    std::vector<std::string> names;
    std::ranges::transform(sources, std::back_inserter(names), nodeNameOf);
    std::optional<Workbench> example;
    if (const auto name = sources.size() == 1 ? exampleNameOf(sources.front()) : std::nullopt;
        name && loadExample(*name).cluster)
        example.emplace(sources, options.open, stop);
    if (options.prepareExample && !example)
        throw Error("a fleet's faults can be planted only in a cluster that is named alone, as example:rail-cluster");
    if (options.prepareExample)
        options.prepareExample(*example);
    if (!options.saveFolder.empty())
        requireWritableFolder(options.saveFolder);

    Survey survey(options, stop);
    return example ? survey.ofCluster(*example) : survey.ofMachines(sources, names);
}

} // namespace lanemap
