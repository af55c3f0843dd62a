// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/advice.h"

#include "diagnose/advice/gpu_choice.h"
#include "diagnose/advice/gpu_names.h"
#include "diagnose/advice/gres_conf.h"
#include "hardware/catalogue.h"
#include "measure/rdma/hca_choice.h"
#include "model/error.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

const Finding* faultOf(const Snapshot& snapshot, const NodeId& id)
{
    const auto found = std::ranges::find_if(snapshot.findings, [&](const Finding& finding) {
        return finding.severity == Severity::Fault && !finding.accepted
            && std::ranges::find(finding.affects, id) != finding.affects.end();
    });
    return found == snapshot.findings.end() ? nullptr : &*found;
}

/// Empty if a job can have the whole GPU.
std::string whyUnusable(const Node& gpu)
{
    if (gpu.facts.holds(fact::lost))
        return "lost";
    if (gpu.facts.get(fact::driverBound) == false)
        return "no driver";
    if (gpu.facts.holds(fact::hidden))
        return "hidden from this job";
    if (gpu.facts.holds(fact::mig))
        return "split by MIG";
    return gpu.facts.get(choice::computeMode) == ComputeMode::Prohibited ? "computing is prohibited" : "";
}

/// Sources without verbs names leave the HCAs numbered, and NCCL would not know such a name.
bool hasVerbsName(const NodeId& hca)
{
    const std::string name = toLower(hca.text());
    return !((name.starts_with("hca") || name.starts_with("nic")) && parseInt(name.substr(3)));
}

/// Those with a port up; of those, the ones without a fault, if there are any.
std::vector<NodeId> advisableHcas(const Snapshot& snapshot)
{
    std::vector<NodeId> up;
    std::vector<NodeId> healthy;
    for (const Node* hca : snapshot.machine.nodesOf(NodeKind::Hca)) {
        if (!mayCarryTraffic(*hca) || hca->facts.get(fact::driverBound) == false)
            continue;
        up.push_back(hca->id);
        if (!faultOf(snapshot, hca->id))
            healthy.push_back(hca->id);
    }
    return healthy.empty() ? up : healthy;
}

std::string numactlFor(const Machine& machine, const std::vector<GpuAdvice>& gpus)
{
    std::set<int> nodes;
    std::set<int> cpus;
    bool nodesKnown = true;
    bool cpusKnown = true;
    for (const GpuAdvice& gpu : gpus) {
        const Node* numa = machine.findNode(gpu.numa);
        // A node that was inferred from CPU lists has a made-up number.
        nodesKnown = nodesKnown && numa && numa->index && !numa->inferred;
        if (nodesKnown)
            nodes.insert(*numa->index);
        const std::vector<int> listed = parseIndexList(gpu.cpus);
        cpusKnown = cpusKnown && !listed.empty();
        cpus.insert(listed.begin(), listed.end());
    }
    if (nodesKnown)
        return fmt::format("numactl --cpunodebind={0} --membind={0}", formatIndexList({nodes.begin(), nodes.end()}));
    return cpusKnown ? fmt::format("numactl --physcpubind={} --localalloc", formatIndexList({cpus.begin(), cpus.end()}))
                     : "";
}

