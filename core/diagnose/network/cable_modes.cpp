// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/network/mode_judge.h"
#include "diagnose/phrases.h"
#include "model/text.h"

#include <fmt/format.h>

namespace lanemap::fabric {
namespace {

/// More cables than this with one fault have one cause, and get one finding.
constexpr std::size_t mostReportedSingly = 6;

struct AlikeCables {
    ModeJudgement judgement;
    std::vector<const Cable*> cables;
};

/// What follows "runs at 2x NDR".
std::string reasonInWords(const ModeJudgement& judgement, const std::vector<const Cable*>& cables)
{
    const Cable& first = *cables.front();
    const std::string better = toString(judgement.better);
    const std::string share = shareInWords(*rateOf(first.mode) / *rateOf(judgement.better));
    const std::string_view end = first.a.isSwitch() ? "switch" : "adapter";
    const std::string against = judgement.siblings > 0
        ? fmt::format(", {} of the {} at which {} {}", share, better,
                      judgement.siblings == 1 ? "a like cable" : countOf(judgement.siblings, "like cable"),
                      judgement.siblings == 1 ? "runs" : "run")
        : fmt::format(", {} of the {} that {} ends can do", share, better, byNumber(cables, "its", "their"));
    switch (judgement.shortfall) {
    case Shortfall::Proven:
    case Shortfall::Crippled:
    case Shortfall::Unlike:
        break;
    case Shortfall::Configured:
        return against + ", because a port is set to try no more";
    case Shortfall::Unexplained:
        return fmt::format("{}, and nothing here tells an older {} from a bad cable",
                           judgement.siblings > 0
                               ? against
                               : fmt::format(", {} of the {} below {}", share, better, byNumber(cables, "it", "them")),
                           end);
    case Shortfall::Common:
        return fmt::format(", where {} may be possible: that is normal only if the cables or {} are made or set for no "
                           "more",
                           better, first.a.isSwitch() ? "ports" : "cards");
    case Shortfall::OtherKind:
        return fmt::format("{}, which is common for a storage or management host", against);
    case Shortfall::Older:
        return fmt::format(", which is all that a {} can do: an older {}, and no fault", judgement.olderChip, end);
    }
    return against;
}

Severity severityOf(Shortfall shortfall)
{
    if (shortfall <= Shortfall::Crippled)
        return Severity::Fault;
    return shortfall <= Shortfall::Configured ? Severity::Warning : Severity::Note;
}

void reportMode(NetworkInquiry& inquiry, AllReadings readings, const ModeJudgement& judgement,
                const std::vector<const Cable*>& cables)
{
    const Cable& first = *cables.front();
    const CableReadings& read = readings[static_cast<std::size_t>(&first - inquiry.network.cables.data())];
    const Shortfall why = judgement.shortfall;
    const bool narrow = first.mode.width < judgement.better.width;
    // Where two sources disagree, the cable may have been mended between them.
    const Severity severity = read.best ? std::min(severityOf(why), Severity::Warning) : severityOf(why);
    const Rule rule = narrow ? Rule::CableNarrow : Rule::CableSlow;
    Finding& finding
        = inquiry.report(why == Shortfall::Older ? Rule::OlderAdapter : rule, severity,
                         asSentence(fmt::format("{} {} at {}{}", cablesInWords(cables), byNumber(cables, "runs", "run"),
                                                toString(first.mode), reasonInWords(judgement, cables))),
                         cables);
    finding.seen = severity == Severity::Fault;
    if (read.best) {
        const bool twoEnds = read.worst->source.file == read.best->source.file
            && read.worst->source.reader == read.best->source.reader && read.worst->port != read.best->port;
        finding.evidence.push_back(
            fmt::format("It reads {} at {} and {} at {}{}.", toString(first.mode), placeInWords(read.worst->source),
                        toString(read.best->mode), placeInWords(read.best->source),
                        twoEnds ? ": its two ends disagree, so it may have changed while they were read"
                                : ", and nothing says which is later"));
    } else if (why == Shortfall::Unlike) {
        finding.evidence.emplace_back(narrow ? "A splitter cable, or a card that is made for two lanes, reads so too."
                                             : "An older cable, or a card that is sold for less, reads so too.");
    }
    if (why == Shortfall::Unexplained) {
        finding.next = {"Add the chips' ids:", commandStep("sudo ibnetdiscover")};
        inquiry.doubt(finding.summary);
    } else if (why == Shortfall::Configured) {
        finding.next = {"Unless that is intended, enable every width and speed with ibportstate, and reset the port."};
    } else if (severity != Severity::Note) {
        finding.next
            = {"Reseat the cable at both ends, and clean it if it is optical. If it comes up the same, replace it.",
               cableCommand(inquiry, first)};
    }
}

void noteRepairs(NetworkInquiry& inquiry, AllReadings readings)
{
    std::size_t noted = 0;
    for (std::size_t at = 0; at < readings.size() && noted < mostReportedSingly; ++at) {
        const Cable& cable = inquiry.network.cables[at];
        const PortReading* before = readings[at].repaired;
        if (!before || inquiry.alarmAbout(cable))
            continue;
        ++noted;
        inquiry.report(
            before->mode.width < cable.mode.width ? Rule::CableNarrow : Rule::CableSlow, Severity::Note,
            asSentence(fmt::format("{} ran at {} earlier ({}), and is back at {}", cableInWords(cable),
                                   toString(before->mode), placeInWords(before->source), toString(cable.mode))),
            {&cable});
    }
}

/// `possible` counts the cables that run alike below what their ends could do, by that better mode.
void stateGrounds(NetworkInquiry& inquiry, const std::map<CableMode, std::size_t>& modes, std::size_t unread,
                  const std::map<CableMode, std::size_t>& possible)
{
    std::size_t count = 0;
    for (const auto& [mode, cables] : modes)
        count += cables;
    if (count == 0)
        return;
    const bool whole = listsWholeFabric(inquiry.network);
    const auto [usual, alike] = *std::ranges::max_element(modes, {}, [](const auto& entry) { return entry.second; });
    std::vector<std::string> others;
    for (const auto& [mode, cables] : modes) {
        if (mode != usual)
            others.push_back(fmt::format("{} at {}", cables, toString(mode)));
    }
    std::string ground = fmt::format("{} of the {} cables run at {} (and {}, which they may be made for)", alike, count,
                                     toString(usual), join(others, ", "));
    if (modes.size() == 1) {
        ground = count == 1
            ? "the one cable runs at " + toString(usual)
            : fmt::format("{} cables run at {}", count == 2 ? "both" : fmt::format("all {}", count), toString(usual));
    }
    if (!possible.empty()) {
        const auto [better, cables]
            = *std::ranges::max_element(possible, {}, [](const auto& entry) { return entry.second; });
        ground += fmt::format(" ({} may be possible{})", toString(better),
                              cables == count ? "" : fmt::format(" for {}", cables));
    }
    if (unread > 0)
        inquiry.doubt(fmt::format("The width or speed of {} could not be read.", countOf(unread, "cable")));
    // A row that could not be read leaves a gap too, and is the better reason to give.
    if (!whole && std::ranges::count(inquiry.network.notices, NoticeKind::Unread, &Notice::kind) == 0) {
        inquiry.doubt(asSentence(fmt::format(
            "of what is shown, {}; but the output is cut off or covers only a part of the fabric", ground)));
    }
    inquiry.grounds.push_back(std::move(ground));
}

} // namespace

void judgeCableModes(NetworkInquiry& inquiry, AllReadings readings)
{
    const ModeJudge judge(inquiry, readings);
    std::map<std::tuple<Shortfall, CableMode, CableMode, bool, std::string>, AlikeCables> shortfalls;
    std::map<CableMode, std::size_t> modes;
    std::size_t unread = 0;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        Cable& cable = inquiry.network.cables[at];
        if (!cable.mode.known()) {
            unread += cable.a.known() && cable.b.known() && cable.state != PortState::Down ? 1U : 0U;
            continue;
        }
        ++modes[cable.mode];
        const auto judgement = judge.judge(at);
        const bool wrong = judgement && judgement->shortfall <= Shortfall::Unexplained;
        cable.evidence.readsWell = !wrong && cable.state != PortState::Down;
        cable.evidence.designed = rateOf(wrong ? judgement->better : cable.mode);
        if (judgement) {
            const auto key = std::tuple(judgement->shortfall, cable.mode, judgement->better, cable.a.isSwitch(),
                                        judgement->olderChip);
            shortfalls.try_emplace(key, AlikeCables{*judgement, {}}).first->second.cables.push_back(&cable);
        }
    }
    std::map<CableMode, std::size_t> possible;
    for (const auto& [key, alike] : shortfalls) {
        if (alike.judgement.shortfall == Shortfall::Common)
            possible[alike.judgement.better] += alike.cables.size();
        const bool together
            = severityOf(alike.judgement.shortfall) == Severity::Note || alike.cables.size() > mostReportedSingly;
        if (together) {
            reportMode(inquiry, readings, alike.judgement, alike.cables);
            continue;
        }
        for (const Cable* cable : alike.cables) {
            const auto at = static_cast<std::size_t>(cable - inquiry.network.cables.data());
            reportMode(inquiry, readings, judge.judge(at).value_or(alike.judgement), {cable});
        }
    }
    noteRepairs(inquiry, readings);
    stateGrounds(inquiry, modes, unread, possible);
    if (modes.empty()) {
        inquiry.caveats.emplace_back("no cable's width or speed was read");
        inquiry.leaveUnchecked("the width and speed of the cables, and where they lead",
                               commandStep("sudo ibnetdiscover"));
    }
}

} // namespace lanemap::fabric
