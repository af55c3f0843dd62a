// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/domain_rate.h"
#include "hardware/rate_model.h"
#include "hardware/rdma_efficiency.h"
#include "model/fabric_facts.h"
#include "model/port_facts.h"

#include <fmt/format.h>

#include <algorithm>

// The figures here are explained, with the measurements behind them, in docs/expected-rates.md.
namespace lanemap {
namespace {

constexpr double highShare = 1.15;
constexpr double xgmiEfficiency = 0.75;
constexpr double c2cEfficiency = 0.80;
constexpr double cpuLinkEfficiency = 0.75;
constexpr double kernelFactor = 0.95;
constexpr PcieMode oldestUsualSlot{3, 16};

/// A route on which more than the links decides.
struct Hindrance {
    double typical; ///< the share of the links' rate that is usual
    double low;     ///< the share of that which healthy machines still reach
    const char* why;
};

constexpr Hindrance gpuDirectThroughCpu{0.65, 0.2, "for GPUDirect through the CPU"};
constexpr Hindrance gpuDirectAcrossSockets{0.55, 0.1, "for GPUDirect through the CPU"};
constexpr Hindrance rdmaAcrossSockets{0.9, 0.4, "across the socket link"};
constexpr Hindrance hostCopyAcrossSockets{0.95, 0.4, "across the socket link"};
constexpr Hindrance throughHost{0.85, 0.3, "through host memory"};
constexpr Hindrance duplexThroughHost{0.7, 0.3, "through host memory"};
constexpr Hindrance duplexThroughOneUplink{0.42, 0.3, "through host memory"};
constexpr Hindrance peersAcrossSockets{0.75, 0.2, "across the socket link, where the CPU decides"};
constexpr Hindrance peersThroughCpu{0.9, 0.35, "through the CPU, which decides"};
constexpr Hindrance forwardedByGpu{0.9, 0.4, "forwarded by another GPU"};
constexpr Hindrance unknownWiring{1, 0.4, "the wiring is not known"};
constexpr Hindrance pageable{0.6, 0.15, "from pageable memory, which the CPU copies"};
constexpr Hindrance coherentPageable{0.6, 0.04, "from pageable memory, which the driver may or may not stage"};
constexpr Hindrance bySoftware{1, 0.3, "the software decides how much of that is reached"};
constexpr Hindrance byCpuMemory{1, 0.4, "the CPU's memory may be narrower"};
constexpr Hindrance byCpu{1, 0.5, "the CPU decides"};
/// What one thread copies into the driver's pinned buffer.
constexpr Rate stagingRate = Rate::fromGbPerSecond(12);

// Healthy ranges that start lower than healthyShare.
constexpr double xgmiCopyEngineLow = 0.55; ///< how many engines serve a link varies with the runtime
constexpr double twoWayLow = 0.6;          ///< requests and answers compete with the opposing data
constexpr double loopbackLow = 0.75;       ///< it crosses the adapter's link both ways at once
constexpr double readingLow = 0.7;         ///< reads wait for their answers, and a kernel needs enough in flight
constexpr double unseenBoardLow = 0.7;     ///< the engine and direction are often unknown too
/// An adapter can turn data round faster than its port would send it.
constexpr double loopbackGain = 4;
/// A duplex copy may lose nothing at all to the opposing one.
constexpr double duplexHighShare = 1.4;

double nvlinkEfficiency(std::optional<int> generation)
{
    return generation >= 4 ? 0.85 : 0.92;
}

bool usesNetwork(const TestCase& test)
{
    return isRdma(test.test) || !test.via.empty();
}

double duplexFactor(LinkKind kind, const TestCase& test)
{
    if (!test.duplex)
        return 1;
    if (kind == LinkKind::C2c)
        return 0.5;
    return isHostCopy(test.test) ? 0.8 : 0.95;
}

double pcieEfficiency(int generation, const TestCase& test)
{
    if (usesNetwork(test))
        return rdmaPcieEfficiency;
    return pcieCopyEfficiency(generation) * (test.engine == CopyEngine::Kernel ? kernelFactor : 1);
}

/// With half of them or fewer, it may be a smaller board, or a guest's share of one.
bool showsFullBoard(const Machine& machine, const DeviceModel& model)
{
    return 2 * std::ssize(machine.nodesOf(NodeKind::Gpu)) > model.boardGpus.value_or(0);
}

std::string designLabel(const Link& link, const LinkDesign& design)
{
    return link.kind == LinkKind::Pcie && design.mode.known() ? toString(design.mode) : linkLabel(link);
}

std::string productOf(const std::string& label, Rate nominal, double efficiency)
{
    return fmt::format("{}: {} × {:.2f}", label, toString(nominal), efficiency);
}

} // namespace

/// An expectation being narrowed, limit by limit.
struct RateModel::Draft {
    std::optional<Rate> rate;
    std::optional<Rate> ceiling; ///< the least raw rate on the way
    std::optional<Rate> floor;   ///< what the route carries if its unknown slots are old ones
    double lowShare = healthyShare;
    Expectation result;

