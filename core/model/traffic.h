// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What a watch reads from a machine's counters.

#include "model/machine.h"

#include <stop_token>

namespace lanemap {

/// The way by which traffic leaves a device. Port is an HCA's network side.
enum class Channel { Pcie, NvLink, C2c, Xgmi, Port };
constexpr const char* spellingOf(Channel value)
{
    switch (value) {
    case Channel::Pcie:
        return "pcie";
    case Channel::NvLink:
        return "nvlink";
    case Channel::C2c:
        return "c2c";
    case Channel::Xgmi:
        return "xgmi";
    case Channel::Port:
        return "port";
    }
    return nullptr;
}

/// The mean rates of one pair of counters over an interval, as the device sees them. Unset means unknown, not idle.
struct DeviceTraffic {
    NodeId device;
    Channel channel = Channel::Pcie;
    std::optional<int> port; ///< an HCA's port, or one NVLink or xGMI link; unset for the sum of them
    NodeId peer;             ///< the device at the far end, where the counter belongs to one
    std::optional<Rate> sent;
    std::optional<Rate> received;
    bool sampled = false; ///< from a short look within the interval, so bursts may be missed
    bool operator==(const DeviceTraffic&) const = default;
};

struct GpuProcess {
    NodeId gpu;
    int pid = 0;
    std::string name; ///< empty where it is hidden, as in another container
    std::optional<Bytes> memory;
    bool operator==(const GpuProcess&) const = default;
};

struct TrafficSample {
    Seconds end{}; ///< since the watch began
    Seconds length{};
    std::vector<DeviceTraffic> traffic;
    std::map<LinkId, PcieMode> modes;                 ///< as the links ran during the interval
    std::map<std::string, ErrorCounters> errorGrowth; ///< during the interval, by link or node id
    std::vector<GpuProcess> processes;
    std::vector<NodeId> lost;   ///< devices that have vanished
    std::vector<NodeId> silent; ///< devices whose driver gave no answer in time
    bool operator==(const TrafficSample&) const = default;
};

/// A live machine, a simulated job or a recording.
class TrafficSource {
public:
    virtual ~TrafficSource() = default;
    /// Waits for the next interval. Nothing once it is stopped or at its end. Throws Error if the source is lost.
    virtual std::optional<TrafficSample> next(const std::stop_token& stop) = 0;
};

} // namespace lanemap
