// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"
#include "import/scanning/text_matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

class P2pSampleScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    struct Section {
        std::string_view title;
        TextMatrix matrix;
    };

    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("[P2P (Peer-to-Peer)")) {
            close();
            reading(line);
            return 1;
        }
        if (text.starts_with("Device:") && contains(text, "pciBusID"))
            return takeDevice(line, text);
        if (text.starts_with("Device=") && contains(text, "Access Peer Device=")) {
            const auto from = numberAfter(text, "Device=");
            const auto to = numberAfter(text, "Peer Device=");
            if (from && to && (!document().endsWithin(line) || *to > 1))
                stateAccess(*from, *to, !contains(text, "CANNOT"), line);
            return 1;
        }
        if (text.starts_with("P2P Connectivity Matrix") || (contains(text, "P2P=") && contains(text, "Matrix")))
            return takeSection(line, text);
        if (!isOpen())
            return 0;
        // Under each latency matrix stands another, of the time that the CPU took to queue the copies.
        if (text.starts_with("CPU ") && !m_sections.empty()) {
            const auto matrix = readTextMatrix(document(), line, {parseInt, 2});
            return matrix ? matrix->end - line : 0;
        }
        return startsWithAny(text, {"So you can see lesser", "NOTE: The CUDA Samples", "Test passed"})
                || contains(text, "NOTE: In case a device")
            ? 1
            : 0;
    }

    std::size_t takeDevice(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> fields = split(text, ',');
        const auto number = numberAfter(text, "Device:");
        if (!number || fields.size() < 3)
            return 0;
        if (!m_sections.empty())
            close();
        const auto field = [&](std::string_view name) {
            const std::string_view rest = textAfterMarker(text, name).value_or("");
            return rest.substr(0, rest.find(','));
        };
        Node& node = gpu(*number, GpuVendor::Nvidia, line);
        node.model = trim(fields[1]);
        node.pci = parseLooseAddress(
            fmt::format("{}:{}:{}", field("pciDomainID:"), field("pciBusID:"), field("pciDeviceID:")));
        return 1;
    }

    std::size_t takeSection(std::size_t line, std::string_view title)
    {
        const bool connectivity = contains(title, "Connectivity");
        auto matrix = readTextMatrix(document(), line + 1, {parseInt, connectivity ? 0U : 2U});
        if (std::ranges::find(m_sections, title, &Section::title) != m_sections.end() || m_sections.size() > 16)
            close();
        if (!matrix) {
            note(NoticeKind::Skipped, "A heading has no matrix under it.", line);
            m_unfinished = title;
            return 1;
        }
        for (const int column : matrix->columns)
            gpu(column, GpuVendor::Nvidia, line);
        reading(line).everyGpu = true;
        m_unfinished = matrix->rows.size() < matrix->columns.size() ? title : "";
        // A row that an ending broke off is explained by that.
        if (const std::string_view last = document()[matrix->end - 1];
            !matrix->badRows.empty() && (last.ends_with("^C") || contains(last, "Cuda failure")))
            matrix->badRows.pop_back();
        accept(*matrix);
        const std::size_t taken = matrix->end - line;
        if (!connectivity) {
            m_sections.push_back({title, std::move(*matrix)});
            return taken;
        }
        matrix->forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
            if (cell == "0" || cell == "1")
                stateAccess(row.label, column, cell == "1", row.line);
        });
        return taken;
    }

    void stateAccess(int from, int to, bool access, std::size_t line)
    {
        gpu(from, GpuVendor::Nvidia, line);
        gpu(to, GpuVendor::Nvidia, line);
        if (m_access.emplace(std::pair(from, to), access).second)
            statePeerAccess(gpuId(from), gpuId(to), access, line);
    }

    bool awaitsResult() const override { return contains(m_unfinished, "P2P="); }

    void stopped(RunFailure failure) override
    {
        TestCase test{.test = TestKind::PeerToPeer};
        if (awaitsResult())
            test.peerAccess = contains(m_unfinished, "Enabled");
        failure.mark(measure(test, failure.line));
        m_unfinished = {};
    }

    /// Which way the copies go shows only in the titles of some matrices, so all are read at the end.
    void complete() override
    {
        const auto anyTitle = [&](std::initializer_list<std::string_view> parts) {
            return std::ranges::any_of(m_sections, [&](const Section& one) { return containsAny(one.title, parts); });
        };
        const bool old = anyTitle({"Unidirectional P2P=Enabled Bandwidth Matrix", "P2P=Enabled Latency Matrix"});
        std::set<int> copiedWithin;
        for (const Section& section : m_sections) {
            if (!old && !anyTitle({"(P2P "}) && contains(section.title, "Unidirectional")) {
                note(NoticeKind::Assumed, "Copies are taken to go from row to column, as in recent versions.",
                     section.matrix.end - 1);
            }
            section.matrix.forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
                const auto figure = parseReading(cell);
                if (row.label != column)
                    addPeerResult(section.title, old, row, column, cell);
                else if (figure && contains(section.title, "Unidirectional") && copiedWithin.insert(column).second)
                    // The diagonal counts each byte twice, as read and as written.
                    measure(copyBetween(machine(), gpuId(column), gpuId(column), CopyEngine::Copy), row.line).rate
                        = Rate::fromGbPerSecond(*figure / 2);
            });
        }
        m_sections.clear();
        m_access.clear();
        m_unfinished = {};
    }

    void addPeerResult(std::string_view title, bool old, const TextMatrix::Row& row, int column, std::string_view cell)
    {
        TestCase test = copyBetween(machine(), gpuId(row.label), gpuId(column), CopyEngine::Copy);
        test.duplex = contains(title, "Bidirectional");
        if (!old)
            test.driver = test.from;
        if (!test.duplex && (old || contains(title, "Reads")))
            std::swap(test.from, test.to);
        // Where there is no peer access to enable, the copy silently goes through the host.
        if (contains(title, "Disabled"))
            test.peerAccess = false;
        else if (const auto access = m_access.find({row.label, column}); access != m_access.end())
            test.peerAccess = access->second;

        if (contains(title, "Latency"))
            test.test = TestKind::Latency;
        Measurement* const added = measureCell(test, cell, row.line);
        if (!added)
            return;
        Measurement& result = *added;
        const double figure = *parseReading(cell);
        if (test.test == TestKind::Latency) {
            result.latency = std::chrono::duration<double, std::micro>(figure);
            return;
        }
        result.rate = Rate::fromGbPerSecond(test.duplex ? figure / 2 : figure);
        if (const PastedCommand* command = commandOf("p2pBandwidthLatencyTest")) {
            if (command->has("--sm_copy") && test.peerAccess != false)
                result.engine = CopyEngine::Kernel;
            const std::string_view count = textAfterMarker(command->text, "numElems=").value_or("");
            if (const auto elements = parseUnsigned(count.substr(0, count.find(' '))))
                result.bytes = Bytes{*elements * sizeof(std::int32_t)};
        }
    }

    std::vector<Section> m_sections;
    std::string_view m_unfinished; ///< the last title, if its matrix is not whole
    std::map<std::pair<int, int>, bool> m_access;
};

} // namespace

std::vector<ReaderOutput> readP2pBandwidthLatencyTest(Document& document)
{
    return P2pSampleScanner(document).scan({"P2P=", "P2P Connectivity Matrix", "pciBusID"});
}

} // namespace lanemap
