// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/flow_findings.h"

#include "diagnose/network/fabric_rules.h"
#include "diagnose/phrases.h"

#include <functional>
#include <set>

namespace lanemap {
namespace {

/// Beyond this, the hosts that cannot be cleared get one finding together, if there is a network to hold it.
constexpr std::size_t mostUnsureHostsSingly = 8;
/// Fewer slow hosts than this do not point to their switch.
constexpr std::size_t fewestToBlameLeaf = 3;
/// A rate in loopback that is no more than this above the slow one shares its cause.
constexpr double asSlowInLoopback = 1.3;

using FlowsByAdapter = std::map<std::size_t, FlowList>;

bool hasRate(const PairFlow* flow)
{
    return flow->result.rate.has_value();
}

const PairFlow& bestOf(const FlowList& flows)
{
    return *std::ranges::max(flows, {}, &PairFlow::share);
}

FlowList allOf(const FlowsByAdapter& adapters)
{
    FlowList all;
    for (const auto& [adapter, flows] : adapters)
        all.insert(all.end(), flows.begin(), flows.end());
    return all;
}

/// "194 Gb/s, where other pairs reach 388"
std::string outcomeInWords(const FlowList& flows)
{
    if (std::ranges::none_of(flows, hasRate))
        return "the test failed: " + flows.front()->result.reason;
    return fmt::format("{}, where other pairs reach {}", ratesInWords(flows),
                       formatFigure(bestOf(flows).reference.gigabits()));
}

class BlameReporter {
public:
    BlameReporter(NetworkInquiry& inquiry, const FlowSurvey& survey)
        : m_inquiry(inquiry), m_survey(survey), m_map(survey.map())
    {
    }

    void reportAdapters(FlowsByAdapter adapters)
    {
        // What all adapters of a host or of a leaf have in common is likelier than a fault in each.
        for (const auto& [host, own] : wholeGroups(adapters, &PairAdapter::host, 2))
            reportHost(host, own);
        for (const auto& [leaf, own] : wholeGroups(adapters, &PairAdapter::leaf, fewestToBlameLeaf))
            reportLeaf(leaf, own);
        for (const auto& [adapter, flows] : adapters)
            reportAdapter(adapter, flows);
    }

    void reportUnsure(const FlowsByAdapter& adapters)
    {
        std::map<std::size_t, FlowsByAdapter> byHost;
        for (const auto& entry : adapters)
            byHost[m_map.adapters()[entry.first].host].insert(entry);
        if (byHost.size() > mostUnsureHostsSingly && !m_inquiry.network.measurements.empty()) {
            const FlowList flows = allOf(adapters);
            explainUnsure(
                m_inquiry.report(Rule::FleetSlowPair, Severity::Warning,
                                 fmt::format("{} adapters of {} hosts did badly in every test ({}), and none "
                                             "could be singled out: {}.",
                                             adapters.size(), byHost.size(), outcomeInWords(flows), namesOf(adapters))),
                flows);
            return;
        }
        for (const auto& [host, own] : byHost) {
            const FlowList flows = allOf(own);
            Finding& finding = m_inquiry.report(
                Rule::FleetSlowPair, Severity::Warning,
                fmt::format("{} {} badly with {} ({}); either end, or the network between, may be the cause.",
                            namesOf(own), byNumber(own, "does", "do"), partnersOf(host, flows), outcomeInWords(flows)));
            pinOn(finding, own);
            explainUnsure(finding, flows);
        }
    }

    void reportUplinks(const SlowBundles& slow)
    {
        std::vector<const Cable*> cables;
        std::vector<std::string> sets;
        for (const std::size_t bundle : slow.bundles) {
            std::vector<const Cable*> own;
            for (const Crossing& cable : m_map.bundles()[bundle].cables)
                appendOnce(cables, own.emplace_back(&m_inquiry.network.cables[cable.part]));
            sets.push_back(bundleInWords(own));
        }
        const std::string subject
            = cables.size() == 1 ? sets.front() : fmt::format("at least one of {}", joinProse(sets));
        const bool single = cables.size() == 1;
        // A cable whose own counters show a fault spares its neighbours.
        const auto errs = [&](const Cable* cable) {
            const Finding* alarm = m_inquiry.alarmAbout(*cable);
            return alarm && (alarm->rule == nameOf(Rule::CableErrors) || alarm->rule == nameOf(Rule::CableFlaps));
        };
        const Finding* earlier = nullptr;
        if (std::ranges::any_of(cables, errs)) {
            std::erase_if(cables, std::not_fn(errs));
            earlier = m_inquiry.alarmAbout(*cables.front());
        }
        const bool pooled = std::ranges::all_of(slow.flows, &PairFlow::pooled);
        const PairFlow& worst = *std::ranges::min(slow.flows, {}, &PairFlow::share);
        const Severity severity = severityOf(slow.flows);
        Finding& finding
            = m_inquiry.report(Rule::SlowCable, severity,
                               asSentence(fmt::format("{} {} ({}), between hosts that do well otherwise", subject,
                                                      hasRate(&bestOf(slow.flows)) ? "is slow" : "carries no traffic",
                                                      outcomeInWords(slow.flows))),
                               cables);
        restOn(finding, slow.flows);
        std::vector<std::string> evidence{fmt::format(
            "The worst test ran from {} to {}.", adapterInWords(m_map, worst.from), adapterInWords(m_map, worst.to))};
        if (single || earlier) {
            blameCable(*cables.front(), worst, single ? severity : Severity::Warning);
            finding.next = {fabric::cableCommand(m_inquiry, *cables.front())};
        } else {
            evidence.emplace_back(pooled ? "All flows across them fell short alike. Adaptive routing spreads each flow "
                                           "over all these cables, so traffic cannot tell them apart."
                                         : "Routing decides which of these cables a flow takes, so traffic leaves "
                                           "them all suspect.");
            finding.next = stepsToSingleOut(worst, pooled);
        }
        if (earlier)
            evidence.push_back("The likely cause: " + earlier->summary);
        finding.evidence.insert(finding.evidence.begin(), evidence.begin(), evidence.end());
    }

