// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

/// Long enough that the microseconds of timing a slot cost under half a percent.
constexpr Seconds slotTarget{0.001};
/// A held-back stream takes only about a thousand commands before the call that queues them blocks.
constexpr double mostRepeatsInSlot = 32;
constexpr std::size_t slotsInRound = 6;
constexpr std::size_t slotsInSlowRound = 3;
constexpr Seconds slowSlot{0.05};
/// Copies that the host takes part in are ten times as long, and even.
constexpr std::size_t slotsInBlockingRound = 4;
constexpr Seconds samplingBudget{0.012};
constexpr Seconds doubtfulSamplingBudget{0.1};
constexpr std::size_t mostRounds = 16;

/// Holds the streams back while their work is queued, so that they start together and queueing is not timed.
class Gates {
public:
    Gates() = default;
    Gates(const Gates&) = delete;
    Gates& operator=(const Gates&) = delete;
    ~Gates()
    {
        for (Gpu* gpu : m_gpus)
            gpu->openGate();
    }

    void close(Gpu& gpu, GpuStream stream) { m_gpus.emplace_back(&gpu)->closeGate(stream); }

private:
    std::vector<Gpu*> m_gpus;
};

std::vector<Timeline> runRound(const std::vector<Workload>& workloads, const std::vector<std::uint64_t>& repeats,
                               std::size_t slots, const std::function<void()>& whileLoaded)
{
    std::vector<Lane> lanes;
    for (const Workload& workload : workloads)
        lanes.push_back(workload.gpu->lane(workload.lane, slots + 1));
    {
        Gates gates;
        if (std::ranges::all_of(workloads, [](auto& each) { return each.gpu->hasKernels() && !each.blocksHost; })) {
            for (std::size_t index = 0; index < workloads.size(); ++index)
                gates.close(*workloads[index].gpu, lanes[index].stream);
        }
        // Slot by slot, so that streams which share a hardware queue, or have no gate, still run side by side.
        for (std::size_t event = 0; event <= slots; ++event) {
            for (std::size_t index = 0; index < workloads.size(); ++index) {
                for (std::uint64_t repeat = 0; event > 0 && repeat < repeats[index]; ++repeat)
                    workloads[index].enqueue(lanes[index].stream);
                workloads[index].gpu->device().record(lanes[index].events[event], lanes[index].stream);
            }
        }
    }
    whileLoaded();

    std::vector<Timeline> round;
    for (std::size_t index = 0; index < workloads.size(); ++index) {
        GpuDevice& device = workloads[index].gpu->device();
        device.synchronize(lanes[index].stream);
        Timeline& timeline = round.emplace_back(Timeline{{workloads[index].size.count * repeats[index]}});
        for (std::size_t event = 1; event <= slots; ++event)
            timeline.slotEnds.push_back(device.elapsed(lanes[index].events.front(), lanes[index].events[event]));
    }
    return round;
}

/// Sets the repeats so that a slot lasts about as long on every stream, and returns how long.
Seconds balance(const std::vector<Workload>& workloads, const std::vector<Timeline>& round,
                std::vector<std::uint64_t>& repeats)
{
    std::vector<Seconds> once;
    for (std::size_t index = 0; index < workloads.size(); ++index)
        once.push_back(Seconds(static_cast<double>(workloads[index].size.count)
                               / std::max(figureOf(round, std::array{index}).rate.bytesPerSecond(), 1.0)));
    const auto [quickest, slowest] = std::ranges::minmax(once);
    const Seconds slot = std::max(slowest, std::min(slotTarget, quickest * mostRepeatsInSlot));
    for (std::size_t index = 0; index < once.size(); ++index)
        repeats[index] = static_cast<std::uint64_t>(std::clamp(std::round(slot / once[index]), 1.0, mostRepeatsInSlot));
    return slot;
}

} // namespace

std::vector<Figure> timeWorkloads(const std::vector<Workload>& workloads,
                                  const std::vector<std::vector<std::size_t>>& figures, const TimingControl& control)
{
    // The first round wakes the links, and shows roughly how fast they are.
    std::vector<std::uint64_t> repeats(workloads.size(), 1);
    std::vector<Timeline> round = runRound(workloads, repeats, 2, [] {});

    std::vector<std::vector<Figure>> history(figures.size());
    const bool blocking = std::ranges::any_of(workloads, &Workload::blocksHost);
    std::vector<Rate> best(workloads.size());
    Seconds spent{0};
    for (std::size_t count = 0; count < mostRounds; ++count) {
        if (control.stop.stop_requested())
            return {};
        const bool slow = balance(workloads, round, repeats) > slowSlot;
        const std::size_t slots = slow ? slotsInSlowRound : (blocking ? slotsInBlockingRound : slotsInRound);
        round = runRound(workloads, repeats, slots, control.whileLoaded);
        spent += round.front().slotEnds.back();
        for (std::size_t index = 0; index < figures.size(); ++index)
            history[index].push_back(figureOf(round, figures[index]));
        bool doubtful = false;
        for (std::size_t index = 0; index < workloads.size(); ++index) {
            best[index] = std::max(best[index], figureOf(round, std::array{index}).rate);
            doubtful = doubtful || best[index] < workloads[index].doubtful;
        }
        // Two rounds of a busy host can agree by chance, whereas a narrow link gives even samples.
        const auto isSettled
            = [&](const std::vector<Figure>& rounds) { return doubtful ? isEven(rounds.back()) : isSteady(rounds); };
        if (std::ranges::all_of(history, isSettled) || spent >= (doubtful ? doubtfulSamplingBudget : samplingBudget))
            break;
    }
    return figuresOfRounds(history, workloads.size() == 1);
}

Measurement resultWith(const TestCase& test, const Figure& figure)
{
    Measurement result = resultOf(test);
    result.rate = figure.rate;
    result.spread = figure.spread;
    result.facts.set(fact::samples, static_cast<std::int64_t>(figure.samples));
    return result;
}

Measurement corruptResult(const TestCase& test, const std::string& where, std::uint64_t offset)
{
    return resultOf(test, Status::Corrupt,
                    fmt::format("the data that reached {} differs from what was sent, at byte {}", where, offset));
}

} // namespace lanemap
