// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/facts.h"

#include <string_view>

namespace lanemap {

/// What is known beforehand of the boots that a log covers.
enum class LogSpan {
    Unknown,
    WholeBoot,   ///< this boot from its start
    EarlierBoot, ///< as `journalctl -b -1` prints
};

/// The span of what this command prints.
LogSpan spanOfCommand(std::string_view command);
/// The span of the log below a heading of NVIDIA's bug report, such as "journalctl -b -1:"; nothing for another line.
std::optional<LogSpan> spanOfHeading(std::string_view line);

/// Follows the times of one log, and numbers its boots from 0.
class BootTracker {
public:
    explicit BootTracker(LogSpan span = LogSpan::Unknown) : m_span(span), m_starting(span == LogSpan::WholeBoot) {}

    void see(const Moment& time);
    /// The log says that the machine has started.
    void restart();

    int boot() const { return m_boot; }
    bool isEarlier(int boot) const;
    /// When the present boot began, by the clock.
    std::optional<Seconds> started() const;
    /// Whether drivers are still bringing their devices up.
    bool isJustAfterBoot(const Moment& time) const;

private:
    bool newestFirst() const { return m_backward > m_forward; }

    LogSpan m_span;
    bool m_starting;
    int m_boot = 0;
    Moment m_previous;
    std::optional<Seconds> m_started;
    std::size_t m_forward = 0;
    std::size_t m_backward = 0;
};

} // namespace lanemap
