// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What InfiniBand's tools say of a fabric, as they say it. Switches and cables are worked out from these.

#include "model/machine.h"

namespace lanemap {

/// Of an InfiniBand node or port. Zero means unknown.
struct Guid {
    std::uint64_t value = 0;
    bool known() const { return value != 0; }
    auto operator<=>(const Guid&) const = default;
};
/// "0x0002c90300000a00"; empty if unknown.
std::string toString(Guid guid);
/// Reads hex digits, with or without 0x, colons or leading zeros.
std::optional<Guid> parseGuid(std::string_view text);

/// The generation of an InfiniBand lane. Compare them by laneRateOf().
enum class LaneSpeed { Sdr, Ddr, Qdr, Fdr10, Fdr, Edr, Hdr, Ndr, Xdr };
constexpr const char* spellingOf(LaneSpeed value)
{
    switch (value) {
    case LaneSpeed::Sdr:
        return "SDR";
    case LaneSpeed::Ddr:
        return "DDR";
    case LaneSpeed::Qdr:
        return "QDR";
    case LaneSpeed::Fdr10:
        return "FDR10";
    case LaneSpeed::Fdr:
        return "FDR";
    case LaneSpeed::Edr:
        return "EDR";
    case LaneSpeed::Hdr:
        return "HDR";
    case LaneSpeed::Ndr:
        return "NDR";
    case LaneSpeed::Xdr:
        return "XDR";
    }
    return nullptr;
}
/// The data that one lane carries, after its encoding: 8 Gb/s for QDR, 10 for FDR10.
Rate laneRateOf(LaneSpeed speed);

/// How a cable runs, or the most that a port can do.
struct CableMode {
    std::optional<int> width;
    std::optional<LaneSpeed> speed;
    bool known() const { return width && speed; }
    auto operator<=>(const CableMode&) const = default;
};
/// "4x NDR", or as much of that as is known.
std::string toString(const CableMode& mode);
/// The data that it carries in one direction.
std::optional<Rate> rateOf(const CableMode& mode);

enum class DeviceRole { Switch, Adapter, Router };
constexpr const char* spellingOf(DeviceRole value)
{
    switch (value) {
    case DeviceRole::Switch:
        return "switch";
    case DeviceRole::Adapter:
        return "adapter";
    case DeviceRole::Router:
        return "router";
    }
    return nullptr;
}

/// A switch or adapter as one line names it. Tools give different parts of this, and any may be unknown.
struct DeviceName {
    std::optional<DeviceRole> role;
    Guid guid;               ///< of the node
    std::string description; ///< "node3 mlx5_0"
    bool operator==(const DeviceName&) const = default;
};

struct PortName {
    DeviceName device;
    std::optional<int> number;
    Guid guid;              ///< the port's own; a switch's ports have none, so give the switch's as the device's
    std::optional<int> lid; ///< unset for 0, which is no address
    bool operator==(const PortName&) const = default;
};

/// The heading of one device's ports.
struct DeviceReading {
    DeviceName name;
    Guid system; ///< shared by the parts of one chassis or card
    std::optional<int> lid;
    std::optional<int> portCount;
    std::optional<int> deviceId; ///< the chip's, as on PCI
    bool everyCable = false;     ///< every cable of it is among the readings of this source: its list was not cut
    Source source;
    bool operator==(const DeviceReading&) const = default;
};

/// One line or block about one port. A reading of counters alone has only `port`, `errors` and `everyCounter`.
struct PortReading {
    PortName port;                ///< without a number, the counters are the sum over a switch's ports
    std::optional<PortName> peer; ///< the far end of its cable
    std::optional<PortState> state;
    std::string physicalState; ///< "LinkUp", "Polling", "Disabled"
    CableMode mode;
    CableMode couldBe;    ///< where a tool hints that both ends could do better
    CableMode supported;  ///< the most that this port can do
    CableMode enabled;    ///< the most that it is set to try
    ErrorCounters errors; ///< by the kernel's names: symbol_error, link_downed, port_xmit_wait
    /// Counters that are absent from `errors` were read, and are zero.
    bool everyCounter = false;
    ErrorCounters growth; ///< between two live looks at the counters
    Source source;
    bool operator==(const PortReading&) const = default;
};

enum class SweepKind { Cables, Counters };
constexpr const char* spellingOf(SweepKind value)
{
    switch (value) {
    case SweepKind::Cables:
        return "cables";
    case SweepKind::Counters:
        return "counters";
    }
    return nullptr;
}

/// One run of a tool over the whole fabric. It tells what may be concluded from what is not among the readings.
struct FabricSweep {
    SweepKind kind = SweepKind::Cables;
    bool whole = false; ///< it ran to its end, was not cut off, and was not limited to a part of the fabric
    std::vector<std::string> timeouts; ///< for each device that gave no answer, its directed route or its address
    std::optional<int> portsChecked;   ///< as its summary counts them
    Source source;                     ///< its first line; its readings are those of this reader and file from there on
    bool operator==(const FabricSweep&) const = default;
};

} // namespace lanemap
