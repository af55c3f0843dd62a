// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hardware/rate_model.h"

// What collectives reach on known systems, from resources/collectives.json.
namespace lanemap {

struct CollectiveSystem {
    std::vector<std::string> models;
    int fewestGpus = 0;
    int mostGpus = 0;
    Rate ring;
    std::optional<Rate> inSwitch; ///< with NVLS, which reduces inside the NVSwitches
    int inSwitchFromGpus = 0;
    Bytes halfSize;
};

/// The system that one host's share of the ranks makes up; null if none is known.
const CollectiveSystem* systemOf(const Machine& machine, const Measurement& collective);
/// By system, algorithm and size, within one machine or between several. Nothing where the network is unknown, unless
/// the rate shows that the network was not the limit.
std::optional<Expectation> expectCollective(const Machine& machine, const RateModel& rates, const Measurement& test);
/// The bus bandwidth that one port of this rate adds between machines.
Rate busRateOfRail(Rate port);

} // namespace lanemap
