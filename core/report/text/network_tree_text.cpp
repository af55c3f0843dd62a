// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/network/network_wording.h"
#include "report/standings.h"
#include "report/text/sections.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

constexpr std::size_t mostCablesInTree = 24;
constexpr std::size_t mostSwitchesInTree = 48;
constexpr std::size_t mostRacksInTree = 2;
constexpr std::size_t mostHostsNamed = 12;

Tone toneOfEmphasis(Emphasis emphasis, Tone plain = Tone::Plain)
{
    return severityOf(emphasis) ? toneOf(severityOf(emphasis)) : plain;
}

class NetworkTreeWriter {
public:
    NetworkTreeWriter(TextPage& page, const NetworkOutline& outline)
        : m_page(page),
          m_outline(outline),
          m_everyCable(page.style().verbose || outline.tally().total() <= mostCablesInTree),
          m_everySwitch(page.style().verbose || outline.switches().size() <= mostSwitchesInTree)
    {
    }

    void write()
    {
        m_page.heading(networkTitle(m_outline.network()));
        m_page.paragraph({"  "}, {join(inventoryOf(m_outline), ", ")});
        if (const CableMode& mode = m_outline.usualMode(); mode.known())
            m_page.paragraph(
                {"  "}, {fmt::format("Cables: {}; most run at {}", standingsText(m_outline.tally()), toString(mode))});
        for (const OutlinedRack& rack : m_outline.racks())
            writeRack(rack);
        for (const SwitchTier& tier : m_outline.tiers()) {
            if (tier.level > 0)
                writeTier(tier);
        }
        writeGroups();
        if (!m_outline.tiers().empty() && m_outline.tiers().back().level == 0)
            writeTier(m_outline.tiers().back());
        writeLooseCables();
        if (!m_outline.looseHosts().empty()) {
            m_page.heading(largeCountOf(m_outline.looseHosts().size(), "host"), "at no known leaf or rack");
            writeHosts(m_outline.looseHosts());
        }
    }

private:
    bool isListed(const Cable& cable) const { return m_everyCable || m_outline.emphasisOf(cable) != Emphasis::None; }

    TextSpan cableText(const Cable& cable, const std::string& whereTo) const
    {
        const CableEnd& erring = countersText(cable.a.errors).empty() ? cable.b : cable.a;
        const Emphasis emphasis = m_outline.emphasisOf(cable);
        return {joinPresent({whereTo, symptomOf(m_outline, cable), standingTitle(cable.evidence.standing),
                             emphasis == Emphasis::None ? countersText(erring.errors) : ""},
                            ", "),
                toneOfEmphasis(emphasis)};
    }

    /// Each row of a table is followed by its own lines, which do not widen the columns.
    static void addTwigs(std::vector<TextRow>& rows, const std::vector<TextSpan>& twigs)
    {
        for (const TextSpan& twig : twigs)
            rows.push_back({{(&twig == &twigs.back() ? "└─ " : "├─ ") + twig.text, twig.tone}});
    }

    void addSwitch(std::vector<TextRow>& rows, const OutlinedSwitch& entry, const std::string& rail = {}) const
    {
        const Switch& self = *entry.self;
        const std::string guid = toString(self.guid);
        rows.push_back({{entry.label, toneOfEmphasis(entry.own, Tone::Strong)},
                        {contains(entry.label, guid) ? "" : guid, Tone::Muted},
                        {rail},
                        {entry.uplinks.total() > 0 ? largeCountOf(entry.uplinks.total(), "uplink") : "",
                         toneOfEmphasis(entry.own)},
                        {tallyText(entry.tally), toneOfEmphasis(entry.emphasis, Tone::Muted)}});
        std::vector<TextSpan> twigs;
        if (entry.alarm)
            twigs.push_back(
                {upperCase(nameOf(entry.alarm->severity)) + ": " + ruleWords(*entry.alarm), toneOfEmphasis(entry.own)});
        for (const Cable* cable : entry.cables) {
            const std::optional<int> port = nearEnd(*cable, self.id).port;
            const CableEnd& far = farEnd(*cable, self.id);
            // Adapters that name no host all go by their model.
            const bool named = far.isSwitch() || !far.machine.empty();
            if (isListed(*cable))
                twigs.push_back(cableText(*cable,
                                          fmt::format("{} to {}", port ? fmt::format("port {}", *port) : "a port",
                                                      named ? endLabel(m_outline, far) : endAddress(far))));
        }
        addTwigs(rows, twigs);
    }

    void writeFolded(const std::string& what)
    {
        m_page.line({{fmt::format("  {} (--verbose lists them)", what), Tone::Muted}});
    }

