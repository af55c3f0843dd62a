// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <set>
#include <vector>

namespace lanemap::fabric {

struct SwitchPlace {
    std::set<std::size_t> neighbours; ///< the other switches that it is cabled to
    std::size_t adapters = 0;
};

/// For each switch, 1 for a leaf, 2 for a spine, and so on; 0 where no adapter can be reached.
std::vector<int> tiersOf(const std::vector<SwitchPlace>& switches);

} // namespace lanemap::fabric
