// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/cluster.h"
#include "report/export/html_tables.h"
#include "report/export/markup.h"
#include "report/export/pictures.h"
#include "report/inspector.h"
#include "report/network/network_wording.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "report/standings.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

// The page's own ids start with a dot or hold one, which keeps them apart from those of devices.
namespace lanemap {
namespace {

/// What the page leaves a diagram in a window 1366 pixels wide.
constexpr Size pageRoom{1300, std::numeric_limits<double>::infinity()};

/// Sections, and the table of contents that leads to them.
class Contents {
public:
    void add(const std::string& title, const std::string& markup)
    {
        if (markup.empty())
            return;
        std::string id = "section." + toLower(title);
        std::ranges::replace(id, ' ', '-');
        m_links += linkTo(id, title) + '\n';
        m_sections += fmt::format("<h2 id=\"{}\">{}</h2>\n{}", id, escapeMarkup(title), markup);
    }
    std::string markup() const { return "<nav aria-label=\"Contents\">\n" + m_links + "</nav>\n" + m_sections; }

private:
    std::string m_links;
    std::string m_sections;
};

/// One machine's diagrams and findings, with links from each to the other.
class LinkedFindings {
public:
    LinkedFindings(const Snapshot& snapshot, std::string idPrefix) : m_snapshot(snapshot), m_prefix(std::move(idPrefix))
    {
    }

    /// Findings link only to a diagram that was drawn before them.
    std::string diagramMarkup(const std::optional<TestCase>& route)
    {
        if (m_snapshot.machine.nodes().empty())
            return {};
        std::string markup = viewMarkup({.route = route}, "diagram", m_prefix);
        if (route) {
            const Measurement* result = resultOnRoute(m_snapshot, *route);
            markup += element("p",
                              fmt::format("The lit route is {}: {}. {}", describe(m_snapshot.machine, *route),
                                          result ? resultText(*result) : "not tested",
                                          shownRoute(m_snapshot.machine, *route).caveat));
        }
        if (hasFabricView(m_snapshot.machine))
            markup += viewMarkup({.fabricView = true, .route = route}, "fabric view", m_prefix + "fabric.");
        return markup;
    }

    std::string findingsMarkup(bool alarms)
    {
        std::string markup;
        for (std::size_t index = 0; index < m_snapshot.findings.size(); ++index) {
            if (const Finding& finding = m_snapshot.findings[index]; isAlarm(finding) == alarms)
                markup += findingCard(m_snapshot.machine, finding, findingId(index), m_links[index]);
        }
        return markup;
    }

private:
    std::string findingId(std::size_t index) const { return fmt::format("{}finding.{}", m_prefix, index + 1); }

    std::string viewMarkup(DiagramOptions options, const std::string& name, const std::string& prefix)
    {
        options.detail = detailThatFits(m_snapshot, options, pageRoom);
        const Diagram diagram = layOutDiagram(m_snapshot, options);
        std::vector<DiagramPlace> places;
        for (std::size_t index = 0; index < m_snapshot.findings.size(); ++index) {
            const Finding& finding = m_snapshot.findings[index];
            DiagramPlace place{fmt::format("{}place.{}", prefix, index + 1), findingId(index), finding.affects,
                               finding.suspects};
            // The fabric view is for findings about its links.
            if (!isInDiagram(options.fabricView ? DiagramPlace{.links = place.links} : place, diagram))
                continue;
            m_links[index].push_back(linkTo(place.id, "Show in the " + name));
            places.push_back(std::move(place));
        }
        return "<div class=\"diagram\">" + drawDiagram(diagram, {}, places, prefix) + "</div>\n";
    }

