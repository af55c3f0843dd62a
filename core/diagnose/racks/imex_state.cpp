// SPDX-License-Identifier: GPL-3.0-or-later
// IMEX lets trays map each other's memory. It talks over TCP, so its troubles blame no NVLink.
#include "diagnose/phrases.h"
#include "diagnose/racks/rack_inquiry.h"

#include <fmt/format.h>

#include <array>
#include <set>

namespace lanemap::racks {
namespace {

using ImexNodes = std::vector<const ImexNode*>;
using ImexPairs = std::set<std::pair<const ImexNode*, const ImexNode*>>;

struct CellMeaning {
    std::string_view cell;
    Severity severity;
    const char* words;
    const char* remedy;
};

constexpr const char* checkImexNetwork = "Check that the trays reach each other at the addresses in nodes_config.cfg.";
constexpr auto cellMeanings = std::to_array<CellMeaning>({
    {"!V!", Severity::Fault, "their versions differ", "Install one version of the driver and IMEX on every tray."},
    {"!M!", Severity::Fault, "their lists of nodes differ",
     "Give every tray the same /etc/nvidia-imex/nodes_config.cfg, and restart IMEX."},
    {"!A!", Severity::Fault, "authentication failed", "Check the keys or tickets that IMEX is set to use."},
    {"N", Severity::Fault, "they have never connected", checkImexNetwork},
    {"D", Severity::Fault, "the connection was lost", checkImexNetwork},
    {"I", Severity::Warning, "it gives no state for the connection", checkImexNetwork},
    {"R", Severity::Warning, "the connection was lost, and may yet recover", checkImexNetwork},
    {"A", Severity::Warning, "they are still authenticating", "Ask again in a minute."},
});

std::string_view cellOf(const ImexNode& from, const ImexNode& to)
{
    const auto cell = from.connections.find(std::to_string(to.number));
    return cell == from.connections.end() ? std::string_view() : cell->second;
}

/// The node that is in the most pairs, if that sets it apart from its partners.
const ImexNode* commonEndOf(const ImexPairs& pairs)
{
    std::map<const ImexNode*, std::size_t> counts;
    for (const auto& [first, second] : pairs) {
        ++counts[first];
        ++counts[second];
    }
    const ImexNode* most = mostCounted(counts);
    const auto setsApart = [&](const auto& pair) {
        return (pair.first == most || pair.second == most) && counts[pair.first] != counts[pair.second];
    };
    return std::ranges::any_of(pairs, setsApart) ? most : nullptr;
}

class ImexJudge {
public:
    ImexJudge(RackInquiry& rack, const ImexReading& reading) : m_rack(rack), m_reading(reading)
    {
        for (const ImexNode& node : reading.nodes) {
            if (node.machine.empty())
                continue;
            m_nodes.push_back(&node);
            if (node.status == "READY" || node.status.empty())
                m_ready.push_back(&node);
        }
        judgeStatuses();
        judgeCells();
        const bool vacancies = m_nodes.size() < reading.nodes.size() && reading.state == "DEGRADED";
        if (troubles.empty() && !reading.state.empty() && reading.state != "UP" && !vacancies) {
            add(Severity::Warning, fmt::format("IMEX calls its domain {}, and nothing here shows why.", reading.state),
                {}, "Ask for every node's state:");
        }
    }

    struct Trouble {
        Severity severity;
        std::string summary;
        Seats seats;
        std::string remedy;
        Source source;
    };
    std::vector<Trouble> troubles;

    /// Whether it gives its own state, and that of each node and each connection.
    bool isWhole() const
    {
        return !m_reading.state.empty() && !m_nodes.empty() && std::ranges::all_of(m_nodes, [&](const ImexNode* from) {
            return from->status == "READY"
                && std::ranges::none_of(m_nodes, [&](const ImexNode* to) { return cellOf(*from, *to).empty(); });
        });
    }

private:
    Seats seatsOf(const ImexNodes& nodes) const
    {
        Seats seats;
        for (const ImexNode* node : nodes)
            std::ranges::copy(m_rack.seating.seatsOf(node->machine), std::back_inserter(seats));
        return seats;
    }

