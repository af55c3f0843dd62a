// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/network/map_canvas.h"
#include "report/network/network_wording.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

// A band for each tier, and below them a card for each group of leaves. The cards stand in columns, and the uplinks of
// a column run as one trunk in the gutter to its left.
namespace lanemap {
namespace {

constexpr std::size_t mostLeavesUnfolded = 40;
constexpr std::size_t mostSwitchesUnfolded = 24;
constexpr std::size_t mostHostsUnfolded = 32;
constexpr std::size_t lanesForFaults = 3;
constexpr double gutter = 26;
constexpr double channel = 26; ///< below a band
constexpr double leastCellPitch = 6;
constexpr double widestCellPitch = 34;

/// The same for all cards, so that they line up.
struct CardColumns {
    double leaf = 60;
    double rail = 0;
    std::size_t cells = 1;

    double beforeCells() const { return leaf + rail + 8; }
    double leastWidth() const
    {
        return std::max(2 * mapPadding + beforeCells() + leastCellPitch * static_cast<double>(cells), 240.0);
    }
};

CardColumns cardColumnsOf(const NetworkOutline& outline)
{
    CardColumns columns;
    for (const LeafGroup& group : outline.groups()) {
        columns.cells = std::max(columns.cells, group.columns);
        for (const LeafRow& row : group.rows) {
            columns.leaf = std::max(columns.leaf, MapCanvas::widthOf(*row.leaf));
            columns.rail = std::clamp(std::ceil(textWidth(row.rail, smallestText)), columns.rail, 70.0);
        }
    }
    return columns;
}

/// What names such as gpu-01-ib and gpu-17-ib have in common.
struct SharedName {
    std::string_view start;
    std::string_view end;

    std::string pattern() const { return fmt::format("{}…{}", start, end); }
    std::string_view ownPartOf(std::string_view name) const
    {
        return name.substr(start.size(), name.size() - start.size() - end.size());
    }
};

/// Nothing unless what is left of every name is a number that fits the room. It keeps as many digits as fit.
std::optional<SharedName> sharedNameOf(const std::vector<const OutlinedHost*>& hosts, double room)
{
    constexpr std::string_view digits = "0123456789";
    const std::string_view first = hosts.front()->name;
    std::size_t alike = first.size();
    for (const OutlinedHost* host : hosts)
        alike = std::min(alike, static_cast<std::size_t>(std::ranges::mismatch(first, host->name).in1 - first.begin()));
    const std::string_view end = first.substr(std::min(first.find_first_not_of(digits, alike), first.size()));
    for (std::size_t length = first.substr(0, alike).find_last_not_of(digits) + 1; length <= alike; ++length) {
        const SharedName shared{first.substr(0, length), end};
        const auto suits = [&](const OutlinedHost* host) {
            if (host->name.size() <= length + end.size() || !host->name.ends_with(end))
                return false;
            const std::string_view number = shared.ownPartOf(host->name);
            return number.find_first_not_of(digits) == number.npos && textWidth(number, smallestText, true) <= room;
        };
        if (std::ranges::all_of(hosts, suits))
            return shared;
    }
    return std::nullopt;
}

class SwitchLayout {
public:
    SwitchLayout(MapCanvas& canvas, double width)
        : m_canvas(canvas), m_outline(canvas.outline()), m_width(width), m_columns(cardColumnsOf(m_outline))
    {
        const auto& groups = m_outline.groups();
        m_gutter = std::ranges::any_of(groups, [](const LeafGroup& group) { return group.uplinks.total() > 0; })
            ? gutter
            : 0;
    }

    double layOut(double top)
    {
        const SwitchTier* unplaced = nullptr;
        for (const SwitchTier& tier : m_outline.tiers()) {
            if (tier.level == 0)
                unplaced = &tier;
            else
                top = layOutTier(tier, top) + channel;
        }
        top = layOutGroups(top);
        if (unplaced)
            top = layOutTier(*unplaced, top) + mapGap;
        for (const Cable* cable : m_outline.troubled()) {
            if (!m_outline.isOneOfManySuspects(*cable))
                routeFault(*cable);
        }
        return top;
    }

private:
    struct Trunk {
        CableTally tally;
        double bottom = 0;
        std::size_t faults = 0;
    };

