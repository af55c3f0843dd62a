// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "model/fact_keys.h"
#include "model/standing.h"
#include "report/network/outline.h"
#include "report/standings.h"
#include "report/structure.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::vector<std::string> stateWords(const Node& node)
{
    std::vector<std::string> words;
    if (node.kind == NodeKind::Package) {
        if (const auto cores = node.facts.get(fact::cores))
            words.push_back(fmt::format("{} cores", *cores));
    }
    words.push_back(memoryText(node));
    if (node.kind == NodeKind::Numa)
        words.push_back(node.facts.holds(fact::gpuMemory) ? "GPU memory"
                            : node.cpus.empty()           ? ""
                                                          : "CPUs " + node.cpus);
    for (const Port& port : node.ports)
        words.push_back(portText(port));
    if (const auto partitions = node.facts.get(fact::partitions); partitions > 1)
        words.push_back(fmt::format("{} partitions", *partitions));
    if (const auto functions = node.facts.get(fact::virtualFunctions); functions > 0)
        words.push_back(fmt::format("{} virtual functions", *functions));
    words.emplace_back(node.facts.holds(fact::mig) ? "MIG" : "");
    words.emplace_back(node.facts.holds(fact::lost) ? "lost" : "");
    words.emplace_back(node.kind == NodeKind::Gpu && node.facts.get(fact::driverBound) == false ? "no driver" : "");
    words.emplace_back(node.placeholder ? "position unknown" : node.inferred ? "inferred" : "");
    return words;
}

class TreeWriter {
public:
    TreeWriter(const Snapshot& snapshot, bool everything)
        : m_snapshot(snapshot),
          m_machine(snapshot.machine),
          m_alarms(markAlarms(snapshot)),
          m_shown(nodesOfInterest(m_machine))
    {
        for (const Node& node : m_machine.nodes()) {
            const Link* up = m_machine.uplink(node.id);
            if (!everything && !m_alarms.nodes.contains(node.id) && !(up && m_alarms.links.contains(up->id)))
                continue;
            m_shown.insert(node.id);
            for (const Node* above : ancestors(m_machine, node.id))
                m_shown.insert(above->id);
        }
        for (const Node& node : m_machine.nodes()) {
            if (!m_machine.uplink(node.id) && m_shown.contains(node.id))
                addBranch(node, "", "", 0);
        }
    }

    const std::vector<TextRow>& rows() const { return m_rows; }
    /// Devices that the tree leaves out.
    std::size_t folded() const
    {
        return static_cast<std::size_t>(std::ranges::count_if(m_machine.nodes(), [&](const Node& node) {
            return node.kind == NodeKind::Device && !m_shown.contains(node.id);
        }));
    }

private:
    void addBranch(const Node& node, const std::string& twig, const std::string& indent, int depth)
    {
        constexpr int deepest = 32;
        m_rows.push_back(rowOf(node, twig));
        auto children = m_machine.children(node.id);
        std::erase_if(children, [&](const Node* child) { return !m_shown.contains(child->id) || depth >= deepest; });
        std::ranges::sort(children, {}, [](const Node* child) { return std::tie(child->kind, child->id); });
        for (const Node* child : children) {
            const bool last = child == children.back();
            addBranch(*child, indent + (last ? "└─ " : "├─ "), indent + (last ? "   " : "│  "), depth + 1);
        }
    }

    TextRow rowOf(const Node& node, const std::string& twig) const
    {
        std::optional<Severity> alarm;
        if (const auto found = m_alarms.nodes.find(node.id); found != m_alarms.nodes.end())
            alarm = found->second;
        TextSpan wire;
        TextSpan standing;
        if (const Link* up = m_machine.uplink(node.id)) {
            wire.text = joinPresent({toString(up->mode), shortfallText(*up)}, " ");
            if (const auto found = m_alarms.links.find(up->id); found != m_alarms.links.end())
                wire.tone = toneOf(found->second);
            // The CPU's own inner links are shown only when they are blamed.
            const Standing own = standingOf(m_snapshot, up->id);
            if (isBlamed(own)
                || (node.kind != NodeKind::HostBridge && node.kind != NodeKind::Numa && node.kind != NodeKind::Device))
                standing = {standingTitle(own), isBlamed(own) ? wire.tone : Tone::Muted};
        }
        std::vector<std::string> words = stateWords(node);
        words.insert(words.begin(), shortModel(node.model));
        const bool standsAlone = node.kind != NodeKind::Numa && !m_machine.uplink(node.id);
        if ((node.kind == NodeKind::HostBridge || standsAlone) && !node.numa.empty())
            words.push_back("near " + displayNames(m_machine, {node.numa}));
        words.push_back(alarm ? upperCase(nameOf(*alarm)) : "");
        const Tone tone = alarm ? toneOf(alarm) : node.kind == NodeKind::Gpu ? Tone::Strong : Tone::Plain;
        return {{twig + displayName(node), tone},
                {node.pci ? toString(*node.pci) : "", Tone::Muted},
                wire,
                standing,
                {joinPresent(words, ", "), toneOf(alarm)}};
    }