    std::string names(const ImexNodes& nodes) const
    {
        std::vector<Seats> own = byTray(seatsOf(nodes));
        return own.size() == 1 ? trayInWords(own.front()) : m_rack.names(seatsOf(nodes));
    }

    void add(Severity severity, std::string summary, const ImexNodes& nodes, std::string remedy)
    {
        Source source = m_reading.source;
        source.line = nodes.empty() ? source.line : nodes.front()->line;
        troubles.push_back({severity, std::move(summary), seatsOf(nodes), std::move(remedy), source});
    }

    void judgeStatuses()
    {
        std::map<std::string, ImexNodes> byStatus;
        for (const ImexNode* node : m_nodes) {
            if (node->status != "READY" && !node->status.empty())
                byStatus[node->status].push_back(node);
        }
        const ImexNodes silent = std::move(byStatus["UNAVAILABLE"]);
        byStatus.erase("UNAVAILABLE");
        const auto isReached = [&](const ImexNode* node) {
            return std::ranges::any_of(m_ready, [&](const ImexNode* other) { return cellOf(*other, *node) == "C"; });
        };
        if (!silent.empty() && silent.size() == m_nodes.size()) {
            add(Severity::Warning,
                fmt::format("IMEX answers on none of its {}, so no job can span them.", countOf(silent.size(), "tray")),
                {}, "Start it, unless this site starts it with each job.");
        } else if (!silent.empty() && std::ranges::all_of(silent, isReached)) {
            add(Severity::Warning,
                fmt::format("IMEX does not answer on {}, though other trays are connected to it.", names(silent)),
                silent, "Check that its command port is enabled and open.");
        } else if (!silent.empty()) {
            add(Severity::Fault,
                fmt::format("IMEX does not answer on {}, so the other trays cannot share memory with {}.",
                            names(silent), byNumber(silent, "it", "them")),
                silent, "See why the service stopped there, and start it.");
        }
        for (const auto& [status, nodes] : byStatus) {
            // They wait for those that do not answer.
            if (silent.empty() || !status.starts_with("WAITING_FOR_"))
                add(Severity::Warning, fmt::format("IMEX is not ready on {}: its state is {}.", names(nodes), status),
                    nodes, "Ask again in a minute; if it stays so, read its log.");
        }
    }

    void judgeCells()
    {
        std::map<std::string_view, ImexPairs> broken;
        for (const ImexNode* from : m_ready) {
            for (const ImexNode* to : m_ready) {
                if (const std::string_view cell = cellOf(*from, *to); !cell.empty() && cell != "C")
                    broken[cell].insert(std::minmax(from, to));
            }
        }
        for (auto& [cell, pairs] : broken) {
            const auto* known = std::ranges::find(cellMeanings, cell, &CellMeaning::cell);
            const std::string unknown = fmt::format("the connection's state is {}", cell);
            const CellMeaning meaning = known != cellMeanings.end()
                ? *known
                : CellMeaning{cell, Severity::Warning, unknown.c_str(), checkImexNetwork};
            if (cell != "!V!" || !reportVersions(meaning))
                reportPairs(std::move(pairs), meaning);
        }
    }

    bool reportVersions(const CellMeaning& meaning)
    {
        std::map<std::string, ImexNodes> byVersion;
        for (const ImexNode* node : m_ready) {
            if (!node->version.empty())
                byVersion[node->version].push_back(node);
        }
        if (byVersion.size() < 2)
            return false;
        // Of two halves, the older is taken to lag.
        const auto& [usual, most] = *std::ranges::max_element(byVersion, [](const auto& one, const auto& other) {
            return one.second.size() == other.second.size() ? naturalLess(one.first, other.first)
                                                            : one.second.size() < other.second.size();
        });
        for (const auto& [version, nodes] : byVersion) {
            if (version != usual) {
                add(meaning.severity,
                    fmt::format("IMEX is version {} on {} and {} on {}, so they refuse to share memory.", version,
                                names(nodes), usual, countOf(most.size(), "other tray")),
                    nodes, meaning.remedy);
            }
        }
        return true;
    }

