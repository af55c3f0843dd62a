// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/watch_summary.h"

#include <algorithm>

namespace lanemap {
namespace {

template <class Key, class Value> void keepGreater(std::map<Key, Value>& kept, const std::map<Key, Value>& more)
{
    for (const auto& [key, value] : more)
        kept[key] = std::max(kept[key], value);
}

void uniteTraffic(WatchedTraffic& kept, const WatchedTraffic& other)
{
    const bool longer = std::tie(other.counted, other.mean.rate) > std::tie(kept.counted, kept.mean.rate);
    kept = {.mean = longer ? other.mean : kept.mean,
            .counted = std::max(kept.counted, other.counted),
            .peak = std::max(kept.peak, other.peak),
            .proven = std::max(kept.proven, other.proven),
            .fullAlone = std::max(kept.fullAlone, other.fullAlone),
            .idleAlone = std::max(kept.idleAlone, other.idleAlone)};
}

} // namespace

TrafficFrame meanTrafficOf(const Snapshot& snapshot)
{
    if (!snapshot.watched)
        return {};
    TrafficFrame frame{.end = snapshot.watched->length, .length = snapshot.watched->length};
    for (const WatchedTraffic& watched : snapshot.watched->traffic)
        frame.traffic.push_back(watched.mean);
    frame.modes = snapshot.watched->modesUnderLoad;
    for (const auto& [device, when] : snapshot.watched->lost)
        frame.lost.push_back(device);
    return frame;
}

void renameWatched(Snapshot& snapshot, const std::map<std::string, std::string>& names)
{
    if (!snapshot.watched)
        return;
    const auto renamed = [&]<class Name>(const Name& name) {
        if constexpr (std::is_same_v<Name, std::string>)
            return names.contains(name) ? names.at(name) : name;
        else
            return names.contains(name.text()) ? Name(names.at(name.text())) : name;
    };
    const auto renameEntries = [&](auto& entries) {
        for (auto& [key, value] : std::exchange(entries, {}))
            entries.emplace(renamed(key), std::move(value));
    };
    WatchSummary summary = *snapshot.watched;
    for (WatchedTraffic& watched : summary.traffic) {
        LinkTraffic& mean = watched.mean;
        for (NodeId* end : {&mean.from, &mean.to, &mean.device})
            *end = renamed(*end);
        const NodeId& far = mean.isInward() ? mean.from : mean.to;
        mean.link = names.contains(mean.link.text()) ? renamed(mean.link)
                                                     : unlistedLinkId(mean.kind, mean.device, far, mean.port);
    }
    renameEntries(summary.modesUnderLoad);
    renameEntries(summary.errors);
    renameEntries(summary.lost);
    renameEntries(summary.silent);
    renameEntries(summary.pcieBesideIdleNvLink);
    snapshot.watched = std::make_shared<const WatchSummary>(std::move(summary));
}

void uniteWatched(Snapshot& snapshot, const Snapshot& other)
{
    if (!snapshot.watched || !other.watched) {
        snapshot.watched = snapshot.watched ? snapshot.watched : other.watched;
        return;
    }
    WatchSummary sum = *snapshot.watched;
    const WatchSummary& more = *other.watched;
    sum.length = std::max(sum.length, more.length);
    for (const WatchedTraffic& watched : more.traffic) {
        const auto kept = std::ranges::find(sum.traffic, watched.mean.key(),
                                            [](const WatchedTraffic& own) { return own.mean.key(); });
        uniteTraffic(kept == sum.traffic.end() ? sum.traffic.emplace_back(watched) : *kept, watched);
    }
    for (const auto& [link, mode] : more.modesUnderLoad)
        sum.modesUnderLoad[link] = lesserOf(sum.modesUnderLoad[link], mode);
    for (const auto& [place, errors] : more.errors) {
        keepGreater(sum.errors[place].total, errors.total);
        keepGreater(sum.errors[place].worstMinute, errors.worstMinute);
    }
    keepGreater(sum.lost, more.lost);
    keepGreater(sum.silent, more.silent);
    keepGreater(sum.pcieBesideIdleNvLink, more.pcieBesideIdleNvLink);
    snapshot.watched = std::make_shared<const WatchSummary>(std::move(sum));
}

} // namespace lanemap
