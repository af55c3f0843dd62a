// SPDX-License-Identifier: GPL-3.0-or-later
#include "watch/patterns.h"

#include "model/port_facts.h"
#include "model/route.h"
#include "watch/capacity.h"

#include <algorithm>

namespace lanemap {
namespace {

// Shares of a link's capacity.
constexpr double roomyShare = 0.6;
constexpr double heavyShare = 0.2;
constexpr double busyRailShare = 0.05;
/// Management packets and a driver's polling stay far below this.
constexpr Rate stirringRate = Rate::fromGbPerSecond(0.02);

/// For each HCA, the GPUs that have none nearer. NCCL chooses among those.
std::map<NodeId, std::set<NodeId>> gpusByAdapter(const Machine& machine)
{
    std::vector<const Node*> hcas = machine.nodesOf(NodeKind::Hca);
    std::erase_if(hcas, [](const Node* hca) { return hca->facts.holds(fact::managesSwitches); });
    std::map<NodeId, std::set<NodeId>> served;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        std::map<PathClass, std::vector<NodeId>> byDistance;
        for (const Node* hca : hcas)
            byDistance[pcieClass(machine, gpu->id, hca->id)].push_back(hca->id);
        for (const NodeId& hca : byDistance.empty() ? std::vector<NodeId>() : byDistance.begin()->second)
            served[hca].insert(gpu->id);
    }
    return served;
}

/// A process may hold a GPU and do nothing, so it counts only where no counter tells.
std::set<NodeId> devicesAtWork(const TrafficFrame& frame)
{
    std::set<NodeId> working;
    for (const GpuProcess& process : frame.processes)
        working.insert(process.gpu);
    for (const LinkTraffic& traffic : frame.traffic)
        working.erase(traffic.device);
    for (const LinkTraffic& traffic : frame.traffic) {
        if (traffic.rate > stirringRate * 10)
            working.insert(traffic.device);
    }
    return working;
}

/// Over all its links, both ways. A rank that has no rail sends its share through a peer, so the sum stays alike.
std::optional<Rate> wholeTrafficOf(const NodeId& gpu, const TrafficFrame& frame)
{
    std::optional<Rate> sum;
    for (const LinkTraffic& traffic : frame.traffic) {
        if (traffic.from == gpu || traffic.to == gpu)
            sum = sum.value_or(Rate()) + traffic.rate;
    }
    return sum;
}

/// The ranks of one job move alike, and most often have one name.
bool runsAnotherJob(const NodeId& gpu, const std::set<NodeId>& ranks, const TrafficFrame& frame)
{
    constexpr double unlike = 3;
    std::set<std::string> own;
    std::set<std::string> ofRanks;
    for (const GpuProcess& process : frame.processes) {
        if (process.gpu == gpu)
            own.insert(process.name);
        if (ranks.contains(process.gpu))
            ofRanks.insert(process.name);
    }
    if (ofRanks.size() == 1 && !ofRanks.contains("") && !own.empty() && !own.contains("")
        && !own.contains(*ofRanks.begin()))
        return true;
    const auto moved = wholeTrafficOf(gpu, frame);
    return moved && std::ranges::all_of(ranks, [&](const NodeId& rank) {
               const auto other = wholeTrafficOf(rank, frame);
               return other && (*moved > *other * unlike || *other > *moved * unlike);
           });
}

} // namespace

TrafficPatterns::TrafficPatterns(const Machine& machine, const std::vector<LinkTraffic>& lanes)
{
    const auto served = gpusByAdapter(machine);
    for (std::size_t index = 0; index < lanes.size(); ++index) {
        const LinkTraffic& lane = lanes[index];
        if (!lane.capacity)
            continue;
        const std::string key = twinKeyOf(machine, lane);
        m_twins[key].push_back(index);
        // The lane that leaves follows the one that arrives.
        if (lane.kind == LinkKind::Network && index % 2 == 0 && served.contains(lane.device))
            m_rails[key].push_back({index, index + 1, served.at(lane.device)});
    }
}

