// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/inference.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace lanemap {
namespace {

/// Positions in StatedTopology::devices.
using Group = std::vector<std::size_t>;

/// Splits the devices into the groups that the relation connects, in the order of their first members.
template <class Related> std::vector<Group> connectedGroups(Group devices, Related related)
{
    std::vector<Group> groups;
    while (!devices.empty()) {
        Group group{devices.front()};
        devices.erase(devices.begin());
        for (std::size_t reached = 0; reached < group.size(); ++reached) {
            const std::size_t member = group[reached];
            const auto near
                = std::ranges::stable_partition(devices, [&](std::size_t other) { return !related(member, other); });
            group.insert(group.end(), near.begin(), near.end());
            devices.erase(near.begin(), near.end());
        }
        std::ranges::sort(group);
        groups.push_back(std::move(group));
    }
    return groups;
}

/// Nodes are usually of one size and numbered as their CPUs are, so CPUs 48-63 are node 3's.
int likelyNumaNumber(std::string_view cpus)
{
    const std::vector<int> firstRange = parseIndexList(cpus.substr(0, cpus.find(',')));
    return firstRange.empty() ? 0 : firstRange.front() / static_cast<int>(firstRange.size());
}

/// How much of the machine above the devices is drawn.
enum class Depth { Packages, HostBridges, Nothing };

class TreeBuilder {
public:
    TreeBuilder(const StatedTopology& stated, Depth depth) : m_stated(stated), m_depth(depth) {}

    Machine build()
    {
        Group everyDevice(m_stated.devices.size());
        std::iota(everyDevice.begin(), everyDevice.end(), 0);
        addDevices();
        if (m_depth == Depth::Packages) {
            addPackages(numaGroups(everyDevice));
        } else {
            addToPackage(addGuess(NodeKind::Package, "cpu", {}, true), everyDevice);
        }
        return std::move(m_machine);
    }

private:
    PathClass distance(std::size_t first, std::size_t second) const { return m_stated.cells[first][second].pcie; }
    const Node& nodeAt(std::size_t device) const { return m_machine.node(m_stated.devices[device].node.id); }

    std::vector<Group> within(const Group& devices, PathClass farthest) const
    {
        return connectedGroups(
            devices, [&](std::size_t first, std::size_t second) { return distance(first, second) <= farthest; });
    }

    void addDevices()
    {
        std::map<std::string, NodeId> byCpus;
        for (const auto& [node, numa, several] : m_stated.devices) {
            if (numa && !m_machine.findNode(numaId(*numa)))
                m_machine.addNode({.id = numaId(*numa),
                                   .kind = NodeKind::Numa,
                                   .index = numa,
                                   .cpus = node.cpus,
                                   .source = node.source});
            if (numa && !node.cpus.empty())
                byCpus.emplace(node.cpus, numaId(*numa));
        }
        for (const auto& [node, numa, several] : m_stated.devices) {
            if (!numa && !several && !node.cpus.empty() && !byCpus.contains(node.cpus)) {
                int number = likelyNumaNumber(node.cpus);
                while (m_machine.findNode(numaId(number)))
                    ++number;
                byCpus[node.cpus] = m_machine
                                        .addNode({.id = numaId(number),
                                                  .kind = NodeKind::Numa,
                                                  .inferred = true,
                                                  .index = number,
                                                  .cpus = node.cpus,
                                                  .source = node.source})
                                        .id;
            }
            m_machine.addNode(node).numa = numa ? numaId(*numa)
                : byCpus.contains(node.cpus)    ? byCpus[node.cpus]
                                                : NodeId();
        }
    }

    /// The NUMA node of the group's devices; empty if none has one, or if they differ.
    NodeId commonNuma(const Group& group) const
    {
        NodeId common;
        for (const std::size_t device : group) {
            const NodeId& numa = nodeAt(device).numa;
            if (!numa.empty() && !common.empty() && numa != common)
                return {};
            common = numa.empty() ? common : numa;
        }
        return common;
    }

