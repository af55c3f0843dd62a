// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/tiers.h"

#include <algorithm>

namespace lanemap::fabric {
namespace {

/// A spine may carry the subnet manager's host, or storage.
bool isLeaf(const SwitchPlace& place, const std::vector<SwitchPlace>& switches)
{
    const auto fuller = static_cast<std::size_t>(std::ranges::count_if(
        place.neighbours, [&](std::size_t other) { return switches[other].adapters > place.adapters; }));
    return place.adapters > 0 && (fuller < 2 || fuller < place.adapters || 2 * fuller <= place.neighbours.size());
}

/// A leaf whose hosts are all off lies as far from a host as a core does, but is cabled as another leaf is.
bool isEmptyLeaf(const SwitchPlace& place, const std::vector<SwitchPlace>& switches, const std::vector<int>& tiers)
{
    return std::ranges::any_of(switches[*place.neighbours.begin()].neighbours, [&](std::size_t other) {
        const auto& spines = switches[other].neighbours;
        return tiers[other] == 1 && std::ranges::includes(spines, place.neighbours)
            && 2 * place.neighbours.size() > spines.size();
    });
}

} // namespace

std::vector<int> tiersOf(const std::vector<SwitchPlace>& switches)
{
    std::vector<int> tiers(switches.size());
    std::vector<std::size_t> reached;
    for (std::size_t at = 0; at < switches.size(); ++at) {
        if (isLeaf(switches[at], switches)) {
            tiers[at] = 1;
            reached.push_back(at);
        }
    }
    for (std::size_t next = 0; next < reached.size(); ++next) {
        for (const std::size_t other : switches[reached[next]].neighbours) {
            if (tiers[other] == 0) {
                tiers[other] = tiers[reached[next]] + 1;
                reached.push_back(other);
            }
        }
    }
    for (const std::size_t at : reached) {
        if (tiers[at] == 3 && isEmptyLeaf(switches[at], switches, tiers))
            tiers[at] = 1;
    }
    return tiers;
}

} // namespace lanemap::fabric
