// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/logs/driver_files.h"
#include "import/logs/log_stream.h"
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

std::vector<ReaderOutput> readLogs(Document& document)
{
    LogStream stream(document.name(), false);
    for (std::size_t line = 0; line < document.size(); ++line) {
        const std::string_view text = document[line];
        if (document.isCommand(line)) {
            stream.beginLog(spanOfCommand(text));
        } else if (const auto span = spanOfHeading(text)) {
            stream.beginLog(*span);
            document.claim(line, line + 1);
        } else if (!text.empty() && !document.claimed(line)) {
            const LogLineKind kind
                = stream.take(stampedLineAt(document, line), document.sourceAt(line).line, document.endsWithin(line));
            if (kind == LogLineKind::Taken)
                document.takeOut(line, line + 1);
        }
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
