// SPDX-License-Identifier: GPL-3.0-or-later
// Puts one machine's links and measurements to the tomography.
#include "diagnose/locate/paths.h"

namespace lanemap {
namespace {

/// The smallest step between PCIe modes is a halving, so anything under this is a lower mode.
constexpr double belowDesign = 0.9;
// A copy reaches 65% to 90% of the raw rate. Far less has another cause; more shows that the reading is stale.
constexpr double leastOfRawRate = 0.55;
constexpr double mostOfRawRate = 1.05;

bool stateExplainsRate(const Inquiry& inquiry, const Part& part)
{
    if (!part.is(LinkKind::Pcie))
        return false;
    const auto running = nominalRate(inquiry.modeOf(*part.link));
    const auto designed = inquiry.rates.design(*part.link).nominal;
    const Rate carried = part.record.fastest();
    return running && designed && *running < *designed * belowDesign && carried > *running * leastOfRawRate
        && carried < *running * mostOfRawRate;
}

} // namespace

Explanation explainSlowPaths(const Inquiry& inquiry, const PathSurvey& survey)
{
    std::vector<const Path*> slow;
    std::vector<SlowPath> paths;
    for (const Path& path : survey.paths) {
        if (!path.slow() || wasHindered(path.test()))
            continue;
        const auto& expected = path.reading->expected;
        slow.push_back(&path);
        paths.push_back({path.crossings, path.rate(), path.reference, path.loose, expected && !expected->assumed});
    }
    if (paths.empty())
        return {};
    std::vector<PartRecord> parts;
    for (const Part& part : survey.parts) {
        parts.push_back(part.record);
        parts.back().stateExplainsRate = stateExplainsRate(inquiry, part);
        parts.back().onEveryPath = part.is(LinkKind::Memory);
    }

    const Tomography found = blameParts(parts, paths);
    Explanation explanation;
    for (const Culprits& culprits : found.blames) {
        Blame& blame = explanation.blames.emplace_back(Blame{.seen = culprits.seen});
        for (const std::size_t part : culprits.parts)
            blame.parts.push_back(&survey.parts[part]);
        for (const std::size_t path : culprits.paths)
            blame.paths.push_back(slow[path]);
    }
    for (const std::size_t path : found.unexplained)
        explanation.unexplained.push_back(slow[path]);
    return explanation;
}

} // namespace lanemap
