// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/canonical.h"

#include "model/route.h"
#include "model/watch_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using Renaming = std::map<NodeId, NodeId>;

/// Those with no address keep the order of their ids, after the others.
std::vector<const Node*> byAddress(const Machine& machine, NodeKind kind)
{
    auto nodes = machine.nodesOf(kind);
    std::ranges::stable_sort(nodes, {}, [](const Node* node) { return std::pair(!node->pci, node->pci); });
    return nodes;
}

void numberGpus(const Machine& machine, Renaming& names)
{
    std::map<GpuVendor, std::vector<const Node*>> byVendor;
    for (const Node* gpu : byAddress(machine, NodeKind::Gpu))
        byVendor[gpu->vendor.value_or(GpuVendor::Nvidia)].push_back(gpu);
    int first = 0;
    for (const auto& [vendor, gpus] : byVendor) {
        std::set<int> taken;
        std::vector<const Node*> unnumbered;
        for (const Node* gpu : gpus) {
            const bool plausible = gpu->index && *gpu->index >= 0 && *gpu->index < static_cast<int>(Machine::nodeLimit);
            if (plausible && taken.insert(*gpu->index).second)
                names[gpu->id] = gpuId(first + *gpu->index);
            else
                unnumbered.push_back(gpu);
        }
        int free = 0;
        for (const Node* gpu : unnumbered) {
            while (!taken.insert(free).second)
                ++free;
            names[gpu->id] = gpuId(first + free);
        }
        first += *taken.rbegin() + 1;
    }
}

/// The root bus, then the device and function of each port and device on the way down. Bus numbers below the
/// root are left out, because they shift when a card is added or lost.
std::string placeOf(const Machine& machine, const Node& node)
{
    const auto step = [](PciAddress address) { return fmt::format("/{:02x}.{:x}", address.device, address.function); };
    std::string below;
    auto chain = ancestors(machine, node.id);
    chain.insert(chain.begin(), &node);
    for (const Node* at : chain) {
        if (!at->pci || at->placeholder)
            break;
        if (at->kind == NodeKind::HostBridge)
            return fmt::format("{:04x}:{:02x}{}", at->pci->domain, at->pci->bus, below);
        below.insert(0, step(*at->pci));
        const Link* up = machine.uplink(at->id);
        if (up && up->port)
            below.insert(0, step(*up->port));
    }
    return node.pci ? toString(*node.pci) : "";
}

void assignPlaces(Machine& machine)
{
    std::map<std::string, std::vector<NodeId>> holders;
    for (const Node& node : machine.nodes())
        holders[placeOf(machine, node)].push_back(node.id);
    for (const auto& [place, ids] : holders) {
        for (const NodeId& id : ids) {
            // Without the ports between them, two devices can share a path. Their addresses still differ.
            Node& node = *machine.findNode(id);
            node.place = ids.size() > 1 && node.pci ? toString(*node.pci) : place;
        }
    }
}

void joinPackages(Machine& machine)
{
    constexpr std::size_t mostSockets = 32;
    if (std::ranges::find(machine.links(), LinkKind::Socket, &Link::kind) != machine.links().end())
        return;
    auto packages = machine.nodesOf(NodeKind::Package);
    std::erase_if(packages, [](const Node* package) { return package->placeholder; });
    for (std::size_t first = 0; first < std::min(packages.size(), mostSockets); ++first) {
        for (std::size_t second = first + 1; second < std::min(packages.size(), mostSockets); ++second)
            machine.ensureLink(LinkKind::Socket, packages[first]->id, packages[second]->id).inferred = true;
    }
}

void sortGraph(Machine& machine)
{
    auto [nodes, links] = machine.takeGraph();
    std::ranges::sort(nodes, {}, [](const Node& node) { return std::tie(node.kind, node.id); });
    std::ranges::sort(links, {}, [](const Link& link) { return std::tie(link.kind, link.a, link.b, link.id); });
    for (Node& node : nodes)
        machine.addNode(std::move(node));
    for (Link& link : links)
        machine.addLink(std::move(link));
}

template <class Key, class Value>
void renameKeys(std::map<Key, Value>& entries, const std::map<std::string, std::string>& newNames)
{
    std::map<Key, Value> renamed;
    for (auto& [key, value] : entries) {
        typename std::map<std::string, std::string>::const_iterator found;
        if constexpr (std::is_same_v<Key, std::string>)
            found = newNames.find(key);
        else
            found = newNames.find(key.text());
        renamed.emplace(found == newNames.end() ? key : Key(found->second), std::move(value));
    }
    entries = std::move(renamed);
}

} // namespace

void renameNodes(Snapshot& snapshot, const Renaming& renamed)
{
    const auto rename = [&](NodeId& id) {
        if (const auto found = renamed.find(id); found != renamed.end())
            id = found->second;
    };
    std::map<std::string, std::string> newNames;
    for (const auto& [before, after] : renamed)
        newNames[before.text()] = after.text();

    Machine& machine = snapshot.machine;
    auto [nodes, links] = machine.takeGraph();
    for (Node& node : nodes) {
        rename(node.id);
        rename(node.numa);
        machine.addNode(std::move(node));
    }
    for (Link& link : links) {
        rename(link.a);
        rename(link.b);
        const LinkId before = std::exchange(link.id, {});
        newNames[before.text()] = machine.addLink(std::move(link)).id.text();
    }
    for (PairFacts& pair : machine.pairs) {
        rename(pair.a);
        rename(pair.b);
    }
    for (Notice& notice : snapshot.notices)
        std::ranges::for_each(notice.nodes, rename);
    for (Dispute& dispute : snapshot.disputes)
        rename(dispute.node);
    for (Measurement& measurement : snapshot.measurements) {
        const auto [from, to] = endsOf(measurement);
        if (from.isLocal())
            rename(measurement.from);
        if (to.isLocal())
            rename(measurement.to);
        for (std::size_t end = 0; end < measurement.via.size(); ++end) {
            if (measurement.via.size() == 1 || (end == 0 ? from : to).isLocal())
                rename(measurement.via[end]);
        }
        rename(measurement.driver);
        std::ranges::for_each(measurement.participants, rename);
        renameKeys(measurement.linksUnderLoad, newNames);
        renameKeys(measurement.errorGrowth, newNames);
    }
    renameWatched(snapshot, newNames);
}

void canonicalise(Snapshot& snapshot)
{
    Renaming names;
    numberGpus(snapshot.machine, names);
    for (const auto& [kind, prefix] :
         {std::pair(NodeKind::HostBridge, "bridge"), std::pair(NodeKind::PcieSwitch, "switch"),
          std::pair(NodeKind::NvSwitch, "nvswitch")}) {
        int number = 0;
        for (const Node* node : byAddress(snapshot.machine, kind))
            names[node->id] = NodeId(prefix + std::to_string(number++));
    }
    renameNodes(snapshot, names);
    joinPackages(snapshot.machine);
    assignPlaces(snapshot.machine);
    sortGraph(snapshot.machine);
}

} // namespace lanemap
