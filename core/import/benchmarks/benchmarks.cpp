// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmarks.h"

#include "import/scanning/output_scanner.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <tuple>

namespace lanemap {

std::vector<Reader> benchmarkReaders()
{
    return {
        {"nvbandwidth JSON", "nvbandwidth --json", "host and peer copy rates, and latencies", readNvbandwidthJson},
        {"nvloom", "mpirun nvloom_cli -s pairwise", "copy rates between a rack's GPUs, and failures", readNvloom},
        {"multi-node nvbandwidth", "mpirun nvbandwidth -p multinode", "copy rates between a rack's GPUs, and failures",
         readMultinodeNvbandwidth},
        {"nvbandwidth", "nvbandwidth", "host and peer copy rates, and latencies", readNvbandwidthText},
        {"p2pBandwidthLatencyTest", "p2pBandwidthLatencyTest", "peer access, peer copy rates and latencies",
         readP2pBandwidthLatencyTest},
        {"simpleP2P", "simpleP2P", "peer access, one pair's copy rate, and whether the data arrived", readSimpleP2p},
        {"gdrcopy_copybw", "gdrcopy_copybw", "the rates at which the CPU writes and reads a GPU's memory", readGdrcopy},
        {"bandwidthTest", "bandwidthTest --device=0", "one GPU's host copy rates", readBandwidthTest},
        {"rocm-bandwidth-test", "rocm-bandwidth-test", "peer access, and host and peer copy rates",
         readRocmBandwidthTest},
        {"TransferBench", "TransferBench p2p", "memory, host and peer copy rates", readTransferBench},
        {"nccl-tests", "all_reduce_perf -b 8 -e 1G -f 2 -g 8",
         "a collective's bus bandwidth by size, and its transport", readNcclTests},
        {"perftest", "ib_write_bw -a -d mlx5_0 HOST", "RDMA rates, latencies and failures", readPerftest},
        {"osu_bw", "mpirun -n 2 osu_bw", "MPI rates or latencies by size, and failures", readOsu},
    };
}

TestCase copyBetween(const Machine& machine, const NodeId& from, const NodeId& to, CopyEngine engine)
{
    const auto isHostMemory = [&](const NodeId& id) {
        const Node* node = machine.findNode(id);
        return node && node->kind == NodeKind::Numa;
    };
    TestCase test{.engine = engine, .from = from, .to = to};
    if (isHostMemory(from))
        test.test = isHostMemory(to) ? TestKind::Memory : TestKind::HostToDevice;
    else if (isHostMemory(to))
        test.test = TestKind::DeviceToHost;
    else
        test.test = from == to && !from.empty() ? TestKind::Local : TestKind::PeerToPeer;
    return test;
}

void RunFailure::mark(Measurement& measurement) const
{
    measurement.status = status;
    measurement.reason = reason;
    if (status != Status::Corrupt)
        measurement.facts.set(choice::failureCause, cause);
    if (completionStatus)
        measurement.facts.set(fact::completionStatus, *completionStatus);
    if (vendorSyndrome)
        measurement.facts.set(fact::vendorSyndrome, *vendorSyndrome);
}

std::optional<RunFailure> completionFailure(std::string_view text, std::size_t line)
{
    struct Wording {
        std::string_view marker;
        std::string_view beforeStatus;
        std::string_view beforeSyndrome;
    };
    static constexpr std::array wordings{
        Wording{"Failed status ", "Failed status ", "syndrom"},    // perftest
        Wording{"Failed status-", "(", "syndrom"},                 // perftest, with the status in words
        Wording{"Got completion", "with error", "vendor code="},   // MVAPICH
        Wording{"Got completion", "with error", "vendor err"},     // NCCL
        Wording{"Got completion", "status=", "vendor err"},        // NCCL 2.19 and later
        Wording{"Got completion", "_ERR(", "vendor_err="},         // NCCL, with the status in words
        Wording{"error polling", "status number", "vendor error"}, // Open MPI
    };
    for (const Wording& wording : wordings) {
        if (!contains(text, wording.marker))
            continue;
        const auto status = numberAfter(text, wording.beforeStatus);
        const auto syndrome = numberAfter(text, wording.beforeSyndrome);
        if (status && syndrome) {
            return RunFailure{
                fmt::format("a transfer completed with error status {}, vendor syndrome {:#x}", *status, *syndrome),
                FailureCause::Completion, line, status, syndrome};
        }
    }
    return std::nullopt;
}

std::optional<RunFailure> runtimeFailure(std::string_view text, std::size_t line)
{
    constexpr std::size_t longestReason = 200;
    if (containsAny(text,
                    {"Segmentation fault", "BAD TERMINATION", "exited on signal", "Bus error", "(core dumped)",
                     "Memory access fault by GPU", "HW Exception by GPU"}))
        return RunFailure{fmt::format("the benchmark crashed: {}", text.substr(0, longestReason)), FailureCause::Crash,
                          line};
    if (!containsAny(text,
                     {" in expression ", "Test NCCL failure", "Test CUDA failure", "Test HIP failure",
                      "Encountered HIP error", "HSA Error Found", "Cuda failure p2p"})
        && !startsWithAny(text, {"CUDA error", "Cuda failure", "CUDA failure", "HIP error", "Hip failure"}))
        return std::nullopt;
    std::string_view error = text.substr(0, text.find(" in expression "));
    if (const std::size_t start = error.find(": Test "); start != std::string_view::npos)
        error.remove_prefix(start + 2);
    const std::string lowered = toLower(error);
    // These programs are known to be sound, so a kernel of theirs that dies is not a bug of their own.
    FailureCause cause = FailureCause::Setup;
    if (containsAny(lowered, {"uncorrectable", "hardware stack", "hardware_stack", "gpu is lost"}))
        cause = FailureCause::Hardware;
    else if (containsAny(lowered, {"launch failure", "launchfailure", "launch_failed", "illegal"}))
        cause = FailureCause::Crash;
    return RunFailure{std::string(error.substr(0, longestReason)), cause, line};
}

RunFailure missingFigure(std::string_view word, std::size_t line)
{
    constexpr std::size_t longestWord = 24;
    return {fmt::format("the benchmark printed {} in place of a result", word.substr(0, longestWord)),
            FailureCause::NoFigure, line};
}

RunFailure wrongData(std::string reason, std::size_t line)
{
    return {.reason = std::move(reason), .line = line, .status = Status::Corrupt};
}

void keepCause(std::optional<RunFailure>& kept, RunFailure failure)
{
    // Once one transfer fails, all that were queued behind it are flushed with this status.
    static constexpr int flushed = 5;
    const auto weight = [](const RunFailure& one) {
        return std::tuple(one.status == Status::Corrupt, one.cause == FailureCause::Hardware,
                          one.completionStatus.value_or(flushed) != flushed, one.completionStatus.has_value(),
                          one.cause == FailureCause::Registration);
    };
    if (!kept || weight(failure) > weight(*kept))
        kept = std::move(failure);
}

} // namespace lanemap
