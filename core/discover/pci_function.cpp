// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/pci_function.h"

#include "hardware/adapter_boards.h"
#include "model/json_codec.h"
#include "model/port_facts.h"
#include "model/resources.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

bool isOneOf(std::optional<std::uint16_t> value, std::initializer_list<std::uint16_t> choices)
{
    return value && std::ranges::find(choices, *value) != choices.end();
}

bool isNetwork(const PciFunction& function)
{
    return function.classCode && *function.classCode >> 8U == 2;
}

bool isHca(const PciFunction& function)
{
    if (isDataDirect(function))
        return false;
    if (isOneOf(function.classCode, {pci_class::infiniBand, pci_class::fabric, pci_class::oldInfiniBand}))
        return true;
    const bool efa = function.vendorId == pci_vendor::amazon
        && (function.deviceId.value_or(0) >> 4U == 0xefa || contains(function.node.model, "Elastic Fabric"));
    return isNetwork(function) && (efa || isOneOf(function.vendorId, {pci_vendor::mellanox, pci_vendor::cray}));
}

bool isNamedVirtual(const PciFunction& function)
{
    return contains(function.node.model, "Virtual Function")
        || (function.vendorId == pci_vendor::mellanox
            && isOneOf(function.deviceId, {0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e}));
}

/// A card's functions are all its maker's. A CPU's graphics shares its device with the CPU's USB and security chips.
bool isIntegratedGraphics(const PciFunction& function, const std::vector<PciFunction>& all)
{
    if (gpuVendorOf(function) != GpuVendor::Amd || function.classCode == pci_class::accelerator)
        return false;
    static const Json known = parseJson(embeddedResources().at("integrated_graphics.json")).at("amd");
    for (const auto& [id, name] : known.items()) {
        if (function.deviceId ? parseUnsigned(id, 16) == function.deviceId
                              : function.node.model.starts_with(name.get<std::string>()))
            return true;
    }
    const auto& own = function.node.pci;
    return own && std::ranges::any_of(all, [&](const PciFunction& other) {
               const auto& at = other.node.pci;
               return other.vendorId == pci_vendor::amd && !other.isBridge() && at && at->domain == own->domain
                   && at->bus == own->bus && at->device == own->device;
           });
}

} // namespace

void setAsideLookalikes(std::vector<PciFunction>& functions)
{
    const auto gpus = std::ranges::count_if(
        functions, [](const PciFunction& function) { return gpuVendorOf(function).has_value(); });
    for (PciFunction& function : functions) {
        Node& node = function.node;
        // A source that says outright that it is a GPU has found it through a compute driver.
        if ((gpus > 1 || function.kind != NodeKind::Gpu) && isIntegratedGraphics(function, functions)) {
            function.kind = NodeKind::Device;
            node.vendor.reset();
            node.index.reset();
            node.facts.set(fact::integrated, true, node.source);
        } else if (managesSwitches(node)) {
            function.kind = NodeKind::Device;
            node.facts.set(fact::managesSwitches, true, node.source);
            node.ports.clear();
        }
    }
}

bool isDataDirect(const PciFunction& function)
{
    return function.vendorId == pci_vendor::mellanox && function.deviceId == 0x2100;
}

std::optional<GpuVendor> gpuVendorOf(const PciFunction& function)
{
    using namespace pci_class;
    if (function.node.facts.holds(fact::integrated))
        return std::nullopt;
    if (function.node.vendor)
        return function.node.vendor;
    if (function.kind != NodeKind::Gpu && !isOneOf(function.classCode, {vga, graphics3d, otherDisplay, accelerator}))
        return std::nullopt;
    if (function.vendorId == pci_vendor::nvidia || (!function.vendorId && function.classCode == graphics3d))
        return GpuVendor::Nvidia;
    // Rage XL, Radeon 7000 and ES1000 served as the console of a generation of servers.
    const bool console
        = isOneOf(function.deviceId, {0x4752, 0x5159, 0x515e}) || contains(function.node.model, "ES1000");
    if (function.vendorId == pci_vendor::ati && !console)
        return GpuVendor::Amd;
    // On bus 0 it is the processor's own display engine.
    if (function.vendorId == pci_vendor::intel && function.classCode != accelerator && function.node.pci
        && function.node.pci->bus != 0)
        return GpuVendor::Intel;
    return std::nullopt;
}

