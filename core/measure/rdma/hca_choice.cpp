// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/hca_choice.h"

#include "hardware/adapter_boards.h"
#include "model/fact_keys.h"
#include "model/route.h"

#include <algorithm>

namespace lanemap {
namespace {

bool mayBeActive(const Port& port)
{
    return port.state.value_or(PortState::Active) == PortState::Active;
}

Rate fastestActivePort(const Node& hca)
{
    Rate fastest;
    for (const Port& port : hca.ports) {
        if (mayBeActive(port))
            fastest = std::max(fastest, port.rate.value_or(Rate()));
    }
    return fastest;
}

/// Staying below the root complex matters much, and crossing sockets too; one more switch matters little.
int distanceTier(PathClass distance)
{
    if (distance <= PathClass::Pxb)
        return 0;
    return static_cast<int>(distance);
}

} // namespace

bool mayCarryTraffic(const Node& hca)
{
    if (hca.facts.holds(fact::hidden) || managesSwitches(hca))
        return false;
    return hca.ports.empty() || std::ranges::any_of(hca.ports, mayBeActive);
}

std::map<NodeId, NodeId> assignHcas(const Machine& machine, const std::vector<NodeId>& devices,
                                    const std::vector<NodeId>& hcas)
{
    std::map<NodeId, NodeId> chosen;
    if (hcas.empty())
        return chosen;
    std::map<NodeId, int> users;
    for (const NodeId& device : devices) {
        const auto cost = [&](const NodeId& hca) {
            const PathClass distance = pcieClass(machine, device, hca);
            return std::tuple(distanceTier(distance), Rate() - fastestActivePort(machine.node(hca)), distance,
                              users[hca]);
        };
        ++users[chosen[device] = std::ranges::min(hcas, {}, cost)];
    }
    return chosen;
}

std::map<NodeId, std::vector<NodeId>> shareHcas(const Machine& machine, const std::vector<NodeId>& devices,
                                                const std::vector<NodeId>& hcas)
{
    std::map<NodeId, std::vector<NodeId>> shares;
    std::vector<NodeId> spare = hcas;
    for (const auto& [device, hca] : assignHcas(machine, devices, hcas)) {
        shares[device] = {hca};
        std::erase(spare, hca);
    }
    const auto worthOf = [&](const NodeId& device, const NodeId& id) {
        const Node& hca = machine.node(id);
        return std::tuple(pcieClass(machine, device, id), fastestActivePort(hca), hca.model,
                          hca.ports.empty() ? std::nullopt : hca.ports.front().layer);
    };
    for (const NodeId& hca : spare) {
        std::vector<NodeId>* smallest = nullptr;
        for (auto& [device, share] : shares) {
            if (worthOf(device, hca) == worthOf(device, share.front())
                && (!smallest || share.size() < smallest->size()))
                smallest = &share;
        }
        if (smallest)
            smallest->push_back(hca);
    }
    return shares;
}

} // namespace lanemap
