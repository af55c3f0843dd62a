// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/markup.h"

#include "model/resources.h"
#include "report/export/svg_writer.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

constexpr std::string_view pageStyles = R"(
body{margin:0;background:var(--back);color:var(--text);font:15px/1.5 system-ui,sans-serif;overflow-wrap:break-word}
main{max-width:1300px;margin:0 auto;padding:28px 24px}
h1{font-size:26px;margin:0}
h2{font-size:18px;margin:36px 0 12px;padding-bottom:6px;border-bottom:1px solid var(--edge)}
h3{font-size:15px;margin:0}h3.machine{font-size:17px;margin-top:32px}
p{margin:4px 0}
ul{margin:4px 0;padding-left:22px}
.muted,th,footer{color:var(--muted)}
.card{margin:12px 0;padding:12px 16px;border-left:5px solid var(--tone);border-radius:4px;background:var(--panel)}
.verdict{font-size:18px;margin-top:20px}
.badge{margin-right:8px;padding:2px 8px;border-radius:4px;background:var(--tone);color:var(--back);font-size:.8em}
.label{margin-top:10px;font-size:12px;font-weight:600;color:var(--muted);text-transform:uppercase}
.ok{--tone:var(--ok)}.warning{--tone:var(--warning)}.fault{--tone:var(--fault)}.note,.unknown{--tone:var(--muted)}
tr.fault,tr.warning{color:var(--tone);font-weight:600}
pre{margin:4px 0;padding:6px 10px;border:1px solid var(--edge);border-radius:4px;background:var(--back);
font-size:13px;white-space:pre-wrap;user-select:all}
.wide{overflow-x:auto}
table{border-collapse:collapse;min-width:60%;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:4px 22px 4px 0;border-bottom:1px solid var(--edge);text-align:left;vertical-align:top}
th{font-size:12px}
svg{max-width:100%;height:auto}
figure{display:inline-block;max-width:100%;margin:0 16px 8px 0;vertical-align:top}
summary{cursor:pointer;margin:8px 0}
footer{margin-top:36px;font-size:13px}
a{color:inherit}
nav{position:sticky;top:0;z-index:1;padding:8px 0;border-bottom:1px solid var(--edge);background:var(--back)}
nav a{display:inline-block;margin-right:18px}
[id]{scroll-margin-top:56px}
.diagram{overflow-x:auto;margin-top:12px}.diagram svg{display:block;max-width:none;margin:0 auto}
.place{opacity:0;pointer-events:none;scroll-margin:40vh 40px}.place:target{opacity:.55}
article:target{outline:2px solid var(--tone)}
.heat{padding:0;min-width:64px;text-align:center}.heat a{display:block;padding:4px 8px;text-decoration:none}
.node.ok:not(:target){display:none}.node:target{outline:2px solid var(--tone)}
@media print{nav{display:none}.diagram svg{max-width:100%}.card,figure,tr{break-inside:avoid}h2{break-after:avoid}.badge{print-color-adjust:exact}}
)";

std::string colourVariables(Palette palette)
{
    std::string rules;
    for (const auto& [name, ink] :
         {std::pair("back", Ink::Background), std::pair("text", Ink::Text), std::pair("muted", Ink::MutedText),
          std::pair("panel", Ink::Panel), std::pair("edge", Ink::PanelEdge), std::pair("ok", Ink::Ok),
          std::pair("warning", Ink::Warning), std::pair("fault", Ink::Fault)})
        rules += fmt::format("--{}:{};", name, toString(colourOf(ink, palette)));
    return fmt::format(":root{{color-scheme:{};{}}}", palette == Palette::Light ? "light" : "dark", rules);
}

} // namespace

std::string element(std::string_view tag, std::string_view text, std::string_view style)
{
    if (text.empty())
        return {};
    return fmt::format("<{0}{1}>{2}</{0}>\n", tag, style.empty() ? "" : fmt::format(" class=\"{}\"", style),
                       escapeMarkup(text));
}

std::string section(std::string_view title, const std::string& markup)
{
    return markup.empty() ? "" : element("h2", title) + markup;
}

std::string linkTo(std::string_view id, std::string_view text)
{
    return fmt::format("<a href=\"#{}\">{}</a>", escapeMarkup(id), escapeMarkup(text));
}

std::string foldedAway(std::string_view summary, const std::string& markup)
{
    return markup.empty() ? "" : "<details>" + element("summary", summary) + markup + "</details>\n";
}

std::string bulletList(const std::vector<std::string>& items)
{
    std::string markup;
    for (const std::string& item : items)
        markup += element("li", item);
    return markup.empty() ? "" : "<ul>\n" + markup + "</ul>\n";
}

std::string stepMarkup(const std::string& step)
{
    const auto command = commandOf(step);
    return command ? element("pre", printable(*command)) : element("p", step);
}

std::string tableMarkup(const std::vector<std::string>& headings, const std::vector<HtmlRow>& rows)
{
    if (rows.empty())
        return {};
    std::vector<bool> used(headings.size());
    for (const HtmlRow& row : rows) {
        for (std::size_t column = 0; column < used.size(); ++column)
            used[column] = used[column] || !row.cells.at(column).empty();
    }
    const auto rowMarkup = [&](const char* tag, const HtmlRow& row) {
        std::string markup = row.flagged ? fmt::format("<tr class=\"{}\">", nameOf(*row.flagged)) : "<tr>";
        for (std::size_t column = 0; column < used.size(); ++column) {
            const std::string& cell = row.cells[column];
            if (used[column])
                markup
                    += fmt::format("<{0}>{1}</{0}>", tag,
                                   column == 0 && !row.target.empty() ? linkTo(row.target, cell) : escapeMarkup(cell));
        }
        return markup + "</tr>\n";
    };
    std::string markup = "<div class=\"wide\"><table>\n" + rowMarkup("th", {headings});
    for (const HtmlRow& row : rows)
        markup += rowMarkup("td", row);
    return markup + "</table></div>\n";
}

std::string verdictMarkup(Verdict verdict, std::string_view headline, bool neutral)
{
    return fmt::format("<p class=\"card verdict {}\"><b class=\"badge\">{}</b> {}</p>\n",
                       neutral ? "note" : nameOf(verdict), upperCase(nameOf(verdict)), escapeMarkup(headline));
}

std::string htmlPage(std::string_view title, const std::string& markup, std::optional<Palette> palette)
{
    std::string page = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
)";
    page += element("title", fmt::format("{} · Lanemap", title));
    page += fmt::format("<style>{}{}", colourVariables(Palette::Light), pageStyles);
    if (palette != Palette::Light)
        page += fmt::format("@media screen{}{{{}{}}}", palette ? "" : " and (prefers-color-scheme:dark)",
                            colourVariables(Palette::Dark), darkInkStyles());
    page += "</style>\n</head>\n<body><main>\n";
    return page + markup + element("footer", fmt::format("Written by Lanemap {}.", programVersion()))
        + "</main></body>\n</html>\n";
}

} // namespace lanemap
