// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/catalogue.h"

namespace lanemap {

/// What a link is built to do, whatever it is doing now.
struct LinkDesign {
    std::optional<Rate> nominal;
    PcieMode mode;        ///< of a PCIe link; of an NVLink only the generation
    bool assumed = false; ///< one end, or the number of lanes, is unknown, so the real design may be less
    bool slotGenerationKnown = true;
};

LinkDesign designOf(const Machine& machine, const Link& link);
/// The most that the device at end b can do, from the link or else from the catalogue.
PcieMode deviceMaximum(const Machine& machine, const Link& link);
/// Whether this is one of a GPU's links to the NVSwitches, which run side by side.
bool leadsToNvSwitch(const Machine& machine, const Link& link);

/// Whether this is a superchip's own PCIe link, which data takes only to an adapter on the same switch.
bool carriesOnlyControl(const Machine& machine, const Link& link);
/// How many packets a sound PCIe link may have to send again in this time.
double toleratedReplays(const PcieMode& mode, Seconds elapsed);

/// The share of a PCIe link's raw rate that a GPU's copy engine reaches.
double pcieCopyEfficiency(int generation);
/// The PCIe modes over which a copy runs at about this rate, widest first.
std::vector<PcieMode> modesCarrying(Rate rate, int newestGeneration);

/// The port's rate after line coding; nothing if it is unknown, or the port is not active.
std::optional<Rate> dataRate(const Port& port);
/// Whether the adapter is Soft-RoCE or soft iWARP, whose port rate is a fiction.
bool isSoftwareAdapter(const Node& hca);

} // namespace lanemap
