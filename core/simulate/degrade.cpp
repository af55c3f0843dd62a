// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/error.h"
#include "model/fact_keys.h"
#include "simulate/examples.h"
#include "simulate/fabric.h"

#include <fmt/format.h>

#include <bit>

namespace lanemap {
namespace {

bool isBundle(const Link& link)
{
    return (link.kind == LinkKind::NvLink || link.kind == LinkKind::Xgmi) && link.count;
}

std::optional<int> numberAfter(std::string_view prefix, std::string_view text)
{
    return text.starts_with(prefix) ? parseInt(text.substr(prefix.size())) : std::nullopt;
}

bool retrain(Link& link, std::string_view how)
{
    const PcieMode most = lesserOf(link.maxA, link.maxB);
    if (link.kind != LinkKind::Pcie || !most.known())
        return false;
    const int width = numberAfter("x", how).value_or(0);
    const int generation = numberAfter("gen", how).value_or(0);
    if (width > 0 && width <= most.width && std::has_single_bit(static_cast<unsigned>(width)))
        link.mode.width = width;
    else if (generation > 0 && generation <= most.generation)
        link.mode.generation = generation;
    else
        return false;
    return true;
}

bool setLinksUp(Machine& machine, Link& link, int designed, std::string_view how)
{
    const int count = how == "down" ? 0 : parseInt(how).value_or(-1);
    if (!isBundle(link) || count < 0 || count > designed)
        return false;
    for (const NodeId& end : {link.a, link.b}) {
        Facts& facts = machine.findNode(end)->facts;
        if (const auto active = facts.get(fact::nvlinksActive))
            facts.set(fact::nvlinksActive, *active + count - *link.count, link.source);
    }
    link.count = count;
    return true;
}

} // namespace

const Link& resolveLink(const Machine& machine, std::string_view text)
{
    const std::string wanted = toLower(trim(text));
    if (const Link* link = machine.findLink(LinkId(wanted)))
        return *link;
    for (const Link& link : machine.links()) {
        if (wanted == link.a.text() + '-' + link.b.text() || wanted == link.b.text() + '-' + link.a.text())
            return link;
    }
    if (const Link* link = machine.uplink(NodeId(wanted)))
        return *link;
    throw Error(fmt::format("this machine has no link '{}': name its ends, as in gpu0-gpu1, or the device below it, "
                            "as in switch1",
                            text));
}

void degradeLink(Simulation& simulation, const LinkId& link, std::string_view how)
{
    Machine& machine = simulation.snapshot.machine;
    if (!simulation.intact)
        simulation.intact = machine;
    const Link& designed = simulation.intact->link(link);
    const std::string way = toLower(trim(how));
    if (const auto share = parseShare(way)) {
        simulation.linkHealth[link] = *share;
        return;
    }
    Link& changed = *machine.findLink(link);
    if (!retrain(changed, way) && !setLinksUp(machine, changed, designed.count.value_or(0), way)) {
        throw Error(fmt::format("cannot degrade {} ({}) to '{}': try {}", link.text(), linkLabel(designed), how,
                                joinProse(degradationsOf(designed), "or")));
    }
}

std::vector<std::string> degradationsOf(const Link& link)
{
    std::vector<std::string> ways;
    if (link.kind == LinkKind::Pcie && link.mode.known()) {
        for (int width = *link.mode.width / 2; width >= 4; width /= 2)
            ways.push_back(fmt::format("x{}", width));
        if (link.mode.generation > 1)
            ways.push_back(fmt::format("gen{}", *link.mode.generation - 1));
    }
    if (isBundle(link) && link.count > 1)
        ways.push_back(std::to_string(*link.count / 2));
    if (isBundle(link) && link.count > 0)
        ways.emplace_back("down");
    ways.insert(ways.end(), {"75%", "50%"});
    return ways;
}

} // namespace lanemap
