// SPDX-License-Identifier: GPL-3.0-or-later
// The first sentence of an ok: what was found normal, what only reads well, and what is left.
#include "diagnose/phrases.h"
#include "diagnose/verdict.h"
#include "model/standing.h"
#include "model/watch_summary.h"

#include <fmt/format.h>

#include <set>

namespace lanemap {
namespace {

constexpr const char* restOfFabric = "the rest of it";

struct Subject {
    std::string words;
    bool plural = false;
};

struct Scope {
    std::vector<Subject> normal;
    std::vector<Subject> readWell;
    std::vector<std::string> left; ///< clauses
    bool hostUnread = false;
    bool whole = true; ///< every link of every GPU has carried its rate
};

/// "A and B are normal"; empty for no subjects.
std::string clauseOf(const std::vector<Subject>& subjects, std::string_view ofOne, std::string_view ofSeveral)
{
    std::vector<std::string> words;
    for (const Subject& subject : subjects)
        words.push_back(subject.words);
    return words.empty()
        ? ""
        : fmt::format("{} {}", joinProse(words), words.size() > 1 || subjects.front().plural ? ofSeveral : ofOne);
}

/// "the host link", "all 8 host links", "2 of 8 host links". A GPU's NVLinks run in bundles, and are not counted.
Subject subjectOf(const Coverage& coverage, std::size_t count)
{
    const bool all = count == coverage.total();
    if (coverage.role == LinkRole::Fabric) {
        const std::string name = coverage.noun.substr(0, coverage.noun.find(' '));
        return {all ? name : "part of " + name};
    }
    if (coverage.total() == 1)
        return {"the " + coverage.noun};
    if (!all)
        return {fmt::format("{} of {} {}s", count, coverage.total(), coverage.noun), count > 1};
    return {count == 2 ? fmt::format("both {}s", coverage.noun) : fmt::format("all {} {}s", count, coverage.noun),
            true};
}

struct FamilyRates {
    bool normal = false;
    bool judged = false;
    bool overFabric = false;
    std::set<TestKind> tests;
};

std::map<TestFamily, FamilyRates> ratesByFamily(const Inquiry& inquiry)
{
    std::map<TestFamily, FamilyRates> families;
    for (const Reading& reading : inquiry.readings) {
        const Measurement& test = *reading.measurement;
        if (test.origin == MeasurementOrigin::Predicted || test.load != Load::Alone || test.pinned == false
            || (!reading.large && test.origin != MeasurementOrigin::Imported))
            continue;
        FamilyRates& family = families[familyOf(test.test)];
        const bool judged = reading.expected && inquiry.snapshot.judgements.contains(test.id);
        const bool overFabric = reading.route.crosses(LinkKind::NvLink) || reading.route.crosses(LinkKind::Xgmi);
        family.judged = family.judged || judged;
        family.overFabric = family.overFabric || overFabric;
        if (judged && reading.rate >= reading.expected->typical * healthyShare)
            family.normal = true;
        family.tests.insert(test.test);
    }
    return families;
}

/// What a family's rates are called where no link of the graph stands for them; nothing for those that cross none.
std::optional<Subject> subjectOf(TestFamily family, const std::set<TestKind>& tests)
{
    switch (family) {
    case TestFamily::HostCopy:
        return Subject{"host copies", true};
    case TestFamily::PeerCopy:
        return Subject{"GPU-to-GPU copies", true};
    case TestFamily::Rdma:
        return Subject{"RDMA"};
    case TestFamily::Mpi:
        return Subject{"MPI"};
    case TestFamily::Collective:
        return tests.size() == 1 ? Subject{"the " + testTitle(*tests.begin())} : Subject{"the collectives", true};
    case TestFamily::Local:
    case TestFamily::Memory:
    case TestFamily::Latency:
        break;
    }
    return std::nullopt;
}

void addLinks(Scope& scope, const Coverage& coverage, bool testedOtherwise)
{
    if (coverage.tested > 0)
        scope.normal.push_back(subjectOf(coverage, coverage.tested));
    if (coverage.tested == coverage.total() || testedOtherwise)
        return;
    scope.whole = scope.whole && coverage.role == LinkRole::Adapter;
    if (coverage.tested == 0 && coverage.readWell > 0)
        scope.readWell.push_back(subjectOf(coverage, coverage.readWell));
    if (coverage.role == LinkRole::Host && coverage.untested == coverage.total())
        scope.hostUnread = true;
    if (coverage.role == LinkRole::Fabric)
        scope.left.push_back(coverage.tested > 0 ? restOfFabric : subjectOf(coverage, coverage.total()).words);
    else if (coverage.tested > 0)
        scope.left.push_back(countOf(coverage.total() - coverage.tested, coverage.noun));
    else
        scope.left.push_back(fmt::format("the {}{}", coverage.noun, coverage.total() > 1 ? "s" : ""));
}

/// A job's traffic proves only the links that it happens to fill.
std::string scopeOfWatch(const WatchSummary& watched, const Scope& scope, const Inquiry& inquiry)
{
    constexpr Rate leastTraffic = Rate::fromGbPerSecond(0.02);
    const bool moved = std::ranges::any_of(watched.traffic,
                                           [&](const WatchedTraffic& traffic) { return traffic.peak >= leastTraffic; });
    std::vector<std::string> clauses = inquiry.caveats;
    if (!scope.normal.empty()) {
        std::vector<std::string> proven;
        std::ranges::transform(scope.normal, std::back_inserter(proven), &Subject::words);
        clauses.push_back("the job's traffic proved " + joinProse(proven));
        std::vector<std::string> left = scope.left;
        std::ranges::replace(left, std::string(restOfFabric), "the other links between GPUs");
        if (!left.empty())
            clauses.back() += ", though not " + joinProse(left, "or");
    } else {
        if (!scope.readWell.empty())
            clauses.push_back(clauseOf(scope.readWell, "reads as designed", "read as designed"));
        const bool allCounted = std::ranges::all_of(inquiry.gpus, [&](const Node* gpu) {
            return std::ranges::any_of(watched.traffic,
                                       [&](const WatchedTraffic& traffic) { return traffic.mean.device == gpu->id; });
        });
        clauses.emplace_back(moved || !allCounted ? "the traffic proved no link"
                                                  : "nothing moved, so no link was proven");
    }
    return fmt::format("No fault showed in {} of watching{} {}.", lengthText(watched.length),
                       inquiry.caveats.empty() ? ":" : ", but", join(clauses, "; "));
}

} // namespace

std::string scopeOfAllClear(const Snapshot& snapshot, const Inquiry& inquiry)
{
    if (inquiry.gpus.empty() && inquiry.isLive() && inquiry.judgedRates == 0 && !snapshot.watched)
        return "No GPU was found, and nothing wrong shows in what is here.";
    auto families = ratesByFamily(inquiry);
    Scope scope;
    std::set<TestFamily> told;
    for (const Coverage& coverage : coverageOf(snapshot)) {
        const bool fabric = coverage.role == LinkRole::Fabric;
        const FamilyRates& own = families[fabric ? TestFamily::PeerCopy : TestFamily::HostCopy];
        const bool byOthers = fabric ? families[TestFamily::Collective].normal
                || (!own.tests.empty() && !own.overFabric && coverage.tested == 0
                    && inquiry.machine.origin == MachineOrigin::Imported)
                                     : coverage.role == LinkRole::Host && !own.tests.empty() && coverage.tested == 0;
        addLinks(scope, coverage, byOthers);
        scope.whole = scope.whole && (fabric || !byOthers);
        if (coverage.tested > 0)
            told.insert(fabric                                ? TestFamily::PeerCopy
                            : coverage.role == LinkRole::Host ? TestFamily::HostCopy
                                                              : TestFamily::Rdma);
    }
    if (snapshot.watched && inquiry.readings.empty())
        return scopeOfWatch(*snapshot.watched, scope, inquiry);
    std::vector<Subject> unjudged;
    bool measured = false;
    for (const auto& [family, rates] : families) {
        if (rates.tests.empty())
            continue;
        const auto subject = subjectOf(family, rates.tests);
        measured = measured || subject;
        if (subject && !told.contains(family) && (rates.normal || !rates.judged))
            (rates.normal ? scope.normal : unjudged).push_back(*subject);
    }

    std::vector<std::string> clauses{clauseOf(scope.normal, "is normal", "are normal")};
    if (!inquiry.reassurance.empty()) {
        clauses = {inquiry.reassurance.substr(0, inquiry.reassurance.find_last_not_of('.') + 1)};
        unjudged.clear();
    } else if (scope.normal.empty()) {
        clauses = {clauseOf(scope.readWell, "reads as designed", "read as designed")};
    }
    if (clauses.front().empty())
        clauses = {measured                       ? "no link is to blame"
                       : inquiry.judgedStates > 0 ? "no fault shows in the states that were read"
                                                  : "no link could be read"};
    clauses.insert(clauses.end(), inquiry.caveats.begin(), inquiry.caveats.end());
    if (!unjudged.empty())
        clauses.push_back(clauseOf(unjudged, "could not be judged", "could not be judged"));
    if (!measured)
        clauses.emplace_back(scope.hostUnread && inquiry.judgedStates > 0
                                 ? "no host link was read, and nothing was measured"
                                 : "nothing was measured");
    else if (!scope.left.empty())
        clauses.push_back("no traffic has tested " + joinProse(scope.left, "or"));
    const bool earned
        = scope.whole && !scope.normal.empty() && unjudged.empty() && inquiry.caveats.empty() && !inquiry.gpus.empty();
    const std::string sentence = join(clauses, "; ");
    return earned                      ? fmt::format("Nothing is wrong: {}.", sentence)
        : sentence.starts_with("xGMI") ? sentence + '.'
                                       : asSentence(sentence);
}

} // namespace lanemap
