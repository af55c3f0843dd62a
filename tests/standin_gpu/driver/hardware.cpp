// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_gpu/driver/hardware.h"

#include "standin_nvml/standin_machine.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

namespace lanemap::standin {
namespace {

nlohmann::json runtimeOf(const nlohmann::json& owner)
{
    return owner.value("runtime", nlohmann::json::object());
}

Faults faultsOf(const nlohmann::json& owner)
{
    Faults faults;
    const auto listed = runtimeOf(owner).value("faults", nlohmann::json::object());
    for (const auto& [action, fault] : listed.items())
        faults[action] = fault.is_string() ? fault.get<std::string>() : fault.dump();
    return faults;
}

double pcieRateOf(unsigned generation, unsigned width)
{
    const double gen3Lane = 0.985e9;
    return gen3Lane * (1U << generation) / 8 * width * (generation >= 5 ? 0.875 : 0.82);
}

Card cardOf(const Machine& machine, const Gpu& gpu)
{
    const auto runtime = runtimeOf(gpu.json);
    Card card{.pci = gpu.pci,
              .position = gpu.json.value("position", 0U),
              .memory = runtime.value("free_mib", gpu.memoryMib) << 20U,
              .computeMode = gpu.computeMode,
              .busy = !gpu.processes.empty(),
              .dmaBuf = runtime.value("dma_buf", true),
              .corrupts = runtime.value("corrupts", false),
              .faults = faultsOf(gpu.json),
              .memoryRate = drivesAmd ? 680e9 : 880e9,
              .pcieRate = pcieRateOf(gpu.generation, gpu.width) * runtime.value("pcie_share", 1.0),
              .pcieSwitch = gpu.pcieSwitch};
    const auto c2c
        = [&](const std::string& key) { return gpu.json.value(nlohmann::json::json_pointer("/nvml/" + key), 0); };
    if (c2c("c2c_links") > 0)
        card.pcieRate = (c2c("c2c_links") - c2c("c2c_down")) * 37e9;
    if (card.busy)
        card.pcieRate /= 2;
    if (c2c("c2c_links") > 0) {
        card.pcieSwitch = -1;
    } else if (gpu.pcieSwitch >= 0) {
        const PcieSwitch& uplink = machine.pcieSwitches.at(static_cast<std::size_t>(gpu.pcieSwitch));
        const bool shared = std::ranges::any_of(machine.gpus, [&](const Gpu& other) {
            return other.pcieSwitch == gpu.pcieSwitch && !other.processes.empty();
        });
        card.uplinkRate = pcieRateOf(uplink.generation, uplink.width) / (shared ? 2 : 1);
    }
    for (const NvLinks& links : gpu.nvlinks) {
        const bool direct = std::ranges::count(machine.gpus, links.to, &Gpu::pci) > 0;
        const bool blackwell = gpu.json.value(nlohmann::json::json_pointer("/nvml/nvlink_5"), false);
        if (links.state == "active")
            (direct ? card.peerRate[links.to] : card.fabricRate) += links.count
                * (drivesAmd       ? 38e9
                       : blackwell ? 42e9
                                   : 23.3e9)
                * runtime.value("peer_share", 1.0);
    }
    return card;
}

/// As the runtimes do, stops at the first entry that names no GPU.
std::vector<Card> visibleOf(const std::vector<Card>& cards)
{
    const char* list = drivesAmd ? std::getenv("HIP_VISIBLE_DEVICES") : nullptr;
    if (!list)
        list = std::getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return cards;
    std::vector<Card> visible;
    std::istringstream entries(list);
    for (std::size_t ordinal = 0; entries >> ordinal && ordinal < cards.size(); entries.ignore())
        visible.push_back(cards[ordinal]);
    return visible;
}

} // namespace

Hardware loadHardware()
{
    Machine machine = loadMachine();
    if (drivesAmd) {
        machine.gpus.clear();
        for (const auto& gpu : machine.json.value("amd_gpus", nlohmann::json::array()))
            machine.gpus.push_back(parseGpu(gpu));
    }
    std::vector<Card> cards;
    for (const Gpu& gpu : machine.gpus) {
        if (!gpu.lost)
            cards.insert(cards.begin(), cardOf(machine, gpu));
    }
    return {visibleOf(cards), machine.peerAccess, runtimeOf(machine.json).value("fabric_gb_per_s", 1e5) * 1e9,
            faultsOf(machine.json)};
}

Ledger& openLedger()
{
    static Ledger unkept;
    const char* path = std::getenv(machineVariable);
    const int file = path ? open((std::string(path) + Ledger::suffix).c_str(), O_RDWR | O_CREAT, 0600) : -1;
    if (file < 0 || ftruncate(file, sizeof(Ledger)) != 0)
        return unkept;
    void* mapping = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return *static_cast<Ledger*>(mapping);
}

} // namespace lanemap::standin
