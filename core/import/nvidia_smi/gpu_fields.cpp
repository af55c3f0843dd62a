// SPDX-License-Identifier: GPL-3.0-or-later
// What nvidia-smi calls each field in its CSV, its text and its XML.
#include "import/nvidia_smi/gpu_record.h"

#include <array>
#include <unordered_map>

namespace lanemap {
namespace gpu_fields {
namespace {

using enum GpuField;
constexpr auto names = std::to_array<GpuFieldNames>({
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
    {Module, "platform.module_id", "", "Module Id", "platformInfo/module_id"},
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
    {Width, "pcie.link.width.current", "Link Width", "Current", "pci/pci_gpu_link_info/link_widths/current_link_width"},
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
    {Temperature, "temperature.gpu", "", "GPU Current Temp", "temperature/gpu_temp"},
    {PowerLimit, "power.limit", "GPU Power Readings", "Current Power Limit", "gpu_power_readings/current_power_limit"},
    {PowerLimit, "", "Power Readings", "Power Limit", "power_readings/power_limit"},
    {DefaultPowerLimit, "power.default_limit", "GPU Power Readings", "Default Power Limit",
     "gpu_power_readings/default_power_limit"},
    {DefaultPowerLimit, "", "Power Readings", "Default Power Limit", "power_readings/default_power_limit"},
    {ThermalSlowdown, "clocks_event_reasons.hw_thermal_slowdown", "", "HW Thermal Slowdown",
     "clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown"},
    {ThermalSlowdown, "clocks_throttle_reasons.hw_thermal_slowdown", "", "",
     "clocks_throttle_reasons/clocks_throttle_reason_hw_thermal_slowdown"},
    {ThermalSlowdown, "clocks_event_reasons.sw_thermal_slowdown", "", "SW Thermal Slowdown",
     "clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown"},
    {ThermalSlowdown, "clocks_throttle_reasons.sw_thermal_slowdown", "", "",
     "clocks_throttle_reasons/clocks_throttle_reason_sw_thermal_slowdown"},
    {PowerBrake, "clocks_event_reasons.hw_power_brake_slowdown", "", "HW Power Brake Slowdown",
     "clocks_event_reasons/clocks_event_reason_hw_power_brake_slowdown"},
    {PowerBrake, "clocks_throttle_reasons.hw_power_brake_slowdown", "", "",
     "clocks_throttle_reasons/clocks_throttle_reason_hw_power_brake_slowdown"},
    {HardwareSlowdown, "clocks_event_reasons.hw_slowdown", "", "HW Slowdown",
     "clocks_event_reasons/clocks_event_reason_hw_slowdown"},
    {HardwareSlowdown, "clocks_throttle_reasons.hw_slowdown", "", "",
     "clocks_throttle_reasons/clocks_throttle_reason_hw_slowdown"},
    {PowerCapped, "clocks_event_reasons.sw_power_cap", "", "SW Power Cap",
     "clocks_event_reasons/clocks_event_reason_sw_power_cap"},
    {PowerCapped, "clocks_throttle_reasons.sw_power_cap", "", "",
     "clocks_throttle_reasons/clocks_throttle_reason_sw_power_cap"},
    {ClockReasons, "clocks_event_reasons.active", "", "", ""},
    {ClockReasons, "clocks_throttle_reasons.active", "", "", ""},
    {Uncorrectable, "ecc.errors.uncorrected.volatile.total", "Volatile Double Bit", "Total",
     "ecc_errors/volatile/double_bit/total"},
    {UncorrectablePart, "ecc.errors.uncorrected.volatile.dram", "Volatile", "DRAM Uncorrectable",
     "ecc_errors/volatile/dram_uncorrectable"},
    {UncorrectablePart, "ecc.errors.uncorrected.volatile.sram", "Volatile", "SRAM Uncorrectable",
     "ecc_errors/volatile/sram_uncorrectable"},
    {UncorrectablePart, "", "Volatile", "SRAM Uncorrectable Parity", "ecc_errors/volatile/sram_uncorrectable_parity"},
    {UncorrectablePart, "", "Volatile", "SRAM Uncorrectable SEC-DED", "ecc_errors/volatile/sram_uncorrectable_secded"},
    {LifetimeUncorrectable, "ecc.errors.uncorrected.aggregate.total", "Aggregate Double Bit", "Total",
     "ecc_errors/aggregate/double_bit/total"},
    {LifetimeUncorrectablePart, "ecc.errors.uncorrected.aggregate.dram", "Aggregate", "DRAM Uncorrectable",
     "ecc_errors/aggregate/dram_uncorrectable"},
    {LifetimeUncorrectablePart, "ecc.errors.uncorrected.aggregate.sram", "Aggregate", "SRAM Uncorrectable",
     "ecc_errors/aggregate/sram_uncorrectable"},
    {LifetimeUncorrectablePart, "", "Aggregate", "SRAM Uncorrectable Parity",
     "ecc_errors/aggregate/sram_uncorrectable_parity"},
    {LifetimeUncorrectablePart, "", "Aggregate", "SRAM Uncorrectable SEC-DED",
     "ecc_errors/aggregate/sram_uncorrectable_secded"},
    {SramWornOut, "", "", "SRAM Threshold Exceeded", "ecc_errors/aggregate/sram_threshold_exceeded"},
    {RemappedRows, "remapped_rows.uncorrectable", "Remapped Rows", "Uncorrectable Error",
     "remapped_rows/remapped_row_unc"},
    {RemapPending, "remapped_rows.pending", "Remapped Rows", "Pending", "remapped_rows/remapped_row_pending"},
    {RemapPending, "retired_pages.pending", "", "Pending Page Blacklist", "retired_pages/pending_blacklist"},
    {RemapPending, "", "Retired Pages", "Pending", "retired_pages/pending_retirement"},
    {RemapFailed, "remapped_rows.failure", "", "Remapping Failure Occurred", "remapped_rows/remapped_row_failure"},
    {NeedsReset, "reset_status.reset_required", "", "Reset Required", "gpu_reset_status/reset_required"},
    {NeedsReset, "reset_status.drain_and_reset_recommended", "", "Drain and Reset Recommended",
     "gpu_reset_status/drain_and_reset_recommended"},
    {RecoveryAction, "gpu_recovery_action", "", "GPU Recovery Action", "gpu_recovery_action"},
    {FabricState, "fabric.state", "Fabric", "State", "fabric/state"},
    {FabricStatus, "fabric.status", "Fabric", "Status", "fabric/status"},
    {FabricCluster, "fabric.clusteruuid", "", "ClusterUUID", "fabric/clusterUuid"},
    {FabricClique, "fabric.cliqueid", "", "CliqueId", "fabric/cliqueId"},
    {FabricSummary, "fabric.health.summary", "Health", "Summary", "fabric/health/summary"},
    {FabricBandwidth, "fabric.health.bandwidth", "Health", "Bandwidth", "fabric/health/bandwidth"},
    {FabricRouteUnhealthy, "fabric.health.route_unhealthy", "", "Route Unhealthy", "fabric/health/route_unhealthy"},
    {FabricRecovering, "fabric.health.route_recovery_in_progress", "", "Route Recovery in progress",
     "fabric/health/route_recovery_in_progress"},
    {FabricRecovering, "fabric.health.access_timeout_recovery", "", "Access Timeout Recovery",
     "fabric/health/access_timeout_recovery"},
    {FabricConfiguration, "fabric.health.incorrect_configuration", "", "Incorrect Configuration",
     "fabric/health/incorrect_configuration"},
    {FabricPartition, "fabric.health.partition_assigned", "", "Partition Assigned", "fabric/health/partition_assigned"},
    {RackSerial, "platform.chassis_serial_number", "", "Chassis Serial Number", "platformInfo/chassis_serial_number"},
    {TraySlot, "platform.slot_number", "", "Slot Number", "platformInfo/slot_number"},
    {TrayIndex, "platform.tray_index", "", "Tray Index", "platformInfo/tray_index"},
});

} // namespace
} // namespace gpu_fields

std::span<const GpuFieldNames> gpuFieldNames()
{
    return gpu_fields::names;
}

const GpuFieldNames* fieldOfLabel(std::string_view section, std::string_view label)
{
    static const auto byLabel = [] {
        std::unordered_multimap<std::string_view, const GpuFieldNames*> all;
        for (const GpuFieldNames& names : gpuFieldNames()) {
            if (!names.label.empty())
                all.emplace(names.label, &names);
        }
        return all;
    }();
    for (auto [entry, end] = byLabel.equal_range(label); entry != end; ++entry) {
        if (entry->second->section.empty() || entry->second->section == section)
            return entry->second;
    }
    return nullptr;
}

} // namespace lanemap
