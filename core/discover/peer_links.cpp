// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/peer_links.h"

#include "discover/pci_function.h"
#include "model/fact_keys.h"

#include <algorithm>

namespace lanemap {

Link& ensurePeerLink(Machine& machine, LinkKind kind, NodeId first, NodeId second, const Source& source)
{
    const auto order = [&](const NodeId& id) {
        const Node& node = machine.node(id);
        return std::tuple(node.kind != NodeKind::Package, node.kind == NodeKind::NvSwitch, node.index, node.pci);
    };
    if (order(second) < order(first))
        std::swap(first, second);
    Link& link = machine.ensureLink(kind, first, second);
    if (link.source == Source())
        link.source = source;
    return link;
}

NodeId ensureNvSwitch(Machine& machine, std::optional<PciAddress> address, const Source& source)
{
    const bool real = address && address->domain <= 0xffff && address->bus != 0xff && *address != PciAddress();
    const Node* known = real ? machine.findNode(*address) : nullptr;
    if (known && known->kind == NodeKind::NvSwitch)
        return known->id;
    // A guest is told the host's addresses, which match none of the switches that it sees.
    const bool othersSeen = std::ranges::any_of(
        machine.nodes(), [](const Node& node) { return node.kind == NodeKind::NvSwitch && !node.inferred; });
    if (!real || known || othersSeen)
        address.reset();
    NodeId id("fabric:" + (address ? toString(*address) : ""));
    if (!machine.findNode(id)) {
        machine.addNode({.id = id,
                         .kind = NodeKind::NvSwitch,
                         .model = "NVSwitch",
                         .pci = address,
                         .inferred = true,
                         .placeholder = !address,
                         .source = source});
    }
    return id;
}

void markAmdModules(Machine& machine)
{
    constexpr PciId mi300a{pci_vendor::ati, 0x74a0};
    constexpr std::array mi250{PciId{pci_vendor::ati, 0x7408}, PciId{pci_vendor::ati, 0x740c}};
    constexpr int linksWithinModule = 4;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        Facts& facts = machine.findNode(gpu->id)->facts;
        if (gpu->pciId == mi300a)
            facts.set(fact::onPackage, true, gpu->source);
        if (std::ranges::count(mi250, gpu->pciId) == 0)
            continue;
        if (const auto serial = facts.get(fact::serial))
            facts.set(fact::module, *serial, gpu->source);
        for (const Link* link : machine.linksOf(gpu->id)) {
            const auto& firstDie = machine.node(link->a).pci;
            if (link->kind == LinkKind::Xgmi && link->count == linksWithinModule && firstDie)
                facts.set(fact::module, toString(*firstDie), link->source);
        }
    }
}

} // namespace lanemap
