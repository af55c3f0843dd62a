// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/diagnose.h"
#include "support/machines.h"
#include "watch/watcher.h"

namespace lanemap::test {

/// A machine whose counters read what a test says, a second at a time.
class ScriptedJob {
public:
    explicit ScriptedJob(Snapshot machine) : m_snapshot(std::move(machine)), m_watcher(m_snapshot.machine) {}
    /// The example, as if it were a live machine.
    explicit ScriptedJob(std::string_view example) : ScriptedJob(liveExample(example)) {}

    static Snapshot liveExample(std::string_view name)
    {
        Snapshot snapshot = loadExample(name).snapshot;
        snapshot.machine.origin = MachineOrigin::Live;
        return snapshot;
    }

    /// In GB/s, from now on.
    DeviceTraffic& set(const std::string& device, Channel channel, double sent, double received,
                       const std::string& peer = {})
    {
        std::erase_if(sample.traffic, [&](const DeviceTraffic& old) {
            return old.device.text() == device && old.channel == channel && old.peer.text() == peer;
        });
        return sample.traffic.emplace_back(
            DeviceTraffic{NodeId(device), channel, channel == Channel::Port ? std::optional(1) : std::nullopt,
                          NodeId(peer), Rate::fromGbPerSecond(sent), Rate::fromGbPerSecond(received)});
    }

    /// For every HCA's port, or for every GPU.
    void setAll(Channel channel, double sent, double received)
    {
        for (const Node* device : m_snapshot.machine.nodesOf(channel == Channel::Port ? NodeKind::Hca : NodeKind::Gpu))
            set(device->id.text(), channel, sent, received);
    }

    const Snapshot& run(int seconds)
    {
        for (sample.length = Seconds(1); seconds > 0; --seconds) {
            sample.end += sample.length;
            frame = m_watcher.add(sample);
        }
        m_snapshot.watched = m_watcher.summary();
        diagnose(m_snapshot);
        return m_snapshot;
    }

    /// Of the last frame; null if it has no entry.
    const LinkTraffic* lane(const std::string& from, const std::string& to) const
    {
        const auto found = std::ranges::find_if(frame.traffic, [&](const LinkTraffic& traffic) {
            return traffic.from.text() == from && traffic.to.text() == to;
        });
        return found == frame.traffic.end() ? nullptr : &*found;
    }

    TrafficSample sample;
    TrafficFrame frame;

private:
    Snapshot m_snapshot;
    Watcher m_watcher;
};

} // namespace lanemap::test
