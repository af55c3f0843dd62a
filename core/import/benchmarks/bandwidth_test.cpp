// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"
#include "model/fact_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

class BandwidthTestScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (startsWithAny(text, {"[CUDA Bandwidth Test]", "Running on..."})
            || (text.starts_with("[bandwidthTest") && contains(text, "tarting"))) {
            if (m_test || m_devices > 0)
                close();
            reading(line);
            m_binaryMegabyte = m_binaryMegabyte || text.starts_with("[bandwidthTest");
            return 1;
        }
        if (const auto number = text.starts_with("Device ") ? numberAfter(text, "Device ") : std::nullopt)
            return takeDevice(line, text, *number);
        if (const std::string_view title = text.substr(std::min(text.find_first_not_of("#* "), text.size()));
            contains(title, " Bandwidth")
            && startsWithAny(title, {"Host to Device", "Device to Host", "Device to Device"})) {
            startSection(line, title.starts_with("Host"), contains(text, "to Host"), numberAfter(text, "Bandwidth,"));
            m_pinned = contains(text, "Pinned") ? std::optional(true) : std::nullopt;
            if (contains(text, "Page"))
                m_pinned = false;
            return 1;
        }
        if (startsWithAny(text, {"bandwidthTest-H2D", "bandwidthTest-D2H", "bandwidthTest-D2D"}))
            return takeCsvRow(line, text);
        if (!isOpen())
            return 0;
        if (text.ends_with("Memory Transfers")) {
            m_pinned = text.starts_with("PINNED");
        } else if (text.starts_with("Transfer Size") && containsAny(text, {"GB/s", "MB/s"})) {
            ++m_tablesUnderTitle;
            m_unit = unitOf(text);
        } else if (text.starts_with("Result =")) {
            m_unit.reset();
            if (contains(text, "FAIL") && !m_stopped)
                stopped({"bandwidthTest itself says \"Result = FAIL\"", FailureCause::Setup, line});
        } else if (!text.ends_with(" Mode") && text.find_first_not_of('.') != std::string_view::npos
                   && !startsWithAny(text, {"NOTE: The CUDA Samples", "!!!!!Cumulative"})) {
            return takeRow(line, text);
        }
        return 1;
    }

    std::size_t takeDevice(std::size_t line, std::string_view text, int number)
    {
        // nvbandwidth and deviceQuery print such lines too, but no mode follows theirs.
        if (!contains(text, ":") || ((!isOpen() || m_test) && !document()[line + 1].ends_with(" Mode")))
            return 0;
        if (m_test)
            close();
        Node& node = gpu(number, GpuVendor::Nvidia, line);
        node.model = textAfterMarker(text, ":").value_or("");
        m_gpu = node.id;
        ++m_devices;
        return 1;
    }

    void startSection(std::size_t line, bool upload, bool download, std::optional<int> devices)
    {
        reading(line);
        m_test = download ? TestKind::DeviceToHost : TestKind::Local;
        if (upload)
            m_test = TestKind::HostToDevice;
        m_unit.reset();
        m_tablesUnderTitle = 0;
        m_summed = devices.value_or(m_devices) > 1;
    }

    /// The sample's megabyte was 2^20 bytes at first, and 1,024,000 from CUDA 5 until it changed to GB/s.
    Rate unitOf(std::string_view text) const
    {
        if (contains(text, "GB/s"))
            return Rate::fromGbPerSecond(1);
        return Rate::fromBytesPerSecond(m_binaryMegabyte ? 1'048'576 : 1'024'000);
    }

    std::size_t takeRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> words = splitWords(text);
        if (!m_unit || words.size() != 2 || !parseUnsigned(words[0])
            || !(parseFigure(words[1]) || isFailedReading(words[1])))
            return 0;
        if (figureIsCut(document(), line, 1))
            note(NoticeKind::Skipped, "The text stops within a figure, so it was left out.", line);
        else
            addResult(line, parseUnsigned(words[0]), words[1]);
        return 1;
    }

    std::size_t takeCsvRow(std::size_t line, std::string_view text)
    {
        const std::vector<std::string_view> rate = splitWords(textAfterMarker(text, "Bandwidth =").value_or(""));
        const std::vector<std::string_view> size = splitWords(textAfterMarker(text, "Size =").value_or(""));
        if (rate.size() < 2 || size.size() < 2)
            return 0;
        startSection(line, contains(text, "H2D"), contains(text, "D2H"), numberAfter(text, "NumDevsUsed ="));
        m_pinned = !contains(text, "Paged");
        m_unit = unitOf(rate[1]);
        addResult(line, parseUnsigned(size[0]), rate[0]);
        return 1;
    }

    void addResult(std::size_t line, std::optional<std::uint64_t> bytes, std::string_view word)
    {
        if (!bytes || !m_test || !m_unit)
            return;
        m_anyRow = true;
        // One decimal of GB/s rounds the rate of a small copy to zero.
        if (Bytes{*bytes} < mebibytes(1) && parseFigure(word) == 0.0)
            return;
        // A second table under one title has lost its own, and is not the first one's direction.
        if (m_tablesUnderTitle > 1) {
            note(NoticeKind::Skipped, "A table has no title to tell its direction.", line);
            return;
        }
        if (m_summed) {
            note(NoticeKind::Skipped,
                 "With several devices bandwidthTest adds up runs made one after another, which no link carried. "
                 "Run it once for each, with --device=N.",
                 line);
            return;
        }
        TestCase test = testOf(*m_test);
        test.bytes = Bytes{*bytes};
        test.pinned = isHostCopy(*m_test) ? m_pinned : std::nullopt;
        // Within a GPU it counts each byte twice, as read and as written.
        if (Measurement* result = measureCell(test, word, line))
            result->rate = *m_unit * (*parseReading(word) / (*m_test == TestKind::Local ? 2 : 1));
    }

    TestCase testOf(TestKind kind) const
    {
        return {.test = kind,
                .from = kind == TestKind::HostToDevice ? NodeId() : m_gpu,
                .to = kind == TestKind::DeviceToHost ? NodeId() : m_gpu};
    }

    bool awaitsResult() const override { return m_devices > 0 && !m_anyRow; }

    /// A table is printed only after its copies, so the text does not say which one failed.
    void stopped(RunFailure failure) override
    {
        failure.mark(measure(testOf(TestKind::HostToDevice), failure.line));
        m_stopped = true;
    }

    void complete() override
    {
        m_anyRow = false;
        m_stopped = false;
        m_test.reset();
        m_unit.reset();
        m_gpu = {};
        m_devices = 0;
        m_binaryMegabyte = false;
    }

    std::optional<TestKind> m_test;
    std::optional<bool> m_pinned;
    std::optional<Rate> m_unit; ///< set while rows may follow
    NodeId m_gpu;
    int m_devices = 0;
    int m_tablesUnderTitle = 0;
    bool m_anyRow = false;
    bool m_stopped = false;
    bool m_summed = false;
    bool m_binaryMegabyte = false;
};

