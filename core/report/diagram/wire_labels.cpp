// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

// What a wire's label says, in ever shorter wordings.
namespace lanemap {
namespace {

/// The fullest first.
std::vector<std::string> rateWordings(const std::optional<TellingRate>& telling)
{
    if (!telling)
        return {};
    const std::string figure = (telling->atLeast ? "≥" : "") + formatFigure(telling->rate.gbPerSecond());
    // Unnamed, it would be taken for a host copy's rate, and seem to deny a slow one.
    if (!telling->unusualTest.empty())
        return {figure + " by " + telling->unusualTest, figure + " " + telling->unusualTest};
    return {toString(*telling), figure};
}

/// Collects wordings, leaving out those with an empty line or too many.
class Wordings {
public:
    explicit Wordings(std::size_t mostLines) : m_mostLines(mostLines) {}

    void add(TagWording lines)
    {
        if (lines.size() > m_mostLines || std::ranges::count(lines, "") > 0 || std::ranges::count(m_all, lines) > 0)
            return;
        for (std::string& line : lines)
            line = fitText(line, widestLine, smallestText, true);
        m_all.push_back(std::move(lines));
    }
    void addEach(const std::vector<std::string>& firsts, const std::vector<std::string>& seconds)
    {
        for (const std::string& second : seconds) {
            for (const std::string& first : firsts)
                add({first, second});
        }
    }
    void addEach(const std::vector<std::string>& lines)
    {
        for (const std::string& line : lines)
            add({line});
    }
    std::vector<TagWording> take() { return std::move(m_all); }

private:
    static constexpr double widestLine = 140;

