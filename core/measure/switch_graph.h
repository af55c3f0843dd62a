// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

namespace lanemap {

/// The shortest ways between the switches of a fabric. Switches and cables are only numbers here.
class SwitchGraph {
public:
    struct Step {
        std::size_t cable = 0;
        std::size_t to = 0;
        bool forward = true; ///< from the cable's end a to its end b
    };
    /// Parallel cables, of which routing picks one, or spreads a flow over all.
    using Steps = std::vector<Step>;

    explicit SwitchGraph(std::size_t switches = 0) : m_steps(switches) {}
    /// Every cable must be added before a way is asked for.
    void connect(std::size_t cable, std::size_t a, std::size_t b);

    /// The cables of `at` that lead nearer to the destination, in the order of adding.
    Steps stepsToward(std::size_t at, std::size_t destination) const;
    /// Every cable of every shortest way, stage by stage. Nothing if there is no way.
    std::optional<std::vector<Steps>> stagesBetween(std::size_t from, std::size_t to) const;

private:
    const std::vector<int>& distancesTo(std::size_t destination) const;

    std::vector<Steps> m_steps;
    mutable std::unordered_map<std::size_t, std::vector<int>> m_distances;
};

} // namespace lanemap