    double layOutTier(const SwitchTier& tier, double top)
    {
        const std::size_t card = m_canvas.startCard({mapMargin, top}, m_width);
        const Rect line{mapMargin + mapPadding, top + 4, m_width - 2 * mapPadding, mapLine};
        const std::string fold = fmt::format("tier:{}", tier.level);
        const bool open = m_canvas.isOpen(fold, tier.switches.size() <= mostSwitchesUnfolded);
        const std::string tally = tallyText(tier.tally);
        m_canvas.addFold(line, fold, open, countOfTier(tier.switches.size(), tier.level),
                         {tier.level == 0 ? "with no known host below; " + tally : tally, tally});
        std::vector<const OutlinedSwitch*> listed;
        std::vector<Standing> folded;
        double widest = 70;
        for (const OutlinedSwitch* entry : tier.switches) {
            widest = std::max(widest, MapCanvas::widthOf(*entry));
            if (open || m_canvas.standsOut(*entry))
                listed.push_back(entry);
            else
                folded.push_back(entry->tally.least());
        }
        double y = folded.empty() ? line.bottom() + 2 : m_canvas.addMosaic({folded}) + 2;
        // A few switches spread out along the band.
        const double spread
            = std::min((line.width + 6) / static_cast<double>(std::max<std::size_t>(listed.size(), 1)) - 7, 320.0);
        const MapGrid grid{line.x, y, line.width, {std::max(widest, open ? spread : 0), 22}, 6};
        for (std::size_t index = 0; index < listed.size(); ++index)
            m_canvas.addSwitch(*listed[index], grid.cell(index));
        y = grid.bottom(listed.size());
        for (const OutlinedSwitch* entry : listed)
            y = m_canvas.addPorts(*entry, {}, {line.x, y}, line.width);
        m_canvas.endCard(card, y + 2);
        if (tier.uplinks.total() > 0)
            m_canvas.addBundle(tier.uplinks, {{mapMargin + m_width / 2, top - channel}, {mapMargin + m_width / 2, top}},
                               9);
        m_bands[tier.level] = m_canvas.parts()[card].rect;
        return y + 2;
    }

    bool standsOut(const LeafGroup& group) const
    {
        return std::ranges::any_of(group.rows, [&](const LeafRow& row) { return m_canvas.standsOut(*row.leaf); })
            || std::ranges::any_of(group.hosts, [&](const OutlinedHost* host) { return m_canvas.standsOut(*host); });
    }

    double layOutGroups(double top)
    {
        std::vector<const LeafGroup*> cards;
        std::vector<const LeafGroup*> quiet;
        const std::size_t leaves = m_outline.leafCount();
        for (const LeafGroup& group : m_outline.groups())
            (leaves <= mostLeavesUnfolded || standsOut(group) ? cards : quiet).push_back(&group);
        const bool open = !quiet.empty() && m_canvas.isOpen("leaves", false);

        // The first column's gutter takes the place of a gap.
        const double before = std::max(m_gutter, mapGap);
        const double left = mapMargin + m_gutter;
        const double room = m_width - m_gutter + before;
        std::size_t across
            = std::max<std::size_t>(static_cast<std::size_t>(room / (m_columns.leastWidth() + before)), 1);
        across = std::min(across,
                          std::max<std::size_t>(cards.size()
                                                    + (open                ? quiet.size()
                                                           : quiet.empty() ? 0
                                                                           : 1),
                                                1));
        const double pitch = std::floor(room / static_cast<double>(across));
        double y = top;
        double bottom = top - mapGap;
        std::size_t column = 0;
        const auto corner = [&] { return Point{left + pitch * static_cast<double>(column), y}; };
        const auto advance = [&](double lowerEdge, std::size_t columns) {
            bottom = std::max(bottom, lowerEdge);
            column = (column + columns) % across;
            y = column == 0 ? bottom + mapGap : y;
        };
        for (const LeafGroup* group : cards)
            advance(layOutCard(*group, corner(), pitch - before), 1);
        if (!quiet.empty()) {
            const std::size_t rest = across - column;
            advance(layOutFoldedGroups(quiet, open, corner(), pitch * static_cast<double>(rest) - before), rest);
        }
        for (const LeafGroup* group : open ? quiet : std::vector<const LeafGroup*>())
            advance(layOutCard(*group, corner(), pitch - before), 1);
        for (const auto& [x, trunk] : m_trunks)
            m_canvas.addBundle(trunk.tally, {{x, top - channel}, {x, trunk.bottom + 2}}, 5);
        return bottom + mapGap;
    }

    void hangFromTrunk(const CableTally& uplinks, double cardLeft, Point from)
    {
        if (uplinks.total() == 0)
            return;
        Trunk& trunk = m_trunks[trunkBeside(cardLeft)];
        trunk.tally.add(uplinks);
        trunk.bottom = from.y;
        m_canvas.addBundle(uplinks, {{trunkBeside(cardLeft), from.y}, from}, 2);
    }

    static double trunkBeside(double cardLeft) { return cardLeft - 7; }

