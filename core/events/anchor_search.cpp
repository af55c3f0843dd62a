// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/anchor_search.h"

#include "events/pattern.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace lanemap {
namespace {

constexpr std::size_t pieceLength = sizeof(std::uint32_t);
/// Wherever an anchor lies, one of this many neighbouring pieces falls on a position that is looked at.
constexpr std::size_t searchStride = Pattern::shortestAnchor - pieceLength + 1;
constexpr unsigned hashBits = 14;

std::uint32_t pieceAt(const char* text)
{
    std::uint32_t characters = 0;
    std::memcpy(&characters, text, pieceLength);
    return characters;
}

std::uint32_t hashOfPiece(std::uint32_t characters)
{
    return characters * 0x9e3779b1U >> (32U - hashBits);
}

} // namespace

AnchorSearch::AnchorSearch(std::vector<std::string> anchors)
    : m_anchors(std::move(anchors)), m_starts((1U << hashBits) + 1)
{
    for (std::uint32_t anchor = 0; anchor < m_anchors.size(); ++anchor) {
        // Many anchors start alike, so the pieces come from the middle.
        const auto first = static_cast<std::uint32_t>((m_anchors[anchor].size() - Pattern::shortestAnchor) / 2);
        for (std::uint32_t offset = first; offset < first + searchStride; ++offset) {
            m_pieces.push_back({pieceAt(m_anchors[anchor].data() + offset), anchor, offset});
            ++m_starts[hashOfPiece(m_pieces.back().characters) + 1];
        }
    }
    std::ranges::sort(m_pieces, {}, [](const Piece& piece) { return hashOfPiece(piece.characters); });
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());
}

void AnchorSearch::find(std::string_view line, std::vector<std::size_t>& found) const
{
    found.clear();
    for (std::size_t at = 0; at + pieceLength <= line.size(); at += searchStride) {
        const std::uint32_t characters = pieceAt(line.data() + at);
        const std::uint32_t hash = hashOfPiece(characters);
        for (std::uint32_t index = m_starts[hash]; index < m_starts[hash + 1]; ++index) {
            const Piece& piece = m_pieces[index];
            if (piece.characters != characters || piece.offset > at
                || !line.substr(at - piece.offset).starts_with(m_anchors[piece.anchor]))
                continue;
            const auto place = std::ranges::lower_bound(found, piece.anchor);
            if (place == found.end() || *place != piece.anchor)
                found.insert(place, piece.anchor);
        }
    }
}

} // namespace lanemap
