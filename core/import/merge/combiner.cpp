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

/// A name from a PCI database: "GH100 [H100 SXM5 80GB]", or "Device 2330" where that is too old.
bool isDatabaseName(std::string_view model)
{
    return contains(model, "[") || contains(toLower(model), "device ");
}

} // namespace

int exactnessOf(const Node& node)
{
    return node.placeholder ? 0 : node.inferred ? 1 : 2;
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

void Combiner::combine(Facts& held, const Facts& other, const std::vector<NodeId>& about)
{
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> mustAgree{{
        {fact::uuid.name, "the UUID"},
        {fact::nvlinksActive.name, "the number of active NVLinks"},
        {fact::acsRedirect.name, "ACS redirect at the port"},
    }};
    for (const auto& [name, entry] : other.entries()) {
        const auto [kept, added] = held.entries().emplace(name, entry);
        if (added || kept->second.value == entry.value)
            continue;
        for (const auto& [key, what] : mustAgree) {
            if (key == name && !about.empty())
                contradict(what, toString(kept->second.value), toString(entry.value), kept->second.source, entry.source,
                           about);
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
        fill(*twin, port, &Port::state, "the port state", {hca});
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
    const auto hostOf = [](const Machine& machine) { return machine.name.substr(0, machine.name.find('.')); };
    if (held.name.empty())
        held.name = other.name;
    else if (!other.name.empty() && hostOf(held) != hostOf(other))
        contradict("the machine's name", held.name, other.name, {}, {}, {});
    if (held.captured.empty())
        held.captured = other.captured;
    held.software.insert(other.software.begin(), other.software.end());
    combine(held.facts, other.facts, {});
    // These say that something holds of one source or port at least.
    for (const fact::Flag flag : {fact::allDevicesListed, fact::allGpusListed, fact::acsRedirect}) {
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
    if (held.model.empty() || (isDatabaseName(held.model) && !other.model.empty() && !isDatabaseName(other.model)))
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
    combine(held.facts, other.facts, about);
    if (firm)
        held.facts.entries().erase(fact::numberAssumed.name);
}

void Combiner::combine(Link& held, const Link& other, const std::vector<NodeId>& about)
{
    if (held.mode.width && other.mode.width && held.mode.width != other.mode.width) {
        contradict("the link width", fmt::format("x{}", *held.mode.width), fmt::format("x{}", *other.mode.width),
                   held.source, other.source, about);
    }
    if (held.mode == PcieMode() && other.mode != PcieMode())
        held.source = other.source;
    // Links slow down when idle, and some tools give the lesser of both ends as a maximum: the higher figure says more.
    for (const auto member : {&Link::mode, &Link::maxA, &Link::maxB}) {
        PcieMode& kept = held.*member;
        const PcieMode& given = other.*member;
        if (!kept.generation || !m_heldIsLive)
            kept.generation = std::max(kept.generation, given.generation);
        if (!kept.width || (!m_heldIsLive && member != &Link::mode))
            kept.width = std::max(kept.width, given.width);
    }
    fill(held, other, &Link::count, "the number of links", about);
    fill(held, other, &Link::laneRate, "", about);
    if (held.a == other.a)
        fill(held, other, &Link::port, "", about);

    const bool wireProven = !held.facts.holds(fact::reachOnly) || !other.facts.holds(fact::reachOnly);
    held.inferred = held.inferred && (other.inferred || held.kind == LinkKind::Pcie);
    keepHigher(held.errors, other.errors);
    combine(held.facts, other.facts, about);
    if (wireProven)
        held.facts.entries().erase(fact::reachOnly.name);
}

void Combiner::combine(PairFacts& held, const PairFacts& other)
{
    const bool reported = held.a < held.b;
    fill(held, other, &PairFacts::pathClass, reported ? "the distance" : "", {held.a, held.b});
    fill(held, other, &PairFacts::peerAccess, reported ? "peer access" : "", {held.a, held.b});
    if (held.peerAccess != true)
        fill(held, other, &PairFacts::peerStatus, "", {});
}

} // namespace lanemap
