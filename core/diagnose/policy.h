// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"

#include <span>

// The names that a Policy may use. docs/rules.md explains each.
namespace lanemap {

enum class Rule {
    SlowLink,
    SlowSharedLink,
    SlowPath,
    OneOffDip,
    SpeedClasses,
    UnknownSlot,
    UnknownPort,
    SlowRun,
    SlowTogether,
    SlowMemory,
    NarrowLink,
    LowLinkSpeed,
    NarrowSlot,
    OlderSlot,
    IdleLink,
    SharedUplink,
    VirtualLinks,
    NvLinkDown,
    NvLinkUnused,
    CubeMesh,
    FabricManager,
    XgmiDown,
    XgmiUnreported,
    GpuLost,
    GpuNoDriver,
    GpuMissing,
    DeviceCount,
    Xid,
    AcsRedirect,
    IommuTranslating,
    NoPeerAccess,
    PeerSlowerThanHost,
    NoNearHca,
    FarPair,
    PortDown,
    PortSlow,
    PortFasterThanSlot,
    GpuDirect,
    GdrCopy,
    Memlock,
    RdmaFailure,
    AerErrors,
    ErrorsGrew,
    OldErrors,
    ProtocolSwitch,
    SweepDip,
    SweepCliff,
    SlowCollective,
    SlowTransport,
    OneGpuCollective,
    GpuBusy,
    Contended,
    TestCrashed,
    TestTimeout,
    DataCorrupt,
    TestFailed,
    StuckProbe,
    FrozenEarlier,
    BaselineChange,
    ReadingsDisagree,
    Repaired,
    UnreadComplaint,
    ImpossibleRate,
    UnevenTwins,
    UnevenDirections,
    UnevenRuns,
    DoubtfulRate,
    HostBusy,
    Unproven,
    Sxid,
    PcieEvent,
    LinkLost,
    IommuFault,
    BarUnassigned,
    LimitedAtBoot,
    PortFlaps,
    AdapterHealth,
    AmdgpuError,
    GpuStartFailed,
    DriverError,
    CudaError,
    UnknownEvent,
    NcclWarning,
    NcclTransport,
    NcclSetting,
    FabricDegraded,
    NvLinkErrors,
    NvLinkThrottled,
    GpuReset,
    GpuThrottled,
    GpuMemoryErrors,
    RowRemap,
    DiagnosticFailed,
    HardwareError,
    PortCutOff,
    PortNarrow,
    PortErrors,
    PortCount,
    BondMember,
    RightAdapter,
    FleetSlowPair,
    FleetSlowPort,
    FleetPort,
    FleetLink,
    FleetVersion,
    FleetSlowGpu,
    FleetMissingDevice,
    NvlsOff,
    PeerRoutes,
    CableNarrow,
    CableSlow,
    CableErrors,
    CableFlaps,
    CableInactive,
    CableLost,
    Congestion,
    UplinkMissing,
    WrongRail,
    NoAnswer,
    OlderAdapter,
    TrayOutsideClique,
    ImexNode,
    SlowTray,
    SlowRack,
    RackRunFailed,
    SlowCable,
    SlowHost,
    SlowFabric,
    IdleRail,
    FullLink,
    NvLinkIdle,
    DeviceVanished,
    CappedLink,
    DriverSilent,
};
// NOLINTNEXTLINE(readability-function-size): a table
constexpr const char* spellingOf(Rule value)
{
    switch (value) {
    case Rule::SlowLink:
        return "slow-link";
    case Rule::SlowSharedLink:
        return "slow-shared-link";
    case Rule::SlowPath:
        return "slow-path";
    case Rule::OneOffDip:
        return "one-off-dip";
    case Rule::SpeedClasses:
        return "speed-classes";
    case Rule::UnknownSlot:
        return "unknown-slot";
    case Rule::UnknownPort:
        return "unknown-port";
    case Rule::SlowRun:
        return "slow-run";
    case Rule::SlowTogether:
        return "slow-together";
    case Rule::SlowMemory:
        return "slow-memory";
    case Rule::NarrowLink:
        return "narrow-link";
    case Rule::LowLinkSpeed:
        return "low-link-speed";
    case Rule::NarrowSlot:
        return "narrow-slot";
    case Rule::OlderSlot:
        return "older-slot";
    case Rule::IdleLink:
        return "idle-link";
    case Rule::SharedUplink:
        return "shared-uplink";
    case Rule::VirtualLinks:
        return "virtual-links";
    case Rule::NvLinkDown:
        return "nvlink-down";
    case Rule::NvLinkUnused:
        return "nvlink-unused";
    case Rule::CubeMesh:
        return "cube-mesh";
    case Rule::FabricManager:
        return "fabric-manager";
    case Rule::XgmiDown:
        return "xgmi-down";
    case Rule::XgmiUnreported:
        return "xgmi-unreported";
    case Rule::GpuLost:
        return "gpu-lost";
    case Rule::GpuNoDriver:
        return "gpu-no-driver";
    case Rule::GpuMissing:
        return "gpu-missing";
    case Rule::DeviceCount:
        return "device-count";
    case Rule::Xid:
        return "xid";
    case Rule::AcsRedirect:
        return "acs-redirect";
    case Rule::IommuTranslating:
        return "iommu-translating";
    case Rule::NoPeerAccess:
        return "no-peer-access";
    case Rule::PeerSlowerThanHost:
        return "peer-slower-than-host";
    case Rule::NoNearHca:
        return "no-near-hca";
    case Rule::FarPair:
        return "far-pair";
    case Rule::PortDown:
        return "port-down";
    case Rule::PortSlow:
        return "port-slow";
    case Rule::PortFasterThanSlot:
        return "port-faster-than-slot";
    case Rule::GpuDirect:
        return "gpudirect";
    case Rule::GdrCopy:
        return "gdrcopy";
    case Rule::Memlock:
        return "memlock";
    case Rule::RdmaFailure:
        return "rdma-failure";
    case Rule::AerErrors:
        return "aer-errors";
    case Rule::ErrorsGrew:
        return "errors-grew";
    case Rule::OldErrors:
        return "old-errors";
    case Rule::ProtocolSwitch:
        return "protocol-switch";
    case Rule::SweepDip:
        return "sweep-dip";
    case Rule::SweepCliff:
        return "sweep-cliff";
    case Rule::SlowCollective:
        return "slow-collective";
    case Rule::SlowTransport:
        return "slow-transport";
    case Rule::OneGpuCollective:
        return "one-gpu-collective";
    case Rule::GpuBusy:
        return "gpu-busy";
    case Rule::Contended:
        return "contended";
    case Rule::TestCrashed:
        return "test-crashed";
    case Rule::TestTimeout:
        return "test-timeout";
    case Rule::DataCorrupt:
        return "data-corrupt";
    case Rule::TestFailed:
        return "test-failed";
    case Rule::StuckProbe:
        return "stuck-probe";
    case Rule::FrozenEarlier:
        return "frozen-earlier";
    case Rule::BaselineChange:
        return "baseline-change";
    case Rule::ReadingsDisagree:
        return "readings-disagree";
    case Rule::Repaired:
        return "repaired";
    case Rule::UnreadComplaint:
        return "unread-complaint";
    case Rule::ImpossibleRate:
        return "impossible-rate";
    case Rule::UnevenTwins:
        return "uneven-twins";
    case Rule::UnevenDirections:
        return "uneven-directions";
    case Rule::UnevenRuns:
        return "uneven-runs";
    case Rule::DoubtfulRate:
        return "doubtful-rate";
    case Rule::HostBusy:
        return "host-busy";
    case Rule::Unproven:
        return "unproven";
    case Rule::Sxid:
        return "sxid";
    case Rule::PcieEvent:
        return "pcie-event";
    case Rule::LinkLost:
        return "link-lost";
    case Rule::IommuFault:
        return "iommu-fault";
    case Rule::BarUnassigned:
        return "bar-unassigned";
    case Rule::LimitedAtBoot:
        return "limited-at-boot";
    case Rule::PortFlaps:
        return "port-flaps";
    case Rule::AdapterHealth:
        return "adapter-health";
    case Rule::AmdgpuError:
        return "amdgpu-error";
    case Rule::GpuStartFailed:
        return "gpu-start-failed";
    case Rule::DriverError:
        return "driver-error";
    case Rule::CudaError:
        return "cuda-error";
    case Rule::UnknownEvent:
        return "unknown-event";
    case Rule::NcclWarning:
        return "nccl-warning";
    case Rule::NcclTransport:
        return "nccl-transport";
    case Rule::NcclSetting:
        return "nccl-setting";
    case Rule::FabricDegraded:
        return "fabric-degraded";
    case Rule::NvLinkErrors:
        return "nvlink-errors";
    case Rule::NvLinkThrottled:
        return "nvlink-throttled";
    case Rule::GpuReset:
        return "gpu-reset";
    case Rule::GpuThrottled:
        return "gpu-throttled";
    case Rule::GpuMemoryErrors:
        return "gpu-memory-errors";
    case Rule::RowRemap:
        return "row-remap";
    case Rule::DiagnosticFailed:
        return "diagnostic-failed";
    case Rule::HardwareError:
        return "hardware-error";
    case Rule::PortCutOff:
        return "port-cut-off";
    case Rule::PortNarrow:
        return "port-narrow";
    case Rule::PortErrors:
        return "port-errors";
    case Rule::PortCount:
        return "port-count";
    case Rule::BondMember:
        return "bond-member";
    case Rule::PeerRoutes:
        return "peer-routes";
    case Rule::NvlsOff:
        return "nvls-off";
    case Rule::FleetMissingDevice:
        return "fleet-missing-device";
    case Rule::FleetSlowGpu:
        return "fleet-slow-gpu";
    case Rule::FleetVersion:
        return "fleet-version";
    case Rule::FleetLink:
        return "fleet-link";
    case Rule::FleetPort:
        return "fleet-port";
    case Rule::FleetSlowPort:
        return "fleet-slow-port";
    case Rule::FleetSlowPair:
        return "fleet-slow-pair";
    case Rule::RightAdapter:
        return "right-adapter";
    case Rule::CableNarrow:
        return "cable-narrow";
    case Rule::CableSlow:
        return "cable-slow";
    case Rule::CableErrors:
        return "cable-errors";
    case Rule::CableFlaps:
        return "cable-flaps";
    case Rule::CableInactive:
        return "cable-inactive";
    case Rule::CableLost:
        return "cable-lost";
    case Rule::Congestion:
        return "congestion";
    case Rule::UplinkMissing:
        return "uplink-missing";
    case Rule::WrongRail:
        return "wrong-rail";
    case Rule::NoAnswer:
        return "no-answer";
    case Rule::OlderAdapter:
        return "older-adapter";
    case Rule::TrayOutsideClique:
        return "tray-outside-clique";
    case Rule::ImexNode:
        return "imex-node";
    case Rule::SlowTray:
        return "slow-tray";
    case Rule::SlowRack:
        return "slow-rack";
    case Rule::RackRunFailed:
        return "rack-run-failed";
    case Rule::SlowCable:
        return "slow-cable";
    case Rule::SlowHost:
        return "slow-host";
    case Rule::SlowFabric:
        return "slow-fabric";
    case Rule::IdleRail:
        return "idle-rail";
    case Rule::FullLink:
        return "full-link";
    case Rule::NvLinkIdle:
        return "nvlink-idle";
    case Rule::DeviceVanished:
        return "device-vanished";
    case Rule::CappedLink:
        return "capped-link";
    case Rule::DriverSilent:
        return "driver-silent";
    }
    return nullptr;
}

enum class Threshold {
    SlowWarning,
    SlowFault,
    SiblingWarning,
    TogetherWarning,
    MemoryWarning,
    PeerAgainstHost,
    SweepCliff,
    SweepDip,
    ErrorGrowth,
    MemlockMebibytes,
};

/// What Policy::strict holds rates to.
inline constexpr double strictShare = 0.9;

struct ThresholdInfo {
    std::string_view name;
    double standard = 0;
    double most = 1; ///< the least is 0
};

/// In the order of the enumeration.
std::span<const ThresholdInfo> thresholds();
double thresholdOf(const Policy& policy, Threshold threshold);

std::vector<std::string> thresholdNames();
std::vector<std::string> ruleNames();
/// Throws Error, listing the choices, on a threshold or an accepted rule that does not exist, or a value out of range.
void checkPolicy(const Policy& policy);

/// The entry of the policy that accepts this finding, or null. It must name every device that the finding affects.
const AcceptedFinding* acceptanceOf(const Policy& policy, const Machine& machine, const Finding& finding);

} // namespace lanemap
