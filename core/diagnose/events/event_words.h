// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/events/incidents.h"

namespace lanemap {

/// "GPU2", "the GPU at 0000:41:00.0", "the device below port 0000:00:03.0"; empty if the event names none.
std::string deviceInWords(const PlacedEvent& placed);
/// The devices of these events, each once; beyond eight, the rest are counted.
std::string devicesInWords(const std::vector<const PlacedEvent*>& events);
/// "Xid 74, an NVLink error (link 14)"
std::string titleOf(const PlacedEvent& placed);
/// "Xid 74" where there is a code, else the title.
std::string shortTitleOf(const PlacedEvent& placed);
/// "Jul 7 18:36:09", "in an earlier boot"; empty if nothing is known.
std::string whenInWords(const PlacedEvent& placed);

/// What broke, when, and what followed, in one sentence. `aside` is a clause for its end.
std::string summaryOf(const Incident& incident, std::string_view aside);
/// A line for each event, in order, and the first cause as the log has it.
std::vector<std::string> evidenceFor(const Incident& incident);

} // namespace lanemap
