// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/network_map.h"

#include "report/diagram/canvas.h"
#include "report/diagram/signs.h"
#include "report/network/map_canvas.h"
#include "report/network/network_wording.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

constexpr std::size_t mostRoomyCallouts = 3;
constexpr std::size_t mostCalloutsUnfolded = 16;
constexpr std::size_t mostOtherAlarms = 6;
constexpr std::size_t mostLooseHostsUnfolded = 64;

double layOutNetworkTitle(MapCanvas& canvas, double top, double width)
{
    const NetworkOutline& outline = canvas.outline();
    const Snapshot& snapshot = outline.snapshot();
    const std::string name = fitText(networkTitle(outline.network()), width, 17, true);
    const Rect first{mapMargin, top, width, 22};
    const std::string word = upperCase(nameOf(snapshot.verdict));
    const Rect badge{mapMargin, first.bottom() + 6, textWidth(word, 11, true) + 14, 19};
    const bool unproven = isUnprovenNetworkOk(snapshot);
    Drawing drawing{textIn(first, name, 17, TextAlign::Left, Ink::Text, true),
                    textIn(first,
                           fitText(join(inventoryOf(outline), " · "), width - textWidth(name, 17, true) - 14, 11), 11,
                           TextAlign::Right, Ink::MutedText),
                    RectShape{badge, 4, unproven ? Ink::MutedText : verdictInk(snapshot.verdict)},
                    textIn(badge, word, 11, TextAlign::Centre, Ink::Background, true)};
    Rect line{badge.right() + 8, badge.y, width - badge.width - 8, badge.height};
    for (std::string& words : wrapText(snapshot.headline, line.width, 12)) {
        drawing.emplace_back(textIn(line, std::move(words), 12, TextAlign::Left));
        line.y += 16;
    }
    const double bottom = std::max(line.y + 3, badge.bottom());
    canvas.add(MapPartKind::Backdrop, {mapMargin, top, width, bottom - top}, name).drawing = std::move(drawing);
    return bottom + mapGap + 2;
}

std::vector<Callout> calloutsOf(const NetworkOutline& outline)
{
    std::vector<Callout> callouts;
    for (const Cable* cable : outline.troubled()) {
        const auto goesWith = [&](const Cable& first) {
            const bool sameTray
                = first.kind == LinkKind::NvLink && cable->kind == first.kind && cable->a.machine == first.a.machine;
            return outline.alarmAbout(*cable) == outline.alarmAbout(first)
                && (sameTray || (outline.isOneOfManySuspects(first) && outline.isOneOfManySuspects(*cable)));
        };
        if (!callouts.empty() && goesWith(*callouts.back().cable))
            ++callouts.back().others;
        else
            callouts.push_back({cable});
    }
    return callouts;
}

double layOutTrouble(MapCanvas& canvas, double top, double width)
{
    const std::vector<Callout> callouts = calloutsOf(canvas.outline());
    const std::span<const Callout> cables = callouts;
    const std::span<const Finding* const> alarms = canvas.outline().otherAlarms();
    if (cables.empty() && alarms.empty())
        return top;
    // An export has no inspector to give the GUIDs.
    const bool roomy
        = cables.size() + alarms.size() <= (canvas.options().title ? mostCalloutsUnfolded : mostRoomyCallouts);
    const auto first = cables.first(std::min(cables.size(), mostCalloutsUnfolded));
    double y = canvas.addCallouts(first, roomy, {mapMargin, top}, width);
    if (const auto rest = cables.subspan(first.size()); !rest.empty()) {
        CableTally tally;
        for (const Callout& callout : rest)
            tally.add(*callout.cable);
        const bool open = canvas.isOpen("trouble", false);
        canvas
            .addFold({mapMargin, y, width, mapLine}, "trouble", open, largeCountOf(rest.size(), "more cable"),
                     {standingsText(tally)})
            .emphasis = canvas.outline().emphasisOf(*rest.front().cable);
        y = canvas.addCallouts(open ? rest : rest.first(0), false, {mapMargin, y + mapLine}, width);
    }
    y = canvas.addAlarms(alarms.first(std::min(alarms.size(), mostOtherAlarms)), roomy, {mapMargin, y}, width);
    if (const auto rest = alarms.subspan(std::min(alarms.size(), mostOtherAlarms)); !rest.empty()) {
        const bool open = canvas.isOpen("alarms", false);
        canvas.addFold({mapMargin, y, width, mapLine}, "alarms", open, largeCountOf(rest.size(), "more finding"), {});
        y = canvas.addAlarms(open ? rest : rest.first(0), false, {mapMargin, y + mapLine}, width);
    }
    return y + mapGap - 4;
}

double layOutLooseCables(MapCanvas& canvas, double top, double width)
{
    const NetworkOutline& outline = canvas.outline();
    const std::vector<const Cable*>& cables = outline.looseCables();
    const bool open = canvas.isOpen("loose-cables", cables.size() <= mostCalloutsUnfolded);
    CableTally tally;
    std::vector<Callout> listed;
    std::vector<Standing> folded;
    for (const Cable* cable : cables) {
        if (outline.emphasisOf(*cable) != Emphasis::None)
            continue;
        tally.add(*cable);
        if (open || canvas.isAskedFor(*cable))
            listed.push_back({cable});
        else
            folded.push_back(cable->evidence.standing);
    }
    if (tally.total() == 0)
        return top;
    const std::size_t card = canvas.startCard({mapMargin, top}, width);
    const Rect line{mapMargin + mapPadding, top + 4, width - 2 * mapPadding, mapLine};
    canvas.addFold(line, "loose-cables", open, "At no known switch", {tallyText(tally)});
    const double below = folded.empty() ? line.bottom() + 2 : canvas.addMosaic({folded});
    const double y = canvas.addCallouts(listed, false, {line.x, below}, line.width) + 4;
    canvas.endCard(card, y);
    return y + mapGap;
}

