// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/cable_changes.h"

#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"
#include "model/text.h"

#include <fmt/format.h>

#include <set>

namespace lanemap {
namespace {

/// A port, whichever tool read it. A replaced adapter has another GUID, so a host's port goes by its name.
std::string portKeyOf(const CableEnd& end)
{
    if (end.name.empty() && !end.guid.known())
        return endTitle(end);
    const std::string device = !end.machine.empty() || !end.guid.known() ? end.name : toString(end.guid);
    return fmt::format("{}/{}", device, end.port.value_or(0));
}

bool isPluggedIn(const Cable& cable)
{
    return cable.a.known() && cable.b.known() && cable.state != PortState::Down;
}

std::string runningOf(const Cable& cable)
{
    return cable.count ? countOf(static_cast<std::size_t>(*cable.count), "NVLink") : toString(cable.mode);
}

const NvLinkDomain* domainOf(const Network& network, const SwitchId& id)
{
    const auto found = std::ranges::find(network.domains, id, &NvLinkDomain::switchId);
    return found == network.domains.end() ? nullptr : &*found;
}

class CableComparer {
public:
    explicit CableComparer(const Network& after) : m_after(after), m_whole(fabric::listsWholeFabric(after))
    {
        for (const Cable& cable : after.cables) {
            if (!isPluggedIn(cable))
                continue;
            m_new.insert(&cable);
            m_byPort[portKeyOf(cable.a)] = {&cable, &cable.b};
            if (cable.kind == LinkKind::Network)
                m_byPort[portKeyOf(cable.b)] = {&cable, &cable.a};
            for (const auto& [own, far] : {std::pair(&cable.a, &cable.b), std::pair(&cable.b, &cable.a)}) {
                if (!own->isSwitch() && own->guid.known())
                    m_byGuid[own->guid] = {&cable, far};
            }
        }
        for (const Switch& device : after.switches) {
            if (device.everyCable)
                m_listed.insert(device.id);
        }
    }

    CableChanges compareWith(const Network& before)
    {
        std::size_t unknown = 0;
        std::vector<const Cable*> gone;
        for (const Cable& cable : before.cables) {
            if (!isPluggedIn(cable) || follow(before, cable))
                continue;
            const bool listed = m_whole || m_listed.contains(cable.a.switchId) || m_listed.contains(cable.b.switchId);
            if (listed && cable.kind == LinkKind::Network)
                gone.push_back(&cable);
            else
                ++unknown;
        }
        compareCounters(before);
        // With no cable in common, these are two fabrics.
        if (m_found.compared == 0 && !m_found.allCounters)
            return {};
        addGoneSwitches(before, gone);
        for (const Cable* cable : gone) {
            add(Severity::Warning, *cable, nullptr, runningOf(*cable), "", "is gone");
            ++m_found.compared;
        }
        if (fabric::listsWholeFabric(before)) {
            for (const Cable* cable : m_new)
                add(Severity::Note, *cable, cable, "", runningOf(*cable), "is new");
        }
        if (unknown > 0)
            m_found.uncompared.push_back(fmt::format("The later one does not tell of {}.", countOf(unknown, "cable")));
        std::ranges::stable_sort(m_found.changes, std::greater(), &Change::severity);
        return std::move(m_found);
    }

private:
    struct Lead {
        const Cable* cable = nullptr;
        const CableEnd* far = nullptr;
    };

    Lead leadFrom(const CableEnd& end) const
    {
        if (const auto same = m_byGuid.find(end.guid); same != m_byGuid.end())
            return same->second;
        const auto found = m_byPort.find(portKeyOf(end));
        return found == m_byPort.end() ? Lead() : found->second;
    }

    /// A switch that has lost every cable is the news, and comes before them.
    void addGoneSwitches(const Network& before, const std::vector<const Cable*>& gone)
    {
        std::map<SwitchId, std::size_t> lost;
        for (const Cable* cable : gone) {
            ++lost[cable->a.switchId];
            ++lost[cable->b.switchId];
        }
        for (const Switch& device : before.switches) {
            const auto cables = lost.find(device.id);
            if (cables == lost.end() || m_after.findSwitch(device.id))
                continue;
            const std::string count = countOf(cables->second, "cable");
            m_found.changes.push_back(
                {.kind = ChangeKind::Link,
                 .severity = Severity::Warning,
                 .subject = device.name,
                 .before = count,
                 .summary
                 = fmt::format("The switch {} is gone, with its {}.",
                               endAddress({.switchId = device.id, .name = device.name, .guid = device.guid}), count)});
        }
    }

    void compareCliques(const Network& before, const Cable& old, const Cable& now)
    {
        const NvLinkDomain* left = domainOf(before, old.b.switchId);
        const NvLinkDomain* joined = domainOf(m_after, now.b.switchId);
        if (!left || !joined || !left->clique || !joined->clique || left->clique == joined->clique)
            return;
        // A rack that is set up anew may get another number as a whole.
        const bool parted = std::ranges::any_of(m_after.domains, [&](const NvLinkDomain& domain) {
            return domain.clique == left->clique && domain.clusterUuid == left->clusterUuid;
        });
        const std::string then = fmt::format("clique {}", *left->clique);
        const std::string later = fmt::format("clique {}", *joined->clique);
        m_found.changes.push_back({.kind = ChangeKind::Link,
                                   .severity = parted ? Severity::Warning : Severity::Note,
                                   .subject = endTitle(now.a),
                                   .before = then,
                                   .after = later,
                                   .summary = fmt::format("{} has left {} for {}.", endTitle(now.a), then, later),
                                   .link = now.id});
    }

