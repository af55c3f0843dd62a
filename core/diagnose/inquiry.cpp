// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/inquiry.h"
#include "model/watch_summary.h"

namespace lanemap {

Inquiry::Inquiry(const Snapshot& subject)
    : snapshot(subject),
      machine(subject.machine),
      rates(subject.machine),
      gpus(machine.nodesOf(NodeKind::Gpu)),
      hcas(machine.nodesOf(NodeKind::Hca)),
      readings(readingsThatCount(subject, rates, setAside))
{
    for (const Measurement& measurement : snapshot.measurements) {
        for (const auto& [link, mode] : measurement.linksUnderLoad) {
            // A link speeds up as the load begins, but lanes that it once lacked under load were lost.
            PcieMode& kept = m_underLoad[link];
            kept = {std::max(kept.generation, mode.generation),
                    kept.width > 0 && mode.width > 0 ? std::min(kept.width, mode.width)
                                                     : std::max(kept.width, mode.width)};
        }
    }
    for (const Reading& reading : readings) {
        if (reading.measurement->origin == MeasurementOrigin::Predicted)
            continue;
        for (const Hop& hop : reading.route.hops) {
            if (hop.link->kind == LinkKind::Pcie)
                m_fastest[hop.link] = std::max(m_fastest[hop.link], reading.rate);
        }
    }
    if (const WatchSummary* watched = snapshot.watched.get()) {
        for (const auto& [link, mode] : watched->modesUnderLoad)
            m_underLoad[link] = lesserOf(m_underLoad[link], mode);
        for (const WatchedTraffic& traffic : watched->traffic) {
            // What a link carried before it narrowed does not speak for it.
            const Link* link = machine.findLink(traffic.mean.link);
            const auto loaded = watched->modesUnderLoad.find(traffic.mean.link);
            if (link && link->kind == LinkKind::Pcie
                && (loaded == watched->modesUnderLoad.end() || traffic.proven <= nominalRate(loaded->second)))
                m_fastest[link] = std::max(m_fastest[link], traffic.proven);
        }
    }
    for (const auto* devices : {&gpus, &hcas}) {
        for (const Node* device : *devices) {
            m_below[device->id].push_back(device->id);
            for (const Node* above : ancestors(machine, device->id))
                appendOnce(m_below[above->id], device->id);
        }
    }
}

bool Inquiry::isVirtual() const
{
    return machine.facts.holds(fact::virtualMachine) && !snapshot.policy.assumeBareMetal;
}

std::optional<PcieMode> Inquiry::modeUnderLoad(const Link& link) const
{
    if (const auto found = m_underLoad.find(link.id); found != m_underLoad.end() && found->second.known())
        return found->second;
    const Facts& device = machine.node(link.b).facts;
    const bool working = device.get(fact::performanceState) == "P0" && device.get(fact::utilisation) >= 50;
    return link.facts.holds(fact::underLoad) || working ? std::optional(link.mode) : std::nullopt;
}

Rate Inquiry::fastestOver(const Link& link) const
{
    const auto found = m_fastest.find(&link);
    return found == m_fastest.end() ? Rate() : found->second;
}

const std::vector<NodeId>& Inquiry::devicesBelow(const NodeId& id) const
{
    static const std::vector<NodeId> none;
    const auto found = m_below.find(id);
    return found == m_below.end() ? none : found->second;
}

std::vector<NodeId> Inquiry::gpusBelow(const NodeId& id) const
{
    std::vector<NodeId> below = devicesBelow(id);
    std::erase_if(below, [&](const NodeId& device) { return machine.node(device).kind != NodeKind::Gpu; });
    return below;
}

bool Inquiry::hasAlarm(const NodeId& id) const
{
    return std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.severity != Severity::Note && std::ranges::count(finding.affects, id) > 0;
    });
}

bool Inquiry::isSeenFaulty(const LinkId& id) const
{
    return std::ranges::any_of(
        findings, [&](const Finding& finding) { return finding.seen && std::ranges::count(finding.suspects, id) > 0; });
}

Finding& Inquiry::report(Rule rule, Severity severity, std::string summary, std::vector<NodeId> affects)
{
    std::ranges::sort(affects);
    affects.erase(std::unique(affects.begin(), affects.end()), affects.end());
    return findings.emplace_back(Finding{.rule = std::string(nameOf(rule)),
                                         .severity = severity,
                                         .summary = std::move(summary),
                                         .affects = std::move(affects)});
}

void Inquiry::leaveUnchecked(std::string what, std::string how)
{
    appendOnce(unchecked, {std::move(what), std::move(how)});
}

void Inquiry::obstruct(std::string reason)
{
    if (obstacle.empty())
        obstacle = std::move(reason);
}

void Inquiry::doubt(std::string reason)
{
    if (misgiving.empty())
        misgiving = std::move(reason);
}

std::string Inquiry::names(std::vector<NodeId> ids) const
{
    constexpr std::size_t mostNamed = 8;
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    std::vector<std::string> parts;
    for (const NodeId& id : ids) {
        const Node* node = machine.findNode(id);
        if (parts.size() == mostNamed - 1 && ids.size() > mostNamed) {
            parts.push_back(fmt::format("{} more", ids.size() - parts.size()));
            break;
        }
        if (node && node->kind == NodeKind::Device)
            parts.push_back(node->pci ? toString(*node->pci) : "the device");
        else
            parts.push_back(node ? displayName(*node) : id.text());
    }
    return joinProse(parts);
}

GpuForm formOf(const Node& gpu)
{
    const DeviceModel* model = modelOf(gpu);
    return model ? model->form : GpuForm::Card;
}

bool hasActivePort(const Node& hca)
{
    return std::ranges::any_of(hca.ports, [](const Port& port) { return port.state == PortState::Active; });
}

} // namespace lanemap
