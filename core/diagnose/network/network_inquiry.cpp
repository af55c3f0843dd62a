// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/network_inquiry.h"

#include "diagnose/inquiry.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

const std::vector<std::size_t>& listedUnder(const auto& index, const auto& key)
{
    static const std::vector<std::size_t> none;
    const auto found = index.find(key);
    return found == index.end() ? none : found->second;
}

std::string bothEndsOf(const Cable& cable)
{
    if (cable.a.known() && cable.b.known())
        return fmt::format("One end is {}, and the other {}.", endAddress(cable.a), endAddress(cable.b));
    return fmt::format("One end is {}; no source gives the other.", endAddress(cable.a.known() ? cable.a : cable.b));
}

} // namespace

NetworkInquiry::NetworkInquiry(Network& subject, std::span<const Snapshot> members, const Policy& rules)
    : network(subject), machines(members), policy(rules)
{
    for (const Snapshot& machine : machines)
        m_machines[machine.machine.name] = &machine;
    for (const Switch& one : network.switches)
        m_switches[one.id] = &one;
    for (std::size_t at = 0; at < network.cables.size(); ++at) {
        const Cable& cable = network.cables[at];
        for (const CableEnd* end : {&cable.a, &cable.b}) {
            if (!end->isSwitch() && end->machine.empty())
                continue;
            auto& list = end->isSwitch() ? m_bySwitch[end->switchId] : m_byMachine[end->machine];
            if (list.empty() || list.back() != at)
                list.push_back(at);
        }
    }
}

const Snapshot* NetworkInquiry::findMachine(std::string_view name) const
{
    const auto found = m_machines.find(name);
    return found == m_machines.end() ? nullptr : found->second;
}

const Switch& NetworkInquiry::switchOf(const SwitchId& id) const
{
    return *m_switches.at(id);
}

const std::vector<std::size_t>& NetworkInquiry::cablesOf(const SwitchId& id) const
{
    return listedUnder(m_bySwitch, id);
}

const std::vector<std::size_t>& NetworkInquiry::cablesOf(std::string_view machine) const
{
    return listedUnder(m_byMachine, machine);
}

Finding* NetworkInquiry::alarmAbout(const Cable& cable) const
{
    const auto found = m_alarms.find(cable.id);
    return found == m_alarms.end() ? nullptr : found->second;
}

Finding& NetworkInquiry::report(Rule rule, Severity severity, std::string summary)
{
    return findings.emplace_back(
        Finding{.rule = spellingOf(rule), .severity = severity, .summary = std::move(summary)});
}

Finding& NetworkInquiry::report(Rule rule, Severity severity, std::string summary,
                                const std::vector<const Cable*>& cables)
{
    constexpr std::size_t mostSpeltOut = 8;
    Finding& finding = report(rule, severity, std::move(summary));
    for (const Cable* cable : cables) {
        if (finding.cables.size() < mostSpeltOut) {
            finding.evidence.push_back(bothEndsOf(*cable));
            if (!cable->source.file.empty())
                appendOnce(finding.sources, cable->source);
        }
        finding.cables.push_back(cable->id);
        if (severity != Severity::Note)
            m_alarms.emplace(cable->id, &finding);
    }
    if (cables.size() > mostSpeltOut)
        finding.evidence.push_back(fmt::format("And {}.", countOf(cables.size() - mostSpeltOut, "more cable")));

    const Snapshot* host = cables.empty() ? nullptr : findMachine(cables.front()->a.machine);
    const auto leavesHost
        = [&](const Cable* cable) { return !cable->a.machine.empty() && cable->a.machine == host->machine.name; };
    if (host && std::ranges::all_of(cables, leavesHost)) {
        finding.machine = host->machine.name;
        for (const Cable* cable : cables) {
            if (host->machine.findNode(cable->a.node))
                appendOnce(finding.affects, cable->a.node);
        }
    }
    return finding;
}

void NetworkInquiry::leaveUnchecked(std::string what, std::string how)
{
    appendOnce(unchecked, {std::move(what), std::move(how)});
}

void NetworkInquiry::doubt(std::string reason)
{
    if (misgiving.empty())
        misgiving = std::move(reason);
}

} // namespace lanemap
