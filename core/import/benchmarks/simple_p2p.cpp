// SPDX-License-Identifier: GPL-3.0-or-later
// The CUDA sample that copies between one pair of GPUs, and then checks what their kernels read from each other.
#include "import/benchmarks/benchmark_scanner.h"
#include "import/fields.h"

namespace lanemap {
namespace {

class SimpleP2pScanner : public BenchmarkScanner {
public:
    using BenchmarkScanner::BenchmarkScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (contains(text, "simpleP2P") && text.ends_with("Starting...")) {
            close();
            reading(line);
        } else if (const auto access = parsePeerAccessLine(text)) {
            if (m_started)
                close();
            gpu(access->from, {}, line).model = access->fromModel;
            gpu(access->to, {}, line).model = access->toModel;
            statePeerAccess(gpuId(access->from), gpuId(access->to), access->allowed, line);
        } else if (text.starts_with("Enabling peer access between GPU")) {
            takePair(line, text);
        } else if (contains(text, "MemcpyPeer / ") && contains(text, " between GPU")) {
            takePair(line, text);
            takeRate(line, textAfterMarker(text, ":").value_or(""));
        } else if (text.starts_with("Verification error @") || (isOpen() && text.starts_with("Test failed"))) {
            stopped(wrongData("simpleP2P's verification read back other data than it wrote", line));
        } else if (isOpen() && text.starts_with("Test passed")) {
            m_finished = true;
        } else {
            return isOpen()
                    && (contains(text, "-capable device count")
                        || startsWithAny(text,
                                         {"Checking for multiple GPUs", "Checking GPU", "Allocating buffers",
                                          "Creating event handles", "Preparing host buffer", "Run kernel on GPU",
                                          "Copy data back to host", "Disabling peer access", "Shutting down", "> GPU",
                                          "Both GPUs can support UVA", "Two or more GPUs with Peer-to-Peer",
                                          "Peer to Peer access is not available"}))
                ? 1
                : 0;
        }
        return 1;
    }

    void takePair(std::size_t line, std::string_view text)
    {
        const auto from = numberAfter(text, "between GPU");
        const auto to = numberAfter(text, " and GPU");
        reading(line);
        m_started = true;
        if (!from || !to || *from == *to || (document().endsWithin(line) && !containsAny(text, {":", "..."})))
            return;
        m_test.from = gpu(*from, {}, line).id;
        m_test.to = gpu(*to, {}, line).id;
    }

    /// The copies take turns in both directions, and its gigabyte is 2^30 bytes.
    void takeRate(std::size_t line, std::string_view text)
    {
        constexpr double gibibyte = 1 << 30;
        const std::size_t unit = text.find("GB/s");
        if (unit == std::string_view::npos)
            return;
        const std::string_view cell = trim(text.substr(0, unit));
        TestCase test = m_test;
        test.bytes = mebibytes(64);
        if (Measurement* result = measureCell(test, cell, line))
            result->rate = Rate::fromBytesPerSecond(*parseReading(cell) * gibibyte);
    }

    bool awaitsResult() const override { return m_started && !m_finished; }

    void stopped(RunFailure failure) override
    {
        if (!std::exchange(m_finished, true))
            failure.mark(measure(m_test, failure.line));
    }

    void complete() override
    {
        m_test.from = m_test.to = {};
        m_started = m_finished = false;
    }

    TestCase m_test{.test = TestKind::PeerToPeer, .peerAccess = true};
    bool m_started = false;
    bool m_finished = false;
};

} // namespace

std::optional<PeerAccessLine> parsePeerAccessLine(std::string_view text)
{
    const auto ends = textAfterMarker(text, "Peer access from");
    const std::size_t arrow = ends ? ends->find("->") : std::string_view::npos;
    if (arrow == std::string_view::npos || !(text.ends_with(": Yes") || text.ends_with(": No")))
        return std::nullopt;
    const std::string_view first = ends->substr(0, arrow);
    const std::string_view second = ends->substr(arrow + 2);
    const auto from = numberAfter(first, "(GPU");
    const auto to = numberAfter(second, "(GPU");
    if (!from || !to)
        return std::nullopt;
    const auto modelIn = [](std::string_view end) { return trim(end.substr(0, end.find("(GPU"))); };
    return PeerAccessLine{*from, *to, modelIn(first), modelIn(second), text.ends_with("Yes")};
}

std::vector<ReaderOutput> readSimpleP2p(Document& document)
{
    return SimpleP2pScanner(document).scan({"Peer access from", "MemcpyPeer / ", "Verification error @", "simpleP2P"});
}

} // namespace lanemap
