// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/pastes.h"

#include "model/files.h"
#include "model/network.h"

#include <fmt/format.h>

namespace lanemap::test {
namespace {

std::filesystem::path fixtureFolder()
{
    return sourceDirectory() / "tests/import/fixtures";
}

std::string factsInWords(const Facts& facts)
{
    std::string text;
    for (const auto& [name, entry] : facts.entries())
        text += fmt::format(" {}={}", name, toString(entry.value));
    return text;
}

/// The words that are not empty, between blanks.
std::string knownWords(std::vector<std::string> words)
{
    std::erase(words, "");
    return join(words, " ");
}

std::string labelledNumber(std::string_view label, std::optional<int> number)
{
    return number ? fmt::format("{} {}", label, *number) : "";
}

std::string portInWords(const PortName& port)
{
    const DeviceName& device = port.device;
    return knownWords({device.description, device.role ? spellingOf(*device.role) : "",
                       device.guid.known() ? fmt::format("{:#x}", device.guid.value) : "",
                       labelledNumber("lid", port.lid), labelledNumber("port", port.number),
                       port.guid.known() ? fmt::format("({:#x})", port.guid.value) : ""});
}

std::string portReadingInWords(const PortReading& reading)
{
    std::vector<std::string> words{portInWords(reading.port), reading.peer ? "> " + portInWords(*reading.peer) : "",
                                   toString(reading.mode), reading.state ? spellingOf(*reading.state) : "",
                                   reading.physicalState};
    if (reading.couldBe != CableMode())
        words.push_back("could be " + toString(reading.couldBe));
    for (const auto& [counter, count] : reading.errors)
        words.push_back(fmt::format("{}={}", counter, count));
    words.emplace_back(reading.everyCounter ? "rest=0" : "");
    return knownWords(words);
}

} // namespace

std::vector<std::string> fixtureNames()
{
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(fixtureFolder()))
        names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
}

std::string fixtureText(const std::string& name)
{
    return readFile(fixtureFolder() / name);
}

Snapshot openFixture(const std::string& name)
{
    return importText(fixtureText(name), name);
}

Snapshot openPaste(std::string_view text)
{
    return importText(text, "paste");
}

std::string refusalOf(std::string_view text)
{
    return errorOf([&] { openPaste(text); });
}

std::string replaced(std::string text, std::string_view from, std::string_view to)
{
    if (!contains(text, from))
        throw std::logic_error(fmt::format("nothing to replace: {}", from));
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

std::string idsOf(const Snapshot& snapshot, NodeKind kind)
{
    std::vector<std::string> ids;
    for (const Node* node : snapshot.machine.nodesOf(kind))
        ids.push_back(node->id.text());
    return join(ids, " ");
}

const Node& nodeOf(const Snapshot& snapshot, const char* id)
{
    return snapshot.machine.node(NodeId(id));
}

std::string uplinkOf(const Snapshot& snapshot, const char* id)
{
    const Link* link = snapshot.machine.uplink(NodeId(id));
    if (!link)
        return "none";
    const auto spelt = [](const PcieMode& mode) { return mode == PcieMode() ? "?" : toString(mode); };
    return fmt::format("{} {}, port {}, device {}", link->a.text(), spelt(link->mode), spelt(link->maxA),
                       spelt(link->maxB));
}

std::string linksOf(const Snapshot& snapshot, LinkKind kind)
{
    std::vector<std::string> links;
    for (const Link& link : snapshot.machine.links()) {
        if (link.kind == kind)
            links.push_back(link.a.text() + "-" + link.b.text() + (link.count ? fmt::format(" x{}", *link.count) : ""));
    }
    return join(links, " ");
}

std::string resultsOf(const Snapshot& snapshot)
{
    std::string text;
    for (const Measurement& result : snapshot.measurements) {
        text += fmt::format("{}{} {}>{} ", nameOf(result.test), result.duplex ? " duplex" : "", result.from.text(),
                            result.to.text());
        if (result.rate)
            text += fmt::format("{:.5g}\n", result.rate->gbPerSecond());
        else
            text += result.latency ? fmt::format("{:.5g} ns\n", result.latency->count())
                                   : fmt::format("{}\n", nameOf(result.status));
    }
    return text;
}

std::string noticesOf(const Snapshot& snapshot, NoticeKind kind)
{
    std::string text;
    for (const Notice& notice : snapshot.notices) {
        if (notice.kind == kind)
            text += notice.text + "\n";
    }
    return text;
}

std::string fabricReadingsOf(const Snapshot& snapshot)
{
    if (!snapshot.network)
        return {};
    std::vector<std::string> lines;
    for (const DeviceReading& device : snapshot.network->devices) {
        lines.push_back(
            knownWords({"device", portInWords({.device = device.name, .lid = device.lid}),
                        labelledNumber("ports", device.portCount), device.everyCable ? "whole" : "partial"}));
    }
    for (const PortReading& reading : snapshot.network->ports)
        lines.push_back(portReadingInWords(reading));
    for (const FabricSweep& sweep : snapshot.network->sweeps) {
        lines.push_back(knownWords({"sweep", spellingOf(sweep.kind), sweep.whole ? "whole" : "partial",
                                    labelledNumber("checked", sweep.portsChecked),
                                    sweep.timeouts.empty() ? "" : "silent: " + join(sweep.timeouts, "; ")}));
    }
    return lines.empty() ? "" : join(lines, "\n") + '\n';
}

std::string digestOf(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    std::string text = factsInWords(machine.facts) + "\n";
    for (const Node& node : machine.nodes()) {
        text += fmt::format("{} {} {} {} {}{}", node.id.text(), node.model, node.place, node.numa.text(), node.cpus,
                            factsInWords(node.facts));
        for (const Port& port : node.ports)
            text += fmt::format(" port {} {} {}", port.number, port.state ? nameOf(*port.state) : "",
                                port.rate.value_or(Rate()).gigabits());
        text += "\n";
    }
    for (const Link& link : machine.links()) {
        text += fmt::format("{} {} {} {} {}{}\n", link.id.text(), toString(link.mode), toString(link.maxA),
                            toString(link.maxB), link.count.value_or(0), factsInWords(link.facts));
    }
    for (const PairFacts& pair : machine.pairs)
        text += fmt::format("{} {} {} {}\n", pair.a.text(), pair.b.text(), pair.pathClass, pair.peerAccess == true);
    return text + resultsOf(snapshot) + fabricReadingsOf(snapshot);
}

} // namespace lanemap::test
