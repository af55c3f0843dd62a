// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/flaws.h"

#include "report/network/network_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap::test {
namespace {

std::string titleOf(const DiagramPart& part)
{
    return part.description.substr(0, part.description.find('\n'));
}

/// Walks the wire pixel by pixel, so as to share no arithmetic with the layout.
bool runsThrough(const DiagramWire& wire, const Rect& rect)
{
    for (std::size_t index = 1; index < wire.points.size(); ++index) {
        const Point from = wire.points[index - 1];
        const Point to = wire.points[index];
        if ((from.x < rect.x && to.x < rect.x) || (from.x > rect.right() && to.x > rect.right())
            || (from.y < rect.y && to.y < rect.y) || (from.y > rect.bottom() && to.y > rect.bottom()))
            continue;
        const int steps = 1 + static_cast<int>(std::hypot(to.x - from.x, to.y - from.y));
        for (int step = 0; step <= steps; ++step) {
            const double share = static_cast<double>(step) / steps;
            if (rect.encloses({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}))
                return true;
        }
    }
    return false;
}

/// A tag's plate hides its own wire, and the others of a rail that it shares.
bool isHiddenBy(const DiagramWire& wire, const DiagramTag& tag)
{
    const auto passes = [&](double x) { return runsThrough(wire, Rect{x, tag.rect.centre().y}.grown(3)); };
    const bool toSameBox = std::ranges::find_first_of(wire.nodes, tag.nodes) != wire.nodes.end();
    return (wire.links == tag.links && wire.nodes == tag.nodes) || (toSameBox && passes(tag.rect.centre().x))
        || (passes(tag.rect.x) && passes(tag.rect.right()));
}

template <class Part> std::string textFlaws(const std::vector<Part>& parts, const Diagram& diagram)
{
    std::string flaws;
    for (const Part& part : parts) {
        if (!diagram.bounds.encloses(part.rect))
            flaws += "outside the picture: " + titleOf(part) + '\n';
        for (const TextShape& text : textsOf(part)) {
            if (text.size < 10)
                flaws += fmt::format("'{}' is too small\n", text.text);
            const Rect bounds = text.bounds();
            if (!part.rect.grown(1).encloses(bounds))
                flaws += fmt::format("'{}' is clipped by {}\n", text.text, titleOf(part));
            for (const DiagramWire& wire : diagram.wires) {
                bool crosses = runsThrough(wire, bounds);
                if constexpr (std::is_same_v<Part, DiagramTag>)
                    crosses = crosses && !isHiddenBy(wire, part);
                if (crosses)
                    flaws += fmt::format("'{}' is crossed by {}\n", text.text, titleOf(wire));
            }
        }
    }
    return flaws;
}

std::string flawsOfMap(const NetworkMap& map)
{
    std::string flaws;
    std::vector<std::pair<Rect, std::string>> texts;
    std::vector<std::pair<Rect, std::string>> solids;
    std::vector<DiagramWire> wires;
    for (const MapPart& part : map.parts) {
        if (!part.points.empty())
            wires.emplace_back().points = part.points;
        else if (part.isChoosable())
            solids.emplace_back(part.rect.grown(-0.01), part.description);
        if (!map.bounds.encloses(part.rect))
            flaws += "outside the picture: " + part.description + '\n';
        for (const Shape& shape : part.drawing) {
            const auto* text = std::get_if<TextShape>(&shape);
            if (!text || text->text.empty())
                continue;
            texts.emplace_back(text->bounds().grown(-0.5), text->text);
            if (text->size < 10 || !part.rect.grown(1).encloses(text->bounds()))
                flaws += fmt::format("'{}' is too small, or clipped\n", text->text);
        }
    }
    for (auto* things : {&texts, &solids}) {
        std::ranges::sort(*things, {}, [](const auto& thing) { return thing.first.y; });
        for (auto first = things->begin(); first != things->end(); ++first) {
            for (auto second = first + 1; second != things->end() && second->first.y < first->first.bottom();
                 ++second) {
                if (first->first.overlaps(second->first))
                    flaws += fmt::format("'{}' overlaps '{}'\n", first->second, second->second);
            }
        }
    }
    for (const auto& [rect, text] : texts) {
        for (const DiagramWire& wire : wires)
            flaws += runsThrough(wire, rect) ? fmt::format("'{}' is crossed by a wire\n", text) : "";
    }
    return flaws;
}

} // namespace

