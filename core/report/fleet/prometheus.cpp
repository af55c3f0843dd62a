// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/fleet/prometheus.h"
#include "model/cluster.h"
#include "model/network.h"
#include "model/watch_summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

/// Prometheus refuses a file in which a series repeats, or a family is split up.
class Gauges {
public:
    void set(const char* name, const char* help, const Labels& labels, double value)
    {
        std::vector<std::string> parts;
        for (const auto& [label, text] : labels) {
            std::string escaped;
            for (const char character : printable(text))
                escaped
                    += character == '"' || character == '\\' ? std::string{'\\', character} : std::string(1, character);
            if (!text.empty())
                parts.push_back(fmt::format("{}=\"{}\"", label, escaped));
        }
        m_families[{name, help}][parts.empty() ? "" : '{' + join(parts, ",") + '}'] = value;
    }

    void setVerdict(Labels labels, Verdict verdict, const std::vector<Finding>& findings)
    {
        set("verdict", "0 ok, 1 warning, 2 fault, 3 unknown", labels, static_cast<int>(verdict));
        std::map<std::pair<std::string, std::string>, int> counts;
        for (const Finding& finding : findings)
            ++counts[{finding.rule, finding.accepted ? "accepted" : std::string(nameOf(finding.severity))}];
        labels.insert(labels.end(), {{"rule", ""}, {"severity", ""}});
        for (const auto& [kind, count] : counts) {
            std::tie(labels.end()[-2].second, labels.back().second) = kind;
            set("findings", "Findings, by rule and severity", labels, count);
        }
    }

    std::string text() const
    {
        std::string text;
        for (const auto& [family, series] : m_families) {
            text += fmt::format("# HELP lanemap_{0} {1}\n# TYPE lanemap_{0} gauge\n", family.first, family.second);
            for (const auto& [labels, value] : series)
                text += fmt::format("lanemap_{}{} {}\n", family.first, labels, value);
        }
        return text;
    }

private:
    std::map<std::pair<std::string, std::string>, std::map<std::string, double>> m_families;
};

void setLinkGauges(Gauges& gauges, const Machine& machine, const Link& link)
{
    if (machine.node(link.b).kind == NodeKind::Device)
        return;
    const Labels labels{{"link", link.id.text()}};
    if (link.kind == LinkKind::Pcie && link.mode.width)
        gauges.set("pcie_width", "Lanes that are up", labels, *link.mode.width);
    if (link.kind == LinkKind::Pcie && link.mode.generation)
        gauges.set("pcie_generation", "As read; an idle GPU's is low", labels, *link.mode.generation);
    if (link.count)
        gauges.set("links_up", "Parallel NVLinks, xGMI or socket links", labels, *link.count);
    for (const auto& [name, count] : link.errors)
        gauges.set("errors", "Errors counted since the boot", {{"place", link.id.text()}, {"counter", name}},
                   static_cast<double>(count));
}

/// Only a blamed cable has a series of its own, since a fabric has tens of thousands.
void setCableGauges(Gauges& gauges, const Network& network)
{
    std::map<Standing, int> counts;
    for (const Cable& cable : network.cables) {
        ++counts[cable.evidence.standing];
        for (const std::string& rule : cable.evidence.blamedBy)
            gauges.set("cable_blamed", "1 for each cable that a warning or fault names",
                       {{"cable", cable.id.text()}, {"a", endTitle(cable.a)}, {"b", endTitle(cable.b)}, {"rule", rule}},
                       1);
    }
    for (const Standing standing : valuesOf<Standing>())
        gauges.set("cables", "Cables between machines, by standing", {{"standing", std::string(nameOf(standing))}},
                   counts[standing]);
}

