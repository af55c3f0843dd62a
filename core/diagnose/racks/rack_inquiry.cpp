// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/racks/rack_inquiry.h"

#include "diagnose/phrases.h"
#include "diagnose/racks/racks.h"
#include "model/standing.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace racks {
namespace {

/// A tray's own alarm about its NVLinks stands as it is, and keeps the rack from an ok.
void heedTrays(NetworkInquiry& inquiry)
{
    for (const Snapshot& machine : inquiry.machines) {
        for (const Finding& finding : machine.findings) {
            if (isAlarm(finding) && !finding.cables.empty())
                inquiry.doubt(fmt::format("On {}: {}", machine.machine.name, finding.summary));
        }
    }
}

void sumUp(RackInquiry& rack)
{
    NetworkInquiry& inquiry = rack.inquiry;
    Seats unseen;
    std::size_t readWell = 0;
    bool measured = false;
    for (const Seat& seat : rack.seating.seats()) {
        const LinkEvidence& evidence = rack.cableOf(seat).evidence;
        readWell += evidence.readsWell ? 1U : 0U;
        measured = measured || evidence.telling;
        if (!evidence.readsWell && !wasTested(evidence.standing))
            unseen.push_back(&seat);
    }
    if (!measured)
        inquiry.leaveUnchecked("the rates between trays", commandStep("mpirun nvbandwidth -p multinode"));
    const bool noneSeen = unseen.size() == rack.seating.seats().size();
    if (noneSeen && inquiry.grounds.empty()) {
        if (!rack.assurances.empty() && inquiry.clue.empty())
            inquiry.clue = asSentence(joinProse(rack.assurances) + ", but nothing here shows how the NVLinks run");
        return;
    }
    std::ranges::copy(rack.assurances, std::back_inserter(inquiry.grounds));
    if (readWell > 0) {
        inquiry.grounds.push_back(readWell == rack.seating.seats().size()
                                      ? std::string("every NVLink is up")
                                      : fmt::format("every NVLink of {} is up", countOf(readWell, "GPU")));
    }
    if (!unseen.empty())
        inquiry.caveats.push_back(fmt::format("nothing shows how the NVLinks of {} run", rack.names(unseen)));
    else if (!measured)
        inquiry.caveats.emplace_back("no copy between trays was measured");
}

} // namespace

RackInquiry::RackInquiry(NetworkInquiry& whole) : inquiry(whole), seating(whole.network, whole.machines)
{
    for (Cable& cable : whole.network.cables) {
        if (cable.kind == LinkKind::NvLink)
            m_cables[cable.id] = &cable;
    }
}

Seats RackInquiry::seatsAt(const std::vector<std::size_t>& positions) const
{
    Seats seats;
    for (const std::size_t position : positions)
        seats.push_back(&seat(position));
    return seats;
}

Finding& RackInquiry::report(Rule rule, Severity severity, std::string summary, const Seats& seats)
{
    constexpr std::size_t mostPlaced = 8;
    Finding& finding = inquiry.report(rule, severity, std::move(summary));
    const std::vector<Seats> trays = byTray(seats);
    for (const Seats& tray : trays) {
        if (std::string place = whereaboutsOf(seating, tray); !place.empty() && finding.evidence.size() < mostPlaced)
            finding.evidence.push_back(std::move(place));
    }
    if (trays.size() == 1)
        finding.machine = seats.front()->host;
    return finding;
}

Finding& RackInquiry::blame(Rule rule, Severity severity, std::string summary, const Seats& seats)
{
    Finding& finding = report(rule, severity, std::move(summary), seats);
    for (const Seat* one : seats) {
        appendOnce(finding.cables, one->cableId());
        if (one->node && !finding.machine.empty())
            appendOnce(finding.affects, one->gpu);
    }
    return finding;
}

std::string fabricStateStep()
{
    return commandStep("nvidia-smi -q | grep -A12 -E 'Platform Info|Fabric$'");
}

} // namespace racks

void judgeRacks(NetworkInquiry& inquiry)
{
    const Network& network = inquiry.network;
    if (network.domains.empty() && network.imex.empty()
        && std::ranges::none_of(network.measurements, racks::crossesRack))
        return;
    racks::RackInquiry rack(inquiry);
    for (const auto rule : {racks::judgeCliques, racks::judgeRankHealth, racks::judgeImex, racks::judgeRackFailures,
                            racks::judgeRackRates})
        rule(rack);
    racks::heedTrays(inquiry);
    racks::sumUp(rack);
}

} // namespace lanemap
