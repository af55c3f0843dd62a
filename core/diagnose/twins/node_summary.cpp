// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/racks/racks.h"
#include "diagnose/twins/fleet.h"
#include "hardware/rate_model.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lanemap {
namespace {

std::optional<GpuMetric> metricOf(TestKind test)
{
    switch (familyOf(test)) {
    case TestFamily::HostCopy:
        return test == TestKind::HostToDevice ? GpuMetric::HostToDevice : GpuMetric::DeviceToHost;
    case TestFamily::PeerCopy:
        return GpuMetric::PeerToPeer;
    case TestFamily::Local:
        return GpuMetric::Local;
    case TestFamily::Rdma:
        return GpuMetric::Rdma;
    case TestFamily::Memory:
    case TestFamily::Latency:
    case TestFamily::Mpi:
    case TestFamily::Collective:
        break;
    }
    return std::nullopt;
}

const char* leadOf(NodeState state)
{
    switch (state) {
    case NodeState::Checked:
        return "Not checked";
    case NodeState::Unreachable:
        return "Unreachable";
    case NodeState::Hung:
        return "Hung";
    case NodeState::Unreadable:
        return "Unreadable";
    }
    return "";
}

DeviceSummary summariseDevice(const Snapshot& snapshot, const Node& node)
{
    DeviceSummary device{.id = node.id,
                         .place = node.place,
                         .pci = node.pci,
                         .model = node.model,
                         .serial = node.facts.get(fact::serial).value_or(""),
                         .firmware = node.facts.get(fact::firmware).value_or("")};
    if (const Link* link = snapshot.machine.uplink(node.id);
        link && !snapshot.machine.facts.holds(fact::virtualMachine))
        device.link
            = {node.kind == NodeKind::Hca || link->facts.holds(fact::underLoad) ? link->mode.generation : std::nullopt,
               link->mode.width};
    for (const Link* link : fabricLinksOf(snapshot.machine, node.id)) {
        if (link->count)
            device.fabricLinks = device.fabricLinks.value_or(0) + *link->count;
    }
    for (const Port& port : node.ports) {
        if (port.state)
            device.activePorts = device.activePorts.value_or(0) + (port.state == PortState::Active ? 1 : 0);
        if (dataRate(port) && (!device.portRate || port.rate < device.portRate))
            device.portRate = port.rate;
    }
    for (const Finding& finding : snapshot.findings) {
        if (finding.severity != Severity::Note && !finding.accepted && std::ranges::count(finding.affects, node.id) > 0)
            device.flagged = std::max(device.flagged, std::optional(finding.severity));
    }
    return device;
}

void keepBestFigures(const Snapshot& snapshot, NodeSummary& node)
{
    for (const Measurement& result : snapshot.measurements) {
        const auto metric = metricOf(result.test);
        const bool plain = result.load == Load::Alone && !result.duplex && result.pinned != false && !result.contended
            && !result.facts.get(fact::hostBusy) && result.origin != MeasurementOrigin::Predicted;
        if (!metric || !plain || !result.rate || result.roundTrip || !isLocal(result))
            continue;
        const auto gpu
            = std::ranges::find_if(node.gpus, [&](const DeviceSummary& device) { return device.id == result.from; });
        const auto other
            = std::ranges::find_if(node.gpus, [&](const DeviceSummary& device) { return device.id == result.to; });
        if (gpu == node.gpus.end() && other == node.gpus.end())
            continue;
        auto& figure = (gpu != node.gpus.end() ? gpu : other)->figures.at(static_cast<std::size_t>(*metric));
        // A plain check uses the copy engine, so that figure is the one that every node has.
        const GpuFigure candidate{*result.rate, result.expected, methodOf(result)};
        const bool preferred = result.engine != CopyEngine::Kernel;
        if (!figure || (preferred && candidate.rate > figure->rate))
            figure = candidate;
    }
}

} // namespace

std::uint32_t methodOf(const Measurement& result)
{
    // Beyond some mebibytes the size no longer matters.
    const auto size = std::bit_width(std::min(result.bytes.value_or(mebibytes(16)), mebibytes(16)).count);
    const std::string method = fmt::format("{} {} {} {} {}", nameOf(result.test), nameOf(result.engine),
                                           nameOf(result.origin), result.peerAccess != false, size);
    return static_cast<std::uint32_t>(std::hash<std::string>()(method));
}

std::optional<NetworkResult> networkResultOf(const Measurement& result, const std::string& ownName)
{
    const bool crosses = isRdma(result.test) && result.via.size() == 2 && result.fromHost != result.toHost;
    if (!crosses || result.status == Status::Skipped || result.sweep || result.roundTrip || result.contended)
        return std::nullopt;
    const auto hostOr = [&](const std::string& host) { return host.empty() ? ownName : host; };
    return NetworkResult{hostOr(result.fromHost), result.via.front(), hostOr(result.toHost),
                         result.via.back(),       result.rate,        result.reason,
                         methodOf(result)};
}

NodeSummary summarise(const Snapshot& snapshot, const std::string& name)
{
    const Machine& machine = snapshot.machine;
    NodeSummary node{.name = name.empty() ? machine.name : name,
                     .verdict = snapshot.verdict,
                     .headline = snapshot.headline,
                     .origin = machine.origin,
                     .captured = machine.captured,
                     .product = machine.facts.get(fact::product).value_or(""),
                     .allDevicesListed = machine.facts.holds(fact::allDevicesListed),
                     .software = machine.software};
    if (const auto packages = machine.nodesOf(NodeKind::Package); !packages.empty())
        node.cpuModel = packages.front()->model;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu))
        node.gpus.push_back(summariseDevice(snapshot, *gpu));
    for (const Node* hca : machine.nodesOf(NodeKind::Hca))
        node.hcas.push_back(summariseDevice(snapshot, *hca));
    keepBestFigures(snapshot, node);
    node.tray = outlineOfTray(snapshot);
    for (const Finding& finding : snapshot.findings) {
        if (finding.severity != Severity::Note && !finding.accepted) {
            node.findings.push_back(finding);
            node.findings.back().measurements = {};
            node.findings.back().followUps = {};
        }
    }
    for (const Measurement& result : snapshot.measurements) {
        if (auto network = networkResultOf(result, node.name))
            node.network.push_back(std::move(*network));
    }
    return node;
}

void markUnfinished(NodeSummary& node, const std::string& sentence)
{
    node.headline = node.verdict == Verdict::Ok ? sentence : node.headline + ' ' + sentence;
    node.verdict = worseOf(node.verdict, Verdict::Unknown);
}

NodeSummary absentNode(std::string name, NodeState state, std::string_view reason)
{
    return {.name = std::move(name),
            .state = state,
            .verdict = state == NodeState::Hung ? Verdict::Fault : Verdict::Unknown,
            .headline = fmt::format("{}: {}{}", leadOf(state), reason, reason.ends_with('.') ? "" : ".")};
}

} // namespace lanemap
