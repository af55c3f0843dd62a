// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/gpu_record.h"

#include "import/fields.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {

std::span<const GpuFieldNames> gpuFieldNames()
{
    using enum GpuField;
    static constexpr auto names = std::to_array<GpuFieldNames>({
        {Index, "index", "", "", ""},
        {Name, "name", "", "Product Name", "product_name"},
        {Name, "gpu_name", "", "", ""},
        {Address, "pci.bus_id", "", "Bus Id", "pci/pci_bus_id"},
        {Address, "gpu_bus_id", "", "", ""},
        {DeviceId, "pci.device_id", "PCI", "Device Id", "pci/pci_device_id"},
        {Uuid, "uuid", "", "GPU UUID", "uuid"},
        {Uuid, "gpu_uuid", "", "", ""},
        {Serial, "serial", "", "Serial Number", "serial"},
        {Serial, "gpu_serial", "", "", ""},
        {Firmware, "vbios_version", "", "VBIOS Version", "vbios_version"},
        {Module, "module_id", "", "Module ID", "gpu_module_id"},
        {Module, "", "", "Module Id", "platformInfo/module_id"},
        {Mig, "mig.mode.current", "MIG Mode", "Current", "mig_mode/current_mig"},
        {Virtualisation, "", "", "Virtualization Mode", "gpu_virtualization_mode/virtualization_mode"},
        {Virtualisation, "", "", "Virtualization mode", ""},
        {Generation, "pcie.link.gen.current", "PCIe Generation", "Current",
         "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
        {Generation, "pcie.link.gen.gpucurrent", "", "", ""},
        {MaxGeneration, "pcie.link.gen.max", "PCIe Generation", "Max", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
        {DeviceMaxGeneration, "pcie.link.gen.gpumax", "PCIe Generation", "Device Max",
         "pci/pci_gpu_link_info/pcie_gen/max_device_link_gen"},
        {HostMaxGeneration, "pcie.link.gen.hostmax", "PCIe Generation", "Host Max",
         "pci/pci_gpu_link_info/pcie_gen/max_host_link_gen"},
        {Width, "pcie.link.width.current", "Link Width", "Current",
         "pci/pci_gpu_link_info/link_widths/current_link_width"},
        {MaxWidth, "pcie.link.width.max", "Link Width", "Max", "pci/pci_gpu_link_info/link_widths/max_link_width"},
        {Replays, "", "", "Replays Since Reset", "pci/replay_counter"},
        {Replays, "", "", "Replays since reset", ""},
        {PerformanceState, "pstate", "", "Performance State", "performance_state"},
        {Memory, "memory.total", "FB Memory Usage", "Total", "fb_memory_usage/total"},
        {Bar1, "", "BAR1 Memory Usage", "Total", "bar1_memory_usage/total"},
        {ComputeMode, "compute_mode", "", "Compute Mode", "compute_mode"},
        {Utilisation, "utilization.gpu", "Utilization", "Gpu", "utilization/gpu_util"},
        {Utilisation, "", "Utilization", "GPU", ""},
        {Driver, "driver_version", "", "", ""},
    });
    return names;
}

void GpuRecord::set(GpuField field, std::string_view value, int line)
{
    value = trim(value);
    m_lost = m_lost || contains(value, "GPU is lost");
    const bool absent = value.empty() || value.starts_with('[') || value == "N/A" || value.starts_with("Unknown")
        || value == "Not Supported" || value.starts_with("GPU is") || value.starts_with("GPU requires")
        || value.starts_with("Insufficient") || value == "ERR!";
    if (!absent)
        m_values[field] = {std::string(value), line};
}

void GpuRecord::addProcess(std::string_view name, std::string_view id)
{
    m_processes.push_back(fmt::format("{} ({})", name.substr(name.find_last_of("/\\") + 1), id));
}

std::string_view GpuRecord::text(GpuField field) const
{
    const auto found = m_values.find(field);
    return found == m_values.end() ? std::string_view() : found->second.text;
}

std::optional<int> GpuRecord::number(GpuField field) const
{
    // A spreadsheet may have turned 16 into 16.0.
    const std::string_view value = text(field);
    const auto figure = parseFigure(value.substr(0, value.find_first_of(" x%M")));
    constexpr double largest = 2e9;
    if (!figure || *figure < 0 || *figure > largest || *figure != static_cast<int>(*figure))
        return std::nullopt;
    return static_cast<int>(*figure);
}

Source GpuRecord::sourceOf(GpuField field) const
{
    const auto found = m_values.find(field);
    return {m_source.reader, m_source.file, found == m_values.end() ? m_source.line : found->second.line};
}

Facts GpuRecord::facts() const
{
    using enum GpuField;
    Facts facts;
    for (const auto& [field, key] :
         {std::pair(Uuid, fact::uuid), std::pair(Serial, fact::serial), std::pair(Firmware, fact::firmware),
          std::pair(PerformanceState, fact::performanceState)}) {
        if (!text(field).empty())
            facts.set(key, std::string(text(field)), sourceOf(field));
    }
    for (const auto& [field, key] : {std::pair(Memory, fact::memoryBytes), std::pair(Bar1, fact::bar1Bytes)}) {
        if (const auto size = number(field))
            facts.set(key, std::int64_t{*size} << 20U, sourceOf(field));
    }
    if (const auto percent = number(Utilisation))
        facts.set(fact::utilisation, *percent, sourceOf(Utilisation));
    if (!text(Mig).empty())
        facts.set(fact::mig, text(Mig) == "Enabled", sourceOf(Mig));
    const std::string mode = toLower(text(ComputeMode));
    if (const auto known = parseEnum<lanemap::ComputeMode>(mode.substr(0, mode.find_first_of("_ "))))
        facts.set(choice::computeMode, *known, sourceOf(ComputeMode));
    // Cards report a module number too, but only a module has a place that goes by it.
    const bool isModule = contains(text(Name), "SXM") || contains(text(Name), "HBM3") || text(Name).ends_with("200");
    if (number(Module) && isModule)
        facts.set(fact::slot, fmt::format("module {}", *number(Module)), sourceOf(Module));
    if (!m_processes.empty())
        facts.set(fact::processes, join(m_processes, ", "), m_source);
    if (m_lost)
        facts.set(fact::lost, true, m_source);
    return facts;
}

Link GpuRecord::ownLink(const Document& document) const
{
    using enum GpuField;
    const auto checked = [&](GpuField field) -> std::optional<int> {
        const bool isWidth = field == Width || field == MaxWidth;
        const auto value = number(field);
        // Virtual machines report 0.
        if (text(field).empty() || value == 0)
            return std::nullopt;
        if (!value || *value > (isWidth ? 32 : 7)) {
            document.fail(document.lineOf(sourceOf(field)),
                          fmt::format("'{}' is not a PCIe {}", text(field), isWidth ? "width" : "generation"));
        }
        return value;
    };
    Link link{.mode = {checked(Generation), checked(Width)},
              .maxA = {checked(HostMaxGeneration), std::nullopt},
              .maxB = {checked(DeviceMaxGeneration), checked(MaxWidth)},
              .source = sourceOf(Width)};
    // The plain maximum is the lesser of both ends'.
    const auto lesser = checked(MaxGeneration);
    if (!link.maxB.generation)
        link.maxB.generation = lesser;
    else if (!link.maxA.generation && lesser && lesser < link.maxB.generation)
        link.maxA.generation = lesser;
    if (const auto replays = parseUnsigned(text(Replays)))
        link.errors["pcie_replay"] = *replays;
    return link;
}

void GpuRecord::addTo(ReaderOutput& reading, const Document& document) const
{
    using enum GpuField;
    Machine& machine = reading.snapshot.machine;
    Node gpu{.id = gpuId(static_cast<int>(machine.nodes().size())),
             .kind = NodeKind::Gpu,
             .model = std::string(text(Name)),
             .pci = parsePciAddress(text(Address)),
             .vendor = GpuVendor::Nvidia,
             .index = number(Index) < wholeNumberLimit ? number(Index) : std::nullopt,
             .facts = facts(),
             .source = m_source};
    if (const auto id = parseUnsigned(text(DeviceId), 16); id && (*id & 0xffffU) == 0x10de)
        gpu.pciId = PciId{static_cast<std::uint16_t>(*id), static_cast<std::uint16_t>(*id >> 16U)};
    if (text(Virtualisation) == "Pass-Through" || text(Virtualisation) == "VGPU")
        machine.facts.set(fact::virtualMachine, true, sourceOf(Virtualisation));
    if (!text(Driver).empty())
        machine.software["nvidia_driver"] = text(Driver);

    Link link = ownLink(document);
    link.b = machine.addNode(std::move(gpu)).id;
    if (link.mode == PcieMode() && link.maxB == PcieMode() && link.errors.empty())
        return;
    link.a = NodeId("somewhere");
    if (!machine.findNode(link.a))
        machine.addNode({.id = link.a, .kind = NodeKind::HostBridge, .inferred = true, .placeholder = true});
    machine.addLink(std::move(link));
}

} // namespace lanemap
