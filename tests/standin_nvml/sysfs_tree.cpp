// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_nvml/sysfs_tree.h"

#include "standin_nvml/standin_machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lanemap::standin {

void SysfsTree::write(const std::filesystem::path& file, const std::string& content) const
{
    create_directories((m_root / file).parent_path());
    std::ofstream(m_root / file, std::ios::binary) << content;
}

void SysfsTree::link(const std::filesystem::path& name, const std::filesystem::path& target) const
{
    create_directories((m_root / name).parent_path());
    create_directories(m_root / target);
    remove(m_root / name);
    // The kernel's links always end in the target's name.
    create_symlink(target.parent_path().lexically_relative(name.parent_path()) / target.filename(), m_root / name);
}

void SysfsTree::add(const SysfsFunction& function, const std::string& parent)
{
    const std::filesystem::path rootBus = "sys/devices/pci" + function.address.substr(0, 7);
    const auto& place = m_folders[function.address] = (parent.empty() ? rootBus : folder(parent)) / function.address;
    link("sys/bus/pci/devices/" + function.address, place);
    write(place / "class", fmt::format("0x{}00\n", function.pciClass));
    write(place / "vendor", fmt::format("0x{}\n", function.id.substr(0, 4)));
    write(place / "device", fmt::format("0x{}\n", function.id.substr(5)));
    write(place / "numa_node", fmt::format("{}\n", function.numa));
    if (!function.driver.empty())
        link(place / "driver", "sys/bus/pci/drivers/" + function.driver);
    if (function.generation == 0)
        return;
    constexpr std::array speeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
    write(place / "current_link_speed", fmt::format("{:.1f} GT/s PCIe\n", speeds.at(function.generation - 1)));
    write(place / "current_link_width", fmt::format("{}\n", function.width));
    write(place / "max_link_speed", fmt::format("{:.1f} GT/s PCIe\n", speeds.at(function.maxGeneration - 1)));
    write(place / "max_link_width", fmt::format("{}\n", function.maxWidth));
}

void SysfsTree::addVerbsDevice(const std::string& name, const std::string& address, const std::string& rate)
{
    const auto place = folder(address) / "infiniband" / name;
    link("sys/class/infiniband/" + name, place);
    link(place / "device", folder(address));
    write(place / "ports/1/state", "4: ACTIVE\n");
    write(place / "ports/1/phys_state", "5: LinkUp\n");
    write(place / "ports/1/link_layer", "InfiniBand\n");
    write(place / "ports/1/rate", rate + "\n");
}

nlohmann::json eightGpusOnNvSwitches()
{
    nlohmann::json machine;
    nlohmann::json nvlinks;
    for (int number = 0; number < 6; ++number) {
        const std::string address = fmt::format("0000:{:02x}:00.0", 0xc4 + number);
        machine["nvswitches"].push_back(address);
        nvlinks.push_back({{"to", address}, {"count", 2}});
    }
    for (int number = 0; number < 8; ++number) {
        const int bus = 0x13 + 0x10 * (number / 2) + number % 2;
        machine["gpus"].push_back(
            {{"pci", fmt::format("0000:{:02x}:00.0", bus)}, {"pcie_switch", number / 2}, {"nvlinks", nvlinks}});
        machine["pcie_switches"][static_cast<std::size_t>(number / 2)] = {{"width", 16}};
    }
    return machine;
}

std::map<std::string, std::string> writeMachine(const nlohmann::json& description, const std::filesystem::path& folder)
{
    const Machine machine = parseMachine(description);
    SysfsTree tree(folder);
    tree.write("machine.json", description.dump());
    int ports = 0;
    const auto addPort = [&](SysfsFunction port, const std::string& bus, const std::string& parent) {
        ++ports;
        port.address = fmt::format("{}:{:02x}.{}", bus, ports % 32, ports / 32);
        tree.add(port, parent);
        return port.address;
    };
    const auto addRootPort
        = [&](const SysfsFunction& port) { return addPort(port, fmt::format("0000:{:02x}", 0xf0 + port.numa), {}); };

    std::map<int, std::pair<std::string, std::string>> switches; // the upstream port and the internal bus
    for (const Gpu& gpu : machine.gpus) {
        SysfsFunction function{.generation = gpu.generation,
                               .width = gpu.width,
                               .maxGeneration = gpu.maxGeneration,
                               .maxWidth = gpu.maxWidth,
                               .numa = gpu.numa};
        if (gpu.pcieSwitch >= 0 && !switches.contains(gpu.pcieSwitch)) {
            const PcieSwitch& uplink = machine.pcieSwitches.at(static_cast<std::size_t>(gpu.pcieSwitch));
            const int bus = std::stoi(gpu.pci.substr(5, 2), nullptr, 16);
            const SysfsFunction upstream{.address = fmt::format("0000:{:02x}:00.0", bus - 2),
                                         .id = "1000:c010",
                                         .generation = uplink.generation,
                                         .width = uplink.width,
                                         .maxGeneration = std::max(uplink.generation, 4U),
                                         .numa = gpu.numa};
            tree.add(upstream, addRootPort(upstream));
            switches[gpu.pcieSwitch] = {upstream.address, fmt::format("0000:{:02x}", bus - 1)};
        }
        const std::string port = gpu.pcieSwitch < 0
            ? addRootPort(function)
            : addPort(function, switches[gpu.pcieSwitch].second, switches[gpu.pcieSwitch].first);
        function.address = gpu.pci;
        function.id = "10de:" + gpu.deviceId;
        function.pciClass = "0302";
        function.driver = "nvidia";
        tree.add(function, port);
        tree.write("proc/driver/nvidia/gpus/" + gpu.pci + "/information",
                   fmt::format("Model: \t\t {}\nBus Location: \t {}\nDevice Minor: \t {}\nGPU Excluded:\t No\n",
                               gpu.name, gpu.pci, &gpu - machine.gpus.data()));
    }
    for (const std::string& address : machine.nvswitches) {
        tree.add({.address = address,
                  .id = description.value("nvswitch_id", "10de:1af1"),
                  .pciClass = "0680",
                  .generation = 0,
                  .driver = "nvidia-nvswitch"},
                 addRootPort({.generation = 0}));
    }
    return {{machineVariable, folder / "machine.json"}, {"LANEMAP_SYSROOT", folder}};
}

} // namespace lanemap::standin
