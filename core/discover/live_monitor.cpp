// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/live_monitor.h"

#include "discover/infiniband.h"
#include "discover/kfd.h"
#include "discover/nvidia.h"
#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "discover/system_facts.h"
#include "hardware/catalogue.h"
#include "model/error.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace lanemap {
namespace {

/// Less than the smallest CUDA context, and more than a driver takes when it only starts.
constexpr Bytes memoryOfAJob = mebibytes(64);

/// Utilisation alone proves nothing: it lingers for a second after a job, and a job cannot run without memory.
std::optional<std::string> describeUnlistedUser(const Node& gpu, const GpuUse& use, bool servicesHoldMemory)
{
    // A superchip's memory is the kernel's to manage, and may hold its caches.
    const DeviceModel* model = modelOf(gpu);
    const bool ofJobs = use.memoryIsOfJobs && !servicesHoldMemory && !(model && model->form == GpuForm::Superchip);
    if ((use.memory && *use.memory < memoryOfAJob) || (!ofJobs && !(use.utilisation > 0U)))
        return std::nullopt;
    std::vector<std::string> signs;
    if (use.memory)
        signs.push_back(fmt::format("{} MiB in use", use.memory->count / mebibytes(1).count));
    if (use.utilisation)
        signs.push_back(fmt::format("{}% busy", *use.utilisation));
    return fmt::format("a process that cannot be seen from here ({})", join(signs, ", "));
}

} // namespace

struct LiveMonitor::State {
    const Machine& machine;
    std::filesystem::path root = liveRoot();
    std::map<NodeId, const NvmlGpu*> nvidia;
    KfdTopology amd;

    std::mutex mutex; ///< guards what follows
    std::map<NodeId, std::vector<NvLinkLane>> lanes;
    std::map<NodeId, std::vector<unsigned>> knownOthers;
    /// Once this process has a context on a GPU, its own memory and work would count, so the last answer stands.
    std::map<NodeId, std::vector<std::string>> silentUsers;

    const NvmlGpu* nvidiaGpu(const NodeId& id) const
    {
        const auto found = nvidia.find(id);
        return found == nvidia.end() ? nullptr : found->second;
    }

    const std::vector<NvLinkLane>& lanesOf(const NodeId& id)
    {
        const std::scoped_lock lock(mutex);
        if (!lanes.contains(id))
            lanes[id] = nvidiaGpu(id)->nvLinks().lanes;
        return lanes[id];
    }

    /// The folder of the function at the lower end of a PCIe link. Empty if there is none.
    std::filesystem::path lowerEnd(const Link& link) const
    {
        const Node& device = machine.node(link.b);
        if (link.kind != LinkKind::Pcie || !device.pci || device.kind == NodeKind::HostBridge)
            return {};
        const auto folder = pciFolder(root, *device.pci);
        return link.facts.holds(fact::cardBridge) ? folder / ".." / ".." : folder;
    }

    /// Takes this process out of the list, where in a container it may stand under the host's number.
    void removeSelf(const NodeId& gpu, std::vector<unsigned>& pids, bool underOtherNumber)
    {
        const std::scoped_lock lock(mutex);
        std::vector<unsigned>& others = knownOthers[gpu];
        if (std::erase(pids, static_cast<unsigned>(getpid())) == 0 && underOtherNumber) {
            const auto self
                = std::ranges::find_if(pids, [&](unsigned pid) { return std::ranges::count(others, pid) == 0; });
            if (self != pids.end())
                pids.erase(self);
        }
        others = pids;
    }

    /// Those whom the process list does not give away: services at work, and jobs in other containers.
    std::vector<std::string> silentUsersOf(const Node& node, const NvmlGpu& gpu, const std::vector<unsigned>& services,
                                           bool listMayLack, bool holdsContext)
    {
        const std::scoped_lock lock(mutex);
        std::vector<std::string>& users = silentUsers[node.id];
        if (holdsContext)
            return users;
        users.clear();
        if (services.empty() && !listMayLack)
            return users;
        const GpuUse use = gpu.use();
        if (!services.empty() && use.utilisation != 0U)
            users = describeOtherProcesses(root, services);
        else if (const auto unlisted = listMayLack ? describeUnlistedUser(node, use, !services.empty()) : std::nullopt)
            users.push_back(*unlisted);
        return users;
    }

