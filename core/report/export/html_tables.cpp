// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/html_tables.h"

#include "model/fact_keys.h"
#include "report/export/markup.h"
#include "report/export/pictures.h"
#include "report/plots/result_table.h"
#include "report/rate_summary.h"
#include "report/results.h"
#include "report/standings.h"
#include "report/structure.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string resultsMarkup(const Snapshot& snapshot)
{
    constexpr std::size_t mostRows = 1000;
    const std::vector<ResultRow> results = listResults(snapshot);
    std::vector<HtmlRow> rows;
    for (const ResultRow& row : results) {
        if (rows.size() < mostRows)
            rows.push_back({{row.title, row.from, row.to, row.figure, row.expected,
                             row.share ? formatShare(*row.share) : "", row.remark},
                            row.flagged});
    }
    return foldedAway(rows.size() < results.size()
                          ? fmt::format("The worst {} of {} results", rows.size(), results.size())
                          : "Every result, the worst first",
                      tableMarkup({"Test", "From", "To", "Result", "Expected", "Share", "Remarks"}, rows));
}

template <class Id> std::optional<Severity> flagOn(const std::unordered_map<Id, Severity>& alarms, const Id& id)
{
    const auto found = alarms.find(id);
    return found == alarms.end() ? std::nullopt : std::optional(found->second);
}

HtmlRow linkRow(const Snapshot& snapshot, const Link& link, const TellingRates& rates)
{
    const Machine& machine = snapshot.machine;
    const LinkEvidence& evidence = evidenceOf(snapshot, link.id);
    const auto telling = rates.of(link);
    const auto due = telling ? telling->due : evidence.designed;
    const Node& lower = machine.node(link.b);
    const bool addressed = link.kind == LinkKind::Pcie && lower.kind != NodeKind::HostBridge;
    return {{fmt::format("{} – {}", displayNames(machine, {link.a}), displayName(lower)),
             standingTitle(evidence.standing),
             joinPresent({linkLabel(link), shortfallText(link), link.inferred ? "(inferred)" : ""}, " "),
             telling ? (telling->atLeast ? "≥" : "") + toString(telling->rate) : "", due ? toString(*due) : "",
             telling ? testBehind(machine, *telling) : "",
             joinPresent({link.port ? toString(*link.port) : "", addressed && lower.pci ? toString(*lower.pci) : ""},
                         " – ")}};
}

} // namespace

std::string findingCard(const Machine& machine, const Finding& finding, const std::string& id,
                        const std::vector<std::string>& links)
{
    std::string markup
        = fmt::format("<article id=\"{}\" class=\"card {}\">\n<h3><span class=\"badge\">{}{}</span> {}</h3>\n", id,
                      isAlarm(finding) ? nameOf(finding.severity) : "note", upperCase(nameOf(finding.severity)),
                      finding.accepted ? ", accepted" : "", escapeMarkup(finding.summary));
    if (!links.empty())
        markup += "<p>" + join(links, " · ") + "</p>\n";
    std::vector<std::string> devices;
    for (const NodeId& device : finding.affects) {
        if (const Node* node = machine.findNode(device); node && isAlarm(finding))
            devices.push_back(identifyNode(*node));
    }
    markup += element("p", devices.empty() ? "" : "Affects: " + join(devices, "; "));
    markup += element("p", suspectsText(machine, finding));
    if (!finding.evidence.empty())
        markup += element("p", "Evidence", "label") + bulletList(finding.evidence);
    if (!finding.next.empty())
        markup += element("p", "Next steps", "label");
    for (const std::string& step : finding.next)
        markup += stepMarkup(step);
    std::vector<std::string> remarks{"Rule: " + finding.rule};
    for (const Source& source : finding.sources)
        remarks.push_back(lineText(source));
    return markup + element("p", joinPresent(remarks, " · "), "muted") + "</article>\n";
}

std::string uncheckedMarkup(const std::vector<Unchecked>& unchecked)
{
    std::string markup;
    for (const Unchecked& item : unchecked)
        markup += "<li>" + element("p", item.what) + stepMarkup(item.how) + "</li>\n";
    return markup.empty() ? "" : "<ul>\n" + markup + "</ul>\n";
}

