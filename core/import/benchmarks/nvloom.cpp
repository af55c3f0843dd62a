// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/rack_scanner.h"
#include "import/fields.h"
#include "model/rack_facts.h"

#include <array>

namespace lanemap {
namespace {

/// Nothing unless the name is one of nvloom's.
std::optional<RackTest> nvloomTestOf(std::string_view name)
{
    using enum RackTest::Layout;
    if (contains(name, " ") || contains(name, "memcpy") || name.ends_with('.') || name.starts_with("multinode_"))
        return std::nullopt;
    RackTest test{.name = std::string(name), .summed = contains(name, "bidir")};
    test.kind.duplex = test.summed;
    test.kind.engine = contains(name, "_sm") ? CopyEngine::Kernel : CopyEngine::Copy;
    if (!contains(name, "device_to_device_") || name.starts_with("rack_to_rack") || contains(name, "latency"))
        return test;
    if (name.starts_with("bisect_")) {
        test.layout = Bisect;
        test.kind.load = Load::Parallel;
    } else if (name.starts_with("gpu_to_rack_")) {
        test.layout = ToRacks;
    } else if (startsWithAny(name, {"all_to_one_", "all_from_one_"})) {
        test.layout = RankRows;
        test.kind.load = name.starts_with("all_to") ? Load::FanIn : Load::FanOut;
    } else if (startsWithAny(name, {"device_to_device_", "pairwise_"})) {
        test.layout = Pairs;
        test.reversed = true;
    }
    return test;
}

/// It prints a UUID's bytes as two little-endian numbers: "123;456".
std::optional<std::string> nvloomUuidOf(std::string_view halves)
{
    const auto parts = split(halves, ';');
    std::array<unsigned char, 16> bytes{};
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        const auto half = parts.size() == 2 ? parseUnsigned(parts[at / 8]) : std::nullopt;
        if (!half)
            return std::nullopt;
        bytes.at(at) = static_cast<unsigned char>(*half >> (at % 8 * 8));
    }
    return uuidInWords(bytes);
}

class NvloomScanner : public RackScanner {
public:
    using RackScanner::RackScanner;

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        if (text.starts_with("nvbandwidth Version:")) {
            close();
            return 0;
        }
        const auto name = text.starts_with("Running ") ? nvloomTestOf(trim(text.substr(8))) : std::nullopt;
        const bool opens = (hostOfProcessLine(text) && contains(text, "rackGuid"))
            || (name && name->layout != RackTest::Layout::Unknown && containsAny(text, {"_read_", "_write_"}));
        const bool banner = text.starts_with("nvloom_cli ") && splitWords(text).size() == 2;
        if (banner || (opens && !isOpen()))
            beginRun(line, "nvloom");
        if (!isOpen())
            return 0;
        if (name && contains(text, "_")) {
            beginTest(line, *name);
            beginTable();
            return 1;
        }
        return banner || takeProcess(line, text) || takeMismatch(line, text) || takeRemark(text) ? 1 : 0;
    }

    /// "Process 4 cliqueId=7 is different than process 0 cliqueId=5", or the same of clusterUuid.
    bool takeMismatch(std::size_t line, std::string_view text)
    {
        const auto words = splitWords(contains(text, " is different than process ") ? text : "");
        if (words.size() != 9 || !parseInt(words[1]) || !parseInt(words[7]) || document().endsWithin(line))
            return false;
        for (const std::size_t at : {1U, 7U}) {
            const std::string_view value = textAfterMarker(words[at + 1], "=").value_or("");
            Facts& facts = rank(*parseInt(words[at]), line).facts;
            const auto cluster = nvloomUuidOf(value);
            if (cluster && isAllZeros(*cluster))
                facts.set(fact::withoutCluster, true, document().sourceAt(line));
            else if (cluster)
                facts.set(fact::fabricCluster, *cluster, document().sourceAt(line));
            else if (const auto clique = parseUnsigned(value))
                facts.set(fact::fabricClique, static_cast<std::uint32_t>(*clique), document().sourceAt(line));
            else
                return false;
        }
        return true;
    }

    bool takeRemark(std::string_view text)
    {
        const auto words = splitWords(text);
        if (text.starts_with("Buffer size:")) {
            if (const auto size = words.size() == 4 ? parseUnsigned(words[2]) : std::nullopt;
                size && words[3] == "bytes")
                setBufferSize(Bytes{*size});
            else if (size && words[3] == "MiB")
                setBufferSize(mebibytes(*size));
            return true;
        }
        const bool ofTest = words.size() > 1 && contains(words[1], "_")
            && startsWithAny(text, {"Min ", "Avg ", "Med ", "Median ", "Max ", "Total ", "ExecutionTime ", "Done "});
        if (ofTest || text == "testcase WAIVED") {
            endTest();
            return true;
        }
        return startsWithAny(text,
                             {"git commit:", "NVCC version:", "CUDA version:", "Driver version:",
                              "Allocation strategy:", "Iteration count:"});
    }
};

} // namespace

std::vector<ReaderOutput> readNvloom(Document& document)
{
    return NvloomScanner(document).scan({"nvloom_cli ", "rackGuid:", "_device_to_device_", "dir_read_", "dir_write_"});
}

} // namespace lanemap
