// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/palette.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace lanemap {
namespace {

constexpr Rgb rgbOf(std::uint32_t hex)
{
    return {static_cast<std::uint8_t>(hex >> 16U), static_cast<std::uint8_t>(hex >> 8U),
            static_cast<std::uint8_t>(hex)};
}

struct LightAndDark {
    std::uint32_t light;
    std::uint32_t dark;

    Rgb in(Palette palette) const { return rgbOf(palette == Palette::Light ? light : dark); }
};

/// Healthy parts are cool and quiet, so that anything warm is trouble. Nothing past the last ink.
std::optional<LightAndDark> coloursOf(Ink ink)
{
    switch (ink) {
    case Ink::None:
    case Ink::Background:
        return LightAndDark{0xffffff, 0x16191e};
    case Ink::Text:
        return LightAndDark{0x1b2330, 0xe8ecf2};
    case Ink::MutedText:
        return LightAndDark{0x515c6c, 0xaab4c2};
    case Ink::Grid:
        return LightAndDark{0xdfe3e9, 0x303640};
    case Ink::Panel:
        return LightAndDark{0xf4f6f9, 0x1e2229};
    case Ink::PanelEdge:
        return LightAndDark{0xd5dae2, 0x363d48};
    case Ink::CpuFill:
        return LightAndDark{0xd9e4f5, 0x263650};
    case Ink::CpuEdge:
        return LightAndDark{0x4a6ba3, 0x7c9fd9};
    case Ink::MemoryFill:
        return LightAndDark{0xeaf0fa, 0x212c3e};
    case Ink::MemoryEdge:
        return LightAndDark{0x6f8bba, 0x5f7cad};
    case Ink::SwitchFill:
        return LightAndDark{0xe9ecf0, 0x2a3039};
    case Ink::SwitchEdge:
        return LightAndDark{0x748092, 0x808c9e};
    case Ink::GpuFill:
        return LightAndDark{0xe3f3ee, 0x1a3531};
    case Ink::GpuEdge:
        return LightAndDark{0x27806b, 0x52b89f};
    case Ink::HcaFill:
        return LightAndDark{0xe2f1f8, 0x1b3340};
    case Ink::HcaEdge:
        return LightAndDark{0x2c7da0, 0x5cb0d4};
    case Ink::FabricFill:
        return LightAndDark{0xeeebfa, 0x2b2746};
    case Ink::FabricEdge:
        return LightAndDark{0x7061bd, 0xa498ec};
    case Ink::Wire:
        return LightAndDark{0x7b8696, 0x7f8b9c};
    case Ink::Meter:
        return LightAndDark{0x27806b, 0x52b89f};
    case Ink::MeterTrack:
        return LightAndDark{0xffffff, 0x101318};
    case Ink::Ok:
        return LightAndDark{0x1a7357, 0x5fcba4};
    case Ink::Warning:
        return LightAndDark{0x8f5a00, 0xf2b840};
    case Ink::WarningFill:
        return LightAndDark{0xfff1cc, 0x42330f};
    case Ink::Fault:
        return LightAndDark{0xbf1d15, 0xff8073};
    case Ink::FaultFill:
        return LightAndDark{0xfee3df, 0x4c1f1d};
    case Ink::Changed:
        return LightAndDark{0x9a2c93, 0xec9be6};
    case Ink::ChangedFill:
        return LightAndDark{0xfae6f8, 0x402240};
    case Ink::Highlight:
        return LightAndDark{0x0a66f0, 0x59a7ff};
    case Ink::HighlightFill:
        return LightAndDark{0xb9d4fb, 0x27466e};
    case Ink::TrafficFill:
        return LightAndDark{0x9fd6c5, 0x276353};
    case Ink::FabricTrafficFill:
        return LightAndDark{0xc9c0f2, 0x52489a};
    case Ink::PortTrafficFill:
        return LightAndDark{0xa5d2e8, 0x255c77};
    }
    return std::nullopt;
}

double luminanceOf(Rgb colour)
{
    const auto linear = [](std::uint8_t channel) {
        const double value = channel / 255.0;
        return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
    };
    return 0.2126 * linear(colour.red) + 0.7152 * linear(colour.green) + 0.0722 * linear(colour.blue);
}

} // namespace

std::string toString(Rgb colour)
{
    return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

double contrastRatio(Rgb first, Rgb second)
{
    const auto [darker, lighter] = std::minmax({luminanceOf(first), luminanceOf(second)});
    return (lighter + 0.05) / (darker + 0.05);
}

std::vector<Ink> allInks()
{
    std::vector<Ink> inks;
    while (coloursOf(static_cast<Ink>(inks.size())))
        inks.push_back(static_cast<Ink>(inks.size()));
    return inks;
}

Rgb colourOf(Ink ink, Palette palette)
{
    return coloursOf(ink).value().in(palette);
}

Rgb heatColour(double level)
{
    constexpr std::array stops{rgbOf(0x231746), rgbOf(0x393f86), rgbOf(0x35709f), rgbOf(0x5fb4a8), rgbOf(0xd5efc4)};
    const double position = (level > 0 ? std::min(level, 1.0) : 0) * (stops.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
    const auto blend = [&](std::uint8_t Rgb::* channel) {
        return static_cast<std::uint8_t>(std::lround(
            std::lerp(stops[below].*channel, stops[below + 1].*channel, position - static_cast<double>(below))));
    };
    return {blend(&Rgb::red), blend(&Rgb::green), blend(&Rgb::blue)};
}

Rgb textColourOn(Rgb background)
{
    constexpr Rgb black;
    constexpr Rgb white = rgbOf(0xffffff);
    return contrastRatio(background, black) >= contrastRatio(background, white) ? black : white;
}

Rgb curveColour(std::size_t index, Palette palette)
{
    // The hues of Okabe and Ito, which stay apart under every common colour blindness.
    constexpr std::array<LightAndDark, curveColourCount> curves{{{0x0072b2, 0x56b4e9},
                                                                 {0xc27c00, 0xe69f00},
                                                                 {0x008a64, 0x2cc49a},
                                                                 {0xb85c94, 0xdc94bc},
                                                                 {0x3f97c9, 0x7f8ff0},
                                                                 {0xc55200, 0xf07c2c},
                                                                 {0x333333, 0xf0e442}}};
    return curves.at(index % curves.size()).in(palette);
}

} // namespace lanemap
