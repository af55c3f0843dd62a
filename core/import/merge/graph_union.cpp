// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/merge/graph_union.h"

#include "model/listing.h"
#include "model/route.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using Chain = std::vector<const Node*>;
using Aliases = std::unordered_map<NodeId, NodeId>;

bool isUplink(const Link& link)
{
    return link.kind == LinkKind::Pcie || link.kind == LinkKind::Memory;
}

/// How much a source knows of where a node hangs. A tree with ports beats one that folds them away.
int uplinkQuality(const Machine& machine, const Link* uplink)
{
    if (!uplink)
        return -1;
    const int parent = exactnessOf(machine.node(uplink->a));
    if (parent == 0)
        return 0;
    return (uplink->inferred ? 1 : 2 * parent) + (uplink->port ? 1 : 0);
}

/// The nodes of this kind in the chain, nearest first.
Chain only(Chain chain, NodeKind kind)
{
    std::erase_if(chain, [&](const Node* node) { return node->kind != kind || node->placeholder; });
    return chain;
}

/// Where both sources know a device, what one inferred above it is what the other has in the same position.
Aliases findAliases(const Machine& held, const Machine& other)
{
    Aliases aliases;
    std::set<NodeId> targets;
    const auto fold = [&](const Node* worse, const Node* better) {
        if (exactnessOf(*worse) > exactnessOf(*better))
            std::swap(worse, better);
        const bool shared = held.findNode(worse->id) && other.findNode(worse->id);
        if (worse->inferred && !worse->pci && !shared && !targets.contains(worse->id) && !aliases.contains(better->id)
            && aliases.emplace(worse->id, better->id).second)
            targets.insert(better->id);
    };
    for (const Node& node : other.nodes()) {
        if (!held.findNode(node.id))
            continue;
        const Chain better = ancestors(held, node.id);
        const Chain worse = ancestors(other, node.id);
        for (const NodeKind kind : {NodeKind::PcieSwitch, NodeKind::HostBridge, NodeKind::Package}) {
            const Chain betterOnes = only(better, kind);
            const Chain worseOnes = only(worse, kind);
            if (!betterOnes.empty() && !worseOnes.empty()) {
                fold(worseOnes.front(), betterOnes.front());
                fold(worseOnes.back(), betterOnes.back());
            }
        }
    }
    return aliases;
}

class GraphUnion {
public:
    GraphUnion(const Machine& held, const Machine& other, Combiner& combiner)
        : m_held(held), m_other(other), m_combiner(combiner), m_aliases(findAliases(held, other))
    {
    }

    Machine build()
    {
        addNodes();
        addUplinks();
        addCrossLinks();
        return std::move(m_result);
    }

private:
    const NodeId& resolved(const NodeId& id) const
    {
        const auto alias = m_aliases.find(id);
        return alias == m_aliases.end() ? id : alias->second;
    }

    Link rejoined(Link link) const
    {
        if (m_aliases.contains(link.a) || m_aliases.contains(link.b))
            link.id = {};
        link.a = resolved(link.a);
        link.b = resolved(link.b);
        return link;
    }

    void addNodes()
    {
        for (const bool aliased : {false, true}) {
            for (const Machine* source : {&m_held, &m_other}) {
                for (const Node& node : source->nodes()) {
                    if (m_aliases.contains(node.id) != aliased)
                        continue;
                    if (Node* twin = m_result.findNode(resolved(node.id)))
                        m_combiner.combine(*twin, node);
                    else
                        m_result.addNode(node);
                }
            }
        }
    }

    bool wouldLoop(const Link& uplink) const
    {
        const Chain above = ancestors(m_result, uplink.a);
        return uplink.a == uplink.b || std::ranges::find(above, uplink.b, &Node::id) != above.end();
    }

    void addUplinks()
    {
        constexpr int betterThanAnyImport = 10;
        std::vector<std::tuple<int, const Link*, bool>> candidates;
        for (const Machine* source : {&m_held, &m_other}) {
            for (const Link& link : source->links()) {
                const int quality = isUplink(link) ? uplinkQuality(*source, &link) : -1;
                const bool live = quality > 0 && source == &m_held && m_held.origin != MachineOrigin::Imported;
                const bool works = link.facts.holds(fact::underLoad) || isWorking(source->node(link.b).facts);
                if (quality >= 0)
                    candidates.emplace_back(live ? betterThanAnyImport : quality, &link, works);
            }
        }
        std::ranges::stable_sort(candidates, std::greater(),
                                 [](const auto& candidate) { return std::get<int>(candidate); });
        std::set<NodeId> working;
        for (const auto& [quality, candidate, works] : candidates) {
            Link link = rejoined(*candidate);
            const Link* chosen = m_result.uplink(link.b);
            if (!chosen) {
                if (works)
                    working.insert(link.b);
                if (!wouldLoop(link) && !m_result.findLink(link.id))
                    m_result.addLink(std::move(link));
                continue;
            }
            if (chosen->port && link.port && chosen->port != link.port) {
                m_combiner.contradict("the PCIe port", toString(*chosen->port), toString(*link.port), chosen->source,
                                      link.source, {link.b});
            }
            m_combiner.combine(*m_result.findLink(chosen->id), link, {link.b}, working.contains(link.b), works);
        }
    }

