// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/branches.h"

#include "model/route.h"

#include <algorithm>
#include <limits>

namespace lanemap {
namespace {

std::vector<const Link*> hostLinksOf(const Machine& machine, const NodeId& gpu)
{
    auto links = machine.linksOf(gpu);
    std::erase_if(links, [&](const Link* link) {
        return link->kind == LinkKind::Pcie || machine.node(link->otherEnd(gpu)).kind != NodeKind::Package;
    });
    return links;
}

/// Its GPUs and stacks, from left to right.
std::vector<const Branch*> leavesOf(const Branch& branch)
{
    if (branch.role == BranchRole::Gpu || branch.role == BranchRole::Stack)
        return {&branch};
    std::vector<const Branch*> leaves;
    for (const Branch& child : branch.children)
        std::ranges::copy(leavesOf(child), std::back_inserter(leaves));
    return leaves;
}

/// Decides what is shown, and in which order.
class BranchBuilder {
public:
    explicit BranchBuilder(const Canvas& canvas)
        : m_machine(canvas.machine()),
          m_metrics(canvas.metrics()),
          m_showAll(canvas.options().showAllDevices),
          m_wanted(nodesOfInterest(m_machine))
    {
        for (const Node& node : m_machine.nodes()) {
            if (m_showAll)
                m_wanted.insert(node.id);
            // A device in an alarm is of interest, whatever it is.
            if (node.kind == NodeKind::Device && canvas.emphasisOf(node.id) >= Emphasis::Warning) {
                m_wanted.insert(node.id);
                for (const Node* above : ancestors(m_machine, node.id))
                    m_wanted.insert(above->id);
            }
            // NVSwitches are drawn in the fabric.
            if (node.kind == NodeKind::NvSwitch) {
                m_placed.insert(node.id);
                continue;
            }
            const Link* up = parentLink(node);
            m_children[up ? up->otherEnd(node.id) : NodeId()].push_back(&node);
        }
    }

    Branch build()
    {
        Branch root;
        adopt(root);
        std::map<NodeId, std::vector<const Node*>> folded;
        for (const Node& node : m_machine.nodes()) {
            if (m_placed.contains(node.id))
                continue;
            const auto above = ancestors(m_machine, node.id);
            const bool onCpu = !above.empty() && isCpu(*above.back()) && m_placed.contains(above.back()->id);
            folded[onCpu ? above.back()->id : NodeId()].push_back(&node);
        }
        for (Branch& child : root.children) {
            if (child.node && isCpu(*child.node)) {
                addChannels(child);
                addFold(child, folded[child.node->id]);
            }
        }
        addFold(root, folded[NodeId()]);
        return root;
    }

private:
    bool isCpu(const Node& node) const { return node.kind == NodeKind::Package && !m_machine.uplink(node.id); }

    const Link* parentLink(const Node& node) const
    {
        const Link* up = m_machine.uplink(node.id);
        if (up || node.kind != NodeKind::Gpu)
            return up;
        const auto direct = hostLinksOf(m_machine, node.id);
        return direct.empty() ? nullptr : direct.front();
    }

    /// Its NUMA node, and the first GPU below it.
    std::pair<NodeId, const Node*> localityOf(const Node& node, std::size_t depth = 0)
    {
        std::pair<NodeId, const Node*> found(node.numa, node.kind == NodeKind::Gpu ? &node : nullptr);
        if (depth >= tier::count)
            return found;
        for (const Node* child : m_children[node.id]) {
            const auto [numa, gpu] = localityOf(*child, depth + 1);
            if (found.first.empty())
                found.first = numa;
            if (gpu && (!found.second || gpu->id < found.second->id))
                found.second = gpu;
        }
        return found;
    }

    /// CPUs by number; the rest by NUMA node, then by their first GPU, then by address.
    std::vector<const Node*> orderedChildren(const NodeId& parent)
    {
        using Order = std::tuple<bool, bool, NodeId, bool, NodeId, std::optional<PciAddress>, NodeId>;
        std::map<Order, const Node*> ordered;
        for (const Node* child : m_children[parent]) {
            if (!m_wanted.contains(child->id))
                continue;
            const auto [numa, gpu]
                = child->kind == NodeKind::Package ? std::pair<NodeId, const Node*>() : localityOf(*child);
            ordered[{child->kind != NodeKind::Package, child->placeholder, numa, !gpu, gpu ? gpu->id : NodeId(),
                     child->pci, child->id}] = child;
        }
        std::vector<const Node*> children;
        for (const auto& [order, child] : ordered)
            children.push_back(child);
        return children;
    }

