// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/tools/tools.h"

#include <algorithm>

namespace lanemap {

std::vector<Reader> toolReaders()
{
    return {
        {"dcgmi diag", "dcgmi diag -r 2", "the tests that each GPU failed, and why", readDcgmDiag},
        {"dcgmi nvlink", "dcgmi nvlink -s", "the state and errors of every NVLink", readDcgmNvLinks},
        {"dcgmi topo", "dcgmi topo --gpuid 0", "one GPU's NVLinks and nearest CPUs", readDcgmTopology},
        {"dcgm-exporter", "curl localhost:9400/metrics", "each GPU's link, errors and health", readDcgmExporter},
        {"amd-smi xgmi", "amd-smi xgmi", "xGMI links, and the state of each port", readAmdSmiXgmi},
        {"amd-smi metric", "amd-smi metric; amd-smi static", "AMD GPUs' models, own links and memory errors",
         readAmdSmiGpus},
        {"nvidia-imex-ctl", "nvidia-imex-ctl -N -H", "a rack's trays, and whether they can share memory", readImex},
        {"mlxlink", "sudo mlxlink -d mlx5_0 -c", "a port's state, rate and bit errors", readMlxlink},
        {"rdma link", "rdma link", "HCAs, and their ports' states", readRdmaLink},
        {"ibdev2netdev", "ibdev2netdev -v", "HCAs, and their network interfaces", readIbdev2netdev},
        {"show_gids", "show_gids", "HCAs, their network interfaces, and the GID for RoCE v2", readShowGids},
        {"lstopo", "lstopo-no-graphics", "CPUs, NUMA nodes and the PCIe tree", readLstopoText},
        {"numactl -H", "numactl -H", "NUMA nodes, with their CPUs and memory", readNumactl},
        {"deviceQuery", "deviceQuery", "GPU models, PCI addresses and peer access", readDeviceQuery},
    };
}

Port& ensurePort(Node& hca, int number, const Source& source)
{
    const auto known = std::ranges::find(hca.ports, number, &Port::number);
    return known != hca.ports.end() ? *known : hca.ports.emplace_back(Port{.number = number, .source = source});
}

Link& ensureOwnLink(Machine& machine, const NodeId& device, const Source& source)
{
    const NodeId bridge("somewhere");
    if (!machine.findNode(bridge))
        machine.addNode({.id = bridge, .kind = NodeKind::HostBridge, .inferred = true, .placeholder = true});
    Link& link = machine.ensureLink(LinkKind::Pcie, bridge, device);
    if (link.source == Source())
        link.source = source;
    return link;
}

} // namespace lanemap
