// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/route.h"

#include <memory>

namespace lanemap {

class NvmlGpu;
struct KfdGpu;

/// Reads what changes while a live machine runs. Calls are quick, and safe from any thread.
class LiveMonitor {
public:
    /// The machine must outlive the monitor.
    explicit LiveMonitor(const Machine& machine);
    ~LiveMonitor();

    /// The processes, other than this one, that use the GPU: "python (4711)".
    /// Say whether this process has a context on it: in a container the driver may list us under the host's number.
    std::vector<std::string> otherUsers(const NodeId& gpu, bool holdsContext = false) const;
    /// Bytes sent and received so far, over all the HCA's ports.
    std::optional<Bytes> trafficOf(const NodeId& hca) const;
    /// How the route's PCIe links run at this moment.
    std::map<LinkId, PcieMode> linkModes(const Route& route) const;
    /// The counters of the route's links and devices, by their ids. Reads none that reading clears.
    std::map<std::string, ErrorCounters> errorCounters(const Route& route) const;
    /// Unknown for all but PCIe.
    PcieMode modeOf(const Link& link) const;
    ErrorCounters errorsOf(const Link& link) const;

    /// Null unless that driver knows the GPU.
    const NvmlGpu* nvidiaGpu(const NodeId& gpu) const;
    const KfdGpu* amdGpu(const NodeId& gpu) const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace lanemap
