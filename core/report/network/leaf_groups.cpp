// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/leaf_groups.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

constexpr std::size_t mostLoneLeavesInGroup = 8;
/// A name such as localhost is on every leaf, and tells nothing of which belong together.
constexpr std::size_t mostGroupsOfHost = 8;

struct ServingLeaf {
    const OutlinedSwitch* leaf = nullptr;
    std::vector<std::pair<const Cable*, const OutlinedHost*>> downlinks; ///< the host is null if it is not named
    std::set<const OutlinedHost*> hosts;                                 ///< their addresses are in the order of names
};

ServingLeaf servingOf(const NetworkOutline& outline, const OutlinedSwitch& leaf)
{
    ServingLeaf serving{&leaf};
    for (const Cable* cable : leaf.cables) {
        const CableEnd& end = farEnd(*cable, leaf.self->id);
        if (end.isSwitch() || (!end.known() && end.machine.empty()))
            continue;
        const OutlinedHost* host = outline.findHost(end.machine);
        serving.downlinks.emplace_back(cable, host);
        if (host)
            serving.hosts.insert(host);
    }
    return serving;
}

/// A leaf joins the first with which it shares most of its hosts, so that one stray cable does not merge two groups.
std::vector<std::vector<ServingLeaf>> bySharedHosts(const NetworkOutline& outline,
                                                    const std::vector<const OutlinedSwitch*>& leaves)
{
    std::vector<std::vector<ServingLeaf>> sets;
    std::unordered_map<const OutlinedHost*, std::vector<std::size_t>> setsOfHost;
    for (const OutlinedSwitch* leaf : leaves) {
        ServingLeaf serving = servingOf(outline, *leaf);
        std::map<std::size_t, std::size_t> shared;
        for (const OutlinedHost* host : serving.hosts) {
            for (const std::size_t set : setsOfHost[host])
                ++shared[set];
        }
        const auto joined = std::ranges::find_if(shared, [&](const auto& entry) {
            return 2 * entry.second > std::max(serving.hosts.size(), sets[entry.first].front().hosts.size());
        });
        if (joined != shared.end()) {
            sets[joined->first].push_back(std::move(serving));
            continue;
        }
        for (const OutlinedHost* host : serving.hosts) {
            if (setsOfHost[host].size() < mostGroupsOfHost)
                setsOfHost[host].push_back(sets.size());
        }
        sets.emplace_back().push_back(std::move(serving));
    }
    return sets;
}

std::string railOf(const ServingLeaf& serving)
{
    std::map<std::string, std::size_t> adapters;
    std::size_t named = 0;
    for (const auto& [cable, host] : serving.downlinks) {
        if (host) {
            ++adapters[farEnd(*cable, serving.leaf->self->id).node.text()];
            ++named;
        }
    }
    const auto usual = std::ranges::find_if(adapters, [&](const auto& entry) { return 2 * entry.second > named; });
    return usual == adapters.end() ? "" : usual->first;
}

/// A host takes as many columns as it has cables to one leaf. Adapters that name no host come last.
std::map<const OutlinedHost*, std::size_t> firstColumnsOf(const std::vector<ServingLeaf>& leaves)
{
    std::map<const OutlinedHost*, std::size_t> columns;
    for (const ServingLeaf& serving : leaves) {
        std::map<const OutlinedHost*, std::size_t> counts;
        for (const auto& [cable, host] : serving.downlinks) {
            if (host)
                columns[host] = std::max(columns[host], ++counts[host]);
        }
    }
    std::size_t next = 0;
    for (auto& [host, column] : columns)
        next += std::exchange(column, next);
    columns[nullptr] = next;
    return columns;
}

LeafGroup groupOf(const std::vector<ServingLeaf>& leaves, bool railed)
{
    LeafGroup group{railed};
    const auto firstColumns = firstColumnsOf(leaves);
    for (const auto& [host, column] : firstColumns) {
        if (host && railed) {
            group.owners.resize(firstColumns.at(nullptr));
            std::fill(group.owners.begin() + static_cast<std::ptrdiff_t>(column), group.owners.end(), host);
        }
        if (host) {
            group.hosts.push_back(host);
            group.emphasis = std::max(group.emphasis, host->emphasis);
        }
    }
    for (const ServingLeaf& serving : leaves) {
        LeafRow& row = group.rows.emplace_back(LeafRow{serving.leaf, railed ? railOf(serving) : ""});
        std::map<const OutlinedHost*, std::size_t> taken;
        for (const auto& [cable, host] : serving.downlinks) {
            const std::size_t column = railed ? firstColumns.at(host) + taken[host]++ : row.cells.size();
            row.cells.resize(std::max(row.cells.size(), column + 1));
            row.cells[column] = cable;
            group.downlinks.add(*cable);
            group.unnamed += host ? 0U : 1U;
        }
        group.columns = std::max(group.columns, row.cells.size());
        group.uplinks.add(serving.leaf->uplinks);
        group.emphasis = std::max(group.emphasis, serving.leaf->emphasis);
        for (const Cable* cable : serving.leaf->cables) {
            // One between two leaves counts at its end a.
            if (!cable->a.isSwitch() || cable->a.switchId == serving.leaf->self->id)
                group.tally.add(*cable);
        }
    }
    std::ranges::stable_sort(group.rows, naturalLess, &LeafRow::rail);
    return group;
}

} // namespace

std::vector<LeafGroup> groupsOfLeaves(const NetworkOutline& outline, const std::vector<const OutlinedSwitch*>& leaves)
{
    std::vector<LeafGroup> groups;
    std::vector<std::vector<ServingLeaf>> packs;
    for (std::vector<ServingLeaf>& set : bySharedHosts(outline, leaves)) {
        if (set.size() > 1) {
            groups.push_back(groupOf(set, true));
            continue;
        }
        if (packs.empty() || packs.back().size() == mostLoneLeavesInGroup)
            packs.emplace_back();
        packs.back().push_back(std::move(set.front()));
    }
    std::ranges::stable_sort(groups, {}, [](const LeafGroup& group) { return group.hosts.front(); });
    for (const std::vector<ServingLeaf>& pack : packs)
        groups.push_back(groupOf(pack, false));
    return groups;
}

} // namespace lanemap
