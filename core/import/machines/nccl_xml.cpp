// SPDX-License-Identifier: GPL-3.0-or-later
// What NCCL and RCCL write to NCCL_TOPO_DUMP_FILE, and the hints that clouds give them in NCCL_TOPO_FILE.
#include "discover/host_layout.h"
#include "discover/pci_graph.h"
#include "discover/peer_links.h"
#include "import/embedded.h"
#include "import/machines/machines.h"
#include "model/fabric_facts.h"
#include "model/route.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::optional<std::uint16_t> hexOfAttribute(pugi::xml_node element, const char* name, unsigned shift = 0)
{
    const auto value = parseUnsigned(element.attribute(name).value(), 16);
    return value > 0U ? std::optional(static_cast<std::uint16_t>(*value >> shift)) : std::nullopt;
}

std::optional<int> countInAttribute(pugi::xml_node element, const char* name, int most)
{
    const auto value = parseInt(element.attribute(name).value());
    return value > 0 && value <= most ? value : std::nullopt;
}

/// RCCL gives a partition's number where the function belongs.
std::optional<PciAddress> addressInAttribute(pugi::xml_node element, const char* name, const char* classAttribute)
{
    auto address = parsePciAddress(element.attribute(name).value());
    if (address && hexOfAttribute(element, classAttribute, 8) == pci_class::accelerator)
        address->function = 0;
    return address;
}

class NcclReader {
public:
    NcclReader(const Document& document, const EmbeddedXml& xml) : m_document(document), m_xml(xml) {}

    ReaderOutput read()
    {
        const pugi::xml_node firstCpu = m_xml.root().child("cpu");
        if (!firstCpu)
            m_document.fail(m_xml.first, "this <system> holds no <cpu>, so it is not NCCL's topology");
        m_reading.line = m_xml.first;
        HostLayout host;
        std::size_t cpus = 0;
        for (const pugi::xml_node cpu : m_xml.root().children("cpu")) {
            requireAtMost(m_document, m_xml.first, ++cpus, importedDeviceLimit, "NUMA nodes");
            if (std::string_view(cpu.attribute("host_hash").value()) != firstCpu.attribute("host_hash").value()) {
                noteOnce(NoticeKind::Skipped, "the other machines of this NVLink domain", cpu);
                continue;
            }
            // It is a NUMA node, whatever its name.
            auto numa = parseInt(cpu.attribute("numaid").value());
            numa = numa >= 0 ? numa : std::nullopt;
            if (auto affinity = cpusInMask(cpu.attribute("affinity").value()); numa && !affinity.empty())
                host.numaNodes.push_back({.index = *numa, .cpus = std::move(affinity), .source = sourceOf(cpu)});
            for (const pugi::xml_node pci : cpu.children("pci"))
                readPci(pci, std::nullopt, numa);
        }
        Machine& machine = m_reading.snapshot.machine;
        addHost(machine, host);
        m_ids = addPciFunctions(machine, std::move(m_functions));
        for (const auto& [function, gpu] : m_gpus) {
            if (!m_ids[function].empty())
                readGpuLinks(gpu, m_ids[function]);
            if (Node* node = machine.findNode(m_ids[function]);
                node && node->vendor == GpuVendor::Nvidia && !m_xml.cutOff)
                node->facts.set(fact::nvlinksShown, true, node->source);
        }
        if (m_xml.cutOff)
            machine.facts.set(fact::fabricCutOff, true);
        markAmdModules(machine);

        if (m_xml.cutOff)
            m_reading.note(NoticeKind::Skipped, "the XML is cut off here, so devices and links may be missing",
                           m_document.sourceAt(m_xml.end - 1));
        else if (m_gpus.empty())
            m_reading.note(
                NoticeKind::Assumed,
                "this is a hint written for NCCL, not a dump, so its switches and link speeds may be invented");
        return std::move(m_reading);
    }

private:
    Source sourceOf(pugi::xml_node element) const { return m_document.sourceAt(m_xml.lineOf(m_document, element)); }

