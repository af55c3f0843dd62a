// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/measurement.h"

namespace lanemap {

using Plan = std::vector<TestCase>;

enum class CheckDepth {
    Passive, ///< moves no data
    Quick,   ///< what a verdict needs; nothing into the network, no PCIe peer copy between root complexes
    Full,    ///< every pattern
};

/// What `lanemap test`, or a selection in the window, asks for. Whatever is left empty means all that apply.
struct TestRequest {
    std::vector<TestKind> tests;
    NodeId from;
    NodeId to;
    std::vector<NodeId> via;
    std::vector<NodeId> among; ///< only these GPUs; a collective's ranks
    std::optional<CopyEngine> engine;
    Load load = Load::Alone;
    bool duplex = false;
    bool read = false; ///< the receiver drives a peer copy
    bool pageable = false;
    bool throughHost = false; ///< a peer copy with peer access off
    bool roundTrip = false;
    bool sweep = false;
    bool allCombinations = false; ///< of GPUs and HCAs, instead of each leg once
    std::optional<Bytes> bytes;
};

Plan planCheck(const Machine& machine, CheckDepth depth);
/// The links that a full check loads, in the order of their ids: those that it could prove.
std::vector<LinkId> testableLinks(const Machine& machine);
/// Throws Error if the request makes no sense on this machine, such as h2d to a NUMA node.
Plan planTests(const Machine& machine, const TestRequest& request);
/// Keeps the first test of each cell.
void removeRepeatedCells(Plan& plan);

} // namespace lanemap