    void reportPairs(const FlowList& between)
    {
        std::map<std::pair<std::size_t, std::size_t>, FlowList> byHosts;
        for (const PairFlow* flow : between)
            byHosts[std::minmax(m_map.adapters()[flow->from].host, m_map.adapters()[flow->to].host)].push_back(flow);
        for (const auto& [hosts, flows] : byHosts) {
            const PairFlow& first = *flows.front();
            for (const auto& [own, other] : {std::pair(first.from, first.to), std::pair(first.to, first.from)}) {
                Finding& finding = m_inquiry.report(
                    Rule::FleetSlowPair, Severity::Warning,
                    fmt::format("{} does badly with {} ({}). Both do well with others, which leaves the network "
                                "between them.",
                                adapterInWords(m_map, own), adapterInWords(m_map, other), outcomeInWords(flows)));
                pinOn(finding, {{own, flows}});
                restOn(finding, flows);
                if (!first.route)
                    finding.next = {std::string(giveFabric)};
            }
        }
    }

    void reportFailedOnce(const FlowList& flows)
    {
        const PairFlow& first = *flows.front();
        restOn(m_inquiry.report(
                   Rule::RdmaFailure, Severity::Warning,
                   asSentence(fmt::format("a test from {} to {} failed{}, though both worked at another time: {}",
                                          adapterInWords(m_map, first.from), adapterInWords(m_map, first.to),
                                          flows.size() > 1 ? fmt::format(", like {} more", flows.size() - 1) : "",
                                          first.result.reason))),
               flows);
    }

private:
    static constexpr std::string_view giveFabric
        = "To have the cables named, give `lanemap fleet --pairs` the output of ibnetdiscover, as --fabric.";

    /// Takes out the groups in which every tested adapter is slow.
    template <class Key>
    std::map<std::size_t, FlowsByAdapter> wholeGroups(FlowsByAdapter& slow, Key PairAdapter::* key, std::size_t fewest)
    {
        std::map<std::size_t, FlowsByAdapter> groups;
        std::set<std::size_t> mixed;
        for (std::size_t adapter = 0; adapter < m_map.adapters().size(); ++adapter) {
            const std::optional<std::size_t> group = m_map.adapters()[adapter].*key;
            if (!group || m_taken.contains(adapter))
                continue;
            if (const auto found = slow.find(adapter); found != slow.end() && hasRate(&bestOf(found->second)))
                groups[*group].insert(*found);
            else if (m_survey.way(adapter, true).fastestNormal || m_survey.way(adapter, false).fastestNormal)
                mixed.insert(*group);
        }
        std::erase_if(groups,
                      [&](const auto& group) { return mixed.contains(group.first) || group.second.size() < fewest; });
        for (const auto& [group, own] : groups) {
            for (const auto& [adapter, flows] : own)
                m_taken.insert(slow.extract(adapter).key());
        }
        return groups;
    }

    void reportHost(std::size_t host, const FlowsByAdapter& own)
    {
        const FlowList flows = allOf(own);
        const std::string& name = m_map.hosts()[host].name;
        Finding& finding = m_inquiry.report(
            Rule::SlowHost, severityOf(flows),
            fmt::format("{} is slow on {} adapters ({}), so the cause is in the host rather than in a cable.", name,
                        own.size() == 2 ? "both its" : fmt::format("all its {}", own.size()), outcomeInWords(flows)));
        pinOn(finding, own);
        restOn(finding, flows);
        finding.evidence
            = {asSentence(fmt::format("it was tried with {}, which did well with others", partnersOf(host, flows)))};
        finding.next = {"On that host, look at what its adapters share: memory, CPU settings, the IOMMU and firmware.",
                        commandStep("lanemap check --full")};
    }

