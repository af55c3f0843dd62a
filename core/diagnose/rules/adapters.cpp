// SPDX-License-Identifier: GPL-3.0-or-later
// HCAs: where they sit, and the state of their ports.
#include "diagnose/rules/rules.h"
#include "model/listing.h"

namespace lanemap::rules {
namespace {

/// Line coding sets a port's rate a few percent apart from that of the PCIe link that was made for it.
constexpr double slotTolerance = 1.05;
/// Neighbouring port speeds differ by a fifth at least.
constexpr double samePortRate = 0.9;

struct AdapterPort {
    const Node* hca = nullptr;
    const Port* port = nullptr;
};

std::string portsInWords(const std::vector<AdapterPort>& ports)
{
    std::vector<std::string> names;
    for (const auto& [hca, port] : ports)
        names.push_back(hca->ports.size() > 1 ? fmt::format("{} port {}", displayName(*hca), port->number)
                                              : displayName(*hca));
    return joinProse(names);
}

Finding& reportPorts(Inquiry& inquiry, Rule rule, Severity severity, std::string summary,
                     const std::vector<AdapterPort>& ports)
{
    std::vector<NodeId> hcas;
    for (const AdapterPort& entry : ports)
        hcas.push_back(entry.hca->id);
    Finding& finding = inquiry.report(rule, severity, std::move(summary), hcas);
    if (severity != Severity::Note)
        finding.next = {"Check the cable and the switch port at its other end.",
                        commandStep("sudo mlxlink -d " + shellQuote(hcas.front().text()))};
    return finding;
}

PathClass nearestGpuClass(const Inquiry& inquiry, const Node& hca)
{
    PathClass nearest = PathClass::Unknown;
    for (const Node* gpu : inquiry.gpus)
        nearest = std::min(nearest, pcieClass(inquiry.machine, gpu->id, hca.id));
    return nearest;
}

/// A server's fastest ports come in fours or eights.
constexpr bool areWholeRails(std::size_t ports)
{
    return ports % 4 == 0;
}

bool wouldCompleteRails(const std::vector<AdapterPort>& active, std::size_t down)
{
    const auto rateOf = [](const AdapterPort& entry) { return entry.port->rate; };
    const auto rails
        = static_cast<std::size_t>(std::ranges::count(active, rateOf(std::ranges::max(active, {}, rateOf)), rateOf));
    return !areWholeRails(rails) && areWholeRails(rails + down);
}

void judgeDownPorts(Inquiry& inquiry, const std::vector<AdapterPort>& alike)
{
    std::map<PortState, std::vector<AdapterPort>> byState;
    for (const AdapterPort& entry : alike)
        byState[*entry.port->state].push_back(entry);
    const auto& down = byState[PortState::Down];
    const std::size_t up = byState[PortState::Active].size();
    if (!down.empty()) {
        // Second ports and Ethernet ports are often left without a cable. A rail that is one of many is not.
        const bool oddOneOut = up >= 3 * down.size()
            && (alike.front().port->layer == LinkLayer::InfiniBand
                || wouldCompleteRails(byState[PortState::Active], down.size())
                || nearestGpuClass(inquiry, *down.front().hca) <= PathClass::Pxb);
        const std::string why = oddOneOut ? fmt::format("while {} ports of the same kind are up", up)
                                          : "which is normal for a port without a cable";
        reportPorts(inquiry, Rule::PortDown, oddOneOut ? Severity::Warning : Severity::Note,
                    fmt::format("{} {} down, {}.", portsInWords(down), byNumber(down, "is", "are"), why), down);
    }
    if (const auto& waiting = byState[PortState::Initializing]; !waiting.empty()) {
        reportPorts(inquiry, Rule::PortDown, Severity::Warning,
                    fmt::format("{} {} a link, but no subnet manager has brought it up.", portsInWords(waiting),
                                byNumber(waiting, "has", "have")),
                    waiting)
            .next
            = {"Start a subnet manager on the switch or on one host:", commandStep("sudo systemctl start opensm")};
    }
}

void judgeSlowPorts(Inquiry& inquiry, std::vector<AdapterPort> alike)
{
    std::erase_if(alike, [](const AdapterPort& entry) { return !dataRate(*entry.port); });
    std::vector<Rate> rates;
    for (const AdapterPort& entry : alike)
        rates.push_back(*entry.port->rate);
    if (rates.size() < 2)
        return;
    const Rate usual = upperMedian(rates);
    std::erase_if(alike, [&](const AdapterPort& entry) { return *entry.port->rate > usual * samePortRate; });
    if (alike.empty())
        return;
    // Storage ports are often slower than the compute rails on purpose, but come in pairs and sit away from the GPUs.
    const bool suspicious = (alike.size() == 1 && areWholeRails(rates.size())) || alike.front().port->width == 1
        || (rates.size() >= 4 && nearestGpuClass(inquiry, *alike.front().hca) <= PathClass::Pxb);
    reportPorts(inquiry, Rule::PortSlow, suspicious ? Severity::Warning : Severity::Note,
                fmt::format("{} {} at {:g} Gb/s, where ports of the same kind run at {:g}.", portsInWords(alike),
                            byNumber(alike, "runs", "run"), alike.front().port->rate->gigabits(), usual.gigabits()),
                alike);
}

} // namespace

void ports(Inquiry& inquiry)
{
    std::map<std::pair<std::string, std::optional<LinkLayer>>, std::vector<AdapterPort>> kinds;
    for (const Node* hca : inquiry.hcas) {
        for (const Port& port : hca->ports) {
            if (port.state)
                kinds[{hca->model, port.layer}].push_back({hca, &port});
        }
    }
    for (const auto& [kind, alike] : kinds) {
        inquiry.judgedStates += static_cast<std::size_t>(std::ranges::count_if(
            alike, [](const AdapterPort& entry) { return entry.port->state == PortState::Active; }));
        judgeDownPorts(inquiry, alike);
        if (!isSoftwareAdapter(*alike.front().hca))
            judgeSlowPorts(inquiry, alike);
    }
}

void portsAgainstSlots(Inquiry& inquiry)
{
    std::map<std::string, std::vector<const Link*>> alike;
    for (const Node* hca : inquiry.hcas) {
        const Link* link = inquiry.machine.uplink(hca->id);
        if (!link || inquiry.isVirtual() || isSoftwareAdapter(*hca) || inquiry.isSeenFaulty(link->id))
            continue;
        const auto slot = nominalRate(inquiry.modeOf(*link));
        Rate fastest;
        for (const Port& port : hca->ports)
            fastest = std::max(fastest, dataRate(port).value_or(Rate()));
        if (slot && fastest > *slot * slotTolerance) {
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
            if (hca->ports.empty() || hasActivePort(*hca))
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
        .next
        = {misplaced ? "Move an adapter to a slot on the GPUs' socket."
                     : "For jobs that span machines, choose the GPUs that have an HCA near:",
           commandStep("lanemap advise")};
}

void farPairs(Inquiry& inquiry)
{
    std::map<NodeId, std::pair<PathClass, NodeId>> nearestTested;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (test.via.empty())
            continue;
        const TestEnds ends = endsOf(test);
        for (const Endpoint& side : {ends.from, ends.to}) {
            const NodeId end = side.localNode();
            const Node* gpu = inquiry.machine.findNode(end);
            if (!gpu || gpu->kind != NodeKind::Gpu || !inquiry.machine.findNode(side.hca))
                continue;
            const std::pair leg(pcieClass(inquiry.machine, end, side.hca), side.hca);
            auto& nearest = nearestTested.try_emplace(end, leg).first->second;
            nearest = std::min(nearest, leg);
        }
    }
    for (const auto& [gpu, tested] : nearestTested) {
        const auto distanceOf = [&, from = gpu](const Node* hca) { return pcieClass(inquiry.machine, from, hca->id); };
        const Node* nearest = *std::ranges::min_element(inquiry.hcas, {}, distanceOf);
        if (tested.first < PathClass::Phb || tested.first == PathClass::Unknown || distanceOf(nearest) >= tested.first)
            continue;
        inquiry.report(Rule::FarPair, Severity::Note,
                       fmt::format("{} was tested through {} ({}), although {} is nearer ({}).", inquiry.name(gpu),
                                   inquiry.name(tested.second), nameOf(tested.first), displayName(*nearest),
                                   nameOf(distanceOf(nearest))),
                       {gpu, tested.second});
    }
}

} // namespace lanemap::rules
