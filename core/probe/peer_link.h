// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "probe/probe_client.h"

namespace lanemap {

/// A runner for RDMA tests between the machines of two probes, whose requests it relays. Both get their turns on
/// their hosts first. The clients must outlive it. See makeRdmaPairRunner(). Throws Error.
std::unique_ptr<Runner> linkProbes(ProbeClient& here, ProbeClient& there, const RdmaOptions& options,
                                   const std::stop_token& stop, std::function<void()> atStartingLine = {});

} // namespace lanemap
