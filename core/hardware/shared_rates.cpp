// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/rate_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

// Expected rates of tests that are several transfers at once.
namespace lanemap {
namespace {

/// Shares of a link are seldom fair, and host memory may give out first.
constexpr double sharedLow = 0.5;
/// The share of its links' rate that a collective's bus bandwidth reaches.
constexpr double busEfficiency = 0.77;
/// The same over PCIe, of the slowest copy in the ring.
constexpr double pcieBusEfficiency = 0.9;
// How far healthy collectives fall below the typical rate: the library's choice of rings decides.
constexpr double pcieRingLow = 0.4;
constexpr double pcieRootedLow = 0.1;
constexpr double switchedLow = 0.55;
constexpr double meshLow = 0.3;
constexpr double rootedLow = 0.3;
/// A switch that reduces on the way lifts bus bandwidth above the links' own rate.
constexpr double switchReductionGain = 1.15;

/// The transfers of a test under load. Under Load::Together the test's own comes first.
std::vector<TestCase> transfersUnderLoad(const Machine& machine, const TestCase& test)
{
    TestCase single = test;
    single.load = Load::Alone;
    single.participants.clear();
    std::vector<TestCase> transfers;
    const bool inward = test.test == TestKind::HostToDevice;
    if (test.load == Load::Together)
        transfers.push_back(single);
    for (const NodeId& peer : test.participants) {
        if (peer == test.from || peer == test.to)
            continue;
        if (test.load == Load::Together) {
            single.from = inward ? nearestNuma(machine, peer) : peer;
            single.to = inward ? peer : nearestNuma(machine, peer);
        } else {
            (test.load == Load::FanOut ? single.to : single.from) = peer;
        }
        transfers.push_back(single);
    }
    return transfers;
}

/// Whether NVLinks or xGMI links between the ranks alone join them all.
bool joinedByFabric(const Machine& machine, const std::vector<NodeId>& ranks)
{
    std::vector<NodeId> reached{ranks.front()};
    for (std::size_t next = 0; next < reached.size(); ++next) {
        for (const Link* link : fabricLinksOf(machine, reached[next])) {
            const NodeId& other = link->otherEnd(reached[next]);
            const bool usable = std::ranges::count(ranks, other) > 0 || machine.node(other).kind == NodeKind::NvSwitch;
            if (usable && link->count != 0 && std::ranges::count(reached, other) == 0)
                reached.push_back(other);
        }
    }
    return std::ranges::all_of(ranks, [&](const NodeId& rank) { return std::ranges::count(reached, rank) > 0; });
}

/// Rings and trees do; the other patterns are bound by one rank, or by the poorest pair.
bool usesEveryLink(TestKind collective)
{
    return collective == TestKind::AllReduce || collective == TestKind::AllGather
        || collective == TestKind::ReduceScatter || collective == TestKind::Broadcast || collective == TestKind::Reduce;
}

} // namespace

bool offersPeerAccess(const PairFacts* pair, const DeviceModel* model)
{
    if (pair && pair->peerAccess)
        return *pair->peerAccess;
    return !model || model->form != GpuForm::Consumer;
}

std::optional<Expectation> RateModel::expectShared(const TestCase& test) const
{
    const std::vector<TestCase> transfers = transfersUnderLoad(m_machine, test);
    std::vector<Route> routes;
    std::map<std::pair<const Link*, bool>, int> crossings;
    for (const TestCase& transfer : transfers) {
        routes.push_back(route(transfer));
        for (const Hop& hop : routes.back().hops)
            ++crossings[{hop.link, hop.forward}];
    }

    std::optional<Expectation> total;
    for (std::size_t index = 0; index < transfers.size(); ++index) {
        auto share = expectAlone(transfers[index], routes[index]);
        // Where the wiring is unknown, so is what the transfers share.
        if (!share || (transfers.size() > 1 && (!routes[index].complete || routes[index].hops.empty())))
            return std::nullopt;
        double kept = 1;
        for (const Hop& hop : routes[index].hops) {
            const int sharers = crossings.at({hop.link, hop.forward});
            const auto carried = usable(*hop.link, transfers[index]);
            double fits = 1;
            if (leadsToNvSwitch(m_machine, *hop.link)
                || (!carried && hop.link->kind == LinkKind::Pcie
                    && m_machine.node(hop.link->b).kind == NodeKind::PcieSwitch))
                fits = 1.0 / sharers;
            else if (carried)
                fits = *carried / sharers / share->typical;
            if (fits < kept && sharers > 1) {
                kept = fits;
                share->narrowest = hop.link->id;
            }
        }
        if (kept < 1)
            share->basis += fmt::format("; × {:.2f} for its share of the link", kept);
        share->typical = share->typical * kept;
        share->low = share->low * kept * (transfers.size() > 1 ? sharedLow : 1);
        share->loose = share->loose || transfers.size() > 1;
        if (test.load == Load::Together)
            return share;
        if (!total) {
            total = std::move(share);
            total->hops.clear();
            total->basis = fmt::format("{}, each like this: {}", countOf(transfers.size(), "transfer"), total->basis);
            total->high = total->high * kept;
            continue;
        }
        total->typical = total->typical + share->typical;
        total->low = total->low + share->low;
        total->high = total->high + share->high * kept;
    }
    return total;
}

std::optional<Expectation> RateModel::expectCollective(const TestCase& test) const
{
    const std::vector<NodeId>& ranks = test.participants;
    const auto isKnown = [&](const NodeId& rank) { return m_machine.findNode(rank) != nullptr; };
    if (std::set(ranks.begin(), ranks.end()).size() < 2 || !std::ranges::all_of(ranks, isKnown))
        return std::nullopt;
    const bool ring = usesEveryLink(test.test);

    std::optional<Rate> narrowest;
    bool switched = false;
    std::string basis;
    const DeviceModel* model = modelAt(ranks.front());
    if (joinedByFabric(m_machine, ranks)) {
        for (const NodeId& rank : ranks) {
            Rate sum;
            for (const Link* link : fabricLinksOf(m_machine, rank)) {
                switched = switched || leadsToNvSwitch(m_machine, *link);
                if (leadsToNvSwitch(m_machine, *link) || std::ranges::count(ranks, link->otherEnd(rank)) > 0)
                    sum = sum + design(*link).nominal.value_or(Rate());
            }
            narrowest = std::min(narrowest.value_or(sum), sum);
        }
        basis = "the links of the least connected GPU";
    } else if (model && isOnBoard(model->form) && fabricLinksOf(m_machine, ranks.front()).empty()) {
        const auto board = expectOnFullBoard(test, ranks.front());
        if (!board)
            return std::nullopt;
        narrowest = board->high;
        switched = model->fabric->generation.has_value();
        basis = fmt::format("each GPU's links on a full {} board", model->name);
    } else {
        std::optional<Expectation> weakest;
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            TestCase copy{.test = TestKind::PeerToPeer, .from = ranks[rank], .to = ranks[(rank + 1) % ranks.size()]};
            if (!offersPeerAccess(m_machine.findPair(copy.from, copy.to), model)) {
                // The library then goes through host memory, and all but a chain's ranks send while they receive.
                copy.peerAccess = false;
                copy.duplex = test.test != TestKind::Broadcast && test.test != TestKind::Reduce;
            }
            auto step = expect(copy);
            if (!step)
                return std::nullopt;
            if (!weakest || step->typical < weakest->typical)
                weakest = std::move(step);
        }
        return Expectation{.typical = weakest->typical * pcieBusEfficiency,
                           .low = weakest->low * (ring ? pcieRingLow : pcieRootedLow),
                           .high = weakest->high,
                           .narrowest = weakest->narrowest,
                           .basis = "the slowest step of the ring, " + weakest->basis,
                           .loose = true,
                           .assumed = weakest->assumed};
    }
    if (narrowest == Rate())
        return std::nullopt;
    const Rate typical = *narrowest * busEfficiency;
    return Expectation{.typical = typical,
                       .low = typical * (switched ? switchedLow : meshLow) * (ring ? 1 : rootedLow),
                       .high = *narrowest * (switched ? switchReductionGain : 1),
                       .basis = fmt::format("{}: {} × {:.2f}", basis, toString(*narrowest), busEfficiency),
                       .loose = true};
}

} // namespace lanemap
