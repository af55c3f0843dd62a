// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/pci_graph.h"

#include "discover/host_layout.h"
#include "discover/pci_names.h"
#include "hardware/catalogue.h"
#include "model/error.h"
#include "model/port_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

constexpr int deepestNesting = 64;

/// Empty unless there is exactly one, not counting a GPU's memory.
NodeId onlyNodeOf(const Machine& machine, NodeKind kind)
{
    auto nodes = machine.nodesOf(kind);
    std::erase_if(nodes, [](const Node* node) { return node->facts.holds(fact::gpuMemory); });
    return nodes.size() == 1 && !nodes.front()->inferred ? nodes.front()->id : NodeId();
}

NodeId packageOfNuma(const Machine& machine, const NodeId& numa)
{
    const Link* memory = machine.uplink(numa);
    return memory ? memory->a : NodeId();
}

NodeId ensurePlaceholderBridge(Machine& machine, const NodeId& numa)
{
    const NodeId id("unplaced:" + numa.text());
    if (machine.findNode(id))
        return id;
    machine.addNode({.id = id, .kind = NodeKind::HostBridge, .inferred = true, .placeholder = true, .numa = numa});
    if (const NodeId package = packageOfNuma(machine, numa); !package.empty())
        machine.ensureLink(LinkKind::Pcie, package, id).inferred = true;
    return id;
}

class GraphBuilder {
public:
    GraphBuilder(Machine& machine, std::vector<PciFunction> functions)
        : m_machine(machine),
          m_functions(std::move(functions)),
          m_children(m_functions.size()),
          m_ids(m_functions.size()),
          m_onlyNuma(onlyNodeOf(machine, NodeKind::Numa)),
          m_onlyPackage(onlyNodeOf(machine, NodeKind::Package))
    {
        for (std::size_t index = 0; index < m_functions.size(); ++index) {
            checkNesting(index);
            if (const auto parent = m_functions[index].parent)
                m_children[*parent].push_back(index);
        }
    }

    std::vector<NodeId> build()
    {
        markVirtualFunctions(m_functions);
        std::vector<std::size_t> endpoints;
        for (std::size_t index = 0; index < m_functions.size(); ++index) {
            if (m_functions[index].isBridge())
                roleOf(index);
            else if (endpointKind(m_functions[index]) && !foldVirtualFunction(index))
                endpoints.push_back(index);
        }
        std::ranges::stable_sort(endpoints, {}, [&](std::size_t index) { return m_functions[index].node.pci; });
        for (const std::size_t index : endpoints) {
            // Damaged input can hang a bridge from an endpoint, which has then become a port.
            if (endpointKind(m_functions[index]))
                addEndpoint(index);
        }
        return std::move(m_ids);
    }

private:
    void checkNesting(std::size_t index) const
    {
        int depth = 0;
        for (auto above = m_functions[index].parent; above; above = m_functions.at(*above).parent) {
            if (++depth > deepestNesting)
                throw Error(fmt::format("PCI bridges are nested more than {} deep", deepestNesting));
        }
    }

    /// Ports and switches alternate on the way down.
    PortRole roleOf(std::size_t index)
    {
        PciFunction& bridge = m_functions[index];
        if (bridge.role)
            return *bridge.role;
        if (bridge.parent) {
            bridge.role = roleOf(*bridge.parent) == PortRole::Upstream ? PortRole::Downstream : PortRole::Upstream;
        } else if (bridge.onRootBus) {
            bridge.role = PortRole::Root;
        } else {
            // The top of a fragment. Below a port there is only ever device 0.
            const bool fansOut = std::ranges::any_of(m_children[index], [&](std::size_t child) {
                return m_functions[child].isBridge() && m_functions[child].node.pci.value_or(PciAddress()).device != 0;
            });
            bridge.role = fansOut ? PortRole::Upstream : PortRole::Downstream;
        }
        return *bridge.role;
    }

    bool foldVirtualFunction(std::size_t index)
    {
        const PciFunction& function = m_functions[index];
        if (!function.physicalFunction)
            return false;
        Node& owner = m_functions[*function.physicalFunction].node;
        // A container may be given the verbs device of a virtual function alone.
        const auto canBeOpened = [](const Node& hca) { return !hca.id.empty() && !hca.facts.holds(fact::hidden); };
        if (canBeOpened(function.node) && !canBeOpened(owner))
            return false;
        owner.facts.set(fact::virtualFunctions, owner.facts.get(fact::virtualFunctions).value_or(0) + 1, owner.source);
        return true;
    }

