// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/choices.h"

// The facts that cross from one folder to another. Their names are part of the snapshot format.
namespace lanemap::fact {

using Flag = FactKey<bool>;
using Count = FactKey<std::int64_t>;
using Figure = FactKey<double>;
using Text = FactKey<std::string>;

// Of a machine
inline constexpr Text product{"product"};
inline constexpr Flag virtualMachine{"virtual_machine"};
inline constexpr Flag container{"container"};
inline constexpr Flag allDevicesListed{"all_devices_listed"}; ///< the source would have shown every GPU and HCA
inline constexpr Flag allGpusListed{"all_gpus_listed"};       ///< the source shows every GPU that its tool could see
inline constexpr Flag fabricCutOff{"fabric_cut_off"}; ///< the source stops before it has covered every pair of GPUs
inline constexpr Flag fabricManagerRunning{"fabric_manager_running"};
inline constexpr Flag peerMemoryLoaded{"peer_memory_loaded"};
inline constexpr Flag gdrcopyLoaded{"gdrcopy_loaded"};
inline constexpr Flag openKernelModules{"open_kernel_modules"};
inline constexpr Text rdmaStack{"rdma_stack"};        ///< "distribution" or "ofed"
inline constexpr Count memlockBytes{"memlock_bytes"}; ///< -1 is unlimited
inline constexpr Flag kernelLogRead{"kernel_log_read"};

// Of any device
inline constexpr Text serial{"serial"}; ///< of a machine too
inline constexpr Text uuid{"uuid"};
inline constexpr Text slot{"slot"}; ///< the slot's label or the module's number
inline constexpr Text driver{"driver"};
inline constexpr Flag driverBound{"driver_bound"};
inline constexpr Text firmware{"firmware"};
inline constexpr Text pciClass{"pci_class"};   ///< four hex digits
inline constexpr Text iommuMode{"iommu_mode"}; ///< "translating", "passthrough" or "off"; of a machine too
inline constexpr Flag virtualFunction{"virtual_function"};
inline constexpr Count virtualFunctions{"virtual_functions"}; ///< how many were folded into this device
inline constexpr Count memoryBytes{"memory_bytes"};           ///< of a NUMA node too
inline constexpr Flag dmaBuf{"dma_buf"};
inline constexpr Text kernelEvents{"kernel_events"}; ///< Xid and SXid lines, one a line; of a machine too

// Of a package or NUMA node
inline constexpr Count cores{"cores"};
inline constexpr Flag gpuMemory{"gpu_memory"}; ///< this NUMA node is a GPU's memory

// Of a GPU
inline constexpr Flag lost{"lost"};
inline constexpr Flag hidden{"hidden"}; ///< it has a driver, but this process may not use it, as in a container
inline constexpr Flag mig{"mig"};
inline constexpr Text deviceFile{"device_file"};   ///< "/dev/nvidia2" or "/dev/dri/renderD129": not always its number
inline constexpr Text computeMode{"compute_mode"}; ///< "default", "exclusive" or "prohibited"
inline constexpr Text performanceState{"performance_state"};
inline constexpr Count utilisation{"utilisation_percent"};
inline constexpr Text processes{"processes"}; ///< who else uses it, as "python (4711)"; absent when idle
inline constexpr Count bar1Bytes{"bar1_bytes"};
inline constexpr Count nvlinksTotal{"nvlinks_total"}; ///< links listed, active or not
inline constexpr Count nvlinksActive{"nvlinks_active"};
inline constexpr Text nvlinksInactive{"nvlinks_inactive"}; ///< their numbers, as "0-3,8"
inline constexpr Figure nvlinkLaneRate{"nvlink_lane_gb_per_s"};
inline constexpr Text hive{"hive"};
inline constexpr Count partitions{"partitions"};
inline constexpr Text module{"module"};                ///< the same on both dies of an MI250
inline constexpr Flag onPackage{"on_package"};         ///< shares package and memory with the CPU, as MI300A does
inline constexpr Flag numberAssumed{"number_assumed"}; ///< its number may not be the vendor tool's
inline constexpr Count runtimeOrdinal{
    "runtime_ordinal"}; ///< its CUDA or HIP number in an imported run, with none hidden

// Of a link
inline constexpr Flag acsRedirect{"acs_redirect"}; ///< on the port at end a; of a machine, on ports unnamed
inline constexpr Flag underLoad{"under_load"};     ///< generation and width were read while data moved
inline constexpr Flag cardBridge{"card_bridge"};   ///< the card's own bridges were folded into this link
inline constexpr Count maxPayload{"max_payload_bytes"};
inline constexpr Flag rateUnreported{"rate_unreported"}; ///< xGMI's "0-0"
inline constexpr Flag reachOnly{"reach_only"};           ///< the ends can reach each other; a wire is not proven

// Of a measurement
inline constexpr Text skipCause{"skip_cause"}; ///< "busy", "unsupported", "unreachable", "hidden" or "unavailable"
inline constexpr Text failureCause{"failure_cause"}; ///< "crash", "setup", "memlock", "completion" or "port-down"
inline constexpr Text contendedBy{"contended_by"};
inline constexpr Text measuredBeside{"measured_beside"}; ///< GPUs whose tests ran meanwhile, on other links
inline constexpr Count samples{"samples"};
inline constexpr Figure algorithmRate{"algorithm_gb_per_s"};  ///< a collective's size over its time
inline constexpr Count completionStatus{"completion_status"}; ///< an ibv_wc_status
inline constexpr Count vendorSyndrome{"vendor_syndrome"};
inline constexpr Text failingEnd{
    "failing_end"}; ///< "from", "to", "both" or "fabric", found by retrying with host memory
inline constexpr Text registration{"registration"}; ///< "dma-buf" or "peer-memory"
inline constexpr Text cautions{"cautions"};         ///< settings on the route that are known to hinder the test
inline constexpr Count ranks{"ranks"};
inline constexpr Count threads{"threads"};       ///< how many CPU threads made the copy
inline constexpr Count hosts{"hosts"};           ///< how many machines a collective spans
inline constexpr Text transport{"transport"};    ///< as the library logged it: "Socket", "IB", "IB/GDRDMA", "SHM"
inline constexpr Text fromMemory{"from_memory"}; ///< "host" or "gpu", where the end itself is unknown
inline constexpr Text toMemory{"to_memory"};
inline constexpr Text deviceModel{"device_model"}; ///< of the GPU at an end that is unknown
inline constexpr Text libraryWarning{"library_warning"};
inline constexpr Count queuePairs{"queue_pairs"};
inline constexpr Text linkLayer{"link_layer"};
inline constexpr Text settings{"settings"};        ///< the run's environment, as "NAME=value" on each line, sorted
inline constexpr Figure peakRate{"peak_gb_per_s"}; ///< the best of its short samples
inline constexpr Text hostBusy{"host_busy"};       ///< the host's own load meanwhile, as "12 of 16 CPUs ran other work"
inline constexpr Text command{"command"};          ///< the foreign command that gave, or would give, this figure

} // namespace lanemap::fact
