// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/outline.h"

#include "model/cluster.h"
#include "model/standing.h"
#include "report/diagram/canvas.h"
#include "report/network/leaf_groups.h"
#include "report/standings.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace lanemap {
namespace {

/// A managed switch calls itself "MF0;leaf3:MQM9700/U1".
std::string withoutFirmwareWords(const std::string& name)
{
    const std::size_t colon = name.find(':');
    return name.starts_with("MF0;") && colon != std::string::npos && colon > 4 ? name.substr(4, colon - 4) : name;
}

template <class Map> typename Map::mapped_type pointerIn(const Map& map, const typename Map::key_type& key)
{
    const auto found = map.find(key);
    return found == map.end() ? nullptr : found->second;
}

void raiseTo(Emphasis& emphasis, Emphasis least)
{
    emphasis = std::max(emphasis, least);
}

} // namespace

bool hasNetworkMap(const Snapshot& snapshot)
{
    const Network* network = snapshot.network.get();
    return network && (!network->switches.empty() || !network->cables.empty());
}

bool networkComesFirst(const Snapshot& snapshot)
{
    return hasNetworkMap(snapshot)
        && (snapshot.machine.nodes().empty() || (snapshot.cluster && !snapshot.cluster->others.empty()));
}

bool isUnprovenNetworkOk(const Snapshot& snapshot)
{
    if (snapshot.verdict != Verdict::Ok || !snapshot.network)
        return false;
    const std::vector<Cable>& cables = snapshot.network->cables;
    return cables.empty()
        || std::ranges::any_of(cables, [](const Cable& cable) { return !wasTested(cable.evidence.standing); })
        || std::ranges::any_of(membersOf(snapshot), [](const Snapshot* member) { return isUnprovenOk(*member); });
}

std::vector<Notice> noticesWithNetwork(const Snapshot& snapshot)
{
    std::vector<Notice> notices = snapshot.network ? snapshot.network->notices : std::vector<Notice>();
    notices.insert(notices.end(), snapshot.notices.begin(), snapshot.notices.end());
    return notices;
}

void CableTally::add(const CableTally& other)
{
    std::ranges::transform(m_counts, other.m_counts, m_counts.begin(), std::plus());
}

std::size_t CableTally::total() const
{
    return std::accumulate(m_counts.begin(), m_counts.end(), std::size_t{0});
}

Standing CableTally::least() const
{
    return count(Standing::Faulty) > 0 ? Standing::Faulty
        : count(Standing::Suspect) > 0 ? Standing::Suspect
                                       : leastUnblamed();
}

Standing CableTally::leastUnblamed() const
{
    for (const Standing standing : {Standing::Untested, Standing::ReadsWell, Standing::Limited, Standing::Proven}) {
        if (count(standing) > 0)
            return standing;
    }
    return Standing::Untested;
}

bool OutlinedHost::onlyNamed() const
{
    return !machine || isOnlyNamed(*machine);
}

NetworkItems NetworkItems::first(std::size_t most) const
{
    const auto headOf = [most](const auto& list) {
        return std::vector(list.begin(), list.begin() + static_cast<std::ptrdiff_t>(std::min(most, list.size())));
    };
    return {headOf(cables), headOf(switches), headOf(hosts)};
}

std::optional<Severity> severityOf(Emphasis emphasis)
{
    if (emphasis < Emphasis::Warning)
        return std::nullopt;
    return emphasis == Emphasis::Fault ? Severity::Fault : Severity::Warning;
}

NetworkItems itemsOf(const Finding& finding)
{
    NetworkItems items{finding.cables, finding.switches, {}};
    if (items.size() == 0 && !finding.machine.empty())
        items.hosts.push_back(finding.machine);
    return items;
}

bool isWholeTray(const Cable& cable)
{
    return cable.kind == LinkKind::NvLink && cable.a.node.empty();
}

const CableEnd& nearEnd(const Cable& cable, const SwitchId& at)
{
    return cable.a.switchId == at ? cable.a : cable.b;
}

const CableEnd& farEnd(const Cable& cable, const SwitchId& at)
{
    return cable.a.switchId == at ? cable.b : cable.a;
}

NetworkOutline::NetworkOutline(const Snapshot& snapshot)
    : m_snapshot(snapshot), m_network(snapshot.network), m_cluster(snapshot.cluster), m_findings(allFindings(snapshot))
{
    for (const Cable& cable : m_network->cables)
        m_cableById.emplace(cable.id, &cable);
    listSwitches();
    listHosts();
    markFindings();
    attachCables();
    sortTiers();
    groupLeaves();
    fillRacks();
    gatherLooseHosts();
}

