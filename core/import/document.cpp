// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/document.h"

#include "import/commands.h"
#include "import/encoding.h"
#include "import/wrapping.h"
#include "model/files.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

Document::Document(std::string_view bytes, std::string name) : m_name(std::move(name))
{
    constexpr std::ptrdiff_t mostLines = 4'000'000;
    std::string visible;
    try {
        if (bytes.size() > inputLimit.count)
            throw Error(fmt::format("it is larger than the limit of {}", toString(inputLimit)));
        visible = visibleText(decodeText(bytes));
        if (std::ranges::count(visible, '\n') > mostLines)
            throw Error(fmt::format("it has more than {} lines", mostLines));
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", m_name, error.what()));
    }

    std::vector<std::string_view> lines = split(visible, '\n');
    const std::string_view last = lines.back();
    if (last.empty())
        lines.pop_back();
    m_ranks = unwrapLines(lines);
    m_numbers = dropDoubleSpacing(lines, m_ranks);
    // A blank or a closing fence after the last word shows that the word is whole.
    m_endsWithinLine = !last.empty() && !contains(" \t`", last.substr(last.size() - 1));

    m_text.reserve(visible.size() + visible.size() / 2);
    m_starts.reserve(lines.size() + 1);
    m_starts.push_back(0);
    for (const std::string_view line : lines) {
        const auto tabs = static_cast<std::size_t>(std::ranges::count(line, '\t'));
        if (m_text.size() + line.size() + 7 * tabs > 2 * inputLimit.count)
            fail(size(),
                 fmt::format("with its tabs expanded, the text is far past the limit of {}", toString(inputLimit)));
        appendPlainLine(m_text, line);
        m_text += '\n';
        m_starts.push_back(static_cast<std::uint32_t>(m_text.size()));
    }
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
    claim(first, end);
}

Source Document::sourceAt(std::size_t line) const
{
    return {.file = m_name,
            .line = m_numbers.empty() ? static_cast<int>(line) + 1 : m_numbers[std::min(line, m_numbers.size() - 1)]};
}

std::size_t Document::lineOf(const Source& source) const
{
    if (m_numbers.empty())
        return static_cast<std::size_t>(std::max(source.line, 1) - 1);
    return static_cast<std::size_t>(std::ranges::lower_bound(m_numbers, source.line) - m_numbers.begin());
}

void Document::fail(std::size_t line, std::string_view cause) const
{
    constexpr std::size_t longestCause = 400;
    const std::string shown = printable(cause.substr(0, longestCause));
    throw InputError(fmt::format("{}:{}: {}", m_name, sourceAt(line).line, shown), line, shown);
}

} // namespace lanemap
