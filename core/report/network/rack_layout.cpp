// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/diagram/signs.h"
#include "report/network/map_canvas.h"
#include "report/network/network_wording.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

// A card for each NVLink domain: its trays in the order of their slots, each wired to a bar for the switch trays.
namespace lanemap {
namespace {

constexpr std::size_t mostRacksUnfolded = 2;
constexpr double trayPitch = 24;
constexpr double hubWidth = 58;
constexpr double trayWire = 26;
constexpr double leastRackWidth = 500;

/// The fullest first.
std::vector<std::string> gpuWordings(const TrayRow& row, const Cable& cable)
{
    if (isWholeTray(cable)) {
        const std::string imex = row.imexStatus.empty() ? "" : "IMEX " + printable(row.imexStatus);
        return {joinPresent({imex, "its GPUs were not read"}, "; "), imex};
    }
    const std::string name = printable(upperCase(cable.a.node.text()));
    const std::string counted = cable.count ? fmt::format("{} ×{}", name, *cable.count) : name;
    const std::optional<Carried>& carried = cable.evidence.telling;
    return {carried ? counted + " · " + toString(carried->rate) : counted, counted, name,
            name.starts_with("GPU") ? name.substr(3) : ""};
}

void addGpu(MapCanvas& canvas, const TrayRow& row, const Cable& cable, const Rect& rect)
{
    MapPart& part = canvas.addCable(cable, rect);
    const Standing standing = cable.evidence.standing;
    if (rect.width < 16)
        return drawCell(part.drawing, rect, standing, part.emphasis);
    const bool tested = wasTested(standing);
    const bool troubled = part.emphasis != Emphasis::None;
    const Ink fill = fillOf(part.emphasis, tested ? Ink::GpuFill : Ink::Background);
    part.drawing.emplace_back(
        RectShape{rect, 4, fill, {inkOf(part.emphasis, tested ? Ink::GpuEdge : Ink::SwitchEdge), troubled ? 1.8 : 1}});
    drawStandingSign(part.drawing, standing, {rect.x + 9, rect.centre().y}, 9, inkOf(part.emphasis, inkOf(standing)),
                     fill);
    const Rect label{rect.x + 17, rect.y, rect.width - 19, rect.height};
    part.drawing.emplace_back(textIn(label, firstThatFits(gpuWordings(row, cable), label.width, smallestText, troubled),
                                     smallestText, TextAlign::Left, Ink::Text, troubled));
}

std::string shortPlaceOf(const Tray& tray)
{
    return tray.slot ? fmt::format("slot {}", *tray.slot) : placeOf(tray);
}

struct TrayColumns {
    double place = 0;
    double host = 70;
    std::size_t gpus = 1;
};

TrayColumns trayColumnsOf(const OutlinedRack& rack)
{
    TrayColumns columns;
    for (const TrayRow& row : rack.trays) {
        if (const std::string place = shortPlaceOf(*row.tray); !place.empty())
            columns.place = std::clamp(std::ceil(textWidth(place, smallestText)) + 8, columns.place, 70.0);
        columns.host
            = std::clamp(std::ceil(textWidth(row.tray->machine, smallestText, true)) + 12, columns.host, 150.0);
        columns.gpus = std::max(columns.gpus, row.gpus.size());
    }
    return columns;
}

void addRemark(MapCanvas& canvas, const Rect& rect, const std::string& text, const std::string& description = {})
{
    canvas.add(MapPartKind::Backdrop, rect, description)
        .drawing.emplace_back(
            textIn(rect, fitText(text, rect.width, smallestText), smallestText, TextAlign::Left, Ink::MutedText));
}

/// The line ends at the bar.
void addTray(MapCanvas& canvas, const TrayRow& row, const TrayColumns& columns, const Rect& line)
{
    CableTally tally;
    for (const Cable* cable : row.gpus)
        tally.add(*cable);
    const Rect tray{line.x + columns.place, line.y + 2.5, line.width - columns.place - trayWire, line.height - 5};
    const double gpus = tray.x + columns.host + 6;
    const bool whole = row.gpus.size() == 1 && isWholeTray(*row.gpus.front());
    const double pitch = (tray.right() + 3 - gpus) / static_cast<double>(whole ? 1 : columns.gpus);
    const double end = row.gpus.empty() ? tray.right() : gpus + pitch * static_cast<double>(row.gpus.size()) - 3;
    canvas.addBundle(tally, {{end, line.centre().y}, {line.right(), line.centre().y}}, 4, Ink::FabricEdge);
    addRemark(canvas, {line.x, line.y, columns.place, line.height}, shortPlaceOf(*row.tray), placeOf(*row.tray));
    if (row.host)
        canvas.addHost(*row.host, {tray.x, tray.y, columns.host, tray.height});
    for (std::size_t index = 0; index < row.gpus.size(); ++index)
        addGpu(canvas, row, *row.gpus[index],
               {gpus + pitch * static_cast<double>(index), tray.y, std::max(pitch - 3, pitch / 2), tray.height});
    if (row.gpus.empty())
        addRemark(
            canvas, {gpus, line.y, tray.right() - gpus, line.height},
            joinPresent({row.imexStatus.empty() ? "" : "IMEX " + row.imexStatus, "its GPUs were not read"}, "; "));
}

void addHub(MapCanvas& canvas, const OutlinedSwitch& hub, const Rect& rect)
{
    MapPart& part = canvas.add(MapPartKind::Switch, rect, describe(hub));
    part.switchId = hub.self->id;
    part.emphasis = hub.own;
    const double dot = hub.self->inferred ? 2 : 0;
    part.drawing.emplace_back(
        RectShape{rect, 6, fillOf(hub.own, Ink::FabricFill), {inkOf(hub.own, Ink::FabricEdge), 1.2, dot, dot}});
    const double lift = rect.height > 36 ? 7 : 0;
    part.drawing.emplace_back(textIn({rect.x, rect.y - lift, rect.width, rect.height}, "NVLink", smallestText,
                                     TextAlign::Centre, Ink::Text, true));
    if (lift > 0)
        part.drawing.emplace_back(textIn({rect.x, rect.y + lift, rect.width, rect.height}, "switches", smallestText,
                                         TextAlign::Centre, Ink::MutedText));
}

double layOutRack(MapCanvas& canvas, const OutlinedRack& rack, bool fewRacks, Point corner, double width)
{
    const std::size_t card = canvas.startCard(corner, width);
    const Rect heading{corner.x + mapPadding, corner.y + 4, width - 2 * mapPadding, mapLine};
    const std::string fold = "rack:" + rack.hub->self->id.text();
    const bool standsOut = rack.emphasis != Emphasis::None || canvas.standsOut(*rack.hub)
        || std::ranges::any_of(rack.trays, [&](const TrayRow& row) { return row.host && canvas.standsOut(*row.host); });
    const std::vector<std::string> remarks{rackText(rack), standingsText(rack.hub->tally)};
    const bool open = standsOut || canvas.isOpen(fold, fewRacks);
    if (standsOut)
        canvas.addHeading(heading, rack.hub->label, remarks);
    else
        canvas.addFold(heading, fold, open, rack.hub->label, remarks);
    double y = heading.bottom() + 2;
    if (open) {
        const TrayColumns columns = trayColumnsOf(rack);
        std::optional<int> lastSlot;
        for (const TrayRow& row : rack.trays) {
            // The gap in the middle of an NVL72 holds its switch trays, but a missing tray leaves one too.
            if (const auto slot = row.tray->slot; slot && lastSlot && *slot > *lastSlot + 1) {
                addRemark(canvas, {heading.x + columns.place, y, heading.width - columns.place - hubWidth - 4, 16},
                          *slot == *lastSlot + 2
                              ? fmt::format("slot {}: no compute tray of this domain", *slot - 1)
                              : fmt::format("slots {}–{}: no compute tray of this domain", *lastSlot + 1, *slot - 1));
                y += 16;
            }
            lastSlot = row.tray->slot;
            addTray(canvas, row, columns, {heading.x, y, heading.width - hubWidth, trayPitch});
            y += trayPitch;
        }
        y = std::max(y, heading.bottom() + 2 + trayPitch);
        addHub(canvas, *rack.hub,
               {heading.right() - hubWidth, heading.bottom() + 4, hubWidth, y - heading.bottom() - 6});
    } else {
        std::vector<std::vector<Standing>> clumps;
        for (const TrayRow& row : rack.trays) {
            std::vector<Standing>& clump = clumps.emplace_back();
            for (const Cable* cable : row.gpus)
                clump.push_back(cable->evidence.standing);
        }
        y = canvas.addMosaic(clumps);
    }
    canvas.endCard(card, y + 6);
    return y + 6;
}

} // namespace

double layOutRacks(MapCanvas& canvas, double top, double width)
{
    std::vector<const OutlinedRack*> racks;
    for (const OutlinedRack& rack : canvas.outline().racks())
        racks.push_back(&rack);
    std::ranges::stable_sort(racks, std::greater(), &OutlinedRack::emphasis);
    const MapGrid grid{mapMargin, top, width, {racks.size() == 1 ? width : leastRackWidth, 0}, mapGap};
    // Each goes into the column that is shortest so far, since an open rack is many times as high as a folded one.
    std::vector<double> bottoms(grid.columns(), top);
    for (const OutlinedRack* rack : racks) {
        const auto shortest = std::ranges::min_element(bottoms);
        const Rect column = grid.cell(static_cast<std::size_t>(shortest - bottoms.begin()));
        *shortest = layOutRack(canvas, *rack, racks.size() <= mostRacksUnfolded, {column.x, *shortest}, column.width)
            + mapGap;
    }
    return std::ranges::max(bottoms);
}

} // namespace lanemap
