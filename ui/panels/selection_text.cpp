// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/selection_text.h"

#include "hardware/expected_rate.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "report/wording.h"
#include "ui/base/strings.h"

#include <fmt/format.h>

namespace lanemap::ui {
namespace {

constexpr std::string_view clauseSeparator = "  ·  ";

std::string testDetail(const Machine& machine, const TestCase& test, const Measurement* result)
{
    std::vector<std::string> parts;
    if (result)
        parts.push_back(resultText(*result));
    if (test.test != TestKind::Latency && !test.roundTrip) {
        const auto expectation = expectedRate(machine, test);
        const std::string gigabits = expectation && isRdma(test.test)
            ? fmt::format(" ({} Gb/s)", formatFigure(expectation->typical.gigabits()))
            : "";
        if (!expectation)
            parts.emplace_back("too little is known of this route to expect a rate");
        else if (result && shareOf(*result) && result->expected == expectation->typical)
            parts.push_back(expectation->basis);
        else
            parts.push_back(fmt::format("expected {}{} in one direction: {}", toString(expectation->typical), gigabits,
                                        expectation->basis));
    }
    parts.push_back(shownRoute(machine, test).caveat);
    return joinPresent(parts, clauseSeparator);
}

/// Both groups' bus bandwidths, and the second as a share of the first.
std::string groupsDetail(const Snapshot& snapshot, const Plan& plan)
{
    const Measurement* first = findResult(snapshot, plan.front());
    const Measurement* second = findResult(snapshot, plan.back());
    if (!first || !second)
        return "the collective runs on one group, then on the other";
    std::string text
        = fmt::format("first group {}{}second group {}", resultText(*first), clauseSeparator, resultText(*second));
    if (first->rate && second->rate && first->rate->gbPerSecond() > 0)
        text = fmt::format("the second group has {} of the first's bus bandwidth{}{}",
                           formatShare(*second->rate / *first->rate), clauseSeparator, text);
    return text;
}

std::string nextStep(const Machine& machine, const std::vector<NodeId>& devices)
{
    const Node* last = machine.findNode(devices.back());
    if (devices.size() == 1)
        return "click a GPU, NUMA node or HCA for the route to it, or Ctrl+click several for all their pairs";
    if (last && last->kind == NodeKind::Hca && devices.size() < 4
        && machine.node(devices.front()).kind != NodeKind::Hca)
        return devices.size() == 2 ? "next, click the far HCA, or this one again for loopback"
                                   : "next, click the receiving GPU";
    return {};
}

std::pair<std::string, std::string> describeTests(const Session& session, const Selection& selection)
{
    const Machine& machine = session.machine();
    const std::vector<NodeId>& devices = selection.devices();
    const Plan& plan = selection.plan();
    const bool picking = selection.kind() == Selection::Kind::Devices;
    if (picking && devices.size() == 1) {
        const Node* node = machine.findNode(devices.front());
        return {node ? joinPresent({identifyNode(*node), node->model}, clauseSeparator) : "",
                selection.offers().empty() ? "" : nextStep(machine, devices)};
    }
    if (selection.test()) {
        TestCase named = *selection.test();
        named.sweep = named.sweep && !picking;
        const std::string next = picking && selection.isOrdered() ? nextStep(machine, devices) : "";
        return {capitalised(describe(machine, named)),
                joinPresent({next, testDetail(machine, named, selection.result())}, clauseSeparator)};
    }
    if (!plan.empty() && isCollective(plan.front().test) && !selection.keptGroup().empty()) {
        return {displayNames(machine, selection.keptGroup()) + "  against  " + displayNames(machine, devices),
                groupsDetail(session.snapshot(), plan)};
    }
    return {displayNames(machine, devices), plan.empty() ? "" : countOf(plan.size(), "test")};
}

} // namespace

SelectionText describeSelection(const Session& session, const Selection& selection)
{
    const Machine& machine = session.machine();
    std::string title;
    std::string detail;
    if (selection.kind() == Selection::Kind::Nothing && !selection.keptGroup().empty()) {
        title = "First group: " + displayNames(machine, selection.keptGroup());
        detail = "now select the second group: Ctrl+click its GPUs, or Shift+drag around them";
    } else if (selection.kind() == Selection::Kind::Nothing) {
        title = join(inventoryOf(machine), clauseSeparator);
        detail = machine.nodesOf(NodeKind::Gpu).empty() ? "click a device or a link for its facts"
            : session.whyNotMeasurable().isEmpty()
            ? "click a GPU, then another GPU, a NUMA node or an HCA, to test the route between them"
            : "click two devices to see the route between them";
    } else if (selection.kind() == Selection::Kind::Links) {
        const std::vector<LinkId>& links = selection.links();
        const Link* link = machine.findLink(links.front());
        title = link ? describeLink(machine, *link) : "";
        title += links.size() > 1 ? " and " + countOf(links.size() - 1, "other link") : "";
        if (const auto rate = link && links.size() == 1 ? nominalRate(machine, *link) : std::nullopt)
            detail = fmt::format("designed for {} in each direction", toString(*rate));
        if (machine.origin == MachineOrigin::Simulated)
            detail = joinPresent({detail,
                                  has(session.degradedLinks(), links.front()) ? "right-click to repair it"
                                                                              : "right-click to degrade it"},
                                 clauseSeparator);
    } else if (selection.kind() == Selection::Kind::Finding) {
        const Finding* finding = selection.finding();
        title = finding ? finding->summary : "";
        detail = finding ? suspectsText(machine, *finding) : "";
    } else {
        std::tie(title, detail) = describeTests(session, selection);
    }
    const QString why = selection.offers().empty() ? session.whyNotMeasurable() : selection.whyNotRunnable();
    if (!why.isEmpty() && (selection.kind() == Selection::Kind::Nothing || !selection.offers().empty()))
        detail = joinPresent({detail, why.toStdString()}, clauseSeparator);
    return {qs(title), sentence(detail)};
}

} // namespace lanemap::ui
