// SPDX-License-Identifier: GPL-3.0-or-later
// Tests that gave no figure, and runs that ended badly.
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

std::vector<NodeId> devicesUnderTest(const Inquiry& inquiry, const std::vector<const Measurement*>& tests)
{
    std::vector<NodeId> devices;
    for (const Measurement* test : tests) {
        for (const NodeId& id : devicesOf(*test)) {
            const Node* node = inquiry.machine.findNode(id);
            if (node && (node->kind != NodeKind::Numa || test->test == TestKind::Memory))
                appendOnce(devices, id);
        }
    }
    return devices;
}

/// "the test (host to device, NUMA 0 → GPU2)", "3 tests of GPU2"
std::string testsInWords(const Inquiry& inquiry, const std::vector<const Measurement*>& tests)
{
    if (tests.size() == 1)
        return fmt::format("a test ({})", describe(inquiry.machine, *tests.front()));
    const auto devices = devicesUnderTest(inquiry, tests);
    return countOf(tests.size(), "test") + (devices.empty() ? "" : " of " + inquiry.names(devices));
}

Finding& reportTests(Inquiry& inquiry, Rule rule, Severity severity, const std::string& summary,
                     const std::vector<const Measurement*>& tests)
{
    constexpr std::size_t mostReasons = 4;
    Finding& finding = inquiry.report(rule, severity, asSentence(summary), devicesUnderTest(inquiry, tests));
    for (const Measurement* test : tests) {
        finding.measurements.push_back(test->id);
        if (finding.evidence.size() < mostReasons && !test->reason.empty() && !contains(summary, test->reason))
            appendOnce(finding.evidence, asSentence(test->reason));
    }
    return finding;
}

using Tests = std::vector<const Measurement*>;

bool isPasted(const Measurement* test)
{
    return test->origin == MeasurementOrigin::Imported;
}

bool movesDataBetweenGpus(const Measurement* test)
{
    return test->test == TestKind::PeerToPeer || (isCollective(test->test) && test->facts.get(fact::hosts) <= 1);
}

/// A pasted run is known by its tool, since the text seldom says what exactly it was doing.
std::string runsInWords(const Inquiry& inquiry, const Tests& tests)
{
    const std::string& tool = tests.front()->source.reader;
    const auto isOfTool = [&](const Measurement* test) { return isPasted(test) && test->source.reader == tool; };
    if (tool.empty() || !std::ranges::all_of(tests, isOfTool))
        return testsInWords(inquiry, tests);
    const auto devices = devicesUnderTest(inquiry, tests);
    return fmt::format("the {} run{}", tool, devices.empty() ? "" : " on " + inquiry.names(devices));
}

/// Whoever pastes several runs asks about them all, so a failure does not speak alone.
std::string otherRunsInWords(const Inquiry& inquiry, const Tests& tests)
{
    const Measurement& failed = *tests.front();
    std::map<std::string, Rate> bestByRun;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& other = *reading.measurement;
        const auto isItsRun = [&](const Measurement* test) { return test->run == other.run; };
        if (isPasted(&failed) && other.test == failed.test && other.source.reader == failed.source.reader
            && std::ranges::none_of(tests, isItsRun))
            bestByRun[other.run] = std::max(bestByRun[other.run], reading.rate);
    }
    std::vector<Rate> rates;
    for (const auto& [run, rate] : bestByRun)
        rates.push_back(rate);
    if (rates.empty())
        return {};
    return fmt::format("; the other {} finished, reaching {}", rates.size() == 1 ? "run" : countOf(rates.size(), "run"),
                       rateRange(rates));
}

void suggestCauses(Finding& finding, const Tests& tests)
{
    finding.next = {"See what the kernel logged meanwhile:",
                    commandStep("sudo dmesg | grep -E 'Xid|amdgpu|AER|DMAR|IO_PAGE_FAULT'")};
    if (std::ranges::any_of(tests, movesDataBetweenGpus))
        finding.next.insert(finding.next.end(),
                            {"Between GPUs the usual causes are ACS and the IOMMU:",
                             commandStep("sudo lspci -vvv | lanemap check --passive local -")});
}

void reportBroken(Inquiry& inquiry, Rule rule, Severity severity, std::string_view whatHappened, const Tests& tests)
{
    if (tests.empty())
        return;
    const std::string summary
        = fmt::format("{} {}{}", runsInWords(inquiry, tests), whatHappened, otherRunsInWords(inquiry, tests));
    suggestCauses(reportTests(inquiry, rule, severity, summary, tests), tests);
}

/// A broken GPU fails its tests with every peer, and is the one that they all have in common.
void reportHardwareErrors(Inquiry& inquiry, const Tests& tests)
{
    if (tests.empty())
        return;
    std::vector<NodeId> common = devicesUnderTest(inquiry, tests);
    for (const Measurement* test : tests) {
        const auto own = devicesOf(*test);
        std::erase_if(common, [&](const NodeId& id) { return std::ranges::count(own, id) == 0; });
    }
    const std::string subject = common.size() == 1 ? inquiry.name(common.front()) : runsInWords(inquiry, tests);
    Finding& finding = reportTests(inquiry, Rule::HardwareError, Severity::Fault,
                                   fmt::format("{} met a hardware error: {}", subject, tests.front()->reason), tests);
    if (!common.empty())
        finding.affects = common;
    finding.next = {"Keep jobs off it. The kernel's log names the GPU and the error; if a reset does not end it, it is "
                    "for the vendor.",
                    commandStep("sudo dmesg | grep -E 'Xid|amdgpu'")};
}

