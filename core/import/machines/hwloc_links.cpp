// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/machines/hwloc_links.h"

#include "discover/peer_links.h"
#include "hardware/catalogue.h"
#include "model/fabric_facts.h"

#include <algorithm>
#include <cmath>

namespace lanemap {
namespace {

/// MB/s from one node to another. Partitions of a GPU share its entry.
using Bandwidths = std::map<std::pair<NodeId, NodeId>, std::uint64_t>;

/// A long list runs over several elements.
std::vector<std::string_view> wordsOfList(pugi::xml_node matrix, const char* name)
{
    std::vector<std::string_view> words;
    for (const pugi::xml_node part : matrix.children(name))
        std::ranges::copy(splitWords(part.child_value()), std::back_inserter(words));
    return words;
}

std::optional<Bandwidths> bandwidthsIn(pugi::xml_node matrix, const HwlocObjects& objects)
{
    const auto indexes = wordsOfList(matrix, "indexes");
    const auto values = wordsOfList(matrix, "u64values");
    if (indexes.empty() || values.size() != indexes.size() * indexes.size())
        return std::nullopt;
    std::vector<NodeId> ids;
    for (const std::string_view index : indexes) {
        // A matrix over several types of object writes "OSDev:802".
        const auto found = objects.find(index.substr(index.find(':') + 1));
        ids.push_back(found == objects.end() ? NodeId() : found->second);
    }
    Bandwidths bandwidths;
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
        const NodeId& from = ids[cell / ids.size()];
        const NodeId& to = ids[cell % ids.size()];
        if (const auto value = parseUnsigned(values[cell]); value > 0U && !from.empty() && !to.empty() && from != to)
            bandwidths[{from, to}] = std::max(bandwidths[{from, to}], *value);
    }
    return bandwidths;
}

std::optional<int> nvLinksIn(std::uint64_t bandwidth, const Node& gpu)
{
    constexpr double mostLinks = 36;
    const DeviceModel* model = modelOf(gpu);
    const double known = model && model->fabric ? model->fabric->laneRate.gbPerSecond() : 25;
    // hwloc counts 20 GB/s for a link of the first generation, and 25 for later ones.
    for (const double lane : {known, 25.0, 20.0}) {
        const double links = static_cast<double>(bandwidth) / (lane * 1000);
        if (links == std::floor(links) && links <= mostLinks)
            return static_cast<int>(links);
    }
    return std::nullopt;
}

void addNvLinkMatrix(Machine& machine, const Bandwidths& bandwidths, const Source& source)
{
    for (const auto& [ends, bandwidth] : bandwidths) {
        if (const Node& gpu = machine.node(ends.first); gpu.kind == NodeKind::Gpu)
            ensurePeerLink(machine, LinkKind::NvLink, ends.first, ends.second, source).count
                = nvLinksIn(bandwidth, gpu);
    }
}

/// hwloc measures nothing here: it writes 100 GB/s divided by the hops, and the driver counts one hop to every GPU
/// in a hive. That proves a wire only where the hive is known to be a full mesh.
void addXgmiMatrix(Machine& machine, const Bandwidths& bandwidths, const Source& source)
{
    constexpr std::uint64_t oneHop = 100000;
    constexpr int mostMeshedPeers = 3;
    std::map<NodeId, int> peers;
    for (const auto& [ends, bandwidth] : bandwidths)
        ++peers[ends.first];
    for (const auto& [ends, bandwidth] : bandwidths) {
        machine.pairs.push_back({.a = ends.first, .b = ends.second, .peerAccess = true, .source = source});
        if (bandwidth < oneHop)
            continue;
        Link& link = ensurePeerLink(machine, LinkKind::Xgmi, ends.first, ends.second, source);
        const bool mi300OrLater = machine.node(ends.first).facts.get(fact::pciClass) == "1200";
        if (peers[ends.first] > mostMeshedPeers && !mi300OrLater) {
            link.inferred = true;
            link.facts.set(fact::reachOnly, true, source);
        }
    }
}

} // namespace

bool addHwlocLinks(Machine& machine, pugi::xml_node matrix, const HwlocObjects& objects, const Source& source)
{
    const std::string_view name = matrix.attribute("name").value();
    if (name != "NVLinkBandwidth" && name != "XGMIBandwidth")
        return true;
    const auto bandwidths = bandwidthsIn(matrix, objects);
    if (bandwidths)
        (name == "NVLinkBandwidth" ? addNvLinkMatrix : addXgmiMatrix)(machine, *bandwidths, source);
    // hwloc asks NVML about every GPU that NVML numbers.
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (bandwidths && name == "NVLinkBandwidth" && gpu->vendor == GpuVendor::Nvidia && gpu->index)
            machine.findNode(gpu->id)->facts.set(fact::nvlinksShown, true, source);
    }
    return bandwidths.has_value();
}

} // namespace lanemap
