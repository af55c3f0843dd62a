// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/log_scanner.h"

// The devices that logs tell of.
namespace lanemap {

/// Draws the PCIe tree that a boot log announces, ties each event to the device that it concerns, and adds the events
/// to the snapshot. A device that only an alarming event names gets a plain node, which counts as no GPU or adapter.
void addDigest(Snapshot& snapshot, LogDigest digest);

/// Whether the line is Fabric Manager's. One that lists a GPU or an NVSwitch adds it to the machine.
bool takeFabricManagerLine(const StampedLine& line, const Source& origin, int number, Machine& machine);

} // namespace lanemap
