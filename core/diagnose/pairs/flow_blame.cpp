// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/flow_blame.h"

#include <set>

namespace lanemap {
namespace {

/// To the locator a failed test is a very slow one, so that any traffic clears a part of it.
SlowPath slowPathOf(const PairFlow& flow, std::vector<Crossing> crossings)
{
    constexpr double shareOfFailed = 0.01;
    const Rate reference = flow.reference > Rate() ? flow.reference : Rate::fromGigabits(1);
    return {std::move(crossings), flow.result.rate.value_or(reference * shareOfFailed), reference, false, true};
}

void blameAdapters(const FlowSurvey& survey, FlowBlame& blame)
{
    std::vector<PartRecord> parts(survey.map().adapters().size());
    for (std::size_t adapter = 0; adapter < parts.size(); ++adapter) {
        for (const bool sending : {false, true}) {
            const auto& [fastest, normal] = survey.way(adapter, sending);
            parts[adapter].way(sending) = {normal ? normal->rate() : Rate(), fastest ? fastest->rate() : Rate()};
        }
    }
    FlowList flows;
    std::vector<SlowPath> paths;
    for (const PairFlow& flow : survey.flows()) {
        if (flow.slow && !survey.endsAreCleared(flow)) {
            flows.push_back(&flow);
            paths.push_back(slowPathOf(flow, {{flow.from, true}, {flow.to, false}}));
        }
    }
    for (const Culprits& culprits : blameParts(parts, paths).blames) {
        const std::size_t adapter = culprits.parts.front();
        FlowList telling;
        for (const std::size_t path : culprits.paths) {
            if (survey.isCleared(*flows[path], flows[path]->from != adapter))
                telling.push_back(flows[path]);
        }
        if (culprits.parts.size() == 1 && !std::ranges::all_of(telling, &PairFlow::crowded))
            blame.adapters[adapter] = std::move(telling);
    }
    for (const PairFlow* flow : flows) {
        for (const bool sender : {false, true}) {
            const std::size_t adapter = sender ? flow->from : flow->to;
            // Rails may be networks of their own, so silence alone proves nothing.
            if (!survey.isCleared(*flow, sender) && !blame.adapters.contains(adapter) && !flow->unanswered())
                blame.unsure[adapter].push_back(flow);
        }
    }
}

/// One fast flow clears only the cable that it took, so a bundle counts for what each of its cables must have carried.
void blameBundles(const FlowSurvey& survey, FlowList flows, FlowBlame& blame)
{
    std::vector<PartRecord> parts(survey.map().bundles().size());
    for (const BundleLoad& load : survey.loads()) {
        const auto isShort = [&](std::size_t flow) { return survey.flows()[flow].slow || survey.flows()[flow].pooled; };
        const Rate carried
            = survey.leastCarried(load, survey.map().bundles()[load.bundle.part].slowest.value_or(Rate()));
        Throughput& seen = parts[load.bundle.part].way(load.bundle.forward);
        seen.any = std::max(seen.any, carried);
        if (std::ranges::none_of(load.flows, isShort))
            seen.healthy = std::max(seen.healthy, carried);
    }
    // A passing dip on top of a slow cable must not look like a second fault.
    std::map<std::pair<std::size_t, std::size_t>, const PairFlow*> fastest;
    for (const PairFlow* flow : flows) {
        const PairFlow*& kept = fastest[{flow->from, flow->to}];
        kept = kept && kept->rate() >= flow->rate() ? kept : flow;
    }
    std::erase_if(flows, [&](const PairFlow* flow) { return fastest.at({flow->from, flow->to}) != flow; });
    std::vector<SlowPath> paths;
    paths.reserve(flows.size());
    for (const PairFlow* flow : flows)
        paths.push_back(slowPathOf(*flow, flow->route ? *flow->route : std::vector<Crossing>()));
    const Tomography located = blameParts(parts, paths);
    for (const Culprits& culprits : located.blames) {
        SlowBundles& slow = blame.uplinks.emplace_back(SlowBundles{.bundles = culprits.parts});
        for (const std::size_t path : culprits.paths)
            slow.flows.push_back(flows[path]);
    }
    for (const std::size_t path : located.unexplained) {
        if (flows[path]->slow && !flows[path]->redeemed)
            blame.betweenEnds.push_back(flows[path]);
    }
}

} // namespace

FlowBlame blameFlows(const FlowSurvey& survey)
{
    FlowBlame blame;
    blameAdapters(survey, blame);

    std::set<std::pair<std::size_t, std::size_t>> triedAlone;
    for (const PairFlow& flow : survey.flows()) {
        if (!flow.crowded)
            triedAlone.emplace(flow.from, flow.to);
    }
    FlowList between;
    for (const PairFlow& flow : survey.flows()) {
        if ((!flow.slow && !flow.pooled) || !survey.endsAreCleared(flow))
            continue;
        const bool lasting = !flow.redeemed && flow.leavesLeaf();
        if (flow.pooled || (lasting && (!flow.crowded || !flow.result.rate)))
            between.push_back(&flow);
        else if (!flow.result.rate)
            blame.failedOnce.push_back(&flow);
        else if (lasting && !triedAlone.contains({flow.from, flow.to}))
            blame.unconfirmed.push_back(&flow);
    }
    blameBundles(survey, std::move(between), blame);
    return blame;
}

} // namespace lanemap
