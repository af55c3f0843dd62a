// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/machine.h"

#include <filesystem>

namespace lanemap {

enum class GpuForm {
    Card,      ///< in a slot; any NVLinks or xGMI links need a bridge
    Consumer,  ///< a card whose driver may offer neither peer access nor GPUDirect
    Module,    ///< SXM or OAM, wired to its peers by the board
    Superchip, ///< joined to its CPU by something other than PCIe
};
constexpr const char* spellingOf(GpuForm form)
{
    switch (form) {
    case GpuForm::Card:
        return "card";
    case GpuForm::Consumer:
        return "consumer";
    case GpuForm::Module:
        return "module";
    case GpuForm::Superchip:
        return "superchip";
    }
    return nullptr;
}

/// Whether a board wires its links, so that they need no bridge.
constexpr bool isOnBoard(GpuForm form)
{
    switch (form) {
    case GpuForm::Card:
    case GpuForm::Consumer:
        return false;
    case GpuForm::Module:
    case GpuForm::Superchip:
        break;
    }
    return true;
}

/// A board that wires each GPU to only some of the others.
struct PartialMesh {
    int gpus = 0;
    int peers = 0;  ///< of each GPU
    int widest = 0; ///< the most links between two of them
};

/// A GPU's NVLinks or xGMI links.
struct FabricPorts {
    std::optional<int> generation;
    int links = 0;
    Rate laneRate;
    std::optional<int> perPeer; ///< the links that a copy to any one peer can use, on a full board
    std::optional<PartialMesh> mesh;
    bool optional = false; ///< it is also sold alone, with its links unwired
};

/// What is known of one model of GPU, adapter, switch or CPU. Whatever does not apply to its kind is unset.
struct DeviceModel {
    std::string name;
    NodeKind kind = NodeKind::Device; ///< Gpu, Hca, PcieSwitch (NVSwitches too) or Package
    std::vector<PciId> ids;
    std::vector<std::vector<std::string>> phrases; ///< a name matches if it has every word of one of these
    PcieMode pcie;
    GpuForm form = GpuForm::Card;
    std::optional<FabricPorts> fabric;
    std::optional<int> boardGpus;      ///< how many a full board carries; of an NVSwitch too
    std::optional<int> smallBoardGpus; ///< and a smaller one that has no switches
    std::optional<int> adapterWidth;   ///< of the adapters' links, where the GPU's one board makes them narrow
    bool nvLinkToGpus = false;         ///< of a CPU: host copies take NVLink rather than PCIe
    bool gpuDirect = true;
    std::optional<Rate> memoryRate;
    std::optional<Rate> hostLinkRate;
    std::optional<Rate> copyEngineRate; ///< the most that one copy engine moves over xGMI
    std::optional<Rate> portRate;
    std::optional<Rate> peerAcrossSockets;
    std::map<std::string, std::string> sources; ///< by field; "*" stands for the rest
};

class Catalogue {
public:
    /// Adds a file's models, which then take precedence. Throws Error, naming the entry and field.
    void extend(std::string_view json);

    /// By name where that is known, else by id. Null for an unknown model.
    const DeviceModel* find(NodeKind kind, std::string_view name, std::optional<PciId> id = {}) const;
    /// Of any kind.
    const DeviceModel* find(PciId id) const;
    std::vector<const DeviceModel*> models() const;

private:
    std::vector<std::vector<DeviceModel>> m_files; ///< the latest first
};

/// Where a site's own entries are looked for; later files take precedence.
std::vector<std::filesystem::path> siteCataloguePaths();
/// The built-in catalogue with the site's files. Throws Error, naming the file, if one of those is wrong.
Catalogue loadCatalogue();
/// The same, loaded once.
const Catalogue& catalogue();

/// The node's entry in catalogue(), or null. Quick on repeated calls.
const DeviceModel* modelOf(const Node& node);
/// The partial meshes of every model, for machines whose GPUs are unnamed.
const std::vector<PartialMesh>& knownMeshes();
/// The catalogue's name for a chip, such as "H100 SXM5"; empty if it has none.
std::string modelNameOf(PciId id);

} // namespace lanemap
