// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/scrubber.h"

#include "model/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cctype>

namespace lanemap {
namespace {

bool isWordCharacter(char character)
{
    return std::isalnum(static_cast<unsigned char>(character)) != 0;
}

/// The length of what names a user or a host at the start of the text, whose first word is given; 0 if nothing does.
/// It knows "me@node7", "node7.example.org", NCCL's "node7<4711>" and "node7:4711:4712", and "/home/me".
std::size_t lengthOfName(std::string_view text, std::string_view word)
{
    const auto endOfWord
        = [&](std::size_t from) { return std::min(text.find_first_of(" \n,;:()[]<>='\"/", from), text.size()); };
    const std::string_view rest = text.substr(word.size());
    if (text.starts_with("/home/"))
        return endOfWord(6);
    if (word.empty() || std::isalpha(static_cast<unsigned char>(word.front())) == 0)
        return 0;
    if (rest.starts_with('@'))
        return endOfWord(word.size());
    const auto labels = split(word, '.');
    const auto fields = split(word, ':');
    const bool qualified = labels.size() > 2 && fields.size() == 1 && labels.back().size() > 1
        && labels.front() != "pcie"
        && std::ranges::all_of(labels.back(), [](char letter) { return letter >= 'a' && letter <= 'z'; });
    const bool withPort = rest.starts_with('<') && parseUnsigned(rest.substr(1, rest.find('>') - 1));
    const bool withThread = fields.size() == 3 && parseUnsigned(fields[1]) && parseUnsigned(fields[2]);
    return qualified || withPort || withThread ? word.size() : 0;
}

/// Processes are named as in "python (4711)".
bool isProcess(std::string_view afterWord)
{
    const std::size_t end = afterWord.find(')');
    return afterWord.starts_with(" (") && end != std::string_view::npos && parseUnsigned(afterWord.substr(2, end - 2));
}

} // namespace

bool looksLikeAddress(std::string_view word)
{
    for (const std::string_view prefix : {"GPU-", "MIG-", "0x"})
        word.remove_prefix(word.starts_with(prefix) ? prefix.size() : 0);
    if (word.find_first_not_of("0123456789abcdefABCDEF:.-") != std::string_view::npos)
        return false;
    const auto parts = split(word, '.');
    const bool ipv4 = parts.size() == 4
        && std::ranges::all_of(parts, [](std::string_view part) { return parseUnsigned(part).value_or(256) < 256; });
    const bool hexRun = parts.size() == 1 && std::ranges::count_if(word, isWordCharacter) >= 12;
    return ipv4 || hexRun || (contains(word, "::") && word.size() > 4);
}

void Scrubber::learn(const std::string& secret, std::string replacement)
{
    if (secret.size() < 2)
        return;
    m_secrets.emplace(secret, std::move(replacement));
    m_lengths.insert(secret.size());
}

void Scrubber::learnFiles(const Json& json)
{
    for (const auto& item : json.items()) {
        if (item.value().is_structured()) {
            learnFiles(item.value());
        } else if (item.key() == "file" && item.value().is_string()) {
            const auto path = item.value().get<std::string>();
            const std::string alias = fmt::format("file{}", m_secrets.size() + 1);
            learn(path, alias);
            // Findings may cite a file without its folder, and bug reports are often named after their host.
            if (const std::string name = path.substr(path.rfind('/') + 1); contains(name, "."))
                learn(name, alias);
        }
    }
}

void Scrubber::scrub(Json& json, std::string_view key) const
{
    // The graph's own names must survive a host that is called gpu1, and so must versions that look like addresses.
    constexpr std::array kept{
        "id",       "a",           "b",         "from", "to",      "via",         "participants", "driver",  "numa",
        "affects",  "suspects",    "nodes",     "kind", "test",    "engine",      "status",       "origin",  "rule",
        "severity", "verdict",     "format",    "pci",  "place",   "firmware",    "model",        "devices", "vendor",
        "standing", "measurement", "blamed_by", "node", "message", "device_kind", "description"};
    if (json.is_string() && std::ranges::count(kept, key) == 0) {
        json = scrubbed(json.get<std::string>(), key != "software");
    } else if (json.is_structured()) {
        for (const auto& item : json.items())
            scrub(item.value(), json.is_array() || key == "software" || item.key() == "value" ? key : item.key());
    }
}

/// The longest that ends where a word does.
const Scrubber::Secrets::value_type* Scrubber::secretAtStartOf(std::string_view text) const
{
    for (const std::size_t length : m_lengths) {
        if (length > text.size() || (length < text.size() && isWordCharacter(text[length])))
            continue;
        if (const auto found = m_secrets.find(text.substr(0, length)); found != m_secrets.end())
            return &*found;
    }
    return nullptr;
}

std::string Scrubber::scrubbed(std::string_view text, bool addresses) const
{
    std::string result;
    while (!text.empty()) {
        std::string_view word = text.substr(0, text.find_first_of(" \n,;()[]<>='\"/@"));
        word = word.substr(0, word.find_last_not_of(".:") + 1);
        std::size_t length = std::max<std::size_t>(
            1, static_cast<std::size_t>(std::ranges::find_if_not(text, isWordCharacter) - text.begin()));
        if (const auto* secret = secretAtStartOf(text)) {
            result += secret->second;
            length = secret->first.size();
        } else if (const std::size_t named = addresses ? lengthOfName(text, word) : 0; named > 0) {
            result += "[removed]";
            length = named;
        } else if (addresses && looksLikeAddress(word)) {
            result += "[removed]";
            length = word.size();
        } else if (isProcess(text.substr(word.size()))) {
            result += "a process";
            length = text.find(')') + 1;
        } else {
            result += text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return result;
}

} // namespace lanemap
