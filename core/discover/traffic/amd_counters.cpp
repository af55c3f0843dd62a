// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/kfd.h"
#include "discover/sysfs.h"
#include "discover/sysfs_pci.h"
#include "discover/system_facts.h"
#include "discover/traffic/gpu_metrics.h"
#include "discover/traffic/meters.h"
#include "discover/traffic/traffic_counters.h"
#include "model/files.h"

namespace lanemap {
namespace {

/// Several times what all the links of any GPU carry.
constexpr Rate mostXgmiTraffic = Rate::fromGbPerSecond(4000);

/// Gives the sum over the xGMI links, since which counter belongs to which peer differs between kernels. amdgpu has
/// no count of PCIe bytes by direction, and reading its count of xGMI errors clears it.
class AmdCounters final : public TrafficCounters {
public:
    AmdCounters(const Node& node, const KfdGpu& gpu) : m_node(node), m_gpu(gpu) { read(); }

    std::vector<DeviceTraffic> takeTraffic() override
    {
        read();
        return {m_meter.take({.device = m_node.id, .channel = Channel::Xgmi})};
    }

    std::vector<GpuProcess> processes() const override
    {
        std::vector<GpuProcess> found;
        for (const unsigned pid : kfdProcesses(m_root, m_gpu))
            found.push_back(
                {m_node.id, static_cast<int>(pid), processName(m_root, pid), kfdMemoryOf(m_root, m_gpu, pid)});
        return found;
    }

private:
    void read()
    {
        if (m_gpu.hive == 0)
            return;
        const Instant start = std::chrono::steady_clock::now();
        const std::string metrics = tryReadFile(pciFolder(m_root, m_node.pci.value()) / "gpu_metrics").value_or("");
        m_meter.add(xgmiBytesIn(metrics), ReadingTime::since(start));
    }

    const Node& m_node;
    const KfdGpu& m_gpu;
    std::filesystem::path m_root = liveRoot();
    ByteMeter m_meter{{.ceiling = mostXgmiTraffic}};
};

} // namespace

std::unique_ptr<TrafficCounters> makeAmdCounters(const Node& node, const KfdGpu& gpu)
{
    return std::make_unique<AmdCounters>(node, gpu);
}

} // namespace lanemap
