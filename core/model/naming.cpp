// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/error.h"
#include "model/machine.h"

#include <fmt/format.h>

namespace lanemap {

std::string displayName(const Node& node)
{
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> prefixes{{
        {"gpu", "GPU"},
        {"numa", "NUMA "},
        {"cpu", "CPU "},
        {"bridge", "host bridge "},
        {"switch", "switch "},
        {"nvswitch", "NVSwitch "},
    }};
    const std::string_view id = node.id.text();
    for (const auto& [prefix, prose] : prefixes) {
        if (id.starts_with(prefix) && parseInt(id.substr(prefix.size())))
            return fmt::format("{}{}", prose, id.substr(prefix.size()));
    }
    return node.id.text();
}

std::string displayNames(const Machine& machine, const std::vector<NodeId>& ids)
{
    std::vector<std::string> names;
    for (const NodeId& id : ids) {
        const Node* node = machine.findNode(id);
        names.push_back(node ? displayName(*node) : id.text());
    }
    return joinProse(names);
}

const char* kindTitle(LinkKind kind)
{
    switch (kind) {
    case LinkKind::Pcie:
        return "PCIe";
    case LinkKind::NvLink:
        return "NVLink";
    case LinkKind::Xgmi:
        return "xGMI";
    case LinkKind::C2c:
        return "C2C";
    case LinkKind::Socket:
        return "socket link";
    case LinkKind::Memory:
        return "memory";
    case LinkKind::Network:
        return "network";
    }
    return "";
}

std::string linkLabel(const Link& link)
{
    if (link.kind == LinkKind::Pcie) {
        const std::string mode = toString(link.mode);
        return mode.empty() ? "PCIe" : mode;
    }
    const char* name = kindTitle(link.kind);
    return link.count ? fmt::format("{} ×{}", name, *link.count) : name;
}

const Node& resolveNode(const Machine& machine, std::string_view text)
{
    if (const auto address = parsePciAddress(text)) {
        if (const Node* node = machine.findNode(*address))
            return *node;
    }
    const std::string wanted = toLower(trim(text));
    for (const Node& node : machine.nodes()) {
        if (toLower(node.id.text()) == wanted)
            return node;
    }
    std::vector<std::string> choices;
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Numa, NodeKind::Hca}) {
        for (const Node* node : machine.nodesOf(kind))
            choices.push_back(node->id.text());
    }
    throw Error(fmt::format("this machine has no device '{}'; it has {}", text,
                            choices.empty() ? "no GPU, NUMA node or HCA" : join(choices, ", ")));
}

} // namespace lanemap
