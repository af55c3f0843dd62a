// SPDX-License-Identifier: GPL-3.0-or-later
// A stand-in for libnvidia-ml.so.1 that keeps to the contracts in nvml.h. Its settings in the machine's description:
//
//   "nvml": {"faults": {"nvmlInit_v2": "crash" | "hang" | an nvmlReturn_t}, "fabric": "completed" | "in-progress",
//            "other_pid_namespace": true, "nvlink_mode": 3, "clique": 7, "rack": "1820001", "tray": 6, "slot": 7}
//   a GPU's "nvml": {"faults": {...}, "denied": true, "replays": 3, "nvlink_crc": 2, "c2c_links": 10, "c2c_down": 6,
//                    "fabric", "fabric_status", "fabric_health", "nvlink_5": true, "nvlink_mode", "throttle_reasons",
//                    "fields": {"230": 1}, "growing": [221], "services": [pids], "mps_clients": [pids], "display":
//                    true, "traffic": {...}}
//   its "traffic": {"pcie": [sent, received], "nvlink": [...], "c2c": [...]} in GB/s, of each NVLink, and
//                  {"counters": any of ["pcie", "nvlink", "gpm"], "reset_at": seconds on the steady clock}
//
// The description is read again whenever its file changes, so that a test can move counters.
#include "standin_nvml/standin_machine.h"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <span>
#include <thread>

