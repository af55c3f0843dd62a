// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/network_wording.h"

#include "model/cluster.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

std::string standingOfSeveral(Standing standing)
{
    return standing == Standing::ReadsWell ? "read well" : standingTitle(standing);
}

/// Counters that say nothing of the cable itself would mislead on its label.
std::string tellingCounterOf(const Cable& cable)
{
    for (const auto counters : {&CableEnd::growth, &CableEnd::errors}) {
        ErrorCounters telling;
        for (const char* name :
             {"link_downed", "symbol_error", "link_error_recovery", "local_link_integrity_errors", "port_rcv_errors"}) {
            for (const CableEnd* end : {&cable.a, &cable.b}) {
                const auto found = (end->*counters).find(name);
                if (found != (end->*counters).end() && found->second > 0 && telling.size() < 2)
                    telling[name] = std::max(telling[name], found->second);
            }
        }
        if (!telling.empty())
            return countersText(telling, counters == &CableEnd::growth ? "+" : "");
    }
    return {};
}

std::string shortModeText(const NetworkOutline& outline, const Cable& cable)
{
    if (cable.count && *cable.count < outline.mostNvLinks())
        return fmt::format("{}; others have {}", modeText(cable), outline.mostNvLinks());
    const auto rate = rateOf(cable.mode);
    if (!rate)
        return {};
    const CableMode& able = rateOf(cable.a.ability) < rateOf(cable.b.ability) ? cable.a.ability : cable.b.ability;
    if (rateOf(able) > rate)
        return fmt::format("{} of {}", toString(cable.mode), toString(able));
    if (rateOf(outline.usualMode()) > rate)
        return fmt::format("{}; most run {}", toString(cable.mode), toString(outline.usualMode()));
    return {};
}

} // namespace

std::string withThousands(std::uint64_t number)
{
    return fmt::format("{}", fmt::group_digits(number));
}

std::string largeCountOf(std::size_t count, std::string_view singular, std::string_view plural)
{
    const std::string plain = countOf(count, singular, plural);
    return withThousands(count) + plain.substr(plain.find(' '));
}

std::string standingsText(const CableTally& tally)
{
    const std::size_t total = tally.total();
    if (total == 1)
        return standingTitle(tally.least());
    std::vector<std::string> parts;
    for (const Standing standing : standingsByTrust()) {
        const std::size_t count = tally.count(standing);
        if (count > 0)
            parts.push_back(fmt::format("{} {}",
                                        count < total    ? withThousands(count)
                                            : total == 2 ? "both"
                                                         : "all",
                                        count == 1 ? standingTitle(standing) : standingOfSeveral(standing)));
    }
    return join(parts, ", ");
}

std::string tallyText(const CableTally& tally, std::string_view noun)
{
    if (tally.total() == 0)
        return fmt::format("no {} known", noun);
    const bool alike = tally.count(tally.least()) == tally.total();
    return largeCountOf(tally.total(), noun) + (alike ? ", " : ": ") + standingsText(tally);
}

std::string cablesText(const std::vector<const Cable*>& cables)
{
    CableTally gpus;
    CableTally plain;
    std::size_t trays = 0;
    for (const Cable* cable : cables) {
        if (isWholeTray(*cable))
            ++trays;
        else
            (cable->kind == LinkKind::NvLink ? gpus : plain).add(*cable);
    }
    const std::string unread = trays == 0 ? ""
        : gpus.total() == 0               ? "GPUs not read"
                                          : fmt::format("those of {} not read", countOf(trays, "tray"));
    return joinPresent({gpus.total() > 0 ? tallyText(gpus, "GPU") : "", unread,
                        plain.total() > 0 || cables.empty() ? tallyText(plain) : ""},
                       "; ");
}

