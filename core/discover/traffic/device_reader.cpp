// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/traffic/device_reader.h"

#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "hardware/expected_rate.h"

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

/// A GPU's link slows down some seconds after its work ends, so a long interval needs looks in between.
constexpr Seconds longestWithoutMode{1.5};
/// A GPU with NVLinks has over a hundred error counters. They get this small a part of the time, within a limit.
constexpr int restPerErrorReading = 200;
constexpr std::chrono::steady_clock::duration longestWithoutErrors = std::chrono::seconds(2);

} // namespace

DeviceReader::DeviceReader(const Machine& machine, const LiveMonitor& monitor, const Node& node, Seconds interval)
    : m_monitor(monitor), m_node(node), m_uplink(machine.uplink(node.id))
{
    if (node.pci && isPresent(pciFolder(liveRoot(), *node.pci)))
        m_function = pciFolder(liveRoot(), *node.pci);
    if (const NvmlGpu* nvidia = monitor.nvidiaGpu(node.id))
        m_counters = makeNvidiaCounters(machine, node.id, *nvidia, interval);
    else if (const KfdGpu* amd = monitor.amdGpu(node.id))
        m_counters = makeAmdCounters(node, *amd);
    else if (!node.ports.empty())
        m_counters = makeHcaCounters(node);
    readMode();
    readErrorGrowth();
    m_errorsDue = {};
}

Seconds DeviceReader::pollPeriod() const
{
    return m_counters ? std::min(m_counters->pollPeriod(), longestWithoutMode) : longestWithoutMode;
}

void DeviceReader::poll()
{
    if (m_counters)
        m_counters->poll();
    if (std::chrono::steady_clock::now() - m_modeRead >= longestWithoutMode)
        readMode();
}

bool DeviceReader::isLost() const
{
    return (!m_function.empty() && !isPresent(m_function)) || (m_counters && m_counters->isLost());
}

/// The best is kept, or a link that rests at the end of a busy interval would seem slow under load.
void DeviceReader::readMode()
{
    m_modeRead = std::chrono::steady_clock::now();
    m_lastMode = m_uplink ? m_monitor.modeOf(*m_uplink) : PcieMode();
    if (nominalRate(m_lastMode) > nominalRate(m_bestMode))
        m_bestMode = m_lastMode;
}

std::map<std::string, ErrorCounters> DeviceReader::readErrorGrowth()
{
    const Instant start = std::chrono::steady_clock::now();
    if (start < m_errorsDue)
        return {};
    auto counters = m_counters ? m_counters->errors() : std::map<std::string, ErrorCounters>();
    if (m_uplink)
        counters[m_uplink->id.text()] = m_monitor.errorsOf(*m_uplink);
    m_errorsDue
        = start + std::min((std::chrono::steady_clock::now() - start) * restPerErrorReading, longestWithoutErrors);
    for (auto& [id, counts] : counters)
        counts = m_errors[id].growthTo(counts);
    std::erase_if(counters, [](const auto& entry) { return entry.second.empty(); });
    return counters;
}

TrafficSample DeviceReader::take()
{
    TrafficSample sample;
    if (m_counters)
        sample.traffic = m_counters->takeTraffic();
    std::erase_if(sample.traffic, [](const DeviceTraffic& traffic) { return !traffic.sent && !traffic.received; });
    readMode();
    if (const PcieMode best = std::exchange(m_bestMode, m_lastMode); best.known())
        sample.modes[m_uplink->id] = best;
    // What was read of a device on its way out is not to be believed.
    if (isLost())
        return {.lost = {m_node.id}};
    sample.errorGrowth = readErrorGrowth();
    if (m_counters)
        sample.processes = m_counters->processes();
    return sample;
}

} // namespace lanemap
