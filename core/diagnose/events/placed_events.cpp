// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/events/placed_events.h"

#include "events/live_log.h"
#include "events/log_scanner.h"
#include "hardware/catalogue.h"
#include "model/fact_keys.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lanemap {
namespace {

bool carriesBulkData(NodeKind kind)
{
    return kind == NodeKind::Gpu || kind == NodeKind::Hca || kind == NodeKind::NvSwitch;
}

/// Finds the devices and links that events name.
class EventPlaces {
public:
    explicit EventPlaces(const Machine& machine) : m_machine(machine)
    {
        for (const Node& node : machine.nodes()) {
            if (node.pci && node.kind != NodeKind::HostBridge)
                m_byAddress.emplace(*node.pci, &node);
            m_byName.emplace(node.id.text(), &node);
            for (const Port& port : node.ports)
                m_byName.emplace(port.netdev, &node);
        }
        m_byName.erase("");
        for (const Link& link : machine.links()) {
            if (link.port)
                m_byPort.emplace(*link.port, &link);
        }
        if (const auto gpus = machine.nodesOf(NodeKind::Gpu);
            gpus.size() == 1 && machine.facts.holds(fact::allDevicesListed))
            m_onlyGpu = gpus.front();
        m_seesBus = !m_byPort.empty()
            && (machine.origin != MachineOrigin::Imported || machine.facts.holds(fact::allDevicesListed));
    }

    void place(PlacedEvent& placed) const
    {
        const Event& event = placed.event;
        placed.node = nodeOf(event);
        // Firmware names a port as it would a device.
        const Link* link = lookUp(m_byPort, event.port ? event.port : placed.node ? std::nullopt : event.pci);
        if (!placed.node && link)
            placed.node = &m_machine.node(link->b);
        if (!placed.node)
            placed.node = lookUp(m_byAddress, event.port);
        if (!link && placed.node && !event.capable.width)
            link = m_machine.uplink(placed.node->id);

        // A log by itself can only stand a plain device in for the one that it names.
        const bool listed = placed.node && placed.node->kind != NodeKind::Device;
        placed.kind = listed ? placed.node->kind : event.deviceKind;
        const bool addressed = event.pci || event.port;
        if (listed)
            placed.foreign = !leadsToBulkData(*placed.node);
        else
            placed.foreign = placed.kind ? !carriesBulkData(*placed.kind) : addressed && m_seesBus;
        placed.missing = !listed && !placed.foreign && event.pci && m_seesBus;
        placed.links = linksFor(placed, link);
    }

private:
    template <class Key, class Value>
    static Value lookUp(const std::map<Key, Value>& known, const std::optional<Key>& key)
    {
        const auto found = key ? known.find(*key) : known.end();
        return found == known.end() ? nullptr : found->second;
    }

    const Node* nodeOf(const Event& event) const
    {
        if (const Node* node = lookUp(m_byAddress, event.pci))
            return node;
        if (const Node* card = event.pci ? lookUp(m_byAddress, std::optional(cardOf(*event.pci))) : nullptr)
            return card;
        // Old drivers leave the address out.
        const bool unnamedGpu = !event.pci && !event.port && event.device.empty() && event.deviceKind == NodeKind::Gpu;
        return unnamedGpu ? m_onlyGpu : lookUp(m_byName, std::optional(event.device));
    }

    bool leadsToBulkData(const Node& node) const
    {
        return carriesBulkData(node.kind) || std::ranges::any_of(m_machine.children(node.id), [&](const Node* child) {
                   return leadsToBulkData(*child);
               });
    }

    std::vector<const Link*> linksFor(const PlacedEvent& placed, const Link* pcie) const
    {
        std::vector<const Link*> links;
        switch (placed.meaning->part) {
        case EventPart::Device:
            break;
        case EventPart::PcieLink:
        case EventPart::PcieOrDevice:
            if (const Link* own = pcie || !placed.node ? pcie : m_machine.uplink(placed.node->id))
                links.push_back(own);
            break;
        case EventPart::Fabric:
            links = placed.node ? m_machine.linksOf(placed.node->id) : links;
            std::erase_if(links,
                          [](auto link) { return link->kind != LinkKind::NvLink && link->kind != LinkKind::Xgmi; });
            break;
        }
        return links;
    }

