// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/boots.h"
#include "events/event_table.h"
#include "events/pci_census.h"
#include "events/stamp.h"

#include <tuple>

namespace lanemap {

/// The id of the event that says when the present boot began. It tells the age of events in other logs.
inline constexpr std::string_view bootMessage = "boot";

enum class LineUse {
    Foreign, ///< no message that the table has
    Taken,
    Shared, ///< read, but the reader of a benchmark needs it too
};

struct LogDigest {
    std::vector<Event> events;
    PciCensus census;
    std::string kernelVersion;
    bool censusIsCurrent = false;
};

/// The one parser of kernel messages and of tools' complaints, live or imported. It takes one machine's lines one at a
/// time, and its memory does not grow with their number.
class LogScanner {
public:
    /// Events get their source from `origin`, with their line and time.
    explicit LogScanner(Source origin, const EventTable& table = eventTable());

    /// What follows is another log, whose times and boots have nothing to do with those before.
    void beginLog(LogSpan span);
    LineUse take(const StampedLine& line, int number);
    LogDigest finish();

private:
    struct Entry {
        Event event;
        const LogMessage* message = nullptr;
        int boot = 0;
        int lastLine = 0;
        std::size_t lastText = 0; ///< its hash
        bool cleared = false;
    };
    /// A line that bears on those shortly after it.
    struct RecentLine {
        const LogMessage* message = nullptr;
        std::optional<PciAddress> address;
        std::string text;
        int line = 0;
        Moment time;
    };
    /// A message as it stands in the present line.
    struct Sighting {
        const LogMessage& message;
        PatternFields fields;
        std::string_view text;
        int line = 0;
        Moment time;
    };
    using FoldKey = std::tuple<const EventMeaning*, std::optional<int>, std::optional<PciAddress>,
                               std::optional<PciAddress>, std::size_t>;

    void act(Sighting& sighting, const StampedLine& line);
    void identifyDevice(Sighting& sighting);
    void settleEarlier(const Sighting& sighting);
    bool isExcused(const Sighting& sighting) const;
    void addEvent(Sighting sighting);
    void addDetail(const Sighting& sighting);
    static void fold(Entry& entry, const Sighting& sighting);
    void closeLog();

    const EventTable& m_table;
    Source m_origin;
    LogDigest m_digest;
    std::vector<std::size_t> m_scratch;

    // Of the present log.
    BootTracker m_boots;
    int m_bootLine = 0;
    std::vector<Entry> m_entries;
    std::map<FoldKey, std::size_t> m_open;
    std::map<const EventMeaning*, std::pair<std::size_t, std::size_t>> m_tally; ///< how many entries, and the last
    std::optional<std::size_t> m_latest;
    std::optional<int> m_censusBoot;
    RecentLine m_opening;
    std::vector<RecentLine> m_excuses;
    std::vector<std::pair<int, PciAddress>> m_belowPorts;
};

} // namespace lanemap
