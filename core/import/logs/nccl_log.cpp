// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/nccl_log.h"

#include "import/fields.h"
#include "import/reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

std::string_view wordAfter(std::string_view text, std::string_view marker)
{
    const std::string_view rest = textAfterMarker(text, marker).value_or("");
    return rest.substr(0, rest.find(' '));
}

/// NCCL packs an address into one number, and newer versions put the system's before it: "0-17000".
std::optional<PciAddress> unpackBusId(std::string_view word)
{
    const auto id = parseUnsigned(word.substr(word.find('-') + 1), 16);
    if (!id || (*id >> 4U & 0xffU) > 0x1f || (*id & 0xfU) > 7 || *id >> 52U != 0)
        return std::nullopt;
    return PciAddress{static_cast<std::uint32_t>(*id >> 20U), static_cast<std::uint8_t>(*id >> 12U),
                      static_cast<std::uint8_t>(*id >> 4U), static_cast<std::uint8_t>(*id & 0xfU)};
}

/// The rank in "Channel 00/0 : 3[3]" or "4[0] [send]".
std::optional<int> rankOfEnd(std::string_view word)
{
    return parseInt(word.substr(0, word.find('[')));
}

/// The host of "node1:4100:4188", which ends the text.
std::string_view hostOfProcess(std::string_view text)
{
    for (int number = 0; number < 2; ++number) {
        const std::size_t colon = text.find_last_not_of("0123456789");
        if (colon == std::string_view::npos || colon + 1 == text.size() || text[colon] != ':')
            return {};
        text = text.substr(0, colon);
    }
    constexpr std::string_view hostCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    return text.substr(text.find_last_not_of(hostCharacters) + 1);
}

Event ncclEvent(const char* message, std::string text, std::string detail, const Source& source)
{
    return {.message = message, .text = printable(text), .detail = printable(detail), .source = source};
}

} // namespace

std::optional<NcclLine> parseNcclLine(std::string_view line)
{
    constexpr std::string_view marker = "NCCL ";
    const std::size_t at = line.find(marker);
    const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + marker.size());
    const bool warning = rest.starts_with("WARN ");
    if (!warning && !rest.starts_with("INFO") && !rest.starts_with("CALL ") && !rest.starts_with("TRACE "))
        return std::nullopt;
    const std::string_view before = line.substr(0, at);
    const std::size_t device = before.find(" [", before.find(':'));
    NcclLine parsed{hostOfProcess(trim(before)), trim(rest.substr(4)), warning};
    for (std::size_t end = device; parsed.host.empty() && end != std::string_view::npos;
         end = before.find(" [", end + 1))
        parsed.host
            = hostOfProcess(before.substr(end - std::min<std::size_t>(end, 300), std::min<std::size_t>(end, 300)));
    return parsed;
}

std::optional<NcclLog::Transport> NcclLog::transportOf(std::string_view route)
{
    if (route.starts_with("P2P/"))
        return contains(route, "MNNVL") ? Transport::MultiNodeNvLink : Transport::Peer;
    if (route.starts_with("SHM") || route.starts_with("direct shared memory"))
        return Transport::HostMemory;
    if (route.starts_with("NET/Socket/"))
        return Transport::Socket;
    // A whole route ends in the adapter's number, or goes on after it.
    if (!route.starts_with("NET/") || std::ranges::count(route, '/') < 2)
        return std::nullopt;
    return contains(route, "/GDRDMA") ? Transport::GpuDirect : Transport::Staged;
}

std::string_view NcclLog::transportInWords(Transport transport)
{
    switch (transport) {
    case Transport::Peer:
        return "by peer access";
    case Transport::MultiNodeNvLink:
        return "over multi-node NVLink";
    case Transport::HostMemory:
        return "through host memory";
    case Transport::GpuDirect:
        return "over the network with GPUDirect RDMA";
    case Transport::Staged:
        return "over the network without GPUDirect";
    case Transport::Socket:
        return "over TCP sockets";
    }
    return {};
}

