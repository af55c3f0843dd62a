// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"
#include "model/route.h"

namespace lanemap {

/// What `nvidia-smi topo -m` states.
struct StatedTopology {
    struct Device {
        Node node;
        std::optional<int> numa;
        bool severalNumaNodes = false;
    };
    struct Cell {
        PathClass pcie = PathClass::Unknown; ///< unknown where NV# stands in its place
        int nvlinks = 0;
    };

    std::vector<Device> devices;
    std::vector<std::vector<Cell>> cells;
    bool numaNodesAreSockets = false;
    Source source;
};

/// Builds the simplest machine that has this matrix, and marks what it made up as inferred.
/// Where no tree has it, a placeholder stands for that part, and the stated distances hold.
void inferMachine(const StatedTopology& stated, ReaderOutput& reading);

} // namespace lanemap