    void adopt(Branch& parent)
    {
        std::vector<const Node*> chips;
        std::vector<const Node*> gpus;
        for (const Node* child : orderedChildren(parent.node ? parent.node->id : NodeId())) {
            const bool isBar = child->kind == NodeKind::Package || child->kind == NodeKind::HostBridge
                || child->kind == NodeKind::PcieSwitch;
            if (isBar && parent.tier + 1 == tier::stack)
                continue;
            m_placed.insert(child->id);
            if (isBar) {
                const std::size_t highest = child->kind == NodeKind::HostBridge ? tier::bridge : tier::firstSwitch;
                Branch bar{.tier = isCpu(*child) ? tier::host : std::max(highest, parent.tier + 1),
                           .node = child,
                           .link = parentLink(*child)};
                adopt(bar);
                parent.children.push_back(std::move(bar));
            } else if (child->kind == NodeKind::Numa && parent.node && parent.tier == tier::host) {
                parent.members.push_back(child);
            } else {
                (child->kind == NodeKind::Gpu ? gpus : chips).push_back(child);
            }
        }
        std::ranges::sort(parent.members, {}, &Node::id);
        std::ranges::sort(chips, {}, [](const Node* chip) { return std::tie(chip->kind, chip->id); });
        addLeaves(parent, gpus, foldAlike(chips));
    }

    /// An adapter whose link or ports read differently keeps a box of its own.
    bool areAlike(const Node& first, const Node& second) const
    {
        const auto linkState = [&](const Node& node) {
            const Link* up = m_machine.uplink(node.id);
            return up ? std::tuple(up->mode, up->maxA, up->maxB, up->laneRate)
                      : std::tuple<PcieMode, PcieMode, PcieMode, std::optional<Rate>>();
        };
        const auto portState = [](const Port& port) { return std::tuple(port.state, port.rate, port.layer); };
        return first.kind == NodeKind::Hca && second.kind == NodeKind::Hca && first.model == second.model
            && linkState(first) == linkState(second)
            && std::ranges::equal(first.ports, second.ports, {}, portState, portState);
    }

    std::vector<Chip> foldAlike(const std::vector<const Node*>& devices) const
    {
        std::vector<Chip> kinds;
        for (const Node* device : devices) {
            const auto like = m_showAll
                ? kinds.end()
                : std::ranges::find_if(kinds, [&](const Chip& kind) { return areAlike(*kind.front(), *device); });
            (like == kinds.end() ? kinds.emplace_back() : *like).push_back(device);
        }
        std::vector<Chip> chips;
        for (const Chip& kind : kinds) {
            if (kind.size() >= m_metrics.leastFolded)
                chips.push_back(kind);
            else
                std::ranges::transform(kind, std::back_inserter(chips),
                                       [](const Node* device) { return Chip{device}; });
        }
        return chips;
    }

    /// Deals the chips out over the GPUs' shoulders, in stacks of a few.
    void addLeaves(Branch& parent, const std::vector<const Node*>& gpus, const std::vector<Chip>& chips) const
    {
        const std::size_t tallest = gpus.empty() && chips.size() <= 4 ? 2 : 4;
        const std::size_t stacks
            = std::max(std::min(chips.size(), gpus.size()), (chips.size() + tallest - 1) / tallest);
        std::vector<Branch> leaves;
        auto next = chips.begin();
        for (std::size_t column = 0; column < std::max(stacks, gpus.size()); ++column) {
            if (column < gpus.size()) {
                const Link* link = parentLink(*gpus[column]);
                const bool channelled
                    = link && link->kind == LinkKind::Pcie && !hostLinksOf(m_machine, gpus[column]->id).empty();
                // A row's channels come down at its two ends.
                const bool channelOnRight = channelled && column > 0 && column + 1 == gpus.size();
                const double wire = column < stacks || channelOnRight ? m_metrics.shoulder
                    : channelled                                      ? m_metrics.gpuWidth - m_metrics.shoulder
                                                                      : m_metrics.gpuWidth / 2;
                leaves.push_back({.role = BranchRole::Gpu,
                                  .tier = tier::gpu,
                                  .node = gpus[column],
                                  .link = link,
                                  .left = -wire,
                                  .right = m_metrics.gpuWidth - wire});
            }
            if (column < stacks) {
                const auto height = static_cast<std::ptrdiff_t>((chips.size() + stacks - 1 - column) / stacks);
                leaves.push_back({.role = BranchRole::Stack,
                                  .tier = tier::stack,
                                  .chips = {next, next + height},
                                  .left = -m_metrics.chipWidth / 2,
                                  .right = m_metrics.chipWidth / 2});
                next += height;
            }
        }
        // GPUs come before the switches beside them, unless those lead to earlier GPUs.
        const auto position = std::ranges::find_if(parent.children, [&](const Branch& bar) {
            return !gpus.empty() && bar.tier != tier::host && !leadsToEarlierGpu(bar, gpus.front()->id);
        });
        parent.children.insert(position, leaves.begin(), leaves.end());
    }

