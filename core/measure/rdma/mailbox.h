// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "measure/gpu/gpu_memory.h"
#include "measure/host/host_buffer.h"
#include "measure/rdma/adapter.h"

namespace lanemap {

/// An end's registered memory: an outbox that holds test data, an inbox for the peer's, or both.
/// Each has several slots, because small messages to one address would wait for each other. Its calls throw RdmaError.
class Mailbox {
public:
    Mailbox(const Machine& machine, const Adapter& adapter, const EndSpec& spec, const GpuMemoryAllocator& allocate);

    std::uint64_t slots() const { return m_slots; }
    /// Where in a box the message with this number goes.
    std::uint64_t offsetOf(std::uint64_t message) const { return (message & (m_slots - 1)) * m_stride; }
    std::uint64_t outboxAddress() const { return m_address; }
    std::uint64_t inboxAddress() const { return m_address + m_inboxOffset; }
    std::uint32_t localKey() const { return m_region->lkey; }
    bool onGpu() const { return m_gpuMemory != nullptr; }

    void describeIn(EndCard& card) const;
    /// Checks that every slot of the inbox holds the peer's data.
    void verify(std::uint64_t peerSeed);

private:
    void placeOnHost(const Machine& machine, const Adapter& adapter, const Node* numa, Bytes size);
    void registerGpuMemory(const Machine& machine, const Adapter& adapter, const Node& gpu,
                           const GpuMemoryAllocator& allocate);
    void allocateOn(const Node& gpu, const GpuMemoryAllocator& allocate);
    std::optional<std::uint64_t> firstDamage(std::uint64_t peerSeed);

    std::uint64_t m_messageBytes;
    std::uint64_t m_stride;
    std::uint64_t m_slots;
    std::uint64_t m_inboxOffset = 0;
    std::uint64_t m_address = 0;
    std::uint64_t m_seed;
    bool m_hasInbox;
    std::optional<RegistrationKind> m_registration;
    std::optional<HostBuffer> m_host; ///< the memory itself, or a copy of the GPU's
    std::unique_ptr<GpuMemory> m_gpuMemory;
    VerbsHandle<ibv_mr> m_region;
};

} // namespace lanemap
