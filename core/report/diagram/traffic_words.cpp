// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/traffic_words.h"

#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <cmath>

namespace lanemap {

std::string describeTraffic(const LinkTraffic& traffic)
{
    const bool moving = traffic.rate >= leastShownRate;
    std::string text = moving ? toString(traffic.rate) : "idle";
    if (const auto share = traffic.share(); share && moving)
        text += fmt::format(", {} of {}", formatShare(*share), formatFigure(traffic.capacity->gbPerSecond()));
    if (traffic.rate - traffic.certain >= leastShownRate)
        text += fmt::format(", of which {} surely crossed", formatFigure(traffic.certain.gbPerSecond()));
    const std::string marks = joinPresent({traffic.origin == TrafficOrigin::Simulated ? "simulated" : "",
                                           traffic.inferred ? "inferred" : "", traffic.sampled ? "sampled" : ""},
                                          ", ");
    return marks.empty() ? text : fmt::format("{} ({})", text, marks);
}

std::string processTitle(const GpuProcess& process)
{
    const std::string name = printable(process.name.substr(process.name.rfind('/') + 1));
    return name.empty() ? fmt::format("pid {}", process.pid) : name;
}

std::string describeProcess(const GpuProcess& process)
{
    return processTitle(process) + (process.name.empty() ? "" : fmt::format(" (pid {})", process.pid))
        + (process.memory ? ", " + toString(*process.memory) : "");
}

std::string roughSize(Bytes bytes)
{
    const double mebi = static_cast<double>(bytes.count) / static_cast<double>(mebibytes(1).count);
    return mebi < 999.5 ? fmt::format("{:.0f}M", mebi) : fmt::format("{:.0f}G", mebi / 1024);
}

std::string clockText(Seconds time)
{
    const long seconds = std::lround(time.count());
    return seconds < 3600 ? fmt::format("{}:{:02}", seconds / 60, seconds % 60)
                          : fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

} // namespace lanemap
