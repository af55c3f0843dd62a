// SPDX-License-Identifier: GPL-3.0-or-later
// NCCL and RCCL, for ranks of one process, on 32-bit words. The data goes round a ring.
#include "standin_gpu/driver/driver.h"

#include <nccl.h>

#include <algorithm>
#include <cstring>

using namespace lanemap::standin;

struct ncclComm {
    std::size_t rank;
    std::size_t ranks;
    int ordinal;
};

namespace {

enum class Collective { AllReduce, AllGather, ReduceScatter, Broadcast, Send, Receive };

struct Call {
    Collective kind;
    const std::byte* send;
    std::byte* receive;
    std::size_t size;
    std::size_t other; ///< the root or the peer
    const ncclComm* communicator;
    CUstream stream;
};

CUresult lastFailure = CUDA_SUCCESS;
thread_local bool inGroup = false;
thread_local std::vector<Call> groupedCalls;

ncclResult_t addCall(Collective kind, const void* send, void* receive, std::size_t count, bool supported, int other,
                     ncclComm_t communicator, cudaStream_t stream)
{
    if (!inGroup)
        breach("one thread drives several ranks outside a group, and would wait for ever");
    if (!supported)
        return ncclInvalidArgument;
    groupedCalls.push_back({kind, static_cast<const std::byte*>(send), static_cast<std::byte*>(receive), count * 4,
                            static_cast<std::size_t>(other), communicator, stream});
    return ncclSuccess;
}

/// The call with which this rank joins in.
const Call& partnerOf(const Call& call, std::size_t rank)
{
    const bool receiving = call.kind == Collective::Receive;
    const auto found = std::ranges::find_if(groupedCalls, [&](const Call& other) {
        return other.communicator->rank == rank && other.size == call.size
            && (receiving ? other.kind == Collective::Send && other.other == call.communicator->rank
                          : other.kind == call.kind);
    });
    if (found == groupedCalls.end())
        breach("a rank did not join the collective, so the others would wait for ever");
    return *found;
}

void addUp(const Call& call, std::size_t start)
{
    forEachSample(call.size, [&](std::size_t offset, std::size_t length) {
        auto* sums = reinterpret_cast<std::uint32_t*>(call.receive + offset);
        std::memset(sums, 0, length);
        for (std::size_t rank = 0; rank < call.communicator->ranks; ++rank) {
            const auto* terms = reinterpret_cast<const std::uint32_t*>(partnerOf(call, rank).send + start + offset);
            std::transform(sums, sums + length / 4, terms, sums, std::plus());
        }
    });
}

/// Writes what this rank receives, and returns how many bytes its link carried.
double receiveData(const Call& call)
{
    const std::size_t ranks = call.communicator->ranks;
    const auto size = static_cast<double>(call.size);
    const auto others = static_cast<double>(ranks - 1);
    switch (call.kind) {
    case Collective::AllReduce:
        addUp(call, 0);
        return 2 * size * others / static_cast<double>(ranks);
    case Collective::ReduceScatter:
        addUp(call, call.communicator->rank * call.size);
        return size * others;
    case Collective::AllGather:
        for (std::size_t rank = 0; rank < ranks; ++rank)
            copySample(call.receive + rank * call.size, partnerOf(call, rank).send, call.size);
        return size * others;
    default:
        copySample(call.receive, partnerOf(call, call.other).send, call.size);
        return call.other == call.communicator->rank ? 0 : size;
    }
}

void runCall(Driver& driver, const Call& call)
{
    const ncclComm& own = *call.communicator;
    Device& device = driver.deviceAt(own.ordinal);
    sufferFault(device.card.faults, "collective");
    const auto requireOwn = [&](const std::byte* buffer, bool everyPart) {
        const Region* region = driver.regionOf(buffer, call.size * (everyPart ? own.ranks : 1));
        require(!buffer || (region && region->gpu() == &device));
    };
    requireOwn(call.send, call.kind == Collective::ReduceScatter);
    requireOwn(call.receive, call.kind == Collective::AllGather);
    if (call.kind == Collective::Send)
        return;
    const double bytes = receiveData(call);
    deliverTo(&device, call.receive, call.size);
    const std::size_t sender = call.kind == Collective::Receive ? call.other : (own.rank + own.ranks - 1) % own.ranks;
    const Device& previous = driver.deviceAt(partnerOf(call, sender).communicator->ordinal);
    driver.clock.enqueue(driver.streamOf(call.stream, device),
                         {10e-6, bytes, driver.wiresBetween(&previous, &device, driver.canReach(previous, device))});
}

} // namespace

extern "C" {

const char* ncclGetErrorString(ncclResult_t result)
{
    return result == ncclInvalidArgument ? "invalid argument" : "unhandled system error";
}

const char* ncclGetLastError(ncclComm_t)
{
    if (lastFailure == CUDA_ERROR_ILLEGAL_STATE)
        return "Failed to bind NVLink SHARP (NVLS) Multicast memory: CUDA error 401";
    return lastFailure == CUDA_SUCCESS ? "" : "Error while creating shared memory segment";
}

ncclResult_t ncclCommInitAll(ncclComm_t* communicators, int count, const int* ordinals)
{
    const std::vector<int> ranks(ordinals, ordinals + count);
    const CUresult result = onDriver("connect", [&](Driver& driver) {
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            require(std::ranges::count(ranks, ranks[rank]) == 1);
            // The library opens peer access, and leaves it open.
            Device& device = driver.deviceAt(ranks[rank]);
            if (const Device& next = driver.deviceAt(ranks[(rank + 1) % ranks.size()]); driver.canReach(device, next))
                device.peers.insert(&next);
            communicators[rank] = new ncclComm{rank, ranks.size(), ranks[rank]};
        }
        driver.clock.spend(0.5);
    });
    lastFailure = result;
    return result == CUDA_SUCCESS ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator)
{
    delete communicator;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart()
{
    inGroup = true;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd()
{
    // Rotated, so that the ranks do not all receive from the same one at once.
    std::ranges::stable_sort(groupedCalls, {}, [](const Call& call) {
        return (call.other + call.communicator->ranks - call.communicator->rank) % call.communicator->ranks;
    });
    const CUresult result = onDriver("collective", [](Driver& driver) {
        driver.drainAll();
        for (const Call& call : groupedCalls)
            runCall(driver, call);
    });
    groupedCalls.clear();
    inGroup = false;
    return result == CUDA_SUCCESS ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclAllReduce(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream)
{
    return addCall(Collective::AllReduce, send, receive, count, type == ncclUint32 && operation == ncclSum, 0,
                   communicator, stream);
}

ncclResult_t ncclReduceScatter(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream)
{
    return addCall(Collective::ReduceScatter, send, receive, count, type == ncclUint32 && operation == ncclSum, 0,
                   communicator, stream);
}

ncclResult_t ncclAllGather(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream)
{
    return addCall(Collective::AllGather, send, receive, count, type == ncclUint32, 0, communicator, stream);
}

ncclResult_t ncclBroadcast(const void* send, void* receive, std::size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t stream)
{
    return addCall(Collective::Broadcast, send, receive, count, type == ncclUint32, root, communicator, stream);
}

ncclResult_t ncclSend(const void* send, std::size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream)
{
    return addCall(Collective::Send, send, nullptr, count, type == ncclUint32, peer, communicator, stream);
}

ncclResult_t ncclRecv(void* receive, std::size_t count, ncclDataType_t type, int peer, ncclComm_t communicator,
                      cudaStream_t stream)
{
    return addCall(Collective::Receive, nullptr, receive, count, type == ncclUint32, peer, communicator, stream);
}

} // extern "C"
