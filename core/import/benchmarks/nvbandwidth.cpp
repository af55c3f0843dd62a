// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/embedded.h"
#include "import/fields.h"
#include "import/scanning/text_matrix.h"

#include <algorithm>
#include <fmt/format.h>

namespace lanemap {
namespace {

constexpr std::string_view patternMismatch = "Invalid value when checking the pattern";

/// Of a test in both directions at once, version 0.6 and later print each direction and then their total.
enum class NvbandwidthPart { Only, First, Second, Total };

NvbandwidthPart partOf(std::string_view description)
{
    if (containsAny(description, {"Read1", "Write1"}))
        return NvbandwidthPart::First;
    if (containsAny(description, {"Read2", "Write2"}))
        return NvbandwidthPart::Second;
    return contains(description, "<-> GPU(column) Total") ? NvbandwidthPart::Total : NvbandwidthPart::Only;
}

/// For a matrix that was pasted without its test's name. Between GPUs the printed arrow points against the data.
std::string testNameFromDescription(std::string_view description)
{
    const std::string suffix = contains(description, " SM ") ? "_sm" : "_ce";
    static constexpr std::array<std::pair<std::string_view, const char*>, 8> names{{
        {"memory latency", "host_device_latency"},
        {"Device Latency", "device_to_device_latency"},
        {"memcpy local", "device_local_copy"},
        {"CPU(row) -> GPU", "host_to_device_memcpy"},
        {"CPU(row) <- GPU", "device_to_host_memcpy"},
        {"GPU(row) -> GPU", "device_to_device_memcpy_read"},
        {"GPU(row) <- GPU", "device_to_device_memcpy_write"},
        {"GPU(row) <-> GPU", "device_to_device_bidirectional_memcpy"},
    }};
    for (const auto& [marker, name] : names) {
        if (contains(description, marker))
            return name + (contains(description, "Read") ? "_read" + suffix : suffix);
    }
    return {};
}

/// A test with a single row of results, one for each GPU.
std::optional<TestCase> testOfOneGpu(std::string_view name, const NodeId& gpu, const std::vector<NodeId>& all)
{
    TestCase test;
    if (startsWithAny(name, {"host_to_device_", "host_to_all_"})) {
        test = {.test = TestKind::HostToDevice, .to = gpu, .pinned = true};
    } else if (startsWithAny(name, {"device_to_host_", "all_to_host_"})) {
        test = {.test = TestKind::DeviceToHost, .from = gpu, .pinned = true};
    } else if (name.starts_with("host_device_latency")) {
        test = {.test = TestKind::Latency, .to = gpu};
    } else if (name.starts_with("device_local_copy")) {
        test = {.test = TestKind::Local, .from = gpu, .to = gpu};
    } else if (startsWithAny(name, {"all_to_one_", "one_to_all_"}) && all.size() > 1) {
        const bool oneDrives = name.starts_with("one");
        const bool outward = oneDrives == contains(name, "write");
        test = {.test = TestKind::PeerToPeer, .participants = all, .load = outward ? Load::FanOut : Load::FanIn};
        std::erase(test.participants, gpu);
        (outward ? test.from : test.to) = gpu;
        test.driver = oneDrives ? gpu : test.participants.front();
        test.peerAccess = true;
    } else {
        return std::nullopt;
    }
    if (startsWithAny(name, {"host_to_all_", "all_to_host_"})) {
        test.load = Load::Together;
        test.participants = all;
    }
    return test;
}

TestCase testOfTwoGpus(std::string_view name, NvbandwidthPart part, const NodeId& row, const NodeId& column)
{
    if (contains(name, "latency"))
        return {.test = TestKind::Latency, .from = column, .to = row, .peerAccess = true};
    const bool read = contains(name, "read");
    const bool towardRow = part == NvbandwidthPart::First || (part != NvbandwidthPart::Second && read);
    TestCase test{.test = TestKind::PeerToPeer, .from = row, .to = column, .peerAccess = true};
    if (towardRow)
        std::swap(test.from, test.to);
    test.driver = read ? test.to : test.from;
    return test;
}

class NvbandwidthScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

