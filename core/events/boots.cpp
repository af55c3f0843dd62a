// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/boots.h"

#include "events/stamp.h"
#include "model/text.h"

#include <algorithm>

namespace lanemap {
namespace {

/// A large server's drivers and ports are up well within this.
constexpr Seconds bringUp(300);

} // namespace

LogSpan spanOfCommand(std::string_view command)
{
    if (!contains(command, "journalctl"))
        return LogSpan::Unknown;
    // A sosreport's file names have "_" for a blank.
    std::string packed(command);
    std::erase_if(packed, [](char character) { return character == ' ' || character == '_' || character == '='; });
    for (const std::string_view option : {"-b-", "-kb-", "--boot-"}) {
        const std::size_t at = packed.find(option);
        const char digit = at == std::string::npos ? '0' : packed[at + option.size()];
        if (digit >= '1' && digit <= '9')
            return LogSpan::EarlierBoot;
    }
    return LogSpan::Unknown;
}

std::optional<LogSpan> spanOfHeading(std::string_view line)
{
    constexpr std::size_t longest = 40;
    if (!line.ends_with(':') || line.size() > longest)
        return std::nullopt;
    line = trim(line);
    if (line.starts_with("journalctl -b"))
        return line == "journalctl -b -0:" ? LogSpan::WholeBoot : spanOfCommand(line);
    return line == "dmesg:" || line.starts_with("/var/log/") ? std::optional(LogSpan::Unknown) : std::nullopt;
}

void BootTracker::see(const Moment& time)
{
    // Processors log out of turn by less.
    constexpr Seconds disorder(10);
    // Syslog starts late, and then catches up by less than this.
    constexpr Seconds shortestRestart(60);
    if (!time.clock)
        return;
    if (m_previous.clock && *time.clock != *m_previous.clock) {
        const bool forward = *time.clock > *m_previous.clock || clockGap(*m_previous.clock, *time.clock) > Seconds();
        ++(forward ? m_forward : m_backward);
        // Without the clock, a smaller uptime may only be another excerpt of the same boot.
        if (forward && time.uptime && m_previous.uptime) {
            const Seconds ran = *time.uptime - *m_previous.uptime;
            // A machine that sleeps also falls behind its clock, but not while it boots.
            const bool lagged
                = *time.uptime < bringUp && clockGap(*m_previous.clock, *time.clock) - ran > shortestRestart;
            if (ran < -disorder || lagged)
                restart();
        }
    }
    if (m_starting)
        m_started = *time.clock - time.uptime.value_or(Seconds());
    m_starting = false;
    // The clock of a line without an uptime must not be paired with an older line's uptime.
    if (time.uptime || !m_previous.uptime)
        m_previous = time;
}

void BootTracker::restart()
{
    ++m_boot;
    m_starting = true;
    m_started.reset();
    m_previous.uptime.reset();
}

bool BootTracker::isEarlier(int boot) const
{
    return m_span == LogSpan::EarlierBoot || boot != (newestFirst() ? 0 : m_boot);
}

std::optional<Seconds> BootTracker::started() const
{
    return m_span == LogSpan::EarlierBoot || newestFirst() ? std::nullopt : m_started;
}

bool BootTracker::isJustAfterBoot(const Moment& time) const
{
    if (time.uptime)
        return *time.uptime < bringUp;
    return time.clock && m_started && std::chrono::abs(clockGap(*m_started, *time.clock)) < bringUp;
}

} // namespace lanemap
