// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/attempt.h"

#include "import/commands.h"
#include "import/paste/complaints.h"
#include "import/paste/host_headings.h"
#include "import/paste/shapes.h"
#include "import/provenance.h"
#include "import/remarks.h"
#include "model/fact_keys.h"
#include "model/network.h"
#include "model/stop.h"
#include "model/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace lanemap {
namespace {

using LinePointers = std::vector<const PastedLine*>;

/// One output that cannot be read costs only itself: the reader starts again without it. After a failure,
/// `spoilt` has the claims that it starts from.
std::vector<ReaderOutput> readAround(const Reader& reader, Document& document, std::vector<Notice>& failures,
                                     std::vector<bool>& spoilt)
{
    constexpr int mostAttempts = 8;
    const std::string name(reader.name);
    for (int attempt = 1; attempt <= mostAttempts; ++attempt) {
        std::vector<bool> claims = document.claims();
        // A failure that names no line is put at the last output that the reader claimed.
        const auto lastClaimed = [&] {
            std::size_t line = document.size();
            while (line > 0 && document.claimed(line - 1) == claims[line - 1])
                --line;
            return line > 0 ? line - 1 : 0;
        };
        std::size_t line = 0;
        std::string cause;
        try {
            return reader.read(document);
        } catch (const InputError& error) {
            line = error.line;
            cause = error.cause;
        } catch (const Error& error) {
            line = lastClaimed();
            cause = printable(error.what());
        } catch (const nlohmann::json::exception& error) {
            line = lastClaimed();
            cause = "unexpected JSON:" + printable(std::string_view(error.what()).substr(0, 200));
            cause.erase(cause.find('['), cause.find(']') - cause.find('[') + 1);
        }
        const Source source{name, document.name(), document.sourceAt(line).line};
        if (!failures.empty() && failures.back().source == source)
            break;
        if (attempt == mostAttempts)
            cause += fmt::format("; after {} such faults, no {} was read", mostAttempts, name);
        failures.push_back(
            {document.endsWithin(line) ? NoticeKind::Skipped : NoticeKind::Unread, std::move(cause), source, {}});
        document.rollBack(std::move(claims), line);
        spoilt = document.claims();
    }
    return {};
}

/// A list with lines left out cannot show that a device is missing. A matrix tells its own size.
void allowForGaps(ReaderOutput& reading, const Document& document, std::size_t end)
{
    Machine& machine = reading.snapshot.machine;
    const std::size_t above
        = reading.line > 0 && !document.isCommand(reading.line - 1) ? reading.line - 1 : reading.line;
    const bool stopsWithinRow = document.endsWithin(end)
        ? looksLikeRow(document[end].substr(0, document[end].find(',')))
        : document.endsWithin(end - 1)
            && std::ranges::count(reading.snapshot.notices, NoticeKind::Skipped, &Notice::kind) > 0;
    if (!machine.pairs.empty() || reading.numbering == GpuNumbering::Runtime || machine.nodes().empty()
        || !(stopsWithinRow || document.isAbridged(above, end) || document.isAbridged(reading.line, end)))
        return;
    reading.everyGpu = false;
    machine.facts.entries().erase(fact::allDevicesListed.name);
    if (std::ranges::any_of(machine.links(), isGpuInterconnect, &Link::kind))
        machine.facts.set(fact::fabricCutOff, true);
}

/// Completes what one reader returned. `before` are the claims that it found.
void addOutputs(const Reader& reader, std::vector<ReaderOutput> readings, const Document& document,
                const std::vector<bool>& before, std::vector<Output>& outputs)
{
    std::ranges::stable_sort(readings, {}, &ReaderOutput::line);
    for (std::size_t at = 0; at < readings.size(); ++at) {
        ReaderOutput& reading = readings[at];
        if (outputs.size() == importedOutputLimit)
            document.fail(reading.line, fmt::format("more than {} outputs in one text", importedOutputLimit));
        const Machine& machine = reading.snapshot.machine;
        for (const NodeKind kind : {NodeKind::Gpu, NodeKind::Hca}) {
            if (std::cmp_greater(std::ranges::count(machine.nodes(), kind, &Node::kind), importedDeviceLimit))
                document.fail(reading.line, fmt::format("more than {} GPUs or HCAs", importedDeviceLimit));
        }
        if (reading.snapshot.network && reading.snapshot.network->ports.size() > networkPortLimit)
            document.fail(reading.line, fmt::format("more than {} InfiniBand ports in one fabric", networkPortLimit));
        std::size_t end = std::min(at + 1 < readings.size() ? readings[at + 1].line : document.size(), document.size());
        while (end > reading.line + 1 && document.claimed(end - 1) == before[end - 1])
            --end;
        allowForGaps(reading, document, end);

        Source source = document.sourceAt(reading.line);
        source.reader = reader.name;
        stampReading(reading, source, fmt::format("{} run {}", reader.name, at + 1));
        auto& notices = reading.snapshot.notices;
        notices.insert(notices.begin(), {NoticeKind::Read, describeContents(reading.snapshot), source, {}});
        const bool intrudes = reading.snapshot.measurements.empty()
            && (document.takenOut(reading.line) || !document.claimed(reading.line) || !reading.snapshot.events.empty());
        outputs.push_back({&reader, std::move(reading), {}, intrudes});
    }
}

bool tellsOfFailure(const ReaderOutput& reading)
{
    const Snapshot& snapshot = reading.snapshot;
    return !snapshot.events.empty()
        || std::ranges::any_of(snapshot.measurements, [](const Measurement& one) { return one.status != Status::Ok; })
        || std::ranges::any_of(snapshot.machine.nodes(), [](const Node& node) { return node.facts.holds(fact::lost); })
        || std::ranges::count(snapshot.notices, NoticeKind::Unread, &Notice::kind) > 0;
}

bool isPlainComplaint(std::string_view line)
{
    return !line.empty() && isLetter(line.front()) && opensWithComplaint(line) && isComplaint(line, false);
}

/// Gives the later readers the text without the lines that were taken out.
void closeGaps(Document& document, LinePointers& lines, std::vector<Output>& outputs)
{
    std::size_t first = 0;
    while (first < lines.size() && !document.takenOut(first))
        ++first;
    if (first == lines.size())
        return;
    LinePointers kept;
    std::vector<std::size_t> claims;
    std::vector<std::size_t> positions;
    for (std::size_t line = 0; line < lines.size(); ++line) {
        // An ellipsis above a line must not go with it.
        if (!document.takenOut(line) || lines[line]->gapAbove) {
            if (document.claimed(line))
                claims.push_back(kept.size());
            kept.push_back(lines[line]);
        }
        positions.push_back(std::max<std::size_t>(kept.size(), 1) - 1);
    }
    document = Document(kept, document.name());
    for (const std::size_t line : claims)
        document.claim(line, line + 1);
    for (Output& output : outputs)
        output.reading.line = positions[std::min(output.reading.line, positions.size() - 1)];
    lines = std::move(kept);
}

/// The headings that may name a host, by line. One counts only above an output or a command, and beside another like
/// it.
std::map<std::size_t, std::string_view> hostHeadingsIn(const Document& document)
{
    std::map<std::size_t, std::string_view> headings;
    std::map<std::string, int> uses;
    const auto kindOf = [](std::string_view name) {
        return name.find_first_of(decimalDigits) == std::string_view::npos ? std::string() : shapeOf(name);
    };
    for (std::size_t line = 0; line < document.size(); ++line) {
        const std::string_view name = document.claimed(line) ? std::string_view() : hostInHeading(document[line]);
        const std::size_t next = document[line + 1].empty() ? line + 2 : line + 1;
        if (!name.empty() && !document.isCommand(line) && (document.claimed(next) || document.isCommand(next))) {
            headings[line] = name;
            ++uses[kindOf(name)];
        }
    }
    std::erase_if(headings, [&](const auto& heading) { return uses[kindOf(heading.second)] < 2; });
    return headings;
}

void nameOutputs(const Document& document, std::vector<Output>& outputs)
{
    const auto headings = hostHeadingsIn(document);
    for (Output& output : outputs) {
        const PastedCommand* command = document.commandAt(output.reading.line);
        if (command && command->host != "localhost")
            output.host = command->host;
        const auto below = headings.upper_bound(output.reading.line);
        if (below != headings.begin() && (output.host.empty() || std::prev(below)->first > command->line))
            output.host = std::prev(below)->second;
    }
}

/// The lines of each speaker, in the order in which they first speak. Each gets the command that it answers.
std::vector<LinePointers> linesBySpeaker(const PastedLines& lines, const std::string& name)
{
    std::map<std::string_view, std::size_t> positions{{{}, 0}};
    for (const PastedLine& line : lines) {
        positions.emplace(line.speaker, positions.size());
        if (positions.size() > importedHostLimit + 1)
            throw Error(fmt::format("{}:{}: more than {} hosts in one text", name, line.number, importedHostLimit));
    }
    const bool several = positions.size() > 2;
    std::vector<LinePointers> parts(several ? positions.size() : 1);
    std::vector<const PastedLine*> answered(parts.size());
    LinePointers command;
    for (const PastedLine& line : lines) {
        constexpr std::size_t mostContinued = 40;
        const std::size_t part = several ? positions[line.speaker] : 0;
        if (several && part == 0) {
            if (!command.empty() && command.back() + 1 == &line && command.back()->text.ends_with('\\')
                && command.size() < mostContinued)
                command.push_back(&line);
            else if (isCommandLine(line.text))
                command = {&line};
        } else if (!command.empty() && std::exchange(answered[part], command.front()) != command.front()) {
            parts[part].insert(parts[part].end(), command.begin(), command.end());
        }
        parts[part].push_back(&line);
    }
    return parts;
}

} // namespace

