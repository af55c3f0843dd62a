// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/rack_facts.h"

#include "model/fabric_facts.h"
#include "model/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace lanemap {

bool isAllZeros(std::string_view identifier)
{
    return identifier.find_first_not_of("0x-") == std::string_view::npos;
}

std::string uuidInWords(std::span<const unsigned char, 16> bytes)
{
    const auto hex = [&](std::size_t first, std::size_t count) {
        return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
    };
    return join({hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6)}, "-");
}

/// Four fields of two bits, in which 1 is yes, 2 no and 0 unknown; then four bits that name a wrong configuration,
/// and two for whether it has a partition.
void noteFabricHealth(Facts& facts, unsigned mask, const Source& source)
{
    constexpr std::array conditions{"its bandwidth is degraded", "its routes are being recovered",
                                    "a route is unhealthy", "it is recovering from a timeout"};
    constexpr unsigned unhealthyRoute = 2;
    constexpr std::array mistakes{"a wrong system GUID", "a wrong chassis serial number", "no partition",
                                  "too few NVLinks",     "incompatible firmware",         "an invalid location",
                                  "an invalid GPU state"};
    constexpr unsigned firstMistake = 2;
    const auto holds = [mask](unsigned field) { return (mask >> (2 * field) & 3U) == 1; };
    std::vector<std::string> complaints;
    for (unsigned field = 0; field < conditions.size(); ++field) {
        if (holds(field))
            complaints.emplace_back(conditions.at(field));
    }
    const unsigned mistake = mask >> 8U & 15U;
    if (mistake >= firstMistake) {
        const unsigned index = mistake - firstMistake;
        complaints.push_back(fmt::format("it is wrongly configured ({})",
                                         index < mistakes.size() ? mistakes.at(index) : std::to_string(mistake)));
    }
    const bool unassigned = (mask >> 12U & 3U) == 2;
    if (unassigned)
        complaints.emplace_back("it is in no partition");
    if (!complaints.empty())
        facts.set(fact::fabricHealth, joinProse(complaints), source);
    if (holds(unhealthyRoute) || mistake >= firstMistake || unassigned)
        facts.set(fact::fabricBroken, true, source);
}

} // namespace lanemap
