// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/racks/rack_survey.h"

#include "diagnose/locate/tomography.h"
#include "hardware/domain_rate.h"

#include <set>

namespace lanemap::racks {
namespace {

/// Below this size a copy's start-up shows in its rate.
constexpr Bytes smallestJudgedCopy = mebibytes(128);
/// Of two trays with one slow, only a fifth of the pairs are healthy, so a median would not do.
constexpr double referenceQuantile = 0.9;
// Healthy pairs agree within a fraction of a percent. Where most do, one lost link of 18 shows.
constexpr double tightShare = 0.985;
constexpr double lostLinkShare = 0.96;
constexpr std::size_t fewestForLostLink = 3;

void setExpectation(const RackInquiry& rack, RackSurvey& survey)
{
    const Measurement& first = *survey.copies.front().result;
    std::set<const DeviceModel*> models;
    for (const RackCopy& copy : survey.copies)
        models.insert(
            {rack.seat(copy.from ? *copy.from : *copy.to).model, rack.seat(copy.to ? *copy.to : *copy.from).model});
    models.erase(nullptr);
    const auto expectation = models.size() == 1 ? expectedDomainRate(**models.begin(), first) : std::nullopt;
    if (!expectation)
        return;
    const auto isImpossible = [&](const RackCopy& copy) { return copy.rate() > expectation->high; };
    std::ranges::copy_if(survey.copies, std::back_inserter(survey.impossible), isImpossible);
    std::erase_if(survey.copies, isImpossible);
    if (first.bytes && *first.bytes < smallestJudgedCopy)
        return;
    const double asked
        = std::max(rack.inquiry.threshold(Threshold::SlowWarning), rack.inquiry.policy.strict ? strictShare : 0);
    survey.expected = expectation->typical;
    survey.least = expectation->low * (asked / healthyShare);
}

void countCoverage(const RackInquiry& rack, RackSurvey& survey)
{
    std::set<std::size_t> senders;
    std::set<std::size_t> receivers;
    for (const RackCopy& copy : survey.copies) {
        if (copy.from)
            senders.insert(*copy.from);
        if (copy.to)
            receivers.insert(*copy.to);
    }
    const std::vector<std::size_t> run = rack.seating.runOf(*survey.copies.front().result);
    survey.ranks = std::set(run.begin(), run.end()).size();
    survey.ranksCovered = senders.empty() || receivers.empty() ? senders.size() + receivers.size()
                                                               : std::min(senders.size(), receivers.size());
}

std::vector<Crossing> crossingsOf(const RackCopy& copy)
{
    std::vector<Crossing> crossings;
    if (copy.from)
        crossings.push_back({*copy.from, true});
    if (copy.to)
        crossings.push_back({*copy.to, false});
    return crossings;
}

void locateSlowSeats(const RackInquiry& rack, RackSurvey& survey)
{
    std::vector<Rate> rates;
    for (const RackCopy& copy : survey.copies)
        rates.push_back(copy.rate());
    std::ranges::sort(rates);
    survey.reference = rates[static_cast<std::size_t>(referenceQuantile * static_cast<double>(rates.size()))];
    const Rate plainlySlow = survey.reference
        * std::max(rack.inquiry.threshold(Threshold::SiblingWarning), rack.inquiry.policy.strict ? strictShare : 0);
    const RackCopy& first = survey.copies.front();
    const bool tight = first.from && first.to && first.result->load == Load::Alone && !first.result->duplex
        && rates[rates.size() / 2] >= survey.reference * tightShare
        && !rack.inquiry.policy.thresholds.contains("sibling_warning");
    survey.line = tight ? std::max(plainlySlow, survey.reference * lostLinkShare) : plainlySlow;

    std::vector<PartRecord> parts(rack.seating.seats().size());
    std::vector<SlowPath> paths;
    std::vector<RackCopy> slow;
    for (const RackCopy& copy : survey.copies) {
        const bool isSlow = copy.rate() < survey.line;
        for (const auto& [part, forward] : crossingsOf(copy)) {
            Throughput& seen = parts[part].way(forward);
            seen.any = std::max(seen.any, copy.rate());
            seen.healthy = isSlow ? seen.healthy : std::max(seen.healthy, survey.reference);
        }
        if (isSlow) {
            paths.push_back({crossingsOf(copy), copy.rate(), survey.reference, false, true});
            slow.push_back(copy);
        }
    }
    const Tomography found = blameParts(parts, paths);
    for (const Culprits& culprits : found.blames) {
        RackBlame blame{culprits.parts, {}};
        for (const std::size_t path : culprits.paths)
            blame.copies.push_back(slow[path]);
        if (blame.copies.size() >= fewestForLostLink
            || std::ranges::any_of(blame.copies, [&](const RackCopy& copy) { return copy.rate() < plainlySlow; }))
            survey.blames.push_back(std::move(blame));
    }
    for (const std::size_t path : found.unexplained) {
        if (slow[path].rate() < plainlySlow)
            survey.unexplained.push_back(slow[path]);
    }
}

} // namespace

std::vector<RackSurvey> surveyRackTests(RackInquiry& rack)
{
    std::map<std::pair<std::string_view, std::string_view>, RackSurvey> byTest;
    for (Measurement& result : rack.inquiry.network.measurements) {
        if (!crossesRack(result) || result.status != Status::Ok || !result.rate || *result.rate <= Rate())
            continue;
        result.expected.reset();
        const RackCopy copy{&result, rack.seating.seatAt(result, result.fromHost, result.from),
                            rack.seating.seatAt(result, result.toHost, result.to)};
        if (copy.from || copy.to)
            byTest[{result.source.file, result.run}].copies.push_back(copy);
    }
    std::vector<RackSurvey> surveys;
    for (auto& [test, survey] : byTest) {
        countCoverage(rack, survey);
        setExpectation(rack, survey);
        if (!survey.copies.empty())
            locateSlowSeats(rack, survey);
        for (const RackCopy& copy : survey.copies)
            copy.result->expected = survey.expected;
        surveys.push_back(std::move(survey));
    }
    return surveys;
}

} // namespace lanemap::racks