    void reportLeaf(std::size_t leaf, const FlowsByAdapter& own)
    {
        const FlowList flows = allOf(own);
        const Switch& blamed = m_inquiry.network.switches[leaf];
        Finding& finding = m_inquiry.report(
            Rule::SlowFabric, severityOf(flows),
            fmt::format("All {} adapters that were tested on {} are slow ({}), which points to that switch.",
                        own.size(), blamed.name, outcomeInWords(flows)));
        finding.switches = {blamed.id};
        finding.evidence = {fmt::format("They are {}.", namesOf(own))};
        restOn(finding, flows);
        if (blamed.guid.known())
            finding.next = {commandStep("sudo ibqueryerrors --report-port -G " + toString(blamed.guid))};
    }

    void reportAdapter(std::size_t number, const FlowList& flows)
    {
        const PairAdapter& adapter = m_map.adapters()[number];
        const PairFlow& best = bestOf(flows);
        const bool measured = hasRate(&best);
        const bool inside = measured && adapter.loopback && *adapter.loopback < best.rate() * asSlowInLoopback;
        const bool outside = measured && !inside && adapter.loopback >= best.reference * healthyShare;
        const bool stayedUnderLeaf = !std::ranges::all_of(flows, &PairFlow::leavesLeaf);
        const Cable* cable = adapter.cable && !inside ? &m_inquiry.network.cables[*adapter.cable] : nullptr;
        const Finding* earlier = cable ? m_inquiry.alarmAbout(*cable) : nullptr;

        std::string subject = adapterInWords(m_map, number);
        if (outside)
            subject = cable ? fabric::cableInWords(*cable) : "the cable at " + subject;
        else if (!inside)
            subject += cable && cable->b.isSwitch() ? fmt::format(", or its cable to {},", endTitle(cable->b))
                                                    : ", or its cable,";
        const bool sends = m_survey.way(number, true).fastestNormal != nullptr;
        const bool receives = m_survey.way(number, false).fastestNormal != nullptr;
        const char* direction = sends == receives ? "" : sends ? " in receiving" : " in sending";
        const bool silent = std::ranges::all_of(flows, &PairFlow::unanswered);
        const std::string summary = fmt::format("{} {}{} with partners that do well with others ({})", subject,
                                                measured ? "is slow" : "fails", direction, outcomeInWords(flows));
        const Severity severity = silent ? Severity::Warning : severityOf(flows);
        Finding& finding
            = m_inquiry.report(silent ? Rule::PortCutOff : Rule::FleetSlowPort, severity, asSentence(summary),
                               cable ? std::vector{cable} : std::vector<const Cable*>());
        pinOn(finding, {{number, flows}});
        restOn(finding, flows);
        finding.evidence.push_back(fmt::format("It was tried with {}.", partnersOf(adapter.host, flows)));
        if (inside || outside)
            finding.evidence.push_back(
                fmt::format("In loopback, which does not touch the cable, the adapter {} {} Gb/s{}.",
                            inside ? "also moves only" : "moves", formatFigure(adapter.loopback->gigabits()),
                            inside ? ", so the cause is inside the host" : ""));
        if (cable && !stayedUnderLeaf)
            finding.evidence.emplace_back("No partner shared its switch, whose uplinks may also be the cause.");
        if (earlier)
            finding.evidence.push_back("This may be the cause: " + earlier->summary);
        if (cable)
            blameCable(*cable, best, outside && stayedUnderLeaf ? severity : Severity::Warning);
        if (inside)
            finding.next = {"On that host, check the adapter's PCIe link:", commandStep("lanemap check --full")};
        else
            finding.next
                = {"Read the cable's signal, then reseat or exchange it and test again:",
                   cable ? fabric::cableCommand(m_inquiry, *cable)
                         : commandStep(fmt::format("sudo mlxlink -d {} -m -c", shellQuote(adapter.hca.text())))};
    }

    void explainUnsure(Finding& finding, const FlowList& flows) const
    {
        restOn(finding, flows);
        if (std::ranges::all_of(flows, &PairFlow::crowded))
            finding.next = {"These tests ran beside others, which may have taken their cables. With --parallel 1 each "
                            "pair runs alone."};
        else
            finding.next = {"Test again among more hosts, so that each has a partner that does well."};
    }

    /// One test alone makes no fault.
    Severity severityOf(const FlowList& flows) const
    {
        const PairFlow& best = bestOf(flows);
        const double tolerance = std::min(m_map.adapters()[best.from].tolerance, m_map.adapters()[best.to].tolerance);
        return flows.size() > 1 && best.share() < m_inquiry.threshold(Threshold::SlowFault) * tolerance
            ? Severity::Fault
            : Severity::Warning;
    }

