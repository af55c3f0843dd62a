// SPDX-License-Identifier: GPL-3.0-or-later
// Slow rows and columns of the tests between trays.
#include "diagnose/phrases.h"
#include "diagnose/racks/rack_survey.h"
#include "model/rack_facts.h"
#include "model/standing.h"

#include <fmt/format.h>

#include <set>

namespace lanemap::racks {
namespace {

/// All that the tests hold against some GPUs.
struct RackCase {
    Seats seats;
    bool either = false;                ///< one of them is slow, and no test says which
    const RackSurvey* survey = nullptr; ///< the test that shows it most
    std::vector<RackCopy> copies;       ///< of that test
    bool sends = false;
    bool receives = false;
    bool disputed = false; ///< another run of the same test finds nothing wrong
};

RackCopy middleOf(std::vector<RackCopy> copies)
{
    std::ranges::sort(copies, {}, &RackCopy::rate);
    return copies[copies.size() / 2];
}

double shareOf(const std::vector<RackCopy>& copies, const RackSurvey& survey)
{
    return middleOf(copies).rate() / survey.reference;
}

/// "nvloom device_to_device_unidir_write_ce"
std::string_view testNameOf(const RackSurvey& survey)
{
    const std::string_view run = (survey.copies.empty() ? survey.impossible : survey.copies).front().result->run;
    return run.substr(0, run.find(','));
}

void citeCopies(Finding& finding, const std::vector<RackCopy>& copies)
{
    constexpr std::size_t mostCited = 8;
    for (const RackCopy& copy : std::span(copies).first(std::min(copies.size(), mostCited))) {
        finding.measurements.push_back(copy.result->id);
        if (!copy.result->source.file.empty())
            appendOnce(finding.sources, copy.result->source);
    }
}

std::vector<Rate> ratesOf(const std::vector<RackCopy>& copies)
{
    std::vector<Rate> rates;
    std::ranges::transform(copies, std::back_inserter(rates), &RackCopy::rate);
    return rates;
}

class RackRateJudge {
public:
    explicit RackRateJudge(RackInquiry& rack) : m_rack(rack), m_surveys(surveyRackTests(rack)) {}

    void judge()
    {
        for (const RackSurvey& survey : m_surveys)
            recordPassages(survey);
        for (const RackCase& one : gatherCases())
            reportCase(one);
        reportUnexplained();
        reportSlowRack();
        sumUpRates();
    }

private:
    void recordPassages(const RackSurvey& survey)
    {
        for (const RackCopy& copy : survey.copies) {
            for (const bool sends : {true, false}) {
                const auto at = sends ? copy.from : copy.to;
                if (!at)
                    continue;
                LinkEvidence& evidence = m_rack.cableOf(m_rack.seat(*at)).evidence;
                std::optional<Carried>& best = sends ? evidence.forward : evidence.backward;
                if (!best || copy.rate() > best->rate)
                    best = Carried{copy.rate(), survey.expected.value_or(survey.reference), copy.result->id};
                evidence.telling
                    = !evidence.forward || (evidence.backward && evidence.backward->rate < evidence.forward->rate)
                    ? evidence.backward
                    : evidence.forward;
                if (survey.isHealthy() && copy.rate() >= survey.line && !isBlamed(evidence.standing))
                    evidence.standing = Standing::Proven;
            }
        }
    }

