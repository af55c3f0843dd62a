// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/map_canvas.h"

#include "report/diagram/canvas.h"
#include "report/diagram/signs.h"
#include "report/network/network_wording.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

/// A network with no more cables than this lists every switch's ports.
constexpr std::size_t mostCablesListed = 24;

std::string uplinksLabel(const OutlinedSwitch& entry)
{
    return entry.uplinks.total() == 0 ? "" : fmt::format("↑{}", entry.uplinks.total());
}

void drawHeading(Drawing& drawing, const Rect& rect, const std::string& title, const std::vector<std::string>& remarks)
{
    const std::string fitted = fitName(title, rect.width, 11, true);
    const double taken = fitted.empty() ? 0 : textWidth(fitted, 11, true) + 8;
    drawing.emplace_back(textIn(rect, fitted, 11, TextAlign::Left, Ink::Text, true));
    drawing.emplace_back(textIn(insetBy(rect, taken, 0), firstThatFits(remarks, rect.width - taken, smallestText),
                                smallestText, TextAlign::Left, Ink::MutedText));
}

} // namespace

Rect insetBy(const Rect& rect, double left, double right)
{
    return {rect.x + left, rect.y, rect.width - left - right, rect.height};
}

std::string fitName(std::string_view name, double room, double size, bool bold)
{
    std::string clean = printable(name);
    if (textWidth(clean, size, bold) <= room)
        return clean;
    const std::string_view whole = clean;
    std::string_view tail;
    for (std::size_t start = whole.size(); start-- > 0;) {
        if ((static_cast<unsigned char>(whole[start]) & 0xc0U) == 0x80U)
            continue;
        if (textWidth(whole.substr(start), size, bold) > room / 2)
            break;
        tail = whole.substr(start);
    }
    return fitText(whole, room - textWidth(tail, size, bold), size, bold).append(tail);
}

TextShape textIn(const Rect& rect, std::string text, double size, TextAlign align, Ink ink, bool bold)
{
    const double x = align == TextAlign::Left ? rect.x : align == TextAlign::Centre ? rect.centre().x : rect.right();
    return {std::move(text), {x, rect.centre().y + 0.35 * size}, size, bold, align, ink};
}

void drawCell(Drawing& drawing, const Rect& rect, Standing standing, Emphasis emphasis)
{
    constexpr double radius = 1.5;
    const Rect inner = rect.grown(-0.5);
    if (emphasis >= Emphasis::Warning || isBlamed(standing)) {
        const Ink ink = inkOf(emphasis, inkOf(standing));
        const Point centre = rect.centre();
        const bool suspect = standing == Standing::Suspect;
        const Pen mark{suspect ? ink : Ink::Background, 1.8};
        drawing.emplace_back(suspect ? RectShape{rect.grown(0.3), radius, fillOf(emphasis, Ink::Background), {ink, 1.4}}
                                     : RectShape{rect.grown(1), radius, ink});
        drawing.emplace_back(LineShape{{{centre.x, centre.y - 4}, {centre.x, centre.y + 1}}, mark});
        drawing.emplace_back(LineShape{{{centre.x, centre.y + 2.4}, {centre.x, centre.y + 4}}, mark});
    } else if (standing == Standing::Proven) {
        drawing.emplace_back(RectShape{rect, radius, Ink::Meter});
    } else if (standing == Standing::Limited) {
        drawing.emplace_back(RectShape{inner, radius, Ink::Background, {Ink::Meter}});
        drawing.emplace_back(RectShape{{rect.x, rect.centre().y, rect.width, rect.height / 2}, radius, Ink::Meter});
    } else if (standing == Standing::ReadsWell) {
        drawing.emplace_back(RectShape{inner, radius, Ink::HighlightFill, {Ink::MemoryEdge}});
    } else {
        drawing.emplace_back(RectShape{inner, radius, Ink::Background, {Ink::SwitchEdge, 1, 1.5, 1.5}});
    }
}

std::size_t MapGrid::columns() const
{
    return static_cast<std::size_t>(std::max(std::floor((width + gap) / (least.width + gap)), 1.0));
}

Rect MapGrid::cell(std::size_t index) const
{
    const std::size_t across = columns();
    const std::size_t row = index / across;
    const double pitch = std::floor((width + gap) / static_cast<double>(across));
    return {left + pitch * static_cast<double>(index % across), top + (least.height + gap) * static_cast<double>(row),
            pitch - gap, least.height};
}

double MapGrid::bottom(std::size_t count) const
{
    return count == 0 ? top : cell(count - 1).bottom() + gap;
}

