// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "import/benchmarks/benchmarks.h"
#include "import/scanning/output_scanner.h"
#include "model/network.h"

namespace lanemap {

/// One test of a benchmark that spans trays: how its figures are laid out, and what they measure.
struct RackTest {
    enum class Layout {
        Unknown, ///< Lanemap has no such test
        Pairs,   ///< a rank for each row and column
        Bisect,  ///< a pair for each row, as "0->36"
        ToRacks, ///< a rank for each row, and a rack for each column
        RankRows,
        RankColumns,
    };
    std::string name;
    Layout layout = Layout::Unknown;
    TestCase kind{.test = TestKind::PeerToPeer, .peerAccess = true};
    bool reversed = false; ///< the data goes from the column to the row, or against a pair's arrow
    bool summed = false;   ///< a figure adds up both directions
};

/// What nvbandwidth's multi-node build and nvloom have in common: a list of MPI ranks, and tables of them.
class RackScanner : public OutputScanner {
public:
    explicit RackScanner(Document& document) : OutputScanner(document, GpuNumbering::Runtime) {}

protected:
    /// As OutputScanner::take(), for the lines that only this tool prints.
    virtual std::size_t takeOwn(std::size_t line, std::string_view text) = 0;

    /// Ends the run above, and starts one here.
    void beginRun(std::size_t line, std::string_view program);
    void beginTest(std::size_t line, RackTest test);
    /// Starts the test's table, or a further one.
    void beginTable();
    /// The tool says that the test is over, with or without a result.
    void endTest();
    RackTest* test() { return m_test ? &*m_test : nullptr; }
    bool hasResults() const { return m_results > 0; }
    void setBufferSize(Bytes size) { m_bufferSize = size; }

    /// "Process 5 (node2): device 1: NVIDIA GB200 (00000009:01:00); rackGuid: 1820000000001"
    bool takeProcess(std::size_t line, std::string_view text);
    /// The rank with this number, added if need be. Throws Error if no run has such a number.
    RankReading& rank(int number, std::size_t line);
    void place(int number, std::string_view host, int device, std::optional<PciAddress> pci, std::size_t line);
    /// A heading or a row of the test's table. False if it is neither.
    bool takeTableLine(std::size_t line, std::string_view text);
    void complete() override;

private:
    std::size_t take(std::size_t line, std::string_view text) final;
    bool takeFailure(std::size_t line, std::string_view text);
    std::optional<int> rankNamedIn(std::string_view text, std::size_t line);
    std::size_t takeLauncherMessage(std::size_t line, std::string_view text);
    void takeRow(std::size_t line, int row, std::optional<int> peer, std::span<const std::string_view> cells);
    void addCell(std::size_t line, std::optional<int> from, std::optional<int> to, std::string_view cell,
                 std::string_view rack = {});
    Measurement& addResult(std::size_t line, std::optional<int> from, std::optional<int> to);
    void leaveTest();

    Network m_run;
    std::map<int, RankReading> m_ranks;
    std::string m_program;
    std::optional<Bytes> m_bufferSize;
    bool m_listed = false; ///< the run names its ranks
    bool m_failed = false;
    std::optional<RackTest> m_test;
    std::size_t m_testLine = 0;
    std::size_t m_results = 0; ///< of this test
    int m_tests = 0;           ///< of the whole text
    bool m_inTable = false;
    std::vector<std::string> m_columns;
    std::size_t m_end = 0; ///< the line after the last that was this tool's
};

/// The host in "Process 5 (node2): device 1: ..."; nothing for any other line.
std::optional<std::string_view> hostOfProcessLine(std::string_view text);

} // namespace lanemap
