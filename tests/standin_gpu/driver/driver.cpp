// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_gpu/driver/driver.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>

namespace lanemap::standin {
namespace {

thread_local Device* currentGpu = nullptr;

void addPcie(Wires& wires, const Card& card, const char* direction, bool throughUplink)
{
    wires[card.pci + direction] = card.pcieRate;
    if (throughUplink && card.pcieSwitch >= 0)
        wires["switch " + std::to_string(card.pcieSwitch) + direction] = card.uplinkRate;
}

} // namespace

const Region* Driver::regionOf(const std::byte* address, std::size_t size) const
{
    const auto after = regions.upper_bound(address);
    if (after == regions.begin())
        return nullptr;
    const Region& region = std::prev(after)->second;
    if (address >= region.start + region.size)
        return nullptr;
    require(address + size <= region.start + region.size);
    return &region;
}

Device& Driver::deviceAt(int ordinal)
{
    require(ordinal >= 0 && ordinal < std::ssize(devices), CUDA_ERROR_INVALID_DEVICE);
    return devices[static_cast<std::size_t>(ordinal)];
}

Stream& Driver::streamOf(CUstream handle, const Device& device)
{
    const auto found = std::ranges::find_if(clock.streams, [&](const Stream& stream) {
        return static_cast<const void*>(&stream) == handle && stream.device == &device;
    });
    require(found != clock.streams.end(), CUDA_ERROR_INVALID_HANDLE);
    return *found;
}

void Driver::drainAll()
{
    for (const Stream& stream : clock.streams)
        clock.drain(stream);
}

void Driver::free(const Region& region)
{
    drainAll();
    if (Device* gpu = region.gpu()) {
        gpu->memoryInUse -= region.size;
        munmap(region.start, region.size);
        close(region.descriptor);
    } else if (msync(region.start, region.size, MS_ASYNC) != 0) {
        breach("host memory was unmapped while it was pinned");
    }
    regions.erase(regions.find(region.start));
}

bool Driver::canReach(const Device& from, const Device& to) const
{
    return &from != &to && hardware.peerAccess;
}

Wires Driver::wiresBetween(const Device* from, const Device* to, bool direct) const
{
    if (from && from == to)
        return {{from->card.pci + " memory", from->card.memoryRate}};
    const bool peers = from && to && direct;
    if (peers && from->card.peerRate.contains(to->card.pci))
        return {{from->card.pci + " to " + to->card.pci, from->card.peerRate.at(to->card.pci)}};
    if (peers && from->card.fabricRate > 0 && to->card.fabricRate > 0)
        return {{from->card.pci + " to fabric", from->card.fabricRate},
                {"fabric to " + to->card.pci, to->card.fabricRate},
                {"fabric", hardware.fabricLimit}};
    const bool oneSwitch = peers && from->card.pcieSwitch == to->card.pcieSwitch;
    Wires wires;
    if (from)
        addPcie(wires, from->card, " up", !oneSwitch);
    if (to)
        addPcie(wires, to->card, " down", !oneSwitch);
    return wires;
}

void require(bool condition, CUresult otherwise)
{
    if (!condition)
        throw Failure{otherwise};
}

void breach(const char* contract)
{
    std::fprintf(stderr, "stand-in driver: %s\n", contract);
    std::abort();
}

void sufferFault(const Faults& faults, std::string_view action)
{
    const auto fault = faults.find(action);
    if (fault == faults.end())
        return;
    if (fault->second == "crash") {
        const rlimit noCore{};
        setrlimit(RLIMIT_CORE, &noCore);
        std::signal(SIGSEGV, SIG_DFL);
        std::raise(SIGSEGV);
    }
    while (fault->second == "hang")
        pause();
    throw Failure{static_cast<CUresult>(std::stoi(fault->second))};
}

CUresult onDriver(std::string_view action, const std::function<void(Driver&)>& call)
{
    static std::mutex mutex;
    static Driver& driver = *new Driver; // outlives the callers' own statics
    static bool shutOut = false;
    const std::scoped_lock lock(mutex);
    try {
        require(!shutOut, CUDA_ERROR_CONTAINED);
        require(action == "init" || !driver.devices.empty(), CUDA_ERROR_NOT_INITIALIZED);
        sufferFault(driver.hardware.faults, action);
        call(driver);
        return CUDA_SUCCESS;
    } catch (const Failure& failure) {
        // After this one, CUDA serves only a new process.
        shutOut = failure.result == CUDA_ERROR_CONTAINED;
        return failure.result;
    }
}

CUresult onCurrentGpu(std::string_view action, const std::function<void(Driver&, Device&)>& call)
{
    return onDriver(action, [&](Driver& driver) {
        require(currentGpu != nullptr, CUDA_ERROR_INVALID_CONTEXT);
        require(currentGpu->references > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED);
        require(currentGpu->stickyError == CUDA_SUCCESS, currentGpu->stickyError);
        sufferFault(currentGpu->card.faults, action);
        call(driver, *currentGpu);
    });
}

void setCurrentGpu(Device* device)
{
    currentGpu = device;
}

void forEachSample(std::size_t size, const std::function<void(std::size_t, std::size_t)>& visit)
{
    constexpr std::size_t window = 256;
    constexpr std::size_t stride = std::size_t{32} << 20U;
    const std::size_t last = size > window ? (size - window) / 4 * 4 : 0;
    for (std::size_t offset = 0; offset < last; offset += stride)
        visit(offset, std::min(window, last - offset));
    visit(last, size - last);
}

void copySample(std::byte* to, const std::byte* from, std::size_t size)
{
    forEachSample(size,
                  [&](std::size_t offset, std::size_t length) { std::memcpy(to + offset, from + offset, length); });
}

void deliverTo(const Device* receiver, std::byte* data, std::size_t size)
{
    if (receiver && receiver->card.corrupts)
        data[size - 1] ^= std::byte{0x10};
}

} // namespace lanemap::standin
