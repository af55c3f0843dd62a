// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/nvidia.h"

#include "discover/pci_graph.h"
#include "discover/peer_links.h"
#include "discover/sysfs.h"
#include "discover/system_facts.h"
#include "model/fabric_facts.h"
#include "model/files.h"
#include "model/gpu_facts.h"
#include "model/route.h"

#include <fmt/format.h>

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

namespace lanemap {
namespace {

const Source nvmlSource{"NVML"};

struct KnownGpu {
    const NvmlGpu* gpu;
    NodeId id;
};

NodeId packageAbove(const Machine& machine, const NodeId& gpu)
{
    if (const Node* package = ancestorOf(machine, gpu, NodeKind::Package))
        return package->id;
    return {};
}

/// Empty where the lane leads to a switch that is not yet a node, or to a GPU that is out of sight.
NodeId farEndOf(const Machine& machine, const NodeId& gpu, const NvLinkLane& lane)
{
    if (lane.farEnd == NvLinkLane::FarEnd::Cpu)
        return packageAbove(machine, gpu);
    const Node* far = lane.remote ? machine.findNode(*lane.remote) : nullptr;
    const bool toSwitch = lane.farEnd == NvLinkLane::FarEnd::Switch;
    if (far && far->id != gpu && (far->kind == NodeKind::NvSwitch || (far->kind == NodeKind::Gpu && !toSwitch)))
        return far->id;
    return {};
}

/// The GPUs that NVIDIA's driver holds and NVML has not numbered, by address.
std::vector<NodeId> unnumberedGpus(const Machine& machine)
{
    auto gpus = machine.nodesOf(NodeKind::Gpu);
    std::erase_if(gpus, [](const Node* gpu) { return gpu->index || gpu->facts.get(fact::driver) != "nvidia"; });
    std::ranges::sort(gpus, {}, &Node::pci);
    std::vector<NodeId> ids(gpus.size());
    std::ranges::transform(gpus, ids.begin(), &Node::id);
    return ids;
}

/// Adds the description to the node with that id, or as a new one.
NodeId absorb(Machine& machine, const NodeId& id, Node described)
{
    Node* node = machine.findNode(id);
    if (!node) {
        described.id = NodeId(fmt::format("nvml:{}", *described.index));
        return machine.addNode(std::move(described)).id;
    }
    node->index = described.index;
    if (!described.model.empty())
        node->model = described.model;
    if (!node->pciId)
        node->pciId = described.pciId;
    for (auto& [name, value] : described.facts.entries())
        node->facts.entries().insert_or_assign(name, std::move(value));
    return id;
}

/// NVML leaves out both the GPUs that this process may not use and those that the driver could not start. Opening
/// the device tells them apart.
void explainUnlisted(Node& gpu, const std::filesystem::path& root)
{
    const auto information
        = root / "proc/driver/nvidia/gpus" / toString(gpu.pci.value_or(PciAddress())) / "information";
    const auto minor = parseUnsigned(labelledValue(attribute(information), "Device Minor"));
    const auto file = root / fmt::format("dev/nvidia{}", minor.value_or(0));
    if (minor && !FileDescriptor(open(file.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY)) && errno == EIO)
        gpu.facts.set(fact::startFailure, errnoText(EIO), {"NVIDIA's driver"});
    else
        gpu.facts.set(fact::hidden, true, nvmlSource);
    gpu.facts.set(fact::numberAssumed, true, nvmlSource);
}

/// NVML gives no address for a GPU that it cannot open, but it numbers them all in the order of their addresses.
void placeUnopened(Snapshot& snapshot, const std::vector<const NvmlGpu*>& unopened, const std::filesystem::path& root)
{
    Machine& machine = snapshot.machine;
    const std::vector<NodeId> candidates = unnumberedGpus(machine);
    for (std::size_t at = 0; at < unopened.size(); ++at) {
        const Node described = unopened[at]->describe();
        if (candidates.size() == unopened.size())
            absorb(machine, candidates[at], described);
        else if (candidates.size() < unopened.size() - at)
            absorb(machine, {}, described);
        else if (unopened[at]->access() == NvmlGpu::Access::Lost)
            snapshot.notices.push_back(
                {NoticeKind::Incomplete,
                 fmt::format("NVML has lost its GPU {}, and does not say which card that is.", *described.index),
                 nvmlSource});
        if (unopened[at]->access() == NvmlGpu::Access::Failed)
            snapshot.notices.push_back(
                {NoticeKind::Incomplete, fmt::format("NVML could not open its GPU {}.", *described.index), nvmlSource});
    }
    for (const NodeId& id : unnumberedGpus(machine))
        explainUnlisted(*machine.findNode(id), root);
}

void addPcieLink(Machine& machine, const KnownGpu& known)
{
    Link& link = ensurePcieUplink(machine, known.id, nvmlSource);
    // With no port above it, the GPU was passed through, and only its own driver sees the real link.
    if (!link.port || !link.mode.known() || machine.facts.holds(fact::virtualMachine)) {
        if (const PcieMode mode = known.gpu->currentMode(); mode.known()) {
            const PcieMode ceiling = known.gpu->ceiling();
            link.mode = mode;
            link.maxA = ceiling;
            link.maxB = {known.gpu->ownMaxGeneration(), link.maxB.width};
            link.source = nvmlSource;
        }
    }
    if (const auto replays = known.gpu->pcieReplays())
        link.errors["pcie_replay"] = *replays;
}

void addNvLinks(Machine& machine, const KnownGpu& known)
{
    const NvLinkReport report = known.gpu->nvLinks();
    if (report.lanes.empty()) {
        // When none has trained, the driver may answer as it does for a GPU that has none.
        machine.findNode(known.id)->facts.set(fact::nvlinksShown, true, nvmlSource);
        return;
    }
    std::vector<int> inactive;
    std::map<NodeId, int> lanesTo;
    for (const NvLinkLane& lane : report.lanes) {
        if (!lane.active)
            inactive.push_back(static_cast<int>(lane.number));
        else if (const NodeId far = farEndOf(machine, known.id, lane); !far.empty())
            ++lanesTo[far];
        else if (lane.farEnd == NvLinkLane::FarEnd::Switch)
            ++lanesTo[ensureNvSwitch(machine, lane.remote, nvmlSource)];
    }
    bool switched = false;
    for (const auto& [far, count] : lanesTo) {
        switched = switched || machine.node(far).kind == NodeKind::NvSwitch;
        Link& link = ensurePeerLink(machine, LinkKind::NvLink, known.id, far, nvmlSource);
        link.count = std::min(link.count.value_or(count), count);
        link.mode.generation = report.generation;
        for (const auto& [name, errors] : nvLinkErrorsOf(machine, link, known.id, *known.gpu, report.lanes))
            link.errors[name] += errors;
    }
    Facts& facts = machine.findNode(known.id)->facts;
    facts.set(fact::nvlinksTotal, std::ssize(report.lanes), nvmlSource);
    facts.set(fact::nvlinksActive, std::ssize(report.lanes) - std::ssize(inactive), nvmlSource);
    if (!inactive.empty())
        facts.set(fact::nvlinksInactive, formatIndexList(inactive), nvmlSource);
    if (report.laneRate)
        facts.set(fact::nvlinkLaneRate, report.laneRate->gbPerSecond(), nvmlSource);
    if (const auto mode = known.gpu->nvLinkMode(report)) {
        facts.set(fact::nvlinkMode, mode->name, nvmlSource);
        if (mode->share)
            facts.set(fact::nvlinkShare, *mode->share, nvmlSource);
    }
    // A technician finds a GPU on a baseboard by this number.
    const bool onBaseboard = switched || contains(machine.node(known.id).model, "SXM");
    if (const auto number = onBaseboard ? known.gpu->moduleNumber() : std::nullopt)
        facts.set(fact::slot, fmt::format("module {}", *number), nvmlSource);
}

void addC2c(Machine& machine, const KnownGpu& known)
{
    const C2cReport report = known.gpu->c2c();
    const NodeId package = packageAbove(machine, known.id);
    if (report.total == 0 || package.empty())
        return;
    Link& link = ensurePeerLink(machine, LinkKind::C2c, package, known.id, nvmlSource);
    link.count = report.links;
    link.laneRate = report.laneRate;
    link.facts.set(fact::c2cLinksTotal, report.total, nvmlSource);
    link.errors = known.gpu->c2cErrors();
}

void addProcesses(Machine& machine, const KnownGpu& known, const std::filesystem::path& root)
{
    const auto pids = known.gpu->computeProcesses().value_or(std::vector<unsigned>());
    if (const auto users = describeOtherProcesses(root, pids); !users.empty())
        machine.findNode(known.id)->facts.set(fact::processes, join(users, ", "), nvmlSource);
}

void addPeerStatus(Machine& machine, const std::vector<KnownGpu>& gpus)
{
    for (const KnownGpu& from : gpus) {
        for (const KnownGpu& to : gpus) {
            const std::string status = &from == &to ? "" : from.gpu->peerStatus(*to.gpu);
            if (!status.empty())
                machine.pairs.push_back({from.id, to.id, "", status == "OK", status == "OK" ? "" : status, nvmlSource});
        }
    }
}

void addFabricManager(Machine& machine, const std::vector<KnownGpu>& gpus, const std::filesystem::path& root)
{
    std::optional<bool> running;
    for (const KnownGpu& known : gpus) {
        if (const auto joined = machine.node(known.id).facts.get(fact::fabricRegistered))
            running = running.value_or(false) || *joined;
    }
    // Where the switches are out of sight, so is the service that drives them.
    const auto switches = machine.nodesOf(NodeKind::NvSwitch);
    if (!running && !std::ranges::all_of(switches, &Node::inferred))
        running = processRuns(machine, root, "nv-fabricmanager");
    if (running)
        machine.facts.set(fact::fabricManagerRunning, *running, nvmlSource);
}

} // namespace

void addNvidiaGpus(Snapshot& snapshot, const Nvml& nvml, const std::filesystem::path& root)
{
    Machine& machine = snapshot.machine;
    for (const auto& [name, version] : nvml.versions())
        machine.software[name] = version;
    std::vector<KnownGpu> gpus;
    std::vector<const NvmlGpu*> unopened;
    for (const NvmlGpu& gpu : nvml.gpus()) {
        if (gpu.access() != NvmlGpu::Access::Granted) {
            unopened.push_back(&gpu);
            continue;
        }
        const Node* seen = gpu.address() ? machine.findNode(*gpu.address()) : nullptr;
        gpus.push_back(
            {&gpu, absorb(machine, seen && seen->kind == NodeKind::Gpu ? seen->id : NodeId(), gpu.describe())});
    }
    placeUnopened(snapshot, unopened, root);

    for (const KnownGpu& known : gpus)
        addPcieLink(machine, known);
    for (const KnownGpu& known : gpus) {
        addNvLinks(machine, known);
        addC2c(machine, known);
        addProcesses(machine, known, root);
    }
    addPeerStatus(machine, gpus);
    if (!machine.nodesOf(NodeKind::NvSwitch).empty())
        addFabricManager(machine, gpus, root);
}

NodeId nvLinkPeerOf(const Machine& machine, const NodeId& gpu, const NvLinkLane& lane)
{
    NodeId far = farEndOf(machine, gpu, lane);
    if (!far.empty() || lane.farEnd != NvLinkLane::FarEnd::Switch)
        return far;
    for (const Link* link : machine.linksOf(gpu)) {
        if (link->kind == LinkKind::NvLink && machine.node(link->otherEnd(gpu)).placeholder)
            return link->otherEnd(gpu);
    }
    return {};
}

ErrorCounters nvLinkErrorsOf(const Machine& machine, const Link& link, const NodeId& end, const NvmlGpu& gpu,
                             const std::vector<NvLinkLane>& lanes)
{
    ErrorCounters sum;
    for (const NvLinkLane& lane : lanes) {
        if (!lane.active || nvLinkPeerOf(machine, end, lane) != link.otherEnd(end))
            continue;
        for (const auto& [name, count] : gpu.nvLinkErrors(lane.number))
            sum[name] += count;
    }
    return sum;
}

} // namespace lanemap