    /// One case for each tray, and one for each set of suspects that no test has told apart.
    std::vector<RackCase> gatherCases()
    {
        std::map<std::vector<std::size_t>, RackCase> bySeats;
        for (const RackSurvey& survey : m_surveys) {
            for (const RackBlame& blame : survey.blames) {
                RackCase& one = bySeats[blame.seats];
                if (!one.survey || shareOf(blame.copies, survey) < shareOf(one.copies, *one.survey))
                    std::tie(one.survey, one.copies) = std::pair(&survey, blame.copies);
                for (const RackCopy& copy : blame.copies) {
                    const bool both = copy.result->duplex && !copy.to;
                    one.sends = one.sends || both || copy.from == blame.seats.front();
                    one.receives = one.receives || both || copy.to == blame.seats.front();
                }
            }
        }
        std::map<std::pair<std::string, std::size_t>, RackCase> cases;
        for (auto& [seats, one] : bySeats) {
            one.either = seats.size() > 1;
            const auto isKnown = [&](std::size_t at) {
                return (one.either && bySeats.contains({at})) || isExplained(m_rack.seat(at), one);
            };
            m_slow.insert(seats.begin(), seats.end());
            if (!one.either) {
                const Measurement& typical = *middleOf(one.copies).result;
                m_rack.cableOf(m_rack.seat(seats.front())).evidence.telling
                    = Carried{*typical.rate, one.survey->reference, typical.id};
            }
            if (std::ranges::any_of(seats, isKnown))
                continue;
            one.seats = m_rack.seatsAt(seats);
            one.disputed = isDisputed(seats, *one.survey);
            const std::string& host = one.seats.front()->host;
            const auto [entry, fresh]
                = cases.try_emplace({host, one.either || host.empty() ? cases.size() + 1 : 0}, one);
            if (!fresh)
                joinCases(entry->second, one);
        }
        std::vector<RackCase> all;
        for (auto& [key, one] : cases)
            all.push_back(std::move(one));
        std::ranges::stable_sort(all, {}, [](const RackCase& one) { return shareOf(one.copies, *one.survey); });
        return all;
    }

    static void joinCases(RackCase& kept, const RackCase& other)
    {
        kept.seats.push_back(other.seats.front());
        kept.sends = kept.sends || other.sends;
        kept.receives = kept.receives || other.receives;
        kept.disputed = kept.disputed && other.disputed;
        if (shareOf(other.copies, *other.survey) < shareOf(kept.copies, *kept.survey))
            std::tie(kept.survey, kept.copies) = std::tie(other.survey, other.copies);
    }

    /// Whether its tray has already found links down, and it carries what the rest should.
    bool isExplained(const Seat& seat, const RackCase& one)
    {
        const Cable& cable = m_rack.cableOf(seat);
        const int links = seat.model && seat.model->fabric ? seat.model->fabric->links : 0;
        return isBlamed(cable.evidence.standing) && cable.count && *cable.count < links
            && shareOf(one.copies, *one.survey) >= healthyShare * *cable.count / links;
    }

    bool isDisputed(const std::vector<std::size_t>& seats, const RackSurvey& slow) const
    {
        const auto touches
            = [&](const RackCopy& copy) { return copy.from == seats.front() || copy.to == seats.front(); };
        return std::ranges::any_of(m_surveys, [&](const RackSurvey& other) {
            const auto isSlow = [&](const RackCopy& copy) { return touches(copy) && copy.rate() < other.line; };
            return testNameOf(other) == testNameOf(slow) && other.ranksCovered >= other.ranks
                && other.reference >= slow.line && std::ranges::any_of(other.copies, touches)
                && std::ranges::none_of(other.copies, isSlow);
        });
    }

    std::string summaryOf(const RackCase& one, double share) const
    {
        const std::string figures
            = fmt::format("{} against {}", toString(middleOf(one.copies).rate()), toString(one.survey->reference));
        if (one.either) {
            return fmt::format(
                "Either {} or {} is slow over NVLink: between them copies get {} of the others' rate ({}).",
                m_rack.names({one.seats.front()}), m_rack.names({one.seats.back()}), shareInWords(share), figures);
        }
        return fmt::format("Copies {} {} get {} of the other GPUs' NVLink rate ({}).",
                           one.sends == one.receives ? "to and from" : (one.sends ? "from" : "to"),
                           m_rack.names(one.seats), shareInWords(share), figures);
    }