    ErrorCounters errorsOf(const Link& link)
    {
        ErrorCounters sum;
        const auto add = [&sum](const ErrorCounters& more) {
            for (const auto& [name, count] : more)
                sum[name] += count;
        };
        for (const NodeId& end : {link.a, link.b}) {
            if (const NvmlGpu* gpu = nvidiaGpu(end); gpu && link.kind == LinkKind::NvLink)
                add(nvLinkErrorsOf(machine, link, end, *gpu, lanesOf(end)));
        }
        if (const NvmlGpu* gpu = nvidiaGpu(link.b); gpu && link.kind == LinkKind::C2c)
            return gpu->c2cErrors();
        if (link.kind != LinkKind::Pcie)
            return sum;
        if (const auto folder = lowerEnd(link); !folder.empty())
            add(aerCounters(folder));
        if (link.port)
            add(aerCounters(pciFolder(root, *link.port)));
        const NvmlGpu* gpu = nvidiaGpu(link.b);
        if (const auto replays = gpu ? gpu->pcieReplays() : std::nullopt)
            sum["pcie_replay"] = *replays;
        return sum;
    }
};

LiveMonitor::LiveMonitor(const Machine& machine) : m_state(new State{machine})
{
    for (const Node* node : machine.nodesOf(NodeKind::Gpu)) {
        if (node->vendor == GpuVendor::Amd && m_state->amd.empty())
            m_state->amd = readKfdTopology(m_state->root);
        // A GPU without NVML's number was discovered without NVML, perhaps because it crashes.
        if (node->vendor != GpuVendor::Nvidia || !node->index)
            continue;
        try {
            for (const NvmlGpu& gpu : Nvml::instance().gpus()) {
                if (gpu.access() == NvmlGpu::Access::Granted && gpu.address() == node->pci)
                    m_state->nvidia[node->id] = &gpu;
            }
        } catch (const Error&) {
            continue; // sysfs still gives links and their errors
        }
    }
}

LiveMonitor::~LiveMonitor() = default;

std::vector<std::string> LiveMonitor::otherUsers(const NodeId& gpu, bool holdsContext) const
{
    const Node* node = m_state->machine.findNode(gpu);
    const NvmlGpu* nvidia = m_state->nvidiaGpu(gpu);
    const bool container = m_state->machine.facts.holds(fact::container);
    std::optional<std::vector<unsigned>> listed;
    if (nvidia)
        listed = nvidia->computeProcesses();
    else if (const KfdGpu* amd = amdGpu(gpu))
        listed = kfdProcesses(m_state->root, *amd);
    std::vector<unsigned> pids;
    std::vector<unsigned> services;
    for (const unsigned pid : listed.value_or(std::vector<unsigned>()))
        (nvidia && isIdleGpuService(m_state->root, pid) ? services : pids).push_back(pid);
    m_state->removeSelf(gpu, pids, holdsContext && container);
    if (!pids.empty() || !nvidia)
        return describeOtherProcesses(m_state->root, pids);
    return m_state->silentUsersOf(*node, *nvidia, services, container || !listed, holdsContext);
}

std::optional<Bytes> LiveMonitor::trafficOf(const NodeId& hca) const
{
    return hcaTraffic(m_state->root, hca);
}

const NvmlGpu* LiveMonitor::nvidiaGpu(const NodeId& gpu) const
{
    return m_state->nvidiaGpu(gpu);
}

const KfdGpu* LiveMonitor::amdGpu(const NodeId& gpu) const
{
    const Node* node = m_state->machine.findNode(gpu);
    return node && node->pci && m_state->amd.contains(*node->pci) ? &m_state->amd.at(*node->pci) : nullptr;
}

PcieMode LiveMonitor::modeOf(const Link& link) const
{
    const auto folder = m_state->lowerEnd(link);
    if (folder.empty())
        return {};
    // The same source as in discovery, so that a difference means a change.
    const NvmlGpu* gpu = m_state->nvidiaGpu(link.b);
    return gpu && link.source.reader == "NVML" ? gpu->currentMode() : currentMode(folder);
}

ErrorCounters LiveMonitor::errorsOf(const Link& link) const
{
    return m_state->errorsOf(link);
}

std::map<LinkId, PcieMode> LiveMonitor::linkModes(const Route& route) const
{
    std::map<LinkId, PcieMode> modes;
    for (const Hop& hop : route.hops) {
        if (const PcieMode mode = modeOf(*hop.link); mode.known())
            modes[hop.link->id] = mode;
    }
    return modes;
}

std::map<std::string, ErrorCounters> LiveMonitor::errorCounters(const Route& route) const
{
    std::map<std::string, ErrorCounters> counters;
    for (const Hop& hop : route.hops) {
        counters[hop.link->id.text()] = m_state->errorsOf(*hop.link);
        if (m_state->machine.node(hop.link->b).kind == NodeKind::Hca)
            counters[hop.link->b.text()] = hcaErrors(m_state->root, hop.link->b);
    }
    std::erase_if(counters, [](const auto& entry) { return entry.second.empty(); });
    return counters;
}

} // namespace lanemap
