// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/traffic_frame.h"

// Phrases that the pictures of traffic and the window share.
namespace lanemap {

/// Anything less counts as idle: a driver's own polling moves a little.
inline constexpr Rate leastShownRate = Rate::fromGbPerSecond(0.005);

/// "12.1 GB/s, 48% of 25.2 (inferred, sampled)"
std::string describeTraffic(const LinkTraffic& traffic);
/// "python" without its folder, or "pid 4711" where the name is hidden.
std::string processTitle(const GpuProcess& process);
/// "python (pid 4711), 61 GiB"
std::string describeProcess(const GpuProcess& process);
/// "61G", "512M"
std::string roughSize(Bytes bytes);
/// "0:07", "12:30", "1:05:00"
std::string clockText(Seconds time);

} // namespace lanemap
