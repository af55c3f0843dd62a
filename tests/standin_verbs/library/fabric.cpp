// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_verbs/library/fabric.h"

#include <cstdio>
#include <mutex>
#include <thread>

#include <chrono>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

namespace lanemap::standin {
namespace {

/// Enough to fill every buffer. Later messages are only checked, so that a test costs little.
constexpr std::uint64_t transfersMoved = 32;

/// Null unless the key covers the buffer, on this adapter, with these rights.
const Region* regionFor(const Pair& pair, const ibv_sge& buffer, unsigned access)
{
    const Region& region = fabric().regions.at(buffer.lkey);
    const bool covers = buffer.addr >= region.address && buffer.addr + buffer.length <= region.address + region.length;
    const bool ours = region.owner == pair.owner && region.lid == pair.lid;
    return ours && covers && (region.access & access) == access ? &region : nullptr;
}

bool leadsTo(const Pair& from, const Pair& to, const Hca& hca)
{
    const ibv_ah_attr& address = from.settings.ah_attr;
    // The top bit marks a full member, and two limited members cannot talk.
    const bool partitioned = ((from.partitionKey ^ to.partitionKey) & 0x7fff) != 0
        || ((from.partitionKey | to.partitionKey) & 0x8000) == 0;
    if (partitioned || address.sl != hca.serviceLevel || address.grh.traffic_class != hca.trafficClass)
        return false;
    const bool addressed = hca.ethernet ? address.grh.sgid_index == routableGid && address.grh.dgid.raw[15] == to.lid
                                        : address.dlid == to.lid;
    return addressed && from.rail == to.rail && to.owner != 0 && to.settings.qp_state == IBV_QPS_RTS
        && from.settings.sq_psn == to.settings.rq_psn && from.settings.path_mtu == to.settings.path_mtu;
}

void complete(const Pair& pair, const ibv_wc& completion)
{
    Completions& queue = fabric().queues.at(pair.completions);
    require(queue.entries.size < queue.capacity, "a completion queue must not overflow");
    queue.entries.push(completion);
}

void moveBytes(const Hca& hca, const ibv_sge& local, const Pair& peer, const ibv_sge& remote, bool reading)
{
    std::vector<char> damaged;
    iovec here{reinterpret_cast<void*>(local.addr), local.length};
    const iovec there{reinterpret_cast<void*>(remote.addr), local.length};
    if (hca.corrupts && !reading) {
        damaged.assign(static_cast<char*>(here.iov_base), static_cast<char*>(here.iov_base) + local.length);
        damaged.back() ^= 1;
        here.iov_base = damaged.data();
    }
    const ssize_t moved = (reading ? process_vm_readv : process_vm_writev)(peer.owner, &here, 1, &there, 1, 0);
    require(moved == local.length, "registered memory must stay mapped");
}

ibv_wc_status carryOut(const Hca& hca, Pair& pair, const ibv_send_wr& work, std::unique_lock<Fabric>& lock)
{
    Pair& peer = fabric().pairs.at(pair.settings.dest_qp_num);
    const bool reading = work.opcode == IBV_WR_RDMA_READ;
    const bool takesReceive = work.opcode == IBV_WR_SEND || work.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    // A real adapter retries in the background. This one does so in the caller's time.
    for (int retries = 0; takesReceive && leadsTo(pair, peer, hca) && peer.receives.size == 0; ++retries) {
        if (retries == 10'000)
            return IBV_WC_RNR_RETRY_EXC_ERR;
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::microseconds(500));
        lock.lock();
    }
    if (!leadsTo(pair, peer, hca))
        return IBV_WC_RETRY_EXC_ERR;
    const Receive receive = takesReceive ? peer.receives.pop() : Receive();
    if (work.num_sge > 0) {
        const ibv_sge& local = *work.sg_list;
        const Region* ours = regionFor(pair, local, reading ? IBV_ACCESS_LOCAL_WRITE : 0);
        if (!ours || !ours->reachable)
            return IBV_WC_LOC_PROT_ERR;
        if ((work.send_flags & IBV_SEND_INLINE) != 0)
            require(!ours->onGpu && local.length <= pair.capacity.max_inline_data, "inline data is small host memory");
        const bool sending = work.opcode == IBV_WR_SEND;
        const ibv_sge remote
            = sending ? receive.buffer : ibv_sge{work.wr.rdma.remote_addr, local.length, work.wr.rdma.rkey};
        const Region* theirs = regionFor(peer, remote,
                                         sending       ? IBV_ACCESS_LOCAL_WRITE
                                             : reading ? IBV_ACCESS_REMOTE_READ
                                                       : IBV_ACCESS_REMOTE_WRITE);
        if (!theirs || remote.length < local.length)
            return IBV_WC_REM_ACCESS_ERR;
        if (!theirs->reachable)
            return IBV_WC_REM_OP_ERR;
        if (pair.transfers++ < transfersMoved)
            moveBytes(hca, local, peer, remote, reading);
    }
    if (takesReceive)
        complete(peer, {.wr_id = receive.id, .opcode = IBV_WC_RECV});
    return IBV_WC_SUCCESS;
}

} // namespace

void Fabric::lock()
{
    while (busy.test_and_set())
        std::this_thread::yield();
}

Fabric& fabric()
{
    static auto* const shared = [] {
        // The peer's process writes into this one's buffers, as an adapter would.
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        const char* path = std::getenv("LANEMAP_STANDIN_FABRIC");
        const int file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
        require(ftruncate(file, sizeof(Fabric)) == 0, "LANEMAP_STANDIN_FABRIC names a file");
        void* memory = mmap(nullptr, sizeof(Fabric), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        return static_cast<Fabric*>(memory);
    }();
    return *shared;
}

void require(bool condition, const char* contract)
{
    if (condition)
        return;
    std::fprintf(stderr, "stand-in libibverbs: %s\n", contract);
    std::abort();
}

int postSend(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused)
{
    const Hca& hca = Hca::of(handle->context);
    std::unique_lock lock(fabric());
    Pair& pair = fabric().pairs.at(handle->qp_num);
    double bytes = 0;
    for (ibv_send_wr* work = first; work; work = work->next) {
        *refused = work;
        if (pair.settings.qp_state < IBV_QPS_RTS)
            return EINVAL;
        if (pair.sendsOutstanding == pair.capacity.max_send_wr)
            return ENOMEM;
        ++pair.sendsOutstanding;
        ++pair.unsignalled;
        const ibv_wc_status status
            = pair.settings.qp_state == IBV_QPS_ERR ? IBV_WC_WR_FLUSH_ERR : carryOut(hca, pair, *work, lock);
        if (status != IBV_WC_SUCCESS)
            pair.settings.qp_state = IBV_QPS_ERR;
        // byte_len means nothing for a send, so it carries how many places in the queue this completion frees.
        if (status != IBV_WC_SUCCESS || (work->send_flags & IBV_SEND_SIGNALED) != 0) {
            complete(pair,
                     {.wr_id = work->wr_id,
                      .status = status,
                      .vendor_err = status == IBV_WC_REM_OP_ERR ? 0x89U : 0U,
                      .byte_len = std::exchange(pair.unsignalled, 0),
                      .qp_num = handle->qp_num});
        }
        bytes += work->num_sge > 0 ? work->sg_list->length : 0;
    }
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(bytes / hca.gbPerSecond));
    return 0;
}

int postReceive(ibv_qp* handle, ibv_recv_wr* first, ibv_recv_wr** refused)
{
    const std::scoped_lock lock(fabric());
    Pair& pair = fabric().pairs.at(handle->qp_num);
    for (ibv_recv_wr* work = first; work; work = work->next) {
        *refused = work;
        if (pair.settings.qp_state == IBV_QPS_RESET)
            return EINVAL;
        if (pair.receives.size == pair.capacity.max_recv_wr)
            return ENOMEM;
        pair.receives.push({work->wr_id, work->num_sge > 0 ? *work->sg_list : ibv_sge()});
    }
    return 0;
}

int pollCompletions(ibv_cq* handle, int most, ibv_wc* completions)
{
    std::unique_lock lock(fabric());
    auto& entries = fabric().queues.at(handle->handle).entries;
    int count = 0;
    for (; count < most && entries.size > 0; ++count) {
        completions[count] = entries.pop();
        fabric().pairs.at(completions[count].qp_num).sendsOutstanding -= completions[count].byte_len;
    }
    lock.unlock();
    if (count == 0) // Tests share their CPUs.
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    return count;
}

} // namespace lanemap::standin