/// Under CUDA_VISIBLE_DEVICES every run calls its GPU "Device 0". With no command of its own, a run's GPU is unknown.
void keepApartIfAlike(std::span<ReaderOutput> runs)
{
    const auto onlyDeviceZero = [](const ReaderOutput& run) {
        const std::vector<Node>& nodes = run.snapshot.machine.nodes();
        return nodes.size() == 1 && nodes.front().index == 0;
    };
    if (runs.size() < 2 || !std::ranges::all_of(runs, onlyDeviceZero))
        return;
    runs.front().note(NoticeKind::Assumed,
                      fmt::format("{} runs of bandwidthTest each call their GPU Device 0, so they are kept apart as "
                                  "runs and tied to no GPU.",
                                  runs.size()),
                      runs.front().snapshot.machine.nodes().front().source);
    int number = 0;
    for (ReaderOutput& run : runs) {
        const std::string model = run.snapshot.machine.takeGraph().first.front().model;
        const std::string name = fmt::format("run {} ({})", ++number, model);
        for (Measurement& measurement : run.snapshot.measurements) {
            measurement.from = {};
            measurement.to = {};
            measurement.run = name;
            measurement.facts.set(fact::deviceModel, model);
        }
    }
}

} // namespace

std::vector<ReaderOutput> readBandwidthTest(Document& document)
{
    std::vector<ReaderOutput> runs
        = BandwidthTestScanner(document).scan({"Transfer Size (Bytes)", "bandwidthTest-", "[CUDA Bandwidth Test]"});
    for (auto first = runs.begin(); first != runs.end();) {
        const PastedCommand* command = document.commandAt(first->line);
        const auto end = std::find_if(first, runs.end(),
                                      [&](const ReaderOutput& run) { return document.commandAt(run.line) != command; });
        if (!command || !command->visibleDevices || command->visibleDevices->empty())
            keepApartIfAlike({first, end});
        first = end;
    }
    return runs;
}

} // namespace lanemap
