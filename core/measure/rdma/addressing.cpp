// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/addressing.h"

#include "discover/sysfs.h"
#include "model/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lanemap {
namespace {

/// Worst first.
enum class AddressKind { Ipv4LinkLocal, Ipv6LinkLocal, Ipv6, Ipv4 };

AddressKind addressKind(const Gid& gid)
{
    constexpr std::array<std::uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    if (std::equal(mapped.begin(), mapped.end(), gid.bytes.begin()))
        return gid.bytes[12] == 169 && gid.bytes[13] == 254 ? AddressKind::Ipv4LinkLocal : AddressKind::Ipv4;
    return gid.bytes[0] == 0xfe && (gid.bytes[1] & 0xc0) == 0x80 ? AddressKind::Ipv6LinkLocal : AddressKind::Ipv6;
}

std::ptrdiff_t sharedPrefix(const Gid& first, const Gid& second)
{
    return std::ranges::mismatch(first.bytes, second.bytes).in1 - first.bytes.begin();
}

Gid gidAt(const EndCard& card, int index)
{
    const auto found = std::ranges::find(card.gids, index, &Gid::index);
    if (found != card.gids.end())
        return *found;
    std::vector<int> indices;
    for (const Gid& gid : card.gids)
        indices.push_back(gid.index);
    throw RdmaError(Trouble::Setup,
                    fmt::format("a port has no GID at index {}; it has {}", index,
                                indices.empty() ? "none" : formatIndexList(indices)));
}

std::pair<Gid, Gid> bestRoceGids(const EndCard& own, const EndCard& peer)
{
    std::vector<std::pair<Gid, Gid>> candidates;
    for (const Gid& ours : own.gids) {
        for (const Gid& theirs : peer.gids) {
            if (ours.roceVersion == theirs.roceVersion && addressKind(ours) == addressKind(theirs))
                candidates.emplace_back(ours, theirs);
        }
    }
    if (candidates.empty())
        throw RdmaError(Trouble::Unreachable, "the ports have no address of the same kind");
    return std::ranges::max(candidates, {}, [](const auto& pair) {
        const auto& [ours, theirs] = pair;
        // A library that gives no versions lists each address twice, v2 after v1.
        const int order = ours.roceVersion == 0 ? ours.index + theirs.index : 0;
        return std::tuple(ours.roceVersion, addressKind(ours), sharedPrefix(ours, theirs), order);
    });
}

/// Two ports may talk within a partition if at least one of them is a full member.
bool mayTalk(std::uint16_t first, std::uint16_t second)
{
    constexpr unsigned fullMember = 0x8000;
    return (first & ~fullMember) != 0 && ((first ^ second) & ~fullMember) == 0 && ((first | second) & fullMember) != 0;
}

/// Its index in each port's table.
std::pair<int, int> choosePartition(const EndCard& own, const EndCard& peer, std::optional<int> wanted)
{
    const auto& ours = own.partitionKeys;
    const auto& theirs = peer.partitionKeys;
    if (ours.empty() || theirs.empty())
        return {wanted.value_or(0), wanted.value_or(0)};
    if (wanted) {
        const auto index = static_cast<std::size_t>(*wanted);
        if (index >= std::min(ours.size(), theirs.size()) || ours[index] == 0 || theirs[index] == 0)
            throw RdmaError(Trouble::Setup, fmt::format("a port has no P_Key at index {}", index));
        if (mayTalk(ours[index], theirs[index]))
            return {*wanted, *wanted};
        throw RdmaError(Trouble::Unreachable,
                        fmt::format("their P_Keys at index {}, {:#06x} and {:#06x}, do not let them talk", index,
                                    ours[index], theirs[index]));
    }
    for (auto key = ours.begin(); key != ours.end(); ++key) {
        const auto match = std::ranges::find_if(theirs, [&](std::uint16_t other) { return mayTalk(*key, other); });
        if (match != theirs.end())
            return {static_cast<int>(key - ours.begin()), static_cast<int>(match - theirs.begin())};
    }
    throw RdmaError(Trouble::Unreachable, "the ports share no partition in which either is a full member");
}

/// NCCL reads numbers as C does, and takes a negative one for none.
std::optional<int> ncclSetting(const char* name, std::string_view siteFile, unsigned most)
{
    auto text = environmentValue(name);
    for (const std::string_view line : split(siteFile, '\n')) {
        if (const auto sides = split(line, '='); !text && sides.size() == 2 && sides.front() == name)
            text = trim(sides.back());
    }
    const auto value = text ? parseUnsigned(*text, text->starts_with("0x") ? 16 : 10) : std::nullopt;
    return value && *value <= most ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

} // namespace

RdmaOptions withJobSettings(RdmaOptions options)
{
    const std::string siteFile = attribute(liveRoot() / "etc/nccl.conf");
    if (!options.partitionIndex)
        options.partitionIndex = ncclSetting("NCCL_IB_PKEY", siteFile, 0xffff);
    if (!options.trafficClass)
        options.trafficClass = ncclSetting("NCCL_IB_TC", siteFile, 0xff);
    if (!options.serviceLevel)
        options.serviceLevel = ncclSetting("NCCL_IB_SL", siteFile, 0xf);
    return options;
}

FabricPath choosePath(const EndCard& own, const EndCard& peer, const RdmaOptions& options)
{
    if (own.ethernet != peer.ethernet)
        throw RdmaError(Trouble::Unreachable, "one port is InfiniBand and the other Ethernet");

    const int largest = std::min(own.mtu, peer.mtu);
    FabricPath path{.mtu = options.mtu.value_or(largest),
                    .trafficClass = options.trafficClass.value_or(0),
                    .serviceLevel = options.serviceLevel.value_or(0)};
    if (path.mtu < 256 || path.mtu > largest || !std::has_single_bit(static_cast<unsigned>(path.mtu))) {
        throw RdmaError(Trouble::Setup,
                        fmt::format("an MTU of {} does not fit: these ports take a power of two from "
                                    "256 to {}",
                                    path.mtu, largest));
    }

    if (!own.ethernet)
        std::tie(path.ownKeyIndex, path.peerKeyIndex) = choosePartition(own, peer, options.partitionIndex);
    path.global = own.ethernet || own.needsGlobalRoute || peer.needsGlobalRoute || options.gidIndex;
    if (own.ethernet && !options.gidIndex) {
        std::tie(path.own, path.peer) = bestRoceGids(own, peer);
        return path;
    }
    path.own = gidAt(own, options.gidIndex.value_or(0));
    path.peer = gidAt(peer, options.gidIndex.value_or(0));
    // In another subnet the peer's LID would be some stranger's.
    if (!options.gidIndex && sharedPrefix(path.own, path.peer) < 8)
        throw RdmaError(Trouble::Unreachable, "the ports are in different InfiniBand subnets");
    return path;
}

} // namespace lanemap
