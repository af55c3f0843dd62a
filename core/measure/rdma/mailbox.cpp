// SPDX-License-Identifier: GPL-3.0-or-later
#include "measure/rdma/mailbox.h"

#include "discover/amd.h"
#include "discover/sysfs.h"
#include "measure/host/affinity.h"
#include "measure/host/test_data.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <thread>

namespace lanemap {
namespace {

constexpr int fullAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
/// An optional flag, which kernels and adapters without it ignore.
constexpr int relaxedAccess = fullAccess | IBV_ACCESS_RELAXED_ORDERING;
constexpr std::uint64_t gpuPage = kibibytes(64).count;

std::uint64_t roundedUp(std::uint64_t value, std::uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

ibv_mr* registerAddress(const Adapter& adapter, void* address, Bytes size)
{
    if (!verbs().regMrIova2)
        return verbs().regMr(adapter.domain(), address, size.count, fullAccess);
    return verbs().regMrIova2(adapter.domain(), address, size.count, reinterpret_cast<std::uintptr_t>(address),
                              relaxedAccess);
}

std::string gpuDirectRemedy(const Node& gpu)
{
    if (gpu.vendor == GpuVendor::Amd)
        return "GPU RDMA needs a kernel with CONFIG_PCI_P2PDMA and CONFIG_DMABUF_MOVE_NOTIFY, or AMD's driver with "
               "OFED";
    return "GPUDirect RDMA needs a data-centre or workstation GPU, with either NVIDIA's open kernel modules and "
           "Linux 5.12, or NVIDIA's OFED and modprobe nvidia-peermem";
}

} // namespace

Mailbox::Mailbox(const Machine& machine, const Adapter& adapter, const EndSpec& spec,
                 const GpuMemoryAllocator& allocate)
    : m_messageBytes(spec.messageBytes),
      m_stride(roundedUp(spec.messageBytes, 64)),
      m_slots(spec.roundTrip ? 1 : std::bit_floor(std::clamp<std::uint64_t>(mebibytes(1).count / m_stride, 1, 16))),
      m_seed(freshSeed()),
      m_hasInbox(!spec.source || spec.bothWays())
{
    const bool hasOutbox = spec.source || spec.bothWays();
    const std::uint64_t boxBytes = roundedUp(m_slots * m_stride, kibibytes(4).count);
    m_inboxOffset = hasOutbox ? boxBytes : 0;
    const Bytes size{m_inboxOffset + (m_hasInbox ? boxBytes : 0)};

    const Node* owner = spec.memory.empty() ? nullptr : &machine.node(NodeId(spec.memory));
    if (owner && owner->kind == NodeKind::Gpu) {
        m_host.emplace(Bytes{roundedUp(size.count, gpuPage)}, std::nullopt);
        const auto window = owner->facts.get(fact::bar1Bytes).value_or(0);
        if (window > 0 && size.count >= static_cast<std::uint64_t>(window)) {
            throw RdmaError(Trouble::Unsupported,
                            fmt::format("{}'s BAR1 window of {} has no room for {}: choose a smaller --size, or turn "
                                        "on Resizable BAR in the firmware",
                                        displayName(*owner), toString(Bytes{static_cast<std::uint64_t>(window)}),
                                        toString(size)));
        }
        registerGpuMemory(machine, adapter, *owner, allocate);
    } else {
        placeOnHost(machine, adapter, owner, size);
    }

    for (std::uint64_t slot = 0; hasOutbox && slot < m_slots; ++slot)
        fillTestData(m_host->bytes().subspan(offsetOf(slot), m_messageBytes), m_seed);
    if (m_gpuMemory)
        m_gpuMemory->upload(m_host->bytes());
}

void Mailbox::placeOnHost(const Machine& machine, const Adapter& adapter, const Node* numa, Bytes size)
{
    try {
        m_host.emplace(size, numa ? numa->index : numaIndexNear(machine, NodeId(adapter.name())));
    } catch (const PlacementError& error) {
        if (numa)
            throw RdmaError(Trouble::Unsupported, error.what());
        m_host.emplace(size, std::nullopt);
    }
    m_address = reinterpret_cast<std::uintptr_t>(m_host->data());
    m_region.reset(registerAddress(adapter, m_host->data(), size));
    if (!m_region) {
        const int error = errno;
        throw adapter.refusal(fmt::format("register {} of host memory", toString(size)), error, size);
    }
}

void Mailbox::allocateOn(const Node& gpu, const GpuMemoryAllocator& allocate)
{
    try {
        m_gpuMemory = allocate(gpu, m_host->size());
    } catch (const Error& error) {
        throw RdmaError(Trouble::Unavailable, error.what());
    }
    m_address = reinterpret_cast<std::uintptr_t>(m_gpuMemory->address());
}

void Mailbox::registerGpuMemory(const Machine& machine, const Adapter& adapter, const Node& gpu,
                                const GpuMemoryAllocator& allocate)
{
    const Bytes size = m_host->size();
    allocateOn(gpu, allocate);
    const auto hostMemoryBefore = amdHostMemoryInUse(gpu, liveRoot());
    std::string dmaBufRefusal = "this libibverbs is too old";
    if (verbs().regDmaBufMr) {
        try {
            const DmaBuf exported = m_gpuMemory->exportDmaBuf();
            m_region.reset(verbs().regDmaBufMr(adapter.domain(), exported.offset, size.count, m_address,
                                               exported.descriptor.get(), relaxedAccess));
            dmaBufRefusal = errnoText(errno);
        } catch (const Error& error) {
            dmaBufRefusal = error.what();
        }
    }
    // Where peer traffic is not possible, amdgpu does not refuse: it moves the buffer to host memory.
    const auto hostMemoryAfter = m_region && hostMemoryBefore ? amdHostMemoryInUse(gpu, liveRoot()) : std::nullopt;
    if (hostMemoryAfter && hostMemoryAfter->count >= hostMemoryBefore->count + size.count) {
        m_region.reset();
        dmaBufRefusal = "the driver moved it to host memory";
        allocateOn(gpu, allocate);
    }
    m_registration = m_region ? RegistrationKind::DmaBuf : RegistrationKind::PeerMemory;
    if (!m_region)
        m_region.reset(registerAddress(adapter, m_gpuMemory->address(), size));
    if (m_region)
        return;

    const int error = errno;
    const std::string action = fmt::format("register {}'s memory", displayName(gpu));
    // Without the module the call was bound to fail, and its errno means nothing.
    if (machine.facts.holds(fact::peerMemoryLoaded)) {
        if (RdmaError refusal = adapter.refusal(action, error, size); refusal.trouble == Trouble::Memlock)
            throw refusal;
        throw RdmaError(Trouble::Setup,
                        fmt::format("{} cannot {}, although the peer-memory module is loaded ({}; by dma-buf: {}). "
                                    "See dmesg, and whether BAR1 is full: nvidia-smi -q -d MEMORY",
                                    adapter.name(), action, errnoText(error), dmaBufRefusal));
    }
    throw RdmaError(Trouble::NoGpuDirect,
                    fmt::format("{} cannot {}, either by dma-buf ({}) or through a peer-memory module. {}",
                                adapter.name(), action, dmaBufRefusal, gpuDirectRemedy(gpu)));
}

void Mailbox::describeIn(EndCard& card) const
{
    card.outboxAddress = outboxAddress();
    card.inboxAddress = inboxAddress();
    card.key = m_region->rkey;
    card.seed = m_seed;
    card.registration = m_registration;
}

std::optional<std::uint64_t> Mailbox::firstDamage(std::uint64_t peerSeed)
{
    if (m_gpuMemory)
        m_gpuMemory->download(m_host->bytes());
    for (std::uint64_t slot = 0; slot < m_slots; ++slot) {
        const auto message = m_host->bytes().subspan(m_inboxOffset + offsetOf(slot), m_messageBytes);
        if (const auto offset = firstWrongByte(message, peerSeed))
            return offset;
    }
    return std::nullopt;
}

void Mailbox::verify(std::uint64_t peerSeed)
{
    if (!m_hasInbox || !firstDamage(peerSeed))
        return;
    // An adapter acknowledges a write before it has crossed PCIe, so the last one may still be on its way.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (const auto offset = firstDamage(peerSeed)) {
        throw RdmaError(Trouble::Corrupt,
                        fmt::format("the transfer reported success, but the data is wrong from byte {} of {}", *offset,
                                    m_messageBytes));
    }
}

} // namespace lanemap