void NcclLog::take(const NcclLine& line, const Source& source)
{
    const std::string_view message = line.message;
    // Processes that share a file write over each other.
    if (line.isWarning || contains(message, "NCCL INFO"))
        return;
    if (message.starts_with("Channel ") || message.starts_with("Ring ")) {
        takeRoute(message, source);
    } else if (message.starts_with("GPU/")) {
        takeGraphLine(message, source);
    } else if (message.starts_with("comm ") || message.starts_with("ncclCommInit")) {
        takeRank(message, source);
    } else if (message.starts_with("NCCL version ") || message.starts_with("RCCL version")) {
        m_amd = m_amd || message.starts_with('R');
        const std::string_view version = wordAfter(message, contains(message, " : ") ? ":" : "version");
        m_version = contains(version, "+") || contains(version, "-") ? version.substr(0, version.find_first_of("+-"))
                                                                     : m_version;
    } else if (message.starts_with("NCCL_IB_DISABLE set by environment to 1")) {
        m_whyNoRdma = "NCCL_IB_DISABLE=1 is set";
    } else if (message.starts_with("NCCL_NET set by environment to Socket")) {
        m_whyNoRdma = "NCCL_NET=Socket is set";
    } else if (message.starts_with("NET/IB : No device found") && m_whyNoRdma.empty()) {
        m_whyNoRdma = "it found no RDMA device";
    } else if (message.starts_with("NCCL_NET_GDR_LEVEL set by environment to ")) {
        m_whyNoGpuDirect = fmt::format("NCCL_NET_GDR_LEVEL={} is set", wordAfter(message, " to ").substr(0, 8));
    } else if (contains(message, "GPU Direct RDMA Disabled for") && m_whyNoGpuDirect.empty()) {
        m_whyNoGpuDirect = contains(message, "distance") ? "the HCA is too far from the GPU"
                                                         : "neither nvidia-peermem nor DMA-BUF is available";
    } else {
        m_topologyFile = m_topologyFile || message.starts_with("NCCL_TOPO_FILE set");
        m_amd = m_amd || message.starts_with("ROCr version") || contains(message, "RCCL");
    }
}

/// "comm 0x1 rank 2 nranks 8 cudaDev 2 nvmlDev 2 busId a6000 commId 0x4a - Init START"
void NcclLog::takeRank(std::string_view message, const Source& source)
{
    if (const auto machines
        = contains(message, " localRanks ") ? parseInt(wordAfter(message, " nNodes ")) : std::nullopt)
        m_machines = std::max(m_machines.value_or(1), *machines);
    const auto address = unpackBusId(wordAfter(message, " busId "));
    const bool whole = message.ends_with(" - Init COMPLETE") || message.ends_with(" - Init START");
    if (!address || !whole || m_gpus.size() >= importedDeviceLimit)
        return;
    SeenGpu& gpu = m_gpus.try_emplace(*address, SeenGpu{{}, source}).first->second;
    if (const auto number = parseInt(wordAfter(message, " nvmlDev ")))
        gpu.number = number;
}

/// "GPU/0-17000 :GPU/0-17000 (0/5000.0/LOC) GPU/0-65000 (1/240.0/NVL)": the hops, rate and kind of each path.
void NcclLog::takeGraphLine(std::string_view message, const Source& source)
{
    const std::vector<std::string_view> words = splitWords(message);
    const auto from = unpackBusId(words.front().substr(words.front().find('/') + 1));
    // With multi-node NVLink, the graph has other systems' GPUs too.
    const auto isOwn = [](std::string_view name) { return !contains(name, "-") || contains(name, "GPU/0-"); };
    if (!from || !isOwn(words.front()) || m_nvlinks.size() + m_gpus.size() >= importedDeviceLimit)
        return;
    for (std::size_t index = 1; index + 1 < std::min(words.size(), importedDeviceLimit); index += 2) {
        const auto name = textAfterMarker(words[index], "GPU/");
        const auto to = name && isOwn(words[index]) ? unpackBusId(*name) : std::nullopt;
        const auto path = split(words[index + 1], '/');
        const auto rate = path.size() == 3 && path[0] == "(1" && (path[2] == "NVL)" || path[2] == "XGMI)")
            ? parseDouble(path[1])
            : std::nullopt;
        if (to == from && words[index + 1].ends_with("/LOC)"))
            m_gpus.try_emplace(*from, SeenGpu{{}, source});
        if (to && rate && to != from)
            m_nvlinks.try_emplace({*from, *to}, *rate, source);
    }
}

/// "Channel 00/0 : 3[3] -> 4[0] [send] via NET/IB/1/GDRDMA"
void NcclLog::takeRoute(std::string_view message, const Source& source)
{
    constexpr std::size_t mostPairs = 4096;
    const auto transport = transportOf(textAfterMarker(message, " via ").value_or(""));
    const auto from = transport ? rankOfEnd(wordAfter(message, " : ")) : std::nullopt;
    const auto to = from ? rankOfEnd(wordAfter(message, " -> ")) : std::nullopt;
    if (!to)
        return;
    Route& route = m_routes[*transport];
    if (route.pairs.empty())
        route = {{}, std::string(message.substr(0, 200)), source};
    if (route.pairs.size() < mostPairs)
        route.pairs.insert(std::minmax(*from, *to));
    // Before Ampere, sends are staged by design.
    m_receivesStaged = m_receivesStaged || (transport == Transport::Staged && contains(message, "[receive]"));
}

