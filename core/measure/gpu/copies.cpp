// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/copies.h"

#include "hardware/expected_rate.h"
#include "measure/flows.h"
#include "measure/host/test_data.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Source and destination together are three times the largest cache, MI300's.
constexpr Bytes localCopySize = mebibytes(384);
constexpr Bytes fastLinkCopySize = mebibytes(256);
/// Above this rate, the microseconds between two copies of hostCopySize would cost half a percent.
constexpr Rate fastLink = Rate::fromGbPerSecond(80);
/// A rate this close to the foot of its healthy range, or below it, is sampled for longer.
constexpr double doubtfulMargin = 1.05;
constexpr std::uint64_t sliceAlignment = mebibytes(2).count;

/// One end of a transfer.
struct TransferEnd {
    NodeId id;
    Gpu* gpu = nullptr; ///< null for host memory
    std::byte* address = nullptr;
};

/// A flow, with the memory that it runs between.
struct Transfer {
    Flow flow;
    CopyEngine engine = CopyEngine::Copy;
    bool pinned = true;
    bool peerAccess = true;
    std::optional<Bytes> chosenSize;

    Bytes size;
    Rate doubtful;
    Gpu* driver = nullptr;
    TransferEnd from;
    TransferEnd to;
    std::size_t workload = 0;
    std::uint64_t seed = 0;
    std::optional<std::uint64_t> wrongByte;

    auto identity() const { return std::tie(flow, engine, pinned, peerAccess, chosenSize); }
    bool isPeerCopy() const { return from.gpu && to.gpu && from.gpu != to.gpu; }
    Gpu& gpuAt(const TransferEnd& end) const { return end.gpu ? *end.gpu : *driver; }
    /// Kernels write and check the data many times faster than the CPU, and leave none of it in the CPU's caches.
    bool checkedByKernels() const { return pinned && gpuAt(from).hasKernels() && gpuAt(to).hasKernels(); }
    std::byte* kernelAddress(const TransferEnd& end) const
    {
        return end.gpu ? end.address : driver->device().mappedAddress(end.address);
    }
    KernelCopy kernelCopy() const { return {kernelAddress(to), kernelAddress(from)}; }
    /// Whether one kernel can make both copies.
    bool opposes(const Transfer& other) const
    {
        return engine == CopyEngine::Kernel && other.engine == engine && other.size == size && flow.from != flow.to
            && other.flow == Flow{flow.to, flow.from, flow.driver};
    }
};

Bytes sliceFor(Bytes size)
{
    return {(size.count + sliceAlignment - 1) / sliceAlignment * sliceAlignment};
}

class CopyRun {
public:
    CopyRun(GpuPool& pool, const std::vector<TestCase>& tests) : m_pool(pool), m_machine(pool.machine()), m_tests(tests)
    {
        for (const TestCase& test : tests) {
            const TestFlows flows = flowsOf(m_machine, test);
            m_measured.push_back(addTransfers(test, flows.measured));
            m_involved.push_back(addTransfers(test, flows.all()));
        }
        connectPeers();
        fitIntoMemory();
        assignMemory();
    }

    std::vector<Measurement> run(const TimingControl& control)
    {
        for (Transfer& transfer : m_transfers)
            fillSource(transfer);
        const std::vector<Workload> workloads = assignWorkloads();
        std::vector<std::vector<std::size_t>> summed = m_measured;
        for (std::vector<std::size_t>& positions : summed)
            std::ranges::transform(positions, positions.begin(),
                                   [&](std::size_t at) { return m_transfers[at].workload; });
        const std::vector<Figure> figures = timeWorkloads(workloads, summed, control);
        if (figures.empty())
            return {};
        for (Transfer& transfer : m_transfers)
            checkDestination(transfer);
        std::vector<Measurement> results;
        for (std::size_t index = 0; index < m_tests.size(); ++index)
            results.push_back(resultAt(index, figures[index]));
        return results;
    }

private:
    TransferEnd endAt(const NodeId& id) const
    {
        const Node* node = m_machine.findNode(id);
        return {id, node && node->kind == NodeKind::Gpu ? m_pool.get(id).get() : nullptr};
    }

    Bytes usualSize(const TestCase& test, const Flow& flow) const
    {
        if (test.test == TestKind::Local)
            return localCopySize;
        const Route route = routeOf(m_machine, test, flow);
        if (route.complete && !route.crosses(LinkKind::Pcie))
            return fastLinkCopySize;
        const auto expected = expectedRate(m_machine, test);
        return expected && expected->typical > fastLink ? fastLinkCopySize : hostCopySize;
    }

