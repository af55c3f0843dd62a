// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/offers.h"

#include "model/route.h"

#include <algorithm>

namespace lanemap::ui {
namespace {

constexpr std::array offeredRdmaTests{TestKind::RdmaWrite, TestKind::RdmaRead, TestKind::RdmaSend};
constexpr std::array offeredCollectives{TestKind::AllReduce, TestKind::AllGather, TestKind::ReduceScatter,
                                        TestKind::Broadcast, TestKind::AllToAll};

/// What a device can be in a test.
enum class Stop { Gpu, Memory, Hca, Unusable };
using Stops = std::vector<Stop>;

Stop stopOf(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Gpu:
        return Stop::Gpu;
    case NodeKind::Numa:
    case NodeKind::Package:
        return Stop::Memory;
    case NodeKind::Hca:
        return Stop::Hca;
    case NodeKind::HostBridge:
    case NodeKind::PcieSwitch:
    case NodeKind::NvSwitch:
    case NodeKind::Device:
        break;
    }
    return Stop::Unusable;
}

Stops shapeOf(const Machine& machine, const std::vector<NodeId>& devices)
{
    Stops shape;
    for (const NodeId& id : devices) {
        const Node* node = machine.findNode(id);
        shape.push_back(node ? stopOf(node->kind) : Stop::Unusable);
    }
    return shape;
}

/// The memory that a device stands for: its own, a CPU's first NUMA node, or the one nearest to an HCA.
NodeId memoryOf(const Machine& machine, const NodeId& id)
{
    const NodeKind kind = machine.node(id).kind;
    if (kind == NodeKind::Hca)
        return nearestNuma(machine, id);
    if (kind == NodeKind::Package) {
        for (const Node* child : machine.children(id)) {
            if (child->kind == NodeKind::Numa)
                return child->id;
        }
    }
    return id;
}

Offer simpleOffer(TestKind test, TestRequest request, const std::string& suffix = {})
{
    request.tests = {test};
    return {.title = testTitle(test) + suffix, .requests = {std::move(request)}};
}

void addCollectives(std::vector<Offer>& offers, const std::vector<NodeId>& gpus, const std::vector<NodeId>& otherGroup)
{
    std::vector<NodeId> ranks = gpus;
    std::ranges::sort(ranks);
    const bool comparing = !otherGroup.empty() && otherGroup != ranks;
    auto place = comparing ? offers.begin() : offers.end();
    for (const TestKind test : offeredCollectives) {
        Offer offer = simpleOffer(test, {.among = ranks}, comparing ? ", both groups" : "");
        if (comparing)
            offer.requests.insert(offer.requests.begin(), {.tests = {test}, .among = otherGroup});
        place = offers.insert(place, std::move(offer)) + 1;
    }
}

std::vector<Offer> rdmaOffers(const TestRequest& request)
{
    std::vector<Offer> offers;
    for (const TestKind test : offeredRdmaTests)
        offers.push_back(simpleOffer(test, request));
    return offers;
}

std::vector<Offer> routeOffers(const Machine& machine, const std::vector<NodeId>& stops)
{
    using enum Stop;
    const Stops shape = shapeOf(machine, stops);
    const NodeId from = memoryOf(machine, stops.front());
    const NodeId to = memoryOf(machine, stops.back());
    std::vector<NodeId> hcas;
    std::ranges::copy_if(stops, std::back_inserter(hcas),
                         [&](const NodeId& id) { return machine.node(id).kind == NodeKind::Hca; });
    if (!hcas.empty())
        return rdmaOffers({.from = from, .to = to, .via = {hcas.front(), hcas.back()}});

    const TestRequest forth{.from = from, .to = to};
    const TestRequest back{.from = to, .to = from};
    if (shape == Stops{Gpu}) {
        return {simpleOffer(TestKind::HostToDevice, {.to = to}), simpleOffer(TestKind::DeviceToHost, {.from = from}),
                simpleOffer(TestKind::Local, forth),
                simpleOffer(TestKind::PeerToPeer, {.from = from}, ", to every peer")};
    }
    if (shape == Stops{Memory})
        return {simpleOffer(TestKind::Memory, {.from = from}), simpleOffer(TestKind::HostToDevice, {.from = from})};
    if (shape == Stops{Memory, Gpu})
        return {simpleOffer(TestKind::HostToDevice, forth), simpleOffer(TestKind::DeviceToHost, back)};
    if (shape == Stops{Gpu, Memory})
        return {simpleOffer(TestKind::DeviceToHost, forth), simpleOffer(TestKind::HostToDevice, back)};
    if (shape == Stops{Memory, Memory})
        return {simpleOffer(TestKind::Memory, forth)};
    return {simpleOffer(TestKind::PeerToPeer, forth), simpleOffer(TestKind::Latency, forth)};
}

std::vector<Offer> gpuSetOffers(const std::vector<NodeId>& gpus)
{
    return {simpleOffer(TestKind::PeerToPeer, {.among = gpus}, ", all pairs"),
            simpleOffer(TestKind::HostToDevice, {.among = gpus}),
            simpleOffer(TestKind::DeviceToHost, {.among = gpus}),
            simpleOffer(TestKind::HostToDevice, {.among = gpus, .load = Load::Together}, ", all at once"),
            simpleOffer(TestKind::DeviceToHost, {.among = gpus, .load = Load::Together}, ", all at once"),
            simpleOffer(TestKind::Latency, {.among = gpus})};
}

Offer allPairsOffer(const Machine& machine, const std::vector<NodeId>& devices)
{
    Offer offer{.title = "all pairs"};
    for (const NodeId& from : devices) {
        for (const NodeId& to : devices) {
            if (from != to)
                offer.requests.push_back(routeOffers(machine, {from, to}).front().requests.front());
        }
    }
    return offer;
}

/// Whatever happened to run beside a test is no part of it.
TestCase alone(TestCase test)
{
    if (test.load == Load::Parallel) {
        test.load = Load::Alone;
        test.participants.clear();
    }
    return test;
}

TestRequest requestOf(const TestCase& test)
{
    return {.tests = {test.test},
            .from = test.from,
            .to = test.to,
            .via = test.via,
            .among = test.participants,
            .engine = test.engine,
            .load = test.load,
            .duplex = test.duplex,
            .read = test.test == TestKind::PeerToPeer && !test.driver.empty() && test.driver == test.to,
            .pageable = test.pinned == false,
            .throughHost = test.peerAccess == false,
            .roundTrip = test.roundTrip};
}

TestRequest varied(TestRequest request, const Variants& chosen)
{
    const Variants possible = variantsOf(request.tests.front());
    request.sweep |= chosen.sweep && possible.sweep;
    request.duplex |= chosen.duplex && possible.duplex;
    request.read |= chosen.read && possible.read;
    request.pageable |= chosen.pageable && possible.pageable;
    request.throughHost |= chosen.throughHost && possible.throughHost;
    request.roundTrip |= chosen.roundTrip && possible.roundTrip;
    if (chosen.kernel && possible.kernel)
        request.engine = CopyEngine::Kernel;
    return request;
}

} // namespace

