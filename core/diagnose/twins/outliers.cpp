// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/twins/outliers.h"

#include "diagnose/phrases.h"

namespace lanemap {
namespace {

using DeviceList = std::vector<DeviceSummary> NodeSummary::*;

/// The value that most have; of equally common ones, the greatest.
template <class T> T commonest(const std::vector<T>& values)
{
    std::map<T, std::size_t> counts;
    for (const T& value : values)
        ++counts[value];
    return std::ranges::max_element(counts.rbegin(), counts.rend(), {}, [](const auto& entry) { return entry.second; })
        ->first;
}

std::string labelOf(const DeviceSummary& device, DeviceList list)
{
    const std::string name = list == &NodeSummary::gpus
        ? "GPU" + device.id.text().substr(std::min<std::size_t>(3, device.id.text().size()))
        : device.id.text();
    return device.pci ? fmt::format("{} ({})", name, toString(*device.pci)) : name;
}

/// The devices of one group in columns, so that a missing one leaves a gap and shifts nothing.
class DeviceTable {
public:
    DeviceTable(const FleetGroup& group, std::vector<NodeSummary>& nodes, DeviceList list) : m_list(list)
    {
        std::vector<std::pair<std::size_t, std::vector<std::string>>> layouts;
        for (const std::size_t index : group.nodes) {
            m_nodes.push_back(&nodes[index]);
            layouts.push_back(layoutOf(nodes[index]));
        }
        const auto usual = commonest(layouts);
        m_whole = m_nodes.at(static_cast<std::size_t>(std::ranges::find(layouts, usual) - layouts.begin()));
        m_columns.resize(usual.first);
        for (NodeSummary* node : m_nodes)
            place(*node, usual.second);
    }

    const std::vector<DeviceSummary>& usualDevices() const { return m_whole->*m_list; }

    void flagMissing() const
    {
        for (NodeSummary* node : m_nodes) {
            const auto& devices = node->*m_list;
            if (devices.size() >= m_columns.size() || (m_list == &NodeSummary::hcas && !node->allDevicesListed))
                continue;
            std::vector<std::string> gone;
            for (const DeviceSummary& usual : usualDevices()) {
                if (!usual.place.empty() && std::ranges::count(devices, usual.column, &DeviceSummary::column) == 0)
                    gone.push_back(labelOf(usual, m_list));
            }
            flagNode(*node,
                     {.rule = spellingOf(Rule::FleetMissingDevice),
                      .severity = node->allDevicesListed ? Severity::Fault : Severity::Warning,
                      .summary = fmt::format("It has {}, and its twins {}{}.",
                                             countOf(devices.size(), m_list == &NodeSummary::gpus ? "GPU" : "HCA"),
                                             m_columns.size(),
                                             gone.empty() ? "" : ": it lacks what they call " + joinProse(gone))});
        }
    }

    /// Flags the devices that have less of something than most in their column.
    template <class Figure, class Words>
    void flagLesser(const char* rule, const char* what, Figure figureOf, Words inWords) const
    {
        for (const auto& column : m_columns) {
            std::vector<typename std::invoke_result_t<Figure, const DeviceSummary&>::value_type> values;
            for (const auto& [node, device] : column) {
                if (const auto value = std::invoke(figureOf, *device))
                    values.push_back(*value);
            }
            if (values.size() < smallestJudgedGroup)
                continue;
            const auto usual = upperMedian(values);
            for (const auto& [node, device] : column) {
                const auto value = std::invoke(figureOf, *device);
                if (value && *value < usual && !device->flagged) {
                    flagNode(*node,
                             {.rule = rule,
                              .severity = Severity::Warning,
                              .summary = fmt::format("{} has {} {}, and its twins {}.", labelOf(*device, m_list),
                                                     inWords(*value), what, inWords(usual)),
                              .affects = {device->id}});
                }
            }
        }
    }

    std::optional<GpuFigure> medianOf(std::size_t column, GpuMetric metric) const
    {
        std::vector<std::uint32_t> methods;
        for (const auto& [node, device] : m_columns[column]) {
            if (const auto& figure = device->figure(metric))
                methods.push_back(figure->method);
        }
        if (methods.size() < smallestJudgedGroup)
            return std::nullopt;
        const std::uint32_t method = commonest(methods);
        std::vector<Rate> rates;
        for (const auto& [node, device] : m_columns[column]) {
            if (const auto& figure = device->figure(metric); figure && figure->method == method)
                rates.push_back(figure->rate);
        }
        return rates.size() < smallestJudgedGroup
            ? std::nullopt
            : std::optional(GpuFigure{.rate = upperMedian(rates), .method = method});
    }

private:
    std::pair<std::size_t, std::vector<std::string>> layoutOf(const NodeSummary& node) const
    {
        std::vector<std::string> places;
        for (const DeviceSummary& device : node.*m_list)
            places.push_back(device.place);
        return {places.size(), places};
    }

    void place(NodeSummary& node, const std::vector<std::string>& places)
    {
        auto& devices = node.*m_list;
        const auto columnOf = [&](const DeviceSummary& device) {
            return static_cast<std::size_t>(std::ranges::find(places, device.place) - places.begin());
        };
        const bool byPlace = std::ranges::all_of(devices, [&](const DeviceSummary& device) {
            return !device.place.empty() && std::ranges::count(places, device.place) == 1;
        });
        for (std::size_t index = 0; index < devices.size(); ++index) {
            devices[index].column = byPlace ? columnOf(devices[index]) : index;
            if (devices[index].column < m_columns.size())
                m_columns[devices[index].column].emplace_back(&node, &devices[index]);
        }
    }