void NcclLog::addNvLinks(Snapshot& snapshot, const std::map<PciAddress, NodeId>& ids) const
{
    // NCCL's figures for one link differ by generation, but never between its two directions.
    constexpr double evenShare = 0.95;
    for (const auto& [direction, seen] : m_nvlinks) {
        const auto& [from, to] = direction;
        const auto& [rate, source] = seen;
        if (!ids.contains(from) || !ids.contains(to))
            continue;
        Link& link = snapshot.machine.ensureLink(m_amd ? LinkKind::Xgmi : LinkKind::NvLink, ids.at(from), ids.at(to));
        link.source = source;
        link.inferred = m_topologyFile;
        const auto back = m_nvlinks.find({to, from});
        if (back == m_nvlinks.end() || rate >= evenShare * back->second.first)
            continue;
        snapshot.events.push_back(ncclEvent("nccl-uneven-nvlink", "",
                                            fmt::format("from {} to {} for {:g} GB/s but the way back for {:g}{}",
                                                        toString(from), toString(to), rate, back->second.first,
                                                        m_topologyFile ? ", as NCCL_TOPO_FILE says" : ""),
                                            source));
    }
}

void NcclLog::addRoutes(Snapshot& snapshot, bool severalHosts) const
{
    constexpr std::size_t mostListed = 8;
    std::vector<std::string> summaries;
    std::vector<std::string> lists;
    for (const auto& [transport, route] : m_routes) {
        summaries.push_back(fmt::format("{} {}",
                                        countOf(route.pairs.size(), summaries.empty() ? "pair of ranks" : "pair",
                                                summaries.empty() ? "pairs of ranks" : "pairs"),
                                        transportInWords(transport)));
        std::vector<std::string> pairs;
        for (const auto& [first, second] : route.pairs) {
            if (pairs.size() <= mostListed)
                pairs.push_back(pairs.size() < mostListed ? fmt::format("{}-{}", first, second) : "more");
        }
        lists.push_back(fmt::format("{} {}", joinProse(pairs), transportInWords(transport)));
    }
    if (!m_routes.empty()) {
        snapshot.events.push_back(ncclEvent("nccl-routes", "Ranks " + join(lists, "; "), joinProse(summaries),
                                            m_routes.begin()->second.source));
    }
    const auto add = [&](Transport transport, const char* message, const std::string& why) {
        if (const auto route = m_routes.find(transport); route != m_routes.end())
            snapshot.events.push_back(ncclEvent(message, route->second.line, why, route->second.source));
    };
    add(Transport::HostMemory, "nccl-host-memory", "");
    // One machine talks to itself over the network only when it is told to.
    if (m_machines == 1 && !severalHosts)
        return;
    add(Transport::Socket, "nccl-sockets", m_whyNoRdma);
    if (m_receivesStaged && !m_routes.contains(Transport::GpuDirect))
        add(Transport::Staged, "nccl-staged", m_whyNoGpuDirect);
}

void NcclLog::addTo(Snapshot& snapshot, bool severalHosts) const
{
    Machine& machine = snapshot.machine;
    if (!m_version.empty())
        machine.software[m_amd ? "rccl" : "nccl"] = m_version;
    std::set<std::optional<int>> numbers;
    for (const auto& [address, gpu] : m_gpus)
        numbers.insert(gpu.number);
    // In a container of its own, each rank's GPU is number 0.
    const bool numbered = numbers.size() == m_gpus.size() && !numbers.contains(std::nullopt);
    std::map<PciAddress, NodeId> ids;
    for (const auto& [address, gpu] : m_gpus) {
        const Node* known = machine.findNode(address);
        ids[address] = known ? known->id
                             : machine
                                   .addNode({.id = NodeId("rank-" + toString(address)),
                                             .kind = NodeKind::Gpu,
                                             .pci = address,
                                             .vendor = m_amd ? GpuVendor::Amd : GpuVendor::Nvidia,
                                             .index = numbered ? gpu.number : std::nullopt,
                                             .source = gpu.source})
                                   .id;
    }
    addNvLinks(snapshot, ids);
    addRoutes(snapshot, severalHosts);
}

} // namespace lanemap
