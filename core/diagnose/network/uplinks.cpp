// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"
#include "model/text.h"

#include <fmt/format.h>

#include <set>

namespace lanemap::fabric {
namespace {

constexpr std::size_t mostShortSingly = 4;

struct Uplinked {
    const Switch* device = nullptr;
    std::map<const Switch*, std::size_t> uppers; ///< its cables to each switch of the next tier
    std::set<int> upPorts;
    std::set<int> usedPorts;
    std::size_t downlinks = 0;
};
using Twins = std::vector<const Uplinked*>;

std::vector<Uplinked> uplinksOfSwitches(const NetworkInquiry& inquiry)
{
    std::vector<Uplinked> all;
    for (const Switch& device : inquiry.network.switches) {
        if (device.kind != SwitchKind::InfiniBand || device.tier == 0 || !device.everyCable)
            continue;
        Uplinked entry{&device};
        for (const std::size_t at : inquiry.cablesOf(device.id)) {
            const Cable& cable = inquiry.network.cables[at];
            if (!cable.a.known() || !cable.b.known())
                continue;
            const bool lower = cable.a.switchId == device.id;
            const int port = (lower ? cable.a : cable.b).port.value_or(0);
            entry.usedPorts.insert(port);
            if (!lower)
                ++entry.downlinks;
            else if (const Switch& upper = inquiry.switchOf(cable.b.switchId);
                     upper.tier == device.tier + 1 && entry.upPorts.insert(port).second)
                ++entry.uppers[&upper];
        }
        if (!entry.uppers.empty())
            all.push_back(std::move(entry));
    }
    return all;
}

/// Switches are twins if they share an upper one, or a twin that does.
std::vector<Twins> twinsAmong(const std::vector<Uplinked>& all)
{
    std::map<const Switch*, Twins> below;
    for (const Uplinked& entry : all) {
        for (const auto& [upper, cables] : entry.uppers)
            below[upper].push_back(&entry);
    }
    std::vector<Twins> groups;
    std::set<const Uplinked*> grouped;
    for (const Uplinked& entry : all) {
        if (!grouped.insert(&entry).second)
            continue;
        Twins& group = groups.emplace_back(Twins{&entry});
        for (std::size_t next = 0; next < group.size(); ++next) {
            for (const auto& [upper, cables] : group[next]->uppers) {
                for (const Uplinked* twin : std::exchange(below[upper], {})) {
                    if (grouped.insert(twin).second)
                        group.push_back(twin);
                }
            }
        }
        std::ranges::sort(group);
    }
    return groups;
}

/// The highest figure that a quarter of the twins reach: cables get lost, but seldom added.
template <class Figure> std::size_t usualAmong(const Twins& twins, Figure figure)
{
    std::vector<std::size_t> figures;
    figures.reserve(twins.size());
    for (const Uplinked* twin : twins)
        figures.push_back(figure(*twin));
    std::ranges::sort(figures, std::greater());
    return figures[twins.size() < 3 ? 0 : std::max<std::size_t>(1, (twins.size() - 1) / 4)];
}

std::size_t cablesTo(const Uplinked& entry, const Switch* upper)
{
    const auto found = entry.uppers.find(upper);
    return found == entry.uppers.end() ? 0 : found->second;
}

/// How most twins are cabled.
struct Pattern {
    std::size_t uplinks = 0;
    std::size_t downlinks = 0;
    std::map<const Switch*, std::size_t> uppers;
    std::vector<int> upPorts;
};

Pattern patternOf(const Twins& twins)
{
    Pattern usual{usualAmong(twins, [](const Uplinked& twin) { return twin.upPorts.size(); }),
                  usualAmong(twins, [](const Uplinked& twin) { return twin.downlinks; })};
    std::map<int, std::size_t> portUses;
    for (const Uplinked* twin : twins) {
        for (const auto& [upper, cables] : twin->uppers) {
            if (!usual.uppers.contains(upper))
                usual.uppers[upper]
                    = usualAmong(twins, [at = upper](const Uplinked& one) { return cablesTo(one, at); });
        }
        for (const int port : twin->upPorts)
            ++portUses[port];
    }
    for (const auto& [port, uses] : portUses) {
        if (2 * uses >= twins.size())
            usual.upPorts.push_back(port);
    }
    return usual;
}

struct ShortSwitch {
    const Uplinked* entry = nullptr;
    std::size_t missing = 0;
    std::vector<const Switch*> uppers; ///< to which cables are missing, where its twins tell
    std::vector<int> ports;            ///< that are empty, where its twins tell
};

ShortSwitch shortageOf(const Uplinked& entry, const Pattern& usual)
{
    ShortSwitch lack{&entry, usual.uplinks - entry.upPorts.size()};
    std::size_t explained = 0;
    for (const auto& [upper, cables] : usual.uppers) {
        if (const std::size_t own = cablesTo(entry, upper); own < cables) {
            lack.uppers.push_back(upper);
            explained += cables - own;
        }
    }
    std::ranges::copy_if(usual.upPorts, std::back_inserter(lack.ports),
                         [&](int port) { return !entry.usedPorts.contains(port); });
    if (explained != lack.missing)
        lack.uppers.clear();
    if (lack.ports.size() != lack.missing)
        lack.ports.clear();
    return lack;
}

/// A leaf for a few storage or management hosts gets fewer cables, but as many to each spine.
bool isThinOnPurpose(const Uplinked& entry, const Pattern& usual)
{
    const std::size_t each = entry.uppers.begin()->second;
    return 2 * entry.downlinks <= usual.downlinks && 2 * entry.upPorts.size() <= usual.uplinks
        && entry.upPorts.size() >= std::min<std::size_t>(2, entry.downlinks)
        && std::ranges::all_of(entry.uppers, [&](const auto& upper) { return upper.second == each; });
}

std::string switchInWords(const Switch& device, bool withGuid)
{
    return withGuid ? endAddress({.switchId = device.id, .name = device.name, .guid = device.guid}) : device.name;
}

/// "port 7, to spine1", or as much of that as its twins tell.
std::string gapInWords(const ShortSwitch& lack, bool withGuids)
{
    constexpr std::size_t mostNamed = 4;
    std::vector<std::string> parts;
    if (!lack.ports.empty())
        parts.push_back(fmt::format("at {} {}", byNumber(lack.ports, "port", "ports"), formatIndexList(lack.ports)));
    if (!lack.uppers.empty() && lack.uppers.size() <= mostNamed) {
        std::vector<std::string> names;
        names.reserve(lack.uppers.size());
        for (const Switch* upper : lack.uppers)
            names.push_back(switchInWords(*upper, withGuids));
        parts.push_back("to " + joinProse(names));
    }
    return parts.empty() ? std::string() : ' ' + join(parts, " ");
}

void reportShort(NetworkInquiry& inquiry, std::span<const ShortSwitch> lacks, const Twins& twins, const Pattern& usual)
{
    constexpr std::size_t mostListed = 16;
    const ShortSwitch& first = lacks.front();
    std::size_t missing = 0;
    for (const ShortSwitch& lack : lacks)
        missing += lack.missing;
    const std::string summary = lacks.size() == 1
        ? fmt::format("{} lacks {}{}: it has {}, where its {} {}.", first.entry->device->name,
                      first.missing == 1 ? "an uplink" : countOf(first.missing, "uplink"), gapInWords(first, false),
                      first.entry->upPorts.size(), twins.size() == 2 ? "twin has" : "twins have", usual.uplinks)
        : fmt::format("{} of {} {} have fewer than the usual {} uplinks: {} are missing in all.", lacks.size(),
                      twins.size(), first.entry->device->tier == 1 ? "leaves" : "spines", usual.uplinks,
                      countOf(missing, "cable"));
    Finding& finding = inquiry.report(Rule::UplinkMissing, Severity::Warning, summary);
    for (const ShortSwitch& lack : lacks) {
        const Switch& device = *lack.entry->device;
        finding.switches.push_back(device.id);
        if (finding.switches.size() > mostListed)
            continue;
        finding.evidence.push_back(fmt::format("{} lacks {}{}.", switchInWords(device, true),
                                               countOf(lack.missing, "cable"), gapInWords(lack, true)));
        if (!device.source.file.empty())
            finding.sources.push_back(device.source);
    }
    if (lacks.size() > mostListed)
        finding.evidence.push_back(fmt::format("And {} more.", lacks.size() - mostListed));
    finding.evidence.emplace_back("A dead cable reads as an empty port, so this is inferred from the twins' cabling.");
    finding.next = {"See whether a cable is in that port. If so, reseat it at both ends, or replace it."};
    if (first.entry->device->guid.known())
        finding.next.push_back(commandStep("sudo iblinkinfo --down -S " + toString(first.entry->device->guid)));
}

/// Where most twins have lost their cables to one upper switch, the few that kept theirs look as if they had spares.
/// Gives whether any twin has more uplinks than usual.
bool reportDesertedUppers(NetworkInquiry& inquiry, const Twins& twins, const Pattern& usual)
{
    for (const auto& [upper, cables] : usual.uppers) {
        if (cables > 0)
            continue;
        Twins kept = twins;
        std::erase_if(kept, [at = upper](const Uplinked* twin) { return cablesTo(*twin, at) == 0; });
        const auto isOtherwiseUsual = [&, at = upper](const Uplinked* twin) {
            return twin->upPorts.size() == usual.uplinks + cablesTo(*twin, at) && twin->downlinks <= usual.downlinks;
        };
        if (!upper->everyCable || !std::ranges::all_of(kept, isOtherwiseUsual))
            continue;
        Finding& finding = inquiry.report(
            Rule::UplinkMissing, Severity::Warning,
            fmt::format("{} has cables to only {} of the {} {} that are otherwise cabled alike.", upper->name,
                        kept.size(), twins.size(), upper->tier == 2 ? "leaves" : "spines"));
        finding.switches = {upper->id};
        finding.evidence
            = {fmt::format("{} still reaches {}.", switchInWords(*upper, true), kept.front()->device->name),
               "A dead cable reads as an empty port, so this is inferred from the twins' cabling."};
        finding.next = {"See whether cables are in its other ports. If so, the switch itself may have failed."};
    }
    return std::ranges::any_of(twins, [&](const Uplinked* twin) { return twin->upPorts.size() > usual.uplinks; });
}

} // namespace

void judgeUplinks(NetworkInquiry& inquiry, AllReadings)
{
    const std::vector<Uplinked> all = uplinksOfSwitches(inquiry);
    bool compared = false;
    bool uneven = false;
    for (const Twins& twins : twinsAmong(all)) {
        compared = compared || twins.size() > 1;
        const Pattern usual = patternOf(twins);
        uneven = reportDesertedUppers(inquiry, twins, usual) || uneven;
        std::vector<ShortSwitch> lacks;
        for (const Uplinked* twin : twins) {
            if (twin->upPorts.size() >= usual.uplinks)
                continue;
            if (!isThinOnPurpose(*twin, usual)) {
                lacks.push_back(shortageOf(*twin, usual));
                continue;
            }
            inquiry
                .report(Rule::UplinkMissing, Severity::Note,
                        fmt::format("{} has {} where its twins have {}, but it serves fewer ports too.",
                                    twin->device->name, countOf(twin->upPorts.size(), "uplink"), usual.uplinks))
                .switches = {twin->device->id};
            uneven = true;
        }
        if (lacks.size() > mostShortSingly) {
            reportShort(inquiry, lacks, twins, usual);
            continue;
        }
        for (const ShortSwitch& lack : lacks)
            reportShort(inquiry, std::span(&lack, 1), twins, usual);
    }
    if (uneven)
        inquiry.caveats.emplace_back("twin switches differ in their uplinks");
    else if (compared)
        inquiry.grounds.emplace_back("no switch lacks an uplink that its twins have");
}

} // namespace lanemap::fabric
