// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"
#include "model/text.h"

#include <fmt/format.h>

namespace lanemap::fabric {
namespace {

void reportLost(NetworkInquiry& inquiry, AllReadings readings)
{
    std::vector<const Cable*> lost;
    const CableReadings* first = nullptr;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        if (readings[at].missingFrom) {
            first = first ? first : &readings[at];
            lost.push_back(&inquiry.network.cables[at]);
        }
    }
    if (!first)
        return;
    const bool later = wasReadEarlier(*first->lastSeen, *first->missingFrom);
    Finding& finding = inquiry.report(
        Rule::CableLost, Severity::Warning,
        asSentence(later ? fmt::format("{} {} down", cablesInWords(lost), byNumber(lost, "has gone", "have gone"))
                         : fmt::format("{} {} up in one source and down in another, and nothing says which is later",
                                       cablesInWords(lost), byNumber(lost, "is", "are"))),
        lost);
    finding.seen = later;
    finding.evidence.push_back(fmt::format("{} is up at {}, and not at {}.", byNumber(lost, "It", "The first"),
                                           placeInWords(*first->lastSeen), placeInWords(*first->missingFrom)));
    finding.next
        = {"Unless the far end was switched off, reseat the cable at both ends.", cableCommand(inquiry, *lost.front())};
}

void reportInactive(NetworkInquiry& inquiry, AllReadings readings)
{
    std::vector<const Cable*> waiting;
    std::vector<const Cable*> training;
    bool anyActive = false;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const Cable& cable = inquiry.network.cables[at];
        const std::string& physical = readings[at].physicalState;
        anyActive = anyActive || cable.state == PortState::Active;
        if (cable.state == PortState::Initializing)
            waiting.push_back(&cable);
        else if (cable.state == PortState::Down && (contains(physical, "Recovery") || contains(physical, "Training")))
            training.push_back(&cable);
    }
    if (!training.empty()) {
        Finding& finding = inquiry.report(Rule::CableInactive, Severity::Warning,
                                          asSentence(fmt::format("{} {} a signal, but no link", cablesInWords(training),
                                                                 byNumber(training, "has", "have"))),
                                          training);
        finding.seen = true;
        finding.next = {"If it stays so, reseat the cable at both ends.", cableCommand(inquiry, *training.front())};
    }
    if (!anyActive && waiting.size() > 1) {
        inquiry
            .report(
                Rule::CableInactive, Severity::Fault,
                fmt::format("No subnet manager has brought the fabric up: all {} wait for one, and carry no traffic.",
                            countOf(waiting.size(), "cable")))
            .next = {"See whether one runs, on a switch or on a host:", commandStep("sudo sminfo")};
    } else if (!waiting.empty()) {
        Finding& finding = inquiry.report(
            Rule::CableInactive, Severity::Warning,
            asSentence(fmt::format("{} {} no traffic: the link is up, but the subnet manager has not made it active",
                                   cablesInWords(waiting), byNumber(waiting, "carries", "carry"))),
            waiting);
        finding.seen = true;
        finding.next = {"That takes a few seconds after a link comes up. If it lasts, see the subnet manager's log.",
                        commandStep("sudo sminfo")};
    }
}

void reportSilent(NetworkInquiry& inquiry)
{
    std::vector<std::string> silent;
    std::vector<Source> sources;
    for (const FabricSweep& sweep : inquiry.network.sweeps) {
        silent.insert(silent.end(), sweep.timeouts.begin(), sweep.timeouts.end());
        if (!sweep.timeouts.empty() && !sweep.source.file.empty())
            sources.push_back(sweep.source);
    }
    std::ranges::sort(silent, naturalLess);
    silent.erase(std::ranges::unique(silent).begin(), silent.end());
    if (silent.empty())
        return;
    Finding& finding = inquiry.report(
        Rule::NoAnswer, Severity::Note,
        fmt::format("No answer came from {}, so that part of the fabric is unknown.", firstFewOf(std::move(silent))));
    finding.sources = std::move(sources);
    finding.evidence = {"A host that is starting gives no answer, and nor does one that hangs or has a bad cable."};
    if (contains(finding.summary, "directed route"))
        finding.evidence.emplace_back(
            "A directed route lists the ports that lead to the device from the host that asked.");
    finding.next = {"Ask again, and see whether the same one is silent:", commandStep("sudo ibnetdiscover")};
    inquiry.doubt(finding.summary);
}

} // namespace

void judgeCableStates(NetworkInquiry& inquiry, AllReadings readings)
{
    reportLost(inquiry, readings);
    reportInactive(inquiry, readings);
    reportSilent(inquiry);
}

} // namespace lanemap::fabric
