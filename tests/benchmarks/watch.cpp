// SPDX-License-Identifier: GPL-3.0-or-later
// Whether a watch's memory stays flat over a simulated day, while it draws and records every interval.
#include "workflow/watch.h"

#include "model/files.h"
#include "report/text/watch_text.h"

#include <fmt/format.h>

#include <unistd.h>

using namespace lanemap;

namespace {

double residentMebibytes()
{
    const std::string sizes = readFile("/proc/self/statm");
    const auto pages = static_cast<double>(parseUnsigned(splitWords(sizes).at(1)).value());
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / static_cast<double>(mebibytes(1).count);
}

} // namespace

/// The argument is the number of hours, 24 by default.
int main(int argc, char** argv)
try {
    constexpr double mostGrowth = 1;
    const Seconds length = std::chrono::hours(1) * (argc > 1 ? parseDouble(argv[1]).value() : 24);
    const auto file = std::filesystem::temp_directory_path() / fmt::format("lanemap-watch-{}.jsonl", getpid());
    Workbench workbench(std::vector<std::string>{"example:dgx-a100"}, {});
    Watch watch(workbench, {.interval = Seconds(1), .duration = length, .paced = false});
    watch.record(file);

    const auto start = std::chrono::steady_clock::now();
    std::optional<double> early;
    while (const auto frame = watch.next()) {
        watch.takeNewFindings();
        watchScreen(watch.snapshot(), *frame, {}, 50);
        if (!early && frame->end >= length / 24)
            early = residentMebibytes();
    }
    const double late = residentMebibytes();
    const Seconds taken = std::chrono::steady_clock::now() - start;
    fmt::print("{} of example:dgx-a100 at 1 s: {:.1f} MiB after {}, {:.1f} MiB at the end (target: within {} MiB)\n",
               lengthText(length), early.value(), lengthText(length / 24), late, mostGrowth);
    fmt::print("{:.2f} ms for each interval, and a recording of {:.0f} MB\n", taken / length * 1000,
               static_cast<double>(file_size(file)) / 1e6);
    remove(file);
    return late - *early <= mostGrowth ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
