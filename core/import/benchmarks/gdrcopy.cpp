// SPDX-License-Identifier: GPL-3.0-or-later
// GDRCopy's copybw, in which the CPU writes and reads a GPU's memory through BAR1.
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"

#include <fmt/format.h>

namespace lanemap {
namespace {

class GdrcopyScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("GPU id:"))
            return takeDevice(line, text) ? 1 : 0;
        if (text.starts_with("write BW:") || text.starts_with("read BW:")) {
            takeRate(line, text);
        } else if (contains(text, "error opening driver") || contains(text, "gdr_open error")
                   || (text.starts_with("Assertion") && contains(text, "gdr_"))) {
            stopped({fmt::format("GDRCopy says: {}", text), FailureCause::Setup, line});
        } else if (!isOpen()) {
            return 0;
        } else if (text.starts_with("selecting device")) {
            if (const auto number = numberAfter(text, "device"); number && !document().endsWithin(line))
                m_gpu = gpu(*number, GpuVendor::Nvidia, line).id;
        } else if (startsWithAny(text, {"writing test", "reading test"})) {
            const auto size = numberAfter(text, "size=");
            m_bytes = size ? std::optional(Bytes{static_cast<std::uint64_t>(*size)}) : std::nullopt;
        } else if (!startsWithAny(text,
                                  {"testing size", "rounded size", "gpu alloc fn", "device ptr", "map_d_ptr", "info.",
                                   "page offset", "user-space pointer", "unmapping buffer", "unpinning buffer",
                                   "closing gdrdrv", "use force pcie", "bar_ptr", "mapping type"})) {
            return 0;
        }
        return 1;
    }

    /// "GPU id:0; name: Tesla V100; Bus id: 0000:06:00". Old versions have no semicolons.
    bool takeDevice(std::size_t line, std::string_view text)
    {
        const auto number = numberAfter(text, "id:");
        const auto name = textAfterMarker(text, "name:");
        const auto address = textAfterMarker(text, "Bus id:");
        if (!number || !name || !address)
            return false;
        if (!m_gpu.empty())
            close();
        Node& node = gpu(*number, GpuVendor::Nvidia, line);
        node.model = trim(name->substr(0, std::min(name->find(';'), name->find("Bus id"))));
        node.pci = document().endsWithin(line) ? std::nullopt : parseLooseAddress(*address);
        return true;
    }

    void takeRate(std::size_t line, std::string_view text)
    {
        constexpr double mebibyte = 1 << 20;
        const std::string_view value = textAfterMarker(text, ":").value_or("");
        const std::size_t unit = value.find("MB/s");
        reading(line);
        if (unit == std::string_view::npos) {
            noteBadRow(line);
            return;
        }
        const bool write = text.starts_with("write");
        const TestCase test{.test = write ? TestKind::HostToDevice : TestKind::DeviceToHost,
                            .engine = CopyEngine::Cpu,
                            .from = write ? NodeId() : m_gpu,
                            .to = write ? m_gpu : NodeId(),
                            .bytes = m_bytes};
        const std::string_view cell = trim(value.substr(0, unit));
        if (Measurement* result = measureCell(test, cell, line))
            result->rate = Rate::fromBytesPerSecond(*parseReading(cell) * mebibyte);
    }

    /// Slow reads are its normal state, so an interruption tells nothing.
    bool awaitsResult() const override { return false; }

    void stopped(RunFailure failure) override
    {
        if (!std::exchange(m_stopped, true))
            failure.mark(
                measure({.test = TestKind::HostToDevice, .engine = CopyEngine::Cpu, .to = m_gpu}, failure.line));
    }

    void complete() override
    {
        m_gpu = {};
        m_bytes.reset();
        m_stopped = false;
    }

    NodeId m_gpu;
    std::optional<Bytes> m_bytes;
    bool m_stopped = false;
};

} // namespace

std::vector<ReaderOutput> readGdrcopy(Document& document)
{
    return GdrcopyScanner(document).scan({"GPU id:", "write BW:", "read BW:", "gdr_"});
}

} // namespace lanemap
