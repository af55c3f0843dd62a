// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/fleet/fleet_report.h"

#include "model/json_codec.h"
#include "model/standing.h"
#include "report/export/csv.h"
#include "report/network/network_wording.h"
#include "report/text/page.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace lanemap {
namespace {

void writeGroup(TextPage& page, const Fleet& fleet, const FleetGroup& group)
{
    page.heading(countOf(group.nodes.size(), "node"), group.hardware);
    std::vector<TextRow> rows;
    for (const GpuMetric metric : gpuMetrics) {
        std::vector<Rate> rates;
        for (const std::size_t index : group.nodes) {
            for (const DeviceSummary& gpu : fleet.nodes[index].gpus) {
                if (gpu.figure(metric))
                    rates.push_back(gpu.figure(metric)->rate);
            }
        }
        std::ranges::sort(rates);
        if (!rates.empty()) {
            rows.push_back({{metricTitle(metric)},
                            {toString(rates[rates.size() / 2]), Tone::Plain, true},
                            {"median; all "
                                 + formatRange(formatFigure(rates.front().gbPerSecond()),
                                               formatFigure(rates.back().gbPerSecond())),
                             Tone::Muted}});
        }
    }
    page.table(rows);
    std::map<std::string, std::vector<std::string>> notes;
    for (const std::size_t index : group.nodes) {
        for (const Finding& finding : fleet.nodes[index].findings) {
            if (finding.severity == Severity::Note)
                notes[finding.summary].push_back(fleet.nodes[index].name);
        }
    }
    for (const auto& [summary, names] : notes)
        page.paragraph({"  "}, {fmt::format("{}: {}", join(names, ", "), summary), Tone::Muted});
}

Json fleetNodeJson(const NodeSummary& node)
{
    Json json{{"name", node.name},
              {"state", nameOf(node.state)},
              {"verdict", nameOf(node.verdict)},
              {"headline", node.headline}};
    if (!node.file.empty())
        json["file"] = node.file;
    if (node.group) {
        json["origin"] = nameOf(node.origin);
        json["group"] = *node.group;
    }
    json["gpus"] = Json::array();
    for (const DeviceSummary& gpu : node.gpus) {
        Json& entry = json["gpus"].emplace_back(
            Json{{"id", gpu.id.text()}, {"model", gpu.model}, {"gb_per_s", Json::object()}});
        if (gpu.pci)
            entry["pci"] = toString(*gpu.pci);
        for (const GpuMetric metric : gpuMetrics) {
            if (const auto& figure = gpu.figure(metric))
                entry["gb_per_s"][std::string(nameOf(metric))] = figure->rate.gbPerSecond();
        }
    }
    json["findings"] = Json::array();
    for (const Finding& finding : node.findings)
        json["findings"].push_back(toJson(finding));
    return json;
}

const char* purposeInWords(RoundPurpose purpose)
{
    switch (purpose) {
    case RoundPurpose::Everyone:
        return "each node with a neighbour";
    case RoundPurpose::Suspects:
        return "each unproven adapter with a new partner";
    case RoundPurpose::Uplinks:
        return "across the uplinks";
    case RoundPurpose::Repeats:
        return "slow pairs again, alone on their cables";
    }
    return "";
}

void writeNetworkAlarms(TextPage& page, const Fleet& fleet)
{
    for (const Finding& finding : fleet.network->findings) {
        if (!isAlarm(finding))
            continue;
        const bool leads = &finding == &fleet.network->findings.front() && fleet.headline.starts_with(finding.summary);
        if (!leads)
            page.gap();
        writeFinding(page, finding, nullptr, !leads);
    }
}

void writeFleetNetwork(TextPage& page, const Fleet& fleet)
{
    const bool measuredOnImported = !fleet.rounds.empty() && fleet.network->origin == MachineOrigin::Imported;
    page.heading("Between the nodes",
                 measuredOnImported ? "measured; the fabric is imported" : std::string(nameOf(fleet.network->origin)));
    std::vector<TextRow> rows;
    for (const auto& [title, text] : fleetNetworkLines(fleet))
        rows.push_back({{title}, {text}});
    page.table(rows);
    for (const Finding& finding : fleet.network->findings) {
        if (!isAlarm(finding))
            page.paragraph({"  "}, {(finding.accepted ? "Accepted: " : "") + finding.summary, Tone::Muted});
    }
}

Json fleetNetworkJson(const Fleet& fleet)
{
    const Network& network = *fleet.network;
    Json json{{"origin", nameOf(network.origin)}, {"verdict", nameOf(network.verdict)}, {"headline", network.headline},
              {"rounds", Json::array()},          {"findings", Json::array()},          {"cables", Json::array()}};
    for (const RoundSummary& round : fleet.rounds)
        json["rounds"].push_back({{"purpose", nameOf(round.purpose)},
                                  {"batches", round.batches},
                                  {"pairs", round.pairs},
                                  {"tests", round.tests}});
    for (const Finding& finding : network.findings)
        json["findings"].push_back(toJson(finding));
    for (const Cable& cable : network.cables)
        json["cables"].push_back({{"id", cable.id.text()},
                                  {"a", endTitle(cable.a)},
                                  {"b", endTitle(cable.b)},
                                  {"standing", nameOf(cable.evidence.standing)}});
    return json;
}

} // namespace

