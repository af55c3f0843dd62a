// SPDX-License-Identifier: GPL-3.0-or-later
#include "laws/disguises.h"

#include "model/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap::test {
namespace {

using Text = const std::string&;

/// In the format, {0} is the line, {1} its number, and {2} a second that goes up slowly.
Disguise eachLine(std::string name, const std::string& format)
{
    return {std::move(name), DisguiseKind::Wrapper, [format](Text text, Text) {
                std::string result;
                int number = 0;
                for (const std::string& line : linesOfText(text)) {
                    ++number;
                    result += fmt::format(fmt::runtime(format), line, number, number / 20 % 60) + '\n';
                }
                return result;
            }};
}

Disguise around(std::string name, const std::string& before, const std::string& after = {})
{
    return {std::move(name), DisguiseKind::Wrapper, [=](Text text, Text) { return before + text + after; }};
}

template <class Wrap> Disguise wrapper(std::string name, Wrap wrap, DisguiseKind kind = DisguiseKind::Wrapper)
{
    return {std::move(name), kind, [wrap](Text text, Text) { return wrap(text); }};
}

/// With `keepsBlanks` the blanks at a break start the next line; otherwise they are lost.
std::string brokenBetweenWords(Text text, std::size_t width, bool keepsBlanks)
{
    std::string result;
    for (std::string line : linesOfText(text)) {
        line.erase(line.find_last_not_of(" \t") + 1);
        while (line.size() > width) {
            const std::size_t blank = line.find_last_of(" \t", width);
            const std::size_t last = blank == std::string::npos ? blank : line.find_last_not_of(" \t", blank);
            if (last == std::string::npos)
                break;
            result += line.substr(0, last + 1) + '\n';
            line.erase(0, keepsBlanks ? last + 2 : line.find_first_not_of(" \t", last + 1));
        }
        result += line + '\n';
    }
    return result;
}

std::string brokenAtColumn(Text text, std::size_t width)
{
    std::string result;
    for (const std::string& line : linesOfText(text)) {
        for (std::size_t at = 0; at == 0 || at < line.size(); at += width)
            result += line.substr(at, width) + '\n';
    }
    return result;
}

/// Marks the first line that differs from the healthy text, or else the last with a figure. In `word`, {} is the first
/// word that differs; in `line`, {} is the line.
Disguise marked(std::string name, const std::string& word, const std::string& line = "{}")
{
    return {std::move(name), DisguiseKind::Marks, [=](Text text, Text healthy) {
                std::vector<std::string> lines = linesOfText(text);
                const std::vector<std::string> sound = linesOfText(healthy);
                auto [odd, other] = std::ranges::mismatch(lines, sound);
                if (odd == lines.end()) {
                    odd = std::ranges::find_if(lines.rbegin(), lines.rend(),
                                               [](Text one) { return contains(one, "0") || contains(one, "1"); })
                              .base()
                        - 1;
                    other = sound.begin() + (odd - lines.begin());
                }
                const auto words = splitWords(*odd);
                const auto soundWords = splitWords(*other);
                const auto differing = std::ranges::mismatch(words, soundWords).in1;
                const std::string_view value = differing == words.end() ? words.back() : *differing;
                const std::string typed = fmt::format(fmt::runtime(word), value);
                odd->replace(static_cast<std::size_t>(value.data() - odd->data()), value.size(), typed);
                *odd = fmt::format(fmt::runtime(line), *odd);
                return join(lines, "\n") + '\n';
            }};
}

std::string jsonRecords(Text text, const char* key, const char* ending, nlohmann::ordered_json record)
{
    std::string result;
    for (const std::string& line : linesOfText(text)) {
        record[key] = line + ending;
        result += record.dump() + '\n';
    }
    return result;
}

std::string ansibleResult(Text text)
{
    const nlohmann::json result{{"changed", true},
                                {"rc", 0},
                                {"stderr", ""},
                                {"stdout", text.substr(0, text.size() - 1)},
                                {"stdout_lines", linesOfText(text)}};
    return "gpu01 | CHANGED => " + result.dump(4) + '\n';
}

std::string busySyslog(Text text)
{
    std::string result;
    int number = 0;
    for (const std::string& line : linesOfText(text)) {
        result += "Dec  5 09:00:01 gpu01 check[77]: " + line + '\n';
        if (++number % 7 == 0)
            result += "Dec  5 09:00:01 gpu01 systemd[1]: Failed to start Daily apt download activities.\n";
    }
    return result;
}

} // namespace

