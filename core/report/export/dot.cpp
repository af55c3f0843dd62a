// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/standing.h"
#include "report/export/export.h"
#include "report/network/network_wording.h"
#include "report/structure.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

/// A quoted string. Graphviz reads backslash escapes and HTML entities even there.
std::string dotString(std::vector<std::string> lines)
{
    std::erase(lines, "");
    for (std::string& line : lines) {
        std::string escaped;
        for (const char byte : printable(line))
            escaped += byte == '&'            ? "&amp;"
                : byte == '"' || byte == '\\' ? std::string{'\\', byte}
                                              : std::string{byte};
        line = std::move(escaped);
    }
    return '"' + join(lines, "\\n") + '"';
}

template <class Key> std::optional<Severity> alarmOn(const std::unordered_map<Key, Severity>& alarms, const Key& id)
{
    const auto found = alarms.find(id);
    return found == alarms.end() ? std::nullopt : std::optional(found->second);
}

std::string dotColour(std::optional<Severity> alarm, Ink plain)
{
    return dotString({toString(colourOf(!alarm                         ? plain
                                            : alarm == Severity::Fault ? Ink::Fault
                                                                       : Ink::Warning,
                                        Palette::Light))});
}

Ink dotFill(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Package:
        return Ink::CpuFill;
    case NodeKind::Numa:
    case NodeKind::HostBridge:
        return Ink::MemoryFill;
    case NodeKind::PcieSwitch:
        return Ink::SwitchFill;
    case NodeKind::Gpu:
        return Ink::GpuFill;
    case NodeKind::Hca:
        return Ink::HcaFill;
    case NodeKind::NvSwitch:
        return Ink::FabricFill;
    case NodeKind::Device:
        return Ink::Background;
    }
    return Ink::Background;
}

std::string dotOpening(const std::string& title)
{
    return fmt::format("graph lanemap {{\n  graph [label={0}, labelloc=t, fontname=\"{1}\"];\n  node [shape=box, "
                       "fontname=\"{1}\", fontsize=11];\n  edge [fontname=\"{1}\", fontsize=9];\n",
                       dotString({title}), drawingFont);
}

std::string dotNetworkNode(const std::string& id, std::string_view kind, std::vector<std::string> label, Ink fill,
                           Emphasis emphasis)
{
    const std::optional<Severity> alarm = severityOf(emphasis);
    label.push_back(alarm ? upperCase(nameOf(*alarm)) : "");
    return fmt::format("  {} [kind={}, label={}, style=\"rounded,filled\", fillcolor={}, color={}, penwidth={}];\n",
                       dotString({id}), kind, dotString(std::move(label)), dotColour({}, fill),
                       dotColour(alarm, Ink::SwitchEdge), alarm ? 3 : 1);
}

} // namespace

std::string networkDot(const NetworkOutline& outline)
{
    std::string text = dotOpening(networkTitle(outline.network()));
    for (const OutlinedSwitch& entry : outline.switches())
        text += dotNetworkNode("switch " + entry.self->id.text(), "switch",
                               {entry.label, toString(entry.self->guid), entry.self->inferred ? "inferred" : ""},
                               Ink::SwitchFill, entry.own);
    for (const OutlinedHost& host : outline.hosts())
        text += dotNetworkNode("host " + host.name, "host", {host.name, host.tray ? placeOf(*host.tray) : ""},
                               Ink::CpuFill, host.emphasis);
    for (const Cable& cable : outline.network().cables) {
        const auto idOf = [&](const CableEnd& end, const char* side) {
            if (end.isSwitch() || !end.machine.empty())
                return dotString({end.isSwitch() ? "switch " + end.switchId.text() : "host " + end.machine});
            const std::string id = fmt::format("end {} of {}", side, cable.id.text());
            text += dotNetworkNode(id, "port", {endTitle(end)}, Ink::Background, Emphasis::None);
            return dotString({id});
        };
        // The upper end comes first, which puts the spines at the top.
        const std::string upper = idOf(cable.b, "b");
        const std::string lower = idOf(cable.a, "a");
        const std::optional<Severity> alarm = severityOf(outline.emphasisOf(cable));
        text += fmt::format("  {} -- {} [kind={}, label={}, tooltip={}, style={}, color={}, penwidth={}];\n", upper,
                            lower, nameOf(cable.kind),
                            dotString({symptomOf(outline, cable), standingTitle(cable.evidence.standing)}),
                            dotString({cableTitle(cable)}),
                            alarm                ? "dashed"
                                : cable.inferred ? "dotted"
                                                 : "solid",
                            dotColour(alarm, Ink::Wire), alarm ? 3 : 1);
    }
    return text + "}\n";
}

std::string graphDot(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    const AlarmMarks alarms = markAlarms(snapshot);
    std::string text = dotOpening(machineTitle(machine));
    for (const Node& node : machine.nodes()) {
        const auto alarm = alarmOn(alarms.nodes, node.id);
        text += fmt::format(
            "  {} [kind={}, label={}, style=\"rounded,filled{}\", fillcolor={}, color={}, penwidth={}];\n",
            dotString({node.id.text()}), nameOf(node.kind),
            dotString({displayName(node), shortModel(node.model), node.pci ? toString(*node.pci) : "",
                       node.inferred ? "inferred" : "", alarm ? upperCase(nameOf(*alarm)) : ""}),
            node.inferred ? ",dashed" : "", dotColour({}, dotFill(node.kind)), dotColour(alarm, Ink::SwitchEdge),
            alarm ? 3 : 1);
    }
    for (const Link& link : machine.links()) {
        const auto alarm = alarmOn(alarms.links, link.id);
        const bool inFabric = isGpuInterconnect(link.kind);
        const std::string standing = standingTitle(standingOf(snapshot, link.id));
        // Links between equals must not push one end a rank below the other.
        const bool level = link.kind != LinkKind::Pcie && machine.node(link.a).kind == machine.node(link.b).kind;
        text += fmt::format("  {} -- {} [kind={}, label={}, style={}, color={}, penwidth={}, constraint={}];\n",
                            dotString({link.a.text()}), dotString({link.b.text()}), nameOf(link.kind),
                            dotString({linkLabel(link), shortfallText(link), standing}),
                            alarm               ? "dashed"
                                : link.inferred ? "dotted"
                                                : "solid",
                            dotColour(alarm, inFabric ? Ink::FabricEdge : Ink::Wire), alarm ? 3 : 1, !level);
    }
    return text + "}\n";
}

} // namespace lanemap
