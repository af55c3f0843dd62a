// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/training_job.h"

#include "hardware/link_design.h"
#include "model/port_facts.h"
#include "model/route.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace lanemap {
namespace {

/// Transfers that run together, each with the share of its possible rate that the job asks for.
struct JobPhase {
    Seconds length{}; ///< on the intact machine
    std::vector<TestCase> transfers;
    std::vector<double> efforts;

    void add(const std::vector<TestCase>& more, double effort)
    {
        transfers.insert(transfers.end(), more.begin(), more.end());
        efforts.resize(transfers.size(), effort);
    }
};

std::vector<NodeId> usableGpus(const Machine& machine)
{
    std::vector<NodeId> gpus;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (!gpu->facts.holds(fact::hidden) && !gpu->facts.holds(fact::lost))
            gpus.push_back(gpu->id);
    }
    return gpus;
}

const Port* workingPort(const Node& hca)
{
    const auto port = std::ranges::find(hca.ports, PortState::Active, &Port::state);
    return port == hca.ports.end() || hca.facts.holds(fact::managesSwitches) ? nullptr : &*port;
}

/// Over every direct link that a GPU has, or else round a ring.
std::vector<TestCase> peerTransfers(const Machine& machine, const std::vector<NodeId>& gpus)
{
    std::vector<TestCase> transfers;
    for (std::size_t rank = 0; gpus.size() > 1 && rank < gpus.size(); ++rank) {
        std::vector<NodeId> peers;
        std::ranges::copy_if(gpus, std::back_inserter(peers), [&](const NodeId& peer) {
            return machine.findLink(LinkKind::NvLink, gpus[rank], peer)
                || machine.findLink(LinkKind::Xgmi, gpus[rank], peer);
        });
        for (const NodeId& peer : peers.empty() ? std::vector{gpus[(rank + 1) % gpus.size()]} : peers) {
            const PairFacts* pair = machine.findPair(gpus[rank], peer);
            transfers.push_back({.test = TestKind::PeerToPeer,
                                 .engine = CopyEngine::Kernel,
                                 .from = gpus[rank],
                                 .to = peer,
                                 .peerAccess = pair ? pair->peerAccess : std::nullopt});
        }
    }
    return transfers;
}

/// Each HCA serves the nearest GPU that has the fewest so far, both ways.
std::vector<TestCase> railTransfers(const Machine& machine, const std::vector<NodeId>& gpus)
{
    std::vector<TestCase> transfers;
    std::map<NodeId, int> rails;
    for (const Node* hca : gpus.empty() ? std::vector<const Node*>() : machine.nodesOf(NodeKind::Hca)) {
        if (!workingPort(*hca))
            continue;
        const NodeId gpu = std::ranges::min(
            gpus, {}, [&](const NodeId& id) { return std::pair(pcieClass(machine, id, hca->id), rails[id]); });
        ++rails[gpu];
        TestCase rail{.test = TestKind::RdmaWrite, .engine = CopyEngine::Verbs, .from = gpu, .to = gpu};
        rail.via = {hca->id, hca->id};
        rail.toHost = "peer";
        transfers.push_back(rail);
        std::swap(rail.fromHost, rail.toHost);
        transfers.push_back(rail);
    }
    return transfers;
}

std::vector<JobPhase> phasesOf(const Machine& machine)
{
    const std::vector<NodeId> gpus = usableGpus(machine);
    std::vector<TestCase> loads;
    std::vector<TestCase> stores;
    for (const NodeId& gpu : gpus) {
        loads.push_back({.test = TestKind::HostToDevice, .from = nearestNuma(machine, gpu), .to = gpu});
        stores.push_back({.test = TestKind::DeviceToHost, .from = gpu, .to = nearestNuma(machine, gpu)});
    }
    const std::vector<TestCase> peers = peerTransfers(machine, gpus);
    // Only GPUs with a fabric split a layer between them, and so trade data while they compute.
    std::vector<TestCase> layers = peers;
    std::erase_if(layers, [&](const TestCase& test) { return routeOf(machine, test).crosses(LinkKind::Pcie); });

    JobPhase exchange{Seconds(2.2)};
    exchange.add(peers, 1);
    exchange.add(railTransfers(machine, gpus), 1);
    if (exchange.transfers.empty())
        exchange.add(stores, 1);
    JobPhase forward{Seconds(4.2)};
    forward.add(loads, 1);
    forward.add(layers, 0.3);
    // The ranks take turns to offload, so that each has the link above its switch to itself.
    std::vector<JobPhase> phases{exchange, forward, {Seconds(2.1)}, {Seconds(2.1)}};
    for (std::size_t turn = 0; turn < 2; ++turn) {
        JobPhase& backward = phases[2 + turn];
        backward.add(layers, 0.55);
        for (std::size_t rank = turn; rank < stores.size(); rank += 2)
            backward.add({stores[rank]}, 1);
    }
    return phases;
}

class TrainingJob final : public TrafficSource {
public:
    TrainingJob(const Simulation& simulation, Seconds interval) : m_interval(interval)
    {
        Simulation healthy;
        healthy.snapshot.machine = simulation.intact.value_or(simulation.snapshot.machine);
        addCounters(simulation.snapshot.machine);
        for (const JobPhase& phase : phasesOf(healthy.snapshot.machine))
            schedule(phase, simulation, healthy);
    }

