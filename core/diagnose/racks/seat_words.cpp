// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/racks/seat_words.h"

#include "diagnose/racks/racks.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace racks {
namespace {

/// "tray 6, slot 7"; empty if neither is known.
std::string placeInWords(const Facts& facts)
{
    std::vector<std::string> parts;
    if (const auto tray = facts.get(fact::trayIndex))
        parts.push_back(fmt::format("tray {}", *tray));
    if (const auto slot = facts.get(fact::traySlot))
        parts.push_back(fmt::format("slot {}", *slot));
    return join(parts, ", ");
}

std::string gpuInWords(const Seat& seat)
{
    const std::string& id = seat.gpu.text();
    if (seat.node)
        return displayName(*seat.node);
    if (id.starts_with("rank"))
        return "rank " + id.substr(4);
    return id.starts_with("gpu") ? "GPU" + id.substr(3) : "GPU " + id;
}

bool isWholeTray(const Seating& seating, const Seats& tray)
{
    return tray.front()->gpu.empty() || (tray.size() > 1 && tray.size() == seating.seatsOf(tray.front()->host).size());
}

} // namespace

std::vector<Seats> byTray(const Seats& seats)
{
    Seats ordered = seats;
    std::ranges::sort(ordered, [](const Seat* first, const Seat* second) {
        return first->host == second->host ? naturalLess(first->gpu.text(), second->gpu.text())
                                           : naturalLess(first->host, second->host);
    });
    ordered.erase(std::ranges::unique(ordered).begin(), ordered.end());
    std::vector<Seats> trays;
    for (const Seat* seat : ordered) {
        if (trays.empty() || seat->host.empty() || trays.back().front()->host != seat->host)
            trays.emplace_back();
        trays.back().push_back(seat);
    }
    return trays;
}

const Seat& bestPlaced(const Seats& tray)
{
    const auto placed = std::ranges::find_if(tray, [](const Seat* seat) { return !placeInWords(seat->facts).empty(); });
    return placed == tray.end() ? *tray.front() : **placed;
}

std::string seatName(const Seat& seat)
{
    if (seat.gpu.empty())
        return seat.host;
    return seat.host.empty() ? gpuInWords(seat) : fmt::format("{} {}", seat.host, gpuInWords(seat));
}

std::string trayInWords(const Seats& tray)
{
    const Seat& seat = bestPlaced(tray);
    if (seat.host.empty())
        return gpuInWords(seat);
    const std::string place = placeInWords(seat.facts);
    return place.empty() ? seat.host : fmt::format("{} ({})", seat.host, place);
}

std::string seatsInWords(const Seating& seating, const Seats& seats)
{
    constexpr std::size_t mostNamed = 3;
    const std::vector<Seats> trays = byTray(seats);
    std::vector<std::string> names;
    for (const Seats& tray : trays) {
        if (names.size() == mostNamed && trays.size() > mostNamed + 1) {
            names.push_back(fmt::format("{} more", trays.size() - mostNamed));
            break;
        }
        std::vector<std::string> gpus;
        for (const Seat* seat : tray)
            gpus.push_back(gpuInWords(*seat));
        if (tray.front()->host.empty() || isWholeTray(seating, tray))
            names.push_back(trayInWords(tray));
        else
            names.push_back(fmt::format("{} of {}", joinProse(gpus), trayInWords(seating.seatsOf(tray.front()->host))));
    }
    return joinProse(names);
}

std::string whereaboutsOf(const Seating& seating, const Seats& tray)
{
    const Seat& placed = bestPlaced(tray);
    std::vector<std::string> sentences;
    const std::string place = placeInWords(placed.facts);
    if (const auto rack = placed.facts.get(fact::rackSerial))
        sentences.push_back(fmt::format("{} is in rack {}{}{}.", placed.host, *rack, place.empty() ? "" : ", ", place));
    for (const Seat* seat : isWholeTray(seating, tray) ? Seats() : tray) {
        if (!seat->pci)
            continue;
        const auto module = seat->node ? seat->node->facts.get(fact::slot) : std::nullopt;
        sentences.push_back(
            fmt::format("{} is {}{}.", seatName(*seat), toString(*seat->pci), module ? ", module " + *module : ""));
    }
    return join(sentences, " ");
}

} // namespace racks

void nameTray(const Machine& machine, Finding& finding)
{
    if (finding.severity == Severity::Note)
        return;
    const Facts* facts = &machine.facts;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
        facts = racks::placeInWords(*facts).empty() ? &gpu->facts : facts;
    const std::string place = racks::placeInWords(*facts);
    if (place.empty() || contains(finding.summary, place))
        return;
    if (finding.summary.ends_with('.'))
        finding.summary.pop_back();
    finding.summary += fmt::format(". This is {}.", place);
    if (const auto rack = facts->get(fact::rackSerial))
        finding.evidence.push_back(fmt::format("This machine is in rack {}, {}.", *rack, place));
}

} // namespace lanemap
