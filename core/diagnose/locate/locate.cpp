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
            .next = {"$ nvidia-smi topo -m | lanemap show -"};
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

} // namespace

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

void locateSlowLinks(Inquiry& inquiry)
{
    const PathSurvey survey = surveyPaths(inquiry);
    inquiry.judgedRates += static_cast<std::size_t>(
        std::ranges::count_if(survey.paths, [](const Path& path) { return path.reading->expected.has_value(); }));
    recordProof(inquiry, survey);

    Explanation explanation = explainSlowPaths(inquiry, survey);
    std::vector<const Path*> dips;
    std::erase_if(explanation.blames, [&](const Blame& blame) {
        const bool dip = !blame.seen && isOneOff(survey, blame.paths);
        const bool doubtful = dip || restsOnOnePair(inquiry, blame);
        if (doubtful)
            std::ranges::copy(blame.paths, std::back_inserter(dip ? dips : explanation.unexplained));
        return doubtful;
    });
    for (const SlowLinks& slow : groupBlames(inquiry, std::move(explanation.blames))) {
        recordBlame(inquiry, slow);
        reportSlowLinks(inquiry, slow);
    }
    reportUnexplained(inquiry, survey, explanation.unexplained, std::move(dips));
    reportLowRates(inquiry, survey);
}

} // namespace lanemap
