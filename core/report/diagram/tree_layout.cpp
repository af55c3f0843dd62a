// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/branches.h"
#include "report/wording.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace lanemap {
namespace {

/// Gives each tier its height, then draws the packed branches.
class TreePainter {
public:
    TreePainter(Canvas& canvas, const Branch& root, double top) : m_canvas(canvas), m_metrics(canvas.metrics())
    {
        for (const Branch& child : root.children)
            survey(child);
        m_railY = top + 8;
        m_bottom = top + (m_cpus.size() > 2 ? 24 : 0);
        for (std::size_t level = 0; level < tier::count; ++level) {
            if (m_heights[level] == 0)
                continue;
            if (level == tier::host)
                m_bottom += m_metrics.socketPadding + (m_hasMemory ? m_metrics.numaHeight + m_metrics.shortGap : 0);
            else if (m_bottom > top)
                m_bottom += level == tier::bridge ? m_metrics.shortGap
                    : level == tier::stack        ? m_metrics.stackGap
                                                  : m_metrics.longGap;
            // The sockets' backdrop reaches a little below their last tier.
            m_tops[level] = m_bottom;
            m_bottom += m_heights[level];
            if (level == (m_heights[tier::bridge] > 0 ? tier::bridge : tier::host) && !m_cpus.empty()) {
                m_bandBottom = m_bottom + 0.7 * m_metrics.socketPadding;
                m_bottom += m_metrics.socketPadding / 2;
            }
        }
    }

    double paint(const Branch& root, double x)
    {
        for (const Branch& child : root.children)
            paintBranch(child, x + child.x, std::nullopt);
        for (const auto& [channel, start] : m_channels)
            paintChannel(*channel, start);
        paintSocketLinks();
        return std::max(m_bottom, m_bandBottom);
    }

private:
    void survey(const Branch& branch)
    {
        if (branch.role == BranchRole::Channel)
            return;
        double height = branch.tier == tier::host ? m_metrics.cpuHeight
            : branch.tier == tier::bridge         ? m_metrics.bridgeHeight
                                                  : m_metrics.switchHeight;
        if (branch.role == BranchRole::Stack)
            height = (m_metrics.chipHeight + m_metrics.chipGap) * static_cast<double>(branch.chips.size())
                - m_metrics.chipGap;
        else if (branch.tier == tier::gpu)
            height = m_metrics.gpuHeight;
        m_heights[branch.tier] = std::max(m_heights[branch.tier], height);
        if (branch.tier == tier::host) {
            m_cpus.push_back(branch.node);
            m_hasMemory = m_hasMemory || !branch.members.empty();
        }
        for (const Branch& child : branch.children)
            survey(child);
    }

    /// `from` is the lower edge of the bar above, if there is one.
    void paintBranch(const Branch& branch, double x, std::optional<double> from)
    {
        const Rect rect{x + branch.left, m_tops[branch.tier], branch.right - branch.left, m_heights[branch.tier]};
        switch (branch.role) {
        case BranchRole::Stack:
            return paintStack(branch, rect, from);
        case BranchRole::Folded:
            return m_canvas.addFoldedBox(branch.members, rect);
        case BranchRole::Channel:
            m_channels.emplace_back(&branch, Point{x, from.value_or(0)});
            return;
        case BranchRole::Bar:
        case BranchRole::Gpu:
            break;
        }
        m_canvas.addBox(*branch.node, rect);
        if (branch.link && from) {
            const bool roomy = branch.tier != tier::bridge;
            const TagSpot spot{{x, rect.y - (roomy ? m_metrics.longGap : m_metrics.shortGap) / 2}, roomy};
            m_canvas.addWire(m_canvas.subjectOf(*branch.link), {{x, *from}, {x, rect.y}}, spot);
        }
        if (branch.tier == tier::host)
            paintSocket(branch, rect);
        for (const Branch& child : branch.children)
            paintBranch(child, x + child.x, rect.bottom());
    }

    /// The top chip's wire drops straight in. Those of the lower ones run down the right side, and come in clear of
    /// the chip above, so that the chips do not seem to hang from each other.
    void paintStack(const Branch& stack, Rect rect, std::optional<double> from)
    {
        rect.height = m_metrics.chipHeight;
        const double middle = rect.centre().x;
        double side = rect.right();
        for (const Chip& chip : stack.chips) {
            if (chip.size() == 1)
                m_canvas.addBox(*chip.front(), rect);
            else
                m_canvas.addLikeBox(chip, rect);
            if (m_canvas.machine().uplink(chip.front()->id) && from) {
                const bool first = &chip == &stack.chips.front();
                const double y = rect.y - (first ? 0.45 * m_metrics.stackGap : std::min(10.0, m_metrics.chipGap / 2));
                const std::vector<Point> straight{{middle, *from}, {middle, rect.y}};
                const std::vector<Point> around{{side, *from}, {side, y}, {middle, y}, {middle, rect.y}};
                m_canvas.addWire(uplinksOf(chip), first ? straight : around, TagSpot{{middle, y}});
            }
            rect.y += m_metrics.chipHeight + m_metrics.chipGap;
            side += m_metrics.combPitch;
        }
    }

