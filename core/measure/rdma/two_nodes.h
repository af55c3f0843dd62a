// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/rdma/rdma.h"

// RDMA tests between two machines. Each probe serves one end, and whoever holds both probes relays their requests.
namespace lanemap {

/// Takes one line of text to a probe's RdmaService, and returns its answer. Throws RdmaError if the probe
/// crashed or hung, and Error if it is gone otherwise. The two probes' channels are called at the same time, from two
/// threads.
using RdmaChannel = std::function<std::string(const std::string& request, std::stop_token stop)>;

/// Answers requests inside a probe, keeping the open end of a test between them. Failures travel in the answer.
using RdmaService = RdmaChannel;

/// How a service comes by GPU memory.
struct ServedGpus {
    /// Who else uses the GPU, if a test may go ahead all the same. Throws RdmaError if it may not.
    std::function<std::string(const Node& gpu)> admit;
    GpuMemoryAllocator allocate;
    bool force = false; ///< a busy HCA is used too
};

/// This machine's own. Only with `force` is a GPU admitted that someone is using. The machine must outlive them.
ServedGpus installedGpus(const Machine& machine, bool force);

/// The machine must outlive the service.
RdmaService makeRdmaService(const Machine& machine, ServedGpus gpus);

/// Tests between this machine and the peer, whose ends carry `peerName` as fromHost or toHost.
/// The request's `from` and first HCA are here; its `to` and second HCA are on the peer. With neither end given,
/// each HCA is tested both ways with its counterpart, from host memory. Throws Error if the request makes no sense.
Plan planRdmaBetween(const Machine& machine, const Machine& peer, const std::string& peerName,
                     const TestRequest& request);

/// Runs such tests, one at a time. Both machines must outlive it. `atStartingLine` is called just before a test's data
/// moves, and may wait for other pairs.
std::unique_ptr<Runner> makeRdmaPairRunner(const Machine& machine, RdmaChannel here, const Machine& peer,
                                           RdmaChannel there, const RdmaOptions& options,
                                           std::function<void()> atStartingLine = {});

} // namespace lanemap
