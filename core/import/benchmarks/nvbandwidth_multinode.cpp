// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/rack_scanner.h"
#include "import/embedded.h"
#include "import/fields.h"
#include "model/fabric_facts.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// The printed arrows point against the data, so the name decides.
RackTest multinodeTestOf(std::string_view name)
{
    using enum RackTest::Layout;
    RackTest test{.name = std::string(name), .reversed = contains(name, "_read")};
    test.kind.duplex = contains(name, "bidirectional");
    test.kind.engine = contains(name, "_sm") ? CopyEngine::Kernel : CopyEngine::Copy;
    if (contains(name, "_bisect_")) {
        test.layout = Bisect;
        test.kind.load = Load::Parallel;
        test.reversed = true;
    } else if (containsAny(name, {"_all_to_one_", "_all_from_one_"})) {
        test.layout = RankColumns;
        test.kind.load = contains(name, "_all_to") ? Load::FanIn : Load::FanOut;
    } else if (name.starts_with("multinode_device_to_device_") && contains(name, "_memcpy_")) {
        test.layout = Pairs;
    }
    return test;
}

/// What follows "key=" in a list that commas part.
std::string_view fabricValueOf(std::string_view text, std::string_view key)
{
    const std::string_view rest = textAfterMarker(text, key).value_or("");
    return rest.substr(0, rest.find_first_of(",}"));
}

/// "fabricUuid=0123..., cliques={UNICAST_POINTER:7}, state=COMPLETED, status=Success, health=HEALTHY"
void noteRankFabric(Facts& facts, std::string_view text, const Source& source)
{
    constexpr std::size_t uuidDigits = 32;
    std::string cluster = toLower(fabricValueOf(text, "fabricUuid="));
    const std::string state = toLower(fabricValueOf(text, " state="));
    if (cluster.size() == uuidDigits && state != "not_supported") {
        for (const std::size_t dash : {8U, 13U, 18U, 23U})
            cluster.insert(dash, "-");
        if (isAllZeros(cluster))
            facts.set(fact::withoutCluster, true, source);
        else
            facts.set(fact::fabricCluster, cluster, source);
        if (const auto clique = parseUnsigned(fabricValueOf(text, "UNICAST_POINTER:")); clique && !isAllZeros(cluster))
            facts.set(fact::fabricClique, static_cast<std::uint32_t>(*clique), source);
    }
    const std::string status(fabricValueOf(text, " status="));
    if (state == "not_started" || state == "in_progress" || (!status.empty() && status != "Success")) {
        facts.set(fact::fabricRegistered, false, source);
        facts.set(fact::fabricStatus, status.empty() ? state : status, source);
    }
    if (const auto mask = parseUnsigned(fabricValueOf(text, "healthMask="), 16))
        noteFabricHealth(facts, static_cast<unsigned>(*mask), source);
    const std::string_view health = fabricValueOf(text, " health=");
    if (health == "UNHEALTHY")
        facts.set(fact::fabricBroken, true, source);
    if ((health == "UNHEALTHY" || health == "LIMITED_CAPACITY") && !facts.get(fact::fabricHealth))
        facts.set(fact::fabricHealth, health == "UNHEALTHY" ? "it is unhealthy" : "its capacity is limited", source);
}

class MultinodeScanner : public RackScanner {
public:
    using RackScanner::RackScanner;

    void takeDocument(const EmbeddedJson& json)
    {
        using nlohmann::ordered_json;
        const ordered_json& root = json.value.at("nvbandwidth");
        for (const ordered_json& testcase : root.value("testcases", ordered_json::array())) {
            const std::string name(trim(testcase.value("name", "")));
            const ordered_json rows = testcase.value("bandwidth_matrix", ordered_json::array());
            if (!name.starts_with("multinode_") || rows.empty())
                continue;
            if (!isOpen())
                beginRun(json.first, "nvbandwidth");
            beginTest(json.first, multinodeTestOf(name));
            takeJsonMatrix(rows, json.first);
            if (!json.cutOff || testcase.contains("status"))
                endTest();
        }
        close();
    }

private:
    std::size_t takeOwn(std::size_t line, std::string_view text) override
    {
        const bool banner = text.starts_with("nvbandwidth Version:");
        const bool running = text.starts_with("Running multinode_");
        if (banner)
            close();
        if (!isOpen() && (running || ((banner || hostOfProcessLine(text)) && spansTrays(line))))
            beginRun(line, "nvbandwidth");
        if (running) {
            beginTest(line, multinodeTestOf(trim(text.substr(8, text.find('.') - 8))));
            m_foreign = false;
            return 1;
        }
        // A test within one machine is left to the other reader.
        m_foreign = (m_foreign || text.starts_with("Running ")) && !banner;
        if (m_foreign && test())
            endTest();
        if (!test() && !m_foreign && text.starts_with("memcpy ") && contains(text, "GPU(column)"))
            nameAfterTheFact(line);
        if (test() && containsAny(text, {"GPU(column)", "All Gpus", "Bisect benchmarking"})) {
            takeDescription(text);
            return 1;
        }
        return isOpen() && (banner || takeProcess(line, text) || takeFabric(line, text) || takeRemark(text)) ? 1 : 0;
    }

