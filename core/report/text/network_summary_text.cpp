// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/pairs/flows.h"
#include "model/cluster.h"
#include "report/network/network_wording.h"
#include "report/results.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

/// The counts, and why no verdict could be given, which no finding says.
void writeHostVerdicts(TextPage& page, const Snapshot& snapshot)
{
    constexpr std::size_t mostUnknownListed = 4;
    const std::vector<const Snapshot*> described = describedMembers(snapshot);
    if (described.size() < 2)
        return;
    std::map<Verdict, std::size_t> counts;
    std::vector<std::pair<std::string, std::string>> unknown;
    for (const Snapshot* member : described) {
        const Verdict own = member->cluster ? member->cluster->ownVerdict : member->verdict;
        ++counts[own];
        if (own == Verdict::Unknown && (unknown.size() < mostUnknownListed || page.style().verbose))
            unknown.emplace_back(member->machine.name,
                                 member->cluster ? member->cluster->ownHeadline : member->headline);
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size() + 1);
    for (const auto& [verdict, count] : counts)
        parts.push_back(fmt::format("{} {}", withThousands(count), nameOf(verdict)));
    if (const std::size_t named = snapshot.cluster->others.size() + 1 - described.size(); named > 0)
        parts.push_back(withThousands(named) + " only named");
    page.paragraph({"  Hosts    "}, {join(parts, ", ")});
    for (const auto& [name, reason] : unknown)
        page.paragraph({"           "}, {fmt::format("{}: {}", name, reason), Tone::Muted});
}

void writeRatesBetweenHosts(TextPage& page, const Network& network)
{
    using Kind = std::tuple<TestKind, CopyEngine, bool, std::string_view, MeasurementOrigin>;
    std::map<Kind, std::vector<const Measurement*>> byKind;
    std::size_t without = 0;
    for (const Measurement& result : network.measurements) {
        if (result.rate)
            byKind[{result.test, result.engine, result.duplex, surveyOf(result), result.origin}].push_back(&result);
        else
            ++without;
    }
    std::vector<TextRow> rows;
    for (auto& [kind, results] : byKind) {
        std::ranges::sort(results, {}, &Measurement::rate);
        const Measurement& median = *results[results.size() / 2];
        const auto isAlike = [&](const auto& other) {
            return other.second.front()->test == median.test && other.second.front()->duplex == median.duplex;
        };
        // Only the tool's own name tells two tests of a kind apart.
        const bool named = median.origin == MeasurementOrigin::Imported && !median.run.empty()
            && std::ranges::count_if(byKind, isAlike) > 1;
        rows.push_back({{named ? std::string(surveyOf(median))
                               : testTitle(median.test) + (median.duplex ? ", both ways at once" : "")},
                        {largeCountOf(results.size(), "result"), Tone::Plain, true},
                        {fmt::format("{:.1f}", figureOf(*results.front())), Tone::Plain, true},
                        {resultText(median)}});
    }
    if (!rows.empty())
        page.heading("Rates between hosts", "GB/s in one direction: the lowest, then the median");
    page.table(rows);
    if (without > 0)
        page.line({{fmt::format("  {} gave no rate", largeCountOf(without, "test")), Tone::Muted}});
}

} // namespace

std::vector<const Snapshot*> describedMembers(const Snapshot& snapshot)
{
    std::vector<const Snapshot*> members = membersOf(snapshot);
    std::erase_if(members, [](const Snapshot* member) { return isOnlyNamed(*member); });
    return members;
}

void writeNetworkSummary(TextPage& page, const Snapshot& snapshot)
{
    const NetworkOutline outline(snapshot);
    page.heading(networkTitle(outline.network()));
    if (const std::string parts = join(inventoryOf(outline), ", "); !parts.empty())
        page.paragraph({"  "}, {parts});
    if (outline.tally().total() > 0)
        page.paragraph({"  Cables   "}, {standingsText(outline.tally())});
    writeHostVerdicts(page, snapshot);
    writeRatesBetweenHosts(page, outline.network());
}

} // namespace lanemap