namespace {

using lanemap::standin::Gpu;
using lanemap::standin::NvLinks;
using nlohmann::json;

std::recursive_mutex mutex;
lanemap::standin::Machine machine;
std::pair<std::filesystem::file_time_type, std::uintmax_t> loadedVersion;
bool initialised = false;
char handles[256];

template <class Value> Value setting(const json& owner, const std::string& path, Value fallback)
{
    return owner.value(json::json_pointer("/nvml/" + path), fallback);
}

nvmlReturn_t plantedFault(const json& owner, const std::string& function)
{
    const json fault = setting(owner, "faults/" + function, json(0));
    if (fault == "crash")
        std::raise(SIGSEGV);
    if (fault == "hang") {
        for (;;)
            pause();
    }
    return static_cast<nvmlReturn_t>(fault.get<int>());
}

void reload()
{
    const char* path = std::getenv(lanemap::standin::machineVariable);
    const auto version
        = path ? std::pair(std::filesystem::last_write_time(path), std::filesystem::file_size(path)) : loadedVersion;
    if (!path || version != std::exchange(loadedVersion, version))
        machine = lanemap::standin::loadMachine();
}

template <class Action> nvmlReturn_t onSystem(const char* function, const void* result, Action action)
{
    const std::scoped_lock lock(mutex);
    if (!initialised)
        return NVML_ERROR_UNINITIALIZED;
    if (!result)
        return NVML_ERROR_INVALID_ARGUMENT;
    reload();
    if (const nvmlReturn_t fault = plantedFault(machine.json, function))
        return fault;
    return action();
}

template <class Action> nvmlReturn_t onGpu(const char* function, nvmlDevice_t device, const void* result, Action action)
{
    return onSystem(function, result, [&] {
        const auto index = static_cast<std::size_t>(reinterpret_cast<char*>(device) - handles);
        if (index >= machine.gpus.size())
            return NVML_ERROR_INVALID_ARGUMENT;
        const Gpu& gpu = machine.gpus[index];
        const nvmlReturn_t fault = gpu.lost ? NVML_ERROR_GPU_IS_LOST : plantedFault(gpu.json, function);
        return fault ? fault : action(gpu);
    });
}

template <class Result, class Value> nvmlReturn_t give(Result* result, Value value)
{
    *result = static_cast<Result>(value);
    return NVML_SUCCESS;
}

nvmlReturn_t giveText(char* buffer, unsigned length, const std::string& text)
{
    if (length <= text.size())
        return NVML_ERROR_INSUFFICIENT_SIZE;
    std::memcpy(buffer, text.c_str(), text.size() + 1);
    return NVML_SUCCESS;
}

/// With NVML's eight-digit domain and upper-case hex.
nvmlReturn_t givePci(nvmlPciInfo_t* pci, const std::string& address, const std::string& deviceId)
{
    *pci = {};
    std::sscanf(address == "hidden" ? "ffffffff:ff:ff" : address.c_str(), "%x:%x:%x", &pci->domain, &pci->bus,
                &pci->device);
    std::snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    pci->pciDeviceId = static_cast<unsigned>(std::stoul(deviceId + "10de", nullptr, 16));
    return NVML_SUCCESS;
}

std::vector<NvLinks> lanesOf(const Gpu& gpu)
{
    std::vector<NvLinks> lanes;
    for (const NvLinks& links : gpu.nvlinks)
        lanes.insert(lanes.end(), links.count, links);
    return lanes;
}

template <class Action>
nvmlReturn_t onLane(const char* function, nvmlDevice_t device, unsigned link, const void* result, Action action)
{
    return onGpu(function, device, result, [&](const Gpu& gpu) {
        const auto lanes = lanesOf(gpu);
        if (lanes.empty())
            return NVML_ERROR_NOT_SUPPORTED;
        return link < lanes.size() ? action(gpu, lanes[link]) : NVML_ERROR_INVALID_ARGUMENT;
    });
}

bool leadsToSwitch(const NvLinks& lane)
{
    return lane.to == "hidden" || std::ranges::count(machine.nvswitches, lane.to) > 0;
}

std::optional<unsigned> fieldOf(const Gpu& gpu, unsigned field, unsigned scope)
{
    const auto lanes = lanesOf(gpu);
    [[maybe_unused]] const unsigned c2cLinks = setting(gpu.json, "c2c_links", 0U);
#ifndef OLD_DRIVER
    static unsigned growth = 0;
    const bool blackwell = setting(gpu.json, "nvlink_5", false);
    if (std::ranges::count(setting(gpu.json, "growing", std::vector<unsigned>()), field) > 0)
        return scope == 0 ? ++growth : 0;
    if (const json stated = setting(gpu.json, "fields/" + std::to_string(field), json()); !stated.is_null())
        return stated.get<unsigned>();
    if (field >= NVML_FI_DEV_NVLINK_COUNT_XMIT_PACKETS && field <= NVML_FI_DEV_NVLINK_COUNT_SYMBOL_BER)
        return blackwell ? std::optional(0U) : std::nullopt;
    if (field >= NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY && field <= NVML_FI_DEV_NVLINK_ERROR_DL_CRC && blackwell)
        return std::nullopt;
#endif
    switch (field) {
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
        return lanes.size();
    case NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT:
        return std::ranges::count_if(lanes, leadsToSwitch);
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON:
        return lanes.empty() ? std::nullopt : std::optional(setting(gpu.json, "nvlink_5", false) ? 53125U : 25000U);
#ifndef OLD_DRIVER
    case NVML_FI_DEV_C2C_LINK_COUNT:
        return c2cLinks;
    case NVML_FI_DEV_C2C_LINK_GET_STATUS:
        return scope < c2cLinks ? std::optional<unsigned>(scope >= setting(gpu.json, "c2c_down", 0U)) : std::nullopt;
    case NVML_FI_DEV_C2C_LINK_GET_MAX_BW:
        return scope < c2cLinks && scope >= setting(gpu.json, "c2c_down", 0U) ? std::optional(44712U) : std::nullopt;
    case NVML_FI_DEV_C2C_LINK_ERROR_INTR:
    case NVML_FI_DEV_C2C_LINK_ERROR_REPLAY:
    case NVML_FI_DEV_C2C_LINK_ERROR_REPLAY_B2B:
        return scope < c2cLinks ? std::optional(0U) : std::nullopt;
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION:
        return NVML_GPU_RECOVERY_ACTION_NONE;
    case NVML_FI_DEV_NVLINK_GET_STATE:
        if (scope >= lanes.size())
            return std::nullopt;
        return lanes[scope].state == "asleep" ? 2 : lanes[scope].state == "active";
    case NVML_FI_DEV_NVLINK_ERROR_DL_CRC:
        return setting(gpu.json, "nvlink_crc", 0U);
    case NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY:
    case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY:
        return 0;
#endif
    default:
        return std::nullopt;
    }
}

/// The job's steady rate on a channel, in bytes a second.
double flowOf(const Gpu& gpu, const std::string& channel, bool sent)
{
    return setting(gpu.json, "traffic/" + channel + (sent ? "/0" : "/1"), 0.0) * 1e9;
}

bool hasCounters(const Gpu& gpu, const char* kind)
{
    return std::ranges::count(setting(gpu.json, "traffic/counters", std::vector<std::string>()), kind) > 0;
}

double countingSeconds(const Gpu& gpu)
{
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    return now.count() - setting(gpu.json, "traffic/reset_at", 0.0);
}

/// These have 32 bits.
bool isPcieByteCount(unsigned field)
{
    return field == NVML_FI_DEV_PCIE_COUNT_TX_BYTES || field == NVML_FI_DEV_PCIE_COUNT_RX_BYTES;
}

std::optional<std::uint64_t> trafficFieldOf(const Gpu& gpu, unsigned field, unsigned scope)
{
    const auto bytes = [&](const char* channel, bool sent) {
        return static_cast<std::uint64_t>(flowOf(gpu, channel, sent) * countingSeconds(gpu));
    };
    const auto isLaneField = [&](unsigned sent, unsigned received) {
        return (field == sent || field == received) && hasCounters(gpu, "nvlink") && scope < lanesOf(gpu).size();
    };
    if (isPcieByteCount(field) && hasCounters(gpu, "pcie"))
        return bytes("pcie", field == NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
    if (isLaneField(NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES, NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES)
        && setting(gpu.json, "nvlink_5", false))
        return bytes("nvlink", field == NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES);
    if (isLaneField(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX)
        && !setting(gpu.json, "nvlink_5", false))
        return bytes("nvlink", field == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX) / 1024;
    return std::nullopt;
}

/// In bytes a second. Links that the GPU lacks read as idle.
[[maybe_unused]] std::optional<double> gpmFlowOf(const Gpu& gpu, unsigned metric)
{
    if (metric == NVML_GPM_METRIC_PCIE_TX_PER_SEC || metric == NVML_GPM_METRIC_PCIE_RX_PER_SEC)
        return flowOf(gpu, "pcie", metric == NVML_GPM_METRIC_PCIE_TX_PER_SEC);
    if (metric == NVML_GPM_METRIC_C2C_DATA_TX_PER_SEC || metric == NVML_GPM_METRIC_C2C_DATA_RX_PER_SEC)
        return flowOf(gpu, "c2c", metric == NVML_GPM_METRIC_C2C_DATA_TX_PER_SEC);
    if (metric < NVML_GPM_METRIC_NVLINK_L0_RX_PER_SEC || metric > NVML_GPM_METRIC_NVLINK_L17_TX_PER_SEC)
        return std::nullopt;
    const unsigned place = metric - NVML_GPM_METRIC_NVLINK_L0_RX_PER_SEC;
    return place / 2 < lanesOf(gpu).size() ? flowOf(gpu, "nvlink", place % 2 == 1) : 0;
}

std::vector<unsigned> pidsOf(const Gpu& gpu, const char* kind)
{
    return setting(gpu.json, kind, std::vector<unsigned>());
}

std::vector<unsigned> contextHolders(const Gpu& gpu)
{
    std::vector<unsigned> pids = pidsOf(gpu, "services");
    pids.insert(pids.end(), gpu.processes.begin(), gpu.processes.end());
    return pids;
}

[[maybe_unused]] std::vector<unsigned> mpsClients(const Gpu& gpu)
{
    return pidsOf(gpu, "mps_clients");
}

/// Without the driver's own reserve, which the older call counts as used.
unsigned long long usedMemory(const Gpu& gpu)
{
    return (contextHolders(gpu).size() * 520ULL + (setting(gpu.json, "display", false) ? 300 : 1)) << 20U;
}
constexpr unsigned long long reservedMemory = 480ULL << 20U;

template <class Record>
nvmlReturn_t giveProcesses(const char* function, nvmlDevice_t device, unsigned* count, Record* records,
                           std::vector<unsigned> (*list)(const Gpu&) = contextHolders)
{
    return onGpu(function, device, count, [&](const Gpu& gpu) {
        // The driver leaves out those of other PID namespaces.
        const auto pids = setting(machine.json, "other_pid_namespace", false) ? std::vector<unsigned>() : list(gpu);
        if (std::exchange(*count, pids.size()) < pids.size())
            return NVML_ERROR_INSUFFICIENT_SIZE;
        for (const unsigned pid : pids)
            *records++ = {.pid = pid};
        return NVML_SUCCESS;
    });
}

template <class Record> nvmlReturn_t giveFabric(const Gpu& gpu, Record* fabric)
{
    const std::string state = setting(gpu.json, "fabric", setting(machine.json, "fabric", std::string()));
    fabric->state = state.empty() ? NVML_GPU_FABRIC_STATE_NOT_SUPPORTED
        : state == "completed"    ? NVML_GPU_FABRIC_STATE_COMPLETED
                                  : NVML_GPU_FABRIC_STATE_IN_PROGRESS;
    fabric->cliqueId = setting(gpu.json, "clique", setting(machine.json, "clique", 0U));
    std::ranges::fill(fabric->clusterUuid, fabric->cliqueId == 0 ? 0 : 0xab);
    return give(&fabric->status, setting(gpu.json, "fabric_status", 0));
}

} // namespace

struct nvmlGpmSample_st {
    nvmlDevice_t device = nullptr;
    long refreshes = 0; ///< the driver's figures move ten times a second
};

#define GPU_VALUE(function, Result, value) \
    nvmlReturn_t function(nvmlDevice_t device, Result* result) \
    { \
        return onGpu(__func__, device, result, [&]([[maybe_unused]] const Gpu& gpu) { return give(result, value); }); \
    }
#define GPU_TEXT(function, text) \
    nvmlReturn_t function(nvmlDevice_t device, char* buffer, unsigned length) \
    { \
        return onGpu(__func__, device, buffer, \
                     [&]([[maybe_unused]] const Gpu& gpu) { return giveText(buffer, length, text); }); \
    }

extern "C" {

const char* nvmlErrorString(nvmlReturn_t result)
{
    switch (result) {
    case NVML_ERROR_DRIVER_NOT_LOADED:
        return "Driver Not Loaded";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        return "Driver/library version mismatch";
    case NVML_ERROR_GPU_IS_LOST:
        return "GPU is lost";
    case NVML_ERROR_INSUFFICIENT_RESOURCES:
        return "Insufficient Resources";
    default:
        return "Unknown Error";
    }
}

nvmlReturn_t nvmlInit_v2()
{
    const std::scoped_lock lock(mutex);
    reload();
    const nvmlReturn_t fault = machine.json.value("gpus", json()).empty() ? NVML_ERROR_DRIVER_NOT_LOADED
                                                                          : plantedFault(machine.json, __func__);
    initialised = fault == NVML_SUCCESS;
    return fault;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length)
{
    return onSystem(__func__, version, [&] { return giveText(version, length, "0.0-standin"); });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version)
{
    return onSystem(__func__, version, [&] { return give(version, 12080); });
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count)
{
    return onSystem(__func__, count, [&] { return give(count, machine.gpus.size()); });
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device)
{
    auto* const handle = reinterpret_cast<nvmlDevice_t>(handles + index);
    return onGpu(__func__, handle, device, [&](const Gpu& gpu) {
        return setting(gpu.json, "denied", false) ? NVML_ERROR_NO_PERMISSION : give(device, handle);
    });
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci)
{
    return onGpu(__func__, device, pci, [&](const Gpu& gpu) { return givePci(pci, gpu.pci, gpu.deviceId); });
}

GPU_TEXT(nvmlDeviceGetName, gpu.name)
GPU_TEXT(nvmlDeviceGetUUID, gpu.uuid)
GPU_TEXT(nvmlDeviceGetSerial, "16500000" + gpu.pci.substr(5, 2))
GPU_TEXT(nvmlDeviceGetVbiosVersion, "92.00.36.00.01")
GPU_VALUE(nvmlDeviceGetMemoryInfo, nvmlMemory_t,
          (nvmlMemory_t{.total = gpu.memoryMib << 20U, .used = usedMemory(gpu) + reservedMemory}))
GPU_VALUE(nvmlDeviceGetBAR1MemoryInfo, nvmlBAR1Memory_t, nvmlBAR1Memory_t{.bar1Total = 1ULL << 37U})
GPU_VALUE(nvmlDeviceGetUtilizationRates, nvmlUtilization_t,
          nvmlUtilization_t{.gpu = setting(gpu.json, "utilisation", gpu.processes.empty() ? 0U : 97U)})
GPU_VALUE(nvmlDeviceGetDisplayActive, nvmlEnableState_t, setting(gpu.json, "display", false))
GPU_VALUE(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, setting(gpu.json, "throttle_reasons", 1U))
GPU_VALUE(nvmlDeviceGetEnforcedPowerLimit, unsigned, setting(gpu.json, "power_limit_mw", 400000U))
GPU_VALUE(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, 400000U)
GPU_VALUE(nvmlDeviceGetMinorNumber, unsigned, &gpu - machine.gpus.data())
GPU_VALUE(nvmlDeviceGetPerformanceState, nvmlPstates_t, NVML_PSTATE_0)
GPU_VALUE(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, gpu.generation)
GPU_VALUE(nvmlDeviceGetCurrPcieLinkWidth, unsigned, gpu.width)
GPU_VALUE(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, gpu.maxGeneration)
GPU_VALUE(nvmlDeviceGetMaxPcieLinkWidth, unsigned, gpu.maxWidth)
GPU_VALUE(nvmlDeviceGetPcieReplayCounter, unsigned, setting(gpu.json, "replays", 0U))
GPU_VALUE(nvmlDeviceGetComputeMode, nvmlComputeMode_t,
          gpu.computeMode == "exclusive"        ? NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
              : gpu.computeMode == "prohibited" ? NVML_COMPUTEMODE_PROHIBITED
                                                : NVML_COMPUTEMODE_DEFAULT)

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending)
{
    return onGpu(__func__, device, pending, [&](const Gpu& gpu) { return give(current, *pending = gpu.mig); });
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* records)
{
    return giveProcesses(__func__, device, count, records);
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t first, nvmlDevice_t, nvmlGpuP2PCapsIndex_t, nvmlGpuP2PStatus_t* status)
{
    return onGpu(__func__, first, status, [&](const Gpu&) {
        return give(status, machine.peerAccess ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_GPU_NOT_SUPPORTED);
    });
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values)
{
    return onGpu(__func__, device, values, [&](const Gpu& gpu) {
        for (nvmlFieldValue_t& value : std::span(values, static_cast<std::size_t>(count))) {
            const auto figure = fieldOf(gpu, value.fieldId, value.scopeId);
            // Rubbish shows up a caller that ignores an entry's own result or type.
            value.value.ullVal = 0x5a5a5a5a5a5a5a5a;
            value.valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
            value.nvmlReturn = figure ? give(&value.value.uiVal, *figure) : NVML_ERROR_NOT_SUPPORTED;
            if (const auto count = trafficFieldOf(gpu, value.fieldId, value.scopeId)) {
                const bool wide = !isPcieByteCount(value.fieldId);
                value.valueType = wide ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
                value.nvmlReturn = wide ? give(&value.value.ullVal, *count) : give(&value.value.uiVal, *count);
            }
        }
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned* value)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return onGpu(__func__, device, value, [&](const Gpu& gpu) {
        return give(value, flowOf(gpu, "pcie", counter == NVML_PCIE_UTIL_TX_BYTES) / 1024);
    });
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* state)
{
    return onLane(__func__, device, link, state,
                  [&](const Gpu&, const NvLinks& lane) { return give(state, lane.state == "active"); });
}

nvmlReturn_t nvmlDeviceGetNvLinkVersion(nvmlDevice_t device, unsigned link, unsigned* version)
{
    // The enumeration's 5 is NVLink 3.1, its 6 is 4.0 and its 7 is 5.0.
    return onLane(__func__, device, link, version, [&](const Gpu& gpu, const NvLinks&) {
        return give(version, setting(gpu.json, "nvlink_5", false) ? 7 : gpu.maxGeneration >= 5 ? 6 : 5);
    });
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* pci)
{
    return onLane(__func__, device, link, pci, [&](const Gpu&, const NvLinks& lane) {
        return lane.state == "inactive" || lane.to == "cpu" ? NVML_ERROR_NOT_SUPPORTED : givePci(pci, lane.to, "0");
    });
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t counter,
                                             unsigned long long* value)
{
    return onLane(__func__, device, link, value, [&](const Gpu& gpu, const NvLinks&) {
        if (setting(gpu.json, "nvlink_5", false))
            return NVML_ERROR_NOT_SUPPORTED;
        return give(value, counter == NVML_NVLINK_ERROR_DL_CRC_FLIT ? setting(gpu.json, "nvlink_crc", 0U) : 0U);
    });
}

#ifndef OLD_DRIVER
GPU_VALUE(nvmlDeviceGetGpuMaxPcieLinkGeneration, unsigned, gpu.maxGeneration)
GPU_VALUE(nvmlDeviceGetModuleId, unsigned, &gpu - machine.gpus.data() + 1)

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* records)
{
    return giveProcesses(__func__, device, count, records);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t* type)
{
    return onLane(__func__, device, link, type, [&](const Gpu&, const NvLinks& lane) {
        if (lane.to == "cpu")
            return give(type, NVML_NVLINK_DEVICE_TYPE_IBMNPU);
        return give(type, leadsToSwitch(lane) ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU);
    });
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_t* records)
{
    return giveProcesses(__func__, device, count, records, mpsClients);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory)
{
    return onGpu(__func__, device, memory, [&](const Gpu& gpu) {
        if (memory->version != nvmlMemory_v2)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        return give(
            memory,
            nvmlMemory_v2_t{.total = gpu.memoryMib << 20U, .reserved = reservedMemory, .used = usedMemory(gpu)});
    });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t* fabric)
{
    return onGpu(__func__, device, fabric, [&](const Gpu& gpu) { return giveFabric(gpu, fabric); });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* fabric)
{
    return onGpu(__func__, device, fabric, [&](const Gpu& gpu) {
        if (fabric->version != nvmlGpuFabricInfo_v2)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        // In each pair of bits 2 means no, and in the last four 1 means that nothing is wrongly configured.
        fabric->healthMask = setting(gpu.json, "fabric_health", 0x1aaU);
        return giveFabric(gpu, fabric);
    });
}

nvmlReturn_t nvmlDeviceGetPlatformInfo(nvmlDevice_t device, nvmlPlatformInfo_t* platform)
{
    return onGpu(__func__, device, platform, [&](const Gpu& gpu) {
        if (platform->version != nvmlPlatformInfo_v2)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        if (!setting(gpu.json, "nvlink_5", false))
            return NVML_ERROR_NOT_SUPPORTED;
        std::string serial = setting(machine.json, "rack", std::string());
        serial.resize(sizeof platform->chassisSerialNumber);
        std::memcpy(platform->chassisSerialNumber, serial.data(), serial.size());
        platform->slotNumber = setting<unsigned char>(machine.json, "slot", 0);
        return give(&platform->trayIndex, setting<unsigned char>(machine.json, "tray", 0));
    });
}

nvmlReturn_t nvmlDeviceGetNvlinkBwMode(nvmlDevice_t device, nvmlNvlinkGetBwMode_t* mode)
{
    return onGpu(__func__, device, mode, [&](const Gpu& gpu) {
        if (mode->version != nvmlNvlinkGetBwMode_v1)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        return setting(gpu.json, "nvlink_5", false) ? give(&mode->bwMode, setting(gpu.json, "nvlink_mode", 0U))
                                                    : NVML_ERROR_NOT_SUPPORTED;
    });
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support)
{
    return onGpu(__func__, device, support, [&](const Gpu& gpu) {
        if (support->version != NVML_GPM_SUPPORT_VERSION)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        return give(&support->isSupportedDevice, hasCounters(gpu, "gpm"));
    });
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample)
{
    return onSystem(__func__, sample, [&] { return give(sample, new nvmlGpmSample_st); });
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
    delete sample;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    return onGpu(__func__, device, sample, [&](const Gpu& gpu) {
        return hasCounters(gpu, "gpm")
            ? give(sample, nvmlGpmSample_st{device, static_cast<long>(countingSeconds(gpu) * 10)})
            : NVML_ERROR_NOT_SUPPORTED;
    });
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request)
{
    return onGpu(__func__, request->sample2->device, request->sample1->device, [&](const Gpu& gpu) {
        if (request->version != NVML_GPM_METRICS_GET_VERSION)
            return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
        const bool refreshed = request->sample2->refreshes > request->sample1->refreshes;
        for (nvmlGpmMetric_t& metric : std::span(request->metrics, request->numMetrics)) {
            const auto flow = gpmFlowOf(gpu, metric.metricId);
            metric.nvmlReturn
                = flow ? give(&metric.value, refreshed ? *flow / (1U << 20U) : 0) : NVML_ERROR_NOT_SUPPORTED;
        }
        return NVML_SUCCESS;
    });
}

nvmlReturn_t nvmlSystemGetNvlinkBwMode(unsigned* mode)
{
    return onSystem(__func__, mode, [&] { return give(mode, setting(machine.json, "nvlink_mode", 0U)); });
}
#endif

} // extern "C"
