// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/network.h"

#include <span>

namespace lanemap::fabric {

struct EndReadings {
    std::optional<int> chip;
    NodeId calledOnFabric; ///< an adapter's name in its description, which twins share
    CableMode supported;
    CableMode enabled;
    const PortReading* counted = nullptr; ///< the last reading of its counters that counts
};

/// What the readings say of an InfiniBand cable, beyond what the Cable holds. It points into the network.
struct CableReadings {
    EndReadings a;
    EndReadings b;
    CableMode couldBe;
    const PortReading* worst = nullptr;    ///< gave the cable its mode
    const PortReading* best = nullptr;     ///< a better one, from another source and not known to be earlier
    const PortReading* repaired = nullptr; ///< a worse one, which is known to be earlier
    const Source* missingFrom = nullptr; ///< a source that shows its port down or empty, and is not known to be earlier
    const Source* lastSeen = nullptr;
    std::string physicalState;
    bool hinted = false; ///< a tool has read it that would say if both its ends could do better
};

/// Whether some source has read the counters of every port, so that one which it does not list has counted nothing.
bool hasEveryCounter(const Network& network);

/// Whether the first is known to have been read before the second. What was read live is later than any paste.
bool wasReadEarlier(const Source& first, const Source& second);

/// Makes the network's InfiniBand switches and cables of its readings, in place of all that it had. Returns an entry
/// for each cable, in their order. A machine without a name takes the one that the fabric gives it.
std::vector<CableReadings> buildWiring(Network& network, std::span<Snapshot> machines);

} // namespace lanemap::fabric
