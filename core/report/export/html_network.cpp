// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/html_tables.h"
#include "report/export/markup.h"
#include "report/export/pictures.h"
#include "report/network/network_wording.h"
#include "report/results.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

// A page for a ticket lists what is wrong, and only so much of the rest. The CSV has every cable.
namespace lanemap {
namespace {

constexpr std::size_t mostNetworkFindings = 200;
constexpr std::size_t mostNetworkRows = 1500;

struct MarkedMap {
    std::string map;
    std::string alarms;
    std::string notes;
};

/// Every machine's alarms are here, since the map shows them. The notes of a machine stay in its own part.
MarkedMap mapWithFindings(const NetworkOutline& outline)
{
    const NetworkMap map = layOutNetwork(outline, {.width = 1250});
    MarkedMap marked;
    std::vector<MapPlace> places;
    std::size_t number = 0;
    for (const Finding& finding : outline.findings()) {
        const OutlinedHost* host = outline.findHost(finding.machine);
        const bool described = host && !host->onlyNamed();
        if ((described && !isAlarm(finding)) || ++number > mostNetworkFindings)
            continue;
        const MapPlace place{fmt::format("network.place.{}", number), fmt::format("network.finding.{}", number),
                             itemsOf(finding)};
        std::vector<std::string> links;
        if (std::ranges::any_of(map.parts, [&](const MapPart& part) { return part.isAmong(place.items); })) {
            links.push_back(linkTo(place.id, "Show in the map"));
            places.push_back(place);
        }
        Finding named = finding;
        named.summary = summaryWithHost(finding);
        (isAlarm(finding) ? marked.alarms : marked.notes)
            += findingCard((described ? *host->machine : outline.snapshot()).machine, named, place.back, links);
    }
    if (number > mostNetworkFindings)
        marked.alarms += element(
            "p", fmt::format("The snapshot has {}.", largeCountOf(number - mostNetworkFindings, "more finding")),
            "muted");
    marked.map = "<div class=\"diagram\">" + drawNetwork(map, {}, places) + "</div>\n";
    return marked;
}

std::string switchesMarkup(const NetworkOutline& outline)
{
    std::vector<HtmlRow> rows;
    for (const OutlinedSwitch& entry : outline.switches()) {
        const Switch& self = *entry.self;
        if (self.kind == SwitchKind::InfiniBand && (rows.size() < mostNetworkRows || entry.emphasis != Emphasis::None))
            rows.push_back(
                {{self.name, roleOf(self), toString(self.guid), self.lid ? std::to_string(*self.lid) : "",
                  tallyText(entry.tally), entry.uplinks.total() > 0 ? std::to_string(entry.uplinks.total()) : "",
                  formatIndexList(self.downPorts)},
                 severityOf(entry.emphasis)});
    }
    std::ranges::stable_sort(rows, std::greater(), &HtmlRow::flagged);
    return foldedAway(largeCountOf(rows.size(), "switch", "switches"),
                      tableMarkup({"Switch", "Tier", "GUID", "LID", "Cables", "Uplinks", "Ports empty or down"}, rows));
}

std::string cablesMarkup(const NetworkOutline& outline)
{
    const auto rowOf = [&](const Cable& cable) {
        return HtmlRow{{endAddress(cable.a), endAddress(cable.b), standingTitle(cable.evidence.standing),
                        modeText(cable), carriedText(outline.network(), cable), countersText(cable.a.errors),
                        countersText(cable.b.errors)},
                       severityOf(outline.emphasisOf(cable))};
    };
    std::vector<HtmlRow> troubled;
    for (const Cable* cable : outline.troubled())
        troubled.push_back(rowOf(*cable));
    std::vector<HtmlRow> others;
    for (const Cable& cable : outline.network().cables) {
        if (others.size() < mostNetworkRows && outline.emphasisOf(cable) == Emphasis::None)
            others.push_back(rowOf(cable));
    }
    std::vector<std::string> key;
    for (const Standing standing : standingsByTrust()) {
        if (const std::size_t count = outline.tally().count(standing); count > 0)
            key.push_back(fmt::format("{} ({}): {}.", capitalised(standingTitle(standing)), withThousands(count),
                                      explainStanding(standing)));
    }
    const std::vector<std::string> headings{
        "From", "To", "Standing", "Runs as", "Carried", "Counters at the first", "Counters at the second"};
    const std::size_t rest = outline.tally().total() - troubled.size();
    const std::string summary = largeCountOf(rest, "cable") + " with no finding";
    return bulletList(key) + tableMarkup(headings, troubled)
        + foldedAway(others.size() < rest ? fmt::format("The first {} of {}", withThousands(others.size()), summary)
                                          : summary,
                     tableMarkup(headings, others));
}

std::string ratesBetweenMarkup(const NetworkOutline& outline)
{
    const MeasurementFlags flags = flagMeasurements(outline.snapshot());
    std::vector<HtmlRow> rows;
    for (const Measurement& result : outline.network().measurements) {
        const auto flag = flags.find(result.id);
        rows.push_back(
            {{testBetweenHosts(result), resultText(result), result.expected ? toString(*result.expected) : ""},
             flag == flags.end() ? std::nullopt : std::optional(flag->second)});
    }
    std::ranges::stable_sort(rows, std::greater(), &HtmlRow::flagged);
    const std::string all = largeCountOf(rows.size(), "result");
    const bool cut = rows.size() > mostNetworkRows;
    rows.resize(std::min(rows.size(), mostNetworkRows));
    return foldedAway((cut ? fmt::format("{} of {}", withThousands(rows.size()), all) : all)
                          + ", those of a finding first",
                      tableMarkup({"Test", "Result", "Expected"}, rows));
}

} // namespace

std::vector<std::pair<std::string, std::string>> networkSections(const NetworkOutline& outline)
{
    const MarkedMap marked = mapWithFindings(outline);
    return {{"Network", marked.map},
            {"Faults and warnings", marked.alarms},
            {"Not checked in the network", uncheckedMarkup(outline.network().unchecked)},
            {"Network notes", marked.notes},
            {"Cables", cablesMarkup(outline)},
            {"Switches", switchesMarkup(outline)},
            {"Rates between hosts", ratesBetweenMarkup(outline)}};
}

} // namespace lanemap
