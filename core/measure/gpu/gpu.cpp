// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/gpu/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace lanemap {
namespace {

constexpr Bytes memoryLeftToOthers = mebibytes(128);
constexpr unsigned threadsInBlock = 512;
constexpr std::uint64_t bytesInChunk = 16;
constexpr std::uint64_t bytesCopiedByThread = 4 * bytesInChunk;
/// About half a second. A gate must not hang the GPU if the host dies, or if launches block, as under a debugger.
constexpr std::uint64_t gatePatienceCycles = 1ULL << 30U;

std::uint64_t blocksFor(Bytes size, std::uint64_t bytesInBlock)
{
    return std::max<std::uint64_t>((size.count + bytesInBlock - 1) / bytesInBlock, 1);
}

} // namespace

Gpu::Gpu(const Node& node, std::unique_ptr<GpuDevice> device)
    : m_node(node), m_device(std::move(device)), m_signals(kibibytes(64), std::nullopt)
{
    try {
        m_kernels = {m_device->findKernel("lanemap_copy"), m_device->findKernel("lanemap_copy_both"),
                     m_device->findKernel("lanemap_fill"), m_device->findKernel("lanemap_check"),
                     m_device->findKernel("lanemap_wait"), m_device->findKernel("lanemap_chase")};
        m_signalPin = m_device->pin(m_signals.bytes());
        m_mappedSignals = m_device->mappedAddress(m_signals.data());
    } catch (const Error& error) {
        rethrowBreakdown(error);
        m_whyNoKernels = error.what();
    }
}

Bytes Gpu::spareMemory()
{
    const std::uint64_t free = m_device->freeMemory().count;
    return {m_workspaceSize.count + free - std::min(free, memoryLeftToOthers.count)};
}

std::byte* Gpu::workspace(Bytes size)
{
    if (size > m_workspaceSize) {
        freeWorkspace();
        m_workspace = m_device->allocate(size);
        m_workspaceSize = size;
    }
    return m_workspace.get();
}

void Gpu::freeWorkspace()
{
    m_workspace.reset();
    m_workspaceSize = {};
}

Lane Gpu::lane(std::size_t index, std::size_t events)
{
    while (m_lanes.size() <= index)
        m_lanes.push_back({m_device->createStream()});
    while (m_lanes[index].events.size() < events)
        m_lanes[index].events.push_back(m_device->createEvent());
    return m_lanes[index];
}

void Gpu::copyNow(std::byte* to, const std::byte* from, Bytes size)
{
    GpuStream stream = lane(0, 0).stream;
    m_device->copy(to, from, size, stream);
    m_device->synchronize(stream);
}

void Gpu::requireKernels() const
{
    if (!hasKernels())
        throw Refusal(SkipCause::Unsupported,
                      fmt::format("{} cannot run kernels: {}", displayName(m_node), m_whyNoKernels));
}

volatile std::uint64_t& Gpu::signal(Signal which) const
{
    return reinterpret_cast<volatile std::uint64_t*>(m_signals.data())[static_cast<std::size_t>(which)];
}

std::byte* Gpu::signalAddress(Signal which) const
{
    return m_mappedSignals + static_cast<std::size_t>(which) * sizeof(std::uint64_t);
}

template <class... Arguments>
void Gpu::launch(GpuKernel kernel, LaunchShape shape, GpuStream stream, Arguments... arguments)
{
    static_assert(((sizeof(Arguments) == sizeof(std::uint64_t)) && ...));
    std::array<void*, sizeof...(Arguments)> addresses{static_cast<void*>(&arguments)...};
    // The kernel must see the signals that were just set.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    m_device->launch(kernel, shape, addresses, stream);
}

LaunchShape Gpu::shapeForWords(Bytes size) const
{
    const std::uint64_t blocks = blocksFor(size, threadsInBlock * sizeof(std::uint32_t));
    return {static_cast<unsigned>(std::min<std::uint64_t>(blocks, m_device->multiprocessors() * 4ULL)), threadsInBlock};
}

void Gpu::copyByKernel(KernelCopy copy, Bytes size, std::optional<unsigned> blockLimit, GpuStream stream)
{
    const auto blocks = static_cast<unsigned>(blocksFor(size, threadsInBlock * bytesCopiedByThread));
    launch(m_kernels.copy, {std::min(blocks, blockLimit.value_or(blocks)), threadsInBlock}, stream, copy.to, copy.from,
           size.count);
}

void Gpu::copyBothByKernel(KernelCopy first, KernelCopy second, Bytes size, GpuStream stream)
{
    const auto blocks
        = std::min<std::uint64_t>(blocksFor(size, threadsInBlock * bytesInChunk), m_device->multiprocessors());
    launch(m_kernels.copyBoth, {static_cast<unsigned>(blocks), threadsInBlock}, stream, first.to, first.from, second.to,
           second.from, size.count);
}

void Gpu::fill(std::byte* buffer, Bytes size, std::uint64_t seed)
{
    GpuStream stream = lane(0, 0).stream;
    launch(m_kernels.fill, shapeForWords(size), stream, buffer, size.count, seed);
    m_device->synchronize(stream);
}

std::optional<std::uint64_t> Gpu::findWrongWord(const std::byte* buffer, Bytes size, TestData data)
{
    signal(Signal::Answer) = 0;
    signal(Signal::WrongWord) = 0;
    GpuStream stream = lane(0, 0).stream;
    launch(m_kernels.check, shapeForWords(size), stream, buffer, size.count, data.seed, data.terms,
           signalAddress(Signal::Answer));
    m_device->synchronize(stream);
    if (signal(Signal::Answer) != size.count)
        throw GpuError(displayName(m_node) + " gave no answer when asked to check the data", GpuError::Cause::Other);
    const std::uint64_t wrong = signal(Signal::WrongWord);
    return wrong == 0 ? std::nullopt : std::optional(wrong - 1);
}

void Gpu::closeGate(GpuStream stream)
{
    signal(Signal::Gate) = 0;
    launch(m_kernels.wait, {}, stream, signalAddress(Signal::Gate), gatePatienceCycles);
}

void Gpu::openGate()
{
    signal(Signal::Gate) = 1;
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Gpu::chase(const std::byte* chain, std::uint32_t start, std::uint32_t steps, unsigned block, GpuStream stream)
{
    signal(Signal::Answer) = chainCells;
    launch(m_kernels.chase, {m_device->multiprocessors(), 1}, stream, chain, std::uint64_t{start}, std::uint64_t{steps},
           std::uint64_t{block}, signalAddress(Signal::Answer));
}

std::uint64_t Gpu::chaseEnd() const
{
    return signal(Signal::Answer);
}

} // namespace lanemap
