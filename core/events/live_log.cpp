// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/live_log.h"

#include "events/log_scanner.h"
#include "model/fact_keys.h"

namespace lanemap {
namespace {

std::vector<Event> eventsInLines(std::string_view text, const Source& source)
{
    LogScanner scanner(source);
    int number = 0;
    for (const std::string_view line : split(text, '\n'))
        scanner.take(parseStamp(line), ++number);
    std::vector<Event> events = scanner.finish().events;
    // These lines have no file to be looked up in.
    for (Event& event : events)
        event.source.line = 0;
    return events;
}

} // namespace

void recordKernelLog(Snapshot& snapshot, std::string_view records)
{
    const Source source{"kernel log"};
    Machine& machine = snapshot.machine;
    std::map<NodeId, std::vector<std::string>> xids;
    for (Event& event : eventsInLines(records, source)) {
        // A large machine logs hundreds of these about devices that carry no data.
        const Node* device = event.pci ? machine.findNode(cardOf(*event.pci)) : nullptr;
        if (!device && event.capable.width)
            continue;
        if (contains(event.text, "Xid ("))
            xids[device ? device->id : NodeId()].push_back(event.text);
        snapshot.events.push_back(std::move(event));
    }
    for (const auto& [id, lines] : xids)
        (id.empty() ? machine.facts : machine.findNode(id)->facts).set(fact::kernelEvents, join(lines, "\n"), source);
}

std::vector<Event> eventsFromFacts(const Machine& machine)
{
    const Source source{"kernel log"};
    std::vector<Event> events = eventsInLines(machine.facts.get(fact::kernelEvents).value_or(""), source);
    for (const Node& node : machine.nodes()) {
        const auto lines = node.facts.get(fact::kernelEvents);
        for (Event& event : lines ? eventsInLines(*lines, source) : std::vector<Event>()) {
            event.pci = node.pci;
            event.device = node.id.text();
            events.push_back(std::move(event));
        }
    }
    return events;
}

} // namespace lanemap
