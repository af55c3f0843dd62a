// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/plots/heatmap.h"
#include "report/plots/sweep.h"

#include <variant>

namespace lanemap {

using AnyPlot = std::variant<Heatmap, PathMatrix, SweepPlot>;

/// Not a plot with figures, but `--plot` draws it where hasFabricView().
inline constexpr std::string_view fabricPlotName = "fabric";
/// Where there is a network: its map, and the diagram of the machine that the verdict is about.
inline constexpr std::string_view networkPlotName = "network";
inline constexpr std::string_view machinePlotName = "machine";

/// The plot that `--plot` names: a test with its variants, as in "h2d" or "p2p-kernel-duplex"; "paths"; or "sweep".
/// A bare test stands for its first plot. Throws Error, listing the names that this snapshot has.
AnyPlot plotNamed(const Snapshot& snapshot, std::string_view name);

} // namespace lanemap
