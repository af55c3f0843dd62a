// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"
#include "diagnose/port_counters.h"
#include "model/text.h"

#include <fmt/format.h>

#include <array>

namespace lanemap::fabric {
namespace {

/// The counters that tell of a cable or its ports. A total has no age, and a cable that is plugged in or trains leaves
/// a few, so it takes this many to raise an alarm.
constexpr std::array<std::pair<std::string_view, std::uint64_t>, 5> signalCounters{
    {{"symbol_error", 100},
     {"port_rcv_errors", 100},
     {"link_error_recovery", 10},
     {"local_link_integrity_errors", 10},
     {"excessive_buffer_overrun_errors", 10}}};
constexpr std::size_t mostErringSingly = 8;

enum class Trouble { Growing, Flapping, Erring, FewErrors, Congested, None };

std::uint64_t countIn(const ErrorCounters& counters, std::string_view name)
{
    const auto found = counters.find(std::string(name));
    return found == counters.end() ? 0 : found->second;
}

bool isCongestion(std::string_view counter)
{
    return counter == "port_xmit_wait" || counter == "port_xmit_discards";
}

bool tellsOfSignal(std::string_view counter)
{
    return counter == "link_downed" || counter == "port_rcv_remote_physical_errors"
        || std::ranges::count(signalCounters, counter, [](const auto& entry) { return entry.first; }) > 0;
}

ErrorCounters countersThat(ErrorCounters counters, bool (*test)(std::string_view))
{
    std::erase_if(counters, [&](const auto& entry) { return entry.second == 0 || !test(entry.first); });
    return counters;
}

bool showsBadSignal(const ErrorCounters& growth, double limit)
{
    const auto grows = [&](const auto& entry) { return static_cast<double>(countIn(growth, entry.first)) >= limit; };
    return std::ranges::any_of(signalCounters, grows) || countIn(growth, "link_error_recovery") > 0;
}

Trouble troubleAt(const CableEnd& end, double growthLimit)
{
    if (end.errors.empty())
        return Trouble::None;
    if (showsBadSignal(end.growth, growthLimit))
        return Trouble::Growing;
    // A switch's sum holds the restarts of all its hosts.
    if ((end.port && countIn(end.errors, "link_downed") >= flappingLinkLosses)
        || countIn(end.growth, "link_downed") > 1)
        return Trouble::Flapping;
    if (std::ranges::any_of(signalCounters,
                            [&](const auto& limit) { return countIn(end.errors, limit.first) >= limit.second; }))
        return Trouble::Erring;
    if (!countersThat(end.errors, tellsOfSignal).empty())
        return Trouble::FewErrors;
    // The limits that rdma-core gives as examples. A port that goes down discards a few packets too.
    const bool congested
        = countIn(end.errors, "port_xmit_wait") >= 1000 || countIn(end.errors, "port_xmit_discards") >= 100;
    return congested ? Trouble::Congested : Trouble::None;
}

struct Troubled {
    const Cable* cable = nullptr;
    const CableEnd* end = nullptr; ///< the worse
    const PortReading* reading = nullptr;
};

std::vector<const Cable*> cablesIn(std::span<const Troubled> troubled)
{
    std::vector<const Cable*> cables;
    for (const Troubled& one : troubled)
        cables.push_back(one.cable);
    return cables;
}

std::string countsAt(const CableEnd& end, bool (*test)(std::string_view))
{
    const ErrorCounters counts = countersThat(end.errors, test);
    const ErrorCounters growth = countersThat(end.growth, test);
    const bool full = std::ranges::any_of(counts, [](const auto& entry) {
        return isSaturated(entry.first, entry.second) && !isSaturated(entry.first, entry.second - 1);
    });
    return fmt::format("{} has counted {}{}{}.", endTitle(end), countersInWords(counts),
                       full ? ", where the count stops" : "",
                       growth.empty() ? "" : "; between two readings it added " + countersInWords(growth));
}

void addCounts(Finding& finding, std::span<const Troubled> troubled, bool (*test)(std::string_view))
{
    for (const Troubled& one : troubled.first(std::min(troubled.size(), mostErringSingly))) {
        for (const CableEnd* end : {&one.cable->a, &one.cable->b}) {
            if (!countersThat(end->errors, test).empty())
                finding.evidence.push_back(countsAt(*end, test));
        }
        if (one.reading && !one.reading->source.file.empty())
            appendOnce(finding.sources, one.reading->source);
    }
}

std::string troubleInWords(Trouble trouble, std::span<const Troubled> troubled)
{
    const CableEnd& end = *troubled.front().end;
    const std::string subject = cablesInWords(cablesIn(troubled));
    const bool one = troubled.size() == 1;
    const auto detail = [&](const ErrorCounters& counters) {
        return one ? fmt::format(" ({})", countersInWords(countersThat(counters, tellsOfSignal))) : std::string();
    };
    if (trouble == Trouble::Growing)
        return fmt::format("{} {} counting errors now{}", subject, one ? "is" : "are", detail(end.growth));
    if (trouble == Trouble::Erring)
        return fmt::format("{} {} counted more errors than a sound cable does{}", subject, one ? "has" : "have",
                           detail(end.errors));
    if (!one)
        return fmt::format("{} have lost their link more often than restarts explain", subject);
    const bool erring = countIn(end.errors, "symbol_error") + countIn(end.errors, "port_rcv_errors") > 0;
    return fmt::format("{} has lost its link {} times, more than restarts explain{}", subject,
                       countIn(end.errors, "link_downed"), erring ? ", and counts errors" : "");
}

void raiseAlarm(NetworkInquiry& inquiry, Trouble trouble, std::span<const Troubled> troubled)
{
    Finding& finding = inquiry.report(trouble == Trouble::Flapping ? Rule::CableFlaps : Rule::CableErrors,
                                      trouble == Trouble::Growing ? Severity::Fault : Severity::Warning,
                                      asSentence(troubleInWords(trouble, troubled)), cablesIn(troubled));
    finding.seen = true;
    addCounts(finding, troubled, tellsOfSignal);
    const CableEnd& end = *troubled.front().end;
    if (trouble != Trouble::Growing) {
        finding.evidence.emplace_back("The counts go back to when they were last cleared, so they may be of a cable "
                                      "that has been mended since.");
        finding.next = {"Read them again under load; 'lanemap diff' of the two outputs shows whether they grow:",
                        commandStep(end.lid && end.port ? fmt::format("sudo perfquery {} {}", *end.lid, *end.port)
                                                        : "sudo ibqueryerrors --report-port")};
    }
    finding.next.emplace_back(
        "Reseat the cable at both ends, and clean it if it is optical. If they go on, replace it.");
}

void reportTrouble(NetworkInquiry& inquiry, Trouble trouble, std::vector<Troubled> troubled)
{
    std::erase_if(troubled, [&](const Troubled& one) {
        Finding* earlier = inquiry.alarmAbout(*one.cable);
        if (!earlier || earlier->cables.size() > 1)
            return false;
        addCounts(*earlier, std::span(&one, 1), tellsOfSignal);
        earlier->seen = true;
        if (trouble == Trouble::Growing)
            earlier->severity = Severity::Fault;
        return true;
    });
    if (troubled.size() > mostErringSingly) {
        raiseAlarm(inquiry, trouble, troubled);
        return;
    }
    for (const Troubled& one : troubled)
        raiseAlarm(inquiry, trouble, std::span(&one, 1));
}

void reportHarmless(NetworkInquiry& inquiry, std::span<const Troubled> erring, std::span<const Troubled> congested)
{
    if (!erring.empty()) {
        Finding& finding = inquiry.report(
            Rule::CableErrors, Severity::Note,
            asSentence(fmt::format("{} {} counted a few errors or restarts, which is common: what matters is whether "
                                   "they grow",
                                   cablesInWords(cablesIn(erring)), byNumber(erring, "has", "have"))),
            cablesIn(erring));
        addCounts(finding, erring, tellsOfSignal);
    }
    if (!congested.empty()) {
        Finding& finding
            = inquiry.report(Rule::Congestion, Severity::Note,
                             fmt::format("Traffic has had to wait for {}: that is congestion, and no fault of a cable.",
                                         cablesInWords(cablesIn(congested))),
                             cablesIn(congested));
        addCounts(finding, congested, isCongestion);
    }
}

void stateCounterGrounds(NetworkInquiry& inquiry, std::size_t endsRead, std::size_t endsUnread,
                         const CableEnd* lastRead)
{
    for (const FabricSweep& sweep : inquiry.network.sweeps) {
        if (sweep.kind == SweepKind::Counters && sweep.whole) {
            endsRead = std::max(endsRead, static_cast<std::size_t>(sweep.portsChecked.value_or(0)));
            endsUnread = 0;
        }
    }
    if (endsRead > 0) {
        inquiry.grounds.push_back(
            fmt::format("the counters of {} show no bad cable",
                        endsRead == 1 && lastRead ? endTitle(*lastRead) : countOf(endsRead, "port")));
    }
    if (endsRead == 0 || endsUnread > 0) {
        inquiry.caveats.emplace_back(endsRead == 0 ? "error counters were not read"
                                                   : "the other ports' counters were not read");
        inquiry.leaveUnchecked("the ports' error counters", commandStep("sudo ibqueryerrors --report-port"));
    }
}

} // namespace

std::string harmfulGrowthInWords(const ErrorCounters& before, const ErrorCounters& after)
{
    ErrorCounters growth;
    for (const auto& [name, count] : after)
        growth[name] = count - std::min(count, countIn(before, name));
    const bool harmful
        = showsBadSignal(growth, thresholdOf({}, Threshold::ErrorGrowth)) || countIn(growth, "link_downed") > 1;
    return harmful ? countersInWords(countersThat(growth, tellsOfSignal)) : std::string();
}

void judgeCableCounters(NetworkInquiry& inquiry, AllReadings readings)
{
    const double growthLimit = std::max(1.0, inquiry.threshold(Threshold::ErrorGrowth));
    std::map<Trouble, std::vector<Troubled>> troubles;
    std::size_t endsRead = 0;
    std::size_t endsUnread = 0;
    const CableEnd* lastRead = nullptr;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const Cable& cable = inquiry.network.cables[at];
        for (const CableEnd* end : {&cable.a, &cable.b}) {
            if (!end->known())
                continue;
            ++(end->countersRead ? endsRead : endsUnread);
            lastRead = end->countersRead ? end : lastRead;
        }
        const Trouble lower = troubleAt(cable.a, growthLimit);
        const Trouble upper = troubleAt(cable.b, growthLimit);
        if (std::min(lower, upper) != Trouble::None) {
            troubles[std::min(lower, upper)].push_back(lower < upper
                                                           ? Troubled{&cable, &cable.a, readings[at].a.counted}
                                                           : Troubled{&cable, &cable.b, readings[at].b.counted});
        }
    }
    for (auto& [trouble, troubled] : troubles) {
        std::ranges::stable_sort(
            troubled, std::greater(), [congested = trouble == Trouble::Congested](const Troubled& one) {
                double sum = 0;
                for (const auto& [name, count] : one.end->errors)
                    sum += (congested ? isCongestion(name) : tellsOfSignal(name)) ? static_cast<double>(count) : 0;
                return sum;
            });
        if (trouble <= Trouble::Erring)
            reportTrouble(inquiry, trouble, troubled);
    }
    reportHarmless(inquiry, troubles[Trouble::FewErrors], troubles[Trouble::Congested]);
    stateCounterGrounds(inquiry, endsRead, endsUnread, lastRead);
}

} // namespace lanemap::fabric
