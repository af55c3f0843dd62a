// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

// The machine that the stand-in vendor libraries pretend to drive: a JSON file named by $LANEMAP_STANDIN_MACHINE.
// Keys are the members' names in snake_case, and all but a GPU's "pci" are optional. A library keeps settings of its
// own under its name, as "nvml" or "cuda", at the top or in a GPU, and reads them from `json`.
namespace lanemap::standin {

inline constexpr const char* machineVariable = "LANEMAP_STANDIN_MACHINE";

/// Parallel NVLinks.
struct NvLinks {
    std::string to; ///< the address of a GPU or NVSwitch, "hidden" for a switch that has none, or "cpu"
    unsigned count = 1;
    std::string state = "active"; ///< or "inactive", "asleep"
};

struct Gpu {
    std::string pci; ///< "0000:07:00.0"
    std::string name = "NVIDIA A100-SXM4-80GB";
    std::string deviceId = "20b2";
    std::string uuid;
    std::size_t memoryMib = 81920;
    unsigned generation = 4; ///< as the link runs now
    unsigned width = 16;
    unsigned maxGeneration = 4;
    unsigned maxWidth = 16;
    int numa = 0;
    int pcieSwitch = -1;             ///< an index into Machine::pcieSwitches, or -1 for a root port of its own
    std::vector<unsigned> processes; ///< others that use it
    std::string computeMode = "default";
    bool mig = false;
    bool lost = false;
    bool listed = true; ///< false: only sysfs shows it, as when a container lacks it or the driver cannot start it
    std::vector<NvLinks> nvlinks;
    nlohmann::json json;
};

/// The uplink of a switch that can do x16, at Gen4 or at the generation given.
struct PcieSwitch {
    unsigned generation = 4;
    unsigned width = 16;
};

struct Machine {
    std::vector<Gpu> gpus; ///< in NVML's order
    std::vector<PcieSwitch> pcieSwitches;
    std::vector<std::string> nvswitches; ///< addresses
    bool peerAccess = true;
    nlohmann::json json;
};

inline Gpu parseGpu(const nlohmann::json& json)
{
    Gpu gpu;
    const auto take = [&json]<class Value>(const char* key, Value& member) { member = json.value(key, member); };
    gpu.json = json;
    gpu.pci = json.at("pci");
    gpu.uuid = "GPU-00000000-0000-0000-0000-000000" + gpu.pci.substr(0, 4) + gpu.pci.substr(5, 2);
    take("name", gpu.name);
    take("device_id", gpu.deviceId);
    take("uuid", gpu.uuid);
    take("memory_mib", gpu.memoryMib);
    take("generation", gpu.generation);
    take("width", gpu.width);
    take("max_generation", gpu.maxGeneration);
    take("max_width", gpu.maxWidth);
    take("numa", gpu.numa);
    take("pcie_switch", gpu.pcieSwitch);
    take("processes", gpu.processes);
    take("compute_mode", gpu.computeMode);
    take("mig", gpu.mig);
    take("lost", gpu.lost);
    take("listed", gpu.listed);
    for (const auto& links : json.value("nvlinks", nlohmann::json::array()))
        gpu.nvlinks.push_back({links.value("to", ""), links.value("count", 1U), links.value("state", "active")});
    return gpu;
}

inline Machine parseMachine(const nlohmann::json& json)
{
    Machine machine;
    machine.json = json;
    for (const auto& gpu : json.value("gpus", nlohmann::json::array()))
        machine.gpus.push_back(parseGpu(gpu));
    for (const auto& uplink : json.value("pcie_switches", nlohmann::json::array()))
        machine.pcieSwitches.push_back({uplink.value("generation", 4U), uplink.value("width", 16U)});
    machine.nvswitches = json.value("nvswitches", machine.nvswitches);
    machine.peerAccess = json.value("peer_access", true);
    return machine;
}

/// With the GPUs that the libraries list. Has none where the variable is unset.
inline Machine loadMachine()
{
    const char* path = std::getenv(machineVariable);
    Machine machine = parseMachine(path ? nlohmann::json::parse(std::ifstream(path)) : nlohmann::json::object());
    std::erase_if(machine.gpus, [](const Gpu& gpu) { return !gpu.listed; });
    return machine;
}

} // namespace lanemap::standin
