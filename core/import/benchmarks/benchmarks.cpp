// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmarks.h"

#include "import/scanning/output_scanner.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

namespace lanemap {

std::vector<Reader> benchmarkReaders()
{
    return {
        {"nvbandwidth JSON", "nvbandwidth --json", "host and peer copy rates, and latencies", readNvbandwidthJson},
        {"nvbandwidth", "nvbandwidth", "host and peer copy rates, and latencies", readNvbandwidthText},
        {"p2pBandwidthLatencyTest", "p2pBandwidthLatencyTest", "peer access, peer copy rates and latencies",
         readP2pBandwidthLatencyTest},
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
    measurement.status = Status::Failed;
    measurement.reason = reason;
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

void keepCause(std::optional<RunFailure>& kept, RunFailure failure)
{
    // Once one transfer fails, all that were queued behind it are flushed with this status.
    static constexpr int flushed = 5;
    const auto weight = [](const RunFailure& one) {
        return static_cast<int>(one.completionStatus.has_value())
            + static_cast<int>(one.completionStatus.value_or(flushed) != flushed);
    };
    if (!kept || weight(failure) > weight(*kept))
        kept = std::move(failure);
}

} // namespace lanemap
