// SPDX-License-Identifier: GPL-3.0-or-later
#include "simulate/blueprint.h"

#include "model/canonical.h"
#include "model/fabric_facts.h"
#include "model/route.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::uint16_t amdVendor = 0x1002;
constexpr int busesPerBridge = 0x18;

class BlueprintBuilder {
public:
    BlueprintBuilder(const Json& blueprint, Machine& machine) : m_blueprint(blueprint), m_machine(machine) {}

    void build()
    {
        describeSystem();
        addProcessors();
        for (const Json& bridge : m_blueprint.at("host_bridges"))
            addHostBridge(bridge);
        if (m_blueprint.contains("nvswitch"))
            addNvSwitches(m_blueprint.at("nvswitch"));
        if (m_blueprint.contains("peer_links"))
            addPeerLinks(m_blueprint.at("peer_links"));
        countNvLinks();
        statePeerAccess(m_blueprint.value("peer_access", "all"));
        if (m_blueprint.contains("container_gpus"))
            hideAllBut(m_blueprint.at("container_gpus"));
    }

private:
    Node& add(NodeId id, NodeKind kind, const Json& part)
    {
        return m_machine.addNode({.id = std::move(id),
                                  .kind = kind,
                                  .model = part.value("model", ""),
                                  .pciId = parsePciId(part.value("pci_id", "")),
                                  .source = m_source});
    }

    Link& connect(LinkKind kind, const NodeId& a, const NodeId& b)
    {
        return m_machine.addLink({.kind = kind, .a = a, .b = b, .source = m_source});
    }

    void setMemory(Node& node, const Json& part) const
    {
        node.facts.set(fact::memoryBytes, static_cast<std::int64_t>(gibibytes(part.at("memory_gib")).count), m_source);
    }

    void describeSystem()
    {
        Facts& facts = m_machine.facts;
        m_machine.origin = MachineOrigin::Simulated;
        facts.set(fact::product, m_blueprint.at("product"), m_source);
        facts.set(fact::virtualMachine, m_blueprint.value("virtual_machine", false), m_source);
        facts.set(fact::allDevicesListed, true, m_source);
        facts.set(fact::kernelLogRead, true, m_source);
        facts.set(choice::iommuMode, IommuMode::Passthrough, m_source);
        if (m_blueprint.contains("hca")) {
            facts.set(choice::rdmaStack, RdmaStack::Ofed, m_source);
            facts.set(fact::peerMemoryLoaded, true, m_source);
            facts.set(fact::memlockBytes, -1, m_source);
        }
    }

    NodeId packageOf(int numa) const
    {
        const Json& cpu = m_blueprint.at("cpu");
        return packageId(numa * cpu.at("packages").get<int>() / cpu.at("numa_nodes").get<int>());
    }

    void addProcessors()
    {
        const Json& cpu = m_blueprint.at("cpu");
        const int packages = cpu.at("packages");
        const int numaNodes = cpu.at("numa_nodes");
        const int cores = cpu.at("cores");
        for (int index = 0; index < packages; ++index) {
            Node& package = add(packageId(index), NodeKind::Package, cpu);
            package.index = index;
            package.cpus = fmt::format("{}-{}", index * cores, (index + 1) * cores - 1);
            package.facts.set(fact::cores, cores, m_source);
            if (index > 0)
                connect(LinkKind::Socket, packageId(index - 1), packageId(index));
        }
        const int share = cores * packages / numaNodes;
        for (int index = 0; index < numaNodes; ++index) {
            Node& numa = add(numaId(index), NodeKind::Numa, Json::object());
            numa.index = index;
            numa.cpus = fmt::format("{}-{}", index * share, (index + 1) * share - 1);
            setMemory(numa, cpu);
            connect(LinkKind::Memory, packageOf(index), numaId(index));
        }
    }

    PciAddress nextBus() { return {.bus = static_cast<std::uint8_t>(m_bus++)}; }

    void locate(Node& node, PciAddress address) const
    {
        node.pci = address;
        node.numa = numaId(m_numa);
        node.cpus = m_machine.node(node.numa).cpus;
    }