    void noteOnce(NoticeKind kind, const std::string& text, pugi::xml_node element)
    {
        if (std::ranges::count(m_reading.snapshot.notices, text, &Notice::text) == 0)
            m_reading.note(kind, text, sourceOf(element));
    }

    /// The tree leaves out every port, so a bridge is a whole switch.
    void readPci(pugi::xml_node pci, std::optional<std::size_t> parent, std::optional<int> numa)
    {
        const std::size_t line = m_xml.lineOf(m_document, pci);
        const auto address = addressInAttribute(pci, "busid", "class");
        if (!address)
            m_document.fail(line, fmt::format("\"{}\" is not a PCI address", pci.attribute("busid").value()));
        const auto [entry, isNew] = m_functionAt.emplace(*address, m_functions.size());
        const std::size_t index = entry->second;
        if (isNew) {
            m_functions.push_back(describe(pci, *address));
            m_functions.back().parent = parent;
            m_functions.back().onRootBus = !parent;
            m_functions.back().numa = numa;
        }
        if (const pugi::xml_node gpu = pci.child("gpu"); gpu && !m_functions[index].isBridge())
            readGpu(gpu, index);
        for (const pugi::xml_node net : pci.child("nic").children("net"))
            readNet(net, index);
        requireAtMost(m_document, line, m_functions.size(), importedFunctionLimit, "PCI functions");
        for (const pugi::xml_node child : pci.children("pci"))
            readPci(child, index, numa);
    }

    PciFunction describe(pugi::xml_node pci, PciAddress address)
    {
        PciFunction function{.node = {.pci = address, .source = sourceOf(pci)},
                             .classCode = hexOfAttribute(pci, "class", 8),
                             .vendorId = hexOfAttribute(pci, "vendor"),
                             .deviceId = hexOfAttribute(pci, "device")};
        // The library reads both ends' maxima, so a link that has trained down looks healthy here.
        function.ceiling
            = {generationOfSpeed(pci.attribute("link_speed").value()), countInAttribute(pci, "link_width", 32)};
        if (pci.child("pci") || function.classCode == pci_class::bridge) {
            function.role = PortRole::Upstream;
            function.node.inferred = address.domain == 0xffff;
            function.node.pci = function.node.inferred ? std::nullopt : function.node.pci;
        } else if (!function.classCode && !pci.first_child()) {
            function.kind = NodeKind::Device;
            noteOnce(NoticeKind::Skipped, "what kind each device is: the file gives only their addresses", pci);
        }
        return function;
    }

    void readGpu(pugi::xml_node element, std::size_t index)
    {
        PciFunction& function = m_functions[index];
        Node& gpu = function.node;
        if (!m_gpus.emplace(index, element).second) {
            gpu.facts.set(fact::partitions, gpu.facts.get(fact::partitions).value_or(1) + 1);
            return;
        }
        requireAtMost(m_document, m_xml.lineOf(m_document, element), m_gpus.size(), importedDeviceLimit, "GPUs");
        function.kind = NodeKind::Gpu;
        gpu.vendor
            = element.attribute("gcn") || function.vendorId == pci_vendor::ati ? GpuVendor::Amd : GpuVendor::Nvidia;
        if (const auto number = parseInt(element.attribute("dev").value()); number >= 0)
            gpu.index = number;
    }

    /// A socket interface has port 0. The functions of a card are all listed under its first.
    void readNet(pugi::xml_node net, std::size_t index)
    {
        constexpr int fastestMegabits = 100'000'000;
        const std::string name = net.attribute("name").value();
        const auto number = countInAttribute(net, "port", 0xff);
        const bool fused = contains(name, "+");
        if (!number || name.empty() || fused || m_functions[index].isBridge() || m_gpus.contains(index))
            return;
        const auto [entry, isNew] = m_functionOfNet.emplace(name, index);
        if (isNew && !m_functions[index].node.id.empty()) {
            entry->second = m_functions.size();
            PciFunction sibling = m_functions[index];
            sibling.node = {.source = sourceOf(net)};
            m_functions.push_back(std::move(sibling));
        }
        PciFunction& function = m_functions[entry->second];
        function.kind = NodeKind::Hca;
        function.node.id = NodeId(name);
        if (std::ranges::count(function.node.ports, *number, &Port::number) > 0)
            return;
        Port& port = function.node.ports.emplace_back(Port{.number = *number, .source = sourceOf(net)});
        if (const auto megabits = countInAttribute(net, "speed", fastestMegabits))
            port.rate = Rate::fromGigabits(*megabits / 1000.0);
    }