    const Snapshot& m_snapshot;
    std::string m_prefix;
    std::map<std::size_t, std::vector<std::string>> m_links; ///< by finding
};

std::string machineMarkup(const Machine& machine)
{
    std::vector<HtmlRow> rows;
    for (const InspectorRow& row : inspect(machine).rows)
        rows.push_back({{row.label, row.value, row.source}});
    return tableMarkup({"Fact", "Value", "Source"}, rows);
}

std::string sourcesMarkup(const Snapshot& snapshot)
{
    std::vector<std::string> notices;
    for (const Notice& notice : noticesWithNetwork(snapshot))
        notices.push_back(fmt::format("{}: {}", noticeLabel(notice.kind), notice.text));
    std::vector<HtmlRow> rows;
    for (const LineCount& lines : snapshot.lines)
        rows.push_back(
            {{lines.file, std::to_string(lines.read), std::to_string(lines.silent), std::to_string(lines.unread)}});
    return bulletList(notices) + tableMarkup({"Text", "Lines read", "Saying nothing", "Unread"}, rows);
}

/// The snapshot's own verdict covers its whole cluster.
Verdict verdictAlone(const Snapshot& member)
{
    return member.cluster ? member.cluster->ownVerdict : member.verdict;
}

/// Every machine of a cluster, the worst first; none for a machine alone. Those that are only named are left to the
/// network's sections.
std::vector<const Snapshot*> worstFirst(const Snapshot& snapshot)
{
    std::vector<const Snapshot*> members = membersOf(snapshot);
    if (members.size() < 2)
        return {};
    if (hasNetworkMap(snapshot))
        std::erase_if(members, [](const Snapshot* member) { return isOnlyNamed(*member); });
    std::ranges::stable_sort(members, [](const Snapshot* first, const Snapshot* second) {
        const Verdict verdict = verdictAlone(*first);
        return verdict != verdictAlone(*second) && worseOf(verdict, verdictAlone(*second)) == verdict;
    });
    return members;
}

bool hasOwnSections(const Snapshot& snapshot)
{
    return !hasNetworkMap(snapshot) || !isOnlyNamed(snapshot);
}

/// The table of verdicts, and a part for each machine but the one that the rest of the page is about.
std::pair<std::string, std::string> clusterMarkup(const Snapshot& snapshot)
{
    // Pictures and tables for a thousand machines would make a page that no ticket takes.
    constexpr std::size_t mostInFull = 16;
    std::vector<HtmlRow> rows;
    std::string parts;
    const std::string firstSection = snapshot.machine.nodes().empty() ? "section.machine" : "section.diagram";
    for (const Snapshot* member : worstFirst(snapshot)) {
        const std::string id = fmt::format("machine.{}", rows.size() + 1);
        // Beside a map, healthy hosts would be most of the page.
        const bool inFull = rows.size() < mostInFull && (member->verdict != Verdict::Ok || !hasNetworkMap(snapshot));
        const bool hasPart = member != &snapshot && (inFull || member->verdict != Verdict::Ok);
        const auto alarm
            = std::ranges::find_if(member->findings, [](const Finding& finding) { return isAlarm(finding); });
        rows.push_back({{member->machine.name, upperCase(nameOf(verdictAlone(*member))),
                         member->cluster ? member->cluster->ownHeadline : member->headline},
                        alarm == member->findings.end() ? std::nullopt : std::optional(alarm->severity),
                        hasPart                   ? id
                            : member == &snapshot ? firstSection
                                                  : ""});
        if (!hasPart)
            continue;
        LinkedFindings linked(*member, id + ".");
        parts += fmt::format("<h3 id=\"{}\" class=\"machine\">{}</h3>\n", id,
                             escapeMarkup(machineTitle(member->machine)));
        parts += verdictMarkup(member->verdict, member->headline, isUnprovenOk(*member));
        parts += inFull && member->verdict != Verdict::Ok ? linked.diagramMarkup({}) : "";
        parts += linked.findingsMarkup(true) + (inFull ? linked.findingsMarkup(false) : "");
        if (inFull)
            parts += foldedAway("Events", timelineMarkup(*member)) + foldedAway("Links", linksMarkup(*member))
                + foldedAway("Devices", devicesMarkup(*member));
    }
    if (rows.empty())
        return {};
    const std::string scope = fmt::format("Down to \"Other machines\", this page is about {}.", snapshot.machine.name);
    return {tableMarkup({"Machine", "Verdict", "Why"}, rows)
                + element("p", hasOwnSections(snapshot) ? scope : "", "muted"),
            parts};
}

std::string machineHeading(const Snapshot& snapshot)
{
    const Machine& machine = snapshot.machine;
    const bool unproven = hasNetworkMap(snapshot) ? isUnprovenNetworkOk(snapshot) : isUnprovenOk(snapshot);
    std::string markup = element("p", join(inventoryOf(machine), " · "), "muted");
    markup += element("p", capitalised(join(provenanceOf(machine), " · ")), "muted");
    markup += verdictMarkup(snapshot.verdict, snapshot.headline, unproven);
    if (machine.origin == MachineOrigin::Simulated)
        markup += element("p", "This machine does not exist: its devices and rates are simulated.", "muted");
    return markup;
}

std::string networkHeading(const NetworkOutline& outline)
{
    const Snapshot& snapshot = outline.snapshot();
    std::string markup = element("p", join(inventoryOf(outline), " · "), "muted");
    markup += verdictMarkup(snapshot.verdict, snapshot.headline, isUnprovenNetworkOk(snapshot));
    if (outline.network().origin == MachineOrigin::Simulated)
        markup += element("p", "This network does not exist: its devices and rates are simulated.", "muted");
    return markup;
}

void addOwnSections(Contents& contents, const Snapshot& snapshot, const HtmlOptions& options)
{
    LinkedFindings linked(snapshot, "");
    contents.add("Diagram", linked.diagramMarkup(options.route));
    contents.add("Findings", linked.findingsMarkup(true));
    contents.add("Not checked", uncheckedMarkup(snapshot.unchecked));
    contents.add("Events", timelineMarkup(snapshot));
    contents.add("Rates", ratesMarkup(snapshot));
    contents.add("Notes", linked.findingsMarkup(false));
    contents.add("Devices", devicesMarkup(snapshot));
    contents.add("Links", linksMarkup(snapshot));
    contents.add("Machine", machineMarkup(snapshot.machine));
}

} // namespace

std::string htmlReport(const Snapshot& snapshot)
{
    return htmlReport(snapshot, {});
}

std::string htmlReport(const Snapshot& snapshot, const HtmlOptions& options)
{
    std::string title = exportTitle(snapshot.machine);
    std::string heading = machineHeading(snapshot);
    Contents contents;
    if (hasNetworkMap(snapshot)) {
        const NetworkOutline outline(snapshot);
        if (networkComesFirst(snapshot)) {
            title = networkTitle(outline.network());
            heading = networkHeading(outline);
        }
        for (const auto& [name, markup] : networkSections(outline))
            contents.add(name, markup);
    }
    const auto [verdicts, otherMachines] = clusterMarkup(snapshot);
    contents.add("Machines", verdicts);
    if (hasOwnSections(snapshot))
        addOwnSections(contents, snapshot, options);
    contents.add("Sources", sourcesMarkup(snapshot));
    contents.add("Other machines", otherMachines);
    return htmlPage(fmt::format("{}: {}", upperCase(nameOf(snapshot.verdict)), title),
                    element("h1", title) + heading + contents.markup(), options.palette);
}

} // namespace lanemap