    /// True if this is the narrowest so far.
    bool limit(Rate usable, Rate nominal)
    {
        ceiling = std::min(ceiling.value_or(nominal), nominal);
        if (rate && *rate <= usable)
            return false;
        rate = usable;
        result.narrowest = {};
        return true;
    }

    void allowOldSlot(const PcieMode& mode, const TestCase& test)
    {
        const PcieMode old = lesserOf(mode, oldestUsualSlot);
        if (const auto nominal = nominalRate(old))
            floor = std::min(floor.value_or(*nominal), *nominal * pcieEfficiency(*old.generation, test));
    }

    void widen(const Hindrance& hindrance)
    {
        *rate = *rate * hindrance.typical;
        if (floor)
            *floor = *floor * hindrance.typical;
        lowShare = std::min(lowShare, hindrance.low);
        result.loose = true;
        result.basis += hindrance.typical == 1 ? fmt::format("; {}", hindrance.why)
                                               : fmt::format("; × {:.2f} {}", hindrance.typical, hindrance.why);
    }
};

const LinkDesign& RateModel::design(const Link& link) const
{
    auto found = m_designs.find(&link);
    if (found == m_designs.end())
        found = m_designs.emplace(&link, designOf(m_machine, link)).first;
    return found->second;
}

const DeviceModel* RateModel::modelAt(const NodeId& id) const
{
    const Node* node = m_machine.findNode(id);
    return node ? modelOf(*node) : nullptr;
}

double RateModel::efficiency(const Link& link, const TestCase& test) const
{
    const double duplex = duplexFactor(link.kind, test);
    switch (link.kind) {
    case LinkKind::Pcie:
        return pcieEfficiency(design(link).mode.generation.value_or(1), test) * duplex;
    case LinkKind::NvLink:
        return nvlinkEfficiency(design(link).mode.generation) * (test.engine == CopyEngine::Kernel ? kernelFactor : 1)
            * duplex;
    case LinkKind::Xgmi:
        return xgmiEfficiency * duplex;
    case LinkKind::C2c:
        return c2cEfficiency * duplex;
    case LinkKind::Socket:
    case LinkKind::Memory:
    case LinkKind::Network:
        break;
    }
    return cpuLinkEfficiency;
}

std::optional<Rate> RateModel::usable(const Link& link, const TestCase& test) const
{
    const auto& nominal = design(link).nominal;
    return nominal ? std::optional(*nominal * efficiency(link, test)) : std::nullopt;
}

Route RateModel::route(const TestCase& test) const
{
    const bool inward = test.test == TestKind::HostToDevice;
    if (!isHostCopy(test.test) || !(inward ? test.from : test.to).empty())
        return routeOf(m_machine, test);
    TestCase placed = test;
    (inward ? placed.from : placed.to) = nearestNuma(m_machine, inward ? test.to : test.from);
    return routeOf(m_machine, placed);
}

void RateModel::limitByLinks(Draft& draft, const TestCase& test, const Route& route) const
{
    for (const Stage stage : route.stages()) {
        Rate nominal;
        int lanes = 0;
        const Link* known = nullptr;
        for (const Hop& hop : stage) {
            const Link& link = *hop.link;
            const LinkDesign& built = design(link);
            const auto carried = usable(link, test);
            if (m_withWords) {
                const std::string words
                    = carried ? productOf(designLabel(link, built), *built.nominal, efficiency(link, test)) : "";
                draft.result.hops.push_back({hop, built.nominal, carried, words});
            }
            const bool unknownWire
                = link.kind == LinkKind::Pcie && !carried && m_machine.node(link.b).kind != NodeKind::HostBridge;
            draft.result.assumed = draft.result.assumed || built.assumed || unknownWire;
            if (link.kind == LinkKind::Pcie && (unknownWire || !built.slotGenerationKnown))
                draft.allowOldSlot(built.mode, test);
            if (carried) {
                nominal = nominal + *built.nominal;
                lanes += link.count.value_or(0);
                known = &link;
            }
        }
        const double share = known ? efficiency(*known, test) : 0;
        if (!known || !draft.limit(nominal * share, nominal))
            continue;
        draft.result.narrowest = known->id;
        draft.result.basis = productOf(leadsToNvSwitch(m_machine, *known) ? fmt::format("NVLink ×{}", lanes)
                                                                          : designLabel(*known, design(*known)),
                                       nominal, share);
    }
}

/// A GPU that a report names without its links can do no more than its model can.
void RateModel::limitByUnplacedGpus(Draft& draft, const TestCase& test) const
{
    const auto [from, to] = endsOf(test);
    for (const NodeId& id : {from.localNode(), to.localNode()}) {
        const Node* gpu = m_machine.findNode(id);
        const DeviceModel* model = gpu && gpu->kind == NodeKind::Gpu ? modelOf(*gpu) : nullptr;
        const auto nominal = model && !m_machine.uplink(id) ? nominalRate(model->pcie) : std::nullopt;
        if (!nominal)
            continue;
        const double share = pcieEfficiency(*model->pcie.generation, test) * duplexFactor(LinkKind::Pcie, test);
        if (draft.limit(*nominal * share, *nominal))
            draft.result.basis = productOf(fmt::format("the card's {}", toString(model->pcie)), *nominal, share);
        draft.allowOldSlot(model->pcie, test);
    }
}

/// False where no rate can be expected of an adapter.
bool RateModel::limitByPorts(Draft& draft, const TestCase& test) const
{
    std::vector<NodeId> adapters = devicesOf(test);
    std::erase_if(adapters, [&](const NodeId& id) { return std::ranges::find(test.via, id) == test.via.end(); });
    for (const NodeId& id : adapters) {
        const Node* hca = m_machine.findNode(id);
        if (!hca || isSoftwareAdapter(*hca))
            return false;
        const auto port = std::ranges::max_element(hca->ports, {}, dataRate);
        const auto rate = port == hca->ports.end() ? std::nullopt : dataRate(*port);
        if (!rate)
            return false;
        const double share = portEfficiency(*port);
        const auto bonded = static_cast<double>(hca->facts.get(fact::bondWidth).value_or(1));
        if (draft.limit(*rate * share, *rate * (isLoopback(test) ? loopbackGain : bonded)))
            draft.result.basis = productOf(fmt::format("{:g} Gb/s port", port->rate->gigabits()), *rate, share);
    }
    return !adapters.empty();
}

/// Between two PCIe devices, the root complex and the socket link decide more than the links do.
void RateModel::allowForHost(Draft& draft, const TestCase& test, const Route& route) const
{
    const auto isGpu = [&](const NodeId& id) {
        const Node* node = m_machine.findNode(id);
        return node && node->kind == NodeKind::Gpu;
    };
    const bool across = route.crosses(LinkKind::Socket);
    if (usesNetwork(test)) {
        const auto far = [&](const Endpoint& end) {
            return isGpu(end.localNode()) && pcieClass(m_machine, end.node, end.hca) > PathClass::Pxb;
        };
        if (const auto [from, to] = endsOf(test); far(from) || far(to))
            draft.widen(across ? gpuDirectAcrossSockets : gpuDirectThroughCpu);
        else if (across)
            draft.widen(rdmaAcrossSockets);
    } else if (!isGpu(test.from) || !isGpu(test.to)) {
        if (across)
            draft.widen(hostCopyAcrossSockets);
    } else if (test.peerAccess == false) {
        const auto crossedTwice = [&](const Hop& hop) {
            return design(*hop.link).nominal && std::ranges::count(route.hops, hop.link, &Hop::link) > 1;
        };
        const bool shared = test.duplex && std::ranges::any_of(route.hops, crossedTwice);
        draft.widen(shared ? duplexThroughOneUplink : (test.duplex ? duplexThroughHost : throughHost));
    } else if (across) {
        draft.widen(peersAcrossSockets);
        const Node* package = ancestorOf(m_machine, test.from, NodeKind::Package);
        const DeviceModel* cpu = package ? modelOf(*package) : nullptr;
        if (cpu && cpu->peerAcrossSockets && *cpu->peerAcrossSockets < *draft.rate) {
            draft.rate = cpu->peerAcrossSockets;
            draft.result.basis = fmt::format("{} between the sockets of {}", toString(*draft.rate), cpu->name);
        }
    } else if (!route.complete || passesRootComplex(m_machine, route)) {
        draft.widen(peersThroughCpu);
    }
}

void RateModel::allowForPattern(Draft& draft, const TestCase& test, const Route& route) const
{
    if (route.crosses(LinkKind::Xgmi)) {
        const DeviceModel* gpu = modelAt(test.test == TestKind::HostToDevice ? test.to : test.from);
        const bool engines = test.engine != CopyEngine::Kernel && gpu && gpu->copyEngineRate;
        if (engines && *gpu->copyEngineRate < *draft.rate) {
            draft.rate = gpu->copyEngineRate;
            draft.result.narrowest = {};
            draft.result.basis = fmt::format("one copy engine moves {}; kernels fill the link", toString(*draft.rate));
        }
        if (engines)
            draft.lowShare = std::min(draft.lowShare, xgmiCopyEngineLow);
        if (test.test == TestKind::PeerToPeer && route.hops.size() > 1 && test.peerAccess != false)
            draft.widen(forwardedByGpu);
        else if (draft.result.assumed)
            draft.widen(unknownWiring);
    }
    if (test.pinned == false && route.crosses(LinkKind::C2c))
        draft.widen(coherentPageable);
    else if (test.pinned == false)
        draft.widen({std::min(pageable.typical, stagingRate / *draft.rate), pageable.low, pageable.why});
    if (test.test == TestKind::Mpi || test.engine == CopyEngine::Cpu)
        draft.widen(bySoftware);
    if (test.duplex || test.test == TestKind::RdmaRead || route.crosses(LinkKind::C2c))
        draft.lowShare = std::min(draft.lowShare, twoWayLow);
    if (isLoopback(test))
        draft.lowShare = std::min(draft.lowShare, loopbackLow);
    if (test.engine == CopyEngine::Kernel || (test.test == TestKind::PeerToPeer && test.driver == test.to))
        draft.lowShare = std::min(draft.lowShare, readingLow);
}

/// For a report that names a board's GPUs and nothing of its links.
std::optional<Expectation> RateModel::expectOnFullBoard(const TestCase& test, const NodeId& gpu) const
{
    const DeviceModel* model = modelAt(gpu);
    if (!model || !model->fabric || !model->fabric->perPeer || !showsFullBoard(m_machine, *model))
        return std::nullopt;
    const FabricPorts& ports = *model->fabric;
    const int links = isCollective(test.test)
        ? std::min(ports.links, *ports.perPeer * static_cast<int>(test.participants.size() - 1))
        : *ports.perPeer;
    const double share = ports.generation ? nvlinkEfficiency(ports.generation) : xgmiEfficiency;
    const Rate nominal = ports.laneRate * links;
    const std::string label
        = fmt::format("{} ×{} of a full {} board", ports.generation ? "NVLink" : "xGMI", links, model->name);
    return Expectation{.typical = nominal * share,
                       .low = nominal * share * unseenBoardLow,
                       .high = nominal,
                       .basis = productOf(label, nominal, share),
                       .assumed = true};
}

std::optional<Expectation> RateModel::expectLocal(const TestCase& test) const
{
    constexpr double copyShare = 0.43;
    const DeviceModel* model = modelAt(test.from.empty() ? test.to : test.from);
    if (!model || !model->memoryRate)
        return std::nullopt;
    const Rate typical = *model->memoryRate * copyShare;
    return Expectation{.typical = typical,
                       .low = typical * 0.5,
                       .high = *model->memoryRate / 2,
                       .basis = productOf("GPU memory, read and written", *model->memoryRate, copyShare),
                       .loose = true};
}

std::optional<Expectation> RateModel::expectAlone(const TestCase& test, const Route& route) const
{
    if (test.test == TestKind::Latency || test.roundTrip)
        return std::nullopt;
    if (test.test == TestKind::Local)
        return expectLocal(test);
    if (!usesNetwork(test) && !isLocal(test))
        return std::nullopt;

    const bool overFabric
        = route.crosses(LinkKind::NvLink) || route.crosses(LinkKind::Xgmi) || route.crosses(LinkKind::C2c);
    const NodeId& gpu = test.test == TestKind::HostToDevice ? test.to : test.from;
    const DeviceModel* model = overFabric || usesNetwork(test) ? nullptr : modelAt(gpu);
    const Node* node = m_machine.findNode(gpu);
    const auto unlisted = model ? unlistedFabricOf(m_machine, gpu) : std::nullopt;
    if (isHostCopy(test.test) && ((node && node->facts.holds(fact::onPackage)) || (unlisted && unlisted->toHost)))
        return std::nullopt;
    Draft draft;
    if (model && model->form == GpuForm::Superchip) {
        if (!isHostCopy(test.test) || !model->hostLinkRate)
            return std::nullopt;
        const double share = c2cEfficiency * duplexFactor(LinkKind::C2c, test);
        draft.limit(*model->hostLinkRate * share, *model->hostLinkRate);
        draft.result.basis = productOf("C2C", *model->hostLinkRate, share);
        draft.widen(byCpuMemory);
    } else if (unlisted && !isHostCopy(test.test) && test.peerAccess != false) {
        return expectOnFullBoard(test, gpu);
    } else {
        limitByLinks(draft, test, route);
        if (!overFabric)
            limitByUnplacedGpus(draft, test);
    }
    if ((usesNetwork(test) && !limitByPorts(draft, test)) || !draft.rate)
        return std::nullopt;
    // Of a route whose own links are unknown, memory and the socket link say nothing.
    if (const Link* narrowest = m_machine.findLink(draft.result.narrowest); narrowest && test.test != TestKind::Memory
        && (narrowest->kind == LinkKind::Socket || narrowest->kind == LinkKind::Memory)) {
        if (draft.result.assumed || !route.complete)
            return std::nullopt;
        draft.widen(byCpu);
    }
    const Rate unhindered = *draft.rate;
    if (!overFabric || isHostCopy(test.test) || test.peerAccess == false)
        allowForHost(draft, test, route);
    allowForPattern(draft, test, route);

    Expectation& result = draft.result;
    result.assumed = result.assumed || !route.complete;
    result.typical = *draft.rate;
    result.low = std::min(result.typical, draft.floor.value_or(result.typical)) * draft.lowShare;
    result.high = isLoopback(test) ? *draft.ceiling
                                   : std::min(*draft.ceiling, unhindered * (test.duplex ? duplexHighShare : highShare));
    return std::move(result);
}

std::optional<Expectation> RateModel::expect(const TestCase& test) const
{
    if (isCollective(test.test))
        return expectCollective(test);
    if (test.load == Load::Alone || test.load == Load::Parallel)
        return expectAlone(test, route(test));
    return expectShared(test);
}

bool passesRootComplex(const Machine& machine, const Route& route)
{
    return std::ranges::any_of(route.hops, [&](const Hop& hop) {
        return hop.link->kind == LinkKind::Pcie && machine.node(hop.link->a).kind == NodeKind::HostBridge;
    });
}

bool isLoopback(const TestCase& test)
{
    const auto [from, to] = endsOf(test);
    return !test.via.empty() && from.hca == to.hca && from.host == to.host;
}

std::vector<const Link*> fabricLinksOf(const Machine& machine, const NodeId& gpu)
{
    std::vector<const Link*> links = machine.linksOf(gpu);
    std::erase_if(links, [&](const Link* link) {
        return (link->kind != LinkKind::NvLink && link->kind != LinkKind::Xgmi)
            || machine.node(link->otherEnd(gpu)).kind == NodeKind::Package;
    });
    return links;
}

std::optional<UnlistedFabric> unlistedFabricOf(const Machine& machine, const NodeId& gpu)
{
    const Node* node = machine.findNode(gpu);
    const DeviceModel* model = node && node->kind == NodeKind::Gpu ? modelOf(*node) : nullptr;
    if (!model || model->form != GpuForm::Module || !model->fabric || !fabricLinksOf(machine, gpu).empty()
        || node->facts.get(fact::nvlinksActive) == 0 || node->facts.holds(fact::hidden))
        return std::nullopt;
    const Node* package = ancestorOf(machine, gpu, NodeKind::Package);
    const DeviceModel* cpu = package ? modelOf(*package) : nullptr;
    return UnlistedFabric{.kind = model->fabric->generation ? LinkKind::NvLink : LinkKind::Xgmi,
                          .perPeer = showsFullBoard(machine, *model) ? model->fabric->perPeer : std::nullopt,
                          .toHost = model->fabric->generation && cpu && cpu->nvLinkToGpus};
}

std::optional<Expectation> expectedDomainRate(const DeviceModel& model, const TestCase& test)
{
    if (!model.fabric || !model.fabric->generation)
        return std::nullopt;
    const FabricPorts& ports = *model.fabric;
    const bool kernel = test.engine == CopyEngine::Kernel;
    const double share
        = nvlinkEfficiency(ports.generation) * (kernel ? kernelFactor : 1) * duplexFactor(LinkKind::NvLink, test);
    const Rate nominal = ports.laneRate * ports.links;
    const double low = test.duplex || test.load != Load::Alone ? twoWayLow : (kernel ? readingLow : healthyShare);
    return Expectation{.typical = nominal * share,
                       .low = nominal * share * low,
                       .high = nominal,
                       .basis = productOf(fmt::format("NVLink ×{} of a {}", ports.links, model.name), nominal, share)};
}

std::optional<Rate> usableRate(const Machine& machine, const Link& link, const TestCase& test)
{
    return RateModel(machine).usable(link, test);
}

std::optional<Expectation> expectedRate(const Machine& machine, const TestCase& test)
{
    return RateModel(machine, true).expect(test);
}

} // namespace lanemap
