// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/device_table.h"

#include <span>

// What people call a fabric's devices.
namespace lanemap::fabric {

/// A switch's own helper for collectives, which shows as an adapter on a port that has no socket.
bool isInsideSwitch(const Device& device);
/// Gives each switch its id, and a title that no other has.
void nameSwitches(DeviceTable& table);
/// Gives each adapter its title, and its host where that is known: by GUID, or else by its description. A machine
/// without a name takes that of its adapters.
void findHosts(DeviceTable& table, std::span<Snapshot> machines);

} // namespace lanemap::fabric