    std::size_t m_mostLines;
    std::vector<TagWording> m_all;
};

void wordTrouble(Wordings& wordings, const WireSubject& subject, const std::vector<std::string>& rates,
                 Standing standing)
{
    std::vector<std::string> states;
    const Link& link = *subject.links.front();
    const std::string shortfall = standing == Standing::Faulty && subject.links.size() == 1 ? shortfallText(link) : "";
    if (!shortfall.empty()) {
        states = {subject.label + " " + shortfall};
        if (link.mode.generation == lesserOf(link.maxA, link.maxB).generation)
            states.push_back(joinPresent({subject.brief, shortfall}, " "));
    }
    wordings.addEach(states, rates);
    wordings.addEach({subject.label, subject.brief}, rates);
    wordings.add({subject.label, shortfall.empty() ? standingTitle(standing) : shortfall});
    wordings.addEach(states);
    wordings.addEach(rates);
    wordings.addEach({subject.label, subject.brief, standingTitle(standing)});
    wordings.add({});
}

} // namespace

TagRequest Canvas::requestFor(const Label& label) const
{
    const WireSubject& subject = label.subject;
    const DiagramWire& wire = m_diagram.wires[label.wire];
    const Standing standing = wire.standing.value_or(Standing::Untested);
    const std::vector<std::string> rates = rateWordings(subject.absent ? std::nullopt : tellingRateOf(subject.links));
    TagRequest request{.wire = label.wire, .spot = label.spot, .urgent = wire.emphasis != Emphasis::None};
    const std::size_t room = std::min<std::size_t>(metrics().tagLines, label.spot.roomy ? 2 : 1);
    Wordings wordings(std::max<std::size_t>(room, request.urgent || subject.absent ? 1 : 0));
    for (const Link* link : subject.links) {
        if (const auto mark = m_options.marks.links.find(link->id); mark != m_options.marks.links.end()) {
            wordings.add({subject.label, mark->second});
            wordings.add({mark->second});
        }
    }
    if (wire.emphasis >= Emphasis::Warning) {
        request.sign = standing == Standing::Faulty ? standing : Standing::Suspect;
        wordTrouble(wordings, subject, rates, *request.sign);
    } else {
        if (wasTested(standing))
            request.sign = standing;
        if (label.spot.roomy) {
            wordings.addEach({subject.label, subject.brief}, rates);
            wordings.addEach(metrics().tagLines > 1 || rates.empty() ? rates : std::vector{rates.back()});
        }
        wordings.add({subject.label, subject.detail});
        // Where all is cramped, a healthy link gets the shortest label or none.
        wordings.addEach({metrics().tagLines > 1 || subject.absent ? subject.label : "", subject.brief});
    }
    request.wordings = wordings.take();
    if (request.urgent) {
        request.plate = inkOf(wire.emphasis, Ink::None);
        request.firstInk = request.lastInk = request.signInk = Ink::Background;
    } else if (subject.ink != Ink::Wire) {
        request.firstInk = subject.ink;
    }
    return request;
}

TagRequest Canvas::gaugeRequestFor(const Label& label) const
{
    if (label.subject.absent)
        return requestFor(label);
    TagRequest request{.wire = label.wire, .spot = label.spot};
    const std::vector<const Link*>& links = label.subject.links;
    // No counter tells of these.
    if (!links.empty() && (links.front()->kind == LinkKind::Socket || links.front()->kind == LinkKind::Memory))
        return request;
    switch (m_options.detail) {
    case Detail::Full:
        request.blanks = {{62, 26}, {46, 26}, {84, 13}, {46, 13}, {36, 13}};
        break;
    case Detail::Compact:
        request.blanks = {{52, 24}, {44, 22}, {76, 13}, {44, 13}, {36, 13}};
        break;
    case Detail::Brief:
        request.blanks = {{44, 22}, {36, 22}, {44, 12}, {36, 12}};
        break;
    case Detail::Overview:
        request.blanks = {{36, 12}};
        break;
    }
    // A bracket between two GPUs has others close above and below it.
    if (!label.spot.roomy && label.subject.ink == Ink::FabricEdge)
        std::erase_if(request.blanks, [](Size size) { return size.height > 13; });
    return request;
}

TagRequest Canvas::resultRequestFor(const Label& label) const
{
    const Measurement& result = *m_routeResult;
    const MeasurementFlags flags = flagMeasurements(m_snapshot);
    const Emphasis emphasis = isBroken(result) ? Emphasis::Fault
        : flags.contains(result.id)            ? emphasisFor(flags.at(result.id))
                                               : Emphasis::None;
    const auto share = shareOf(result);
    const std::string mark = result.origin == MeasurementOrigin::Predicted ? "~" : "";
    const std::string figure = !hasFigure(result) ? std::string(nameOf(result.status))
        : isTimed(result)                         ? mark + toString(*result.latency)
                                                  : mark + toString(*result.rate);
    Wordings wordings(std::max<std::size_t>(metrics().tagLines, 1));
    const std::string shareText = share ? mark + formatShare(*share) : "";
    wordings.add({share ? "route: " + shareText : "route", figure});
    wordings.addEach({joinPresent({figure, shareText}, ", "), figure, shareText});
    const Ink ink = inkOf(emphasis, Ink::Highlight);
    return {.wire = label.wire,
            .spot = label.spot,
            .wordings = wordings.take(),
            .plate = fillOf(emphasis, Ink::Background),
            .edge = Ink::Highlight,
            .firstInk = ink,
            .lastInk = ink,
            .urgent = true};
}

void Canvas::placeTags(double pictureWidth)
{
    // The route's result takes the place of a healthy wire's label: the lowest, which is a GPU's own.
    const Label* host = nullptr;
    const auto rankOf = [&](const Label& label) {
        return std::tuple(m_diagram.wires[label.wire].emphasis == Emphasis::None, label.spot.roomy,
                          label.spot.centre.y);
    };
    for (const Label& label : m_labels) {
        if (m_routeResult && m_diagram.wires[label.wire].onRoute && (!host || rankOf(label) > rankOf(*host)))
            host = &label;
    }
    std::vector<TagRequest> requests;
    for (const Label& label : m_labels) {
        if (m_forTraffic) {
            requests.push_back(gaugeRequestFor(label));
            continue;
        }
        // A label of trouble stays, and the result goes beside it if there is room.
        if (&label != host || m_diagram.wires[label.wire].emphasis != Emphasis::None)
            requests.push_back(requestFor(label));
        if (&label == host)
            requests.push_back(resultRequestFor(label));
    }
    lanemap::placeTags(m_diagram, std::move(requests), pictureWidth);
}

} // namespace lanemap
