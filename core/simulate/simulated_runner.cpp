// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/expected_rate.h"
#include "measure/flows.h"
#include "measure/refusal.h"
#include "model/fact_keys.h"
#include "simulate/examples.h"
#include "simulate/fair_share.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace lanemap {
namespace {

// Round figures of the right order, for what the catalogue has no expectation of.
constexpr Rate memoryRate = Rate::fromGbPerSecond(90);
constexpr Rate remoteMemoryRate = Rate::fromGbPerSecond(45);
constexpr Rate deviceMemoryRate = Rate::fromGbPerSecond(400);
constexpr Nanoseconds baseLatency{550};
constexpr Nanoseconds latencyPerHop{120};
constexpr Nanoseconds transferOverhead{3000};

/// Up to 0.6% below 1, and the same for a cell every time.
double scatterOf(const TestCase& test)
{
    std::uint32_t hash = 2166136261U;
    for (const char letter : cellKey(test))
        hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
    return 1 - 0.006 * (hash % 1000) / 1000;
}

/// One of a test's flows, as a test of its own.
TestCase transferOf(TestCase test, const Flow& flow)
{
    if (isHostCopy(test.test))
        test.test = flow.driver == flow.to ? TestKind::HostToDevice : TestKind::DeviceToHost;
    test.from = flow.from;
    test.to = flow.to;
    test.driver = test.driver.empty() ? NodeId() : flow.driver;
    test.load = Load::Alone;
    test.participants.clear();
    return test;
}

class SimulatedRunner final : public Runner {
public:
    SimulatedRunner(const Simulation& simulation, Seconds pace) : m_simulation(simulation), m_pace(pace) {}

    std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) override
    {
        std::mutex unshared;
        std::unique_lock lock(unshared);
        std::condition_variable_any().wait_for(lock, stop, m_pace, [] { return false; });
        if (stop.stop_requested())
            return {};

        std::vector<Measurement> results;
        std::vector<Demand> demands;
        std::map<std::string, std::size_t> running; // tests that name the same flow share it
        std::vector<std::pair<std::size_t, std::size_t>> credits;
        for (const TestCase& test : together) {
            results.push_back(begin(test));
            if (results.back().status == Status::Skipped)
                continue;
            for (const auto& [transfer, measured] : transfersOf(results.back())) {
                auto demand = demandOf(transfer);
                if (!demand)
                    continue;
                const auto [flow, fresh] = running.emplace(cellKey(transfer), demands.size());
                if (fresh)
                    demands.push_back(std::move(*demand));
                if (measured)
                    credits.emplace_back(results.size() - 1, flow->second);
            }
        }
        const std::vector<Rate> rates = shareFairly(demands);
        for (const auto& [result, flow] : credits)
            results[result].rate = results[result].rate.value_or(Rate()) + rates[flow];
        for (Measurement& result : results) {
            if (result.status == Status::Ok)
                finish(result);
        }
        return results;
    }

private:
    const Machine& machine() const { return m_simulation.snapshot.machine; }
    const Machine& intact() const { return m_simulation.intact ? *m_simulation.intact : machine(); }

    Measurement begin(const TestCase& test) const
    {
        const std::vector<NodeId> gpus = gpusOf(machine(), test);
        const auto hidden = std::ranges::find_if(
            gpus, [&](const NodeId& gpu) { return machine().node(gpu).facts.holds(fact::hidden); });
        Measurement result = hidden == gpus.end()
            ? resultOf(test)
            : Refusal(SkipCause::Hidden, displayNames(machine(), {*hidden}) + " was not given to this container")
                  .resultFor(test);
        result.origin = MeasurementOrigin::Simulated;
        if (result.status == Status::Skipped)
            return result;
        result.bytes = test.bytes.value_or(mebibytes(64));
        if (test.test == TestKind::PeerToPeer && test.peerAccess != false) {
            const PairFacts* pair = machine().findPair(test.from, test.to);
            result.peerAccess = !pair || pair->peerAccess.value_or(true);
        }
        if (isCollective(test.test))
            result.facts.set(fact::ranks, static_cast<std::int64_t>(test.participants.size()));
        return result;
    }

    void finish(Measurement& result) const
    {
        const Route route = routeOf(machine(), result);
        const double scatter = scatterOf(result);
        if (result.test == TestKind::Latency || result.roundTrip) {
            result.rate.reset();
            result.latency = (baseLatency + latencyPerHop * static_cast<double>(route.hops.size())) / scatter;
        } else if (result.rate > Rate()) {
            const Seconds streaming(static_cast<double>(result.bytes->count) / result.rate->bytesPerSecond());
            result.rate = *result.bytes / (streaming + (result.sweep ? transferOverhead : Nanoseconds())) * scatter;
            for (const Hop& hop : route.hops) {
                if (hop.link->kind == LinkKind::Pcie && hop.link->mode.known())
                    result.linksUnderLoad[hop.link->id] = hop.link->mode;
            }
        } else {
            result.rate.reset();
            result.status = Status::Skipped;
            result.reason = "the simulation has no rate for this route";
            result.facts.set(choice::skipCause, SkipCause::Unsupported);
        }
    }

