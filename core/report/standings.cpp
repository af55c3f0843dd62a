// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/standings.h"

#include "hardware/link_design.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// On the way to a GPU, a rate is read as that of a host copy.
std::string unusualTestOn(const Machine& machine, const Link& link, const Measurement& result)
{
    if (link.kind != LinkKind::Pcie || machine.node(link.b).kind == NodeKind::Hca || isHostCopy(result.test))
        return {};
    return result.via.empty() ? "P2P" : "RDMA";
}

} // namespace

std::string explainStanding(Standing standing)
{
    switch (standing) {
    case Standing::Proven:
        return "traffic crossed it at close to what it should carry";
    case Standing::Limited:
        return "traffic crossed it, but a narrower link set the rate";
    case Standing::ReadsWell:
        return "its own state reads right, but no traffic has proved it";
    case Standing::Untested:
        return "nothing is known of its health";
    case Standing::Suspect:
        return "a warning or fault names it, by deduction";
    case Standing::Faulty:
        return "its own state, or a measurement that leaves no other suspect, shows the fault";
    }
    return {};
}

std::vector<Standing> standingsByTrust()
{
    constexpr auto all = valuesOf<Standing>();
    std::vector<Standing> standings(all.begin(), all.end());
    std::ranges::sort(standings, [](Standing first, Standing second) {
        return first != second && leastTrusted(first, second) == first;
    });
    return standings;
}

Ink inkOf(Standing standing)
{
    switch (standing) {
    case Standing::Proven:
    case Standing::Limited:
        return Ink::Ok;
    case Standing::ReadsWell:
    case Standing::Untested:
        return Ink::MutedText;
    case Standing::Suspect:
        return Ink::Warning;
    case Standing::Faulty:
        return Ink::Fault;
    }
    return Ink::MutedText;
}

Standing deviceStandingOf(const Snapshot& snapshot, const Node& device)
{
    const Standing standing = standingOf(snapshot, device.id);
    if (!wasTested(standing) || !unlistedFabricOf(snapshot.machine, device.id)
        || gpusWithUnlistedFabric(snapshot.machine).empty())
        return standing;
    const bool crossed = std::ranges::any_of(snapshot.measurements, [&](const Measurement& result) {
        return result.test == TestKind::PeerToPeer && result.from == device.id && shareOf(result) >= healthyShare
            && !shownRoute(snapshot.machine, result).assumedAt.empty();
    });
    return crossed ? standing : Standing::Untested;
}

std::string deviceStandingTitle(Standing standing)
{
    return standing == Standing::Faulty ? "affected by a fault" : standingTitle(standing);
}

bool isUnprovenOk(const Snapshot& snapshot)
{
    return snapshot.verdict == Verdict::Ok && std::ranges::any_of(coverageOf(snapshot), [](const Coverage& coverage) {
               return coverage.role != LinkRole::Adapter && !coverage.left.empty();
           });
}

Ink verdictInk(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return Ink::Ok;
    case Verdict::Warning:
        return Ink::Warning;
    case Verdict::Fault:
        return Ink::Fault;
    case Verdict::Unknown:
        return Ink::MutedText;
    }
    return Ink::MutedText;
}

bool hasStanding(const Node& node)
{
    return node.kind == NodeKind::Gpu || node.kind == NodeKind::Hca;
}

TellingRates::TellingRates(const Snapshot& snapshot) : m_snapshot(snapshot)
{
    for (const Measurement& result : snapshot.measurements)
        m_measurements.emplace(result.id, &result);
}

std::optional<TellingRate> TellingRates::of(const Link& link) const
{
    const LinkEvidence& evidence = evidenceOf(m_snapshot, link.id);
    if (!evidence.telling)
        return std::nullopt;
    TellingRate telling{evidence.telling->rate, evidence.telling->expected, evidence.standing == Standing::Limited};
    // What the route should reach says nothing of a link that is wider than the route.
    if (telling.atLeast)
        telling.due = evidence.designed > telling.due ? evidence.designed : std::nullopt;
    telling.ofBundle = leadsToNvSwitch(m_snapshot.machine, link);
    if (const auto found = m_measurements.find(evidence.telling->measurement); found != m_measurements.end()) {
        telling.measurement = found->second;
        telling.unusualTest = unusualTestOn(m_snapshot.machine, link, *found->second);
    }
    return telling;
}

std::string toString(const TellingRate& telling)
{
    return fmt::format("{}{}{}", telling.atLeast ? "≥" : "", formatFigure(telling.rate.gbPerSecond()),
                       telling.due ? " of " + formatFigure(telling.due->gbPerSecond()) : "");
}

std::string testBehind(const Machine& machine, const TellingRate& telling)
{
    if (!telling.measurement)
        return {};
    const std::string caveats = join(caveatsOf(*telling.measurement), ", ");
    return fmt::format("{}{}{}", describe(machine, *telling.measurement),
                       telling.ofBundle ? ", over all the GPU's NVLinks together" : "",
                       caveats.empty() ? "" : " (" + caveats + ")");
}

std::string describe(const Machine& machine, const TellingRate& telling)
{
    return joinPresent({toString(telling) + " GB/s", testBehind(machine, telling)}, ": ");
}

} // namespace lanemap
