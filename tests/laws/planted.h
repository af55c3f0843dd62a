// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <set>
#include <string>
#include <vector>

namespace lanemap::test {

/// A tool's output, in pieces that a person might leave out.
struct ToolOutput {
    std::string head;
    std::vector<std::string> devices; ///< what it prints of each
    std::string tail;

    std::string text() const;
};

inline constexpr int plantedDevices = 8;

/// Prints what a tool would of eight devices, with one plain fault in each that is sick.
struct PlantedTool {
    std::string name;
    ToolOutput (*print)(const std::set<int>& sick);
    bool pairwise = false; ///< a sick device spoils its figures with every other
};

std::vector<PlantedTool> plantedTools();

} // namespace lanemap::test
