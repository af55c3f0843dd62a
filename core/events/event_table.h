// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "events/anchor_search.h"
#include "events/pattern.h"
#include "model/snapshot.h"

#include <map>

// What log messages look like and mean: resources/events.json, and what a site adds. docs/logs.md has the format.
namespace lanemap {

enum class EventCause {
    Hardware,
    Software,    ///< a driver, a service or a setting
    Program,     ///< the application's own mistake
    Consequence, ///< it follows from another event, perhaps of another device
    Unexplained, ///< it may tell of a fault, so the verdict cannot be ok
};
constexpr const char* spellingOf(EventCause value)
{
    switch (value) {
    case EventCause::Hardware:
        return "hardware";
    case EventCause::Software:
        return "software";
    case EventCause::Program:
        return "program";
    case EventCause::Consequence:
        return "consequence";
    case EventCause::Unexplained:
        return "unexplained";
    }
    return nullptr;
}

/// Which of its device's links an event points at.
enum class EventPart {
    Device,
    PcieLink,     ///< the link itself reported it
    PcieOrDevice, ///< the link is one of the suspects
    Fabric,       ///< NVLink or xGMI
};
constexpr const char* spellingOf(EventPart value)
{
    switch (value) {
    case EventPart::Device:
        return "device";
    case EventPart::PcieLink:
        return "pcie-link";
    case EventPart::PcieOrDevice:
        return "pcie-or-device";
    case EventPart::Fabric:
        return "fabric";
    }
    return nullptr;
}

enum class FabricBuild { NvLink, NvSwitch };
constexpr const char* spellingOf(FabricBuild value)
{
    switch (value) {
    case FabricBuild::NvLink:
        return "nvlink";
    case FabricBuild::NvSwitch:
        return "nvswitch";
    }
    return nullptr;
}

enum class MessageRole {
    Event,
    Quiet,     ///< says nothing, but for the events that it clears, ages or excuses
    Opening,   ///< the first line of a message that another continues
    Detail,    ///< adds to the event before it
    Boot,      ///< the machine has started
    Function,  ///< the kernel has found a PCI function
    Bridge,    ///< and the buses behind a bridge
    BelowPort, ///< its device is below the port that reports an error nearby
};
constexpr const char* spellingOf(MessageRole value)
{
    switch (value) {
    case MessageRole::Event:
        return "event";
    case MessageRole::Quiet:
        return "quiet";
    case MessageRole::Opening:
        return "opening";
    case MessageRole::Detail:
        return "detail";
    case MessageRole::Boot:
        return "boot";
    case MessageRole::Function:
        return "function";
    case MessageRole::Bridge:
        return "bridge";
    case MessageRole::BelowPort:
        return "below-port";
    }
    return nullptr;
}

struct EventMeaning {
    std::vector<int> codes;         ///< it holds for these alone, if any are given
    std::vector<std::string> signs; ///< and only if the event has one of these texts

    bool harmless = false; ///< it is no event after all
    std::string rule;
    Severity severity = Severity::Warning;
    EventCause cause = EventCause::Hardware;
    EventPart part = EventPart::Device;
    std::optional<int> warnFrom;         ///< a note becomes a warning at this many in a day
    std::optional<FabricBuild> warnWith; ///< or on a machine that is built so
    std::string title;                   ///< "a fall off the bus"
    std::string says;                    ///< "{device} fell off the bus", where that reads better than the title
    std::string because;                 ///< a clause that explains it
    std::vector<std::string> next;
};

struct LogMessage {
    std::string id;
    std::vector<Pattern> patterns;
    std::vector<std::string> only;   ///< the line must also have one of these texts, if any are given
    std::vector<std::string> unless; ///< and none of these
    MessageRole role = MessageRole::Event;
    std::optional<NodeKind> deviceKind;
    std::string label;     ///< what goes before its code: "Xid"
    bool fromTool = false; ///< a program printed it, not the kernel
    bool shared = false;   ///< readers of benchmarks need the line too

    std::string continues;            ///< the opening that must come shortly before it
    std::vector<std::string> addsTo;  ///< the events that it may be a detail of
    std::vector<std::string> clears;  ///< earlier events of its device that it shows to be over
    std::vector<std::string> ages;    ///< earlier events that now lie before a restart
    std::vector<std::string> excuses; ///< events of its device that are expected shortly after it
    std::optional<Seconds> onceWithin;
    bool normalAtBoot = false;

    std::vector<EventMeaning> cases; ///< the first that holds counts
    EventMeaning otherwise;

    const EventMeaning& meaningOf(std::optional<int> code, std::string_view text, std::string_view detail) const;
};

struct MessageMatch {
    const LogMessage* message = nullptr;
    PatternFields fields;
};

class EventTable {
public:
    /// Adds the messages of a file, ahead of those that it has; one with a known id is amended. Throws Error.
    void extend(std::string_view json);

    const std::vector<LogMessage>& messages() const { return m_messages; }
    const LogMessage* find(std::string_view id) const;
    /// The first message that the line holds. `scratch` saves an allocation for each line.
    std::optional<MessageMatch> match(std::string_view line, std::vector<std::size_t>& scratch) const;
    /// An event that only another site's table knows is a warning that quotes it.
    const EventMeaning& meaningOf(const Event& event) const;
    /// What a kernel driver's devices are; nothing for a driver that serves any kind.
    std::optional<NodeKind> kindDrivenBy(std::string_view driver) const;

private:
    std::vector<LogMessage> m_messages;
    std::map<std::string, std::optional<NodeKind>, std::less<>> m_drivers;
    std::map<std::string, std::vector<std::string>> m_steps;
    std::vector<std::pair<std::size_t, std::size_t>> m_anchorOwners; ///< message and pattern
    AnchorSearch m_search;
};

/// The built-in table with the site's and the user's events.json. Throws Error if one of those is wrong.
const EventTable& eventTable();

} // namespace lanemap
