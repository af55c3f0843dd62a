// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/network/network_map.h"

#include <set>
#include <span>
#include <unordered_set>

// The network's map in the making. The layouts decide where things go; the canvas decides how they look.
namespace lanemap {

inline constexpr double mapMargin = 14;
inline constexpr double mapPadding = 8; ///< within a card
inline constexpr double mapGap = 12;    ///< between cards
inline constexpr double mapLine = 20;   ///< the height of a heading, a fold or a leaf's row

/// Left to right, and then down.
struct MapGrid {
    double left = 0;
    double top = 0;
    double width = 0;
    Size least; ///< of a cell, which widens so that a row is full
    double gap = 4;

    std::size_t columns() const;
    Rect cell(std::size_t index) const;
    /// The lower edge of so many cells and the gap after them.
    double bottom(std::size_t count) const;
};

/// A cable that is spelt out with both its ends.
struct Callout {
    const Cable* cable = nullptr;
    std::size_t others = 0; ///< of the same finding: further GPUs of its tray, or further suspects
};

class MapCanvas {
public:
    MapCanvas(const NetworkOutline& outline, const NetworkMapOptions& options);

    const NetworkOutline& outline() const { return m_outline; }
    const NetworkMapOptions& options() const { return m_options; }
    std::vector<MapPart>& parts() { return m_parts; }
    bool isOpen(const std::string& fold, bool byDefault) const;
    /// Whether it is in trouble or was asked for, so that no fold may hide it.
    bool standsOut(const OutlinedSwitch& entry) const;
    bool standsOut(const OutlinedHost& host) const;
    bool isAskedFor(const Cable& cable) const { return m_cables.contains(&cable); }

    MapPart& add(MapPartKind kind, const Rect& rect, std::string description = {});
    /// Its height is set by endCard(), once what it holds has been added.
    std::size_t startCard(Point corner, double width);
    void endCard(std::size_t card, double bottom);
    /// One line: a bold title, and the first of the remarks that fits.
    void addHeading(const Rect& rect, const std::string& title, const std::vector<std::string>& remarks);
    /// The same with a triangle, to be clicked.
    MapPart& addFold(const Rect& rect, const std::string& fold, bool open, const std::string& title,
                     const std::vector<std::string>& remarks);
    /// A square for each, below the fold that was added last. Gives their lower edge.
    double addMosaic(const std::vector<std::vector<Standing>>& clumps);
    bool hasMosaic() const { return m_hasMosaic; }

    static double widthOf(const OutlinedSwitch& entry);
    void addSwitch(const OutlinedSwitch& entry, const Rect& rect);
    /// Where it was added; nothing if it is folded away.
    std::optional<Rect> rectOf(const SwitchId& id) const;
    /// Labelled with its name, unless `shortName` is given.
    void addHost(const OutlinedHost& host, const Rect& rect, std::string shortName = {});
    MapPart& addCable(const Cable& cable, const Rect& rect);
    void addCell(const Cable& cable, const Rect& rect);
    void addWire(const Cable& cable, std::vector<Point> points);
    void addBundle(const CableTally& tally, std::vector<Point> points, double width, Ink ink = Ink::Wire);

    // Each of these fills the width from the corner down, and gives its lower edge.
    /// Those that stand out, or all if the fold is open.
    double addHosts(const std::vector<const OutlinedHost*>& hosts, bool open, Point corner, double width);
    /// A row for each cable of an open switch. Of a closed one, for those that were asked for and are not in `drawn`.
    double addPorts(const OutlinedSwitch& entry, std::span<const Cable* const> drawn, Point corner, double width);
    /// The cables with both their ends named; `roomy` adds GUIDs.
    double addCallouts(std::span<const Callout> callouts, bool roomy, Point corner, double width);
    /// Some of NetworkOutline::otherAlarms(), each beside its switch or host.
    double addAlarms(std::span<const Finding* const> alarms, bool roomy, Point corner, double width);

private:
    static std::string portsFold(const OutlinedSwitch& entry);
    bool arePortsOpen(const OutlinedSwitch& entry) const;
    void addPortRow(const Cable& cable, const SwitchId& at, const Rect& rect);
    /// An end at neither a switch nor a host stands for its cable, which must then be given.
    void addEnd(const Cable* cable, const CableEnd& end, const Rect& rect, bool roomy, std::size_t others = 0);

    const NetworkOutline& m_outline;
    const NetworkMapOptions& m_options;
    std::unordered_set<const Cable*> m_cables;
    std::unordered_set<const Cable*> m_calledOut; ///< each by itself
    std::unordered_set<const OutlinedSwitch*> m_switches;
    std::unordered_set<const OutlinedHost*> m_hosts;
    std::unordered_map<SwitchId, Rect> m_rects;
    std::vector<MapPart> m_parts;
    bool m_hasMosaic = false;
};

Rect insetBy(const Rect& rect, double left, double right);
/// Shortened in the middle, since names of switches and hosts differ at their ends.
std::string fitName(std::string_view name, double room, double size, bool bold = false);
/// Centred on the height of the rectangle.
TextShape textIn(const Rect& rect, std::string text, double size, TextAlign align, Ink ink = Ink::Text,
                 bool bold = false);
/// A cable as a small square: solid green if proven, pale if it only reads well, hollow if untested.
void drawCell(Drawing& drawing, const Rect& rect, Standing standing, Emphasis emphasis = Emphasis::None);

/// Each lays its part out below `top`, and gives its lower edge.
double layOutSwitches(MapCanvas& canvas, double top, double width);
double layOutRacks(MapCanvas& canvas, double top, double width);
/// What the widest group of leaves needs.
double leastWidthOfSwitches(const NetworkOutline& outline);

} // namespace lanemap
