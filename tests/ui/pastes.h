// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What the owner of a server with a slow GPU2 might send.
namespace lanemap::test {

inline constexpr const char* pastedMatrix = "Hi, one of these seems slow.\n\n"
                                            "\tGPU0\tGPU1\tGPU2\tGPU3\tCPU Affinity\tNUMA Affinity\n"
                                            "GPU0\t X \tPHB\tPHB\tPHB\t0-15\t0\n"
                                            "GPU1\tPHB\t X \tPHB\tPHB\t0-15\t0\n"
                                            "GPU2\tPHB\tPHB\t X \tPHB\t0-15\t0\n"
                                            "GPU3\tPHB\tPHB\tPHB\t X \t0-15\t0\n";
inline constexpr const char* pastedRates = "Running host_to_device_memcpy_ce.\n"
                                           "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"
                                           "           0         1         2         3\n"
                                           " 0     25.10     25.08      6.21     25.11\n";
inline constexpr const char* pastedSweep
    = "# OSU MPI Bandwidth Test v7.2\n# Size Bandwidth (MB/s)\n1 2.1\n2 4.2\n4 8.3\n8 16.5\n";

} // namespace lanemap::test
