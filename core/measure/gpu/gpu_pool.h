// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/gpu.h"

#include <functional>
#include <future>
#include <set>

namespace lanemap {

using GpuDriverLoader = std::function<std::unique_ptr<GpuDriver>(GpuVendor)>;
/// libcuda or HIP, as installed.
std::unique_ptr<GpuDriver> loadInstalledDriver(GpuVendor vendor);

using LoadingDriver = std::shared_future<std::shared_ptr<GpuDriver>>;
using GpuPair = std::pair<Gpu*, Gpu*>;

/// The GPUs that have been started, and the pinned memory and peer mappings between them.
class GpuPool {
public:
    GpuPool(const Machine& machine, GpuDriverLoader loadDriver);

    const Machine& machine() const { return m_machine; }

    /// Starts the GPU on a thread of its own, and returns at once.
    void start(const NodeId& gpu);
    bool isStarting() const;
    void awaitStarts() const;
    /// Waits for its start. Throws Refusal if it cannot be used, and GpuError if it broke down.
    std::shared_ptr<Gpu> get(const NodeId& gpu);
    /// Whether this process holds the GPU. Waits for a start that is under way.
    bool holds(const NodeId& gpu);
    /// Set if the GPU is kept from this process. Does not start it.
    std::optional<Refusal> whyHidden(const NodeId& gpu);

    /// Begins to place host memory that a later pinnedMemory() will want, and returns at once.
    void reserveHostMemory(const NodeId& numa, Bytes size);
    /// The `index`th pinned buffer on a NUMA node, for GPUs of this one's vendor. Throws Refusal.
    std::byte* pinnedMemory(Gpu& gpu, const NodeId& numa, std::size_t index, Bytes size);
    /// Throws Refusal.
    HostBuffer placeHostMemory(const NodeId& numa, Bytes size) const;

    /// Opens peer access both ways between these pairs. Others stay open while there is room, since each change takes
    /// milliseconds. Throws Refusal.
    void connect(const std::set<GpuPair>& pairs);
    /// As connect(), but closes all others.
    void connectOnly(const std::set<GpuPair>& pairs);
    /// Notes that a library may have opened peer access among these.
    void assumeConnected(const std::vector<Gpu*>& gpus);

private:
    struct PinnedBlock {
        std::shared_ptr<Gpu> owner;
        HostBuffer buffer;
        GpuAllocation pin;
    };

    const LoadingDriver& driverOf(const Node& gpu);
    void openPeerAccess(const std::set<GpuPair>& directions);

    const Machine& m_machine;
    GpuDriverLoader m_loadDriver;
    std::map<GpuVendor, LoadingDriver> m_drivers;
    std::map<NodeId, std::shared_future<std::shared_ptr<Gpu>>> m_gpus;
    std::map<NodeId, std::future<HostBuffer>> m_reserved;
    std::map<std::tuple<std::optional<GpuVendor>, NodeId, std::size_t>, PinnedBlock> m_pinned;
    std::set<GpuPair> m_connected;
};

} // namespace lanemap