    std::optional<std::size_t> portAbove(std::size_t index) const
    {
        const auto parent = m_functions[index].parent;
        return parent && m_functions[*parent].role != PortRole::Upstream ? parent : std::nullopt;
    }

    /// The upstream port of the switch that holds this function.
    std::optional<std::size_t> switchAbove(std::size_t index) const
    {
        const auto above = m_functions[portAbove(index).value_or(index)].parent;
        return above && m_functions[*above].role == PortRole::Upstream ? above : std::nullopt;
    }

    /// The switch within a GPU's own package, whose upstream port is what really sits in the slot.
    std::optional<std::size_t> cardSwitchOf(std::size_t gpu) const
    {
        const auto upstream = switchAbove(gpu);
        const auto vendor = gpuVendorOf(m_functions[gpu]);
        constexpr std::size_t mostCardPorts = 3;
        if (!upstream || !vendor || vendor == GpuVendor::Nvidia || m_children[*upstream].size() > mostCardPorts)
            return std::nullopt;
        const PciFunction& bridge = m_functions[*upstream];
        const auto& own = m_functions[gpu].node.pci;
        if (!bridge.vendorId) {
            const bool adjacent = own && bridge.node.pci && own->bus == bridge.node.pci->bus + 2;
            return adjacent && m_children[*upstream].size() == 1 ? upstream : std::nullopt;
        }
        const bool sameMaker = vendor == GpuVendor::Amd
            ? bridge.vendorId == pci_vendor::ati || bridge.vendorId == pci_vendor::amd
            : bridge.vendorId == pci_vendor::intel;
        const auto belongsToCard = [&](std::size_t index) {
            const PciFunction& other = m_functions[index];
            return index == gpu || other.physicalFunction == gpu
                || (other.vendorId == m_functions[gpu].vendorId && !other.isBridge() && !endpointKind(other));
        };
        const bool holdsOnlyCard = std::ranges::all_of(m_children[*upstream], [&](std::size_t child) {
            return m_functions[child].isBridge() ? std::ranges::all_of(m_children[child], belongsToCard)
                                                 : belongsToCard(child);
        });
        return sameMaker && holdsOnlyCard ? upstream : std::nullopt;
    }

    NodeId freshId(NodeKind kind)
    {
        NodeId id;
        do
            id = NodeId(fmt::format("{}{}", nameOf(kind), m_nextNumber[kind]++));
        while (m_machine.findNode(id));
        return id;
    }

    Node nodeOf(std::size_t index, NodeKind kind)
    {
        const PciFunction& function = m_functions[index];
        Node node = function.node;
        node.kind = kind;
        if (node.id.empty() || m_machine.findNode(node.id))
            node.id = freshId(kind);
        if (function.vendorId && function.deviceId)
            node.pciId = PciId{*function.vendorId, *function.deviceId};
        if (node.model.empty() && node.pciId)
            node.model = listedModelOf(*node.pciId);
        if (node.model.empty() && node.pciId)
            node.model = modelNameOf(*node.pciId);
        m_ids[index] = node.id;
        return node;
    }

    void addEndpoint(std::size_t index)
    {
        const PciFunction& function = m_functions[index];
        const auto cardSwitch = cardSwitchOf(index);
        Node node = nodeOf(index, *endpointKind(function));
        node.vendor = gpuVendorOf(function);
        node.numa = function.numa ? ensureNuma(m_machine, *function.numa, node.source) : m_onlyNuma;
        if (const Node* numa = m_machine.findNode(node.numa); numa && node.cpus.empty())
            node.cpus = numa->cpus;
        if (function.classCode)
            node.facts.set(fact::pciClass, fmt::format("{:04x}", *function.classCode), node.source);
        if (function.virtualFunction)
            node.facts.set(fact::virtualFunction, true, node.source);
        for (const auto holder : {cardSwitch, portAbove(cardSwitch.value_or(index))}) {
            const auto slot = holder ? m_functions[*holder].node.facts.get(fact::slot) : std::nullopt;
            if (slot && !node.facts.get(fact::slot))
                node.facts.set(fact::slot, *slot, node.source);
        }
        const NodeId numa = node.numa;
        m_machine.addNode(std::move(node));
        if (Link* link = connect(cardSwitch.value_or(index), m_ids[index], numa); link && cardSwitch)
            link->facts.set(fact::cardBridge, true, link->source);
    }

    NodeId ensureSwitch(std::size_t index, const NodeId& numa)
    {
        if (m_ids[index].empty()) {
            Node node = nodeOf(index, NodeKind::PcieSwitch);
            node.cpus.clear();
            m_machine.addNode(std::move(node));
            connect(index, m_ids[index], numa);
        }
        return m_ids[index];
    }

