// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/text/page.h"

#include <algorithm>

namespace lanemap {
namespace {

const char* escapeOf(Tone tone)
{
    switch (tone) {
    case Tone::Plain:
        return "";
    case Tone::Strong:
        return "\x1b[1m";
    case Tone::Muted:
        return "\x1b[2m";
    case Tone::Ok:
        return "\x1b[1;32m";
    case Tone::Warning:
        return "\x1b[1;33m";
    case Tone::Fault:
        return "\x1b[1;31m";
    case Tone::Command:
        return "\x1b[36m";
    }
    return "";
}

} // namespace

Tone toneOf(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return Tone::Ok;
    case Verdict::Fault:
        return Tone::Fault;
    case Verdict::Warning:
    case Verdict::Unknown:
        break;
    }
    return Tone::Warning;
}

Tone toneOf(std::optional<Severity> severity)
{
    return severity == Severity::Fault ? Tone::Fault : severity == Severity::Warning ? Tone::Warning : Tone::Plain;
}

std::size_t columnsOf(std::string_view text)
{
    const auto startsCharacter = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; };
    return static_cast<std::size_t>(std::ranges::count_if(text, startsCharacter));
}

void TextPage::line(const TextRow& spans)
{
    for (const TextSpan& span : spans) {
        const bool coloured = m_style.colour && span.tone != Tone::Plain && !span.text.empty();
        m_text += coloured ? escapeOf(span.tone) : "";
        m_text += printable(span.text);
        m_text += coloured ? "\x1b[0m" : "";
    }
    while (m_text.ends_with(' '))
        m_text.pop_back();
    m_text += '\n';
}

void TextPage::gap()
{
    if (!m_text.empty() && !m_text.ends_with("\n\n"))
        m_text += '\n';
}

void TextPage::heading(const std::string& title, const std::string& aside)
{
    gap();
    line({{title, Tone::Strong}, {aside.empty() ? "" : " (" + aside + ")"}});
}

void TextPage::paragraph(const TextSpan& lead, const TextSpan& text)
{
    constexpr std::size_t narrowest = 24;
    const std::size_t indent = columnsOf(printable(lead.text));
    const std::size_t room = std::max(m_style.width, indent + narrowest) - indent;
    const std::string clean = printable(text.text);
    TextSpan start = lead;
    std::string words;
    for (const std::string_view word : splitWords(clean)) {
        if (!words.empty() && columnsOf(words) + 1 + columnsOf(word) > room) {
            line({start, {words, text.tone}});
            start = {std::string(indent, ' ')};
            words.clear();
        }
        words += words.empty() ? "" : " ";
        words += word;
    }
    line({start, {words, text.tone}});
}

void TextPage::table(const std::vector<TextRow>& rows)
{
    std::vector<std::size_t> widths;
    for (const TextRow& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            if (column + 1 < row.size() || row[column].alignRight)
                widths[column] = std::max(widths[column], columnsOf(printable(row[column].text)));
        }
    }
    for (const TextRow& row : rows) {
        TextRow spans;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::size_t own = columnsOf(printable(row[column].text));
            if (widths[column] == 0 && own == 0)
                continue;
            const std::string padding(std::max(widths[column], own) - own, ' ');
            spans.push_back({row[column].alignRight ? "  " + padding : "  "});
            spans.push_back(row[column]);
            spans.push_back({row[column].alignRight ? "" : padding});
        }
        line(spans);
    }
}

} // namespace lanemap