    static bool leadsToEarlierGpu(const Branch& branch, const NodeId& gpu)
    {
        return branch.role == BranchRole::Gpu
            ? branch.node->id < gpu
            : std::ranges::any_of(branch.children, [&](const Branch& child) { return leadsToEarlierGpu(child, gpu); });
    }

    void addChannels(Branch& cpu) const
    {
        for (const Link* link : m_machine.linksOf(cpu.node->id)) {
            const Node& gpu = m_machine.node(link->otherEnd(cpu.node->id));
            if (gpu.kind != NodeKind::Gpu || link->kind == LinkKind::Pcie || link == parentLink(gpu)
                || !m_placed.contains(gpu.id))
                continue;
            const auto holder = std::ranges::find_if(cpu.children, [&](const Branch& child) {
                return std::ranges::count(leavesOf(child), &gpu, &Branch::node) > 0;
            });
            const auto leaves = holder == cpu.children.end() ? std::vector<const Branch*>() : leavesOf(*holder);
            const bool last = leaves.size() > 1 && leaves.back()->node == &gpu;
            // With no stack in the way it may stand over its GPU, and drop straight in.
            const bool clear = std::ranges::count(leaves, BranchRole::Stack, &Branch::role) == 0;
            cpu.children.insert(last ? holder + 1 : holder,
                                {.role = BranchRole::Channel,
                                 .tier = clear ? tier::stack : tier::gpu,
                                 .node = &gpu,
                                 .link = link,
                                 .left = -m_metrics.channelWidth / 2,
                                 .right = m_metrics.channelWidth / 2});
        }
    }

    void addFold(Branch& parent, const std::vector<const Node*>& nodes) const
    {
        if (!nodes.empty())
            parent.children.push_back({.role = BranchRole::Folded,
                                       .tier = tier::bridge,
                                       .members = nodes,
                                       .left = -m_metrics.foldWidth / 2,
                                       .right = m_metrics.foldWidth / 2});
    }

    const Machine& m_machine;
    const Metrics& m_metrics;
    bool m_showAll;
    std::unordered_set<NodeId> m_wanted;
    std::unordered_set<NodeId> m_placed;
    std::unordered_map<NodeId, std::vector<const Node*>> m_children; ///< the roots are under the empty id
};

/// The room that a branch takes in one tier. It starts out empty.
struct Extent {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();