std::vector<std::string> linesOfText(Text text)
{
    const auto views = split(text, '\n');
    return {views.begin(), views.end() - (text.ends_with('\n') ? 1 : 0)};
}

std::string prefixed(Text text, Text prefix)
{
    return eachLine("", prefix + "{0}").apply(text, text);
}

std::string interleaved(const std::vector<std::string>& texts)
{
    std::vector<std::string> rounds;
    for (Text text : texts) {
        const std::vector<std::string> lines = linesOfText(text);
        rounds.resize(std::max(rounds.size(), lines.size()));
        for (std::size_t at = 0; at < lines.size(); ++at)
            rounds[at] += lines[at] + '\n';
    }
    return join(rounds, "");
}

std::vector<Disguise> allDisguises()
{
    using enum DisguiseKind;
    return {
        eachLine("journal", "Dec 25 09:00:{2:02} gpu01 check.sh[4711]: {0}"),
        eachLine("syslog", "2026-12-25T09:00:{2:02}.123456+01:00 Atlas root: {0}"),
        eachLine("journal by uptime", "[ 4711.{1:06}] gpu01 check[9]: {0}"),
        wrapper("a busy syslog", busySyslog),
        eachLine("cat -n", "{1:6}\t{0}"),
        eachLine("cat -n without its tabs", "{1:6}  {0}"),
        eachLine("grep -n", "{1}:{0}"),
        eachLine("grep -r", "logs/gpu01.txt:{0}"),
        eachLine("pdsh", "gpu01: {0}"),
        eachLine("pdsh with a plain name", "Atlas: {0}"),
        eachLine("pdsh with an address", "192.0.2.7: {0}"),
        around("clush -b", "---------------\ngpu[01-02] (2)\n---------------\n"),
        around("dshbak", "----------------\natlas\n----------------\n"),
        around("ansible", "gpu01 | CHANGED | rc=0 >>\n"),
        eachLine("srun", " 0: {0}"),
        eachLine("kubectl", "[pod/check-7d9f/main] 2026-12-25T09:00:{2:02}.123456789Z {0}"),
        eachLine("docker compose", "check-1  | {0}"),
        eachLine("a script's level", "[INFO] {0}"),
        eachLine("a script's words", "GPU health check: {0}"),
        eachLine("Python's logging", "2026-12-25 09:00:{2:02},123 - health - INFO - {0}"),
        eachLine("a time of day", "[09:00:{2:02}] [check] {0}"),
        around("talk of errors",
               "Hi all,\n\nthe job failed twice last night with an error that I cannot find again, and\n"
               "the user says that it timed out. There are no errors in dmesg.\n\n",
               "\nCould a failed link be the cause?\n"),
        wrapper("a JSON string", [](Text text) { return nlohmann::json{{"stdout", text}}.dump(); }),
        wrapper("Ansible's JSON", ansibleResult),
        wrapper("Docker's log", [](Text text) { return jsonRecords(text, "log", "\n", {{"stream", "stdout"}}); }),
        wrapper("the journal's JSON",
                [](Text text) { return jsonRecords(text, "MESSAGE", "", {{"_HOSTNAME", "gpu01"}}); }),
        wrapper(
            "mail at 72", [](Text text) { return brokenBetweenWords(text, 72, false); }, Breaks),
        wrapper(
            "mail at 78, quoted", [](Text text) { return prefixed(brokenBetweenWords(text, 76, true), "> "); }, Breaks),
        wrapper(
            "a terminal of 80", [](Text text) { return brokenAtColumn(text, 80); }, Breaks),
        marked("an arrow", "{}", "{}   <-- this one, should be 2 times that"),
        marked("an arrow against the value", "{}<--"),
        marked("a comment", "{}", "{}  # looks odd"),
        marked("a remark", "{} (wrong?)"),
        marked("exclamation marks", "{}!!"),
        marked("pointers", ">>{}<<"),
        marked("a sign before the line", "{}", "--> {}"),
        marked("carets below", "{}", "{}\n        ^^^^ here"),
        marked("a sentence above", "{}", "and this is the one that I mean:\n{}"),
    };
}

} // namespace lanemap::test
