// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/fabric_listing.h"
#include "import/infiniband/port_text.h"
#include "import/infiniband/readers.h"
#include "model/text.h"

#include <fmt/format.h>

#include <set>

namespace lanemap {
namespace {

/// "[SymbolErrorCounter == 8123 (7.933K)] [PortXmitData == 4248 (16.594KB)]"
std::optional<ErrorCounters> takeCounters(LineCursor& cursor)
{
    ErrorCounters errors;
    bool any = false;
    for (; cursor.skip("["); any = true) {
        // A name that was broken across two lines may have gained a blank.
        std::string field(cursor.upTo("==").value_or(""));
        std::erase(field, ' ');
        const std::string_view counter = kernelCounterName(field);
        const auto count = cursor.count();
        const auto rounded = cursor.upTo("]");
        if (!count || !rounded || (!counter.empty() && !rounded->empty() && !rounded->starts_with('(')))
            return std::nullopt;
        if (!counter.empty())
            errors[std::string(counter)] = *count;
    }
    return any && !contains(cursor.rest(), "==") ? std::optional(std::move(errors)) : std::nullopt;
}

class PortErrorsListing final : public FabricListing {
public:
    explicit PortErrorsListing(const Document& document) : FabricListing(document, "ibqueryerrors") {}

private:
    Fit take(std::size_t line, std::string_view text) override
    {
        LineCursor cursor(text);
        if (cursor.skip("Link info:"))
            return takeLink(line, cursor);
        if (m_awaitsLink && text.starts_with('[') && contains(text, " =="))
            return takeFurtherCounters(line, cursor);
        if (cursor.skip("##") || text.starts_with("Suppressing:"))
            return takeSummary(line, cursor);
        const bool ofTraffic = cursor.skip("Data Counters for ");
        const bool isHeading = (ofTraffic || cursor.skip("Errors for ")) && contains(text, "\"");
        const bool isRow = !isHeading && contains(text, ": [") && (cursor.skip("GUID 0x") || m_heading.has_value());
        if (!isHeading && !isRow)
            return Fit::Foreign;
        if (m_nodesChecked && (isHeading || text.starts_with("GUID")))
            return Fit::Another;
        m_trafficOnly = m_trafficOnly || ofTraffic;
        return isHeading ? takeHeading(line, cursor) : takeRow(line, cursor, text.starts_with("GUID"));
    }

    /// A switch has its GUID here, and an adapter has not. Old versions gave it for both.
    Fit takeHeading(std::size_t line, LineCursor cursor)
    {
        m_heading.reset();
        const Guid guid = cursor.rest().starts_with("0x") ? cursor.guid().value_or(Guid()) : Guid();
        if (!cursor.skip("\""))
            return Fit::Foreign;
        const auto description = cursor.upToLast("\"");
        if (!description || document().endsWithin(line))
            return Fit::Unreadable;
        m_heading
            = {guid.known() ? std::nullopt : std::optional(DeviceRole::Adapter), guid, descriptionOf(*description)};
        m_rowsOfHeading = 0;
        m_awaitsRow = true;
        return Fit::Taken;
    }

    Fit takeRow(std::size_t line, LineCursor cursor, bool hasGuid)
    {
        const Guid guid = hasGuid ? cursor.guid().value_or(Guid()) : m_heading->guid;
        const bool labelled = cursor.skip("port");
        const bool all = cursor.skip("ALL");
        PortReading reading{.port = {.number = all ? std::nullopt : cursor.number()}};
        const bool numbered = (all || reading.port.number) && cursor.skip(":");
        if (!hasGuid && (!numbered || labelled || !contains(cursor.rest(), " == ")))
            return Fit::Foreign;
        auto errors = numbered && guid.known() ? takeCounters(cursor) : std::nullopt;
        m_awaitsLink = errors.has_value();
        if (!errors)
            return Fit::Unreadable;
        reading.errors = std::move(*errors);
        // The line may have gone on, but each closed bracket is whole.
        reading.everyCounter = !m_trafficOnly && !document().endsWithin(line);
        reading.source = sourceAt(line);
        if (all || reading.port.number == 0 || reading.port.number > 2)
            m_switches.insert(guid);
        const bool ofAdapter = m_heading && !m_heading->guid.known() && !m_switches.contains(guid) && !followsGap(line)
            && !mayLackHeadings() && m_rowsOfHeading++ < 2;
        if (ofAdapter || (m_heading && m_heading->guid == guid))
            reading.port.device = *m_heading;
        if (reading.port.device.guid != guid)
            reading.port.guid = guid;
        m_portsListed += all ? 0 : 1;
        m_awaitsRow = false;
        m_network.ports.push_back(std::move(reading));
        return Fit::Taken;
    }

    /// A long row may have been broken between two counters.
    Fit takeFurtherCounters(std::size_t line, LineCursor cursor)
    {
        auto errors = takeCounters(cursor);
        if (!errors || followsGap(line))
            return Fit::Unreadable;
        m_network.ports.back().errors.merge(*errors);
        return Fit::Taken;
    }

