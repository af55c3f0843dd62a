// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/gpu.h"
#include "measure/gpu/sampling.h"

#include <functional>
#include <stop_token>

namespace lanemap {

struct TimingControl {
    std::stop_token stop;
    std::function<void()> whileLoaded = [] {}; ///< called while data moves, perhaps several times
};

/// An operation that is repeated on one stream.
struct Workload {
    Gpu* gpu = nullptr;
    std::size_t lane = 0;
    Bytes size;
    std::function<void(GpuStream)> enqueue;
    bool blocksHost = false; ///< enqueue() waits for the stream, which must therefore not be held back
    Rate doubtful;           ///< a rate below this is worth more time, in case others' traffic lets up
};

/// Runs the workloads at the same time until the figures are steady. A figure is the summed rate of some of them,
/// given by their positions. Returns nothing once stopped.
std::vector<Figure> timeWorkloads(const std::vector<Workload>& workloads,
                                  const std::vector<std::vector<std::size_t>>& figures, const TimingControl& control);

Measurement resultWith(const TestCase& test, const Figure& figure);
/// The result of a test whose data arrived wrong.
Measurement corruptResult(const TestCase& test, const std::string& where, std::uint64_t offset);

} // namespace lanemap