double layOutLooseHosts(MapCanvas& canvas, double top, double width)
{
    const std::vector<const OutlinedHost*>& hosts = canvas.outline().looseHosts();
    if (hosts.empty())
        return top;
    const std::size_t card = canvas.startCard({mapMargin, top}, width);
    const Rect line{mapMargin + mapPadding, top + 4, width - 2 * mapPadding, mapLine};
    const bool open = canvas.isOpen("loose-hosts", hosts.size() <= mostLooseHostsUnfolded);
    canvas.addFold(line, "loose-hosts", open, largeCountOf(hosts.size(), "host"), {"at no known leaf or rack"});
    const double y = canvas.addHosts(hosts, open, {line.x, line.bottom() + 2}, line.width) + 4;
    canvas.endCard(card, y);
    return y + mapGap;
}

/// Only what the map uses.
double layOutNetworkLegend(MapCanvas& canvas, double top, double width)
{
    const NetworkOutline& outline = canvas.outline();
    const bool cells = outline.racks().empty() || !outline.groups().empty();
    Drawing drawing;
    Rect at{mapMargin, top, 0, 16};
    const auto write = [&](const std::string& text, double lead) {
        const double needed = lead + textWidth(text, smallestText);
        if (at.x > mapMargin && at.x + needed > mapMargin + width)
            at = {mapMargin, at.bottom(), 0, at.height};
        const Point start{at.x, at.centre().y};
        drawing.emplace_back(
            textIn({at.x + lead, at.y, 0, at.height}, text, smallestText, TextAlign::Left, Ink::MutedText));
        at.x += needed + 16;
        return start;
    };
    for (const Standing standing : standingsByTrust()) {
        if (outline.tally().count(standing) == 0)
            continue;
        const auto blamed = std::ranges::find(outline.troubled(), standing,
                                              [](const Cable* cable) { return cable->evidence.standing; });
        const Emphasis emphasis = blamed == outline.troubled().end() ? Emphasis::None : outline.emphasisOf(**blamed);
        const Point start = write(standingTitle(standing)
                                      + (standing == Standing::ReadsWell    ? ", not proven"
                                             : standing == Standing::Proven ? " by traffic"
                                                                            : ""),
                                  14);
        if (cells)
            drawCell(drawing, {start.x + 1, start.y - 5, 8, 10}, standing, emphasis);
        else
            drawStandingSign(drawing, standing, {start.x + 5, start.y}, 10, inkOf(emphasis, inkOf(standing)),
                             Ink::Background);
    }
    const auto anyGroup = [&](auto holds) { return std::ranges::any_of(outline.groups(), holds); };
    if (anyGroup([](const LeafGroup& group) { return group.railed; }))
        write("a row is a leaf and its rail, a column a host, a cell their cable", 0);
    else if (!outline.groups().empty())
        write("a cell is a cable to a host", 0);
    if (anyGroup([](const LeafGroup& group) { return group.uplinks.total() > 0; }))
        write("↑ uplinks", 0);
    if (outline.mostNvLinks() > 0)
        write("× counts a GPU's NVLinks that are up", 0);
    if (canvas.hasMosaic())
        write("a small square is folded away, and has no finding", 0);
    if (outline.network().origin == MachineOrigin::Simulated)
        write("simulated", 0);
    canvas.add(MapPartKind::Backdrop, {mapMargin, top, width, at.bottom() - top}).drawing = std::move(drawing);
    return at.bottom();
}

} // namespace

bool MapPart::isAmong(const NetworkItems& items) const
{
    const auto isIn = [](const auto& list, const auto& id) { return std::ranges::find(list, id) != list.end(); };
    return (kind == MapPartKind::Cable && isIn(items.cables, cable))
        || (kind == MapPartKind::Switch && isIn(items.switches, switchId))
        || (kind == MapPartKind::Host && isIn(items.hosts, host));
}

NetworkMap layOutNetwork(const NetworkOutline& outline, const NetworkMapOptions& options)
{
    // One card would only be stretched by more room.
    const bool small = outline.groups().size() + outline.racks().size() < 2 && outline.switches().size() <= 16;
    const double room = std::min(options.width - 2 * mapMargin, small ? 780.0 : 1800.0);
    const double width = std::floor(std::max({room, 520.0, leastWidthOfSwitches(outline)}));
    MapCanvas canvas(outline, options);
    double y = options.title ? layOutNetworkTitle(canvas, mapMargin, width) : mapMargin;
    for (const auto layOut :
         {layOutTrouble, layOutRacks, layOutSwitches, layOutLooseCables, layOutLooseHosts, layOutNetworkLegend})
        y = layOut(canvas, y, width);
    return {{0, 0, width + 2 * mapMargin, std::ceil(y + mapMargin)}, std::move(canvas.parts())};
}

} // namespace lanemap
