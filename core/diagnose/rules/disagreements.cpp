// SPDX-License-Identifier: GPL-3.0-or-later
// Readings of one thing that do not agree, and the settings in which their runs differ.
#include "diagnose/rules/rules.h"

#include <fmt/format.h>

#include <set>

namespace lanemap::rules {
namespace {

/// Like collectives differ by their algorithm and placement, but not by half.
constexpr double unlikeCollectives = 0.5;

std::string placeInWords(const Source& source)
{
    if (source.file.empty())
        return "live";
    return source.line > 0 ? fmt::format("{}:{}", source.file, source.line) : source.file;
}

Finding* alarmOn(Inquiry& inquiry, const std::function<bool(const Finding&)>& isAbout)
{
    const auto found = std::ranges::find_if(inquiry.findings, [&](const Finding& finding) {
        return finding.severity != Severity::Note && isAbout(finding);
    });
    return found == inquiry.findings.end() ? nullptr : &*found;
}

std::string bothRuns(const Inquiry& inquiry, const Measurement& slow, const Measurement& fast)
{
    Measurement cell = slow;
    cell.sweep = false;
    const std::string what = isCollective(slow.test) ? testTitle(slow.test) : describe(inquiry.machine, cell);
    return fmt::format("{} gave {} in one run ({}) and {} in another ({})", what, toString(*slow.rate),
                       placeInWords(slow.source), toString(*fast.rate), placeInWords(fast.source));
}

void reportRivals(Inquiry& inquiry, const std::vector<std::pair<const Measurement*, const Measurement*>>& rivals)
{
    constexpr std::size_t mostShown = 3;
    Finding* own = nullptr;
    std::set<const Finding*> told;
    for (const auto& [slow, fast] : rivals) {
        const auto holdsIt
            = [id = slow->id](const Finding& finding) { return std::ranges::count(finding.measurements, id) > 0; };
        if (Finding* earlier = alarmOn(inquiry, holdsIt)) {
            if (told.insert(earlier).second)
                earlier->evidence.push_back(asSentence(bothRuns(inquiry, *slow, *fast) + ", which does not clear it"));
            continue;
        }
        if (!own) {
            own = &inquiry.report(Rule::UnevenRuns, Severity::Warning,
                                  asSentence("like runs disagree: " + bothRuns(inquiry, *slow, *fast)));
            own->next = {"Find what differs between the runs; if the fast one came after a repair, check it alone."};
        } else if (own->evidence.size() < mostShown) {
            own->evidence.push_back(asSentence(bothRuns(inquiry, *slow, *fast)));
        }
        own->measurements.push_back(slow->id);
        for (const NodeId& id : isCollective(slow->test) ? std::vector<NodeId>() : devicesOf(*slow)) {
            if (const Node* node = inquiry.machine.findNode(id); node && node->kind != NodeKind::Numa)
                appendOnce(own->affects, id);
        }
    }
}

/// Each run's largest size, against the best that a like run gave at that size.
std::vector<std::pair<const Measurement*, const Measurement*>> unevenCollectives(const Inquiry& inquiry)
{
    using Likeness = std::tuple<TestKind, std::int64_t, std::int64_t, std::optional<Bytes>, std::string>;
    const auto likenessOf = [&](const Measurement& test) {
        const std::int64_t hosts = test.facts.get(fact::hosts).value_or(1);
        return Likeness(test.test, test.facts.get(fact::ranks).value_or(std::ssize(test.participants)), hosts,
                        test.bytes, hosts > 1 ? "" : inquiry.names(test.participants));
    };
    std::map<Likeness, const Measurement*> best;
    std::map<std::string, const Measurement*> largest;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (!isCollective(test.test) || test.bytes < mebibytes(16) || wasHindered(test) || reading.rate <= Rate())
            continue;
        const Measurement*& fastest = best[likenessOf(test)];
        fastest = fastest && fastest->rate >= test.rate ? fastest : &test;
        const Measurement*& last = largest[seriesKey(test)];
        last = last && last->bytes >= test.bytes ? last : &test;
    }
    std::vector<std::pair<const Measurement*, const Measurement*>> uneven;
    for (const auto& [key, test] : largest) {
        if (const Measurement* fastest = best.at(likenessOf(*test)); *test->rate < *fastest->rate * unlikeCollectives)
            uneven.emplace_back(test, fastest);
    }
    return uneven;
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
    auto rivals = unevenCollectives(inquiry);
    for (const Reading& reading : inquiry.readings) {
        if (reading.rival)
            rivals.emplace_back(reading.measurement, reading.rival);
    }
    reportRivals(inquiry, rivals);

    const auto repaired = std::ranges::find_if(inquiry.setAside, [](const Reading& reading) { return reading.rival; });
    if (repaired != inquiry.setAside.end()) {
        inquiry.report(Rule::Repaired, Severity::Note,
                       asSentence(bothRuns(inquiry, *repaired->measurement, *repaired->rival)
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