    std::vector<std::size_t> addTransfers(const TestCase& test, const std::vector<Flow>& flows)
    {
        std::vector<std::size_t> positions;
        for (const Flow& flow : flows) {
            Transfer transfer{flow, test.engine, test.pinned.value_or(true), test.peerAccess.value_or(true),
                              test.bytes};
            const auto known = std::ranges::find(m_transfers, transfer.identity(), &Transfer::identity);
            positions.push_back(static_cast<std::size_t>(known - m_transfers.begin()));
            if (known != m_transfers.end())
                continue;
            transfer.size = test.bytes ? *test.bytes : usualSize(test, flow);
            if (const auto expected
                = test.bytes || test.load != Load::Alone || test.duplex ? std::nullopt : expectedRate(m_machine, test))
                transfer.doubtful = expected->low * doubtfulMargin;
            transfer.driver = m_pool.get(flow.driver).get();
            transfer.from = endAt(flow.from);
            transfer.to = endAt(flow.to);
            if (test.engine == CopyEngine::Kernel) {
                if (!transfer.pinned || !transfer.peerAccess)
                    throw Refusal(SkipCause::Unsupported, "a kernel reaches only pinned memory and direct peers");
                transfer.driver->requireKernels();
            }
            if (test.test == TestKind::Local && transfer.driver->node().facts.get(fact::partitions) > 1)
                throw Refusal(SkipCause::Unsupported, "one partition cannot load the whole of the GPU's memory");
            m_transfers.push_back(std::move(transfer));
        }
        return positions;
    }

    void connectPeers()
    {
        std::set<GpuPair> pairs;
        for (const Transfer& transfer : m_transfers) {
            if (!transfer.isPeerCopy())
                continue;
            GpuDevice& sender = transfer.from.gpu->device();
            if (transfer.peerAccess)
                pairs.emplace(transfer.from.gpu, transfer.to.gpu);
            else if (!sender.stagesWithoutPeerAccess() && sender.canReach(transfer.to.gpu->device()))
                throw Refusal(SkipCause::Unsupported, "HIP copies directly between these GPUs, peer access or not");
        }
        // With peer access left open, a copy that is meant to go through the host would not.
        if (std::ranges::all_of(m_transfers, &Transfer::peerAccess))
            m_pool.connect(pairs);
        else
            m_pool.connectOnly(pairs);
    }

    std::map<Gpu*, Bytes> memoryNeeded() const
    {
        std::map<Gpu*, Bytes> needed;
        for (const Transfer& transfer : m_transfers) {
            for (Gpu* gpu : {transfer.from.gpu, transfer.to.gpu}) {
                if (gpu)
                    needed[gpu].count += sliceFor(transfer.size).count;
            }
        }
        return needed;
    }

    /// False if nothing on this GPU may shrink.
    bool halveTransfersOn(const Gpu* gpu)
    {
        bool shrunk = false;
        for (Transfer& transfer : m_transfers) {
            const bool there = transfer.from.gpu == gpu || transfer.to.gpu == gpu;
            if (there && !transfer.chosenSize && transfer.size.count > sliceAlignment) {
                transfer.size.count /= 2;
                shrunk = true;
            }
        }
        return shrunk;
    }

    void fitIntoMemory()
    {
        for (const auto& [gpu, atFirst] : memoryNeeded()) {
            while (memoryNeeded().at(gpu) > gpuMemoryBudget && halveTransfersOn(gpu)) {
            }
            // Once only: smaller copies would read as a slow link.
            if (memoryNeeded().at(gpu) > gpu->spareMemory()) {
                halveTransfersOn(gpu);
                requireMemory(*gpu, memoryNeeded().at(gpu));
            }
        }
    }

    void assignMemory()
    {
        std::map<Gpu*, std::byte*> nextSlice;
        for (const auto& [gpu, needed] : memoryNeeded())
            nextSlice[gpu] = gpu->workspace(needed);
        std::map<NodeId, std::size_t> pinnedInUse;
        for (Transfer& transfer : m_transfers) {
            const Bytes slice = sliceFor(transfer.size);
            for (TransferEnd* end : {&transfer.from, &transfer.to}) {
                if (end->gpu)
                    end->address = std::exchange(nextSlice[end->gpu], nextSlice[end->gpu] + slice.count);
                else if (transfer.pinned)
                    end->address = m_pool.pinnedMemory(*transfer.driver, end->id, pinnedInUse[end->id]++, slice);
                else
                    end->address = m_pageable.emplace_back(m_pool.placeHostMemory(end->id, slice)).data();
            }
        }
    }

    void fillSource(Transfer& transfer) const
    {
        transfer.seed = freshSeed();
        const TransferEnd& source = transfer.from;
        if (transfer.checkedByKernels()) {
            transfer.gpuAt(source).fill(transfer.kernelAddress(source), transfer.size, transfer.seed);
            // The check reads whole words, so the rest of the last one must have been written.
            if (transfer.size.count % sizeof(std::uint32_t) != 0)
                transfer.gpuAt(transfer.to).fill(transfer.kernelAddress(transfer.to), transfer.size, ~transfer.seed);
        } else if (!source.gpu) {
            fillTestData({source.address, transfer.size.count}, transfer.seed);
        } else {
            const HostBuffer staging = m_pool.placeHostMemory({}, transfer.size);
            fillTestData(staging.bytes(), transfer.seed);
            source.gpu->copyNow(source.address, staging.data(), transfer.size);
        }
    }

