// SPDX-License-Identifier: GPL-3.0-or-later
// What logs and tools say has happened.
#include "diagnose/events/event_words.h"
#include "diagnose/rules/rules.h"
#include "model/choices.h"

namespace lanemap::rules {
namespace {

Rule ruleFor(const PlacedEvent& placed)
{
    return parseEnum<Rule>(placed.meaning->rule).value_or(Rule::UnknownEvent);
}

/// A log reaches back to the boot, and the device may have been reset since.
bool movesDataNow(const Inquiry& inquiry, const Node* device)
{
    return device && std::ranges::any_of(inquiry.readings, [&](const Reading& reading) {
               const Measurement& test = *reading.measurement;
               // Nothing says whether a pasted result came before the failure or after it.
               const bool later = test.origin != MeasurementOrigin::Imported;
               return later
                   && (test.from == device->id || test.to == device->id
                       || std::ranges::any_of(reading.route.hops,
                                              [&](const Hop& hop) { return hop.link->touches(device->id); }));
           });
}

/// Only a GPU that has started reports its performance state.
bool answersNow(const Inquiry& inquiry, const PlacedEvent& placed)
{
    if (!placed.node || placed.node->facts.holds(fact::lost))
        return false;
    const auto& facts = placed.node->facts.entries();
    const auto state = facts.find(fact::performanceState.name);
    // A live reading is the latest, and a bug report asks the GPUs after it has copied the log.
    return state != facts.end()
        && (inquiry.isLive() || placed.event.earlierBoot
            || (state->second.source.file == placed.event.source.file && placed.event.source.line > 0
                && state->second.source.line > placed.event.source.line));
}

/// Whether a reader of benchmarks has made a result of the same lines, and a rule has spoken of that.
bool isToldAlready(const Inquiry& inquiry, const Incident& incident)
{
    const Rule rule = ruleFor(incident.cause());
    if (rule == Rule::RdmaFailure)
        return std::ranges::any_of(inquiry.snapshot.measurements, [](const Measurement& test) {
            return test.facts.get(choice::failureCause) == FailureCause::Completion;
        });
    return rule == Rule::SlowTransport
        && std::ranges::any_of(inquiry.snapshot.measurements, [](const Measurement& test) {
               const auto transport = test.facts.get(fact::transport);
               return test.facts.get(fact::hosts) > 1 && (transport == "Socket" || transport == "IB");
           });
}

void pointAtParts(const Inquiry& inquiry, const Incident& incident, Finding& finding)
{
    for (const PlacedEvent* cause : incident.causes) {
        if (!cause->node)
            continue;
        appendOnce(finding.affects, cause->node->id);
        for (const NodeId& below : inquiry.devicesBelow(cause->node->id))
            appendOnce(finding.affects, below);
        if (cause->node->kind == NodeKind::PcieSwitch)
            std::erase(finding.affects, cause->node->id);
    }
    std::ranges::sort(finding.affects);
    for (const PlacedEvent* placed : incident.story) {
        finding.sources.push_back(placed->event.source);
        // A GPU that has halted stops answering too, which says nothing against its link.
        const bool explained = placed->meaning->part == EventPart::PcieOrDevice && placed > &incident.cause()
            && incident.cause().meaning->part == EventPart::Device;
        if (explained || (placed->severity == Severity::Note && incident.severity != Severity::Note))
            continue;
        for (const Link* link : placed->links)
            appendOnce(finding.suspects, link->id);
    }
    std::ranges::stable_partition(finding.sources,
                                  [&](const Source& one) { return one == incident.cause().event.source; });
    std::erase_if(finding.sources, [](const Source& source) { return source.file.empty(); });
    const PlacedEvent& cause = incident.cause();
    finding.seen = cause.meaning->part == EventPart::PcieLink && !cause.event.earlierBoot && !cause.links.empty()
        && finding.suspects.size() == incident.causes.size();
}

Finding& reportIncident(Inquiry& inquiry, const Incident& incident)
{
    const PlacedEvent& cause = incident.cause();
    const auto allCauses = [&](auto test) { return std::ranges::all_of(incident.causes, test); };
    const bool alarming = incident.severity != Severity::Note;
    const bool moves = allCauses([&](auto placed) { return movesDataNow(inquiry, placed->node); });
    const bool answers = allCauses([&](auto placed) { return answersNow(inquiry, *placed); });
    const bool hasStarted = answers && std::ranges::all_of(incident.story, [](const PlacedEvent* placed) {
                                return placed->severity != Severity::Fault || ruleFor(*placed) == Rule::GpuStartFailed;
                            });
    std::string aside;
    if (moves && incident.severity == Severity::Fault)
        aside = byNumber(incident.causes, ", though it moves data now", ", though they move data now");
    else if (alarming && (cause.event.earlierBoot ? answers : hasStarted && incident.severity == Severity::Fault))
        aside = byNumber(incident.causes, ", though it answers now", ", though they answer now");
    else if (alarming && cause.event.earlierBoot && allCauses([](auto placed) { return placed->missing; }))
        aside = byNumber(incident.causes, ", and it is not on the bus now", ", and they are not on the bus now");

    Finding& finding = inquiry.report(ruleFor(cause), aside.empty() ? incident.severity : Severity::Warning,
                                      summaryOf(incident, aside));
    pointAtParts(inquiry, incident, finding);
    finding.seen = finding.seen && aside.empty();
    finding.evidence = evidenceFor(incident);
    if (!cause.kind && (cause.event.pci || cause.event.port)) {
        finding.evidence.emplace_back("Nothing here shows whether a GPU or an RDMA adapter is concerned; "
                                      "the whole boot log, or lspci, would.");
    }
    if (alarming || cause.meaning->cause == EventCause::Unexplained)
        finding.next = cause.meaning->next;
    if (!alarming && cause.meaning->cause == EventCause::Unexplained)
        inquiry.doubt(finding.summary);
    return finding;
}

void noteOtherDevices(Inquiry& inquiry, const std::vector<PlacedEvent>& events)
{
    std::vector<const PlacedEvent*> others;
    for (const PlacedEvent& placed : events) {
        if (placed.foreign && !placed.event.earlierBoot && placed.meaning->severity != Severity::Note
            && placed.meaning->cause == EventCause::Hardware)
            others.push_back(&placed);
    }
    if (others.empty())
        return;
    Finding& finding
        = inquiry.report(Rule::PcieEvent, Severity::Note,
                         fmt::format("The kernel also logged {} for {}, where no GPU or RDMA adapter is known to be.",
                                     others.front()->meaning->title, devicesInWords(others)));
    finding.evidence = {others.front()->event.text};
    finding.sources = {others.front()->event.source};
}

} // namespace

void kernelEvents(Inquiry& inquiry)
{
    const std::vector<PlacedEvent> events = placeEvents(inquiry.snapshot);
    std::ptrdiff_t lead = 0;
    std::string remark;
    for (const Incident& incident : findIncidents(events)) {
        const PlacedEvent& cause = incident.cause();
        const bool bygone = cause.event.earlierBoot && incident.severity == Severity::Note
            && cause.meaning->cause != EventCause::Hardware;
        // A driver that runs has its memory windows, whatever a filtered log says.
        const bool disproved = ruleFor(cause) == Rule::BarUnassigned && incident.story.size() == incident.causes.size()
            && std::ranges::all_of(incident.causes, [&](auto placed) { return answersNow(inquiry, *placed); });
        if (bygone || disproved || isToldAlready(inquiry, incident))
            continue;
        const Finding& finding = reportIncident(inquiry, incident);
        if (remark.empty() && !cause.event.capable.width)
            remark = finding.summary;
        // The rules before this one must not be silenced by a log, yet what they found follows from its faults.
        if (finding.severity == Severity::Fault)
            std::rotate(inquiry.findings.begin() + lead++, inquiry.findings.end() - 1, inquiry.findings.end());
    }
    noteOtherDevices(inquiry, events);
    if (inquiry.clue.empty() && inquiry.readings.empty()) {
        if (!remark.empty())
            inquiry.clue = remark + " The log shows nothing worse, but it proves no link healthy.";
        else if (inquiry.machine.facts.holds(fact::kernelLogRead) && !inquiry.snapshot.watched)
            inquiry.clue = "The log shows no failure of a GPU or a link, but a clean log proves no link healthy.";
    }
    const bool anyNvidia
        = std::ranges::any_of(inquiry.gpus, [](const Node* gpu) { return gpu->vendor == GpuVendor::Nvidia; });
    if (anyNvidia && inquiry.machine.facts.get(fact::kernelLogRead) == false) {
        inquiry.leaveUnchecked("Xid events, as the kernel log is closed to this user",
                               commandStep("sudo dmesg | lanemap check local -"));
    }
}

} // namespace lanemap::rules