    void takeDocument(const EmbeddedJson& json)
    {
        using nlohmann::ordered_json;
        const ordered_json& root = json.value.at("nvbandwidth");
        reading(json.first);
        m_version = root.value("version", "");
        if (const std::string driver = root.value("Driver Version", ""); !driver.empty())
            reading(json.first).snapshot.machine.software["nvidia_driver"] = driver;
        for (const ordered_json& device : root.value("GPU Device list", ordered_json::array()))
            takeDevice(json.first, device.get<std::string>());
        if (json.cutOff)
            note(NoticeKind::Skipped, "The JSON is cut off; the tests before the cut were read.", json.end - 1);
        std::size_t line = json.first;
        for (const ordered_json& testcase : root.value("testcases", ordered_json::array())) {
            m_name = trim(testcase.value("name", ""));
            while (line + 1 < json.end && !contains(document()[line], '"' + m_name + '"'))
                ++line;
            if (testcase.contains("bandwidth_matrix") && !m_name.starts_with("multinode_"))
                takeJsonMatrix(testcase.at("bandwidth_matrix"), line);
            if (testcase.contains("error") || testcase.value("status", "") == "Error")
                takeJsonError(testcase, line);
        }
        if (root.contains("error"))
            takeJsonError(root, json.first);
        close();
    }

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("nvbandwidth Version:")) {
            close();
            reading(line);
            m_version = textAfterMarker(text, ":").value_or("");
            return 1;
        }
        if (text.starts_with("Running ") && containsAny(text, {"_ce", "_sm", "device_local_copy"})) {
            reading(line);
            m_name = trim(text.substr(8, text.find('.') - 8));
            m_named = true;
            m_hasMatrix = false;
            return 1;
        }
        if (containsAny(text, {"GPU(column)", "All Gpus", "Bisect benchmarking"}) && !contains(text, "\""))
            return takeTextMatrix(line, text);
        if (text.starts_with("Device ") && (!isOpen() || !m_name.empty()) && startsDeviceList(line)) {
            close();
            reading(line);
        }
        if (contains(text, patternMismatch)) {
            stopped(wrongPattern(line));
            return 1;
        }
        return isOpen() && takeRemark(line, text) ? 1 : 0;
    }

    /// bandwidthTest prints such lines too, so without the banner the list is known by what follows it.
    bool startsDeviceList(std::size_t line)
    {
        const std::size_t end = line + 2 * static_cast<std::size_t>(gpusPerRunLimit);
        while (line < end && (document()[line].empty() || trim(document()[line]).starts_with("Device ")))
            ++line;
        const std::string_view next = trim(document()[line]);
        return contains(next, "GPU(column)") || (next.starts_with("Running ") && contains(next, "_"));
    }

    void takeJsonError(const nlohmann::ordered_json& holder, std::size_t line)
    {
        const auto error
            = holder.value("error", nlohmann::ordered_json("nvbandwidth gives the test's status as Error"));
        const std::string text = error.is_string() ? error.get<std::string>() : error.dump();
        if (contains(text, patternMismatch))
            stopped(wrongPattern(line));
        else
            stopped(runtimeFailure(text, line).value_or(RunFailure{text, FailureCause::Setup, line}));
    }

    RunFailure wrongPattern(std::size_t line) const
    {
        return wrongData(
            fmt::format("nvbandwidth's {} read back other data than it wrote", m_name.empty() ? "test" : m_name), line);
    }

    bool awaitsResult() const override { return m_named && !m_hasMatrix; }

    void stopped(RunFailure failure) override
    {
        const TestCase unnamed{.test = m_name.empty() ? TestKind::HostToDevice : TestKind::PeerToPeer};
        failure.mark(measure(testOfOneGpu(m_name, {}, {}).value_or(unnamed), failure.line));
        m_named = false;
    }

    bool takeRemark(std::size_t line, std::string_view text)
    {
        if (text.starts_with("Device ") && m_name.empty())
            return takeDevice(line, text.substr(7));
        if (text.starts_with("Driver Version:") && m_name.empty()) {
            reading(line).snapshot.machine.software["nvidia_driver"] = textAfterMarker(text, ":").value_or("");
        } else if (text.starts_with("SUM ")) {
            m_named = false;
        } else {
            m_named = m_named && !text.starts_with("Waiv");
            const bool hostName = m_name.empty() && !contains(text, " ") && !document().isCommand(line)
                && trim(document()[line + 1]).starts_with("Device 0:");
            return hostName
                || startsWithAny(text,
                                 {"Built from Git", "CUDA Runtime Version", "CUDA Driver Version", "Waiv",
                                  "MPI version", "NOTE: This tool", "NOTE: The reported", "NOTE: You have chosen",
                                  "Additional system-specific", "Performance can vary", "COEFFICIENT_OF_VARIATION"});
        }
        return true;
    }

    /// "0: NVIDIA H100 (00000000:18:00)", and in JSON ": (host)" after that.
    bool takeDevice(std::size_t line, std::string_view text)
    {
        const auto field = splitLabelled(text);
        const auto number = field ? parseInt(field->label) : std::nullopt;
        if (!field || !number)
            return false;
        std::string_view model = field->value.substr(0, field->value.find(": ("));
        Node& node = gpu(*number, GpuVendor::Nvidia, line);
        if (const std::size_t open = model.rfind('('); open != std::string_view::npos && model.ends_with(')')) {
            node.pci = parseLooseAddress(model.substr(open + 1, model.size() - open - 2));
            model = node.pci ? trim(model.substr(0, open)) : model;
        }
        node.model = model;
        return true;
    }

    std::size_t takeTextMatrix(std::size_t line, std::string_view description)
    {
        const bool square = contains(description, "GPU(row)");
        const auto matrix = readTextMatrix(document(), line + 1, {parseInt, 2, square});
        if (!matrix) {
            if (isOpen())
                note(NoticeKind::Skipped, "A heading has no matrix under it.", line);
            return isOpen() ? 1 : 0;
        }
        accept(*matrix);
        const NvbandwidthPart part = partOf(description);
        // The first direction already covers every ordered pair.
        if (m_hasMatrix && (part == NvbandwidthPart::Second || part == NvbandwidthPart::Total))
            return matrix->end - line;
        if (!m_named || m_hasMatrix)
            nameAfterTheFact(line, description, matrix->end);
        m_hasMatrix = true;
        takeCells(*matrix, part, line);
        return matrix->end - line;
    }

    void nameAfterTheFact(std::size_t line, std::string_view description, std::size_t end)
    {
        for (const std::size_t below : {end, end + 1}) {
            if (const auto words = splitWords(document()[below]); words.size() == 3 && words[0] == "SUM") {
                m_name = words[1];
                return;
            }
        }
        m_name = testNameFromDescription(description);
        if (!m_name.empty())
            note(NoticeKind::Assumed, fmt::format("A matrix without its test's name is taken for {}.", m_name), line);
    }

    void takeJsonMatrix(const nlohmann::ordered_json& rows, std::size_t line)
    {
        if (!rows.is_array() || rows.empty() || !rows.front().is_array())
            return;
        const std::size_t width = rows.front().size();
        if (width > gpusPerRunLimit)
            document().fail(line, fmt::format("this matrix has more than {} columns", gpusPerRunLimit));
        TextMatrix matrix;
        for (std::size_t index = 0; index < width; ++index) {
            matrix.columns.push_back(static_cast<int>(index));
            if (index >= rows.size() || rows[index].size() != width)
                continue;
            matrix.rows.push_back({static_cast<int>(index), line, {}});
            for (const auto& cell : rows[index])
                matrix.rows.back().cells.emplace_back(cell.get_ref<const std::string&>());
        }
        // The two directions and their total stand one below the other, under the total's description.
        takeCells(matrix, rows.size() > width ? NvbandwidthPart::First : NvbandwidthPart::Only, line);
    }

    void takeCells(const TextMatrix& matrix, NvbandwidthPart part, std::size_t line)
    {
        const bool pairwise = m_name.starts_with("device_to_device");
        if (pairwise && contains(m_name, "latency") && numberAfter(m_version, "v0.").value_or(8) < 8) {
            note(NoticeKind::Skipped, "Before version 0.8, nvbandwidth's peer latency is that of host memory.", line);
            return;
        }
        if (!pairwise && !testOfOneGpu(m_name, {}, {gpuId(0), gpuId(1)})) {
            note(NoticeKind::Skipped,
                 m_name.empty() ? "A matrix without its test's name could be of several tests."
                                : fmt::format("Lanemap has no test like nvbandwidth's {}.", m_name),
                 line);
            return;
        }
        std::vector<NodeId> all;
        for (const int column : matrix.columns)
            all.push_back(gpu(column, GpuVendor::Nvidia, line).id);
        reading(line).everyGpu = true;
        // Old versions print 0.00 for a copy that was not tried, as on the diagonal.
        bool zeroIsUntried = false;
        matrix.forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
            zeroIsUntried = zeroIsUntried || (pairwise && row.label == column && parseFigure(cell) == 0.0);
        });
        matrix.forEachCell([&](const TextMatrix::Row& row, int column, std::string_view cell) {
            if ((pairwise && row.label == column) || (zeroIsUntried && parseFigure(cell) == 0.0))
                return;
            if (pairwise && (parseReading(cell) || cell == "N/A"))
                statePeerAccess(gpu(row.label, GpuVendor::Nvidia, row.line).id, gpuId(column), cell != "N/A", row.line);
            const auto test = pairwise ? testOfTwoGpus(m_name, part, gpuId(row.label), gpuId(column))
                                       : testOfOneGpu(m_name, gpuId(column), all);
            // With no peer to copy with, a GPU's total is zero.
            if (test && (test->load == Load::Alone || test->load == Load::Together || parseFigure(cell) != 0.0))
                addResult(*test, cell, part, row.line);
        });
    }

    void addResult(TestCase test, std::string_view cell, NvbandwidthPart part, std::size_t line)
    {
        test.engine = contains(m_name, "_sm") ? CopyEngine::Kernel : CopyEngine::Copy;
        test.duplex = contains(m_name, "bidirectional");
        Measurement* const added = measureCell(test, cell, line);
        if (!added)
            return;
        Measurement& result = *added;
        const double figure = *parseReading(cell) / (part == NvbandwidthPart::Total ? 2 : 1);
        if (test.test == TestKind::Latency) {
            result.latency = Nanoseconds(figure);
            return;
        }
        result.rate = Rate::fromGbPerSecond(figure);
        if (const PastedCommand* command = commandOf("nvbandwidth")) {
            if (const auto size = parseInt(command->option({"-b", "--bufferSize"}).value_or("")); size && *size > 0)
                result.bytes = mebibytes(static_cast<std::uint64_t>(*size));
        }
    }

    void complete() override
    {
        m_version.clear();
        m_name.clear();
        m_named = false;
        m_hasMatrix = false;
    }

    std::string m_version;
    std::string m_name;
    bool m_named = false; ///< a "Running" line names the next matrix
    bool m_hasMatrix = false;
};

} // namespace

std::vector<ReaderOutput> readNvbandwidthText(Document& document)
{
    return NvbandwidthScanner(document).scan({"GPU(column)", "nvbandwidth Version:", "_memcpy_", patternMismatch});
}

std::vector<ReaderOutput> readNvbandwidthJson(Document& document)
{
    NvbandwidthScanner scanner(document);
    std::vector<ReaderOutput> outputs;
    std::size_t from = 0;
    while (const auto json = takeJson(document, from, {"\"nvbandwidth\""})) {
        scanner.takeDocument(*json);
        std::ranges::move(multinodeTestsIn(document, *json), std::back_inserter(outputs));
        from = json->end;
    }
    std::ranges::move(scanner.readings(), std::back_inserter(outputs));
    return outputs;
}

} // namespace lanemap
