// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"
#include "diagnose/network/wiring.h"

// The rules of an InfiniBand fabric. Its cables come first in the network, one for each of the readings.
namespace lanemap::fabric {

using AllReadings = std::span<const CableReadings>;

/// Cables that are gone or carry no traffic, and devices that give no answer.
void judgeCableStates(NetworkInquiry& inquiry, AllReadings readings);
/// Widths and speeds, against siblings and what the ends can do.
void judgeCableModes(NetworkInquiry& inquiry, AllReadings readings);
void judgeCableCounters(NetworkInquiry& inquiry, AllReadings readings);
/// A dead cable reads as an empty port, so only a switch's twins can show that it is missing.
void judgeUplinks(NetworkInquiry& inquiry, AllReadings readings);
/// Hosts that lack a cable which their twins have, or have one in the wrong rail's leaf.
void judgeHostCabling(NetworkInquiry& inquiry, AllReadings readings);
void judgeAgainstBaseline(NetworkInquiry& inquiry, AllReadings readings);

/// "the cable between leaf2 port 7 and spine1 port 2", "the cable at leaf1 port 17"
std::string cableInWords(const Cable& cable);
/// "the cable between…", or "3 cables" with the switch or host that they share
std::string cablesInWords(const std::vector<const Cable*>& cables);
/// The step that reads the physical layer of this cable, or else its state.
std::string cableCommand(const NetworkInquiry& inquiry, const Cable& cable);
/// "line 12 of fabric.txt", "the live fabric"
std::string placeInWords(const Source& source);
/// Whether some source lists every cable of the fabric.
bool listsWholeFabric(const Network& network);

/// What a port has counted between two readings, if that is more than a sound cable does; otherwise empty.
std::string harmfulGrowthInWords(const ErrorCounters& before, const ErrorCounters& after);

} // namespace lanemap::fabric
