// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/measurement.h"

#include <memory>
#include <stop_token>

namespace lanemap {

struct RdmaOptions {
    std::optional<int> gidIndex;
    std::optional<int> mtu;
    std::optional<int> queuePairs;
    std::optional<int> fromPort; ///< of an HCA with several; otherwise its first active one
    std::optional<int> toPort;
    std::optional<int> partitionIndex; ///< into the ports' P_Key tables
    std::optional<int> trafficClass;
    std::optional<int> serviceLevel;
};

struct RunOptions {
    bool force = false; ///< measure a GPU that someone is using, and mark the figures
    RdmaOptions rdma;
    bool imminent = false; ///< tests follow discovery at once, so the GPUs' library may start during it
};

/// Carries out tests: on this machine's hardware, through a probe, or in a simulation.
class Runner {
public:
    virtual ~Runner() = default;

    /// Says what is coming, so that devices can be started side by side. It may be left out.
    virtual void prepare(const std::vector<TestCase>& /*tests*/, std::stop_token /*stop*/) {}

    /// Runs the tests at the same time, and returns a result for each, in order. A test that cannot run gets a
    /// status and a reason, not an exception. Once stopped, it soon returns, and may return no results.
    virtual std::vector<Measurement> run(const std::vector<TestCase>& together, std::stop_token stop) = 0;

    /// Lets go of the devices, so that an open window holds no GPU. A later run starts them again.
    virtual void release() {}
};

/// Runs tests on this machine's hardware, in this process: for the probe alone. The machine must outlive it.
std::unique_ptr<Runner> makeHardwareRunner(const Machine& machine, const RunOptions& options);

} // namespace lanemap
