// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/advice/gpu_names.h"

#include "model/port_facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace lanemap {
namespace {

int partitionsOf(const Node& gpu)
{
    constexpr std::int64_t mostPartitions = 64;
    return static_cast<int>(std::clamp<std::int64_t>(gpu.facts.get(fact::partitions).value_or(1), 1, mostPartitions));
}

RuntimeName rocmNameOf(const Machine& machine, const Node& gpu)
{
    // The runtime's UUID is the chip's serial number, which its partitions share. amd-smi's, with dashes, is another.
    const std::string uuid = gpu.facts.get(fact::uuid).value_or("");
    const auto serial = parseUnsigned(uuid.starts_with("GPU-") ? uuid.substr(4) : uuid, 16);
    if (serial > 0U && partitionsOf(gpu) == 1)
        return {fmt::format("GPU-{:016x}", *serial), true, true};
    std::vector<int> ordinals = parseIndexList(gpu.facts.get(fact::rocrOrdinals).value_or(""));
    const bool certain = !ordinals.empty();
    if (!certain) {
        ordinals.resize(static_cast<std::size_t>(partitionsOf(gpu)));
        std::iota(ordinals.begin(), ordinals.end(), toolNumberOf(machine, gpu));
    }
    return {fmt::to_string(fmt::join(ordinals, ",")), false, certain};
}

} // namespace

int toolNumberOf(const Machine& machine, const Node& gpu)
{
    if (gpu.index)
        return *gpu.index;
    int number = 0;
    // Those without a number of their own have ids in the order of their addresses.
    for (const Node* other : machine.nodesOf(NodeKind::Gpu)) {
        if (other->vendor == gpu.vendor && other->id < gpu.id)
            number += partitionsOf(*other);
    }
    return number;
}

RuntimeName runtimeNameOf(const Machine& machine, const Node& gpu)
{
    if (gpu.vendor == GpuVendor::Amd)
        return rocmNameOf(machine, gpu);
    if (const std::string uuid = gpu.facts.get(fact::uuid).value_or(""); uuid.starts_with("GPU-"))
        return {uuid, true, true};
    return {std::to_string(toolNumberOf(machine, gpu)), false, gpu.index && !gpu.facts.holds(fact::numberAssumed)};
}

} // namespace lanemap
