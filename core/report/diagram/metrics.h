// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/diagram.h"

namespace lanemap {

/// The sizes of one level of detail, in pixels.
struct Metrics {
    double margin;
    double gpuWidth;
    double gpuHeight;
    double gpuPadding; ///< on each side
    double shoulder;   ///< from a GPU's near edge to its wire, where something else stands over the rest of it
    double chipWidth;  ///< of an HCA or another device
    double chipHeight;
    double chipGap;  ///< between those of a stack
    double barWidth; ///< the least of a switch or bridge
    double barPadding;
    double cpuWidth; ///< the least
    double cpuHeight;
    double bridgeHeight;
    double switchHeight;
    double numaWidth;
    double numaHeight;
    double foldWidth;
    double socketPadding;
    double socketGap; ///< on each side, for the label of the link between two sockets
    double shortGap;  ///< between tiers with no label between them
    double longGap;   ///< and with one
    double stackGap;  ///< above the HCAs
    double combPitch; ///< between the wires that run down beside a stack
    double channelWidth;
    double stubLength; ///< from a GPU down to its fabric's band
    double lanePitch;  ///< between the brackets of direct links
    double nvSwitchWidth;
    double nvSwitchHeight;
    double wireScale;
    double fabricScale;      ///< of the distances in the fabric view
    std::size_t tagLines;    ///< the most that a wire's label has; with none, only trouble and changes are labelled
    std::size_t leastFolded; ///< so many like adapters on one switch become one box
};

const Metrics& metricsOf(Detail detail);

} // namespace lanemap