    void checkDestination(Transfer& transfer) const
    {
        const TransferEnd& destination = transfer.to;
        if (transfer.checkedByKernels()) {
            transfer.wrongByte
                = transfer.gpuAt(destination)
                      .findWrongWord(transfer.kernelAddress(destination), transfer.size, {transfer.seed});
        } else if (!destination.gpu) {
            transfer.wrongByte = firstWrongByte({destination.address, transfer.size.count}, transfer.seed);
        } else {
            const HostBuffer staging = m_pool.placeHostMemory({}, transfer.size);
            destination.gpu->copyNow(staging.data(), destination.address, transfer.size);
            transfer.wrongByte = firstWrongByte(staging.bytes(), transfer.seed);
        }
    }

    /// Kernels that are to run side by side must leave each other room: two blocks a multiprocessor in all.
    std::optional<unsigned> blockLimit(const Transfer& transfer) const
    {
        if (transfer.from.gpu == transfer.to.gpu)
            return std::nullopt;
        const auto sharing = static_cast<unsigned>(std::ranges::count(m_transfers, transfer.driver, &Transfer::driver));
        return std::max(transfer.driver->device().multiprocessors() * 2 / std::max(sharing, 2U), 1U);
    }

    std::vector<Workload> assignWorkloads()
    {
        std::vector<Workload> all;
        std::map<Gpu*, std::size_t> lanesInUse;
        for (Transfer& transfer : m_transfers) {
            Gpu* gpu = transfer.driver;
            const Bytes size = transfer.size;
            const std::span earlier(m_transfers.data(), &transfer);
            const auto opposite = std::ranges::find_if(earlier, std::bind_front(&Transfer::opposes, &transfer));
            if (opposite != earlier.end()) {
                transfer.workload = opposite->workload;
                all[transfer.workload].enqueue
                    = std::bind_front(&Gpu::copyBothByKernel, gpu, opposite->kernelCopy(), transfer.kernelCopy(), size);
                continue;
            }
            transfer.workload = all.size();
            Workload& workload = all.emplace_back(Workload{
                gpu, lanesInUse[gpu]++, size, {}, !transfer.pinned || !transfer.peerAccess, transfer.doubtful});
            if (transfer.engine == CopyEngine::Kernel) {
                workload.enqueue
                    = std::bind_front(&Gpu::copyByKernel, gpu, transfer.kernelCopy(), size, blockLimit(transfer));
            } else {
                workload.enqueue = std::bind_front(&GpuDevice::copy, &gpu->device(), transfer.to.address,
                                                   transfer.from.address, size);
            }
        }
        return all;
    }

    /// A transfer that only loads the route counts against this test unless another test answers for it.
    const Transfer* corruptTransferOf(std::size_t test) const
    {
        for (const std::size_t position : m_involved[test]) {
            const auto measures = [&](const auto& positions) { return std::ranges::count(positions, position) > 0; };
            if (m_transfers[position].wrongByte
                && (measures(m_measured[test]) || std::ranges::none_of(m_measured, measures)))
                return &m_transfers[position];
        }
        return nullptr;
    }

    Measurement resultAt(std::size_t test, const Figure& figure) const
    {
        const Transfer* corrupt = corruptTransferOf(test);
        const auto nameOfEnd
            = [&](const NodeId& end) { return end.empty() ? "the host" : displayNames(m_machine, {end}); };
        Measurement result = corrupt
            ? corruptResult(m_tests[test], nameOfEnd(corrupt->to.id) + " from " + nameOfEnd(corrupt->from.id),
                            *corrupt->wrongByte)
            : resultWith(m_tests[test], figure);
        const Transfer& first = m_transfers[m_measured[test].front()];
        result.bytes = first.size;
        if (isHostCopy(result.test))
            result.pinned = first.pinned;
        if (isHostCopy(result.test) && !corrupt)
            result.facts.set(fact::peakRate, figure.peak.gbPerSecond());
        if (first.isPeerCopy())
            result.peerAccess = first.peerAccess;
        return result;
    }

    GpuPool& m_pool;
    const Machine& m_machine;
    const std::vector<TestCase>& m_tests;
    std::vector<Transfer> m_transfers;
    std::vector<std::vector<std::size_t>> m_measured; ///< positions in m_transfers, for each test
    std::vector<std::vector<std::size_t>> m_involved;
    std::vector<HostBuffer> m_pageable;
};

} // namespace

void requireMemory(Gpu& gpu, Bytes needed)
{
    if (const Bytes spare = gpu.spareMemory(); needed > spare) {
        throw Refusal(SkipCause::Unavailable,
                      fmt::format("{} has too little free memory: the test needs {}, and it can spare {} MiB",
                                  displayName(gpu.node()), toString(needed), spare.count / mebibytes(1).count));
    }
}

std::vector<Measurement> runCopies(GpuPool& pool, const std::vector<TestCase>& tests, const TimingControl& control)
{
    return CopyRun(pool, tests).run(control);
}

} // namespace lanemap
