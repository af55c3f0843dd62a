// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/readers.h"

namespace lanemap {

std::vector<Reader> nvidiaSmiReaders()
{
    constexpr std::string_view state = "GPU models, PCI addresses, and the state of each GPU's own link";
    return {
        {"nvidia-smi -q -x", "nvidia-smi -q -x", state, readQueryXml},
        {"nvidia-smi", "nvidia-smi", "GPU models, PCI addresses, and errors in place of readings", readSmiTable},
        {"nvidia-smi -q", "nvidia-smi -q", state, readQueryText},
        {"nvidia-smi topo -m", "nvidia-smi topo -m", "PCIe distances, NVLinks and NUMA affinity", readTopoMatrices},
        {"nvidia-smi topo -p2p", "nvidia-smi topo -p2p r", "which GPUs can reach each other's memory",
         readPeerMatrices},
        {"nvidia-smi nvlink -s", "nvidia-smi nvlink -s", "the state, rate, errors or far end of every NVLink",
         readNvLinkStatus},
        {"nvidia-smi --query-gpu",
         "nvidia-smi --format=csv --query-gpu=index,name,pci.bus_id,pcie.link.gen.current,pcie.link.gen.max,"
         "pcie.link.width.current,pcie.link.width.max",
         state, readQueryCsv},
    };
}

} // namespace lanemap
