// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <span>

// NVLink racks: their domains, and what is wrong in them.
namespace lanemap {

class NetworkInquiry;

/// Adds each domain, with a switch that stands for its switch trays and a cable from each of its GPUs. A tray whose
/// GPUs no source names has one cable for them all. One tray by itself makes no domain.
/// The machines have been diagnosed: what they found of their NVLinks passes to the cables, which their findings gain.
void buildNvLinkDomains(Network& network, std::span<Snapshot> machines);
void judgeRacks(NetworkInquiry& inquiry);
/// Adds the tray and slot, where they are known, to a machine's own warning or fault.
void nameTray(const Machine& machine, Finding& finding);

/// As much of a machine as a fleet needs to hold its cliques against its neighbours'. Null unless it tells of any.
std::shared_ptr<const Snapshot> outlineOfTray(const Snapshot& machine);
/// The alarms about these trays' cliques, once for each tray that they name. The trays' names must differ.
std::vector<Finding> cliqueFindingsOf(std::vector<Snapshot> trays);

} // namespace lanemap
