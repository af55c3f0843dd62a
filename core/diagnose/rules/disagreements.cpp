// SPDX-License-Identifier: GPL-3.0-or-later
// Readings of one thing that do not agree, and the settings in which their runs differ.
#include "diagnose/like_runs.h"
#include "diagnose/rules/rules.h"

#include <fmt/format.h>

#include <set>

namespace lanemap::rules {
namespace {

Finding* alarmOn(Inquiry& inquiry, const std::function<bool(const Finding&)>& isAbout)
{
    const auto found = std::ranges::find_if(inquiry.findings, [&](const Finding& finding) {
        return finding.severity != Severity::Note && isAbout(finding);
    });
    return found == inquiry.findings.end() ? nullptr : &*found;
}

void reportRivals(Inquiry& inquiry, const std::vector<UnevenRun>& rivals)
{
    constexpr std::size_t mostShown = 3;
    Finding* own = nullptr;
    std::set<const Finding*> told;
    for (const UnevenRun& run : rivals) {
        const Measurement* slow = run.slow;
        const auto holdsIt
            = [id = slow->id](const Finding& finding) { return std::ranges::count(finding.measurements, id) > 0; };
        if (Finding* earlier = alarmOn(inquiry, holdsIt)) {
            if (told.insert(earlier).second)
                earlier->evidence.push_back(asSentence(bothRuns(inquiry.machine, run) + ", which does not clear it"));
            continue;
        }
        if (!own) {
            own = &inquiry.findings.emplace_back(unevenRunFinding(inquiry.machine, run));
        } else if (own->evidence.size() < mostShown) {
            own->evidence.push_back(asSentence(bothRuns(inquiry.machine, run)));
        }
        appendOnce(own->measurements, slow->id);
        for (const NodeId& id : isCollective(slow->test) ? std::vector<NodeId>() : devicesOf(*slow)) {
            if (const Node* node = inquiry.machine.findNode(id); node && node->kind != NodeKind::Numa)
                appendOnce(own->affects, id);
        }
    }
}

std::set<std::string> settingsOf(const Measurement& test)
{
    const std::string text = test.facts.get(fact::settings).value_or("");
    std::set<std::string> settings;
    for (const std::string_view line : split(text, '\n'))
        settings.emplace(line);
    settings.erase("");
    return settings;
}

using RunName = std::pair<std::string, std::string>;

RunName runOf(const Measurement& test)
{
    return {test.source.file, test.run};
}

/// Whether a size that a setting gives is where the run stopped: its failed size, its last, or the one after.
bool stoppedAt(const Inquiry& inquiry, const Measurement& failed, std::string_view setting)
{
    std::uint64_t last = failed.bytes.value_or(Bytes()).count;
    for (const Measurement& test : inquiry.snapshot.measurements) {
        if (runOf(test) == runOf(failed))
            last = std::max(last, test.bytes.value_or(Bytes()).count);
    }
    const auto size = parseUnsigned(setting.substr(setting.find('=') + 1));
    return failed.status != Status::Ok && size >= kibibytes(1).count && (size == last || size == 2 * last);
}

/// "It alone ran with X=1." Empty if no setting tells it from the runs that went well.
std::string settingsApart(const Inquiry& inquiry, const Measurement& bad, const std::set<RunName>& troubled)
{
    std::set<std::string> only = settingsOf(bad);
    std::optional<std::set<std::string>> lacked;
    std::set<RunName> seen;
    for (const Measurement& good : inquiry.snapshot.measurements) {
        if (good.test != bad.test || troubled.contains(runOf(good)) || !seen.insert(runOf(good)).second)
            continue;
        const std::set<std::string> theirs = settingsOf(good);
        std::erase_if(only, [&](const std::string& setting) { return theirs.contains(setting); });
        lacked = lacked.value_or(theirs);
        std::erase_if(*lacked, [&](const std::string& setting) { return !theirs.contains(setting); });
    }
    const auto size = std::ranges::find_if(only, [&](const auto& setting) { return stoppedAt(inquiry, bad, setting); });
    if (size != only.end())
        return fmt::format("That run {}had {}, and died at that size.", lacked ? "alone " : "", *size);
    if (lacked && !only.empty())
        return fmt::format("That run alone had {}.", joinProse({only.begin(), only.end()}));
    std::vector<std::string> missing;
    if (lacked)
        std::ranges::set_difference(*lacked, settingsOf(bad), std::back_inserter(missing));
    return missing.empty() ? "" : fmt::format("That run alone lacked {}.", joinProse(missing));
}

} // namespace

void disputedStates(Inquiry& inquiry)
{
    for (const Dispute& dispute : inquiry.snapshot.disputes) {
        const std::string subject = fmt::format("{}'s {}", inquiry.name(dispute.node), dispute.state);
        const std::string worse = fmt::format("{} ({})", dispute.worse.value, placeInWords(dispute.worse.source));
        const std::string better = fmt::format("{} ({})", dispute.better.value, placeInWords(dispute.better.source));
        const std::string both = dispute.repaired
            ? fmt::format("{} was {}, and is {} now.", subject, worse, better)
            : fmt::format("{} reads {} and also {}; the worse counts.", subject, worse, better);
        const auto affectsIt = [&](const Finding& finding) {
            return std::ranges::any_of(finding.affects, [&](const NodeId& id) {
                return id == dispute.node || std::ranges::count(inquiry.devicesBelow(dispute.node), id) > 0;
            });
        };
        Finding* finding = dispute.repaired ? nullptr : alarmOn(inquiry, affectsIt);
        if (finding) {
            finding->evidence.push_back(both);
        } else if (dispute.repaired) {
            finding = &inquiry.report(Rule::Repaired, Severity::Note, both, {dispute.node});
        } else {
            finding = &inquiry.report(Rule::ReadingsDisagree, Severity::Warning, both, {dispute.node});
            finding->next = {"If the better reading came after a repair, check it alone; else read it again:",
                             commandStep("lanemap check")};
        }
        finding->sources.insert(finding->sources.end(), {dispute.worse.source, dispute.better.source});
    }
}

void unevenRuns(Inquiry& inquiry)
{
    LikeCollectives collectives;
    collectives.add(inquiry.snapshot);
    auto rivals = collectives.unevenIn(inquiry.snapshot);
    for (const Reading& reading : inquiry.readings) {
        if (reading.rival)
            rivals.push_back({reading.measurement, reading.rival});
    }
    reportRivals(inquiry, rivals);

    const auto repaired = std::ranges::find_if(inquiry.setAside, [](const Reading& reading) { return reading.rival; });
    if (repaired != inquiry.setAside.end()) {
        inquiry.report(Rule::Repaired, Severity::Note,
                       asSentence(bothRuns(inquiry.machine, {repaired->measurement, repaired->rival})
                                  + ", which is later: it was slow, and is good now"),
                       devicesOf(*repaired->measurement));
    }
}

void runSettings(Inquiry& inquiry)
{
    const auto& measurements = inquiry.snapshot.measurements;
    if (std::ranges::none_of(measurements, [](const Measurement& test) { return !settingsOf(test).empty(); }))
        return;
    std::set<RunName> troubled;
    std::vector<std::pair<Finding*, const Measurement*>> alarms;
    for (Finding& finding : inquiry.findings) {
        const Measurement* test = finding.severity == Severity::Note || finding.measurements.empty()
            ? nullptr
            : inquiry.snapshot.findMeasurement(finding.measurements.front());
        if (test) {
            troubled.insert(runOf(*test));
            alarms.emplace_back(&finding, test);
        }
    }
    for (const auto& [finding, test] : alarms) {
        if (const std::string apart = settingsApart(inquiry, *test, troubled); !apart.empty())
            finding->summary += ' ' + apart;
    }
}

} // namespace lanemap::rules
