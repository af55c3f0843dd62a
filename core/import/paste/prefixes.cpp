// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/prefixes.h"

#include "import/fields.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

using Stretch = std::span<PastedLine* const>;

/// Whether the text starts in this form, in which 0 stands for a digit, _ for a digit or a space, and T for a T or one.
bool startsInForm(std::string_view text, std::string_view form)
{
    return text.size() >= form.size()
        && std::ranges::equal(form, text.substr(0, form.size()), [](char wanted, char is) {
               if (wanted == '0' || wanted == '_')
                   return isDecimal(is) || (wanted == '_' && is == ' ');
               return is == wanted || (wanted == 'T' && is == ' ');
           });
}

/// The length of "2026-12-25T09:00:00.123Z ", "[2026-12-25 09:00:00] " or "Dec 25 09:00:00 "; 0 for anything else.
std::size_t clockLength(std::string_view line)
{
    constexpr std::string_view numeric = "0000-00-00T00:00:00";
    if (line.size() < std::string_view("Dec 5 09:00:00").size())
        return 0;
    const bool bracketed = line.starts_with('[');
    const bool weekday = line[3] == ' ' && isListed(line.substr(0, 3), "Mon Tue Wed Thu Fri Sat Sun");
    std::size_t end = bracketed ? 1 : (weekday ? 4 : 0);
    if (startsInForm(line.substr(end), numeric))
        end += numeric.size();
    else if (line[3] != ' ' || !isListed(line.substr(0, 3), "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"))
        return 0;
    else if (startsInForm(line.substr(4), "_0 00:00:00") || startsInForm(line.substr(4), "0 00:00:00"))
        end = line.find(':') + 6;
    else
        return 0;
    end = std::min(line.find_first_not_of("0123456789.,:+-Z", end), line.size());
    if (bracketed != line.substr(end).starts_with(']') || line[end - 1] == ',')
        return 0;
    // The journal's full form names the zone.
    end = weekday ? std::min(line.find(' ', end + 1), line.size()) : end + (bracketed ? 1 : 0);
    return line.size() - afterLabel(line, end).size();
}

/// The length of "[ 1234.567] ", which the journal puts before a sender and dmesg before a message.
std::size_t uptimeLength(std::string_view line)
{
    const std::size_t end = line.starts_with('[') ? line.find_first_not_of("0123456789. ", 1) : 0;
    return end > 3 && end != std::string_view::npos && line.substr(end).starts_with("] ") ? end + 2 : 0;
}

struct LogSender {
    std::string_view host;
    std::size_t length = 0;
    bool certain = false;
};

/// "gpu01 check.sh[4711]: ", or without the number, which a tool's own words can look like.
LogSender senderOf(std::string_view text)
{
    const std::string_view host = text.substr(0, text.find(' '));
    const std::string_view rest = text.substr(std::min(host.size() + 1, text.size()));
    const std::string_view tag = rest.substr(0, rest.find_first_of(" \t"));
    if (host.empty() || !isWordCharacter(host.front()) || contains(host, ":") || tag.size() < 2 || !tag.ends_with(':')
        || isDecimal(tag.front()))
        return {};
    return {host, text.size() - afterLabel(rest, tag.size()).size(),
            tag == "kernel:" || shapeOf(tag).ends_with("[0]:")};
}

/// rsyslog writes a tab as "#011".
void restoreTabs(PastedLine& line, LineStore& store)
{
    constexpr std::string_view escaped = "#011";
    if (!contains(line.text, escaped))
        return;
    std::string text;
    std::string_view rest = line.text;
    for (auto at = rest.find(escaped); at != std::string_view::npos; at = rest.find(escaped)) {
        text.append(rest.substr(0, at)) += '\t';
        rest.remove_prefix(at + escaped.size());
    }
    line.text = store.keep(text.append(rest));
}

void nameHost(PastedLine& line, std::string_view host)
{
    if (line.naming != Naming::Host) {
        line.speaker = host;
        line.naming = Naming::Host;
    }
}

