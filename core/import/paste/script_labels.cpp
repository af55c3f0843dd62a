// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/script_labels.h"

#include "import/paste/complaints.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

namespace lanemap {
namespace {

enum class LabelForm { Count, Time, Bracket, Colon, Bar, Word };

struct LeadingField {
    std::string_view name;
    std::size_t length = 0;
};

std::optional<LeadingField> colonField(std::string_view text)
{
    const std::size_t colon = text.find(':');
    if (colon == 0 || colon == std::string_view::npos || text.starts_with('#'))
        return std::nullopt;
    const std::string_view name = text.substr(0, colon);
    const bool setOff = colon + 1 == text.size() || text[colon + 1] == ' ' || text[colon + 1] == '\t';
    // grep puts no blank after a file's name, nor Python's logging after its fields.
    const bool tight = !contains(name, " ") && std::ranges::any_of(name, isLetter) && name.size() > 2;
    if (!tight && !(setOff && std::ranges::count(name, ' ') < 3))
        return std::nullopt;
    return LeadingField{name, colon + 1};
}

std::optional<LeadingField> leadingField(std::string_view line, LabelForm form)
{
    constexpr std::size_t longestField = 120;
    const std::string_view text = afterIndentation(line).substr(0, longestField);
    const std::string_view word = firstWordOf(text);
    std::optional<LeadingField> field;
    switch (form) {
    case LabelForm::Count:
        if (const std::size_t end = std::min(text.find_first_not_of(decimalDigits), text.size());
            end > 0 && (end == text.size() || contains(":-|) \t", text.substr(end, 1))))
            field = {text.substr(0, end), std::min(end + 1, text.size())};
        break;
    case LabelForm::Time:
        if (const std::string shape = shapeOf(word);
            isListed(shape, "0:0:0 0:0:0.0 0:0:0,0 0:0:0: 0-0-0 0/0/0") || (shape == "0.0" && word.find('.') >= 10))
            field = {{}, word.size()};
        break;
    case LabelForm::Bracket:
        if (const std::size_t close = text.find(text.starts_with('[') ? ']' : (text.starts_with('(') ? ')' : '>'));
            close != std::string_view::npos
            && (contains("[(", text.substr(0, 1)) || (text.starts_with('<') && close < word.size()))
            && shapeOf(trim(text.substr(1, close - 1))) != "0.0")
            field = {trim(text.substr(1, close - 1)), close + (text.substr(close + 1).starts_with(':') ? 2 : 1)};
        break;
    case LabelForm::Colon:
        field = colonField(text);
        break;
    case LabelForm::Bar:
        if (const std::size_t bar = text.find_first_of("|>");
            bar != std::string_view::npos && std::ranges::count(trim(text.substr(0, bar)), ' ') < 2 && bar > 0)
            field = {trim(text.substr(0, bar)), bar + 1};
        break;
    case LabelForm::Word:
        if (!isCellValue(word) && word != "#")
            field = {word, word.size()};
        break;
    }
    if (field)
        field->length += line.size() - afterIndentation(line).size();
    return field;
}

/// Narrows the stretch to the lines from the first to the last whose label repeats. Prose around them has its own.
std::span<PastedLine* const> repeatingPart(std::span<PastedLine* const> stretch, LabelForm form)
{
    const auto nameOfLine = [&](const PastedLine* line) { return leadingField(line->text, form)->name; };
    if (form == LabelForm::Count) {
        const auto stalls
            = [&](auto above, auto line) { return parseInt(nameOfLine(line)) <= parseInt(nameOfLine(above)); };
        const bool counts
            = parseInt(nameOfLine(stretch.front())) > 0 && std::ranges::adjacent_find(stretch, stalls) == stretch.end();
        return counts ? stretch : stretch.first(0);
    }
    std::map<std::string, std::size_t> uses;
    for (const PastedLine* line : stretch)
        ++uses[shapeOf(nameOfLine(line))];
    const auto repeats = [&](const PastedLine* line) { return uses[shapeOf(nameOfLine(line))] > 1; };
    while (!stretch.empty() && !repeats(stretch.front()))
        stretch = stretch.subspan(1);
    while (!stretch.empty() && !repeats(stretch.back()))
        stretch = stretch.first(stretch.size() - 1);
    const auto repeating = static_cast<std::size_t>(std::ranges::count_if(stretch, repeats));
    const bool mostly = form == LabelForm::Word ? repeating == stretch.size() : 5 * repeating >= 4 * stretch.size();
    return mostly ? stretch : stretch.first(0);
}

void peel(PastedLine& line, LabelForm form)
{
    const LeadingField field = *leadingField(line.text, form);
    // "[ERROR]" among "[INFO]" is what the line has to say.
    if (opensWithComplaint(field.name))
        return;
    line.text = afterLabel(line.text, field.length);
    const std::string_view name = field.name.substr(field.name.find_last_of('/') + 1);
    if (line.naming == Naming::None && form != LabelForm::Count && mayNameHost(name)) {
        line.speaker = field.name;
        line.naming = Naming::Label;
    }
}

} // namespace

Peeled peelLabels(PastedLines& lines, const std::vector<bool>& unread)
{
    using enum LabelForm;
    const auto positionOf = [&](const PastedLine* line) { return static_cast<std::size_t>(line - lines.data()); };
    struct Peeling {
        std::span<PastedLine* const> lines;
        LabelForm form;
    };
    // Where several forms fit, the one that covers most lines is the label, and the others are the tool's own.
    std::deque<std::vector<PastedLine*>> stretches;
    std::vector<Peeling> peelings;
    const auto written = std::ranges::count_if(lines, [](const PastedLine& line) { return !trim(line.text).empty(); });
    for (const LabelForm form : {Time, Count, Bracket, Colon, Bar, Word}) {
        const auto fits = [&](const PastedLine& line) { return leadingField(line.text, form).has_value(); };
        const auto consider = [&](std::span<PastedLine* const> stretch) {
            stretch = repeatingPart(stretch, form);
            const auto left = std::ranges::count_if(stretch, [&](auto line) { return unread[positionOf(line)]; });
            // A lenient reader may have taken lines with their label on.
            const bool onMost = 5 * std::ssize(stretch) >= 4 * written;
            if (stretch.size() > 1 && (onMost || 2 * left >= std::ssize(stretch)))
                peelings.push_back({stretches.emplace_back(stretch.begin(), stretch.end()), form});
        };
        forEachStretch(lines, fits, consider);
    }
    std::ranges::stable_sort(peelings, std::greater(), [](const Peeling& one) { return one.lines.size(); });
    std::vector<bool> peeled(lines.size());
    for (const auto& [stretch, form] : peelings) {
        if (std::ranges::any_of(stretch, [&](auto line) { return peeled[positionOf(line)]; }))
            continue;
        for (PastedLine* line : stretch) {
            peel(*line, form);
            peeled[positionOf(line)] = true;
        }
    }
    if (peelings.empty())
        return Peeled::Nothing;
    return 5 * std::ssize(peelings.front().lines) >= 4 * written ? Peeled::MostLines : Peeled::SomeLines;
}

} // namespace lanemap
