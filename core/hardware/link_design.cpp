// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/link_design.h"

#include "hardware/expected_rate.h"
#include "model/fabric_facts.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

/// An idle link falls to Gen1 or Gen2. One that reads more than that is running as fast as its slot lets it.
constexpr int lowestBusyGeneration = 3;

std::optional<int> cpuGeneration(const Machine& machine, const Link& link)
{
    if (machine.node(link.a).kind != NodeKind::HostBridge)
        return std::nullopt;
    const Node* package = ancestorOf(machine, link.a, NodeKind::Package);
    const DeviceModel* cpu = package ? modelOf(*package) : nullptr;
    return cpu ? cpu->pcie.generation : std::nullopt;
}

LinkDesign pcieDesign(const Machine& machine, const Link& link)
{
    const Node& device = machine.node(link.b);
    if (device.kind == NodeKind::HostBridge || carriesOnlyControl(machine, link))
        return {};
    const PcieMode most = deviceMaximum(machine, link);
    LinkDesign design{.mode = lesserOf(link.maxA, most)};
    const std::optional<int> running = link.mode.generation;
    if (!link.maxA.generation) {
        const auto cpu = cpuGeneration(machine, link);
        if (running >= lowestBusyGeneration || (running && running >= design.mode.generation))
            design.mode.generation = running;
        else if (cpu && design.mode.generation)
            design.mode.generation = std::min(cpu, design.mode.generation);
        else
            design.slotGenerationKnown = false;
    }
    if (!design.mode.width)
        design.mode.width = link.mode.width;
    // The link has shown that it can do what it is doing, whatever the catalogue says.
    design.mode = {design.mode.generation ? std::max(design.mode.generation, running) : std::nullopt,
                   std::max(design.mode.width, link.mode.width)};
    const bool widthKnown = (link.maxA.width && most.width) || link.mode.width == design.mode.width;
    design.assumed = !widthKnown || !design.slotGenerationKnown;
    design.nominal = nominalRate(design.mode);
    return design;
}

const Node& gpuEnd(const Machine& machine, const Link& link)
{
    const Node& first = machine.node(link.a);
    return first.kind == NodeKind::Gpu ? first : machine.node(link.b);
}

LinkDesign fabricDesign(const Machine& machine, const Link& link)
{
    const Node& gpu = gpuEnd(machine, link);
    const DeviceModel* model = modelOf(gpu);
    const FabricPorts* ports = model && model->fabric ? &*model->fabric : nullptr;
    LinkDesign design{.mode = link.mode, .assumed = !link.count || link.facts.holds(fact::reachOnly)};
    if (!design.mode.generation && ports)
        design.mode.generation = ports->generation;

    // Tools give an NVLink's signalling rate, 26.562 GB/s for one that carries 25, and KFD reckons 50 GB/s for any
    // xGMI link between GPUs, so the catalogue comes first.
    std::optional<Rate> lane = link.laneRate > Rate() ? link.laneRate : std::nullopt;
    if (ports && (!lane || link.kind == LinkKind::NvLink || machine.node(link.a).kind == NodeKind::Gpu))
        lane = ports->laneRate;
    if (const auto stated = gpu.facts.get(fact::nvlinkLaneRate); !lane && stated > 0)
        lane = Rate::fromGbPerSecond(*stated);
    if (const int generation = design.mode.generation.value_or(0); !lane && generation >= 1 && generation <= 5)
        lane = Rate::fromGbPerSecond(generation == 1 ? 20 : (generation == 5 ? 50 : 25));
    if (lane && (link.count || link.kind == LinkKind::Xgmi))
        design.nominal = *lane * link.count.value_or(1);
    if (design.nominal && gpu.facts.get(fact::nvlinkMode)) {
        const auto share = gpu.facts.get(fact::nvlinkShare);
        design.nominal = share > 0 ? std::optional(*design.nominal * *share) : std::nullopt;
    }
    return design;
}

LinkDesign c2cDesign(const Machine& machine, const Link& link)
{
    if (link.laneRate > Rate()) {
        const auto lanes = link.facts.get(fact::c2cLinksTotal).value_or(link.count.value_or(1));
        return {.nominal = *link.laneRate * static_cast<double>(lanes)};
    }
    const DeviceModel* model = modelOf(gpuEnd(machine, link));
    return {.nominal = model ? model->hostLinkRate : std::nullopt};
}

} // namespace