void NetworkOutline::listSwitches()
{
    std::unordered_map<std::string, int> uses;
    for (const Switch& each : m_network->switches)
        ++uses[m_switches.emplace_back(OutlinedSwitch{&each, withoutFirmwareWords(each.name)}).label];
    for (OutlinedSwitch& each : m_switches) {
        if (uses[each.label] > 1 || each.label.empty())
            each.label = each.self->name.empty() ? each.self->id.text() : each.self->name;
    }
    std::ranges::stable_sort(m_switches, naturalLess, &OutlinedSwitch::label);
    for (OutlinedSwitch& each : m_switches)
        m_switchById.emplace(each.self->id, &each);
}

void NetworkOutline::listHosts()
{
    std::unordered_set<std::string_view> listed{""};
    const auto list = [&](const std::string& name, const Snapshot* machine) {
        if (listed.insert(name).second)
            m_hosts.push_back({name, machine});
    };
    list(m_snapshot.machine.name, &m_snapshot);
    if (m_cluster) {
        for (const Snapshot& other : m_cluster->others)
            list(other.machine.name, &other);
    }
    for (const Cable& cable : m_network->cables) {
        list(cable.a.machine, nullptr);
        list(cable.b.machine, nullptr);
    }
    for (const NvLinkDomain& domain : m_network->domains) {
        for (const Tray& tray : domain.trays)
            list(tray.machine, nullptr);
    }
    std::ranges::stable_sort(m_hosts, naturalLess, &OutlinedHost::name);
    for (OutlinedHost& host : m_hosts)
        m_hostByName.emplace(host.name, &host);
    for (const NvLinkDomain& domain : m_network->domains) {
        for (const Tray& tray : domain.trays) {
            if (OutlinedHost* host = pointerIn(m_hostByName, tray.machine))
                host->tray = &tray;
        }
    }
}

void NetworkOutline::markFindings()
{
    for (const Finding& finding : m_findings) {
        if (!isAlarm(finding))
            continue;
        const Emphasis emphasis = emphasisFor(finding.severity);
        for (const LinkId& id : finding.cables) {
            if (const Cable* cable = findCable(id); cable && m_alarms.emplace(cable, &finding).second)
                m_troubled.push_back(cable);
        }
        for (const SwitchId& id : finding.switches) {
            if (OutlinedSwitch* named = pointerIn(m_switchById, id)) {
                raiseTo(named->own, emphasis);
                raiseTo(named->emphasis, emphasis);
                named->alarm = named->alarm ? named->alarm : &finding;
            }
        }
        OutlinedHost* host = pointerIn(m_hostByName, finding.machine);
        if (host) {
            raiseTo(host->emphasis, emphasis);
            host->alarm = host->alarm ? host->alarm : &finding;
        }
        if (finding.cables.empty() && (host || (!finding.switches.empty() && findSwitch(finding.switches.front()))))
            m_otherAlarms.push_back(&finding);
    }
}

void NetworkOutline::attachCables()
{
    std::map<CableMode, std::size_t> modes;
    std::size_t infiniBand = 0;
    for (const Cable& cable : m_network->cables) {
        const Emphasis emphasis = emphasisOf(cable);
        m_tally.add(cable);
        m_mostNvLinks = std::max(m_mostNvLinks, cable.count.value_or(0));
        if (emphasis != Emphasis::None && !m_alarms.contains(&cable))
            m_troubled.push_back(&cable);
        if (cable.kind == LinkKind::Network) {
            ++modes[cable.mode];
            ++infiniBand;
        }
        const auto attach = [&](auto* holder) {
            if (!holder || (!holder->cables.empty() && holder->cables.back() == &cable))
                return;
            holder->cables.push_back(&cable);
            holder->tally.add(cable);
            raiseTo(holder->emphasis, emphasis);
        };
        for (const CableEnd* end : {&cable.a, &cable.b}) {
            attach(pointerIn(m_switchById, end->switchId));
            attach(pointerIn(m_hostByName, end->machine));
        }
        if (!findSwitch(cable.a.switchId) && !findSwitch(cable.b.switchId))
            m_looseCables.push_back(&cable);
    }
    for (const auto& [mode, count] : modes) {
        if (2 * count > infiniBand)
            m_usualMode = mode;
    }
    for (OutlinedSwitch& each : m_switches) {
        std::ranges::stable_sort(each.cables, {},
                                 [&](const Cable* cable) { return nearEnd(*cable, each.self->id).port; });
        for (const Cable* cable : each.cables) {
            if (isUplink(*cable, *each.self))
                each.uplinks.add(*cable);
        }
    }
}

