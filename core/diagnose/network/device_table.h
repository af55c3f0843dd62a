// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/network.h"

#include <unordered_map>

namespace lanemap::fabric {

/// A switch or an adapter, with all that any tool has said of it.
struct Device {
    std::optional<DeviceRole> role;
    Guid guid;
    std::string description;
    std::optional<int> lid; ///< of a switch
    std::optional<int> portCount;
    std::optional<int> chip;
    std::vector<const Source*> wholeListings; ///< the headings under which every cable of it was listed
    const Source* source = nullptr;
    bool vague = false; ///< it stands for one far end that names nothing which is unique

    // Set by nameSwitches() and findHosts().
    SwitchId switchId;
    std::string title;
    std::string machine;
    NodeId node;
    NodeId calledOnFabric; ///< "HCA-1", where its host says "mlx5_0"

    bool isSwitch() const { return role == DeviceRole::Switch; }
};

/// A port of a device, which is a position in the table. Port 0 is unknown, or the sum of a switch's ports.
struct Socket {
    std::size_t device = 0;
    int port = 0;
    auto operator<=>(const Socket&) const = default;
};

/// Tells which of the names that the tools give are one device. GUIDs decide. LIDs change, and descriptions repeat, so
/// they count only where they fit a single device.
class DeviceTable {
public:
    /// The network must outlive it.
    explicit DeviceTable(const Network& network);

    std::vector<Device> devices;
    /// For each of the network's port readings, its own end and the far one.
    std::vector<std::pair<Socket, std::optional<Socket>>> ends;
    /// The own GUID and LID of each adapter's port.
    std::map<Socket, std::pair<Guid, std::optional<int>>> addresses;

private:
    std::size_t place(const PortName& name, const Source& source);
    std::optional<std::size_t> find(const PortName& name, const Source& source) const;

    std::unordered_map<std::uint64_t, std::size_t> m_byGuid;
    std::unordered_multimap<int, std::pair<std::size_t, const Source*>> m_byLid;
    std::unordered_map<std::string_view, std::optional<std::size_t>> m_byDescription; ///< unset where it repeats
};

} // namespace lanemap::fabric
