// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/twins/outliers.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string gpuModelsOf(const NodeSummary& node)
{
    std::vector<std::string> models;
    for (const DeviceSummary& gpu : node.gpus) {
        if (!gpu.model.empty() && std::ranges::count(models, gpu.model) == 0)
            models.push_back(gpu.model);
    }
    std::ranges::sort(models);
    return models.empty() ? "GPU" : join(models, " and ");
}

std::vector<FleetGroup> groupByHardware(const std::vector<NodeSummary>& nodes)
{
    using Kind = std::tuple<std::string, std::string, std::string, MachineOrigin>;
    std::map<Kind, std::map<std::size_t, std::vector<std::size_t>, std::greater<>>> kinds;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        const NodeSummary& node = nodes[index];
        if (node.state == NodeState::Checked)
            kinds[{gpuModelsOf(node), node.cpuModel, node.product, node.origin}][node.gpus.size()].push_back(index);
    }
    std::vector<FleetGroup> groups;
    for (const auto& [kind, byCount] : kinds) {
        std::size_t whole = 0;
        for (const auto& [count, members] : byCount) {
            // A few nodes with a GPU or two fewer have lost them. Many, or ones with half, were built so.
            if (count * 2 > whole && count < whole && members.size() < groups.back().nodes.size()) {
                groups.back().nodes.insert(groups.back().nodes.end(), members.begin(), members.end());
                continue;
            }
            whole = count;
            const auto& [gpuModel, cpuModel, product, origin] = kind;
            std::string hardware = count == 0 ? "no GPU" : fmt::format("{} × {}", count, gpuModel);
            for (const std::string& part : {cpuModel, product})
                hardware += part.empty() ? "" : ", " + part;
            groups.push_back(
                {.hardware = hardware + (origin == MachineOrigin::Simulated ? " (simulated)" : ""), .nodes = members});
        }
    }
    std::ranges::stable_sort(groups, std::greater(), [](const FleetGroup& group) { return group.nodes.size(); });
    return groups;
}

std::string headlineOf(const Fleet& fleet)
{
    if (fleet.nodes.empty())
        return "There are no nodes.";
    const auto count = [&](Verdict verdict) {
        return static_cast<std::size_t>(std::ranges::count(fleet.nodes, verdict, &NodeSummary::verdict));
    };
    if (fleet.verdict == Verdict::Ok)
        return fmt::format("Nothing is wrong with {}.",
                           fleet.nodes.size() == 1 ? "the one node"
                                                   : fmt::format("any of the {} nodes", fleet.nodes.size()));
    std::vector<std::string> parts;
    for (const auto& [verdict, words] :
         {std::pair(Verdict::Fault, "at fault"), std::pair(Verdict::Unknown, "not judged"),
          std::pair(Verdict::Warning, "with a warning"), std::pair(Verdict::Ok, "well")}) {
        if (count(verdict) > 0)
            parts.push_back(fmt::format("{} {}", count(verdict), words));
    }
    return fmt::format("Of {}: {}.", countOf(fleet.nodes.size(), "node"), joinProse(parts));
}

} // namespace

std::string metricTitle(GpuMetric metric)
{
    switch (metric) {
    case GpuMetric::HostToDevice:
        return "Host to device";
    case GpuMetric::DeviceToHost:
        return "Device to host";
    case GpuMetric::PeerToPeer:
        return "GPU to GPU";
    case GpuMetric::Local:
        return "Within the GPU";
    case GpuMetric::Rdma:
        return "RDMA";
    }
    return {};
}

Fleet analyseFleet(std::vector<NodeSummary> nodes, const std::vector<Measurement>& betweenNodes)
{
    Fleet fleet{.groups = groupByHardware(nodes)};
    for (std::size_t index = 0; index < fleet.groups.size(); ++index) {
        findOutliers(fleet.groups[index], nodes);
        for (const std::size_t member : std::exchange(fleet.groups[index].nodes, {}))
            nodes[member].group = index;
    }
    findTraysApart(nodes);
    std::vector<NetworkResult> network;
    for (const NodeSummary& node : nodes)
        network.insert(network.end(), node.network.begin(), node.network.end());
    for (const Measurement& result : betweenNodes) {
        if (auto entry = networkResultOf(result, {}))
            network.push_back(std::move(*entry));
    }
    findSlowPorts(network, nodes);

    std::ranges::stable_sort(nodes, [](const NodeSummary& first, const NodeSummary& second) {
        return first.verdict == second.verdict ? naturalLess(first.name, second.name)
                                               : worseOf(first.verdict, second.verdict) == first.verdict;
    });
    fleet.nodes = std::move(nodes);
    for (std::size_t index = 0; index < fleet.nodes.size(); ++index) {
        if (const auto group = fleet.nodes[index].group)
            fleet.groups[*group].nodes.push_back(index);
    }
    fleet.verdict = fleet.nodes.empty() ? Verdict::Unknown : fleet.nodes.front().verdict;
    fleet.headline = headlineOf(fleet);
    return fleet;
}

std::size_t fleetColumns(const Fleet& fleet)
{
    std::size_t columns = 0;
    for (const FleetGroup& group : fleet.groups)
        columns = std::max(columns, group.columns.size());
    return columns;
}

std::vector<GpuMetric> measuredMetrics(const Fleet& fleet)
{
    std::vector<GpuMetric> metrics;
    std::ranges::copy_if(gpuMetrics, std::back_inserter(metrics), [&](GpuMetric metric) {
        return std::ranges::any_of(fleet.nodes, [&](const NodeSummary& node) {
            return std::ranges::any_of(node.gpus,
                                       [&](const DeviceSummary& gpu) { return gpu.figure(metric).has_value(); });
        });
    });
    return metrics;
}

FleetCell fleetCell(const Fleet& fleet, GpuMetric metric, std::size_t row, std::size_t column)
{
    const NodeSummary& node = fleet.nodes.at(row);
    if (!node.group || column >= fleet.groups[*node.group].columns.size())
        return {};
    const FleetGroup& group = fleet.groups[*node.group];
    const std::string where = fmt::format("{}, {}", node.name, group.columns[column]);
    const auto gpu = std::ranges::find(node.gpus, column, &DeviceSummary::column);
    if (gpu == node.gpus.end())
        return {.missing = true,
                .flagged = Severity::Fault,
                .text = "gone",
                .description = where + ": its twins have a GPU here"};
    FleetCell cell{.gpu = &*gpu, .flagged = gpu->flagged, .description = where + ": not measured"};
    const auto& figure = gpu->figure(metric);
    if (!figure)
        return cell;
    const auto& median = group.medians[column].at(static_cast<std::size_t>(metric));
    const bool byTwins = median && median->method == figure->method;
    cell.rate = figure->rate;
    cell.text = formatFigure(figure->rate.gbPerSecond());
    cell.description = fmt::format("{}: {}{}", where, toString(figure->rate),
                                   node.origin == MachineOrigin::Live ? "" : fmt::format(" ({})", nameOf(node.origin)));
    if (const auto reference = byTwins ? std::optional(median->rate) : figure->expected; reference > Rate()) {
        cell.share = figure->rate / *reference;
        cell.description
            += fmt::format(", {:.0f}% of {}", *cell.share * 100, byTwins ? "its twins' median" : "the expected rate");
    }
    return cell;
}

} // namespace lanemap