/// By UUID where all are known, since the runtimes number GPUs in their own order.
void nameGpus(JobAdvice& job, const Machine& machine, GpuVendor vendor, const char* variable)
{
    std::vector<std::string> names;
    std::vector<std::string> numbers;
    bool allByUuid = true;
    for (const NodeId& id : job.gpus) {
        const Node& gpu = machine.node(id);
        if (gpu.vendor.value_or(GpuVendor::Nvidia) != vendor)
            continue;
        const RuntimeName name = runtimeNameOf(machine, gpu);
        names.push_back(name.text);
        numbers.push_back(std::to_string(toolNumberOf(machine, gpu)));
        allByUuid = allByUuid && name.isUuid;
    }
    if (names.empty())
        return;
    // ROCm takes numbers and UUIDs mixed, and CUDA does not.
    const bool cudaNumbers = vendor == GpuVendor::Nvidia && !allByUuid;
    job.environment[variable] = join(cudaNumbers ? numbers : names, ",");
    if (cudaNumbers)
        job.environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

/// NCCL reaches AWS's EFA and HPE's Slingshot through a plug-in, which ignores NCCL_IB_HCA and picks for itself.
bool needsNcclPlugin(const Node& hca)
{
    const DeviceModel* model = modelOf(hca);
    const std::string name = model ? model->name : hca.model;
    return contains(name, "Elastic Fabric") || contains(name, "Slingshot")
        || (!hca.ports.empty() && hca.ports.front().layer == LinkLayer::Other);
}

/// "mlx5_0:1" for each port that is up, or the bare name where that is not known.
std::vector<std::string> ncclPortsOf(const Node& hca)
{
    std::vector<std::string> names;
    const auto first = std::ranges::find(hca.ports, PortState::Active, &Port::state);
    for (const Port& port : hca.ports) {
        // NCCL cannot mix InfiniBand and Ethernet.
        if (port.state == PortState::Active && port.layer == first->layer)
            names.push_back(fmt::format("{}:{}", hca.id.text(), port.number));
    }
    return names.empty() ? std::vector{hca.id.text()} : names;
}

JobAdvice jobOn(const Machine& machine, const std::vector<GpuAdvice>& gpus)
{
    JobAdvice job{.numactl = numactlFor(machine, gpus)};
    std::set<NodeId> hcas;
    for (const GpuAdvice& gpu : gpus) {
        job.gpus.push_back(gpu.gpu);
        hcas.insert(gpu.hcas.begin(), gpu.hcas.end());
    }
    job.reason = describeGroup(machine, job.gpus);
    nameGpus(job, machine, GpuVendor::Nvidia, "CUDA_VISIBLE_DEVICES");
    nameGpus(job, machine, GpuVendor::Amd, "ROCR_VISIBLE_DEVICES");

    std::vector<std::string> ports;
    for (const NodeId& hca : hcas) {
        if (!needsNcclPlugin(machine.node(hca)))
            std::ranges::copy(ncclPortsOf(machine.node(hca)), std::back_inserter(ports));
    }
    // Without the = each name is a prefix, and mlx5_1 takes in mlx5_10.
    if (!ports.empty() && std::ranges::all_of(hcas, hasVerbsName))
        job.environment["NCCL_IB_HCA"] = "=" + join(ports, ",");
    return job;
}

GpuAdvice adviseOnGpu(const Snapshot& snapshot, const Node& gpu, const std::vector<NodeId>& hcas)
{
    const Machine& machine = snapshot.machine;
    const NodeId hca = hcas.empty() ? NodeId() : hcas.front();
    GpuAdvice advice{.gpu = gpu.id, .cpus = gpu.cpus, .numa = nearestNuma(machine, gpu.id), .hca = hca, .hcas = hcas};
    if (const Node* numa = machine.findNode(advice.numa); numa && advice.cpus.empty())
        advice.cpus = numa->cpus;
    if (!hca.empty())
        advice.hcaDistance = pcieClass(machine, gpu.id, hca);
    advice.remark = whyUnusable(gpu);
    if (const Finding* fault = faultOf(snapshot, gpu.id); fault && advice.remark.empty())
        advice.remark = "has a fault: " + fault->rule;
    if (const auto users = gpu.facts.get(fact::processes); users && advice.remark.empty())
        advice.remark = "in use by " + *users;
    return advice;
}

void addCaveats(Advice& advice, const Machine& machine, const std::vector<GpuAdvice>& chosen)
{
    const auto note = [&](const std::function<bool(const GpuAdvice&)>& applies, std::string_view text) {
        std::vector<NodeId> gpus;
        for (const GpuAdvice& gpu : chosen) {
            if (applies(gpu))
                gpus.push_back(gpu.gpu);
        }
        if (!gpus.empty())
            advice.caveats.push_back(fmt::format(fmt::runtime(text), displayNames(machine, gpus)));
    };
    note([](const GpuAdvice& gpu) { return !gpu.remark.empty(); }, "The job includes {}, despite the remarks above.");
    note([](const GpuAdvice& gpu) { return gpu.numa.empty() && gpu.cpus.empty(); },
         "The CPUs nearest to {} are not known, so no binding is given.");
    note([](const GpuAdvice& gpu) { return gpu.hcaDistance == PathClass::Node || gpu.hcaDistance == PathClass::Sys; },
         "No usable HCA shares a root complex with {}, so GPUDirect RDMA will be slow there, or off.");
    note([](const GpuAdvice& gpu) { return !gpu.hca.empty() && gpu.hcaDistance == PathClass::Unknown; },
         "How far the HCAs are from {} is not known, so their choice is only a guess.");
    const auto byPlugin
        = [&](const GpuAdvice& gpu) { return !gpu.hca.empty() && needsNcclPlugin(machine.node(gpu.hca)); };
    note(byPlugin,
         "NCCL_IB_HCA is left out: NCCL reaches the adapters of {} through the aws-ofi-nccl plug-in, which must be "
         "installed, and takes the nearest by itself.");
    note([&](const GpuAdvice& gpu) { return !gpu.hca.empty() && !hasVerbsName(gpu.hca) && !byPlugin(gpu); },
         "NCCL_IB_HCA is left out: this source does not name the HCAs of {}.");

    note([&](const GpuAdvice& gpu) { return machine.node(gpu.gpu).facts.get(fact::partitions) > 1; },
         "A job sees each partition of {} as a GPU of its own, and is given all of them.");
    note([&](const GpuAdvice& gpu) { return !runtimeNameOf(machine, machine.node(gpu.gpu)).certain; },
         "No UUID is known for {}, and the runtime may number GPUs otherwise: compare their PCI addresses "
         "with those of nvidia-smi or rocminfo.");
    if (machine.facts.holds(fact::virtualMachine))
        advice.caveats.emplace_back("This is a virtual machine, whose topology may not be its host's.");
}

} // namespace

