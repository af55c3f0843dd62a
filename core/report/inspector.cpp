// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/inspector.h"

#include "hardware/expected_rate.h"
#include "report/results.h"
#include "report/row_list.h"
#include "report/shown_route.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace lanemap {
namespace {

std::string rateText(std::optional<Rate> rate)
{
    return rate ? toString(*rate) : "";
}

const char* kindTitle(NodeKind kind)
{
    switch (kind) {
    case NodeKind::Package:
        return "CPU package";
    case NodeKind::Numa:
        return "NUMA node";
    case NodeKind::HostBridge:
        return "PCIe host bridge";
    case NodeKind::PcieSwitch:
        return "PCIe switch";
    case NodeKind::Gpu:
        return "GPU";
    case NodeKind::Hca:
        return "RDMA adapter";
    case NodeKind::NvSwitch:
        return "NVSwitch";
    case NodeKind::Device:
        return "PCIe device";
    }
    return "";
}

void addPortRows(RowList& rows, const Port& port)
{
    const std::string name = fmt::format("Port {}", port.number);
    rows.add(name,
             joinPresent({port.state == PortState::Active ? "active" : "", portText(port), port.physicalState,
                          port.width ? fmt::format("{}x", *port.width) : ""},
                         ", "),
             port.source);
    rows.add(name + " MTU", numberText(port.mtu), port.source);
    rows.add(name + " LID", numberText(port.lid), port.source);
    rows.add(name + " GUID", port.guid, port.source);
    rows.add(name + " interface", port.netdev, port.source);
    rows.addErrors(name + " errors", port.errors, port.source);
}

void addEventRows(RowList& rows, const Snapshot& snapshot, const std::function<bool(const TimelineEntry&)>& isAbout)
{
    for (const TimelineEntry& entry : timelineOf(snapshot)) {
        if (isAbout(entry))
            rows.add("Event", eventText(entry), entry.source);
    }
}

/// False if the verdict did not judge this result.
bool addJudgedRange(RowList& rows, const Snapshot& snapshot, const Measurement& result)
{
    const auto found = snapshot.judgements.find(result.id);
    if (found == snapshot.judgements.end())
        return false;
    const Judgement& judgement = found->second;
    rows.derive("Judged against",
                toString(judgement.reference) + (judgement.bySiblings ? ", as its siblings reach" : ", as expected"));
    rows.derive("Healthy range", judgement.least > Rate() ? toString(judgement.least) + " or more" : "");
    return true;
}

} // namespace

Inspection inspect(const Machine& machine)
{
    RowList rows(machineTitle(machine), {});
    rows.add("Name", machine.name);
    rows.add("Origin", std::string(nameOf(machine.origin)));
    rows.add("Captured", machine.captured);
    rows.add("Parts", join(inventoryOf(machine), ", "));
    for (const auto& [name, version] : machine.software)
        rows.add(labelOfKey(name), version);
    rows.addFacts(machine.facts);
    return rows.take();
}

Inspection inspect(const Machine& machine, const Node& node)
{
    RowList rows(displayName(node), node.source);
    rows.add("Kind", kindTitle(node.kind));
    rows.add("Certainty",
             node.placeholder    ? "stands for whatever is there"
                 : node.inferred ? "inferred, not seen"
                                 : "");
    rows.add("Model", node.model);
    rows.add("PCI address", node.pci ? toString(*node.pci) : "");
    rows.add("PCI id", node.pciId ? toString(*node.pciId) : "");
    rows.derive("Place", node.place);
    if (const NodeId numa = nearestNuma(machine, node.id); !numa.empty() && numa != node.id)
        rows.add("Nearest memory", displayNames(machine, {numa}), node.numa.empty() ? Source{"derived"} : node.source);
    rows.add("CPUs", node.cpus);
    for (const Link* link : machine.linksOf(node.id)) {
        const bool downward = link->a == node.id && machine.uplink(link->b) == link;
        if (!downward)
            rows.add("To " + displayNames(machine, {link->otherEnd(node.id)}),
                     joinPresent({linkLabel(*link), shortfallText(*link), link->inferred ? "(inferred)" : ""}, " "),
                     link->source);
    }
    for (const Port& port : node.ports)
        addPortRows(rows, port);
    rows.addErrors("Errors", node.errors, node.source);
    rows.addFacts(node.facts);
    return rows.take();
}

Inspection inspect(const Machine& machine, const Link& link)
{
    const std::string a = displayNames(machine, {link.a});
    const std::string b = displayNames(machine, {link.b});
    RowList rows(fmt::format("Link {} – {}", a, b), link.source);
    rows.add("Runs as", linkLabel(link));
    rows.add("Certainty", link.inferred ? "inferred, not seen" : "");
    rows.add("Generation", link.kind == LinkKind::Pcie ? "" : numberText(link.mode.generation));
    rows.add("Most at " + a, toString(link.maxA));
    rows.add("Most at " + b, toString(link.maxB));
    rows.add("Port", link.port ? toString(*link.port) : "");
    rows.add(link.kind == LinkKind::Pcie ? "Reported rate" : "Rate of one link", rateText(link.laneRate));
    rows.derive("Nominal rate, as designed", rateText(nominalRate(machine, link)));
    rows.addErrors("Errors", link.errors, link.source);
    rows.addFacts(link.facts);
    rows.add("Id", link.id.text(), {});
    return rows.take();
}

