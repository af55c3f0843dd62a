// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/merge/combiner.h"

#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

template <class Value> bool isUnknown(const Value& value)
{
    if constexpr (requires { value.has_value(); })
        return !value.has_value();
    else
        return value.empty();
}

template <class Value> std::string spelt(const Value& value)
{
    if constexpr (requires { value.has_value(); })
        return spelt(*value);
    else if constexpr (std::is_same_v<Value, bool>)
        return value ? "yes" : "no";
    else if constexpr (NamedEnum<Value>)
        return std::string(nameOf(value));
    else if constexpr (requires { value.text(); })
        return value.text();
    else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>)
        return fmt::to_string(value);
    else
        return toString(value);
}

/// Counters only grow, so the higher one is the later.
void keepHigher(ErrorCounters& held, const ErrorCounters& other)
{
    for (const auto& [name, count] : other)
        held[name] = std::max(held[name], count);
}

/// The driver's own name says most, then one from a PCI database ("GH100 [H100 SXM5 80GB]", or "Device 2330" where
/// that is too old), then one that a table has shortened.
int clarityOf(std::string_view model)
{
    if (model.empty())
        return 0;
    if (contains(model, "..."))
        return 1;
    return contains(model, "[") || contains(toLower(model), "device ") ? 2 : 3;
}

} // namespace

bool isWorking(const Facts& gpu)
{
    constexpr int busyPercent = 50;
    return gpu.get(fact::performanceState) == "P0" && gpu.get(fact::utilisation) >= busyPercent;
}

int exactnessOf(const Node& node)
{
    return node.placeholder ? 0 : node.inferred ? 1 : 2;
}

Combiner::Combiner(const Machine& held, const Machine& other, std::vector<Contradiction>& found,
                   std::vector<Dispute>& disputes)
    : m_found(found), m_arbiter(held, other, disputes), m_heldIsLive(held.origin != MachineOrigin::Imported)
{
}

void Combiner::contradict(std::string_view what, std::string_view kept, std::string_view dropped,
                          const Source& keptFrom, const Source& droppedFrom, std::vector<NodeId> about)
{
    constexpr int mostReported = 20;
    if (++m_contradictions > mostReported)
        return;
    const std::string origin = toString(keptFrom);
    m_found.push_back({fmt::format("{}{}", what, about.empty() ? "" : " of "), std::move(about),
                       fmt::format(" is {} here, but {} in {}, which was kept{}", dropped, kept,
                                   origin.empty() ? "another source" : origin,
                                   m_contradictions == mostReported ? "; further differences are not listed" : ""),
                       droppedFrom});
}

/// With no `what`, a difference is one of wording or of the moment, and goes unreported.
template <class Held, class Value>
void Combiner::fill(Held& held, const Held& other, Value Held::* member, std::string_view what,
                    const std::vector<NodeId>& about)
{
    if (isUnknown(held.*member))
        held.*member = other.*member;
    else if (!what.empty() && !isUnknown(other.*member) && held.*member != other.*member)
        contradict(what, spelt(held.*member), spelt(other.*member), held.source, other.source, about);
}

void Combiner::combine(Facts& held, const Source& heldFrom, const Facts& other, const std::vector<NodeId>& about)
{
    constexpr std::array<std::pair<std::string_view, std::string_view>, 2> mustAgree{{
        {fact::uuid.name, "the UUID"},
        {fact::acsRedirect.name, "ACS redirect at the port"},
    }};
    const Facts before = held;
    const bool counted = held.get(fact::nvlinksActive) && other.get(fact::nvlinksActive);
    m_arbiter.settle(held, heldFrom, other, about.empty() ? NodeId() : about.back());
    for (const auto& [name, entry] : other.entries()) {
        // Which links are inactive goes with the count that was kept.
        if (counted && name == fact::nvlinksInactive.name)
            continue;
        const Fact& kept = held.entries().emplace(name, entry).first->second;
        const auto earlier = before.entries().find(name);
        for (const auto& [key, what] : mustAgree) {
            if (key != name || about.empty() || earlier == before.entries().end()
                || earlier->second.value == entry.value)
                continue;
            const Fact& dropped = kept.value == entry.value ? earlier->second : entry;
            contradict(what, toString(kept.value), toString(dropped.value), kept.source, dropped.source, about);
        }
    }
}

void Combiner::combine(std::vector<Port>& held, const std::vector<Port>& other, const NodeId& hca)
{
    for (const Port& port : other) {
        const auto twin = std::ranges::find(held, port.number, &Port::number);
        if (twin == held.end()) {
            held.push_back(port);
            continue;
        }
        m_arbiter.settle(*twin, port, hca);
        fill(*twin, port, &Port::state, "", {});
        fill(*twin, port, &Port::layer, "the link layer", {hca});
        fill(*twin, port, &Port::rate, "", {});
        for (const auto member : {&Port::width, &Port::mtu, &Port::lid})
            fill(*twin, port, member, "", {});
        for (const auto member : {&Port::physicalState, &Port::guid, &Port::netdev})
            fill(*twin, port, member, "", {});
        keepHigher(twin->errors, port.errors);
    }
}

