// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/port_counters.h"

#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

/// InfiniBand's error counters stop at their maximum.
constexpr std::array<std::pair<std::string_view, std::uint64_t>, 7> portCounterLimits{
    {{"symbol_error", 0xffff},
     {"link_error_recovery", 0xff},
     {"link_downed", 0xff},
     {"port_rcv_errors", 0xffff},
     {"port_rcv_remote_physical_errors", 0xffff},
     {"local_link_integrity_errors", 0xf},
     {"excessive_buffer_overrun_errors", 0xf}}};

} // namespace

std::string countersInWords(const ErrorCounters& counters)
{
    std::vector<std::string> parts;
    for (const auto& [name, count] : counters) {
        if (count > 0)
            parts.push_back(fmt::format("{} {}", name, count));
    }
    return join(parts, ", ");
}

bool isSaturated(std::string_view counter, std::uint64_t count)
{
    return std::ranges::any_of(portCounterLimits,
                               [&](const auto& limit) { return limit.first == counter && count >= limit.second; });
}

} // namespace lanemap