void setRateGauges(Gauges& gauges, const Measurement& result)
{
    const bool plain = result.load == Load::Alone && !result.sweep && !result.duplex && result.pinned != false
        && result.peerAccess != false && !result.contended
        && (result.driver.empty() || result.driver == result.from || result.test != TestKind::PeerToPeer);
    if (!result.rate || !plain)
        return;
    const auto listOf = [](const std::vector<NodeId>& ids) {
        std::vector<std::string> texts;
        std::ranges::transform(ids, std::back_inserter(texts), &NodeId::text);
        return join(texts, ",");
    };
    const Labels labels{{"test", std::string(nameOf(result.test))},
                        {"engine", std::string(nameOf(result.engine))},
                        {"from", result.from.text()},
                        {"to", result.to.text()},
                        {"via", listOf(result.via)},
                        {"gpus", listOf(result.participants)},
                        {"peer", result.fromHost + result.toHost},
                        {"origin", std::string(nameOf(result.origin))}};
    gauges.set("rate_bytes_per_second", "In one direction", labels, result.rate->bytesPerSecond());
    if (result.expected)
        gauges.set("expected_bytes_per_second", "What a healthy machine of this design gives", labels,
                   result.expected->bytesPerSecond());
}

void setTrafficGauges(Gauges& gauges, const WatchSummary& summary)
{
    gauges.set("watch_seconds", "How long the traffic was watched", {}, summary.length.count());
    for (const WatchedTraffic& watched : summary.traffic) {
        const LinkTraffic& mean = watched.mean;
        const Labels labels{{"link", mean.link.text()},
                            {"from", mean.from.text()},
                            {"to", mean.to.text()},
                            {"origin", std::string(nameOf(mean.origin))},
                            {"sampled", mean.sampled ? "true" : ""}};
        gauges.set("traffic_bytes_per_second", "The mean over the watch", labels, mean.rate.bytesPerSecond());
        gauges.set("traffic_peak_bytes_per_second", "The highest of one interval", labels,
                   watched.peak.bytesPerSecond());
        if (mean.capacity)
            gauges.set("traffic_capacity_bytes_per_second", "What a copy would reach over the link as it ran", labels,
                       mean.capacity->bytesPerSecond());
    }
}

} // namespace

std::string prometheusText(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    Gauges gauges;
    gauges.setVerdict({}, snapshot.verdict, allFindings(snapshot));
    if (snapshot.network)
        setCableGauges(gauges, *snapshot.network);
    gauges.set("info", "Always 1", {{"origin", std::string(nameOf(machine.origin))}}, 1);
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca})
        gauges.set("devices", "Devices found", {{"kind", std::string(nameOf(kind))}},
                   static_cast<double>(machine.nodesOf(kind).size()));
    for (const Link& link : machine.links())
        setLinkGauges(gauges, machine, link);
    for (const Node* hca : machine.nodesOf(NodeKind::Hca)) {
        for (const Port& port : hca->ports) {
            if (port.state)
                gauges.set("port_active", "1 if the port is active",
                           {{"hca", hca->id.text()}, {"port", std::to_string(port.number)}},
                           port.state == PortState::Active ? 1 : 0);
        }
    }
    for (const Measurement& result : snapshot.measurements)
        setRateGauges(gauges, result);
    if (snapshot.watched)
        setTrafficGauges(gauges, *snapshot.watched);
    return gauges.text();
}

std::string prometheusText(const Fleet& fleet)
{
    Gauges gauges;
    if (fleet.network)
        gauges.setVerdict({{"part", "network"}}, fleet.network->verdict, fleet.network->findings);
    for (const NodeSummary& node : fleet.nodes) {
        gauges.setVerdict({{"node", node.name}}, node.verdict, node.findings);
        for (const DeviceSummary& gpu : node.gpus) {
            for (const GpuMetric metric : gpuMetrics) {
                if (const auto& figure = gpu.figure(metric)) {
                    gauges.set("gpu_rate_bytes_per_second", "A GPU's best rate in each test",
                               {{"node", node.name},
                                {"gpu", gpu.id.text()},
                                {"test", std::string(nameOf(metric))},
                                {"origin", std::string(nameOf(node.origin))}},
                               figure->rate.bytesPerSecond());
                }
            }
        }
    }
    return gauges.text();
}

} // namespace lanemap