    /// The devices of each NUMA node, named or not.
    std::vector<Group> numaGroups(const Group& devices) const
    {
        std::vector<NodeId> numaOf;
        for (const std::size_t device : devices)
            numaOf.push_back(nodeAt(device).numa);
        std::vector<Group> packages;
        for (const Group& group : connectedGroups(devices, [&](std::size_t first, std::size_t second) {
                 return distance(first, second) <= PathClass::Node
                     || (!numaOf[first].empty() && numaOf[first] == numaOf[second]);
             })) {
            // With nothing to set it apart, a group stays with an earlier one.
            const auto home = std::ranges::find_if(packages, [&](const Group& package) {
                return numaOf[package.front()].empty() && numaOf[group.front()].empty()
                    && !anyAt(package, group, PathClass::Sys);
            });
            if (home == packages.end())
                packages.push_back(group);
            else
                home->insert(home->end(), group.begin(), group.end());
        }
        std::ranges::stable_sort(
            packages, {}, [&](const Group& group) { return std::pair(commonNuma(group).empty(), commonNuma(group)); });
        return packages;
    }

    bool anyAt(const Group& some, const Group& others, PathClass wanted) const
    {
        return std::ranges::any_of(some, [&](std::size_t one) {
            return std::ranges::any_of(others, [&](std::size_t other) { return distance(one, other) == wanted; });
        });
    }

    void hang(const NodeId& parent, const NodeId& child, LinkKind kind = LinkKind::Pcie)
    {
        m_machine.addLink({.kind = kind, .a = parent, .b = child, .inferred = true, .source = m_stated.source});
    }

    NodeId addGuess(NodeKind kind, std::string_view prefix, const NodeId& parent, bool placeholder = false)
    {
        NodeId id(fmt::format("{}{}", prefix, m_counts[kind]++));
        m_machine.addNode(
            {.id = id, .kind = kind, .inferred = true, .placeholder = placeholder, .source = m_stated.source});
        if (!parent.empty())
            hang(parent, id);
        return id;
    }

    void hangAll(const NodeId& parent, const Group& devices)
    {
        for (const std::size_t device : devices)
            hang(parent, m_stated.devices[device].node.id);
    }

    /// The matrix shows NUMA nodes and not sockets. Nearly every server has two at most, which share the numbers
    /// evenly.
    void addPackages(const std::vector<Group>& groups)
    {
        constexpr std::size_t usualSockets = 2;
        int numbers = 0;
        for (const Node* numa : m_machine.nodesOf(NodeKind::Numa))
            numbers = std::max(numbers, numa->index.value_or(0) + 1);
        const bool paired = groups.size() > usualSockets && numbers > 0 && !m_stated.numaNodesAreSockets;
        std::map<bool, NodeId> halves;
        for (const Group& group : groups) {
            const Node* numa = m_machine.findNode(commonNuma(group));
            const bool hasGpu
                = std::ranges::any_of(group, [&](std::size_t device) { return nodeAt(device).kind == NodeKind::Gpu; });
            if (paired && numa) {
                NodeId& package = halves[numa->index >= (numbers + 1) / 2];
                if (package.empty())
                    package = addGuess(NodeKind::Package, "cpu", {});
                addToPackage(package, group);
            } else if (paired && !hasGpu) {
                // The matrix gives no NUMA node for an HCA, so one that is far from every GPU could be anywhere.
                for (const Group& onPort : within(group, PathClass::Pxb))
                    addSwitches(addGuess(NodeKind::HostBridge, "bridge", {}, true), onPort);
            } else {
                addToPackage(addGuess(NodeKind::Package, "cpu", {}), group);
            }
        }
    }

    void addToPackage(const NodeId& package, const Group& devices)
    {
        for (const std::size_t device : devices) {
            if (const NodeId numa = nodeAt(device).numa; !numa.empty() && !m_machine.uplink(numa))
                hang(package, numa, LinkKind::Memory);
        }
        if (m_depth == Depth::Nothing) {
            hangAll(addGuess(NodeKind::HostBridge, "bridge", package, true), devices);
            return;
        }
        const NodeId packageNuma = m_depth == Depth::Packages ? commonNuma(devices) : NodeId();
        for (const Group& onBridge : within(devices, PathClass::Phb)) {
            const NodeId bridge = addGuess(NodeKind::HostBridge, "bridge", package);
            m_machine.findNode(bridge)->numa = packageNuma.empty() ? commonNuma(onBridge) : packageNuma;
            for (const Group& onPort : within(onBridge, PathClass::Pxb))
                addSwitches(bridge, onPort);
        }
    }

