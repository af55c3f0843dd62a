// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/amd.h"

#include "discover/pci_names.h"
#include "discover/peer_links.h"
#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "discover/system_facts.h"
#include "model/error.h"
#include "model/port_facts.h"
#include "model/route.h"
#include "vendor/rocm_smi.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

const Source kfdSource{"KFD"};
constexpr std::uint64_t mi200Architecture = 90010;

void describeFromKfd(PciFunction& function, const KfdGpu& gpu, const std::filesystem::path& root)
{
    function.kind = NodeKind::Gpu;
    function.node.vendor = GpuVendor::Amd;
    if (!function.deviceId && gpu.id.device != 0) {
        function.vendorId = gpu.id.vendor;
        function.deviceId = gpu.id.device;
    }
    if (!function.numa)
        function.numa = gpu.numa;
    Facts& facts = function.node.facts;
    facts.set(fact::driverBound, true, kfdSource);
    if (gpu.hive != 0)
        facts.set(fact::hive, fmt::format("{:016x}", gpu.hive), kfdSource);
    if (gpu.uniqueId != 0)
        facts.set(fact::uuid, fmt::format("{:016x}", gpu.uniqueId), kfdSource);
    if (gpu.renderMinor != 0)
        facts.set(fact::deviceFile, fmt::format("/dev/dri/renderD{}", gpu.renderMinor), kfdSource);
    if (gpu.partitions > 1)
        facts.set(fact::partitions, gpu.partitions, kfdSource);
    if (const auto users = describeOtherProcesses(root, kfdProcesses(root, gpu)); !users.empty())
        facts.set(fact::processes, join(users, ", "), kfdSource);
}

void describeFromAmdgpu(Node& gpu, const std::filesystem::path& folder)
{
    if (const std::string name = attribute(folder / "product_name"); !name.empty())
        gpu.model = printable(name);
    for (const auto& [key, file] :
         {std::pair(fact::serial, "serial_number"), std::pair(fact::firmware, "vbios_version")}) {
        if (const std::string text = attribute(folder / file); !text.empty())
            gpu.facts.set(key, printable(text), sysfsSource());
    }
    if (const auto size = parseUnsigned(attribute(folder / "mem_info_vram_total")))
        gpu.facts.set(fact::memoryBytes, static_cast<std::int64_t>(*size), sysfsSource());
}

/// KFD lists every pair in a hive. Each hop weighs 15, and from MI200 on a pair without a wire has no bandwidth.
/// Between partitions the weights are others, and the bandwidth is always missing.
bool isXgmiWire(const KfdGpu& gpu, const KfdGpu& peer, const KfdXgmi& way)
{
    constexpr std::uint64_t hopWeight = 15;
    if (way.totalRate > 0 || gpu.partitions > 1 || peer.partitions > 1)
        return true;
    if (way.weight > hopWeight && way.weight % hopWeight == 0)
        return false;
    return std::ranges::none_of(gpu.toPeers, [](const auto& other) { return other.second.totalRate > 0; });
}

void describeXgmi(Link& link, const KfdXgmi& way)
{
    constexpr std::uint64_t mostLinks = 16;
    if (way.totalRate == 0) {
        link.facts.set(fact::rateUnreported, true, kfdSource);
    } else if (way.laneRate > 0 && way.totalRate % way.laneRate == 0 && way.totalRate / way.laneRate <= mostLinks) {
        link.count = static_cast<int>(way.totalRate / way.laneRate);
        link.laneRate = Rate::fromGbPerSecond(static_cast<double>(way.laneRate) / 1000);
    }
}

/// The GPU at this address, or the one whose partition it names.
Node* amdGpuAt(Machine& machine, std::optional<PciAddress> address)
{
    if (!address)
        return nullptr;
    const Node* gpu = machine.findNode(*address);
    address->function = 0;
    if (!gpu)
        gpu = machine.findNode(*address);
    return gpu && gpu->vendor == GpuVendor::Amd ? machine.findNode(gpu->id) : nullptr;
}

} // namespace