    WireSubject uplinksOf(const Chip& chip) const
    {
        WireSubject subject = m_canvas.subjectOf(*m_canvas.machine().uplink(chip.front()->id));
        for (const Node* other : std::span(chip).subspan(1)) {
            subject.links.push_back(m_canvas.machine().uplink(other->id));
            subject.ends.push_back(other->id);
        }
        if (chip.size() > 1)
            subject.description += ", and " + countOf(chip.size() - 1, "link") + " like it";
        return subject;
    }

    void paintSocket(const Branch& cpu, const Rect& bar)
    {
        const double top = bar.y - (m_hasMemory ? m_metrics.numaHeight + m_metrics.shortGap : 0);
        if (!cpu.node->placeholder) {
            const Rect rect{bar.x - m_metrics.socketPadding, top - m_metrics.socketPadding,
                            bar.width + 2 * m_metrics.socketPadding, m_bandBottom - top + m_metrics.socketPadding};
            m_canvas.addBand(rect, Ink::Panel, {Ink::PanelEdge}, "The socket of " + displayName(*cpu.node)).nodes
                = {cpu.node->id};
        }
        const auto count = static_cast<double>(cpu.members.size());
        const double pitch = std::clamp((bar.width - m_metrics.socketGap) / std::max(count, 1.0),
                                        m_metrics.numaWidth + m_metrics.socketPadding, 1.4 * m_metrics.numaWidth);
        double x = bar.centre().x - pitch * (count - 1) / 2;
        for (const Node* numa : cpu.members) {
            m_canvas.addBox(*numa, {x - m_metrics.numaWidth / 2, top, m_metrics.numaWidth, m_metrics.numaHeight});
            m_canvas.addWire(m_canvas.subjectOf(*m_canvas.machine().uplink(numa->id)),
                             {{x, bar.y}, {x, top + m_metrics.numaHeight}},
                             TagSpot{{x, bar.y - m_metrics.shortGap / 2}});
            x += pitch;
        }
    }

    void paintChannel(const Branch& channel, Point start)
    {
        const Rect gpu = m_canvas.rectOf(channel.node->id).value();
        const double entry = std::clamp(start.x, gpu.x + gpu.width / 10, gpu.right() - gpu.width / 10);
        std::vector<Point> corners{start, {entry, gpu.y}};
        if (entry != start.x)
            corners.insert(corners.begin() + 1, {{start.x, gpu.y - 6}, {entry, gpu.y - 6}});
        WireSubject subject = m_canvas.subjectOf(*channel.link);
        // Below the socket's backdrop, unless the PCIe link's label needs that place.
        m_canvas.addWire(subject, corners, TagSpot{{start.x, m_bandBottom + m_metrics.longGap / 2}, true});
    }

    /// Two sockets face each other. More hang from one rail, since a wire for each pair would be a hairball.
    void paintSocketLinks()
    {
        const Machine& machine = m_canvas.machine();
        if (m_cpus.size() == 2) {
            const Rect left = m_canvas.rectOf(m_cpus[0]->id).value();
            const Rect right = m_canvas.rectOf(m_cpus[1]->id).value();
            const double y = left.centre().y;
            if (const Link* link = machine.findLink(LinkKind::Socket, m_cpus[0]->id, m_cpus[1]->id))
                m_canvas.addWire(m_canvas.subjectOf(*link), {{left.right(), y}, {right.x, y}},
                                 TagSpot{{(left.right() + right.x) / 2, y}, true});
            return;
        }
        for (const Link& link : machine.links()) {
            const auto isCpu
                = [&](const NodeId& id) { return std::ranges::find(m_cpus, id, &Node::id) != m_cpus.end(); };
            if (link.kind != LinkKind::Socket || link.a == link.b || !isCpu(link.a) || !isCpu(link.b))
                continue;
            const Rect a = m_canvas.rectOf(link.a).value();
            const Rect b = m_canvas.rectOf(link.b).value();
            const double left = std::min(a.x, b.x) + m_metrics.socketPadding;
            const double right = std::max(a.x, b.x) + m_metrics.socketPadding;
            WireSubject subject = m_canvas.subjectOf(link);
            // Only neighbours' links are labelled, as the others run over the same stretch of rail.
            const bool neighbours = std::ranges::none_of(m_cpus, [&](const Node* cpu) {
                const double stub = m_canvas.rectOf(cpu->id)->x + m_metrics.socketPadding;
                return stub > left && stub < right;
            });
            m_canvas.addWire(subject, {{left, a.y}, {left, m_railY}, {right, m_railY}, {right, a.y}},
                             neighbours ? std::optional(TagSpot{{(left + right) / 2, m_railY}, false, true})
                                        : std::nullopt);
        }
    }

    Canvas& m_canvas;
    const Metrics& m_metrics;
    std::array<double, tier::count> m_heights{};
    std::array<double, tier::count> m_tops{};
    std::vector<const Node*> m_cpus;
    std::vector<std::pair<const Branch*, Point>> m_channels;
    bool m_hasMemory = false;
    double m_railY = 0;
    double m_bandBottom = 0;
    double m_bottom = 0;
};

} // namespace

double layOutTree(Canvas& canvas, double top, double leastWidth)
{
    const Branch root = packBranches(canvas);
    const double slack = std::max(0.0, leastWidth - (root.right - root.left));
    return TreePainter(canvas, root, top).paint(root, std::round(canvas.metrics().margin + slack / 2 - root.left));
}

} // namespace lanemap
