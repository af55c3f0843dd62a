// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/fabric_rules.h"
#include "hardware/fabric_chips.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::fabric {

std::string cableInWords(const Cable& cable)
{
    if (cable.a.known() && cable.b.known())
        return fmt::format("the cable between {} and {}", endTitle(cable.a), endTitle(cable.b));
    const CableEnd& end = cable.a.known() ? cable.a : cable.b;
    return fmt::format("{} cable at {}", end.port ? "the" : "a", endTitle(end));
}

std::string cablesInWords(const std::vector<const Cable*>& cables)
{
    const Cable& first = *cables.front();
    if (cables.size() == 1)
        return cableInWords(first);
    const std::string count = countOf(cables.size(), "cable");
    const auto leavesHost = [&](const Cable* cable) { return cable->a.machine == first.a.machine; };
    if (!first.a.machine.empty() && std::ranges::all_of(cables, leavesHost))
        return fmt::format("{} of {}", count, first.a.machine);
    for (const CableEnd* end : {&first.a, &first.b}) {
        const auto meets = [&](const Cable* cable) {
            return cable->a.switchId == end->switchId || cable->b.switchId == end->switchId;
        };
        if (end->isSwitch() && std::ranges::all_of(cables, meets))
            return fmt::format("{} at {}", count, end->name);
    }
    return count;
}

std::string cableCommand(const NetworkInquiry& inquiry, const Cable& cable)
{
    // mlxlink knows NVIDIA's switches from EDR on.
    const auto mayAnswer = [&](const CableEnd& end) {
        const auto id = inquiry.switchOf(end.switchId).deviceId;
        const auto chip = id ? fabricChipOf(*id) : std::nullopt;
        return !id || (chip && chip->fastest >= LaneSpeed::Edr);
    };
    for (const CableEnd* end : {&cable.b, &cable.a}) {
        if (end->isSwitch() && end->lid && end->port && mayAnswer(*end))
            return commandStep(fmt::format("sudo mlxlink -d lid-{} -p {} -m -c", *end->lid, *end->port));
    }
    if (cable.b.guid.known())
        return commandStep("sudo iblinkinfo -S " + toString(cable.b.guid));
    return commandStep("sudo iblinkinfo");
}

std::string placeInWords(const Source& source)
{
    return source.file.empty() ? "the live fabric" : toString(source);
}

bool listsWholeFabric(const Network& network)
{
    return std::ranges::any_of(network.sweeps,
                               [](const FabricSweep& sweep) { return sweep.kind == SweepKind::Cables && sweep.whole; });
}

} // namespace lanemap::fabric
