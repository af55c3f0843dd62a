// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/nvidia.h"
#include "discover/sysfs.h"
#include "discover/system_facts.h"
#include "discover/traffic/meters.h"
#include "discover/traffic/traffic_counters.h"
#include "hardware/expected_rate.h"

#include <algorithm>

namespace lanemap {
namespace {

/// Twice the fastest NVLink, for a lane whose rate the driver does not give.
constexpr Rate fastestNvLinkLane = Rate::fromGbPerSecond(200);

CounterLimits pcieLimitsOf(const NvmlGpu& gpu)
{
    // The slack is for the clocks: the driver does not say when it read the counter.
    constexpr double slack = 1.05;
    const Rate fastest = nominalRate(PcieMode{6, 16}).value();
    return {.ceiling = nominalRate(gpu.ceiling()).value_or(fastest) * slack, .wraps = true};
}

/// GPM is exact and costs next to nothing, so it comes first. The plain counters serve older GPUs, and intervals
/// shorter than GPM's refresh. Without either, the driver's own glimpse of PCIe is all there is.
class NvidiaCounters final : public TrafficCounters {
public:
    NvidiaCounters(const Machine& machine, NodeId id, const NvmlGpu& gpu, Seconds interval)
        : m_machine(machine), m_id(std::move(id)), m_gpu(gpu), m_traffic(gpu), m_pcieLimits(pcieLimitsOf(gpu))
    {
        const NvLinkReport links = gpu.nvLinks();
        std::ranges::copy_if(links.lanes, std::back_inserter(m_lanes), &NvLinkLane::active);
        m_laneLimits = {.ceiling = links.laneRate ? *links.laneRate * 2 : fastestNvLinkLane};
        for (const Link* link : machine.linksOf(m_id)) {
            if (link->kind == LinkKind::C2c)
                m_c2c = link;
        }

        // Only an answer tells which of GPM's figures this GPU has.
        m_traffic.gpmRates();
        const GpmRates offered = m_traffic.gpmRates().value_or(GpmRates());
        m_gpmTime = std::chrono::steady_clock::now();
        const bool tooBrief = interval < NvmlTraffic::gpmRefresh;
        m_gpmHasPcie = offered.pcie.known();
        if ((tooBrief || !m_gpmHasPcie) && m_traffic.pcieBytes().known())
            m_pcie.emplace(m_pcieLimits);
        const bool gpmHasLanes
            = std::ranges::all_of(m_lanes, [&](const NvLinkLane& lane) { return laneIn(offered, lane).known(); });
        if (!m_lanes.empty() && (tooBrief || !gpmHasLanes) && !m_traffic.nvLinkBytes(laneCount()).empty())
            m_laneMeters.assign(laneCount(), ByteMeter(m_laneLimits));
        m_needsGpm = !m_pcie || (!m_lanes.empty() && m_laneMeters.empty()) || m_c2c;
        readPcie();
        readLanes();
    }

    /// Twice in a lap, so that a poll may be late by a whole period.
    Seconds pollPeriod() const override { return m_pcie ? m_pcieLimits.shortestLap() / 2 : Seconds::max(); }
    void poll() override { readPcie(); }

    std::vector<DeviceTraffic> takeTraffic() override
    {
        readPcie();
        readLanes();
        if (m_needsGpm)
            readGpm();
        std::vector<DeviceTraffic> traffic = takeNvLinks();
        traffic.insert(traffic.begin(), takePcie());
        if (m_c2c)
            traffic.push_back(fromGpm({.device = m_id, .channel = Channel::C2c, .peer = m_c2c->a}, m_gpm.c2c, {}));
        return traffic;
    }

    bool isLost() const override { return m_traffic.isLost(); }

    std::vector<GpuProcess> processes() const override
    {
        std::vector<GpuProcess> found;
        for (const NvmlProcess& process : m_gpu.processes().value_or(std::vector<NvmlProcess>()))
            found.push_back({m_id, static_cast<int>(process.pid), processName(m_root, process.pid), process.memory});
        return found;
    }

    /// This end's alone, so that a hung neighbour does not silence this GPU too.
    std::map<std::string, ErrorCounters> errors() const override
    {
        std::map<std::string, ErrorCounters> counters;
        for (const Link* link : m_machine.linksOf(m_id)) {
            if (link->kind == LinkKind::NvLink)
                counters[link->id.text()] = nvLinkErrorsOf(m_machine, *link, m_id, m_gpu, m_lanes);
            else if (link->kind == LinkKind::C2c)
                counters[link->id.text()] = m_gpu.c2cErrors();
        }
        for (const NvLinkLane& lane : m_lanes)
            counters[placeOf(lane)]["nvlink_down"] = 0;
        for (const NvLinkLane& lane : m_traffic.downAmong(m_lanes))
            ++counters[placeOf(lane)]["nvlink_down"];
        return counters;
    }

private:
    /// The id of the lane's link, or the GPU's where the graph has none.
    std::string placeOf(const NvLinkLane& lane) const
    {
        const Link* link = m_machine.findLink(LinkKind::NvLink, m_id, nvLinkPeerOf(m_machine, m_id, lane));
        return link ? link->id.text() : m_id.text();
    }

