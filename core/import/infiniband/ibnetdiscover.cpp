// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/cable_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "model/text.h"

#include <array>
#include <ctime>
#include <unordered_map>

namespace lanemap {
namespace {

/// "S-0002c90300000a00", with its quotes.
std::optional<DeviceName> takeNodeId(LineCursor& cursor)
{
    constexpr auto roles = std::to_array<std::pair<std::string_view, DeviceRole>>(
        {{"\"S-", DeviceRole::Switch}, {"\"H-", DeviceRole::Adapter}, {"\"R-", DeviceRole::Router}});
    for (const auto& [opening, role] : roles) {
        if (cursor.skip(opening)) {
            const auto guid = cursor.guid();
            return guid && cursor.skip("\"") ? std::optional(DeviceName{role, *guid, {}}) : std::nullopt;
        }
    }
    return std::nullopt;
}

/// "[1]", then perhaps the number on the chassis as "[ext 3]", and the port's GUID in brackets.
bool takeBracketedPort(LineCursor& cursor, PortName& port)
{
    port.number = cursor.skip("[") ? cursor.number() : std::nullopt;
    if (!port.number || !cursor.skip("]") || (cursor.skip("[ext") && !cursor.upTo("]")))
        return false;
    if (!cursor.skip("("))
        return true;
    port.guid = cursor.guid().value_or(Guid());
    return cursor.skip(")");
}

/// `# lid 3 lmc 0 "leaf2" lid 6 4xHDR`. Old versions stop earlier.
bool readRowComment(LineCursor& cursor, PortReading& reading)
{
    if (!cursor.skip("#"))
        return cursor.done();
    if (cursor.skip("lid")) {
        reading.port.lid = assignedLid(cursor.number());
        if (cursor.skip("lmc"))
            cursor.number();
    }
    if (cursor.skip("\"")) {
        const auto description = cursor.upToLast("\"");
        if (!description)
            return false;
        reading.peer->device.description = descriptionOf(*description);
    }
    if (cursor.skip("lid"))
        reading.peer->lid = assignedLid(cursor.number());
    if (cursor.done())
        return true;
    const auto mode = takeMode(cursor);
    reading.mode = mode.value_or(CableMode());
    return mode.has_value();
}

Moment momentOfCtime(std::string_view text)
{
    std::tm parts{};
    if (!strptime(std::string(text).c_str(), "%a %b %d %H:%M:%S %Y", &parts))
        return {};
    const std::time_t seconds = timegm(&parts);
    return seconds > 0 ? Moment{.clock = Seconds(seconds)} : Moment();
}

bool isGroupTitle(std::string_view text)
{
    constexpr auto titles = std::to_array<std::string_view>(
        {"Non-Chassis Nodes", "# Spine Nodes", "# Line Nodes", "# Chassis ", "# Max of ", "# Reported max hops",
         "# Total MADs used", "vendid=0x", "switchguid=0x", "caguid=0x", "rtguid=0x", "hcaguids=0x", "switchguids=0x"});
    LineCursor chassis(text);
    return std::ranges::any_of(titles, [&](std::string_view title) { return text.starts_with(title); })
        || (chassis.skip("Chassis ") && chassis.number() && (chassis.done() || chassis.skip("(guid 0x")));
}

class TopologyListing final : public CableListing {
public:
    explicit TopologyListing(const Document& document) : CableListing(document, "ibnetdiscover") {}

private:
    std::uint64_t keyOf(const PortName& port) const override { return port.device.guid.value; }

    Fit take(std::size_t line, std::string_view text) override
    {
        LineCursor cursor(text);
        if (text.starts_with('['))
            return takeRow(line, text);
        if (cursor.skip("Switch ") || cursor.skip("Ca ") || cursor.skip("Hca ") || cursor.skip("Rt "))
            return takeHeading(line, cursor);
        if (cursor.skip("# Topology file:")) {
            if (!m_network.devices.empty() || !m_network.ports.empty())
                return Fit::Another;
            m_time
                = cursor.skip("generated on") && !document().endsWithin(line) ? momentOfCtime(cursor.rest()) : Moment();
            return Fit::Taken;
        }
        if (cursor.skip("# Initiated from node"))
            m_start = cursor.guid().value_or(Guid());
        else if (cursor.skip("devid=0x"))
            m_next.deviceId = cursor.number(16);
        else if (cursor.skip("sysimgguid="))
            m_next.system = cursor.guid().value_or(Guid());
        else if (!isGroupTitle(text))
            return Fit::Foreign;
        if (followsGap(line) && !m_blocks.empty() && m_inBlock)
            m_blocks.back().intact = false;
        if (text.starts_with("vendid=") || (followsGap(line) && !text.starts_with("devid=")))
            m_next = {};
        m_inBlock = false;
        return Fit::Taken;
    }

