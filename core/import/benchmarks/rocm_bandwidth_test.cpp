// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"
#include "import/scanning/text_matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// The tool numbers processors and GPUs together, as the HSA runtime lists them.
struct HsaAgent {
    std::size_t line = 0;
    std::string_view name;
    std::optional<PciAddress> pci;
    bool isGpu = false;
    NodeId id;
};

class RocmBandwidthScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("RocmBandwidthTest Version")) {
            close();
            reading(line);
            return 1;
        }
        if (text.starts_with("Device: ") && contains(text, ",") && !contains(text, "pciBusID"))
            return takeAgent(line, text);
        if (containsAny(text,
                        {"Device Access", "Device Numa Distance", "Device Link Type", "Device Link Hops",
                         "Data Path Validation", "bandwidth GB/s"})
            && !contains(text, "Executor"))
            return takeMatrix(line, text);
        if (text.starts_with("====") && containsAny(text, {"Benchmark Result", "Device Id:"})) {
            takeSweepHeading(line, text);
            return 1;
        }
        if (const PastedCommand* command = text.starts_with("..") ? document().commandAt(line) : nullptr;
            command && containsAny(command->text, {"rocm-bandwidth-test", "rocm_bandwidth_test"})) {
            reading(line);
            return 1;
        }
        if (text.find_first_not_of('.') == std::string_view::npos || text.starts_with("Launch Command is"))
            return 1;
        return m_sweepEnds.size() == 2 && (text.starts_with("Data Size") || takeSweepRow(line, text)) ? 1 : 0;
    }

    /// "Device: 1,  Vega 20 [Radeon VII],  GPU-5c3e,  29:0.0". The oldest versions give the name alone.
    std::size_t takeAgent(std::size_t line, std::string_view text)
    {
        const auto number = numberAfter(text, "Device:");
        if (!number)
            return 0;
        if (m_placed || m_agents.contains(*number))
            close();
        reading(line);
        const std::vector<std::string_view> fields = split(text, ',');
        HsaAgent agent{.line = line, .name = trim(fields[1])};
        if (fields.size() > 2)
            agent.pci = parseLooseAddress(trim(fields.back()));
        agent.isGpu = agent.pci || !containsAny(agent.name, {"Intel", "CPU", "EPYC", "Ryzen", "Processor", "Core"});
        m_agents[*number] = agent;
        return 1;
    }

    void placeAgents()
    {
        if (std::exchange(m_placed, true))
            return;
        std::multiset<PciAddress> addresses;
        for (const auto& [number, agent] : m_agents) {
            if (agent.pci)
                addresses.insert(*agent.pci);
        }
        int gpus = 0;
        int processors = 0;
        for (auto& [number, agent] : m_agents) {
            if (addresses.empty() ? !agent.isGpu : !agent.pci) {
                agent.isGpu = false;
                agent.id = numaNode(processors++, agent.line);
                continue;
            }
            Node& node = gpu(gpus++, GpuVendor::Amd, agent.line);
            node.model = agent.name;
            // The PCI domain is not printed, so addresses that repeat are in different ones.
            if (agent.pci && addresses.count(*agent.pci) == 1)
                node.pci = agent.pci;
            agent.id = node.id;
        }
    }

    /// Without the list of devices, the diagonal tells: only a GPU copies to itself.
    void agentsFromDiagonal(const TextMatrix& matrix, std::size_t line)
    {
        if (matrix.rows.size() != matrix.columns.size())
            return;
        matrix.forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
            if (row.label == column)
                m_agents[column] = {.line = row.line, .isGpu = cell != "N/A"};
        });
        m_placed = false;
        note(NoticeKind::Assumed, "The list of devices is missing; those that copy to themselves are taken for GPUs.",
             line);
    }

    std::size_t takeMatrix(std::size_t line, std::string_view title)
    {
        const bool rates = contains(title, "bandwidth");
        const auto matrix = readTextMatrix(document(), line + 1, {parseInt, rates ? 3U : 0U});
        if (!matrix || !contains(document().text(line, matrix->end), "D/D"))
            return 0;
        reading(line).everyGpu = true;
        if (m_agents.empty() && contains(title, "Unidirectional"))
            agentsFromDiagonal(*matrix, line);
        placeAgents();
        accept(*matrix);
        matrix->forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
            const auto from = m_agents.find(row.label);
            const auto to = m_agents.find(column);
            if (from == m_agents.end() || to == m_agents.end()) {
                if (rates)
                    note(NoticeKind::Skipped, "Without the list of devices, CPUs cannot be told from GPUs.", line);
            } else if (contains(title, "Access") && from->second.isGpu && to->second.isGpu) {
                statePeerAccess(from->second.id, to->second.id, cell != "0", row.line);
            } else if (cell == "FAIL") {
                wrongData("rocm-bandwidth-test read back other data than it wrote", row.line)
                    .mark(measure(copyBetween(machine(), from->second.id, to->second.id, CopyEngine::Copy), row.line));
            } else if (const auto figure = parseReading(cell); figure && rates) {
                // The heading of the matrix for both directions has been spelt in several ways.
                addCopy(from->second.id, to->second.id, !contains(title, "Unidirectional"), *figure, row.line);
            } else if (rates && row.label != column && (from->second.isGpu || to->second.isGpu)) {
                measureCell(copyBetween(machine(), from->second.id, to->second.id, CopyEngine::Copy), cell, row.line);
            }
        });
        return matrix->end - line;
    }

    Measurement& addCopy(const NodeId& from, const NodeId& to, bool duplex, double figure, std::size_t line)
    {
        Measurement& result = measure(copyBetween(machine(), from, to, CopyEngine::Copy), line);
        result.duplex = duplex;
        if (isHostCopy(result.test))
            result.pinned = true;
        // It adds up the two directions, and counts a copy within one device twice.
        result.rate = Rate::fromGbPerSecond(figure / (duplex ? 2 : 1) / (result.test == TestKind::Local ? 2 : 1));
        return result;
    }

    /// "==== Unidirectional Benchmark Result ====", then "==== Src Device Id: 0 Src Device Type: Cpu ====" and Dst.
    void takeSweepHeading(std::size_t line, std::string_view text)
    {
        reading(line);
        const auto number = numberAfter(text, "Device Id:");
        if (!number) {
            m_sweepDuplex = contains(text, "Bidirectional");
            m_sweepEnds.clear();
            m_sweepName.clear();
            return;
        }
        placeAgents();
        const bool isGpu = contains(text, "Gpu");
        const auto agent = m_agents.find(*number);
        if (agent != m_agents.end() && agent->second.isGpu == isGpu)
            m_sweepEnds.push_back(agent->second.id);
        else
            m_sweepEnds.push_back(isGpu ? NodeId() : numaNode(*number, line));
        m_sweepName += fmt::format("{} {}", m_sweepName.empty() ? "device" : " to", *number);
        m_sweepWithin = std::exchange(m_sweepDevice, *number) == *number && m_sweepEnds.size() == 2;
    }

    /// "64 MB   4700.1   14.278   4699.8   14.279": the last is the peak, which the matrices print too.
    bool takeSweepRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = splitWords(text);
        if (words.size() != 6 || !containsAny(words[1], {"Bytes", "KB", "MB"}) || figureIsCut(document(), line, 3))
            return false;
        const auto count = parseInt(words[0]);
        const auto figure = parseReading(words[5]);
        if (!count || *count <= 0 || !figure)
            return false;
        const bool unknownGpu = m_sweepEnds[0].empty() || m_sweepEnds[1].empty();
        const bool within = m_sweepWithin && unknownGpu;
        Measurement& result = addCopy(m_sweepEnds[0], m_sweepEnds[1], m_sweepDuplex, *figure / (within ? 2 : 1), line);
        result.test = within ? TestKind::Local : result.test;
        result.run = unknownGpu ? m_sweepName : "";
        const auto size = static_cast<std::uint64_t>(*count);
        result.bytes = words[1] == "MB" ? mebibytes(size) : Bytes{words[1] == "KB" ? size << 10U : size};
        return true;
    }

    /// It prints nothing but dots until every copy is done.
    bool awaitsResult() const override { return m_agents.empty() && m_sweepEnds.empty(); }

    void stopped(RunFailure failure) override { failure.mark(measure({.test = TestKind::PeerToPeer}, failure.line)); }

    void complete() override
    {
        placeAgents();
        m_agents.clear();
        m_sweepEnds.clear();
        m_placed = false;
    }

    std::map<int, HsaAgent> m_agents;
    bool m_placed = false;
    std::vector<NodeId> m_sweepEnds;
    std::string m_sweepName;
    int m_sweepDevice = 0;
    bool m_sweepWithin = false;
    bool m_sweepDuplex = false;
};

} // namespace

std::vector<ReaderOutput> readRocmBandwidthTest(Document& document)
{
    return RocmBandwidthScanner(document).scan({"RocmBandwidthTest", "D/D", "Src Device Id:", "rocm-bandwidth-test"});
}

} // namespace lanemap
