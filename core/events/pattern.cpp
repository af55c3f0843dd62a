// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/pattern.h"

#include "model/error.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace lanemap {
namespace {

bool isNameCharacter(char character)
{
    return (character >= '0' && character <= '9') || (character >= 'a' && character <= 'z')
        || (character >= 'A' && character <= 'Z') || character == '_' || character == '-';
}

/// Takes digits off the front, but not a sign.
std::optional<std::uint32_t> takeDigits(std::string_view& text, int base)
{
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc())
        return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return value;
}

/// A separator and the hexadecimal number after it; the text stays as it is unless it has both.
std::optional<std::uint32_t> takeHexAfter(std::string_view& text, char separator)
{
    std::string_view rest = text.substr(text.starts_with(separator) ? 1 : text.size());
    const auto value = takeDigits(rest, 16);
    if (value)
        text = rest;
    return value;
}

/// Everything before `end`, or all that is left if `end` is empty.
std::optional<std::string_view> takeUpTo(std::string_view& text, std::string_view end)
{
    const std::size_t length = end.empty() ? text.size() : text.find(end);
    if (length == std::string_view::npos)
        return std::nullopt;
    const std::string_view taken = text.substr(0, length);
    text.remove_prefix(length);
    return taken;
}

bool takeWholeNumber(std::string_view& text, std::optional<int>& number)
{
    const auto value = takeDigits(text, 10);
    if (!value || *value >= wholeNumberLimit)
        return false;
    number = static_cast<int>(*value);
    return true;
}

bool takeGeneration(std::string_view& text, std::string_view end, std::optional<int>& generation)
{
    const auto speed = takeUpTo(text, end);
    generation = generationOfSpeed(speed.value_or(""));
    return speed.has_value();
}

} // namespace

std::optional<PciAddress> takePciAddress(std::string_view& text)
{
    // A failing GPU logs millions of lines, so this allocates nothing.
    std::string_view rest = text;
    const auto first = takeDigits(rest, 16);
    const auto second = takeHexAfter(rest, ':');
    if (!first || !second)
        return std::nullopt;
    const auto third = takeHexAfter(rest, ':');
    const std::uint32_t function = takeHexAfter(rest, '.').value_or(0);
    const std::uint32_t bus = third ? *second : *first;
    const std::uint32_t device = third.value_or(*second);
    if (bus > 0xff || device > 0x1f || function > 7)
        return std::nullopt;
    text = rest;
    return PciAddress{third ? *first : 0, static_cast<std::uint8_t>(bus), static_cast<std::uint8_t>(device),
                      static_cast<std::uint8_t>(function)};
}

std::optional<NamedFunction> findNamedFunction(std::string_view text)
{
    // "0000:47:00.0", of which the dot is the rarest character.
    constexpr std::size_t beforeDot = 10;
    for (std::size_t dot = text.find('.', beforeDot); dot != std::string_view::npos; dot = text.find('.', dot + 1)) {
        if (text[dot - 3] != ':' || text[dot - 6] != ':')
            continue;
        const std::size_t start = text.find_last_not_of("0123456789abcdefABCDEF", dot - 7) + 1;
        std::string_view word = text.substr(start, dot + 2 - start);
        const auto address = start + beforeDot <= dot ? takePciAddress(word) : std::nullopt;
        if (!address)
            continue;
        const std::size_t end = start > 0 && text[start - 1] == ' ' ? start - 1 : 0;
        std::size_t first = end;
        while (first > 0 && isNameCharacter(text[first - 1]))
            --first;
        return NamedFunction{*address, text.substr(first, end - first)};
    }
    return std::nullopt;
}

Pattern::Field Pattern::fieldNamed(std::string_view name)
{
    using enum Field;
    static constexpr std::array<std::pair<std::string_view, Field>, 9> names{{
        {"address", Address},
        {"port", Port},
        {"code", Code},
        {"device", Device},
        {"detail", Detail},
        {"speed", Speed},
        {"width", Width},
        {"most_speed", MostSpeed},
        {"most_width", MostWidth},
    }};
    const auto* const found = std::ranges::find(names, name, &std::pair<std::string_view, Field>::first);
    if (found == names.end())
        throw Error(fmt::format("there is no field {{{}}}", printable(name)));
    return found->second;
}

Pattern::Pattern(std::string_view shape) : m_steps(1)
{
    for (std::string_view rest = shape; !rest.empty();) {
        const std::size_t length = std::min(rest.find_first_of("*{"), rest.size());
        m_steps.back().text = rest.substr(0, length);
        if (length > m_anchor.size())
            m_anchor = m_steps.back().text;
        rest.remove_prefix(length);
        if (rest.empty())
            break;
        const std::size_t end = rest.starts_with('*') ? 0 : rest.find('}');
        if (end == std::string_view::npos)
            throw Error(fmt::format("'{}' has a {{ that is not closed", printable(shape)));
        m_steps.push_back({end == 0 ? Field::Any : fieldNamed(rest.substr(1, end - 1)), {}});
        rest.remove_prefix(end + 1);
    }
    if (m_anchor.size() < shortestAnchor)
        throw Error(fmt::format("'{}' must have {} plain characters in a row", printable(shape), shortestAnchor));
}

bool Pattern::takeField(const Step& step, std::string_view& rest, PatternFields& fields)
{
    switch (step.field) {
    case Field::None:
        return true;
    case Field::Any:
        return takeUpTo(rest, step.text).has_value();
    case Field::Address:
        fields.address = takePciAddress(rest);
        return fields.address.has_value();
    case Field::Port:
        fields.port = takePciAddress(rest);
        return fields.port.has_value();
    case Field::Code:
        return takeWholeNumber(rest, fields.code);
    case Field::Device:
        fields.device = {rest.begin(), std::ranges::find_if_not(rest, isNameCharacter)};
        rest.remove_prefix(fields.device.size());
        return !fields.device.empty();
    case Field::Detail: {
        const auto detail = takeUpTo(rest, step.text);
        fields.detail = trim(detail.value_or(""));
        return detail.has_value();
    }
    case Field::Speed:
        return takeGeneration(rest, step.text, fields.mode.generation);
    case Field::Width:
        return takeWholeNumber(rest, fields.mode.width);
    case Field::MostSpeed:
        return takeGeneration(rest, step.text, fields.capable.generation);
    case Field::MostWidth:
        return takeWholeNumber(rest, fields.capable.width);
    }
    return false;
}

std::optional<PatternFields> Pattern::matchSteps(std::string_view rest) const
{
    PatternFields fields;
    for (const Step& step : m_steps) {
        if (!takeField(step, rest, fields) || !rest.starts_with(step.text))
            return std::nullopt;
        rest.remove_prefix(step.text.size());
    }
    return fields;
}

std::optional<PatternFields> Pattern::match(std::string_view line) const
{
    if (m_steps.front().text.empty())
        return matchSteps(line);
    // A prefix may hold the first words by chance, but not many times over.
    constexpr int mostStarts = 4;
    std::size_t start = line.find(m_steps.front().text);
    for (int attempt = 0; attempt < mostStarts && start != std::string_view::npos; ++attempt) {
        if (auto fields = matchSteps(line.substr(start)))
            return fields;
        start = line.find(m_steps.front().text, start + 1);
    }
    return std::nullopt;
}

} // namespace lanemap
