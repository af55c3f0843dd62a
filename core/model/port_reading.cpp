// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/port_reading.h"

#include "model/text.h"

#include <fmt/format.h>

namespace lanemap {

std::string toString(Guid guid)
{
    return guid.known() ? fmt::format("{:#018x}", guid.value) : std::string();
}

std::optional<Guid> parseGuid(std::string_view text)
{
    std::string digits(text);
    std::erase(digits, ':');
    const auto value = parseUnsigned(digits, 16);
    return value ? std::optional(Guid{*value}) : std::nullopt;
}

Rate laneRateOf(LaneSpeed speed)
{
    switch (speed) {
    case LaneSpeed::Sdr:
        return Rate::fromGigabits(2);
    case LaneSpeed::Ddr:
        return Rate::fromGigabits(4);
    case LaneSpeed::Qdr:
        return Rate::fromGigabits(8);
    case LaneSpeed::Fdr10:
        return Rate::fromGigabits(10);
    case LaneSpeed::Fdr:
        return Rate::fromGigabits(14.0625 * 64 / 66);
    case LaneSpeed::Edr:
        return Rate::fromGigabits(25);
    case LaneSpeed::Hdr:
        return Rate::fromGigabits(50);
    case LaneSpeed::Ndr:
        return Rate::fromGigabits(100);
    case LaneSpeed::Xdr:
        break;
    }
    return Rate::fromGigabits(200);
}

std::string toString(const CableMode& mode)
{
    std::vector<std::string> parts;
    if (mode.width)
        parts.push_back(fmt::format("{}x", *mode.width));
    if (mode.speed)
        parts.emplace_back(nameOf(*mode.speed));
    return join(parts, " ");
}

std::optional<Rate> rateOf(const CableMode& mode)
{
    return mode.known() ? std::optional(laneRateOf(*mode.speed) * *mode.width) : std::nullopt;
}

} // namespace lanemap