    /// The single transfers that a test stands for, and whether each counts toward its rate.
    std::vector<std::pair<TestCase, bool>> transfersOf(const TestCase& test) const
    {
        if (isCollective(test.test) || isRdma(test.test))
            return {{test, true}};
        const TestFlows flows = flowsOf(machine(), test);
        std::vector<std::pair<TestCase, bool>> transfers;
        for (const Flow& flow : flows.all())
            transfers.emplace_back(transferOf(test, flow), transfers.size() < flows.measured.size());
        return transfers;
    }

    /// The share of its designed rate that the link carries.
    double healthOf(const Link& link) const
    {
        const auto hidden = m_simulation.linkHealth.find(link.id);
        double health = hidden == m_simulation.linkHealth.end() ? 1 : hidden->second;
        const auto running = link.kind == LinkKind::Pcie ? nominalRate(link.mode) : std::nullopt;
        const auto designed = nominalRate(lesserOf(link.maxA, link.maxB));
        if (running && designed)
            health *= *running / *designed;
        if (const auto count = intact().link(link.id).count; count > 0 && link.count)
            health *= static_cast<double>(*link.count) / *count;
        return health;
    }

    /// A GPU's links to the NVSwitches run side by side, so they count as one.
    std::string channelOf(const Hop& hop) const
    {
        if (hop.link->kind == LinkKind::NvLink && machine().node(hop.link->b).kind == NodeKind::NvSwitch)
            return (hop.forward ? "from " : "to ") + hop.link->a.text();
        return (hop.forward ? ">" : "<") + hop.link->id.text();
    }

    std::optional<Rate> ceilingOf(const TestCase& test) const
    {
        // A dead link can force another route, which the intact machine would not take.
        const bool detour
            = routeOf(intact(), test).crosses(LinkKind::Pcie) != routeOf(machine(), test).crosses(LinkKind::Pcie);
        if (const auto expected = expectedRate(detour ? machine() : intact(), test))
            return expected->typical;
        if (test.test == TestKind::Memory)
            return test.from == test.to ? memoryRate : remoteMemoryRate;
        const bool oneRank = isCollective(test.test) && test.participants.size() < 2;
        return test.test == TestKind::Local || oneRank ? std::optional(deviceMemoryRate) : std::nullopt;
    }

    std::optional<Demand> demandOf(const TestCase& test) const
    {
        const auto ceiling = ceilingOf(test);
        if (!ceiling)
            return std::nullopt;
        if (isCollective(test.test))
            return Demand{*ceiling * weakestRingStep(test), {}};

        Demand flow{*ceiling, {}};
        Route route = routeOf(machine(), test);
        if (const Link* memory
            = test.test == TestKind::Memory && route.hops.empty() ? machine().uplink(test.from) : nullptr)
            route.hops.push_back({memory});
        for (const Hop& hop : route.hops) {
            const double health = healthOf(*hop.link);
            // A link of unknown rate holds nothing back until it is degraded.
            if (const auto usable = usableRate(intact(), intact().link(hop.link->id), test))
                flow.capacities[channelOf(hop)] = flow.capacities[channelOf(hop)] + *usable * health;
            else if (health < 1)
                flow.capacities[channelOf(hop)] = (hop.link->kind == LinkKind::Memory ? memoryRate : *ceiling) * health;
        }
        return flow;
    }

    /// The share of its healthy rate that the slowest copy between neighbouring ranks keeps.
    double weakestRingStep(const TestCase& collective) const
    {
        const std::vector<NodeId>& ranks = collective.participants;
        double weakest = 1;
        for (std::size_t rank = 0; ranks.size() > 1 && rank < ranks.size(); ++rank) {
            const TestCase step{
                .test = TestKind::PeerToPeer, .from = ranks[rank], .to = ranks[(rank + 1) % ranks.size()]};
            if (const auto flow = demandOf(step))
                weakest = std::min(weakest, shareFairly({*flow}).front() / flow->ceiling);
        }
        return weakest;
    }

    const Simulation& m_simulation;
    Seconds m_pace;
};

} // namespace

std::unique_ptr<Runner> makeSimulatedRunner(const Simulation& simulation, Seconds pace)
{
    return std::make_unique<SimulatedRunner>(simulation, pace);
}

} // namespace lanemap