    void reportCase(const RackCase& one)
    {
        const double share = shareOf(one.copies, *one.survey);
        const bool grave = share < m_rack.inquiry.threshold(Threshold::SlowFault) && !one.disputed;
        Finding& finding = m_rack.blame(Rule::SlowTray, grave ? Severity::Fault : Severity::Warning,
                                        summaryOf(one, share), one.seats);
        finding.seen = !one.either && !one.disputed && one.copies.size() > 1;
        finding.evidence.push_back(fmt::format("In {}, {} at {}.", testNameOf(*one.survey),
                                               countOf(one.copies.size(), "copy runs", "copies run"),
                                               rateRange(ratesOf(one.copies))));
        if (one.disputed)
            finding.evidence.emplace_back("Another run of that test is normal, and nothing says which is the later.");
        citeCopies(finding, one.copies);
        if (one.either)
            finding.next = {"Tell them apart by testing every pair:", commandStep("mpirun nvloom_cli -s pairwise")};
        else
            finding.next = {"See whether its links are all up and free of errors; if so, reseat the tray.",
                            commandStep("nvidia-smi nvlink -s; nvidia-smi nvlink -e"), fabricStateStep()};
    }

    /// A GPU's copies to a rack are slow if that rack's own GPUs are.
    bool leadsToSlowRack(const RackCopy& copy) const
    {
        const auto rack = copy.result->facts.get(fact::rackSerial);
        return rack && std::ranges::any_of(m_slow, [&](std::size_t at) { return m_rack.seat(at).rack == *rack; });
    }

    /// What all the copies have in common: "to and from node7", "to rack 1820", or nothing.
    std::pair<std::string, Seats> commonPartOf(const std::vector<RackCopy>& copies) const
    {
        const RackCopy& first = copies.front();
        const auto hostAt = [&](std::optional<std::size_t> at) { return at ? m_rack.seat(*at).host : std::string(); };
        if (first.from && first.to && std::ranges::all_of(copies, [&](const RackCopy& copy) {
                return std::minmax(copy.from, copy.to) == std::minmax(first.from, first.to);
            })) {
            return {fmt::format(" between {} and {}", m_rack.names({&m_rack.seat(*first.from)}),
                                m_rack.names({&m_rack.seat(*first.to)})),
                    m_rack.seatsAt({*first.from, *first.to})};
        }
        Seats trays;
        for (const std::string& host : std::set{hostAt(first.from), hostAt(first.to)}) {
            const auto touches
                = [&](const RackCopy& copy) { return hostAt(copy.from) == host || hostAt(copy.to) == host; };
            if (!host.empty() && std::ranges::all_of(copies, touches))
                std::ranges::copy(m_rack.seating.seatsOf(host), std::back_inserter(trays));
        }
        if (!trays.empty())
            return {(byTray(trays).size() > 1 ? " between " : " to or from ") + m_rack.names(trays), trays};
        const auto rackOf = [](const RackCopy& copy) { return copy.result->facts.get(fact::rackSerial); };
        const bool oneRack = rackOf(first) && std::ranges::count(copies, rackOf(first), rackOf) == std::ssize(copies);
        return {oneRack ? " to rack " + *rackOf(first) : "", {}};
    }

    void reportUnexplained()
    {
        const RackSurvey* worst = nullptr;
        std::vector<RackCopy> copies;
        for (const RackSurvey& survey : m_surveys) {
            std::vector<RackCopy> own = survey.unexplained;
            std::erase_if(own, [&](const RackCopy& copy) { return leadsToSlowRack(copy); });
            if (own.size() > copies.size())
                std::tie(worst, copies) = std::pair(&survey, std::move(own));
        }
        if (!worst)
            return;
        const auto [where, seats] = commonPartOf(copies);
        Finding& finding = m_rack.blame(
            Rule::SlowRack, Severity::Warning,
            fmt::format(
                "{}{} {} {} of the others' NVLink rate ({} against {}), though each GPU is fast with other peers.",
                countOf(copies.size(), "copy", "copies"), where, byNumber(copies, "gets", "get"),
                shareInWords(shareOf(copies, *worst)), toString(middleOf(copies).rate()), toString(worst->reference)),
            seats);
        finding.evidence.push_back(fmt::format("The test is {}.", testNameOf(*worst)));
        finding.next = {"Run it again on an idle rack. If the same copies are slow, look at the switch trays' routes."};
        citeCopies(finding, copies);
    }

