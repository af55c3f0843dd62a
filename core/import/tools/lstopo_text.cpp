// SPDX-License-Identifier: GPL-3.0-or-later
// What lstopo prints on a terminal: a tree by indentation, without vendors, speeds, or the addresses of bridges.
#include "import/fields.h"
#include "import/scanning/output_scanner.h"
#include "import/tools/tools.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

enum class LstopoKind { Container, Package, HostBridge, Bridge, Function };

struct LstopoObject {
    LstopoKind kind = LstopoKind::Container;
    std::optional<std::size_t> parent;
    std::size_t indentation = 0;
    std::vector<NodeId> numaNodes; ///< that hang from it
    int devicesBelow = 0;
    Node node; ///< what it becomes, if anything; an id is given once it is in the machine
    bool isDevice = false;
};

class LstopoScanner : public OutputScanner {
public:
    explicit LstopoScanner(Document& document) : OutputScanner(document, GpuNumbering::Tool) {}

private:
    std::size_t take(std::size_t line, std::string_view text) override
    {
        const bool top
            = text.starts_with("Machine (") && containsAny(document().text(line, line + 3), {"L#0", "NUMANode"});
        // People paste only the part with the devices, so any object but the machine can stand at the margin.
        const bool excerpt
            = !isOpen() && text.starts_with("HostBridge") && trim(document()[line + 1]).starts_with("PCI");
        if (top)
            close();
        else if (!excerpt && (!isOpen() || line > m_lastLine + 2 || !isObject(text)))
            return 0;
        reading(line);
        m_lastLine = line;
        if (document().endsWithin(line) && !text.ends_with('"') && !text.ends_with(')'))
            return 1;
        const std::size_t indentation = indentationOf(document()[line]);
        if (!m_objects.empty() && indentation <= m_objects.back().indentation
            && (m_objects.back().kind == LstopoKind::HostBridge || m_objects.back().kind == LstopoKind::Bridge)
            && text.starts_with("PCI ")) {
            document().claim(reading(line).line, line + 1);
            document().fail(line, "lstopo's text has lost its indentation, which was the tree; try `lstopo --of xml`");
        }
        std::optional<std::size_t> parent = m_objects.empty() ? std::nullopt : std::optional(m_objects.size() - 1);
        while (parent && m_objects[*parent].indentation >= indentation)
            parent = m_objects[*parent].parent;
        // "Package L#0 + L3 L#0 (32MB)" is an object with its only child.
        for (const std::string_view part : split(text, '+')) {
            if (constexpr std::size_t mostObjects = 65536; m_objects.size() == mostObjects)
                document().fail(line, fmt::format("more than {} objects", mostObjects));
            if (depthOf(parent) > importedDepthLimit)
                document().fail(line, fmt::format("objects are nested more than {} deep", importedDepthLimit));
            m_objects.push_back(
                {.parent = parent, .indentation = indentation, .node = {.source = document().sourceAt(line)}});
            describe(line, trim(part));
            parent = m_objects.size() - 1;
        }
        return 1;
    }

    static bool isObject(std::string_view text)
    {
        return contains(text, "L#") || contains(text, " x { ")
            || startsWithAny(text,
                             {"HostBridge", "PCI", "Net ", "Net(", "Block", "OpenFabrics", "GPU", "CoProc", "Misc",
                              "DMA", "OS", "Group", "MemCache"});
    }

    int depthOf(std::optional<std::size_t> object) const
    {
        int depth = 0;
        for (; object; object = m_objects[*object].parent)
            ++depth;
        return depth;
    }