    static BothWays<Rate> laneIn(const GpmRates& rates, const NvLinkLane& lane)
    {
        return lane.number < rates.nvLinks.size() ? rates.nvLinks[lane.number] : BothWays<Rate>();
    }

    unsigned laneCount() const { return m_lanes.back().number + 1; }

    void readPcie()
    {
        if (!m_pcie)
            return;
        const Instant start = std::chrono::steady_clock::now();
        const auto bytes = m_traffic.pcieBytes();
        m_pcie->add(bytes, ReadingTime::since(start));
    }

    void readLanes()
    {
        if (m_laneMeters.empty())
            return;
        const Instant start = std::chrono::steady_clock::now();
        auto bytes = m_traffic.nvLinkBytes(laneCount());
        const ReadingTime time = ReadingTime::since(start);
        bytes.resize(laneCount());
        for (const NvLinkLane& lane : m_lanes)
            m_laneMeters[lane.number].add(bytes[lane.number], time);
    }

    /// Zeros that come before GPM can have refreshed do not mean idle, so the last figures stand.
    void readGpm()
    {
        GpmRates rates = m_traffic.gpmRates().value_or(GpmRates());
        const Instant now = std::chrono::steady_clock::now();
        const auto isZero = [](const BothWays<Rate>& pair) { return !(pair.sent > Rate() || pair.received > Rate()); };
        const bool allZero = isZero(rates.pcie) && isZero(rates.c2c) && std::ranges::all_of(rates.nvLinks, isZero);
        m_gpmIsOld = allZero && now - m_gpmTime < NvmlTraffic::gpmRefresh * 1.5;
        if (m_gpmIsOld)
            return;
        m_gpm = std::move(rates);
        m_gpmTime = now;
    }

    DeviceTraffic fromGpm(DeviceTraffic traffic, const BothWays<Rate>& rates, const CounterLimits& limits) const
    {
        const auto believable
            = [&](std::optional<Rate> rate) { return limits.ceiling && rate > limits.ceiling ? std::nullopt : rate; };
        traffic.sent = believable(rates.sent);
        traffic.received = believable(rates.received);
        traffic.sampled = m_gpmIsOld;
        return traffic;
    }

    DeviceTraffic takePcie()
    {
        if (m_pcie)
            return m_pcie->take({.device = m_id});
        if (m_gpmHasPcie)
            return fromGpm({.device = m_id}, m_gpm.pcie, m_pcieLimits);
        const BothWays<Rate> glimpse = m_traffic.pcieGlimpse();
        return {.device = m_id, .sent = glimpse.sent, .received = glimpse.received, .sampled = true};
    }

    /// An entry for each far end. One lane that is unknown makes its sum unknown.
    std::vector<DeviceTraffic> takeNvLinks()
    {
        const auto plus = [](std::optional<Rate> sum, std::optional<Rate> more) {
            return sum && more ? std::optional(*sum + *more) : std::nullopt;
        };
        std::vector<DeviceTraffic> sums;
        for (const NvLinkLane& lane : m_lanes) {
            DeviceTraffic one{.device = m_id, .channel = Channel::NvLink, .peer = nvLinkPeerOf(m_machine, m_id, lane)};
            one = m_laneMeters.empty() ? fromGpm(one, laneIn(m_gpm, lane), m_laneLimits)
                                       : m_laneMeters[lane.number].take(one);
            const auto sum = std::ranges::find(sums, one.peer, &DeviceTraffic::peer);
            if (sum == sums.end()) {
                sums.push_back(std::move(one));
                continue;
            }
            sum->sent = plus(sum->sent, one.sent);
            sum->received = plus(sum->received, one.received);
            sum->sampled = sum->sampled || one.sampled;
        }
        return sums;
    }

    const Machine& m_machine;
    NodeId m_id;
    const NvmlGpu& m_gpu;
    std::filesystem::path m_root = liveRoot();
    NvmlTraffic m_traffic;
    std::vector<NvLinkLane> m_lanes; ///< the active ones
    const Link* m_c2c = nullptr;
    CounterLimits m_pcieLimits;
    CounterLimits m_laneLimits;

    // These are set where the plain counters are in use.
    std::optional<ByteMeter> m_pcie;
    std::vector<ByteMeter> m_laneMeters; ///< by lane number

    bool m_needsGpm = false;
    bool m_gpmHasPcie = false;
    GpmRates m_gpm;
    Instant m_gpmTime;
    bool m_gpmIsOld = false;
};

} // namespace

std::unique_ptr<TrafficCounters> makeNvidiaCounters(const Machine& machine, const NodeId& id, const NvmlGpu& gpu,
                                                    Seconds interval)
{
    return std::make_unique<NvidiaCounters>(machine, id, gpu, interval);
}

} // namespace lanemap
