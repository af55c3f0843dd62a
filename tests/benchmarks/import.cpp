// SPDX-License-Identifier: GPL-3.0-or-later
// How the time and memory to open `lspci -vvv` grow with its size, and the time to merge files with their number.
#include "import/import.h"

#include <fmt/format.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>

namespace {

/// A function at the length that lspci gives one, about 4 kB.
std::string functionText(unsigned domain, unsigned bus, std::string_view name, std::string_view role)
{
    std::string text = fmt::format("{:04x}:{:02x}:00.0 {}\n\tNUMA node: {}\n", domain, bus, name, domain % 2);
    if (role != "Endpoint")
        text += fmt::format("\tBus: primary={0:02x}, secondary={1:02x}, subordinate={1:02x}, sec-latency=0\n", bus,
                            bus + 1);
    text += fmt::format(
        "\tCapabilities: [40] Express (v2) {}, MSI 00\n\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM L1\n"
        "\t\tLnkSta:\tSpeed 32GT/s, Width x16\n",
        role);
    for (int line = 0; line < 32; ++line)
        text += "\t\tDevCtl2: Completion Timeout: 50us to 50ms, TimeoutDis- LTR-\n\t\t\tExtTag+ AttnBtn- AttnInd- "
                "PwrInd- RBE+ FLReset+\n";
    return text + "\n";
}

std::string listingOf(std::size_t bytes)
{
    std::string text;
    for (unsigned card = 0; text.size() < bytes; ++card) {
        text += functionText(card / 64, 2 * (card % 64), "PCI bridge: Intel Corporation Device 352a",
                             "Root Port (Slot+)");
        text += functionText(card / 64, 2 * (card % 64) + 1,
                             card % 8 == 0 ? "3D controller: NVIDIA Corporation Device 2330"
                                           : "Non-Volatile memory controller: Micron Technology Inc 7450",
                             "Endpoint");
    }
    return text;
}

void measure(std::size_t megabytes)
{
    const std::string text = listingOf(megabytes * 1'000'000);
    const std::clock_t start = std::clock();
    const lanemap::Snapshot snapshot = lanemap::importText(text, "lspci.txt");
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("lspci -vvv of {:2} MB, {:4} nodes: {:.2f} s of CPU ({:.0f} ms a MB), peak {:.0f} MB{}\n", megabytes,
               snapshot.machine.nodes().size(), seconds, 1000 * seconds / static_cast<double>(megabytes),
               static_cast<double>(usage.ru_maxrss) * 1024 / 1e6, megabytes == 10 ? " (target: 1 s, 150 MB)" : "");
}

/// One run of nvbandwidth between eight GPUs, with figures of its own.
std::string runText(int run)
{
    std::string text = "nvbandwidth Version: v0.8\n";
    for (int gpu = 0; gpu < 8; ++gpu)
        text += fmt::format("Device {}: NVIDIA A100-SXM4-80GB (00000000:{}0:00)\n", gpu, gpu + 1);
    text += "Running device_to_device_memcpy_write_ce.\nmemcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n 0 1 2 3 4 "
            "5 6 7\n";
    for (int row = 0; row < 8; ++row) {
        text += std::to_string(row);
        for (int column = 0; column < 8; ++column)
            text += row == column ? " N/A" : fmt::format(" {:.2f}", 270 + run * 0.01);
        text += '\n';
    }
    return text;
}

double secondsToMerge(int files)
{
    const std::clock_t start = std::clock();
    std::vector<lanemap::Snapshot> sources;
    for (int run = 0; run < files; ++run)
        sources.push_back(lanemap::importText(runText(run), fmt::format("run{}.txt", run)));
    const std::size_t results = lanemap::mergeAll(std::move(sources)).measurements.size();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    fmt::print("reading and merging {} files, {} results: {:.2f} s of CPU\n", files, results, seconds);
    return seconds;
}

} // namespace

int main()
{
    // Each size has a process of its own, so that the peak is its own.
    for (const std::size_t megabytes : {5, 10, 20, 40}) {
        if (fork() == 0) {
            measure(megabytes);
            return 0;
        }
        if (int status = 0; wait(&status) < 0 || status != 0)
            return 1;
    }
    const double few = secondsToMerge(200);
    fmt::print("800 files take {:.1f} times as long as 200 (target: 5)\n", secondsToMerge(800) / few);
}
