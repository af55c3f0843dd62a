// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/json_codec.h"
#include "model/snapshot_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lanemap {
namespace {

/// Deep nesting exhausts the stack when a value is copied, and an ordered object finds its keys by a linear search.
void refuseExtremeShapes(std::string_view text)
{
    constexpr std::size_t deepest = 64;
    constexpr int mostKeys = 20000;
    std::vector<int> keysAtDepth;
    bool inString = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char character = text[at];
        if (inString) {
            at += character == '\\' ? 1 : 0;
            inString = character != '"';
        } else if (character == '"') {
            inString = true;
        } else if (character == '{' || character == '[') {
            keysAtDepth.push_back(0);
            if (keysAtDepth.size() > deepest)
                throw Error(fmt::format("JSON nested more than {} deep", deepest));
        } else if ((character == '}' || character == ']') && !keysAtDepth.empty()) {
            keysAtDepth.pop_back();
        } else if (character == ':' && !keysAtDepth.empty() && ++keysAtDepth.back() > mostKeys) {
            throw Error(fmt::format("a JSON object with more than {} keys", mostKeys));
        }
    }
}

} // namespace

Json parseJson(std::string_view text)
{
    refuseExtremeShapes(text);
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        // The library's message starts with a code in brackets, and may end with the whole token that it last read.
        std::string_view message = error.what();
        message.remove_prefix(std::min(message.find("] ") + 2, message.size()));
        throw Error("broken JSON: " + printable(message.substr(0, 200)));
    }
}

std::string dumpJson(const Json& json, int indent)
{
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string writeSnapshot(const Snapshot& snapshot)
{
    return dumpJson(toJson(snapshot), 1) + '\n';
}

bool looksLikeSnapshot(std::string_view text)
{
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    constexpr std::string_view key = "\"format\"";
    if (text.starts_with(byteOrderMark))
        text.remove_prefix(byteOrderMark.size());
    if (!trim(text).starts_with('{'))
        return false;
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        if (contains(text.substr(at, 40), "\"lanemap\""))
            return true;
    }
    return false;
}

bool startsAsSnapshot(std::string_view text)
{
    return looksLikeSnapshot(text.substr(0, 64));
}

Snapshot readSnapshot(std::string_view text)
{
    return fromJson<Snapshot>(parseJson(text));
}

} // namespace lanemap
