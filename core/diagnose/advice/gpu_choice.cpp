// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

namespace lanemap {
namespace {

constexpr std::size_t mostForExactChoice = 16;

/// Higher is better. Only the order matters, and that any fabric link outweighs any PCIe distance.
int closeness(PathDistance distance)
{
    const int byClass = static_cast<int>(PathClass::Unknown) - static_cast<int>(distance.pathClass);
    const bool fabric = distance.pathClass == PathClass::NvLink || distance.pathClass == PathClass::Xgmi;
    return fabric ? 100 * (1 + distance.links) : byClass;
}

/// Indices of candidates.
using GpuGroup = std::vector<std::size_t>;

class GroupJudge {
public:
    GroupJudge(const Machine& machine, const std::vector<GpuCandidate>& candidates) : m_candidates(candidates)
    {
        std::map<NodeId, int> numbers;
        const auto numberOf = [&](const NodeId& id) { return numbers.emplace(id, numbers.size()).first->second; };
        for (const GpuCandidate& candidate : candidates) {
            const Node* package = ancestorOf(machine, candidate.gpu, NodeKind::Package);
            const Link* uplink = machine.uplink(candidate.gpu);
            m_sockets.push_back(numberOf(package ? package->id : NodeId()));
            m_parents.push_back(numberOf(uplink ? uplink->a : NodeId()));
            m_hcas.push_back(numberOf(candidate.hca));
            auto& row = m_closeness.emplace_back();
            for (const GpuCandidate& other : candidates) {
                const bool oneVendor = machine.node(candidate.gpu).vendor == machine.node(other.gpu).vendor;
                row.push_back(oneVendor ? closeness(pathDistance(machine, candidate.gpu, other.gpu)) : -1);
            }
        }
    }

    /// Lower is better.
    std::array<int, 7> cost(const GpuGroup& group) const
    {
        int faulty = 0;
        int busy = 0;
        int worst = std::numeric_limits<int>::max();
        int total = 0;
        for (std::size_t first = 0; first < group.size(); ++first) {
            faulty += m_candidates[group[first]].faulty ? 1 : 0;
            busy += m_candidates[group[first]].busy ? 1 : 0;
            for (std::size_t second = 0; second < first; ++second) {
                const int pair = m_closeness[group[first]][group[second]];
                worst = std::min(worst, pair);
                total += pair;
            }
        }
        return {faulty,
                busy,
                -worst,
                -total,
                distinct(group, m_sockets),
                -distinct(group, m_hcas),
                -distinct(group, m_parents)};
    }

    /// The first of the cheapest.
    GpuGroup best(const std::vector<GpuGroup>& groups) const
    {
        std::vector<std::array<int, 7>> costs;
        for (const GpuGroup& group : groups)
            costs.push_back(cost(group));
        return groups.at(static_cast<std::size_t>(std::ranges::min_element(costs) - costs.begin()));
    }

private:
    static int distinct(const GpuGroup& group, const std::vector<int>& property)
    {
        std::set<int> seen;
        for (const std::size_t index : group)
            seen.insert(property[index]);
        return static_cast<int>(seen.size());
    }

    const std::vector<GpuCandidate>& m_candidates;
    std::vector<std::vector<int>> m_closeness;
    std::vector<int> m_sockets;
    std::vector<int> m_parents;
    std::vector<int> m_hcas;
};

std::vector<GpuGroup> everyGroup(std::size_t candidates, std::size_t count)
{
    std::vector<char> taken(candidates);
    std::fill_n(taken.begin(), count, 1);
    std::vector<GpuGroup> groups;
    do {
        GpuGroup& group = groups.emplace_back();
        for (std::size_t index = 0; index < candidates; ++index) {
            if (taken[index])
                group.push_back(index);
        }
    } while (std::ranges::prev_permutation(taken).found);
    return groups;
}

GpuGroup growGroup(const GroupJudge& judge, std::size_t seed, std::size_t candidates, std::size_t count)
{
    GpuGroup group{seed};
    while (group.size() < count) {
        std::vector<GpuGroup> grown;
        for (std::size_t index = 0; index < candidates; ++index) {
            if (std::ranges::find(group, index) == group.end())
                grown.emplace_back(group).push_back(index);
        }
        group = judge.best(grown);
    }
    std::ranges::sort(group);
    return group;
}

std::string distanceInWords(PathDistance distance)
{
    const std::string links = distance.links > 0 ? fmt::format(" ×{}", distance.links) : "";
    switch (distance.pathClass) {
    case PathClass::NvLink:
        return "NVLink" + links;
    case PathClass::Xgmi:
        return "xGMI" + links;
    case PathClass::Pix:
        return "one PCIe switch (PIX)";
    case PathClass::Pxb:
        return "several PCIe switches (PXB)";
    case PathClass::Phb:
        return "a host bridge (PHB)";
    case PathClass::Node:
        return "the CPU (NODE)";
    case PathClass::Sys:
        return "the link between NUMA nodes (SYS)";
    case PathClass::Self:
    case PathClass::Unknown:
        break;
    }
    return "a path that is not known";
}

} // namespace

std::vector<NodeId> chooseGpus(const Machine& machine, const std::vector<GpuCandidate>& candidates, std::size_t count)
{
    GpuGroup chosen(candidates.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    if (count < candidates.size()) {
        const GroupJudge judge(machine, candidates);
        std::vector<GpuGroup> groups;
        if (candidates.size() <= mostForExactChoice) {
            groups = everyGroup(candidates.size(), count);
        } else {
            for (std::size_t seed = 0; seed < candidates.size(); seed += candidates.size() / 8)
                groups.push_back(growGroup(judge, seed, candidates.size(), count));
            groups.push_back(
                growGroup(judge, judge.best(everyGroup(candidates.size(), 1)).front(), candidates.size(), count));
        }
        chosen = judge.best(groups);
    }
    std::vector<NodeId> gpus;
    for (const std::size_t index : chosen)
        gpus.push_back(candidates[index].gpu);
    return gpus;
}

std::string describeGroup(const Machine& machine, const std::vector<NodeId>& gpus)
{
    std::map<int, PathDistance> distances;
    for (std::size_t first = 0; first < gpus.size(); ++first) {
        for (std::size_t second = 0; second < first; ++second) {
            const PathDistance distance = pathDistance(machine, gpus[first], gpus[second]);
            distances.emplace(closeness(distance), distance);
        }
    }
    if (distances.empty())
        return {};
    const std::string farthest = distanceInWords(distances.begin()->second);
    if (distances.size() == 1)
        return fmt::format("{} joined by {}.", gpus.size() == 2 ? "They are" : "Every pair is", farthest);
    return fmt::format("The closest pair is joined by {}, and the farthest by {}.",
                       distanceInWords(distances.rbegin()->second), farthest);
}

} // namespace lanemap