void reportFailures(Inquiry& inquiry, const Tests& tests)
{
    Tests pasted;
    Tests own;
    for (const Measurement* test : tests)
        (isPasted(test) ? pasted : own).push_back(test);
    if (!own.empty()) {
        const std::string summary
            = fmt::format("{} could not run: {}", testsInWords(inquiry, own), own.front()->reason);
        inquiry.obstruct(reportTests(inquiry, Rule::TestFailed, Severity::Note, summary, own).summary);
    }
    if (!pasted.empty()) {
        const std::string& reason = pasted.front()->reason;
        const std::string summary
            = fmt::format("{} failed{}{}", runsInWords(inquiry, pasted), reason.empty() ? "" : " (" + reason + ")",
                          otherRunsInWords(inquiry, pasted));
        inquiry.doubt(reportTests(inquiry, Rule::TestFailed, Severity::Note, summary, pasted).summary);
    }
}

void noteUntestedCables(Inquiry& inquiry)
{
    bool loopback = false;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (!isRdma(test.test) || test.status != Status::Ok || test.origin == MeasurementOrigin::Imported)
            continue;
        if (!isLoopback(test))
            return;
        loopback = true;
    }
    if (loopback)
        inquiry.leaveUnchecked("the HCAs' cables, which RDMA in loopback does not use",
                               commandStep("lanemap check --full"));
}

} // namespace

void notices(Inquiry& inquiry)
{
    for (const Notice& notice : inquiry.snapshot.notices) {
        if (notice.kind == NoticeKind::Incomplete) {
            inquiry.obstruct(asSentence(notice.text));
        } else if (notice.kind == NoticeKind::StuckProbe) {
            inquiry.report(Rule::StuckProbe, Severity::Fault, asSentence(notice.text), notice.nodes).next
                = {"A process that cannot be killed is waiting in the driver, and only a reboot frees it. First save:",
                   commandStep("sudo dmesg | tail -n 100")};
        } else if (notice.kind == NoticeKind::Frozen) {
            // A warning, since the machine may have gone down for a reason of its own.
            inquiry.report(Rule::FrozenEarlier, Severity::Warning, asSentence(notice.text), notice.nodes).next
                = {"Check ACS and the IOMMU before asking for that pair again:",
                   commandStep("sudo lspci -vvv | lanemap check --passive local -")};
        }
    }
}

void skippedTests(Inquiry& inquiry)
{
    std::vector<const Measurement*> busy;
    std::map<std::string, std::vector<const Measurement*>> byReason;
    bool anyGpuRan = false;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        anyGpuRan = anyGpuRan || (test.status != Status::Skipped && test.test != TestKind::Memory);
        if (test.status == Status::Skipped && test.origin != MeasurementOrigin::Imported
            && test.origin != MeasurementOrigin::Predicted)
            (test.facts.get(choice::skipCause) == SkipCause::Busy ? busy : byReason[test.reason]).push_back(&test);
    }
    if (!busy.empty()) {
        const auto lead = std::ranges::find_if(busy, [](const Measurement* test) { return isHostCopy(test->test); });
        const std::string& reason = (lead == busy.end() ? busy.front() : *lead)->reason;
        Finding& finding
            = reportTests(inquiry, Rule::GpuBusy, Severity::Note, "not everything could be measured: " + reason, busy);
        // A peer test names an idle partner too.
        std::vector<const Measurement*> alone = busy;
        std::erase_if(alone,
                      [](const Measurement* test) { return !isHostCopy(test->test) || test->load != Load::Alone; });
        if (!alone.empty())
            finding.affects = devicesUnderTest(inquiry, alone);
        finding.next = {"Check again when it is idle. With --force it is measured anyway, and the figures are marked.",
                        "To see the running job's own traffic, and what that proves:", commandStep("lanemap watch")};
        inquiry.leaveUnchecked("the links of a GPU that is in use, which its job's own traffic can prove",
                               commandStep("lanemap watch"));
        inquiry.obstruct(finding.summary);
    }
    for (const auto& [reason, tests] : byReason) {
        const std::string what = testsInWords(inquiry, tests);
        if (tests.front()->facts.get(choice::skipCause) == SkipCause::Unavailable
            || (!anyGpuRan && tests.front()->test != TestKind::Memory))
            inquiry.obstruct(asSentence(fmt::format("{} could not run: {}", what, reason)));
        inquiry.leaveUnchecked(what, asSentence(reason));
    }
    noteUntestedCables(inquiry);
}

void failedTests(Inquiry& inquiry)
{
    Tests corrupt;
    Tests hung;
    Tests silent;
    Tests crashed;
    Tests broken;
    Tests failed;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        const auto cause = test.facts.get(choice::failureCause);
        if (test.status == Status::Corrupt)
            corrupt.push_back(&test);
        else if (test.status == Status::Timeout)
            (cause == FailureCause::Silence ? silent : hung).push_back(&test);
        else if (test.status == Status::Failed && cause == FailureCause::Hardware)
            broken.push_back(&test);
        else if (test.status == Status::Failed && !isRdmaFailure(test))
            (cause == FailureCause::Crash ? crashed : failed).push_back(&test);
    }
    reportHardwareErrors(inquiry, broken);
    reportBroken(inquiry, Rule::DataCorrupt, Severity::Fault, "corrupted data: what arrived is not what was sent",
                 corrupt);
    reportBroken(inquiry, Rule::TestTimeout, Severity::Fault, "hung", hung);
    // A warning, since whoever stopped it may just have been impatient.
    reportBroken(
        inquiry, Rule::TestTimeout, Severity::Warning,
        std::ranges::any_of(silent, movesDataBetweenGpus)
            ? "hung before its first result, as transfers between GPUs do when ACS or the IOMMU is in their way"
            : "hung before its first result",
        silent);
    reportBroken(inquiry, Rule::TestCrashed, Severity::Fault, "crashed", crashed);
    reportFailures(inquiry, failed);
}

} // namespace lanemap::rules