    const Machine& m_machine;
    std::map<PciAddress, const Node*> m_byAddress;
    std::map<PciAddress, const Link*> m_byPort;
    std::map<std::string, const Node*> m_byName;
    const Node* m_onlyGpu = nullptr;
    bool m_seesBus = false;
};

/// Gives every clock the year of the first that has one, so that they can be compared as numbers.
void alignClocks(std::vector<Event>& events)
{
    std::optional<Seconds> reference;
    for (const Event& event : events) {
        const auto& clock = event.source.time.clock;
        if (clock && hasYear(*clock) && (!reference || *clock > *reference))
            reference = clock;
    }
    for (Event& event : events) {
        for (std::optional<Seconds>* clock : {&event.source.time.clock, &event.last.clock}) {
            if (reference && *clock && !hasYear(**clock))
                *clock = withYearNear(**clock, *reference);
        }
    }
}

/// A log that was rotated away, or filtered, does not show that the machine started again; another may.
void ageByOtherLogs(std::vector<Event>& events)
{
    // Syslog starts a while after the kernel, and then writes the kernel's lines with its own time.
    constexpr Seconds oneBoot(300);
    std::optional<Seconds> started;
    for (const Event& event : events) {
        const auto& clock = event.source.time.clock;
        if (event.message == bootMessage && clock && (!started || clockGap(*started, *clock) > Seconds()))
            started = clock;
    }
    std::erase_if(events, [](const Event& event) { return event.message == bootMessage; });
    for (Event& event : events) {
        if (!started || !event.last.clock)
            continue;
        const Seconds lead = clockGap(*event.last.clock, *started);
        // Without its year, a date long before the boot may as well lie long after it.
        const bool sure = (hasYear(*started) && hasYear(*event.last.clock)) || lead < std::chrono::days(90);
        const bool ownBoot = event.last.uptime && lead + *event.last.uptime < oneBoot;
        event.earlierBoot = event.earlierBoot || (lead > Seconds(5) && sure && !ownBoot);
    }
}

bool isBuiltWith(const Machine& machine, FabricBuild build)
{
    const bool switched = std::ranges::any_of(machine.nodes(), [](const Node& node) {
        const DeviceModel* model = node.vendor == GpuVendor::Nvidia ? modelOf(node) : nullptr;
        return node.kind == NodeKind::NvSwitch || (model && model->form == GpuForm::Module && model->fabric);
    });
    switch (build) {
    case FabricBuild::NvLink:
        return switched || std::ranges::count(machine.links(), LinkKind::NvLink, &Link::kind) > 0;
    case FabricBuild::NvSwitch:
        return switched;
    }
    return false;
}

/// "limited by" is one sample from the boot. Nothing if it tells of no shortfall, or a later reading overrules it.
std::optional<Severity> weighLimit(const Snapshot& snapshot, const PlacedEvent& placed)
{
    const Event& event = placed.event;
    const Machine& machine = snapshot.machine;
    const DeviceModel* model = placed.node ? modelOf(*placed.node) : nullptr;
    const bool invented = machine.facts.holds(fact::virtualMachine) && !snapshot.policy.assumeBareMetal;
    if (placed.foreign || event.earlierBoot || invented || placed.kind == NodeKind::NvSwitch
        || (model && model->form == GpuForm::Superchip)
        || std::ranges::any_of(placed.links, [](const Link* link) { return link->mode.width.has_value(); }))
        return std::nullopt;
    if (event.mode.width < event.capable.width)
        return placed.kind ? Severity::Warning : Severity::Note;
    // An idle GPU drops to the two lowest speeds.
    constexpr int highestIdleGeneration = 2;
    if (placed.kind != NodeKind::Hca)
        return placed.kind && event.mode.generation > highestIdleGeneration ? std::optional(Severity::Note)
                                                                            : std::nullopt;
    // Gen3 carries 0.985 GB/s a lane, and each generation about twice the one before.
    const Rate most = Rate::fromGbPerSecond(std::ldexp(0.985, event.mode.generation.value_or(3) - 3)
                                            * event.mode.width.value_or(0));
    const bool belowPort = placed.node
        && std::ranges::any_of(placed.node->ports, [&](const Port& port) { return port.rate && most < *port.rate; });
    return belowPort ? Severity::Warning : Severity::Note;
}

Severity weigh(const Machine& machine, const PlacedEvent& placed)
{
    const Event& event = placed.event;
    const EventMeaning& meaning = *placed.meaning;
    Severity severity = meaning.severity;
    if (severity == Severity::Note && meaning.warnFrom) {
        const double days = gapBetween(event.source.time, event.last).value_or(Seconds()) / std::chrono::hours(24);
        severity = event.repeats >= *meaning.warnFrom * std::max(1.0, std::floor(days)) ? Severity::Warning : severity;
    }
    if (severity == Severity::Note && meaning.warnWith && isBuiltWith(machine, *meaning.warnWith))
        severity = Severity::Warning;
    const LogMessage* message = eventTable().find(event.message);
    if (!placed.kind && message && !message->fromTool)
        severity = std::min(severity, Severity::Warning);
    if (event.earlierBoot)
        severity = severity == Severity::Fault ? Severity::Warning : Severity::Note;
    return placed.foreign ? Severity::Note : severity;
}

/// Where the same thing is in several logs, each may have a time or a detail that the others lack.
void absorbCopy(PlacedEvent& held, const PlacedEvent& copy)
{
    Event& event = held.event;
    const Event& other = copy.event;
    if (event.detail.empty() && !other.detail.empty()) {
        event.detail = other.detail;
        event.text = other.text;
        event.source = {other.source.reader, other.source.file, other.source.line, event.source.time};
        held.meaning = copy.severity >= held.severity ? copy.meaning : held.meaning;
    }
    if (event.repeats == other.repeats && !event.source.time.uptime)
        event.source.time.uptime = other.source.time.uptime;
    event.repeats = std::max(event.repeats, other.repeats);
    held.severity = std::max(held.severity, copy.severity);
}

/// The same event again, as opposed to another log's copy of it.
bool isRecurrence(const Event& held, const Event& next)
{
    // Logs that are written by different daemons stamp one line a little apart.
    constexpr Seconds skew(5);
    if (held.last.clock && next.source.time.clock)
        return clockGap(*held.last.clock, *next.source.time.clock) > skew;
    return held.source.file == next.source.file && held.message == next.message && held.earlierBoot;
}

void sortByTime(std::vector<PlacedEvent>& events)
{
    const bool byUptime = std::ranges::all_of(events, [](const PlacedEvent& placed) {
        const Moment& time = placed.event.source.time;
        return placed.event.earlierBoot || time.uptime || !time.clock;
    });
    std::ranges::stable_sort(events, {}, [&](const PlacedEvent& placed) {
        const Source& source = placed.event.source;
        const Seconds unknown(std::numeric_limits<double>::max());
        const Seconds uptime = source.time.uptime.value_or(unknown);
        const bool earlier = placed.event.earlierBoot;
        return std::tuple(!earlier, byUptime && !earlier ? uptime : source.time.clock.value_or(unknown),
                          earlier ? unknown : uptime, std::string_view(source.file), source.line);
    });
}

auto subjectOf(const PlacedEvent& placed)
{
    const Event& event = placed.event;
    const auto address = event.pci ? event.pci : event.port;
    return placed.node ? std::tuple(placed.node, std::optional<PciAddress>(), std::string_view())
                       : std::tuple(placed.node, address, std::string_view(address ? "" : event.device.c_str()));
}

/// A line that only announces an error has the detail of none.
std::string foldingName(const PlacedEvent& placed)
{
    const EventMeaning& meaning = *placed.meaning;
    const bool quotes = contains(meaning.says, "{detail}") || contains(meaning.says, "{peer}");
    return meaning.title + (quotes ? placed.event.detail : "");
}

/// The driver says that a GPU fell off the bus both with its Xid and without.
std::optional<int> tellingCode(const PlacedEvent& placed)
{
    return contains(placed.meaning->says, "{device}") ? std::nullopt : placed.event.code;
}

std::vector<PlacedEvent> foldAcrossLogs(std::vector<PlacedEvent> events)
{
    std::vector<PlacedEvent> folded;
    std::map<std::tuple<decltype(subjectOf(events.front())), std::string, std::optional<int>, bool>, std::size_t> known;
    for (const PlacedEvent& placed : events) {
        const Event& event = placed.event;
        const auto [entry, fresh] = known.try_emplace(
            {subjectOf(placed), foldingName(placed), tellingCode(placed), event.earlierBoot}, folded.size());
        if (fresh) {
            folded.push_back(placed);
            continue;
        }
        PlacedEvent& held = folded[entry->second];
        if (isRecurrence(held.event, event)) {
            held.event.repeats = std::min(held.event.repeats + event.repeats, wholeNumberLimit);
            held.severity = std::max(held.severity, placed.severity);
            held.event.last = event.last;
            ++held.boots;
        } else {
            absorbCopy(held, placed);
            if (gapBetween(held.event.last, event.last) > Seconds())
                held.event.last = event.last;
        }
    }
    return folded;
}

} // namespace

