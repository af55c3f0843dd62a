// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/baseline_changes.h"

#include "diagnose/phrases.h"
#include "diagnose/readings.h"
#include "model/cluster.h"

#include <cmath>
#include <set>

namespace lanemap {
namespace {

/// A halved link gives 0.5, and scatter adds to it.
constexpr double rateFault = 0.62;
/// Runs of one machine on different days agree to a tenth.
constexpr double rateWarning = 0.85;
/// Over days, some corrected errors are normal.
constexpr std::uint64_t manyCorrectedErrors = 1000;

class ChangeFinder {
public:
    ChangeFinder(const Snapshot& before, const Snapshot& after) : m_before(before), m_after(after)
    {
        m_result.matched = matchNodes(before.machine, after.machine);
    }

    Changes find()
    {
        for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca, NodeKind::NvSwitch})
            compareDevices(kind);
        for (const Link& link : m_before.machine.links())
            compareLink(link);
        for (const Node* gpu : m_before.machine.nodesOf(NodeKind::Gpu))
            compareFabric(*gpu);
        compareRates();
        for (const auto& [name, version] : m_before.machine.software) {
            const auto now = m_after.machine.software.find(name);
            if (now != m_after.machine.software.end() && now->second != version)
                add(ChangeKind::Version, Severity::Note, name, version, now->second);
        }
        std::ranges::stable_sort(m_result.changes, std::greater(), &Change::severity);
        return std::move(m_result);
    }

private:
    NodeId later(const NodeId& id) const
    {
        const auto found = m_result.matched.find(id);
        return found == m_result.matched.end() ? NodeId() : found->second;
    }

    /// Serial numbers and counters differ between twins as a matter of course.
    bool sameMachine() const { return !m_before.machine.name.empty() && m_before.machine.name == m_after.machine.name; }

    static std::string labelOf(const Node& node)
    {
        return node.pci ? fmt::format("{} ({})", displayName(node), toString(*node.pci)) : displayName(node);
    }

    static bool listsAll(const Machine& machine, NodeKind kind)
    {
        return machine.facts.holds(fact::allDevicesListed)
            || (kind == NodeKind::Gpu && machine.facts.holds(fact::allGpusListed));
    }

    Change& add(ChangeKind kind, Severity severity, const std::string& subject, const std::string& was,
                const std::string& now, std::vector<NodeId> nodes = {})
    {
        std::string summary = fmt::format("{} went from {} to {}.", subject, was, now);
        if (was.empty() || now.empty())
            summary = subject + (was.empty() ? " is new." : " is gone.");
        return m_result.changes.emplace_back(Change{kind, severity, subject, was, now,
                                                    kind == ChangeKind::Version ? summary : asSentence(summary),
                                                    std::move(nodes)});
    }

    void compareDevices(NodeKind kind)
    {
        const auto modelOrKind
            = [](const Node& node) { return node.model.empty() ? std::string(nameOf(node.kind)) : node.model; };
        std::set<NodeId> kept;
        for (const Node* old : m_before.machine.nodesOf(kind)) {
            if (const Node* node = m_after.machine.findNode(later(old->id))) {
                kept.insert(node->id);
                compareDevice(*old, *node);
            } else if (old->inferred || !listsAll(m_after.machine, kind)) {
                m_result.uncompared.push_back(labelOf(*old)
                                              + " is not in the second, which may not list every device.");
            } else {
                const Link* link = m_before.machine.uplink(old->id);
                const NodeId parent = link ? later(link->a) : NodeId();
                Change& change = add(ChangeKind::DeviceGone, Severity::Fault, labelOf(*old), modelOrKind(*old), "",
                                     parent.empty() ? std::vector<NodeId>() : std::vector{parent});
                change.earlierNode = old->id;
                if (!old->pci && old->place.empty())
                    change.summary
                        = fmt::format("There is one {} fewer; without PCI addresses it cannot be told which.",
                                      kind == NodeKind::Gpu ? "GPU" : "device");
            }
        }
        for (const Node* node : m_after.machine.nodesOf(kind)) {
            if (!kept.contains(node->id) && !node->inferred && listsAll(m_before.machine, kind))
                add(ChangeKind::DeviceNew, Severity::Note, labelOf(*node), "", modelOrKind(*node), {node->id});
        }
    }

