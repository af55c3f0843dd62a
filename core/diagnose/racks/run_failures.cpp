// SPDX-License-Identifier: GPL-3.0-or-later
// Benchmarks between trays that ended badly.
#include "diagnose/phrases.h"
#include "diagnose/racks/rack_inquiry.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

namespace lanemap::racks {
namespace {

using Failures = std::vector<const Measurement*>;

/// The ranks that complain; of cells without a figure, those that are in every one.
Seats seatsThatFailed(const RackInquiry& rack, const Failures& failures)
{
    std::map<std::size_t, std::size_t> counts;
    for (const Measurement* failure : failures) {
        for (const auto& at : {rack.seating.seatAt(*failure, failure->fromHost, failure->from),
                               rack.seating.seatAt(*failure, failure->toHost, failure->to)}) {
            if (at)
                ++counts[*at];
        }
    }
    Seats all;
    Seats common;
    for (const auto& [at, count] : counts) {
        all.push_back(&rack.seat(at));
        if (count == failures.size())
            common.push_back(&rack.seat(at));
    }
    return common.empty() ? all : common;
}

void reportFailures(RackInquiry& rack, const Failures& failures)
{
    constexpr std::size_t mostQuoted = 4;
    const auto isGrave = [](const Measurement* one) {
        return one->status == Status::Corrupt || one->facts.get(choice::failureCause) == FailureCause::Hardware;
    };
    const auto grave = std::ranges::find_if(failures, isGrave);
    const Measurement& telling = grave == failures.end() ? *failures.front() : **grave;
    Seats seats = seatsThatFailed(rack, grave == failures.end() ? failures : Failures{*grave});
    const std::size_t trays = byTray(seats).size();
    const bool everywhere = trays > 1 && trays == byTray(rack.seatsAt(rack.seating.runOf(telling))).size();
    const std::string where = seats.empty() ? "" : (everywhere ? " on every tray" : " on " + rack.names(seats));
    if (everywhere)
        seats.clear();
    const std::string summary
        = fmt::format("{} failed{}: {}.", telling.run.substr(0, telling.run.find(' ')), where, telling.reason);
    const bool ofLinks = grave != failures.end() || telling.facts.get(choice::failureCause) == FailureCause::NoFigure;
    const Severity severity = grave == failures.end() ? Severity::Warning : Severity::Fault;
    Finding& finding = ofLinks ? rack.blame(Rule::RackRunFailed, severity, summary, seats)
                               : rack.report(Rule::RackRunFailed, severity, summary, seats);
    std::vector<std::string> reasons{telling.reason};
    for (const Measurement* failure : failures) {
        if (finding.measurements.size() < mostQuoted) {
            finding.measurements.push_back(failure->id);
            finding.sources.push_back(failure->source);
        }
        if (reasons.size() < mostQuoted && std::ranges::count(reasons, failure->reason) == 0) {
            reasons.push_back(failure->reason);
            finding.evidence.push_back(asSentence("it also says: " + failure->reason));
        }
    }
    if (ofLinks) {
        finding.next = {"Look for Xid errors there, and at the GPUs' NVLinks:",
                        commandStep("sudo dmesg | grep -i xid; nvidia-smi nvlink -s")};
        return;
    }
    finding.evidence.emplace_back(
        "The text does not say why. To map another tray's memory, both must be in one clique, "
        "with IMEX ready and an IMEX channel open to the job.");
    finding.next
        = {"Check those three on each tray:", commandStep("nvidia-imex-ctl -N -H; ls /dev/nvidia-caps-imex-channels"),
           fabricStateStep()};
}

} // namespace

void judgeRackFailures(RackInquiry& rack)
{
    std::map<std::pair<std::string, std::string>, Failures> byRun;
    for (const Measurement& result : rack.inquiry.network.measurements) {
        if (crossesRack(result) && result.status != Status::Ok && result.status != Status::Skipped)
            byRun[{result.source.file, result.run}].push_back(&result);
    }
    for (const auto& [run, failures] : byRun)
        reportFailures(rack, failures);
}

} // namespace lanemap::racks
