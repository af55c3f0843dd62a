// SPDX-License-Identifier: GPL-3.0-or-later
#include "watch/capacity.h"

#include "hardware/rate_model.h"
#include "hardware/rdma_efficiency.h"
#include "model/port_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::optional<Rate> fabricCapacity(const Machine& machine, const Link& link)
{
    return usableRate(machine, link, {.test = TestKind::PeerToPeer});
}

std::optional<Rate> portCapacity(const Node& hca, std::optional<int> number)
{
    const auto port = std::ranges::find(hca.ports, number, &Port::number);
    const auto rate = port == hca.ports.end() || isSoftwareAdapter(hca) ? std::nullopt : dataRate(*port);
    const auto bonded = static_cast<double>(hca.facts.get(fact::bondWidth).value_or(1));
    return rate ? std::optional(*rate * portEfficiency(*port) * bonded) : std::nullopt;
}

/// Of all the links of one kind that end at the GPU.
std::optional<Rate> summedCapacity(const Machine& machine, const Node& gpu, LinkKind kind)
{
    Rate sum;
    for (const Link* link : machine.linksOf(gpu.id)) {
        const auto own = link->kind == kind ? fabricCapacity(machine, *link) : Rate();
        if (!own)
            return std::nullopt;
        sum = sum + *own;
    }
    return sum;
}

std::optional<Rate> capacityAt(const Machine& machine, const Node& device, const LinkTraffic& traffic)
{
    if (const Link* link = machine.findLink(traffic.link)) {
        return link->kind == LinkKind::Pcie ? pcieCapacity(device, designOf(machine, *link).mode)
                                            : fabricCapacity(machine, *link);
    }
    if (traffic.kind == LinkKind::Pcie)
        return cardCapacity(device);
    return traffic.kind == LinkKind::Network ? portCapacity(device, traffic.port)
                                             : summedCapacity(machine, device, traffic.kind);
}

} // namespace

std::optional<Rate> pcieCapacity(const Node& device, const PcieMode& mode)
{
    const auto nominal = nominalRate(mode);
    if (!nominal)
        return std::nullopt;
    return *nominal * (device.kind == NodeKind::Hca ? rdmaPcieEfficiency : pcieCopyEfficiency(*mode.generation));
}

std::optional<Rate> cardCapacity(const Node& device)
{
    const DeviceModel* model = device.kind == NodeKind::Gpu ? modelOf(device) : nullptr;
    return model ? pcieCapacity(device, model->pcie) : std::nullopt;
}

std::optional<Rate> designedCapacity(const Machine& machine, const LinkTraffic& traffic)
{
    const Node* device = machine.findNode(traffic.device);
    const auto capacity = device ? capacityAt(machine, *device, traffic) : std::nullopt;
    return capacity > Rate() ? capacity : std::nullopt;
}

/// Drives do, under GPUDirect Storage.
bool mayTradeWithPeers(const Node& node)
{
    const auto mayBeActive
        = [](const Port& port) { return port.state.value_or(PortState::Active) == PortState::Active; };
    return node.kind == NodeKind::Gpu || (node.kind == NodeKind::Hca && std::ranges::any_of(node.ports, mayBeActive))
        || node.facts.get(fact::pciClass) == "0108";
}

std::string twinKeyOf(const Machine& machine, const LinkTraffic& traffic)
{
    const auto kindOf = [&](const NodeId& id) {
        const Node* node = machine.findNode(id);
        return node ? std::string(nameOf(node->kind)) : id.text();
    };
    const Node* device = machine.findNode(traffic.device);
    std::map<NodeKind, int> below;
    if (device && device->kind == NodeKind::PcieSwitch) {
        for (const Node& node : machine.nodes()) {
            if (mayTradeWithPeers(node) && std::ranges::count(ancestors(machine, node.id), device) > 0)
                ++below[node.kind];
        }
    }
    return fmt::format("{} {} {} {} {} {} {:.1f} {}", nameOf(traffic.kind), kindOf(traffic.from), kindOf(traffic.to),
                       traffic.isInward(), below[NodeKind::Gpu], below[NodeKind::Device],
                       designedCapacity(machine, traffic).value_or(Rate()).gbPerSecond(), device ? device->model : "");
}

} // namespace lanemap
