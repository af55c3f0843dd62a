// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/collectives.h"
#include "measure/gpu/gpu_memory.h"

namespace lanemap {

/// Runs every test that a GPU drives, on either vendor's GPUs. The machine must outlive it.
class GpuEngine {
public:
    explicit GpuEngine(const Machine& machine, GpuDriverLoader loadDriver = loadInstalledDriver);

    /// Starts the tests' GPUs side by side, and returns at once.
    void prepare(const std::vector<TestCase>& tests);
    bool isStarting();
    void awaitStarts();
    /// Starts the GPU if need be.
    std::optional<Refusal> whyUnusable(const NodeId& gpu);
    /// Set if the GPU is kept from this process. Does not start it.
    std::optional<Refusal> whyHidden(const NodeId& gpu);
    bool holds(const NodeId& gpu);

    /// As Runner::run(), for tests whose GPUs are all of one vendor.
    std::vector<Measurement> run(const std::vector<TestCase>& together, const TimingControl& control);
    /// For an HCA to use. Throws Error.
    std::unique_ptr<GpuMemory> allocate(const Node& gpu, Bytes size);
    void release();

private:
    struct Session {
        GpuPool pool;
        Collectives collectives{pool};

        Session(const Machine& machine, const GpuDriverLoader& loadDriver) : pool(machine, loadDriver) {}
    };

    Session& session();
    std::vector<Measurement> runOrThrow(const std::vector<TestCase>& together, const TimingControl& control);
    std::vector<Measurement> runEachAlone(const std::vector<TestCase>& tests, const TimingControl& control);

    const Machine& m_machine;
    GpuDriverLoader m_loadDriver;
    std::optional<Session> m_session;
};

} // namespace lanemap
