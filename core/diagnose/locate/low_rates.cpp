// SPDX-License-Identifier: GPL-3.0-or-later
// Rates that are low and yet blame no link, since something that was not seen can explain them.
#include "diagnose/locate/paths.h"
#include "diagnose/phrases.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

/// Under this share of the card's best, the slot would have to be a step narrower or older.
constexpr double aModeLower = 0.62;

double shareOfExpected(const Path& path)
{
    return path.reading->expected ? path.rate() / path.reading->expected->typical : 1;
}

/// "66%", "64% to 71%"
std::string sharesInWords(const std::vector<const Path*>& paths)
{
    const auto shareOf = [](const Path* path) {
        return fmt::format("{}%",
                           static_cast<int>(100 * (path->reading->expected ? shareOfExpected(*path) : path->share())));
    };
    const auto [least, most] = std::ranges::minmax(paths, {}, [](const Path* path) { return shareOfExpected(*path); });
    return shareOf(least) == shareOf(most) ? shareOf(least) : shareOf(least) + " to " + shareOf(most);
}

void reportBusyHost(Inquiry& inquiry, const PathSurvey& survey)
{
    std::vector<const Path*> cleared;
    std::vector<const Path*> open;
    std::string load;
    for (const Path& path : survey.paths) {
        const auto busy = path.test().facts.get(fact::hostBusy);
        if (path.burst)
            cleared.push_back(&path);
        else if (busy && !path.test().contended && (path.slow() || shareOfExpected(path) < healthyShare))
            open.push_back(&path);
        else
            continue;
        load = busy ? fmt::format("the host was busy ({})", *busy) : load;
    }
    if (load.empty())
        load = "the host was busy with other work";
    if (!cleared.empty()) {
        const std::string clause
            = fmt::format("{}, which held copies to {} of their rate", load, sharesInWords(cleared));
        reportPaths(inquiry, Rule::HostBusy, Severity::Note,
                    fmt::format("{}; a short sample reached {}, which clears the link", clause,
                                toString(*cleared.front()->burst)),
                    cleared);
        inquiry.caveats.push_back(clause);
    }
    if (!open.empty()) {
        Finding& finding
            = reportPaths(inquiry, Rule::HostBusy, Severity::Note,
                          fmt::format("{}, so {} of the expected rate does not show whether the link of {} is slow",
                                      load, sharesInWords(open), inquiry.names(devicesOn(inquiry, open))),
                          open);
        finding.next = {"Check again when the host is idle."};
        inquiry.doubt(finding.summary);
    }
}

struct Condition {
    std::string_view cause; ///< follows "which"
    std::string_view command;

    auto operator<=>(const Condition&) const = default;
};

Condition conditionOf(const Inquiry& inquiry, const Path& path)
{
    const Measurement& test = path.test();
    if (test.duplex)
        return {"copying both ways at once can explain", "lanemap check"};
    if (isRdma(test.test))
        return {"the network or the test's settings can explain", "lanemap test --test rdma-write --sweep"};
    if (path.loose && !isHostCopy(test.test))
        return {"a way through the CPU can explain", "nvidia-smi topo -m | lanemap check local -"};
    if (path.loose)
        return {"the host's memory or CPU can explain", "lanemap check --full"};
    if (inquiry.isVirtual())
        return {"other guests of the host can explain", "lanemap check --soak 1m"};
    return {"a part that was not shown can explain", "sudo lspci -vvv | lanemap check local -"};
}