    double layOutFoldedGroups(const std::vector<const LeafGroup*>& groups, bool open, Point corner, double width)
    {
        CableTally tally;
        CableTally uplinks;
        std::set<const OutlinedHost*> hosts;
        std::vector<std::vector<Standing>> clumps;
        std::size_t leaves = 0;
        for (const LeafGroup* group : groups) {
            tally.add(group->tally);
            uplinks.add(group->uplinks);
            hosts.insert(group->hosts.begin(), group->hosts.end());
            leaves += group->rows.size();
            std::vector<Standing>& clump = clumps.emplace_back();
            for (const LeafRow& row : group->rows)
                clump.push_back(row.leaf->tally.least());
        }
        const std::size_t card = m_canvas.startCard(corner, width);
        const Rect line{corner.x + mapPadding, corner.y + 4, width - 2 * mapPadding, mapLine};
        m_canvas.addFold(
            line, "leaves", open, countOfTier(leaves, 1),
            {joinPresent({hosts.empty() ? "" : largeCountOf(hosts.size(), "host"), tallyText(tally)}, ", "),
             tallyText(tally), standingsText(tally)});
        const double bottom = (open ? line.bottom() : m_canvas.addMosaic(clumps)) + 4;
        m_canvas.endCard(card, bottom);
        if (!open)
            hangFromTrunk(uplinks, corner.x, {corner.x, line.centre().y});
        return bottom;
    }

    double layOutCard(const LeafGroup& group, Point corner, double width)
    {
        const std::size_t card = m_canvas.startCard(corner, width);
        Rect line{corner.x + mapPadding, corner.y + 4, width - 2 * mapPadding, mapLine};
        const std::string leaves
            = group.railed ? countOf(group.rows.size(), "rail") : countOfTier(group.rows.size(), 1);
        m_canvas.addHeading(
            line, groupTitle(group),
            {group.uplinks.total() > 0 ? leaves + ", " + tallyText(group.uplinks, "uplink") : leaves, leaves});
        const double pitch = std::min(
            std::floor((line.width - m_columns.beforeCells()) / static_cast<double>(m_columns.cells)), widestCellPitch);
        markTroubledColumns(group, {line.x + m_columns.beforeCells(), line.bottom(), pitch, 0});
        for (const LeafRow& row : group.rows) {
            line.y += mapLine;
            hangFromTrunk(row.leaf->uplinks, corner.x, {line.x, line.centre().y});
            layOutRow(row, line, pitch);
        }
        line.y += mapLine + 1;
        const bool numbered = numberColumns(group, line, pitch);
        line.y += numbered ? mapLine : 0;
        const std::string fold = "hosts:" + group.rows.front().leaf->self->id.text();
        const bool open = m_canvas.isOpen(fold, !numbered && m_outline.hosts().size() <= mostHostsUnfolded);
        const std::string hosts = largeCountOf(group.hosts.size(), "host");
        const std::string cables = tallyText(group.downlinks);
        std::vector<std::string> remarks{joinPresent({hostsText(group), cables}, ", "), cables,
                                         standingsText(group.downlinks)};
        if (group.hosts.empty()) {
            m_canvas.addHeading(line, {}, remarks);
        } else {
            remarks.insert(remarks.begin() + 1, {hosts + ", " + cables, hosts + ": " + standingsText(group.downlinks)});
            m_canvas.addFold(line, fold, open, {}, remarks);
        }
        double y = line.bottom();
        if (open || !numbered)
            y = m_canvas.addHosts(group.hosts, open, {line.x, y}, line.width);
        for (const LeafRow& row : group.rows)
            y = m_canvas.addPorts(*row.leaf, row.cells, {line.x, y}, line.width);
        m_canvas.endCard(card, y + 4);
        return y + 4;
    }

    /// Puts each host below its column, by what sets its name apart, if there is room for that.
    bool numberColumns(const LeafGroup& group, const Rect& line, double pitch)
    {
        const std::optional<SharedName> shared = group.railed ? sharedNameOf(group.hosts, pitch - 2) : std::nullopt;
        if (!shared)
            return false;
        const Rect label{line.x, line.y, m_columns.beforeCells() - 4, line.height - 2};
        m_canvas.add(MapPartKind::Backdrop, label)
            .drawing.emplace_back(textIn(label, fitName(shared->pattern(), label.width, smallestText), smallestText,
                                         TextAlign::Right, Ink::MutedText));
        double x = line.x + m_columns.beforeCells();
        for (const OutlinedHost* host : group.hosts) {
            const double width = pitch * static_cast<double>(std::ranges::count(group.owners, host));
            m_canvas.addHost(*host, {x + 1, line.y, width - 2, label.height}, printable(shared->ownPartOf(host->name)));
            x += width;
        }
        return true;
    }