    void addSwitches(const NodeId& bridge, const Group& devices)
    {
        if (devices.size() == 1) {
            hangAll(bridge, devices);
            return;
        }
        const NodeId top = addGuess(NodeKind::PcieSwitch, "switch", bridge);
        const std::vector<Group> neighbours = within(devices, PathClass::Pix);
        Group onTop;
        for (const Group& group : neighbours) {
            // A switch for one device alone is drawn only where the matrix demands it.
            if (neighbours.size() == 1 || (group.size() == 1 && !anyAt(group, onTop, PathClass::Pxb))) {
                onTop.insert(onTop.end(), group.begin(), group.end());
                hangAll(top, group);
            } else {
                hangAll(addGuess(NodeKind::PcieSwitch, "switch", top), group);
            }
        }
    }

    const StatedTopology& m_stated;
    Depth m_depth;
    Machine m_machine;
    std::map<NodeKind, int> m_counts;
};

/// Where a device hangs in an inferred tree. Comparing two is much faster than routing between them.
struct Seat {
    const Node* parent = nullptr;
    const Node* topSwitch = nullptr;
    const Node* bridge = nullptr;
    const Node* package = nullptr;
    NodeId numa;

    Seat(const Machine& machine, const NodeId& id) : numa(nearestNuma(machine, id))
    {
        const auto above = ancestors(machine, id);
        parent = above.front();
        for (const Node* node : above) {
            if (node->kind == NodeKind::PcieSwitch)
                topSwitch = node;
            else
                (node->kind == NodeKind::Package ? package : bridge) = node;
        }
    }

    PathClass distanceTo(const Seat& other) const
    {
        if (topSwitch && topSwitch == other.topSwitch)
            return parent == other.parent ? PathClass::Pix : PathClass::Pxb;
        if (bridge == other.bridge)
            return bridge->placeholder ? PathClass::Unknown : PathClass::Phb;
        if (!package || !other.package || package->placeholder)
            return PathClass::Unknown;
        const bool otherNuma = !numa.empty() && !other.numa.empty() && numa != other.numa;
        return otherNuma || package != other.package ? PathClass::Sys : PathClass::Node;
    }
};

struct Fit {
    std::string misfit; ///< the first cell that the tree contradicts
    bool guessesHiddenPairs = false;
};

Fit checkFit(const Machine& machine, const StatedTopology& stated)
{
    std::vector<Seat> seats;
    for (const auto& device : stated.devices)
        seats.emplace_back(machine, device.node.id);
    Fit fit;
    for (std::size_t row = 0; row < seats.size() && fit.misfit.empty(); ++row) {
        for (std::size_t column = 0; column < seats.size() && fit.misfit.empty(); ++column) {
            const PathClass drawn = row == column ? PathClass::Unknown : seats[row].distanceTo(seats[column]);
            const auto& cell = stated.cells[row][column];
            if (cell.pcie == PathClass::Unknown) {
                fit.guessesHiddenPairs = fit.guessesHiddenPairs || (cell.nvlinks > 0 && drawn < PathClass::Sys);
            } else if (drawn != PathClass::Unknown && drawn != cell.pcie) {
                fit.misfit
                    = fmt::format("{} between {} and {}", nameOf(cell.pcie), displayName(stated.devices[row].node),
                                  displayName(stated.devices[column].node));
            }
        }
    }
    return fit;
}

/// Through NVSwitch every pair shows the lesser of the two GPUs' totals, which add up to more links than a GPU has.
/// Returns each device's total, or nothing if the links are direct.
std::optional<std::vector<int>> linksIntoFabric(const StatedTopology& stated)
{
    constexpr int mostLinksOfAGpu = 18;
    std::vector<int> totals;
    bool tooMany = false;
    for (const auto& row : stated.cells) {
        int sum = 0;
        for (const auto& cell : row)
            sum += cell.nvlinks;
        totals.push_back(std::ranges::max(row, {}, &StatedTopology::Cell::nvlinks).nvlinks);
        tooMany = tooMany || sum > std::max(mostLinksOfAGpu, totals.back());
    }
    for (std::size_t row = 0; tooMany && row < totals.size(); ++row) {
        for (std::size_t column = 0; column < totals.size(); ++column) {
            if (row != column && stated.cells[row][column].nvlinks != std::min(totals[row], totals[column]))
                return std::nullopt;
        }
    }
    return tooMany ? std::optional(totals) : std::nullopt;
}

void addNvLinks(Machine& machine, const StatedTopology& stated)
{
    // So many links to one peer may also be two GPUs of a switched board, seen from a container.
    constexpr int mayBeSwitched = 12;
    const auto totals = linksIntoFabric(stated);
    const NodeId fabric("nvswitch0");
    if (totals)
        machine.addNode(
            {.id = fabric, .kind = NodeKind::NvSwitch, .inferred = true, .placeholder = true, .source = stated.source});
    for (std::size_t row = 0; row < stated.devices.size(); ++row) {
        const Node& gpu = stated.devices[row].node;
        if (totals && (*totals)[row] > 0)
            machine.addLink({.kind = LinkKind::NvLink,
                             .a = gpu.id,
                             .b = fabric,
                             .count = (*totals)[row],
                             .inferred = true,
                             .source = gpu.source});
        for (std::size_t column = row + 1; !totals && column < stated.devices.size(); ++column) {
            if (const int count = stated.cells[row][column].nvlinks; count > 0) {
                machine.addLink({.kind = LinkKind::NvLink,
                                 .a = gpu.id,
                                 .b = stated.devices[column].node.id,
                                 .count = count,
                                 .inferred = count >= mayBeSwitched,
                                 .source = gpu.source});
            }
        }
    }
}

} // namespace

