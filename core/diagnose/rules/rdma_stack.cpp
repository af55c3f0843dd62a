// SPDX-License-Identifier: GPL-3.0-or-later
// The software that RDMA on GPU memory needs.
#include "diagnose/rules/rules.h"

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

} // namespace

void gpuDirect(Inquiry& inquiry)
{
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
        const DeviceModel* model = modelOf(*gpu);
        (model && (!model->gpuDirect || model->form == GpuForm::Consumer) ? excluded : capable).push_back(gpu->id);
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
