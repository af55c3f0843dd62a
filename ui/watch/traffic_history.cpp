// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/watch/traffic_history.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lanemap::ui {
namespace {

/// Time in which a counter gave no answer is left out of its mean.
void absorbMoment(TrafficHistory::Moment& sum, const TrafficHistory::Moment& later)
{
    const Seconds length = sum.frame.length + later.frame.length;
    sum.frame = later.frame;
    sum.frame.length = length;
    sum.readings.resize(later.readings.size());
    for (std::size_t lane = 0; lane < later.readings.size(); ++lane) {
        const TrafficHistory::Reading* next = later.readingOf(lane);
        if (!next)
            continue;
        TrafficHistory::Reading& mean = sum.readings[lane];
        mean.counted += next->counted;
        mean.rate = std::lerp(mean.rate, next->rate, next->counted / mean.counted);
        mean.certain = std::lerp(mean.certain, next->certain, next->counted / mean.counted);
        // An idle link slows down, which does not make its earlier traffic a larger share.
        mean.capacity = std::max(mean.capacity, next->capacity);
        mean.inferred = mean.inferred || next->inferred;
        mean.sampled = mean.sampled || next->sampled;
    }
}

} // namespace

const TrafficHistory::Reading* TrafficHistory::Moment::readingOf(std::size_t lane) const
{
    return lane < readings.size() && readings[lane].counted > 0 ? &readings[lane] : nullptr;
}

void TrafficHistory::add(const TrafficFrame& frame)
{
    const auto figure = [](Rate rate) { return static_cast<float>(rate.gbPerSecond()); };
    Moment moment{.frame = {.end = frame.end,
                            .length = frame.length,
                            .processes = frame.processes,
                            .lost = frame.lost,
                            .silent = frame.silent},
                  .readings = std::vector<Reading>(m_lanes.size())};
    for (const LinkTraffic& traffic : frame.traffic) {
        const auto [lane, isNew] = m_laneOf.try_emplace(traffic.key(), m_lanes.size());
        if (isNew) {
            m_lanes.push_back(traffic);
            moment.readings.emplace_back();
        }
        moment.readings[lane->second] = {.counted = static_cast<float>(frame.length.count()),
                                         .rate = figure(traffic.rate),
                                         .certain = figure(traffic.certain),
                                         .capacity = figure(traffic.capacity.value_or(Rate())),
                                         .inferred = traffic.inferred,
                                         .sampled = traffic.sampled};
    }
    addToWhole(moment);
    if (m_recent.size() == mostMoments)
        m_recent.pop_front();
    m_recent.push_back(std::move(moment));
}

void TrafficHistory::addToWhole(const Moment& moment)
{
    static_assert(mostMoments % 2 == 0);
    if (m_frames++ % m_framesPerMoment != 0)
        return absorbMoment(m_whole.back(), moment);
    if (m_whole.size() == mostMoments) {
        Moments fine = std::exchange(m_whole, {});
        for (std::size_t index = 0; index < fine.size(); index += 2)
            absorbMoment(m_whole.emplace_back(std::move(fine[index])), fine[index + 1]);
        m_framesPerMoment *= 2;
    }
    m_whole.push_back(moment);
}

TrafficFrame TrafficHistory::frameAt(Seconds time) const
{
    const TrafficFrame& oldest = m_recent.front().frame;
    const Moments& moments = time > oldest.end - oldest.length ? m_recent : m_whole;
    const Moment& moment = *std::partition_point(moments.begin(), moments.end() - 1,
                                                 [&](const Moment& each) { return each.frame.end < time; });
    TrafficFrame frame = moment.frame;
    for (std::size_t lane = 0; lane < m_lanes.size(); ++lane) {
        const Reading* reading = moment.readingOf(lane);
        if (!reading)
            continue;
        LinkTraffic& traffic = frame.traffic.emplace_back(m_lanes[lane]);
        traffic.rate = Rate::fromGbPerSecond(reading->rate);
        traffic.certain = Rate::fromGbPerSecond(reading->certain);
        traffic.capacity
            = reading->capacity > 0 ? std::optional(Rate::fromGbPerSecond(reading->capacity)) : std::nullopt;
        traffic.inferred = reading->inferred;
        traffic.sampled = reading->sampled;
    }
    return frame;
}

} // namespace lanemap::ui
