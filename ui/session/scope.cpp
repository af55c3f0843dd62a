// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/session/scope.h"

#include "model/cluster.h"
#include "model/standing.h"
#include "model/text.h"
#include "report/network/outline.h"
#include "report/results.h"
#include "ui/session/offers.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::ui {

bool hasBeenMeasured(const Snapshot& snapshot)
{
    return std::ranges::any_of(snapshot.measurements, [](const Measurement& result) {
        return hasFigure(result) && result.origin != MeasurementOrigin::Predicted;
    });
}

bool hasBeenTried(const Snapshot& snapshot)
{
    const auto isBegun = [](const Coverage& coverage) { return coverage.tested > 0; };
    return hasBeenMeasured(snapshot) || (snapshot.watched && std::ranges::any_of(coverageOf(snapshot), isBegun));
}

bool isMachineTested(const Snapshot& snapshot)
{
    return hasBeenTried(snapshot) && std::ranges::all_of(coverageOf(snapshot), [](const Coverage& coverage) {
               return coverage.role == LinkRole::Adapter || coverage.left.empty();
           });
}

bool isTestedThroughout(const Snapshot& snapshot)
{
    if (networkComesFirst(snapshot))
        return !isUnprovenNetworkOk(snapshot);
    return std::ranges::all_of(membersOf(snapshot), [](const Snapshot* member) { return isMachineTested(*member); });
}

std::string describeCoverage(const Snapshot& snapshot)
{
    std::vector<std::string> parts;
    for (const Coverage& coverage : coverageOf(snapshot))
        parts.push_back(fmt::format("{} of {}{}", coverage.tested, countOf(coverage.total(), coverage.noun),
                                    parts.empty() ? " tested" : ""));
    return join(parts, ", ");
}

bool checkWouldAddTests(const Snapshot& snapshot)
{
    return std::ranges::any_of(planCheck(snapshot.machine, CheckDepth::Quick), [&](const TestCase& test) {
        const Measurement* result = findResult(snapshot, test);
        return !result || !hasFigure(*result);
    });
}

} // namespace lanemap::ui