    const Snapshot& m_snapshot;
    const Machine& m_machine;
    AlarmMarks m_alarms;
    std::unordered_set<NodeId> m_shown;
    std::vector<TextRow> m_rows;
};

/// "GPU1 ×2, GPU3 ×1", or "12 NVLinks" into switches.
std::string peersText(const Machine& machine, const Fabric& fabric, const NodeId& gpu)
{
    std::map<NodeId, std::optional<int>> peers;
    for (const Link* link : fabric.links) {
        if (link->touches(gpu))
            peers[link->otherEnd(gpu)] = link->count;
    }
    std::vector<std::string> parts;
    int total = 0;
    bool counted = true;
    for (const auto& [peer, count] : peers) {
        total += count.value_or(0);
        counted = counted && count;
        parts.push_back(displayNames(machine, {peer})
                        + (count == 0  ? " down"
                               : count ? fmt::format(" ×{}", *count)
                                       : ""));
    }
    if (fabric.shape == FabricShape::Switched)
        return counted ? fmt::format("NVLink ×{}", total) : "NVLink";
    return join(parts, ", ");
}

/// "proven", or "1 faulty, 15 proven"
std::string standingsText(const Snapshot& snapshot, const std::vector<const Link*>& links)
{
    std::vector<std::string> parts;
    for (const Standing standing : standingsByTrust()) {
        const auto count
            = std::ranges::count(links, standing, [&](const Link* link) { return standingOf(snapshot, link->id); });
        if (count > 0)
            parts.push_back(count == std::ssize(links) ? standingTitle(standing)
                                                       : fmt::format("{} {}", count, standingTitle(standing)));
    }
    return join(parts, ", ");
}

void writeFabric(TextPage& page, const Snapshot& snapshot, const Fabric& fabric)
{
    const Machine& machine = snapshot.machine;
    page.heading(describeFabric(fabric), standingsText(snapshot, fabric.links));
    const bool alike = std::ranges::all_of(
        fabric.links, [&](const Link* link) { return link->count == fabric.links.front()->count; });
    std::vector<NodeId> gpus;
    for (const Node* gpu : fabric.gpus)
        gpus.push_back(gpu->id);
    if (fabric.shape == FabricShape::ReachOnly || (fabric.shape == FabricShape::FullMesh && alike)) {
        const bool wired = fabric.shape == FabricShape::FullMesh;
        page.paragraph({"  "},
                       {displayNames(machine, gpus)
                        + (wired ? ": " + linkLabel(*fabric.links.front()) + " between each pair" : "")});
        return;
    }
    std::vector<std::pair<std::vector<NodeId>, std::string>> runs;
    for (const NodeId& gpu : gpus) {
        std::string peers = peersText(machine, fabric, gpu);
        if (runs.empty() || runs.back().second != peers)
            runs.emplace_back(std::vector<NodeId>(), std::move(peers));
        runs.back().first.push_back(gpu);
    }
    for (const auto& [ids, peers] : runs)
        page.paragraph({"  "},
                       {fmt::format("{}: {}{}", displayNames(machine, ids), peers, ids.size() > 1 ? " each" : "")});
}

void writeHostLinks(TextPage& page, const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    std::vector<TextRow> rows;
    for (const Link& link : machine.links()) {
        const bool atCpu
            = machine.node(link.a).kind == NodeKind::Package || machine.node(link.b).kind == NodeKind::Package;
        if (atCpu && link.kind != LinkKind::Pcie && link.kind != LinkKind::Memory)
            rows.push_back(
                {{describeLink(machine, link)}, {standingTitle(standingOf(snapshot, link.id)), Tone::Muted}});
    }
    if (!rows.empty())
        page.heading("CPU links");
    page.table(rows);
}

std::string affinityColumns(const Machine& machine, const Node& gpu)
{
    const Node* numa = machine.findNode(nearestNuma(machine, gpu.id));
    const std::string cpus = gpu.cpus.empty() && numa ? numa->cpus : gpu.cpus;
    const std::string number = numa && numa->id.text().starts_with("numa") ? numa->id.text().substr(4) : "N/A";
    return fmt::format("\t{}\t{}\t\tN/A", cpus.empty() ? "N/A" : printable(cpus), printable(number));
}