    void describe(std::size_t line, std::string_view text)
    {
        LstopoObject& object = m_objects.back();
        const std::vector<std::string_view> words = splitWords(text);
        if (startsWithAny(text, {"Package", "Socket"})) {
            object.kind = LstopoKind::Package;
            object.node.kind = NodeKind::Package;
            object.node.index = numberAfter(text, "L#");
        } else if (const auto number = text.starts_with("NUMANode") ? numberAfter(text, "P#") : std::nullopt) {
            // Version 2 lists a node beside what is near it, and version 1 above.
            const NodeId numa = numaNode(*number, line);
            object.numaNodes.push_back(numa);
            m_numaObjects.push_back(m_objects.size() - 1);
            if (object.parent)
                m_objects[*object.parent].numaNodes.push_back(numa);
        } else if (const auto cpu = text.starts_with("PU ") ? numberAfter(text, "P#") : std::nullopt) {
            m_cpus[numaAbove(m_objects.size() - 1)].push_back(*cpu);
        } else if (text.starts_with("HostBridge") || text.starts_with("PCIBridge")) {
            object.kind = text.starts_with("Host") ? LstopoKind::HostBridge : LstopoKind::Bridge;
            object.node.kind = text.starts_with("Host") ? NodeKind::HostBridge : NodeKind::PcieSwitch;
        } else if (text.starts_with("PCI ") && words.size() > 1) {
            object.kind = LstopoKind::Function;
            object.node.pci = parsePciAddress(words[1]);
            object.node.pciId = parsePciId(words[1]);
            if (containsAny(text, {"(3D", "(Display", "(InfiniBand"}))
                identify(object, contains(text, "(Inf") ? NodeKind::Hca : NodeKind::Gpu,
                         contains(text, "(3D") ? std::optional(GpuVendor::Nvidia) : std::nullopt);
        } else if (object.parent && m_objects[*object.parent].kind == LstopoKind::Function) {
            const std::string_view name = textAfterMarker(text, "\"").value_or("");
            describeByChild(m_objects[*object.parent], text, name.substr(0, name.find('"')));
        }
    }

    static void identify(LstopoObject& function, NodeKind kind, std::optional<GpuVendor> vendor)
    {
        function.isDevice = true;
        function.node.kind = kind;
        function.node.vendor = vendor;
    }

    /// A function's OS devices tell what it is: "nvml0", "rsmi4", "mlx5_0", or Slingshot's "hsi0".
    static void describeByChild(LstopoObject& function, std::string_view text, std::string_view name)
    {
        if (startsWithAny(name, {"nvml", "cuda", "rsmi"})) {
            identify(function, NodeKind::Gpu, name.starts_with("rsmi") ? GpuVendor::Amd : GpuVendor::Nvidia);
            if (!function.node.index && !name.starts_with("cuda"))
                function.node.index = parseInt(name.substr(4));
        } else if (text.starts_with("OpenFabrics") && !name.empty()) {
            identify(function, NodeKind::Hca, std::nullopt);
            function.node.id = NodeId(std::string(name));
        } else if (startsWithAny(name, {"hsi", "hsn"})) {
            identify(function, NodeKind::Hca, std::nullopt);
        }
    }

    /// Empty where the object is near several.
    NodeId numaAbove(std::optional<std::size_t> object) const
    {
        for (; object; object = m_objects[*object].parent) {
            if (const std::vector<NodeId>& nodes = m_objects[*object].numaNodes; !nodes.empty())
                return nodes.size() == 1 || m_objects[*object].parent ? nodes.front() : NodeId();
        }
        return {};
    }

    std::optional<std::size_t> ancestor(std::size_t object, LstopoKind kind) const
    {
        auto above = m_objects[object].parent;
        while (above && m_objects[*above].kind != kind)
            above = m_objects[*above].parent;
        return above;
    }

    NodeId place(std::size_t object)
    {
        Node& node = m_objects[object].node;
        if (!m_placed.insert(object).second)
            return node.id;
        if (node.kind == NodeKind::Package && node.index)
            node.id = packageId(*node.index);
        while (node.id.empty() || machine().findNode(node.id))
            node.id = NodeId(fmt::format("{}{}", nameOf(node.kind), m_counts[node.kind]++));
        if (node.kind != NodeKind::Package && node.kind != NodeKind::PcieSwitch)
            node.numa = numaAbove(object);
        // Without addresses, bridges cannot be matched with those of another source, and must give way to them.
        node.inferred = !m_objects[object].isDevice && node.kind != NodeKind::Package;
        return machine().addNode(node).id;
    }

