// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/port_reading.h"

namespace lanemap {

/// The chip of an InfiniBand switch or adapter. A board that carries it may be sold for less.
struct FabricChip {
    std::string name;
    LaneSpeed fastest = LaneSpeed::Sdr;
};

/// By the device id that the fabric reports: switches from resources/infiniband.json, adapters from the catalogue.
std::optional<FabricChip> fabricChipOf(int deviceId);

} // namespace lanemap
