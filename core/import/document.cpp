// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/document.h"

#include "events/stamp.h"
#include "import/commands.h"
#include "import/encoding.h"
#include "import/paste/wrapping.h"
#include "model/files.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace lanemap {
namespace {

constexpr unsigned fourHashBits = 18;

std::size_t hashOfFour(const char* characters)
{
    std::uint32_t four = 0;
    std::memcpy(&four, characters, sizeof four);
    return (four * 0x9e3779b1U) >> (32 - fourHashBits);
}

/// Every reader seeks its markers in every text, and most are absent.
std::vector<std::uint8_t> indexFours(std::string_view text)
{
    constexpr std::size_t worthIndexing = 65536;
    if (text.size() < worthIndexing)
        return {};
    std::vector<std::uint8_t> fours(std::size_t{1} << fourHashBits);
    std::uint8_t* const present = fours.data();
    for (const char *at = text.data(), *last = at + text.size() - 4; at <= last; ++at)
        present[hashOfFour(at)] = 1;
    return fours;
}

} // namespace

Document::Document(std::string_view bytes, std::string name) : m_name(std::move(name))
{
    const std::string visible = visibleText(decodeFile(bytes, m_name));
    LineStore store;
    PastedLines lines = unquotedLines(visible, m_name, 0);
    unwrapLines(lines, store);
    std::vector<const PastedLine*> all;
    for (const PastedLine& line : lines)
        all.push_back(&line);
    adopt(all);
}

Document::Document(std::span<const PastedLine* const> lines, std::string name) : m_name(std::move(name))
{
    adopt(lines);
}

void Document::adopt(std::span<const PastedLine* const> lines)
{
    m_starts.reserve(lines.size() + 1);
    m_starts.push_back(0);
    for (const PastedLine* line : lines) {
        const std::size_t position = size();
        m_numbers.push_back(line->number);
        const auto tabs = static_cast<std::size_t>(std::ranges::count(line->text, '\t'));
        if (m_text.size() + line->text.size() + 7 * tabs > 2 * inputLimit.count)
            fail(position,
                 fmt::format("with its tabs expanded, the text is far past the limit of {}", toString(inputLimit)));
        appendPlainLine(m_text, line->text);
        m_text += '\n';
        m_starts.push_back(static_cast<std::uint32_t>(m_text.size()));
        if (line->rank >= 0) {
            m_ranks.resize(lines.size(), -1);
            m_ranks[position] = line->rank;
        }
        if (!line->stamp.empty()) {
            m_labels.resize(lines.size());
            m_labels[position] = line->stamp;
        }
        if (line->gapAbove)
            m_gaps.push_back(position);
    }
    m_endsWithinLine = !lines.empty() && lines.back()->cut;
    m_fours = indexFours(m_text);
    m_claimed.resize(size());
    m_commands = findCommands(*this);
}

std::string_view Document::operator[](std::size_t line) const
{
    if (line >= size())
        return {};
    return {m_text.data() + m_starts[line], m_starts[line + 1] - m_starts[line] - 1};
}

std::string_view Document::text(std::size_t first, std::size_t end) const
{
    end = std::min(end, size());
    first = std::min(first, end);
    return {m_text.data() + m_starts[first], m_starts[end] - m_starts[first]};
}

std::size_t Document::lineOf(const char* character) const
{
    const auto offset = static_cast<std::uint32_t>(character - m_text.data());
    return static_cast<std::size_t>(std::ranges::upper_bound(m_starts, offset) - m_starts.begin()) - 1;
}

std::optional<int> Document::rankAt(std::size_t line) const
{
    return line < m_ranks.size() && m_ranks[line] >= 0 ? std::optional(m_ranks[line]) : std::nullopt;
}

std::string_view Document::labelAt(std::size_t line) const
{
    return line < m_labels.size() ? m_labels[line] : std::string_view();
}

bool Document::isAbridged(std::size_t first, std::size_t end) const
{
    if (const auto gap = std::ranges::upper_bound(m_gaps, first); gap != m_gaps.end()) {
        while (end < *gap && (*this)[end].empty())
            ++end;
        if (*gap <= end)
            return true;
    }
    // What follows a blank line may have been pasted without its own command.
    const PastedCommand* command = commandAt(first);
    return command && command->filtered && !contains(trim(text(command->end, first + 1)), "\n\n");
}

const PastedCommand* Document::commandAt(std::size_t line) const
{
    const auto after = std::ranges::upper_bound(m_commands, line, {}, &PastedCommand::line);
    return after == m_commands.begin() ? nullptr : &*std::prev(after);
}

bool Document::isCommand(std::size_t line) const
{
    const PastedCommand* command = commandAt(line);
    return command && line < command->end;
}

std::size_t Document::find(std::size_t from, std::string_view part) const
{
    for (std::size_t at = 0; !m_fours.empty() && at + 4 <= part.size(); ++at) {
        if (m_fours[hashOfFour(part.data() + at)] == 0)
            return size();
    }
    for (; from < size(); ++from) {
        if (m_claimed[from])
            continue;
        const std::size_t found = m_text.find(part, m_starts[from]);
        if (found == std::string::npos)
            break;
        from = lineOf(m_text.data() + found);
        if (!claimed(from))
            return from;
    }
    return size();
}

void Document::claim(std::size_t first, std::size_t end)
{
    m_lastClaim = {first, std::min(end, size())};
    for (std::size_t line = first; line < m_lastClaim.second; ++line)
        m_claimed[line] = true;
}

void Document::takeOut(std::size_t first, std::size_t end)
{
    claim(first, end);
    m_takenOut.resize(size());
    for (std::size_t line = first; line < std::min(end, size()); ++line)
        m_takenOut[line] = true;
}

void Document::rollBack(std::vector<bool> earlierClaims, std::size_t failedLine)
{
    auto [first, end] = m_lastClaim;
    if (failedLine < first || failedLine > end) {
        const auto fresh = [&](std::size_t line) { return claimed(line) && !earlierClaims[line]; };
        for (first = failedLine; first > 0 && fresh(first - 1);)
            --first;
        for (end = failedLine + 1; fresh(end);)
            ++end;
    }
    m_claimed = std::move(earlierClaims);
    m_takenOut.clear();
    claim(first, end);
}

Source Document::sourceAt(std::size_t line) const
{
    return {.file = m_name,
            .line = m_numbers.empty() ? 1 : m_numbers[std::min(line, m_numbers.size() - 1)],
            .time = labelAt(line).empty() ? Moment() : parseStamp(labelAt(line)).time};
}

std::size_t Document::lineOf(const Source& source) const
{
    return static_cast<std::size_t>(std::ranges::lower_bound(m_numbers, source.line) - m_numbers.begin());
}

void Document::fail(std::size_t line, std::string_view cause) const
{
    constexpr std::size_t longestCause = 400;
    const std::string shown = printable(cause.substr(0, longestCause));
    throw InputError(fmt::format("{}:{}: {}", m_name, sourceAt(line).line, shown), line, shown);
}

} // namespace lanemap