void NetworkOutline::sortTiers()
{
    std::unordered_set<SwitchId> hubs;
    for (const NvLinkDomain& domain : m_network->domains)
        hubs.insert(domain.switchId);
    std::map<int, SwitchTier, std::greater<>> tiers;
    for (const OutlinedSwitch& each : m_switches) {
        if (hubs.contains(each.self->id) || (each.self->tier == 1 && each.self->kind == SwitchKind::InfiniBand))
            continue;
        const int level = each.self->kind == SwitchKind::InfiniBand ? each.self->tier : 0;
        SwitchTier& tier = tiers[level];
        tier.level = level;
        tier.switches.push_back(&each);
        tier.uplinks.add(each.uplinks);
        for (const Cable* cable : each.cables) {
            // A cable within the tier counts at its end a.
            const OutlinedSwitch* first = findSwitch(cable->a.switchId);
            if (!first || first == &each || first->self->tier != each.self->tier)
                tier.tally.add(*cable);
        }
    }
    for (auto& [level, tier] : tiers)
        m_tiers.push_back(std::move(tier));
}

void NetworkOutline::groupLeaves()
{
    std::vector<const OutlinedSwitch*> leaves;
    for (const OutlinedSwitch& each : m_switches) {
        if (each.self->tier == 1 && each.self->kind == SwitchKind::InfiniBand)
            leaves.push_back(&each);
    }
    m_groups = groupsOfLeaves(*this, leaves);
}

void NetworkOutline::fillRacks()
{
    std::unordered_map<std::string_view, std::string_view> statuses;
    for (const ImexReading& reading : m_network->imex) {
        // Of several readings, one that is not READY is the one to show.
        for (const ImexNode& node : reading.nodes) {
            if (std::string_view& status = statuses[node.machine]; status.empty() || status == "READY")
                status = node.status;
        }
    }
    for (const NvLinkDomain& domain : m_network->domains) {
        const OutlinedSwitch* hub = findSwitch(domain.switchId);
        if (!hub)
            continue;
        OutlinedRack& rack = m_racks.emplace_back(OutlinedRack{&domain, hub, {}, hub->emphasis});
        std::unordered_map<std::string_view, std::vector<const Cable*>> gpus;
        for (const Cable* cable : hub->cables)
            gpus[farEnd(*cable, domain.switchId).machine].push_back(cable);
        for (const Tray& tray : domain.trays) {
            TrayRow& row = rack.trays.emplace_back(
                TrayRow{&tray, findHost(tray.machine), gpus[tray.machine], std::string(statuses[tray.machine])});
            std::ranges::stable_sort(row.gpus, {}, [](const Cable* cable) -> const NodeId& { return cable->a.node; });
            raiseTo(rack.emphasis, row.host ? row.host->emphasis : Emphasis::None);
        }
        std::ranges::stable_sort(rack.trays, {}, [](const TrayRow& row) {
            return std::tuple(!row.tray->slot, row.tray->slot, !row.tray->index, row.tray->index, row.host);
        });
    }
}

void NetworkOutline::gatherLooseHosts()
{
    std::unordered_set<const OutlinedHost*> placed;
    for (const LeafGroup& group : m_groups)
        placed.insert(group.hosts.begin(), group.hosts.end());
    for (const OutlinedRack& rack : m_racks) {
        for (const TrayRow& row : rack.trays)
            placed.insert(row.host);
    }
    for (const OutlinedHost& host : m_hosts) {
        if (!placed.contains(&host))
            m_looseHosts.push_back(&host);
    }
}

std::size_t NetworkOutline::leafCount() const
{
    return std::transform_reduce(m_groups.begin(), m_groups.end(), std::size_t{0}, std::plus(),
                                 [](const LeafGroup& group) { return group.rows.size(); });
}

const Cable* NetworkOutline::findCable(const LinkId& id) const
{
    return pointerIn(m_cableById, id);
}

const OutlinedSwitch* NetworkOutline::findSwitch(const SwitchId& id) const
{
    return pointerIn(m_switchById, id);
}

const OutlinedHost* NetworkOutline::findHost(const std::string& name) const
{
    return pointerIn(m_hostByName, name);
}

const Finding* NetworkOutline::alarmAbout(const Cable& cable) const
{
    return pointerIn(m_alarms, &cable);
}

bool NetworkOutline::isOneOfManySuspects(const Cable& cable) const
{
    constexpr std::size_t mostDrawnSingly = 4;
    const Finding* alarm = alarmAbout(cable);
    return alarm && cable.evidence.standing == Standing::Suspect && alarm->cables.size() > mostDrawnSingly;
}

Emphasis NetworkOutline::emphasisOf(const Cable& cable) const
{
    if (const Finding* alarm = alarmAbout(cable))
        return emphasisFor(alarm->severity);
    return isBlamed(cable.evidence.standing) ? Emphasis::Warning : Emphasis::None;
}

bool NetworkOutline::isUplink(const Cable& cable, const Switch& from) const
{
    const OutlinedSwitch* far = findSwitch(farEnd(cable, from.id).switchId);
    return far && far->self->tier > from.tier;
}

} // namespace lanemap
