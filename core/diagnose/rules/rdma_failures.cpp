// SPDX-License-Identifier: GPL-3.0-or-later
// RDMA tests that ended in an error, in words.
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

struct CompletionError {
    std::int64_t status = 0; ///< an ibv_wc_status
    Severity severity = Severity::Warning;
    bool aboutMemory = false;
    std::string_view meaning;
    std::string_view step;
};

constexpr std::array<CompletionError, 7> completionErrors{{
    {1, Severity::Warning, false, "a message did not fit its buffer", "Give both ends the same message size."},
    {4, Severity::Fault, true, "the adapter could not reach the memory at its own end"},
    {9, Severity::Warning, false,
     "the other end refused the request as invalid, which points at the software and not at a link",
     "Run the same program, version and options at both ends, with buffers registered for the same kind of access."},
    {10, Severity::Warning, true, "the other end was denied access to its memory"},
    {11, Severity::Fault, true, "the responding adapter could not reach the memory at its end"},
    {12, Severity::Warning, false, "the other end stopped answering",
     "Check that both ports are up and can reach each other, with the same GID index and MTU."},
    {13, Severity::Warning, false, "the receiver had no buffer ready",
     "Run the same program and options at both ends."},
}};

/// This machine's ends that retries have shown to fail.
std::vector<Endpoint> failingLegsOf(const Measurement& test)
{
    const auto failing = test.facts.get(choice::failingEnd);
    const TestEnds ends = endsOf(test);
    std::vector<Endpoint> legs;
    for (const auto& [end, which] : {std::pair(ends.from, FailingEnd::From), std::pair(ends.to, FailingEnd::To)}) {
        if (!end.localHca().empty() && (failing == which || failing == FailingEnd::Both))
            legs.push_back(end);
    }
    return legs;
}

void addMemorySteps(const Inquiry& inquiry, const Measurement& test, Finding& finding)
{
    finding.next = {"With GPU memory the usual causes are ACS on a bridge between GPU and HCA, a translating IOMMU, "
                    "and the peer-memory module:",
                    commandStep("sudo lspci -vvv | lanemap check local -"),
                    commandStep("lsmod | grep -E 'nvidia_peermem|nv_peer_mem'")};
    if (test.origin == MeasurementOrigin::Imported && isRdma(test.test))
        finding.next.insert(
            finding.next.end(),
            {"To find the leg at fault, by trying host memory at each end in turn:", testCommand(test)});
    for (const Endpoint& end : failingLegsOf(test)) {
        for (const Hop& hop : pcieRoute(inquiry.machine, end.node, end.hca).hops)
            appendOnce(finding.suspects, hop.link->id);
    }
}

/// Only the failing leg's, where retries have found it.
std::vector<NodeId> devicesAtFault(const Measurement& test)
{
    const auto failing = test.facts.get(choice::failingEnd);
    if (test.via.empty() || (failing != FailingEnd::From && failing != FailingEnd::To))
        return devicesOf(test);
    const auto legs = failingLegsOf(test);
    return legs.empty() ? std::vector<NodeId>() : std::vector{legs.front().node, legs.front().hca};
}

void reportRdmaFailure(Inquiry& inquiry, const std::vector<const Measurement*>& tests)
{
    const Measurement& first = *tests.front();
    const auto status = first.facts.get(fact::completionStatus);
    const auto* known = std::ranges::find(completionErrors, status.value_or(0), &CompletionError::status);
    const bool imported = first.origin == MeasurementOrigin::Imported;
    const bool explained = known != completionErrors.end();

    std::string cause = first.reason;
    if (imported && explained) {
        const auto syndrome = first.facts.get(fact::vendorSyndrome);
        cause = fmt::format("{} (status {}{})", known->meaning, *status,
                            syndrome ? fmt::format(", syndrome {:#x}", *syndrome) : "");
    }
    // Lanemap's own two ends agree with each other, so an error between them is the machine's.
    const Severity severity = imported ? (explained ? known->severity : Severity::Warning) : Severity::Fault;
    const std::string others = tests.size() > 1 ? fmt::format(", like {} more", tests.size() - 1) : "";
    Finding& finding = inquiry.report(
        Rule::RdmaFailure, severity,
        asSentence(fmt::format("a test ({}) failed{}: {}", describe(inquiry.machine, first), others, cause)));
    for (const Measurement* test : tests) {
        finding.measurements.push_back(test->id);
        for (const NodeId& id : devicesAtFault(*test)) {
            if (const Node* node = inquiry.machine.findNode(id); node && node->kind != NodeKind::Numa)
                appendOnce(finding.affects, id);
        }
    }
    if (const auto warning = first.facts.get(fact::libraryWarning))
        finding.evidence.push_back(asSentence("The library also warned: " + *warning));
    if (explained && known->aboutMemory)
        addMemorySteps(inquiry, first, finding);
    else
        finding.next = {explained && imported ? std::string(known->step) : commandStep("rdma link show")};
}

} // namespace

bool isRdmaFailure(const Measurement& measurement)
{
    const auto cause = measurement.facts.get(choice::failureCause);
    return measurement.status == Status::Failed
        && (cause == FailureCause::Completion || cause == FailureCause::Memlock || cause == FailureCause::PortDown);
}

void rdmaFailures(Inquiry& inquiry)
{
    std::map<std::tuple<std::optional<FailureCause>, std::optional<std::int64_t>, std::optional<FailingEnd>>,
             std::vector<const Measurement*>>
        alike;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        const auto cause = test.facts.get(choice::failureCause);
        if (isRdmaFailure(test) && cause != FailureCause::Memlock)
            alike[{cause, test.facts.get(fact::completionStatus), test.facts.get(choice::failingEnd)}].push_back(&test);
    }
    for (const auto& [kind, tests] : alike)
        reportRdmaFailure(inquiry, tests);
}

} // namespace lanemap::rules
