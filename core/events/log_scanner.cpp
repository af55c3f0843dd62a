// SPDX-License-Identifier: GPL-3.0-or-later
#include "events/log_scanner.h"

#include <algorithm>

namespace lanemap {
namespace {

/// The longest message of several lines, firmware's report of a PCIe error, has about this many.
constexpr int linesOfOneMessage = 16;
/// Past this many events of one meaning, more are only counted.
constexpr std::size_t mostOfOneMeaning = 256;
constexpr std::size_t longestEventText = 400;

std::string keptText(std::string_view text)
{
    text = trim(text);
    if (text.size() <= longestEventText)
        return printable(text);
    std::size_t end = longestEventText;
    while (end > 0 && (text[end] & 0xc0) == 0x80)
        --end;
    return printable(text.substr(0, end)) + "…";
}

/// Repeats of one message differ in their numbers, which are often hexadecimal. A lone word is a name.
std::size_t hashOfWords(std::string_view text)
{
    if (!contains(text, " "))
        return std::hash<std::string_view>()(text);
    std::size_t hash = 0;
    for (const char character : text) {
        if (character > 'f' || (character > 'F' && character < 'a'))
            hash = hash * 31 + static_cast<std::size_t>(character);
    }
    return hash;
}

/// N of syslog's "message repeated N times: [ ...]".
int timesSaid(std::string_view text)
{
    constexpr std::string_view marker = "message repeated ";
    if (!text.starts_with(marker))
        return 1;
    text.remove_prefix(marker.size());
    return std::clamp(parseInt(text.substr(0, text.find(' '))).value_or(1), 1, wholeNumberLimit - 1);
}

bool isListed(const std::vector<std::string>& ids, const LogMessage& message)
{
    return std::ranges::find(ids, message.id) != ids.end();
}

bool mayBeSameCard(std::optional<PciAddress> first, std::optional<PciAddress> second)
{
    return !first || !second || cardOf(*first) == cardOf(*second);
}

} // namespace

LogScanner::LogScanner(Source origin, const EventTable& table) : m_table(table), m_origin(std::move(origin)) {}

void LogScanner::beginLog(LogSpan span)
{
    closeLog();
    m_boots = BootTracker(span);
}

LineUse LogScanner::take(const StampedLine& line, int number)
{
    const int boot = m_boots.boot();
    const auto match = m_table.match(line.message, m_scratch);
    // /proc/version starts as a boot does, but has no stamp.
    const bool boots = match && match->message->role == MessageRole::Boot
        && (line.stamped || line.kernelTag || match->fields.detail.empty());
    if (boots)
        m_boots.restart();
    m_boots.see(line.time);
    if (m_boots.boot() != boot || m_bootLine == 0) {
        m_open.clear();
        m_bootLine = number;
    }
    if (!match || (match->message->role == MessageRole::Boot && !boots))
        return LineUse::Foreign;

    const LogMessage& message = *match->message;
    Sighting sighting{message, match->fields, line.message, number, line.time};
    if (!message.continues.empty()) {
        if (!m_opening.message || m_opening.message->id != message.continues
            || number - m_opening.line > linesOfOneMessage)
            m_opening = {};
        sighting.fields.address = sighting.fields.address ? sighting.fields.address : m_opening.address;
        sighting.time = line.stamped ? line.time : m_opening.time;
    }
    act(sighting, line);
    return message.shared ? LineUse::Shared : LineUse::Taken;
}

void LogScanner::act(Sighting& sighting, const StampedLine& line)
{
    const LogMessage& message = sighting.message;
    const PatternFields& fields = sighting.fields;
    identifyDevice(sighting);
    settleEarlier(sighting);
    switch (message.role) {
    case MessageRole::Event:
        if (!isExcused(sighting) && !(message.normalAtBoot && m_boots.isJustAfterBoot(sighting.time)))
            addEvent(sighting);
        break;
    case MessageRole::Quiet:
        break;
    case MessageRole::Opening:
        m_opening = {&message, fields.address, keptText(line.message), sighting.line, sighting.time};
        break;
    case MessageRole::Detail:
        addDetail(sighting);
        break;
    case MessageRole::Boot:
        if (!fields.detail.empty() && !m_boots.isEarlier(m_boots.boot()))
            m_digest.kernelVersion = keptText(fields.detail);
        break;
    case MessageRole::Function:
        if (m_censusBoot != m_boots.boot() && !(m_digest.censusIsCurrent && m_boots.isEarlier(m_boots.boot()))) {
            m_digest.census.functions.clear();
            m_censusBoot = m_boots.boot();
        }
        if (fields.address && m_censusBoot)
            m_digest.census.addFunction(*fields.address, line.message, {m_origin.reader, m_origin.file, sighting.line});
        break;
    case MessageRole::Bridge:
        if (fields.address && m_censusBoot)
            m_digest.census.addBuses(*fields.address, fields.detail);
        break;
    case MessageRole::BelowPort:
        if (fields.address && m_belowPorts.size() < mostOfOneMeaning)
            m_belowPorts.emplace_back(sighting.line, cardOf(*fields.address));
        break;
    }
}

/// Most kernel lines start with a driver and an address, which say what kind of device it is.
void LogScanner::identifyDevice(Sighting& sighting)
{
    PatternFields& fields = sighting.fields;
    const LogMessage& message = sighting.message;
    const bool complete = message.fromTool || (fields.address && message.deviceKind);
    const auto named = complete ? std::nullopt : findNamedFunction(sighting.text);
    if (named && !fields.address && named->address != fields.port)
        fields.address = named->address;
    if (!fields.address)
        return;
    const std::string_view driver = named && named->address == fields.address ? named->driver : "";
    if (message.deviceKind) {
        m_digest.census.addKind(*fields.address, *message.deviceKind);
    } else if (driver == "pcieport" || driver == "pciehp" || driver == "dpc") {
        if (!fields.port && message.role != MessageRole::Bridge)
            fields.port = std::exchange(fields.address, std::nullopt);
    } else if (const auto kind = driver.empty() ? std::nullopt : m_table.kindDrivenBy(driver)) {
        // Only the word that starts a message is surely a driver's name.
        if (kind != NodeKind::Device || sighting.text.starts_with(driver))
            m_digest.census.addKind(*fields.address, *kind);
    }
}

void LogScanner::settleEarlier(const Sighting& sighting)
{
    const LogMessage& message = sighting.message;
    const PatternFields& fields = sighting.fields;
    if (!message.excuses.empty()) {
        if (m_excuses.size() > linesOfOneMessage)
            m_excuses.erase(m_excuses.begin());
        m_excuses.push_back({&message, fields.port ? fields.port : fields.address, {}, sighting.line, sighting.time});
    }
    if (message.clears.empty() && message.ages.empty())
        return;
    std::erase_if(m_open, [&](const auto& open) {
        Entry& entry = m_entries[open.second];
        const bool sameThing = (!fields.address || entry.event.pci == fields.address)
            && (!fields.code || entry.event.code == fields.code);
        entry.cleared = sameThing && isListed(message.clears, *entry.message);
        entry.event.earlierBoot = sameThing && isListed(message.ages, *entry.message);
        return entry.cleared || entry.event.earlierBoot;
    });
}

bool LogScanner::isExcused(const Sighting& sighting) const
{
    // A slot waits five seconds after its button is pressed, and a reset is over in less than this.
    constexpr Seconds expectedFor(30);
    return std::ranges::any_of(m_excuses, [&](const RecentLine& excuse) {
        const auto gap = gapBetween(excuse.time, sighting.time);
        const auto& fields = sighting.fields;
        return isListed(excuse.message->excuses, sighting.message)
            && mayBeSameCard(excuse.address, fields.port ? fields.port : fields.address)
            && (gap ? std::chrono::abs(*gap) < expectedFor : sighting.line - excuse.line <= linesOfOneMessage);
    });
}

void LogScanner::fold(Entry& entry, const Sighting& sighting)
{
    bool echo = false;
    if (const auto within = sighting.message.onceWithin) {
        const auto gap = gapBetween(entry.event.last, sighting.time);
        const std::size_t text = std::hash<std::string_view>()(sighting.text);
        // Without times, other words on the next lines are taken for another report of the same thing.
        constexpr int nextLines = 8;
        echo = gap ? std::chrono::abs(*gap) <= *within
                   : text != entry.lastText && sighting.line - entry.lastLine <= nextLines;
        entry.lastText = text;
    }
    entry.event.repeats = std::min(entry.event.repeats + (echo ? 0 : timesSaid(sighting.text)), wholeNumberLimit - 1);
    entry.event.last = sighting.time;
    entry.lastLine = sighting.line;
}

void LogScanner::addEvent(Sighting sighting)
{
    constexpr Seconds oneEpisode = std::chrono::hours(24);
    const PatternFields& fields = sighting.fields;
    std::string joined;
    if (!sighting.message.continues.empty() && m_opening.message) {
        joined = m_opening.text + " … " + std::string(trim(sighting.text));
        sighting.text = joined;
    }
    const EventMeaning& meaning = sighting.message.meaningOf(fields.code, sighting.text, fields.detail);
    if (meaning.harmless)
        return;
    const std::size_t words = fields.address ? 0 : std::hash<std::string_view>()(fields.device);
    const FoldKey key{&meaning, fields.code, fields.address, fields.port,
                      words + hashOfWords(fields.detail) + static_cast<std::size_t>(fields.mode.width.value_or(0))};
    if (const auto open = m_open.find(key); open != m_open.end()) {
        Entry& entry = m_entries[open->second];
        if (gapBetween(entry.event.last, sighting.time).value_or(Seconds()) < oneEpisode) {
            m_latest = open->second;
            fold(entry, sighting);
            return;
        }
    }
    Entry entry{{.message = sighting.message.id,
                 .code = fields.code,
                 .text = keptText(sighting.text),
                 .detail = keptText(fields.detail),
                 .pci = fields.address,
                 .device = keptText(fields.device),
                 .deviceKind = sighting.message.deviceKind,
                 .port = fields.port,
                 .mode = fields.mode,
                 .capable = fields.capable,
                 .repeats = timesSaid(sighting.text),
                 .source = {m_origin.reader, m_origin.file, sighting.line, sighting.time},
                 .last = sighting.time},
                &sighting.message,
                m_boots.boot(),
                sighting.line,
                std::hash<std::string_view>()(sighting.text)};
    auto& [count, last] = m_tally[&meaning];
    if (count < mostOfOneMeaning) {
        ++count;
        last = m_entries.size();
        m_entries.push_back(std::move(entry));
    } else {
        // The newest takes the last place, so that the present boot is never the one left out.
        std::erase_if(m_open, [&, replaced = last](const auto& open) { return open.second == replaced; });
        m_entries[last] = std::move(entry);
    }
    m_latest = m_open[key] = last;
}

void LogScanner::addDetail(const Sighting& sighting)
{
    constexpr std::size_t longestDetail = 60;
    Entry* entry = m_latest ? &m_entries[*m_latest] : nullptr;
    const PatternFields& fields = sighting.fields;
    if (!entry || sighting.line - entry->lastLine > linesOfOneMessage
        || !isListed(sighting.message.addsTo, *entry->message)
        || !mayBeSameCard(entry->event.port ? entry->event.port : entry->event.pci,
                          fields.port ? fields.port : fields.address))
        return;
    Event& event = entry->event;
    if (!event.pci && !event.port)
        event.pci = fields.address;
    const std::string detail
        = keptText(fields.detail.substr(0, std::min(fields.detail.find("  "), fields.detail.find(" ("))));
    if (!contains(event.detail, detail) && event.detail.size() < longestDetail)
        event.detail += (event.detail.empty() ? "" : ", ") + detail;
}

void LogScanner::closeLog()
{
    // Only a file of countless logs has this many, and its faults still count.
    constexpr std::size_t mostEvents = 4096;
    for (Entry& entry : m_entries) {
        const bool grave = m_table.meaningOf(entry.event).severity == Severity::Fault;
        if (entry.cleared || m_digest.events.size() >= mostEvents * (grave ? 2 : 1))
            continue;
        Event& event = m_digest.events.emplace_back(std::move(entry.event));
        event.earlierBoot = event.earlierBoot || (m_boots.isEarlier(entry.boot) && !entry.message->fromTool);
        int nearest = linesOfOneMessage;
        for (const auto& [line, address] : m_belowPorts) {
            const int distance = std::abs(line - event.source.line);
            if (event.port && !event.capable.width && distance < nearest && address.domain == event.port->domain
                && address.bus > event.port->bus) {
                nearest = distance;
                event.pci = address;
            }
        }
    }
    if (const auto started = m_boots.started(); started && m_digest.events.size() < mostEvents) {
        m_digest.events.push_back({.message = std::string(bootMessage),
                                   .source = {m_origin.reader, m_origin.file, m_bootLine, {.clock = started}}});
    }
    if (m_censusBoot)
        m_digest.censusIsCurrent = !m_boots.isEarlier(*m_censusBoot);
    m_bootLine = 0;
    m_entries.clear();
    m_open.clear();
    m_tally.clear();
    m_latest.reset();
    m_censusBoot.reset();
    m_opening = {};
    m_excuses.clear();
    m_belowPorts.clear();
}

LogDigest LogScanner::finish()
{
    beginLog(LogSpan::Unknown);
    for (Event& event : m_digest.events) {
        if (event.pci && !event.deviceKind)
            event.deviceKind = m_digest.census.kindAt(*event.pci);
    }
    return std::exchange(m_digest, {});
}

} // namespace lanemap
