// SPDX-License-Identifier: GPL-3.0-or-later
// Tests that load many links at once.
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

/// Then the company is not the cause.
bool isAsSlowAlone(const Inquiry& inquiry, const Reading& together)
{
    const auto cellOf = [](const Measurement& test) {
        return std::tie(test.test, test.engine, test.duplex, test.from, test.to, test.pinned);
    };
    return std::ranges::any_of(inquiry.readings, [&](const Reading& alone) {
        return alone.measurement->load == Load::Alone && alone.large
            && cellOf(*alone.measurement) == cellOf(*together.measurement)
            && together.rate >= alone.rate * inquiry.threshold(Threshold::TogetherWarning);
    });
}

} // namespace

void slowTogether(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    std::vector<Rate> rates;
    std::vector<Rate> expected;
    std::vector<const Measurement*> tests;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (test.load == Load::Alone || !reading.large || !reading.expected || wasHindered(test))
            continue;
        if (reading.rate >= reading.expected->low / healthyShare * inquiry.threshold(Threshold::TogetherWarning))
            continue;
        if (std::ranges::any_of(devicesOf(test), [&](const NodeId& id) { return inquiry.hasAlarm(id); }))
            continue;
        if (test.participants.size() == 1 || isAsSlowAlone(inquiry, reading))
            continue;
        for (const NodeId& end : {test.from, test.to}) {
            if (std::ranges::count(inquiry.gpus, end, &Node::id) > 0)
                appendOnce(gpus, end);
        }
        rates.push_back(reading.rate);
        expected.push_back(reading.expected->typical);
        tests.push_back(&test);
    }
    if (tests.empty())
        return;
    // When every GPU slows alike, the host's memory is the limit, as it is on many healthy servers.
    const auto slowsAll = [&](const Measurement* test) {
        return isHostCopy(test->test) && test->participants.size() > 3
            && std::ranges::all_of(test->participants,
                                   [&](const NodeId& id) { return std::ranges::count(gpus, id) > 0; });
    };
    const bool hostBound = std::ranges::all_of(tests, slowsAll);
    Finding& finding = inquiry.report(Rule::SlowTogether, hostBound ? Severity::Note : Severity::Warning,
                                      fmt::format("{} {} slow only when several GPUs copy at once ({} against {}), {}.",
                                                  inquiry.names(gpus), byNumber(gpus, "is", "are"), rateRange(rates),
                                                  rateRange(expected),
                                                  hostBound ? "as when the host's memory is the limit"
                                                            : "by more than the links that they share explain"),
                                      gpus);
    for (const Measurement* test : tests)
        finding.measurements.push_back(test->id);
    finding.next = {"Something is shared that the PCIe tree does not show: a root complex, one switch chip posing as "
                    "two, or too few memory channels.",
                    "$ sudo dmidecode -t memory | grep -E 'Locator|Size|Speed'"};
}

void hostMemory(Inquiry& inquiry)
{
    std::map<std::optional<std::int64_t>, std::map<NodeId, const Reading*>> byThreads;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (test.test == TestKind::Memory && !test.from.empty() && test.from == test.to && !test.sweep
            && !wasHindered(test))
            byThreads[test.facts.get(fact::threads)][test.from] = &reading;
    }
    for (const auto& [threads, nodes] : byThreads) {
        Rate best;
        for (const auto& [numa, reading] : nodes)
            best = std::max(best, reading->rate);
        for (const auto& [numa, reading] : nodes) {
            if (reading->rate >= best * inquiry.threshold(Threshold::MemoryWarning))
                continue;
            // A busy CPU reads just the same, and is far commoner, so this alone raises no alarm on a live machine.
            Finding& finding = inquiry.report(Rule::SlowMemory, inquiry.isLive() ? Severity::Note : Severity::Warning,
                                              fmt::format("The memory of {} gives {}, where another node's gives {}.",
                                                          inquiry.name(numa), toString(reading->rate), toString(best)),
                                              {numa});
            finding.measurements = {reading->measurement->id};
            if (const Link* link = inquiry.machine.uplink(numa))
                finding.suspects = {link->id};
            finding.next = {"If nothing else ran there, check that every memory channel of that node has a module:",
                            "$ sudo dmidecode -t memory | grep -E 'Locator|Size|Speed'"};
        }
    }
}

} // namespace lanemap::rules
