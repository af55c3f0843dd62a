// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"

#include <deque>
#include <map>
#include <vector>

namespace lanemap::ui {

/// The frames of a watch in bounded memory: the latest as they came, and all of them as ever coarser means.
class TrafficHistory {
public:
    static constexpr std::size_t mostMoments = 300;

    /// Of one lane, in GB/s.
    struct Reading {
        float counted = 0; ///< for how many seconds its counter answered; with none, the rest means nothing
        float rate = 0;
        float certain = 0;
        float capacity = 0; ///< 0 if it is not known
        bool inferred = false;
        bool sampled = false;
    };

    /// One frame, or the mean of several.
    struct Moment {
        TrafficFrame frame;            ///< without its traffic and modes
        std::vector<Reading> readings; ///< by lane, up to the last that was known then

        /// Null if it is not known.
        const Reading* readingOf(std::size_t lane) const;
    };
    using Moments = std::deque<Moment>;

    void add(const TrafficFrame& frame);

    /// Each direction of a link that has had a counter, as it was first seen.
    const std::vector<LinkTraffic>& lanes() const { return m_lanes; }
    const Moments& recent() const { return m_recent; }
    const Moments& whole() const { return m_whole; }
    /// Whether recent() has lost the start of the watch.
    bool isLong() const { return m_framesPerMoment > 1; }
    Seconds length() const { return m_recent.empty() ? Seconds() : m_recent.back().frame.end; }
    /// The finest that is still kept of that time, or else the nearest. There must be one.
    TrafficFrame frameAt(Seconds time) const;

private:
    void addToWhole(const Moment& moment);

    std::vector<LinkTraffic> m_lanes;
    std::map<LinkTraffic::Key, std::size_t> m_laneOf;
    Moments m_recent;
    Moments m_whole;
    std::size_t m_frames = 0;
    std::size_t m_framesPerMoment = 1;
};

} // namespace lanemap::ui
