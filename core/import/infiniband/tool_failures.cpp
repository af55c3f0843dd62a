// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/infiniband/readers.h"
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
    {"No SM/SA found on port",
     "the tool checked nothing, since its port knows of no subnet manager: see 'sudo sminfo'"},
    {"sa call path_query failed",
     "ibqueryerrors checked nothing, since no subnet manager answered: see 'sudo sminfo', or add --skip-sl"},
});

/// What the tools add to those.
constexpr auto sweepFailureEchoes = std::to_array<std::string_view>(
    {"can't open MAD port", "discover failed", "Failed to open ", "can't init UMAD library", "sim_connect: attached"});

} // namespace

std::vector<ReaderOutput> readFabricToolFailures(Document& document)
{
    std::vector<ReaderOutput> outputs;
    for (const SweepFailure& failure : sweepFailures) {
        for (std::size_t line = document.find(0, failure.message); line < document.size();
             line = document.find(line, failure.message)) {
            document.claim(line, line + 1);
            if (outputs.empty()) {
                outputs.push_back({.line = line});
                outputs.back().note(NoticeKind::Incomplete, std::string(failure.meaning), document.sourceAt(line));
            }
            const auto echoesAt = [&](std::size_t other) {
                return !document.claimed(other) && std::ranges::any_of(sweepFailureEchoes, [&](std::string_view echo) {
                    return contains(document[other], echo);
                });
            };
            if (line > 0 && echoesAt(line - 1))
                document.claim(line - 1, line);
            for (; echoesAt(line + 1); ++line)
                document.claim(line + 1, line + 2);
        }
    }
    return outputs;
}

} // namespace lanemap
