// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/outline.h"

// Phrases that the network's map, text and tables share.
namespace lanemap {

std::string withThousands(std::uint64_t number);
/// "1,152 cables"
std::string largeCountOf(std::size_t count, std::string_view singular, std::string_view plural = {});
/// "all read well", "1 faulty, 767 read well"
std::string standingsText(const CableTally& tally);
/// "768 cables, all read well"
std::string tallyText(const CableTally& tally, std::string_view noun = "cable");
/// The same, of cables of any kind: "4 GPUs, all proven; 2 cables, both read well".
std::string cablesText(const std::vector<const Cable*>& cables);

/// "InfiniBand fabric (simulated)", "NVLink rack (imported)"
std::string networkTitle(const Network& network);
/// "40 switches", "120 hosts", "1,074 cables"
std::vector<std::string> inventoryOf(const NetworkOutline& outline);
/// "leaf", "spine", "core switch"
std::string roleOf(const Switch& self);
/// "9 spines", "24 leaves"
std::string countOfTier(std::size_t count, int level);
/// "node1 – node17", "leaf3"
std::string groupTitle(const LeafGroup& group);
/// "17 hosts", "11 hosts, 20 unnamed adapters"
std::string hostsText(const LeafGroup& group);
/// "slot 3, tray 2"; empty if neither is known.
std::string placeOf(const Tray& tray);
/// "18 trays, 72 GPUs, all read well"
std::string rackText(const OutlinedRack& rack);
/// "only named", or its own verdict: "fault", "ok, not tested".
std::string hostStateText(const OutlinedHost& host);
/// Its summary, after the name of its machine unless it says that itself.
std::string summaryWithHost(const Finding& finding);
/// "uplink missing"
std::string ruleWords(const Finding& finding);

/// As endTitle(), with a switch's label for its name.
std::string endLabel(const NetworkOutline& outline, const CableEnd& end);
/// "4x NDR", "down", "17 NVLinks"; empty if unknown.
std::string modeText(const Cable& cable);
/// "symbol_error 8,123, link_downed 61": those that are not zero. Growth has the sign "+".
std::string countersText(const ErrorCounters& counters, std::string_view sign = {});
/// "12.5 of 48.0 GB/s (simulated)"; empty if no traffic bears on it.
std::string carriedText(const Network& network, const Cable& cable);
/// "RDMA write, node3 mlx5_0 → node4 mlx5_0"
std::string testBetweenHosts(const TestCase& test);
/// The few words that show what is wrong with it: "1x NDR of 4x NDR". Of a sound cable, how it runs.
std::string symptomOf(const NetworkOutline& outline, const Cable& cable);
/// A few lines, for a tooltip or a screen reader.
std::string describe(const NetworkOutline& outline, const Cable& cable);
std::string describe(const OutlinedSwitch& entry);
std::string describe(const OutlinedHost& host);

} // namespace lanemap
