// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/diagram/canvas.h"

// The PCIe tree as the diagram shows it, packed from left to right. Every wire drops straight from a bar that is
// wide enough to reach it. An HCA sits on its GPU's shoulder, a tier above, and so costs no width.
namespace lanemap {

namespace tier {
inline constexpr std::size_t host = 0;
inline constexpr std::size_t bridge = 1;
inline constexpr std::size_t firstSwitch = 2;
inline constexpr std::size_t stack = 14;
inline constexpr std::size_t gpu = 15;
inline constexpr std::size_t count = 16;
} // namespace tier

enum class BranchRole {
    Bar, ///< a CPU, host bridge or switch, over its children
    Gpu,
    Stack,   ///< HCAs or other devices, one above the other
    Folded,  ///< one box for what is not shown
    Channel, ///< free room for a GPU's own link to its CPU
};

/// One device, or several adapters that are alike.
using Chip = std::vector<const Node*>;

struct Branch {
    BranchRole role = BranchRole::Bar;
    std::size_t tier = tier::host;
    const Node* node = nullptr;       ///< of a bar or GPU; the GPU that a channel leads to
    const Link* link = nullptr;       ///< from the parent
    std::vector<const Node*> members; ///< of a fold; a CPU's NUMA nodes
    std::vector<Chip> chips;          ///< of a stack, from the top
    std::vector<Branch> children;
    double x = 0;    ///< of its wire, from its parent's
    double left = 0; ///< its box's edges, from its wire
    double right = 0;
};

/// An invisible root over the whole machine, whose `left` and `right` take in everything.
Branch packBranches(const Canvas& canvas);

} // namespace lanemap
