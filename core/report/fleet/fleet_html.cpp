// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/network.h"
#include "report/export/markup.h"
#include "report/export/svg_writer.h"
#include "report/fleet/fleet_report.h"
#include "report/palette.h"
#include "report/plots/heatmap.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string fleetCellMarkup(const FleetCell& cell, std::size_t row)
{
    std::string style;
    if (cell.share) {
        const Rgb fill = heatColour(*cell.share / shareScaleTop);
        style = fmt::format(" style=\"background:{};color:{}\"", toString(fill), toString(textColourOn(fill)));
    }
    return fmt::format("<td class=\"heat\"{}><a href=\"#node{}\" title=\"{}\">{}{}</a></td>", style, row,
                       escapeMarkup(cell.description), cell.flagged ? "▲ " : "", cell.text);
}

std::string fleetHeatmapMarkup(const Fleet& fleet, const FleetGroup& group, GpuMetric metric)
{
    std::string markup = "<div class=\"wide\"><table>\n<tr><th>Node</th>";
    for (const std::string& column : group.columns)
        markup += element("th", column, "heat");
    markup += "</tr>\n";
    for (const std::size_t row : group.nodes) {
        const NodeSummary& node = fleet.nodes[row];
        markup += fmt::format("<tr class=\"{}\"><td><a href=\"#node{}\">{}</a></td>", nameOf(node.verdict), row,
                              escapeMarkup(node.name));
        for (std::size_t column = 0; column < group.columns.size(); ++column)
            markup += fleetCellMarkup(fleetCell(fleet, metric, row, column), row);
        markup += "</tr>\n";
    }
    return markup + "</table></div>\n";
}

/// A node that is well stays out of sight until a click names it.
std::string fleetNodeMarkup(const NodeSummary& node, std::size_t row)
{
    std::string markup = fmt::format(
        "<article id=\"node{0}\" class=\"card node {1}\">\n<h3><span class=\"badge\">{2}</span> {3}</h3>\n", row,
        nameOf(node.verdict), upperCase(nameOf(node.verdict)), escapeMarkup(node.name));
    markup += element("p", node.headline);
    for (const Finding& finding : node.findings) {
        markup += element("p", node.headline.starts_with(finding.summary) ? "" : finding.summary)
            + bulletList(finding.evidence);
        for (const std::string& step : finding.next)
            markup += stepMarkup(step);
    }
    std::vector<HtmlRow> rows;
    for (const DeviceSummary& gpu : node.gpus) {
        HtmlRow& line = rows.emplace_back(
            HtmlRow{{upperCase(gpu.id.text()), gpu.pci ? toString(*gpu.pci) : "", gpu.serial}, gpu.flagged});
        for (const auto& figure : gpu.figures)
            line.cells.push_back(figure ? toString(figure->rate) : "");
    }
    std::vector<std::string> headings{"GPU", "PCI address", "Serial number"};
    std::ranges::transform(gpuMetrics, std::back_inserter(headings), metricTitle);
    markup += tableMarkup(headings, rows);
    return markup
        + element("p",
                  joinPresent({node.group ? std::string(nameOf(node.origin)) : "", node.captured, node.file}, " · "),
                  "muted")
        + "</article>\n";
}

std::string fleetNetworkMarkup(const Fleet& fleet)
{
    std::string markup = element("h2", fmt::format("Between the nodes ({})", nameOf(fleet.network->origin)));
    for (const Finding& finding : fleet.network->findings) {
        markup += fmt::format("<article class=\"card {}\">\n", isAlarm(finding) ? nameOf(finding.severity) : "note")
            + element("p", (finding.accepted ? "Accepted: " : "") + finding.summary) + bulletList(finding.evidence);
        for (const std::string& step : finding.next)
            markup += stepMarkup(step);
        markup += "</article>\n";
    }
    std::vector<std::string> items;
    for (const auto& [title, text] : fleetNetworkLines(fleet))
        items.push_back(fmt::format("{} – {}", title, text));
    return markup + bulletList(items);
}

} // namespace

std::string fleetHtml(const Fleet& fleet)
{
    std::string body = element("h1", "Fleet of " + countOf(fleet.nodes.size(), "node"))
        + verdictMarkup(fleet.verdict, fleet.headline);
    if (fleet.network)
        body += fleetNetworkMarkup(fleet);
    const std::vector<GpuMetric> metrics = measuredMetrics(fleet);
    for (const FleetGroup& group : fleet.groups) {
        body += element("h2", fmt::format("{}: {}", countOf(group.nodes.size(), "node"), group.hardware));
        for (const GpuMetric metric : metrics.empty() ? std::vector{GpuMetric::HostToDevice} : metrics) {
            body += fmt::format(
                "<details{}>{}{}</details>\n", metrics.empty() || metric == metrics.front() ? " open=\"open\"" : "",
                element("summary", metricTitle(metric) + " in GB/s, coloured by its share of the twins' median"),
                fleetHeatmapMarkup(fleet, group, metric));
        }
    }
    for (std::size_t row = 0; row < fleet.nodes.size(); ++row)
        body += fleetNodeMarkup(fleet.nodes[row], row);
    return htmlPage(fmt::format("{}: fleet", upperCase(nameOf(fleet.verdict))), body);
}

} // namespace lanemap
