// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/diagnose.h"
#include "model/cluster.h"
#include "simulate/fabric.h"

#include <fmt/format.h>

#include <functional>

// Fabrics with planted faults, as if a file had told of them.
namespace lanemap::test {

/// Eight leaves with four hosts each, in two groups of four rails, under two spines.
inline constexpr FatTree smallTree{.hosts = 8, .rails = 4, .hostsPerLeaf = 4, .spines = 2, .spineCables = 2};

using PlantedFaults = std::vector<std::pair<std::string, std::string>>;

inline Network readingsOf(const PlantedFaults& faults, const FatTree& tree = smallTree,
                          const std::string& file = "fabric.txt")
{
    SimulatedFabric fabric(tree);
    for (const auto& [where, how] : faults)
        fabric.degrade(where, how);
    Network network = fabric.evidence();
    network.origin = MachineOrigin::Imported;
    int line = 0;
    const auto stamp = [&](auto& readings) {
        for (auto& reading : readings)
            reading.source = {"ibnetdiscover", file, ++line};
    };
    stamp(network.sweeps);
    stamp(network.devices);
    stamp(network.ports);
    return network;
}

inline Snapshot judgedNetwork(Network network, Policy policy = {})
{
    Snapshot snapshot;
    snapshot.machine.origin = MachineOrigin::Imported;
    snapshot.policy = std::move(policy);
    snapshot.network = std::make_shared<const Network>(std::move(network));
    diagnose(snapshot);
    return snapshot;
}

/// Changes every reading of this port.
inline void bendPort(Network& network, std::string_view device, int port, const std::function<void(PortReading&)>& bend)
{
    for (PortReading& reading : network.ports) {
        if (reading.port.device.description == device && reading.port.number == port)
            bend(reading);
    }
}

/// "fault cable-narrow; warning wrong-rail"
inline std::string networkAlarmsOf(const Snapshot& snapshot)
{
    std::vector<std::string> alarms;
    for (const Finding& finding : allFindings(snapshot)) {
        if (isAlarm(finding))
            alarms.push_back(fmt::format("{} {}", nameOf(finding.severity), finding.rule));
    }
    return join(alarms, "; ");
}

} // namespace lanemap::test
