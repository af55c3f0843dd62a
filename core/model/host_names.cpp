// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/host_names.h"

#include "model/error.h"
#include "model/text.h"

#include <fmt/format.h>

#include <cstdint>
#include <set>
#include <utility>

namespace lanemap {
namespace {

void requireFewEnough(std::size_t count)
{
    if (count > hostListLimit)
        throw Error(fmt::format("the list names more than {} hosts", hostListLimit));
}

/// "01-03,9" gives 01, 02, 03 and 9.
std::vector<std::string> expandRanges(std::string_view ranges)
{
    std::vector<std::string> numbers;
    for (const std::string_view range : split(ranges, ',')) {
        const auto ends = split(trim(range), '-');
        const int first = parseInt(ends.front()).value_or(-1);
        const int last = parseInt(ends.back()).value_or(-1);
        if (ends.size() > 2 || first < 0 || last < first)
            throw Error(fmt::format("'{}' is not a range of hosts; write gpu[001-128]", printable(range)));
        requireFewEnough(numbers.size() + static_cast<std::size_t>(last - first) + 1);
        for (std::int64_t number = first; number <= last; ++number)
            numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
    }
    return numbers;
}

} // namespace

std::vector<std::string> expandHostList(std::string_view list)
{
    std::vector<std::string> hosts;
    std::set<std::string> seen;
    std::vector<std::string> growing{""};
    for (std::size_t at = 0; at <= list.size(); ++at) {
        if (at == list.size() || contains(", \t\r\n", list.substr(at, 1))) {
            for (std::string& host : std::exchange(growing, {""})) {
                if (!host.empty() && seen.insert(host).second)
                    hosts.push_back(std::move(host));
            }
            requireFewEnough(hosts.size());
            continue;
        }
        std::vector<std::string> endings{std::string(1, list[at])};
        if (list[at] == '[') {
            const std::size_t close = list.find(']', at);
            if (close == std::string_view::npos)
                throw Error(fmt::format("the '[' in '{}' is never closed", printable(list)));
            const std::string_view inside = list.substr(at + 1, close - at - 1);
            endings = contains(inside, ":") ? std::vector{fmt::format("[{}]", inside)} : expandRanges(inside);
            at = close;
        }
        requireFewEnough(growing.size() * endings.size());
        for (const std::string& start : std::exchange(growing, {})) {
            for (const std::string& ending : endings)
                growing.push_back(start + ending);
        }
    }
    if (hosts.empty())
        throw Error("the list names no host");
    return hosts;
}

} // namespace lanemap