bool haveOneSubject(const PlacedEvent& first, const PlacedEvent& second)
{
    return subjectOf(first) == subjectOf(second) || (first.event.port && first.event.port == second.event.port);
}

bool sayTheSame(const PlacedEvent& first, const PlacedEvent& second)
{
    return tellingCode(first) == tellingCode(second) && first.event.earlierBoot == second.event.earlierBoot
        && first.event.mode == second.event.mode && first.event.capable == second.event.capable
        && (foldingName(first) == foldingName(second)
            || (first.meaning == second.meaning && contains(first.meaning->says, "{peer}")));
}

std::vector<PlacedEvent> placeEvents(const Snapshot& snapshot)
{
    std::vector<Event> events = snapshot.events;
    // A live machine has no file, and holds its events both ways.
    if (std::ranges::none_of(events, [](const Event& event) { return event.source.file.empty(); }))
        std::ranges::move(eventsFromFacts(snapshot.machine), std::back_inserter(events));
    if (events.empty())
        return {};
    alignClocks(events);
    ageByOtherLogs(events);

    const EventPlaces places(snapshot.machine);
    std::vector<PlacedEvent> all;
    for (Event& event : events) {
        PlacedEvent placed{.event = std::move(event)};
        const bool fullWidth = placed.event.capable.width && placed.event.mode.width == placed.event.capable.width;
        placed.meaning = &eventTable().meaningOf(fullWidth ? Event{.message = "older-link"} : placed.event);
        places.place(placed);
        const auto severity
            = placed.event.capable.width ? weighLimit(snapshot, placed) : weigh(snapshot.machine, placed);
        if (!severity || placed.meaning->harmless)
            continue;
        placed.severity = *severity;
        all.push_back(std::move(placed));
    }
    sortByTime(all);
    std::vector<PlacedEvent> folded = foldAcrossLogs(std::move(all));
    sortByTime(folded);
    return folded;
}

} // namespace lanemap
