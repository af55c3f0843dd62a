// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/live_monitor.h"
#include "measure/gpu/gpu_engine.h"
#include "measure/rdma/end.h"
#include "measure/rdma/two_nodes.h"

#include <fmt/format.h>

namespace lanemap {

ServedGpus installedGpus(const Machine& machine, bool force)
{
    const auto monitor = std::make_shared<LiveMonitor>(machine);
    const auto engine = std::make_shared<GpuEngine>(machine);
    const auto admit = [monitor, engine, force](const Node& gpu) {
        if (const auto hidden = engine->whyHidden(gpu.id))
            throw RdmaError(Trouble::Unavailable, hidden->what());
        std::string users = joinProse(monitor->otherUsers(gpu.id, engine->holds(gpu.id)));
        if (!users.empty() && !force)
            throw RdmaError(Trouble::Busy, fmt::format("{} is in use by {}", displayName(gpu), users));
        if (const auto refusal = engine->whyUnusable(gpu.id))
            throw RdmaError(Trouble::Unavailable, refusal->what());
        return users;
    };
    return {admit, std::bind_front(&GpuEngine::allocate, engine), force};
}

} // namespace lanemap
