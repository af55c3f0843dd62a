// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "model/resources.h"
#include "report/diagram/canvas.h"
#include "report/results.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

// What stands above and below an exported picture, so that it can go to a vendor by itself.
namespace lanemap {
namespace {

constexpr double ticketPitch = 16;

double verdictBadgeWidth(const Snapshot& snapshot)
{
    return textWidth(upperCase(nameOf(snapshot.verdict)), 11, true) + 14;
}

std::vector<std::string> headlineLines(const Snapshot& snapshot, double width)
{
    return wrapText(snapshot.headline, width - verdictBadgeWidth(snapshot) - 8, 12);
}

struct TicketLine {
    std::string heading;
    std::string text;
    Ink ink = Ink::MutedText;
};

/// Both ends, as someone at the rack must find them.
std::string identifyLink(const Machine& machine, const Link& link)
{
    const Node& upper = machine.node(link.a);
    const std::string port
        = link.port ? fmt::format("port {} of {}", toString(*link.port), displayName(upper)) : identifyNode(upper);
    return fmt::format("{} to {}: {}", port, identifyNode(machine.node(link.b)),
                       joinPresent({linkLabel(link), shortfallText(link)}, " "));
}

std::vector<TicketLine> troubleLines(const Canvas& canvas)
{
    constexpr std::size_t mostOfAKind = 16;
    const Machine& machine = canvas.machine();
    std::vector<TicketLine> links;
    std::vector<TicketLine> devices;
    for (const Link& link : machine.links()) {
        const Standing standing = standingOf(canvas.snapshot(), link.id);
        if (!isBlamed(standing))
            continue;
        const auto telling = canvas.tellingRateOf({&link});
        links.push_back({capitalised(standingTitle(standing)) + " link",
                         identifyLink(machine, link) + (telling ? ", carried " + toString(*telling) + " GB/s" : ""),
                         inkOf(canvas.emphasisOf({&link}), inkOf(standing))});
    }
    for (const Node& node : machine.nodes()) {
        if (const Emphasis emphasis = canvas.emphasisOf(node.id); emphasis >= Emphasis::Warning)
            devices.push_back(
                {"Affected",
                 joinPresent({identifyNode(node), node.model, node.facts.get(fact::uuid).value_or("")}, ", "),
                 inkOf(emphasis, Ink::None)});
    }
    std::vector<TicketLine> lines;
    for (std::vector<TicketLine>* ofKind : {&links, &devices}) {
        std::ranges::stable_partition(*ofKind, [](const TicketLine& line) { return line.ink == Ink::Fault; });
        if (ofKind->size() > mostOfAKind + 1) {
            (*ofKind)[mostOfAKind]
                = {"", fmt::format("and {} more, which the HTML report lists", ofKind->size() - mostOfAKind)};
            ofKind->resize(mostOfAKind + 1);
        }
        std::ranges::move(*ofKind, std::back_inserter(lines));
    }
    return lines;
}

std::string routeLine(const Canvas& canvas)
{
    std::string text = describe(canvas.machine(), *canvas.options().route) + ": ";
    if (const Measurement* result = canvas.routeResult())
        text += resultText(*result);
    else
        text += "not tested";
    return joinPresent({text, canvas.route().caveat}, ". ");
}

} // namespace

double titleHeight(const Snapshot& snapshot, double width)
{
    return 46 + ticketPitch * static_cast<double>(std::max<std::size_t>(headlineLines(snapshot, width).size(), 1));
}

void layOutTitle(Canvas& canvas, double width)
{
    const Snapshot& snapshot = canvas.snapshot();
    const Rect rect{canvas.metrics().margin, canvas.metrics().margin, width, titleHeight(snapshot, width) - 12};
    Drawing& drawing = canvas.addBand(rect, Ink::None, {}, exportTitle(snapshot.machine)).drawing;
    // The origin goes first where the name is so long that the title must be cut.
    const std::string whole = exportTitle(snapshot.machine);
    const bool fits = textWidth(whole, 17, true) <= width;
    const TextShape title{
        fitText(fits ? whole : fmt::format("({}) {}", nameOf(snapshot.machine.origin), whole), width, 17, true),
        {rect.x, rect.y + 15},
        17,
        true,
        TextAlign::Left};
    drawing.emplace_back(title);
    if (const double x = title.bounds().right() + 14; rect.right() - x > 120)
        drawing.emplace_back(TextShape{fitText(join(inventoryOf(snapshot.machine), " · "), rect.right() - x, 11),
                                       {rect.right(), rect.y + 15},
                                       11,
                                       false,
                                       TextAlign::Right,
                                       Ink::MutedText});
    if (snapshot.headline.empty())
        return;
    const Rect badge{rect.x, rect.y + 27, verdictBadgeWidth(snapshot), 19};
    drawing.emplace_back(RectShape{badge, 4, isUnprovenOk(snapshot) ? Ink::MutedText : verdictInk(snapshot.verdict)});
    drawing.emplace_back(TextShape{upperCase(nameOf(snapshot.verdict)),
                                   {badge.centre().x, badge.y + 13.5},
                                   11,
                                   true,
                                   TextAlign::Centre,
                                   Ink::Background});
    double y = badge.y + 14;
    for (const std::string& line : headlineLines(snapshot, width)) {
        drawing.emplace_back(TextShape{line, {badge.right() + 8, y}, 12, false, TextAlign::Left});
        y += ticketPitch;
    }
}

double layOutTicket(Canvas& canvas, double top, double width)
{
    constexpr double indent = 88;
    const Machine& machine = canvas.machine();
    std::vector<TicketLine> lines = troubleLines(canvas);
    if (canvas.options().route)
        lines.push_back({"Route", routeLine(canvas), Ink::Highlight});
    lines.push_back(
        {"Machine", join(provenanceOf(machine), " · ") + fmt::format(" · drawn by Lanemap {}", programVersion())});
    const double left = canvas.metrics().margin;
    double y = top + 10;
    Drawing drawing{LineShape{{{left, y}, {left + width, y}}, {Ink::PanelEdge}}};
    y += 4;
    for (const TicketLine& line : lines) {
        drawing.emplace_back(TextShape{line.heading, {left, y + ticketPitch}, 11, true, TextAlign::Left, line.ink});
        for (const std::string& text : wrapText(line.text, width - indent, 11)) {
            y += ticketPitch;
            drawing.emplace_back(TextShape{text, {left + indent, y}, 11, false, TextAlign::Left});
        }
    }
    DiagramBand& band = canvas.addBand({left, top + 10, width, y - top - 6}, Ink::None, {},
                                       "The parts at fault, the date and the driver");
    band.drawing = std::move(drawing);
    return band.rect.bottom();
}

} // namespace lanemap
