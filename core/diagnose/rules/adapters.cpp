// SPDX-License-Identifier: GPL-3.0-or-later
// HCAs: where they sit.
#include "diagnose/rules/rdma_routes.h"
#include "diagnose/rules/rules.h"
#include "hardware/adapter_boards.h"
#include "model/listing.h"

namespace lanemap::rules {
namespace {

/// Line coding sets a port's rate a few percent apart from that of the PCIe link that was made for it.
constexpr double slotTolerance = 1.05;

/// Whether no slot could give the adapter more than this one does.
bool isAtOwnMaximum(const Inquiry& inquiry, const Link& link)
{
    const PcieMode mode = inquiry.modeOf(link);
    // A source without ports gives only the lesser of the two ends' maxima.
    const bool ownMaximumKnown = link.port || link.maxA != link.maxB;
    const auto wiresItSo = [&](const Node* gpu) { return modelOf(*gpu) && modelOf(*gpu)->adapterWidth == mode.width; };
    return (ownMaximumKnown && mode == link.maxB) || std::ranges::any_of(inquiry.gpus, wiresItSo);
}

} // namespace

void portsAgainstSlots(Inquiry& inquiry)
{
    std::map<std::string, std::vector<const Link*>> alike;
    for (const Node* hca : inquiry.hcas) {
        const Link* link = inquiry.machine.uplink(hca->id);
        if (!link || inquiry.isVirtual() || isSoftwareAdapter(*hca) || managesSwitches(*hca)
            || inquiry.isSeenFaulty(link->id))
            continue;
        const auto slot = nominalRate(inquiry.modeOf(*link));
        Rate fastest;
        for (const Port& port : hca->ports)
            fastest = std::max(fastest, dataRate(port).value_or(Rate()));
        if (slot && fastest > *slot * slotTolerance && !isAtOwnMaximum(inquiry, *link)) {
            alike[fmt::format("{:.0f} Gb/s, but {} carries at most {:.0f}", fastest.gigabits(),
                              toString(inquiry.modeOf(*link)), slot->gigabits())]
                .push_back(link);
        }
    }
    for (const auto& [figures, links] : alike) {
        Finding& finding = inquiry.report(Rule::PortFasterThanSlot, Severity::Warning, "");
        for (const Link* link : links) {
            finding.affects.push_back(link->b);
            finding.suspects.push_back(link->id);
        }
        finding.seen = true;
        finding.summary
            = fmt::format("The slot holds back {}: the port runs at {}.", inquiry.names(finding.affects), figures);
        finding.next = {"Move the adapter to a wider or newer slot.", linkStateCommand(inquiry.machine, links)};
    }
}

void distantAdapters(Inquiry& inquiry)
{
    std::vector<NodeId> stranded;
    for (const Node* gpu : inquiry.gpus) {
        PathClass nearest = PathClass::Unknown;
        for (const Node* hca : inquiry.hcas) {
            if (mayServeJobs(*hca))
                nearest = std::min(nearest, pcieClass(inquiry.machine, gpu->id, hca->id));
        }
        if (nearest == PathClass::Sys && formOf(*gpu) != GpuForm::Consumer)
            stranded.push_back(gpu->id);
    }
    if (stranded.empty() || inquiry.isVirtual())
        return;
    // One adapter for two sockets is a choice. One on the socket that has no GPU is in the wrong slot.
    const bool misplaced
        = listsEveryGpu(inquiry.machine) && stranded.size() == inquiry.gpus.size() && stranded.size() > 1;
    inquiry
        .report(
            Rule::NoNearHca, misplaced ? Severity::Warning : Severity::Note,
            fmt::format("Every usable HCA is across the socket link from {}, which makes GPUDirect RDMA slow there.",
                        inquiry.names(stranded)),
            stranded)
        .next = {misplaced ? "Move an adapter to a slot on the GPUs' socket."
                           : "For jobs that span machines, choose the GPUs that have an HCA near:",
                 commandStep("lanemap advise")};
}

void farPairs(Inquiry& inquiry)
{
    std::map<NodeId, std::pair<PathClass, NodeId>> nearestTested;
    std::vector<std::string> rightChoices;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        // Whoever pastes a run beside the wiring has often chosen the pairs by hand. A failure's finding says it
        // itself.
        if (test.origin == MeasurementOrigin::Imported && !isRdmaFailure(test)) {
            if (const std::string praise = whyAdaptersWereRight(inquiry, test); !praise.empty())
                appendOnce(rightChoices, praise);
        }
        for (const Endpoint& side : gpuLegsOf(inquiry, test)) {
            const NodeId& end = side.node;
            const std::pair leg(pcieClass(inquiry.machine, end, side.hca), side.hca);
            auto& nearest = nearestTested.try_emplace(end, leg).first->second;
            nearest = std::min(nearest, leg);
        }
    }
    if (!rightChoices.empty()) {
        inquiry.report(Rule::RightAdapter, Severity::Note, rightChoices.front())
            .evidence.assign(rightChoices.begin() + 1, rightChoices.end());
    }
    for (const auto& [gpu, tested] : nearestTested) {
        const Node* nearest = nearerHca(inquiry, gpu, tested.second);
        if (!nearest)
            continue;
        inquiry.report(Rule::FarPair, Severity::Note,
                       fmt::format("{} was tested through {} ({}), although {} is nearer ({}).", inquiry.name(gpu),
                                   inquiry.name(tested.second), nameOf(tested.first), displayName(*nearest),
                                   nameOf(pcieClass(inquiry.machine, gpu, nearest->id))),
                       {gpu, tested.second});
    }
}

} // namespace lanemap::rules
