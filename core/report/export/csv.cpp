// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/csv.h"

#include "report/export/export.h"
#include "report/results.h"
#include "report/standings.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

std::string csvField(const std::string& field)
{
    std::string text = printable(field);
    const std::string_view core = trim(text);
    if (core.find_first_of("=+-@") == 0 && !(core.starts_with('-') && parseDouble(core)))
        text.insert(0, 1, '\'');
    // Some spreadsheets split at semicolons.
    if (text.find_first_of(",\";") == std::string::npos)
        return text;
    std::string quoted = "\"";
    for (const char byte : text)
        quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
}

std::string csvFigure(std::optional<double> value)
{
    return value ? fmt::format("{:.6g}", *value) : "";
}

std::string csvRate(std::optional<Rate> rate)
{
    return rate ? csvFigure(rate->gbPerSecond()) : "";
}

template <class T> std::string csvValue(const std::optional<T>& value)
{
    return value ? fmt::format("{}", *value) : "";
}

std::string csvIds(const std::vector<NodeId>& ids)
{
    std::vector<std::string> texts;
    for (const NodeId& id : ids)
        texts.push_back(id.text());
    return join(texts, " ");
}

/// "link_downed=3 symbol_error=12", "none", or nothing if they were not read.
std::string csvCounters(const CableEnd& end)
{
    std::vector<std::string> counts;
    for (const auto& [name, count] : end.errors) {
        if (count > 0)
            counts.push_back(fmt::format("{}={}", name, count));
    }
    return counts.empty() && end.countersRead ? "none" : join(counts, " ");
}

std::vector<std::string> linkHeadings()
{
    return {"id",
            "kind",
            "a",
            "b",
            "b_model",
            "b_pci",
            "generation",
            "width",
            "a_max_generation",
            "a_max_width",
            "b_max_generation",
            "b_max_width",
            "count",
            "inferred",
            "origin",
            "source"};
}

std::vector<std::string> linkFields(const Machine& machine, const Link& link)
{
    const Node& device = machine.node(link.b);
    return {link.id.text(),
            std::string(nameOf(link.kind)),
            link.a.text(),
            link.b.text(),
            device.model,
            device.pci ? toString(*device.pci) : "",
            csvValue(link.mode.generation),
            csvValue(link.mode.width),
            csvValue(link.maxA.generation),
            csvValue(link.maxA.width),
            csvValue(link.maxB.generation),
            csvValue(link.maxB.width),
            csvValue(link.count),
            fmt::to_string(link.inferred),
            std::string(nameOf(machine.origin)),
            toString(link.source)};
}

template <class CellText>
std::string matrixCsv(const std::string& corner, const std::vector<HeatmapHeading>& rows,
                      const std::vector<HeatmapHeading>& columns, CellText cellText)
{
    std::vector<std::string> fields{corner};
    for (const HeatmapHeading& column : columns)
        fields.push_back(column.label);
    std::string text = csvRecord(fields);
    for (std::size_t row = 0; row < rows.size(); ++row) {
        fields = {rows[row].label};
        for (std::size_t column = 0; column < columns.size(); ++column)
            fields.push_back(cellText(row, column));
        text += csvRecord(fields);
    }
    return text;
}

} // namespace

std::string csvRecord(const std::vector<std::string>& fields)
{
    std::vector<std::string> written;
    for (const std::string& field : fields)
        written.push_back(csvField(field));
    return join(written, ",") + '\n';
}

std::string measurementsCsv(const Snapshot& snapshot)
{
    std::string text = csvRecord({"test",        "from",   "to",     "via",          "gb_per_s",  "expected_gb_per_s",
                                  "latency_ns",  "status", "reason", "origin",       "finding",   "engine",
                                  "duplex",      "bytes",  "load",   "participants", "driver",    "pinned",
                                  "peer_access", "sweep",  "spread", "contended",    "from_host", "to_host",
                                  "run",         "source", "id",     "machine"});
    const MeasurementFlags flags = flagMeasurements(snapshot);
    const auto addRow = [&](const Measurement& result, const std::string& machine) {
        const auto flag = flags.find(result.id);
        text += csvRecord({std::string(nameOf(result.test)),
                           result.from.text(),
                           result.to.text(),
                           csvIds(result.via),
                           csvRate(result.rate),
                           csvRate(result.expected),
                           result.latency ? csvFigure(result.latency->count()) : "",
                           std::string(nameOf(result.status)),
                           result.reason,
                           std::string(nameOf(result.origin)),
                           flag == flags.end() ? "" : std::string(nameOf(flag->second)),
                           std::string(nameOf(result.engine)),
                           fmt::to_string(result.duplex),
                           result.bytes ? std::to_string(result.bytes->count) : "",
                           std::string(nameOf(result.load)),
                           csvIds(result.participants),
                           result.driver.text(),
                           csvValue(result.pinned),
                           csvValue(result.peerAccess),
                           fmt::to_string(result.sweep),
                           csvFigure(result.spread),
                           fmt::to_string(result.contended),
                           endsOf(result).from.host,
                           endsOf(result).to.host,
                           result.run,
                           toString(result.source),
                           result.id.text(),
                           machine});
    };
    for (const Measurement& result : snapshot.measurements)
        addRow(result, snapshot.machine.name);
    if (snapshot.network) {
        for (const Measurement& result : snapshot.network->measurements)
            addRow(result, {});
    }
    return text;
}

