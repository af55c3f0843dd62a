// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/port_reading.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace lanemap {

/// Takes a line apart from the left. Blanks before a piece are passed over, and a piece that is not there moves
/// nothing.
class LineCursor {
public:
    explicit LineCursor(std::string_view text) : m_rest(text) { advance(0); }

    std::string_view rest() const { return m_rest; }
    bool done() const { return m_rest.empty(); }

    bool skip(std::string_view piece)
    {
        const bool found = m_rest.starts_with(piece);
        advance(found ? piece.size() : 0);
        return found;
    }

    /// What stands before the next `end`, which is passed too.
    std::optional<std::string_view> upTo(std::string_view end) { return before(m_rest.find(end), end.size()); }
    std::optional<std::string_view> upToLast(std::string_view end) { return before(m_rest.rfind(end), end.size()); }
    std::string_view word() { return *before(std::min(m_rest.find(' '), m_rest.size()), 0); }

    std::optional<std::uint64_t> count(int base = 10)
    {
        std::uint64_t value = 0;
        const auto [end, error] = std::from_chars(m_rest.data(), m_rest.data() + m_rest.size(), value, base);
        if (error != std::errc())
            return std::nullopt;
        advance(static_cast<std::size_t>(end - m_rest.data()));
        return value;
    }

    /// A number of at most 24 bits, as ports, LIDs and the counts of them are.
    std::optional<int> number(int base = 10)
    {
        const auto value = count(base);
        return value && *value <= 0xffffff ? std::optional(static_cast<int>(*value)) : std::nullopt;
    }

    std::optional<Guid> guid()
    {
        skip("0x");
        const auto value = count(16);
        return value ? std::optional(Guid{*value}) : std::nullopt;
    }

private:
    void advance(std::size_t length)
    {
        m_rest.remove_prefix(std::min(m_rest.find_first_not_of(' ', length), m_rest.size()));
    }

    std::optional<std::string_view> before(std::size_t position, std::size_t skipped)
    {
        if (position == std::string_view::npos)
            return std::nullopt;
        const std::string_view piece = m_rest.substr(0, position);
        advance(position + skipped);
        return piece;
    }

    std::string_view m_rest;
};

} // namespace lanemap