    void addHostBridge(const Json& bridge)
    {
        m_numa = bridge.at("numa");
        m_bus = busesPerBridge * ++m_bridges;
        const NodeId id(fmt::format("bridge{}", m_bridges - 1));
        const PciAddress rootBus = nextBus();
        locate(add(id, NodeKind::HostBridge, Json::object()), rootBus);
        connect(LinkKind::Pcie, packageOf(m_numa), id);
        addBelow(id, rootBus, bridge.at("below"));
    }

    /// A list stands for a switch, with what hangs from it.
    void addBelow(const NodeId& parent, PciAddress port, const Json& parts)
    {
        for (const Json& part : parts) {
            Node& node = part.is_array() ? addSwitch() : part == "gpu" ? addGpu() : addHca();
            locate(node, nextBus());
            const NodeId id = node.id;
            Link& link = connect(LinkKind::Pcie, parent, id);
            const Json& own = m_blueprint.at(part.is_array() ? "switch" : part.get<std::string>());
            link.mode = link.maxA = link.maxB
                = {own.value("pcie_generation", m_blueprint.at("pcie_generation").get<int>()),
                   own.value("pcie_width", 16)};
            link.mode.width = link.maxA.width = own.value("slot_width", *link.maxB.width);
            ++port.device;
            link.port = port;
            link.facts.set(fact::acsRedirect, false, m_source);
            link.facts.set(fact::underLoad, true, m_source);
            link.errors = {{"aer_correctable", 0}, {"aer_nonfatal", 0}, {"aer_fatal", 0}};
            if (part.is_array())
                addBelow(id, nextBus(), part);
        }
    }

    Node& addSwitch()
    {
        return add(NodeId(fmt::format("switch{}", m_switches++)), NodeKind::PcieSwitch, m_blueprint.at("switch"));
    }

    Node& addGpu()
    {
        const Json& part = m_blueprint.at("gpu");
        const int index = m_gpus++;
        Node& gpu = add(gpuId(index), NodeKind::Gpu, part);
        const int dies = part.value("dies", 1);
        gpu.index = index;
        gpu.vendor = gpu.pciId && gpu.pciId->vendor == amdVendor ? GpuVendor::Amd : GpuVendor::Nvidia;
        setMemory(gpu, part);
        gpu.facts.set(fact::driverBound, true, m_source);
        gpu.facts.set(fact::slot, std::to_string(index / dies + 1), m_source);
        gpu.facts.set(fact::serial, fmt::format("SIMULATED-{}", index / dies + 1), m_source);
        if (dies > 1)
            gpu.facts.set(fact::module, std::to_string(index / dies), m_source);
        if (part.contains("host_xgmi_gb_per_s")) {
            Link& link = connect(LinkKind::Xgmi, packageOf(m_numa), gpuId(index));
            link.count = 1;
            link.laneRate = Rate::fromGbPerSecond(part.at("host_xgmi_gb_per_s"));
        }
        if (part.contains("c2c")) {
            Link& link = connect(LinkKind::C2c, packageOf(m_numa), gpuId(index));
            link.count = part.at("c2c").at("links").get<int>();
            link.laneRate = Rate::fromGbPerSecond(part.at("c2c").at("gb_per_s"));
            link.facts.set(fact::c2cLinksTotal, *link.count, m_source);
        }
        return *m_machine.findNode(gpuId(index));
    }

    Node& addHca()
    {
        const Json& part = m_blueprint.at("hca");
        Node& hca = add(NodeId(fmt::format("{}_{}", part.value("name", "mlx5"), m_hcas++)), NodeKind::Hca, part);
        hca.facts.set(fact::driverBound, true, m_source);
        hca.ports.push_back({.state = PortState::Active,
                             .physicalState = "LinkUp",
                             .layer = parseEnum<LinkLayer>(part.value("layer", "infiniband")),
                             .rate = Rate::fromGigabits(part.at("gigabits")),
                             .width = 4,
                             .mtu = 4096,
                             .lid = m_hcas,
                             .source = m_source});
        return hca;
    }

