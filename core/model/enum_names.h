// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace lanemap {

/// An enum that counts from 0 and has an overload of spellingOf(): a switch, so that the compiler finds a value left
/// out, which gives null past the last value.
template <class E>
concept SpeltEnum = requires(E value) { spellingOf(value); };

/// Every value, in order.
template <SpeltEnum E> constexpr auto valuesOf()
{
    constexpr std::size_t count = [] {
        std::size_t found = 0;
        while (spellingOf(static_cast<E>(found)))
            ++found;
        return found;
    }();
    std::array<E, count> values{};
    for (std::size_t index = 0; index < count; ++index)
        values[index] = static_cast<E>(index);
    return values;
}

/// The public spelling of every value, in order.
template <SpeltEnum E> constexpr auto spellings(E)
{
    constexpr auto values = valuesOf<E>();
    std::array<const char*, values.size()> names{};
    for (std::size_t index = 0; index < values.size(); ++index)
        names[index] = spellingOf(values[index]);
    return names;
}

template <class E>
concept NamedEnum = requires(E value) { spellings(value); };

template <NamedEnum E> constexpr std::string_view nameOf(E value)
{
    if constexpr (SpeltEnum<E>)
        return spellingOf(value);
    else
        return spellings(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E> constexpr std::optional<E> parseEnum(std::string_view name)
{
    constexpr auto names = spellings(E{});
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (name == names[index])
            return static_cast<E>(index);
    }
    return std::nullopt;
}

} // namespace lanemap