    void compareDevice(const Node& old, const Node& node)
    {
        const auto compareText
            = [&](ChangeKind kind, const char* what, const std::string& was, const std::string& now) {
                  if (!was.empty() && !now.empty() && was != now)
                      add(kind, Severity::Note, fmt::format("the {} of {}", what, labelOf(node)), was, now, {node.id})
                          .earlierNode = old.id;
              };
        const auto textOf = [](const Node& device, fact::Text key) { return device.facts.get(key).value_or(""); };
        compareText(ChangeKind::DeviceChanged, "model", old.model, node.model);
        compareText(ChangeKind::Version, "firmware", textOf(old, fact::firmware), textOf(node, fact::firmware));
        if (sameMachine())
            compareText(ChangeKind::DeviceChanged, "serial number", textOf(old, fact::serial),
                        textOf(node, fact::serial));
        if (node.facts.holds(fact::lost) && !old.facts.holds(fact::lost))
            add(ChangeKind::DeviceChanged, Severity::Fault, labelOf(node), "working", "lost", {node.id});
        compareErrors(labelOf(node), old.errors, node.errors, {node.id});
        for (const Port& was : old.ports) {
            const auto now = std::ranges::find(node.ports, was.number, &Port::number);
            if (now == node.ports.end())
                continue;
            const std::string subject = fmt::format("port {} of {}", was.number, labelOf(node));
            if (was.state && now->state && was.state != now->state) {
                add(ChangeKind::Port, was.state == PortState::Active ? Severity::Fault : Severity::Note, subject,
                    std::string(nameOf(*was.state)), std::string(nameOf(*now->state)), {node.id});
            } else if (dataRate(was) && dataRate(*now) && was.rate != now->rate) {
                add(ChangeKind::Port, now->rate < was.rate ? Severity::Warning : Severity::Note, subject,
                    fmt::format("{:g} Gb/s", was.rate->gigabits()), fmt::format("{:g} Gb/s", now->rate->gigabits()),
                    {node.id});
            }
            compareErrors(subject, was.errors, now->errors, {node.id});
        }
    }

    void compareErrors(const std::string& subject, const ErrorCounters& was, const ErrorCounters& now,
                       const std::vector<NodeId>& nodes, const LinkId& link = {})
    {
        for (const auto& [name, count] : now) {
            const auto old = was.find(name);
            if (!sameMachine() || old == was.end() || count <= old->second)
                continue;
            const bool grave
                = name == "aer_fatal" || name == "aer_nonfatal" || count - old->second >= manyCorrectedErrors;
            add(ChangeKind::Errors, grave ? Severity::Warning : Severity::Note,
                fmt::format("the {} count of {}", name, subject), std::to_string(old->second), std::to_string(count),
                nodes)
                .link = link;
        }
    }

    /// An idle GPU's link slows down, so its generation counts only if it was read under load.
    static PcieMode comparableMode(const Snapshot& snapshot, const Link& link)
    {
        for (const Measurement& measurement : snapshot.measurements) {
            if (const auto found = measurement.linksUnderLoad.find(link.id);
                found != measurement.linksUnderLoad.end() && found->second.known())
                return found->second;
        }
        const bool mayBeIdle = snapshot.machine.node(link.b).kind == NodeKind::Gpu && !link.facts.holds(fact::underLoad)
            && link.mode.generation < 3;
        return {mayBeIdle ? std::nullopt : link.mode.generation, link.mode.width};
    }

    void compareLink(const Link& old)
    {
        const Machine& machine = m_after.machine;
        const NodeId a = later(old.a);
        const NodeId b = later(old.b);
        const bool pcie = old.kind == LinkKind::Pcie;
        if (b.empty() || (!pcie && a.empty()) || (pcie && machine.node(b).kind == NodeKind::Device))
            return;
        const Link* link = pcie ? machine.uplink(b) : machine.findLink(old.kind, a, b);
        const std::string subject = pcie
            ? "the link above " + labelOf(machine.node(b))
            : fmt::format("the {} link between {}", nameOf(old.kind), displayNames(machine, {a, b}));
        const std::vector<NodeId> nodes = pcie ? std::vector{b} : std::vector{a, b};
        if (!link) {
            if (!pcie && !old.inferred && std::ranges::count(machine.links(), old.kind, &Link::kind) > 0)
                add(ChangeKind::Link, Severity::Fault, subject, linkLabel(old), "", nodes);
            return;
        }
        if (pcie) {
            const PcieMode was = comparableMode(m_before, old);
            const PcieMode now = comparableMode(m_after, *link);
            const auto ratioOf = [](std::optional<int> first, std::optional<int> second) {
                return first > 0 && second > 0 ? 1.0 * *second / *first : 1.0;
            };
            const double width = ratioOf(was.width, now.width);
            const double generation = ratioOf(was.generation, now.generation);
            if (width != 1 || generation != 1)
                add(ChangeKind::Link, width < 1 || generation < 1 ? Severity::Fault : Severity::Note, subject,
                    toString(was), toString(now), nodes)
                    .link = link->id;
        } else if (old.count && link->count && old.count != link->count) {
            add(ChangeKind::Link, link->count < old.count ? Severity::Fault : Severity::Note, subject, linkLabel(old),
                linkLabel(*link), nodes)
                .link = link->id;
        }
        compareErrors(subject, old.errors, link->errors, nodes, link->id);
    }

    /// How many of its NVLinks or xGMI links are up; nothing if the snapshot does not say.
    static std::optional<std::int64_t> linksUp(const Machine& machine, const Node& gpu)
    {
        if (const auto active = gpu.facts.get(fact::nvlinksActive))
            return active;
        std::int64_t total = 0;
        for (const Link* link : fabricLinksOf(machine, gpu.id)) {
            if (!link->count)
                return std::nullopt;
            total += *link->count;
        }
        const bool classed = std::ranges::any_of(machine.pairs, [&](const PairFacts& pair) {
            return (pair.a == gpu.id || pair.b == gpu.id) && !pair.pathClass.empty();
        });
        return !machine.facts.holds(fact::fabricCutOff) && (total > 0 || classed) ? std::optional(total) : std::nullopt;
    }