    void reportPairs(ImexPairs pairs, const CellMeaning& meaning)
    {
        constexpr int mostSingledOut = 4;
        for (int round = 0; round < mostSingledOut && !pairs.empty(); ++round) {
            const ImexNode* common = commonEndOf(pairs);
            if (!common)
                break;
            const std::size_t others
                = std::erase_if(pairs, [&](const auto& pair) { return pair.first == common || pair.second == common; });
            add(meaning.severity,
                fmt::format("IMEX does not join {} to {}: {}.", names({common}), countOf(others, "other tray"),
                            meaning.words),
                {common}, meaning.remedy);
        }
        if (pairs.empty())
            return;
        const auto [first, second] = *pairs.begin();
        add(meaning.severity,
            fmt::format("IMEX does not join {} to {}{}: {}.", names({first}), names({second}),
                        pairs.size() > 1 ? ", nor " + countOf(pairs.size() - 1, "more pair") : "", meaning.words),
            {first, second}, meaning.remedy);
    }

    RackInquiry& m_rack;
    const ImexReading& m_reading;
    ImexNodes m_nodes;
    ImexNodes m_ready; ///< and those whose state is not given
};

/// Trays that are asked together answer within moments of each other, and then none outdates another.
bool outdates(const ImexReading& later, const ImexReading& earlier)
{
    constexpr Seconds together{60};
    const auto& [now, then] = std::tie(later.source.time.clock, earlier.source.time.clock);
    return now && then && *now > *then + together
        && std::ranges::equal(later.nodes, earlier.nodes, {}, &ImexNode::address, &ImexNode::address);
}

} // namespace

void judgeImex(RackInquiry& rack)
{
    const std::vector<ImexReading>& readings = rack.inquiry.network.imex;
    std::vector<ImexJudge> judges;
    std::vector<const ImexReading*> healthy;
    for (const ImexReading& reading : readings) {
        if (const ImexJudge& judge = judges.emplace_back(rack, reading); judge.troubles.empty() && judge.isWhole())
            healthy.push_back(&reading);
    }
    std::set<std::string> said;
    std::set<std::string_view> ready;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const ImexReading& reading = readings[at];
        const bool mended = std::ranges::any_of(healthy, [&](const auto* later) { return outdates(*later, reading); });
        for (const ImexJudge::Trouble& trouble : judges[at].troubles) {
            const std::string summary = (mended ? "A later answer is healthy, but before it: " : "") + trouble.summary;
            if (!said.insert(summary).second)
                continue;
            Finding& finding = rack.report(mended ? Rule::Repaired : Rule::ImexNode,
                                           mended ? Severity::Note : trouble.severity, summary, trouble.seats);
            finding.sources = {trouble.source};
            if (!mended)
                finding.next = {trouble.remedy, commandStep("nvidia-imex-ctl -N -H; journalctl -u nvidia-imex")};
        }
        if (mended || !judges[at].troubles.empty())
            continue;
        if (!judges[at].isWhole()) {
            rack.inquiry.doubt("IMEX shows no trouble as far as its answer goes, but part of that is missing.");
            continue;
        }
        for (const ImexNode& node : reading.nodes)
            ready.insert(node.machine);
    }
    const bool vacancies = ready.erase("") > 0;
    if (!ready.empty()) {
        rack.assurances.push_back((ready.size() == 1 ? std::string("IMEX is ready on its one tray")
                                                     : fmt::format("IMEX joins {} trays", ready.size()))
                                  + (vacancies ? " (its other slots are vacant)" : ""));
    }
}

} // namespace lanemap::racks