    /// Whether the later network has a cable in one of its ports.
    bool follow(const Network& before, const Cable& cable)
    {
        const Lead lower = leadFrom(cable.a);
        const Lead upper = cable.kind == LinkKind::Network ? leadFrom(cable.b) : Lead();
        const bool stays = lower.cable && (cable.kind == LinkKind::NvLink || lower.cable == upper.cable);
        const Lead now = lower.cable ? lower : upper;
        // Another host in its port is no news of this one.
        if (!now.cable || (!lower.cable && !cable.a.isSwitch() && now.far->isSwitch()))
            return false;
        ++m_found.compared;
        m_new.erase(now.cable);
        if (!stays) {
            const CableEnd& then = lower.cable ? cable.b : cable.a;
            add(Severity::Warning, cable, now.cable, endTitle(then), endTitle(*now.far),
                fmt::format("has moved: {} now leads to {}", endTitle(lower.cable ? cable.a : cable.b),
                            endAddress(*now.far)));
        }
        if (cable.kind == LinkKind::NvLink)
            compareCliques(before, cable, *now.cable);
        const bool comparable = (cable.mode.known() && now.cable->mode.known()) || (cable.count && now.cable->count);
        if (comparable && runningOf(cable) != runningOf(*now.cable)) {
            const bool worse = rateOf(now.cable->mode) < rateOf(cable.mode) || now.cable->count < cable.count;
            add(worse ? Severity::Fault : Severity::Note, *now.cable, now.cable, runningOf(cable),
                runningOf(*now.cable),
                fmt::format("ran at {}, and now runs at {}", runningOf(cable), runningOf(*now.cable)));
        }
        return true;
    }

    void compareCounters(const Network& before)
    {
        std::map<std::string, const ErrorCounters*> earlier;
        for (const Cable& cable : before.cables) {
            for (const CableEnd* end : {&cable.a, &cable.b}) {
                if (end->countersRead || !end->errors.empty())
                    earlier[portKeyOf(*end)] = &end->errors;
            }
        }
        // A sweep of the counters leaves out the ports at which all are zero.
        const ErrorCounters none;
        const bool swept = fabric::hasEveryCounter(before);
        // Where both list their cables, those tell whether this is one fabric.
        const bool strangers = m_found.compared == 0 && m_whole && fabric::listsWholeFabric(before);
        m_found.allCounters = swept && fabric::hasEveryCounter(m_after) && !strangers;
        if (swept && !fabric::hasEveryCounter(m_after)
            && std::ranges::count(m_after.sweeps, SweepKind::Counters, &FabricSweep::kind) > 0)
            m_found.uncompared.emplace_back("The later one has the counters of only some ports.");
        for (const Cable& cable : m_after.cables) {
            for (const CableEnd* end : {&cable.b, &cable.a}) {
                const auto then = end->errors.empty() ? earlier.end() : earlier.find(portKeyOf(*end));
                if (end->errors.empty() || (then == earlier.end() && !swept))
                    continue;
                m_found.compared += isPluggedIn(cable) ? 0U : 1U;
                const std::string growth
                    = fabric::harmfulGrowthInWords(then == earlier.end() ? none : *then->second, end->errors);
                if (growth.empty())
                    continue;
                add(Severity::Fault, cable, &cable, "", growth, fmt::format("has counted errors since ({})", growth));
                break;
            }
        }
    }

    void add(Severity severity, const Cable& subject, const Cable* later, std::string before, std::string after,
             std::string_view what)
    {
        m_found.changes.push_back({.kind = ChangeKind::Link,
                                   .severity = severity,
                                   .subject = cableTitle(subject),
                                   .before = std::move(before),
                                   .after = std::move(after),
                                   .summary = asSentence(fmt::format("{} {}", fabric::cableInWords(subject), what)),
                                   .link = later ? later->id : LinkId()});
    }

    const Network& m_after;
    bool m_whole;
    std::map<std::string, Lead> m_byPort;
    std::map<Guid, Lead> m_byGuid;
    std::set<SwitchId> m_listed;
    std::set<const Cable*> m_new;
    CableChanges m_found;
};

} // namespace

CableChanges findCableChanges(const Network& before, const Network& after)
{
    return CableComparer(after).compareWith(before);
}

void fabric::judgeAgainstBaseline(NetworkInquiry& inquiry, AllReadings)
{
    constexpr std::size_t mostListed = 8;
    const Snapshot* baseline = inquiry.policy.baseline.get();
    if (!baseline)
        return;
    if (!baseline->network) {
        if (!inquiry.network.ports.empty())
            inquiry.caveats.emplace_back("the baseline has no cables to compare");
        return;
    }
    const CableChanges found = findCableChanges(*baseline->network, inquiry.network);
    for (const std::string& gap : found.uncompared)
        inquiry.leaveUnchecked("part of the baseline", gap);
    if (found.compared == 0 && !found.allCounters)
        inquiry.doubt("The baseline has no cable in common with this fabric.");
    std::map<Severity, Finding*> alike;
    for (const Change& change : found.changes) {
        Finding*& finding = alike[change.severity];
        if (!finding)
            finding = &inquiry.report(Rule::BaselineChange, change.severity, "Against the baseline: " + change.summary);
        else if (finding->evidence.size() < mostListed)
            finding->evidence.push_back(change.summary);
        if (!change.link.empty())
            finding->cables.push_back(change.link);
        finding->seen = change.severity == Severity::Fault;
    }
}

} // namespace lanemap
