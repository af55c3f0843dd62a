// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/embedded.h"

#include "import/reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// How far a piece of XML or JSON reaches.
struct Extent {
    std::size_t whole = 0; ///< the length of the part that can be parsed
    std::size_t seen = 0;  ///< with what was cut short
    std::string closing;   ///< what a text that is cut off lacks
    std::string problem;   ///< why it cannot be read, at `seen`
};

/// Where the next element of this name starts, at the start of a line or right after another tag.
std::size_t findRootTag(std::string_view text, std::string_view opening, std::size_t from)
{
    for (auto at = text.find(opening, from); at != nowhere; at = text.find(opening, at + 1)) {
        const std::size_t before = at == 0 ? nowhere : text.find_last_not_of(' ', at - 1);
        if ((before == nowhere || text[before] == '\n' || text[before] == '>')
            && contains(" \n/>", text.substr(at + opening.size(), 1)))
            return at;
    }
    return nowhere;
}

/// The position after the tag, comment or instruction that starts here; nowhere if it is cut short.
std::size_t endOfMarkup(std::string_view text, std::size_t start)
{
    using Delimiters = std::pair<std::string_view, std::string_view>;
    for (const auto& [open, close] : {Delimiters("<!--", "-->"), Delimiters("<![CDATA[", "]]>")}) {
        if (text.substr(start).starts_with(open)) {
            const std::size_t end = text.find(close, start);
            return end == nowhere ? nowhere : end + close.size();
        }
    }
    char quote = 0;
    for (std::size_t at = start + 1; at < text.size() && text[at] != '<'; ++at) {
        if (quote == 0 && text[at] == '>')
            return at + 1;
        if (text[at] == quote)
            quote = 0;
        else if (quote == 0 && (text[at] == '"' || text[at] == '\''))
            quote = text[at];
    }
    return nowhere;
}

/// With `stopAtProse`, a line that starts with no tag ends it.
Extent scanXml(std::string_view text, bool stopAtProse)
{
    Extent extent;
    std::vector<std::string_view> open;
    std::size_t beforeLeaf = nowhere;
    for (std::size_t start = 0; start != nowhere; start = text.find('<', extent.whole)) {
        const std::string_view between = text.substr(extent.whole, start - extent.whole);
        const std::size_t end = endOfMarkup(text, start);
        extent.seen = start;
        if (stopAtProse && contains(between, "\n") && !trim(between).empty()) {
            extent.seen = extent.whole;
            break;
        }
        if (end == nowhere)
            break;
        const std::string_view tag = text.substr(start + 1, end - start - 2);
        const bool opens
            = !tag.starts_with('/') && !tag.starts_with('!') && !tag.starts_with('?') && !tag.ends_with('/');
        beforeLeaf = opens && !open.empty() && !contains(tag, "=") ? extent.whole : nowhere;
        extent.seen = extent.whole = end;
        if (opens)
            open.push_back(tag.substr(0, tag.find_first_of(" \n")));
        else if (tag.starts_with('/') && !open.empty())
            open.pop_back();
        if (open.size() > importedDepthLimit)
            extent.problem = fmt::format("XML nested more than {} deep", importedDepthLimit);
        if (open.empty() || !extent.problem.empty())
            return extent;
    }
    // An element that was cut before its end would read as one that is empty.
    if (beforeLeaf != nowhere) {
        extent.whole = beforeLeaf;
        open.pop_back();
    }
    for (auto name = open.rbegin(); name != open.rend(); ++name)
        extent.closing += fmt::format("</{}>", *name);
    return extent;
}

/// The first line of the declaration, DOCTYPE and comments that lead up to the root.
std::size_t startOfPrologue(const Document& document, std::size_t root)
{
    constexpr std::size_t longestPrologue = 60;
    std::size_t first = root;
    bool inComment = false;
    for (std::size_t line = root; line-- > 0 && root - line < longestPrologue && !document.claimed(line);) {
        const std::string_view text = trim(document[line]);
        inComment = inComment || text.ends_with("-->") || text == "]>";
        if (text.starts_with("<?") || text.starts_with("<!")) {
            first = line;
            inComment = false;
        } else if (!inComment && !text.empty()) {
            break;
        }
    }
    return first;
}

/// It looks only before a reader's first document, so that an absent marker is not sought again for each of many.
bool mayHoldMarker(const Document& document, std::size_t from, std::initializer_list<std::string_view> markers)
{
    return from > 0
        || std::ranges::any_of(markers, [&](auto marker) { return document.find(0, marker) < document.size(); });
}

bool opensJson(std::string_view text)
{
    const std::size_t second = text.find_first_not_of(" \n", 1);
    return second != nowhere && contains(text.front() == '{' ? "\"" : "{[", text.substr(second, 1));
}

/// The position of the quote that ends the string which starts here, or of the newline that cuts it short.
std::size_t endOfJsonString(std::string_view text, std::size_t at)
{
    for (++at; text[at] != '"' && text[at] != '\n'; ++at)
        at += text[at] == '\\' && text[at + 1] != '\n' ? 1U : 0U;
    return at;
}