Inspection inspect(const Machine& machine, const Measurement& measurement)
{
    RowList rows(capitalised(describe(machine, measurement)), measurement.source);
    rows.add("Result", outcomeText(measurement));
    rows.add("Origin", std::string(nameOf(measurement.origin)));
    rows.derive("Expected", rateText(measurement.expected));
    if (const auto share = shareOf(measurement))
        rows.derive("Share of expected", formatShare(*share));
    if (const auto expectation = measurement.expected ? expectedRate(machine, measurement) : std::nullopt)
        rows.derive("Set by", expectation->basis);
    rows.add("Size", measurement.bytes ? toString(*measurement.bytes) : "");
    rows.add("Engine", std::string(nameOf(measurement.engine)));
    rows.add("Spread", measurement.spread ? fmt::format("{:.1f}%", *measurement.spread * 100) : "");
    rows.add("Contended", measurement.contended ? "other traffic may have shared the route" : "");
    rows.add("Participants", displayNames(machine, measurement.participants));
    rows.add("Run", measurement.run);
    for (const auto& [id, mode] : measurement.linksUnderLoad)
        rows.add("Under load: " + id.text(), toString(mode));
    for (const auto& [id, errors] : measurement.errorGrowth)
        rows.addErrors("New errors: " + id, errors, measurement.source);
    rows.addFacts(measurement.facts);
    return rows.take();
}

Inspection inspect(const Snapshot& snapshot, const Node& node)
{
    RowList rows({}, {});
    if (hasStanding(node)) {
        const Standing standing = deviceStandingOf(snapshot, node);
        rows.derive("Standing",
                    deviceStandingTitle(standing) + (isBlamed(standing) ? "" : ", as the least proven of its links"));
    }
    addEventRows(rows, snapshot, [&](const TimelineEntry& entry) { return entry.node == node.id; });
    return rows.takeInto(inspect(snapshot.machine, node), 0);
}

Inspection inspect(const Snapshot& snapshot, const Link& link)
{
    const Machine& machine = snapshot.machine;
    const LinkEvidence& evidence = evidenceOf(snapshot, link.id);
    RowList rows({}, {"derived"});
    rows.add("Standing", fmt::format("{}: {}", standingTitle(evidence.standing), explainStanding(evidence.standing)));
    rows.add("Named by", join(evidence.blamedBy, ", "));
    rows.add("Should carry", rateText(evidence.designed));
    if (const auto telling = TellingRates(snapshot).of(link); telling && telling->measurement) {
        rows.add("Carried", describe(machine, *telling), telling->measurement->source);
        addJudgedRange(rows, snapshot, *telling->measurement);
    }
    for (const auto& [carried, to] : {std::tie(evidence.forward, link.b), std::tie(evidence.backward, link.a)}) {
        if (const Measurement* result = carried ? snapshot.findMeasurement(carried->measurement) : nullptr)
            rows.add("Fastest toward " + displayNames(machine, {to}),
                     fmt::format("{}: {}", toString(carried->rate), describe(machine, *result)), result->source);
    }
    addEventRows(rows, snapshot, [&](const TimelineEntry& entry) { return entry.link == link.id; });
    return rows.takeInto(inspect(machine, link), 0);
}

Inspection inspect(const Snapshot& snapshot, const Measurement& measurement)
{
    RowList rows({}, {"derived"});
    const MeasurementFlags flags = flagMeasurements(snapshot);
    if (const auto flag = flags.find(measurement.id); flag != flags.end())
        rows.add("Verdict", fmt::format("a {} rests on it", nameOf(flag->second)));
    addJudgedRange(rows, snapshot, measurement);
    return rows.takeInto(inspect(snapshot.machine, measurement), 1);
}

Inspection inspectRoute(const Snapshot& snapshot, const TestCase& test, const Measurement* result)
{
    const Machine& machine = snapshot.machine;
    const ShownRoute shown = shownRoute(machine, test);
    const std::optional<Expectation> expectation = expectedRate(machine, test);
    RowList rows("Route", {"derived"});
    rows.add("Assumed", shown.caveat);
    if (expectation) {
        rows.add("Expected", toString(expectation->typical));
        rows.add("Set by", expectation->basis);
    }
    if (!(result && addJudgedRange(rows, snapshot, *result)) && expectation)
        rows.add(
            "Usual range",
            formatRange(formatFigure(expectation->low.gbPerSecond()), formatFigure(expectation->high.gbPerSecond()))
                + " GB/s");
    std::vector<HopRate> hops = expectation ? expectation->hops : std::vector<HopRate>();
    if (hops.empty() && shown.assumedAt.empty()) {
        for (const Hop& hop : routeOf(machine, test).hops)
            hops.push_back({hop});
    }
    for (const HopRate& rate : hops) {
        const Link& link = *rate.hop.link;
        rows.add(displayNames(machine, {rate.hop.from()}) + " → " + displayNames(machine, {rate.hop.to()}),
                 joinPresent({rateText(rate.usable), rate.arithmetic.empty() ? linkLabel(link) : rate.arithmetic,
                              expectation && link.id == expectation->narrowest ? "narrowest" : "",
                              standingTitle(standingOf(snapshot, link.id))},
                             " · "),
                 link.source);
    }
    return rows.take();
}

} // namespace lanemap
