// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/pci_census.h"

namespace lanemap {
namespace {

/// Far more than any machine has, and few enough to search in pairs.
constexpr std::size_t mostCensused = 4096;

} // namespace

void PciCensus::addFunction(PciAddress address, std::string_view line, const Source& source)
{
    constexpr std::string_view beforeClass = " class 0x";
    constexpr std::size_t idLength = std::string_view("10de:26b1").size();
    const std::size_t idEnd = line.find("] type ");
    const std::size_t classStart = line.find(beforeClass);
    if (idEnd == std::string_view::npos || idEnd < idLength || classStart == std::string_view::npos)
        return;
    const auto id = parsePciId(line.substr(idEnd - idLength, idLength));
    const std::string_view digits = line.substr(classStart + beforeClass.size(), 6);
    const auto classCode = digits.size() == 6 ? parseUnsigned(digits.substr(0, 4), 16) : std::nullopt;
    if (id && classCode && functions.size() < mostCensused)
        functions.try_emplace(address, AnnouncedFunction{*id, static_cast<std::uint16_t>(*classCode), {}, source});
}

void PciCensus::addBuses(PciAddress bridge, std::string_view range)
{
    const auto ends = split(range, '-');
    const auto first = parseUnsigned(ends.front(), 16);
    const auto last = parseUnsigned(ends.back(), 16);
    if (const auto found = functions.find(bridge);
        found != functions.end() && first && last && *first > bridge.bus && *first <= *last && *last <= 0xff)
        found->second.buses = {static_cast<int>(*first), static_cast<int>(*last)};
}

void PciCensus::addKind(PciAddress address, NodeKind kind)
{
    if (kinds.size() >= mostCensused)
        return;
    NodeKind& held = kinds.try_emplace(cardOf(address), kind).first->second;
    held = held == NodeKind::Device ? kind : held;
}

std::optional<NodeKind> PciCensus::kindAt(PciAddress address) const
{
    const auto found = kinds.find(cardOf(address));
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PciAddress> PciCensus::portAbove(PciAddress address) const
{
    for (const auto& [bridge, function] : functions) {
        if (bridge.domain == address.domain && function.buses && function.buses->first == address.bus)
            return bridge;
    }
    return std::nullopt;
}

bool PciCensus::leadsTo(PciAddress bridge, PciAddress address) const
{
    const auto found = functions.find(bridge);
    return found != functions.end() && found->second.buses && bridge.domain == address.domain
        && found->second.buses->first <= address.bus && address.bus <= found->second.buses->second;
}

} // namespace lanemap
