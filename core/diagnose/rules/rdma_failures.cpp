// SPDX-License-Identifier: GPL-3.0-or-later
// RDMA tests that ended in an error, in words.
#include "diagnose/rules/port_groups.h"
#include "diagnose/rules/rdma_routes.h"
#include "diagnose/rules/rules.h"

#include <set>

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
        finding.next.insert(finding.next.end(),
                            {"To find the leg at fault, by trying host memory at each end in turn:", testCommand(test),
                             "To try every combination of GPUs and HCAs (or, without --all, each leg once):",
                             commandStep(fmt::format("lanemap test --test {} --all", nameOf(test.test)))});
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
    const std::string rightChoice = imported ? whyAdaptersWereRight(inquiry, first) : "";
    Finding& finding = inquiry.report(
        Rule::RdmaFailure, severity,
        asSentence(fmt::format("a test ({}) failed{}{}: {}", describe(inquiry.machine, first), others,
                               rightChoice.empty() ? "" : ", although the HCAs chosen were the right ones", cause)));
    if (!rightChoice.empty())
        finding.evidence.push_back(rightChoice);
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

/// Which of this machine's HCAs answered which.
class Reach {
public:
    explicit Reach(const Inquiry& inquiry)
    {
        for (const Measurement& test : inquiry.snapshot.measurements) {
            if (!isRdma(test.test) || test.via.empty() || test.origin == MeasurementOrigin::Predicted)
                continue;
            const TestEnds ends = endsOf(test);
            const bool silent = test.facts.get(choice::skipCause) == SkipCause::Unreachable;
            if (!silent && test.status != Status::Ok)
                continue;
            for (const auto& [own, other] : {std::pair(ends.from, ends.to), std::pair(ends.to, ends.from)}) {
                if (!own.isLocal())
                    continue;
                const Partner partner(other.host, other.hca);
                if (silent)
                    m_silences[own.hca].emplace(partner, &test);
                else
                    m_answers[own.hca].insert(partner);
            }
        }
    }

    /// The test in which the HCA did not hear itself, or null.
    const Measurement* failedLoopback(const NodeId& hca)
    {
        const auto found = m_silences[hca].find({"", hca});
        return found == m_silences[hca].end() || m_answers[hca].contains({"", hca}) ? nullptr : found->second;
    }

    bool reachesAnother(const NodeId& hca) { return m_answers[hca].size() > m_answers[hca].count({"", hca}); }

    /// A test in which the HCA got no answer from one of these twins, or from another machine, although those do
    /// answer others. Null if there is none.
    const Measurement* failureAmong(const NodeId& hca, const PortGroup& twins)
    {
        const auto isAnsweredTwin = [&](const AdapterPort& twin) { return reachesAnother(twin.hca->id); };
        for (const auto& [partner, test] : m_silences[hca]) {
            const auto wasTried = [&, &tried = partner](const AdapterPort& twin) {
                return (!tried.first.empty() || twin.hca->id == tried.second) && isAnsweredTwin(twin);
            };
            if (std::ranges::any_of(twins.ports, wasTried))
                return test;
        }
        return nullptr;
    }

private:
    using Partner = std::pair<std::string, NodeId>; ///< a host, empty for this one, and its HCA

    std::map<NodeId, std::set<Partner>> m_answers;
    std::map<NodeId, std::map<Partner, const Measurement*>> m_silences;
};

void reportCutOff(Inquiry& inquiry, const std::map<NodeId, const Measurement*>& failures, std::string_view whom)
{
    if (failures.empty())
        return;
    std::vector<NodeId> hcas;
    for (const auto& [hca, test] : failures)
        hcas.push_back(hca);
    Finding& finding = inquiry.report(
        Rule::PortCutOff, Severity::Warning,
        fmt::format("{} {} active, but {}.", inquiry.names(hcas), byNumber(hcas, "is", "are"), whom), hcas);
    for (const auto& [hca, test] : failures)
        appendOnce(finding.measurements, test->id);
    finding.evidence = {asSentence(failures.begin()->second->reason)};
    const Node& first = inquiry.machine.node(hcas.front());
    if (first.ports.front().layer == LinkLayer::Ethernet)
        finding.next = {"See whether it has an address and a route, and whether its switch port is in the right VLAN:",
                        commandStep("rdma link show; ip -brief address; ip route")};
    else
        finding.next = {"See whether it is a full member (8000 and up) of a partition that the others are in, and is "
                        "cabled to the same fabric:",
                        commandStep(fmt::format("grep -v 0x0000 /sys/class/infiniband/{}/ports/*/pkeys/*",
                                                shellQuote(first.id.text())))};
}

/// Rails may be separate networks, so silence between two ports proves nothing unless others of their kind do talk.
void judgeSilences(Inquiry& inquiry)
{
    if (inquiry.snapshot.measurements.empty())
        return;
    Reach reach(inquiry);
    std::map<NodeId, const Measurement*> deaf;
    std::map<NodeId, const Measurement*> isolated;
    for (const PortGroup& group : groupPorts(inquiry)) {
        for (const AdapterPort& entry : group.ports) {
            const NodeId& hca = entry.hca->id;
            if (!entry.isActive() || reach.reachesAnother(hca))
                continue;
            if (const Measurement* test = reach.failedLoopback(hca))
                deaf[hca] = test;
            else if (const Measurement* apart = reach.failureAmong(hca, group))
                isolated[hca] = apart;
        }
    }
    reportCutOff(inquiry, deaf, "even RDMA in loopback gets no answer");
    reportCutOff(inquiry, isolated, "cut off: no other port answers, while ports of the same kind are answered");
}

} // namespace

bool isRdmaFailure(const Measurement& measurement)
{
    const auto cause = measurement.facts.get(choice::failureCause);
    return measurement.status == Status::Failed
        && (cause == FailureCause::Completion || cause == FailureCause::Memlock || cause == FailureCause::Registration
            || cause == FailureCause::PortDown);
}

void rdmaFailures(Inquiry& inquiry)
{
    std::map<std::tuple<std::optional<FailureCause>, std::optional<std::int64_t>, std::optional<FailingEnd>>,
             std::vector<const Measurement*>>
        alike;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        const auto cause = test.facts.get(choice::failureCause);
        if (isRdmaFailure(test) && cause != FailureCause::Memlock && cause != FailureCause::Registration)
            alike[{cause, test.facts.get(fact::completionStatus), test.facts.get(choice::failingEnd)}].push_back(&test);
    }
    for (const auto& [kind, tests] : alike)
        reportRdmaFailure(inquiry, tests);
    judgeSilences(inquiry);
}

} // namespace lanemap::rules
