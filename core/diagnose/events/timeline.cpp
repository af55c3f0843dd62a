// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/events/timeline.h"

#include "diagnose/events/event_words.h"

#include <set>

namespace lanemap {

std::vector<TimelineEntry> timelineOf(const Snapshot& snapshot)
{
    const std::vector<PlacedEvent> events = placeEvents(snapshot);
    std::set<const PlacedEvent*> consequences;
    for (const Incident& incident : findIncidents(events)) {
        consequences.insert(incident.echoes.begin(), incident.echoes.end());
        for (const PlacedEvent* placed : incident.story) {
            if (placed > &incident.cause())
                consequences.insert(placed);
        }
        for (const PlacedEvent* cause : incident.causes)
            consequences.erase(cause);
    }
    std::vector<TimelineEntry> timeline;
    for (const PlacedEvent& placed : events) {
        if (placed.foreign)
            continue;
        timeline.push_back({.node = placed.node ? placed.node->id : NodeId(),
                            .link = placed.links.size() == 1 ? placed.links.front()->id : LinkId(),
                            .severity = placed.severity,
                            .device = deviceInWords(placed),
                            .title = titleOf(placed),
                            .when = whenInWords(placed),
                            .repeats = placed.event.repeats,
                            .earlierBoot = placed.event.earlierBoot,
                            .consequence = consequences.contains(&placed),
                            .source = placed.event.source,
                            .text = placed.event.text});
    }
    return timeline;
}

} // namespace lanemap
