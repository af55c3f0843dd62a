// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/locate/locate.h"

#include "diagnose/locate/paths.h"
#include "diagnose/phrases.h"

#include <set>

namespace lanemap {
namespace {

constexpr std::size_t mostPathsShown = 3;
/// A lone figure above this share may be a moment's noise; no loss of lanes or of a generation leaves as much.
constexpr double mildDip = 0.65;
/// The other figure must be this near its reference to vouch for the same ends.
constexpr double clearlyNormal = 0.92;
/// Under this share of the card's best, the slot would have to be a step narrower or older.
constexpr double aModeLower = 0.62;

std::vector<NodeId> devicesOn(const Inquiry& inquiry, const std::vector<const Path*>& paths)
{
    std::vector<NodeId> devices;
    for (const Path* path : paths) {
        for (const NodeId& id : devicesOf(path->test())) {
            const Node* node = inquiry.machine.findNode(id);
            if (node && node->kind != NodeKind::Numa)
                appendOnce(devices, id);
        }
    }
    return devices;
}

Finding& reportPaths(Inquiry& inquiry, Rule rule, Severity severity, std::string summary,
                     std::vector<const Path*> paths)
{
    Finding& finding = inquiry.report(rule, severity, asSentence(std::move(summary)), devicesOn(inquiry, paths));
    std::ranges::stable_sort(paths, {}, &Path::share);
    for (const Path* path : paths) {
        if (rule != Rule::SpeedClasses)
            finding.measurements.push_back(path->test().id);
        if (finding.evidence.size() < mostPathsShown) {
            finding.evidence.push_back(
                asSentence(fmt::format("{}: {} against {}", describe(inquiry.machine, path->test()),
                                       toString(path->rate()), toString(path->reference))));
        }
    }
    return finding;
}

/// Whether one mildly low figure stands alone, with the same ends at their normal rate in another.
bool isOneOff(const PathSurvey& survey, const std::vector<const Path*>& slow)
{
    if (slow.size() != 1 || slow.front()->severity == Severity::Fault)
        return false;
    const Measurement& test = slow.front()->test();
    return std::ranges::any_of(survey.paths,
                               [&](const Path& other) {
                                   const Measurement& twin = other.test();
                                   const bool sameEnds = (twin.from == test.from && twin.to == test.to)
                                       || (twin.from == test.to && twin.to == test.from);
                                   return sameEnds && twin.peerAccess == test.peerAccess
                                       && std::ranges::is_permutation(twin.via, test.via) && !other.slow()
                                       && other.reference > Rate() && other.share() > clearlyNormal;
                               })
        && slow.front()->share() > mildDip;
}

/// With nothing known of the wiring, one slow partner may just be a pair that is wired differently.
bool restsOnOnePair(const Inquiry& inquiry, const Blame& blame)
{
    const auto guessed
        = [](const Path* path) { return path->test().test == TestKind::PeerToPeer && !path->reading->expected; };
    return std::ranges::all_of(blame.paths, guessed) && devicesOn(inquiry, blame.paths).size() <= 2;
}

void reportUnexplained(Inquiry& inquiry, const PathSurvey& survey, const std::vector<const Path*>& unexplained,
                       std::vector<const Path*> dips)
{
    std::map<std::set<NodeId>, std::vector<const Path*>> byEnds;
    for (const Path* path : unexplained) {
        const auto devices = devicesOf(path->test());
        byEnds[{devices.begin(), devices.end()}].push_back(path);
    }
    std::vector<const Path*> slow;
    std::vector<const Path*> classes;
    for (const auto& [ends, paths] : byEnds) {
        for (const Path* path : paths) {
            const auto& expected = path->reading->expected;
            const bool belowRange = expected && path->rate() < expected->low;
            const bool byDesign = !belowRange && (!path->reading->route.complete || (expected && path->loose));
            (isOneOff(survey, paths) ? dips : (byDesign ? classes : slow)).push_back(path);
        }
    }
    if (!slow.empty()) {
        Finding& finding = reportPaths(
            inquiry, Rule::SlowPath, Severity::Warning,
            fmt::format("{} {} slow, although each link on the way carries more in other tests",
                        slow.size() == 1 ? "one path" : countOf(slow.size(), "path"), byNumber(slow, "is", "are")),
            slow);
        finding.next = {"Look at what joins the links: ACS redirect, the IOMMU, relaxed ordering, or the network "
                        "between the ports.",
                        "$ sudo lspci -vvv | lanemap check local -", testCommand(slow.front()->test())};
    }
    if (!classes.empty()) {
        reportPaths(inquiry, Rule::SpeedClasses, Severity::Note,
                    "some pairs are slower than others while every device has fast paths too, which is how the wiring "
                    "shows rather than a fault",
                    classes)
            .next
            = {"$ nvidia-smi topo -m | lanemap show -"};
    }
    if (!dips.empty()) {
        Finding& finding
            = reportPaths(inquiry, Rule::OneOffDip, Severity::Note,
                          fmt::format("{} low, but not in another test between the same ends, which looks like noise",
                                      dips.size() == 1 ? "one figure is" : countOf(dips.size(), "figure") + " are"),
                          dips);
        finding.next = {"Measure it again:", testCommand(dips.front()->test())};
    }
}

void reportContended(Inquiry& inquiry, const PathSurvey& survey)
{
    std::vector<const Path*> paths;
    std::vector<std::string> others;
    for (const Path& path : survey.paths) {
        if (!path.slow() || !path.test().contended)
            continue;
        paths.push_back(&path);
        if (const auto other = path.test().facts.get(fact::contendedBy))
            appendOnce(others, *other);
    }
    if (paths.empty())
        return;
    Finding& finding = reportPaths(
        inquiry, Rule::Contended, Severity::Note,
        fmt::format("{} measured low while {} shared the route, so the links cannot be judged",
                    inquiry.names(devicesOn(inquiry, paths)), others.empty() ? "other traffic" : joinProse(others)),
        paths);
    finding.next = {"Check again when the machine is idle."};
    inquiry.obstruct(finding.summary);
}

/// Says what a host rate corresponds to, where the slot is unknown and the rate is all there is to go by.
void reportUnknownSlots(Inquiry& inquiry, const PathSurvey& survey)
{
    std::vector<const Path*> paths;
    std::vector<Rate> rates;
    int newest = 0;
    for (const Path& path : survey.paths) {
        const auto& expected = path.reading->expected;
        const Node* gpu = inquiry.machine.findNode(path.test().to);
        if (path.test().test != TestKind::HostToDevice || path.slow() || path.loose || !gpu
            || inquiry.hasAlarm(gpu->id))
            continue;
        if (expected ? expected->assumed && path.rate() < expected->typical * aModeLower
                     : inquiry.machine.origin == MachineOrigin::Imported) {
            paths.push_back(&path);
            rates.push_back(path.rate());
            const DeviceModel* model = modelOf(*gpu);
            newest = std::max(newest, model ? model->pcie.generation.value_or(5) : 5);
        }
    }
    std::vector<std::string> modes;
    for (const PcieMode& mode : paths.empty() ? std::vector<PcieMode>() : modesCarrying(upperMedian(rates), newest))
        modes.push_back(toString(mode));
    if (modes.empty())
        return;
    inquiry
        .report(Rule::UnknownSlot, Severity::Note,
                fmt::format("{} from the host is what {} carries, and is normal if the slots are such.",
                            toString(upperMedian(rates)), joinProse(modes, "or")),
                devicesOn(inquiry, paths))
        .next
        = {"$ sudo lspci -vvv | lanemap check local -"};
    inquiry.clue = inquiry.findings.back().summary;
}

/// Siblings that agree may all be slow. No data-centre GPU of the last decade is this slow in its proper slot.
void doubtLowRates(Inquiry& inquiry, const PathSurvey& survey)
{
    constexpr Rate low = Rate::fromGbPerSecond(4);
    const auto isLowGuess = [&](const Path& path) {
        return !path.reading->expected && !path.slow() && !isRdma(path.test().test) && path.rate() < low;
    };
    if (survey.paths.empty() || inquiry.machine.origin != MachineOrigin::Imported
        || !std::ranges::all_of(survey.paths, isLowGuess))
        return;
    inquiry.obstruct(
        fmt::format("No rate stands out, but all are low (at most {}), and nothing here says what they should be.",
                    toString(std::ranges::max(survey.paths, {}, &Path::rate).rate())));
}

} // namespace

void locateSlowLinks(Inquiry& inquiry)
{
    const PathSurvey survey = surveyPaths(inquiry);
    inquiry.judgedRates += static_cast<std::size_t>(
        std::ranges::count_if(survey.paths, [](const Path& path) { return path.reference > Rate(); }));

    Explanation explanation = explainSlowPaths(inquiry, survey);
    std::vector<const Path*> dips;
    std::erase_if(explanation.blames, [&](const Blame& blame) {
        const bool dip = !blame.seen && isOneOff(survey, blame.paths);
        const bool doubtful = dip || restsOnOnePair(inquiry, blame);
        if (doubtful)
            std::ranges::copy(blame.paths, std::back_inserter(dip ? dips : explanation.unexplained));
        return doubtful;
    });
    for (const SlowLinks& slow : groupBlames(inquiry, std::move(explanation.blames)))
        reportSlowLinks(inquiry, slow);
    reportUnexplained(inquiry, survey, explanation.unexplained, std::move(dips));
    reportContended(inquiry, survey);
    reportUnknownSlots(inquiry, survey);
    doubtLowRates(inquiry, survey);
}

} // namespace lanemap
