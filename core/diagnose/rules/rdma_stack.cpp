// SPDX-License-Identifier: GPL-3.0-or-later
// The software that RDMA on GPU memory needs.
#include "diagnose/rules/rdma_routes.h"
#include "diagnose/rules/rules.h"
#include "model/port_facts.h"

namespace lanemap::rules {
namespace {

/// Many servers have an RDMA-capable Ethernet card and never use it so. InfiniBand is there for nothing else.
bool usesInfiniBand(const Inquiry& inquiry)
{
    return std::ranges::any_of(inquiry.hcas, [](const Node* hca) {
        return std::ranges::any_of(hca->ports, [](const Port& port) {
            return port.state == PortState::Active && port.layer == LinkLayer::InfiniBand;
        });
    });
}

/// Verbs has registered dma-bufs since Linux 5.12, which RHEL 8 and 9 have by backport.
bool kernelLacksDmaBuf(const Machine& machine)
{
    const auto kernel = machine.software.find("kernel");
    return kernel != machine.software.end() && naturalLess(kernel->second, "5.12") && !contains(kernel->second, ".el8");
}

void reportNoGpuDirect(Inquiry& inquiry, const std::vector<NodeId>& gpus)
{
    const Facts& facts = inquiry.machine.facts;
    Finding& finding = inquiry.report(
        Rule::GpuDirect, usesInfiniBand(inquiry) ? Severity::Warning : Severity::Note,
        "GPUDirect RDMA cannot work: no peer-memory module is loaded, and dma-buf is not to be had.", gpus);
    if (facts.get(fact::openKernelModules) == false)
        finding.evidence.emplace_back(
            "dma-buf needs NVIDIA's open kernel modules, and the proprietary ones are loaded.");
    if (kernelLacksDmaBuf(inquiry.machine))
        finding.evidence.emplace_back("dma-buf needs Linux 5.12 or later.");
    if (facts.get(choice::rdmaStack) == RdmaStack::Distribution) {
        finding.evidence.emplace_back(
            "The distribution's RDMA stack usually lacks the interface that nvidia-peermem needs.");
        finding.next = {"Install NVIDIA's open kernel modules on Linux 5.12 or later, or else NVIDIA's OFED and then "
                        "the GPU driver again."};
    } else {
        finding.next = {commandStep("sudo modprobe nvidia-peermem")};
    }
}

bool offersGpuDirect(const Node& gpu)
{
    const DeviceModel* model = modelOf(gpu);
    return !model || (model->gpuDirect && model->form != GpuForm::Consumer);
}

/// True if any test has shown that an HCA cannot be given GPU memory.
bool reportRefusedRegistrations(Inquiry& inquiry)
{
    std::vector<const Measurement*> refused;
    std::vector<NodeId> gpus;
    bool wanted = usesInfiniBand(inquiry);
    bool amd = false;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (test.facts.get(choice::failureCause) != FailureCause::Registration)
            continue;
        const bool imported = test.origin == MeasurementOrigin::Imported;
        const auto legs = gpuLegsOf(inquiry, test);
        for (const Endpoint& leg : legs) {
            const Node& gpu = inquiry.machine.node(leg.node);
            amd = amd || gpu.vendor == GpuVendor::Amd;
            wanted = wanted || isOnBoard(formOf(gpu));
            if (imported || offersGpuDirect(gpu)) {
                gpus.push_back(gpu.id);
                appendOnce(refused, &test);
            }
        }
        if (imported)
            appendOnce(refused, &test);
        wanted = wanted || imported;
    }
    if (refused.empty())
        return false;
    const Measurement& first = *refused.front();
    const auto onHost = [&](FactKey<MemoryKind> end) { return first.facts.get(end) == MemoryKind::Host; };
    const bool hostMemory = gpus.empty() && onHost(choice::fromMemory) && onHost(choice::toMemory);
    Finding& finding = inquiry.report(hostMemory ? Rule::RdmaFailure : Rule::GpuDirect,
                                      wanted ? Severity::Warning : Severity::Note, "", gpus);
    for (const Measurement* test : refused)
        finding.measurements.push_back(test->id);
    finding.evidence = {asSentence(first.reason)};
    if (hostMemory) {
        finding.summary
            = "The HCA could not register host memory, which usually means that the memlock limit is too low.";
        finding.next = {commandStep("ulimit -l")};
        return false;
    }
    finding.summary = fmt::format(
        "GPUDirect RDMA does not work: the HCA could not register {}, which takes a peer-memory module or dma-buf.",
        gpus.empty() ? "GPU memory" : "the memory of " + inquiry.names(gpus));
    if (amd) {
        finding.next = {"dma-buf needs both of these in the kernel, and a path that it allows for peer traffic. "
                        "Otherwise install AMD's own driver with OFED.",
                        commandStep("grep -E 'PCI_P2PDMA|DMABUF_MOVE_NOTIFY' /boot/config-$(uname -r)")};
    } else {
        finding.next = {"Load the module, which needs NVIDIA's OFED. Or use dma-buf (perftest's --use_cuda_dmabuf), "
                        "which needs the open kernel modules and Linux 5.12.",
                        commandStep("sudo modprobe nvidia-peermem"),
                        "GeForce cards have neither. If it is loaded, see whether BAR1 has room for the buffer:",
                        commandStep("nvidia-smi -q -d MEMORY")};
    }
    return true;
}

/// Whoever runs MPI benchmarks on GPU memory has these two to choose, and tends to suspect them first.
void explainMpiStack(Inquiry& inquiry)
{
    const bool onGpus = std::ranges::any_of(inquiry.snapshot.measurements, [](const Measurement& test) {
        return test.test == TestKind::Mpi && (test.sweep || test.status != Status::Ok)
            && (test.facts.get(choice::fromMemory) == MemoryKind::Gpu
                || test.facts.get(choice::toMemory) == MemoryKind::Gpu);
    });
    if (!onGpus || std::ranges::count(inquiry.gpus, GpuVendor::Amd, &Node::vendor) > 0)
        return;
    inquiry.report(Rule::GdrCopy, Severity::Note,
                   "GDRCopy speeds only small messages from GPU memory, up to some KiB. GPUDirect RDMA works without "
                   "it, and large messages reach the same rate.");
    inquiry.report(Rule::GpuDirect, Severity::Note,
                   "The choice of OFED decides only whether an HCA can reach GPU memory: the peer-memory module needs "
                   "NVIDIA's OFED, and a distribution's own stack needs dma-buf. Without either, data is staged "
                   "through host memory; the link's rate and host-to-host runs are the same with both.");
}

void noteUntestedPaths(Inquiry& inquiry)
{
    std::vector<NodeId> hidden;
    for (const Node* hca : inquiry.hcas) {
        if (hca->facts.holds(fact::hidden))
            hidden.push_back(hca->id);
    }
    if (!hidden.empty())
        inquiry.leaveUnchecked("RDMA through " + inquiry.names(hidden) + ", which this process may not open",
                               "Run Lanemap on the host, or pass those devices of /dev/infiniband to the container.");
    const bool measured = std::ranges::any_of(inquiry.readings, [](const Reading& reading) {
        return reading.measurement->origin == MeasurementOrigin::Measured
            && reading.measurement->facts.get(choice::registration);
    });
    if (measured && inquiry.machine.facts.holds(fact::dataDirect))
        inquiry.leaveUnchecked("the HCAs' Data Direct path to the GPUs, which NCCL prefers: the RDMA rates here are "
                               "those of the ordinary path",
                               "Run perftest with --use_data_direct --use_cuda_dmabuf, and paste its output.");
}

} // namespace

