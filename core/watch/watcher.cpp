// SPDX-License-Identifier: GPL-3.0-or-later
#include "watch/watcher.h"

#include "hardware/expected_rate.h"
#include "hardware/link_design.h"
#include "model/error.h"
#include "watch/patterns.h"
#include "watch/placer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace lanemap {
namespace {

/// Over less time than this, a counter that was read a little late passes for a faster link.
constexpr Seconds shortestProof{0.19};
/// A link takes a moment to speed up when its load begins.
constexpr Seconds settlingTime{1.9};
/// More than a display or a driver moves, so that a GPU which moves it is not saving power.
constexpr Rate wakingRate = Rate::fromGbPerSecond(2);
/// Beside heavy traffic with its peers, this much shows that a GPU's PCIe link is in use too.
constexpr Rate feedingRate = Rate::fromGbPerSecond(0.2);
constexpr double loadedShare = 0.5;
constexpr int mostWatchedDevices = 512;
constexpr std::size_t mostCounterNames = 64;
constexpr std::uint64_t mostErrors = std::uint64_t{1} << 53U;

const Source watchSource{"watch"};

} // namespace

struct Stretch {
    Seconds running{};
    Seconds longest{};

    void add(LaneState state, Seconds length)
    {
        if (state == LaneState::Excused)
            running = std::max(Seconds(), running - length);
        else if (state != LaneState::Undecided)
            running = state == LaneState::Odd ? running + length : Seconds();
        longest = std::max(longest, running);
    }
};

/// A mean over time.
struct RateSum {
    double gigabytes = 0;
    Seconds length{};

    void add(Rate rate, Seconds more)
    {
        gigabytes += rate.gbPerSecond() * more.count();
        length += more;
    }
    Rate mean() const { return Rate::fromGbPerSecond(length > Seconds() ? gigabytes / length.count() : 0); }
};

struct LaneTally {
    RateSum all;
    RateSum certain;
    RateSum proving;
    Rate peak;
    std::optional<Rate> capacityAtPeak;
    Rate proven;
    bool sampled = false;
    Stretch full;
    Stretch idle;

    void add(const LinkTraffic& traffic, Seconds length)
    {
        all.add(traffic.rate, length);
        certain.add(traffic.certain, length);
        sampled = sampled || traffic.sampled;
        if (traffic.rate >= peak) {
            peak = traffic.rate;
            capacityAtPeak = traffic.capacity;
        }
        proving.add(traffic.sampled ? Rate() : traffic.certain, length);
        if (proving.length >= shortestProof)
            proven = std::max(proven, std::exchange(proving, {}).mean());
    }
};

/// How long a link has been in one mode, counting only the intervals that tell.
struct ModeRun {
    PcieMode designed;
    PcieMode mode;
    Seconds length{};
    int samples = 0;
};

struct Watcher::State {
    explicit State(Machine watched) : machine(std::move(watched))
    {
        for (const Link& link : machine.links()) {
            if (link.kind == LinkKind::Pcie)
                modeRuns[link.id].designed = designOf(machine, link).mode;
        }
    }

    /// The PCIe links that have no cause to save power, although little may surely have crossed them.
    std::set<LinkId> wakefulLinks(const TrafficFrame& frame) const
    {
        std::unordered_map<NodeId, Rate> toPeers;
        for (const LinkTraffic& traffic : frame.traffic) {
            if (traffic.kind == LinkKind::NvLink)
                toPeers[traffic.from] = toPeers[traffic.from] + traffic.rate;
        }
        std::set<LinkId> links;
        for (const LinkTraffic& traffic : frame.traffic) {
            const bool atWork
                = toPeers[traffic.device] >= wakingRate || machine.node(traffic.device).kind == NodeKind::Hca;
            if (traffic.kind == LinkKind::Pcie && traffic.rate >= (atWork ? feedingRate : wakingRate))
                links.insert(traffic.link);
        }
        return links;
    }

    void tallyModes(const TrafficFrame& frame)
    {
        const std::set<LinkId> wakeful = wakefulLinks(frame);
        std::unordered_map<LinkId, Rate> loads;
        for (const LinkTraffic& traffic : frame.traffic) {
            if (traffic.kind == LinkKind::Pcie)
                loads[traffic.link] = std::max(loads[traffic.link], traffic.certain);
        }
        for (const auto& [link, mode] : frame.modes) {
            ModeRun& run = modeRuns.at(link);
            const Rate nominal = nominalRate(mode).value();
            const Rate load = loads[link];
            // Saving power lowers the generation first, so lanes that go at the full generation are lost.
            const bool lostLanes = mode.generation >= run.designed.generation && mode.width < run.designed.width;
            const bool loaded = wakeful.contains(link) || load >= nominal * loadedShare;
            if ((!loaded && !lostLanes) || load > nominal * 1.05)
                continue;
            if (run.mode != mode)
                run = {run.designed, mode};
            run.length += frame.length;
            if (++run.samples < 2 || run.length < settlingTime)
                continue;
            PcieMode& worst = sum.modesUnderLoad.try_emplace(link, mode).first->second;
            worst = nominal < nominalRate(worst) ? mode : worst;
        }
    }

