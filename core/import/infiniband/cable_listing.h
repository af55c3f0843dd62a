// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/infiniband/fabric_listing.h"

#include <unordered_map>

namespace lanemap {

/// A list of devices, each with its ports and their far ends. It has no closing line, so it is known to be whole only
/// by naming every cable from both of its ends.
class CableListing : public FabricListing {
public:
    using FabricListing::FabricListing;

protected:
    /// The rows of one of the network's devices.
    struct Block {
        std::size_t firstPort = 0;
        std::size_t endPort = 0;
        bool intact = true; ///< no gap is known in it
    };

    /// What tells a device from all others in this layout, whether it is named as a near end or a far one.
    virtual std::uint64_t keyOf(const PortName& port) const = 0;

    void startBlock(std::size_t line, DeviceReading device);
    /// Adds a row to the last block, or to none.
    void addRow(std::size_t line, PortReading reading, bool inBlock);
    /// The listed row of this port; null if there is none.
    const PortReading* rowOf(const PortName& port) const;
    bool listsBothEnds(const PortReading& reading) const { return !reading.peer || rowOf(*reading.peer); }
    /// Whether the block has several rows, one for each number from 1 up, and a cable by which it was reached.
    bool listsEveryPort(const Block& block) const;
    /// Whether its cables join all its devices, as those of one run do and the lines that grep has left may not.
    bool isConnected() const;
    /// Adds the sweep, and says which devices' lists are whole. A list that stops after a row may have had more.
    void conclude(bool whole);

    std::vector<Block> m_blocks; ///< one for each device

private:
    std::uint64_t rowKeyOf(const PortName& port) const;

    std::unordered_map<std::uint64_t, std::size_t> m_rows;
};

} // namespace lanemap
