// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "standin_gpu/standin_gpus.h"

// A description may also have "peer_memory": true, for a loaded peer-memory module, and "hcas": a list of
//
//   "beside": the address of a GPU on the same PCIe switch
//   "lid": unique in the fabric; "rail": ports on different ones cannot reach each other
//   "ethernet", "efa", "corrupts": true; "dma_buf": false
//   "cannot_reach": the address of a GPU whose memory it can register, but neither read nor write
//   "peer_dma": false, for one to which amdgpu gives a dma-buf only by moving it to host memory
//   "device_file": false, for one that a container has not been given
//   "pkeys": its table of up to four; "traffic_class", "service_level": the only ones that get through
//   "gb_per_s": how fast it sends, in real time
//
// They are named mlx5_0, mlx5_1 and so on.
namespace lanemap::standin {

/// A machine whose GPUs and HCAs the unchanged product can discover and measure.
class StandinHcas {
public:
    explicit StandinHcas(const nlohmann::json& description);

    /// For runLanemap(). The HCAs of all machines that are given the same `fabric` can reach each other.
    QStringList environment(const StandinHcas* fabric = nullptr, const QString& library = "verbs") const;
    std::filesystem::path folder() const { return m_gpus.folder(); }

private:
    StandinGpus m_gpus;
};

/// Two PCIe switches, each with one GPU and one HCA.
nlohmann::json twoGpusWithHcas();

} // namespace lanemap::standin