    std::optional<TrafficSample> next(const std::stop_token& stop) override
    {
        if (stop.stop_requested())
            return std::nullopt;
        TrafficSample sample = m_idle;
        sample.length = m_interval;
        sample.end = m_interval * static_cast<double>(++m_samples);
        for (const Transfer& transfer : m_transfers) {
            const double jitter = 1 - 0.03 * static_cast<double>(m_random() % 1000) / 1000;
            const double duty
                = (timeSpent(transfer, sample.end) - timeSpent(transfer, sample.end - m_interval)) / m_interval;
            for (const auto& [counter, sent, share] : transfer.passages) {
                std::optional<Rate>& rate = sent ? sample.traffic[counter].sent : sample.traffic[counter].received;
                rate = rate.value() + transfer.rate * (share * std::max(0.0, duty) * jitter);
            }
        }
        return sample;
    }

private:
    struct Passage {
        std::size_t counter = 0;
        bool sent = false;
        double share = 1;
    };
    struct Transfer {
        Seconds start{}; ///< within the step
        Seconds length{};
        Rate rate;
        std::vector<Passage> passages;
    };

    Seconds timeSpent(const Transfer& transfer, Seconds until) const
    {
        const double steps = std::floor(until / m_step);
        return transfer.length * steps
            + std::clamp(until - m_step * steps - transfer.start, Seconds(), transfer.length);
    }

    void addCounters(const Machine& machine)
    {
        int pid = 4100;
        for (const NodeId& gpu : usableGpus(machine)) {
            for (const Link* link : machine.linksOf(gpu)) {
                const Channel channel = link->kind == LinkKind::NvLink ? Channel::NvLink
                    : link->kind == LinkKind::Xgmi                     ? Channel::Xgmi
                    : link->kind == LinkKind::C2c                      ? Channel::C2c
                                                                       : Channel::Pcie;
                if (link->count != 0)
                    m_idle.traffic.push_back({gpu, channel, std::nullopt, link->otherEnd(gpu), Rate(), Rate()});
            }
            const auto memory = machine.node(gpu).facts.get(fact::memoryBytes);
            m_idle.processes.push_back(
                {gpu, ++pid, "train.py",
                 memory ? std::optional(Bytes{static_cast<std::uint64_t>(*memory) / 4 * 3}) : std::nullopt});
        }
        for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
            if (const Port* port = workingPort(*hca))
                m_idle.traffic.push_back({hca->id, Channel::Port, port->number, {}, Rate(), Rate()});
        }
        for (const Link& link : machine.links()) {
            if (link.kind == LinkKind::Pcie && link.mode.known())
                m_idle.modes[link.id] = link.mode;
        }
    }

    /// Links that run side by side share the data by what each carries.
    std::vector<Passage> passagesOf(const Simulation& simulation, const TestCase& test) const
    {
        const auto weightOf = [&](const Hop& hop) {
            const auto health = simulation.linkHealth.find(hop.link->id);
            return hop.link->count.value_or(1) * (health == simulation.linkHealth.end() ? 1 : health->second);
        };
        std::vector<Passage> passages;
        const auto pass = [&](const NodeId& device, const NodeId& peer, bool sent, double share) {
            const auto counter = std::ranges::find_if(m_idle.traffic, [&](const DeviceTraffic& traffic) {
                return traffic.device == device && traffic.peer == peer;
            });
            if (counter != m_idle.traffic.end())
                passages.push_back({static_cast<std::size_t>(counter - m_idle.traffic.begin()), sent, share});
        };
        const Route route = routeOf(simulation.snapshot.machine, test);
        for (const Stage stage : route.stages()) {
            double total = 0;
            for (const Hop& hop : stage)
                total += weightOf(hop);
            for (const Hop& hop : stage) {
                const double share = total > 0 ? weightOf(hop) / total : 1;
                pass(hop.from(), hop.to(), true, share);
                pass(hop.to(), hop.from(), false, share);
            }
        }
        if (isRdma(test.test))
            pass(test.via.front(), {}, test.fromHost.empty(), 1);
        return passages;
    }

    void schedule(const JobPhase& phase, const Simulation& simulation, const Simulation& healthy)
    {
        constexpr double longestDelay = 8;
        const auto wanted = makeSimulatedRunner(healthy)->run(phase.transfers, {});
        const auto possible = makeSimulatedRunner(simulation)->run(phase.transfers, {});
        Seconds longest = phase.length;
        for (std::size_t index = 0; index < phase.transfers.size(); ++index) {
            if (!wanted[index].rate || !possible[index].rate)
                continue;
            const Rate asked = *wanted[index].rate * phase.efforts[index];
            const Rate rate = std::min(asked, *possible[index].rate);
            const Seconds length = phase.length * std::min(asked / rate, longestDelay);
            m_transfers.push_back({m_step, length, rate, passagesOf(simulation, phase.transfers[index])});
            longest = std::max(longest, length);
        }
        m_step += longest;
    }

    Seconds m_interval;
    Seconds m_step{};
    TrafficSample m_idle;
    std::vector<Transfer> m_transfers;
    std::uint64_t m_samples = 0;
    std::minstd_rand m_random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same job every time
};

} // namespace

std::unique_ptr<TrafficSource> makeTrainingJob(const Simulation& simulation, Seconds interval)
{
    return std::make_unique<TrainingJob>(simulation, interval);
}

} // namespace lanemap
