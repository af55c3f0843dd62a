// SPDX-License-Identifier: GPL-3.0-or-later
// What DCGM and mlxlink themselves have concluded, weighed by what they say.
#include "diagnose/rules/gpu_holders.h"
#include "model/resources.h"
#include "model/tool_facts.h"

#include <nlohmann/json.hpp>

namespace lanemap::rules {
namespace {

enum class DiagnosticKind { Fault, Other, Unconnected, NotRun, Setting };

DiagnosticKind kindOfFailure(std::string_view failure)
{
    static const nlohmann::json phrases = nlohmann::json::parse(embeddedResources().at("diagnostics.json"));
    const std::string text = toLower(failure);
    for (const auto& [name, kind] :
         {std::pair("fault", DiagnosticKind::Fault), std::pair("unconnected", DiagnosticKind::Unconnected),
          std::pair("not-run", DiagnosticKind::NotRun), std::pair("setting", DiagnosticKind::Setting)}) {
        for (const nlohmann::json& phrase : phrases.at(name)) {
            if (contains(text, phrase.get_ref<const std::string&>()))
                return kind;
        }
    }
    return DiagnosticKind::Other;
}

std::vector<std::string> failuresOf(const Facts& facts, DiagnosticKind kind)
{
    const std::string all = facts.get(fact::diagnosticFailures).value_or("");
    std::vector<std::string> failures;
    for (const std::string_view failure : split(all, '\n')) {
        if (!failure.empty() && kindOfFailure(failure) == kind)
            failures.emplace_back(failure);
    }
    return failures;
}

void reportDiagnostic(Inquiry& inquiry, DiagnosticKind kind)
{
    constexpr std::size_t mostQuoted = 4;
    const GpuHolders holders = gpusWhere(inquiry, fact::diagnosticFailures,
                                         [&](const Facts& facts) { return !failuresOf(facts, kind).empty(); });
    if (!holders)
        return;
    std::vector<std::string> failures = failuresOf(inquiry.machine.facts, kind);
    for (const NodeId& id : holders.gpus)
        std::ranges::copy(failuresOf(inquiry.machine.node(id).facts, kind), std::back_inserter(failures));
    // What follows the first sentence is DCGM's stock advice.
    const std::string first = failures.front().substr(0, failures.front().find(". "));
    const bool onBoard = std::ranges::any_of(
        holders.gpus, [&](const NodeId& id) { return formOf(inquiry.machine.node(id)) == GpuForm::Module; });

    Severity severity = Severity::Note;
    std::string rest = fmt::format("DCGM's diagnostic ({})", first);
    bool undecided = false;
    switch (kind) {
    case DiagnosticKind::Fault:
        severity = Severity::Fault;
        break;
    case DiagnosticKind::Other:
        severity = Severity::Warning;
        break;
    case DiagnosticKind::Unconnected:
        severity = onBoard ? Severity::Fault : Severity::Note;
        undecided = !onBoard;
        rest = onBoard ? "DCGM's diagnostic because NVLinks are down"
                       : "DCGM's diagnostic only because NVLinks are down, which is normal on a card without a bridge, "
                         "and a fault "
                         "on a board or with one fitted";
        break;
    case DiagnosticKind::NotRun:
        undecided = true;
        rest = fmt::format("a test of DCGM's that could not run ({})", first);
        break;
    case DiagnosticKind::Setting:
        rest = fmt::format("DCGM's diagnostic over a setting, and not over the hardware ({})", first);
        break;
    }
    Finding& finding = holders.report(inquiry, Rule::DiagnosticFailed, severity, "fails", "fail", rest);
    failures.resize(std::min(failures.size(), mostQuoted));
    for (const std::string& failure : failures) {
        if (!contains(finding.summary, failure))
            finding.evidence.push_back(asSentence(failure));
    }
    if (severity != Severity::Note || undecided)
        finding.next = {commandStep(kind == DiagnosticKind::Unconnected ? "nvidia-smi nvlink -s | lanemap check -"
                                                                        : "lanemap check")};
    if (undecided)
        inquiry.obstruct(finding.summary);
    else if (kind == DiagnosticKind::Setting && inquiry.clue.empty())
        inquiry.clue = finding.summary;
}

void reportSignal(Inquiry& inquiry, const Node& hca)
{
    // The rate that InfiniBand and Ethernet both promise after correction.
    constexpr double promisedRate = 1e-12;
    // Firmware calls a signal bad at raw rates that correction absorbs with ease. Oracle's checks fail it above this.
    constexpr double easilyCorrected = 1e-7;
    const auto errors = hca.facts.get(fact::bitErrorRate);
    const auto raw = hca.facts.get(fact::rawBitErrorRate);
    const std::string advice = hca.facts.get(fact::linkAdvice).value_or("");
    const std::string lowered = toLower(advice);
    if (!errors && advice.empty())
        return;
    const bool unused = contains(lowered, "unplugged") || contains(lowered, "closed by command");
    const bool absorbed = contains(lowered, "signal integrity") && raw && *raw <= easilyCorrected;
    const bool loses = errors > promisedRate;
    std::string summary = fmt::format("mlxlink says of {}: {}", displayName(hca), advice);
    if (loses || advice.empty())
        summary = fmt::format(
            "{}'s link has a bit error rate of {:.0e} after correction, {} the {:.0e} that it should keep to",
            displayName(hca), *errors, loses ? "above" : "within", promisedRate);
    Finding& finding = inquiry.report(
        Rule::PortErrors, loses || !(advice.empty() || unused || absorbed) ? Severity::Warning : Severity::Note,
        asSentence(summary), {hca.id});
    if (loses && !advice.empty())
        finding.evidence.push_back(asSentence("mlxlink says: " + advice));
    if (raw)
        finding.evidence.push_back(fmt::format("Before correction the bit error rate is {:.0e}.", *raw));
    if (finding.severity != Severity::Note)
        finding.next = {
            "Clean and reseat the cable at both ends, clear the counters with -pc, and read them again. If the errors "
            "return, replace the cable or its transceivers."};
}

void reportInterfacesDown(Inquiry& inquiry)
{
    std::vector<NodeId> hcas;
    for (const Node* hca : inquiry.hcas) {
        if (hca->facts.get(fact::interfaceDown)
            && std::ranges::any_of(hca->ports, [](const Port& port) { return !port.state; }))
            hcas.push_back(hca->id);
    }
    if (hcas.empty())
        return;
    Finding& finding = inquiry.report(Rule::PortDown, Severity::Note,
                                      fmt::format("The network {} of {} {} down, which does not tell whether a port is "
                                                  "down, unused, or up with no interface over it.",
                                                  byNumber(hcas, "interface", "interfaces"), inquiry.names(hcas),
                                                  byNumber(hcas, "is", "are")),
                                      hcas);
    finding.next = {commandStep("ibstat | lanemap check -")};
    inquiry.obstruct(finding.summary);
}

} // namespace

void toolVerdicts(Inquiry& inquiry)
{
    for (const DiagnosticKind kind : {DiagnosticKind::Fault, DiagnosticKind::Other, DiagnosticKind::Unconnected,
                                      DiagnosticKind::NotRun, DiagnosticKind::Setting})
        reportDiagnostic(inquiry, kind);
    if (inquiry.machine.facts.get(fact::diagnosticsPassed) && inquiry.clue.empty())
        inquiry.clue = "DCGM's PCIe test passed by its own limits, but it prints no link's state or rate to judge.";
    for (const Node* hca : inquiry.hcas)
        reportSignal(inquiry, *hca);
    reportInterfacesDown(inquiry);
}

} // namespace lanemap::rules
