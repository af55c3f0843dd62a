// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What lies between machines: the evidence for it, and the switches and cables that the diagnosis makes of that.

#include "model/nvlink_domain.h"
#include "model/port_reading.h"
#include "model/snapshot.h"

namespace lanemap {

enum class SwitchKind { InfiniBand, NvLink };
constexpr const char* spellingOf(SwitchKind value)
{
    switch (value) {
    case SwitchKind::InfiniBand:
        return "infiniband";
    case SwitchKind::NvLink:
        return "nvlink";
    }
    return nullptr;
}

struct Switch {
    SwitchId id;
    SwitchKind kind = SwitchKind::InfiniBand;
    std::string name; ///< as it describes itself; its GUID is added where that is not unique
    Guid guid;
    std::optional<int> lid;
    std::optional<int> portCount;
    std::optional<int> deviceId;
    int tier = 0;               ///< 1 for a leaf, 2 for the spine above it, and so on; 0 if no host is known below it
    std::vector<int> downPorts; ///< empty, or with a dead cable: they look alike
    bool everyCable = false;    ///< none of its cables is missing from the sources
    bool inferred = false;      ///< it stands for switches that no source shows
    Source source;
    bool operator==(const Switch&) const = default;
};

/// A port of a switch, or of a machine's device. An adapter that names no host has neither, and an unknown far end
/// has nothing at all.
struct CableEnd {
    SwitchId switchId;
    std::string machine;
    NodeId node; ///< "mlx5_0", "gpu2"; a machine that is only named does not have it
    std::optional<int> port;
    std::string name; ///< of the device: "leaf2", "node3 mlx5_0"
    Guid guid;        ///< of the switch, or of the adapter's port
    std::optional<int> lid;
    CableMode ability;    ///< the most that this end can do, as far as is known
    ErrorCounters errors; ///< the highest that were read
    ErrorCounters growth; ///< between readings
    bool countersRead = false;

    bool isSwitch() const { return !switchId.empty(); }
    bool known() const { return isSwitch() || !name.empty() || guid.known() || lid; }
    bool operator==(const CableEnd&) const = default;
};

struct Cable {
    LinkId id;
    LinkKind kind = LinkKind::Network; ///< or NvLink
    CableEnd a;                        ///< the end nearer to the hosts
    CableEnd b;
    CableMode mode; ///< the worst that was read
    std::optional<PortState> state;
    std::optional<int> count; ///< of NVLinks that are up
    bool inferred = false;
    LinkEvidence evidence; ///< its measurements are the network's
    Source source;
    bool operator==(const Cable&) const = default;
};

struct Network {
    // The evidence, which merging only adds to.
    MachineOrigin origin = MachineOrigin::Imported;
    std::vector<DeviceReading> devices;
    std::vector<PortReading> ports;
    std::vector<FabricSweep> sweeps;
    std::vector<ImexReading> imex;
    std::vector<RankReading> ranks;
    std::vector<Measurement> measurements; ///< each names its hosts, where they are known
    std::vector<Notice> notices;

    // Derived from it and the machines by diagnose(), and recomputed on opening.
    std::vector<Switch> switches;
    std::vector<Cable> cables;
    std::vector<NvLinkDomain> domains;
    std::vector<Finding> findings; ///< those that name no machine, gravest first
    std::vector<Unchecked> unchecked;
    Verdict verdict = Verdict::Unknown; ///< of what lies between the machines, their own cables included
    std::string headline;

    /// Appends the measurement under a fresh id, which no machine's measurement has.
    Measurement& add(Measurement measurement);
    // These search the whole list.
    const Measurement* findMeasurement(const MeasurementId& id) const;
    const Switch* findSwitch(const SwitchId& id) const;
    const Cable* findCable(const LinkId& id) const;
};

/// The most InfiniBand ports that are read into one network.
inline constexpr std::size_t networkPortLimit = 100'000;

/// The evidence of all, each reading once. Null if all are null, and the same one if there is only one.
std::shared_ptr<const Network> unionOf(std::vector<std::shared_ptr<const Network>> networks);

/// "leaf2 port 7", "node3 mlx5_0 port 1"
std::string endTitle(const CableEnd& end);
/// "leaf2 port 7 (GUID 0x0002c90300000a00)"
std::string endAddress(const CableEnd& end);
/// "leaf2 port 7 – spine1 port 2"
std::string cableTitle(const Cable& cable);

} // namespace lanemap
