// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/network_ports.h"

#include "discover/infiniband.h"
#include "model/port_address.h"
#include "model/text.h"

#include <array>
#include <cstring>

namespace lanemap {
namespace {

/// One bit for each, in PortInfo's several fields.
struct SpeedBits {
    unsigned base = 0;
    unsigned vendor = 0;
    unsigned extended = 0;
    unsigned extended2 = 0;
};

std::optional<LaneSpeed> fastestOf(const SpeedBits& bits)
{
    for (const auto& [set, speed] : {std::pair(bits.extended2 & 1U, LaneSpeed::Xdr),
                                     {bits.extended & 8U, LaneSpeed::Ndr},
                                     {bits.extended & 4U, LaneSpeed::Hdr},
                                     {bits.extended & 2U, LaneSpeed::Edr},
                                     {bits.extended & 1U, LaneSpeed::Fdr},
                                     {bits.vendor & 1U, LaneSpeed::Fdr10},
                                     {bits.base & 4U, LaneSpeed::Qdr},
                                     {bits.base & 2U, LaneSpeed::Ddr},
                                     {bits.base & 1U, LaneSpeed::Sdr}}) {
        if (set != 0)
            return speed;
    }
    return std::nullopt;
}

std::optional<int> widestOf(unsigned bits)
{
    for (const auto& [bit, lanes] : {std::pair(8U, 12), {4U, 8}, {2U, 4}, {16U, 2}, {1U, 1}}) {
        if ((bits & bit) != 0)
            return lanes;
    }
    return std::nullopt;
}

void readModes(ibnd_port_t& port, ibnd_port_t* capabilities, PortReading& reading)
{
    const auto field = [&](MAD_FIELDS name) { return madCalls().field(port.info, 0, name); };
    const auto vendorField = [&](MAD_FIELDS name) { return madCalls().field(port.ext_info, 0, name); };
    reading.mode.width = widestOf(field(IB_PORT_LINK_WIDTH_ACTIVE_F));
    reading.supported.width = widestOf(field(IB_PORT_LINK_WIDTH_SUPPORTED_F));
    reading.enabled.width = widestOf(field(IB_PORT_LINK_WIDTH_ENABLED_F));
    if (!capabilities)
        return;

    SpeedBits active{field(IB_PORT_LINK_SPEED_ACTIVE_F), vendorField(IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F)};
    SpeedBits supported{field(IB_PORT_LINK_SPEED_SUPPORTED_F), vendorField(IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F)};
    SpeedBits enabled{field(IB_PORT_LINK_SPEED_ENABLED_F), vendorField(IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F)};
    constexpr unsigned hasExtendedSpeeds = 0x4000;
    constexpr unsigned hasSecondMask = 0x8000;
    constexpr unsigned hasExtendedSpeeds2 = 0x0800;
    const unsigned mask = madCalls().field(capabilities->info, 0, IB_PORT_CAPMASK_F);
    if ((mask & hasExtendedSpeeds) != 0) {
        constexpr unsigned allDisabled = 30;
        active.extended = field(IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
        supported.extended = field(IB_PORT_LINK_SPEED_EXT_SUPPORTED_F);
        enabled.extended = field(IB_PORT_LINK_SPEED_EXT_ENABLED_F);
        if (enabled.extended == allDisabled)
            enabled.extended = 0;
    }
    if ((mask & hasExtendedSpeeds) != 0 && (mask & hasSecondMask) != 0
        && (madCalls().field(capabilities->info, 0, IB_PORT_CAPMASK2_F) & hasExtendedSpeeds2) != 0) {
        // XDR's three fields share a byte, which only recent libraries have names for.
        const unsigned byte = port.info[56];
        active.extended2 = (byte >> 5U) & 3U;
        supported.extended2 = (byte >> 3U) & 3U;
        enabled.extended2 = byte & 7U;
    }
    reading.mode.speed = fastestOf(active);
    reading.supported.speed = fastestOf(supported);
    reading.enabled.speed = fastestOf(enabled);
}

DeviceName deviceNameOf(const ibnd_node_t& node)
{
    const auto words = splitWords({node.nodedesc, strnlen(node.nodedesc, IB_SMP_DATA_SIZE)});
    DeviceName name{DeviceRole::Adapter, {node.guid}, printable(join({words.begin(), words.end()}, " "))};
    if (node.type == IB_NODE_SWITCH || node.type == IB_NODE_ROUTER)
        name.role = node.type == IB_NODE_SWITCH ? DeviceRole::Switch : DeviceRole::Router;
    return name;
}

PortName portNameOf(const ibnd_port_t& port)
{
    const bool ofSwitch = port.node->type == IB_NODE_SWITCH;
    return {deviceNameOf(*port.node),
            port.portnum,
            {ofSwitch ? 0 : port.guid},
            assignedLid(ofSwitch ? port.node->smalid : port.base_lid)};
}

} // namespace

Source fabricSource()
{
    return {"libibnetdisc"};
}

DeviceReading deviceReadingOf(ibnd_node_t& node)
{
    DeviceReading device{.name = deviceNameOf(node),
                         .system = {madCalls().wideField(node.info, 0, IB_NODE_SYSTEM_GUID_F)},
                         .lid = assignedLid(node.smalid),
                         .portCount = node.numports,
                         .source = fabricSource()};
    if (const unsigned id = madCalls().field(node.info, 0, IB_NODE_DEVID_F); id != 0)
        device.deviceId = static_cast<int>(id);
    return device;
}

PortReading portReadingOf(ibnd_port_t& port, ibnd_port_t* capabilities)
{
    constexpr auto physicalStates = std::to_array<std::string_view>(
        {"", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest"});
    PortReading reading{.port = portNameOf(port), .source = fabricSource()};
    if (port.remoteport)
        reading.peer = portNameOf(*port.remoteport);
    reading.state = portStateOf(static_cast<int>(madCalls().field(port.info, 0, IB_PORT_STATE_F)));
    if (const unsigned state = madCalls().field(port.info, 0, IB_PORT_PHYS_STATE_F); state < physicalStates.size())
        reading.physicalState = physicalStates.at(state);
    // What else a port says while it is down need not be true.
    if (reading.state != PortState::Down)
        readModes(port, capabilities, reading);
    return reading;
}

} // namespace lanemap
