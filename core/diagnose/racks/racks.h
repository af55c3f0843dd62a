// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/network/network_inquiry.h"

// NVLink racks: their domains, and what is wrong in them.
namespace lanemap {

/// Adds each domain, with a switch that stands for its switch trays and a cable from each of its GPUs. A tray whose
/// GPUs no source names has one cable for them all. One tray by itself makes no domain.
/// The machines have been diagnosed: what they found of their NVLinks passes to the cables, which their findings gain.
void buildNvLinkDomains(Network& network, std::span<Snapshot> machines);
void judgeRacks(NetworkInquiry& inquiry);
/// Adds the tray and slot, where they are known, to a machine's own warning or fault.
void nameTray(const Machine& machine, Finding& finding);

} // namespace lanemap
