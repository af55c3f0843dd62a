// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/gpu_pool.h"

#include "measure/host/affinity.h"
#include "model/fabric_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Of one GPU at once, without NVSwitch.
constexpr int mostPeers = 8;

std::set<GpuPair> bothWays(const std::set<GpuPair>& pairs)
{
    std::set<GpuPair> directions = pairs;
    for (const auto& [first, second] : pairs)
        directions.emplace(second, first);
    return directions;
}

/// The variable that may keep a GPU from this process, with its value.
std::optional<std::string> visibilityLimit(GpuVendor vendor)
{
    const auto names = vendor == GpuVendor::Amd
        ? std::vector{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}
        : std::vector{"CUDA_VISIBLE_DEVICES"};
    for (const char* name : names) {
        if (const auto value = environmentValue(name))
            return fmt::format("{}={}", name, printable(*value));
    }
    return std::nullopt;
}

Refusal whyInvisible(const Machine& machine, const Node& gpu)
{
    const GpuVendor vendor = gpu.vendor.value_or(GpuVendor::Nvidia);
    const std::string name = displayName(gpu);
    const auto limit = visibilityLimit(vendor);
    if (const auto job = environmentValue("SLURM_JOB_ID"))
        return {SkipCause::Hidden, fmt::format("{} is not allocated to Slurm job {}", name, printable(*job))};
    if (limit)
        return {SkipCause::Hidden, fmt::format("{} is hidden by {}", name, *limit)};
    if (machine.facts.holds(fact::container))
        return {SkipCause::Hidden, name + " was not given to this container"};
    if (gpu.facts.holds(fact::hidden))
        return {SkipCause::Hidden, "this process has no permission to use " + name};
    return {SkipCause::Unavailable,
            fmt::format("{} does not list {}", vendor == GpuVendor::Amd ? "HIP" : "CUDA", name)};
}

void refuseByFacts(const Node& gpu)
{
    const std::string name = displayName(gpu);
    if (gpu.vendor == GpuVendor::Intel)
        throw Refusal(SkipCause::Unsupported, name + " is neither NVIDIA's nor AMD's");
    if (gpu.facts.holds(fact::lost))
        throw Refusal(SkipCause::Unavailable, name + " has fallen off the bus");
    if (gpu.facts.get(fact::startFailure))
        throw Refusal(SkipCause::Unavailable, "the driver cannot start " + name);
    if (gpu.facts.get(fact::driverBound) == false)
        throw Refusal(SkipCause::Unavailable, name + " has no driver");
    if (gpu.facts.holds(fact::mig))
        throw Refusal(SkipCause::Unsupported, name + " is in MIG mode, where no instance has the whole of its links");
}

/// Throws Refusal in place of the driver's errors, but for a breakdown.
template <class Action>
auto askDriver(const Machine& machine, const Node& gpu, const LoadingDriver& loading, Action action)
{
    const std::string cannot = displayName(gpu) + " cannot be used: ";
    try {
        GpuDriver& driver = *loading.get();
        const std::vector<PciAddress> visible = driver.visibleDevices();
        const auto found = std::ranges::find(visible, gpu.pci);
        if (found == visible.end())
            throw whyInvisible(machine, gpu);
        return action(driver, static_cast<int>(found - visible.begin()));
    } catch (const Refusal&) {
        throw;
    } catch (const GpuError& error) {
        rethrowBreakdown(error);
        if (error.cause() == GpuError::Cause::NoDevice)
            throw whyInvisible(machine, gpu);
        const bool inUse = error.cause() == GpuError::Cause::InUse;
        throw Refusal(inUse ? SkipCause::Busy : SkipCause::Unavailable, cannot + error.what());
    } catch (const Error& error) {
        throw Refusal(SkipCause::Unavailable, cannot + error.what());
    }
}

std::shared_ptr<Gpu> startGpu(const Machine& machine, const Node& gpu, const LoadingDriver& loading)
{
    return askDriver(machine, gpu, loading,
                     [&](GpuDriver& driver, int ordinal) { return std::make_shared<Gpu>(gpu, driver.open(ordinal)); });
}

} // namespace

std::unique_ptr<GpuDriver> loadInstalledDriver(GpuVendor vendor)
{
    return vendor == GpuVendor::Amd ? loadHipDriver() : loadCudaDriver();
}

GpuPool::GpuPool(const Machine& machine, GpuDriverLoader loadDriver)
    : m_machine(machine), m_loadDriver(std::move(loadDriver))
{
}

void GpuPool::start(const NodeId& gpu)
{
    if (m_gpus.contains(gpu))
        return;
    const Node& node = m_machine.node(gpu);
    try {
        refuseByFacts(node);
    } catch (const Refusal&) {
        std::promise<std::shared_ptr<Gpu>> refused;
        refused.set_exception(std::current_exception());
        m_gpus[gpu] = refused.get_future();
        return;
    }
    m_gpus[gpu] = std::async(std::launch::async, startGpu, std::cref(m_machine), std::cref(node), driverOf(node));
}

const LoadingDriver& GpuPool::driverOf(const Node& gpu)
{
    const GpuVendor vendor = gpu.vendor.value_or(GpuVendor::Nvidia);
    LoadingDriver& driver = m_drivers[vendor];
    if (!driver.valid())
        driver = std::async(std::launch::async, [=, this] { return std::shared_ptr(m_loadDriver(vendor)); });
    return driver;
}

