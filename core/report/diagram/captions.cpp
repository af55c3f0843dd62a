// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fact_keys.h"
#include "report/diagram/faces.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lanemap {
namespace {

/// The least height that holds text.
constexpr double oneLineBox = 14;

/// The NUMA node nearest to a host bridge, where its CPU has several.
std::string bridgeLocality(const Machine& machine, const Node& bridge)
{
    const Link* up = machine.uplink(bridge.id);
    if (!up || bridge.numa.empty() || std::ranges::count(machine.children(up->a), NodeKind::Numa, &Node::kind) < 2)
        return bridge.pci ? fmt::format("{:04x}:{:02x}", bridge.pci->domain, bridge.pci->bus) : "";
    return displayNames(machine, {bridge.numa});
}

/// "bridge 3": the number that ends the node's id, after a shorter noun.
std::string numberedAs(std::string_view noun, const Node& node)
{
    const std::string& id = node.id.text();
    return std::string(noun) + id.substr(id.find_last_not_of("0123456789") + 1);
}

/// A name is made smaller and lighter before a shorter one is taken.
TextShape captionTitle(const Caption& caption, double room)
{
    for (const std::string& wording : caption.title) {
        for (const auto& [size, bold] :
             {std::pair(caption.size, caption.bold), {smallestText, caption.bold}, {smallestText, false}}) {
            if (std::string text = firstThatFits({wording}, room, size, bold); !text.empty())
                return {std::move(text), {}, size, bold};
        }
    }
    return {fitText(caption.title.back(), room, smallestText), {}, smallestText};
}

/// "EFA", of "Elastic Fabric Adapter" with or without "(EFA)". A name with a number in it stays as it is.
std::string abbreviated(const std::string& model)
{
    if (const auto open = model.rfind('('); open != std::string::npos && model.ends_with(')'))
        return model.substr(open + 1, model.size() - open - 2);
    std::string initials;
    for (const std::string_view word : splitWords(model)) {
        if (word.front() < 'A' || word.front() > 'Z' || word.find_first_of("0123456789") != std::string_view::npos)
            return model;
        initials += word.front();
    }
    return initials.size() > 2 ? initials : model;
}

} // namespace

std::vector<std::string> hcaDetail(const Node& hca, const Gauges& gauges)
{
    const auto active = std::ranges::find(hca.ports, PortState::Active, &Port::state);
    const Port* port = active != hca.ports.end() ? &*active : hca.ports.empty() ? nullptr : &hca.ports.front();
    const bool down = port && port->state && port->state != PortState::Active;
    const std::string nominal = port && port->rate && !down ? fmt::format("{:g}", port->rate->gigabits()) : "";
    if (const auto found = gauges.find(Gauge::Rdma); found != gauges.end() && !down) {
        const Measurement& result = *found->second.measurement;
        if (hasFigure(result)) {
            const std::string figure = formatFigure(result.rate->gigabits());
            return {joinPresent({figure, nominal}, "/") + " Gb/s", figure + " Gb/s"};
        }
        if (result.status != Status::Skipped)
            return {"RDMA failed"};
    }
    if (down)
        return {portText(*port), std::string(nameOf(*port->state))};
    if (!nominal.empty())
        return {nominal + " Gb/s"};
    const std::string address = hca.pci ? toString(*hca.pci) : shortModel(hca.model);
    return {hca.model.empty() ? address : shortModel(hca.model), address};
}

Caption captionOf(const Machine& machine, const Node& node, const Gauges& gauges)
{
    const std::string name = displayName(node);
    const std::string model = shortModel(node.model);
    const std::string inferred = node.inferred ? "inferred" : "";
    switch (node.kind) {
    case NodeKind::Package: {
        if (node.placeholder)
            return {{"CPU not known", "CPU?"}, {""}, 11, false};
        const auto cores = node.facts.get(fact::cores);
        return {
            {name}, {joinPresent({model, cores ? fmt::format("{} cores", *cores) : "", inferred}, " · "), model}, 14};
    }
    case NodeKind::Numa: {
        const auto found = gauges.find(Gauge::Memory);
        const std::string rate = found != gauges.end() && hasFigure(*found->second.measurement)
            ? toString(*found->second.measurement->rate)
            : "";
        const std::string size
            = memoryText(node).empty() && !node.cpus.empty() ? "CPUs " + node.cpus : memoryText(node);
        return {{name}, {joinPresent({size, rate}, " · "), rate.empty() ? size : rate}};
    }
    case NodeKind::HostBridge:
        if (node.placeholder)
            return {{"PCIe path not known", "PCIe path", "?"}, {""}, smallestText, false};
        return {{name, numberedAs("bridge ", node), "bridge"}, {bridgeLocality(machine, node)}, smallestText, false};
    case NodeKind::PcieSwitch:
        return {{joinPresent({"PCIe " + name, model, inferred}, " · "), joinPresent({"PCIe " + name, inferred}, " · "),
                 "PCIe " + name, name, "switch"},
                {""},
                11,
                false};
    case NodeKind::NvSwitch:
        return {
            {node.placeholder ? "NVSwitch" : name, numberedAs("NVS ", node), numberedAs("", node)}, {""}, 11, false};
    case NodeKind::Hca:
        return {{name, "HCA"}, hcaDetail(node, gauges)};
    case NodeKind::Gpu:
    case NodeKind::Device:
        break;
    }
    return {{node.pci ? toString(*node.pci) : name, "device", "dev"}, {model}, smallestText, false};
}

void drawCaption(DiagramBox& box, Caption caption)
{
    const Rect& rect = box.rect;
    if (rect.height < oneLineBox)
        return;
    const double room = rect.width - (rect.width < 60 ? 1.5 : 7);
    caption.size = std::min(caption.size, rect.height < 20 ? smallestText : rect.height < 40 ? 12 : caption.size);
    std::string detail = rect.height < twoLineBox ? "" : firstThatFits(caption.detail, room, smallestText);
    if (detail.empty()
        && (rect.height > twoLineBox + 2 || (rect.height >= twoLineBox && box.emphasis != Emphasis::None)))
        detail = fitText(caption.detail.back(), room, smallestText);
    const auto [x, y] = rect.centre();
    TextShape title = captionTitle(caption, room);
    title.anchor = {x, detail.empty() ? y + title.size * 0.36 : y - 2};
    title.ink = box.folded && !box.standing ? Ink::MutedText : Ink::Text;
    box.drawing.emplace_back(title);
    if (!detail.empty())
        box.drawing.emplace_back(TextShape{detail,
                                           {x, title.anchor.y + (title.size > 12 ? 14 : 12)},
                                           smallestText,
                                           false,
                                           TextAlign::Centre,
                                           inkOf(box.emphasis, Ink::MutedText)});
}

std::vector<std::string> likeTitles(std::size_t count, const std::string& fullModel)
{
    const std::string model = abbreviated(shortModel(fullModel));
    std::vector<std::string> titles;
    for (const std::string& name : {model.empty() ? "HCA" : model, std::string("HCA")}) {
        titles.push_back(fmt::format("{} × {}", count, name));
        titles.push_back(fmt::format("{}×{}", count, name));
    }
    titles.push_back(fmt::format("{}×", count));
    return titles;
}

} // namespace lanemap
