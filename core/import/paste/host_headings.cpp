// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/host_headings.h"

#include "import/commands.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <algorithm>

namespace lanemap {
namespace {

/// dshbak rules sixteen dashes, and clush fifteen.
bool isGroupRule(std::string_view line)
{
    line = trim(line);
    return (line.size() == 15 || line.size() == 16) && line.find_first_not_of('-') == std::string_view::npos;
}

/// "gpu[01-03] (3)"
std::string_view hostsOfGroup(std::string_view line)
{
    const auto words = splitWords(line);
    const bool fits = words.size() == 1 || (words.size() == 2 && shapeOf(words[1]) == "(0)");
    return fits && isWordCharacter(words[0].front()) ? words[0] : std::string_view();
}

/// "gpu01 | CHANGED | rc=0 >>", "ok: [gpu01] => {" and "[1] 09:00:01 [SUCCESS] gpu01".
std::string_view hostOfStatus(std::string_view line)
{
    constexpr std::size_t longestSample = 200;
    line = trim(line.substr(0, longestSample));
    if (!line.starts_with('[') && !contains(line, ">"))
        return {};
    const auto words = splitWords(line);
    if (words.size() > 3 && words[1] == "|" && isListed(words[2], "CHANGED SUCCESS FAILED FAILED! UNREACHABLE!"))
        return words[0];
    if (words.size() > 2 && isListed(words[0], "ok: changed: fatal: failed:") && words[1].starts_with('['))
        return words[1].substr(1, words[1].find(']') - 1);
    if (words.size() > 3 && shapeOf(words[0]) == "[0]" && isListed(words[2], "[SUCCESS] [FAILURE]"))
        return words[3].substr(words[3].find('@') + 1);
    return {};
}

} // namespace

void dropHostHeadings(PastedLines& lines)
{
    const auto textAt = [&](std::size_t at) { return at < lines.size() ? lines[at].text : std::string_view(); };
    std::string_view host;
    for (std::size_t at = 0; at < lines.size(); ++at) {
        PastedLine& line = lines[at];
        if (isGroupRule(line.text) && isGroupRule(textAt(at + 2)) && !hostsOfGroup(textAt(at + 1)).empty()) {
            host = hostsOfGroup(textAt(at + 1));
            line.text = lines[at + 1].text = lines[at + 2].text = {};
        } else if (const std::string_view named = hostOfStatus(line.text); !named.empty()) {
            host = named;
            if (!contains(line.text, "{") && (contains(line.text, "rc=0") || contains(line.text, "[SUCCESS]")))
                line.text = {};
        } else if (!host.empty() && hasPrompt(line.text) && !trim(line.text).starts_with("$ ")) {
            host = {};
        }
        if (!host.empty() && !line.text.empty() && line.naming != Naming::Host) {
            line.speaker = host;
            line.naming = Naming::Host;
        }
    }
}

std::string_view hostInHeading(std::string_view line)
{
    constexpr std::size_t longestHeading = 160;
    constexpr std::string_view ornaments = "=-#*<>[]: ";
    if (line.size() > longestHeading || line.find_first_not_of(ornaments) == std::string_view::npos)
        return {};
    line.remove_prefix(line.find_first_not_of(ornaments));
    const auto words = splitWords(line.substr(0, line.find_last_not_of(ornaments) + 1));
    if (words.size() > 2 || !mayNameHost(words.back()))
        return {};
    const std::string first = toLower(words.front());
    if (words.size() == 2 && isListed(first, "host: hostname: server: machine:"))
        return words.back();
    // A loop over one machine's GPUs or NUMA nodes prints headings too.
    const std::string name = toLower(words.back());
    const bool counted = name.find_first_of(decimalDigits) != std::string::npos && name != "node0"
        && !(name.size() == 4 && name.starts_with("gpu"));
    return counted && (words.size() == 1 || isListed(first, "on host node node: server")) ? words.back()
                                                                                          : std::string_view();
}

} // namespace lanemap