    void hang(const NodeId& parent, const NodeId& child, LinkKind kind = LinkKind::Pcie)
    {
        if (!machine().uplink(child))
            machine().ensureLink(kind, parent, child);
    }

    /// Ports and switches alternate on the way down. A switch that holds one AMD GPU alone is part of its card.
    void addDevice(std::size_t device)
    {
        std::vector<std::size_t> bridges;
        for (auto above = m_objects[device].parent; above && m_objects[*above].kind == LstopoKind::Bridge;
             above = m_objects[*above].parent)
            bridges.push_back(*above);
        NodeId below = place(device);
        for (std::size_t step = bridges.size() % 2; step + 1 < bridges.size(); step += 2) {
            if (m_objects[bridges[step]].devicesBelow == 1 && step == 1
                && m_objects[device].node.vendor == GpuVendor::Amd)
                continue;
            const NodeId above = place(bridges[step]);
            hang(above, std::exchange(below, above));
        }
        const auto host = ancestor(device, LstopoKind::HostBridge);
        if (!host)
            return;
        const NodeId bridge = place(*host);
        hang(bridge, below);
        if (const auto package = packageOf(*host))
            hang(place(*package), bridge);
    }

    /// A machine with one package lists its bridges beside that, and version 1 lists them beside the package of a node.
    std::optional<std::size_t> packageOf(std::size_t object) const
    {
        if (const auto above = ancestor(object, LstopoKind::Package))
            return above;
        const NodeId numa = numaAbove(object);
        std::vector<std::size_t> near;
        std::ranges::copy_if(m_packages, std::back_inserter(near), [&](std::size_t package) {
            return m_packages.size() == 1 || (!numa.empty() && numaAbove(package) == numa);
        });
        return near.size() == 1 ? std::optional(near.front()) : std::nullopt;
    }

    void complete() override
    {
        std::vector<std::size_t> devices;
        for (std::size_t object = 0; object < m_objects.size(); ++object) {
            if (m_objects[object].kind == LstopoKind::Package)
                m_packages.push_back(object);
            if (m_objects[object].isDevice)
                devices.push_back(object);
            for (auto above = m_objects[object].parent; above && m_objects[object].isDevice;
                 above = m_objects[*above].parent)
                ++m_objects[*above].devicesBelow;
        }
        if (std::max({m_packages.size(), m_numaObjects.size(), devices.size()}) > importedDeviceLimit)
            document().fail(m_lastLine,
                            fmt::format("more than {} packages, NUMA nodes or devices", importedDeviceLimit));
        for (const std::size_t object : m_numaObjects) {
            const NodeId numa = m_objects[object].numaNodes.front();
            machine().findNode(numa)->cpus = formatIndexList(m_cpus[numa]);
            if (const auto package = packageOf(object))
                hang(place(*package), numa, LinkKind::Memory);
        }
        for (const std::size_t device : devices)
            addDevice(device);
        m_objects.clear();
        m_numaObjects.clear();
        m_packages.clear();
        m_placed.clear();
        m_cpus.clear();
        m_counts.clear();
    }

    std::vector<LstopoObject> m_objects;
    std::vector<std::size_t> m_numaObjects;
    std::vector<std::size_t> m_packages;
    std::set<std::size_t> m_placed;
    std::map<NodeId, std::vector<int>> m_cpus;
    std::map<NodeKind, int> m_counts;
    std::size_t m_lastLine = 0;
};

} // namespace

std::vector<ReaderOutput> readLstopoText(Document& document)
{
    return LstopoScanner(document).scan({"Machine (", "HostBridge"});
}

} // namespace lanemap
