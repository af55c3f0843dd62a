// SPDX-License-Identifier: GPL-3.0-or-later
// Devices that are gone, have no driver, or cannot be used as they are.
#include "diagnose/rules/rules.h"
#include "model/fabric_facts.h"
#include "model/gpu_facts.h"

namespace lanemap::rules {
namespace {

/// How much of a machine's devices its sources would have shown.
enum class DeviceView {
    Some,   ///< only those that a benchmark or a log names
    ByTool, ///< all that the vendor's tool could see, from which a container or a job hides some
    Bus,
};

DeviceView viewOfGpus(const Inquiry& inquiry)
{
    const Facts& facts = inquiry.machine.facts;
    const bool addressed = std::ranges::all_of(inquiry.gpus, [](const Node* gpu) { return gpu->pci.has_value(); });
    if (facts.holds(fact::allDevicesListed))
        return addressed ? DeviceView::Bus : DeviceView::ByTool;
    const bool listed = facts.holds(fact::allGpusListed) || inquiry.machine.origin != MachineOrigin::Imported;
    return listed ? DeviceView::ByTool : DeviceView::Some;
}

/// `listed` says that a source set out to list these devices.
void holdToCount(Inquiry& inquiry, std::optional<int> expected, std::size_t found, bool listed, std::string_view what,
                 std::string_view lister)
{
    if (!expected)
        return;
    const bool fewer = std::cmp_less(found, *expected);
    if (fewer && !listed) {
        inquiry.leaveUnchecked(fmt::format("whether there are {}", countOf(static_cast<std::size_t>(*expected), what)),
                               commandStep(lister));
        inquiry.doubt(
            fmt::format("Nothing here lists the machine's {}s, so they cannot be counted against --expect.", what));
        return;
    }
    ++inquiry.judgedStates;
    if (std::cmp_equal(found, *expected))
        return;
    inquiry
        .report(Rule::DeviceCount, fewer ? Severity::Fault : Severity::Warning,
                fmt::format("{} found, where {} {} expected.", countOf(found, what), *expected,
                            *expected == 1 ? "is" : "are"))
        .next = {"See which differs from a snapshot of this machine, or of its twin, when it was well:",
                 commandStep("lanemap diff good.json local")};
}

void holdToExpectedCounts(Inquiry& inquiry)
{
    const Policy& policy = inquiry.snapshot.policy;
    const auto wasQueried = [](const Node* gpu) {
        return gpu->facts.get(fact::uuid) || gpu->facts.get(fact::nvlinksActive) || gpu->pciId;
    };
    const bool gpusListed = viewOfGpus(inquiry) != DeviceView::Some || std::ranges::any_of(inquiry.gpus, wasQueried);
    holdToCount(inquiry, policy.expectedGpus, inquiry.gpus.size(), gpusListed, "GPU", "nvidia-smi -L");
    const bool hcasListed
        = inquiry.machine.origin != MachineOrigin::Imported || inquiry.machine.facts.holds(fact::allDevicesListed)
        || std::ranges::any_of(inquiry.hcas, [](const Node* hca) {
               return hca->pci
                   || std::ranges::any_of(hca->ports, [](const Port& port) { return port.state.has_value(); });
           });
    holdToCount(inquiry, policy.expectedHcas, inquiry.hcas.size(), hcasListed, "HCA", "ibstat");
}

struct BoardGap {
    int found = 0;
    int wanted = 0;
    std::string board;
    bool certain = false;
};

/// Switches that show on the bus, or that a live GPU's links lead to, come only on a full board.
bool showsSwitchedBoard(const Inquiry& inquiry, const DeviceModel& model)
{
    if (model.form == GpuForm::Superchip)
        return false;
    return std::ranges::any_of(inquiry.machine.nodesOf(NodeKind::NvSwitch), [&](const Node* node) {
        return !node->inferred || inquiry.machine.origin != MachineOrigin::Imported;
    });
}

/// Guests and jobs are given a power of two, so only the whole bus can show that as few as half are too few.
std::optional<BoardGap> gapOnBoard(const Inquiry& inquiry, const DeviceModel& model, int found)
{
    const bool wholeBus = viewOfGpus(inquiry) == DeviceView::Bus && !inquiry.isVirtual();
    const int board = *model.boardGpus;
    const int small = model.smallBoardGpus.value_or(0);
    int wanted = found;
    if (2 * found > board || (wholeBus && (model.kind != NodeKind::Gpu || showsSwitchedBoard(inquiry, model))))
        wanted = std::max(1, (found + board - 1) / board) * board;
    else if (wholeBus && 2 * found > small && found < small)
        wanted = small;
    return wanted == found ? std::nullopt : std::optional(BoardGap{found, wanted, model.name, wholeBus});
}

std::vector<BoardGap> gapsOnBoards(const Inquiry& inquiry)
{
    std::map<std::string, std::pair<const DeviceModel*, int>> modules;
    int unknown = 0;
    for (const Node* gpu : inquiry.gpus) {
        const DeviceModel* model = modelOf(*gpu);
        if (model && model->boardGpus)
            ++modules.try_emplace(model->name, model, 0).first->second.second;
        else if (!model && gpu->vendor != GpuVendor::Intel)
            ++unknown;
    }
    // With no GPU that names the board, its switches do.
    for (const Node* node : inquiry.machine.nodesOf(NodeKind::NvSwitch)) {
        if (const DeviceModel* model = modelOf(*node); modules.empty() && model && model->boardGpus)
            modules.try_emplace(model->name, model, 0);
    }
    std::vector<BoardGap> gaps;
    for (const auto& [name, entry] : modules) {
        const auto gap = gapOnBoard(inquiry, *entry.first, entry.second);
        // Those that their source does not name could be the rest.
        if (gap && gap->found + unknown < gap->wanted)
            gaps.push_back({gap->found + unknown, gap->wanted, gap->board, gap->certain});
    }
    return gaps;
}

void reportStartFailures(Inquiry& inquiry)
{
    std::map<std::string, std::vector<NodeId>> byError;
    for (const Node* gpu : inquiry.gpus) {
        if (const auto error = gpu->facts.get(fact::startFailure))
            byError[*error].push_back(gpu->id);
    }
    for (const auto& [error, gpus] : byError) {
        Finding& finding
            = inquiry.report(Rule::GpuStartFailed, Severity::Fault,
                             fmt::format("{} {} on the bus, but the driver cannot start {}.", inquiry.names(gpus),
                                         byNumber(gpus, "is", "are"), byNumber(gpus, "it", "them")),
                             gpus);
        finding.evidence.push_back(asSentence("Opening the device gives: " + error));
        finding.next = {"Save the log, then cycle the power. If it recurs, the GPU is for the vendor.",
                        commandStep("sudo dmesg | grep -B5 RmInitAdapter")};
    }
}

void reportRecoveryActions(Inquiry& inquiry)
{
    std::map<std::string, std::vector<NodeId>> byAction;
    if (const auto action = inquiry.machine.facts.get(fact::recoveryAction))
        byAction[*action] = {};
    for (const Node* gpu : inquiry.gpus) {
        if (const auto action = gpu->facts.get(fact::recoveryAction))
            byAction[*action].push_back(gpu->id);
    }
    for (const auto& [action, gpus] : byAction) {
        inquiry
            .report(Rule::GpuReset, Severity::Fault,
                    fmt::format("{} cannot be trusted after an error: the driver's recovery action is \"{}\".",
                                gpus.empty() ? "A GPU" : inquiry.names(gpus), action),
                    gpus)
            .next = {"See what led to it. Then end the jobs, and reset the GPU or reboot, as the action says.",
                     commandStep("sudo dmesg | grep Xid")};
    }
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
            .next = {"Save the log, then cycle the power. If it recurs, check the GPU's power, cooling and seating.",
                     driverLog};
    }
    reportStartFailures(inquiry);
    reportRecoveryActions(inquiry);
    if (!unlikeTwins.empty()) {
        inquiry
            .report(Rule::GpuNoDriver, Severity::Fault,
                    fmt::format("{} {} no driver, although other GPUs of the same model do.",
                                inquiry.names(unlikeTwins), byNumber(unlikeTwins, "has", "have")),
                    unlikeTwins)
            .next = {"See why the driver refused:", driverLog};
    }
    if (!driverless.empty()) {
        inquiry
            .report(Rule::GpuNoDriver, inquiry.isLive() ? Severity::Warning : Severity::Note,
                    fmt::format("{} {} no driver, so nothing can be measured there.", inquiry.names(driverless),
                                byNumber(driverless, "has", "have")),
                    driverless)
            .next = {"Install the vendor's driver, or see why it did not load:", driverLog};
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
    holdToExpectedCounts(inquiry);
    if (inquiry.snapshot.policy.expectedGpus || viewOfGpus(inquiry) == DeviceView::Some)
        return;
    for (const BoardGap& gap : gapsOnBoards(inquiry)) {
        Finding& finding
            = inquiry.report(Rule::GpuMissing, gap.certain ? Severity::Fault : Severity::Warning,
                             fmt::format("{}, where a board of {} carries {}.",
                                         gap.found == 0 ? "No GPU shows"
                                                        : fmt::format("Only {} {}", gap.found,
                                                                      gap.found == 1 ? "GPU shows" : "GPUs show"),
                                         gap.board, gap.wanted));
        if (!gap.certain)
            finding.evidence.emplace_back(
                "A container, a job's allocation, a hypervisor or a paste that is cut off could hide some, too.");
        finding.next = {commandStep("sudo dmesg | grep -E 'NVRM|amdgpu|pciehp'"),
                        fmt::format("If {0} is right for this machine, say so with --expect gpus={0}.", gap.found)};
    }
}

} // namespace lanemap::rules