std::vector<TextShape> textsOf(const DiagramPart& part)
{
    std::vector<TextShape> texts;
    for (const Shape& shape : part.drawing) {
        if (const auto* text = std::get_if<TextShape>(&shape); text && !text->text.empty())
            texts.push_back(*text);
    }
    return texts;
}

std::string wordsOf(const DiagramPart& part)
{
    std::vector<std::string> words;
    std::ranges::transform(textsOf(part), std::back_inserter(words), &TextShape::text);
    return join(words, " / ");
}

std::string flawsOf(const Diagram& diagram)
{
    std::string flaws
        = textFlaws(diagram.boxes, diagram) + textFlaws(diagram.tags, diagram) + textFlaws(diagram.bands, diagram);
    std::vector<std::pair<Rect, const DiagramPart*>> solids;
    for (const DiagramBox& box : diagram.boxes)
        solids.emplace_back(box.rect, &box);
    for (const DiagramTag& tag : diagram.tags)
        solids.emplace_back(tag.rect, &tag);
    for (auto first = solids.begin(); first != solids.end(); ++first) {
        for (auto second = first + 1; second != solids.end(); ++second) {
            if (first->first.overlaps(second->first))
                flaws += titleOf(*first->second) + " overlaps " + titleOf(*second->second) + '\n';
        }
    }
    for (const DiagramWire& wire : diagram.wires) {
        for (const DiagramBox& box : diagram.boxes) {
            if (runsThrough(wire, box.rect.grown(-0.5)))
                flaws += titleOf(wire) + " runs through " + titleOf(box) + '\n';
        }
    }
    return flaws;
}

std::string flawsOfEveryView(const Snapshot& snapshot)
{
    std::vector<std::pair<std::string, DiagramOptions>> views{{"export", {.title = true}},
                                                              {"all devices", {.showAllDevices = true}},
                                                              {"every link", {.expandFabric = true}},
                                                              {"focus", {.focus = gpuId(3)}}};
    std::string flaws;
    for (const bool fabricView : {false, true}) {
        if (fabricView && !hasFabricView(snapshot.machine))
            continue;
        const std::string name = fabricView ? "fabric view" : "wiring";
        for (const Detail detail : allDetails)
            views.push_back({fmt::format("{} at detail {}", name, static_cast<int>(detail)),
                             {.detail = detail, .fabricView = fabricView}});
        DiagramOptions fitted{.fabricView = fabricView};
        fitted.detail = detailThatFits(snapshot, fitted, laptopRoom);
        if (const Rect bounds = layOutDiagram(snapshot, fitted).bounds;
            bounds.width > laptopRoom.width || bounds.height > laptopRoom.height)
            flaws += fmt::format("the {} takes {} × {} on a laptop\n", name, bounds.width, bounds.height);
    }
    for (const auto& [name, options] : views) {
        const Diagram diagram = layOutDiagram(snapshot, options);
        std::string found = flawsOf(diagram);
        for (const Node& node : snapshot.machine.nodes()) {
            const DiagramBox* box = diagram.findBox(node.id);
            if (node.kind == NodeKind::Gpu ? !box || box->folded : !box && !options.fabricView)
                found += node.id.text() + " has no box\n";
        }
        flaws += found.empty() ? "" : fmt::format("{}:\n{}", name, found);
    }
    return flaws;
}

std::string flawsOfEveryMap(const Snapshot& snapshot)
{
    const NetworkOutline outline(snapshot);
    std::string flaws;
    for (const NetworkMapOptions& options :
         {NetworkMapOptions{.title = true}, {.width = 560}, {.width = 930, .unfold = true}, {.width = 1900}}) {
        const NetworkMap map = layOutNetwork(outline, options);
        std::string found = flawsOfMap(map);
        for (const Finding& finding : outline.findings()) {
            const NetworkItems items = itemsOf(finding);
            const auto marks = [&](const MapPart& part) { return part.isAmong(items) && severityOf(part.emphasis); };
            if (isAlarm(finding) && items.size() > 0 && std::ranges::none_of(map.parts, marks))
                found += "nothing is marked for: " + finding.summary + '\n';
        }
        flaws += found.empty() ? "" : fmt::format("{} wide:\n{}", options.width, found);
    }
    return flaws;
}

} // namespace lanemap::test