    /// `first` is the top of the first column.
    void markTroubledColumns(const LeafGroup& group, const Rect& first)
    {
        for (std::size_t column = 0; column < group.owners.size(); ++column) {
            const Emphasis emphasis = group.owners[column]->emphasis;
            if (emphasis == Emphasis::None)
                continue;
            const Rect stripe{first.x + first.width * static_cast<double>(column), first.y, first.width,
                              mapLine * static_cast<double>(group.rows.size())};
            m_canvas.add(MapPartKind::Backdrop, stripe)
                .drawing.emplace_back(RectShape{stripe, 3, fillOf(emphasis, Ink::None), {inkOf(emphasis, Ink::None)}});
        }
    }

    void layOutRow(const LeafRow& row, const Rect& line, double pitch)
    {
        const Rect leaf{line.x, line.y + 1.5, m_columns.leaf, line.height - 3};
        const double cells = line.x + m_columns.beforeCells();
        const double middle = line.centre().y;
        const Rect label{leaf.right() + 4, line.y, m_columns.rail, line.height};
        Drawing& rail = m_canvas.add(MapPartKind::Backdrop, label, row.rail.empty() ? "" : "Rail " + row.rail).drawing;
        if (!row.cells.empty())
            rail.emplace_back(LineShape{{{row.rail.empty() ? leaf.right() : cells - 3, middle},
                                         {cells + pitch * (static_cast<double>(row.cells.size()) - 0.5), middle}},
                                        {Ink::Wire}});
        rail.emplace_back(
            textIn(label, fitName(row.rail, label.width, smallestText), smallestText, TextAlign::Left, Ink::MutedText));
        m_canvas.addSwitch(*row.leaf, leaf);
        for (std::size_t column = 0; column < row.cells.size(); ++column) {
            if (row.cells[column])
                m_canvas.addCell(*row.cells[column],
                                 {cells + pitch * static_cast<double>(column), middle - 7, pitch, 14});
        }
    }

    /// Whether a wire from the switch straight down to the edge of its band would cross nothing.
    bool hasClearWay(const Rect& from, double x, double toY)
    {
        const Rect way{x - 2, from.bottom(), 4, toY - from.bottom()};
        return std::ranges::none_of(m_canvas.parts(),
                                    [&](const MapPart& part) { return part.isChoosable() && part.rect.overlaps(way); });
    }

    /// Draws a blamed cable between neighbouring tiers in its place, while there is a lane for it. It ends at the edge
    /// of a band where its switch has others in the way.
    void routeFault(const Cable& cable)
    {
        const OutlinedSwitch* lower = m_outline.findSwitch(cable.a.switchId);
        const OutlinedSwitch* upper = m_outline.findSwitch(cable.b.switchId);
        if (!lower || !upper || lower->self->tier == 0 || upper->self->tier != lower->self->tier + 1)
            return;
        const auto from = m_canvas.rectOf(lower->self->id);
        const auto to = m_canvas.rectOf(upper->self->id);
        std::size_t& lane = m_faultsBelow[upper->self->tier];
        if (!from || !to || lane == lanesForFaults)
            return;
        const double edge = m_bands.at(upper->self->tier).bottom();
        const double across = edge + 13 + (lane == 0 ? 0 : lane == 1 ? -6 : 6);
        const double top = to->centre().x + 6 * static_cast<double>(lane);
        std::vector<Point> points;
        if (lower->self->tier == 1) {
            const double trunk = trunkBeside(from->x - mapPadding);
            const double x = trunk - 8 - 4 * static_cast<double>(m_trunks[trunk].faults++);
            points = {{from->x, from->centre().y}, {x, from->centre().y}, {x, across}};
        } else {
            points = {{from->centre().x, edge + channel}, {from->centre().x, across}};
        }
        points.insert(points.end(), {{top, across}, {top, hasClearWay(*to, top, edge) ? to->bottom() : edge}});
        m_canvas.addWire(cable, std::move(points));
        ++lane;
    }

    MapCanvas& m_canvas;
    const NetworkOutline& m_outline;
    double m_width;
    CardColumns m_columns;
    double m_gutter = 0;
    std::map<int, Rect> m_bands;
    std::map<double, Trunk> m_trunks; ///< by their x
    std::map<int, std::size_t> m_faultsBelow;
};

} // namespace

double leastWidthOfSwitches(const NetworkOutline& outline)
{
    return cardColumnsOf(outline).leastWidth() + gutter;
}

double layOutSwitches(MapCanvas& canvas, double top, double width)
{
    return SwitchLayout(canvas, width).layOut(top);
}

} // namespace lanemap
