// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What one interval's traffic shows when its links are compared. A rule speaks only if it lasts.

#include "watch/placer.h"

namespace lanemap {

enum class LaneState {
    Undecided, ///< the interval says nothing either way
    Usual,
    Odd,
    Excused, ///< odd, but with a likely reason: the interval counts against the odd ones
};

/// The machine must outlive it unchanged.
class TrafficPatterns {
public:
    TrafficPatterns(const Machine& machine, const std::vector<LinkTraffic>& lanes);

    /// For each lane: odd if it is full while most of its twins have room.
    std::vector<LaneState> fullAlone(const LaneTraffic& traffic) const;
    /// For each lane: odd if it leaves an idle rail whose GPUs are at work, while most rails are busy. Excused
    /// if those GPUs seem to run another job.
    std::vector<LaneState> idleAlone(const LaneTraffic& traffic, const TrafficFrame& frame) const;

private:
    /// A port of an HCA that some GPU has no nearer one than.
    struct Rail {
        std::size_t in = 0;
        std::size_t out = 0;
        std::set<NodeId> gpus;
    };
    using Rails = std::vector<Rail>;

    static void markIdleRails(std::vector<LaneState>& states, const Rails& rails, const LaneTraffic& traffic,
                              const TrafficFrame& frame, const std::set<NodeId>& working);

    std::map<std::string, std::vector<std::size_t>> m_twins;
    std::map<std::string, Rails> m_rails;
};

/// The GPUs that move much over PCIe both ways, which the network does not explain, while their NVLinks are idle.
std::vector<NodeId> gpusBypassingNvLink(const Machine& machine, const TrafficFrame& frame);

} // namespace lanemap
