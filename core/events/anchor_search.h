// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanemap {

/// Finds which of many texts a line holds, in one pass that looks at every fourth position only.
class AnchorSearch {
public:
    AnchorSearch() = default;
    /// Each must be at least Pattern::shortestAnchor long.
    explicit AnchorSearch(std::vector<std::string> anchors);

    /// Replaces `found` by the positions in the list of those that the line holds, in rising order.
    void find(std::string_view line, std::vector<std::size_t>& found) const;

private:
    /// Four characters of an anchor.
    struct Piece {
        std::uint32_t characters = 0;
        std::uint32_t anchor = 0;
        std::uint32_t offset = 0;
    };

    std::vector<std::string> m_anchors;
    std::vector<Piece> m_pieces;         ///< in the order of their hashes
    std::vector<std::uint32_t> m_starts; ///< of each hash in m_pieces, and then its end
};

} // namespace lanemap