    bool empty() const { return low > high; }
    void include(const Extent& other, double shift = 0)
    {
        low = std::min(low, other.low + shift);
        high = std::max(high, other.high + shift);
    }
    Extent grown(double padding) const { return {low - padding, high + padding}; }
};
using Contour = std::array<Extent, tier::count>;

Extent wholeOf(const Contour& contour)
{
    Extent whole;
    for (const Extent& extent : contour)
        whole.include(extent);
    return whole;
}

/// The room for the wires that run down beside a stack.
double combWidthOf(const Branch& branch, const Metrics& metrics)
{
    return branch.chips.empty() ? 0 : metrics.combPitch * static_cast<double>(branch.chips.size() - 1);
}

Contour leafContour(const Branch& leaf, const Metrics& metrics)
{
    Contour contour;
    const Extent box{leaf.left, leaf.right};
    if (leaf.role == BranchRole::Channel)
        std::fill(contour.begin() + tier::bridge, contour.begin() + static_cast<std::ptrdiff_t>(leaf.tier), box);
    else if (leaf.role == BranchRole::Stack)
        contour[leaf.tier] = Extent{leaf.left, leaf.right + combWidthOf(leaf, metrics)}.grown(metrics.barPadding / 2);
    else
        contour[leaf.tier] = box.grown(metrics.gpuPadding);
    return contour;
}

Contour pack(Branch& branch, const Metrics& metrics);

/// Sets the children side by side, as close as their contours allow. `reach` is what a bar must span.
Contour packChildren(Branch& parent, const Metrics& metrics, Extent& reach)
{
    const double chipHalf = metrics.chipWidth / 2;
    Contour joint;
    double x = 0;
    for (Branch& child : parent.children) {
        Contour own = pack(child, metrics);
        // The label of the link between two sockets stands between them.
        if (child.tier == tier::host && std::ranges::count(parent.children, tier::host, &Branch::tier) == 2)
            own[tier::host].include(Extent{child.left, child.right}.grown(metrics.socketGap));
        for (std::size_t crossed = parent.tier + 1; crossed < child.tier; ++crossed)
            own[crossed].include({-4, 4});
        for (std::size_t level = 0; level < tier::count; ++level)
            x = std::max(x, joint[level].high - own[level].low);
        child.x = x;
        for (std::size_t level = 0; level < tier::count; ++level)
            joint[level].include(own[level], x);
        const bool whole = child.tier == tier::bridge || child.role == BranchRole::Channel;
        reach.include(whole ? Extent{child.left, child.right}
                            : Extent{std::max(child.left, -chipHalf), std::min(child.right, chipHalf)},
                      x);
        if (child.role == BranchRole::Stack)
            reach.include({0, own[tier::stack].high + (child.chips.size() > 1 ? 2 : -metrics.barPadding / 2)}, x);
    }
    return joint;
}

Contour pack(Branch& branch, const Metrics& metrics)
{
    if (branch.role != BranchRole::Bar)
        return leafContour(branch, metrics);
    Extent reach;
    const Contour below = packChildren(branch, metrics, reach);
    const double middle = reach.empty() ? 0
        : branch.children.size() == 1 && branch.tier != tier::host && branch.children[0].role == BranchRole::Bar
        ? branch.children[0].x
        : (reach.low + reach.high) / 2;
    const double least = branch.tier == tier::host
        ? std::max(branch.node->inferred ? 0 : metrics.cpuWidth,
                   (metrics.numaWidth + metrics.socketPadding)
                           * static_cast<double>(std::max<std::size_t>(branch.members.size(), 1))
                       + metrics.socketGap)
        : metrics.barWidth;
    branch.right = std::max(least / 2, reach.empty() ? 0 : reach.high - middle);
    branch.left = -branch.right;
    Contour contour;
    for (std::size_t level = 0; level < tier::count; ++level)
        contour[level].include(below[level], -middle);
    for (Branch& child : branch.children)
        child.x -= middle;
    contour[branch.tier].include(
        Extent{branch.left, branch.right}.grown(metrics.barPadding * (branch.tier == tier::bridge ? 0.75 : 1)));
    if (branch.tier == tier::host) {
        // Sockets never interlock.
        contour.fill(wholeOf(contour).grown(metrics.barPadding));
    } else if (!contour[tier::gpu].empty()) {
        // An HCA must not seem to stand on a stranger's shoulder.
        contour[tier::stack].include(contour[tier::gpu]);
        contour[tier::gpu].include(contour[tier::stack]);
    }
    return contour;
}

void takeIn(Extent& extent, const Branch& branch, const Metrics& metrics, double x)
{
    const double padding = branch.tier == tier::host ? metrics.socketPadding : 0;
    extent.include(Extent{branch.left, branch.right + combWidthOf(branch, metrics)}.grown(padding), x);
    for (const Branch& child : branch.children)
        takeIn(extent, child, metrics, x + child.x);
}

} // namespace

Branch packBranches(const Canvas& canvas)
{
    const Metrics& metrics = canvas.metrics();
    Branch root = BranchBuilder(canvas).build();
    Extent reach;
    packChildren(root, metrics, reach);
    Extent whole;
    for (const Branch& child : root.children)
        takeIn(whole, child, metrics, child.x);
    root.left = whole.empty() ? 0 : whole.low;
    root.right = whole.empty() ? 0 : whole.high;
    return root;
}

} // namespace lanemap
