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
    std::vector<std::string> files;
    for (const std::uint64_t minor : gpu.renderMinors)
        files.push_back(fmt::format("/dev/dri/renderD{}", minor));
    if (!files.empty())
        facts.set(fact::deviceFile, files.front(), kfdSource);
    if (files.size() > 1)
        facts.set(fact::partitionFiles, join(files, ","), kfdSource);
    facts.set(fact::rocrOrdinals, formatIndexList(gpu.ordinals), kfdSource);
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
bool isXgmiWire(const KfdTopology& topology, const KfdGpu& gpu, const KfdGpu& peer, const KfdXgmi& way)
{
    constexpr std::uint64_t hopWeight = 15;
    if (way.totalRate > 0 || gpu.partitions > 1 || peer.partitions > 1)
        return true;
    if (way.weight > hopWeight && way.weight % hopWeight == 0)
        return false;
    // Only a chip that gives no bandwidth anywhere in the hive may have a wire without one.
    return std::ranges::none_of(topology, [&](const auto& member) {
        return member.second.hive == gpu.hive
            && std::ranges::any_of(member.second.toPeers, [](const auto& other) { return other.second.totalRate > 0; });
    });
}

void describeXgmi(Link& link, const KfdXgmi& way)
{
    if (way.totalRate == 0) {
        link.facts.set(fact::rateUnreported, true, kfdSource);
    } else if (way.laneRate > 0 && way.totalRate % way.laneRate == 0 && way.totalRate / way.laneRate <= mostXgmiLinks) {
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
    const bool partitioned
        = std::ranges::any_of(topology, [](const auto& entry) { return entry.second.partitions > 1; });
    int number = 0;
    for (const auto& [address, gpu] : topology) {
        const auto found = std::ranges::find(functions, address, [](const PciFunction& at) { return at.node.pci; });
        PciFunction& function = found != functions.end()
            ? *found
            : functions.emplace_back(PciFunction{{.pci = address, .source = kfdSource}});
        describeFromKfd(function, gpu, root);
        // AMD's tools count the GPUs that they may open, by address. How they count partitions depends on the version.
        if (!partitioned)
            function.node.index = number++;
    }
    const bool someHidden = kfdHidesGpus(root);
    for (PciFunction& function : functions) {
        if (gpuVendorOf(function) != GpuVendor::Amd || function.physicalFunction)
            continue;
        Node& gpu = function.node;
        describeFromAmdgpu(gpu, pciFolder(root, *gpu.pci));
        if (someHidden && !topology.contains(*gpu.pci) && gpu.facts.get(fact::driver) == "amdgpu")
            gpu.facts.set(fact::hidden, true, kfdSource);
    }
}

void addXgmiLinks(Machine& machine, const KfdTopology& topology)
{
    std::map<PciAddress, NodeId> ids;
    bool countsLinks = false; // Older firmware gives 0 for every pair.
    for (const auto& [address, gpu] : topology) {
        countsLinks
            = countsLinks || std::ranges::any_of(gpu.firmwareLinks, [](const auto& peer) { return peer.second > 0; });
        if (const Node* node = amdGpuAt(machine, address))
            ids[address] = node->id;
    }
    for (const auto& [address, id] : ids) {
        const KfdGpu& gpu = topology.at(address);
        machine.facts.set(fact::xgmiListed, true, kfdSource);
        if (const Node* package = ancestorOf(machine, id, NodeKind::Package); package && gpu.toCpu)
            describeXgmi(ensurePeerLink(machine, LinkKind::Xgmi, package->id, id, kfdSource), *gpu.toCpu);
        for (const auto& [peer, peerId] : ids) {
            const auto way = gpu.toPeers.find(peer);
            if (peerId == id || (way == gpu.toPeers.end() && !gpu.pciePeers.contains(peer)))
                continue;
            machine.pairs.push_back({.a = id, .b = peerId, .peerAccess = true, .source = kfdSource});
            if (way == gpu.toPeers.end() || !isXgmiWire(topology, gpu, topology.at(peer), way->second))
                continue;
            if (way->second.totalRate == 0 && gpu.firmwareLinks.contains(peer) && countsLinks) {
                if (const int count = gpu.firmwareLinks.at(peer); count > 0)
                    ensurePeerLink(machine, LinkKind::Xgmi, id, peerId, sysfsSource()).count = count;
                continue;
            }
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
        if (!gpu || std::ranges::any_of(ids, [&](const auto& known) { return known.second == gpu->id; }))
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

std::optional<Bytes> amdHostMemoryInUse(const Node& gpu, const std::filesystem::path& root)
{
    if (gpu.vendor != GpuVendor::Amd || !gpu.pci || gpu.facts.holds(fact::onPackage))
        return std::nullopt;
    const auto used = parseUnsigned(attribute(pciFolder(root, *gpu.pci) / "mem_info_gtt_used"));
    return used ? std::optional(Bytes{*used}) : std::nullopt;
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
