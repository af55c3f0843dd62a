// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/discover.h"

#include "discover/amd.h"
#include "discover/host_layout.h"
#include "discover/infiniband.h"
#include "discover/nvidia.h"
#include "discover/pci_graph.h"
#include "discover/peer_links.h"
#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "discover/system_facts.h"
#include "model/canonical.h"
#include "model/error.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

namespace lanemap {
namespace {

/// All that the live machine and a folder have in common.
void readSysfs(Machine& machine, const std::filesystem::path& root, const HostLayout& host)
{
    readSystemFacts(machine, root);
    addHost(machine, host);
    std::vector<PciFunction> functions = readPciFunctions(root);
    if (std::ranges::any_of(functions, &PciFunction::onRootBus))
        machine.facts.set(fact::allDevicesListed, true, sysfsSource());
    const KfdTopology kfd = readKfdTopology(root);
    addVerbsDevices(functions, root);
    describeAmdGpus(functions, kfd, root);
    addPciFunctions(machine, std::move(functions));
    addXgmiLinks(machine, kfd);
}

bool hasDrivenGpu(const Machine& machine, GpuVendor vendor, std::string_view driver)
{
    return std::ranges::any_of(machine.nodes(), [&](const Node& node) {
        return node.vendor == vendor && node.facts.holds(fact::driverBound)
            && node.facts.get(fact::driver).value_or(std::string(driver)) == driver;
    });
}

void addNvmlIfAny(Snapshot& snapshot, std::future<const Nvml*>& starting, const std::filesystem::path& root)
{
    const Nvml* nvml = nullptr;
    try {
        nvml = starting.get();
    } catch (const Error& error) {
        if (hasDrivenGpu(snapshot.machine, GpuVendor::Nvidia, "nvidia")
            || snapshot.machine.software.contains("nvidia_driver")) {
            snapshot.notices.push_back(
                {NoticeKind::Unavailable,
                 fmt::format("NVML is unavailable ({}), so NVLinks and the GPUs' state are unknown.", error.what()),
                 {"NVML"}});
        }
        return;
    }
    addNvidiaGpus(snapshot, *nvml, root);
}

void finishDiscovery(Snapshot& snapshot)
{
    Machine& machine = snapshot.machine;
    markAmdModules(machine);
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (!gpu->index)
            machine.findNode(gpu->id)->facts.set(fact::numberAssumed, true, gpu->source);
        const auto iommu = gpu->facts.get(choice::iommuMode);
        if (iommu && machine.facts.get(choice::iommuMode) != IommuMode::Translating)
            machine.facts.set(choice::iommuMode, *iommu, sysfsSource());
    }
    canonicalise(snapshot);
}

} // namespace

Snapshot discoverLive(const DiscoveryOptions& options)
{
    // Starting NVML takes longer than all of sysfs, so the two overlap.
    std::future<const Nvml*> nvml;
    if (options.useNvml)
        nvml = std::async(std::launch::async, [] { return &Nvml::instance(); });

    Snapshot snapshot;
    Machine& machine = snapshot.machine;
    machine.origin = MachineOrigin::Live;
    machine.captured = timestampNow();
    const std::filesystem::path root = liveRoot();
    if (root != "/")
        snapshot.notices.push_back({NoticeKind::Assumed,
                                    fmt::format("Devices were read below {}, as LANEMAP_SYSROOT asks.", root.native()),
                                    sysfsSource()});
    const HostLayout host = liveHostLayout();
    readSysfs(machine, root, host.numaNodes.empty() ? sysfsHostLayout(root) : host);
    readProcessFacts(machine, root);

    if (options.useVerbs)
        queryVerbsDevices(snapshot);
    if (options.useNvml)
        addNvmlIfAny(snapshot, nvml, root);
    if (options.useRocmSmi && hasDrivenGpu(machine, GpuVendor::Amd, "amdgpu"))
        addRocmSmi(snapshot);
    if (options.readXgmiErrors)
        takeXgmiErrors(machine, root);
    if (!machine.nodesOf(NodeKind::Gpu).empty())
        readKernelEvents(snapshot, root);
    finishDiscovery(snapshot);
    return snapshot;
}

Snapshot discoverFolder(const std::filesystem::path& root)
{
    const std::filesystem::path whole = absolute(root / "").lexically_normal().parent_path();
    // People also name the copy of sys/ itself.
    const std::filesystem::path top
        = whole.filename() == "sys" && !isPresent(whole / "sys") ? whole.parent_path() : whole;
    if (!isPresent(top / "sys"))
        throw Error(fmt::format("{} is a folder, but holds no sys/", root.native()));

    Snapshot snapshot;
    Machine& machine = snapshot.machine;
    readSysfs(machine, top, sysfsHostLayout(top));
    if (machine.nodes().empty())
        throw Error(
            fmt::format("{} holds no CPUs, PCI devices, InfiniBand devices or KFD topology", (top / "sys").native()));
    if (machine.name.empty())
        machine.name = printable(top.filename().native());
    snapshot.notices.push_back(
        {NoticeKind::Read,
         fmt::format("sysfs: {}, {} and {}", countOf(machine.nodesOf(NodeKind::Gpu).size(), "GPU"),
                     countOf(machine.nodesOf(NodeKind::Hca).size(), "HCA"),
                     countOf(machine.nodesOf(NodeKind::Numa).size(), "NUMA node")),
         {"sysfs", printable(root.native())}});
    finishDiscovery(snapshot);
    return snapshot;
}

} // namespace lanemap