void Combiner::combine(Machine& held, const Machine& other)
{
    const auto hostOf = [](const Machine& machine) { return toLower(machine.name.substr(0, machine.name.find('.'))); };
    if (held.name.empty())
        held.name = other.name;
    else if (!other.name.empty() && hostOf(held) != hostOf(other))
        contradict("the machine's name", held.name, other.name, {}, {}, {});
    if (held.captured.empty())
        held.captured = other.captured;
    held.software.insert(other.software.begin(), other.software.end());
    combine(held.facts, {}, other.facts, {});
    // These say that something holds of one source or port at least.
    for (const fact::Flag flag :
         {fact::allDevicesListed, fact::allGpusListed, fact::acsRedirect, fact::virtualMachine}) {
        if (other.facts.holds(flag))
            held.facts.entries()[flag.name] = other.facts.entries().at(flag.name);
    }
}

void Combiner::combine(Node& held, const Node& other)
{
    const std::vector about{held.id};
    if (held.kind == NodeKind::Device)
        held.kind = other.kind;
    if (exactnessOf(other) > exactnessOf(held)) {
        held.inferred = other.inferred;
        held.placeholder = other.placeholder;
        held.source = other.source;
        if (!other.cpus.empty())
            held.cpus = other.cpus;
    }
    if (clarityOf(other.model) > clarityOf(held.model))
        held.model = other.model;
    // A benchmark may print the bus alone.
    if (other.pci && held.pci && held.pci->domain == 0 && held.facts.holds(fact::numberAssumed))
        held.pci = other.pci;
    fill(held, other, &Node::pci, "", about);
    fill(held, other, &Node::pciId, "the PCI id", about);
    fill(held, other, &Node::vendor, "the vendor", about);
    fill(held, other, &Node::numa, other.inferred ? "" : "the NUMA node", about);
    fill(held, other, &Node::cpus, "", about);

    const auto isFirm = [](const Node& node) { return node.index && !node.facts.holds(fact::numberAssumed); };
    const bool firm = isFirm(held) || isFirm(other);
    if (isFirm(other) && !isFirm(held))
        held.index = other.index;
    fill(held, other, &Node::index, isFirm(other) && held.kind == NodeKind::Gpu ? "the number" : "", about);

    combine(held.ports, other.ports, held.id);
    keepHigher(held.errors, other.errors);
    const Facts before = held.facts;
    combine(held.facts, held.source, other.facts, about);
    // A state and a load from two moments must not add up to a GPU that was seen working.
    if (isWorking(held.facts) && !isWorking(before) && !isWorking(other.facts))
        held.facts.entries().erase(fact::utilisation.name);
    if (firm)
        held.facts.entries().erase(fact::numberAssumed.name);
}

void Combiner::combine(Link& held, const Link& other, const std::vector<NodeId>& about, bool heldWorks, bool otherWorks)
{
    if (held.mode == PcieMode() && other.mode != PcieMode())
        held.source = other.source;
    m_arbiter.settle(held, heldWorks, other, otherWorks, about.back());
    if (!held.mode.width)
        held.mode.width = other.mode.width;
    if (held.kind != LinkKind::Pcie && (!held.mode.generation || !m_heldIsLive))
        held.mode.generation = std::max(held.mode.generation, other.mode.generation);
    // Some tools give the lesser of both ends as a maximum, so the higher figure says more.
    for (const auto end : {&Link::maxA, &Link::maxB}) {
        for (const auto figure : {&PcieMode::generation, &PcieMode::width}) {
            if (!(held.*end.*figure) || !m_heldIsLive)
                held.*end.*figure = std::max(held.*end.*figure, other.*end.*figure);
        }
    }
    fill(held, other, &Link::count, held.source.reader == other.source.reader ? "" : "the number of links", about);
    fill(held, other, &Link::laneRate, "", about);
    if (held.a == other.a)
        fill(held, other, &Link::port, "", about);

    const bool wireProven = !held.facts.holds(fact::reachOnly) || !other.facts.holds(fact::reachOnly);
    held.inferred = held.inferred && (other.inferred || held.kind == LinkKind::Pcie);
    keepHigher(held.errors, other.errors);
    combine(held.facts, held.source, other.facts, about);
    if (wireProven)
        held.facts.entries().erase(fact::reachOnly.name);
}

void Combiner::combine(PairFacts& held, const PairFacts& other)
{
    const bool reported = held.a < held.b;
    fill(held, other, &PairFacts::pathClass, reported ? "the distance" : "", {held.a, held.b});
    if (held.peerAccess == true && other.peerAccess == false && !m_heldIsLive) {
        if (reported)
            contradict("peer access", "no", "yes", other.source, held.source, {held.a, held.b});
        held.peerAccess = false;
        held.source = other.source;
    }
    fill(held, other, &PairFacts::peerAccess, reported ? "peer access" : "", {held.a, held.b});
    if (held.peerAccess != true)
        fill(held, other, &PairFacts::peerStatus, "", {});
}

} // namespace lanemap