std::vector<LaneState> TrafficPatterns::fullAlone(const LaneTraffic& traffic) const
{
    std::vector<LaneState> states(traffic.size(), LaneState::Usual);
    for (const auto& [key, twins] : m_twins) {
        const auto counted = std::ranges::count_if(twins, [&](std::size_t lane) { return traffic[lane].has_value(); });
        const auto roomy = std::ranges::count_if(
            twins, [&](std::size_t lane) { return traffic[lane] && traffic[lane]->share().value_or(1) < roomyShare; });
        for (const std::size_t lane : twins) {
            if (traffic[lane] && traffic[lane]->isFull() && 2 * roomy > counted - 1)
                states[lane] = LaneState::Odd;
        }
    }
    return states;
}

void TrafficPatterns::markIdleRails(std::vector<LaneState>& states, const Rails& rails, const LaneTraffic& traffic,
                                    const TrafficFrame& frame, const std::set<NodeId>& working)
{
    const auto loadOf = [&](const Rail& rail) -> std::optional<Rate> {
        if (!traffic[rail.in] || !traffic[rail.out])
            return std::nullopt;
        return std::max(traffic[rail.in]->rate, traffic[rail.out]->rate);
    };
    std::map<std::set<NodeId>, std::size_t> busyBeside;
    std::set<NodeId> ranks;
    std::size_t busy = 0;
    std::size_t mostBeside = 0;
    for (const Rail& rail : rails) {
        if (const auto load = loadOf(rail); load && *load >= traffic[rail.out]->capacity.value() * busyRailShare) {
            ++busy;
            ranks.insert(rail.gpus.begin(), rail.gpus.end());
            mostBeside = std::max(mostBeside, ++busyBeside[rail.gpus]);
        }
    }
    const auto isApart = [&](const NodeId& gpu) { return runsAnotherJob(gpu, ranks, frame); };
    for (const Rail& rail : rails) {
        const auto load = loadOf(rail);
        // Where its GPUs have as many busy rails as any others, and one each, it is a spare or serves storage.
        const bool spare = busyBeside[rail.gpus] >= std::max(mostBeside, rail.gpus.size());
        if (load > stirringRate)
            states[rail.out] = LaneState::Usual;
        else if (load && 2 * busy > rails.size() && !spare && std::ranges::includes(working, rail.gpus))
            states[rail.out] = std::ranges::any_of(rail.gpus, isApart) ? LaneState::Excused : LaneState::Odd;
    }
}

std::vector<LaneState> TrafficPatterns::idleAlone(const LaneTraffic& traffic, const TrafficFrame& frame) const
{
    std::vector<LaneState> states(traffic.size(), LaneState::Undecided);
    const std::set<NodeId> working = m_rails.empty() ? std::set<NodeId>() : devicesAtWork(frame);
    for (const auto& [key, rails] : m_rails)
        markIdleRails(states, rails, traffic, frame, working);
    return states;
}

std::vector<NodeId> gpusBypassingNvLink(const Machine& machine, const TrafficFrame& frame)
{
    struct Use {
        int heavyDirections = 0;
        Rate pcie;
        std::optional<Rate> nvLink;
    };
    std::unordered_map<NodeId, Use> uses;
    Rate network;
    for (const LinkTraffic& traffic : frame.traffic) {
        if (traffic.kind == LinkKind::Network) {
            network = network + traffic.rate;
        } else if (traffic.kind == LinkKind::NvLink) {
            for (const NodeId* end : {&traffic.from, &traffic.to})
                uses[*end].nvLink = uses[*end].nvLink.value_or(Rate()) + traffic.rate;
        } else if (traffic.kind == LinkKind::Pcie && !traffic.inferred && traffic.share() >= heavyShare) {
            ++uses[traffic.device].heavyDirections;
            uses[traffic.device].pcie = uses[traffic.device].pcie + traffic.rate;
        }
    }
    std::erase_if(uses, [](const auto& entry) {
        const Use& use = entry.second;
        return use.heavyDirections < 2 || !use.nvLink || *use.nvLink > use.pcie / 100;
    });
    std::vector<NodeId> gpus;
    Rate pcie;
    for (const auto& entry : uses) {
        const auto isJoined = [&](const auto& other) {
            return pathDistance(machine, entry.first, other.first).pathClass == PathClass::NvLink;
        };
        if (std::ranges::any_of(uses, isJoined)) {
            gpus.push_back(entry.first);
            pcie = pcie + entry.second.pcie;
        }
    }
    return network < pcie / 2 ? gpus : std::vector<NodeId>();
}

} // namespace lanemap
