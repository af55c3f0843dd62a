// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/units.h"

#include <algorithm>
#include <span>
#include <vector>

// Network tomography: a path runs at the rate of its narrowest part, so a fast path clears every part on it, and a
// slow one needs a narrow part among those left. Parts are only numbers here, so they may be links or cables alike.
namespace lanemap {

struct Crossing {
    std::size_t part = 0;
    bool forward = true;
};

/// The most that a part was seen to carry one way: on a path at its normal rate, and on any.
struct Throughput {
    Rate healthy;
    Rate any;
};

struct PartRecord {
    Throughput forward;
    Throughput backward;
    bool stateExplainsRate = false; ///< it reads below its design, and carries just what it then should
    bool onEveryPath = false; ///< as memory is, which must not take the blame for parts that nothing has described

    Throughput& way(bool isForward) { return isForward ? forward : backward; }
    const Throughput& way(bool isForward) const { return isForward ? forward : backward; }
    Rate fastest() const { return std::max(forward.any, backward.any); }
};

struct SlowPath {
    std::vector<Crossing> crossings;
    Rate rate;
    Rate reference;
    bool loose = false;     ///< more than its parts decides its rate
    bool described = false; ///< every part on it is known
};

/// Parts that no measurement tells apart, with the slow paths that they explain, both by number.
struct Culprits {
    std::vector<std::size_t> parts;
    std::vector<std::size_t> paths;
    bool seen = false;
};

struct Tomography {
    std::vector<Culprits> blames;
    std::vector<std::size_t> unexplained; ///< slow, although each of their parts has carried more
};

/// The fewest parts that explain the slow paths.
Tomography blameParts(std::span<const PartRecord> parts, std::span<const SlowPath> paths);

} // namespace lanemap