void writeTree(TextPage& page, const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    writeMachine(page, machine);
    const TreeWriter tree(snapshot, page.style().verbose);
    page.gap();
    page.table(tree.rows());
    if (tree.folded() > 0)
        page.line(
            {{fmt::format("  and {} (--verbose lists them)", countOf(tree.folded(), "other device")), Tone::Muted}});
    for (const Fabric& fabric : findFabrics(machine))
        writeFabric(page, snapshot, fabric);
    writeHostLinks(page, snapshot);
    writeWatchedTraffic(page, snapshot);
}

/// Of many hosts, only the first few with an alarm get their tree.
void writeNetworkAndHosts(TextPage& page, const Snapshot& snapshot)
{
    constexpr std::size_t mostTrees = 2;
    writeNetworkTree(page, NetworkOutline(snapshot));
    std::vector<const Snapshot*> members = membersOf(snapshot);
    std::erase_if(members, [](const Snapshot* member) { return member->machine.nodes().empty(); });
    const std::size_t described = members.size();
    if (described > mostTrees && !page.style().verbose) {
        const auto isWithin = [](const Finding& finding) { return isAlarm(finding) && finding.cables.empty(); };
        std::erase_if(members,
                      [&](const Snapshot* member) { return std::ranges::none_of(member->findings, isWithin); });
        members.resize(std::min(members.size(), mostTrees));
    }
    for (const Snapshot* member : members)
        writeTree(page, *member);
    if (members.size() < described) {
        page.gap();
        page.line({{fmt::format("--verbose lists every cable, and the devices of {}.", countOf(described, "host")),
                    Tone::Muted}});
    }
    writeNotices(page, snapshot);
}

} // namespace

std::string treeText(const Snapshot& snapshot, const TextStyle& style)
{
    TextPage page(style);
    if (hasNetworkMap(snapshot)) {
        writeNetworkAndHosts(page, snapshot);
        return page.text();
    }
    for (const Snapshot* member : membersOf(snapshot)) {
        writeTree(page, *member);
        writeNotices(page, *member);
    }
    return page.text();
}

std::string matrixText(const Snapshot& snapshot, const TextStyle& style)
{
    const Machine& machine = snapshot.machine;
    const PathMatrix matrix = buildPathMatrix(machine);
    if (matrix.devices.empty())
        return "No GPU or HCA was found, so there is no matrix.\n";
    std::vector<std::string> names;
    std::string nicLegend;
    std::size_t nics = 0;
    for (const HeatmapHeading& device : matrix.devices) {
        const bool isGpu = machine.node(device.node).kind == NodeKind::Gpu;
        names.push_back(isGpu ? device.label : fmt::format("NIC{}", nics++));
        nicLegend += isGpu ? "" : fmt::format("  {}: {}\n", names.back(), device.label);
    }
    std::string text = fmt::format("\t{}{}\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID{}\n",
                                   style.colour ? "\x1b[4m" : "", join(names, "\t"), style.colour ? "\x1b[0m" : "");
    for (std::size_t row = 0; row < names.size(); ++row) {
        text += names[row];
        for (std::size_t column = 0; column < names.size(); ++column)
            text += '\t' + (row == column ? " X " : toString(matrix.at(row, column)));
        const Node& device = machine.node(matrix.devices[row].node);
        text += (device.kind == NodeKind::Gpu ? affinityColumns(machine, device) : "") + '\n';
    }
    text += "\nLegend:\n\n";
    for (const PathClass pathClass : {PathClass::Self, PathClass::Sys, PathClass::Node, PathClass::Phb, PathClass::Pxb,
                                      PathClass::Pix, PathClass::NvLink, PathClass::Xgmi, PathClass::Unknown}) {
        const bool ours = pathClass == PathClass::Xgmi || pathClass == PathClass::Unknown;
        if (!ours || std::ranges::find(matrix.cells, pathClass, &PathDistance::pathClass) != matrix.cells.end())
            text += fmt::format("  {:<4} = {}\n", pathClass == PathClass::NvLink ? "NV#" : nameOf(pathClass),
                                capitalised(explainPathClass(pathClass)));
    }
    if (nics > 0)
        text += "\nNIC Legend:\n\n" + nicLegend;
    if (machine.origin == MachineOrigin::Simulated)
        text += "\nThis machine is simulated.\n";
    return text;
}

} // namespace lanemap
