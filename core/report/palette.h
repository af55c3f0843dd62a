// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lanemap {

struct Rgb {
    std::uint8_t red = 0;
    std::uint8_t green = 0;
    std::uint8_t blue = 0;

    bool operator==(const Rgb&) const = default;
};

/// "#1f77b4"
std::string toString(Rgb colour);
/// As WCAG defines it: from 1 for equal colours to 21 for black on white.
double contrastRatio(Rgb first, Rgb second);

/// What a colour is for. Drawings name these, so that one layout serves both palettes.
enum class Ink {
    None, ///< not painted
    Background,
    Text,
    MutedText,
    Grid,
    Panel, ///< a band behind boxes, and an empty cell
    PanelEdge,
    CpuFill,
    CpuEdge,
    MemoryFill,
    MemoryEdge,
    SwitchFill,
    SwitchEdge,
    GpuFill,
    GpuEdge,
    HcaFill,
    HcaEdge,
    FabricFill,
    FabricEdge, ///< NVLink and xGMI wires too
    Wire,       ///< PCIe
    Meter,
    MeterTrack,
    Ok,
    Warning,
    WarningFill,
    Fault,
    FaultFill,
    Changed, ///< marks from a comparison
    ChangedFill,
    Highlight, ///< the selection, and a lit route
    HighlightFill,
    TrafficFill, ///< the bar behind a gauge's figure
    FabricTrafficFill,
    PortTrafficFill,
};

enum class Palette { Light, Dark };

/// Every ink, in order.
std::vector<Ink> allInks();
Rgb colourOf(Ink ink, Palette palette);
/// The heat scale, from 0 to 1. Its lightness rises steadily, so it reads in grey and with any colour blindness.
Rgb heatColour(double level);
/// Black or white, whichever reads better on this colour.
Rgb textColourOn(Rgb background);
/// For the curves of a plot. The colours repeat after curveColourCount.
Rgb curveColour(std::size_t index, Palette palette);
inline constexpr std::size_t curveColourCount = 7;

} // namespace lanemap
