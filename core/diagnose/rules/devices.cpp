// SPDX-License-Identifier: GPL-3.0-or-later
// Devices that are gone, or have no driver.
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

void holdToCount(Inquiry& inquiry, std::optional<int> expected, std::size_t found, std::string_view what)
{
    if (!expected)
        return;
    ++inquiry.judgedStates;
    if (std::cmp_equal(found, *expected))
        return;
    const bool fewer = std::cmp_less(found, *expected);
    inquiry
        .report(Rule::DeviceCount, fewer ? Severity::Fault : Severity::Warning,
                fmt::format("{} found, where {} {} expected.", countOf(found, what), *expected,
                            *expected == 1 ? "is" : "are"))
        .next
        = {"See which differs from a snapshot of this machine, or of its twin, when it was well:",
           commandStep("lanemap diff good.json local")};
}

} // namespace

void lostGpus(Inquiry& inquiry)
{
    std::vector<NodeId> lost;
    std::vector<NodeId> unlikeTwins;
    std::vector<NodeId> driverless;
    std::vector<NodeId> forGuests;
    for (const Node* gpu : inquiry.gpus) {
        const std::string driver = gpu->facts.get(fact::driver).value_or("");
        const auto isDrivenTwin = [&](const Node* other) {
            return gpu->pciId && other->pciId == gpu->pciId && other->facts.holds(fact::driverBound);
        };
        if (gpu->facts.holds(fact::lost))
            lost.push_back(gpu->id);
        else if (driver.starts_with("vfio") || driver == "pci-stub")
            forGuests.push_back(gpu->id);
        else if (gpu->facts.get(fact::driverBound) == false)
            (std::ranges::any_of(inquiry.gpus, isDrivenTwin) ? unlikeTwins : driverless).push_back(gpu->id);
    }
    const std::string driverLog = commandStep("sudo dmesg | grep -E 'NVRM|amdgpu'");
    if (!lost.empty()) {
        inquiry
            .report(Rule::GpuLost, Severity::Fault,
                    fmt::format("{} {} fallen off the bus.", inquiry.names(lost), byNumber(lost, "has", "have")), lost)
            .next
            = {"Save the log, then cycle the power. If it recurs, check the GPU's power, cooling and seating.",
               driverLog};
    }
    if (!unlikeTwins.empty()) {
        inquiry
            .report(Rule::GpuNoDriver, Severity::Fault,
                    fmt::format("{} {} no driver, although other GPUs of the same model do.",
                                inquiry.names(unlikeTwins), byNumber(unlikeTwins, "has", "have")),
                    unlikeTwins)
            .next
            = {"See why the driver refused:", driverLog};
    }
    if (!driverless.empty()) {
        inquiry
            .report(Rule::GpuNoDriver, inquiry.isLive() ? Severity::Warning : Severity::Note,
                    fmt::format("{} {} no driver, so nothing can be measured there.", inquiry.names(driverless),
                                byNumber(driverless, "has", "have")),
                    driverless)
            .next
            = {"Install the vendor's driver, or see why it did not load:", driverLog};
    }
    if (!forGuests.empty()) {
        inquiry.report(Rule::GpuNoDriver, Severity::Note,
                       fmt::format("{} {} set aside for a virtual machine, and can be measured only from there.",
                                   inquiry.names(forGuests), byNumber(forGuests, "is", "are")),
                       forGuests);
    }
}

void deviceCounts(Inquiry& inquiry)
{
    const Policy& policy = inquiry.snapshot.policy;
    holdToCount(inquiry, policy.expectedGpus, inquiry.gpus.size(), "GPU");
    holdToCount(inquiry, policy.expectedHcas, inquiry.hcas.size(), "HCA");

    const Facts& facts = inquiry.machine.facts;
    const bool seesBus = facts.holds(fact::allDevicesListed);
    if (policy.expectedGpus || inquiry.isVirtual() || !(seesBus || facts.holds(fact::allGpusListed)))
        return;
    std::map<const DeviceModel*, int> modules;
    for (const Node* gpu : inquiry.gpus) {
        // One that its source does not name could be the eighth.
        if (gpu->model.empty() && !gpu->pciId)
            return;
        if (const DeviceModel* model = modelOf(*gpu); model && model->boardGpus >= 8)
            ++modules[model];
    }
    for (const auto& [model, count] : modules) {
        if (count + 1 != *model->boardGpus)
            continue;
        Finding& finding = inquiry.report(
            Rule::GpuMissing, seesBus ? Severity::Fault : Severity::Warning,
            fmt::format("Only {} GPUs show, where a board of {} carries {}.", count, model->name, *model->boardGpus));
        if (!seesBus)
            finding.evidence.emplace_back(
                "A container, a job's allocation or a paste that is cut off could hide one, too.");
        finding.next = {commandStep("sudo dmesg | grep -E 'NVRM|amdgpu|pciehp'"),
                        fmt::format("If {0} is right for this machine, say so with --expect gpus={0}.", count)};
    }
}

} // namespace lanemap::rules
