// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

/// The share of a PCIe link's raw rate that an HCA reaches.
inline constexpr double rdmaPcieEfficiency = 0.88;

/// The share of a port's data rate that is left after the packets' headers.
inline double portEfficiency(const Port& port)
{
    return port.layer == LinkLayer::Ethernet ? 0.94 : 0.97;
}

} // namespace lanemap