void reportConditions(Inquiry& inquiry, const PathSurvey& survey, const std::vector<const Path*>& told)
{
    std::map<Condition, std::vector<const Path*>> byCondition;
    for (const Path& path : survey.paths) {
        if (path.slow() || path.burst || shareOfExpected(path) >= healthyShare || path.test().facts.get(fact::hostBusy))
            continue;
        const auto isExplained = [&](const NodeId& id) {
            return inquiry.hasAlarm(id)
                || std::ranges::any_of(told, [&](const Path* other) { return other->test().to == id; });
        };
        if (std::ranges::none_of(devicesOf(path.test()), isExplained))
            byCondition[conditionOf(inquiry, path)].push_back(&path);
    }
    for (const auto& [condition, paths] : byCondition) {
        const std::string clause
            = fmt::format("{} at {} of expected, which {}",
                          paths.size() == 1 ? "one rate is" : countOf(paths.size(), "rate") + " are",
                          sharesInWords(paths), condition.cause);
        reportPaths(inquiry, Rule::DoubtfulRate, Severity::Note, clause, paths).next
            = {"This settles it:", commandStep(condition.command)};
        inquiry.caveats.push_back(clause);
        if (std::ranges::none_of(survey.paths, [](const Path& path) {
                return path.reading->expected && shareOfExpected(path) >= healthyShare;
            }))
            inquiry.doubt(asSentence(fmt::format("no link can be cleared or blamed: {}", clause)));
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
std::vector<const Path*> reportUnknownSlots(Inquiry& inquiry, const PathSurvey& survey)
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
        return {};
    inquiry
        .report(Rule::UnknownSlot, Severity::Note,
                fmt::format("{} from the host is what {} carries, and is normal if the slots are such.",
                            toString(upperMedian(rates)), joinProse(modes, "or")),
                devicesOn(inquiry, paths))
        .next = {"$ sudo lspci -vvv | lanemap check local -"};
    std::string& summary = inquiry.findings.back().summary;
    if (const auto& expected = paths.front()->reading->expected) {
        summary = fmt::format(
            "{} {} {} from the host, {} of what the card can do, which is normal only if the slot is {}.",
            inquiry.names(devicesOn(inquiry, paths)), byNumber(devicesOn(inquiry, paths), "gets", "get"),
            toString(upperMedian(rates)), shareInWords(upperMedian(rates) / expected->typical), joinProse(modes, "or"));
        inquiry.doubt(summary);
    }
    inquiry.clue = summary;
    return paths;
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

/// The GPU whose whole NVLink fabric gives this rate between two of them; null if none does.
const DeviceModel* boardCarrying(Rate rate)
{
    // Copies reach this much of a fabric's raw rate, from the H100's 82% to the A100's 92%.
    constexpr double leastOfFabric = 0.78;
    constexpr double mostOfFabric = 0.95;
    for (const DeviceModel* model : catalogue().models()) {
        const auto& fabric = model->fabric;
        if (model->form != GpuForm::Module || !fabric || !fabric->generation || fabric->perPeer != fabric->links)
            continue;
        const double share = rate / (fabric->laneRate * fabric->links);
        if (share >= leastOfFabric && share <= mostOfFabric)
            return model;
    }
    return nullptr;
}

/// Where no model is named, a board's worth of GPUs that agree on the rate of a known fabric are held against that
/// board. Host rates alone name nothing: each is also what a newer card gives with half its lanes.
void recogniseHardware(Inquiry& inquiry, const PathSurvey& survey)
{
    constexpr std::size_t smallestBoard = 4;
    std::vector<Rate> peer;
    std::vector<Rate> host;
    for (const Path& path : survey.paths) {
        if (path.reading->expected || path.slow() || isRdma(path.test().test))
            return;
        if (!path.test().duplex && path.test().peerAccess != false)
            (isHostCopy(path.test().test) ? host : peer).push_back(path.rate());
    }
    const DeviceModel* board = peer.empty() ? nullptr : boardCarrying(upperMedian(peer));
    const auto slot = board ? nominalRate(board->pcie) : std::nullopt;
    if (!slot || inquiry.gpus.size() < smallestBoard || std::ranges::min(peer) < upperMedian(peer) * healthyShare
        || !std::ranges::all_of(inquiry.gpus, [](const Node* gpu) { return modelOf(*gpu) == nullptr; })
        || (!host.empty()
            && std::ranges::min(host) < *slot * pcieCopyEfficiency(*board->pcie.generation) * healthyShare))
        return;
    inquiry.judgedRates += survey.paths.size();
    inquiry.reassurance = fmt::format(
        "the GPUs are not named, but their rates agree, and are normal for a full {} board "
        "({} over NVLink{}).",
        board->name, rateRange(peer), host.empty() ? "" : fmt::format(", {} with the host", rateRange(host)));
}

/// For acceptance, an excuse is not enough: a GPU's nearest memory must really have reached the rate.
void demandFullRates(Inquiry& inquiry, const PathSurvey& survey)
{
    std::vector<const Path*> lacking;
    for (const Path& path : survey.paths) {
        if (isHostCopy(path.test().test) && !path.test().duplex && !path.slow() && shareOfExpected(path) < strictShare
            && !path.reading->route.crosses(LinkKind::Socket))
            lacking.push_back(&path);
    }
    if (lacking.empty())
        return;
    Finding& finding = reportPaths(
        inquiry, Rule::Unproven, Severity::Note,
        fmt::format("the strict check fails: host copies of {} reach {} of expected, though no link is to blame",
                    inquiry.names(devicesOn(inquiry, lacking)), sharesInWords(lacking)),
        lacking);
    finding.next = {"Check again when the host, and any other guests of it, are idle."};
    inquiry.doubt(finding.summary);
}

} // namespace

void reportLowRates(Inquiry& inquiry, const PathSurvey& survey)
{
    if (inquiry.snapshot.policy.strict)
        demandFullRates(inquiry, survey);
    reportContended(inquiry, survey);
    reportBusyHost(inquiry, survey);
    reportConditions(inquiry, survey, reportUnknownSlots(inquiry, survey));
    doubtLowRates(inquiry, survey);
    recogniseHardware(inquiry, survey);
}

} // namespace lanemap
