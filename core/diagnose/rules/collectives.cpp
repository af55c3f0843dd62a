// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/collective_rates.h"
#include "diagnose/rules/rules.h"

#include <fmt/format.h>

namespace lanemap::rules {
namespace {

/// A ring's rate is steady to within this; NVLS lifts it further at every large size.
constexpr double ringScatter = 1.03;
/// Staged through host memory and across sockets, an all-reduce still keeps this share of its slowest step.
constexpr double poorestAlgorithm = 0.15;

void judgeTransport(Inquiry& inquiry, const Measurement& test)
{
    const auto transport = test.facts.get(fact::transport);
    if (test.facts.get(fact::hosts) <= 1 || (transport != "Socket" && transport != "IB"))
        return;
    const bool sockets = transport == "Socket";
    const std::string summary = sockets
        ? "NCCL crosses the network over TCP sockets, without RDMA, which is many times slower."
        : "NCCL crosses the network without GPUDirect RDMA, so every byte is staged in host memory.";
    if (std::ranges::count(inquiry.findings, summary, &Finding::summary) > 0)
        return;
    Finding& finding = inquiry.report(Rule::SlowTransport, Severity::Warning, summary);
    finding.measurements = {test.id};
    finding.next = {
        sockets ? "Check that the fabric's NCCL plug-in or libibverbs is present where the job runs, and that "
                  "NCCL_IB_DISABLE is unset."
                : "NCCL does so when the HCA is far from the GPU, or when GPUDirect is not installed. On each machine:",
        sockets ? "$ ibv_devices" : "$ lanemap check; lanemap advise"};
}

std::string collectiveInWords(const Inquiry& inquiry, const Measurement& test)
{
    constexpr std::size_t mostNamed = 4;
    const auto hosts = test.facts.get(fact::hosts);
    return fmt::format("{} over {}", testTitle(test.test),
                       hosts > 1
                           ? fmt::format("{} GPUs on {} machines", test.facts.get(fact::ranks).value_or(0), *hosts)
                           : test.participants.size() > mostNamed ? countOf(test.participants.size(), "GPU")
                                                                  : inquiry.names(test.participants));
}

/// The rate is all there is to say what network it crossed.
void guessNetwork(Inquiry& inquiry, const Reading& best)
{
    const Measurement& test = *best.measurement;
    const CollectiveSystem* system = systemOf(inquiry.machine, test);
    const double gigabits = best.rate / busRateOfRail(Rate::fromGigabits(1));
    const std::string summary = asSentence(fmt::format(
        "{} reaches {}, which is normal only if each machine has about {} Gb/s of network{}",
        collectiveInWords(inquiry, test), toString(best.rate), formatFigure(gigabits),
        system ? fmt::format("; with a full-rate rail for each GPU, these reach {}", toString(system->ring)) : ""));
    Finding& finding = inquiry.report(Rule::UnknownPort, Severity::Note, summary);
    finding.measurements = {test.id};
    finding.next = {"Paste these beside it:", commandStep("ibstat; nvidia-smi topo -m")};
    inquiry.doubt(summary);
}

void noteRingOnly(Inquiry& inquiry, const Reading& best)
{
    const Measurement& test = *best.measurement;
    const CollectiveSystem* system = systemOf(inquiry.machine, test);
    if (!system || !system->inSwitch || test.test != TestKind::AllReduce || test.facts.get(fact::hosts) > 1
        || std::ssize(test.participants) < system->inSwitchFromGpus || test.bytes < gibibytes(1)
        || best.rate > system->ring * ringScatter)
        return;
    Finding& finding = inquiry.report(
        Rule::NvlsOff, Severity::Note,
        fmt::format("{} is the all-reduce rate of a healthy ring; NVLS, which seems to be off, gives about {}.",
                    toString(best.rate), toString(*system->inSwitch)));
    finding.measurements = {test.id};
    finding.next = {"Run with NCCL_DEBUG=INFO, and look for \"NVLS multicast support is available\"."};
}

void judgeCollective(Inquiry& inquiry, const Reading& best)
{
    const Measurement& test = *best.measurement;
    const bool between = test.facts.get(fact::hosts) > 1;
    if (!best.large && inquiry.clue.empty() && test.bytes)
        inquiry.clue
            = fmt::format("The largest size, {}, is too small to show what the links can carry; run up to 4 GiB.",
                          toString(*test.bytes));
    if (!best.large || test.contended)
        return;
    if (!best.expected) {
        if (between && test.bytes >= mebibytes(64) && test.test == TestKind::AllReduce)
            guessNetwork(inquiry, best);
        return;
    }
    const Rate least = std::max(best.expected->low / healthyShare * inquiry.threshold(Threshold::SlowWarning),
                                test.test == TestKind::AllReduce ? best.expected->typical * poorestAlgorithm : Rate());
    inquiry.judgements[test.id] = {best.expected->typical, false, least};
    if (best.rate >= best.expected->typical * healthyShare && best.rate >= least) {
        ++inquiry.judgedRates;
        return noteRingOnly(inquiry, best);
    }
    if (std::ranges::any_of(test.participants, [&](const NodeId& id) { return inquiry.hasAlarm(id); }))
        return;
    const bool slow = best.rate < least;
    Finding& finding = inquiry.report(
        slow ? Rule::SlowCollective : Rule::DoubtfulRate, slow ? Severity::Warning : Severity::Note,
        asSentence(fmt::format("{} reaches a bus bandwidth of {}, where {} is expected{}",
                               collectiveInWords(inquiry, test), toString(best.rate), toString(best.expected->typical),
                               slow ? "" : "; the library's choice of algorithm can cost as much")),
        between ? std::vector<NodeId>() : test.participants);
    finding.measurements = {test.id};
    finding.evidence = {asSentence("Expected from " + best.expected->basis)};
    finding.next = {"One slow link holds the whole ring back. Measure each; if all are well, look at NCCL's settings "
                    "with NCCL_DEBUG=INFO.",
                    commandStep(between ? "lanemap fleet --pairs --hosts HOSTS" : "lanemap check --full")};
    if (inquiry.clue.empty())
        inquiry.clue = finding.summary;
    if (!slow)
        appendOnce(inquiry.caveats,
                   std::string("a collective is under 80% of expected, which the library's algorithm can explain"));
}

} // namespace

void collectives(Inquiry& inquiry)
{
    std::map<std::string, const Reading*> fastest;
    std::vector<MeasurementId> alone;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (isCollective(test.test) && test.status == Status::Ok
            && test.facts.get(fact::ranks).value_or(std::ssize(test.participants)) == 1)
            alone.push_back(test.id);
    }
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (!isCollective(test.test) || test.facts.get(fact::ranks).value_or(std::ssize(test.participants)) == 1)
            continue;
        const Reading*& best = fastest[seriesKey(test)];
        if (!best || std::pair(reading.large, reading.rate) > std::pair(best->large, best->rate))
            best = &reading;
    }
    for (const auto& [key, best] : fastest) {
        judgeTransport(inquiry, *best->measurement);
        judgeCollective(inquiry, *best);
    }
    if (!alone.empty()) {
        inquiry
            .report(Rule::OneGpuCollective, Severity::Note,
                    "A collective on one GPU crosses no link: its rate is that of the GPU's own memory, and cannot be "
                    "compared with a run on several.")
            .measurements = alone;
    }
}

} // namespace lanemap::rules