void dropLogStamps(PastedLines& lines, LineStore& store)
{
    const auto timeLength = [](std::string_view text) { return std::max(clockLength(text), uptimeLength(text)); };
    const auto stamped = [&](const PastedLine& line) { return line.stamp.empty() && timeLength(line.text) > 0; };
    forEachStretch(lines, stamped, [&](Stretch stretch) {
        const bool allSigned = std::ranges::all_of(stretch, [](const PastedLine* line) {
            const std::size_t clock = clockLength(line->text);
            return clock > 0 && senderOf(line->text.substr(clock)).length > 0;
        });
        for (PastedLine* line : stretch) {
            std::size_t length = timeLength(line->text);
            const std::string_view rest = line->text.substr(length);
            if (const LogSender sender = senderOf(rest); sender.certain || (allSigned && stretch.size() > 1)) {
                length += sender.length;
                nameHost(*line, sender.host);
            } else if (clockLength(line->text) == 0) {
                continue;
            } else if (rest.starts_with("stdout F") || rest.starts_with("stderr F")) {
                length = line->text.size() - afterLabel(rest, std::string_view("stdout F").size()).size();
            }
            line->stamp = line->text.substr(0, length);
            line->text.remove_prefix(length);
            restoreTabs(*line, store);
        }
    });
}

/// In a system's log, other programs write between a tool's lines.
void setOtherProgramsAside(PastedLines& lines)
{
    constexpr std::size_t reach = 12;
    struct Program {
        std::size_t lines = 0;
        std::size_t last = 0;
    };
    std::map<std::string_view, Program> programs;
    for (const PastedLine& line : lines) {
        if (!line.stamp.empty())
            ++programs[programOfStamp(line.stamp)].lines;
    }
    for (std::size_t at = 0; programs.size() > 1 && at < lines.size(); ++at) {
        const std::string_view name = programOfStamp(lines[at].stamp);
        if (name.empty() || name == "kernel")
            continue;
        Program& program = programs[name];
        for (std::size_t between = program.last; program.last > 0 && at - program.last < reach && between < at;
             ++between) {
            const std::string_view other = programOfStamp(lines[between].stamp);
            if (!other.empty() && other != name && lines[between].speaker == lines[at].speaker
                && programs[other].lines < program.lines)
                lines[between].aside = true;
        }
        program.last = at + 1;
    }
}

/// kubectl's "[pod/name/container] ".
void dropPodName(PastedLine& line)
{
    constexpr std::string_view opening = "[pod/";
    const std::size_t close = line.text.starts_with(opening) ? line.text.find(']') : std::string_view::npos;
    if (close == std::string_view::npos)
        return;
    const std::string_view path = line.text.substr(opening.size(), close - opening.size());
    nameHost(line, path.substr(0, path.find('/')));
    line.text = afterLabel(line.text, close + 1);
}

/// Open MPI's "[1,0]<stdout>:" and torchrun's "[rank0]:".
void dropRankTag(PastedLine& line)
{
    const std::string_view rest = afterIndentation(line.text);
    const std::size_t close = rest.starts_with('[') ? rest.substr(0, 80).find(']') : std::string_view::npos;
    if (close == std::string_view::npos)
        return;
    const std::string_view inside = rest.substr(1, close - 1);
    const std::string_view after = rest.substr(close + 1);
    if (after.starts_with("<stdout>:") || after.starts_with("<stderr>:")) {
        line.text = after.substr(std::string_view("<stdout>:").size());
        line.rank = parseInt(inside.substr(inside.rfind(',') + 1)).value_or(-1);
    } else if (const auto rank = after.starts_with(':') ? numberAfterPrefix(inside, "rank") : std::nullopt) {
        line.text = afterLabel(after, 1);
        line.rank = *rank;
    }
}

/// `cat -n` and `nl` right-align the number in six columns, and put a tab after it.
void dropLineNumbers(PastedLines& lines)
{
    constexpr std::size_t width = 6;
    const auto numberOf = [](const PastedLine& line) {
        const bool setOff = line.text.size() == width || (line.text.size() > width && line.text[width] == '\t');
        return setOff ? parseInt(line.text.substr(0, width)) : std::nullopt;
    };
    forEachStretch(
        lines, [&](const PastedLine& line) { return numberOf(line) > 0; },
        [&](Stretch stretch) {
            const auto follows = [&](auto above, auto line) { return *numberOf(*above) + 1 == numberOf(*line); };
            if (std::ranges::adjacent_find(stretch, follows) == stretch.end())
                return;
            for (PastedLine* line : stretch)
                line->text.remove_prefix(std::min(width + 1, line->text.size()));
        });
}

struct LineLabel {
    std::string_view name;
    std::string_view rest;
};

