// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/judge_network.h"
#include "diagnose/network/wiring.h"
#include "simulate/fabric_traffic.h"
#include "workflow/pair_batches.h"

#include <fmt/format.h>

#include <set>

// `fleet --pairs` on simulated fabrics whose hosts have nothing but their adapters.
namespace lanemap::test {

struct PairTrial {
    FatTree tree;
    std::vector<std::pair<std::string, std::string>> faults;
    FabricWeather weather;
    bool fabricKnown = true;
    std::size_t mostRounds = 6;
    std::function<void(Measurement&)> tamper; ///< sees each result first
};

struct PairOutcome {
    Network network;
    std::vector<Finding> alarms;
    std::vector<RoundSummary> rounds;

    /// What each alarm blames, as faults are planted: "node07", "node07:mlx5_2"; else its rule.
    std::set<std::string> blamed() const
    {
        std::set<std::string> names;
        for (const Finding& alarm : alarms) {
            if (alarm.rule == "slow-host")
                names.insert(alarm.machine);
            else if (alarm.rule == "fleet-slow-port")
                names.insert(fmt::format("{}:{}", alarm.machine, alarm.affects.at(0).text()));
            else
                names.insert(alarm.rule);
        }
        return names;
    }

    std::string summaries() const
    {
        std::string text = network.headline;
        for (const Finding& alarm : alarms)
            text += '\n' + alarm.summary;
        return text;
    }
};

inline std::vector<Snapshot> bareHostsOf(const SimulatedFabric& fabric)
{
    std::vector<Snapshot> hosts(fabric.hosts().size());
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        Machine& host = hosts[index].machine;
        host.name = fabric.hosts()[index];
        for (int rail = 0; rail < fabric.shape().rails; ++rail)
            host.ensureNode(NodeId(fmt::format("mlx5_{}", rail)), NodeKind::Hca).ports
                = {{.state = PortState::Active, .layer = LinkLayer::InfiniBand}};
        fabric.plugIn(host);
        hosts[index].verdict = Verdict::Ok;
    }
    return hosts;
}

inline PairOutcome runPairTrial(const PairTrial& trial)
{
    SimulatedFabric simulated(trial.tree);
    for (const auto& [where, how] : trial.faults)
        simulated.degrade(where, how);
    std::vector<Snapshot> hosts = bareHostsOf(simulated);
    PairOutcome outcome{trial.fabricKnown ? simulated.evidence() : Network{.origin = MachineOrigin::Simulated}};
    fabric::buildWiring(outcome.network, hosts);

    FabricTraffic traffic(simulated, trial.weather);
    const auto runner = [&](const PairBatch& batch, const RoundSummary&) {
        BatchResults results = runBatchSimulated(batch, traffic);
        for (auto& [step, result] : results) {
            if (trial.tamper)
                trial.tamper(result);
        }
        return results;
    };
    PairRounds rounds(outcome.network, hosts, simulated.hosts(), {}, hosts.size());
    while (rounds.done().size() < trial.mostRounds && rounds.runNext(runner))
        continue;
    outcome.rounds = rounds.done();

    judgeNetwork(outcome.network, hosts, {});
    std::ranges::copy_if(outcome.network.findings, std::back_inserter(outcome.alarms), isAlarm);
    for (const Snapshot& host : hosts)
        std::ranges::copy_if(host.findings, std::back_inserter(outcome.alarms), isAlarm);
    return outcome;
}

/// 1,024 hosts, of which `faults` are slow or have a slow cable, at 10 to 75% of their rate, for three rounds. The seed
/// also chooses the routing, and whether the fabric is known. Slow hosts are often neighbours, and so meet at first.
inline PairTrial seededPairTrial(unsigned seed, std::size_t faults, int rails, double dips)
{
    constexpr unsigned hosts = 1024;
    std::mt19937 random(seed);
    PairTrial trial{.tree = {.hosts = hosts, .rails = rails, .hostsPerLeaf = 32, .spines = 16, .spineCables = 2},
                    .weather = {static_cast<FabricRouting>(seed % 3), 0.03, dips, seed},
                    .fabricKnown = seed % 2 == 0,
                    .mostRounds = 3};
    std::set<std::size_t> slow;
    for (std::size_t host = 0; slow.size() < faults; slow.insert(host))
        host = !slow.empty() && random() % 3 == 0 ? host ^ 1U : random() % hosts;
    for (const std::size_t host : slow) {
        std::string where = fmt::format("node{:04}", host + 1);
        if (random() % 2 == 0)
            where += fmt::format(":mlx5_{}", random() % static_cast<unsigned>(rails));
        trial.faults.emplace_back(where, fmt::format("{}%", 10 + random() % 66));
    }
    return trial;
}

/// As PairOutcome::blamed(). Traffic cannot tell a host from its only adapter.
inline std::set<std::string> plantedIn(const PairTrial& trial)
{
    std::set<std::string> names;
    for (const auto& [where, how] : trial.faults)
        names.insert(trial.tree.rails == 1 && !contains(where, ":") ? where + ":mlx5_0" : where);
    return names;
}

} // namespace lanemap::test
