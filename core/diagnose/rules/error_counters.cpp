// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/port_counters.h"
#include "diagnose/rules/nvlink_state.h"
#include "diagnose/rules/rules.h"
#include "model/fabric_facts.h"
#include "model/port_facts.h"
#include "model/watch_summary.h"

namespace lanemap::rules {
namespace {

/// About a month of retries at the most that a sound Gen5 x16 link may have.
constexpr std::uint64_t endlessRetries = 1'000'000;

/// Errors that lose data or the link, where the others only cost a retry.
bool isUncorrectable(std::string_view counter)
{
    return counter == "aer_fatal" || counter == "aer_nonfatal" || counter == "link_downed"
        || counter == "link_error_recovery" || counter == "carrier_down_count" || counter == "xgmi"
        || counter == "port_down";
}

/// What a watch saw at a link or device, as the rest of a sentence about it.
std::string watchedErrorsInWords(const Inquiry& inquiry, const std::string& place, ErrorCounters counters)
{
    const bool port = counters.erase("port_down") > 0 || counters.contains("link_downed")
        || counters.contains("carrier_down_count");
    const bool lanes = counters.erase("nvlink_down") > 0;
    std::string_view what = port ? "had a port go down" : "counted errors";
    if (lanes)
        what = inquiry.machine.findLink(LinkId(place)) ? "went down, wholly or in part," : "had an NVLink go down";
    return fmt::format("{} while it was watched{}", what,
                       counters.empty() ? "" : fmt::format(" ({})", countersInWords(counters)));
}

/// Reports on a link, or else on a device.
Finding& reportErrorsAt(Inquiry& inquiry, Rule rule, Severity severity, const std::string& place,
                        const std::string& what)
{
    const Link* link = inquiry.machine.findLink(LinkId(place));
    if (!link) {
        // The place may be a port of the machine at a test's other end.
        const NodeId id(place);
        return inquiry.report(rule, severity, fmt::format("{} {}.", inquiry.name(id), what),
                              inquiry.machine.findNode(id) ? std::vector{id} : std::vector<NodeId>());
    }
    const bool pcie = link->kind == LinkKind::Pcie;
    std::vector<NodeId> affected = pcie ? inquiry.devicesBelow(link->b) : std::vector{link->a, link->b};
    Finding& finding = inquiry.report(
        rule, severity, asSentence(fmt::format("{} {}", linkInWords(inquiry, *link), what)), std::move(affected));
    if (severity != Severity::Note) {
        finding.suspects = {link->id};
        finding.seen = true;
    }
    return finding;
}

/// Takes the counters that pass the test out of the list.
template <class Test> ErrorCounters takeCounters(ErrorCounters& counters, Test test)
{
    ErrorCounters taken;
    std::erase_if(counters, [&](const auto& entry) {
        return entry.second > 0 && test(entry.first, entry.second) && taken.insert(entry).second;
    });
    return taken;
}

/// Reports the counts that are wrong however they came about, and takes them out of the list.
void judgeStanding(Inquiry& inquiry, const std::string& place, ErrorCounters& counters)
{
    const auto report = [&](Rule rule, Severity severity, std::string_view what, const ErrorCounters& which,
                            std::vector<std::string> steps) {
        if (!which.empty())
            reportErrorsAt(inquiry, rule, severity, place, fmt::format("{} ({})", what, countersInWords(which))).next
                = std::move(steps);
    };
    const ErrorCounters aer = takeCounters(
        counters, [](std::string_view name, std::uint64_t) { return name == "aer_fatal" || name == "aer_nonfatal"; });
    report(
        Rule::AerErrors, aer.contains("aer_fatal") ? Severity::Fault : Severity::Warning,
        "has had uncorrectable PCIe errors since the boot", aer,
        {"See which, and when. If they recur, reseat the card or riser.", commandStep("sudo dmesg -T | grep -A3 AER")});

    const std::vector<std::string> soak{"See whether they go on under load:", commandStep("lanemap check --soak 5m")};
    report(Rule::OldErrors, Severity::Warning, "has had far more PCIe retries since the boot than a sound link has",
           takeCounters(counters,
                        [](std::string_view name, std::uint64_t count) {
                            return (name == "aer_correctable" || name == "pcie_replay") && count >= endlessRetries;
                        }),
           soak);
    report(Rule::OldErrors, Severity::Warning,
           "has had xGMI errors since their count was last read, which has cleared it",
           takeCounters(counters, [](std::string_view name, std::uint64_t) { return name == "xgmi"; }),
           {soak.front(), commandStep("lanemap check --xgmi-errors --soak 5m")});
}

/// The ports' counts that pass the test, taken out of their lists and reported together.
template <class Test>
void judgePortCounters(Inquiry& inquiry, std::map<NodeId, ErrorCounters>& byHca, std::string_view what, Test test)
{
    std::vector<NodeId> hcas;
    std::vector<std::string> counts;
    for (auto& [hca, counters] : byHca) {
        if (const ErrorCounters taken = takeCounters(counters, test); !taken.empty()) {
            hcas.push_back(hca);
            const bool full
                = std::ranges::any_of(taken, [](const auto& entry) { return isSaturated(entry.first, entry.second); });
            counts.push_back(fmt::format("{}: {}{}.", inquiry.name(hca), countersInWords(taken),
                                         full ? ", where the count stops" : ""));
        }
    }
    if (hcas.empty())
        return;
    Finding& finding
        = inquiry.report(Rule::PortErrors, Severity::Warning,
                         fmt::format("{} {} {}.", inquiry.names(hcas), byNumber(hcas, "has", "have"), what), hcas);
    finding.evidence = counts;
    finding.next
        = {"Clear the counters, and see whether they grow again. If so, replace the cable.",
           commandStep("sudo perfquery -R -C " + shellQuote(hcas.front().text())), commandStep("lanemap check --full")};
}

void noteUnreadableXgmiErrors(Inquiry& inquiry)
{
    std::vector<NodeId> gpus;
    for (const Node* gpu : inquiry.gpus) {
        if (gpu->facts.holds(fact::xgmiErrorsUnreadable))
            gpus.push_back(gpu->id);
    }
    if (!gpus.empty())
        inquiry.leaveUnchecked(
            fmt::format("the xGMI errors of {}, which the driver cannot read on this chip", inquiry.names(gpus)),
            commandStep("amd-smi metric --ecc-blocks"));
}

/// How many corrected errors of this kind may come in so long a run.
double growthLimit(const Inquiry& inquiry, const std::string& place, std::string_view counter, Seconds elapsed)
{
    const Link* link = inquiry.machine.findLink(LinkId(place));
    const double replays = link && counter == "pcie_replay" ? toleratedReplays(inquiry.modeOf(*link), elapsed) : 0;
    return std::max(inquiry.threshold(Threshold::ErrorGrowth), replays);
}

Severity severityOfGrowth(const Inquiry& inquiry, const std::string& place, const ErrorCounters& growth,
                          Seconds elapsed)
{
    Severity severity = Severity::Note;
    for (const auto& [name, count] : growth) {
        if (count > 0 && countsNvLinkErrors(name))
            severity = std::max(severity, severityOfNvLinkErrors(inquiry, name, count));
        else if (count > 0 && isUncorrectable(name))
            severity = Severity::Fault;
        else if (static_cast<double>(count) >= growthLimit(inquiry, place, name, elapsed))
            severity = std::max(severity, Severity::Warning);
    }
    return severity;
}

} // namespace

void standingErrors(Inquiry& inquiry)
{
    noteUnreadableXgmiErrors(inquiry);
    std::vector<NodeId> counted;
    std::vector<std::string> counts;
    const auto judge = [&](const std::string& place, const NodeId& owner, ErrorCounters counters) {
        judgeStanding(inquiry, place, counters);
        if (const std::string words = countersInWords(counters); !words.empty()) {
            counted.push_back(owner);
            counts.push_back(fmt::format("{}: {}.", inquiry.name(owner), words));
        }
    };
    for (const Link& link : inquiry.machine.links()) {
        if (!link.errors.empty() && (link.kind != LinkKind::Pcie || !inquiry.devicesBelow(link.b).empty()))
            judge(link.id.text(), link.kind == LinkKind::Pcie ? link.b : link.a, link.errors);
    }
    std::map<NodeId, ErrorCounters> ports;
    for (const auto* devices : {&inquiry.gpus, &inquiry.hcas}) {
        for (const Node* device : *devices) {
            judge(device->id.text(), device->id, device->errors);
            // The worst port of each kind of count, since a sum could pass for a full counter.
            for (const Port& port : device->ports) {
                for (const auto& [name, count] : port.errors)
                    ports[device->id][name] = std::max(ports[device->id][name], count);
            }
        }
    }
    judgePortCounters(inquiry, ports, "lost the link more often than restarts explain",
                      [](std::string_view name, std::uint64_t count) {
                          return name == "link_downed" && count >= flappingLinkLosses;
                      });
    judgePortCounters(inquiry, ports, "had so many errors that a counter is full, and can show no new ones",
                      isSaturated);
    for (const auto& [hca, counters] : ports)
        judge(hca.text(), hca, counters);
    if (counted.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::OldErrors, Severity::Note,
        fmt::format(
            "Errors have been counted at {} since the boot, which is common: what matters is whether they grow.",
            inquiry.names(counted)),
        counted);
    if (const auto& watched = inquiry.snapshot.watched; watched && watched->errors.empty() && !watched->traffic.empty())
        finding.summary += " The watch saw none grow.";
    finding.evidence = counts;
    finding.next = {commandStep("lanemap check --soak 5m")};
}

void grownErrors(Inquiry& inquiry)
{
    std::map<std::string, ErrorCounters> growth;
    Seconds elapsed{};
    for (const Measurement& test : inquiry.snapshot.measurements) {
        elapsed = std::max(elapsed, Seconds(test.facts.get(fact::secondsIntoRun).value_or(0)));
        for (const auto& [place, counters] : test.errorGrowth) {
            for (const auto& [name, count] : counters) {
                // The NVLink rules judge these.
                if (!name.starts_with("nvlink_") && !name.starts_with("c2c_"))
                    growth[place][name] += count;
            }
        }
    }
    for (const auto& [place, counters] : growth) {
        reportErrorsAt(inquiry, Rule::ErrorsGrew, severityOfGrowth(inquiry, place, counters, elapsed), place,
                       fmt::format("counted errors while it was tested ({})", countersInWords(counters)))
            .next = {"See whether they go on under load. If so, reseat or replace the card, riser or cable.",
                     commandStep("lanemap check --soak 5m")};
    }
}

void watchedErrors(Inquiry& inquiry)
{
    const WatchSummary* watched = inquiry.snapshot.watched.get();
    if (!watched)
        return;
    const Seconds minute = std::min(watched->length, Seconds(60));
    for (const auto& [place, errors] : watched->errors) {
        Finding& finding
            = reportErrorsAt(inquiry, Rule::ErrorsGrew, severityOfGrowth(inquiry, place, errors.worstMinute, minute),
                             place, watchedErrorsInWords(inquiry, place, errors.total));
        if (errors.worstMinute != errors.total)
            finding.evidence = {fmt::format("In its worst minute: {}.", countersInWords(errors.worstMinute))};
        if (finding.severity != Severity::Note)
            finding.next = {"Once the job has ended, see whether they recur. If so, reseat or replace the card, riser "
                            "or cable.",
                            commandStep("lanemap check --soak 5m")};
    }
}

} // namespace lanemap::rules
