// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/nvidia_smi/remote_links.h"

#include "discover/peer_links.h"

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

using FarEndCounts = std::map<std::optional<PciAddress>, int>;

/// nvidia-smi counts in the order of the addresses. If the far ends are these GPUs, that order must give each pair
/// the same number of links from both sides, and no GPU a link to itself.
bool leadToEachOther(const std::vector<FarEndCounts>& counts, const std::vector<std::optional<PciAddress>>& ends)
{
    if (ends.size() != counts.size() || !ends.front())
        return false;
    const auto between = [&](std::size_t from, std::size_t to) {
        const auto found = counts[from].find(ends[to]);
        return found == counts[from].end() ? 0 : found->second;
    };
    for (std::size_t from = 0; from < counts.size(); ++from) {
        for (std::size_t to = from; to < counts.size(); ++to) {
            if (between(from, to) != (from == to ? 0 : between(to, from)))
                return false;
        }
    }
    return true;
}

} // namespace

void addRemoteLinks(ReaderOutput& reading, const std::vector<RemoteLinks>& gpus)
{
    if (gpus.empty())
        return;
    Machine& machine = reading.snapshot.machine;
    const Source source = machine.node(gpus.front().gpu).source;
    std::vector<FarEndCounts> counts(gpus.size());
    std::map<std::optional<PciAddress>, std::size_t> gpusReaching;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
        for (const auto& [number, address] : gpus[gpu].farEnds)
            gpusReaching[address] += counts[gpu][address]++ == 0 ? 1U : 0U;
    }
    std::vector<std::optional<PciAddress>> ends;
    for (const auto& [address, reaching] : gpusReaching)
        ends.push_back(address);

    if (leadToEachOther(counts, ends)) {
        for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
            machine.findNode(gpus[gpu].gpu)->pci = ends[gpu];
            for (std::size_t peer = 0; peer < gpu; ++peer) {
                if (const auto found = counts[gpu].find(ends[peer]); found != counts[gpu].end())
                    ensurePeerLink(machine, LinkKind::NvLink, gpus[peer].gpu, gpus[gpu].gpu, source).count
                        = found->second;
            }
        }
        return;
    }
    // Only a switch is reached by every GPU, or has its address hidden.
    const bool hidden = ends.size() == 1 && (!ends.front() || ends.front()->bus == 0xff);
    const bool shared = gpus.size() > 2
        && std::ranges::any_of(gpusReaching, [&](const auto& entry) { return entry.second == gpus.size(); });
    if (!hidden && !shared) {
        reading.note(NoticeKind::Skipped, "where the NVLinks lead, since the text gives no GPU's own address", source);
        return;
    }
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
        for (const auto& [address, count] : counts[gpu]) {
            const NodeId fabric = ensureNvSwitch(machine, address, source);
            Link& link = ensurePeerLink(machine, LinkKind::NvLink, gpus[gpu].gpu, fabric, source);
            link.count = link.count.value_or(0) + count;
        }
    }
}

} // namespace lanemap
