// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/rdma/side.h"

namespace lanemap {

/// What was chosen at one side, where it is known. perftest's own defaults stand for the rest.
struct PerftestChoices {
    std::optional<int> port;
    std::optional<int> gidIndex;
    std::optional<int> mtu;
    bool dmaBuf = false;
    int keyIndex = 0;
    int trafficClass = 0;
    int serviceLevel = 0;
};

/// One shell line that starts perftest's server, then its client.
std::string perftestLine(const TestCase& test, const std::array<Side, 2>& sides,
                         const std::array<PerftestChoices, 2>& choices, int queuePairs);

/// What the options alone say.
std::array<PerftestChoices, 2> perftestChoices(const RdmaOptions& options);

} // namespace lanemap
