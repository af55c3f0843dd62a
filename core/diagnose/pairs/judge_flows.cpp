// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/judge_flows.h"

#include "diagnose/network/fabric_rules.h"
#include "diagnose/pairs/flow_findings.h"
#include "diagnose/phrases.h"
#include "diagnose/port_counters.h"
#include "model/standing.h"

#include <set>

namespace lanemap {
namespace {

using Tests = std::vector<const Measurement*>;

bool hasRun(const Measurement& test)
{
    return test.status != Status::Skipped && tellsOfNetwork(test);
}

std::string whyNotRun(const Measurement& test)
{
    return test.status == Status::Ok ? "other traffic shared its ports" : test.reason;
}

std::map<std::string, std::string> untestedAmong(const Tests& tests)
{
    using Way = std::tuple<std::string_view, std::string_view, bool>;
    const auto wayOf = [](const Measurement& test, bool sending) {
        return sending ? Way(test.fromHost, test.via.front().text(), true)
                       : Way(test.toHost, test.via.back().text(), false);
    };
    std::set<Way> tested;
    for (const Measurement* test : tests) {
        if (hasRun(*test))
            tested.insert({wayOf(*test, true), wayOf(*test, false)});
    }
    std::map<std::string, std::string> hosts;
    for (const Measurement* test : tests) {
        for (const bool sending : {true, false}) {
            const auto [host, hca, sends] = wayOf(*test, sending);
            if (!tested.contains({host, hca, sends}))
                hosts[std::string(host)]
                    = asSentence(fmt::format("the test of {} of {} with {} did not run: {}", hca, host,
                                             sending ? test->toHost : test->fromHost, whyNotRun(*test)));
        }
    }
    return hosts;
}

void recordCarried(LinkEvidence& evidence, bool forward, const Carried& carried)
{
    std::optional<Carried>& kept = forward ? evidence.forward : evidence.backward;
    if (!kept || carried.rate > kept->rate)
        kept = carried;
}

/// A cable is proven only as far as its lesser direction.
void proveCables(Network& network, const FlowSurvey& survey)
{
    const PairMap& map = survey.map();
    for (std::size_t adapter = 0; adapter < map.adapters().size(); ++adapter) {
        const auto number = map.adapters()[adapter].cable;
        for (const bool sending : {false, true}) {
            const PairFlow* flow = survey.way(adapter, sending).fastestNormal;
            if (!number || !flow || !flow->expected || flow->sluggish)
                continue;
            Cable& cable = network.cables[*number];
            recordCarried(cable.evidence, sending == (cable.a.machine == map.hostOf(adapter)),
                          {flow->rate(), *flow->expected, flow->test->id});
        }
    }
    // Cables that no source shows may have carried a part of the load.
    for (const BundleLoad& load :
         fabric::listsWholeFabric(network) ? std::span(survey.loads()) : std::span<const BundleLoad>()) {
        const PairFlow& first = survey.flows()[load.flows.front()];
        for (const auto& [number, forward] : map.bundles()[load.bundle.part].cables) {
            const Rate rate = payloadRateOf(network.cables[number]).value_or(Rate());
            if (const Rate carried = survey.leastCarried(load, rate); carried > Rate() && !first.sluggish)
                recordCarried(network.cables[number].evidence, forward == load.bundle.forward,
                              {carried, rate, first.test->id});
        }
    }
    for (Cable& cable : network.cables) {
        LinkEvidence& evidence = cable.evidence;
        if (cable.kind != LinkKind::Network || !evidence.forward || !evidence.backward)
            continue;
        const Carried& lesser = std::ranges::min(*evidence.forward, *evidence.backward, {}, &Carried::rate);
        const auto rate = payloadRateOf(cable);
        // Between switches, a low bound shows only that the load was too light to tell.
        if (cable.a.isSwitch() && lesser.rate < lesser.expected * healthyShare / 2)
            continue;
        evidence.telling = lesser;
        if (!isBlamed(evidence.standing))
            evidence.standing = rate && lesser.rate >= *rate * healthyShare ? Standing::Proven : Standing::Limited;
    }
}

/// Where all are slow alike, siblings hide it, and only the expected rate shows it.
void judgeAgainstExpected(NetworkInquiry& inquiry, const FlowSurvey& survey)
{
    FlowList flows;
    std::set<std::string_view> hosts;
    for (const PairFlow& flow : survey.flows()) {
        if (flow.sluggish && !flow.slow) {
            flows.push_back(&flow);
            hosts.insert({flow.result.fromHost, flow.result.toHost});
        }
    }
    if (flows.empty())
        return;
    const auto shareOfExpected = [](const PairFlow* flow) { return flow->rate() / flow->expected.value(); };
    const PairFlow& best = *std::ranges::max(flows, {}, shareOfExpected);
    const PairFlow& usual
        = *std::ranges::max(flows, {}, [](const PairFlow* flow) { return flow->reference / *flow->expected; });
    const bool crowded = std::ranges::all_of(flows, &PairFlow::crowded);
    const double tolerance = survey.map().adapters()[best.from].tolerance;
    const bool grave = !crowded && shareOfExpected(&best) < inquiry.threshold(Threshold::SlowFault) * tolerance;
    const std::string between
        = hosts.size() == 2 ? fmt::format("{} and {}", *hosts.begin(), *hosts.rbegin()) : countOf(hosts.size(), "host");
    Finding& finding = inquiry.report(
        Rule::SlowFabric, grave ? Severity::Fault : Severity::Warning,
        fmt::format("Tests between {} are slow alike: they reach {} Gb/s, {} of the {} that their ports should carry.",
                    between, formatFigure(usual.reference.gigabits()), shareInWords(usual.reference / *usual.expected),
                    formatFigure(usual.expected->gigabits())));
    restOn(finding, flows);
    finding.evidence = {fmt::format("The best, from {} to {}, reached {}.", adapterInWords(survey.map(), best.from),
                                    adapterInWords(survey.map(), best.to), ratesInWords({&best}))};
    finding.next
        = {hosts.size() == 2 ? "Test again among more hosts, to tell the two apart."
                             : "Look for what all share: the MTU, a rate limit on the service level or traffic "
                               "class, firmware, or the hosts' PCIe settings."};
    if (crowded)
        finding.next.emplace_back(
            "The tests ran side by side, and may have shared uplinks. With --parallel 1 each pair "
            "runs alone.");
}

void reportCorruption(NetworkInquiry& inquiry, const Tests& tests)
{
    Finding* finding = nullptr;
    for (const Measurement* test : tests) {
        if (test->status != Status::Corrupt)
            continue;
        if (!finding)
            finding = &inquiry.report(
                Rule::DataCorrupt, Severity::Fault,
                asSentence(fmt::format("data from {} of {} reached {} of {} damaged: {}", test->via.front().text(),
                                       test->fromHost, test->via.back().text(), test->toHost, test->reason)));
        finding->measurements.push_back(test->id);
    }
}

void reportGrownErrors(NetworkInquiry& inquiry, const FlowSurvey& survey)
{
    const PairMap& map = survey.map();
    std::map<std::size_t, ErrorCounters> growth;
    for (const PairFlow& flow : survey.flows()) {
        for (const auto& [place, counters] : flow.test->errorGrowth) {
            for (const auto& [name, count] : counters)
                growth[place.ends_with(" on " + flow.result.fromHost) ? flow.from : flow.to][name] += count;
        }
    }
    const auto isMany = [&](const auto& counter) {
        return static_cast<double>(counter.second) >= inquiry.threshold(Threshold::ErrorGrowth);
    };
    for (const auto& [adapter, counters] : growth) {
        if (std::ranges::none_of(counters, isMany))
            continue;
        std::vector<const Cable*> cables;
        if (const auto cable = map.adapters()[adapter].cable)
            cables.push_back(&inquiry.network.cables[*cable]);
        Finding& finding = inquiry.report(Rule::ErrorsGrew, Severity::Warning,
                                          fmt::format("{} counted errors while it was tested with other hosts ({}).",
                                                      adapterInWords(map, adapter), countersInWords(counters)),
                                          cables);
        finding.machine = map.hostOf(adapter);
        finding.next = {"Reseat its cable at both ends, and test again. If they go on, replace it."};
    }
}

void doubtWhatDidNotRun(NetworkInquiry& inquiry, PairMap& map, const Tests& tests, const FlowBlame& blame)
{
    if (const auto hosts = untestedAmong(tests); !hosts.empty()) {
        const std::size_t more = hosts.size() - 1;
        inquiry.doubt(hosts.begin()->second
                      + (more > 0 ? fmt::format(" {} not wholly tested either.",
                                                countOf(more, "more host was", "more hosts were"))
                                  : ""));
    }
    for (const Measurement* test : tests) {
        if (tellsOfNetwork(*test))
            continue;
        const std::size_t from = map.adapterOf(test->fromHost, test->via.front());
        const auto* route = map.routeBetween(from, map.adapterOf(test->toHost, test->via.back()));
        if (route && !route->empty())
            inquiry.doubt(asSentence(fmt::format("a test of the uplinks between {} and {} did not run: {}",
                                                 test->fromHost, test->toHost, whyNotRun(*test))));
        appendOnce(inquiry.caveats, std::string("some tests did not run, but their adapters did well in others"));
    }
    if (!blame.unconfirmed.empty()) {
        const PairFlow& first = *blame.unconfirmed.front();
        inquiry.doubt(fmt::format("{} slow beside others and not repeated alone, such as that from {} to {}.",
                                  countOf(blame.unconfirmed.size(), "test was", "tests were"),
                                  adapterInWords(map, first.from), adapterInWords(map, first.to)));
    }
}

void stateWhatTrafficShowed(NetworkInquiry& inquiry, const FlowSurvey& survey)
{
    const PairMap& map = survey.map();
    std::set<std::size_t> hosts;
    FlowList best;
    for (std::size_t adapter = 0; adapter < map.adapters().size(); ++adapter) {
        if (const PairFlow* flow = survey.way(adapter, true).fastestNormal) {
            hosts.insert(map.adapters()[adapter].host);
            best.push_back(flow);
        }
    }
    if (best.empty())
        return;
    // A site's thresholds may let less pass.
    const bool asExpected = std::ranges::all_of(
        best, [](const PairFlow* flow) { return flow->expected && flow->rate() >= *flow->expected * healthyShare; });
    const auto unjudged
        = static_cast<std::size_t>(std::ranges::count_if(best, [](const PairFlow* flow) { return !flow->expected; }));
    inquiry.grounds.push_back(fmt::format("{} of {} {} ({})", countOf(best.size(), "adapter"),
                                          countOf(hosts.size(), "host"),
                                          asExpected ? "reached the expected rate" : "ran alike", ratesInWords(best)));
    if (unjudged > 0)
        inquiry.caveats.push_back(fmt::format("no rate is expected of {}, which could only be held against each other",
                                              countOf(unjudged, "adapter")));
    for (const std::size_t host : hosts) {
        for (const std::size_t adapter : map.hosts()[host].adapters) {
            if (map.hosts()[host].described && !survey.way(adapter, true).fastest)
                inquiry.doubt(fmt::format("No test between hosts reached {}.", adapterInWords(map, adapter)));
        }
    }
    const auto countCables = [&](bool uplinks, auto holds) {
        return static_cast<std::size_t>(std::ranges::count_if(inquiry.network.cables, [&](const Cable& cable) {
            return cable.kind == LinkKind::Network && cable.a.isSwitch() == uplinks && holds(cable.evidence.standing);
        }));
    };
    const std::size_t uplinks = countCables(true, [](Standing) { return true; });
    const std::size_t proven = countCables(true, [](Standing standing) { return standing == Standing::Proven; });
    if (proven > 0 && proven == uplinks)
        inquiry.grounds.push_back(
            fmt::format("traffic proved {}", uplinks == 1 ? "the uplink" : fmt::format("all {} uplinks", uplinks)));
    else if (uplinks > 0)
        inquiry.caveats.push_back(fmt::format("traffic proved {} of the {} uplinks",
                                              proven > 0 ? fmt::format("only {}", proven) : "none", uplinks));
    if (std::ranges::any_of(survey.flows(), [](const PairFlow& flow) { return flow.route == nullptr; })) {
        inquiry.caveats.emplace_back("the way between the hosts is not known, so no uplink was aimed at");
        inquiry.leaveUnchecked("the uplinks between switches", "Give `lanemap fleet --pairs` the fabric, as --fabric.");
    }
    const auto countSlow = [&](bool crowded) {
        return static_cast<std::size_t>(std::ranges::count_if(
            survey.flows(), [&](const PairFlow& flow) { return flow.slow && flow.crowded == crowded; }));
    };
    if (const std::size_t collided = countSlow(true); collided > 0)
        inquiry.caveats.push_back(fmt::format("{} slow only beside others, as when routes collide",
                                              countOf(collided, "test was", "tests were")));
    if (const std::size_t dips = countSlow(false); dips > 0)
        inquiry.caveats.push_back(fmt::format("{} slow once, but not again", countOf(dips, "test was", "tests were")));
}

} // namespace

void judgeFlows(NetworkInquiry& inquiry)
{
    const Tests tests = testsBetweenHosts(inquiry.network.measurements);
    if (tests.empty())
        return;
    PairMap map(inquiry.network, inquiry.machines);
    const FlowSurvey survey(map, flowsAmong(tests), inquiry.policy);
    std::vector<Measurement>& results = inquiry.network.measurements;
    for (const PairFlow& flow : survey.flows())
        results[static_cast<std::size_t>(flow.test - results.data())].expected = flow.expected;

    const FlowBlame blame = blameFlows(survey);
    proveCables(inquiry.network, survey);
    reportCorruption(inquiry, tests);
    reportGrownErrors(inquiry, survey);
    reportFlowBlame(inquiry, survey, blame);
    judgeAgainstExpected(inquiry, survey);
    // A copy, since it may gain adapters that the survey does not know.
    PairMap routes = map;
    doubtWhatDidNotRun(inquiry, routes, tests, blame);
    stateWhatTrafficShowed(inquiry, survey);
}

std::map<std::string, std::string> hostsLeftUntested(const Network& network)
{
    return untestedAmong(testsBetweenHosts(network.measurements));
}

} // namespace lanemap
