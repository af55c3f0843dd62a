// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

// A stand-in libibverbs. It moves the first messages of each queue pair, and enforces what a real adapter would:
// states, keys, bounds, access rights, queue depths and addressing. See ../standin_hcas.h for its settings.
namespace lanemap::standin {

struct Hca {
    ibv_device device{}; ///< first, so that the caller's pointer leads here
    int lid = 0;
    int rail = 0;
    bool ethernet = false;
    bool dmaBuf = true;
    bool peerMemory = false;
    bool corrupts = false;
    bool peerDma = true;
    bool hasDeviceFile = true;
    int trafficClass = 0; ///< the only one that its switch passes
    int serviceLevel = 0;
    std::array<std::uint16_t, 4> partitionKeys{0xffff};
    double gbPerSecond = 0;
    std::array<char, 16> unreachableGpu{};

    static Hca& of(const ibv_context* context) { return *reinterpret_cast<Hca*>(context->device); }
};

/// RoCE v1 and v2 for a link-local address, then the same for an IPv4 address, as mlx5 lists them.
inline constexpr int roceGids = 4;
inline constexpr int routableGid = 3;

template <class Item, std::size_t capacity> struct Ring {
    std::array<Item, capacity> items;
    std::size_t first;
    std::size_t size;

    void push(const Item& item) { items.at((first + size++) % capacity) = item; }
    Item pop()
    {
        --size;
        return items.at(first++ % capacity);
    }
};

struct Region {
    pid_t owner; ///< as everywhere here, 0 marks a free entry
    int lid;
    std::uint64_t address;
    std::uint64_t length;
    unsigned access;
    bool onGpu;
    bool reachable;
};

struct Completions {
    pid_t owner;
    std::size_t capacity;
    Ring<ibv_wc, 4096> entries;
};

struct Receive {
    std::uint64_t id;
    ibv_sge buffer;
};

struct Pair {
    pid_t owner;
    int lid;
    int rail;
    std::uint16_t partitionKey;
    ibv_qp_cap capacity;
    ibv_qp_attr settings;
    std::uint32_t completions;
    std::uint64_t transfers;
    std::uint32_t sendsOutstanding;
    std::uint32_t unsignalled;
    Ring<Receive, 512> receives;
};

/// All processes share it through the file $LANEMAP_STANDIN_FABRIC. Keys and numbers are indices into it.
struct Fabric {
    std::atomic_flag busy;
    std::array<Region, 32> regions;
    std::array<Completions, 16> queues;
    std::array<Pair, 128> pairs;

    void lock();
    void unlock() { busy.clear(); }
};

Fabric& fabric();
/// Where a real adapter would crash its caller or lose data, this ends the process and says why.
void require(bool condition, const char* contract);

int postSend(ibv_qp* pair, ibv_send_wr* first, ibv_send_wr** refused);
int postReceive(ibv_qp* pair, ibv_recv_wr* first, ibv_recv_wr** refused);
int pollCompletions(ibv_cq* queue, int most, ibv_wc* completions);

} // namespace lanemap::standin