bool isRoute(const Machine& machine, const std::vector<NodeId>& stops)
{
    using enum Stop;
    Stops shape = shapeOf(machine, stops);
    std::ranges::replace(shape, Gpu, Memory);
    if (shape == Stops{Memory, Memory})
        return stops.front() != stops.back();
    const std::vector<Stops> shapes{
        {Memory}, {Hca}, {Memory, Hca}, {Hca, Memory}, {Hca, Hca}, {Memory, Hca, Hca}, {Memory, Hca, Hca, Memory}};
    return std::ranges::find(shapes, shape) != shapes.end();
}

std::vector<Offer> offersFor(const Machine& machine, const std::vector<NodeId>& devices,
                             const std::vector<NodeId>& otherGroup)
{
    const Stops shape = shapeOf(machine, devices);
    if (shape.empty() || std::ranges::count(shape, Stop::Unusable) > 0)
        return {};
    const bool onlyGpus = std::ranges::count(shape, Stop::Gpu) == std::ssize(shape);
    std::vector<Offer> offers = isRoute(machine, devices) ? routeOffers(machine, devices)
        : onlyGpus                                        ? gpuSetOffers(devices)
                                                          : std::vector{allPairsOffer(machine, devices)};
    if (onlyGpus)
        addCollectives(offers, devices, otherGroup);
    return offers;
}

Offer offerOf(std::string title, Plan tests)
{
    Offer offer{.title = std::move(title)};
    for (TestCase& test : tests) {
        test = alone(std::move(test));
        offer.requests.push_back(requestOf(test));
    }
    offer.exact = std::move(tests);
    return offer;
}

Variants variantsOf(TestKind test)
{
    const bool peer = test == TestKind::PeerToPeer;
    const bool copy = peer || isHostCopy(test);
    return {.sweep = copy || test == TestKind::Local || isRdma(test) || isCollective(test),
            .duplex = copy || isRdma(test),
            .kernel = copy || test == TestKind::Local,
            .read = peer,
            .pageable = isHostCopy(test),
            .throughHost = peer,
            .roundTrip = isRdma(test)};
}

Plan planOffer(const Machine& machine, const Offer& offer, const Variants& variants)
{
    if (!offer.exact.empty() && variants == Variants())
        return offer.exact;
    Plan plan;
    for (const TestRequest& request : offer.requests)
        std::ranges::move(planTests(machine, varied(request, variants)), std::back_inserter(plan));
    return plan;
}

std::optional<TestCase> soleTestOf(const Offer& offer, const Plan& plan)
{
    if (offer.requests.size() != 1)
        return std::nullopt;
    const TestRequest& request = offer.requests.front();
    const TestKind test = request.tests.front();
    if (offer.exact.empty() && !isCollective(test) && (request.from.empty() || request.to.empty())
        && request.via.empty())
        return std::nullopt;
    // A sweep ends with its largest size, which is the one that the expected rate is about.
    if (!plan.empty())
        return plan.back().sweep ? plan.back() : plan.front();
    if (!offer.exact.empty())
        return offer.exact.front();
    const CopyEngine engine = isRdma(test) ? CopyEngine::Verbs
        : isCollective(test)               ? CopyEngine::Library
        : test == TestKind::Memory         ? CopyEngine::Cpu
                                           : CopyEngine::Copy;
    return TestCase{.test = test,
                    .engine = engine,
                    .from = request.from,
                    .to = request.to,
                    .via = request.via,
                    .participants = request.among};
}

bool isSameCell(TestCase first, TestCase second)
{
    first.sweep = second.sweep = false;
    return cellKey(alone(std::move(first))) == cellKey(alone(std::move(second)));
}

const Measurement* findResult(const Snapshot& snapshot, const TestCase& test)
{
    const auto rank = [&](const Measurement& result) {
        return std::tuple(result.origin != MeasurementOrigin::Predicted, result.sweep == test.sweep,
                          result.load != Load::Parallel, result.bytes);
    };
    const Measurement* best = nullptr;
    for (const Measurement& result : snapshot.measurements) {
        if (result.test == test.test && result.from == test.from && result.to == test.to && isSameCell(result, test)
            && (!best || rank(result) >= rank(*best)))
            best = &result;
    }
    return best;
}

} // namespace lanemap::ui
