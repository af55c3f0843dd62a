// SPDX-License-Identifier: GPL-3.0-or-later
#include "discover/traffic/traffic_sampler.h"

#include "discover/traffic/device_reader.h"
#include "model/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace lanemap {
namespace {

constexpr Seconds longestSampleInterval = std::chrono::days(366);

void mergeSample(TrafficSample& whole, const TrafficSample& part)
{
    std::ranges::copy(part.traffic, std::back_inserter(whole.traffic));
    std::ranges::copy(part.processes, std::back_inserter(whole.processes));
    std::ranges::copy(part.lost, std::back_inserter(whole.lost));
    whole.modes.insert(part.modes.begin(), part.modes.end());
    for (const auto& [id, counters] : part.errorGrowth) {
        for (const auto& [name, count] : counters)
            whole.errorGrowth[id][name] += count;
    }
}

} // namespace

struct TrafficSampler::Shared {
    struct Device {
        const Node* node = nullptr;
        bool owesAnswer = true; ///< the first is only that it has started
        bool silent = false;
        TrafficSample answer;
    };

    explicit Shared(Machine watched) : machine(std::move(watched)) {}

    const Machine machine;
    const LiveMonitor monitor{machine};

    std::mutex mutex; ///< guards what follows
    std::condition_variable asked;
    std::condition_variable_any answered;
    std::list<Device> devices;
    bool ended = false;

    void serve(Device& device, Seconds interval)
    {
        DeviceReader reader(machine, monitor, *device.node, interval);
        std::optional<TrafficSample> answer = TrafficSample();
        for (Instant lastRead = std::chrono::steady_clock::now();;) {
            std::unique_lock lock(mutex);
            if (answer) {
                mergeSample(device.answer, *answer);
                device.owesAnswer = false;
                answered.notify_all();
            }
            const bool wanted
                = asked.wait_until(lock, lastRead + std::chrono::ceil<Instant::duration>(reader.pollPeriod()),
                                   [&] { return device.owesAnswer || ended; });
            if (ended)
                return;
            lock.unlock();
            lastRead = std::chrono::steady_clock::now();
            answer = wanted ? std::optional(reader.take()) : std::nullopt;
            if (!wanted)
                reader.poll();
        }
    }

    /// Whether it waited to the end.
    bool awaitAnswers(std::unique_lock<std::mutex>& lock, const std::stop_token& stop)
    {
        const auto isAwaited = [](const Device& device) { return device.owesAnswer && !device.silent; };
        answered.wait_for(lock, stop, patience, [&] { return std::ranges::none_of(devices, isAwaited); });
        if (stop.stop_requested())
            return false;
        for (Device& device : devices)
            device.silent = device.owesAnswer;
        return true;
    }
};

TrafficSampler::TrafficSampler(Machine machine, Seconds interval, const std::stop_token& stop)
    : m_shared(std::make_shared<Shared>(std::move(machine)))
{
    if (interval <= Seconds() || interval > longestSampleInterval)
        throw Error(fmt::format("an interval of {:g} s cannot be watched", interval.count()));
    m_interval = std::chrono::round<Instant::duration>(interval);
    std::unique_lock lock(m_shared->mutex);
    for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca, NodeKind::PcieSwitch, NodeKind::NvSwitch}) {
        for (const Node* node : m_shared->machine.nodesOf(kind)) {
            Shared::Device& device = m_shared->devices.emplace_back(Shared::Device{.node = node});
            std::thread([shared = m_shared, &device, interval] { shared->serve(device, interval); }).detach();
        }
    }
    m_shared->awaitAnswers(lock, stop);
    m_start = m_lastEnd = std::chrono::steady_clock::now();
}

TrafficSampler::~TrafficSampler()
{
    const std::scoped_lock lock(m_shared->mutex);
    m_shared->ended = true;
    m_shared->asked.notify_all();
}

std::optional<TrafficSample> TrafficSampler::next(const std::stop_token& stop)
{
    std::unique_lock lock(m_shared->mutex);
    const Instant end = std::max(m_lastEnd + m_interval, std::chrono::steady_clock::now());
    m_shared->answered.wait_until(lock, stop, end, [] { return false; });
    if (stop.stop_requested())
        return std::nullopt;
    for (Shared::Device& device : m_shared->devices) {
        if (device.owesAnswer)
            continue;
        // Of an answer that came too late for its own interval, only the errors still count.
        device.answer = {.errorGrowth = std::move(device.answer.errorGrowth)};
        device.owesAnswer = true;
        device.silent = false;
    }
    m_shared->asked.notify_all();
    if (!m_shared->awaitAnswers(lock, stop))
        return std::nullopt;

    TrafficSample sample{.end = end - m_start, .length = end - std::exchange(m_lastEnd, end)};
    for (Shared::Device& device : m_shared->devices) {
        if (device.silent)
            sample.silent.push_back(device.node->id);
        else
            mergeSample(sample, std::exchange(device.answer, {}));
    }
    return sample;
}

} // namespace lanemap