    NodeId farEndOf(pugi::xml_node link, const NodeId& gpu)
    {
        constexpr std::uint64_t switchClass = 0x068000;
        constexpr std::uint64_t cpuClass = 0x068001;
        Machine& machine = m_reading.snapshot.machine;
        const auto address = addressInAttribute(link, "target", "tclass");
        const auto targetClass = parseUnsigned(link.attribute("tclass").value(), 16);
        if (targetClass == cpuClass || std::string_view(link.name()) == "c2c") {
            const Node* package = ancestorOf(machine, gpu, NodeKind::Package);
            return package ? package->id : NodeId();
        }
        if (targetClass == switchClass) {
            NodeId& known = m_switches[address];
            requireAtMost(m_document, m_xml.lineOf(m_document, link), m_switches.size(), importedDeviceLimit,
                          "NVSwitches");
            return known = known.empty() ? ensureNvSwitch(machine, address, sourceOf(link)) : known;
        }
        const auto found = address ? m_functionAt.find(*address) : m_functionAt.end();
        if (found == m_functionAt.end() || !m_gpus.contains(found->second)) {
            noteOnce(NoticeKind::Skipped, "links to GPUs that the file does not list", link);
            return {};
        }
        // Between partitions that is as it should be.
        if (m_ids[found->second] == gpu && !machine.node(gpu).facts.get(fact::partitions))
            noteOnce(NoticeKind::Skipped, "links that name their own GPU as the far end, as a hypervisor has them do",
                     link);
        return m_ids[found->second] == gpu ? NodeId() : m_ids[found->second];
    }

    void readGpuLinks(pugi::xml_node element, const NodeId& gpu)
    {
        constexpr int mostLinks = 64;
        Machine& machine = m_reading.snapshot.machine;
        for (const pugi::xml_node listed : element.children()) {
            const auto kind = parseEnum<LinkKind>(listed.name());
            if (kind != LinkKind::NvLink && kind != LinkKind::Xgmi && kind != LinkKind::C2c)
                continue;
            const NodeId far = farEndOf(listed, gpu);
            if (far.empty())
                continue;
            Link& link = ensurePeerLink(machine, *kind, gpu, far, sourceOf(listed));
            // Links between GPUs are listed from both ends, and several switches may stand as one.
            const auto count = countInAttribute(listed, "count", mostLinks);
            if (count && link.count && machine.node(far).kind == NodeKind::NvSwitch)
                link.count = std::min(*link.count + *count, mostLinks);
            else if (count)
                link.count = count;
            if (const auto megabytes = parseInt(listed.attribute("bw").value()); megabytes > 0)
                link.laneRate = Rate::fromGbPerSecond(*megabytes / 1000.0);
        }
    }

    const Document& m_document;
    const EmbeddedXml& m_xml;
    ReaderOutput m_reading;
    std::vector<PciFunction> m_functions;
    std::vector<NodeId> m_ids;
    std::map<PciAddress, std::size_t> m_functionAt;
    std::map<std::string, std::size_t> m_functionOfNet;
    std::map<std::size_t, pugi::xml_node> m_gpus;
    std::map<std::optional<PciAddress>, NodeId> m_switches;
};

} // namespace

std::vector<ReaderOutput> readNcclXml(Document& document)
{
    std::vector<ReaderOutput> readings;
    for (auto xml = takeXml(document, 0, "system"); xml && readings.size() <= importedOutputLimit;
         xml = takeXml(document, xml->end, "system"))
        readings.push_back(NcclReader(document, *xml).read());
    return readings;
}

} // namespace lanemap
