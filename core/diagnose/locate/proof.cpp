// SPDX-License-Identifier: GPL-3.0-or-later
// What the measurements prove of each link, and what they blame it for.
#include "diagnose/locate/paths.h"
#include "model/standing.h"

namespace lanemap {
namespace {

void keepFaster(std::optional<Carried>& kept, const Carried& carried)
{
    if (!kept || carried.rate > kept->rate)
        kept = carried;
}

/// Whether the rate fills the stage itself, rather than some narrower link of the route.
bool fillsStage(const Inquiry& inquiry, const Path& path, Stage stage, Rate rate)
{
    Rate capacity;
    for (const Hop& hop : stage)
        capacity = capacity + inquiry.rates.usable(*hop.link, path.test()).value_or(Rate());
    if (capacity > Rate())
        return rate >= capacity * healthyShare;
    // Where a GPU's own link is not described, the rate was held against the most that the GPU can do.
    const Link& link = *stage.front().link;
    return !path.loose && (isGpuInterconnect(link.kind) || inquiry.machine.node(link.b).kind == NodeKind::Gpu);
}

void recordPassage(Inquiry& inquiry, const Path& path, const Carried& carried, bool normal)
{
    for (const Stage stage : path.reading->route.stages()) {
        const bool filled = normal && fillsStage(inquiry, path, stage, carried.rate);
        for (const Hop& hop : stage) {
            LinkEvidence& evidence = inquiry.evidence[hop.link->id];
            keepFaster(hop.forward ? evidence.forward : evidence.backward, carried);
            if (normal && evidence.standing != Standing::Proven)
                evidence.standing = filled ? Standing::Proven : Standing::Limited;
        }
    }
}

} // namespace

void recordProof(Inquiry& inquiry, const PathSurvey& survey)
{
    for (const Path& path : survey.paths) {
        const Measurement& test = path.test();
        if (path.reference > Rate())
            inquiry.judgements[test.id] = {path.reference, path.bySiblings, path.least};
        const auto& expected = path.reading->expected;
        if (!expected)
            continue;
        const Carried carried{path.burst.value_or(path.rate()), expected->typical, test.id};
        const bool normal = !path.slow() && carried.rate >= carried.expected * healthyShare;
        recordPassage(inquiry, path, carried, normal);
        const NodeId& gpu = test.test == TestKind::HostToDevice ? test.to : test.from;
        if (normal && isHostCopy(test.test) && !inquiry.machine.uplink(gpu))
            appendOnce(inquiry.hostTested, gpu);
    }
}

void recordBlame(Inquiry& inquiry, const SlowLinks& slow)
{
    for (const Blame& blame : slow.blames) {
        const Path& lead = *leadingPaths(blame).front();
        const auto links = linksOf(inquiry.machine, blame);
        const bool certain
            = blame.seen || (links.size() == 1 && blame.parts.size() == 1 && slow.severity == Severity::Fault);
        for (const Link* link : links) {
            LinkEvidence& evidence = inquiry.evidence[link->id];
            evidence.standing = leastTrusted(evidence.standing, certain ? Standing::Faulty : Standing::Suspect);
            evidence.telling = Carried{lead.rate(), lead.reference, lead.test().id};
        }
    }
}

} // namespace lanemap
