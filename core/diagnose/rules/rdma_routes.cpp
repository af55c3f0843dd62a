// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rdma_routes.h"

#include "diagnose/phrases.h"
#include "diagnose/rules/port_groups.h"
#include "hardware/adapter_boards.h"

namespace lanemap::rules {

bool mayServeJobs(const Node& hca)
{
    const auto mayBeActive
        = [](const Port& port) { return port.state.value_or(PortState::Active) == PortState::Active; };
    return !managesSwitches(hca) && (hca.ports.empty() || std::ranges::any_of(hca.ports, mayBeActive));
}

std::vector<Endpoint> gpuLegsOf(const Inquiry& inquiry, const TestCase& test)
{
    std::vector<Endpoint> legs;
    const TestEnds ends = endsOf(test);
    for (const Endpoint& end : {ends.from, ends.to}) {
        const Node* gpu = inquiry.machine.findNode(end.localNode());
        if (gpu && gpu->kind == NodeKind::Gpu && inquiry.machine.findNode(end.hca))
            appendOnce(legs, end);
    }
    return legs;
}

const Node* nearerHca(const Inquiry& inquiry, const NodeId& gpu, const NodeId& hca)
{
    PathClass least = pcieClass(inquiry.machine, gpu, hca);
    if (least == PathClass::Unknown || sharesSwitch(inquiry.machine, gpu, hca))
        return nullptr;
    const Node* nearest = nullptr;
    for (const Node* other : inquiry.hcas) {
        const PathClass distance = pcieClass(inquiry.machine, gpu, other->id);
        if (distance < least && mayServeJobs(*other) && !other->facts.holds(fact::hidden)) {
            least = distance;
            nearest = other;
        }
    }
    return nearest;
}

std::string whyAdaptersWereRight(const Inquiry& inquiry, const TestCase& test)
{
    std::vector<std::string> pairs;
    for (const Endpoint& leg : gpuLegsOf(inquiry, test)) {
        const PathClass distance = pcieClass(inquiry.machine, leg.node, leg.hca);
        // Across sockets even the nearest is a poor choice, of which no-near-hca speaks.
        if (distance == PathClass::Unknown || distance == PathClass::Sys || nearerHca(inquiry, leg.node, leg.hca))
            return {};
        pairs.push_back(fmt::format("{} for {} ({})", inquiry.name(leg.hca), inquiry.name(leg.node), nameOf(distance)));
    }
    if (pairs.empty())
        return {};
    return fmt::format("The {}: {}, and none is nearer.",
                       byNumber(pairs, "HCA chosen was the right one", "HCAs chosen were the right ones"),
                       joinProse(pairs));
}

} // namespace lanemap::rules