    DeviceList m_list;
    std::vector<NodeSummary*> m_nodes;
    const NodeSummary* m_whole = nullptr;
    std::vector<std::vector<std::pair<NodeSummary*, DeviceSummary*>>> m_columns;
};

void flagSlowGpus(const FleetGroup& group, NodeSummary& node)
{
    for (const GpuMetric metric : gpuMetrics) {
        for (const DeviceSummary& gpu : node.gpus) {
            const auto& figure = gpu.figure(metric);
            if (!figure || gpu.flagged || gpu.column >= group.medians.size())
                continue;
            const auto& median = group.medians[gpu.column].at(static_cast<std::size_t>(metric));
            const double share = median && median->method == figure->method ? figure->rate / median->rate : 1;
            if (share < fleetWarningShare) {
                flagNode(node,
                         {.rule = spellingOf(Rule::FleetSlowGpu),
                          .severity = share < fleetFaultShare ? Severity::Fault : Severity::Warning,
                          .summary = fmt::format("{} gets {} of its twins' rate ({}: {} against {}).",
                                                 labelOf(gpu, &NodeSummary::gpus), shareInWords(share), nameOf(metric),
                                                 toString(figure->rate), toString(median->rate)),
                          .affects = {gpu.id}});
            }
        }
    }
}

void noteVersions(const FleetGroup& group, std::vector<NodeSummary>& nodes)
{
    const auto versionsOf = [](const NodeSummary& node) {
        auto versions = node.software;
        for (const auto& [name, devices] :
             {std::pair("gpu_firmware", &node.gpus), std::pair("hca_firmware", &node.hcas)}) {
            std::vector<std::string> firmware;
            for (const DeviceSummary& device : *devices) {
                if (!device.firmware.empty())
                    appendOnce(firmware, device.firmware);
            }
            std::ranges::sort(firmware);
            if (!firmware.empty())
                versions[name] = join(firmware, ", ");
        }
        return versions;
    };
    std::map<std::string, std::vector<std::string>> all;
    for (const std::size_t index : group.nodes) {
        for (const auto& [name, version] : versionsOf(nodes[index]))
            all[name].push_back(version);
    }
    std::map<std::string, std::string> usual;
    for (const auto& [name, versions] : all)
        usual[name] = commonest(versions);
    for (const std::size_t index : group.nodes) {
        for (const auto& [name, version] : versionsOf(nodes[index])) {
            if (version != usual[name])
                flagNode(nodes[index],
                         {.rule = spellingOf(Rule::FleetVersion),
                          .summary = fmt::format("Its {} is {}, and most twins' {}.", name, version, usual[name])});
        }
    }
}

} // namespace

void flagNode(NodeSummary& node, Finding finding)
{
    if (finding.severity != Severity::Note) {
        const Verdict verdict
            = worseOf(node.verdict, finding.severity == Severity::Fault ? Verdict::Fault : Verdict::Warning);
        if (std::exchange(node.verdict, verdict) != verdict)
            node.headline = finding.summary;
        for (auto* devices : {&node.gpus, &node.hcas}) {
            for (DeviceSummary& device : *devices) {
                if (std::ranges::count(finding.affects, device.id) > 0)
                    device.flagged = std::max(device.flagged, std::optional(finding.severity));
            }
        }
    }
    const auto milder
        = std::ranges::find_if(node.findings, [&](const Finding& other) { return other.severity < finding.severity; });
    node.findings.insert(milder, std::move(finding));
}

void findOutliers(FleetGroup& group, std::vector<NodeSummary>& nodes)
{
    const DeviceTable gpus(group, nodes, &NodeSummary::gpus);
    const DeviceTable hcas(group, nodes, &NodeSummary::hcas);
    for (const DeviceSummary& gpu : gpus.usualDevices()) {
        group.columns.push_back(labelOf({.id = gpu.id}, &NodeSummary::gpus));
        auto& medians = group.medians.emplace_back();
        for (const GpuMetric metric : gpuMetrics)
            medians.at(static_cast<std::size_t>(metric)) = gpus.medianOf(gpu.column, metric);
    }
    if (group.nodes.size() < smallestJudgedGroup)
        return;
    for (const std::size_t index : group.nodes)
        flagSlowGpus(group, nodes[index]);
    const auto number = [](int value) { return std::to_string(value); };
    for (const DeviceTable* table : {&gpus, &hcas}) {
        table->flagMissing();
        table->flagLesser(
            spellingOf(Rule::FleetLink), "PCIe lanes", [](const DeviceSummary& device) { return device.link.width; },
            number);
        table->flagLesser(
            spellingOf(Rule::FleetLink), "PCIe", [](const DeviceSummary& device) { return device.link.generation; },
            [](int value) { return fmt::format("Gen{}", value); });
    }
    gpus.flagLesser(
        spellingOf(Rule::FleetLink), "NVLinks or xGMI links up",
        [](const DeviceSummary& device) { return device.fabricLinks; }, number);
    hcas.flagLesser(
        spellingOf(Rule::FleetPort), "ports up", [](const DeviceSummary& device) { return device.activePorts; },
        number);
    hcas.flagLesser(
        spellingOf(Rule::FleetPort), "Gb/s", [](const DeviceSummary& device) { return device.portRate; },
        [](Rate rate) { return fmt::format("{:g}", rate.gigabits()); });
    noteVersions(group, nodes);
}

} // namespace lanemap
