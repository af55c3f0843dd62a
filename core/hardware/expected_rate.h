// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/route.h"

namespace lanemap {

/// What one hop of a route should carry.
struct HopRate {
    Hop hop;
    std::optional<Rate> nominal;
    std::optional<Rate> usable; ///< after protocol overhead, for this test's engine
    std::string arithmetic;     ///< "Gen4 x16: 31.5 GB/s × 0.80"
};

/// What a healthy machine of this design gives in a test.
struct Expectation {
    Rate typical;
    Rate low; ///< healthy machines range from low to high; widely where the CPU decides
    Rate high;
    std::vector<HopRate> hops;
    LinkId narrowest;     ///< empty where a device, not a link, sets the rate
    std::string basis;    ///< one line on what sets it
    bool loose = false;   ///< more than the links decides, so that even healthy siblings differ widely
    bool assumed = false; ///< part of the route is unknown, and may be narrower by design
};

/// Where only the links decide, `low` is this share of `typical`.
inline constexpr double healthyShare = 0.8;

/// The raw rate of a PCIe link in one direction.
std::optional<Rate> nominalRate(const PcieMode& mode);
/// The link's raw rate in one direction, as designed rather than as it happens to run.
std::optional<Rate> nominalRate(const Machine& machine, const Link& link);
/// What the link, as designed, carries in this test.
std::optional<Rate> usableRate(const Machine& machine, const Link& link, const TestCase& test);

/// The NVLinks or xGMI links that a GPU's model has, where the source shows none of them.
struct UnlistedFabric {
    LinkKind kind = LinkKind::NvLink;
    std::optional<int> perPeer; ///< the links that peer copies are expected to use; unset where no rate is expected
    bool toHost = false;        ///< the CPU is one that such links join, so host copies do not take PCIe either
};
std::optional<UnlistedFabric> unlistedFabricOf(const Machine& machine, const NodeId& gpu);

/// Nothing where too little is known of the route. Assumes transfers large enough to fill it.
/// A host copy whose memory is unknown is taken to use the GPU's nearest.
std::optional<Expectation> expectedRate(const Machine& machine, const TestCase& test);

} // namespace lanemap
