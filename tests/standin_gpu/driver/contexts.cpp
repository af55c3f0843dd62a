// SPDX-License-Identifier: GPL-3.0-or-later
// The calls for devices, contexts and memory.
#include "standin_gpu/driver/driver.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

// Old drivers have only the plain name.
#undef cuDevicePrimaryCtxRelease

using namespace lanemap::standin;

namespace {

// Start-up costs as measured on an H100, charged in full for every GPU.
constexpr double initSeconds = 0.185;
constexpr double contextSeconds = 0.112;
constexpr double pinSecondsPerByte = 0.027 / (64 << 20);
constexpr std::size_t mostPeersWithoutFabric = 8;

void spendOnStart(Driver& driver, double seconds)
{
    driver.clock.spend(seconds);
    driver.ledger.startSeconds += seconds;
}

Device& deviceOf(Driver& driver, CUcontext context)
{
    const auto found = std::ranges::find_if(driver.devices, [&](const Device& device) {
        return static_cast<const void*>(&device) == context && device.references > 0;
    });
    require(found != driver.devices.end(), CUDA_ERROR_INVALID_CONTEXT);
    return *found;
}

void destroyContext(Driver& driver, Device& device)
{
    for (const auto& [start, region] : std::map(driver.regions)) {
        if (region.owner == &device)
            driver.free(region);
    }
    driver.clock.streams.remove_if([&](const Stream& stream) { return stream.device == &device; });
    for (Device& other : driver.devices)
        other.peers.erase(&device);
    device = {device.card};
}

} // namespace