/// The text ends with a newline.
Extent scanJson(std::string_view text)
{
    // An ordered object finds its keys by a linear search.
    constexpr int mostKeys = 20000;
    Extent extent;
    std::vector<int> keys;
    bool lineIsFresh = false;
    for (std::size_t& at = extent.seen; at < text.size() && extent.problem.empty(); ++at) {
        const char next = text[at];
        if (next == '"') {
            at = endOfJsonString(text, at);
            if (text[at] == '\n')
                break;
        } else if (next == '{' || next == '[') {
            extent.closing += next == '{' ? '}' : ']';
            keys.push_back(0);
            extent.whole = at + 1;
            if (keys.size() > importedDepthLimit)
                extent.problem = fmt::format("JSON nested more than {} deep", importedDepthLimit);
        } else if (next == '}' || next == ']') {
            extent.closing.pop_back();
            keys.pop_back();
            extent.whole = at + 1;
            if (keys.empty())
                break;
        } else if (next == ',') {
            extent.whole = at;
        } else if (next == ':') {
            if (++keys.back() > mostKeys)
                extent.problem = fmt::format("a JSON object with more than {} keys", mostKeys);
        } else if (lineIsFresh && !contains(" \n0123456789-", text.substr(at, 1))
                   && !text.substr(at).starts_with("true") && !text.substr(at).starts_with("false")
                   && !text.substr(at).starts_with("null")) {
            at = text.rfind('\n', at);
            break;
        }
        lineIsFresh = next == '\n' || (lineIsFresh && next == ' ');
    }
    extent.seen = std::min(extent.seen, text.size() - 1);
    std::ranges::reverse(extent.closing);
    return extent;
}

} // namespace

std::size_t EmbeddedXml::lineOf(const Document& document, pugi::xml_node element) const
{
    const std::ptrdiff_t offset = element.offset_debug();
    return offset < 0 ? first : document.lineOf(start + offset);
}

std::optional<EmbeddedXml> takeXml(Document& document, std::size_t from, std::string_view rootName)
{
    const std::string opening = fmt::format("<{}", rootName);
    from = document.find(from, opening);
    std::string_view text = document.text(from, document.size());
    std::size_t start = findRootTag(text, opening, 0);
    while (start != nowhere && document.claimed(document.lineOf(text.data() + start)))
        start = findRootTag(text, opening, start + 1);
    if (start == nowhere)
        return std::nullopt;
    text.remove_prefix(start);
    text = text.substr(0, findRootTag(text, opening, 1));

    Extent extent = scanXml(text, false);
    if (!extent.closing.empty())
        extent = scanXml(text, true);
    EmbeddedXml xml{.tree = std::make_unique<pugi::xml_document>(),
                    .first = document.lineOf(text.data()),
                    .end = document.lineOf(text.data() + extent.seen) + 1,
                    .cutOff = !extent.closing.empty(),
                    .start = text.data()};
    document.claim(startOfPrologue(document, xml.first), xml.end);
    if (!extent.problem.empty())
        document.fail(xml.end - 1, extent.problem);
    if (extent.whole == 0)
        document.fail(xml.first, fmt::format("the XML is cut off within its <{}> tag", rootName));

    const std::string whole = std::string(text.substr(0, extent.whole)) + extent.closing;
    const auto parsed = xml.tree->load_buffer(whole.data(), whole.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) {
        const std::size_t offset = std::min(static_cast<std::size_t>(parsed.offset), extent.whole);
        document.fail(document.lineOf(text.data() + offset), "broken XML: " + toLower(parsed.description()));
    }
    return xml;
}

std::optional<EmbeddedJson> takeJson(Document& document, std::size_t from,
                                     std::initializer_list<std::string_view> markers)
{
    if (!mayHoldMarker(document, from, markers))
        return std::nullopt;
    const auto bracketed = [](std::string_view line) { return line.front() == '{' || line.front() == '['; };
    for (std::size_t line = document.findIf(from, bracketed); line < document.size();
         line = document.findIf(line + 1, bracketed)) {
        std::string_view text = document.text(line, document.size());
        text.remove_prefix(text.find_first_not_of(' '));
        if (!opensJson(text))
            continue;
        const Extent extent = scanJson(text);
        const std::size_t first = std::exchange(line, document.lineOf(text.data() + extent.seen));
        if (std::ranges::none_of(markers, [&](auto marker) { return contains(text.substr(0, extent.seen), marker); }))
            continue;
        document.claim(first, line + 1);
        if (!extent.problem.empty())
            document.fail(line, extent.problem);
        try {
            return EmbeddedJson{
                nlohmann::ordered_json::parse(std::string(text.substr(0, extent.whole)) + extent.closing), first,
                line + 1, !extent.closing.empty()};
        } catch (const nlohmann::json::parse_error& error) {
            const std::size_t offset = std::clamp<std::size_t>(error.byte, 1, extent.whole) - 1;
            const std::string_view message = error.what();
            document.fail(document.lineOf(text.data() + offset),
                          fmt::format("broken JSON:{}", message.substr(message.find(':') + 1, 160)));
        } catch (const nlohmann::json::out_of_range&) {
            document.fail(first, "broken JSON: a number is out of range");
        }
    }
    return std::nullopt;
}

} // namespace lanemap
