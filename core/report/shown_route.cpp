// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/shown_route.h"

#include "model/error.h"
#include "report/results.h"
#include "report/text/text_report.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

template <class Id> void noteOnce(std::vector<Id>& ids, const Id& id)
{
    if (!id.empty() && std::ranges::find(ids, id) == ids.end())
        ids.push_back(id);
}

void addLeg(ShownRoute& shown, const Machine& machine, const TestCase& leg)
{
    const bool direct = isLocal(leg) && leg.via.empty() && leg.peerAccess != false;
    if (const auto fabric = direct ? unlistedBetween(machine, leg.from, leg.to) : std::nullopt) {
        noteOnce(shown.assumedAt, leg.from);
        noteOnce(shown.assumedAt, leg.to);
        shown.caveat = fabric->perPeer
            ? fmt::format("{} ×{} is assumed from the GPUs' model: the source shows no such links.",
                          kindTitle(fabric->kind), *fabric->perPeer)
            : fmt::format("These GPUs have {} ports, but the source does not show where they lead.",
                          kindTitle(fabric->kind));
        return;
    }
    const NodeId& gpu = leg.test == TestKind::HostToDevice ? leg.to : leg.from;
    const Route route = routeOf(machine, leg);
    const auto fabric = direct && isHostCopy(leg.test) ? unlistedFabricOf(machine, gpu) : std::nullopt;
    if (fabric && fabric->toHost && !route.crosses(fabric->kind)) {
        noteOnce(shown.assumedAt, gpu);
        shown.caveat = fmt::format("This CPU and GPU are joined by {}, which the source does not show.",
                                   kindTitle(fabric->kind));
        return;
    }
    for (const Hop& hop : route.hops)
        noteOnce(shown.links, hop.link->id);
}

} // namespace

std::optional<UnlistedFabric> unlistedBetween(const Machine& machine, const NodeId& first, const NodeId& second)
{
    return first != second && unlistedFabricOf(machine, second) ? unlistedFabricOf(machine, first) : std::nullopt;
}

std::vector<const Node*> gpusWithUnlistedFabric(const Machine& machine)
{
    std::vector<const Node*> gpus;
    bool toHost = false;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (const auto fabric = unlistedFabricOf(machine, gpu->id)) {
            gpus.push_back(gpu);
            toHost = toHost || fabric->toHost;
        }
    }
    return gpus.size() > 1 || toHost ? gpus : std::vector<const Node*>();
}

ShownRoute shownRoute(const Machine& machine, const TestCase& test)
{
    ShownRoute shown;
    const auto [from, to] = endsOf(test);
    for (const NodeId& id : {from.localNode(), from.localHca(), to.localHca(), to.localNode()})
        noteOnce(shown.stops, id);
    const auto addPair = [&](const NodeId& sender, const NodeId& receiver) {
        addLeg(shown, machine, {.test = TestKind::PeerToPeer, .from = sender, .to = receiver});
    };
    const std::vector<NodeId>& ranks = test.participants;
    if (isCollective(test.test)) {
        for (auto rank = ranks.begin(); rank != ranks.end(); ++rank)
            std::for_each(rank + 1, ranks.end(), [&](const NodeId& peer) { addPair(*rank, peer); });
    } else if (test.load == Load::FanOut || test.load == Load::FanIn) {
        for (const NodeId& peer : ranks)
            addPair(test.load == Load::FanOut ? test.from : test.to, peer);
    } else {
        addLeg(shown, machine, test);
    }
    return shown;
}

TestCase routeNamed(const Snapshot& snapshot, std::string_view ends)
{
    const std::vector<std::string_view> names = split(ends, ',');
    if (names.size() != 2)
        throw Error(fmt::format("a route is two devices, as in numa0,gpu2, and not '{}'", printable(ends)));
    const Machine& machine = snapshot.machine;
    return testBetween(machine, resolveNode(machine, names[0]).id, resolveNode(machine, names[1]).id);
}

const Measurement* resultOnRoute(const Snapshot& snapshot, const TestCase& test)
{
    const HeatmapKey key = heatmapKeyOf(snapshot.machine, test, allRuns);
    const PlacedResult* worst = nullptr;
    PlacedResults results = placeResults(snapshot, &key);
    for (const PlacedResult& placed : results[key]) {
        const auto [from, to] = endsOf(*placed.measurement);
        const bool same = from == endsOf(test).from && to == endsOf(test).to
            && (!isCollective(test.test) || placed.measurement->participants == test.participants);
        if (same && (!worst || placed.flagged > worst->flagged))
            worst = &placed;
    }
    return worst ? worst->measurement : nullptr;
}

} // namespace lanemap