extern "C" {

CUresult cuGetErrorString(CUresult result, const char** text)
{
    *text = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
        : result == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                               : "stand-in error";
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    return onDriver("init", [&](Driver& driver) {
        require(flags == 0);
        require(!driver.hardware.cards.empty(), CUDA_ERROR_NO_DEVICE);
        while (driver.devices.size() < driver.hardware.cards.size()) {
            driver.devices.push_back({driver.hardware.cards[driver.devices.size()]});
            spendOnStart(driver, initSeconds);
        }
    });
}

CUresult cuDeviceGetCount(int* count)
{
    return onDriver({}, [&](Driver& driver) { *count = static_cast<int>(driver.devices.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal)
{
    return onDriver({}, [&](Driver& driver) {
        driver.deviceAt(ordinal);
        *device = ordinal;
    });
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device)
{
    return onDriver({}, [&](Driver& driver) {
        const std::string& address = driver.deviceAt(device).card.pci;
        require(length > std::ssize(address));
        *std::ranges::transform(address, text, toupper).out = '\0';
    });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device)
{
    return onDriver({}, [&](Driver& driver) {
        const Card& card = driver.deviceAt(device).card;
        const std::map<CUdevice_attribute, int> known{
            {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 108},
            {CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, card.dmaBuf},
            {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
             card.computeMode == "exclusive"        ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                 : card.computeMode == "prohibited" ? CU_COMPUTEMODE_PROHIBITED
                                                    : CU_COMPUTEMODE_DEFAULT}};
        require(known.contains(attribute));
        *value = known.at(attribute);
    });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice ordinal)
{
    return onDriver("start", [&](Driver& driver) {
        Device& device = driver.deviceAt(ordinal);
        sufferFault(device.card.faults, "start");
        require(device.card.computeMode != "prohibited", CUDA_ERROR_UNKNOWN);
        require(device.card.computeMode != "exclusive" || !device.card.busy, CUDA_ERROR_DEVICE_UNAVAILABLE);
        if (device.references++ == 0)
            spendOnStart(driver, contextSeconds);
        driver.ledger.gpusStarted |= 1ULL << device.card.position;
        *context = reinterpret_cast<CUcontext>(&device);
    });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal)
{
    return onDriver({}, [&](Driver& driver) {
        Device& device = driver.deviceAt(ordinal);
        require(device.references > 0, CUDA_ERROR_INVALID_CONTEXT);
        if (--device.references == 0)
            destroyContext(driver, device);
    });
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    return onDriver({}, [&](Driver& driver) { setCurrentGpu(context ? &deviceOf(driver, context) : nullptr); });
}

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer)
{
    return onDriver(
        {}, [&](Driver& driver) { *possible = driver.canReach(driver.deviceAt(device), driver.deviceAt(peer)); });
}

CUresult cuCtxEnablePeerAccess(CUcontext context, unsigned flags)
{
    return onCurrentGpu("peer", [&](Driver& driver, Device& device) {
        const Device& peer = deviceOf(driver, context);
        require(flags == 0);
        require(driver.canReach(device, peer), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        require(!device.peers.contains(&peer), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
        require(drivesAmd || device.card.fabricRate > 0 || device.peers.size() < mostPeersWithoutFabric,
                CUDA_ERROR_TOO_MANY_PEERS);
        device.peers.insert(&peer);
        driver.clock.spend(0.002);
    });
}

CUresult cuCtxDisablePeerAccess(CUcontext context)
{
    return onCurrentGpu({}, [&](Driver& driver, Device& device) {
        require(device.peers.erase(&deviceOf(driver, context)) > 0, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
        driver.clock.spend(0.001);
    });
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total)
{
    return onCurrentGpu({}, [&](Driver&, Device& device) {
        *total = device.card.memory;
        *free = *total - device.memoryInUse;
    });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size)
{
    return onCurrentGpu("allocate", [&](Driver& driver, Device& device) {
        require(size > 0);
        require(device.memoryInUse + size <= device.card.memory, CUDA_ERROR_OUT_OF_MEMORY);
        const int descriptor = memfd_create(("standin-gpu-" + device.card.pci).c_str(), MFD_CLOEXEC);
        require(ftruncate(descriptor, static_cast<off_t>(size)) == 0, CUDA_ERROR_OUT_OF_MEMORY);
        auto* start = static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0));
        driver.regions[start] = {start, size, &device, descriptor};
        device.memoryInUse += size;
        driver.ledger.mostGpuMemory = std::max(driver.ledger.mostGpuMemory, device.memoryInUse);
        driver.clock.spend(0.001);
        *address = reinterpret_cast<CUdeviceptr>(start);
    });
}

CUresult cuMemFree(CUdeviceptr address)
{
    return onCurrentGpu({}, [&](Driver& driver, Device&) {
        const auto found = driver.regions.find(reinterpret_cast<std::byte*>(address));
        require(found != driver.regions.end() && found->second.gpu());
        driver.free(found->second);
    });
}

CUresult cuMemHostRegister(void* address, std::size_t size, unsigned flags)
{
    return onCurrentGpu("pin", [&](Driver& driver, Device& device) {
        auto* start = static_cast<std::byte*>(address);
        require(size > 0 && (flags & CU_MEMHOSTREGISTER_DEVICEMAP) != 0);
        require(!driver.regionOf(start, 1), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        driver.regions[start] = {start, size, &device, -1, (flags & CU_MEMHOSTREGISTER_PORTABLE) != 0};
        driver.clock.spend(pinSecondsPerByte * static_cast<double>(size));
    });
}

CUresult cuMemHostUnregister(void* address)
{
    return onCurrentGpu({}, [&](Driver& driver, Device&) {
        const auto found = driver.regions.find(static_cast<std::byte*>(address));
        require(found != driver.regions.end() && !found->second.gpu(), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
        driver.free(found->second);
    });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* address, unsigned flags)
{
    return onCurrentGpu({}, [&](Driver& driver, Device& device) {
        const Region* region = driver.regionOf(static_cast<std::byte*>(address), 1);
        require(flags == 0 && region && !region->gpu() && (region->portable || region->owner == &device));
        *mapped = reinterpret_cast<CUdeviceptr>(address);
    });
}

CUresult cuPointerSetAttribute(const void*, CUpointer_attribute attribute, CUdeviceptr address)
{
    return onCurrentGpu({}, [&](Driver& driver, Device&) {
        require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
                && driver.regionOf(reinterpret_cast<std::byte*>(address), 1));
    });
}

} // extern "C"
