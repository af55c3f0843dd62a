// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/port_reading.h"
#include "vendor/mad.h"

#include <functional>
#include <span>

namespace lanemap {

/// Reads every port's error counters twice, at least a second apart, through a port that is open for the performance
/// class. It stops where `goesOn` says so, and the sweep is then not whole.
FabricSweep readFabricCounters(const ibmad_port& through, std::span<PortReading> ports,
                               const std::function<bool()>& goesOn);

/// From the data of a PortCounters attribute, or of a PortCountersExtended one that has errors too. Zeros are left out.
ErrorCounters decodePortErrors(std::uint8_t* data, bool extended, bool countsWaits);

} // namespace lanemap
