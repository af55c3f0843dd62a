// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/expected_rate.h"
#include "model/error.h"
#include "model/standing.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// A CPU stands for its first NUMA node.
const Node& dataEnd(const Machine& machine, const NodeId& id)
{
    const Node& node = machine.node(id);
    if (node.kind == NodeKind::Package) {
        for (const Node* child : machine.children(id)) {
            if (child->kind == NodeKind::Numa)
                return *child;
        }
    } else if (node.kind != NodeKind::Gpu && node.kind != NodeKind::Numa && node.kind != NodeKind::Hca) {
        throw Error(fmt::format("no data starts or ends at {}; name a GPU, a NUMA node, a CPU or an HCA",
                                printable(displayName(node))));
    }
    return node;
}

TextRow hopRow(const Snapshot& snapshot, const Hop& hop, const std::optional<Expectation>& expectation)
{
    const Machine& machine = snapshot.machine;
    const Link& link = *hop.link;
    const bool rootComplex = link.kind == LinkKind::Pcie && machine.node(link.b).kind == NodeKind::HostBridge;
    std::string arithmetic = rootComplex ? "root complex" : linkLabel(link);
    std::string usable;
    if (expectation) {
        if (const auto rate = std::ranges::find(expectation->hops, hop, &HopRate::hop);
            rate != expectation->hops.end()) {
            arithmetic = rate->arithmetic.empty() ? arithmetic : rate->arithmetic;
            usable = rate->usable ? toString(*rate->usable) : "";
        }
    }
    const bool narrowest = expectation && expectation->narrowest == link.id;
    const Tone tone = narrowest ? Tone::Strong : Tone::Plain;
    return {
        {fmt::format("{} → {}", displayNames(machine, {hop.from()}), displayNames(machine, {hop.to()})), tone},
        {arithmetic, tone},
        {usable, tone, true},
        {joinPresent({standingTitle(standingOf(snapshot, link.id)), narrowest ? "narrowest" : "",
                      link.inferred ? "inferred" : "", shortfallText(link).empty() ? "" : "now at " + linkLabel(link)},
                     ", "),
         tone}};
}

void writeExpectation(TextPage& page, const TestCase& test, const std::optional<Expectation>& expectation)
{
    page.gap();
    if (!expectation) {
        page.paragraph({"Expected: ", Tone::Strong}, {"unknown, because too little is known of this route's links."});
        return;
    }
    const std::string gigabits
        = isRdma(test.test) ? fmt::format(" ({} Gb/s)", formatFigure(expectation->typical.gigabits())) : "";
    page.paragraph(
        {"Expected: ", Tone::Strong},
        {fmt::format(
            "{}{} in one direction; healthy machines give {} GB/s.", toString(expectation->typical), gigabits,
            formatRange(formatFigure(expectation->low.gbPerSecond()), formatFigure(expectation->high.gbPerSecond())))});
    if (!expectation->basis.empty())
        page.paragraph({"Basis:    ", Tone::Strong}, {expectation->basis});
}

} // namespace

TestCase testBetween(const Machine& machine, const NodeId& from, const NodeId& to)
{
    const Node& sender = dataEnd(machine, from);
    const Node& receiver = dataEnd(machine, to);
    TestCase test{.from = sender.id, .to = receiver.id};
    if (sender.kind == NodeKind::Hca || receiver.kind == NodeKind::Hca) {
        test.test = TestKind::RdmaWrite;
        test.engine = CopyEngine::Verbs;
        test.via = {sender.kind == NodeKind::Hca ? sender.id : receiver.id,
                    receiver.kind == NodeKind::Hca ? receiver.id : sender.id};
        // An HCA holds no data: its end of the test is the memory nearest to it.
        if (sender.kind == NodeKind::Hca)
            test.from = nearestNuma(machine, sender.id);
        if (receiver.kind == NodeKind::Hca)
            test.to = nearestNuma(machine, receiver.id);
    } else if (sender.kind == NodeKind::Gpu && receiver.kind == NodeKind::Gpu) {
        test.test = sender.id == receiver.id ? TestKind::Local : TestKind::PeerToPeer;
    } else if (sender.kind == NodeKind::Gpu || receiver.kind == NodeKind::Gpu) {
        test.test = sender.kind == NodeKind::Gpu ? TestKind::DeviceToHost : TestKind::HostToDevice;
    } else {
        test.test = TestKind::Memory;
        test.engine = CopyEngine::Cpu;
    }
    return test;
}

std::string pathText(const Snapshot& snapshot, const TestCase& test, const TextStyle& style)
{
    const Machine& machine = snapshot.machine;
    TextPage page(style);
    page.heading(capitalised(describe(machine, test)),
                 machine.origin == MachineOrigin::Live ? "" : std::string(nameOf(machine.origin)));
    const Route route = routeOf(machine, test);
    const auto expectation = expectedRate(machine, test);
    const ShownRoute shown = shownRoute(machine, test);
    std::vector<TextRow> rows;
    for (const Hop& hop : shown.assumedAt.empty() ? route.hops : std::vector<Hop>())
        rows.push_back(hopRow(snapshot, hop, expectation));
    page.table(rows);
    if (!shown.caveat.empty())
        page.paragraph({"  "}, {shown.caveat});
    else if (!route.complete)
        page.line({{route.hops.empty() ? "  The route is not known." : "  The rest of the route is not known."}});
    else if (route.hops.empty())
        page.line({{"  The data crosses no link."}});
    writeExpectation(page, test, expectation);
    if (test.test == TestKind::PeerToPeer) {
        const PathDistance distance = pathDistance(machine, test.from, test.to);
        page.paragraph({"Class:    ", Tone::Strong},
                       {fmt::format("{}, {}", toString(distance), explainPathClass(distance.pathClass))});
    }
    for (const Measurement& result : snapshot.measurements) {
        if (result.test != test.test || result.from != test.from || result.to != test.to || result.via != test.via
            || result.sweep)
            continue;
        const auto share = shareOf(result);
        page.paragraph({"Result:   ", Tone::Strong},
                       {joinPresent({outcomeText(result), share ? formatShare(*share) + " of expected" : "",
                                     join(caveatsOf(result), ", "),
                                     cellKey(result) == cellKey(test) ? "" : describe(machine, result)},
                                    ", ")});
    }
    return page.text();
}

} // namespace lanemap
