// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/fabric.h"

#include "model/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Locally administered, so that it is no real device's.
constexpr std::uint64_t firstGuid = 0x0200'5100'0000'0000;
constexpr int quantum2 = 0xd2f2;
constexpr int connectX7 = 0x1021;

Source simulatedSource()
{
    return {"simulation", "", 0};
}

int groupsOf(int things, int each)
{
    return (things + each - 1) / each;
}

std::optional<LaneSpeed> speedNamed(const std::string& lowerCase)
{
    for (const LaneSpeed speed : valuesOf<LaneSpeed>()) {
        if (toLower(spellingOf(speed)) == lowerCase)
            return speed;
    }
    return std::nullopt;
}

} // namespace

std::optional<double> parseShare(std::string_view text)
{
    const double percent = text.ends_with('%') ? parseDouble(text.substr(0, text.size() - 1)).value_or(0) : 0;
    return percent > 0 && percent <= 100 ? std::optional(percent / 100) : std::nullopt;
}

SimulatedFabric::SimulatedFabric(const FatTree& shape) : m_shape(shape)
{
    if (std::min({shape.hosts, shape.rails, shape.hostsPerLeaf, shape.spineCables, shape.coreCables}) < 1
        || std::min({shape.spines, shape.leavesPerPod, shape.coresPerSpine, shape.sparePorts}) < 0
        || !shape.mode.known())
        throw Error("a fabric needs hosts, rails, cables and their mode, and no count of it may be negative");
    const int leaves = groupsOf(shape.hosts, shape.hostsPerLeaf) * shape.rails;
    const int perPod = shape.leavesPerPod > 0 ? shape.leavesPerPod : leaves;
    const int pods = groupsOf(leaves, perPod);
    const int spinePortsDown = perPod * shape.spineCables;
    addSwitches("leaf", leaves, shape.hostsPerLeaf + shape.spines * shape.spineCables);
    addSwitches("spine", pods * shape.spines, spinePortsDown + shape.coresPerSpine * shape.coreCables);
    addSwitches("core", shape.spines * shape.coresPerSpine, pods * shape.coreCables);
    addHosts();

    const auto socket = [](int device, int before) { return Socket{static_cast<std::size_t>(device), before + 1}; };
    for (int leaf = 0; leaf < leaves; ++leaf) {
        for (int spine = 0; spine < shape.spines; ++spine)
            connect(socket(leaf, shape.hostsPerLeaf + spine * shape.spineCables),
                    socket(leaves + leaf / perPod * shape.spines + spine, leaf % perPod * shape.spineCables),
                    shape.spineCables);
    }
    const int firstCore = leaves + pods * shape.spines;
    for (int spine = 0; spine < pods * shape.spines; ++spine) {
        for (int core = 0; core < shape.coresPerSpine; ++core)
            connect(socket(leaves + spine, spinePortsDown + core * shape.coreCables),
                    socket(firstCore + spine % shape.spines * shape.coresPerSpine + core,
                           spine / shape.spines * shape.coreCables),
                    shape.coreCables);
    }
}

void SimulatedFabric::addSwitches(const char* name, int count, int ports)
{
    for (int number = 1; number <= count; ++number)
        m_devices.push_back(
            {.description = fmt::format("{}{}", name, number), .portCount = ports + m_shape.sparePorts});
}

void SimulatedFabric::addHosts()
{
    const std::size_t digits = std::to_string(m_shape.hosts).size();
    for (int host = 0; host < m_shape.hosts; ++host) {
        const std::string& name = m_hosts.emplace_back(fmt::format("node{:0{}}", host + 1, digits));
        for (int rail = 0; rail < m_shape.rails; ++rail) {
            const NodeId adapter(fmt::format("mlx5_{}", rail));
            const int leaf = host / m_shape.hostsPerLeaf * m_shape.rails + rail;
            connect({m_devices.size(), 1}, {static_cast<std::size_t>(leaf), host % m_shape.hostsPerLeaf + 1}, 1);
            m_devices.push_back({name + ' ' + adapter.text(), 1, name, adapter});
        }
    }
}

void SimulatedFabric::connect(Socket a, Socket b, int cables)
{
    for (int cable = 0; cable < cables; ++cable)
        m_wires.push_back({{a.device, a.port + cable}, {b.device, b.port + cable}, m_shape.mode});
}

std::string SimulatedFabric::nameOf(const Socket& socket) const
{
    const Device& device = m_devices.at(socket.device);
    return device.host.empty() ? fmt::format("{}:{}", device.description, socket.port)
                               : fmt::format("{}:{}", device.host, device.adapter.text());
}

std::size_t SimulatedFabric::wireOf(std::string_view host, const NodeId& adapter) const
{
    const auto found = std::ranges::lower_bound(m_hosts, host);
    const std::size_t first = static_cast<std::size_t>(found - m_hosts.begin()) * railCount();
    for (std::size_t rail = 0; found != m_hosts.end() && *found == host && rail < railCount(); ++rail) {
        if (m_devices[m_wires[first + rail].a.device].adapter == adapter)
            return first + rail;
    }
    throw Error(fmt::format("this fabric has no adapter {} of {}", printable(adapter.text()), printable(host)));
}

std::size_t SimulatedFabric::findWire(std::string_view end) const
{
    const auto found = std::ranges::find_if(
        m_wires, [&](const Wire& wire) { return nameOf(wire.a) == end || nameOf(wire.b) == end; });
    if (found == m_wires.end())
        throw Error(fmt::format("this fabric has no cable at '{}': name an end, as in {} or {}", printable(end),
                                nameOf(m_wires.front().a), nameOf(m_wires.back().b)));
    return static_cast<std::size_t>(found - m_wires.begin());
}

