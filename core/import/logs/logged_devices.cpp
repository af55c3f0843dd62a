// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/logged_devices.h"

#include "discover/pci_graph.h"
#include "hardware/catalogue.h"
#include "import/fields.h"
#include "import/reader.h"
#include "model/fact_keys.h"

#include <algorithm>

namespace lanemap {
namespace {

std::vector<PciFunction> functionsOf(const PciCensus& census)
{
    std::vector<PciFunction> functions;
    std::map<std::pair<std::uint32_t, int>, std::size_t> bridgeToBus;
    for (const auto& [address, announced] : census.functions) {
        PciFunction& function = functions.emplace_back();
        function.node
            = {.model = modelNameOf(announced.id), .pci = address, .pciId = announced.id, .source = announced.source};
        function.classCode = announced.classCode;
        function.vendorId = announced.id.vendor;
        function.deviceId = announced.id.device;
        if (const auto bridge = bridgeToBus.find({address.domain, address.bus}); bridge != bridgeToBus.end())
            function.parent = bridge->second;
        if (announced.buses)
            bridgeToBus.emplace(std::pair(address.domain, announced.buses->first), functions.size() - 1);
        // A log that is cut or filtered leaves bridges out, which does not put a card on the root bus.
        function.onRootBus = !function.parent && (address.bus == 0 || function.isBridge());
    }
    return functions;
}

void tieToDevice(Event& event, const PciCensus& census)
{
    const auto address = event.pci ? event.pci : event.port;
    const auto announced = address ? census.functions.find(*address) : census.functions.end();
    if (announced == census.functions.end())
        return;
    if (!announced->second.buses) {
        event.deviceKind = event.deviceKind ? event.deviceKind : census.kindAt(*address);
        return;
    }
    std::vector<PciAddress> below;
    for (const auto& [device, kind] : census.kinds) {
        if (kind != NodeKind::Device && census.leadsTo(*address, device))
            below.push_back(device);
    }
    // The kernel tells of a limited link again for the devices below a switch.
    if (below.empty() || event.capable.width) {
        event.deviceKind = NodeKind::Device;
        return;
    }
    event.port = address;
    event.pci = below.size() == 1 ? std::optional(below.front()) : std::nullopt;
    event.deviceKind = census.kindAt(below.front());
}

void addStandIn(Machine& machine, const Event& event)
{
    const EventMeaning& meaning = eventTable().meaningOf(event);
    const bool alarming = event.capable.width
        ? event.mode.width < event.capable.width
        : meaning.severity != Severity::Note || (meaning.warnFrom && event.repeats >= *meaning.warnFrom);
    if (!event.pci || !alarming || event.earlierBoot || event.deviceKind.value_or(NodeKind::Device) == NodeKind::Device
        || machine.findNode(*event.pci) || machine.findNode(cardOf(*event.pci))
        || machine.nodes().size() >= importedDeviceLimit)
        return;
    const bool gpu = event.deviceKind == NodeKind::Gpu;
    const Source source{event.source.reader, event.source.file, event.source.line};
    const PciAddress address = gpu ? cardOf(*event.pci) : *event.pci;
    const NodeId id(toString(address));
    machine.addNode({.id = id, .pci = address, .inferred = true, .source = source});
    if (meaning.part == EventPart::PcieLink || meaning.part == EventPart::PcieOrDevice)
        ensurePcieUplink(machine, id, source);
}

} // namespace

void addDigest(Snapshot& snapshot, LogDigest digest)
{
    Machine& machine = snapshot.machine;
    if (!digest.kernelVersion.empty())
        machine.software["kernel"] = digest.kernelVersion;
    PciCensus& census = digest.census;
    std::vector<PciFunction> functions = functionsOf(census);
    for (const PciFunction& function : functions) {
        if (!function.isBridge())
            census.addKind(*function.node.pci, endpointKind(function).value_or(NodeKind::Device));
    }
    const bool hasBridges
        = std::ranges::any_of(census.functions, [](const auto& one) { return one.second.buses.has_value(); });
    if (digest.censusIsCurrent && hasBridges && machine.nodes().empty()) {
        if (showsHypervisor(functions))
            machine.facts.set(fact::virtualMachine, true, functions.front().node.source);
        addPciFunctions(machine, std::move(functions));
    }
    for (Event& event : digest.events) {
        tieToDevice(event, census);
        // Any machine has such devices with a narrow link, or a window to spare.
        if (event.deviceKind == NodeKind::Device && (event.capable.width || event.code))
            continue;
        addStandIn(machine, event);
        snapshot.events.push_back(std::move(event));
    }
}

bool takeFabricManagerLine(const StampedLine& line, const Source& origin, int number, Machine& machine)
{
    const std::string_view text = trim(line.message);
    const bool logged = text.starts_with('[') && contains(text.substr(0, 24), "] [tid ");
    if (!logged && !text.starts_with("Index: "))
        return text.starts_with("Message payload details:") || text.starts_with("Fabric Manager Log initializing");
    const auto valueOf = [&](std::string_view label) {
        const std::string_view rest = textAfterMarker(text, label).value_or("");
        return rest.substr(0, rest.find(' '));
    };
    const auto address = parsePciAddress(valueOf("PCI Bus ID:"));
    const bool gpu = contains(text, "UUID: GPU-");
    if (!address || !(gpu || contains(text, ": SWX-")))
        return logged;
    if (!machine.findNode(*address) && machine.nodes().size() < importedDeviceLimit) {
        machine.addNode({.id = NodeId("fabric-" + toString(*address)),
                         .kind = gpu ? NodeKind::Gpu : NodeKind::NvSwitch,
                         .pci = address,
                         .vendor = gpu ? std::optional(GpuVendor::Nvidia) : std::nullopt,
                         .source = {origin.reader, origin.file, number}});
    }
    return true;
}

} // namespace lanemap
