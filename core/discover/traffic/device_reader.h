// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "discover/live_monitor.h"
#include "discover/traffic/meters.h"
#include "discover/traffic/traffic_counters.h"

namespace lanemap {

/// All that a watch reads of one device and its uplink. Counting starts when it is made. Any call may hang.
class DeviceReader {
public:
    /// The machine and the monitor must outlive it.
    DeviceReader(const Machine& machine, const LiveMonitor& monitor, const Node& node, Seconds interval);

    /// The longest that may pass without poll() or take().
    Seconds pollPeriod() const;
    void poll();
    /// This device's part of the interval since the last call, without the times.
    TrafficSample take();

private:
    bool isLost() const;
    void readMode();
    std::map<std::string, ErrorCounters> readErrorGrowth();

    const LiveMonitor& m_monitor;
    const Node& m_node;
    const Link* m_uplink;
    std::filesystem::path m_function;            ///< its folder in sysfs; empty if it had none to begin with
    std::unique_ptr<TrafficCounters> m_counters; ///< null where only sysfs knows the device

    PcieMode m_lastMode;
    PcieMode m_bestMode;
    Instant m_modeRead;
    std::map<std::string, ErrorMeter> m_errors;
    Instant m_errorsDue;
};

} // namespace lanemap
