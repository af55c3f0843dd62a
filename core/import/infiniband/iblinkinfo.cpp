// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/cable_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "model/text.h"

#include <unordered_map>
#include <unordered_set>

namespace lanemap {
namespace {

/// No adapter has more ports.
constexpr int mostAdapterPorts = 4;

class LinkInfoListing final : public CableListing {
public:
    explicit LinkInfoListing(const Document& document) : CableListing(document, "iblinkinfo") {}

private:
    /// Without a subnet manager there are no LIDs, and a far end has only its description.
    std::uint64_t keyOf(const PortName& port) const override
    {
        if (m_oneLineEach)
            return port.guid.value | port.device.guid.value;
        if (port.lid)
            return static_cast<std::uint64_t>(*port.lid);
        return port.device.description.empty() ? 0 : std::hash<std::string>()(port.device.description);
    }

    bool continuesRow(std::string_view text) const override { return text.starts_with("Down/"); }

    Fit take(std::size_t line, std::string_view text) override
    {
        if (contains(text, "==("))
            return takeRow(line, text);
        LineCursor cursor(text);
        DeviceName name;
        if (cursor.skip("Switch: 0x") || cursor.skip("Switch 0x"))
            name = {DeviceRole::Switch, cursor.guid().value_or(Guid()), {}};
        else if (cursor.skip("CA:") || cursor.skip("Router:"))
            name.role = text.starts_with("CA") ? DeviceRole::Adapter : DeviceRole::Router;
        const bool leadsRows = contains(document()[line + 1], "==(") || !m_network.devices.empty();
        if (!name.role || !(leadsRows || name.guid.known()))
            return Fit::Foreign;
        if (m_oneLineEach || (name.guid.known() && m_switches.contains(name.guid.value)))
            return Fit::Another;
        m_inBlock = false;
        if (document().endsWithin(line) || !text.ends_with(':'))
            return leadsRows ? Fit::Unreadable : Fit::Foreign;
        if (name.role != DeviceRole::Switch && repeatsPort(document()[line + 1]))
            return Fit::Another;
        name.description = descriptionOf(cursor.upToLast(":").value_or(""));
        m_switches.insert(name.guid.value);
        startBlock(line, {.name = std::move(name)});
        m_inBlock = !mayLackHeadings();
        return Fit::Taken;
    }

    bool repeatsPort(std::string_view row) const
    {
        LineCursor cursor(row);
        return cursor.rest().starts_with("0x") && m_adapterPorts.contains(cursor.guid().value_or(Guid()).value);
    }

    Fit takeRow(std::size_t line, std::string_view text)
    {
        LineCursor cursor(text);
        const Guid guid = text.starts_with("0x") ? cursor.guid().value_or(Guid()) : Guid();
        const auto description = cursor.skip("\"") ? cursor.upTo("\" ") : std::nullopt;
        auto reading = parseLinkRow(cursor.rest());
        if (!reading)
            return contains(text, "[") && text.front() >= '0' && text.front() <= '9' ? Fit::Unreadable : Fit::Foreign;
        if (!m_network.ports.empty() && m_oneLineEach != description.has_value())
            return Fit::Another;
        m_oneLineEach = description.has_value();
        PortName& port = reading->port;
        port.guid = guid;
        if (m_oneLineEach) {
            port.device.description = descriptionOf(*description);
            if (rowOf(port))
                return Fit::Another;
            m_inBlock = true;
            if (m_blocks.empty() || m_network.ports.back().port.guid != guid)
                startBlock(line, {.name = port.device});
        } else {
            m_inBlock = m_inBlock && fitsLastDevice(line, port);
            port.device = m_inBlock ? m_network.devices.back().name : DeviceName();
            if (!m_inBlock)
                port.device.role = guid.known() ? DeviceRole::Adapter : DeviceRole::Switch;
            if (guid.known())
                m_adapterPorts.insert(guid.value);
        }
        addRow(line, std::move(*reading), m_inBlock);
        return Fit::Taken;
    }

    /// A switch's rows all have its LID, which shows where a heading has been left out.
    bool fitsLastDevice(std::size_t line, const PortName& port) const
    {
        const Block& block = m_blocks.back();
        const bool isSwitch = m_network.devices.back().name.role == DeviceRole::Switch;
        if (isSwitch == port.guid.known())
            return false;
        if (block.endPort == block.firstPort)
            return isSwitch || !followsGap(line);
        const PortName& above = m_network.ports.back().port;
        return isSwitch ? port.lid == above.lid && (port.lid || port.number > above.number)
                        : port.number > above.number && !followsGap(line);
    }

    /// A far end's name outranks a heading that a gap parts from its first row.
    void checkHeadingsAboveGaps()
    {
        for (std::size_t at = 0; at < m_blocks.size(); ++at) {
            const Block& block = m_blocks[at];
            for (std::size_t row = block.firstPort; !block.intact && row < block.endPort; ++row) {
                const auto& peer = m_network.ports[row].peer;
                const PortReading* far = peer && peer->lid ? rowOf(*peer) : nullptr;
                if (!far || !far->peer || far->peer->device.description == m_network.devices[at].name.description)
                    continue;
                const DeviceName name{m_network.devices[at].name.role, {}, far->peer->device.description};
                for (std::size_t other = block.firstPort; other < block.endPort; ++other)
                    m_network.ports[other].port.device = name;
                m_blocks[at].endPort = block.firstPort;
            }
        }
    }

