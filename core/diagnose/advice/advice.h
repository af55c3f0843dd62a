// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/route.h"
#include "model/snapshot.h"

namespace lanemap {

/// Where to run the process that drives one GPU. What is unknown is empty.
struct GpuAdvice {
    NodeId gpu;
    std::string cpus;
    NodeId numa;
    NodeId hca;
    PathClass hcaDistance = PathClass::Unknown;
    std::string remark;       ///< why a job should avoid this GPU
    std::vector<NodeId> hcas; ///< `hca`, then those that are as near and as fast
};

/// Settings for a job on some GPUs.
struct JobAdvice {
    std::vector<NodeId> gpus;
    std::string reason;                             ///< how they are joined, in one sentence
    std::map<std::string, std::string> environment; ///< CUDA_VISIBLE_DEVICES, NCCL_IB_HCA and their kin
    std::string numactl;                            ///< the command to put before the program; may be empty
};

struct Advice {
    std::vector<GpuAdvice> gpus;
    JobAdvice job;                        ///< has no GPUs if the machine has none that can be used
    std::vector<JobAdvice> perGpu;        ///< for each of the job's GPUs, as a process of its own
    std::vector<std::string> gresConf;    ///< lines for Slurm
    std::vector<std::string> caveats;     ///< what had to be assumed or left out
    std::vector<std::string> gresCaveats; ///< those of them that concern gres.conf
    std::size_t usableGpus = 0;
};

/// Advises on the best `gpuCount` GPUs, or else on all usable ones. It avoids devices that the snapshot's findings
/// call faulty, so diagnose() it first. Throws Error if the machine has too few usable GPUs.
Advice advise(const Snapshot& snapshot, std::optional<int> gpuCount = std::nullopt);

} // namespace lanemap
