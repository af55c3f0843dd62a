// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/events/incidents.h"

#include "events/stamp.h"

#include <algorithm>

namespace lanemap {
namespace {

using PlacedEvents = std::vector<const PlacedEvent*>;

bool isConsequence(const PlacedEvent* placed)
{
    return placed->meaning->cause == EventCause::Consequence;
}

/// Whether one may have led to the other, which is assumed where their times cannot tell.
bool areClose(const PlacedEvent& first, const PlacedEvent& second)
{
    // A driver gives up on a failing GPU within minutes.
    constexpr Seconds oneIncident(600);
    const auto isApart
        = [&](const Event& early, const Event& late) { return gapBetween(early.last, late.source.time) > oneIncident; };
    return first.event.earlierBoot == second.event.earlierBoot && !isApart(first.event, second.event)
        && !isApart(second.event, first.event);
}

bool namesDevice(const PlacedEvent& placed)
{
    return placed.node || placed.event.pci || placed.event.port || !placed.event.device.empty();
}

bool belongsTo(const PlacedEvent& cause, const PlacedEvent& other)
{
    // How a link came up is a lasting state, and no part of a later failure.
    if (cause.event.capable.width || other.event.capable.width || !namesDevice(cause) || !haveOneSubject(cause, other))
        return false;
    return areClose(cause, other) || (isConsequence(&other) && cause.event.earlierBoot == other.event.earlierBoot);
}

/// The earliest of the gravest, unless it only follows from another that is worth a warning.
const PlacedEvent* firstCauseAmong(const PlacedEvents& events)
{
    return *std::ranges::max_element(events, {}, [](const PlacedEvent* placed) {
        const bool alarming = placed->severity != Severity::Note;
        return std::tuple(alarming, !isConsequence(placed), placed->severity);
    });
}

/// An NVLink's failure reaches the GPUs at its far ends, and a demand for a reboot every GPU.
bool explains(const Incident& incident, const PlacedEvent& echo)
{
    const PlacedEvent& cause = incident.cause();
    return isConsequence(&echo) && !isConsequence(&cause) && !cause.event.capable.width
        && incident.severity >= std::max(echo.severity, Severity::Warning)
        && (echo.meaning->part == EventPart::Device || echo.meaning->part == EventPart::Fabric)
        && areClose(cause, echo);
}

void join(Incident& incident, const Incident& alike)
{
    incident.causes.push_back(&alike.cause());
    incident.story.insert(incident.story.end(), alike.story.begin(), alike.story.end());
    std::ranges::sort(incident.story);
}

} // namespace

std::vector<Incident> findIncidents(const std::vector<PlacedEvent>& events)
{
    PlacedEvents left;
    for (const PlacedEvent& placed : events) {
        if (!placed.foreign)
            left.push_back(&placed);
    }
    std::vector<Incident> incidents;
    while (!left.empty()) {
        const PlacedEvent* cause = firstCauseAmong(left);
        Incident incident{.causes = {cause}};
        std::erase_if(left, [&](const PlacedEvent* placed) {
            if (placed != cause && !belongsTo(*cause, *placed))
                return false;
            incident.story.push_back(placed);
            incident.severity = std::max(incident.severity, placed->severity);
            return true;
        });
        const auto source = std::ranges::find_if(incidents, [&](const Incident& earlier) {
            return std::ranges::all_of(incident.story, [&](auto placed) { return explains(earlier, *placed); });
        });
        const auto alike = std::ranges::find_if(incidents, [&](const Incident& earlier) {
            return earlier.severity == incident.severity && sayTheSame(earlier.cause(), *cause);
        });
        if (source != incidents.end())
            source->echoes.insert(source->echoes.end(), incident.story.begin(), incident.story.end());
        else if (alike != incidents.end())
            join(*alike, incident);
        else
            incidents.push_back(std::move(incident));
    }
    std::ranges::stable_sort(incidents, std::greater(), [](const Incident& incident) {
        return std::pair(incident.severity, !incident.cause().event.earlierBoot);
    });
    return incidents;
}

} // namespace lanemap
