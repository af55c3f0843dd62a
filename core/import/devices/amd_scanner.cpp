// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/devices/amd_scanner.h"

#include "model/port_facts.h"

#include <algorithm>

namespace lanemap {
namespace {

/// The partitions of an MI300 are listed as GPUs, at the functions of its one address.
void foldPartitions(Machine& machine)
{
    std::map<PciAddress, NodeId> devices;
    std::set<NodeId> partitions;
    for (const Node* gpu : machine.nodesOf(NodeKind::Gpu)) {
        if (!gpu->pci)
            continue;
        const PciAddress address{gpu->pci->domain, gpu->pci->bus, gpu->pci->device, 0};
        if (const auto [device, first] = devices.emplace(address, gpu->id); !first) {
            Facts& facts = machine.findNode(device->second)->facts;
            facts.set(fact::partitions, facts.get(fact::partitions).value_or(1) + 1, gpu->source);
            partitions.insert(gpu->id);
        }
    }
    if (!partitions.empty())
        machine.removeNodesIf([&](const Node& node) { return partitions.contains(node.id); });
}

} // namespace

AmdTopologyScanner::Table AmdTopologyScanner::tableNamed(std::string_view title)
{
    const std::string name = toLower(title);
    if (contains(name, "weight"))
        return Table::Weight;
    if (contains(name, "hops"))
        return Table::Hops;
    if (containsAny(name, {"link type", "link_type"}))
        return Table::LinkType;
    if (containsAny(name, {"bandwidth", "numa bw"}))
        return Table::Bandwidth;
    return containsAny(name, {"access", "link_status"}) ? Table::Access : Table::Other;
}

void AmdTopologyScanner::stateCell(Table table, int from, int to, std::string_view cell, std::size_t line)
{
    gpu(from, GpuVendor::Amd, line);
    gpu(to, GpuVendor::Amd, line);
    if (from == to || table == Table::Other)
        return;
    const std::string word = toLower(cell);
    if (table == Table::Access) {
        if (word == "true" || word == "enabled" || word == "false" || word == "disabled")
            statePeerAccess(gpuId(from), gpuId(to), word == "true" || word == "enabled", line);
        return;
    }
    Pair& pair = m_pairs.try_emplace(std::minmax(from, to), Pair{.line = line}).first->second;
    if (table == Table::Weight) {
        pair.weight = parseInt(cell);
    } else if (table == Table::Hops) {
        pair.hops = parseInt(cell);
    } else if (table == Table::LinkType && (word == "xgmi" || word == "pcie")) {
        pair.xgmi = word == "xgmi";
    } else if (const auto range = split(cell, '-'); table == Table::Bandwidth && range.size() == 2) {
        const auto one = parseInt(range[0]);
        const auto all = parseInt(range[1]);
        if (one && all)
            pair.bandwidth = {*one, *all};
    }
}

void AmdTopologyScanner::startTable(Table table)
{
    if (table != Table::Other && m_tables.contains(table))
        close();
    m_tables.insert(table);
}

void AmdTopologyScanner::stateMatrix(Table table, const TextMatrix& matrix, std::size_t line)
{
    for (const int column : matrix.columns)
        gpu(column, GpuVendor::Amd, line);
    reading(line).everyGpu = true;
    accept(matrix);
    matrix.forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
        stateCell(table, row.label, column, cell, row.line);
    });
}

void AmdTopologyScanner::addLinks(Machine& machine)
{
    // The kernel calls every pair in a hive one hop apart, but adds this weight for each link that it crosses.
    constexpr int weightOfOneLink = 15;
    const auto hasRate = [](const Pair& pair) { return pair.bandwidth && pair.bandwidth->second > 0; };
    // Where any pair has a rate, "0-0" means no link. Where none has, this chip reports no rates.
    const bool ratesReported = std::ranges::any_of(m_pairs, [&](const auto& entry) { return hasRate(entry.second); });
    const auto gpus = std::ssize(machine.nodesOf(NodeKind::Gpu));
    const bool twoGpus = gpus == 2;
    const auto stated
        = std::ranges::count_if(m_pairs, [](const auto& entry) { return entry.second.xgmi || entry.second.bandwidth; });
    if (stated > 0 && stated < gpus * (gpus - 1) / 2)
        machine.facts.set(fact::fabricCutOff, true);
    else if (stated > 0)
        machine.facts.set(fact::xgmiListed, true, document().sourceAt(m_pairs.begin()->second.line));
    for (const auto& [ends, pair] : m_pairs) {
        const bool adjacent
            = pair.xgmi == true && pair.hops.value_or(1) == 1 && pair.weight.value_or(0) <= weightOfOneLink;
        if (pair.xgmi == false || !(ratesReported && pair.bandwidth ? hasRate(pair) : adjacent))
            continue;
        Link& link = machine.ensureLink(LinkKind::Xgmi, gpuId(ends.first), gpuId(ends.second));
        link.source = document().sourceAt(pair.line);
        if (const auto [one, all] = pair.bandwidth.value_or(std::pair(0, 0)); one > 0 && all >= one && all % one == 0) {
            link.count = all / one;
            link.laneRate = Rate::fromBytesPerSecond(one * 1e6);
        } else if (pair.bandwidth && all == 0) {
            link.facts.set(fact::rateUnreported, true, link.source);
        }
        if (!hasRate(pair) && !pair.weight && !twoGpus)
            link.facts.set(fact::reachOnly, true, link.source);
    }
}

void AmdTopologyScanner::complete()
{
    if (isOpen()) {
        Machine& machine = reading(0).snapshot.machine;
        addLinks(machine);
        foldPartitions(machine);
    }
    m_pairs.clear();
    m_tables.clear();
}

} // namespace lanemap
