// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/fabric_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "import/paste/shapes.h"
#include "model/text.h"

#include <array>

namespace lanemap {
namespace {

/// The number that asks for the sum over a switch's ports.
constexpr int allPortsOfSwitch = 255;

/// The port that "perfquery -x 12 7" asks about. Other ways to name one leave it unknown.
PortName portAskedBy(const PastedCommand* command)
{
    LineCursor cursor(command ? std::string_view(command->text) : "");
    if (!cursor.upTo("perfquery"))
        return {};
    while (cursor.skip("-x ") || cursor.skip("--extended ")) {
    }
    PortName port{.lid = assignedLid(parseInt(cursor.word()))};
    port.number = port.lid ? parseInt(cursor.word()) : std::nullopt;
    return port;
}

class PortCountersListing final : public FabricListing {
public:
    explicit PortCountersListing(const Document& document) : FabricListing(document, "perfquery") {}

private:
    bool spansCommands() const override { return true; }

    Fit take(std::size_t line, std::string_view text) override
    {
        LineCursor cursor(text);
        if (cursor.skip("# Port counters:") || cursor.skip("# Port extended counters:"))
            return takeHeading(line, cursor);
        if (text.starts_with('#') || document().commandAt(line) != m_blockCommand)
            m_inBlock = false;
        const std::string_view field = cursor.upTo(":").value_or("");
        if (field.empty() || !std::ranges::all_of(field, isWordCharacter))
            return Fit::Foreign;
        const bool dotted = cursor.rest().starts_with('.');
        const std::string counter(kernelCounterName(field));
        // Another heading's fields, as those of ibportstate, look the same.
        if (counter.empty())
            return dotted && m_inBlock ? Fit::Taken : Fit::Foreign;
        if (!dotted && !m_inBlock)
            return Fit::Foreign;
        while (cursor.skip(".") || cursor.skip("…")) {
        }
        const auto count = cursor.count();
        if (!count || document().endsWithin(line) || !(cursor.done() || cursor.skip("#")))
            return Fit::Unreadable;
        // A counter that comes twice is of another port, whose heading was left out.
        if (!m_inBlock || m_network.ports.back().errors.contains(counter)) {
            const PastedCommand* command = document().commandAt(line);
            startPort(line, command == m_blockCommand ? PortName() : portAskedBy(command));
        }
        m_network.ports.back().errors[counter] = *count;
        return Fit::Taken;
    }

    /// "Lid 2 port 7 (CapMask: 0x1300)"
    Fit takeHeading(std::size_t line, LineCursor cursor)
    {
        PortName port{.lid = cursor.skip("Lid") ? assignedLid(cursor.number()) : std::nullopt};
        port.number = cursor.upTo("port") ? cursor.number() : std::nullopt;
        m_inBlock = false;
        if (!port.number || document().endsWithin(line))
            return Fit::Unreadable;
        startPort(line, std::move(port));
        return Fit::Taken;
    }

    void startPort(std::size_t line, PortName port)
    {
        if (port.number == allPortsOfSwitch)
            port.number.reset();
        m_inBlock = true;
        m_blockCommand = document().commandAt(line);
        m_network.ports.push_back({.port = std::move(port), .source = sourceAt(line)});
    }

    void finish() override
    {
        const bool headed = !m_network.ports.empty();
        std::erase_if(m_network.ports, [](const PortReading& reading) { return reading.errors.empty(); });
        if (headed && m_network.ports.empty())
            note(NoticeKind::Skipped, "it has no error counters, which perfquery prints without -x");
        bool lacksCounters = false;
        for (PortReading& reading : m_network.ports) {
            // Old ports have no PortXmitWait.
            constexpr std::size_t standardCounters = 12;
            constexpr std::array telling{"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors"};
            lacksCounters = lacksCounters
                || !std::ranges::all_of(telling, [&](const char* name) { return reading.errors.contains(name); });
            reading.everyCounter = reading.errors.size() - reading.errors.count("port_xmit_wait") == standardCounters;
            if (reading.everyCounter)
                std::erase_if(reading.errors, [](const auto& counter) { return counter.second == 0; });
        }
        if (lacksCounters)
            note(NoticeKind::Incomplete, "the output of perfquery lacks some of the counters that show a bad cable");
        if (!m_silences.empty())
            addSweep(SweepKind::Counters, false);
    }

    const PastedCommand* m_blockCommand = nullptr;
    bool m_inBlock = false;
};

} // namespace

std::vector<ReaderOutput> readPerfquery(Document& document)
{
    return readFabricListings<PortCountersListing>(
        document,
        {"# Port counters:", "# Port extended counters:", "SymbolErrorCounter:.", "SymbolErrors:.",
         "LinkDownedCounter:.", "RcvErrors:."});
}

} // namespace lanemap
