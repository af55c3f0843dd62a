// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/wrapping.h"

#include "import/fields.h"
#include "import/paste/host_headings.h"
#include "import/paste/prefixes.h"
#include "import/paste/shapes.h"
#include "import/paste/typed_marks.h"
#include "model/error.h"
#include "model/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

void dropQuoting(std::string_view& line)
{
    for (std::string_view rest = afterIndentation(line); rest.starts_with('>'); rest = afterIndentation(line))
        line = afterLabel(rest, 1);
}

void dropFences(std::string_view& line)
{
    std::string_view rest = afterIndentation(line);
    if (rest.empty())
        return;
    if (rest.starts_with('`') || rest.starts_with("~~~")) {
        const std::size_t ticks = std::min(rest.find_first_not_of(rest.front()), rest.size());
        line = rest.substr(ticks);
        const bool namesLanguage
            = trim(line).find_first_not_of("abcdefghijklmnopqrstuvwxyz+-") == std::string_view::npos;
        if (ticks >= 3 && namesLanguage)
            line = {};
    } else if (rest.front() == '<' || rest.front() == '[' || rest.front() == '{') {
        for (const std::string_view tag : {"<pre>", "<code>", "[code]", "{code}", "{noformat}"}) {
            if (rest.starts_with(tag))
                line = rest = rest.substr(tag.size());
        }
    }
    while (line.ends_with(' ') || line.ends_with('\t') || line.ends_with('`'))
        line.remove_suffix(1);
    if (line.ends_with('>') || line.ends_with(']')) {
        for (const std::string_view tag : {"</pre>", "</code>", "[/code]", "<br>", "<br/>"}) {
            if (line.ends_with(tag))
                line.remove_suffix(tag.size());
        }
    }
}

/// Benchmarks start their headings with "#", but never their rows: such a block was commented out as a whole.
void dropCommentMarks(PastedLines& lines)
{
    const auto commented = [](const PastedLine& line) { return afterIndentation(line.text).starts_with('#'); };
    const auto holdsData = [](const PastedLine* line) {
        const std::string_view rest = afterIndentation(afterIndentation(line->text).substr(1));
        if (rest.starts_with("GPU0") || rest.starts_with("LnkSta:") || rest.starts_with("Link 0:"))
            return true;
        const auto words = splitWords(rest.substr(0, 200));
        return words.size() > 1 && std::ranges::all_of(words, [](auto word) { return parseFigure(word).has_value(); });
    };
    forEachStretch(lines, commented, [&](std::span<PastedLine* const> stretch) {
        if (std::ranges::none_of(stretch, holdsData))
            return;
        for (PastedLine* line : stretch)
            line->text = afterLabel(afterIndentation(line->text), 1);
    });
}

/// Whether the asterisks between these two texts were typed for emphasis, and are no product or ornament.
bool isEmphasis(std::string_view before, std::string_view after)
{
    const char left = before.empty() ? ' ' : before.back();
    const char right = after.empty() || after.front() == '\t' ? ' ' : after.front();
    if (left != ' ' || right != ' ')
        return !isWordCharacter(left) || !isWordCharacter(right);
    return (before.size() > 1 && isDecimal(before[before.size() - 2])) || (after.size() > 1 && isDecimal(after[1]));
}

/// Takes out the blank line that forums and mail programs put after every line.
void dropDoubleSpacing(PastedLines& lines)
{
    constexpr std::size_t shortestRun = 6;
    std::vector<bool> dropped(lines.size());
    std::vector<std::size_t> added;
    std::size_t run = 0;
    for (std::size_t line = 0; line <= lines.size();) {
        std::size_t next = line + 1;
        while (next < lines.size() && trim(lines[next].text).empty())
            ++next;
        const std::size_t blanks = next - line - 1;
        if (blanks % 2 == 1) {
            ++run;
            for (std::size_t blank = line + 1; blank < next; blank += 2)
                added.push_back(blank);
        } else {
            for (const std::size_t blank : added)
                dropped[blank] = run >= shortestRun;
            added.clear();
            run = 0;
        }
        line = next;
    }
    std::size_t kept = 0;
    for (std::size_t line = 0; line < lines.size(); ++line) {
        if (!dropped[line] || lines[line].gapAbove)
            lines[kept++] = lines[line];
    }
    lines.resize(kept);
}

} // namespace

PastedLines unquotedLines(std::string_view text, const std::string& name, int firstLine)
{
    constexpr std::ptrdiff_t mostLines = 4'000'000;
    const std::ptrdiff_t count = std::ranges::count(text, '\n');
    if (count > mostLines)
        throw Error(fmt::format("{}: it has more than {} lines", name, mostLines));
    PastedLines lines;
    lines.reserve(static_cast<std::size_t>(count) + 1);
    for (int number = firstLine + 1; !text.empty(); ++number) {
        const std::size_t end = text.find('\n');
        PastedLine line{.text = text.substr(0, end), .number = number, .lastNumber = number};
        // A blank or a closing fence after the last word shows that the word is whole, unless a value is still due.
        line.cut = end == std::string_view::npos
            && (!contains(" \t`", text.substr(text.size() - 1)) || text.ends_with(": "));
        text.remove_prefix(std::min(line.text.size() + 1, text.size()));
        dropQuoting(line.text);
        lines.push_back(line);
    }
    return lines;
}

void unwrapLines(PastedLines& lines, LineStore& store)
{
    for (PastedLine& line : lines)
        dropFences(line.text);
    dropDoubleSpacing(lines);
    dropElisions(lines, store);
    dropKnownPrefixes(lines, store);
    dropHostHeadings(lines);
    dropCommentMarks(lines);
    dropArrows(lines, store);
    dropElisions(lines, store);
}

void appendPlainLine(std::string& text, std::string_view line)
{
    constexpr std::size_t tabStop = 8;
    const std::size_t start = text.size();
    while (!line.empty()) {
        const auto* special = std::ranges::find_if(line, [](char at) { return at == '\t' || at == '*' || at == '\\'; });
        std::size_t used = static_cast<std::size_t>(special - line.begin());
        if (used > 0) {
            text += line.substr(0, used);
        } else if (line.front() == '\t') {
            text.append(tabStop - (text.size() - start) % tabStop, ' ');
            used = 1;
        } else if (line.front() == '\\') {
            text += line.starts_with("\\_") || line.starts_with("\\*") ? "" : "\\";
            used = 1;
        } else {
            used = std::min(line.find_first_not_of('*'), line.size());
            if (!isEmphasis(std::string_view(text).substr(start), line.substr(used)))
                text += line.substr(0, used);
        }
        line.remove_prefix(used);
    }
    while (text.size() > start && text.back() == ' ')
        text.pop_back();
}

} // namespace lanemap
