// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/traffic/gpu_metrics.h"

#include <array>
#include <cstring>
#include <limits>

// The layouts are those of the kernel's drivers/gpu/drm/amd/include/kgd_pp_interface.h.
namespace lanemap {
namespace {

constexpr std::size_t xgmiCountersInTable = 8;

template <class Number> std::optional<Number> metricAt(std::string_view metrics, std::size_t offset)
{
    if (offset + sizeof(Number) > metrics.size())
        return std::nullopt;
    Number number{};
    std::memcpy(&number, metrics.data() + offset, sizeof number);
    return number;
}

/// Each counts KiB. The driver leaves all bits set in those that it does not fill.
std::optional<std::uint64_t> sumOfXgmiCounters(std::string_view metrics, std::size_t offset, std::size_t count)
{
    std::optional<std::uint64_t> sum;
    for (std::size_t link = 0; link < count; ++link) {
        const auto counter = metricAt<std::uint64_t>(metrics, offset + link * sizeof(std::uint64_t));
        if (!counter)
            return std::nullopt;
        if (*counter != std::numeric_limits<std::uint64_t>::max())
            sum = sum.value_or(0) + kibibytes(*counter).count;
    }
    return sum;
}

/// From 1.9 on the file is a packed list of arrays, each after a word that gives its meaning, type and length.
BothWays<std::uint64_t> xgmiBytesInList(std::string_view metrics)
{
    constexpr std::uint64_t readData = 29;
    constexpr std::uint64_t writtenData = 30;
    constexpr std::uint64_t unsigned64 = 6;
    BothWays<std::uint64_t> bytes;
    std::size_t offset = 8;
    for (auto left = metricAt<std::uint32_t>(metrics, 4).value_or(0); left > 0; --left) {
        const auto word = metricAt<std::uint64_t>(metrics, offset);
        if (!word)
            break;
        const std::uint64_t type = *word >> 20U & 0xfU;
        const std::uint64_t meaning = *word >> 10U & 0x3ffU;
        const std::size_t count = *word & 0x3ffU;
        offset += sizeof *word;
        if (type == unsigned64 && (meaning == readData || meaning == writtenData))
            (meaning == readData ? bytes.received : bytes.sent) = sumOfXgmiCounters(metrics, offset, count);
        // The types are an unsigned and a signed one of each width, from a byte up.
        offset += count << (type / 2);
    }
    return bytes;
}

} // namespace

BothWays<std::uint64_t> xgmiBytesIn(std::string_view metrics)
{
    constexpr std::size_t firstRevision = 4;
    constexpr std::array<std::size_t, 5> readCountersAt{104, 176, 128, 136, 136};
    const std::size_t revision = metricAt<std::uint8_t>(metrics, 3).value_or(0);
    if (metricAt<std::uint8_t>(metrics, 2) != 1 || revision < firstRevision)
        return {};
    if (revision >= firstRevision + readCountersAt.size())
        return xgmiBytesInList(metrics);
    const std::size_t read = readCountersAt.at(revision - firstRevision);
    const std::size_t written = read + xgmiCountersInTable * sizeof(std::uint64_t);
    return {.sent = sumOfXgmiCounters(metrics, written, xgmiCountersInTable),
            .received = sumOfXgmiCounters(metrics, read, xgmiCountersInTable)};
}

} // namespace lanemap