std::optional<Rate> nominalRate(const PcieMode& mode)
{
    constexpr double coding = 128.0 / 130 / 8;
    constexpr std::array laneRates{0.25, 0.5, 8 * coding, 16 * coding, 32 * coding, 64 * 242.0 / 256 / 8};
    if (!mode.known() || *mode.generation < 1 || *mode.generation > std::ssize(laneRates) || *mode.width < 1)
        return std::nullopt;
    return Rate::fromGbPerSecond(laneRates.at(static_cast<std::size_t>(*mode.generation - 1)) * *mode.width);
}

std::optional<Rate> nominalRate(const Machine& machine, const Link& link)
{
    return designOf(machine, link).nominal;
}

PcieMode deviceMaximum(const Machine& machine, const Link& link)
{
    const DeviceModel* model = modelOf(machine.node(link.b));
    if (!model)
        return link.maxB;
    // A chip with sixteen lanes says so even on a card that is wired with eight, as the A2 is.
    return {link.maxB.generation ? link.maxB.generation : model->pcie.generation,
            machine.node(link.b).kind == NodeKind::Gpu || !link.maxB.width ? lesserOf(link.maxB, model->pcie).width
                                                                           : link.maxB.width};
}

LinkDesign designOf(const Machine& machine, const Link& link)
{
    switch (link.kind) {
    case LinkKind::Pcie:
        return pcieDesign(machine, link);
    case LinkKind::NvLink:
    case LinkKind::Xgmi:
        return fabricDesign(machine, link);
    case LinkKind::C2c:
        return c2cDesign(machine, link);
    case LinkKind::Socket:
    case LinkKind::Memory:
    case LinkKind::Network:
        break;
    }
    return {.nominal = link.laneRate > Rate() ? std::optional(*link.laneRate * link.count.value_or(1)) : std::nullopt};
}

bool leadsToNvSwitch(const Machine& machine, const Link& link)
{
    return link.kind == LinkKind::NvLink && machine.node(link.b).kind == NodeKind::NvSwitch;
}

bool carriesOnlyControl(const Machine& machine, const Link& link)
{
    const Node& device = machine.node(link.b);
    const DeviceModel* model = link.kind == LinkKind::Pcie && device.kind == NodeKind::Gpu ? modelOf(device) : nullptr;
    if (!model || model->form != GpuForm::Superchip)
        return false;
    return std::ranges::none_of(machine.nodesOf(NodeKind::Hca), [&](const Node* hca) {
        return pcieClass(machine, device.id, hca->id) <= PathClass::Pxb;
    });
}

double toleratedReplays(const PcieMode& mode, Seconds elapsed)
{
    // The standard allows one wrong bit in so many: 31 a minute at Gen5 x16.
    constexpr double bitsPerError = 1e12;
    return std::ceil(nominalRate(mode).value_or(Rate()).bytesPerSecond() * 8 * elapsed.count() / bitsPerError);
}

double pcieCopyEfficiency(int generation)
{
    return generation >= 5 ? 0.87 : 0.80;
}

std::vector<PcieMode> modesCarrying(Rate rate, int newestGeneration)
{
    constexpr double tolerance = 0.16;
    std::vector<PcieMode> modes;
    for (const int width : {16, 8, 4, 2, 1}) {
        for (int generation = std::min(newestGeneration, 6); generation >= 1; --generation) {
            const PcieMode mode{generation, width};
            if (std::abs(rate / (*nominalRate(mode) * pcieCopyEfficiency(generation)) - 1) < tolerance)
                modes.push_back(mode);
        }
    }
    return modes;
}

std::optional<Rate> dataRate(const Port& port)
{
    if (!(port.rate > Rate()) || port.state.value_or(PortState::Active) != PortState::Active)
        return std::nullopt;
    const double lane = port.rate->gigabits() / std::max(1, port.width.value_or(4));
    if (port.layer != LinkLayer::InfiniBand || lane > 15)
        return port.rate;
    // SDR to QDR are named by their signalling rate, under 8b/10b; FDR too, under 64b/66b.
    return *port.rate * (lane > 11 ? 14.0625 / 14 * 64 / 66 : 0.8);
}

bool isSoftwareAdapter(const Node& hca)
{
    const std::string driver = hca.facts.get(fact::driver).value_or("");
    const std::string model = toLower(hca.model);
    return contains(driver, "rxe") || driver == "siw" || model.starts_with("soft")
        || (!hca.pci && (hca.id.text().starts_with("rxe") || hca.id.text().starts_with("siw")));
}

} // namespace lanemap
