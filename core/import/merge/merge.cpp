// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/merge/merge.h"

#include "import/merge/graph_union.h"
#include "import/merge/matching.h"
#include "model/canonical.h"
#include "model/fact_keys.h"
#include "model/listing.h"
#include "model/route.h"
#include "model/watch_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// Keeps the first of those with equal keys.
template <class Item, class KeyOf> void dropRepeats(std::vector<Item>& items, KeyOf keyOf)
{
    std::set<decltype(keyOf(items.front()))> seen;
    for (Item& item : std::exchange(items, {})) {
        if (seen.insert(keyOf(item)).second)
            items.push_back(std::move(item));
    }
}

const char* idPrefixOf(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Package:
        return "cpu";
    case NodeKind::HostBridge:
        return "bridge";
    case NodeKind::PcieSwitch:
        return "switch";
    case NodeKind::Numa:
    case NodeKind::Gpu:
    case NodeKind::Hca:
    case NodeKind::NvSwitch:
    case NodeKind::Device:
        break;
    }
    return spellingOf(kind);
}

/// Hands out ids that neither machine uses.
class FreshIds {
public:
    FreshIds(const Machine& first, const Machine& second) : m_first(first), m_second(second) {}

    NodeId next(NodeKind kind)
    {
        while (true) {
            NodeId id(idPrefixOf(kind) + std::to_string(m_used[kind]++));
            if (!m_first.findNode(id) && !m_second.findNode(id))
                return id;
        }
    }

private:
    const Machine& m_first;
    const Machine& m_second;
    std::map<NodeKind, int> m_used;
};

void reportLoose(Snapshot& snapshot, const std::vector<NodeId>& loose)
{
    if (loose.empty())
        return;
    const Node& first = snapshot.machine.node(loose.front());
    const bool gpus = first.kind == NodeKind::Gpu;
    snapshot.notices.push_back(
        {NoticeKind::Assumed,
         fmt::format("{} here could not be tied to the machine's, and {} kept apart{}",
                     countOf(loose.size(), gpus ? "GPU" : "HCA"), loose.size() == 1 ? "is" : "are",
                     gpus ? "; PCI addresses, or the command line with CUDA_VISIBLE_DEVICES, would tell" : ""),
         first.source,
         {}});
    setApart(snapshot, loose);
}

/// Renames the other source's nodes so that an id means the same in both, and no id means two things.
void alignIds(Snapshot& snapshot, Snapshot& other, std::map<NodeId, NodeId> names)
{
    FreshIds fresh(snapshot.machine, other.machine);
    const bool keepsIds = snapshot.machine.origin != MachineOrigin::Imported;
    std::map<NodeId, NodeId> betterNames;
    for (const Node& node : other.machine.nodes()) {
        const auto twin = names.find(node.id);
        const bool idIsFree = !snapshot.machine.findNode(node.id);
        if (twin == names.end()) {
            if (!idIsFree || (keepsIds && node.kind == NodeKind::Gpu))
                names[node.id] = fresh.next(node.kind);
        } else if (node.kind == NodeKind::Hca && idIsFree && !keepsIds && hasVerbsName(node)
                   && !hasVerbsName(snapshot.machine.node(twin->second))) {
            betterNames[twin->second] = node.id;
            names.erase(twin);
        }
    }
    if (!betterNames.empty())
        renameNodes(snapshot, betterNames);
    renameNodes(other, names);
}

/// One source that lists every GPU, and another that has more.
void reportExtraGpus(const Machine& complete, const Machine& other, std::vector<Contradiction>& found)
{
    const auto listed = complete.nodesOf(NodeKind::Gpu);
    // A benchmark sees only the GPUs that it is shown.
    if (listed.empty() || !listsEveryGpu(complete) || listed.front()->facts.holds(fact::numberAssumed))
        return;
    Contradiction extra{.beforeNames = "this lists ",
                        .afterNames = fmt::format(", which {} does not", toString(listed.front()->source))};
    for (const Node* gpu : other.nodesOf(NodeKind::Gpu)) {
        if (!complete.findNode(gpu->id) && gpu->vendor == listed.front()->vendor) {
            extra.about.push_back(gpu->id);
            extra.source = gpu->source;
        }
    }
    if (!extra.about.empty())
        found.push_back(std::move(extra));
}

/// Sets the distances that one source states against the tree that the other has seen.
void checkStatedDistances(const Machine& stating, const Machine& seeing, Combiner& combiner)
{
    constexpr std::size_t mostChecked = 4096;
    const auto isSeen = [&](const NodeId& id) {
        const Link* uplink = seeing.uplink(id);
        return uplink && uplink->port && !uplink->inferred;
    };
    for (std::size_t position = 0; position < std::min(stating.pairs.size(), mostChecked); ++position) {
        const PairFacts& pair = stating.pairs[position];
        const auto stated = parseEnum<PathClass>(pair.pathClass);
        if (!stated || *stated < PathClass::Pix || !isSeen(pair.a) || !isSeen(pair.b)
            || !pcieRoute(seeing, pair.a, pair.b).complete)
            continue;
        // A tree may not know its NUMA nodes, and nvidia-smi counts the levels of a switch in its own way.
        const auto coarse = [](PathClass value) {
            return value == PathClass::Sys ? PathClass::Node : value == PathClass::Pxb ? PathClass::Pix : value;
        };
        if (const PathClass seen = pcieClass(seeing, pair.a, pair.b); coarse(seen) != coarse(*stated)) {
            combiner.contradict("the distance", nameOf(seen), pair.pathClass, seeing.uplink(pair.a)->source,
                                pair.source, {pair.a, pair.b});
            return;
        }
    }
}

