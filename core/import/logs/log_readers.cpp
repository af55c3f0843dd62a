// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/fields.h"
#include "import/logs/driver_files.h"
#include "import/logs/log_stream.h"
#include "import/logs/report_sections.h"
#include "import/reader.h"

namespace lanemap {
namespace {

/// The line with the stamp that the pipeline took off it.
StampedLine stampedLineAt(const Document& document, std::size_t line)
{
    StampedLine stamped = parseStamp(document[line]);
    const StampedLine label = parseStamp(document.labelAt(line));
    stamped.time = {stamped.time.clock ? stamped.time.clock : label.time.clock,
                    stamped.time.uptime ? stamped.time.uptime : label.time.uptime};
    stamped.kernelTag = stamped.kernelTag || label.kernelTag;
    stamped.stamped = stamped.stamped || label.stamped;
    return stamped;
}

const EventMeaning* meaningOfText(std::string_view text, std::vector<std::size_t>& scratch)
{
    const auto match = eventTable().match(text, scratch);
    return match ? &match->message->meaningOf(match->fields.code, text, match->fields.detail) : nullptr;
}

/// Where mail has wrapped a kernel's line, and that changes what it says: the whole, and how many lines follow in it.
std::pair<std::string, std::size_t> unwrappedAt(const Document& document, std::size_t line, std::string_view message)
{
    constexpr std::size_t narrowestWrap = 56;
    constexpr std::size_t widestWrap = 100;
    constexpr std::size_t mostJoined = 3;
    std::pair<std::string, std::size_t> whole;
    std::string joined;
    std::vector<std::size_t> scratch;
    for (std::size_t count = 1; count <= mostJoined; ++count) {
        const std::size_t width = document.labelAt(line + count - 1).size() + document[line + count - 1].size();
        const std::string_view next = trim(document[line + count]);
        if (next.empty() || width > widestWrap || width + std::min(next.find(' '), next.size()) < narrowestWrap
            || document.isCommand(line + count) || next.starts_with("NVRM: "))
            break;
        const StampedLine following = stampedLineAt(document, line + count);
        if (following.stamped || following.kernelTag || meaningOfText(next, scratch))
            break;
        joined.append(count == 1 ? message : "").append(" ").append(next);
        const EventMeaning* meaning = meaningOfText(joined, scratch);
        if (meaning && meaning != meaningOfText(whole.second == 0 ? message : std::string_view(whole.first), scratch))
            whole = {joined, count};
    }
    return whole;
}

/// Gives the stream the message that starts at this line, and returns how many lines a log's message takes there.
std::size_t takeMessage(const Document& document, std::size_t line, LogStream& stream)
{
    StampedLine stamped = stampedLineAt(document, line);
    const std::size_t column = document[line].size() - stamped.message.size();
    const bool kernel = stamped.kernelStamp || stamped.kernelTag;
    const auto [whole, joined]
        = kernel ? unwrappedAt(document, line, stamped.message) : std::pair<std::string, std::size_t>();
    if (joined > 0)
        stamped.message = whole;
    if (stream.take(stamped, document.sourceAt(line).line, document.endsWithin(line)) != LogLineKind::Taken)
        return 0;
    // dmesg indents the further lines of a message as far as its stamp reaches.
    std::size_t end = line + 1 + joined;
    const bool hasStamp = stamped.kernelStamp && column >= std::string_view("[    0.000000] ").size();
    for (; hasStamp && indentationOf(document[end]) == column; ++end)
        stream.take(parseStamp(document[end]), document.sourceAt(end).line);
    return end - line;
}

std::vector<ReaderOutput> readLogs(Document& document)
{
    LogStream stream(document.name(), false);
    ReportSections sections;
    for (std::size_t line = 0; line < document.size();) {
        const std::string_view text = document[line];
        const auto [use, mark] = sections.take(trim(text));
        const bool heading = mark == ReportSections::Mark::Heading;
        const bool useless = use == SectionUse::Skip || use == SectionUse::Head;
        std::size_t taken = useless || use == SectionUse::Log ? 1 : 0;
        if (document.isCommand(line)) {
            stream.beginLog(spanOfCommand(text));
        } else if (const auto span = heading ? LogSpan::Unknown : spanOfHeading(text)) {
            stream.beginLog(*span);
            taken = 1;
        } else if (!useless && !text.empty() && !document.claimed(line) && !isLineOfFlags(text)) {
            taken = std::max(taken, takeMessage(document, line, stream));
        }
        if (taken > 0)
            document.takeOut(line, line + taken);
        line += std::max<std::size_t>(taken, 1);
    }
    std::vector<ReaderOutput> outputs;
    for (LogStream::HostLog& log : stream.finish())
        outputs.push_back({std::move(log.snapshot), document.lineOf(Source{.line = log.firstLine})});
    return outputs;
}

/// Claims what readLogs() read and left for others, and they did not take.
std::vector<ReaderOutput> claimLogLeftovers(Document& document)
{
    std::vector<std::size_t> scratch;
    for (std::size_t line = 0; line < document.size(); ++line) {
        if (document.claimed(line) || document.isCommand(line) || document[line].empty())
            continue;
        const StampedLine stamped = stampedLineAt(document, line);
        if (stamped.kernelTag || parseNcclLine(stamped.message) || eventTable().match(stamped.message, scratch))
            document.claim(line, line + 1);
    }
    return {};
}

} // namespace

std::vector<Reader> logReaders()
{
    return {{"logs", "sudo dmesg", "kernel, NCCL and Fabric Manager events, and tools' complaints", readLogs},
            {"/proc/driver/nvidia", "cat /proc/driver/nvidia/gpus/*/information",
             "each GPU's model and UUID, even when nvidia-smi fails", readDriverInformation}};
}

std::vector<Reader> logLeftoverReaders()
{
    return {{"NCCL_DEBUG", "NCCL_DEBUG=INFO", "the transport of each pair of ranks, settings and warnings",
             claimLogLeftovers}};
}

} // namespace lanemap
