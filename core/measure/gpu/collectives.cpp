// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/collectives.h"

#include "measure/gpu/copies.h"
#include "measure/host/test_data.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

constexpr Bytes usualCollectiveSize = mebibytes(256);
constexpr std::uint64_t partAlignment = 16;
constexpr std::size_t collectiveSamples = 5;
constexpr Seconds collectiveSampleTarget{0.005};
constexpr double mostOperationsInSample = 20;

/// How a collective divides its buffers into equal parts, and what each part should hold afterwards.
struct Exchange {
    TestKind kind;
    std::uint64_t ranks;
    std::uint64_t firstSeed = freshSeed();

    std::uint64_t partsSent() const
    {
        return kind == TestKind::ReduceScatter || kind == TestKind::AllToAll ? ranks : 1;
    }
    std::uint64_t partsReceived() const
    {
        return kind == TestKind::AllGather || kind == TestKind::AllToAll ? ranks : 1;
    }
    std::uint64_t parts() const { return std::max(partsSent(), partsReceived()); }

    /// The same part of successive ranks has successive seeds, which lets the checking kernel add them up.
    std::uint64_t seedSent(std::uint64_t rank, std::uint64_t part) const { return firstSeed + part * ranks + rank; }

    TestData received(std::uint64_t rank, std::uint64_t part) const
    {
        if (kind == TestKind::AllReduce)
            return {seedSent(0, 0), ranks};
        if (kind == TestKind::ReduceScatter)
            return {seedSent(0, rank), ranks};
        if (kind == TestKind::AllGather)
            return {seedSent(part, 0)};
        if (kind == TestKind::AllToAll)
            return {seedSent(part, rank)};
        if (kind == TestKind::Broadcast)
            return {seedSent(0, 0)};
        throw Error(testTitle(kind) + " cannot be verified");
    }

    /// What turns size over time into bus bandwidth, as nccl-tests defines it.
    double busFactor() const
    {
        const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
        return kind == TestKind::Broadcast ? 1 : kind == TestKind::AllReduce ? 2 * others : others;
    }
};

/// The time of one operation, on the slowest rank.
Seconds timeOperations(const std::vector<Gpu*>& ranks, const std::function<void()>& enqueue, std::uint64_t count,
                       const std::function<void()>& whileLoaded)
{
    const auto recordOnAll = [&](std::size_t event) {
        for (Gpu* gpu : ranks) {
            const Lane lane = gpu->lane(0, 2);
            gpu->device().record(lane.events[event], lane.stream);
        }
    };
    // An untimed operation brings the ranks into step. No gate is used: the library may wait for the GPU as it queues.
    enqueue();
    recordOnAll(0);
    for (std::uint64_t repeat = 0; repeat < count; ++repeat)
        enqueue();
    recordOnAll(1);
    whileLoaded();
    Seconds slowest{1e-7};
    for (Gpu* gpu : ranks) {
        const Lane lane = gpu->lane(0, 2);
        gpu->device().synchronize(lane.stream);
        slowest = std::max(slowest, gpu->device().elapsed(lane.events[0], lane.events[1]));
    }
    return slowest / static_cast<double>(count);
}

Measurement collectiveResult(const TestCase& test, const Exchange& exchange, const std::vector<double>& seconds)
{
    const Seconds time(medianOf(seconds));
    const Rate algorithmRate = *test.bytes / time;
    Measurement result = resultWith(test, {algorithmRate * exchange.busFactor(), spreadOf(seconds), seconds.size()});
    result.latency = time;
    result.facts.set(fact::ranks, static_cast<std::int64_t>(exchange.ranks));
    result.facts.set(fact::algorithmRate, algorithmRate.gbPerSecond());
    if (exchange.ranks == 1) {
        result.rate.reset();
        result.reason = "a run on one GPU crosses no link, so it has no bus bandwidth";
    }
    return result;
}

} // namespace

void Collectives::connect(const std::vector<Gpu*>& ranks)
{
    if (m_communicator && ranks == m_ranks)
        return;
    disconnect();
    m_pool.connectOnly({});
    std::vector<GpuDevice*> devices;
    for (Gpu* gpu : ranks)
        devices.push_back(&gpu->device());
    m_pool.assumeConnected(ranks);
    try {
        m_communicator
            = std::make_unique<Communicator>(ranks.front()->node().vendor.value_or(GpuVendor::Nvidia), devices);
    } catch (const Error& error) {
        rethrowBreakdown(error);
        // Most often the library is missing, too new for the driver, or short of shared memory: no fault of a link.
        const auto* known = dynamic_cast<const GpuError*>(&error);
        const bool missing = known && known->cause() == GpuError::Cause::Unsupported;
        throw Refusal(missing ? SkipCause::Unsupported : SkipCause::Unavailable, error.what());
    }
    m_ranks = ranks;
}

void Collectives::disconnect()
{
    m_communicator.reset();
}

std::vector<Measurement> Collectives::run(const TestCase& test, const TimingControl& control)
{
    std::vector<Gpu*> ranks;
    for (const NodeId& id : test.participants)
        ranks.emplace_back(m_pool.get(id).get())->requireKernels();
    connect(ranks);

    const Exchange exchange{test.test, ranks.size()};
    const std::uint64_t wanted = test.bytes.value_or(usualCollectiveSize).count / exchange.parts();
    const Bytes part{std::max(wanted / partAlignment * partAlignment, partAlignment)};
    TestCase sized = test;
    sized.bytes = Bytes{part.count * exchange.parts()};

    std::vector<RankBuffers> buffers;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        const Bytes needed{part.count * (exchange.partsSent() + exchange.partsReceived())};
        requireMemory(*ranks[rank], needed);
        std::byte* send = ranks[rank]->workspace(needed);
        for (std::uint64_t index = 0; index < exchange.partsSent(); ++index)
            ranks[rank]->fill(send + index * part.count, part, exchange.seedSent(rank, index));
        buffers.push_back({send, send + exchange.partsSent() * part.count, ranks[rank]->lane(0, 0).stream});
    }

    const auto enqueue = [&] { m_communicator->enqueue(test.test, part, buffers); };
    const Seconds estimate = timeOperations(ranks, enqueue, 1, [] {});
    const double count = std::clamp(std::ceil(collectiveSampleTarget / estimate), 1.0, mostOperationsInSample);
    std::vector<double> seconds;
    while (seconds.size() < collectiveSamples) {
        if (control.stop.stop_requested())
            return {};
        seconds.push_back(
            timeOperations(ranks, enqueue, static_cast<std::uint64_t>(count), control.whileLoaded).count());
    }

    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        for (std::uint64_t index = 0; index < exchange.partsReceived(); ++index) {
            const std::uint64_t start = index * part.count;
            if (const auto wrong
                = ranks[rank]->findWrongWord(buffers[rank].receive + start, part, exchange.received(rank, index)))
                return {corruptResult(sized, displayName(ranks[rank]->node()), start + *wrong)};
        }
    }
    return {collectiveResult(sized, exchange, seconds)};
}

} // namespace lanemap
