// SPDX-License-Identifier: GPL-3.0-or-later
// What slows or stops a GPU and is no link. It runs before the locator, so that no link is blamed for these.
#include "diagnose/rules/gpu_holders.h"
#include "model/gpu_facts.h"
#include "model/tool_facts.h"

namespace lanemap::rules {
namespace {

std::string queryStep(const Inquiry& inquiry, const GpuHolders& holders, std::string_view sections)
{
    const Node* only = holders.gpus.size() == 1 ? &inquiry.machine.node(holders.gpus.front()) : nullptr;
    if (!holders.gpus.empty() && inquiry.machine.node(holders.gpus.front()).vendor == GpuVendor::Amd)
        return commandStep("amd-smi metric --ecc-blocks --power --temperature");
    return commandStep(fmt::format("nvidia-smi -q -d {}{}", sections, only ? smiSelector(*only) : ""));
}

std::vector<std::string> resetSteps()
{
    return {"Drain its jobs and reset it; where that is refused, reboot. The kernel's log has the cause:",
            commandStep("sudo dmesg | grep -E 'Xid|NVRM|amdgpu'")};
}

/// "GPU2: 14." for each that has the fact.
template <class T> void listValues(const Inquiry& inquiry, Finding& finding, FactKey<T> key, std::string_view what)
{
    constexpr std::size_t mostListed = 8;
    const auto add = [&](const std::string& owner, const Facts& facts) {
        if (const auto value = facts.get(key); value && finding.evidence.size() < mostListed)
            finding.evidence.push_back(fmt::format("{}: {}{}.", owner, *value, what));
    };
    for (const NodeId& id : finding.affects)
        add(inquiry.name(id), inquiry.machine.node(id).facts);
    if (finding.affects.empty())
        add("That GPU", inquiry.machine.facts);
}

void reportUnanswering(Inquiry& inquiry)
{
    // Where the driver names a recovery, lostGpus() has reported that.
    const auto mustReset
        = [](const Facts& facts) { return facts.holds(fact::needsReset) || facts.get(fact::recoveryAction); };
    if (const GpuHolders stuck = gpusWhere(inquiry, fact::needsReset, [](const Facts& facts) {
            return facts.holds(fact::needsReset) && !facts.get(fact::recoveryAction);
        }))
        stuck.report(inquiry, Rule::GpuReset, Severity::Fault, "needs", "need", "a reset, the driver says").next
            = resetSteps();
    if (const GpuHolders silent = gpusWhere(inquiry, fact::notAnswering, [&](const Facts& facts) {
            return facts.holds(fact::notAnswering) && !mustReset(facts);
        })) {
        Finding& finding = silent.report(inquiry, Rule::GpuReset, Severity::Fault, "does", "do",
                                         "not answer the driver: nvidia-smi shows errors in place of the readings");
        listValues(inquiry, finding, fact::failedQueries, "");
        finding.next = resetSteps();
    }
    if (const GpuHolders doubtful = gpusWhere(inquiry, fact::failedQueries, [&](const Facts& facts) {
            return facts.get(fact::failedQueries) && !facts.holds(fact::notAnswering) && !mustReset(facts);
        })) {
        const Facts& first
            = doubtful.gpus.empty() ? inquiry.machine.facts : inquiry.machine.node(doubtful.gpus.front()).facts;
        Finding& finding
            = doubtful.report(inquiry, Rule::GpuReset, Severity::Note, "answers", "answer",
                              fmt::format("with an error for {}, which can be a passing fault or a broken sensor",
                                          first.get(fact::failedQueries).value_or("")));
        if (doubtful.gpus.size() > 1)
            listValues(inquiry, finding, fact::failedQueries, "");
        finding.next = {"Read it again. If the error stays, see what the kernel logged:", resetSteps().back()};
        inquiry.obstruct(finding.summary);
    }
}

void reportMemory(Inquiry& inquiry)
{
    const auto wornOut
        = [](const Facts& facts) { return facts.holds(fact::remapFailed) || facts.holds(fact::sramWornOut); };
    const std::string replace
        = "Take it out of service. After the vendor's field diagnostic, this qualifies it for replacement.";
    if (const GpuHolders failed = gpusWith(inquiry, fact::remapFailed))
        failed
            .report(inquiry, Rule::RowRemap, Severity::Fault, "has", "have",
                    "bad memory that row remapping failed to replace")
            .next = {replace, queryStep(inquiry, failed, "ROW_REMAPPER,ECC")};
    if (const GpuHolders worn = gpusWith(inquiry, fact::sramWornOut))
        worn.report(inquiry, Rule::GpuMemoryErrors, Severity::Fault, "has", "have",
                    "passed the vendor's limit for uncorrectable SRAM errors")
            .next = {replace, queryStep(inquiry, worn, "ECC")};
    if (const GpuHolders erring = gpusWhere(inquiry, fact::uncorrectableErrors, [](const Facts& facts) {
            return facts.get(fact::uncorrectableErrors) > 0;
        })) {
        Finding& finding = erring.report(inquiry, Rule::GpuMemoryErrors, Severity::Warning, "has", "have",
                                         "had uncorrectable ECC errors since the driver loaded");
        listValues(inquiry, finding, fact::uncorrectableErrors, "");
        finding.next = {"Drain and reset it, which retires the bad memory. If errors return, it is for the vendor.",
                        queryStep(inquiry, erring, "ECC,ROW_REMAPPER")};
    }
    if (const GpuHolders pending = gpusWhere(inquiry, fact::remapPending, [&](const Facts& facts) {
            return facts.holds(fact::remapPending) && !wornOut(facts);
        }))
        pending
            .report(inquiry, Rule::RowRemap, Severity::Warning, "has", "have",
                    "bad memory that stays in use until a reset lets it be remapped")
            .next = {resetSteps().front(), resetSteps().back()};
    if (const GpuHolders mended = gpusWhere(inquiry, fact::lifetimeUncorrectableErrors, [&](const Facts& facts) {
            return (facts.get(fact::lifetimeUncorrectableErrors) > 0 || facts.get(fact::remappedRows) > 0)
                && !wornOut(facts) && !facts.holds(fact::remapPending) && !(facts.get(fact::uncorrectableErrors) > 0);
        })) {
        Finding& finding
            = mended.report(inquiry, Rule::GpuMemoryErrors, Severity::Note, "has", "have",
                            "had uncorrectable memory errors at some time; none is shown as recent or pending");
        listValues(inquiry, finding, fact::lifetimeUncorrectableErrors, " in its life");
        listValues(inquiry, finding, fact::remappedRows, " of its rows remapped");
    }
    if (const GpuHolders corrupt = gpusWith(inquiry, fact::infoRomCorrupt))
        corrupt
            .report(inquiry, Rule::GpuMemoryErrors, Severity::Warning, "has", "have",
                    "a corrupt infoROM, which is no link's fault but loses the record of bad memory")
            .next = {"Reboot, and if it stays corrupt ask the vendor."};
}

/// A watch reads the flags only once, so it cannot say that they still stand.
Finding& reportSlowdown(Inquiry& inquiry, const GpuHolders& slowed, std::string_view cause)
{
    if (!inquiry.snapshot.watched)
        return slowed.report(inquiry, Rule::GpuThrottled, Severity::Warning, "is", "are",
                             fmt::format("throttled by {}", cause));
    Finding& finding = slowed.report(inquiry, Rule::GpuThrottled, Severity::Warning, "was", "were",
                                     fmt::format("throttled as the watch began, by {}", cause));
    finding.evidence.emplace_back("The driver was asked once, so it may have lasted only a moment.");
    return finding;
}

void reportSlowdowns(Inquiry& inquiry)
{
    // Some drivers raise the software's thermal flag on a GPU that is idle and cool.
    const auto hot = [](const Facts& facts) {
        constexpr int plainlyCool = 60;
        return facts.holds(fact::thermalSlowdown)
            && (facts.holds(fact::hardwareSlowdown)
                || facts.get(fact::temperature).value_or(plainlyCool) >= plainlyCool);
    };
    if (const GpuHolders heated = gpusWhere(inquiry, fact::thermalSlowdown, hot)) {
        Finding& finding = reportSlowdown(inquiry, heated, "heat");
        listValues(inquiry, finding, fact::temperature, " °C");
        finding.next
            = {"Check the airflow, the fans and the heat sink.", queryStep(inquiry, heated, "TEMPERATURE,PERFORMANCE")};
    }
    if (const GpuHolders braked = gpusWith(inquiry, fact::powerBrake))
        reportSlowdown(inquiry, braked, "the power brake, which the server's power supply pulls").next
            = {"Check the power supplies and their feeds, and the BMC's log.",
               queryStep(inquiry, braked, "POWER,PERFORMANCE")};
    if (const GpuHolders slowed = gpusWhere(inquiry, fact::hardwareSlowdown, [](const Facts& facts) {
            return facts.holds(fact::hardwareSlowdown) && !facts.holds(fact::thermalSlowdown)
                && !facts.holds(fact::powerBrake);
        }))
        reportSlowdown(inquiry, slowed, "the hardware, against heat or a surge of power").next
            = {"It also shows for a moment when clocks change, so read it again:",
               queryStep(inquiry, slowed, "PERFORMANCE")};
}

void reportPowerCaps(Inquiry& inquiry)
{
    // Sites trim a few percent to fit a rack's feed, which no benchmark notices.
    constexpr double noticeable = 0.9;
    GpuHolders odd;
    GpuHolders lowered;
    for (const Node* gpu : inquiry.gpus) {
        const auto limit = gpu->facts.get(fact::powerLimit);
        if (!limit)
            continue;
        const bool belowTwins = std::ranges::any_of(inquiry.gpus, [&](const Node* twin) {
            return !gpu->model.empty() && twin->model == gpu->model
                && twin->facts.get(fact::powerLimit) > *limit / noticeable;
        });
        if (gpu->facts.get(fact::defaultPowerLimit) > *limit / noticeable)
            (belowTwins && gpu->facts.holds(fact::powerCapped) ? odd : lowered).add(*gpu, fact::powerLimit.name);
        else if (belowTwins && !gpu->facts.get(fact::defaultPowerLimit) && formOf(*gpu) == GpuForm::Module)
            lowered.add(*gpu, fact::powerLimit.name);
    }
    for (const auto& [holders, severity, words] :
         {std::tuple(&odd, Severity::Warning, "held back by a power limit below the default and below other GPUs'"),
          std::tuple(&lowered, Severity::Note, "set to a lowered power limit, which slows computing under load")}) {
        if (!*holders)
            continue;
        Finding& finding = holders->report(inquiry, Rule::GpuThrottled, severity, "is", "are", words);
        listValues(inquiry, finding, fact::powerLimit, " W");
        finding.next = {"If that is not meant, raise it with nvidia-smi's -pl.", queryStep(inquiry, *holders, "POWER")};
    }
}

} // namespace

void gpuHealth(Inquiry& inquiry)
{
    const std::size_t before = inquiry.findings.size();
    reportUnanswering(inquiry);
    reportMemory(inquiry);
    reportSlowdowns(inquiry);
    reportPowerCaps(inquiry);
    toolVerdicts(inquiry);
    const bool allAnswer = !inquiry.gpus.empty() && std::ranges::all_of(inquiry.gpus, [](const Node* gpu) {
        return gpu->facts.get(fact::temperature).has_value();
    });
    const bool anyLinkRead
        = std::ranges::any_of(inquiry.machine.links(), [](const Link& link) { return link.mode.width || link.count; });
    if (allAnswer && !anyLinkRead && inquiry.readings.empty() && inquiry.findings.size() == before
        && inquiry.clue.empty())
        inquiry.clue = fmt::format("{} the driver with no sign of trouble, but nothing here shows how the links run.",
                                   inquiry.gpus.size() == 1 ? "The GPU answers"
                                                            : fmt::format("The {} GPUs answer", inquiry.gpus.size()));
}

} // namespace lanemap::rules
