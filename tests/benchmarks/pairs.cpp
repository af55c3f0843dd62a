// SPDX-License-Identifier: GPL-3.0-or-later
// Whether three rounds locate the slow hosts and cables among 1,024 simulated hosts, and what becomes of slow uplinks.
// The argument is the number of seeds for each row.
#include "network/pair_trials.h"

using namespace lanemap;
using namespace lanemap::test;

namespace {

bool sweepHosts(unsigned seeds, int rails, double dips)
{
    std::size_t planted = 0;
    std::size_t located = 0;
    std::size_t wrong = 0;
    const auto start = std::chrono::steady_clock::now();
    for (unsigned seed = 0; seed < seeds; ++seed) {
        const PairTrial trial = seededPairTrial(seed, 5 - seed / 6 % 6, rails, dips);
        const PairOutcome outcome = runPairTrial(trial);
        const auto faults = plantedIn(trial);
        planted += faults.size();
        for (const std::string& name : outcome.blamed())
            ++(faults.contains(name) ? located : wrong);
        if (outcome.blamed() != faults)
            fmt::print("  seed {}: {}\n", seed, outcome.summaries());
    }
    fmt::print("{} clusters of 1,024 hosts with {}, {:g}% of tests dipping: {} of {} located in three rounds, {} other "
               "alarms (target: all, none); {:.2f} s each\n",
               seeds, countOf(static_cast<std::size_t>(rails), "rail"), dips * 100, located, planted, wrong,
               Seconds(std::chrono::steady_clock::now() - start).count() / seeds);
    return located == planted && wrong == 0;
}

void sweepUplinks(unsigned seeds, FabricRouting routing, const char* title)
{
    unsigned named = 0;
    std::size_t others = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        const std::string leaf = fmt::format("leaf{}", seed % 16 + 1);
        const unsigned port = 17 + seed * 7 % 16;
        const PairOutcome outcome
            = runPairTrial({.tree = {.hosts = 256, .rails = 1, .hostsPerLeaf = 16, .spines = 8, .spineCables = 2},
                            .faults = {{fmt::format("{}:{}", leaf, port), "50%"}},
                            .weather = {routing, 0.01, 0.005, seed}});
        const auto isPlanted = [&](const LinkId& id) {
            return endTitle(outcome.network.findCable(id)->a) == fmt::format("{} port {}", leaf, port);
        };
        const auto namesIt = [&](const Finding& alarm) { return std::ranges::any_of(alarm.cables, isPlanted); };
        const auto right = static_cast<std::size_t>(std::ranges::count_if(outcome.alarms, namesIt));
        named += right > 0 ? 1 : 0;
        others += outcome.alarms.size() - right;
        if (right == 0 || right < outcome.alarms.size())
            fmt::print("  seed {}, {}:{}: {}\n", seed, leaf, port, outcome.summaries());
    }
    fmt::print("One of 256 uplinks at half its rate, {}: among the suspects in {} of {} clusters, {} other alarms\n",
               title, named, seeds, others);
}

} // namespace

int main(int count, char** arguments)
{
    const auto seeds = static_cast<unsigned>(std::max(1, count > 1 ? parseInt(arguments[1]).value_or(1) : 108));
    bool met = sweepHosts(seeds, 1, 0);
    met = sweepHosts(seeds, 1, 0.01) && met;
    met = sweepHosts((seeds + 2) / 3, 8, 0.001) && met;
    sweepUplinks(seeds, FabricRouting::ByDestination, "fat-tree routing");
    sweepUplinks(seeds, FabricRouting::Adaptive, "adaptive routing");
    sweepUplinks(seeds, FabricRouting::Scattered, "random static routing");
    return met ? 0 : 1;
}