std::string ratesMarkup(const Snapshot& snapshot)
{
    constexpr std::size_t mostInView = 6;
    const RateSummary summary = summariseRates(snapshot);
    std::vector<HtmlRow> rows;
    for (const RateLine& line : summary.lines)
        rows.push_back({{line.test, line.where, line.figure, line.against,
                         joinPresent({line.flagged ? upperCase(nameOf(*line.flagged)) : "", line.remark}, ", ")},
                        line.flagged});
    if (rows.empty())
        return {};
    std::string markup = element("p",
                                 fmt::format("{}GB/s is 10⁹ bytes a second in one direction.",
                                             summary.origin.empty() ? "" : "All of these are " + summary.origin + ". "),
                                 "muted")
        + tableMarkup({"Test", "Where", "Result", "Against expected", "Remarks"}, rows);
    std::string further;
    std::size_t shown = 0;
    for (const HeatmapKey& key : measuredHeatmaps(snapshot)) {
        // One cell says no more than the table does.
        if (const Heatmap map = buildHeatmap(snapshot, key); map.cells.size() > 1)
            (++shown <= mostInView ? markup : further) += "<figure>" + drawHeatmap(map, {}, false) + "</figure>\n";
    }
    for (const SweepPlot& plot : buildSweepPlots(snapshot))
        markup += "<figure>" + drawSweep(plot, {}) + "</figure>\n";
    return markup + foldedAway(countOf(shown - std::min(shown, mostInView), "further heatmap"), further)
        + resultsMarkup(snapshot);
}

std::string linksMarkup(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    const auto wanted = nodesOfInterest(machine);
    const AlarmMarks alarms = markAlarms(snapshot);
    const TellingRates rates(snapshot);
    std::vector<HtmlRow> main;
    std::vector<HtmlRow> others;
    std::vector<std::string> key;
    for (const Standing standing : standingsByTrust()) {
        const std::size_t before = main.size();
        for (const Link& link : machine.links()) {
            if (standingOf(snapshot, link.id) != standing)
                continue;
            const bool withinCpu = link.kind == LinkKind::Memory || machine.node(link.b).kind == NodeKind::HostBridge;
            const bool matters
                = isBlamed(standing) || isGpuInterconnect(link.kind) || (wanted.contains(link.b) && !withinCpu);
            (matters ? main : others).emplace_back(linkRow(snapshot, link, rates)).flagged
                = flagOn(alarms.links, link.id);
        }
        if (main.size() > before)
            key.push_back(
                fmt::format("{} {}: {}.", main.size() - before, standingTitle(standing), explainStanding(standing)));
    }
    const std::vector<std::string> headings{"Link",         "Standing",    "Runs as",      "Carried",
                                            "Should carry", "In the test", "PCI addresses"};
    return bulletList(key) + tableMarkup(headings, main)
        + foldedAway(countOf(others.size(), "link") + " within a CPU or to other devices",
                     tableMarkup(headings, others));
}

std::string devicesMarkup(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    const AlarmMarks alarms = markAlarms(snapshot);
    std::vector<HtmlRow> rows;
    std::size_t endpoints = 0;
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca, NodeKind::NvSwitch, NodeKind::PcieSwitch,
                                NodeKind::Package, NodeKind::Device}) {
        for (const Node* node : machine.nodesOf(kind)) {
            const auto text = [&](fact::Text key) { return node->facts.get(key).value_or(""); };
            const auto flagged = flagOn(alarms.nodes, node->id);
            if (!hasStanding(*node) && !flagged && text(fact::serial).empty())
                continue;
            endpoints += hasStanding(*node) ? 1U : 0U;
            const Link* up = machine.uplink(node->id);
            std::vector<std::string> ports;
            std::vector<std::string> identifiers{text(fact::uuid)};
            for (const Port& port : node->ports) {
                ports.push_back(portText(port));
                identifiers.push_back(port.guid);
            }
            const NodeId numa = nearestNuma(machine, node->id);
            rows.push_back(
                {{displayName(*node), hasStanding(*node) ? deviceStandingTitle(deviceStandingOf(snapshot, *node)) : "",
                  node->model, node->pci ? toString(*node->pci) : "",
                  up ? joinPresent({toString(up->mode), shortfallText(*up)}, " ") : "",
                  numa.empty() ? "" : displayNames(machine, {numa}), joinPresent(ports, ", "), text(fact::slot),
                  text(fact::serial), joinPresent(identifiers, ", "), text(fact::firmware)},
                 flagged});
        }
    }
    const std::string table = tableMarkup({"Device", "Standing", "Model", "PCI address", "PCIe link", "Memory", "Ports",
                                           "Slot", "Serial number", "UUID or GUID", "Firmware"},
                                          rows);
    return table
        + foldedAway("Path classes, as nvidia-smi topo -m has them",
                     endpoints > 1 ? drawPathMatrix(buildPathMatrix(machine), {}) : "");
}

} // namespace lanemap