std::string networkTitle(const Network& network)
{
    const bool infiniBand = std::ranges::count(network.switches, SwitchKind::InfiniBand, &Switch::kind) > 0;
    std::vector<std::string> parts;
    if (infiniBand)
        parts.emplace_back("InfiniBand fabric");
    if (!network.domains.empty())
        parts.emplace_back(network.domains.size() == 1 ? "NVLink domain" : "NVLink domains");
    const std::string title = parts.empty() ? "Network" : joinProse(parts);
    return network.origin == MachineOrigin::Live ? title : fmt::format("{} ({})", title, nameOf(network.origin));
}

std::vector<std::string> inventoryOf(const NetworkOutline& outline)
{
    const Network& network = outline.network();
    std::vector<std::string> parts;
    const auto add = [&](auto count, std::string_view singular, std::string_view plural = {}) {
        if (count > 0)
            parts.push_back(largeCountOf(static_cast<std::size_t>(count), singular, plural));
    };
    std::size_t unnamed = 0;
    for (const LeafGroup& group : outline.groups())
        unnamed += group.unnamed;
    add(std::ranges::count(network.switches, SwitchKind::InfiniBand, &Switch::kind), "switch", "switches");
    add(outline.hosts().size(), "host");
    add(unnamed, "unnamed adapter");
    add(std::ranges::count(network.cables, LinkKind::NvLink, &Cable::kind)
            - std::ranges::count_if(network.cables, isWholeTray),
        "GPU");
    add(std::ranges::count(network.cables, LinkKind::Network, &Cable::kind), "cable");
    return parts;
}

std::string roleOf(const Switch& self)
{
    return self.kind == SwitchKind::NvLink ? "NVLink switches" : countOfTier(1, self.tier).substr(2);
}

std::string countOfTier(std::size_t count, int level)
{
    if (level == 1)
        return largeCountOf(count, "leaf", "leaves");
    if (level == 2)
        return largeCountOf(count, "spine");
    const std::string kind = level == 3 ? "core " : level > 3 ? fmt::format("tier-{} ", level) : "";
    return largeCountOf(count, kind + "switch", kind + "switches");
}

std::string groupTitle(const LeafGroup& group)
{
    const std::string& first = group.railed ? group.hosts.front()->name : group.rows.front().leaf->label;
    const std::string& last = group.railed ? group.hosts.back()->name : group.rows.back().leaf->label;
    return first == last ? first : first + " – " + last;
}

std::string hostsText(const LeafGroup& group)
{
    return joinPresent({group.hosts.empty() ? "" : largeCountOf(group.hosts.size(), "host"),
                        group.unnamed == 0 ? "" : largeCountOf(group.unnamed, "unnamed adapter")},
                       ", ");
}

std::string placeOf(const Tray& tray)
{
    return joinPresent(
        {tray.slot ? fmt::format("slot {}", *tray.slot) : "", tray.index ? fmt::format("tray {}", *tray.index) : ""},
        ", ");
}

std::string rackText(const OutlinedRack& rack)
{
    return largeCountOf(rack.trays.size(), "tray") + ", " + cablesText(rack.hub->cables);
}

std::string hostStateText(const OutlinedHost& host)
{
    if (host.emphasis >= Emphasis::Warning)
        return host.emphasis == Emphasis::Fault ? "fault" : "warning";
    if (host.onlyNamed())
        return "only named";
    const Snapshot& machine = *host.machine;
    if ((machine.cluster ? machine.cluster->ownVerdict : machine.verdict) != Verdict::Ok)
        return "no verdict";
    const auto isDone
        = [](const Coverage& coverage) { return coverage.role == LinkRole::Adapter || coverage.left.empty(); };
    return !machine.measurements.empty() && std::ranges::all_of(coverageOf(machine), isDone) ? "ok" : "not tested";
}

std::string summaryWithHost(const Finding& finding)
{
    return contains(finding.summary, finding.machine) ? finding.summary : finding.machine + ": " + finding.summary;
}

std::string ruleWords(const Finding& finding)
{
    constexpr std::array names{"NVLink", "NVSwitch", "IMEX", "PCIe", "GPU", "HCA",
                               "RDMA",   "ECC",      "Xid",  "xGMI", "NUMA"};
    std::vector<std::string> words;
    for (const std::string_view word : split(finding.rule, '-')) {
        const auto* const name = std::ranges::find_if(names, [&](const char* each) { return toLower(each) == word; });
        words.emplace_back(name == names.end() ? word : *name);
    }
    return join(words, " ");
}

