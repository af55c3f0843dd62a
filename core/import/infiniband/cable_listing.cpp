// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/cable_listing.h"

#include <algorithm>
#include <span>

namespace lanemap {

std::uint64_t CableListing::rowKeyOf(const PortName& port) const
{
    // GUIDs that differ in a few bits must not make up for a difference in the numbers.
    constexpr std::uint64_t scrambler = 0x9e3779b97f4a7c15;
    return keyOf(port) * scrambler + static_cast<std::uint64_t>(port.number.value_or(0));
}

void CableListing::startBlock(std::size_t line, DeviceReading device)
{
    if (!m_blocks.empty() && followsGap(line))
        m_blocks.back().intact = false;
    device.source = sourceAt(line);
    m_network.devices.push_back(std::move(device));
    m_blocks.push_back({m_network.ports.size(), m_network.ports.size(), !isFiltered()});
}

void CableListing::addRow(std::size_t line, PortReading reading, bool inBlock)
{
    if (!m_blocks.empty()) {
        Block& block = m_blocks.back();
        block.intact = block.intact && inBlock && !followsGap(line);
        if (inBlock)
            block.endPort = m_network.ports.size() + 1;
    }
    if (keyOf(reading.port) != 0)
        m_rows.emplace(rowKeyOf(reading.port), m_network.ports.size());
    reading.source = sourceAt(line);
    m_network.ports.push_back(std::move(reading));
}

const PortReading* CableListing::rowOf(const PortName& port) const
{
    const auto found = m_rows.find(rowKeyOf(port));
    return found == m_rows.end() ? nullptr : &m_network.ports[found->second];
}

bool CableListing::listsEveryPort(const Block& block) const
{
    const auto rows = std::span(m_network.ports).subspan(block.firstPort, block.endPort - block.firstPort);
    return rows.size() > 1 && std::ranges::any_of(rows, [](const PortReading& row) { return row.peer.has_value(); })
        && std::ranges::all_of(rows, [&](const PortReading& row) {
               return row.port.number > 0 && row.port.number <= std::ssize(rows);
           });
}

bool CableListing::isConnected() const
{
    std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> unreached;
    for (const PortReading& row : m_network.ports) {
        if (row.peer)
            unreached[keyOf(row.port)].push_back(keyOf(*row.peer));
    }
    if (unreached.empty())
        return false;
    for (std::vector reached{unreached.begin()->first}; !reached.empty();) {
        const auto device = unreached.extract(reached.back());
        reached.pop_back();
        if (device)
            reached.insert(reached.end(), device.mapped().begin(), device.mapped().end());
    }
    return unreached.empty();
}

void CableListing::conclude(bool whole)
{
    if (m_network.ports.empty() && m_network.devices.empty())
        return;
    whole = whole && !hasGaps();
    for (std::size_t at = 0; at < m_blocks.size(); ++at) {
        const Block& block = m_blocks[at];
        m_network.devices[at].everyCable
            = block.intact && block.endPort > block.firstPort && (whole || at + 1 < m_blocks.size());
    }
    addSweep(SweepKind::Cables, whole);
}

} // namespace lanemap