double SimulatedFabric::healthOf(const std::string& host) const
{
    const auto found = m_slowHosts.find(host);
    return found == m_slowHosts.end() ? 1 : found->second;
}

bool SimulatedFabric::degradeWire(std::size_t index, const std::string& how)
{
    Wire& wire = m_wires[index];
    const auto speed = speedNamed(how);
    const int width = how == "1x" || how == "x1" ? 1 : how == "2x" || how == "x2" ? 2 : 0;
    if (const auto share = parseShare(how))
        wire.health = *share;
    else if (width > 0 && width < m_shape.mode.width)
        wire.mode.width = width;
    else if (speed && laneRateOf(*speed) < laneRateOf(*m_shape.mode.speed))
        wire.mode.speed = speed;
    else if (how == "down")
        wire.lost = true;
    else if (how == "errors")
        wire.erring = true;
    else if (how == "swap" && index < m_hosts.size() * railCount() && railCount() > 1)
        std::swap(wire.b, m_wires[index - index % railCount() + (index + 1) % railCount()].b);
    else
        return false;
    return true;
}

void SimulatedFabric::degrade(std::string_view where, std::string_view how)
{
    const std::string way = toLower(trim(how));
    if (std::ranges::binary_search(m_hosts, where)) {
        if (!parseShare(way))
            throw Error(fmt::format("cannot degrade the host {} to '{}': try 50%", where, printable(how)));
        m_slowHosts[std::string(where)] = *parseShare(way);
    } else if (!degradeWire(findWire(where), way)) {
        throw Error(fmt::format("cannot degrade the cable at {} ({}) to '{}': try 1x, a lower speed such as edr, down, "
                                "errors, 50% or, of a host's cable, swap",
                                where, toString(m_shape.mode), printable(how)));
    }
}

PortName SimulatedFabric::portNameOf(const Socket& socket) const
{
    const Device& device = m_devices[socket.device];
    const bool isSwitch = device.host.empty();
    const Guid guid{firstGuid + (socket.device + 1) * 0x10};
    return {{isSwitch ? DeviceRole::Switch : DeviceRole::Adapter, guid, device.description},
            socket.port,
            isSwitch ? Guid() : guid,
            static_cast<int>(socket.device) + 1};
}

Network SimulatedFabric::evidence() const
{
    std::vector<std::vector<const Wire*>> plugged;
    plugged.reserve(m_devices.size());
    for (const Device& device : m_devices)
        plugged.emplace_back(static_cast<std::size_t>(device.portCount) + 1);
    for (const Wire& wire : m_wires) {
        for (const Socket& end : {wire.a, wire.b})
            plugged[end.device][static_cast<std::size_t>(end.port)] = wire.lost ? nullptr : &wire;
    }
    Network network{.origin = MachineOrigin::Simulated};
    network.ports.reserve(2 * m_wires.size());
    for (std::size_t index = 0; index < m_devices.size(); ++index) {
        // A sweep cannot reach a device that has no cable left.
        if (std::ranges::count(plugged[index], nullptr) == std::ssize(plugged[index]))
            continue;
        const Device& device = m_devices[index];
        const PortName own = portNameOf({index, 1});
        network.devices.push_back({own.device, own.device.guid, own.lid, device.portCount,
                                   device.host.empty() ? quantum2 : connectX7, true, simulatedSource()});
        for (Socket socket{index, 1}; socket.port <= device.portCount; ++socket.port) {
            const Wire* wire = plugged[index][static_cast<std::size_t>(socket.port)];
            PortReading& port = network.ports.emplace_back(PortReading{.port = portNameOf(socket),
                                                                       .state = PortState::Down,
                                                                       .physicalState = "Polling",
                                                                       .supported = m_shape.mode,
                                                                       .enabled = m_shape.mode,
                                                                       .everyCounter = true,
                                                                       .source = simulatedSource()});
            if (!wire)
                continue;
            port.peer = portNameOf(wire->a == socket ? wire->b : wire->a);
            port.state = PortState::Active;
            port.physicalState = "LinkUp";
            port.mode = wire->mode;
            if (wire->erring && wire->b == socket) {
                port.errors = {{"symbol_error", 5312}, {"port_rcv_errors", 847}, {"link_error_recovery", 14}};
                port.growth = {{"symbol_error", 96}, {"port_rcv_errors", 15}};
            }
        }
    }
    network.sweeps = {{.kind = SweepKind::Cables, .whole = true, .source = simulatedSource()},
                      {.kind = SweepKind::Counters,
                       .whole = true,
                       .portsChecked = static_cast<int>(network.ports.size()),
                       .source = simulatedSource()}};
    return network;
}

void SimulatedFabric::plugIn(Machine& host) const
{
    for (const Node* hca : host.nodesOf(NodeKind::Hca)) {
        const Wire& wire = m_wires[wireOf(host.name, hca->id)];
        const PortName name = portNameOf(wire.a);
        Port& port = host.findNode(hca->id)->ports.at(0);
        port.guid = toString(name.guid);
        port.lid = name.lid;
        port.width = wire.mode.width;
        // A host names the speeds before FDR10 by their signalling rate.
        port.rate = *rateOf(wire.mode) * (wire.mode.speed < LaneSpeed::Fdr10 ? 1.25 : 1);
        if (wire.lost) {
            port.state = PortState::Down;
            port.physicalState = "Polling";
        }
    }
}

} // namespace lanemap
