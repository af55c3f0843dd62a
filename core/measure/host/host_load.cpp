// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/host/host_load.h"

#include "discover/sysfs.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

// Four threads that copy memory take 8% off a Gen5 link's rate on sixteen CPUs. Larger hosts have more channels.
constexpr int fewestBusyThreads = 3;
constexpr int cpusPerBusyThread = 8;

} // namespace

HostLoadWatch::HostLoadWatch(std::filesystem::path root) : m_root(std::move(root)), m_before(othersRunning()) {}

int HostLoadWatch::othersRunning() const
{
    // "0.69 0.15 0.05 13/250 742": the averages lag by a minute, but the fourth field is of this instant.
    const std::string text = attribute(m_root / "proc/loadavg");
    const auto words = splitWords(text);
    return words.size() < 4 ? 0 : parseInt(split(words[3], '/').front()).value_or(1) - 1;
}

std::optional<std::string> HostLoadWatch::finish() const
{
    const int busy = std::min(m_before, othersRunning());
    if (busy < fewestBusyThreads)
        return std::nullopt;
    const auto cpus = static_cast<int>(parseIndexList(attribute(m_root / "sys/devices/system/cpu/online")).size());
    if (cpus == 0 || busy < cpus / cpusPerBusyThread)
        return std::nullopt;
    return fmt::format("{} of {} CPUs ran other work", std::min(busy, cpus), cpus);
}

} // namespace lanemap