    /// Whether the rival source has seen such wires at one of this guess's ends, and so would have seen this one.
    static bool isOverruled(const Link& link, const Machine& rival)
    {
        if (!link.inferred && !link.facts.holds(fact::reachOnly))
            return false;
        const auto seen = [&](const Link* own) {
            return own->kind == link.kind && !own->inferred && !own->facts.holds(fact::reachOnly);
        };
        return !rival.findLink(link.kind, link.a, link.b)
            && (std::ranges::any_of(rival.linksOf(link.a), seen) || std::ranges::any_of(rival.linksOf(link.b), seen));
    }

    /// Whether the same tool, with every GPU in view, shows such links in the rival source but not this one.
    static bool isDenied(const Link& link, const Machine& rival, const Link* witness)
    {
        return witness && isGpuInterconnect(link.kind) && listsEveryGpu(rival) && !rival.facts.holds(fact::fabricCutOff)
            && rival.findNode(link.a) && rival.findNode(link.b) && !rival.findLink(link.kind, link.a, link.b);
    }

    bool hasDied(const Link& link, bool isHeld)
    {
        const Machine& rival = isHeld ? m_other : m_held;
        const auto [known, fresh] = m_witnesses.try_emplace({isHeld, link.kind, link.source.reader});
        if (fresh) {
            const auto found = std::ranges::find_if(rival.links(), [&](const Link& other) {
                return other.kind == link.kind && other.source.reader == link.source.reader;
            });
            known->second = found == rival.links().end() ? nullptr : &*found;
        }
        if (!isDenied(link, rival, known->second))
            return false;
        const StateReading up{link.count ? std::to_string(*link.count) : "up", link.source};
        const StateReading none{"none", known->second->source};
        const NodeId& gpu = rival.node(link.b).kind == NodeKind::Gpu ? link.b : link.a;
        return m_combiner.arbiter().prefersOther(gpu, link.kind == LinkKind::Xgmi ? "xGMI links" : "NVLinks",
                                                 isHeld ? up : none, isHeld ? none : up, isHeld)
            == isHeld;
    }

    void addCrossLinks()
    {
        for (const Machine* source : {&m_held, &m_other}) {
            for (const Link& original : source->links()) {
                if (isUplink(original) || isOverruled(original, source == &m_held ? m_other : m_held)
                    || hasDied(original, source == &m_held))
                    continue;
                Link link = rejoined(original);
                const bool endsAtSwitch = m_result.node(link.b).kind == NodeKind::NvSwitch;
                if (const Link* twin = m_result.findLink(link.kind, link.a, link.b))
                    m_combiner.combine(*m_result.findLink(twin->id), link,
                                       endsAtSwitch ? std::vector{link.b, link.a} : std::vector{link.a, link.b});
                else if (link.a != link.b && !m_result.findLink(link.id))
                    m_result.addLink(std::move(link));
            }
        }
    }

    const Machine& m_held;
    const Machine& m_other;
    Combiner& m_combiner;
    Aliases m_aliases;
    std::map<std::tuple<bool, LinkKind, std::string>, const Link*> m_witnesses;
    Machine m_result;
};

struct PairHash {
    std::size_t operator()(const std::pair<NodeId, NodeId>& ends) const
    {
        return std::hash<NodeId>()(ends.first) * 31 + std::hash<NodeId>()(ends.second);
    }
};

void unitePairs(std::vector<PairFacts>& held, const std::vector<PairFacts>& other, Combiner& combiner)
{
    if (other.empty())
        return;
    std::unordered_map<std::pair<NodeId, NodeId>, std::size_t, PairHash> positions;
    for (std::size_t position = 0; position < held.size(); ++position)
        positions.emplace(std::pair(held[position].a, held[position].b), position);
    for (const PairFacts& pair : other) {
        if (const auto [entry, added] = positions.emplace(std::pair(pair.a, pair.b), held.size()); added)
            held.push_back(pair);
        else
            combiner.combine(held[entry->second], pair);
    }
}

} // namespace

void uniteGraphs(Machine& held, const Machine& other, Combiner& combiner)
{
    auto [nodes, links] = GraphUnion(held, other, combiner).build().takeGraph();
    held.takeGraph();
    for (Node& node : nodes)
        held.addNode(std::move(node));
    for (Link& link : links)
        held.addLink(std::move(link));
    unitePairs(held.pairs, other.pairs, combiner);
    pruneEmptyGuesses(held);
}

void pruneEmptyGuesses(Machine& machine)
{
    const auto isGuess = [](const Node& node) {
        return (node.inferred || node.placeholder) && (!node.pci || node.placeholder) && node.kind != NodeKind::Gpu
            && node.kind != NodeKind::Hca && node.kind != NodeKind::Numa && node.kind != NodeKind::Device;
    };
    std::set<NodeId> needed;
    for (const Node& node : machine.nodes()) {
        if (isGuess(node))
            continue;
        for (const Node* above : ancestors(machine, node.id)) {
            if (isGuess(*above))
                needed.insert(above->id);
        }
    }
    for (const Link& link : machine.links()) {
        if (!isUplink(link) && link.kind != LinkKind::Socket)
            needed.insert({link.a, link.b});
    }
    const auto isEmpty = [&](const Node& node) { return isGuess(node) && !needed.contains(node.id); };
    if (std::ranges::any_of(machine.nodes(), isEmpty))
        machine.removeNodesIf(isEmpty);
}

} // namespace lanemap
