// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <map>
#include <set>

namespace lanemap {

/// "node1:4100:4188 [0] NCCL INFO Using network IB", taken apart.
struct NcclLine {
    std::string_view host; ///< empty where the line's start is lost
    std::string_view message;
    bool isWarning = false;
};

/// Nothing unless NCCL or RCCL wrote the line.
std::optional<NcclLine> parseNcclLine(std::string_view line);

/// What NCCL_DEBUG=INFO shows of one machine: its GPUs, their NVLinks, and how each pair is connected.
class NcclLog {
public:
    void take(const NcclLine& line, const Source& source);
    /// Whether a rank has introduced itself, which a line that was torn by another process hardly does.
    bool hasRanks() const { return !m_gpus.empty(); }
    std::optional<int> machineCount() const { return m_machines; }
    /// `severalHosts` tells that other machines wrote to the same log.
    void addTo(Snapshot& snapshot, bool severalHosts) const;

private:
    enum class Transport { Peer, MultiNodeNvLink, HostMemory, GpuDirect, Staged, Socket };
    struct SeenGpu {
        std::optional<int> number; ///< nvidia-smi's
        Source source;
    };
    struct Route {
        std::set<std::pair<int, int>> pairs; ///< of ranks
        std::string line;
        Source source;
    };
    using Direction = std::pair<PciAddress, PciAddress>;

    static std::optional<Transport> transportOf(std::string_view route);
    static std::string_view transportInWords(Transport transport);
    void takeRank(std::string_view message, const Source& source);
    void takeGraphLine(std::string_view message, const Source& source);
    void takeRoute(std::string_view message, const Source& source);
    void addNvLinks(Snapshot& snapshot, const std::map<PciAddress, NodeId>& ids) const;
    void addRoutes(Snapshot& snapshot, bool severalHosts) const;

    std::map<PciAddress, SeenGpu> m_gpus;
    std::map<Direction, std::pair<double, Source>> m_nvlinks; ///< in GB/s, as NCCL plans with them
    std::map<Transport, Route> m_routes;
    std::optional<int> m_machines;
    std::string m_version;
    std::string m_whyNoRdma;
    std::string m_whyNoGpuDirect;
    bool m_receivesStaged = false;
    bool m_topologyFile = false;
    bool m_amd = false;
};

} // namespace lanemap
