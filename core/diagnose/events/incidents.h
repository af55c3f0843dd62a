// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/events/placed_events.h"

namespace lanemap {

/// One thing that went wrong, with all that the logs say of it. It points into the list that it was made from.
struct Incident {
    std::vector<const PlacedEvent*> causes; ///< the first cause, once for each device that it struck alike
    std::vector<const PlacedEvent*> story;  ///< those and the other events of the same devices, in order
    std::vector<const PlacedEvent*> echoes; ///< what other devices logged only in consequence
    Severity severity = Severity::Note;

    const PlacedEvent& cause() const { return *causes.front(); }
};

/// Gravest first. Events of devices that are of no concern are left out.
std::vector<Incident> findIncidents(const std::vector<PlacedEvent>& events);

} // namespace lanemap
