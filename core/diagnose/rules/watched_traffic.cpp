// SPDX-License-Identifier: GPL-3.0-or-later
// What a job's own traffic proves of the links, and where it stands out. Low traffic proves nothing.
#include "diagnose/rules/port_groups.h"
#include "diagnose/rules/rules.h"
#include "model/standing.h"
#include "model/watch_summary.h"
#include "watch/capacity.h"

#include <set>

namespace lanemap::rules {
namespace {

// How long a pattern must last to be told, a little short of round figures, since intervals are not exact.
constexpr Seconds lastingStretch{2.9};
constexpr Seconds alarmingIdleness{9.9};
constexpr Seconds lastingPattern{4.9};

using WatchedLanes = std::vector<const WatchedTraffic*>;

/// A hypervisor may invent a link so slow that any traffic fills it. Only the card's own rate is sure there.
std::optional<Rate> rateToProve(const Inquiry& inquiry, const LinkTraffic& traffic)
{
    const Node* device = inquiry.machine.findNode(traffic.device);
    const bool pcie = traffic.kind == LinkKind::Pcie;
    const auto capacity
        = device && pcie && inquiry.isVirtual() ? cardCapacity(*device) : designedCapacity(inquiry.machine, traffic);
    // A GPU's PCIe counters include the packets' headers.
    const bool withHeaders = pcie && device && device->kind != NodeKind::Hca;
    return capacity ? std::optional(*capacity * (withHeaders ? fullShare : healthyShare)) : std::nullopt;
}

bool isProven(const Inquiry& inquiry, const WatchedTraffic& watched)
{
    const auto wanted = rateToProve(inquiry, watched.mean);
    return wanted && watched.proven >= *wanted;
}

/// Whether the link carried all that a narrower one, at or below its device, could.
bool isLimited(const Inquiry& inquiry, const WatchedTraffic& watched, const WatchedLanes& proven)
{
    const auto& below = inquiry.devicesBelow(watched.mean.device);
    const auto wanted = rateToProve(inquiry, watched.mean);
    return watched.mean.kind == LinkKind::Pcie && wanted
        && std::ranges::any_of(proven, [&](const WatchedTraffic* other) {
               const LinkTraffic& narrow = other->mean;
               return (narrow.kind == LinkKind::Pcie || narrow.kind == LinkKind::Network)
                   && std::ranges::count(below, narrow.device) > 0
                   && rateToProve(inquiry, narrow) <= std::min(watched.proven, *wanted * 0.95);
           });
}

void recordWatchedProof(Inquiry& inquiry, const WatchSummary& summary, const WatchedLanes& proven)
{
    for (const WatchedTraffic& watched : summary.traffic) {
        const LinkTraffic& mean = watched.mean;
        const bool full = std::ranges::binary_search(proven, &watched);
        if (!full && !isLimited(inquiry, watched, proven))
            continue;
        if (inquiry.machine.findLink(mean.link)) {
            Standing& standing = inquiry.evidence[mean.link].standing;
            if (!isBlamed(standing) && standing != Standing::Proven)
                standing = full ? Standing::Proven : Standing::Limited;
        } else if (full && mean.kind == LinkKind::Pcie) {
            appendOnce(inquiry.hostTested, mean.device);
        }
    }
}

std::string laneInWords(const Inquiry& inquiry, const LinkTraffic& traffic)
{
    if (const Link* link = inquiry.machine.findLink(traffic.link))
        return linkInWords(inquiry, *link);
    return fmt::format("{}'s {}", inquiry.name(traffic.device),
                       traffic.kind == LinkKind::Network ? "port" : kindTitle(traffic.kind));
}

/// "the link above switch 1", "4 links of GPU2 and GPU3"
std::string lanesInWords(const Inquiry& inquiry, const WatchedLanes& lanes)
{
    constexpr std::size_t mostNamed = 3;
    std::set<LinkId> links;
    std::vector<std::string> names;
    std::vector<NodeId> devices;
    for (const WatchedTraffic* lane : lanes) {
        if (links.insert(lane->mean.link).second)
            names.push_back(laneInWords(inquiry, lane->mean));
        devices.push_back(lane->mean.device);
    }
    return names.size() <= mostNamed ? joinProse(names)
                                     : fmt::format("{} links of {}", names.size(), inquiry.names(devices));
}

/// An ok must mention it.
Finding& noteLanes(Inquiry& inquiry, Rule rule, const WatchedLanes& lanes, const std::string& predicate)
{
    constexpr std::size_t mostListed = 8;
    std::vector<NodeId> affected;
    std::vector<std::string> evidence;
    for (const WatchedTraffic* lane : lanes) {
        std::ranges::copy(inquiry.devicesBelow(lane->mean.device), std::back_inserter(affected));
        if (evidence.size() < mostListed)
            evidence.push_back(fmt::format("From {}: {} on average, {} at most{}.",
                                           trafficTitle(inquiry.machine, lane->mean), toString(lane->mean.rate),
                                           toString(lane->peak), lane->mean.inferred ? " (inferred)" : ""));
    }
    inquiry.caveats.push_back(fmt::format("{} {}", lanesInWords(inquiry, lanes), predicate));
    Finding& finding = inquiry.report(rule, Severity::Note, asSentence(inquiry.caveats.back()), affected);
    finding.evidence = std::move(evidence);
    return finding;
}

Finding* alarmAbout(Inquiry& inquiry, const LinkId& link)
{
    const auto found = std::ranges::find_if(inquiry.findings, [&](const Finding& finding) {
        return finding.severity != Severity::Note && std::ranges::count(finding.suspects, link) > 0;
    });
    return found == inquiry.findings.end() ? nullptr : &*found;
}

/// A link that is full at the rate of its design is sound, so this is a note, unless a rule has blamed the link.
void reportFullLinks(Inquiry& inquiry, const WatchSummary& summary)
{
    WatchedLanes full;
    Seconds longest{};
    for (const WatchedTraffic& watched : summary.traffic) {
        if (watched.fullAlone < lastingStretch)
            continue;
        if (Finding* alarm = alarmAbout(inquiry, watched.mean.link)) {
            alarm->evidence.push_back(fmt::format(
                "It holds back the job: from {} it stayed full, at {}, for {} while its twins had room.",
                trafficTitle(inquiry.machine, watched.mean), toString(watched.peak), lengthText(watched.fullAlone)));
        } else {
            full.push_back(&watched);
            longest = std::max(longest, watched.fullAlone);
        }
    }
    if (!full.empty())
        noteLanes(inquiry, Rule::FullLink, full,
                  fmt::format("stayed full for {} while links of the same kind had room", lengthText(longest)))
            .next
            = {"The job loads it more than the others, and may be waiting for it. See how it spreads its data and its "
               "ranks:",
               commandStep("lanemap advise")};
}

/// Whether it stopped at the rate of a blamed link on the same switch, through which its traffic may also pass.
bool followsBlamedLink(Inquiry& inquiry, const WatchSummary& summary, const WatchedTraffic& lane)
{
    constexpr double sameRate = 0.9;
    return std::ranges::any_of(summary.traffic, [&](const WatchedTraffic& other) {
        return other.mean.kind == LinkKind::Pcie && alarmAbout(inquiry, other.mean.link)
            && std::min(lane.peak, other.peak) >= std::max(lane.peak, other.peak) * sameRate
            && inquiry.machine.findNode(lane.mean.device) && inquiry.machine.findNode(other.mean.device)
            && sharesSwitch(inquiry.machine, lane.mean.device, other.mean.device);
    });
}

/// A GPU spreads its traffic over all its links to NVSwitches, so a slow one may show by carrying less.
bool sharesWorkWithProvenLink(const Machine& machine, const WatchedTraffic& lane, const WatchedLanes& proven)
{
    const auto leadsToSwitch = [&](const WatchedTraffic* watched) {
        const LinkTraffic& traffic = watched->mean;
        const Node* far = machine.findNode(traffic.isInward() ? traffic.from : traffic.to);
        return traffic.device == lane.mean.device && far && far->kind == NodeKind::NvSwitch;
    };
    return leadsToSwitch(&lane) && std::ranges::any_of(proven, leadsToSwitch);
}

/// The same work as its twins, at a lower top rate, is how a slow link looks. So does a job that paces itself,
/// so this is no alarm, and no all-clear either.
void reportCappedLinks(Inquiry& inquiry, const WatchSummary& summary, const WatchedLanes& proven)
{
    constexpr double cappedShare = 0.8;
    constexpr double likeWork = 0.6;
    std::map<std::string, WatchedLanes> groups;
    for (const WatchedTraffic& watched : summary.traffic)
        groups[twinKeyOf(inquiry.machine, watched.mean)].push_back(&watched);
    WatchedLanes capped;
    Rate highest;
    Rate ofTwins;
    for (const auto& [key, twins] : groups) {
        std::vector<Rate> peaks;
        std::vector<Rate> means;
        for (const WatchedTraffic* twin : twins) {
            if (std::ranges::binary_search(proven, twin)) {
                peaks.push_back(twin->proven);
                means.push_back(twin->mean.certain);
            }
        }
        for (const WatchedTraffic* lane : 2 * peaks.size() >= twins.size() ? twins : WatchedLanes()) {
            const auto isOwn = [&](const WatchedTraffic* other) { return other->mean.link == lane->mean.link; };
            if (lane->mean.sampled || lane->proven >= upperMedian(peaks) * cappedShare
                || (lane->mean.certain < upperMedian(means) * likeWork
                    && !sharesWorkWithProvenLink(inquiry.machine, *lane, proven))
                || std::ranges::any_of(proven, isOwn) || alarmAbout(inquiry, lane->mean.link)
                || followsBlamedLink(inquiry, summary, *lane)
                || std::ranges::any_of(inquiry.devicesBelow(lane->mean.device),
                                       [&](const NodeId& device) { return inquiry.hasAlarm(device); }))
                continue;
            capped.push_back(lane);
            if (lane->proven >= highest) {
                highest = lane->proven;
                ofTwins = upperMedian(peaks);
            }
        }
    }
    if (capped.empty() || summary.length < lastingPattern)
        return;
    Finding& finding
        = noteLanes(inquiry, Rule::CappedLink, capped,
                    fmt::format("never passed {}, while links of the same kind and with like work reached {}",
                                toString(highest), toString(ofTwins)));
    finding.next = {"Once the job has ended, measure:", commandStep("lanemap check")};
    inquiry.doubt(
        finding.summary
        + " The job, or a slow link there or on the way, may be the cause; 'lanemap check' can tell once it is idle.");
}

void reportIdleRails(Inquiry& inquiry, const WatchSummary& summary)
{
    const auto longest = std::ranges::max_element(summary.traffic, {}, &WatchedTraffic::idleAlone);
    if (longest == summary.traffic.end() || longest->idleAlone < lastingStretch)
        return;
    const bool alarming = longest->idleAlone >= alarmingIdleness;
    const auto wentDown = [&](const NodeId& hca) {
        const auto errors = summary.errors.find(hca.text());
        return errors != summary.errors.end() && errors->second.total.contains("port_down");
    };
    std::vector<NodeId> hcas;
    std::vector<std::string> evidence;
    for (const WatchedTraffic& watched : summary.traffic) {
        if (watched.idleAlone < (alarming ? alarmingIdleness : lastingStretch)
            || !inquiry.machine.findNode(watched.mean.device) || summary.lost.contains(watched.mean.device)
            || wentDown(watched.mean.device))
            continue;
        appendOnce(hcas, watched.mean.device);
        evidence.push_back(fmt::format("{} port {} is active, and its nearest GPUs were at work.",
                                       inquiry.name(watched.mean.device), watched.mean.port.value_or(1)));
    }
    if (hcas.empty())
        return;
    const std::string clause = fmt::format("{} carried nothing for {} in which most other rails were busy",
                                           inquiry.names(hcas), lengthText(longest->idleAlone));
    if (!alarming)
        inquiry.caveats.push_back(clause);
    Finding& finding
        = inquiry.report(Rule::IdleRail, alarming ? Severity::Warning : Severity::Note, clause + '.', hcas);
    finding.evidence = std::move(evidence);
    finding.evidence.emplace_back("If those GPUs run a job of their own that needs no network, nothing is wrong.");
    finding.next = {"See whether the job leaves it out, as NCCL_IB_HCA can. This prints the value that fits:",
                    commandStep("lanemap advise")};
}

void hintAtIdleNvLinks(Inquiry& inquiry, const WatchSummary& summary)
{
    std::vector<NodeId> gpus;
    Seconds longest{};
    for (const auto& [gpu, length] : summary.pcieBesideIdleNvLink) {
        if (length >= lastingPattern && inquiry.machine.findNode(gpu)) {
            gpus.push_back(gpu);
            longest = std::max(longest, length);
        }
    }
    if (gpus.size() < 2)
        return;
    inquiry.caveats.push_back(fmt::format("for {}, {} moved much over PCIe while the NVLinks between them were idle",
                                          lengthText(longest), inquiry.names(gpus)));
    Finding& finding = inquiry.report(Rule::NvLinkIdle, Severity::Note, asSentence(inquiry.caveats.back()), gpus);
    finding.evidence = {"The job may be sending data between GPUs through the host. One that offloads to host memory "
                        "looks the same."};
    finding.next = {"Look for NCCL_P2P_DISABLE, or for ranks that each see only their own GPU. With NCCL_DEBUG=INFO, "
                    "the job's log tells:",
                    commandStep("lanemap check job.log")};
}

} // namespace

void watchedTraffic(Inquiry& inquiry)
{
    const WatchSummary* summary = inquiry.snapshot.watched.get();
    if (!summary)
        return;
    WatchedLanes proven; // in the order of their addresses
    for (const WatchedTraffic& watched : summary->traffic) {
        if (isProven(inquiry, watched))
            proven.push_back(&watched);
    }
    recordWatchedProof(inquiry, *summary, proven);
    reportIdleRails(inquiry, *summary);
    reportFullLinks(inquiry, *summary);
    reportCappedLinks(inquiry, *summary, proven);
    hintAtIdleNvLinks(inquiry, *summary);
}

} // namespace lanemap::rules
