// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "diagnose/diagnose.h"
#include "import/import.h"
#include "model/cluster.h"
#include "model/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

// What a rack's tools print, for trays of four GPUs that are called tray01 and so on.
namespace lanemap::test {

/// The rate from one rank to another, in GB/s.
using PairRate = std::function<double(int from, int to)>;

inline constexpr double healthyPairRate = 790;

/// Every copy from or to one of these ranks gets this share.
inline PairRate slowRanks(std::vector<int> ranks = {}, double share = 0.5, bool sending = true, bool receiving = true)
{
    return [=](int from, int to) {
        const bool slow
            = (sending && std::ranges::count(ranks, from) > 0) || (receiving && std::ranges::count(ranks, to) > 0);
        return (healthyPairRate + (from * 7 + to * 3) % 10 / 10.0) * (slow ? share : 1);
    };
}

inline std::string trayName(int tray)
{
    return fmt::format("tray{:02}", tray + 1);
}

inline std::string processLines(int ranks, std::string_view tail = {})
{
    std::string text;
    for (int rank = 0; rank < ranks; ++rank) {
        text += fmt::format("Process {:2} ({}): device {}: NVIDIA GB200 (000000{}{}:01:00){}\n", rank,
                            trayName(rank / 4), rank % 4, rank % 4 / 2, 8 + rank % 2, tail);
    }
    return text + '\n';
}

inline std::string rankMatrix(int ranks, const PairRate& cell)
{
    std::string text = "  ";
    for (int column = 0; column < ranks; ++column)
        text += fmt::format("{:10}", column);
    for (int row = 0; row < ranks; ++row) {
        text += fmt::format("\n{:2}", row);
        for (int column = 0; column < ranks; ++column)
            text += row == column ? "       N/A" : fmt::format("{:10.2f}", cell(row, column));
    }
    return text + "\n\n";
}

inline std::string multinodeHead(int ranks)
{
    return "nvbandwidth Version: v0.8\nDriver Version: 580.95.05\n\n" + processLines(ranks);
}

/// In a test of reads, each row's GPU reads from the columns'.
inline std::string multinodeReads(int ranks, const PairRate& rate = slowRanks())
{
    return "Running multinode_device_to_device_memcpy_read_ce.\nmemcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n"
        + rankMatrix(ranks, [&](int row, int column) { return rate(column, row); })
        + "SUM multinode_device_to_device_memcpy_read_ce 1000.00\n\n";
}

inline std::string nvloomHead(int ranks, std::string_view buffer = "512 MiB")
{
    return fmt::format("nvloom_cli 1.3.0\nBuffer size: {}\n{}", buffer,
                       processLines(ranks, "; rackGuid: 1825000000042"));
}

inline std::string nvloomTest(std::string_view name, std::string_view table)
{
    return fmt::format("Running {0}\n{1}\nMin {0} 1.00 GB/s\n\nExecutionTime {0} 1.00 s\nDone {0}\n\n", name, table);
}

inline std::string nvloomBisect(int ranks, const PairRate& rate)
{
    std::string table = "\t0\t\n";
    for (int rank = 0; rank < ranks; ++rank)
        table += fmt::format("{}->{}\t{:.2f}\t\n", rank, (rank + ranks / 2) % ranks,
                             rate(rank, (rank + ranks / 2) % ranks));
    return nvloomTest("bisect_device_to_device_write_ce", table);
}

/// Each column's GPU sends.
inline std::string nvloomPairs(int ranks, const PairRate& rate)
{
    return nvloomTest("device_to_device_unidir_write_ce",
                      rankMatrix(ranks, [&](int row, int column) { return rate(column, row); }));
}

struct TrayState {
    std::string clique = "7";
    std::string cluster = "5b1c3f00-0000-4000-8000-0000000000aa";
    std::string rack = "1825000000042";
    std::string bandwidth = "Full";
};

/// A part of `nvidia-smi -q` on each tray, as pdsh prints it. A tray's slot is its index plus 10.
inline std::string trayQueries(int trays, const std::function<void(int tray, int gpu, TrayState&)>& bend = {})
{
    std::string text;
    for (int tray = 0; tray < trays; ++tray) {
        std::string own = "==============NVSMI LOG==============\nAttached GPUs : 4\n";
        for (int gpu = 0; gpu < 4; ++gpu) {
            TrayState state;
            if (bend)
                bend(tray, gpu, state);
            own += fmt::format(
                "GPU 000000{}{}:01:00.0\n    Product Name : NVIDIA GB200\n    Platform Info\n"
                "        Chassis Serial Number : {}\n        Slot Number : {}\n        Tray Index : {}\n"
                "    Fabric\n        State : Completed\n        Status : Success\n        CliqueId : {}\n"
                "        ClusterUUID : {}\n        Health\n            Bandwidth : {}\n",
                gpu / 2, 8 + gpu % 2, state.rack, tray + 10, tray, state.clique, state.cluster, state.bandwidth);
        }
        own.pop_back();
        for (const std::string_view line : split(own, '\n'))
            text += fmt::format("{}: {}\n", trayName(tray), line);
    }
    return text;
}

/// Each node is "STATUS VERSION", and each row the cells of the matrix.
inline std::string imexAnswer(const std::vector<std::string>& nodes, const std::vector<std::string>& rows,
                              std::string_view state = "UP", std::string_view time = "12/30/2026 09:15:02.114")
{
    std::string text = fmt::format("{}\nNodes:\n", time);
    std::string matrix = "\n Nodes From\\To";
    for (int node = 0; node < std::ssize(nodes); ++node) {
        const auto words = split(nodes[static_cast<std::size_t>(node)], ' ');
        text += fmt::format("Node #{}   - 192.0.2.{}   - {}   - Version: {}   - Hostname: {}\n", node, node + 1,
                            words.at(0), words.size() > 1 ? words[1] : "", trayName(node));
        matrix += fmt::format("  {}", node);
    }
    for (std::size_t row = 0; row < rows.size(); ++row)
        matrix += fmt::format("\n       {}        {}", row, rows[row]);
    return fmt::format("{}{}\nDomain State: {}\n\n", text, matrix, state);
}

inline Snapshot judgedRack(const std::vector<std::string>& texts, Policy policy = {})
{
    Snapshot snapshot = importText(texts.front(), "paste0");
    for (std::size_t at = 1; at < texts.size(); ++at)
        mergeInto(snapshot, importText(texts[at], fmt::format("paste{}", at)));
    snapshot.policy = std::move(policy);
    diagnose(snapshot);
    return snapshot;
}

/// The ids of the cables that have this standing.
inline std::string cablesStanding(const Snapshot& snapshot, Standing standing)
{
    std::vector<std::string> ids;
    for (const Cable& cable : snapshot.network->cables) {
        if (cable.evidence.standing == standing)
            ids.push_back(cable.id.text());
    }
    return join(ids, " ");
}

inline std::size_t countCables(const Snapshot& snapshot, Standing standing)
{
    return splitWords(cablesStanding(snapshot, standing)).size();
}

} // namespace lanemap::test