    void writeTier(const SwitchTier& tier)
    {
        m_page.heading(countOfTier(tier.switches.size(), tier.level),
                       (tier.level == 0 ? "no known host below; " : "") + tallyText(tier.tally));
        std::vector<TextRow> rows;
        std::size_t folded = 0;
        for (const OutlinedSwitch* entry : tier.switches) {
            if (m_everySwitch || entry->emphasis != Emphasis::None)
                addSwitch(rows, *entry);
            else
                ++folded;
        }
        m_page.table(rows);
        if (folded > 0)
            writeFolded(fmt::format("{} with no finding", countOfTier(folded, tier.level)));
    }

    void writeGroups()
    {
        CableTally folded;
        std::size_t foldedLeaves = 0;
        for (const LeafGroup& group : m_outline.groups()) {
            if (!m_everySwitch && group.emphasis == Emphasis::None) {
                folded.add(group.tally);
                foldedLeaves += group.rows.size();
                continue;
            }
            m_page.heading(countOfTier(group.rows.size(), 1),
                           joinPresent({group.railed ? "one for each rail" : "", hostsText(group)}, " of "));
            std::vector<TextRow> rows;
            for (const LeafRow& row : group.rows)
                addSwitch(rows, *row.leaf, row.rail);
            m_page.table(rows);
            if (!m_everyCable)
                writeHosts(group.hosts);
        }
        if (foldedLeaves > 0) {
            m_page.heading(countOfTier(foldedLeaves, 1), tallyText(folded));
            writeFolded("with no finding");
        }
    }

    void writeHosts(const std::vector<const OutlinedHost*>& hosts)
    {
        std::vector<std::string> names;
        const bool all = m_page.style().verbose || hosts.size() <= mostHostsNamed;
        const auto isTroubled = [](const OutlinedHost* host) { return host->emphasis != Emphasis::None; };
        for (auto next = hosts.begin(); next != hosts.end();) {
            const auto quietUntil = all ? next : std::find_if(next, hosts.end(), isTroubled);
            if (quietUntil - next > 2) {
                names.push_back((*next)->name + " … " + (*std::prev(quietUntil))->name);
                next = quietUntil;
                continue;
            }
            const OutlinedHost& host = **next++;
            names.push_back(isTroubled(&host) ? fmt::format("{} ({})", host.name, hostStateText(host)) : host.name);
        }
        if (!names.empty())
            m_page.paragraph({"  Hosts: ", Tone::Muted}, {join(names, ", ")});
    }

    void writeRack(const OutlinedRack& rack)
    {
        m_page.heading(capitalised(rack.hub->label), rackText(rack));
        if (rack.emphasis == Emphasis::None && m_outline.racks().size() > mostRacksInTree && !m_page.style().verbose)
            return writeFolded(largeCountOf(rack.trays.size(), "tray") + " with no finding");
        std::vector<TextRow> rows;
        for (const TrayRow& row : rack.trays) {
            std::vector<TextSpan> twigs;
            for (const Cable* cable : row.gpus) {
                const std::string gpu = upperCase(cable->a.node.text());
                const std::string carried = carriedText(m_outline.network(), *cable);
                if (m_outline.emphasisOf(*cable) != Emphasis::None)
                    twigs.push_back(cableText(*cable, gpu));
                else if (m_everyCable && (cable->count || !carried.empty()))
                    twigs.push_back(cableText(*cable, joinPresent({gpu, carried}, ", ")));
            }
            const Emphasis emphasis = row.host ? row.host->emphasis : Emphasis::None;
            rows.push_back({{row.tray->machine, toneOfEmphasis(emphasis, Tone::Strong)},
                            {placeOf(*row.tray)},
                            {row.imexStatus.empty() ? "" : "IMEX " + row.imexStatus},
                            {joinPresent({row.gpus.empty() ? "" : cablesText(row.gpus),
                                          emphasis == Emphasis::None ? "" : upperCase(hostStateText(*row.host))},
                                         "; "),
                             toneOfEmphasis(emphasis, Tone::Muted)}});
            addTwigs(rows, twigs);
        }
        m_page.table(rows);
    }

    void writeLooseCables()
    {
        CableTally tally;
        std::vector<TextRow> rows;
        for (const Cable* cable : m_outline.looseCables()) {
            tally.add(*cable);
            if (isListed(*cable))
                rows.push_back({cableText(*cable, cableTitle(*cable))});
        }
        if (tally.total() > 0)
            m_page.heading("At no known switch", tallyText(tally));
        m_page.table(rows);
    }

    TextPage& m_page;
    const NetworkOutline& m_outline;
    bool m_everyCable;
    bool m_everySwitch;
};

} // namespace

void writeNetworkTree(TextPage& page, const NetworkOutline& outline)
{
    NetworkTreeWriter(page, outline).write();
}

} // namespace lanemap