    /// The keys of the devices that have more ports than one under one address, more than an adapter can, or a managed
    /// switch's description.
    std::unordered_set<std::uint64_t> evidentSwitches() const
    {
        std::unordered_set<std::uint64_t> switches;
        std::unordered_map<std::uint64_t, std::optional<int>> numbers;
        const auto see = [&](const PortName& port) {
            if (numbers.emplace(keyOf(port), port.number).first->second != port.number || port.number > mostAdapterPorts
                || port.device.description.starts_with("MF0;"))
                switches.insert(keyOf(port));
        };
        for (const PortReading& row : m_network.ports) {
            see(row.port);
            if (row.peer)
                see(*row.peer);
        }
        return switches;
    }

    /// With -l, no line says what kind of device it is about.
    void assignRoles(const std::unordered_set<std::uint64_t>& switches, bool whole)
    {
        const auto assign = [&](PortName& port) {
            if (switches.contains(keyOf(port))) {
                port.device.role = DeviceRole::Switch;
                port.device.guid = std::exchange(port.guid, {});
            } else if (whole) {
                port.device.role = DeviceRole::Adapter;
            }
        };
        for (PortReading& row : m_network.ports) {
            assign(row.port);
            if (row.peer)
                assign(*row.peer);
        }
        for (std::size_t at = 0; at < m_blocks.size(); ++at)
            m_network.devices[at].name = m_network.ports[m_blocks[at].firstPort].port.device;
    }

    /// A port that is up and has no far end shows where a device gave no answer, better than its route does.
    void locateSilences()
    {
        std::vector<Silence> located;
        for (const PortReading& row : m_network.ports) {
            if (!row.peer && row.state != PortState::Down)
                located.push_back({.name = deviceBeyond(row.port)});
        }
        if (!located.empty())
            std::erase_if(m_silences, [](const Silence& silence) { return silence.ofNewDevice; });
        m_silences.insert(m_silences.end(), located.begin(), located.end());
    }

    void finish() override
    {
        const bool partial = ranWith({"-S", "-G", "-D", "-n", "--switch", "--port-guid", "--Direct", "--hops"});
        const auto isSwitch = [](const DeviceReading& device) { return device.name.role == DeviceRole::Switch; };
        const bool switchesOnly
            = ranWith({"--switches-only"}) || (m_blocks.size() > 1 && std::ranges::all_of(m_network.devices, isSwitch));
        const auto switches = m_oneLineEach || switchesOnly ? evidentSwitches() : std::unordered_set<std::uint64_t>();
        const auto isClosed = [&](const PortReading& row) {
            return listsBothEnds(row) || (switchesOnly && !switches.contains(keyOf(*row.peer)));
        };
        bool whole = !partial && std::ranges::all_of(m_network.ports, isClosed) && isConnected();
        if (m_oneLineEach)
            assignRoles(switches, whole && !hasGaps());
        else
            checkHeadingsAboveGaps();
        for (std::size_t at = 0; at < m_blocks.size(); ++at) {
            Block& block = m_blocks[at];
            DeviceReading& device = m_network.devices[at];
            whole = whole && block.endPort > block.firstPort;
            if (!isSwitch(device) || block.endPort == block.firstPort)
                continue;
            device.lid = m_network.ports[block.firstPort].port.lid;
            block.intact = block.intact && listsEveryPort(block);
            whole = whole && block.intact;
            // A list of switches alone can stop among the last one's hosts unnoticed.
            if (switchesOnly && at > 0 && at + 1 == m_blocks.size())
                block.intact = block.intact && block.endPort - block.firstPort >= m_fewestPorts;
            m_fewestPorts = std::min(m_fewestPorts, block.endPort - block.firstPort);
        }
        if (!partial)
            locateSilences();
        conclude(whole && !m_blocks.empty() && m_blocks.back().intact);
        for (std::size_t at = 0; at < m_blocks.size(); ++at) {
            DeviceReading& device = m_network.devices[at];
            if (device.everyCable && isSwitch(device))
                device.portCount = static_cast<int>(m_blocks[at].endPort - m_blocks[at].firstPort);
        }
        // An adapter's heading has only the description, which its rows have too.
        std::erase_if(m_network.devices, [](const DeviceReading& device) { return !device.name.guid.known(); });
    }

    std::unordered_set<std::uint64_t> m_switches;
    std::unordered_set<std::uint64_t> m_adapterPorts;
    std::size_t m_fewestPorts = networkPortLimit;
    bool m_oneLineEach = false;
    bool m_inBlock = false;
};

} // namespace

std::vector<ReaderOutput> readIblinkinfo(Document& document)
{
    return readFabricListings<LinkInfoListing>(document, {"] ==(", "]  ==("});
}

} // namespace lanemap
