// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/like_runs.h"

#include "diagnose/phrases.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

/// Like collectives differ by their algorithm and placement, but not by half.
constexpr double unlikeCollectives = 0.5;

bool isLargeCollective(const Measurement& test)
{
    return isCollective(test.test) && test.status == Status::Ok && test.rate > Rate() && test.bytes >= mebibytes(16)
        && !wasHindered(test);
}

} // namespace

LikeCollectives::Likeness LikeCollectives::likenessOf(const Machine& machine, const Measurement& test)
{
    const std::int64_t hosts = test.facts.get(fact::hosts).value_or(1);
    const Node* first = test.participants.empty() ? nullptr : machine.findNode(test.participants.front());
    return {test.test, test.facts.get(fact::ranks).value_or(std::ssize(test.participants)), hosts, test.bytes,
            (first ? first->model : "") + (hosts > 1 ? "" : displayNames(machine, test.participants))};
}

void LikeCollectives::add(const Snapshot& snapshot)
{
    for (const Measurement& test : snapshot.measurements) {
        if (!isLargeCollective(test))
            continue;
        const Measurement*& fastest = m_fastest[likenessOf(snapshot.machine, test)];
        fastest = fastest && fastest->rate >= test.rate ? fastest : &test;
    }
}

std::vector<UnevenRun> LikeCollectives::unevenIn(const Snapshot& snapshot) const
{
    std::map<std::string, const Measurement*> largest;
    for (const Measurement& test : snapshot.measurements) {
        if (!isLargeCollective(test))
            continue;
        const Measurement*& last = largest[seriesKey(test)];
        last = last && last->bytes >= test.bytes ? last : &test;
    }
    std::vector<UnevenRun> uneven;
    for (const auto& [key, test] : largest) {
        const Measurement* fastest = m_fastest.at(likenessOf(snapshot.machine, *test));
        if (*test->rate < *fastest->rate * unlikeCollectives)
            uneven.push_back({test, fastest});
    }
    return uneven;
}

std::string placeInWords(const Source& source)
{
    return source.file.empty() ? "live" : toString(Source{{}, source.file, source.line});
}

std::string bothRuns(const Machine& machine, const UnevenRun& run)
{
    const std::string what = isCollective(run.slow->test) ? testTitle(run.slow->test) : describe(machine, *run.slow);
    return fmt::format("{} gave {} in one run ({}) and {} in another ({})", what, toString(*run.slow->rate),
                       placeInWords(run.slow->source), toString(*run.fast->rate), placeInWords(run.fast->source));
}

Finding unevenRunFinding(const Machine& machine, const UnevenRun& run)
{
    return {.rule = spellingOf(Rule::UnevenRuns),
            .severity = Severity::Warning,
            .summary = asSentence("like runs disagree: " + bothRuns(machine, run)),
            .next = {"Find what differs between the runs; if the fast one came after a repair, check it alone."},
            .measurements = {run.slow->id}};
}

} // namespace lanemap
