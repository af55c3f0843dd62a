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

void reportBroken(Inquiry& inquiry, Rule rule, std::string_view whatHappened,
                  const std::vector<const Measurement*>& tests)
{
    if (tests.empty())
        return;
    Finding& finding = reportTests(inquiry, rule, Severity::Fault,
                                   fmt::format("{} {}", testsInWords(inquiry, tests), whatHappened), tests);
    finding.next = {"See what the kernel logged meanwhile:",
                    commandStep("sudo dmesg | grep -E 'Xid|amdgpu|AER|DMAR|IO_PAGE_FAULT'")};
    if (std::ranges::any_of(tests, [](const Measurement* test) { return test->test == TestKind::PeerToPeer; }))
        finding.next.insert(finding.next.end(),
                            {"Between GPUs the usual causes are ACS and the IOMMU:",
                             commandStep("sudo lspci -vvv | lanemap check --passive local -")});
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
        finding.next = {"Check again when it is idle. With --force it is measured anyway, and the figures are marked."};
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
    std::vector<const Measurement*> corrupt;
    std::vector<const Measurement*> hung;
    std::vector<const Measurement*> crashed;
    std::vector<const Measurement*> failed;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (test.status == Status::Corrupt)
            corrupt.push_back(&test);
        else if (test.status == Status::Timeout)
            hung.push_back(&test);
        else if (test.status == Status::Failed && !isRdmaFailure(test))
            (test.facts.get(choice::failureCause) == FailureCause::Crash ? crashed : failed).push_back(&test);
    }
    reportBroken(inquiry, Rule::DataCorrupt, "delivered other data than was sent", corrupt);
    reportBroken(inquiry, Rule::TestTimeout, "hung", hung);
    reportBroken(inquiry, Rule::TestCrashed, "crashed", crashed);
    if (!failed.empty()) {
        const std::string summary
            = fmt::format("{} could not run: {}", testsInWords(inquiry, failed), failed.front()->reason);
        inquiry.obstruct(reportTests(inquiry, Rule::TestFailed, Severity::Note, summary, failed).summary);
    }
}

} // namespace lanemap::rules
