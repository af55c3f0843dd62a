// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/typed_marks.h"

#include "import/commands.h"
#include "import/fields.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <algorithm>
#include <array>
#include <utility>

namespace lanemap {
namespace {

constexpr std::size_t longestMarkedLine = 2000;

std::size_t offsetIn(std::string_view line, std::string_view word)
{
    return static_cast<std::size_t>(word.data() - line.data());
}

bool areAllCells(std::string_view text)
{
    return std::ranges::all_of(splitWords(text), isCellValue);
}

/// Where the first arrow that points left starts, and where it ends.
std::pair<std::size_t, std::size_t> findArrow(std::string_view line)
{
    std::size_t first = std::string_view::npos;
    std::size_t end = 0;
    for (const std::string_view sign : {"←", "⬅", "⟵", "⇐", "◄", "👈"}) {
        if (const std::size_t at = line.find(sign); at < first)
            std::tie(first, end) = std::pair(at, at + sign.size());
    }
    for (auto at = line.find('<'); at < first; at = line.find('<', at + 1)) {
        const std::size_t after = std::min(line.find_first_not_of("<-=", at), line.size());
        const std::string_view rest = line.substr(after);
        // Tools print "<->" and "<-->", nvbandwidth "(row) <- GPU", and NCCL "0[0] <- 1[1]".
        const bool shortOne = line.substr(at, after - at) == "<-" && !trim(line.substr(0, at)).ends_with("(row)")
            && !contains(firstWordOf(rest), "[") && (rest.empty() || !isDecimal(rest.front()));
        if ((after - at > 2 || shortOne) && !rest.starts_with('>'))
            return {at, after};
        at = after - 1;
    }
    return {first, end};
}

bool isElisionLine(std::string_view line)
{
    constexpr std::size_t longest = 100;
    if (isLineOfFlags(line))
        return false;
    line = trim(line);
    if (line.empty() || line.size() > longest || isDecimal(line.front()))
        return false;
    constexpr std::string_view brackets = "[]()<>{}#/-*= \t";
    const std::size_t start = line.find_first_not_of(brackets);
    if (start == std::string_view::npos)
        return false;
    const std::string_view inner = line.substr(start, line.find_last_not_of(brackets) + 1 - start);
    if (inner.starts_with("..") || inner.starts_with(". .") || inner.starts_with("…") || inner.starts_with("⋮"))
        return !inner.starts_with("../") && !looksLikeRow(inner) && !contains(inner, ":");
    constexpr std::size_t longestBareMark = 6;
    if (inner.size() > longestBareMark && !contains("[(<", line.substr(0, 1)))
        return false;
    const std::string words = toLower(inner);
    const auto tellsOfACut = [](std::string_view word) {
        return isListed(word.substr(0, word.find_first_of(".,")),
                        "snip snipped cut truncated omitted skipped trimmed elided removed etc more same 8");
    };
    const bool setOff = contains("[(<", line.substr(0, 1)) && contains("])>", line.substr(line.size() - 1));
    return isListed(words, "snip 8< etc etc. etc...")
        || (setOff && !contains(inner, "\"") && !contains(inner, "<") && !contains(inner, "]") && words != "8"
            && std::ranges::any_of(splitWords(words), tellsOfACut));
}

/// The length of the sign at the start or the end of a word.
std::size_t signLength(std::string_view word, bool atStart, bool withBrackets)
{
    constexpr auto pairs
        = std::to_array<std::pair<std::string_view, std::string_view>>({{"<b>", "</b>"}, {"<mark>", "</mark>"},
                                                                        {"[b]", "[/b]"}, {"(!)", "(!)"},
                                                                        {"(?)", "(?)"},  {"(*)", "(*)"},
                                                                        {"-->", "<--"},  {"==>", "<=="},
                                                                        {"=>", "!"},     {">", "<"},
                                                                        {"!", "?"},      {"_", "_"},
                                                                        {"`", "`"},      {"~", "~"},
                                                                        {"^", "^"},      {"→", "←"},
                                                                        {"❌", "❌"},    {"❗", "❗"},
                                                                        {"⚠", "⚠"},      {"\ufe0f", "\ufe0f"},
                                                                        {"✗", "✗"},      {"✅", "✅"},
                                                                        {"✓", "✓"},      {"«", "»"},
                                                                        {"»", "«"},      {"[", "]"},
                                                                        {"(", ")"}});
    for (const auto& [opening, closing] : std::span(pairs).first(pairs.size() - (withBrackets ? 0 : 2))) {
        if (atStart ? word.starts_with(opening) : word.ends_with(closing))
            return (atStart ? opening : closing).size();
    }
    return 0;
}

std::string withoutSigns(std::string_view line, bool withBrackets)
{
    std::string text;
    std::size_t done = 0;
    for (std::string_view word : splitWords(line)) {
        word.remove_suffix(word.ends_with(',') ? 1 : 0);
        std::string_view core = word;
        while (const std::size_t length = signLength(core, true, withBrackets))
            core.remove_prefix(length);
        while (const std::size_t length = signLength(core, false, withBrackets))
            core.remove_suffix(length);
        const bool opensLine
            = done == 0 && word == "->" && offsetIn(line, word) == line.size() - afterIndentation(line).size();
        const bool isValue
            = isCellValue(core) || isListed(core, "Down Initializing Polling Disabled GB/s (downgraded)");
        if (word == "[N/A]" || !(core.empty() || isValue || opensLine))
            continue;
        text.append(line.substr(done, offsetIn(line, word) - done)).append(opensLine ? "" : core);
        done = offsetIn(line, word) + word.size();
    }
    return text.append(line.substr(done));
}

bool isOpinion(std::string_view text)
{
    const std::string lowered = toLower(text);
    return contains(text, "!") || contains(text, "?") || std::ranges::any_of(splitWords(lowered), [](auto word) {
               return isListed(word,
                               "should expected slow slower bad low wrong here this why note was problem only "
                               "broken fine good normal odd weird suspect");
           });
}

std::string withoutRemarks(std::string_view line)
{
    std::string text(line);
    for (auto open = text.find_first_of("(["); open != std::string::npos; open = text.find_first_of("([", open + 1)) {
        const std::size_t close = text.find(text[open] == '(' ? ')' : ']', open);
        if (close != std::string::npos && isOpinion(std::string_view(text).substr(open + 1, close - open - 1)))
            text.erase(open, close + 1 - open);
    }
    const auto words = splitWords(text);
    std::size_t values = 0;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::size_t start = offsetIn(text, words[at]);
        const std::string_view rest = std::string_view(text).substr(start);
        if (isCellValue(words[at])) {
            ++values;
            continue;
        }
        const bool introduced = at > 1 && (words[at].starts_with("//") || isListed(words[at], "# ## -- — – -> => - ;"))
            && at + 1 < words.size() && isLetter(words[at + 1].front())
            && (isListed(words[at], "# // —") || isOpinion(rest));
        const auto left = std::span(words).subspan(at);
        const bool afterRow = values > 1 && looksLikeRow(std::string_view(text).substr(0, start))
            && isCellValue(words[at - 1]) && !words[at - 1].ends_with(',') && !contains(rest, ", ")
            && (isOpinion(rest) || std::ranges::none_of(left, isCellValue))
            && !isListed(words[at], "GB/s MB/s MiB GiB W MHz % ns us ms");
        if (introduced || afterRow)
            return text.substr(0, start);
    }
    return text;
}

template <class Rewrite> bool rewriteLines(PastedLines& lines, LineStore& store, Rewrite rewrite)
{
    bool changed = false;
    for (PastedLine& line : lines) {
        const std::string_view text = afterIndentation(line.text);
        if (text.empty() || text.size() > longestMarkedLine || text.starts_with('#'))
            continue;
        if (std::string plain = rewrite(line.text); plain != line.text && !isCommandLine(text)) {
            line.text = store.keep(std::move(plain));
            line.cut = false;
            changed = true;
        }
    }
    return changed;
}

} // namespace

