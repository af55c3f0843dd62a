// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/route.h"

#include <algorithm>
#include <deque>

namespace lanemap {
namespace {

/// Far beyond any real tree. It ends the climb in a file whose uplinks form a loop.
constexpr std::size_t deepestTree = 64;

bool isKind(const Machine& machine, const NodeId& id, NodeKind kind)
{
    const Node* node = machine.findNode(id);
    return node && node->kind == kind;
}

Hop leaving(const Link* link, const NodeId& start)
{
    return {link, link->a == start};
}

Route reversed(Route route)
{
    std::ranges::reverse(route.hops);
    // The mark belongs to the later of two parallel hops, which is now the other one.
    bool besideNext = false;
    for (Hop& hop : route.hops) {
        hop.forward = !hop.forward;
        std::swap(hop.parallel, besideNext);
    }
    return route;
}

/// The way up to the package, cut short where a placeholder stands for the rest.
Route climb(const Machine& machine, NodeId id)
{
    Route route;
    for (const Link* up = machine.uplink(id); up && route.hops.size() < deepestTree; up = machine.uplink(id)) {
        route.hops.push_back({up, false});
        id = up->a;
        if (machine.node(id).placeholder)
            break;
    }
    route.complete = isKind(machine, id, NodeKind::Package) && !machine.node(id).placeholder;
    return route;
}

/// The fewest links of one kind, preferring wider ones among equals.
Route shortestOver(const Machine& machine, LinkKind kind, NodeKind through, const NodeId& from, const NodeId& to)
{
    std::unordered_map<NodeId, Hop> arrivedBy{{from, {}}};
    for (std::deque<NodeId> queue{from}; !queue.empty() && !arrivedBy.contains(to); queue.pop_front()) {
        auto links = machine.linksOf(queue.front());
        std::ranges::stable_sort(links, std::greater(), &Link::count);
        for (const Link* link : links) {
            const Hop hop = leaving(link, queue.front());
            if (link->kind == kind && isKind(machine, hop.to(), through) && arrivedBy.emplace(hop.to(), hop).second)
                queue.push_back(hop.to());
        }
    }
    Route route{.complete = arrivedBy.contains(to)};
    for (NodeId at = to; route.complete && at != from; at = route.hops.back().from())
        route.hops.push_back(arrivedBy.at(at));
    std::ranges::reverse(route.hops);
    return route;
}

/// Joins a climb from the sender with a climb from the receiver.
Route joinClimbs(const Machine& machine, const NodeId& from, Route up, const NodeId& to, Route down)
{
    const NodeId upTop = up.hops.empty() ? from : up.hops.back().to();
    const NodeId downTop = down.hops.empty() ? to : down.hops.back().to();
    if (upTop == downTop) {
        bool meetBelowTop = false;
        for (; !up.hops.empty() && !down.hops.empty() && up.hops.back() == down.hops.back(); meetBelowTop = true) {
            up.hops.pop_back();
            down.hops.pop_back();
        }
        const Node* top = machine.findNode(upTop);
        up.complete = down.complete = meetBelowTop || (top && !top->placeholder);
    } else if (up.complete && down.complete) {
        up.append(shortestOver(machine, LinkKind::Socket, NodeKind::Package, upTop, downTop));
    }
    up.append(reversed(std::move(down)));
    return up;
}

/// As climb(), but by the GPU's coherent link to its CPU where it has one.
Route climbToMemory(const Machine& machine, const NodeId& id)
{
    if (isKind(machine, id, NodeKind::Gpu)) {
        for (const Link* link : machine.linksOf(id)) {
            if (link->kind != LinkKind::Pcie && isKind(machine, link->otherEnd(id), NodeKind::Package))
                return {.hops = {leaving(link, id)}};
        }
    }
    return climb(machine, id);
}

Route intoSwitches(const Machine& machine, const NodeId& gpu)
{
    Route route;
    for (const Link* link : machine.linksOf(gpu)) {
        if (link->kind == LinkKind::NvLink && link->count != 0
            && isKind(machine, link->otherEnd(gpu), NodeKind::NvSwitch))
            route.hops.push_back({link, link->a == gpu, !route.hops.empty()});
    }
    return route;
}

/// Whether two GPUs' ways into the NVSwitches meet, directly or over the trunks between switches.
bool shareFabric(const Machine& machine, const Route& first, const Route& second)
{
    for (const Hop& one : first.hops) {
        if (std::ranges::any_of(second.hops, [&](const Hop& other) { return one.to() == other.to(); }))
            return true;
    }
    // The boards with six switches are built to be paired, as in the DGX-2, by trunks that no tool lists.
    constexpr std::size_t switchesOfPairedBoard = 6;
    if (first.hops.size() == switchesOfPairedBoard && second.hops.size() == switchesOfPairedBoard)
        return true;
    // A board's switches are planes, so any one of them tells.
    return !first.hops.empty() && std::ranges::any_of(second.hops, [&](const Hop& other) {
        return shortestOver(machine, LinkKind::NvLink, NodeKind::NvSwitch, first.hops.front().to(), other.to())
            .complete;
    });
}

int bondedLinks(const Route& route)
{
    int total = 0;
    for (const Hop& hop : route.hops)
        total += hop.link->count.value_or(0);
    return total;
}

const Link* directLink(const Machine& machine, const NodeId& first, const NodeId& second)
{
    for (const LinkKind kind : {LinkKind::NvLink, LinkKind::Xgmi}) {
        if (const Link* link = machine.findLink(kind, first, second); link && link->count != 0)
            return link;
    }
    return nullptr;
}

Route hostCopyRoute(const Machine& machine, const NodeId& from, const NodeId& to)
{
    return joinClimbs(machine, from, climbToMemory(machine, from), to, climbToMemory(machine, to));
}

/// A superchip's GPU reaches an adapter over C2C, unless the two share a switch.
Route adapterRoute(const Machine& machine, const NodeId& from, const NodeId& to)
{
    const auto overC2c = [&](const NodeId& id) {
        return isKind(machine, id, NodeKind::Gpu)
            && std::ranges::count(machine.linksOf(id), LinkKind::C2c, &Link::kind) > 0;
    };
    return (overC2c(from) || overC2c(to)) && pcieClass(machine, from, to) > PathClass::Pxb
        ? hostCopyRoute(machine, from, to)
        : pcieRoute(machine, from, to);
}

Route rdmaRoute(const Machine& machine, const TestCase& test)
{
    if (test.via.empty())
        return {.complete = false};
    Route route;
    const auto [from, to] = endsOf(test);
    if (from.isLocal())
        route.append(adapterRoute(machine, from.node, from.hca));
    if (to.isLocal())
        route.append(adapterRoute(machine, to.hca, to.node));
    return route;
}

} // namespace

std::vector<Stage> Route::stages() const
{
    std::vector<Stage> found;
    for (auto first = hops.begin(); first != hops.end();) {
        const auto end = std::find_if(first + 1, hops.end(), [](const Hop& hop) { return !hop.parallel; });
        found.emplace_back(first, end);
        first = end;
    }
    return found;
}

bool Route::crosses(LinkKind kind) const
{
    return std::ranges::any_of(hops, [&](const Hop& hop) { return hop.link->kind == kind; });
}

bool Route::crosses(const LinkId& link) const
{
    return std::ranges::any_of(hops, [&](const Hop& hop) { return hop.link->id == link; });
}

void Route::append(const Route& rest)
{
    hops.insert(hops.end(), rest.hops.begin(), rest.hops.end());
    complete = complete && rest.complete;
}

std::vector<const Node*> ancestors(const Machine& machine, const NodeId& id)
{
    std::vector<const Node*> found;
    for (const Link* up = machine.uplink(id); up && found.size() < deepestTree; up = machine.uplink(up->a))
        found.push_back(machine.findNode(up->a));
    return found;
}

const Node* ancestorOf(const Machine& machine, const NodeId& id, NodeKind kind)
{
    const auto above = ancestors(machine, id);
    const auto found = std::ranges::find(above, kind, &Node::kind);
    return found == above.end() ? nullptr : *found;
}

NodeId nearestNuma(const Machine& machine, const NodeId& id)
{
    const Node* node = machine.findNode(id);
    if (!node)
        return {};
    if (node->kind == NodeKind::Numa)
        return id;
    if (!node->numa.empty())
        return node->numa;
    for (const Node* above : ancestors(machine, id)) {
        if (!above->numa.empty() || above->placeholder)
            return above->numa;
        if (above->kind == NodeKind::Package) {
            auto below = machine.children(above->id);
            std::erase_if(below, [](const Node* child) { return child->kind != NodeKind::Numa; });
            return below.size() == 1 ? below.front()->id : NodeId();
        }
    }
    return {};
}

Route pcieRoute(const Machine& machine, const NodeId& from, const NodeId& to)
{
    return joinClimbs(machine, from, climb(machine, from), to, climb(machine, to));
}

Route routeBetween(const Machine& machine, const NodeId& from, const NodeId& to)
{
    if (from == to)
        return {.complete = !from.empty()};
    if (isKind(machine, from, NodeKind::Hca) || isKind(machine, to, NodeKind::Hca))
        return adapterRoute(machine, from, to);
    if (!isKind(machine, from, NodeKind::Gpu) || !isKind(machine, to, NodeKind::Gpu))
        return hostCopyRoute(machine, from, to);

    if (const Link* direct = directLink(machine, from, to))
        return {.hops = {leaving(direct, from)}};
    Route sending = intoSwitches(machine, from);
    const Route receiving = intoSwitches(machine, to);
    if (shareFabric(machine, sending, receiving)) {
        sending.append(reversed(receiving));
        return sending;
    }
    // An xGMI hive forwards through other GPUs. NVLink does not.
    Route forwarded = shortestOver(machine, LinkKind::Xgmi, NodeKind::Gpu, from, to);
    return forwarded.complete ? forwarded : hostCopyRoute(machine, from, to);
}

Route routeOf(const Machine& machine, const TestCase& test)
{
    if (isCollective(test.test) || test.load == Load::FanIn || test.load == Load::FanOut)
        return {.complete = false};
    if (isRdma(test.test) || !test.via.empty())
        return rdmaRoute(machine, test);
    if (!isLocal(test))
        return {.complete = false};
    if (test.test == TestKind::PeerToPeer && test.peerAccess == false) {
        const NodeId staging = nearestNuma(machine, test.from);
        Route route = hostCopyRoute(machine, test.from, staging);
        route.append(hostCopyRoute(machine, staging, test.to));
        return route;
    }
    return routeBetween(machine, test.from, test.to);
}

std::string toString(PathDistance distance)
{
    const bool counted = distance.pathClass == PathClass::NvLink && distance.links > 0;
    return std::string(nameOf(distance.pathClass)) + (counted ? std::to_string(distance.links) : "");
}

PathClass pcieClass(const Machine& machine, const NodeId& first, const NodeId& second)
{
    if (first == second)
        return PathClass::Self;
    const Route route = pcieRoute(machine, first, second);
    if (!route.complete) {
        const PairFacts* stated = machine.findPair(first, second);
        const auto statedClass = stated ? parseEnum<PathClass>(stated->pathClass) : std::nullopt;
        return statedClass && *statedClass >= PathClass::Pix ? *statedClass : PathClass::Unknown;
    }
    const auto passes = [&](NodeKind kind) {
        return std::ranges::count_if(route.hops, [&](const Hop& hop) { return isKind(machine, hop.to(), kind); });
    };
    if (passes(NodeKind::Package) > 0) {
        const NodeId firstNuma = nearestNuma(machine, first);
        const NodeId secondNuma = nearestNuma(machine, second);
        const bool otherNuma = !firstNuma.empty() && !secondNuma.empty() && firstNuma != secondNuma;
        return otherNuma || route.crosses(LinkKind::Socket) ? PathClass::Sys : PathClass::Node;
    }
    // Two functions of one card share their port, and never reach the bridge above it.
    const bool oneCard
        = route.hops.size() == 2 && route.hops[0].link->port && route.hops[0].link->port == route.hops[1].link->port;
    if (passes(NodeKind::HostBridge) > 0 && !oneCard)
        return PathClass::Phb;
    return passes(NodeKind::PcieSwitch) > 1 ? PathClass::Pxb : PathClass::Pix;
}

PathDistance pathDistance(const Machine& machine, const NodeId& first, const NodeId& second)
{
    if (first != second && isKind(machine, first, NodeKind::Gpu) && isKind(machine, second, NodeKind::Gpu)) {
        if (const Link* direct = directLink(machine, first, second))
            return {direct->kind == LinkKind::Xgmi ? PathClass::Xgmi : PathClass::NvLink, direct->count.value_or(0)};
        const Route sending = intoSwitches(machine, first);
        const Route receiving = intoSwitches(machine, second);
        if (shareFabric(machine, sending, receiving))
            return {PathClass::NvLink, std::min(bondedLinks(sending), bondedLinks(receiving))};
        if (shortestOver(machine, LinkKind::Xgmi, NodeKind::Gpu, first, second).complete)
            return {PathClass::Xgmi};
    }
    return {pcieClass(machine, first, second)};
}

} // namespace lanemap