    /// `36 "S-..." # "leaf2" enhanced port 0 lid 3 lmc 0`
    Fit takeHeading(std::size_t line, LineCursor cursor)
    {
        const auto portCount = cursor.number();
        if (!portCount || !cursor.rest().starts_with('"'))
            return Fit::Foreign;
        const auto name = takeNodeId(cursor);
        if (name && m_devices.contains(name->guid.value))
            return Fit::Another;
        DeviceReading device = std::exchange(m_next, {});
        if (followsGap(line) || isFiltered())
            device = {};
        m_inBlock = false;
        if (!name || document().endsWithin(line))
            return Fit::Unreadable;
        device.name = *name;
        device.portCount = portCount;
        if (device.deviceId == 0)
            device.deviceId.reset();
        cursor.skip("#");
        const auto description
            = cursor.skip("\"") ? cursor.upToLast("\"") : cursor.rest().substr(0, cursor.rest().find(" port 0 lid"));
        if (!description)
            return Fit::Unreadable;
        device.name.description = descriptionOf(*description);
        if (cursor.upTo("port 0 lid"))
            device.lid = assignedLid(cursor.number());
        m_devices.emplace(name->guid.value, m_network.devices.size());
        startBlock(line, std::move(device));
        m_inBlock = !mayLackHeadings();
        m_afterGap = false;
        return Fit::Taken;
    }

    Fit takeRow(std::size_t line, std::string_view text)
    {
        if (!contains(text, "\"S-") && !contains(text, "\"H-") && !contains(text, "\"R-"))
            return Fit::Foreign;
        PortReading reading;
        LineCursor cursor(text);
        const auto peer = takeBracketedPort(cursor, reading.port) ? takeNodeId(cursor) : std::nullopt;
        if (!peer || !takeBracketedPort(cursor, reading.peer.emplace(PortName{.device = *peer}))
            || !readRowComment(cursor, reading))
            return Fit::Unreadable;
        if (document().endsWithin(line)) {
            if (!reading.mode.known())
                return Fit::Unreadable;
            // It may have gone on as FDR10.
            if (text.ends_with("FDR"))
                reading.mode.speed.reset();
        }
        m_afterGap = m_afterGap || followsGap(line) || isFiltered();
        m_inBlock = m_inBlock && fitsLastDevice(reading.port);
        if (m_inBlock) {
            const DeviceReading& device = m_network.devices.back();
            reading.port.device = device.name;
            reading.port.lid = reading.port.lid ? reading.port.lid : device.lid;
        }
        if (!m_inBlock || m_afterGap)
            m_doubtful.push_back(m_network.ports.size());
        addRow(line, std::move(reading), m_inBlock);
        return Fit::Taken;
    }

    bool fitsLastDevice(PortName port) const
    {
        const DeviceReading& device = m_network.devices.back();
        const bool isSwitch = device.name.role == DeviceRole::Switch;
        port.device.guid = device.name.guid;
        return port.number <= device.portCount && !(isSwitch && (port.guid.known() || port.lid)) && !rowOf(port)
            && (isSwitch || !m_afterGap || port.guid.known());
    }

    /// A row whose heading may have been left out takes its near end from the far end's row. With no name for its near
    /// end, it still tells how the far one runs.
    void placeDoubtfulRows()
    {
        std::vector<std::pair<std::size_t, PortName>> corrections;
        for (const std::size_t at : m_doubtful) {
            const PortReading& reading = m_network.ports[at];
            if (const PortReading* far = rowOf(*reading.peer); far && far->peer->number == reading.port.number)
                corrections.emplace_back(at, *far->peer);
        }
        for (auto& [at, port] : corrections)
            m_network.ports[at].port = std::move(port);
        for (const std::size_t at : m_doubtful) {
            PortReading& reading = m_network.ports[at];
            if (!reading.port.device.guid.known() && !reading.port.guid.known()) {
                reading.port = *std::exchange(reading.peer, std::nullopt);
                reading.physicalState = "LinkUp";
            }
        }
    }

    /// Follows a directed route from where the tool ran, to say where the silent device is plugged in.
    void locate(Silence& silence)
    {
        PortName port{.device = {.guid = m_start}};
        for (std::size_t hop = 0; hop < silence.route.size(); ++hop) {
            port.number = silence.route[hop];
            const PortReading* row = rowOf(port);
            if (row && row->peer)
                port = *row->peer;
            else if (hop + 1 < silence.route.size())
                return;
            else
                silence.ofNewDevice = true;
            if (row && hop + 1 == silence.route.size())
                silence.ofNewDevice = false;
        }
        const auto found = m_devices.find(port.device.guid.value);
        if (found == m_devices.end() || silence.lid)
            return;
        port.device = m_network.devices[found->second].name;
        silence.name = silence.ofNewDevice ? deviceBeyond(port) : port.device.description;
        if (silence.ofNewDevice)
            silence.port.reset();
        m_blocks[found->second].intact = false;
    }

    void finish() override
    {
        bool whole = m_doubtful.empty() && !m_network.ports.empty();
        for (const PortReading& reading : m_network.ports) {
            if (listsBothEnds(reading))
                continue;
            whole = false;
            if (const auto far = m_devices.find(reading.peer->device.guid.value); far != m_devices.end())
                m_blocks[far->second].intact = false;
        }
        for (Silence& silence : m_silences)
            locate(silence);
        placeDoubtfulRows();
        conclude(whole);
    }

    Guid m_start;
    DeviceReading m_next; ///< what the lines above a heading say
    std::unordered_map<std::uint64_t, std::size_t> m_devices;
    std::vector<std::size_t> m_doubtful; ///< rows that may not be of the heading above them
    bool m_inBlock = false;
    bool m_afterGap = false;
};

} // namespace

std::vector<ReaderOutput> readIbnetdiscover(Document& document)
{
    return readFabricListings<TopologyListing>(document, {"\"S-", "\"H-", "“S-", "“H-"});
}

} // namespace lanemap