void dropArrows(PastedLines& lines, LineStore& store)
{
    std::erase_if(lines, [](const PastedLine& line) {
        const std::string_view text = afterIndentation(line.text);
        return text.starts_with("^^") || text.starts_with("^-") || firstWordOf(text) == "^" || text.starts_with("↑");
    });
    for (PastedLine& line : lines) {
        if (line.text.size() > longestMarkedLine || isLineOfFlags(line.text)
            || line.text.find_first_of("<\xe2\xf0") == std::string_view::npos
            || afterIndentation(line.text).starts_with("==> "))
            continue;
        const auto [first, end] = findArrow(line.text);
        if (first == std::string_view::npos || isCommandLine(line.text))
            continue;
        // Within a row, the cells after the arrow still count.
        const std::string_view rest = line.text.substr(end);
        const bool rowGoesOn = rest.starts_with(',') || (areAllCells(rest) && looksLikeRow(line.text.substr(0, first)));
        const std::string_view before = line.text.substr(0, first);
        line.text = rowGoesOn ? store.keep(std::string(before).append(rest.starts_with(',') ? "" : " ").append(rest))
                              : before;
        line.cut = line.cut && rowGoesOn && !trim(rest).empty();
    }
}

void dropElisions(PastedLines& lines, LineStore& store)
{
    bool gap = false;
    std::size_t kept = 0;
    for (PastedLine line : lines) {
        if (isElisionLine(line.text)) {
            gap = true;
            continue;
        }
        // Columns were left out of a matrix.
        const bool mayBeRow = line.text.size() <= longestMarkedLine && !isLineOfFlags(line.text);
        for (const std::string_view mark : {" ... ", "\t...\t", " … "}) {
            const std::size_t at = mayBeRow ? line.text.find(mark) : std::string_view::npos;
            if (at != std::string_view::npos && looksLikeRow(line.text))
                line.text = store.keep(std::string(line.text).replace(at, mark.size(), " "));
        }
        line.gapAbove = std::exchange(gap, false) || line.gapAbove;
        lines[kept++] = line;
    }
    lines.resize(kept);
    if (gap && !lines.empty()) {
        PastedLine end = lines.back();
        end.text = {};
        end.gapAbove = true;
        lines.push_back(end);
    }
}

bool dropSigns(PastedLines& lines, LineStore& store)
{
    return rewriteLines(lines, store, [](std::string_view line) {
        // Tools bracket figures too, but not in the rows of a table.
        std::string row = withoutSigns(line, true);
        return looksLikeRow(row) ? row : withoutSigns(line, false);
    });
}

bool dropRemarks(PastedLines& lines, LineStore& store)
{
    return rewriteLines(lines, store, withoutRemarks);
}

} // namespace lanemap