Advice advise(const Snapshot& snapshot, std::optional<int> gpuCount)
{
    const Machine& machine = snapshot.machine;
    std::vector<const Node*> usable = machine.nodesOf(NodeKind::Gpu);
    std::erase_if(usable, [](const Node* gpu) { return !whyUnusable(*gpu).empty(); });
    if (gpuCount && *gpuCount < 1)
        throw Error("a job needs at least one GPU");
    const std::size_t count = gpuCount ? static_cast<std::size_t>(*gpuCount) : usable.size();
    if (count > usable.size())
        throw Error(fmt::format("a job of {} does not fit: this machine has {}", countOf(count, "GPU"),
                                countOf(usable.size(), "usable GPU")));

    std::vector<NodeId> ids;
    for (const Node* gpu : usable)
        ids.push_back(gpu->id);
    auto hcasOf = shareHcas(machine, ids, advisableHcas(snapshot));
    Advice advice{.usableGpus = usable.size()};
    std::vector<GpuCandidate> candidates;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
        advice.gpus.push_back(adviseOnGpu(snapshot, *gpu, hcasOf[gpu->id]));
    for (const Node* gpu : usable) {
        candidates.push_back({gpu->id, hcasOf[gpu->id].empty() ? NodeId() : hcasOf[gpu->id].front(),
                              faultOf(snapshot, gpu->id) != nullptr, gpu->facts.get(fact::processes).has_value()});
    }
    if (candidates.empty())
        return advice;

    std::vector<GpuAdvice> chosen;
    for (const NodeId& gpu : chooseGpus(machine, candidates, count)) {
        chosen.push_back(*std::ranges::find(advice.gpus, gpu, &GpuAdvice::gpu));
        advice.perGpu.push_back(jobOn(machine, {chosen.back()}));
    }
    advice.job = jobOn(machine, chosen);
    addCaveats(advice, machine, chosen);
    addGresConf(advice, machine, usable);
    return advice;
}

} // namespace lanemap