    void reportSlowRack()
    {
        const auto reached = [](const RackSurvey& survey) {
            return survey.expected && !survey.copies.empty() ? survey.reference / survey.least : 1.0;
        };
        const auto worst = std::ranges::min_element(m_surveys, {}, reached);
        if (worst == m_surveys.end() || reached(*worst) >= 1)
            return;
        Finding& finding = m_rack.inquiry.report(
            Rule::SlowRack, Severity::Warning,
            fmt::format(
                "Even the faster copies between these {} get only {} of the expected NVLink rate ({} against {}).",
                countOf(worst->ranksCovered, "GPU"), shareInWords(worst->reference / *worst->expected),
                toString(worst->reference), toString(*worst->expected)));
        finding.evidence = {fmt::format("The test is {}; rates are for one direction.", testNameOf(*worst)),
                            "No one tray is to blame for that. A switch tray that is down, a reduced NVLink bandwidth "
                            "mode or another job would slow them all."};
        finding.next
            = {"On any tray, see how many links are up, and at what rate:", commandStep("nvidia-smi nvlink -s")};
        citeCopies(finding, worst->copies);
        const RackCopy& first = worst->copies.front();
        finding.switches = {m_rack.cableOf(m_rack.seat(first.from ? *first.from : *first.to)).b.switchId};
    }

    void sumUpRates()
    {
        NetworkInquiry& inquiry = m_rack.inquiry;
        std::vector<Rate> judged;
        bool simulated = false;
        for (const RackSurvey& survey : m_surveys) {
            if (!survey.impossible.empty()) {
                Finding& finding
                    = inquiry.report(Rule::ImpossibleRate, Severity::Note,
                                     fmt::format("{} gives {}, which is more than these GPUs' NVLinks can carry.",
                                                 testNameOf(survey), toString(survey.impossible.front().rate())));
                citeCopies(finding, survey.impossible);
                inquiry.doubt(finding.summary);
            } else if (survey.ranksCovered < survey.ranks) {
                inquiry.doubt(fmt::format("No GPU stands out as far as the results go, but {} covers only {} of {}.",
                                          testNameOf(survey), survey.ranksCovered, countOf(survey.ranks, "GPU")));
            } else if (!survey.expected) {
                inquiry.doubt(fmt::format("No GPU stands out from the others' {}, but {}.", toString(survey.reference),
                                          survey.copies.front().result->bytes && m_rack.seating.seats().front().model
                                              ? "the copies are too small to fill the NVLinks"
                                              : "nothing here says what these GPUs should reach"));
            }
            if (survey.isHealthy() && !survey.copies.empty()) {
                std::ranges::copy(ratesOf(survey.copies), std::back_inserter(judged));
                simulated = survey.copies.front().result->origin == MeasurementOrigin::Simulated;
            }
        }
        Seats proven;
        for (const Seat& seat : m_rack.seating.seats()) {
            const LinkEvidence& evidence = m_rack.cableOf(seat).evidence;
            if (evidence.telling && wasTested(evidence.standing))
                proven.push_back(&seat);
        }
        if (!judged.empty()) {
            inquiry.grounds.push_back(fmt::format("{}copies among {} of {} run at a normal {} over NVLink",
                                                  simulated ? "simulated " : "", countOf(proven.size(), "GPU"),
                                                  countOf(byTray(proven).size(), "tray"), rateRange(judged)));
        }
        if (m_surveys.empty() && !inquiry.network.ranks.empty())
            inquiry.doubt("The run between trays gives no rate that Lanemap can judge.");
    }

    RackInquiry& m_rack;
    const std::vector<RackSurvey> m_surveys;
    std::set<std::size_t> m_slow; ///< the seats that any test blames
};

} // namespace

void judgeRackRates(RackInquiry& rack)
{
    RackRateJudge(rack).judge();
}

} // namespace lanemap::racks