/// A number that was only assumed gives way to a firm one, and to the order of the addresses.
void dropDoubtfulNumbers(Machine& machine)
{
    std::map<std::optional<GpuVendor>, std::vector<const Node*>> byVendor;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
        byVendor[gpu->vendor].push_back(gpu);
    for (const auto& [vendor, gpus] : byVendor) {
        std::map<std::optional<int>, int> holders;
        for (const Node* gpu : gpus)
            ++holders[gpu->index];
        const bool addressed = std::ranges::all_of(gpus, [](const Node* gpu) { return gpu->pci.has_value(); });
        const bool muddled = holders.size() < gpus.size() || holders.contains(std::nullopt);
        for (const Node* gpu : gpus) {
            if (gpu->facts.holds(fact::numberAssumed) && ((addressed && muddled) || holders[gpu->index] > 1))
                machine.findNode(gpu->id)->index.reset();
        }
    }
}

void detach(Measurement& measurement, const Machine& machine, const std::set<NodeId>& devices)
{
    std::vector<std::string> ends;
    const TestEnds before = endsOf(measurement);
    const auto forget = [&](NodeId& end, const Endpoint& known, fact::Text memory) {
        if (!devices.contains(known.localNode()))
            return;
        const Node& device = machine.node(end);
        ends.push_back(device.pci ? toString(*device.pci) : fmt::format("device {}", device.index.value_or(0)));
        measurement.facts.set(memory, "gpu");
        if (!device.model.empty())
            measurement.facts.set(fact::deviceModel, device.model, device.source);
        end = {};
    };
    forget(measurement.from, before.from, fact::fromMemory);
    forget(measurement.to, before.to, fact::toMemory);
    // With their ends gone, only the run's name keeps the cells of a matrix apart.
    if (!ends.empty() && (devices.size() > 1))
        measurement.run += ", " + join(ends, " to ");
    if (devices.contains(measurement.driver))
        measurement.driver = {};
    const auto isApart = [&](const NodeId& id) { return devices.contains(id); };
    if (isCollective(measurement.test) && !measurement.facts.get(fact::ranks) && !measurement.participants.empty())
        measurement.facts.set(fact::ranks, std::ssize(measurement.participants));
    std::erase_if(measurement.participants, isApart);
    if (std::ranges::any_of(measurement.via, isApart))
        measurement.via.clear();
}

} // namespace

void setApart(Snapshot& snapshot, const std::vector<NodeId>& devices)
{
    Machine& machine = snapshot.machine;
    const std::set<NodeId> apart(devices.begin(), devices.end());
    for (Measurement& measurement : snapshot.measurements)
        detach(measurement, machine, apart);
    for (Notice& notice : snapshot.notices)
        std::erase_if(notice.nodes, [&](const NodeId& id) { return apart.contains(id); });

    FreshIds fresh(machine, machine);
    std::map<NodeId, NodeId> kept;
    for (const NodeId& id : apart) {
        const Link* uplink = machine.uplink(id);
        if (!uplink || uplink->mode == PcieMode())
            continue;
        Node& device = *machine.findNode(id);
        device.kind = NodeKind::Device;
        device.index.reset();
        device.vendor.reset();
        device.facts.entries().erase(fact::pciClass.name);
        kept[id] = fresh.next(NodeKind::Device);
    }
    machine.removeNodesIf([&](const Node& node) { return apart.contains(node.id) && !kept.contains(node.id); });
    machine.facts.entries().erase(fact::allGpusListed.name);
    renameNodes(snapshot, kept);
    pruneEmptyGuesses(machine);
}

MachineMerger::MachineMerger(Snapshot first) : m_snapshot(std::move(first))
{
    Arbiter arbiter(m_snapshot.machine, m_snapshot.machine, m_snapshot.disputes);
    compareListings(m_snapshot.machine, arbiter);
}

