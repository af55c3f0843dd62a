// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/event.h"

#include <map>

namespace lanemap {

/// A PCI function as the kernel announces it at boot.
struct AnnouncedFunction {
    PciId id;
    std::uint16_t classCode = 0;
    std::optional<std::pair<int, int>> buses; ///< the first and last behind a bridge
    Source source;
};

/// What a log shows of which device is at which address.
struct PciCensus {
    std::map<PciAddress, AnnouncedFunction> functions; ///< of the last boot that lists any
    std::map<PciAddress, NodeKind> kinds;              ///< by their drivers and messages, at function 0

    /// From "[10de:26b1] type 00 class 0x030000".
    void addFunction(PciAddress address, std::string_view line, const Source& source);
    /// From "04-6a".
    void addBuses(PciAddress bridge, std::string_view range);
    /// A card is what its foremost function is, so a GPU's sound device does not make it a sound card.
    void addKind(PciAddress address, NodeKind kind);
    std::optional<NodeKind> kindAt(PciAddress address) const;
    /// The bridge directly above it.
    std::optional<PciAddress> portAbove(PciAddress address) const;
    /// Whether the bridge is known to lead to the address.
    bool leadsTo(PciAddress bridge, PciAddress address) const;
};

/// The card that a function belongs to.
inline PciAddress cardOf(PciAddress address)
{
    address.function = 0;
    return address;
}

} // namespace lanemap