void describeAmdGpus(std::vector<PciFunction>& functions, const KfdTopology& topology,
                     const std::filesystem::path& root)
{
    for (const auto& [address, gpu] : topology) {
        const auto found = std::ranges::find(functions, address, [](const PciFunction& at) { return at.node.pci; });
        describeFromKfd(found != functions.end()
                            ? *found
                            : functions.emplace_back(PciFunction{{.pci = address, .source = kfdSource}}),
                        gpu, root);
    }
    for (PciFunction& function : functions) {
        if (gpuVendorOf(function) == GpuVendor::Amd && !function.physicalFunction)
            describeFromAmdgpu(function.node, pciFolder(root, *function.node.pci));
    }
}

void addXgmiLinks(Machine& machine, const KfdTopology& topology)
{
    std::map<PciAddress, NodeId> ids;
    for (const auto& [address, gpu] : topology) {
        if (const Node* node = amdGpuAt(machine, address))
            ids[address] = node->id;
    }
    for (const auto& [address, id] : ids) {
        const KfdGpu& gpu = topology.at(address);
        if (const Node* package = ancestorOf(machine, id, NodeKind::Package); package && gpu.toCpu)
            describeXgmi(ensurePeerLink(machine, LinkKind::Xgmi, package->id, id, kfdSource), *gpu.toCpu);
        for (const auto& [peer, peerId] : ids) {
            const auto way = gpu.toPeers.find(peer);
            if (peerId == id || (way == gpu.toPeers.end() && !gpu.pciePeers.contains(peer)))
                continue;
            machine.pairs.push_back({.a = id, .b = peerId, .peerAccess = true, .source = kfdSource});
            if (way == gpu.toPeers.end() || !isXgmiWire(gpu, topology.at(peer), way->second))
                continue;
            Link& link = ensurePeerLink(machine, LinkKind::Xgmi, id, peerId, kfdSource);
            describeXgmi(link, way->second);
            // No more than four MI200 dies can all be wired to each other, and an old kernel does not say which are.
            if (way->second.totalRate == 0 && gpu.architecture <= mi200Architecture && gpu.toPeers.size() > 3) {
                link.inferred = true;
                link.facts.set(fact::reachOnly, true, kfdSource);
            }
        }
    }
}

void addRocmSmi(Snapshot& snapshot)
{
    Machine& machine = snapshot.machine;
    std::vector<RocmSmiDevice> devices;
    try {
        devices = queryRocmSmi();
    } catch (const Error& error) {
        snapshot.notices.push_back(
            {NoticeKind::Unavailable,
             fmt::format("ROCm SMI is unavailable ({}), so AMD GPUs were read from sysfs alone.", error.what()),
             {"ROCm SMI"}});
    }
    std::map<std::size_t, NodeId> ids;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        Node& described = devices[index].node;
        Node* gpu = amdGpuAt(machine, described.pci);
        // A partitioned GPU has the number of its first partition.
        if (!gpu || gpu->index)
            continue;
        ids[index] = gpu->id;
        gpu->index = described.index;
        if (gpu->model.empty())
            gpu->model = productIn(described.model);
        gpu->facts.entries().merge(described.facts.entries());
    }
    for (const auto& [index, id] : ids) {
        for (const auto& [other, reachable] : devices[index].peerAccess) {
            if (ids.contains(other) && !machine.findPair(id, ids[other]))
                machine.pairs.push_back({.a = id, .b = ids[other], .peerAccess = reachable, .source = {"ROCm SMI"}});
        }
    }
}

std::optional<std::uint64_t> takeXgmiErrorCount(const Node& gpu, const std::filesystem::path& root)
{
    return gpu.pci ? parseUnsigned(attribute(pciFolder(root, *gpu.pci) / "xgmi_error")) : std::nullopt;
}

void takeXgmiErrors(Machine& machine, const std::filesystem::path& root)
{
    for (const Node* listed : machine.nodesOf(NodeKind::Gpu)) {
        // Another job's count is not ours to clear.
        if (listed->vendor != GpuVendor::Amd || listed->facts.holds(fact::hidden))
            continue;
        Node& gpu = *machine.findNode(listed->id);
        if (const auto count = takeXgmiErrorCount(gpu, root))
            gpu.errors["xgmi"] = *count;
        else if (gpu.facts.get(fact::hive))
            gpu.facts.set(fact::xgmiErrorsUnreadable, true, sysfsSource());
    }
}

} // namespace lanemap
