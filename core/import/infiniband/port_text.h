// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/infiniband/line_cursor.h"
#include "model/port_address.h"

#include <string>

// The pieces that several of InfiniBand's tools print alike.
namespace lanemap {

/// With single spaces, since pastes do not keep them.
std::string descriptionOf(std::string_view text);
/// "4xHDR" or "4x HDR". A part that is "??" stays unknown; nothing if the cursor is at no mode.
std::optional<CableMode> takeMode(LineCursor& cursor);

/// Reads `2 7[ ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 7 1[ ] "spine1" (Could be 12X )`, with or without the far end's
/// GUID. Of the near end it gives the LID and the number.
std::optional<PortReading> parseLinkRow(std::string_view text);

/// The kernel's name for an error counter, in any version's spelling; empty for any other field.
std::string_view kernelCounterName(std::string_view field);
/// Whether this counter of the kernel's tells of the cable, rather than of congestion or routing.
bool tellsOfCable(std::string_view counter);

} // namespace lanemap