std::optional<Refusal> GpuPool::whyHidden(const NodeId& gpu)
{
    const Node& node = m_machine.node(gpu);
    try {
        askDriver(m_machine, node, driverOf(node), [](GpuDriver&, int) {});
    } catch (const Refusal& refusal) {
        if (refusal.cause() == SkipCause::Hidden)
            return refusal;
    } catch (const GpuError&) {
        return std::nullopt; // a test of it will meet the same breakdown
    }
    return std::nullopt;
}

bool GpuPool::isStarting() const
{
    return std::ranges::any_of(
        m_gpus, [](const auto& entry) { return entry.second.wait_for(Seconds()) != std::future_status::ready; });
}

void GpuPool::awaitStarts() const
{
    for (const auto& [id, starting] : m_gpus)
        starting.wait();
}

std::shared_ptr<Gpu> GpuPool::get(const NodeId& gpu)
{
    start(gpu);
    return m_gpus.at(gpu).get();
}

bool GpuPool::holds(const NodeId& gpu)
{
    try {
        return m_gpus.contains(gpu) && get(gpu);
    } catch (const Error&) {
        return false;
    }
}

HostBuffer GpuPool::placeHostMemory(const NodeId& numa, Bytes size) const
{
    try {
        return {size, numaIndexNear(m_machine, numa)};
    } catch (const PlacementError& error) {
        throw Refusal(SkipCause::Unsupported, error.what());
    } catch (const Error& error) {
        throw Refusal(SkipCause::Unavailable, error.what());
    }
}

void GpuPool::reserveHostMemory(const NodeId& numa, Bytes size)
{
    const bool pinned = std::ranges::any_of(m_pinned, [&](auto& entry) { return std::get<1>(entry.first) == numa; });
    if (!pinned && !m_reserved.contains(numa))
        m_reserved[numa] = std::async(std::launch::async, [=, this] { return placeHostMemory(numa, size); });
}

std::byte* GpuPool::pinnedMemory(Gpu& gpu, const NodeId& numa, std::size_t index, Bytes size)
{
    const std::tuple key(gpu.node().vendor, numa, index);
    if (const auto found = m_pinned.find(key); found != m_pinned.end() && found->second.buffer.size() >= size)
        return found->second.buffer.data();
    m_pinned.erase(key);

    auto reserved = m_reserved.extract(numa);
    std::optional<HostBuffer> buffer;
    if (reserved)
        buffer = reserved.mapped().get();
    if (!buffer || buffer->size() < size)
        buffer = placeHostMemory(numa, size);
    try {
        GpuAllocation pin = gpu.device().pin(buffer->bytes());
        PinnedBlock block{get(gpu.node().id), std::move(*buffer), std::move(pin)};
        return m_pinned.emplace(key, std::move(block)).first->second.buffer.data();
    } catch (const GpuError& error) {
        rethrowBreakdown(error);
        throw Refusal(SkipCause::Unavailable, error.what());
    }
}

void GpuPool::connect(const std::set<GpuPair>& pairs)
{
    std::set<GpuPair> all = bothWays(pairs);
    all.insert(m_connected.begin(), m_connected.end());
    const auto hasRoom
        = [&](const GpuPair& pair) { return std::ranges::count(all, pair.first, &GpuPair::first) <= mostPeers; };
    if (std::ranges::all_of(all, hasRoom))
        openPeerAccess(bothWays(pairs));
    else
        connectOnly(pairs);
}

void GpuPool::connectOnly(const std::set<GpuPair>& pairs)
{
    const std::set<GpuPair> wanted = bothWays(pairs);
    for (const GpuPair& pair : std::set(m_connected)) {
        if (!wanted.contains(pair)) {
            pair.first->device().setPeerAccess(pair.second->device(), false);
            m_connected.erase(pair);
        }
    }
    openPeerAccess(wanted);
}

void GpuPool::openPeerAccess(const std::set<GpuPair>& directions)
{
    for (const auto& [gpu, peer] : directions) {
        const auto refusal = [&, names = displayNames(m_machine, {gpu->node().id, peer->node().id})](auto why) {
            return Refusal(SkipCause::Unsupported, fmt::format("{} have no peer access{}", names, why));
        };
        if (!gpu->device().canReach(peer->device()))
            throw refusal("; --through-host measures the copy that programs get instead");
        try {
            // Asked again even if it is noted, since a note may be only an assumption.
            gpu->device().setPeerAccess(peer->device(), true);
            m_connected.emplace(gpu, peer);
        } catch (const GpuError& error) {
            if (error.cause() == GpuError::Cause::TooManyPeers)
                throw refusal(" in this test: without NVSwitch a GPU can have only eight peers at once");
            if (error.cause() == GpuError::Cause::Unsupported)
                throw refusal(std::string(": ") + error.what());
            throw;
        }
    }
}

void GpuPool::assumeConnected(const std::vector<Gpu*>& gpus)
{
    for (Gpu* gpu : gpus) {
        for (Gpu* peer : gpus) {
            if (gpu != peer && gpu->device().canReach(peer->device()))
                m_connected.emplace(gpu, peer);
        }
    }
}

} // namespace lanemap