    Fit takeLink(std::size_t line, LineCursor cursor)
    {
        auto link = parseLinkRow(cursor.rest());
        if (!link)
            return contains(cursor.rest(), "[") ? Fit::Unreadable : Fit::Foreign;
        if (!std::exchange(m_awaitsLink, false) || followsGap(line) || mayLackHeadings()
            || m_network.ports.back().port.number != link->port.number) {
            link->source = sourceAt(line);
            m_network.ports.push_back(std::move(*link));
            return Fit::Taken;
        }
        PortReading& reading = m_network.ports.back();
        reading.port.lid = link->port.lid;
        link->port = std::move(reading.port);
        link->errors = std::move(reading.errors);
        link->everyCounter = reading.everyCounter;
        link->source = std::move(reading.source);
        reading = std::move(*link);
        return Fit::Taken;
    }

    Fit takeSummary(std::size_t line, LineCursor cursor)
    {
        if (cursor.skip("Thresholds:")) {
            m_thresholds = !cursor.done();
            return Fit::Taken;
        }
        if (cursor.skip("Suppressed:") || cursor.skip("Suppresed:") || cursor.skip("Suppressing:")) {
            for (const std::string_view field : splitWords(cursor.rest()))
                m_suppressed.emplace_back(field);
            return Fit::Taken;
        }
        const bool opens = cursor.skip("Summary:");
        const auto first = cursor.number();
        if (opens && first && cursor.skip("nodes checked,")) {
            if (m_nodesChecked)
                return Fit::Another;
            m_nodesChecked = first;
            m_heading.reset();
        } else if (first && m_nodesChecked && cursor.skip("ports checked,")) {
            const auto bad = cursor.number();
            if (!bad || !cursor.skip("ports have errors"))
                return Fit::Unreadable;
            m_portsChecked = first;
            m_portsWithErrors = *bad;
        } else if (first && m_nodesChecked && cursor.skip("PMA query failures")) {
            m_failures = *first;
        } else if (!cursor.skip("(null)")) {
            return m_nodesChecked && document().endsWithin(line) ? Fit::Unreadable : Fit::Foreign;
        }
        return Fit::Taken;
    }

    /// A switch's sum is kept only for the counters that none of its listed ports has.
    void dropRepeatedSums()
    {
        std::set<std::pair<Guid, std::string>> listed;
        for (const PortReading& reading : m_network.ports) {
            for (const auto& [counter, count] : reading.errors) {
                if (reading.port.number)
                    listed.emplace(reading.port.device.guid, counter);
            }
        }
        for (PortReading& reading : m_network.ports) {
            if (reading.port.number)
                continue;
            reading.everyCounter = false;
            std::erase_if(reading.errors, [&](const auto& counter) {
                return listed.contains({reading.port.device.guid, counter.first});
            });
        }
        // Port 0 is the switch's own, and has no cable.
        std::erase_if(m_network.ports, [](const PortReading& reading) {
            return reading.port.number == 0 || (reading.errors.empty() && !reading.state);
        });
    }

    void finish() override
    {
        const bool hidesCables = std::ranges::any_of(
            m_suppressed, [](const std::string& field) { return tellsOfCable(kernelCounterName(field)); });
        for (PortReading& reading : m_network.ports) {
            PortName& port = reading.port;
            if (m_switches.contains(port.guid))
                port.device.guid = std::exchange(port.guid, {});
            if (m_switches.contains(port.device.guid))
                port.device.role = DeviceRole::Switch;
            reading.everyCounter = reading.everyCounter && !hidesCables && !m_thresholds;
        }
        if (m_network.ports.empty() && !m_nodesChecked && !m_awaitsRow)
            return;
        dropRepeatedSums();
        const int unlisted = m_portsWithErrors - m_portsListed;
        if (unlisted > 0) {
            note(NoticeKind::Incomplete,
                 fmt::format("the summary of ibqueryerrors counts {} with errors, of which the text shows {}",
                             countOf(static_cast<std::size_t>(m_portsWithErrors), "port"), m_portsListed));
        } else if (!m_portsChecked && !m_trafficOnly) {
            note(NoticeKind::Incomplete,
                 "the output of ibqueryerrors has no summary, so it may lack ports with errors");
        }
        if (hidesCables || m_thresholds) {
            note(NoticeKind::Assumed,
                 hidesCables ? "ibqueryerrors was told to leave out " + printable(joinProse(m_suppressed))
                             : "ibqueryerrors left out the counts below its thresholds");
        }
        if (m_silences.empty() && m_failures > 0)
            m_silences.push_back(
                {.name = countOf(static_cast<std::size_t>(m_failures), "port") + " asked for counters"});
        const bool partial = ranWith({"-G", "-S", "-D", "--port-guid", "--Direct", "--switch", "--ca", "--router"});
        const bool whole
            = m_nodesChecked > 1 && m_portsChecked > 0 && unlisted <= 0 && !partial && !hidesCables && !m_trafficOnly;
        addSweep(SweepKind::Counters, whole).portsChecked = m_portsChecked;
    }

    std::optional<DeviceName> m_heading;
    std::set<Guid> m_switches;
    std::vector<std::string> m_suppressed;
    std::optional<int> m_nodesChecked;
    std::optional<int> m_portsChecked;
    int m_portsWithErrors = 0;
    int m_portsListed = 0;
    int m_rowsOfHeading = 0;
    int m_failures = 0;
    bool m_awaitsRow = false;
    bool m_awaitsLink = false;
    bool m_thresholds = false;
    bool m_trafficOnly = false;
};

} // namespace

std::vector<ReaderOutput> readIbqueryerrors(Document& document)
{
    return readFabricListings<PortErrorsListing>(document,
                                                 {"Errors for 0x", "Errors for \"", "GUID 0x", " nodes checked,"});
}

} // namespace lanemap
