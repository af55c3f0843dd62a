// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/route.h"

namespace lanemap {

/// One stream of copies. A test is one flow, or several at once.
struct Flow {
    NodeId from;
    NodeId to;
    NodeId driver; ///< the GPU that executes the copies

    auto operator<=>(const Flow&) const = default;
};

struct TestFlows {
    std::vector<Flow> measured;   ///< the test's rate is the sum of theirs
    std::vector<Flow> background; ///< opposing traffic, and the other participants' copies

    std::vector<Flow> all() const;
};

/// The flows of a copy or latency test. Tests that run at the same time and name the same flow share it.
TestFlows flowsOf(const Machine& machine, const TestCase& test);
/// The way that one of the test's flows takes.
Route routeOf(const Machine& machine, const TestCase& test, const Flow& flow);
/// Every link that the test may load, once each: those of all its flows, or those between a collective's ranks.
Route loadedRoute(const Machine& machine, const TestCase& test);

/// The NUMA nodes that hold host memory.
std::vector<NodeId> hostMemoryNodes(const Machine& machine);
/// The host memory nearest to the device; the first there is, where that is unknown.
NodeId homeMemory(const Machine& machine, const NodeId& device);
/// The GPUs that the test names.
std::vector<NodeId> gpusOf(const Machine& machine, const TestCase& test);

} // namespace lanemap