std::vector<std::pair<std::string, std::string>> fleetNetworkLines(const Fleet& fleet)
{
    std::vector<std::pair<std::string, std::string>> lines;
    if (!fleet.network)
        return lines;
    for (const RoundSummary& round : fleet.rounds)
        lines.emplace_back(fmt::format("Round {}", round.number),
                           fmt::format("{}: {}, {}", purposeInWords(round.purpose), largeCountOf(round.pairs, "pair"),
                                       largeCountOf(round.tests, "test")));
    if (fleet.rounds.empty() && !fleet.network->measurements.empty())
        lines.emplace_back("Measured", largeCountOf(fleet.network->measurements.size(), "test"));
    const bool ofRack = std::ranges::count(fleet.network->cables, LinkKind::Network, &Cable::kind) == 0;
    for (const bool uplinks : {false, true}) {
        std::map<Standing, std::size_t, std::greater<>> counts;
        for (const Cable& cable : fleet.network->cables) {
            if (cable.a.isSwitch() == uplinks)
                ++counts[cable.evidence.standing];
        }
        std::vector<std::string> parts;
        for (const auto& [standing, count] : counts)
            parts.push_back(
                fmt::format("{} {}", withThousands(count),
                            standing == Standing::ReadsWell && count > 1 ? "read well" : standingTitle(standing)));
        if (!parts.empty())
            lines.emplace_back(uplinks ? "Uplinks" : ofRack ? "NVLinks" : "Host cables", join(parts, ", "));
    }
    return lines;
}

std::string fleetText(const Fleet& fleet, const TextStyle& style)
{
    TextPage page(style);
    const bool simulated = fleet.network && fleet.network->origin == MachineOrigin::Simulated;
    page.paragraph({upperCase(nameOf(fleet.verdict)) + (simulated ? " (simulated): " : ": "), toneOf(fleet.verdict)},
                   {fleet.headline, Tone::Strong});
    if (fleet.network)
        writeNetworkAlarms(page, fleet);
    page.gap();
    for (const NodeSummary& node : fleet.nodes) {
        if (node.verdict == Verdict::Ok && !style.verbose)
            break;
        page.paragraph({fmt::format("{:<8}{}  ", upperCase(nameOf(node.verdict)), node.name), toneOf(node.verdict)},
                       {node.headline});
        for (const Finding& finding : node.findings) {
            if (finding.severity != Severity::Note && !node.headline.starts_with(finding.summary))
                page.paragraph({std::string(10 + columnsOf(printable(node.name)), ' ')}, {finding.summary});
        }
    }
    if (fleet.network)
        writeFleetNetwork(page, fleet);
    for (const FleetGroup& group : fleet.groups)
        writeGroup(page, fleet, group);
    return page.text();
}

std::string fleetJson(const Fleet& fleet)
{
    Json json{{"format", "lanemap-fleet"},        {"version", 1},
              {"verdict", nameOf(fleet.verdict)}, {"headline", fleet.headline},
              {"groups", Json::array()},          {"nodes", Json::array()}};
    for (const FleetGroup& group : fleet.groups)
        json["groups"].push_back({{"hardware", group.hardware}, {"nodes", group.nodes.size()}});
    for (const NodeSummary& node : fleet.nodes)
        json["nodes"].push_back(fleetNodeJson(node));
    if (fleet.network)
        json["network"] = fleetNetworkJson(fleet);
    return dumpJson(json, 2) + '\n';
}

std::string fleetCsv(const Fleet& fleet)
{
    std::vector<std::string> headings{"node", "state", "origin", "verdict", "headline",
                                      "gpu",  "pci",   "serial", "flagged"};
    for (const GpuMetric metric : gpuMetrics)
        headings.push_back(fmt::format("{}_gb_per_s", nameOf(metric)));
    std::string text = csvRecord(headings);
    const std::vector<DeviceSummary> blank(1);
    for (const NodeSummary& node : fleet.nodes) {
        for (const DeviceSummary& gpu : node.gpus.empty() ? blank : node.gpus) {
            std::vector<std::string> fields{node.name,
                                            std::string(nameOf(node.state)),
                                            std::string(node.group ? nameOf(node.origin) : ""),
                                            std::string(nameOf(node.verdict)),
                                            node.headline,
                                            gpu.id.text(),
                                            gpu.pci ? toString(*gpu.pci) : "",
                                            gpu.serial,
                                            std::string(gpu.flagged ? nameOf(*gpu.flagged) : "")};
            for (const auto& figure : gpu.figures)
                fields.push_back(figure ? fmt::format("{:.3f}", figure->rate.gbPerSecond()) : "");
            text += csvRecord(fields);
        }
    }
    if (const auto& network = fleet.network) {
        std::vector<std::string> fields{"(network)", "checked", std::string(nameOf(network->origin)),
                                        std::string(nameOf(network->verdict)), network->headline};
        fields.resize(headings.size());
        text += csvRecord(fields);
    }
    return text;
}

} // namespace lanemap
