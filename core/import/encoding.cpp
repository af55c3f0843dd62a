// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/encoding.h"

#include "model/error.h"
#include "model/files.h"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace lanemap {
namespace {

void refuseBinary(std::string_view bytes)
{
    constexpr std::string_view packed = "is compressed or an archive; unpack it first";
    constexpr std::string_view picture = "is a picture; give the text itself";
    constexpr std::array<std::pair<std::string_view, std::string_view>, 11> signatures{{
        {"\x1f\x8b", packed},
        {"\xfd\x37zXZ", packed},
        {"BZh9", packed},
        {"\x28\xb5\x2f\xfd", packed},
        {"PK\x03\x04", "is a zip archive or an office document; unpack it, or save it as plain text"},
        {"\x89PNG", picture},
        {"\xff\xd8\xff", picture},
        {"GIF8", picture},
        {"%PDF-", "is a PDF; give the text itself"},
        {"{\\rtf", "is rich text; save it as plain text"},
        {"\177ELF", "is a program; give its output"},
    }};
    for (const auto& [signature, what] : signatures) {
        if (bytes.starts_with(signature))
            throw Error(fmt::format("the file {}", what));
    }
    if (bytes.size() > 262 && bytes.substr(257, 5) == "ustar")
        throw Error(fmt::format("the file {}", packed));
}

/// The length of the escape sequence that starts the text, at its ESC.
std::size_t escapeLength(std::string_view text)
{
    const auto within
        = [&](std::size_t at, char low, char high) { return at < text.size() && text[at] >= low && text[at] <= high; };
    std::size_t at = 1;
    if (within(1, ']', ']'))
        return std::min(text.find_first_of("\a\x1b\n", 2), text.size());
    const bool control = within(1, '[', '[');
    for (at += control ? 1 : 0; within(at, ' ', control ? '?' : '/');)
        ++at;
    return within(at, '0', '~') ? at + 1 : at;
}

/// The length of a colour code whose ESC was lost on the way, such as "[4m"; 0 if the text starts with none.
std::size_t strandedColourLength(std::string_view text)
{
    const std::size_t end = text.substr(0, 16).find_first_not_of("0123456789;", 1);
    if (end == std::string_view::npos || end == 1 || text[end] != 'm')
        return 0;
    // "[10ms]" and "[5m]" are durations.
    const std::string_view rest = text.substr(end + 1);
    return rest.starts_with(']') || rest.starts_with("s]") || rest.starts_with("in]") ? 0 : end + 1;
}

void dropSpeltEscape(std::string& shown)
{
    for (const std::string_view spelling : {"^[", "\\x1b", "\\x1B", "\\033", "\\u001b", "\\e", "␛", "←"}) {
        if (shown.ends_with(spelling)) {
            shown.resize(shown.size() - spelling.size());
            return;
        }
    }
}

/// Shows the character that starts the text, which is not ASCII, and returns its length.
std::size_t appendVisible(std::string& shown, std::string_view text)
{
    constexpr UChar32 strayByte = 0xfffd;
    const auto* units = reinterpret_cast<const std::uint8_t*>(text.data());
    std::size_t length = 0;
    UChar32 code = 0;
    U8_NEXT_OR_FFFD(units, length, text.size(), code);
    const auto within = [code](UChar32 low, UChar32 high) { return code >= low && code <= high; };
    // In a tool's output a stray byte is mostly a non-breaking space, or what is left of an ESC.
    if (code == strayByte)
        shown += text.substr(length).starts_with('[') && strandedColourLength(text.substr(length)) > 0 ? "" : " ";
    else if (code == 0xa0 || within(0x2000, 0x200a) || within(0x2028, 0x2029) || code == 0x202f || code == 0x205f
             || code == 0x3000)
        shown += ' ';
    else if (within(0x2010, 0x2012) || code == 0x2212)
        shown += '-';
    else if (code > 0xa0 && code != 0xad && !within(0x200b, 0x200f) && !within(0x202a, 0x202e)
             && !within(0x2060, 0x2069) && code != 0xfeff)
        shown += text.substr(0, length);
    return length;
}

} // namespace

std::string decodeText(std::string_view bytes)
{
    refuseBinary(bytes);
    const auto size = static_cast<std::int32_t>(bytes.size());
    std::int32_t mark = 0;
    UErrorCode status = U_ZERO_ERROR;
    const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
    std::string text;
    icu::UnicodeString(bytes.data() + mark, size - mark, encoding ? encoding : "UTF-8").toUTF8String(text);
    return text;
}

std::string decodeFile(std::string_view bytes, const std::string& name)
{
    try {
        if (bytes.size() > inputLimit.count)
            throw Error(fmt::format("it is larger than the limit of {}", toString(inputLimit)));
        return decodeText(bytes);
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", name, error.what()));
    }
}

std::string visibleText(std::string_view text)
{
    // Where newlines end the lines, a lone carriage return goes back to the start of one.
    const bool returnEndsLine = text.substr(0, text.find_last_not_of('\n')).find('\n') == std::string_view::npos;
    std::string shown;
    shown.reserve(text.size());
    std::size_t lineStart = 0;
    bool returned = false;
    while (!text.empty()) {
        const char next = text.front();
        std::size_t used = 1;
        if (next == '\n' || (next == '\r' && returnEndsLine && !text.starts_with("\r\n"))) {
            shown += '\n';
            lineStart = shown.size();
        } else if (next == '\r') {
            returned = true;
        } else if (next == '\x1b') {
            used = escapeLength(text);
        } else if (next == '\b') {
            while (shown.size() > lineStart && (shown.back() & 0xc0) == 0x80)
                shown.pop_back();
            shown.resize(std::max(shown.size(), lineStart + 1) - 1);
        } else if (next == '[' && strandedColourLength(text) > 0) {
            used = strandedColourLength(text);
            dropSpeltEscape(shown);
        } else if (text.starts_with("&nbsp;")) {
            shown += ' ';
            used = 6;
        } else if ((next & 0x80) != 0) {
            used = appendVisible(shown, text);
        } else if (next == '\t' || (next >= ' ' && next != '\x7f')) {
            if (returned)
                shown.resize(lineStart);
            returned = false;
            while (used < text.size() && text[used] >= ' ' && text[used] < '\x7f' && text[used] != '['
                   && text[used] != '&')
                ++used;
            shown += text.substr(0, used);
        }
        returned = returned && shown.size() > lineStart;
        text.remove_prefix(used);
    }
    return shown;
}

} // namespace lanemap
