// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/network.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// A rail-optimised fat tree. Each group of `hostsPerLeaf` hosts has one leaf for each rail. Hosts are node01 and so
/// on, with as many digits as the last needs; adapters count from mlx5_0, and switches from leaf1, spine1 and core1.
/// A switch's first ports lead down, and the rest up.
struct FatTree {
    int hosts = 32;
    int rails = 8;
    int hostsPerLeaf = 32;
    int spines = 4;      ///< of each pod; every leaf of the pod is cabled to all of them
    int spineCables = 1; ///< from each leaf to each spine
    // A third tier, in which the spines of the same number in every pod share their cores.
    int leavesPerPod = 0; ///< 0 puts all into one pod
    int coresPerSpine = 0;
    int coreCables = 1; ///< from each spine to each of its cores
    int sparePorts = 0; ///< empty ones, on each switch
    CableMode mode{4, LaneSpeed::Ndr};
};

/// An InfiniBand fabric that does not exist, in which faults can be planted.
class SimulatedFabric {
public:
    struct Device {
        std::string description; ///< "leaf2", "node03 mlx5_0"
        int portCount = 1;
        std::string host; ///< empty for a switch
        NodeId adapter;
    };
    struct Socket {
        std::size_t device = 0;
        int port = 1;
        bool operator==(const Socket&) const = default;
    };
    struct Wire {
        Socket a; ///< the end nearer to the hosts
        Socket b;
        CableMode mode;
        bool lost = false;
        bool erring = false;
        double health = 1; ///< the share of its mode's rate that it really carries
    };

    /// Throws Error on a shape that cannot be built.
    explicit SimulatedFabric(const FatTree& shape);

    /// Plants a fault in the cable at this end, "leaf2:7" or "node03:mlx5_0": "2x" or "1x" narrows it, a speed such as
    /// "hdr" slows it, "down" loses it, "errors" makes its upper port err, "swap" exchanges a host's cable with that
    /// of its next rail, and "50%" slows it while it still reads as healthy. A host, "node03", takes only a share.
    /// Throws Error on anything else.
    void degrade(std::string_view where, std::string_view how);

    /// What whole sweeps of the cables and their counters would read. It is not diagnosed.
    Network evidence() const;
    /// Gives the HCAs of the host of this name their GUIDs and LIDs, and the state of their cables.
    void plugIn(Machine& host) const;

    const FatTree& shape() const { return m_shape; }
    const std::vector<std::string>& hosts() const { return m_hosts; }
    /// The switches, from the leaves up, then the adapters by host and rail.
    const std::vector<Device>& devices() const { return m_devices; }
    std::size_t switchCount() const { return m_devices.size() - m_hosts.size() * railCount(); }
    /// The hosts' cables, in the order of the adapters, then the others from the leaves up.
    const std::vector<Wire>& wires() const { return m_wires; }
    /// "leaf2:7", "node03:mlx5_0"
    std::string nameOf(const Socket& socket) const;
    /// The position among wires() of this adapter's cable. Throws Error.
    std::size_t wireOf(std::string_view host, const NodeId& adapter) const;
    /// The share of a healthy rate that the host can send or take.
    double healthOf(const std::string& host) const;

private:
    std::size_t railCount() const { return static_cast<std::size_t>(m_shape.rails); }
    void addSwitches(const char* name, int count, int ports);
    void addHosts();
    void connect(Socket a, Socket b, int cables);
    std::size_t findWire(std::string_view end) const;
    bool degradeWire(std::size_t index, const std::string& how);
    PortName portNameOf(const Socket& socket) const;

    FatTree m_shape;
    std::vector<std::string> m_hosts;
    std::vector<Device> m_devices;
    std::vector<Wire> m_wires;
    std::map<std::string, double> m_slowHosts;
};

/// "50%" as 0.5. Nothing unless it lies above 0, and at most at 100.
std::optional<double> parseShare(std::string_view text);

} // namespace lanemap
