// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/rules/rules.h"

namespace lanemap::rules {
namespace {

/// Errors that lose data or the link, where the others only cost a retry.
bool isUncorrectable(std::string_view counter)
{
    return counter == "aer_fatal" || counter == "aer_nonfatal" || counter == "nvlink_recovery"
        || counter == "link_downed" || counter == "link_error_recovery" || counter == "xgmi";
}

std::string countersInWords(const ErrorCounters& counters)
{
    std::vector<std::string> parts;
    for (const auto& [name, count] : counters) {
        if (count > 0)
            parts.push_back(fmt::format("{} {}", name, count));
    }
    return join(parts, ", ");
}

/// Reports on a link, or else on a device.
Finding& reportErrorsAt(Inquiry& inquiry, Rule rule, Severity severity, const std::string& place,
                        const std::string& what)
{
    const Link* link = inquiry.machine.findLink(LinkId(place));
    if (!link)
        return inquiry.report(rule, severity, asSentence(fmt::format("{} {}", inquiry.name(NodeId(place)), what)),
                              {NodeId(place)});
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

void judgeStanding(Inquiry& inquiry, const std::string& place, const ErrorCounters& counters)
{
    ErrorCounters aer = counters;
    std::erase_if(aer, [](const auto& entry) {
        return entry.second == 0 || (entry.first != "aer_fatal" && entry.first != "aer_nonfatal");
    });
    if (aer.empty())
        return;
    reportErrorsAt(inquiry, Rule::AerErrors, aer.contains("aer_fatal") ? Severity::Fault : Severity::Warning, place,
                   fmt::format("has had uncorrectable PCIe errors since the boot ({})", countersInWords(aer)))
        .next
        = {"See which, and when. If they recur, reseat the card or riser.",
           commandStep("sudo dmesg -T | grep -A3 AER")};
}

} // namespace

void standingErrors(Inquiry& inquiry)
{
    std::vector<NodeId> counted;
    std::vector<std::string> counts;
    const auto judge = [&](const std::string& place, const NodeId& owner, ErrorCounters counters) {
        judgeStanding(inquiry, place, counters);
        counters.erase("aer_fatal");
        counters.erase("aer_nonfatal");
        if (const std::string words = countersInWords(counters); !words.empty()) {
            counted.push_back(owner);
            counts.push_back(fmt::format("{}: {}.", inquiry.name(owner), words));
        }
    };
    for (const Link& link : inquiry.machine.links()) {
        if (!link.errors.empty() && (link.kind != LinkKind::Pcie || !inquiry.devicesBelow(link.b).empty()))
            judge(link.id.text(), link.kind == LinkKind::Pcie ? link.b : link.a, link.errors);
    }
    for (const auto* devices : {&inquiry.gpus, &inquiry.hcas}) {
        for (const Node* device : *devices) {
            judge(device->id.text(), device->id, device->errors);
            for (const Port& port : device->ports)
                judge(device->id.text(), device->id, port.errors);
        }
    }
    if (counted.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::OldErrors, Severity::Note,
        fmt::format(
            "Errors have been counted at {} since the boot, which is common: what matters is whether they grow.",
            inquiry.names(counted)),
        counted);
    finding.evidence = counts;
    finding.next = {commandStep("lanemap check --soak 5m")};
}

void grownErrors(Inquiry& inquiry)
{
    std::map<std::string, ErrorCounters> growth;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        for (const auto& [place, counters] : test.errorGrowth) {
            for (const auto& [name, count] : counters)
                growth[place][name] += count;
        }
    }
    for (const auto& [place, counters] : growth) {
        Severity severity = Severity::Note;
        for (const auto& [name, count] : counters) {
            if (count > 0 && isUncorrectable(name))
                severity = Severity::Fault;
            else if (static_cast<double>(count) >= inquiry.threshold(Threshold::ErrorGrowth))
                severity = std::max(severity, Severity::Warning);
        }
        reportErrorsAt(inquiry, Rule::ErrorsGrew, severity, place,
                       fmt::format("counted errors while it was tested ({})", countersInWords(counters)))
            .next
            = {"See whether they go on under load. If so, reseat or replace the card, riser or cable.",
               commandStep("lanemap check --soak 5m")};
    }
}

} // namespace lanemap::rules
