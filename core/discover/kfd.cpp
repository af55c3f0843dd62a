// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/kfd.h"

#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "model/text.h"
#include "vendor/rocm_smi.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::uint64_t kfdXgmiType = 11;

std::filesystem::path kfdFolder(const std::filesystem::path& root)
{
    const auto byClass = root / "sys/class/kfd/kfd";
    return isPresent(byClass / "topology") ? byClass : root / "sys/devices/virtual/kfd/kfd";
}

/// MI300 and its successors, which put a partition's number where the PCI function belongs.
bool canBePartitioned(std::uint64_t architecture)
{
    return architecture >= 90400 && architecture < 100000;
}

/// `gpuOfNode` gives each GPU node's address. The others are CPUs, numbered as their NUMA nodes are, or GPUs that
/// this process may not see.
void readKfdLinks(KfdGpu& gpu, PciAddress own, const std::filesystem::path& folder,
                  const std::map<std::uint64_t, PciAddress>& gpuOfNode, const std::set<std::uint64_t>& cpuNodes)
{
    for (const char* list : {"io_links", "p2p_links"}) {
        const bool direct = std::string_view(list) == "io_links";
        for (const auto& entry : entriesOf(folder / list)) {
            auto link = namedCounts(entry / "properties");
            if (!link.contains("node_to"))
                continue;
            const bool xgmi = direct && link["type"] == kfdXgmiType;
            const KfdXgmi way{link["weight"], link["min_bandwidth"], link["max_bandwidth"]};
            const auto peer = gpuOfNode.find(link["node_to"]);
            if (direct && cpuNodes.contains(link["node_to"])) {
                gpu.numa = static_cast<int>(link["node_to"]);
                gpu.toCpu = xgmi ? std::optional(way) : std::nullopt;
            } else if (peer != gpuOfNode.end() && peer->second != own) {
                if (xgmi)
                    gpu.toPeers.emplace(peer->second, way);
                else
                    gpu.pciePeers.insert(peer->second);
            }
        }
    }
}

/// The table is in the order in which the GPUs joined the hive, as its folder's links are.
std::map<PciAddress, int> firmwareLinkCounts(const std::filesystem::path& folder)
{
    std::map<PciAddress, int> counts;
    const std::string table = attribute(folder / "xgmi_num_links");
    int member = 0;
    for (const std::string_view count : splitWords(table)) {
        const auto peer = parsePciAddress(linkedName(folder / "xgmi_hive_info" / fmt::format("node{}", ++member)));
        if (const auto links = parseUnsigned(count, 16); peer && links && *links <= mostXgmiLinks)
            counts[*peer] = static_cast<int>(*links);
    }
    return counts;
}

} // namespace

KfdTopology readKfdTopology(const std::filesystem::path& root)
{
    const auto nodes = numberedEntriesOf(kfdFolder(root) / "topology/nodes");
    KfdTopology gpus;
    std::map<std::uint64_t, PciAddress> gpuOfNode;
    std::set<std::uint64_t> cpuNodes;
    for (const auto& [number, folder] : nodes) {
        auto node = namedCounts(folder / "properties");
        if (node["simd_count"] == 0) {
            if (node.contains("cpu_cores_count"))
                cpuNodes.insert(static_cast<std::uint64_t>(number));
            continue;
        }
        PciAddress address = addressOfLocation(node["domain"], node["location_id"]);
        if (canBePartitioned(node["gfx_target_version"]))
            address.function = 0;
        gpuOfNode[static_cast<std::uint64_t>(number)] = address;
        KfdGpu& gpu = gpus[address];
        if (gpu.partitions++ == 0) {
            gpu.id = {static_cast<std::uint16_t>(node["vendor_id"]), static_cast<std::uint16_t>(node["device_id"])};
            gpu.architecture = node["gfx_target_version"];
            gpu.hive = node["hive_id"];
            gpu.uniqueId = node["unique_id"];
        }
        gpu.ordinals.push_back(static_cast<int>(gpuOfNode.size()) - 1);
        if (node["drm_render_minor"] != 0)
            gpu.renderMinors.push_back(node["drm_render_minor"]);
        gpu.driverIds.insert(attribute(folder / "gpu_id"));
    }
    // Every partition has links to all the others, so the first of each GPU says all there is.
    std::set<PciAddress> linked;
    for (const auto& [number, address] : gpuOfNode) {
        if (!linked.insert(address).second)
            continue;
        readKfdLinks(gpus[address], address, nodes.at(static_cast<int>(number)), gpuOfNode, cpuNodes);
        gpus[address].firmwareLinks = firmwareLinkCounts(pciFolder(root, address));
    }
    // KFD puts a GPU of unknown locality on node 0, so that means something only beside other nodes.
    if (std::ranges::all_of(gpus, [](const auto& entry) { return entry.second.numa.value_or(0) == 0; })) {
        for (auto& [address, gpu] : gpus)
            gpu.numa.reset();
    }
    return gpus;
}

bool kfdHidesGpus(const std::filesystem::path& root)
{
    return std::ranges::any_of(numberedEntriesOf(kfdFolder(root) / "topology/nodes"),
                               [](const auto& node) { return attribute(node.second / "properties").empty(); });
}

std::vector<unsigned> kfdProcesses(const std::filesystem::path& root, const KfdGpu& gpu)
{
    std::vector<unsigned> pids;
    for (const auto& entry : numberedEntriesOf(kfdFolder(root) / "proc")) {
        const auto& folder = entry.second;
        const auto holdsMemory
            = [&](const std::string& id) { return parseUnsigned(attribute(folder / ("vram_" + id))) > 0U; };
        const auto runsHere
            = [&](const std::filesystem::path& queue) { return gpu.driverIds.contains(attribute(queue / "gpuid")); };
        if (std::ranges::any_of(gpu.driverIds, holdsMemory)
            || std::ranges::any_of(entriesOf(folder / "queues"), runsHere))
            pids.push_back(static_cast<unsigned>(entry.first));
    }
    return pids;
}

std::optional<Bytes> kfdMemoryOf(const std::filesystem::path& root, const KfdGpu& gpu, unsigned pid)
{
    std::optional<Bytes> memory;
    for (const std::string& id : gpu.driverIds) {
        if (const auto bytes = parseUnsigned(attribute(kfdFolder(root) / fmt::format("proc/{}/vram_{}", pid, id))))
            memory = Bytes{memory.value_or(Bytes()).count + *bytes};
    }
    return memory;
}

} // namespace lanemap
