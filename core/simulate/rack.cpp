// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/rack.h"

#include "hardware/domain_rate.h"
#include "model/cluster.h"
#include "model/rack_facts.h"
#include "simulate/blueprint.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::int64_t rackClique = 1;

class RackBuilder {
public:
    explicit RackBuilder(const Json& blueprint)
    {
        const Snapshot model = buildFromBlueprint(blueprint);
        const Json& rack = blueprint.at("rack");
        const int lower = rack.at("lower_trays");
        for (int index = 0; index < rack.at("trays").get<int>(); ++index) {
            m_trays.push_back({.snapshot = model});
            // The switch trays stand in the middle.
            const int slot = index + 1 + (index < lower ? 0 : rack.at("switch_trays").get<int>());
            seat(m_trays.back().snapshot.machine, index, slot);
        }
    }

    void plant(const ClusterFault& fault)
    {
        const std::string host = fault.cable ? fault.cable->a.machine : fault.id.text();
        bool found = false;
        for (RackGpu& gpu : m_gpus) {
            if (machineOf(gpu).name != host || (fault.cable && fault.cable->a.node != gpu.id))
                continue;
            found = true;
            if (fault.how == "imex" && !fault.cable)
                m_stopped.push_back(gpu.tray);
            else if (!degrade(gpu, fault.how))
                throw Error(
                    fmt::format("cannot degrade {} to '{}': try a number of links, down, degraded, clique{} or 50%",
                                fault.id.text(), printable(fault.how), fault.cable ? "" : ", imex"));
        }
        if (!found) {
            throw Error(fmt::format("this rack has no '{}': name a tray or its GPU, as in tray07 or tray07:gpu2",
                                    printable(host)));
        }
    }

    Snapshot finish() &&
    {
        Network network{.origin = MachineOrigin::Simulated, .imex = {imexState()}};
        addCopies(network);
        std::vector<Snapshot> machines;
        for (Simulation& tray : m_trays)
            machines.push_back(std::move(tray.snapshot));
        machines.front().network = std::make_shared<const Network>(std::move(network));
        return clusterOf(std::move(machines));
    }

private:
    struct RackGpu {
        std::size_t tray = 0;
        NodeId id;
        double links = 1;  ///< the share of its links that are up
        double health = 1; ///< the share of their rate that they carry
    };

    Machine& machineOf(const RackGpu& gpu) { return m_trays[gpu.tray].snapshot.machine; }
    bool isStopped(std::size_t tray) const { return std::ranges::count(m_stopped, tray) > 0; }

    void seat(Machine& machine, int index, int slot)
    {
        machine.name = fmt::format("tray{:02}", index + 1);
        machine.facts.entries().erase(fact::fabricManagerRunning.name);
        for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
            Facts& facts = machine.findNode(gpu->id)->facts;
            facts.set(fact::serial, fmt::format("SIMULATED-{}-{}", machine.name, *gpu->index + 1), m_source);
            facts.set(fact::rackSerial, "SIMULATED", m_source);
            facts.set(fact::trayIndex, index + 1, m_source);
            facts.set(fact::traySlot, slot, m_source);
            facts.set(fact::fabricRegistered, true, m_source);
            facts.set(fact::fabricCluster, "00000000-0000-0000-0000-000000000072", m_source);
            facts.set(fact::fabricClique, rackClique, m_source);
            m_gpus.push_back({m_trays.size() - 1, gpu->id});
        }
    }

    bool degrade(RackGpu& gpu, const std::string& how)
    {
        Machine& machine = machineOf(gpu);
        Facts& facts = machine.findNode(gpu.id)->facts;
        const auto total = facts.get(fact::nvlinksTotal);
        if (const auto share = parseShare(how)) {
            gpu.health = *share;
        } else if (how == "clique") {
            facts.set(fact::fabricClique, rackClique + 1 + static_cast<std::int64_t>(gpu.tray), m_source);
        } else if (how == "degraded") {
            constexpr unsigned degradedBandwidth = 1;
            noteFabricHealth(facts, degradedBandwidth, m_source);
        } else if (const int count = how == "down" ? 0 : parseInt(how).value_or(-1); count >= 0 && count <= total) {
            const auto links = machine.linksOf(gpu.id);
            degradeLink(m_trays[gpu.tray], (*std::ranges::find(links, LinkKind::NvLink, &Link::kind))->id, how);
            gpu.links = count / static_cast<double>(*total);
        } else {
            return false;
        }
        return true;
    }

    ImexReading imexState() const
    {
        ImexReading reading{.state = m_stopped.empty() ? "UP" : "DEGRADED", .source = m_source};
        for (std::size_t tray = 0; tray < m_trays.size(); ++tray) {
            ImexNode& node = reading.nodes.emplace_back(ImexNode{.number = static_cast<int>(tray),
                                                                 .machine = m_trays[tray].snapshot.machine.name,
                                                                 .address = fmt::format("192.0.2.{}", tray + 1),
                                                                 .status = isStopped(tray) ? "UNAVAILABLE" : "READY"});
            for (std::size_t other = 0; other < m_trays.size(); ++other)
                node.connections[std::to_string(other)] = isStopped(tray) ? "I" : (isStopped(other) ? "D" : "C");
        }
        return reading;
    }

    /// Each GPU that can take part sends to three others, in as many trays.
    void addCopies(Network& network)
    {
        std::vector<RackGpu> able;
        std::ranges::copy_if(m_gpus, std::back_inserter(able), [&](const RackGpu& gpu) {
            return gpu.links > 0 && !isStopped(gpu.tray)
                && machineOf(gpu).node(gpu.id).facts.get(fact::fabricClique) == rackClique;
        });
        const TestCase kind{.test = TestKind::PeerToPeer, .peerAccess = true};
        const Rate full
            = expectedDomainRate(*modelOf(machineOf(m_gpus.front()).node(m_gpus.front().id)), kind)->typical;
        for (std::size_t at = 0; at < able.size(); ++at) {
            for (const std::size_t step : {5U, 18U, 43U}) {
                const RackGpu& from = able[at];
                const RackGpu& to = able[(at + step) % able.size()];
                if (&from == &to)
                    continue;
                Measurement& copy = network.add(resultOf(kind));
                std::tie(copy.fromHost, copy.from) = std::tie(machineOf(from).name, from.id);
                std::tie(copy.toHost, copy.to) = std::tie(machineOf(to).name, to.id);
                copy.rate = full * std::min(from.links * from.health, to.links * to.health);
                copy.origin = MeasurementOrigin::Simulated;
                copy.run = "the simulated benchmark";
                copy.source = m_source;
            }
        }
    }

    const Source m_source{"simulation", "", 0};
    std::vector<Simulation> m_trays;
    std::vector<RackGpu> m_gpus;
    std::vector<std::size_t> m_stopped; ///< the trays on which IMEX does not run
};

} // namespace

BuiltCluster buildRack(const Json& blueprint, const std::vector<ClusterFault>& faults)
{
    RackBuilder rack(blueprint);
    for (const ClusterFault& fault : faults)
        rack.plant(fault);
    return {std::move(rack).finish(), std::nullopt};
}

} // namespace lanemap
