// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

namespace lanemap {
namespace {

constexpr bool isBlank(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

template <class Number, class... Options> std::optional<Number> parseWhole(std::string_view text, Options... options)
{
    Number value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, options...);
    if (text.empty() || error != std::errc() || end != text.end())
        return std::nullopt;
    return value;
}

bool isDigit(char character)
{
    return character >= '0' && character <= '9';
}

std::string_view takeNumber(std::string_view& text)
{
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return digits;
}

/// The length of the well-formed, visible character that starts the text, or 0.
std::size_t visibleCharacterLength(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || text.size() < length)
        return 0;
    unsigned code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        const auto byte = static_cast<unsigned char>(next);
        if ((byte & 0xc0U) != 0x80)
            return 0;
        code = (code << 6U) | (byte & 0x3fU);
    }
    // Two-byte forms start above the C1 controls.
    constexpr std::array<unsigned, 5> smallest{0, 0, 0xa0, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    const bool reordersText = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const bool notInXml = code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < smallest.at(length) || surrogate || reordersText || notInXml ? 0 : length;
}

} // namespace

std::string_view trim(std::string_view text)
{
    while (!text.empty() && isBlank(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isBlank(text.back()))
        text.remove_suffix(1);
    return text;
}

std::string toLower(std::string_view text)
{
    std::string lowered(text);
    for (char& character : lowered) {
        if (character >= 'A' && character <= 'Z')
            character = static_cast<char>(character - 'A' + 'a');
    }
    return lowered;
}

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> pieces;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    pieces.push_back(text);
    return pieces;
}

std::vector<std::string_view> splitWords(std::string_view text)
{
    std::vector<std::string_view> words;
    for (auto start = std::ranges::find_if_not(text, isBlank); start != text.end();) {
        const auto end = std::find_if(start, text.end(), isBlank);
        words.emplace_back(start, end);
        start = std::find_if_not(end, text.end(), isBlank);
    }
    return words;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator)
{
    return fmt::format("{}", fmt::join(parts, separator));
}

std::string joinProse(const std::vector<std::string>& parts, std::string_view conjunction)
{
    if (parts.size() < 2)
        return join(parts, "");
    return fmt::format("{} {} {}", fmt::join(parts.begin(), parts.end() - 1, ", "), conjunction, parts.back());
}

std::string countOf(std::size_t count, std::string_view singular, std::string_view plural)
{
    if (count == 1)
        return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::optional<int> parseInt(std::string_view text)
{
    const auto number = parseWhole<int>(trim(text));
    return number > -wholeNumberLimit && number < wholeNumberLimit ? number : std::nullopt;
}

std::optional<std::uint64_t> parseUnsigned(std::string_view text, int base)
{
    text = trim(text);
    if (base == 16 && (text.starts_with("0x") || text.starts_with("0X")))
        text.remove_prefix(2);
    return parseWhole<std::uint64_t>(text, base);
}

std::optional<double> parseDouble(std::string_view text)
{
    const auto value = parseWhole<double>(trim(text));
    return value && std::isfinite(*value) ? value : std::nullopt;
}

bool naturalLess(std::string_view left, std::string_view right)
{
    const bool tieBreak = left < right;
    while (!left.empty() && !right.empty()) {
        if (isDigit(left.front()) && isDigit(right.front())) {
            const auto first = takeNumber(left);
            const auto second = takeNumber(right);
            if (first != second)
                return first.size() == second.size() ? first < second : first.size() < second.size();
        } else if (left.front() != right.front()) {
            return left.front() < right.front();
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? tieBreak : left.empty();
}

std::string printable(std::string_view text)
{
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = visibleCharacterLength(text);
        if (length > 0)
            result += text.substr(0, length);
        else
            result += isBlank(text.front()) ? ' ' : '?';
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string shellQuote(std::string_view word)
{
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos)
        return std::string(word);
    return fmt::format("'{}'", fmt::join(split(word, '\''), "'\\''"));
}

std::vector<int> parseIndexList(std::string_view text)
{
    constexpr int largestIndex = 1 << 16;
    std::vector<int> indices;
    for (const auto range : split(text, ',')) {
        const auto dash = range.find('-');
        const auto first = parseInt(range.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : parseInt(range.substr(dash + 1));
        if (!first || !last || *last < *first || *last > largestIndex || indices.size() > largestIndex)
            return {};
        for (int index = *first; index <= *last; ++index)
            indices.push_back(index);
    }
    return indices;
}

std::string formatIndexList(std::vector<int> indices)
{
    std::ranges::sort(indices);
    std::vector<std::string> ranges;
    for (std::size_t next = 0; next < indices.size();) {
        const int first = indices[next];
        int last = first;
        for (; next < indices.size() && indices[next] <= last + 1; ++next)
            last = indices[next];
        ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    }
    return join(ranges, ",");
}

std::string timestampNow()
{
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    gmtime_r(&now, &utc);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                       utc.tm_hour, utc.tm_min, utc.tm_sec);
}

} // namespace lanemap
