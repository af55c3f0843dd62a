// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/reader.h"
#include "model/choices.h"

namespace lanemap {

struct EmbeddedJson;

std::vector<ReaderOutput> readNvbandwidthJson(Document& document);
std::vector<ReaderOutput> readNvbandwidthText(Document& document);
std::vector<ReaderOutput> readMultinodeNvbandwidth(Document& document);
/// The tests between trays in nvbandwidth's JSON.
std::vector<ReaderOutput> multinodeTestsIn(Document& document, const EmbeddedJson& json);
std::vector<ReaderOutput> readNvloom(Document& document);
std::vector<ReaderOutput> readP2pBandwidthLatencyTest(Document& document);
std::vector<ReaderOutput> readSimpleP2p(Document& document);
std::vector<ReaderOutput> readGdrcopy(Document& document);
std::vector<ReaderOutput> readBandwidthTest(Document& document);
std::vector<ReaderOutput> readNcclTests(Document& document);
std::vector<ReaderOutput> readPerftest(Document& document);
std::vector<ReaderOutput> readOsu(Document& document);
std::vector<ReaderOutput> readRocmBandwidthTest(Document& document);
std::vector<ReaderOutput> readTransferBench(Document& document);

/// A copy between two of the machine's memories, which are NUMA nodes or GPUs. An empty id is a GPU that is not known.
TestCase copyBetween(const Machine& machine, const NodeId& from, const NodeId& to, CopyEngine engine);

/// "> Peer access from Tesla T4 (GPU0) -> Tesla T4 (GPU1) : Yes", which several of the CUDA samples print.
struct PeerAccessLine {
    int from = 0;
    int to = 0;
    std::string_view fromModel;
    std::string_view toModel;
    bool allowed = false;
};
std::optional<PeerAccessLine> parsePeerAccessLine(std::string_view text);

/// Why a run stopped, as its log has it.
struct RunFailure {
    std::string reason;
    FailureCause cause = FailureCause::Setup;
    std::size_t line = 0;
    std::optional<int> completionStatus;
    std::optional<int> vendorSyndrome;
    Status status = Status::Failed;

    void mark(Measurement& measurement) const;
};

/// The failed RDMA completion that a line from perftest, NCCL or an MPI library reports.
std::optional<RunFailure> completionFailure(std::string_view text, std::size_t line);
/// The error that a benchmark quotes from CUDA or HIP, or the crash that the shell reports after it.
std::optional<RunFailure> runtimeFailure(std::string_view text, std::size_t line);
/// For a cell that holds 0, nan or an error.
RunFailure missingFigure(std::string_view word, std::size_t line);
RunFailure wrongData(std::string reason, std::size_t line);
/// A log holds the cause among its consequences. This keeps the most telling, or else whatever came first.
void keepCause(std::optional<RunFailure>& kept, RunFailure failure);

} // namespace lanemap
