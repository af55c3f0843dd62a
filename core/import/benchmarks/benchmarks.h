// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"
#include "model/choices.h"

namespace lanemap {

std::vector<ReaderOutput> readNvbandwidthJson(Document& document);
std::vector<ReaderOutput> readNvbandwidthText(Document& document);
std::vector<ReaderOutput> readP2pBandwidthLatencyTest(Document& document);
std::vector<ReaderOutput> readBandwidthTest(Document& document);
std::vector<ReaderOutput> readNcclTests(Document& document);
std::vector<ReaderOutput> readPerftest(Document& document);
std::vector<ReaderOutput> readOsu(Document& document);
std::vector<ReaderOutput> readRocmBandwidthTest(Document& document);
std::vector<ReaderOutput> readTransferBench(Document& document);

/// A copy between two of the machine's memories, which are NUMA nodes or GPUs. An empty id is a GPU that is not known.
TestCase copyBetween(const Machine& machine, const NodeId& from, const NodeId& to, CopyEngine engine);

/// Why a run stopped, as its log has it.
struct RunFailure {
    std::string reason;
    FailureCause cause = FailureCause::Setup;
    std::size_t line = 0;
    std::optional<int> completionStatus;
    std::optional<int> vendorSyndrome;

    void mark(Measurement& measurement) const;
};

/// The failed RDMA completion that a line from perftest, NCCL or an MPI library reports.
std::optional<RunFailure> completionFailure(std::string_view text, std::size_t line);
/// A log holds the cause among its consequences. This keeps a failed completion, or else whatever came first.
void keepCause(std::optional<RunFailure>& kept, RunFailure failure);

} // namespace lanemap
