// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/event_table.h"

namespace lanemap {

/// An event on its device and link, weighed for this machine. What several logs say of one thing is one of these.
struct PlacedEvent {
    Event event; ///< its clock has a year if any other event's has, and earlierBoot counts what other logs show
    const EventMeaning* meaning = nullptr;
    const Node* node = nullptr;
    std::vector<const Link*> links;
    std::optional<NodeKind> kind; ///< of its device, as far as anything tells
    Severity severity = Severity::Note;
    int boots = 1;        ///< in how many earlier boots, or on how many days, it happened
    bool missing = false; ///< the whole bus is in view, and its device is not on it
    bool foreign = false; ///< about a device that is neither GPU, NVSwitch nor adapter
};

/// Oldest first, as far as their times tell; those without a time come last.
std::vector<PlacedEvent> placeEvents(const Snapshot& snapshot);

/// Whether both are about one device, or one link.
bool haveOneSubject(const PlacedEvent& first, const PlacedEvent& second);
/// The same kind of thing happened, perhaps to another device.
bool sayTheSame(const PlacedEvent& first, const PlacedEvent& second);

} // namespace lanemap
