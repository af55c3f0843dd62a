// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/paste/json_strings.h"

#include "import/encoding.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <nlohmann/json.hpp>

#include <optional>
#include <set>

namespace lanemap {
namespace {

struct StringLiteral {
    std::string_view body;
    std::string_view after;
    bool closed = false;
};

/// The next string of the line. Python prints them in single quotes.
std::optional<StringLiteral> nextLiteral(std::string_view text)
{
    const std::size_t open = text.find_first_of("\"'");
    if (open == std::string_view::npos)
        return std::nullopt;
    std::size_t at = open + 1;
    while (at < text.size() && text[at] != text[open])
        at += text[at] == '\\' ? 2U : 1U;
    at = std::min(at, text.size());
    return StringLiteral{text.substr(open + 1, at - open - 1), text.substr(std::min(at + 1, text.size())),
                         at < text.size()};
}

std::optional<std::string> unescaped(std::string_view body)
{
    std::string literal = "\"";
    for (std::size_t at = 0; at < body.size(); ++at) {
        const std::string_view rest = body.substr(at);
        if (rest.starts_with("\\x"))
            literal += "\\u00";
        else if (rest.starts_with("\\'"))
            literal += '\'';
        else if (rest.starts_with('\\'))
            literal += rest.size() > 1 ? rest.substr(0, 2) : "";
        else if (rest.starts_with('"') || rest.starts_with('\t'))
            literal += rest.starts_with('"') ? "\\\"" : "\\t";
        else
            literal += rest.front();
        at += rest.starts_with('\\') ? 1U : 0U;
    }
    const auto parsed = nlohmann::json::parse(literal + '"', nullptr, false);
    return parsed.is_string() ? std::optional(visibleText(parsed.get_ref<const std::string&>())) : std::nullopt;
}

bool holdsOutput(std::string_view key)
{
    return key.ends_with("_lines")
        || isListed(toLower(key), "log message msg stdout stderr output out line lines text");
}

class JsonUnpacker {
public:
    explicit JsonUnpacker(LineStore& store) : m_store(store) {}

    void take(const PastedLine& line)
    {
        const std::size_t first = m_lines.size();
        const std::string_view text = trim(line.text);
        const bool inJson
            = contains(text, "\\n") || contains(text, "\":") || text.starts_with('"') || text.starts_with("[\"");
        bool replaced = false;
        m_namedInLine = false;
        for (auto literal = inJson ? nextLiteral(text) : std::nullopt; literal; literal = nextLiteral(literal->after))
            replaced = takeLiteral(line, *literal) || replaced;
        for (std::size_t at = first; at < m_lines.size(); ++at)
            name(m_lines[at]);
        m_found = m_found || replaced;
        if (!replaced)
            m_lines.push_back(line);
    }

    bool found() const { return m_found; }
    PastedLines lines() && { return std::move(m_lines); }

private:
    void name(PastedLine& line) const
    {
        if (line.naming == Naming::None && !m_speaker.empty()) {
            line.speaker = m_speaker;
            line.naming = m_naming;
        }
    }

    /// Whether the line holds output here.
    bool takeLiteral(const PastedLine& line, const StringLiteral& literal)
    {
        if (const std::string_view after = afterIndentation(literal.after); after.starts_with(':')) {
            m_key = literal.body;
            // A map from hosts to what each printed.
            const std::string_view value = afterIndentation(after.substr(1));
            const bool holdsMore
                = value.starts_with('{') || contains(nextLiteral(value).value_or(StringLiteral()).body, "\\n");
            if (holdsMore && !holdsOutput(m_key) && mayNameHost(m_key)
                && (value.starts_with('{') || value.starts_with('"'))) {
                m_speaker = m_key;
                m_naming = Naming::Label;
            }
            return false;
        }
        if (isListed(toLower(m_key), "host hostname _hostname node") && mayNameHost(literal.body)) {
            m_speaker = literal.body;
            m_naming = Naming::Host;
            m_namedInLine = true;
            return false;
        }
        const bool isCommand = isListed(m_key, "cmd command");
        if (!isCommand && !m_key.empty() && !holdsOutput(m_key) && !contains(literal.body, "\\n"))
            return false;
        // Ansible gives the output twice, whole and as a list.
        if (m_key.ends_with("_lines") && m_given.contains(m_key.substr(0, m_key.find('_'))))
            return true;
        m_given.insert(m_key);
        const auto text = unescaped(literal.body);
        if (!text || (isCommand && !contains(*text, " ")))
            return false;
        emit(line, m_store.keep(isCommand ? "$ " + *text : *text), !literal.closed);
        return !isCommand || !contains(literal.after, "\"");
    }

    void emit(PastedLine line, std::string_view text, bool cut)
    {
        if (text.empty() && m_key == "stderr")
            return;
        text.remove_suffix(text.ends_with('\n') ? 1 : 0);
        line.cut = false;
        const std::size_t first = m_lines.size();
        for (const std::string_view part : split(text, '\n')) {
            line.text = part;
            m_lines.push_back(line);
        }
        m_lines.back().cut = cut;
        // In a record of one line, the host may be named after the output. In a list of them it comes first.
        const bool named = m_naming == Naming::Label || m_namedInLine;
        for (std::size_t at = first; named && at < m_lines.size(); ++at)
            name(m_lines[at]);
    }

    LineStore& m_store;
    PastedLines m_lines;
    std::string_view m_key;
    std::string_view m_speaker;
    Naming m_naming = Naming::None;
    std::set<std::string_view> m_given;
    bool m_namedInLine = false;
    bool m_found = false;
};

} // namespace

bool unpackJsonStrings(PastedLines& lines, LineStore& store)
{
    JsonUnpacker unpacker(store);
    for (const PastedLine& line : lines)
        unpacker.take(line);
    if (!unpacker.found())
        return false;
    lines = std::move(unpacker).lines();
    return true;
}

} // namespace lanemap
