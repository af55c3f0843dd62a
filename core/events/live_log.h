// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

namespace lanemap {

/// Adds the events in the records of /dev/kmsg, and writes each device's Xid lines into fact::kernelEvents.
void recordKernelLog(Snapshot& snapshot, std::string_view records);

/// The events of a snapshot that holds them only as fact::kernelEvents, as those of release 0.1 do.
std::vector<Event> eventsFromFacts(const Machine& machine);

} // namespace lanemap
