// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/racks/seats.h"

// How findings name trays and their GPUs.
namespace lanemap::racks {

using Seats = std::vector<const Seat*>;

/// Grouped by host, in the order of their names. A rank whose host is not given stands alone.
std::vector<Seats> byTray(const Seats& seats);
/// The one that knows its tray and slot, or else the first.
const Seat& bestPlaced(const Seats& tray);

/// "node7 GPU2", "node7", "rank 5"
std::string seatName(const Seat& seat);
/// "node7 (tray 6, slot 7)"
std::string trayInWords(const Seats& tray);
/// "GPU2 of node7 (tray 6, slot 7)"; beyond three trays, the rest are counted. All of a tray's GPUs go by its name.
std::string seatsInWords(const Seating& seating, const Seats& seats);
/// "node7 is in rack 1820000000001, tray 6, slot 7. node7 GPU2 is 0018:01:00.0." Empty if none of this is known.
std::string whereaboutsOf(const Seating& seating, const Seats& tray);

} // namespace lanemap::racks