    NodeId packageFor(const PciFunction& top, const NodeId& numa)
    {
        if (top.package && m_machine.findNode(packageId(*top.package)))
            return packageId(*top.package);
        if (NodeId package = packageOfNuma(m_machine, numa); !package.empty())
            return package;
        if (!m_onlyPackage.empty())
            return m_onlyPackage;
        Node& unknown = m_machine.ensureNode(NodeId("host"), NodeKind::Package);
        unknown.inferred = unknown.placeholder = true;
        return unknown.id;
    }

    /// A source that leaves out the ports does not give the root bus either: one bridge then serves a NUMA node.
    NodeId ensureHostBridge(const PciFunction& top, const NodeId& numa)
    {
        std::optional<PciAddress> bus;
        if (top.node.pci && !top.ceiling)
            bus = PciAddress{top.node.pci->domain, top.node.pci->bus};
        const NodeId id("root:" + (bus ? toString(*bus) : numa.text()));
        if (!m_machine.findNode(id)) {
            const NodeId package = packageFor(top, numa);
            m_machine.addNode({.id = id,
                               .kind = NodeKind::HostBridge,
                               .pci = bus,
                               .inferred = !bus,
                               .numa = numa,
                               .source = top.node.source});
            m_machine.addLink(
                {.a = package, .b = id, .inferred = m_machine.node(package).inferred, .source = top.node.source});
        }
        return id;
    }

    /// Joins a node to what is above `index`, the function at the lower end of its link.
    Link* connect(std::size_t index, const NodeId& id, const NodeId& numa)
    {
        const PciFunction& lower = m_functions[index];
        const auto port = portAbove(index);
        const PciFunction& top = m_functions[port.value_or(index)];
        Link link{.b = id,
                  .mode = lower.mode,
                  .maxB = lower.maximum,
                  .laneRate = lower.linkRate,
                  .errors = lower.linkErrors,
                  .source = lower.linkSource.value_or(lower.node.source)};
        if (lower.maxPayload)
            link.facts.set(fact::maxPayload, *lower.maxPayload, link.source);
        if (lower.ceiling)
            link.maxA = link.maxB = *lower.ceiling;
        if (port)
            describePort(link, top);

        if (const auto upstream = switchAbove(index))
            link.a = ensureSwitch(*upstream, numa);
        else if (top.onRootBus)
            link.a = ensureHostBridge(top, numa);
        else if (port || !m_children[index].empty() || link.mode != PcieMode() || link.maxB != PcieMode())
            link.a = ensurePlaceholderBridge(m_machine, numa);
        else
            return nullptr;
        return &m_machine.addLink(std::move(link));
    }

    static void describePort(Link& link, const PciFunction& port)
    {
        link.port = port.node.pci;
        link.maxA = port.maximum;
        // The device's own word comes first: an emulated port reports its maximum whatever is below it.
        if (link.mode == PcieMode())
            link.mode = port.mode;
        for (const auto& [name, count] : port.linkErrors)
            link.errors[name] += count;
        if (port.acsRedirect)
            link.facts.set(fact::acsRedirect, *port.acsRedirect, port.node.source);
        if (port.maxPayload && !link.facts.get(fact::maxPayload))
            link.facts.set(fact::maxPayload, *port.maxPayload, port.node.source);
    }

    Machine& m_machine;
    std::vector<PciFunction> m_functions;
    std::vector<std::vector<std::size_t>> m_children;
    std::vector<NodeId> m_ids;
    std::map<NodeKind, int> m_nextNumber;
    NodeId m_onlyNuma;
    NodeId m_onlyPackage;
};

} // namespace

std::vector<NodeId> addPciFunctions(Machine& machine, std::vector<PciFunction> functions)
{
    if (!machine.facts.get(fact::virtualMachine) && showsHypervisor(functions))
        machine.facts.set(fact::virtualMachine, true, functions.front().node.source);
    if (const auto found = std::ranges::find_if(functions, isDataDirect); found != functions.end())
        machine.facts.set(fact::dataDirect, true, found->node.source);
    setAsideLookalikes(functions);
    return GraphBuilder(machine, std::move(functions)).build();
}

Link& ensurePcieUplink(Machine& machine, const NodeId& device, const Source& source)
{
    if (const Link* known = machine.uplink(device))
        return *machine.findLink(known->id);
    if (machine.node(device).numa.empty())
        machine.findNode(device)->numa = onlyNodeOf(machine, NodeKind::Numa);
    const NodeId numa = machine.node(device).numa;
    return machine.addLink({.a = ensurePlaceholderBridge(machine, numa), .b = device, .source = source});
}

} // namespace lanemap
