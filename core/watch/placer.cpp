// SPDX-License-Identifier: GPL-3.0-or-later
#include "watch/placer.h"

#include "hardware/expected_rate.h"
#include "hardware/link_design.h"
#include "model/port_facts.h"
#include "watch/capacity.h"

#include <algorithm>

namespace lanemap {
namespace {

/// A counter that includes the packets' headers can pass a copy's rate by this much.
constexpr double rawOverCopy = 1.3;

LinkKind linkKindOf(Channel channel)
{
    switch (channel) {
    case Channel::NvLink:
        return LinkKind::NvLink;
    case Channel::C2c:
        return LinkKind::C2c;
    case Channel::Xgmi:
        return LinkKind::Xgmi;
    case Channel::Port:
        return LinkKind::Network;
    case Channel::Pcie:
        break;
    }
    return LinkKind::Pcie;
}

} // namespace

TrafficPlacer::TrafficPlacer(const Machine& machine) : m_machine(machine), m_hcas(machine.nodesOf(NodeKind::Hca))
{
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
        addGpu(*gpu);
    for (const Node* hca : m_hcas)
        addHca(*hca);
    for (const Node* node : machine.nodesOf(NodeKind::PcieSwitch))
        addSwitch(*node);
}

TrafficPlacer::Wire TrafficPlacer::addWire(const Node& device, LinkKind kind, const NodeId& far,
                                           std::optional<int> port)
{
    const Link* link = m_machine.findLink(kind, device.id, far);
    const Wire wire{kind, far, port, m_lanes.size(), m_lanes.size() + 1};
    LinkTraffic lane{.link = link ? link->id : unlistedLinkId(kind, device.id, far, port),
                     .kind = kind,
                     .from = far,
                     .to = device.id,
                     .device = device.id,
                     .port = port};
    lane.capacity = designedCapacity(m_machine, lane);
    lane.inferred = kind == LinkKind::Pcie && device.kind != NodeKind::Gpu;
    lane.origin = m_machine.origin == MachineOrigin::Simulated ? TrafficOrigin::Simulated
        : lane.inferred                                        ? TrafficOrigin::Inferred
                                                               : TrafficOrigin::Measured;
    m_lanes.push_back(lane);
    std::swap(lane.from, lane.to);
    m_lanes.push_back(std::move(lane));
    m_wires[device.id].push_back(wire);
    return wire;
}

void TrafficPlacer::addGpu(const Node& gpu)
{
    const Link* up = m_machine.uplink(gpu.id);
    addWire(gpu, LinkKind::Pcie, up ? up->a : hostEnd);
    for (const Link* link : m_machine.linksOf(gpu.id)) {
        const NodeId& far = link->otherEnd(gpu.id);
        const bool betweenGpus = m_machine.node(far).kind == NodeKind::Gpu;
        if (!isGpuInterconnect(link->kind) || (betweenGpus && link->a != gpu.id))
            continue;
        const Wire wire = addWire(gpu, link->kind, far);
        if (betweenGpus) {
            // Each direction belongs to its sender.
            m_lanes[wire.in].device = far;
            m_wires[far].push_back({link->kind, gpu.id, std::nullopt, wire.out, wire.in});
        }
    }
    addWire(gpu, LinkKind::NvLink, peersEnd);
    addWire(gpu, LinkKind::Xgmi, peersEnd);
    addWire(gpu, LinkKind::C2c, hostEnd);
}

void TrafficPlacer::addHca(const Node& hca)
{
    if (const Link* up = m_machine.uplink(hca.id); up && !isSoftwareAdapter(hca))
        addWire(hca, LinkKind::Pcie, up->a);
    for (const Port& port : hca.ports)
        addWire(hca, LinkKind::Network, networkEnd, port.number);
}

void TrafficPlacer::addSwitch(const Node& node)
{
    const Link* up = m_machine.uplink(node.id);
    if (!up || node.placeholder)
        return;
    Uplink uplink{addWire(node, LinkKind::Pcie, up->a), {}};
    for (const Node& device : m_machine.nodes()) {
        if (!mayTradeWithPeers(device) || std::ranges::count(ancestors(m_machine, device.id), &node) == 0)
            continue;
        const Wire* wire = pcieWireOf(device.id);
        const auto most = nominalRate(m_machine, *m_machine.uplink(device.id));
        uplink.members.push_back(
            {&device, wire ? std::optional(*wire) : std::nullopt, most.value_or(nominalRate(PcieMode{6, 16}).value())});
    }
    m_uplinks.push_back(std::move(uplink));
}

const TrafficPlacer::Wire* TrafficPlacer::pcieWireOf(const NodeId& device) const
{
    return wireOf({.device = device, .channel = Channel::Pcie});
}

/// A count whose far end is unknown goes to the wire that stands for all of its kind, which was added last.
const TrafficPlacer::Wire* TrafficPlacer::wireOf(const DeviceTraffic& counted) const
{
    const auto own = m_wires.find(counted.device);
    if (own == m_wires.end())
        return nullptr;
    const Wire* fallback = nullptr;
    for (const Wire& wire : own->second) {
        if (wire.kind != linkKindOf(counted.channel) || (wire.port && wire.port != counted.port))
            continue;
        if (wire.far == counted.peer)
            return &wire;
        if (!isGpuInterconnect(wire.kind) || wire.far == peersEnd || wire.far == hostEnd)
            fallback = &wire;
    }
    return fallback;
}

LinkTraffic& TrafficPlacer::addTo(LaneTraffic& traffic, std::size_t lane, Rate rate, bool sampled) const
{
    LinkTraffic& sum = traffic[lane] ? *traffic[lane] : traffic[lane].emplace(m_lanes[lane]);
    sum.rate = sum.rate + rate;
    sum.certain = sum.rate;
    sum.sampled = sum.sampled || sampled;
    return sum;
}

/// Both ends count a link between GPUs. The receiver's count serves where the sender has none.
void TrafficPlacer::placeCounted(LaneTraffic& traffic, const TrafficSample& sample) const
{
    LaneTraffic received(traffic.size());
    for (const DeviceTraffic& counted : sample.traffic) {
        const Wire* wire = wireOf(counted);
        if (wire && counted.sent)
            addTo(traffic, wire->out, *counted.sent, counted.sampled);
        if (wire && counted.received)
            addTo(received, wire->in, *counted.received, counted.sampled);
    }
    for (std::size_t lane = 0; lane < traffic.size(); ++lane) {
        if (!traffic[lane])
            traffic[lane] = std::move(received[lane]);
    }
}

/// What an HCA sends into the network has come in over PCIe.
void TrafficPlacer::inferAdapter(LaneTraffic& traffic, const Node& hca) const
{
    const Wire* pcie = pcieWireOf(hca.id);
    if (!pcie)
        return;
    for (const Wire& port : m_wires.at(hca.id)) {
        for (const auto& [counted, inferred] : {std::pair(port.out, pcie->in), std::pair(port.in, pcie->out)}) {
            if (!port.port || !traffic[counted])
                continue;
            LinkTraffic& sum = addTo(traffic, inferred, traffic[counted]->rate, traffic[counted]->sampled);
            // The data may then take the adapter's other PCIe function.
            if (m_machine.facts.holds(fact::dataDirect))
                sum.certain = {};
        }
    }
}

/// The sum is the most that can have crossed. What the devices may have sent to each other is not certain.
void TrafficPlacer::inferUplink(LaneTraffic& traffic, const Uplink& uplink, const std::set<NodeId>& lost) const
{
    Rate received;
    Rate sent;
    Rate busiest;
    Rate uncounted;
    bool any = false;
    bool sampled = false;
    for (const auto& [node, wire, most] : uplink.members) {
        if (lost.contains(node->id))
            continue;
        if (!wire || !traffic[wire->in] || !traffic[wire->out]) {
            if (node->kind == NodeKind::Gpu)
                return;
            uncounted = uncounted + most;
            continue;
        }
        const LinkTraffic& in = *traffic[wire->in];
        const LinkTraffic& out = *traffic[wire->out];
        received = received + in.rate;
        sent = sent + out.rate;
        busiest = std::max(busiest, in.rate + out.rate);
        uncounted = uncounted + std::max(in.rate - in.certain, out.rate - out.certain);
        any = true;
        sampled = sampled || in.sampled || out.sampled;
    }
    if (!any)
        return;
    // No device sends to itself.
    const Rate amongPeers = std::min({received, sent, received + sent - busiest}) + uncounted;
    addTo(traffic, uplink.wire.in, received, sampled).certain = std::max(Rate(), received - amongPeers);
    addTo(traffic, uplink.wire.out, sent, sampled).certain = std::max(Rate(), sent - amongPeers);
}

/// A mode that could not carry what surely crossed was read at an idle moment, or invented by a hypervisor.
void TrafficPlacer::fitToMode(LinkTraffic& traffic, const TrafficSample& sample) const
{
    const Node& device = m_machine.node(traffic.device);
    const auto mode = sample.modes.find(traffic.link);
    const auto running = mode == sample.modes.end() ? std::nullopt : pcieCapacity(device, mode->second);
    const auto holds
        = [&](std::optional<Rate> capacity) { return capacity && traffic.certain <= *capacity * rawOverCopy; };
    if (holds(running)) {
        traffic.capacity = running;
    } else if (!holds(traffic.capacity)) {
        const auto card = cardCapacity(device);
        traffic.capacity = holds(card) ? card : std::nullopt;
    }
    if (traffic.capacity)
        traffic.rate = std::min(traffic.rate, std::max(*traffic.capacity, traffic.certain));
}

LaneTraffic TrafficPlacer::place(const TrafficSample& sample, const std::set<NodeId>& lost) const
{
    LaneTraffic traffic(m_lanes.size());
    placeCounted(traffic, sample);
    for (const Node* hca : m_hcas)
        inferAdapter(traffic, *hca);
    for (const Uplink& uplink : m_uplinks)
        inferUplink(traffic, uplink, lost);
    for (std::optional<LinkTraffic>& lane : traffic) {
        if (lane && lane->kind == LinkKind::Pcie)
            fitToMode(*lane, sample);
    }
    return traffic;
}

} // namespace lanemap
