// SPDX-License-Identifier: GPL-3.0-or-later
// The error counters of NVLink and C2C that grew during the tests.
#include "diagnose/phrases.h"
#include "diagnose/rules/nvlink_state.h"

namespace lanemap::rules {

bool countsNvLinkErrors(std::string_view counter)
{
    return counter.starts_with("nvlink_") || counter.starts_with("c2c_");
}

/// A sound link now and then catches a damaged packet. It never has to recover, or to pass an error on.
Severity severityOfNvLinkErrors(const Inquiry& inquiry, std::string_view counter, std::uint64_t growth)
{
    if (counter != "nvlink_crc" && !counter.starts_with("c2c_"))
        return Severity::Fault;
    return static_cast<double>(growth) >= inquiry.threshold(Threshold::ErrorGrowth) ? Severity::Warning
                                                                                    : Severity::Note;
}

void grownNvLinkErrors(Inquiry& inquiry)
{
    std::map<LinkId, ErrorCounters> growth;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        for (const auto& [place, counters] : test.errorGrowth) {
            for (const auto& [name, count] : counters) {
                if (count > 0 && countsNvLinkErrors(name) && inquiry.machine.findLink(LinkId(place)))
                    growth[LinkId(place)][name] += count;
            }
        }
    }
    for (const auto& [id, counters] : growth) {
        const Link& link = inquiry.machine.link(id);
        Severity severity = Severity::Note;
        std::vector<std::string> counts;
        for (const auto& [name, count] : counters) {
            severity = std::max(severity, severityOfNvLinkErrors(inquiry, name, count));
            counts.push_back(fmt::format("{} {}", name, count));
        }
        Finding& finding = inquiry.report(Rule::ErrorsGrew, severity,
                                          asSentence(fmt::format("{} counted errors while it was tested ({})",
                                                                 linkInWords(inquiry, link), join(counts, ", "))),
                                          {link.a, link.b});
        finding.next = {"See whether they go on under load. If they outlast a reset, the link is for the vendor.",
                        commandStep("lanemap check --soak 5m")};
        if (severity != Severity::Note) {
            finding.suspects = {id};
            finding.seen = true;
        }
    }
}

} // namespace lanemap::rules
