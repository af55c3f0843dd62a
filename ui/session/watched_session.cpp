// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/session.h"

#include "ui/base/strings.h"
#include "ui/watch/live_watch.h"

#include <algorithm>
#include <tuple>

// What a session does for its watch.
namespace lanemap::ui {
namespace {

/// Whether they differ at most in their figures, which grow with every second of a watch.
bool sayTheSame(const Snapshot& first, const Snapshot& second)
{
    const auto gist = [](const Finding& finding) {
        return std::tie(finding.rule, finding.severity, finding.affects, finding.suspects);
    };
    const auto standing = [](const auto& entry) { return entry.second.standing; };
    return first.verdict == second.verdict
        && std::ranges::equal(first.evidence, second.evidence, {}, standing, standing)
        && first.notices.size() == second.notices.size()
        && std::ranges::equal(first.findings, second.findings, {}, gist, gist);
}

} // namespace

bool Session::isAsOpened() const
{
    const bool watched = m_watch->isRunning() || (m_watch->hasTraffic() && !m_whyNotMeasurable);
    return !hasUnsavedWork() && m_additions.empty() && m_degraded.empty() && !m_earlier && !watched;
}

QString Session::whyNotWatchable() const
{
    if (m_openingsQueued > 0 || !isOpen() || m_shown != &m_whole)
        return whyNotMeasurable();
    return m_whyNotWatchable ? sentence(*m_whyNotWatchable) : QString();
}

bool Session::refuseWhileWatching()
{
    if (m_watch->isRunning())
        emit m_worker.failed("Stop watching first: the machine's sources cannot change under a watch.");
    return m_watch->isRunning();
}

void Session::showWatched(const Snapshot& judged)
{
    // Panels that were rebuilt every second could not be read.
    constexpr std::chrono::seconds freshFor(10);
    if (m_whole.watched && !m_figuresFresh.hasExpired() && sayTheSame(m_whole, judged)) {
        m_whole.watched = judged.watched;
        m_whole.headline = judged.headline;
        return emit summed();
    }
    m_figuresFresh.setRemainingTime(freshFor);
    const bool rewired = m_whole.machine != judged.machine;
    m_whole = judged;
    findShown();
    if (rewired)
        emit machineChanged();
    announce();
}

} // namespace lanemap::ui
