// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/fabric_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "import/paste/shapes.h"
#include "model/text.h"

namespace lanemap {
namespace {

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
        // Another heading's fields, as those of ibportstate, look the same.
        if (!m_inBlock || text.starts_with('#') || document().commandAt(line) != m_blockCommand) {
            m_inBlock = false;
            return Fit::Foreign;
        }
        const std::string_view field = cursor.upTo(":").value_or("");
        if (field.empty() || !std::ranges::all_of(field, isWordCharacter))
            return Fit::Foreign;
        const bool dotted = cursor.rest().starts_with('.');
        const std::string_view counter = kernelCounterName(field);
        if (counter.empty())
            return dotted ? Fit::Taken : Fit::Foreign;
        while (cursor.skip(".") || cursor.skip("…")) {
        }
        const auto count = cursor.count();
        if (!count || document().endsWithin(line) || !(cursor.done() || cursor.skip("#")))
            return Fit::Unreadable;
        // A counter that comes twice is of another port, whose heading was left out.
        m_inBlock = m_network.ports.back().errors.emplace(counter, *count).second;
        return m_inBlock ? Fit::Taken : Fit::Foreign;
    }

    /// "Lid 2 port 7 (CapMask: 0x1300)"
    Fit takeHeading(std::size_t line, LineCursor cursor)
    {
        constexpr int allPorts = 255;
        PortReading reading{.source = sourceAt(line)};
        reading.port.lid = cursor.skip("Lid") ? assignedLid(cursor.number()) : std::nullopt;
        reading.port.number = cursor.upTo("port") ? cursor.number() : std::nullopt;
        m_inBlock = reading.port.lid && reading.port.number && !document().endsWithin(line);
        if (!m_inBlock)
            return Fit::Unreadable;
        if (reading.port.number == allPorts)
            reading.port.number.reset();
        m_blockCommand = document().commandAt(line);
        m_network.ports.push_back(std::move(reading));
        return Fit::Taken;
    }

    void finish() override
    {
        const bool headed = !m_network.ports.empty();
        std::erase_if(m_network.ports, [](const PortReading& reading) { return reading.errors.empty(); });
        if (headed && m_network.ports.empty())
            note(NoticeKind::Skipped, "it has no error counters, which perfquery prints without -x");
        for (PortReading& reading : m_network.ports) {
            // Old ports have no PortXmitWait.
            constexpr std::size_t standardCounters = 12;
            reading.everyCounter = reading.errors.size() - reading.errors.count("port_xmit_wait") == standardCounters;
            if (reading.everyCounter)
                std::erase_if(reading.errors, [](const auto& counter) { return counter.second == 0; });
        }
        if (!m_silences.empty())
            addSweep(SweepKind::Counters, false);
    }

    const PastedCommand* m_blockCommand = nullptr;
    bool m_inBlock = false;
};

} // namespace

std::vector<ReaderOutput> readPerfquery(Document& document)
{
    return readFabricListings<PortCountersListing>(document, {"# Port counters:", "# Port extended counters:"});
}

} // namespace lanemap