    /// Catches the losses that no one link shows: those known only by count, and a fabric that is gone altogether.
    void compareFabric(const Node& old)
    {
        const Node* gpu = m_after.machine.findNode(later(old.id));
        const auto isTold = [&](const Change& change) {
            return change.kind == ChangeKind::Link && change.nodes.size() > 1
                && std::ranges::count(change.nodes, gpu->id) > 0;
        };
        if (!gpu || std::ranges::any_of(m_result.changes, isTold))
            return;
        const auto was = linksUp(m_before.machine, old);
        const auto now = linksUp(m_after.machine, *gpu);
        if (was && now && was != now) {
            add(ChangeKind::Link, now < was ? Severity::Fault : Severity::Note,
                fmt::format("the {} of {}", gpu->vendor == GpuVendor::Amd ? "xGMI links" : "NVLinks", labelOf(*gpu)),
                fmt::format("{} up", *was), fmt::format("{} up", *now), {gpu->id});
        }
    }

    /// The same test under the later snapshot's ids; nothing if one of its devices is gone.
    std::optional<TestCase> translated(TestCase test) const
    {
        bool whole = true;
        const auto translate = [&](NodeId& id) {
            if (m_before.machine.findNode(id)) {
                id = later(id);
                whole = whole && !id.empty();
            }
        };
        if (endsOf(test).from.isLocal())
            translate(test.from);
        if (endsOf(test).to.isLocal())
            translate(test.to);
        translate(test.driver);
        std::ranges::for_each(test.via, translate);
        std::ranges::for_each(test.participants, translate);
        return whole ? std::optional(std::move(test)) : std::nullopt;
    }

    static bool isComparable(const Measurement& result)
    {
        return result.status == Status::Ok && result.rate > Rate() && !wasHindered(result)
            && result.load != Load::Parallel && result.origin != MeasurementOrigin::Predicted;
    }

    void compareRates()
    {
        std::map<std::string, const Measurement*> earlier;
        for (const Measurement& result : m_before.measurements) {
            if (const auto test = isComparable(result) ? translated(result) : std::nullopt)
                earlier[cellKey(*test)] = &result;
        }
        for (const Measurement& result : m_after.measurements) {
            const auto found = isComparable(result) ? earlier.find(cellKey(result)) : earlier.end();
            if (found != earlier.end()) {
                compareRate(*found->second, result);
                earlier.erase(found);
            }
        }
        if (!earlier.empty())
            m_result.uncompared.push_back(
                fmt::format("The first has {} that the second lacks.", countOf(earlier.size(), "rate")));
    }

    void compareRate(const Measurement& old, const Measurement& now)
    {
        // The CPUs are shared with whatever else runs, and a small transfer times the software more than the link.
        const bool small = (old.bytes && *old.bytes < mebibytes(4)) || (now.bytes && *now.bytes < mebibytes(4));
        const bool fickle
            = now.test == TestKind::Memory || now.pinned == false || (small && (now.sweep || !isRdma(now.test)));
        RatePair pair{.test = now, .earlier = old.id, .later = now.id, .before = *old.rate, .after = *now.rate};
        pair.noise = std::clamp(old.spread.value_or(0) + now.spread.value_or(0), fickle ? 0.3 : 0.05, 0.35);
        pair.changed = std::abs(pair.ratio() - 1) > pair.noise;
        if (pair.changed && !fickle && pair.ratio() < rateWarning)
            pair.severity = pair.ratio() < rateFault ? Severity::Fault : Severity::Warning;
        m_result.rates.push_back(pair);
        if (!pair.changed)
            return;
        std::vector<NodeId> devices = devicesOf(now);
        std::erase_if(devices, [&](const NodeId& id) {
            const Node* node = m_after.machine.findNode(id);
            return !node || node->kind == NodeKind::Numa;
        });
        Change& change = add(ChangeKind::Rate, pair.severity, describe(m_after.machine, now), toString(pair.before),
                             toString(pair.after), devices);
        change.measurement = now.id;
        change.ratio = pair.ratio();
    }

    const Snapshot& m_before;
    const Snapshot& m_after;
    Changes m_result;
};

} // namespace

const Snapshot& counterpartIn(const Snapshot& earlier, const Machine& machine)
{
    if (!earlier.cluster)
        return earlier;
    const std::vector<Snapshot>& others = earlier.cluster->others;
    const auto namesake
        = std::ranges::find_if(others, [&](const Snapshot& other) { return other.machine.name == machine.name; });
    return namesake == others.end() ? earlier : *namesake;
}

Changes findChanges(const Snapshot& before, const Snapshot& after)
{
    return ChangeFinder(before, after).find();
}

} // namespace lanemap