/// A tool that lists fewer GPUs than it did has lost one, or was shown fewer, or its text is cut off.
void MachineMerger::compareListings(const Machine& listing, Arbiter& arbiter)
{
    const auto stated = listing.facts.entries().find(fact::allGpusListed.name);
    const auto gpus = listing.nodesOf(NodeKind::Gpu);
    if (stated == listing.facts.entries().end() || gpus.empty() || gpus.front()->facts.holds(fact::numberAssumed))
        return;
    Listing latest{.source = gpus.front()->source};
    for (const Node* gpu : gpus)
        latest.gpus.emplace(gpu->pci, gpu->id);
    Listing& longest = m_listings.try_emplace(stated->second.source.reader, latest).first->second;
    if (longest.gpus.size() == latest.gpus.size())
        return;
    const bool grew = latest.gpus.size() > longest.gpus.size();
    if (grew)
        std::swap(longest, latest);
    const auto gone = std::ranges::mismatch(latest.gpus, longest.gpus);
    // No cut takes a GPU out of the middle.
    if (gone.in1 != latest.gpus.end() && gone.in2->first && std::ranges::includes(longest.gpus, latest.gpus)) {
        const StateReading listed{"listed", longest.source};
        const StateReading missing{"not listed", latest.source};
        arbiter.prefersOther(gone.in2->second, "presence", grew ? missing : listed, grew ? listed : missing, !grew);
    } else {
        m_snapshot.notices.push_back(
            fewerGpusListed(latest.gpus.size(), latest.source, longest.gpus.size(), longest.source));
    }
}

void MachineMerger::absorb(Snapshot other)
{
    Snapshot& snapshot = m_snapshot;
    Matching matching = matchDevices(snapshot.machine, other.machine);
    reportLoose(snapshot, matching.looseInFirst);
    reportLoose(other, matching.looseInSecond);
    std::erase_if(matching.same, [&](const auto& twins) {
        return !other.machine.findNode(twins.first) || !snapshot.machine.findNode(twins.second);
    });
    alignIds(snapshot, other, std::move(matching.same));

    std::ranges::move(other.notices, std::back_inserter(snapshot.notices));
    std::ranges::move(other.events, std::back_inserter(snapshot.events));
    std::ranges::move(other.disputes, std::back_inserter(snapshot.disputes));
    std::ranges::move(other.lines, std::back_inserter(snapshot.lines));
    uniteWatched(snapshot, other);
    std::ranges::move(matching.notices, std::back_inserter(snapshot.notices));
    std::vector<Contradiction> found;
    reportExtraGpus(snapshot.machine, other.machine, found);
    reportExtraGpus(other.machine, snapshot.machine, found);

    Combiner combiner(snapshot.machine, other.machine, found, snapshot.disputes);
    compareListings(other.machine, combiner.arbiter());
    checkStatedDistances(snapshot.machine, other.machine, combiner);
    checkStatedDistances(other.machine, snapshot.machine, combiner);
    combiner.combine(snapshot.machine, other.machine);
    uniteGraphs(snapshot.machine, other.machine, combiner);
    dropDoubtfulNumbers(snapshot.machine);
    for (Measurement& measurement : other.measurements)
        snapshot.add(std::move(measurement));
    for (Contradiction& contradiction : found) {
        snapshot.notices.push_back({NoticeKind::Contradiction, {}, contradiction.source, contradiction.about});
        m_unworded.emplace(snapshot.notices.size() - 1, std::move(contradiction));
    }
}

Snapshot MachineMerger::finish() &&
{
    if (m_snapshot.machine.origin == MachineOrigin::Imported)
        canonicalise(m_snapshot);
    for (const auto& [position, contradiction] : m_unworded) {
        Notice& notice = m_snapshot.notices[position];
        const bool setApartSince = notice.nodes.empty() && !contradiction.about.empty();
        notice.text = contradiction.beforeNames
            + (setApartSince ? "a device" : displayNames(m_snapshot.machine, notice.nodes)) + contradiction.afterNames;
    }
    const Machine& machine = m_snapshot.machine;
    std::erase_if(m_snapshot.disputes, [&](const Dispute& dispute) { return !machine.findNode(dispute.node); });
    dropRepeats(m_snapshot.disputes, [](const Dispute& dispute) {
        return std::tuple(dispute.node, dispute.state, dispute.worse.value, dispute.better.value, dispute.repaired);
    });
    dropRepeats(m_snapshot.events, [](const Event& event) {
        return std::tuple(toString(event.source), event.text, event.pci, event.device, event.repeats);
    });
    dropRepeats(m_snapshot.lines,
                [](const LineCount& count) { return std::tuple(count.file, count.read, count.silent, count.unread); });
    return std::move(m_snapshot);
}

Notice fewerGpusListed(std::size_t fewer, const Source& shorter, std::size_t more, const Source& longer)
{
    return {NoticeKind::Incomplete,
            fmt::format("one listing has {} and another has {} ({}; {}): they are of two machines, or one is cut off, "
                        "or a GPU was lost",
                        countOf(fewer, "GPU"), more, toString(shorter), toString(longer)),
            shorter,
            {}};
}

void dropRepeatedNotices(std::vector<Notice>& notices)
{
    // An assumption is said once, however many runs rest on it.
    dropRepeats(notices, [](const Notice& notice) {
        return std::pair(notice.kind == NoticeKind::Assumed ? notice.source.reader : toString(notice.source),
                         notice.text);
    });
}

} // namespace lanemap