Attempt::Attempt(PastedLines lines, const std::string& name, const std::stop_token& stop)
    : m_lines(std::move(lines)), m_fates(m_lines.size())
{
    for (LinePointers& part : linesBySpeaker(m_lines, name))
        m_parts.push_back(read(std::move(part), name, stop));
}

PastePart Attempt::read(LinePointers lines, const std::string& name, const std::stop_token& stop)
{
    LinePointers shown = lines;
    PastePart part{.lines = std::move(lines), .document = Document(shown, name)};
    const auto named = std::ranges::find_if(part.lines, [](const PastedLine* line) { return !line->speaker.empty(); });
    if (named != part.lines.end())
        std::tie(part.speaker, part.naming) = std::pair((*named)->speaker, (*named)->naming);

    Document& document = part.document;
    for (std::size_t line = 0; line < shown.size(); ++line) {
        if (document.isCommand(line))
            m_fates[positionOf(*shown[line])] = LineFate::Command;
    }
    static const std::size_t firstTool = logReaders().size();
    static const std::size_t endOfTools = allReaders().size() - logLeftoverReaders().size();
    for (std::size_t turn = 0; turn < allReaders().size(); ++turn) {
        throwIfStopped(stop);
        if (turn == firstTool) {
            for (std::size_t line = 0; line < shown.size(); ++line) {
                if (shown[line]->aside)
                    document.takeOut(line, line + 1);
            }
            closeGaps(document, shown, part.outputs);
        }
        const Reader& reader = allReaders()[turn];
        const std::vector<bool> before = document.claims();
        std::vector<bool> spoilt;
        std::vector<ReaderOutput> readings = readAround(reader, document, part.failures, spoilt);
        if (readings.empty() && document.claims() == before)
            continue;
        // A tool's reader may take a complaint along with the lines around it, and make nothing of it.
        const bool mayOverlook
            = turn >= firstTool && turn < endOfTools && std::ranges::none_of(readings, tellsOfFailure);
        const bool madeNothing = readings.empty();
        addOutputs(reader, std::move(readings), document, before, part.outputs);
        for (std::size_t line = 0; line < shown.size(); ++line) {
            if (!document.claimed(line) || before[line] || document.isCommand(line))
                continue;
            LineFate& fate = m_fates[positionOf(*shown[line])];
            if (!spoilt.empty() && spoilt[line])
                fate = LineFate::Refused;
            else if (!mayOverlook
                     || !(madeNothing ? isComplaint(document[line], false) : isPlainComplaint(document[line])))
                fate = LineFate::Read;
        }
        closeGaps(document, shown, part.outputs);
    }
    std::ranges::stable_sort(part.outputs, {}, [](const Output& output) { return output.reading.line; });
    nameOutputs(document, part.outputs);
    return part;
}

} // namespace lanemap
