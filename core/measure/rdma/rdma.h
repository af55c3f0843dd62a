// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/gpu_memory.h"
#include "measure/plan.h"
#include "measure/runner.h"

namespace lanemap {

/// The RDMA part of planCheck().
Plan planRdmaCheck(const Machine& machine, CheckDepth depth);
/// The part of planTests() for one RDMA test, with the sizes of a sweep.
Plan planRdmaTests(const Machine& machine, const TestRequest& request, TestKind test);
/// The GPU → HCA → HCA → GPU combinations that were not measured, from the legs that were; marked as predicted.
std::vector<Measurement> predictRdma(const Machine& machine, const std::vector<Measurement>& measurements);

/// The shell line that has perftest do the same. Results from real hardware carry a more exact one, as fact::command.
std::string perftestCommand(const Machine& machine, const TestCase& test, const RdmaOptions& options = {});

/// Runs RDMA tests through libibverbs. Only with `force` does it use an HCA that is busy. The machine must outlive it.
std::unique_ptr<Runner> makeRdmaRunner(const Machine& machine, const RdmaOptions& options, GpuMemoryAllocator allocate,
                                       bool force = false);

} // namespace lanemap