    /// For a cable that is the only one suspected. A fault leaves no doubt of it.
    void blameCable(const Cable& cable, const PairFlow& flow, Severity severity)
    {
        const auto number = static_cast<std::size_t>(&cable - m_inquiry.network.cables.data());
        LinkEvidence& evidence = m_inquiry.network.cables[number].evidence;
        if (severity == Severity::Fault)
            evidence.standing = Standing::Faulty;
        if (flow.test && hasRate(&flow))
            evidence.telling = Carried{flow.rate(), flow.reference, flow.test->id};
    }

    void pinOn(Finding& finding, const FlowsByAdapter& own) const
    {
        finding.machine = m_map.hostOf(own.begin()->first);
        const Snapshot* host = m_inquiry.findMachine(finding.machine);
        for (const auto& [adapter, flows] : own) {
            const NodeId& hca = m_map.adapters()[adapter].hca;
            if (m_inquiry.machines.empty() || (host && host->machine.findNode(hca)))
                appendOnce(finding.affects, hca);
        }
    }

    std::string namesOf(const FlowsByAdapter& adapters) const
    {
        std::vector<std::string> names;
        for (const auto& [adapter, flows] : adapters)
            names.push_back(adapterInWords(m_map, adapter));
        return firstFewOf(std::move(names));
    }

    std::string partnersOf(std::size_t host, const FlowList& flows) const
    {
        std::vector<std::string> names;
        for (const PairFlow* flow : flows)
            appendOnce(names, m_map.hostOf(m_map.adapters()[flow->from].host == host ? flow->to : flow->from));
        return firstFewOf(std::move(names));
    }

    /// "the 16 uplinks of leaf4"
    static std::string bundleInWords(const std::vector<const Cable*>& cables)
    {
        std::vector<std::string> lower;
        for (const Cable* cable : cables)
            appendOnce(lower, cable->a.name);
        return cables.size() == 1 ? fabric::cableInWords(*cables.front())
                                  : fmt::format("the {} uplinks of {}", cables.size(), firstFewOf(std::move(lower)));
    }

    std::vector<std::string> stepsToSingleOut(const PairFlow& flow, bool pooled) const
    {
        const auto lidOf = [&](std::size_t adapter) {
            return m_inquiry.network.cables[m_map.adapters()[adapter].cable.value()].a.lid;
        };
        std::vector<std::string> steps;
        if (!pooled && lidOf(flow.from) && lidOf(flow.to))
            steps = {"Unless routing is adaptive, this prints the cables that the worst test took:",
                     commandStep(fmt::format("sudo ibtracert {} {}", *lidOf(flow.from), *lidOf(flow.to)))};
        steps.insert(steps.end(),
                     {"See which of them counts errors, or waits to send:",
                      commandStep("sudo ibqueryerrors --report-port --data")});
        return steps;
    }

    NetworkInquiry& m_inquiry;
    const FlowSurvey& m_survey;
    const PairMap& m_map;
    std::set<std::size_t> m_taken; ///< the adapters that have been reported with a group
};

} // namespace

std::string adapterInWords(const PairMap& map, std::size_t adapter)
{
    const NodeId& hca = map.adapters()[adapter].hca;
    return fmt::format("{} of {}", hca.empty() ? "an adapter" : hca.text(), map.hostOf(adapter));
}

std::string ratesInWords(const FlowList& flows)
{
    constexpr double muchTheSame = 1.1;
    std::vector<double> rates;
    for (const PairFlow* flow : flows) {
        if (hasRate(flow))
            rates.push_back(flow->rate().gigabits());
    }
    const auto [least, most] = std::ranges::minmax(rates);
    return most <= least * muchTheSame ? formatFigure(upperMedian(rates)) + " Gb/s"
                                       : fmt::format("{} to {} Gb/s", formatFigure(least), formatFigure(most));
}

void restOn(Finding& finding, const FlowList& flows)
{
    constexpr std::size_t mostCited = 64;
    for (const PairFlow* flow : flows) {
        if (flow->test && finding.measurements.size() < mostCited)
            appendOnce(finding.measurements, flow->test->id);
    }
}

void reportFlowBlame(NetworkInquiry& inquiry, const FlowSurvey& survey, const FlowBlame& blame)
{
    BlameReporter reporter(inquiry, survey);
    reporter.reportAdapters(blame.adapters);
    for (const SlowBundles& slow : blame.uplinks)
        reporter.reportUplinks(slow);
    reporter.reportPairs(blame.betweenEnds);
    reporter.reportUnsure(blame.unsure);
    if (!blame.failedOnce.empty())
        reporter.reportFailedOnce(blame.failedOnce);
}

} // namespace lanemap