    void addNvSwitches(const Json& part)
    {
        m_machine.facts.set(fact::fabricManagerRunning, true, m_source);
        int index = 0;
        for (const int count : part.at("links")) {
            const NodeId id(fmt::format("nvswitch{}", index++));
            // From Blackwell on the switches are not on the bus, and one node stands for them all.
            Node& node = add(id, NodeKind::NvSwitch, part);
            node.inferred = node.placeholder = !node.pciId;
            for (int gpu = 0; gpu < m_gpus; ++gpu) {
                Link& link = connect(LinkKind::NvLink, gpuId(gpu), id);
                link.count = count;
                link.mode.generation = part.at("generation").get<int>();
            }
        }
    }

    void addPeerLink(const Json& part, int first, int second, int count)
    {
        const LinkKind kind = part.at("kind") == "xgmi" ? LinkKind::Xgmi : LinkKind::NvLink;
        Link& link = connect(kind, gpuId(first), gpuId(second));
        link.count = count;
        if (kind == LinkKind::NvLink) {
            link.mode.generation = part.at("generation").get<int>();
            return;
        }
        if (part.contains("lane_gb_per_s"))
            link.laneRate = Rate::fromGbPerSecond(part.at("lane_gb_per_s"));
        else
            link.facts.set(fact::rateUnreported, true, m_source);
        for (const int end : {first, second})
            m_machine.findNode(gpuId(end))->facts.set(fact::hive, "1", m_source);
    }

    void addPeerLinks(const Json& part)
    {
        if (part.at("pairs").is_array()) {
            for (const Json& pair : part.at("pairs"))
                addPeerLink(part, pair.at(0), pair.at(1), pair.at(2));
            return;
        }
        for (int first = 0; first < m_gpus; ++first) {
            for (int second = first + 1; second < m_gpus; ++second)
                addPeerLink(part, first, second, 1);
        }
    }

    void countNvLinks()
    {
        for (int index = 0; index < m_gpus; ++index) {
            std::int64_t total = 0;
            for (const Link* link : m_machine.linksOf(gpuId(index)))
                total += link->kind == LinkKind::NvLink ? link->count.value_or(0) : 0;
            if (total == 0)
                continue;
            Facts& facts = m_machine.findNode(gpuId(index))->facts;
            facts.set(fact::nvlinksTotal, total, m_source);
            facts.set(fact::nvlinksActive, total, m_source);
        }
    }

    /// A container's libraries know nothing of the other GPUs, which show only on the bus.
    void hideAllBut(const std::vector<int>& given)
    {
        m_machine.facts.set(fact::container, true, m_source);
        m_machine.pairs.clear();
        for (int index = 0; index < m_gpus; ++index) {
            if (std::ranges::count(given, index) > 0)
                continue;
            Facts& facts = m_machine.findNode(gpuId(index))->facts;
            facts.set(fact::hidden, true, m_source);
            for (const char* unknown : {fact::nvlinksTotal.name, fact::nvlinksActive.name, fact::serial.name})
                facts.entries().erase(unknown);
            m_machine.removeLinksIf(
                [&](const Link& link) { return link.kind == LinkKind::NvLink && link.touches(gpuId(index)); });
        }
    }

    void statePeerAccess(const std::string& reach)
    {
        const auto gpus = m_machine.nodesOf(NodeKind::Gpu);
        for (const Node* from : gpus) {
            for (const Node* to : gpus) {
                if (from == to)
                    continue;
                const bool near = pcieClass(m_machine, from->id, to->id) <= PathClass::Phb;
                const bool access = reach == "all" || (reach == "same-host-bridge" && near);
                const char* refusal = reach == "none" ? "GNS" : "TNS";
                m_machine.pairs.push_back({from->id, to->id, "", access, access ? "" : refusal, m_source});
            }
        }
    }

    const Json& m_blueprint;
    Machine& m_machine;
    const Source m_source{"simulation", "", 0};
    int m_numa = 0; ///< of the host bridge being filled
    int m_bus = 0;
    int m_bridges = 0;
    int m_switches = 0;
    int m_gpus = 0;
    int m_hcas = 0;
};

} // namespace

Snapshot buildFromBlueprint(const Json& blueprint)
{
    Snapshot snapshot;
    BlueprintBuilder(blueprint, snapshot.machine).build();
    canonicalise(snapshot);
    return snapshot;
}

} // namespace lanemap
