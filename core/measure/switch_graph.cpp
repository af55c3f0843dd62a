// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/switch_graph.h"

#include <set>
#include <utility>

namespace lanemap {
namespace {

constexpr int noWay = -1;

} // namespace

void SwitchGraph::connect(std::size_t cable, std::size_t a, std::size_t b)
{
    m_steps.at(a).push_back({cable, b, true});
    m_steps.at(b).push_back({cable, a, false});
}

const std::vector<int>& SwitchGraph::distancesTo(std::size_t destination) const
{
    const auto [entry, fresh] = m_distances.try_emplace(destination, m_steps.size(), noWay);
    std::vector<int>& distances = entry->second;
    if (!fresh)
        return distances;
    distances.at(destination) = 0;
    std::vector<std::size_t> reached{destination};
    for (std::size_t next = 0; next < reached.size(); ++next) {
        const std::size_t at = reached[next];
        for (const Step& step : m_steps[at]) {
            if (distances[step.to] == noWay) {
                distances[step.to] = distances[at] + 1;
                reached.push_back(step.to);
            }
        }
    }
    return distances;
}

SwitchGraph::Steps SwitchGraph::stepsToward(std::size_t at, std::size_t destination) const
{
    const std::vector<int>& distances = distancesTo(destination);
    Steps steps;
    for (const Step& step : m_steps.at(at)) {
        if (distances[step.to] < distances[at])
            steps.push_back(step);
    }
    return steps;
}

std::optional<std::vector<SwitchGraph::Steps>> SwitchGraph::stagesBetween(std::size_t from, std::size_t to) const
{
    if (distancesTo(to).at(from) == noWay)
        return std::nullopt;
    std::vector<Steps> stages;
    for (std::set<std::size_t> front{from}; !front.contains(to);) {
        Steps& stage = stages.emplace_back();
        for (const std::size_t at : std::exchange(front, {})) {
            for (const Step& step : stepsToward(at, to)) {
                stage.push_back(step);
                front.insert(step.to);
            }
        }
    }
    return stages;
}

} // namespace lanemap
