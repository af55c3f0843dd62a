// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/pci.h"
#include "model/units.h"

#include <filesystem>
#include <map>
#include <set>
#include <vector>

// The topology that AMD's compute driver publishes in sysfs.
namespace lanemap {

/// Between two GPUs. A larger count is nonsense.
inline constexpr std::uint64_t mostXgmiLinks = 16;

/// What KFD says of the way from one GPU to another by xGMI. Rates are MB/s, and 0 where there is none.
struct KfdXgmi {
    std::uint64_t weight = 0;
    std::uint64_t laneRate = 0;
    std::uint64_t totalRate = 0;
};

/// A GPU with all its partitions.
struct KfdGpu {
    PciId id;
    std::uint64_t architecture = 0; ///< 90010 is gfx90a
    std::uint64_t hive = 0;
    std::uint64_t uniqueId = 0;
    int partitions = 0;
    std::vector<int> ordinals;               ///< the numbers that ROCm's runtime gives its partitions
    std::vector<std::uint64_t> renderMinors; ///< of its partitions
    std::set<std::string> driverIds;         ///< by which the driver's process list names its partitions
    std::optional<int> numa;
    std::optional<KfdXgmi> toCpu;
    std::map<PciAddress, KfdXgmi> toPeers;
    std::map<PciAddress, int> firmwareLinks; ///< to each peer: amdgpu's count, which KFD leaves out between partitions
    std::set<PciAddress> pciePeers;          ///< those whose memory it can reach without xGMI
};

using KfdTopology = std::map<PciAddress, KfdGpu>;

KfdTopology readKfdTopology(const std::filesystem::path& root);
/// Whether there are nodes that this process may not read, as those of GPUs outside its device cgroup.
bool kfdHidesGpus(const std::filesystem::path& root);
/// The processes that have queues or memory on the GPU.
std::vector<unsigned> kfdProcesses(const std::filesystem::path& root, const KfdGpu& gpu);
/// What one of them holds there. Nothing if the driver does not say.
std::optional<Bytes> kfdMemoryOf(const std::filesystem::path& root, const KfdGpu& gpu, unsigned pid);

} // namespace lanemap
