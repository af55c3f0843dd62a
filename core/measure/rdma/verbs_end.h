// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/gpu_memory.h"
#include "measure/rdma/end.h"

namespace lanemap {

/// An end on this machine's hardware, in this process. The machine and the allocator must outlive it.
/// It refuses an HCA that carries other traffic, unless forced.
std::unique_ptr<RdmaEnd> makeVerbsEnd(const Machine& machine, const GpuMemoryAllocator& allocate, bool force = false);

/// Sets what the providers read from the environment. Call it before starting threads.
void prepareVerbsEnvironment();

} // namespace lanemap
