// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/cable_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "model/text.h"

namespace lanemap {
namespace {

/// "SW 6 8 0x0000000000200003"
std::optional<PortName> takeTypedPort(LineCursor& cursor)
{
    PortName port;
    if (cursor.skip("SW "))
        port.device.role = DeviceRole::Switch;
    else if (cursor.skip("CA "))
        port.device.role = DeviceRole::Adapter;
    else if (cursor.skip("RT "))
        port.device.role = DeviceRole::Router;
    port.lid = assignedLid(cursor.number());
    port.number = cursor.number();
    const auto guid = cursor.rest().starts_with("0x") ? cursor.guid() : std::nullopt;
    if (!port.device.role || !port.number || !guid)
        return std::nullopt;
    (port.device.role == DeviceRole::Switch ? port.device.guid : port.guid) = *guid;
    return port;
}

/// `4x HDR - SW 9 4 0x... ( 'leaf4' - 'spine2' )`, or for a port with no far end `4x SDR 'leaf4'`.
bool readRestOfPortRow(LineCursor& cursor, PortReading& reading)
{
    const auto mode = takeMode(cursor);
    if (!mode)
        return false;
    if (!cursor.skip("- ")) {
        const auto name = cursor.skip("'") ? cursor.upToLast("'") : std::nullopt;
        reading.port.device.description = descriptionOf(name.value_or(""));
        return name.has_value();
    }
    reading.mode = *mode;
    reading.peer = takeTypedPort(cursor);
    const auto near = reading.peer && cursor.skip("(") && cursor.skip("'") ? cursor.upTo("' - '") : std::nullopt;
    const auto far = cursor.upToLast("'");
    if (!near || !far || !cursor.skip(")"))
        return false;
    reading.port.device.description = descriptionOf(*near);
    reading.peer->device.description = descriptionOf(*far);
    return true;
}

class PortReportListing final : public CableListing {
public:
    explicit PortReportListing(const Document& document) : CableListing(document, "ibnetdiscover") {}

private:
    std::uint64_t keyOf(const PortName& port) const override { return port.device.guid.value | port.guid.value; }

    bool continuesRow(std::string_view text) const override { return text.starts_with('\''); }

    Fit take(std::size_t line, std::string_view text) override
    {
        LineCursor cursor(text);
        const auto port = takeTypedPort(cursor);
        if (!port)
            return Fit::Foreign;
        PortReading reading{.port = *port};
        if (!readRestOfPortRow(cursor, reading))
            return Fit::Unreadable;
        if (rowOf(reading.port))
            return Fit::Another;
        if (m_network.ports.empty() || keyOf(m_network.ports.back().port) != keyOf(*port)) {
            const bool isSwitch = port->device.role == DeviceRole::Switch;
            if (isSwitch) {
                const bool headless = followsGap(line);
                startBlock(line, {.name = reading.port.device, .lid = port->lid});
                m_blocks.back().intact = m_blocks.back().intact && !headless;
            }
            m_inSwitch = isSwitch;
        }
        const bool wasIntact = !m_blocks.empty() && m_blocks.back().intact;
        addRow(line, std::move(reading), m_inSwitch);
        if (!m_inSwitch && wasIntact)
            m_blocks.back().intact = true;
        return Fit::Taken;
    }

    void finish() override
    {
        const bool whole = isConnected()
            && std::ranges::all_of(m_blocks, [&](const Block& block) { return listsEveryPort(block); })
            && std::ranges::all_of(m_network.ports, [&](const PortReading& row) { return listsBothEnds(row); });
        // Ports count down, so it is the first block that may lack some unnoticed.
        for (Block& block : m_blocks)
            block.intact = block.intact && listsEveryPort(block) && (whole || block.firstPort > 0);
        // A port whose far end gave no answer is printed as an empty one is.
        for (PortReading& row : m_network.ports) {
            if (!row.peer && m_silences.empty())
                row.state = PortState::Down;
        }
        conclude(whole);
    }

    bool m_inSwitch = false;
};

} // namespace

std::vector<ReaderOutput> readIbnetdiscoverPorts(Document& document)
{
    return readFabricListings<PortReportListing>(document, {" - SW ", " - CA ", " – SW ", " – CA "});
}

} // namespace lanemap
