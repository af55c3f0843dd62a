// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/gpu_engine.h"

#include "measure/flows.h"
#include "measure/gpu/copies.h"
#include "model/fabric_facts.h"

#include <algorithm>

namespace lanemap {
namespace {

/// An allocation of its own, since a dma-buf or a peer-memory registration must cover whole pages of one.
class RdmaMemory final : public GpuMemory {
public:
    RdmaMemory(std::shared_ptr<Gpu> gpu, Bytes size) : m_gpu(std::move(gpu))
    {
        constexpr std::uint64_t gpuPage = mebibytes(2).count;
        m_size = (size.count + gpuPage - 1) / gpuPage * gpuPage;
        m_gpu->freeWorkspace();
        requireMemory(*m_gpu, {m_size});
        m_allocation = m_gpu->device().allocate({m_size});
        m_gpu->device().prepareForRdma(m_allocation.get());
    }

    void* address() const override { return m_allocation.get(); }
    DmaBuf exportDmaBuf() override { return m_gpu->device().exportDmaBuf({m_allocation.get(), m_size}); }
    void upload(std::span<const std::byte> data) override
    {
        m_gpu->copyNow(m_allocation.get(), data.data(), {data.size()});
    }
    void download(std::span<std::byte> data) override
    {
        m_gpu->copyNow(data.data(), m_allocation.get(), {data.size()});
    }

private:
    std::shared_ptr<Gpu> m_gpu;
    std::size_t m_size = 0;
    GpuAllocation m_allocation;
};

bool isCopy(const TestCase& test)
{
    return test.test != TestKind::Latency && !isCollective(test.test);
}

/// Tests arrive from files and other processes too, so nothing about them is taken for granted.
void refuseMalformed(const Machine& machine, const TestCase& test)
{
    const std::vector<NodeId> gpus = gpusOf(machine, test);
    const auto isGpu = [&](const NodeId& id) { return std::ranges::count(gpus, id) > 0; };
    const auto fits = [&](const Flow& flow) {
        const bool fromHost = test.test == TestKind::HostToDevice || test.test == TestKind::Latency;
        return isGpu(flow.driver) && (fromHost || isGpu(flow.from))
            && (test.test == TestKind::DeviceToHost || isGpu(flow.to));
    };
    const std::vector<Flow> flows = flowsOf(machine, test).measured;
    const bool named = isCollective(test.test) ? !gpus.empty() && gpus.size() == test.participants.size()
                                               : !flows.empty() && std::ranges::all_of(flows, fits);
    if (!named || test.bytes == Bytes())
        throw Refusal(SkipCause::Unsupported, "the test does not name the GPUs, or the size, that it needs");
    if (!std::ranges::all_of(gpus, [&](auto& gpu) { return machine.node(gpu).vendor == machine.node(gpus[0]).vendor; }))
        throw Refusal(SkipCause::Unsupported, "the GPUs are of different vendors");
}

Measurement resultOfError(const TestCase& test, const Error& error)
{
    const auto* known = dynamic_cast<const GpuError*>(&error);
    if (known && known->cause() == GpuError::Cause::OutOfMemory)
        return Refusal(SkipCause::Unavailable, error.what()).resultFor(test);
    Measurement result = resultOf(test, Status::Failed, error.what());
    if (known && known->cause() == GpuError::Cause::Hardware)
        result.facts.set(choice::failureCause, FailureCause::Hardware);
    if (known && known->isBreakdown())
        result.facts.set(fact::spoiltProcess, true);
    return result;
}

} // namespace

GpuEngine::GpuEngine(const Machine& machine, GpuDriverLoader loadDriver)
    : m_machine(machine), m_loadDriver(std::move(loadDriver))
{
}

GpuEngine::Session& GpuEngine::session()
{
    return m_session ? *m_session : m_session.emplace(m_machine, m_loadDriver);
}

void GpuEngine::prepare(const std::vector<TestCase>& tests)
{
    for (const TestCase& test : tests) {
        for (const NodeId& gpu : gpusOf(m_machine, test))
            session().pool.start(gpu);
        if (isHostCopy(test.test) && test.pinned != false)
            session().pool.reserveHostMemory(test.test == TestKind::HostToDevice ? test.from : test.to, hostCopySize);
    }
}

bool GpuEngine::isStarting()
{
    return session().pool.isStarting();
}

void GpuEngine::awaitStarts()
{
    session().pool.awaitStarts();
}

std::optional<Refusal> GpuEngine::whyUnusable(const NodeId& gpu)
{
    try {
        session().pool.get(gpu);
        return std::nullopt;
    } catch (const Refusal& refusal) {
        return refusal;
    } catch (const GpuError&) {
        return std::nullopt; // a breakdown is a result, which the test will give
    }
}

std::optional<Refusal> GpuEngine::whyHidden(const NodeId& gpu)
{
    return session().pool.whyHidden(gpu);
}

bool GpuEngine::holds(const NodeId& gpu)
{
    return m_session && m_session->pool.holds(gpu);
}

std::vector<Measurement> GpuEngine::runOrThrow(const std::vector<TestCase>& together, const TimingControl& control)
{
    for (const TestCase& test : together)
        refuseMalformed(m_machine, test);
    const TestCase& first = together.front();
    if (isCollective(first.test))
        return session().collectives.run(first, control);
    session().collectives.disconnect();
    return isCopy(first) ? runCopies(session().pool, together, control) : runLatency(session().pool, first, control);
}

std::vector<Measurement> GpuEngine::runEachAlone(const std::vector<TestCase>& tests, const TimingControl& control)
{
    std::vector<Measurement> results;
    for (const TestCase& test : tests) {
        std::vector<Measurement> result = run({test}, control);
        if (result.empty())
            return {};
        results.push_back(std::move(result.front()));
    }
    return results;
}

std::vector<Measurement> GpuEngine::run(const std::vector<TestCase>& together, const TimingControl& control)
{
    if (together.empty() || (together.size() > 1 && !std::ranges::all_of(together, isCopy)))
        return runEachAlone(together, control);
    try {
        return runOrThrow(together, control);
    } catch (const Refusal& refusal) {
        return together.size() > 1 ? runEachAlone(together, control) : std::vector{refusal.resultFor(together.front())};
    } catch (const Error& error) {
        // After a fault, a context answers every call with the same error, so later tests need fresh ones.
        release();
        std::vector<Measurement> results;
        for (const TestCase& test : together)
            results.push_back(resultOfError(test, error));
        return results;
    }
}

std::unique_ptr<GpuMemory> GpuEngine::allocate(const Node& gpu, Bytes size)
{
    return std::make_unique<RdmaMemory>(session().pool.get(gpu.id), size);
}

void GpuEngine::release()
{
    m_session.reset();
}

} // namespace lanemap