/// srun's "0: ", Hydra's "[0] " and pdsh's "node7: ", or something that merely looks like them.
LineLabel labelOf(std::string_view line, bool anyName)
{
    line = afterIndentation(line);
    const std::string_view word = firstWordOf(line);
    const bool bracketed = word.starts_with('[') && word.ends_with(']');
    if (word.size() < 2 || (!bracketed && !word.ends_with(':')))
        return {};
    const std::string_view name = bracketed ? word.substr(1, word.size() - 2) : word.substr(0, word.size() - 1);
    const bool isRank = !name.empty() && name.find_first_not_of(decimalDigits) == std::string_view::npos;
    const bool usual = name.find_first_of(decimalDigits) != std::string_view::npos
        && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.[],") == std::string_view::npos;
    if (!isRank && (bracketed || !(usual || anyName) || !mayNameHost(name)))
        return {};
    return {name, afterLabel(line, word.size())};
}

/// A label counts where it repeats, which the offsets of a hex dump never do, or where it counts through hosts.
void dropRepeatedLabels(PastedLines& lines)
{
    const bool fannedOut = std::ranges::any_of(lines, [](const PastedLine& line) {
        return line.text.size() > 8 && (contains(line.text, "pdsh -") || contains(line.text, "clush -"));
    });
    const auto labelled = [&](const PastedLine& line) { return !labelOf(line.text, fannedOut).name.empty(); };
    forEachStretch(lines, labelled, [&](Stretch stretch) {
        std::map<std::string_view, int> uses;
        for (const PastedLine* line : stretch)
            ++uses[labelOf(line->text, fannedOut).name];
        const auto isHostName = [](const auto& use) {
            constexpr std::size_t longestOffset = 3;
            return use.first.size() > longestOffset && !parseInt(use.first) && use.first != "gpu0";
        };
        const bool repeats = 2 * uses.size() <= stretch.size();
        if (!repeats && (stretch.size() < 2 || !std::ranges::all_of(uses, isHostName)))
            return;
        for (PastedLine* line : stretch) {
            const LineLabel label = labelOf(line->text, fannedOut);
            if (const auto rank = parseInt(label.name))
                line->rank = *rank;
            else
                nameHost(*line, label.name);
            line->text = label.rest;
        }
    });
}

/// The ranks of one MPI program print one output between them. Tasks that each run a tool print one each.
void tellTasksApart(PastedLines& lines, LineStore& store)
{
    struct Task {
        std::string opening;
        std::size_t lines = 0;
        std::string_view name;
    };
    std::map<int, Task> tasks;
    for (const PastedLine& line : lines) {
        if (line.rank < 0 || line.naming != Naming::None || isOrnament(line.text))
            continue;
        if (contains(line.text, "CCL INFO") || contains(line.text, "CCL WARN"))
            return;
        if (Task& task = tasks[line.rank]; task.lines++ == 0)
            task.opening = shapeOf(firstWordOf(line.text));
    }
    const auto echoes = [](const auto& one, const auto& next) {
        const auto [fewer, more] = std::minmax(one.second.lines, next.second.lines);
        return one.second.opening == next.second.opening && 2 * fewer >= more;
    };
    if (std::ranges::adjacent_find(tasks, echoes) == tasks.end())
        return;
    for (auto& [rank, task] : tasks)
        task.name = store.keep("task " + std::to_string(rank));
    for (PastedLine& line : lines) {
        if (const auto task = tasks.find(line.rank); task != tasks.end() && line.naming == Naming::None) {
            line.speaker = task->second.name;
            line.naming = Naming::Label;
        }
    }
}

} // namespace

void dropKnownPrefixes(PastedLines& lines, LineStore& store)
{
    dropLineNumbers(lines);
    std::ranges::for_each(lines, dropPodName);
    dropLogStamps(lines, store);
    std::ranges::for_each(lines, dropRankTag);
    dropRepeatedLabels(lines);
    // A parallel shell may have fetched a log, or started a launcher.
    dropLogStamps(lines, store);
    std::ranges::for_each(lines, dropRankTag);
    tellTasksApart(lines, store);
    setOtherProgramsAside(lines);
}

std::string_view programOfStamp(std::string_view stamp)
{
    stamp = trim(stamp);
    if (!stamp.ends_with(':') || !contains(stamp, " "))
        return {};
    stamp.remove_prefix(stamp.rfind(' ') + 1);
    return stamp.substr(0, stamp.find_first_of("[:"));
}

} // namespace lanemap
