// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/device_table.h"

#include <algorithm>

namespace lanemap::fabric {
namespace {

/// Names that identify their device are placed first, so that the vaguer ones find it there.
int vaguenessOf(const PortName& name)
{
    if (name.device.guid.known())
        return 0;
    if (name.guid.known())
        return 1;
    if (name.lid)
        return name.device.description.empty() ? 3 : 2;
    return 4;
}
constexpr int vaguest = 4;

bool mayBe(const Device& device, const PortName& name)
{
    const DeviceName& said = name.device;
    return (!said.role || !device.role || said.role == device.role)
        && (said.description.empty() || device.description.empty() || said.description == device.description);
}

} // namespace

DeviceTable::DeviceTable(const Network& network) : ends(network.ports.size())
{
    const auto socketOf = [&](const PortName& name, const Source& source) {
        const Socket socket{place(name, source), name.number.value_or(0)};
        if (!devices[socket.device].isSwitch()) {
            auto& [guid, lid] = addresses[socket];
            guid = guid.known() ? guid : name.guid;
            lid = lid ? lid : name.lid;
        }
        return socket;
    };
    std::vector<PortName> headings;
    headings.reserve(network.devices.size());
    for (const DeviceReading& reading : network.devices)
        headings.push_back({.device = reading.name, .lid = reading.lid});

    for (int vagueness = 0; vagueness <= vaguest; ++vagueness) {
        for (std::size_t at = 0; at < network.ports.size(); ++at) {
            const PortReading& reading = network.ports[at];
            if (vaguenessOf(reading.port) == vagueness)
                ends[at].first = socketOf(reading.port, reading.source);
            if (reading.peer && vaguenessOf(*reading.peer) == vagueness)
                ends[at].second = socketOf(*reading.peer, reading.source);
        }
        for (std::size_t at = 0; at < headings.size(); ++at) {
            const DeviceReading& reading = network.devices[at];
            if (vaguenessOf(headings[at]) != vagueness || (vagueness > 0 && !find(headings[at], reading.source)))
                continue;
            Device& device = devices[place(headings[at], reading.source)];
            device.portCount = std::max(device.portCount, reading.portCount);
            device.chip = reading.deviceId > 0 ? reading.deviceId : device.chip;
            device.source = &reading.source;
            if (reading.everyCable)
                device.wholeListings.push_back(&reading.source);
        }
    }
    // Their keys point into the headings.
    m_byDescription.clear();
}

std::optional<std::size_t> DeviceTable::find(const PortName& name, const Source& source) const
{
    for (const Guid guid : {name.device.guid, name.guid}) {
        if (const auto known = m_byGuid.find(guid.value); guid.known() && known != m_byGuid.end())
            return known->second;
    }
    if (name.device.guid.known() || name.guid.known())
        return std::nullopt;
    if (name.lid) {
        std::optional<std::size_t> only;
        bool several = false;
        for (auto [entry, end] = m_byLid.equal_range(*name.lid); entry != end; ++entry) {
            const auto [device, seenIn] = entry->second;
            if (!mayBe(devices[device], name))
                continue;
            if (seenIn->file == source.file)
                return device;
            several = several || (only && only != device);
            only = device;
        }
        if (only && !several)
            return only;
    }
    const auto described = m_byDescription.find(name.device.description);
    if (described == m_byDescription.end() || !described->second)
        return std::nullopt;
    // A device of another LID is a twin with the same factory description.
    const Device& device = devices[*described->second];
    return name.lid && device.lid && name.lid != device.lid ? std::nullopt : described->second;
}

std::size_t DeviceTable::place(const PortName& name, const Source& source)
{
    const std::size_t index = find(name, source).value_or(devices.size());
    if (index == devices.size())
        devices.push_back({.source = &source, .vague = vaguenessOf(name) == vaguest});
    Device& device = devices[index];
    device.role = device.role ? device.role : name.device.role;
    device.guid = device.guid.known() ? device.guid : name.device.guid;
    device.lid = device.lid ? device.lid : name.lid;
    if (device.description.empty() && !name.device.description.empty()) {
        device.description = name.device.description;
        if (const auto [entry, fresh] = m_byDescription.emplace(name.device.description, index); !fresh)
            entry->second.reset();
    }
    // No adapter has so many ports. A bare LID stays unknown, since it cannot be drawn or found again.
    constexpr int mostAdapterPorts = 4;
    if (!device.role && name.number > mostAdapterPorts && !device.description.empty())
        device.role = DeviceRole::Switch;
    for (const Guid guid : {name.device.guid, name.guid}) {
        if (guid.known())
            m_byGuid.emplace(guid.value, index);
    }
    if (name.lid) {
        const auto [first, last] = m_byLid.equal_range(*name.lid);
        if (std::none_of(first, last, [&](const auto& entry) {
                return entry.second.first == index && entry.second.second->file == source.file;
            }))
            m_byLid.emplace(*name.lid, std::pair(index, &source));
    }
    return index;
}

} // namespace lanemap::fabric
