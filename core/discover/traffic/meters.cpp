// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/traffic/meters.h"

#include <utility>

namespace lanemap {
namespace {

constexpr std::uint64_t lapOf32Bits = std::uint64_t{1} << 32U;

} // namespace

Seconds CounterLimits::shortestLap() const
{
    return Seconds(static_cast<double>(lapOf32Bits) / ceiling.value().bytesPerSecond());
}

void ByteMeter::step(Direction& direction, std::optional<std::uint64_t> count, ReadingTime time) const
{
    if (!count) {
        direction.hasGaps = true;
        // What it stands at when it is back, as after a reset of the device, bears no relation to this.
        direction.last.reset();
        return;
    }
    const auto last = std::exchange(direction.last, count);
    const ReadingTime lastTime = std::exchange(direction.lastTime, time);
    if (!last)
        return;
    const Seconds longest = time.latest - lastTime.earliest;
    const Bytes moved{m_limits.wraps ? (*count - *last) % lapOf32Bits : *count - *last};
    const bool ambiguous = m_limits.wraps ? longest >= m_limits.shortestLap() : *count < *last;
    if (ambiguous || (m_limits.ceiling && moved / longest > *m_limits.ceiling)) {
        direction.hasGaps = true;
        return;
    }
    direction.moved.count += moved.count;
    direction.covered += (longest + Seconds(time.earliest - lastTime.latest)) / 2;
}

void ByteMeter::add(const BothWays<std::uint64_t>& bytes, ReadingTime time)
{
    step(m_sent, bytes.sent, time);
    step(m_received, bytes.received, time);
}

DeviceTraffic ByteMeter::take(DeviceTraffic traffic)
{
    for (const auto& [direction, rate] :
         {std::pair(&m_sent, &traffic.sent), std::pair(&m_received, &traffic.received)}) {
        if (direction->covered > Seconds()) {
            *rate = direction->moved / direction->covered;
            traffic.sampled = traffic.sampled || direction->hasGaps;
        }
        *direction = {.last = direction->last, .lastTime = direction->lastTime};
    }
    return traffic;
}

ErrorCounters ErrorMeter::growthTo(const ErrorCounters& counters)
{
    ErrorCounters growth;
    for (const auto& [name, now] : counters) {
        Count& count = m_counts.try_emplace(name, Count{now}).first->second;
        // A sum also falls when a part of it cannot be read, and its return must not pass for growth. So only a
        // second low reading shows a reset.
        const auto fallenTo = std::exchange(count.fallenTo, std::nullopt);
        if (now < count.highest && !fallenTo) {
            count.fallenTo = now;
            continue;
        }
        const std::uint64_t before = now < count.highest ? *fallenTo : count.highest;
        if (now > before)
            growth[name] = now - before;
        count.highest = now;
    }
    return growth;
}

} // namespace lanemap
