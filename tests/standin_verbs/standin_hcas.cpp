// SPDX-License-Identifier: GPL-3.0-or-later
#include "standin_verbs/standin_hcas.h"

#include "standin_nvml/sysfs_tree.h"

#include <fmt/format.h>

namespace lanemap::standin {

StandinHcas::StandinHcas(const nlohmann::json& description) : m_gpus(description)
{
    SysfsTree tree(m_gpus.folder());
    int number = 0;
    for (const auto& hca : description.at("hcas")) {
        const auto gpu = canonical(m_gpus.folder() / "sys/bus/pci/devices" / hca.at("beside").get<std::string>());
        const auto upstream = gpu.parent_path().parent_path();
        tree.add({.address = upstream.parent_path().filename()});
        tree.add({.address = upstream.filename(), .id = "1000:c010"}, upstream.parent_path().filename());
        const std::string port = fmt::format("{}:1f.{}", gpu.parent_path().filename().string().substr(0, 7), number);
        tree.add({.address = port}, upstream.filename());
        const std::string address = fmt::format("0000:{:02x}:00.0", 0xa0 + number);
        tree.add({.address = address, .id = "15b3:101b", .pciClass = "0207", .driver = "mlx5_core"}, port);
        tree.write(tree.folder(address) / "uevent", fmt::format("PCI_SLOT_NAME={}\n", address));
        tree.write(fmt::format("sys/class/infiniband_verbs/uverbs{}/ibdev", number), fmt::format("mlx5_{}\n", number));
        tree.makeFolder("dev");
        if (hca.value("device_file", true))
            tree.write(fmt::format("dev/infiniband/uverbs{}", number), "");
        tree.write(relative(gpu, m_gpus.folder()) / "mem_info_gtt_used", "0\n");
        tree.addVerbsDevice(fmt::format("mlx5_{}", number++), address, "200 Gb/sec (4X HDR)");
    }
    if (description.value("peer_memory", false)) {
        tree.write("sys/module/nvidia_peermem/initstate", "live\n");
        tree.write("proc/modules", "nvidia_peermem 16384 0 - Live 0x0\n");
    }
}

QStringList StandinHcas::environment(const StandinHcas* fabric, const QString& library) const
{
    const std::string file = (fabric ? fabric : this)->m_gpus.folder() / "fabric";
    return m_gpus.environment({library}) << QString::fromStdString("LANEMAP_STANDIN_FABRIC=" + file);
}

nlohmann::json twoGpusWithHcas()
{
    return nlohmann::json::parse(R"({
        "gpus": [{"pci": "0000:13:00.0", "pcie_switch": 0}, {"pci": "0000:23:00.0", "pcie_switch": 1}],
        "pcie_switches": [{}, {}],
        "hcas": [{"beside": "0000:13:00.0", "lid": 1}, {"beside": "0000:23:00.0", "lid": 2}]})");
}

} // namespace lanemap::standin