std::string cablesCsv(const NetworkOutline& outline)
{
    std::vector<std::string> fields{"id", "kind"};
    for (const char* end : {"a_", "b_"}) {
        for (const char* field : {"name", "machine", "port", "guid", "lid", "errors"})
            fields.push_back(std::string(end) + field);
    }
    fields.insert(fields.end(),
                  {"width", "speed", "count", "state", "standing", "carried_gb_per_s", "expected_gb_per_s", "blamed_by",
                   "inferred", "origin", "source"});
    std::string text = csvRecord(fields);
    for (const Cable& cable : outline.network().cables) {
        fields = {cable.id.text(), std::string(nameOf(cable.kind))};
        for (const CableEnd* end : {&cable.a, &cable.b})
            fields.insert(fields.end(),
                          {end->name, end->machine, csvValue(end->port), toString(end->guid), csvValue(end->lid),
                           csvCounters(*end)});
        const LinkEvidence& evidence = cable.evidence;
        fields.insert(fields.end(),
                      {csvValue(cable.mode.width), cable.mode.speed ? std::string(nameOf(*cable.mode.speed)) : "",
                       csvValue(cable.count), cable.state ? std::string(nameOf(*cable.state)) : "",
                       std::string(nameOf(evidence.standing)), evidence.telling ? csvRate(evidence.telling->rate) : "",
                       csvRate(evidence.telling ? evidence.telling->expected : evidence.designed),
                       join(evidence.blamedBy, " "), fmt::to_string(cable.inferred),
                       std::string(nameOf(outline.network().origin)), toString(cable.source)});
        text += csvRecord(fields);
    }
    return text;
}

std::string linksCsv(const Machine& machine)
{
    std::string text = csvRecord(linkHeadings());
    for (const Link& link : machine.links())
        text += csvRecord(linkFields(machine, link));
    return text;
}

std::string linksCsv(const Snapshot& snapshot)
{
    std::vector<std::string> fields = linkHeadings();
    fields.insert(fields.end(), {"standing", "carried_gb_per_s", "expected_gb_per_s"});
    std::string text = csvRecord(fields);
    const TellingRates rates(snapshot);
    for (const Link& link : snapshot.machine.links()) {
        const LinkEvidence& evidence = evidenceOf(snapshot, link.id);
        const auto telling = rates.of(link);
        fields = linkFields(snapshot.machine, link);
        fields.insert(fields.end(),
                      {std::string(nameOf(evidence.standing)), telling ? csvRate(telling->rate) : "",
                       csvRate(telling ? telling->due : evidence.designed)});
        text += csvRecord(fields);
    }
    return text;
}

std::string heatmapCsv(const Heatmap& heatmap, bool asShare)
{
    const std::string corner = fmt::format("{} in {}{}", heatmap.title, asShare ? "shares of expected" : heatmap.unit,
                                           heatmap.origin.empty() ? "" : " (" + heatmap.origin + ")");
    return matrixCsv(corner, heatmap.rows, heatmap.columns, [&](std::size_t row, std::size_t column) {
        const HeatmapCell& cell = heatmap.at(row, column);
        if (cell.state != CellState::Measured)
            return cell.text;
        const std::string figure = csvFigure(asShare ? cell.share : cell.value);
        return cell.predicted && !figure.empty() ? '~' + figure : figure;
    });
}

std::string pathMatrixCsv(const PathMatrix& matrix)
{
    return matrixCsv(matrix.origin.empty() ? "Path classes" : fmt::format("Path classes ({})", matrix.origin),
                     matrix.devices, matrix.devices,
                     [&](std::size_t row, std::size_t column) { return matrix.textAt(row, column); });
}

std::string sweepCsv(const SweepPlot& plot)
{
    std::string text
        = csvRecord({"curve", "bytes", plot.timed ? "latency_us" : "gb_per_s", "expected_gb_per_s", "cliff"});
    for (const SweepCurve& curve : plot.curves) {
        for (const SweepPoint& point : curve.points)
            text += csvRecord({curve.label, std::to_string(point.bytes.count), csvFigure(point.value),
                               csvFigure(curve.ceiling), fmt::to_string(point.cliff)});
    }
    return text;
}

} // namespace lanemap
