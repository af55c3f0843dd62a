// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic.h"

#include <filesystem>
#include <memory>

namespace lanemap {

class NvmlGpu;
struct KfdGpu;

/// What one kind of driver tells a watch of one device. Counting starts when it is made. Any call may hang.
class TrafficCounters {
public:
    virtual ~TrafficCounters() = default;

    /// How often poll() must be called, for counters that wrap.
    virtual Seconds pollPeriod() const { return Seconds::max(); }
    virtual void poll() {}
    /// The means since the last call. An entry may have no rate.
    virtual std::vector<DeviceTraffic> takeTraffic() = 0;

    virtual bool isLost() const { return false; }
    virtual std::vector<GpuProcess> processes() const { return {}; }
    /// The totals that only this driver has, by link or node id. One of them is how many ports or lanes are down.
    virtual std::map<std::string, ErrorCounters> errors() const { return {}; }
};

// What these are given must outlive them.
std::unique_ptr<TrafficCounters> makeNvidiaCounters(const Machine& machine, const NodeId& id, const NvmlGpu& gpu,
                                                    Seconds interval);
std::unique_ptr<TrafficCounters> makeAmdCounters(const Node& node, const KfdGpu& gpu);
std::unique_ptr<TrafficCounters> makeHcaCounters(const Node& hca);

} // namespace lanemap