    /// Whether the run that starts here has a multi-node test, or stops after it has listed several hosts.
    bool spansTrays(std::size_t first)
    {
        if (first < m_lookedTo)
            return false;
        std::set<std::string_view> hosts;
        for (std::size_t& line = m_lookedTo = first; line < document().size() && hosts.size() < 2; ++line) {
            const std::string_view text = trim(document()[line]);
            if (line > first && (text.starts_with("nvbandwidth Version:") || document().isCommand(line)))
                break;
            if (text.starts_with("Running "))
                return text.starts_with("Running multinode_");
            if (const auto host = hostOfProcessLine(text))
                hosts.insert(*host);
        }
        return hosts.size() > 1;
    }

    /// A matrix that was pasted without its "Running" line is named by its sum.
    void nameAfterTheFact(std::size_t line)
    {
        std::size_t below = line + 1;
        while (below < document().size()
               && trim(document()[below]).find_first_not_of("0123456789.,N/A ") == std::string::npos)
            ++below;
        const auto words = splitWords(document()[below]);
        if (words.size() != 3 || words[0] != "SUM" || !words[1].starts_with("multinode_"))
            return;
        if (!isOpen())
            beginRun(line, "nvbandwidth");
        beginTest(line, multinodeTestOf(words[1]));
    }

    /// Of both directions at once it prints each, and then their total. The first covers every ordered pair.
    void takeDescription(std::string_view text)
    {
        if (hasResults())
            test()->layout = RackTest::Layout::Unknown;
        else if (containsAny(text, {"Read2", "Write2"}))
            test()->reversed = !test()->reversed;
        test()->summed = test()->kind.duplex && contains(text, " Total ");
        beginTable();
    }

    /// "rank 5 (node2), device 1: fabricUuid=..."
    bool takeFabric(std::size_t line, std::string_view text)
    {
        const auto number = text.starts_with("rank ") ? numberAfter(text, "rank") : std::nullopt;
        const auto device = numberAfter(text, "), device ");
        const std::size_t open = text.find('(');
        if (!number || !device || open == std::string_view::npos || contains(text, "query failed"))
            return false;
        if (document().endsWithin(line))
            return true;
        place(*number, text.substr(open + 1, text.find(')', open) - open - 1), *device, std::nullopt, line);
        noteRankFabric(rank(*number, line).facts, text, document().sourceAt(line));
        return true;
    }

    bool takeRemark(std::string_view text)
    {
        const bool sum = startsWithAny(text, {"SUM multinode_", "&&&& PERF multinode_"});
        // The sum of one direction is followed by the other's matrix.
        if ((sum && !containsAny(text, {"_read1 ", "_read2 ", "_write1 ", "_write2 "}))
            || (test() && text.starts_with("Waiv"))) {
            endTest();
            return true;
        }
        return sum
            || startsWithAny(text,
                             {"Built from Git", "MPI version", "CUDA Runtime Version", "CUDA Driver Version",
                              "Driver Version", "Fabric cluster, clique info", "Unhealthy fabric nodes",
                              "NOTE: This tool", "NOTE: The reported", "NOTE: You have chosen",
                              "Additional system-specific", "Performance can vary", "MIN multinode_", "MAX multinode_",
                              "AVG multinode_", "COEFFICIENT_OF_VARIATION multinode_"});
    }

    /// JSON has no labels, and stacks the matrices of both directions.
    void takeJsonMatrix(const nlohmann::ordered_json& rows, std::size_t line)
    {
        const bool bisect = test()->layout == RackTest::Layout::Bisect;
        const std::size_t width = rows.front().size();
        std::string heading;
        for (std::size_t column = 0; column < width; ++column)
            heading += fmt::format("{} ", column);
        beginTable();
        takeTableLine(line, heading);
        for (std::size_t row = 0; row < (bisect ? rows.size() : std::min(rows.size(), width)); ++row) {
            std::string text
                = bisect ? fmt::format("{}->{}", row, (row + rows.size() / 2) % rows.size()) : std::to_string(row);
            for (const auto& cell : rows.at(row))
                text += ' ' + cell.get<std::string>();
            if (rows.at(row).size() == width && !takeTableLine(line, text))
                noteBadRow(line);
        }
    }

    std::size_t m_lookedTo = 0;
    bool m_foreign = false;
};

} // namespace

std::vector<ReaderOutput> readMultinodeNvbandwidth(Document& document)
{
    return MultinodeScanner(document).scan({"multinode_", "): device "});
}

std::vector<ReaderOutput> multinodeTestsIn(Document& document, const EmbeddedJson& json)
{
    MultinodeScanner scanner(document);
    scanner.takeDocument(json);
    return scanner.readings();
}

} // namespace lanemap