MapCanvas::MapCanvas(const NetworkOutline& outline, const NetworkMapOptions& options)
    : m_outline(outline), m_options(options)
{
    for (const LinkId& id : options.shown.cables) {
        const Cable* cable = outline.findCable(id);
        if (!cable)
            continue;
        m_cables.insert(cable);
        m_switches.insert(outline.findSwitch(cable->a.isSwitch() ? cable->a.switchId : cable->b.switchId));
    }
    for (const SwitchId& id : options.shown.switches)
        m_switches.insert(outline.findSwitch(id));
    for (const std::string& name : options.shown.hosts)
        m_hosts.insert(outline.findHost(name));
}

bool MapCanvas::isOpen(const std::string& fold, bool byDefault) const
{
    const auto chosen = m_options.folds.find(fold);
    return chosen == m_options.folds.end() ? byDefault || m_options.unfold : chosen->second;
}

std::string MapCanvas::portsFold(const OutlinedSwitch& entry)
{
    return "ports:" + entry.self->id.text();
}

bool MapCanvas::arePortsOpen(const OutlinedSwitch& entry) const
{
    const auto chosen = m_options.folds.find(portsFold(entry));
    // The leaves list a top spine's cables already.
    const bool repeats = entry.self->tier == 2 && entry.uplinks.total() == 0;
    return chosen == m_options.folds.end() ? m_outline.tally().total() <= mostCablesListed && !repeats : chosen->second;
}

bool MapCanvas::standsOut(const OutlinedSwitch& entry) const
{
    return entry.emphasis != Emphasis::None || m_switches.contains(&entry);
}

bool MapCanvas::standsOut(const OutlinedHost& host) const
{
    return host.emphasis != Emphasis::None || m_hosts.contains(&host);
}

MapPart& MapCanvas::add(MapPartKind kind, const Rect& rect, std::string description)
{
    return m_parts.emplace_back(MapPart{.kind = kind, .rect = rect, .description = std::move(description)});
}

std::size_t MapCanvas::startCard(Point corner, double width)
{
    add(MapPartKind::Backdrop, {corner.x, corner.y, width, 0});
    return m_parts.size() - 1;
}

void MapCanvas::endCard(std::size_t card, double bottom)
{
    MapPart& part = m_parts.at(card);
    part.rect.height = bottom - part.rect.y;
    part.drawing = {RectShape{part.rect, 8, Ink::Panel, {Ink::PanelEdge}}};
}

void MapCanvas::addHeading(const Rect& rect, const std::string& title, const std::vector<std::string>& remarks)
{
    drawHeading(add(MapPartKind::Backdrop, rect).drawing, rect, title, remarks);
}

MapPart& MapCanvas::addFold(const Rect& rect, const std::string& fold, bool open, const std::string& title,
                            const std::vector<std::string>& remarks)
{
    MapPart& part = add(MapPartKind::Fold, rect, joinPresent({title, remarks.empty() ? "" : remarks.front()}, ", "));
    part.fold = fold;
    part.open = open;
    const Point at{rect.x + 5, rect.centre().y};
    part.drawing.emplace_back(
        LineShape{open ? std::vector<Point>{{at.x - 4, at.y - 2}, {at.x, at.y + 2}, {at.x + 4, at.y - 2}}
                       : std::vector<Point>{{at.x - 2, at.y - 4}, {at.x + 2, at.y}, {at.x - 2, at.y + 4}},
                  {Ink::MutedText, 1.6}});
    drawHeading(part.drawing, insetBy(rect, 15, 0), title, remarks);
    return part;
}

double MapCanvas::addMosaic(const std::vector<std::vector<Standing>>& clumps)
{
    constexpr double pitch = 9;
    constexpr double between = 5;
    m_hasMosaic = true;
    MapPart& fold = m_parts.back();
    const double left = fold.rect.x + 15;
    const double right = fold.rect.right();
    Point at{left, fold.rect.bottom() + 2};
    for (const std::vector<Standing>& clump : clumps) {
        if (at.x > left && at.x + pitch * static_cast<double>(clump.size()) > right)
            at = {left, at.y + pitch + 3};
        for (const Standing standing : clump) {
            if (at.x + pitch > right)
                at = {left, at.y + pitch};
            drawCell(fold.drawing, {at.x, at.y, pitch - 2, pitch - 2}, standing);
            at.x += pitch;
        }
        at.x += between;
    }
    fold.rect.height = at.y + pitch - fold.rect.y;
    return fold.rect.bottom() + 2;
}

double MapCanvas::widthOf(const OutlinedSwitch& entry)
{
    const double name = std::min(textWidth(entry.label, smallestText, true), 150.0);
    return std::ceil(name + 14 + (entry.uplinks.total() > 0 ? textWidth(uplinksLabel(entry), smallestText) + 2 : 0));
}