    void tallyErrors(const TrafficSample& sample)
    {
        if (const double minute = std::ceil(sample.end / std::chrono::minutes(1)); minute != errorMinute) {
            errorMinute = minute;
            errorsThisMinute.clear();
        }
        for (const auto& [place, counters] : sample.errorGrowth) {
            if (!machine.findLink(LinkId(place)) && !machine.findNode(NodeId(place)))
                continue;
            for (const auto& [name, growth] : counters) {
                if (growth == 0)
                    continue;
                WatchedErrors& errors = sum.errors[place];
                if (errors.total.size() >= mostCounterNames && !errors.total.contains(name))
                    continue;
                std::uint64_t& recent = errorsThisMinute[place][name];
                for (std::uint64_t* count : {&errors.total[name], &recent})
                    *count = std::min(mostErrors, *count + std::min(growth, mostErrors));
                errors.worstMinute[name] = std::max(errors.worstMinute[name], recent);
            }
        }
    }

    void tallySilence(const TrafficFrame& frame)
    {
        std::erase_if(silentFor, [&](const auto& entry) { return std::ranges::count(frame.silent, entry.first) == 0; });
        for (const NodeId& device : frame.silent)
            sum.silent[device] = std::max(sum.silent[device], silentFor[device] += frame.length);
    }

    /// The sample less its traffic, and less what does not fit the machine.
    TrafficFrame frameOf(const TrafficSample& sample)
    {
        const auto isKnown = [&](const NodeId& id) { return machine.findNode(id) != nullptr; };
        TrafficFrame frame{.end = sample.end, .length = sample.length};
        for (const NodeId& device : sample.lost) {
            if (isKnown(device) && lost.insert(device).second)
                sum.lost[device] = sample.end;
        }
        frame.lost.assign(lost.begin(), lost.end());
        std::ranges::copy_if(sample.silent, std::back_inserter(frame.silent), isKnown);
        std::ranges::copy_if(sample.processes, std::back_inserter(frame.processes), isKnown, &GpuProcess::gpu);
        frame.modes = sample.modes;
        std::erase_if(frame.modes,
                      [&](const auto& entry) { return !modeRuns.contains(entry.first) || !nominalRate(entry.second); });
        return frame;
    }

    const Machine machine;
    const TrafficPlacer placer{machine};
    const TrafficPatterns patterns{machine, placer.lanes()};
    std::vector<LaneTally> tallies = std::vector<LaneTally>(placer.lanes().size());
    WatchSummary sum; ///< all but its traffic
    std::unordered_map<LinkId, ModeRun> modeRuns;
    double errorMinute = 0;
    std::map<std::string, ErrorCounters> errorsThisMinute;
    std::set<NodeId> lost;
    std::map<NodeId, Seconds> silentFor;
};

Watcher::Watcher(Machine machine)
{
    const auto isWatched = [](const Node& node) {
        return node.kind == NodeKind::Gpu || node.kind == NodeKind::Hca || node.kind == NodeKind::PcieSwitch;
    };
    if (std::ranges::count_if(machine.nodes(), isWatched) > mostWatchedDevices)
        throw Error(fmt::format("a watch takes at most {} GPUs, HCAs and switches", mostWatchedDevices));
    m_state = std::make_unique<State>(std::move(machine));
}

Watcher::~Watcher() = default;

TrafficFrame Watcher::add(const TrafficSample& sample)
{
    State& state = *m_state;
    TrafficFrame frame = state.frameOf(sample);
    const LaneTraffic traffic = state.placer.place(sample, state.lost);
    for (const std::optional<LinkTraffic>& lane : traffic) {
        if (lane)
            frame.traffic.push_back(*lane);
    }
    const std::vector<LaneState> full = state.patterns.fullAlone(traffic);
    const std::vector<LaneState> idle = state.patterns.idleAlone(traffic, frame);
    for (std::size_t lane = 0; lane < traffic.size(); ++lane) {
        LaneTally& tally = state.tallies[lane];
        if (traffic[lane])
            tally.add(*traffic[lane], sample.length);
        tally.full.add(full[lane], sample.length);
        tally.idle.add(idle[lane], sample.length);
    }
    for (const NodeId& gpu : gpusBypassingNvLink(state.machine, frame))
        state.sum.pcieBesideIdleNvLink[gpu] += sample.length;
    state.tallyModes(frame);
    state.tallyErrors(sample);
    state.tallySilence(frame);
    state.sum.length += sample.length;
    return frame;
}

std::shared_ptr<const WatchSummary> Watcher::summary() const
{
    auto summary = std::make_shared<WatchSummary>(m_state->sum);
    for (std::size_t lane = 0; lane < m_state->tallies.size(); ++lane) {
        const LaneTally& tally = m_state->tallies[lane];
        if (tally.all.length == Seconds())
            continue;
        LinkTraffic mean = m_state->placer.lanes()[lane];
        mean.rate = tally.all.mean();
        mean.certain = tally.certain.mean();
        mean.capacity = tally.capacityAtPeak;
        mean.sampled = tally.sampled;
        summary->traffic.push_back(
            {std::move(mean), tally.all.length, tally.peak, tally.proven, tally.full.longest, tally.idle.longest});
    }
    return summary;
}

Notice brokenWatchNotice(const std::string& cause)
{
    return {
        .kind = NoticeKind::Incomplete, .text = fmt::format("The watch broke off: {}", cause), .source = watchSource};
}

void forgetWatch(Snapshot& snapshot)
{
    snapshot.watched.reset();
    std::erase_if(snapshot.notices, [](const Notice& notice) { return notice.source == watchSource; });
}

} // namespace lanemap