void inferMachine(const StatedTopology& stated, ReaderOutput& reading)
{
    Machine& machine = reading.snapshot.machine;
    std::string misfit;
    for (const Depth depth : {Depth::Packages, Depth::HostBridges, Depth::Nothing}) {
        machine = TreeBuilder(stated, depth).build();
        const Fit fit = checkFit(machine, stated);
        if (!fit.misfit.empty()) {
            misfit = fit.misfit;
            continue;
        }
        if (depth != Depth::Packages) {
            reading.note(NoticeKind::Assumed,
                         fmt::format("{} does not fit the {}, so {} left open and the distances stand as printed",
                                     misfit, depth == Depth::Nothing ? "other cells" : "other cells and the affinities",
                                     depth == Depth::Nothing ? "the PCIe tree is" : "the sockets are"),
                         stated.source);
        }
        if (fit.guessesHiddenPairs) {
            reading.note(NoticeKind::Assumed,
                         "NV# hides the PCIe distance between GPUs, so their places are partly guessed; "
                         "`nvidia-smi topo -mp` shows them",
                         stated.source);
        }
        break;
    }
    if (std::ranges::any_of(machine.nodesOf(NodeKind::Numa), &Node::inferred))
        reading.note(NoticeKind::Assumed, "NUMA nodes and their numbers were inferred from the CPU lists",
                     stated.source);
    if (const auto packages = machine.nodesOf(NodeKind::Package);
        !packages.empty() && !packages.front()->placeholder && packages.size() < machine.nodesOf(NodeKind::Numa).size())
        reading.note(
            NoticeKind::Assumed,
            "the matrix shows NUMA nodes and not sockets, so the lower and the upper half of their numbers are "
            "drawn as one CPU each; `lscpu` tells how many there are",
            stated.source);
    addNvLinks(machine, stated);
    for (std::size_t row = 0; row < stated.devices.size(); ++row) {
        const Node& device = stated.devices[row].node;
        for (std::size_t column = 0; column < stated.devices.size(); ++column) {
            if (const PathClass pcie = stated.cells[row][column].pcie; pcie != PathClass::Unknown && row != column) {
                machine.pairs.push_back({.a = device.id,
                                         .b = stated.devices[column].node.id,
                                         .pathClass = std::string(nameOf(pcie)),
                                         .source = device.source});
            }
        }
    }
}

} // namespace lanemap