std::string endLabel(const NetworkOutline& outline, const CableEnd& end)
{
    const OutlinedSwitch* at = outline.findSwitch(end.switchId);
    if (!at)
        return endTitle(end);
    return end.port ? fmt::format("{} port {}", at->label, *end.port) : at->label;
}

std::string modeText(const Cable& cable)
{
    if (cable.state == PortState::Down)
        return "down";
    if (cable.count)
        return countOf(static_cast<std::size_t>(std::max(*cable.count, 0)), "NVLink");
    return joinPresent({toString(cable.mode), cable.state == PortState::Initializing ? "initializing" : ""}, ", ");
}

std::string countersText(const ErrorCounters& counters, std::string_view sign)
{
    std::vector<std::string> parts;
    for (const auto& [name, count] : counters) {
        if (count > 0)
            parts.push_back(fmt::format("{} {}{}", name, sign, withThousands(count)));
    }
    return join(parts, ", ");
}

std::string carriedText(const Network& network, const Cable& cable)
{
    const std::optional<Carried>& carried = cable.evidence.telling;
    if (!carried)
        return {};
    return fmt::format("{}{} of {}{}", cable.evidence.standing == Standing::Limited ? "≥" : "",
                       formatFigure(carried->rate.gbPerSecond()), toString(carried->expected),
                       network.origin == MachineOrigin::Simulated ? " (simulated)" : "");
}

std::string testBetweenHosts(const TestCase& test)
{
    const auto nameOfEnd = [](const Endpoint& end) {
        return joinPresent({end.host, (end.hca.empty() ? end.node : end.hca).text()}, " ");
    };
    const TestEnds ends = endsOf(test);
    return joinPresent({testTitle(test.test), joinPresent({nameOfEnd(ends.from), nameOfEnd(ends.to)}, " → ")}, ", ");
}

std::string symptomOf(const NetworkOutline& outline, const Cable& cable)
{
    const Finding* alarm = outline.alarmAbout(cable);
    if (!alarm || cable.state == PortState::Down)
        return modeText(cable);
    const std::string carried = alarm->measurements.empty() ? "" : carriedText(outline.network(), cable);
    for (const std::string& symptom : {shortModeText(outline, cable), carried, tellingCounterOf(cable)}) {
        if (!symptom.empty())
            return symptom;
    }
    const bool usual = cable.kind == LinkKind::NvLink || cable.mode == outline.usualMode();
    return joinPresent({usual ? "" : modeText(cable), ruleWords(*alarm)}, ": ");
}

std::string describe(const NetworkOutline& outline, const Cable& cable)
{
    const Finding* alarm = outline.alarmAbout(cable);
    return joinPresent({cableTitle(cable),
                        joinPresent({modeText(cable), standingTitle(cable.evidence.standing),
                                     carriedText(outline.network(), cable), cable.inferred ? "inferred" : ""},
                                    ", "),
                        alarm ? alarm->summary : ""},
                       "\n");
}

std::string describe(const OutlinedSwitch& entry)
{
    const Switch& self = *entry.self;
    return joinPresent({self.name,
                        joinPresent({roleOf(self), self.guid.known() ? "GUID " + toString(self.guid) : "",
                                     self.lid ? fmt::format("LID {}", *self.lid) : "", self.inferred ? "inferred" : ""},
                                    ", "),
                        cablesText(entry.cables),
                        entry.uplinks.total() > 0 ? largeCountOf(entry.uplinks.total(), "uplink") : "",
                        entry.alarm ? entry.alarm->summary : ""},
                       "\n");
}

std::string describe(const OutlinedHost& host)
{
    return joinPresent(
        {host.name + ": " + hostStateText(host), cablesText(host.cables), host.alarm ? host.alarm->summary : ""}, "\n");
}

} // namespace lanemap