std::optional<NodeKind> endpointKind(const PciFunction& function)
{
    using namespace pci_class;
    if (function.kind)
        return function.kind;
    if (function.isBridge())
        return std::nullopt;
    if (gpuVendorOf(function))
        return NodeKind::Gpu;
    if (isHca(function))
        return NodeKind::Hca;
    // Chipsets of NVIDIA's once had this class too, with ids below 0x1000.
    if (function.vendorId == pci_vendor::nvidia && function.classCode == otherBridge
        && function.deviceId.value_or(0xffff) >= 0x1000)
        return NodeKind::NvSwitch;
    const bool carriesData = isNetwork(function) || isOneOf(function.classCode, {raid, nvme, coprocessor, accelerator});
    const bool firstOfCard = !function.node.pci || function.node.pci->function == 0;
    if (carriesData && firstOfCard && !function.onRootBus)
        return NodeKind::Device;
    return std::nullopt;
}

bool showsHypervisor(const std::vector<PciFunction>& functions)
{
    return std::ranges::any_of(functions, [](const PciFunction& function) {
        // QEMU's two ids, VMware, Microsoft, Xen and Google.
        if (isOneOf(function.vendorId, {0x1b36, 0x1234, 0x15ad, 0x1414, 0x5853, 0x1ae0}))
            return true;
        const bool emulatedChipset = function.vendorId == pci_vendor::intel
            && (function.deviceId == 0x1237 || contains(function.node.model, "Natoma"));
        const bool emulatedVideo = function.vendorId == pci_vendor::amazon && function.deviceId == 0x1111;
        // A real card always has a port above it, which makes it device 0 on a bus of its own.
        const bool serverGpu = (function.vendorId.value_or(pci_vendor::nvidia) == pci_vendor::nvidia
                                && function.classCode == pci_class::graphics3d)
            || (function.vendorId == pci_vendor::ati && function.classCode == pci_class::accelerator);
        const bool portsLeftOut = function.ceiling.has_value();
        const PciAddress address = function.node.pci.value_or(PciAddress{.bus = 1});
        const bool portless
            = serverGpu && (portsLeftOut ? address.bus == 0 || address.device != 0 : function.onRootBus);
        return emulatedChipset || emulatedVideo || portless;
    });
}

void markVirtualFunctions(std::vector<PciFunction>& functions)
{
    std::map<PciAddress, std::vector<std::size_t>> byBus;
    for (std::size_t index = 0; index < functions.size(); ++index) {
        PciFunction& function = functions[index];
        function.virtualFunction = function.virtualFunction || isNamedVirtual(function);
        if (function.node.pci && !function.onRootBus && endpointKind(function))
            byBus[{function.node.pci->domain, function.node.pci->bus}].push_back(index);
    }
    for (const auto& [bus, members] : byBus) {
        const PciFunction& first = functions[members.front()];
        if (first.node.pci != bus || first.virtualFunction)
            continue;
        // A GPU has one function of its own class. NVIDIA's virtual ones repeat its id, so only this gives them away.
        const bool dividedGpu = gpuVendorOf(first) && std::ranges::any_of(members, [&](std::size_t index) {
                                    return functions[index].node.pci->function != 0 && gpuVendorOf(functions[index]);
                                });
        for (const std::size_t index : members) {
            PciFunction& function = functions[index];
            if (&function == &first || function.physicalFunction || function.vendorId != first.vendorId)
                continue;
            function.virtualFunction = function.virtualFunction || (dividedGpu && gpuVendorOf(function));
            if (function.virtualFunction)
                function.physicalFunction = members.front();
        }
    }
}

} // namespace lanemap
