// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/cluster_example.h"

#include "model/cluster.h"
#include "model/fact_keys.h"
#include "simulate/blueprint.h"
#include "simulate/rack.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

/// "leaf2:7", "node03:mlx5_0"
std::string shortNameOf(const CableEnd& end)
{
    return end.isSwitch() || end.machine.empty() ? fmt::format("{}:{}", end.name, end.port.value_or(0))
                                                 : fmt::format("{}:{}", end.machine, end.node.text());
}

BuiltCluster buildOnFabric(const Json& blueprint, const std::vector<ClusterFault>& faults)
{
    const Snapshot model = buildFromBlueprint(blueprint);
    const Json& part = blueprint.at("fabric");
    SimulatedFabric fabric({.hosts = part.at("hosts"),
                            .rails = static_cast<int>(model.machine.nodesOf(NodeKind::Hca).size()),
                            .hostsPerLeaf = part.at("hosts_per_leaf"),
                            .spines = part.at("spines"),
                            .spineCables = part.at("spine_cables")});
    for (const ClusterFault& fault : faults)
        fabric.degrade(fault.cable ? shortNameOf(fault.cable->a) : fault.id.text(), fault.how);

    std::vector<Snapshot> machines;
    for (const std::string& name : fabric.hosts()) {
        Machine& host = machines.emplace_back(model).machine;
        host.name = name;
        fabric.plugIn(host);
        for (const Node* gpu : host.nodesOf(NodeKind::Gpu))
            host.findNode(gpu->id)->facts.set(fact::serial, fmt::format("SIMULATED-{}-{}", name, *gpu->index + 1),
                                              gpu->source);
    }
    machines.front().network = std::make_shared<const Network>(fabric.evidence());
    return {clusterOf(std::move(machines)), std::move(fabric)};
}

void rebuildCluster(Simulation& simulation, ClusterExample example)
{
    BuiltCluster built = example.build(example.faults);
    // Faults inside the machine at the top are planted by degradeLink(), and stay.
    if (simulation.intact) {
        const Machine before = std::exchange(*simulation.intact, built.snapshot.machine);
        for (const Link& link : simulation.snapshot.machine.links()) {
            Link* fresh = built.snapshot.machine.findLink(link.id);
            if (fresh && link != before.link(link.id))
                *fresh = link;
        }
    }
    simulation.snapshot = std::move(built.snapshot);
    example.fabric = std::move(built.fabric);
    simulation.cluster = std::make_shared<const ClusterExample>(std::move(example));
}

} // namespace

std::optional<Simulation> loadClusterExample(const Json& blueprint)
{
    ClusterExample example;
    if (blueprint.contains("fabric"))
        example.build = std::bind_front(buildOnFabric, blueprint);
    else if (blueprint.contains("rack"))
        example.build = std::bind_front(buildRack, blueprint);
    if (!example.build)
        return std::nullopt;
    Simulation simulation;
    rebuildCluster(simulation, std::move(example));
    return simulation;
}

const Cable* resolveCable(const Snapshot& snapshot, std::string_view text)
{
    if (!snapshot.network)
        return nullptr;
    const std::string wanted = toLower(trim(text));
    const auto isMeant
        = [&](const CableEnd& end) { return toLower(shortNameOf(end)) == wanted || toLower(endTitle(end)) == wanted; };
    for (const Cable& cable : snapshot.network->cables) {
        if (toLower(cable.id.text()) == wanted || isMeant(cable.a) || isMeant(cable.b))
            return &cable;
    }
    return nullptr;
}

LinkId resolveDegradable(const Snapshot& snapshot, std::string_view text)
{
    if (const Cable* cable = resolveCable(snapshot, text))
        return cable->id;
    const LinkId wanted(toLower(trim(text)));
    const auto isMeant = [&](const Snapshot* member) { return member->machine.name == wanted.text(); };
    // Of an end that has no cable, the example itself can say best what would do.
    if (snapshot.cluster && (text.find(':') != text.npos || std::ranges::any_of(membersOf(snapshot), isMeant)))
        return wanted;
    return resolveLink(snapshot.machine, text).id;
}

void degradeCluster(Simulation& simulation, const Snapshot& diagnosed, const LinkId& id, std::string_view how)
{
    if (!simulation.cluster)
        throw Error("only the cables of an example that is a cluster can be degraded");
    ClusterExample example = *simulation.cluster;
    const Cable* cable = resolveCable(diagnosed, id.text());
    example.faults.push_back({id, cable ? std::optional(*cable) : std::nullopt, toLower(trim(how))});
    rebuildCluster(simulation, std::move(example));
}

void repairCluster(Simulation& simulation, const LinkId& id)
{
    ClusterExample example = simulation.cluster ? *simulation.cluster : ClusterExample();
    if (std::erase_if(example.faults, [&](const ClusterFault& fault) { return fault.id == id; }) == 0)
        throw Error(fmt::format("{} has no planted fault", printable(id.text())));
    rebuildCluster(simulation, std::move(example));
}

std::vector<std::string> degradationsOf(const Cable& cable)
{
    if (cable.kind == LinkKind::NvLink)
        return degradationsOf(Link{.kind = cable.kind, .count = cable.count});
    std::vector<std::string> ways;
    for (int width = cable.mode.width.value_or(1) / 2; width >= 1; width /= 2)
        ways.push_back(fmt::format("{}x", width));
    if (cable.mode.speed > LaneSpeed::Fdr)
        ways.push_back(toLower(nameOf(static_cast<LaneSpeed>(static_cast<int>(*cable.mode.speed) - 1))));
    ways.insert(ways.end(), {"down", "errors"});
    if (!cable.a.isSwitch())
        ways.emplace_back("swap");
    ways.insert(ways.end(), {"75%", "50%"});
    return ways;
}

} // namespace lanemap
