// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/mad_messages.h"
#include "import/infiniband/readers.h"
#include "model/network.h"
#include "model/text.h"

#include <algorithm>
#include <array>

namespace lanemap {
namespace {

struct SweepFailure {
    std::string_view message;
    std::string_view meaning;
};

/// A cause comes before the failures that it brings.
constexpr auto sweepFailures = std::to_array<SweepFailure>({
    {"is ib_umad module loaded?", "the fabric was not read, since ib_umad is not loaded: run 'sudo modprobe ib_umad'"},
    {"can't open UMAD port",
     "the fabric was not read, since the tool could not open a port: it needs root, the ib_umad module, and a port "
     "that runs InfiniBand rather than Ethernet"},
    {"No SM/SA found on port", "nothing was checked, since the port knows of no subnet manager: see 'sudo sminfo'"},
    {"dport (Lid 65535",
     "nothing was checked, since no subnet manager has given the port an address: see 'sudo sminfo'"},
    {"sa call path_query failed",
     "no counter was checked, since no subnet manager answered ibqueryerrors: see 'sudo sminfo', or add --skip-sl"},
});

/// Whether the line is one that the tools print around a failure, and that adds nothing to it.
bool echoesFailure(std::string_view text)
{
    constexpr auto echoes = std::to_array<std::string_view>(
        {"can't open MAD port", "can't init UMAD library", "discover failed", "Failed to open ", "iberror: failed: "});
    const auto message = parseMadMessage(text);
    return (message && message->kind == MadMessage::Kind::Harmless)
        || std::ranges::any_of(echoes, [&](std::string_view echo) { return contains(text, echo); });
}

void claimWithEchoes(Document& document, std::size_t line)
{
    const auto echoesAt
        = [&](std::size_t other) { return !document.claimed(other) && echoesFailure(trim(document[other])); };
    std::size_t first = line;
    std::size_t end = line + 1;
    while (first > 0 && echoesAt(first - 1))
        --first;
    while (echoesAt(end))
        ++end;
    document.claim(first, end);
}

void readRefusals(Document& document, std::vector<ReaderOutput>& outputs)
{
    for (const SweepFailure& failure : sweepFailures) {
        for (std::size_t line = document.find(0, failure.message); line < document.size();
             line = document.find(line, failure.message)) {
            claimWithEchoes(document, line);
            if (outputs.empty()) {
                outputs.push_back({.line = line});
                outputs.back().note(NoticeKind::Incomplete, std::string(failure.meaning), document.sourceAt(line));
            }
        }
    }
}

/// Timeouts with no output around them, which went to a file or never came.
void readLoneSilences(Document& document, std::vector<ReaderOutput>& outputs)
{
    std::vector<Silence> silences;
    std::size_t first = document.size();
    for (const std::string_view marker : {"bad status 1", "failed; dport ("}) {
        for (std::size_t line = document.find(0, marker); line < document.size();
             line = document.find(line + 1, marker)) {
            auto message = parseMadMessage(trim(document[line]));
            if (!message || message->kind != MadMessage::Kind::Unanswered || document.endsWithin(line))
                continue;
            silences.push_back(std::move(message->silence));
            first = std::min(first, line);
            claimWithEchoes(document, line);
        }
    }
    if (silences.empty())
        return;
    Network network;
    network.sweeps.push_back({.timeouts = addressesOf(silences), .source = document.sourceAt(first)});
    outputs.push_back({.line = first});
    outputs.back().snapshot.network = std::make_shared<const Network>(std::move(network));
}

} // namespace

std::vector<ReaderOutput> readFabricToolFailures(Document& document)
{
    std::vector<ReaderOutput> outputs;
    readRefusals(document, outputs);
    readLoneSilences(document, outputs);
    return outputs;
}

} // namespace lanemap
