// SPDX-License-Identifier: GPL-3.0-or-later
#include "laws/planted.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap::test {
namespace {

using Sick = std::set<int>;

constexpr const char* a100 = "NVIDIA A100-SXM4-80GB";

int busOf(int device)
{
    return 0x10 * (device + 1);
}

template <class Print> std::vector<std::string> eachDevice(Print print)
{
    std::vector<std::string> texts;
    for (int device = 0; device < plantedDevices; ++device)
        texts.push_back(print(device));
    return texts;
}

template <class Print> std::string allDevices(Print print)
{
    return ToolOutput{.devices = eachDevice(print)}.text();
}

ToolOutput queryCsv(const Sick& sick)
{
    return {"index, name, pci.bus_id, pcie.link.gen.current, pcie.link.gen.max, pcie.link.width.max, "
            "pcie.link.width.current\n",
            eachDevice([&](int gpu) {
                return fmt::format("{}, {}, 00000000:{:02X}:00.0, 4, 4, 16, {}\n", gpu, a100, busOf(gpu),
                                   sick.contains(gpu) ? 4 : 16);
            })};
}

ToolOutput queryText(const Sick& sick)
{
    return {"==============NVSMI LOG==============\n\nDriver Version                            : 550.54.15\n"
            "Attached GPUs                             : 8\n",
            eachDevice([&](int gpu) {
                return fmt::format(
                    "GPU 00000000:{0:02X}:00.0\n    Product Name                          : {1}\n    PCI\n"
                    "        Bus Id                            : 00000000:{0:02X}:00.0\n"
                    "        GPU Link Info\n            PCIe Generation\n"
                    "                Max                       : 4\n                Current                   : 4\n"
                    "            Link Width\n                Max                       : 16x\n"
                    "                Current                   : {2}x\n\n",
                    busOf(gpu), a100, sick.contains(gpu) ? 8 : 16);
            })};
}

ToolOutput lspci(const Sick& sick)
{
    return {.devices = eachDevice([&](int gpu) {
                return fmt::format(
                    "{0:02x}:01.0 PCI bridge: Intel Corporation Device 347a (rev 04) (prog-if 00 [Normal decode])\n"
                    "\tBus: primary={0:02x}, secondary={1:02x}, subordinate={1:02x}, sec-latency=0\n"
                    "\tCapabilities: [40] Express (v2) Root Port (Slot+), MSI 00\n"
                    "\t\tLnkCap:\tPort #1, Speed 16GT/s, Width x16, ASPM L1, Exit Latency L1 <64us\n"
                    "\t\tLnkSta:\tSpeed 16GT/s, Width x{2}\n\n"
                    "{1:02x}:00.0 3D controller: NVIDIA Corporation GA100 [A100 PCIe 80GB] (rev a1)\n"
                    "\tCapabilities: [68] Express (v2) Endpoint, MSI 00\n"
                    "\t\tLnkCap:\tPort #0, Speed 16GT/s, Width x16, ASPM not supported\n"
                    "\t\tLnkSta:\tSpeed 16GT/s, Width x{2}{3}\n\n",
                    busOf(gpu), busOf(gpu) + 1, sick.contains(gpu) ? 4 : 16, sick.contains(gpu) ? " (downgraded)" : "");
            })};
}

ToolOutput nvlinkStatus(const Sick& sick)
{
    return {.devices = eachDevice([&](int gpu) {
                std::string text
                    = fmt::format("GPU {0}: {1} (UUID: GPU-0000000{0}-1111-2222-3333-444444444444)\n", gpu, a100);
                for (int link = 0; link < 12; ++link)
                    text += fmt::format("\t Link {}: {}\n", link,
                                        sick.contains(gpu) && link / 2 == 3 ? "<inactive>" : "25 GB/s");
                return text;
            })};
}

ToolOutput topoMatrix(const Sick& sick)
{
    return {allDevices([](int gpu) { return fmt::format("\tGPU{}", gpu); }) + "\tCPU Affinity\tNUMA Affinity\n",
            eachDevice([&](int row) {
                const auto cell = [&](int column) {
                    return std::string(
                        row == column ? "\t X " : (sick.contains(row) || sick.contains(column) ? "\tNV8" : "\tNV12"));
                };
                return fmt::format("GPU{}{}\t{}\t{}\n", row, allDevices(cell), row < 4 ? "0-63" : "64-127", row / 4);
            }),
            "\nLegend:\n\n  X    = Self\n  NV#  = Connection traversing a bonded set of # NVLinks\n"};
}

ToolOutput ibstat(const Sick& sick)
{
    return {.devices = eachDevice([&](int hca) {
                return fmt::format(
                    "CA 'mlx5_{0}'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: Active\n"
                    "\t\tPhysical state: LinkUp\n\t\tRate: {1}\n\t\tBase lid: 1{0}\n\t\tLink layer: InfiniBand\n",
                    hca, sick.contains(hca) ? 100 : 400);
            })};
}

std::string nvbandwidthBanner()
{
    return "nvbandwidth Version: v0.8\n" + allDevices([](int gpu) {
               return fmt::format("Device {}: {} (00000000:{:02x}:00)\n", gpu, a100, busOf(gpu));
           });
}

std::string columnNumbers(int width)
{
    return allDevices([&](int gpu) { return fmt::format("{:{}}", gpu, width); }) + "\n";
}

ToolOutput nvbandwidthHost(const Sick& sick)
{
    return {nvbandwidthBanner()
                + "\nRunning host_to_device_memcpy_ce.\nmemcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n  "
                + columnNumbers(10) + " 0" + allDevices([&](int gpu) {
                      return fmt::format("{:10.2f}", sick.contains(gpu) ? 6.1 : 25 + gpu * 0.01);
                  })
                + "\n",
            {},
            "\nSUM host_to_device_memcpy_ce 200.00\n"};
}

ToolOutput nvbandwidthPeers(const Sick& sick)
{
    return {nvbandwidthBanner()
                + "\nRunning device_to_device_memcpy_write_ce.\nmemcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n  "
                + columnNumbers(10),
            eachDevice([&](int row) {
                const auto cell = [&](int column) {
                    const double rate = sick.contains(row) || sick.contains(column) ? 92.4 : 278.1;
                    return row == column ? std::string("       N/A") : fmt::format("{:10.2f}", rate);
                };
                return fmt::format("{:2}{}\n", row, allDevices(cell));
            }),
            "\nSUM device_to_device_memcpy_write_ce 15573.60\n"};
}

ToolOutput p2pSample(const Sick& sick)
{
    return {"[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]\n" + allDevices([](int gpu) {
                return fmt::format("Device: {}, {}, pciBusID: {:x}, pciDeviceID: 0, pciDomainID:0\n", gpu, a100,
                                   busOf(gpu));
            }) + "\nUnidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n   D\\D"
                + columnNumbers(7),
            eachDevice([&](int row) {
                const auto cell = [&](int column) {
                    const double rate = sick.contains(row) || sick.contains(column) ? 91.3 : 274.5;
                    return fmt::format(" {:6.2f}", row == column ? 1560.2 : rate);
                };
                return fmt::format("{:6}{}\n", row, allDevices(cell));
            })};
}

ToolOutput rocmBandwidthTest(const Sick& sick)
{
    const auto rateOf = [&](int gpu) { return fmt::format("{:<12.3f}", sick.contains(gpu) ? 6.8 : 26.4); };
    return {"          RocmBandwidthTest Version: 2.6.0\n\n          Device: 0,  AMD EPYC 7763 64-Core Processor\n"
                + allDevices([](int gpu) {
                      return fmt::format("          Device: {0},  AMD Instinct MI100,  GPU-000{0},  {1:x}:0.0\n",
                                         gpu + 1, busOf(gpu));
                  })
                + "\n          Unidirectional copy peak bandwidth GB/s\n\n          D/D       0           "
                + allDevices([](int gpu) { return fmt::format("{:<12}", gpu + 1); })
                + "\n          0         N/A         " + allDevices(rateOf) + "\n",
            eachDevice([&](int row) {
                const auto cell = [&](int column) { return fmt::format("{:<12}", row == column ? "802.330" : "N/A"); };
                return fmt::format("          {:<10}{}{}\n", row + 1, rateOf(row), allDevices(cell));
            })};
}

/// Its pieces are the rows for eight sizes, of which the sick ones have wrong results.
ToolOutput ncclTests(const Sick& sick)
{
    return {
        "# Collective test starting: all_reduce_perf\n# nThread 1 nGpus 8 minBytes 67108864 maxBytes 8589934592 step: "
        "2(factor) warmup iters: 5 iters: 20\n#\n# Using devices\n"
            + allDevices([](int gpu) {
                  return fmt::format(
                      "#  Rank  {0} Group  0 Pid   4100 on      node7 device  {0} [0000:{1:02x}:00] {2}\n", gpu,
                      busOf(gpu), a100);
              })
            + "#\n#       size         count      type   redop    root     time   algbw   busbw #wrong     time   "
              "algbw   "
              "busbw #wrong\n",
        eachDevice([&](int row) {
            const double bytes = 67108864.0 * (1 << row);
            const std::string figures = fmt::format("{:9.0f}{:8.2f}{:8.2f}", bytes / 132e3, 132.0, 231.0);
            return fmt::format("{:12.0f}{:14.0f}     float     sum      -1{}      0{}{:7}\n", bytes, bytes / 4, figures,
                               figures, sick.contains(row) ? 512 : 0);
        })};
}

} // namespace

std::string ToolOutput::text() const
{
    std::string whole = head;
    for (const std::string& device : devices)
        whole += device;
    return whole + tail;
}

std::vector<PlantedTool> plantedTools()
{
    return {{"nvidia-smi --query-gpu", queryCsv},
            {"nvidia-smi -q", queryText},
            {"lspci", lspci},
            {"nvidia-smi nvlink -s", nvlinkStatus},
            {"nvidia-smi topo -m", topoMatrix, true},
            {"ibstat", ibstat},
            {"nvbandwidth to the host", nvbandwidthHost},
            {"nvbandwidth between GPUs", nvbandwidthPeers, true},
            {"p2pBandwidthLatencyTest", p2pSample, true},
            {"rocm-bandwidth-test", rocmBandwidthTest},
            {"nccl-tests", ncclTests}};
}

} // namespace lanemap::test
