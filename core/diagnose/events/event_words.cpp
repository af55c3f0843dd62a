// SPDX-License-Identifier: GPL-3.0-or-later
#include "diagnose/events/event_words.h"

#include "diagnose/phrases.h"
#include "events/stamp.h"

namespace lanemap {
namespace {

std::string_view deviceNoun(std::optional<NodeKind> kind)
{
    if (kind == NodeKind::Gpu)
        return "GPU";
    if (kind == NodeKind::NvSwitch)
        return "NVSwitch";
    return kind == NodeKind::Hca ? "adapter" : "device";
}

bool isStandIn(const PlacedEvent& placed)
{
    return !placed.node || placed.node->kind == NodeKind::Device;
}

/// "Xid 79"
std::string codeInWords(const Event& event)
{
    const LogMessage* message = eventTable().find(event.message);
    return message && event.code && !message->label.empty() ? fmt::format("{} {}", message->label, *event.code) : "";
}

/// "link 14", from NVIDIA's own words.
std::string fabricPortIn(const PlacedEvent& placed)
{
    const std::string text = toLower(placed.event.text);
    for (const std::string_view marker : {" link ", " port "}) {
        for (std::size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
            const std::string_view rest = std::string_view(text).substr(at + marker.size());
            if (const auto number = parseInt(rest.substr(0, rest.find_first_not_of("0123456789"))))
                return fmt::format("link {}", *number);
        }
    }
    return {};
}

/// Fills in the fields of a text from the table, each once, so that nothing from a log is taken for a field.
std::string filledIn(std::string_view shape, const Event& event, const std::string& device)
{
    const std::array<std::pair<std::string_view, std::string>, 5> fields{{
        {"{device}", device},
        {"{detail}", event.detail},
        {"{peer}", event.detail.empty() ? "" : " to " + event.detail},
        {"{mode}", toString(event.mode)},
        {"{capable}", toString(event.capable)},
    }};
    std::string text;
    while (!shape.empty()) {
        const auto* field = std::ranges::find_if(fields, [&](const auto& one) { return shape.starts_with(one.first); });
        text += field == fields.end() ? shape.substr(0, 1) : field->second;
        shape.remove_prefix(field == fields.end() ? 1 : field->first.size());
    }
    return text;
}

std::string inBrackets(std::vector<std::string> parts)
{
    std::erase(parts, "");
    return parts.empty() ? "" : " (" + join(parts, ", ") + ")";
}

/// The detail, unless it is too long to stand in brackets.
std::string briefDetail(const Event& event)
{
    constexpr std::size_t longest = 64;
    return event.detail.size() <= longest ? event.detail : "";
}

/// "a, b and 5 more"
std::string someOf(std::vector<std::string> names, std::size_t most)
{
    if (const std::size_t count = names.size(); count > most) {
        names.resize(most);
        names.back() = fmt::format("{} more", count - most + 1);
    }
    return joinProse(names);
}

std::string whatHappened(const Incident& incident)
{
    const PlacedEvent& cause = incident.cause();
    const std::string& says = cause.meaning->says;
    std::string devices = devicesInWords(incident.causes);
    if (devices.empty())
        devices = cause.kind == NodeKind::Hca ? "an adapter" : fmt::format("a {}", deviceNoun(cause.kind));
    if (says.empty())
        return fmt::format("{} logged {}", devices, titleOf(cause));
    const bool quotes = contains(says, "{detail}") || contains(says, "{peer}");
    const bool named = contains(says, "{device}") || cause.event.device.empty();
    Event told = cause.event;
    if (contains(says, "{peer}")) {
        std::vector<std::string> peers;
        for (const PlacedEvent* placed : incident.causes)
            appendOnce(peers, placed->event.detail);
        std::erase(peers, "");
        told.detail = someOf(std::move(peers), 3);
    }
    return filledIn(says, told, devices)
        + inBrackets({codeInWords(cause.event), quotes ? "" : briefDetail(cause.event), named ? "" : devices});
}

std::string timesInWords(int count)
{
    return count == 2 ? "twice" : fmt::format("{} times", count);
}

/// ", 3 times, first on Jul 7 18:36:09"
std::string howOftenAndWhen(const Incident& incident)
{
    const PlacedEvent& cause = incident.cause();
    const Event& event = cause.event;
    // A tool repeats itself for each rank or command, and a link's state is no moment.
    const LogMessage* message = eventTable().find(event.message);
    if (event.capable.width || (message && message->fromTool))
        return {};
    const bool counted = event.repeats > 1 && incident.causes.size() == 1;
    const Moment& time = event.earlierBoot && counted ? event.last : event.source.time;
    std::string text = counted ? ", " + timesInWords(event.repeats) : "";
    if (event.earlierBoot)
        text += (counted ? "" : ",") + std::string(cause.boots > 1 ? " in earlier boots" : " before the last restart");
    if (!time.clock && !time.uptime)
        return text;
    const std::string_view which = !counted ? "" : event.earlierBoot ? " last" : " first";
    return text
        + (time.clock ? fmt::format("{}{} on ", text.empty() && !cause.meaning->says.empty() ? "" : ",", which)
                      : fmt::format(",{} ", which))
        + timeText(time);
}

std::string whatFollowed(const Incident& incident)
{
    constexpr std::size_t mostNamed = 3;
    const PlacedEvent& cause = incident.cause();
    std::vector<std::string> titles;
    for (const PlacedEvent* placed : incident.story) {
        if (placed > &cause && placed->severity != Severity::Note && placed->meaning->title != cause.meaning->title
            && titles.size() < mostNamed)
            appendOnce(titles,
                       placed->meaning->says.empty()
                           ? shortTitleOf(*placed)
                           : placed->meaning->title + inBrackets({codeInWords(placed->event)}));
    }
    return titles.empty() ? "" : fmt::format("; {} followed", joinProse(titles));
}

/// " (kernel/dmesg:812)": enough of the name to tell the members of an archive apart.
std::string citationOf(const Source& source)
{
    if (source.file.empty())
        return {};
    std::size_t start = source.file.find_last_of("/!") + 1;
    if (contains(source.file, "!") && source.file[start - 1] == '/')
        start = source.file.find_last_of("/!", start - 2) + 1;
    return fmt::format(" ({}:{})", source.file.substr(start), source.line);
}

std::string timelineLine(const PlacedEvent& placed, bool namesDevice)
{
    const Moment& time = placed.event.source.time;
    const std::string when
        = time.clock || !time.uptime ? timeText(time) : fmt::format("At {:.2f} s", time.uptime->count());
    const std::string device = namesDevice ? deviceInWords(placed) : "";
    const int repeats = placed.event.repeats;
    return asSentence(fmt::format("{}{}{}{}{}", when.empty() ? "" : when + ": ", device.empty() ? "" : device + ", ",
                                  titleOf(placed), repeats > 1 ? ", " + timesInWords(repeats) : "",
                                  citationOf(placed.event.source)));
}

} // namespace

std::string deviceInWords(const PlacedEvent& placed)
{
    const Event& event = placed.event;
    if (!isStandIn(placed))
        return displayName(*placed.node);
    if (const auto address = event.pci ? event.pci : placed.node ? placed.node->pci : std::nullopt)
        return fmt::format("the {} at {}{}", deviceNoun(placed.kind), toString(*address), inBrackets({event.device}));
    if (event.port)
        return "the device below port " + toString(*event.port);
    return event.device;
}

std::string devicesInWords(const std::vector<const PlacedEvent*>& events)
{
    constexpr std::size_t mostNamed = 8;
    const bool addressesAlone = std::ranges::all_of(events, [&](const PlacedEvent* placed) {
        return isStandIn(*placed) && placed->event.pci && placed->kind == events.front()->kind;
    });
    std::vector<std::string> names;
    for (const PlacedEvent* placed : events)
        appendOnce(names, addressesAlone ? toString(*placed->event.pci) : deviceInWords(*placed));
    std::erase(names, "");
    std::ranges::sort(names,
                      addressesAlone ? [](std::string_view a, std::string_view b) { return a < b; } : naturalLess);
    if (names.size() <= 1)
        return names.empty() || !addressesAlone ? join(names, "") : deviceInWords(*events.front());
    const std::string listed = someOf(std::move(names), mostNamed);
    const std::string_view noun = deviceNoun(events.front()->kind);
    return addressesAlone ? fmt::format("the {}{} at {}", noun, noun.ends_with('h') ? "es" : "s", listed) : listed;
}

std::string titleOf(const PlacedEvent& placed)
{
    const std::string code = codeInWords(placed.event);
    const bool onFabric = placed.meaning->part == EventPart::Fabric;
    const std::string limit = placed.event.capable.width ? toString(placed.event.mode) : "";
    return (code.empty() ? "" : code + ", ") + placed.meaning->title
        + inBrackets({onFabric ? fabricPortIn(placed) : "", briefDetail(placed.event), limit});
}

std::string shortTitleOf(const PlacedEvent& placed)
{
    const std::string code = codeInWords(placed.event);
    return code.empty() ? placed.meaning->title : code;
}

std::string whenInWords(const PlacedEvent& placed)
{
    const std::string time = timeText(placed.event.source.time);
    if (!placed.event.earlierBoot)
        return time;
    return time.empty() ? "before the last restart" : time + ", before the last restart";
}

std::string summaryOf(const Incident& incident, std::string_view aside)
{
    const EventMeaning& meaning = *incident.cause().meaning;
    const std::string followed = whatFollowed(incident);
    std::string because = followed.empty() && aside.empty() ? meaning.because : "";
    if (because.empty() && meaning.cause == EventCause::Program && incident.severity == Severity::Note)
        because = "that is a program's mistake, and not the hardware's";
    std::string summary = whatHappened(incident) + howOftenAndWhen(incident) + std::string(aside) + followed
        + (because.empty() ? "" : "; " + because);
    // The name of a program or an adapter keeps its small letter.
    const bool startsWithWord = summary.starts_with("the ") || summary.starts_with("a ") || summary.starts_with("an ");
    return startsWithWord ? asSentence(std::move(summary)) : summary + ".";
}

std::vector<std::string> evidenceFor(const Incident& incident)
{
    constexpr std::size_t mostTold = 6;
    const PlacedEvent& cause = incident.cause();
    std::vector<std::string> lines;
    if (!cause.event.text.empty())
        lines.push_back(cause.event.text);
    // Of a long story, the alarms are told first.
    std::vector<const PlacedEvent*> told = incident.story;
    std::ranges::stable_partition(told, [](const PlacedEvent* placed) { return placed->severity != Severity::Note; });
    told.resize(std::min(told.size(), mostTold));
    std::ranges::sort(told);
    if (told.size() > 1) {
        std::ranges::transform(told, std::back_inserter(lines),
                               [&](auto placed) { return timelineLine(*placed, incident.causes.size() > 1); });
    } else if (!lines.empty()) {
        lines.back() += citationOf(cause.event.source);
    }
    if (incident.story.size() > told.size())
        lines.push_back(asSentence(countOf(incident.story.size() - told.size(), "further event") + " belong to this"));
    if (!incident.echoes.empty()) {
        std::vector<std::string> titles;
        for (const PlacedEvent* echo : incident.echoes)
            appendOnce(titles, shortTitleOf(*echo));
        const std::string devices = devicesInWords(incident.echoes);
        lines.push_back(
            fmt::format("What followed elsewhere: {}{}.", joinProse(titles), devices.empty() ? "" : ", on " + devices));
    }
    return lines;
}

} // namespace lanemap
