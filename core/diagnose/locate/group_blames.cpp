// SPDX-License-Identifier: GPL-3.0-or-later
// Decides what each blame amounts to. report_blames.cpp has the words.
#include "diagnose/locate/paths.h"

#include <tuple>

namespace lanemap {
namespace {

/// The GPU or HCA that has this part to itself, or null.
const Node* ownerOf(const Machine& machine, const Part& part)
{
    if (!part.link)
        return part.device;
    const Node& below = machine.node(part.link->b);
    return below.kind == NodeKind::Gpu || below.kind == NodeKind::Hca ? &below : nullptr;
}

/// Wires that nothing has vouched for come first, and parts of the CPU last.
int suspicionRank(const Inquiry& inquiry, const Part& part)
{
    if (!part.link)
        return 0;
    if (part.is(LinkKind::Memory) || part.is(LinkKind::Socket))
        return part.is(LinkKind::Memory) ? 4 : 3;
    if (inquiry.machine.node(part.link->b).kind == NodeKind::HostBridge)
        return 2;
    return readsFull(inquiry, *part.link) ? 1 : 0;
}

Severity severityOf(const Blame& blame)
{
    return (*std::ranges::max_element(blame.paths, {}, &Path::severity))->severity;
}

/// The lower, the more plainly a test of this kind shows what a link has lost.
int clarityRank(TestKind test)
{
    if (isHostCopy(test))
        return test == TestKind::HostToDevice ? 0 : 1;
    if (!isRdma(test))
        return 2;
    return test == TestKind::RdmaWrite ? 3 : (test == TestKind::RdmaRead ? 4 : 5);
}

std::vector<NodeId> affectedBy(const Inquiry& inquiry, const Blame& blame)
{
    std::vector<NodeId> measured;
    for (const Path* path : blame.paths) {
        for (const NodeId& id : devicesOf(path->test()))
            appendOnce(measured, id);
    }
    std::vector<NodeId> near;
    for (const Part* part : blame.parts) {
        if (part->device)
            near.push_back(part->device->id);
        else if (part->is(LinkKind::Pcie))
            std::ranges::copy(inquiry.devicesBelow(part->link->b), std::back_inserter(near));
        else if (isGpuInterconnect(part->link->kind))
            near.insert(near.end(), {part->link->a, part->link->b});
    }
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca}) {
        std::vector<NodeId> affected = measured;
        std::erase_if(affected, [&](const NodeId& id) {
            const Node* node = inquiry.machine.findNode(id);
            return !node || node->kind != kind || (!near.empty() && std::ranges::count(near, id) == 0);
        });
        std::ranges::sort(affected);
        if (!affected.empty())
            return affected;
    }
    return {};
}

/// Equal for blames that can be told in one sentence; nothing for one that stands alone.
auto likenessOf(const Inquiry& inquiry, const Blame& blame)
{
    using Likeness = std::tuple<Severity, Part::Kind, NodeKind, TestKind, std::optional<PcieMode>>;
    const Part& first = *blame.parts.front();
    const Node* owner = ownerOf(inquiry.machine, first);
    if (!owner || (first.link && !first.is(LinkKind::Pcie)))
        return std::optional<Likeness>();
    return std::optional(Likeness(severityOf(blame), first.kind, owner->kind, leadingPaths(blame).front()->test().test,
                                  blame.seen ? std::optional(inquiry.modeOf(*first.link)) : std::nullopt));
}

void sumUp(const Inquiry& inquiry, SlowLinks& slow)
{
    const Blame& first = slow.blames.front();
    slow.lead = leadingPaths(first).front();
    slow.severity = severityOf(first);
    slow.own = std::ranges::any_of(first.parts, [&](const Part* part) { return ownerOf(inquiry.machine, *part); });
    std::vector<Rate> references;
    for (const Blame& blame : slow.blames) {
        const std::vector<NodeId> affected = affectedBy(inquiry, blame);
        for (const NodeId& id : affected)
            appendOnce(slow.affected, id);
        std::vector<Rate> rates;
        for (const Path* path : leadingPaths(blame)) {
            rates.push_back(path->rate());
            references.push_back(path->reference);
        }
        slow.rates.push_back(upperMedian(rates));
        if (first.seen || std::ranges::none_of(blame.parts, [](const Part* part) { return part->is(LinkKind::Pcie); }))
            continue;
        for (const TestCase& test :
             separatingTests(inquiry, linksOf(inquiry.machine, blame), affected, slow.rates.back()))
            appendOnce(slow.followUps, test);
    }
    slow.reference = upperMedian(references);
}

} // namespace

bool readsFull(const Inquiry& inquiry, const Link& link)
{
    const PcieMode mode = inquiry.modeOf(link);
    return link.kind == LinkKind::Pcie && mode.known() && mode == inquiry.rates.design(link).mode;
}

std::vector<const Path*> leadingPaths(const Blame& blame)
{
    const auto rank = [](const Path* path) {
        return std::tuple(path->loose, clarityRank(path->test().test), path->test().engine != CopyEngine::Copy,
                          path->test().peerAccess == false);
    };
    const auto best = rank(*std::ranges::min_element(blame.paths, {}, rank));
    std::vector<const Path*> leading = blame.paths;
    std::erase_if(leading, [&](const Path* path) { return rank(path) != best; });
    return leading;
}

std::vector<const Link*> linksOf(const Machine& machine, const Blame& blame)
{
    std::vector<const Link*> links;
    for (const Part* part : blame.parts) {
        if (part->link)
            links.push_back(part->link);
        else if (part->kind == Part::Kind::Fabric)
            std::ranges::copy(fabricLinksOf(machine, part->device->id), std::back_inserter(links));
    }
    return links;
}

std::vector<SlowLinks> groupBlames(const Inquiry& inquiry, std::vector<Blame> blames)
{
    std::vector<SlowLinks> groups;
    for (Blame& blame : blames) {
        std::ranges::stable_sort(blame.parts, {}, [&](const Part* part) {
            const auto depth = part->link ? std::ssize(ancestors(inquiry.machine, part->link->b)) : 0;
            return std::pair(suspicionRank(inquiry, *part), -depth);
        });
        const auto likeness = likenessOf(inquiry, blame);
        const auto group = std::ranges::find_if(groups, [&](const SlowLinks& other) {
            return likeness && likenessOf(inquiry, other.blames.front()) == likeness;
        });
        (group == groups.end() ? groups.emplace_back() : *group).blames.push_back(std::move(blame));
    }
    for (SlowLinks& group : groups)
        sumUp(inquiry, group);
    return groups;
}

} // namespace lanemap
