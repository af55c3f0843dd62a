// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

namespace lanemap {

/// An adapter as it is sold. One chip serves boards of several rates, which only the firmware's board id tells apart.
struct AdapterBoard {
    std::string name;
    Rate portRate;
    int lanes = 0; ///< that an InfiniBand port uses at that rate
    bool managesSwitches = false;
};

/// From resources/adapters.json. Null if the HCA's board id is unknown, or not listed there.
const AdapterBoard* boardOf(const Node& hca);
/// Whether it is one of the functions through which an HGX B200 or B300 configures its NVSwitches.
bool managesSwitches(const Node& hca);
/// The fastest port on any board with this HCA's chip.
std::optional<Rate> chipPortRate(const Node& hca);

} // namespace lanemap