void gpuDirect(Inquiry& inquiry)
{
    explainMpiStack(inquiry);
    noteUntestedPaths(inquiry);
    if (reportRefusedRegistrations(inquiry))
        return;
    const Facts& facts = inquiry.machine.facts;
    const bool anyAdapter = std::ranges::any_of(
        inquiry.hcas, [](const Node* hca) { return hasActivePort(*hca) && !isSoftwareAdapter(*hca); });
    const auto peerMemory = facts.get(fact::peerMemoryLoaded);
    if (!anyAdapter || !peerMemory)
        return;
    std::vector<NodeId> excluded;
    std::vector<NodeId> capable;
    bool dmaBuf = false;
    for (const Node* gpu : inquiry.gpus) {
        if (gpu->vendor != GpuVendor::Nvidia)
            continue;
        (offersGpuDirect(*gpu) ? capable : excluded).push_back(gpu->id);
        dmaBuf = dmaBuf || gpu->facts.get(fact::dmaBuf).value_or(facts.get(fact::openKernelModules) != false);
    }
    if (!excluded.empty())
        inquiry.report(
            Rule::GpuDirect, Severity::Note,
            fmt::format("The driver offers no GPUDirect RDMA on the model of {}, so RDMA goes through host memory.",
                        inquiry.names(excluded)),
            excluded);
    if (capable.empty())
        return;
    const bool proven = std::ranges::any_of(inquiry.readings, [](const Reading& reading) {
        return reading.measurement->facts.get(choice::registration).has_value();
    });
    if (!*peerMemory && !proven && (!dmaBuf || kernelLacksDmaBuf(inquiry.machine))) {
        reportNoGpuDirect(inquiry, capable);
    } else if (!*peerMemory) {
        inquiry.report(Rule::GpuDirect, Severity::Note,
                       "No peer-memory module is loaded, so GPUDirect RDMA works only for programs that use dma-buf, "
                       "as NCCL does from 2.13.",
                       capable);
    }
    if (facts.get(fact::gdrcopyLoaded) == false) {
        inquiry.report(Rule::GdrCopy, Severity::Note,
                       "GDRCopy is not loaded, which slows small MPI messages from GPU memory, but affects neither "
                       "GPUDirect RDMA nor large transfers.");
    }
}

void memlock(Inquiry& inquiry)
{
    std::vector<MeasurementId> failed;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (test.status == Status::Failed && test.facts.get(choice::failureCause) == FailureCause::Memlock)
            failed.push_back(test.id);
    }
    const auto limit = inquiry.machine.facts.get(fact::memlockBytes);
    const bool low
        = limit >= 0 && static_cast<double>(*limit) < inquiry.threshold(Threshold::MemlockMebibytes) * 1024 * 1024;
    if (failed.empty()
        && (!low || std::ranges::none_of(inquiry.hcas, [](const Node* hca) { return hasActivePort(*hca); })))
        return;
    const std::string size = limit >= 0 ? " of " + toString(Bytes{static_cast<std::uint64_t>(*limit)}) : "";
    const std::string effect
        = failed.empty() ? "is too low for RDMA jobs" : "stopped " + countOf(failed.size(), "RDMA test");
    Finding& finding
        = inquiry.report(Rule::Memlock, !failed.empty() || usesInfiniBand(inquiry) ? Severity::Warning : Severity::Note,
                         fmt::format("The memlock limit{} {}.", size, effect));
    finding.measurements = failed;
    finding.next = {"Set memlock to unlimited in /etc/security/limits.conf, LimitMEMLOCK=infinity for a service such "
                    "as slurmd, or --ulimit memlock=-1 for a container.",
                    commandStep("ulimit -l")};
    if (!failed.empty())
        inquiry.obstruct(finding.summary);
}

} // namespace lanemap::rules