void MapCanvas::addSwitch(const OutlinedSwitch& entry, const Rect& rect)
{
    MapPart& part = add(MapPartKind::Switch, rect, describe(entry));
    part.switchId = entry.self->id;
    part.fold = portsFold(entry);
    part.open = arePortsOpen(entry);
    part.emphasis = entry.emphasis;
    m_rects.emplace(entry.self->id, rect);
    const double dot = entry.self->inferred ? 2 : 0;
    const bool troubled = entry.emphasis != Emphasis::None;
    part.drawing.emplace_back(RectShape{rect,
                                        4,
                                        fillOf(entry.own, Ink::SwitchFill),
                                        {inkOf(entry.emphasis, Ink::SwitchEdge), troubled ? 1.8 : 1, dot, dot}});
    const Rect inside = insetBy(rect, 6, 5);
    const std::string uplinks = uplinksLabel(entry);
    part.drawing.emplace_back(
        textIn(inside, fitName(entry.label, inside.width - textWidth(uplinks, smallestText), smallestText, true),
               smallestText, uplinks.empty() ? TextAlign::Centre : TextAlign::Left, Ink::Text, true));
    part.drawing.emplace_back(
        textIn(inside, uplinks, smallestText, TextAlign::Right, inkOf(entry.own, Ink::MutedText)));
}

std::optional<Rect> MapCanvas::rectOf(const SwitchId& id) const
{
    const auto found = m_rects.find(id);
    return found == m_rects.end() ? std::nullopt : std::optional(found->second);
}

void MapCanvas::addHost(const OutlinedHost& host, const Rect& rect, std::string shortName)
{
    MapPart& part = add(MapPartKind::Host, rect, describe(host));
    part.host = host.name;
    part.emphasis = host.emphasis;
    const bool troubled = host.emphasis != Emphasis::None;
    part.drawing.emplace_back(
        RectShape{rect,
                  4,
                  fillOf(host.emphasis, host.onlyNamed() ? Ink::Background : Ink::CpuFill),
                  {inkOf(host.emphasis, host.onlyNamed() ? Ink::SwitchEdge : Ink::CpuEdge), troubled ? 1.8 : 1}});
    if (shortName.empty())
        shortName = fitName(host.name, rect.width - 8, smallestText, troubled);
    part.drawing.emplace_back(textIn(rect, std::move(shortName), smallestText, TextAlign::Centre, Ink::Text, troubled));
}

MapPart& MapCanvas::addCable(const Cable& cable, const Rect& rect)
{
    MapPart& part = add(MapPartKind::Cable, rect, describe(m_outline, cable));
    part.cable = cable.id;
    part.host = cable.a.machine;
    part.emphasis = m_outline.emphasisOf(cable);
    return part;
}

void MapCanvas::addCell(const Cable& cable, const Rect& rect)
{
    MapPart& part = addCable(cable, rect);
    drawCell(part.drawing, rect.grown(-1), cable.evidence.standing, part.emphasis);
}

void MapCanvas::addWire(const Cable& cable, std::vector<Point> points)
{
    MapPart& part = addCable(cable, {});
    part.points = std::move(points);
    part.drawing.emplace_back(LineShape{part.points, {Ink::Background, 5}});
    part.drawing.emplace_back(
        LineShape{part.points,
                  {inkOf(part.emphasis, Ink::Wire), cable.evidence.standing == Standing::Faulty ? 3.0 : 2.0, 6, 2.5}});
}

void MapCanvas::addBundle(const CableTally& tally, std::vector<Point> points, double width, Ink ink)
{
    MapPart& part = add(MapPartKind::Bundle, {}, tallyText(tally));
    part.points = std::move(points);
    const Standing standing = tally.leastUnblamed();
    // Green is what says that traffic has tested it, whatever the kind.
    drawWire(part.drawing, part.points, {standing, wasTested(standing) ? Ink::Wire : ink, width});
}

double MapCanvas::addHosts(const std::vector<const OutlinedHost*>& hosts, bool open, Point corner, double width)
{
    std::vector<const OutlinedHost*> listed;
    double widest = 36;
    for (const OutlinedHost* host : hosts) {
        if (open || standsOut(*host)) {
            listed.push_back(host);
            widest = std::max(widest, textWidth(host->name, smallestText, true));
        }
    }
    const MapGrid grid{corner.x, corner.y, width, {std::min(widest, 170.0) + 10, 18}};
    for (std::size_t index = 0; index < listed.size(); ++index)
        addHost(*listed[index], grid.cell(index));
    return grid.bottom(listed.size());
}

} // namespace lanemap
