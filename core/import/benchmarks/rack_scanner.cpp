// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/benchmarks/rack_scanner.h"

#include "import/fields.h"
#include "model/rack_facts.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanemap {
namespace {

/// Every test of both tools on a rack of 72 gives about a third of this.
constexpr std::size_t rackResultLimit = 400'000;

bool isRackCell(std::string_view word)
{
    const std::string_view figure = word.substr(0, word.find(';'));
    return figure == "N/A" || isFailedReading(figure) || parseFigure(figure);
}

bool isColumnLabel(std::string_view word)
{
    return word.find_first_of(".,/:;") == std::string_view::npos
        && word.find_first_of("0123456789") != std::string_view::npos;
}

} // namespace

std::optional<std::string_view> hostOfProcessLine(std::string_view text)
{
    const std::size_t open = text.starts_with("Process ") ? text.find('(') : std::string_view::npos;
    const std::size_t close = text.find("): device ", open);
    if (close == std::string_view::npos || !numberAfter(text, "Process"))
        return std::nullopt;
    return text.substr(open + 1, close - open - 1);
}

std::size_t RackScanner::take(std::size_t line, std::string_view text)
{
    // Further down, a message may well be about another program.
    constexpr std::size_t widestGap = 12;
    if (document().isCommand(line))
        return 0;
    const bool near = isOpen() && line <= m_end + widestGap;
    std::size_t taken = near && takeFailure(line, text) ? 1 : takeOwn(line, text);
    if (taken == 0 && near)
        taken = takeTableLine(line, text) ? 1 : takeLauncherMessage(line, text);
    if (taken > 0)
        m_end = line + taken;
    return taken;
}

void RackScanner::beginRun(std::size_t line, std::string_view program)
{
    close();
    reading(line);
    m_program = program;
    if (const PastedCommand* command = commandOf(program)) {
        if (const auto size = parseInt(command->option({"-b", "--bufferSize"}).value_or("")); size > 0)
            m_bufferSize = mebibytes(static_cast<std::uint64_t>(*size));
    }
}

void RackScanner::beginTest(std::size_t line, RackTest test)
{
    leaveTest();
    if (test.layout == RackTest::Layout::Unknown)
        note(NoticeKind::Skipped, fmt::format("Lanemap has no test like {}'s {}.", m_program, test.name), line);
    m_test = std::move(test);
    m_testLine = line;
    ++m_tests;
}

void RackScanner::beginTable()
{
    m_inTable = true;
    m_columns.clear();
}

void RackScanner::endTest()
{
    m_test.reset();
    m_inTable = false;
    m_results = 0;
}

/// A test that hangs prints no more, so one that was left without a result withholds an ok.
void RackScanner::leaveTest()
{
    using enum RackTest::Layout;
    const bool sizeUnknown = m_test && !m_listed && m_test->layout != Pairs && m_test->layout != RankColumns;
    if (m_test && m_test->layout != Unknown && !m_failed && (m_results == 0 || sizeUnknown)) {
        m_run.notices.push_back({NoticeKind::Incomplete,
                                 fmt::format("The output of {} stops before {} has {}.", m_program, m_test->name,
                                             m_results == 0 ? "given a result" : "ended"),
                                 document().sourceAt(m_testLine),
                                 {}});
    }
    endTest();
}

void RackScanner::complete()
{
    leaveTest();
    for (auto& [number, one] : m_ranks)
        m_run.ranks.push_back(std::move(one));
    if (isOpen())
        reading(0).snapshot.network = std::make_shared<const Network>(std::move(m_run));
    m_run = {};
    m_ranks.clear();
    m_bufferSize.reset();
    m_listed = false;
    m_failed = false;
}

RankReading& RackScanner::rank(int number, std::size_t line)
{
    if (number < 0 || std::cmp_greater_equal(number, importedDeviceLimit))
        document().fail(line, fmt::format("rank {} is not between 0 and {}", number, importedDeviceLimit - 1));
    const auto [entry, fresh] = m_ranks.try_emplace(number);
    if (fresh)
        entry->second
            = {.gpu = NodeId(fmt::format("rank{}", number)), .source = document().sourceAt(reading(line).line)};
    return entry->second;
}

void RackScanner::place(int number, std::string_view host, int device, std::optional<PciAddress> pci, std::size_t line)
{
    RankReading& placed = rank(number, line);
    if (!placed.machine.empty())
        return;
    // Where each rank is given one GPU, all call theirs 0.
    const bool numberTaken = std::ranges::any_of(m_ranks, [&](const auto& other) {
        return other.second.machine == host && other.second.gpu == gpuId(device) && other.second.pci != pci;
    });
    placed.machine = host;
    placed.gpu = numberTaken && pci ? NodeId(toString(*pci)) : gpuId(device);
    placed.pci = pci;
    m_listed = true;
}

bool RackScanner::takeProcess(std::size_t line, std::string_view text)
{
    const auto host = hostOfProcessLine(text);
    const auto device = numberAfter(text, "): device ");
    if (!host || !device)
        return false;
    const int number = *numberAfter(text, "Process");
    if (!m_run.measurements.empty())
        beginRun(line, std::string(m_program));
    if (document().endsWithin(line)) {
        noteBadRow(line);
        return true;
    }
    std::string_view model = textAfterMarker(*textAfterMarker(text, "): device "), ":").value_or("");
    model = model.substr(0, model.find(';'));
    std::optional<PciAddress> pci;
    if (const std::size_t open = model.rfind('('); open != std::string_view::npos && model.ends_with(')')) {
        pci = parseLooseAddress(model.substr(open + 1, model.size() - open - 2));
        model = pci ? trim(model.substr(0, open)) : model;
    }
    place(number, *host, *device, pci, line);
    rank(number, line).model = model;
    if (const auto rack = textAfterMarker(text, "rackGuid:"); rack && !isAllZeros(*rack))
        rank(number, line).facts.set(fact::rackSerial, std::string(*rack), document().sourceAt(line));
    return true;
}

/// nvbandwidth says "on node2, rank = 5", and nvloom starts with "[node2:1]:".
std::optional<int> RackScanner::rankNamedIn(std::string_view text, std::size_t line)
{
    if (const auto number = numberAfter(text, ", rank = "))
        return number;
    const std::string_view label = document().labelAt(line);
    for (const auto& [number, one] : m_ranks) {
        const std::string mark = fmt::format("[{}:{}]", one.machine, std::string_view(one.gpu.text()).substr(3));
        if (contains(text, mark) || contains(label, mark))
            return number;
    }
    return document().rankAt(line);
}

bool RackScanner::takeFailure(std::size_t line, std::string_view text)
{
    constexpr std::size_t longestReason = 200;
    const bool interrupted = text.ends_with("^C") || text == "Terminated" || contains(text, "DUE TO TIME LIMIT");
    if (document().endsWithin(line) && !interrupted && !contains(text, " in expression "))
        return false;
    // An error may land at the end of a row, or follow the name of its rank.
    const std::size_t named = text.substr(0, text.find(" in expression ")).find("]: ");
    std::optional<RunFailure> failure = runtimeFailure(named == text.npos ? text : text.substr(named + 3), line);
    if (const auto call = textAfterMarker(text, " in expression "); failure && call && call->starts_with("cu"))
        failure->reason += fmt::format(" in {}", call->substr(0, std::min(call->find_first_of("( "), longestReason)));
    if (contains(text, "Invalid value when checking the pattern"))
        failure = wrongData("it read back other data than it wrote", line);
    else if (text.starts_with("Error running testcase"))
        failure = RunFailure{.reason = std::string(textAfterMarker(text, ":").value_or(text).substr(0, longestReason))};
    else if (interrupted && m_test && m_results == 0)
        failure = RunFailure{.reason = "it had printed no result when it was interrupted",
                             .cause = FailureCause::Silence,
                             .line = line,
                             .status = Status::Timeout};
    if (!failure)
        return text == "^C";
    const auto number = document().endsWithin(line) ? std::nullopt : rankNamedIn(text, line);
    if (const std::size_t end = text.find(", rank = ");
        number && end != text.npos && rank(*number, line).machine.empty())
        rank(*number, line).machine = text.substr(0, end).substr(text.substr(0, end).rfind(' ') + 1);
    failure->mark(addResult(line, number, std::nullopt));
    m_failed = true;
    return true;
}

/// What MPI and Slurm add once a rank has failed, and the tools' advice on too many ranks.
std::size_t RackScanner::takeLauncherMessage(std::size_t line, std::string_view text)
{
    constexpr std::size_t longestBox = 16;
    if (contains(text, "there are more processes than GPUs"))
        return 1;
    if (!m_failed)
        return 0;
    for (std::size_t end = line + 1; text.starts_with("-----") && end < line + longestBox; ++end) {
        if (document().claimed(end) || document().isCommand(end) || contains(document()[end], " in expression "))
            break;
        if (trim(document()[end]).starts_with("-----"))
            return end + 1 - line;
    }
    return containsAny(text,
                       {"MPI_ABORT", "with errorcode", "sent help message", "Set MCA parameter",
                        "Exited with exit code", "Current offset"})
        ? 1
        : 0;
}

bool RackScanner::takeTableLine(std::size_t line, std::string_view text)
{
    using enum RackTest::Layout;
    if (!m_test || !m_inTable)
        return false;
    const std::size_t arrow = text.find("->");
    const auto first = arrow == text.npos ? std::nullopt : parseInt(text.substr(0, arrow));
    const std::vector<std::string_view> words = tableWords(first ? text.substr(arrow + 2) : text);
    if (words.empty() || !isColumnLabel(words.front()))
        return false;
    if (!first && m_columns.empty() && std::ranges::all_of(words, isColumnLabel)) {
        if (words.size() > importedDeviceLimit)
            document().fail(line, fmt::format("this matrix has more than {} columns", importedDeviceLimit));
        if (!document().endsWithin(line))
            m_columns.assign(words.begin(), words.end());
        return true;
    }
    const auto cells = std::span(words).subspan(1);
    if (cells.empty() ? !document().endsWithin(line) : !isRackCell(cells.front()))
        return false;
    if (m_test->layout == Unknown)
        return true;
    const auto label = parseInt(words.front());
    const bool ranksAcross = m_test->layout == Pairs || m_test->layout == RankColumns;
    const auto isNumber = [](const std::string& word) { return parseInt(word).has_value(); };
    const bool fits = m_columns.empty() ? !ranksAcross && (m_test->layout == ToRacks || cells.size() == 1)
                                        : cells.size() == m_columns.size();
    if (!label || !fits || figureIsCut(document(), line, 2) || !std::ranges::all_of(cells, isRackCell)
        || first.has_value() != (m_test->layout == Bisect)
        || (ranksAcross && !std::ranges::all_of(m_columns, isNumber)))
        noteBadRow(line);
    else
        takeRow(line, first.value_or(*label), first ? label : std::nullopt, cells);
    return true;
}

void RackScanner::takeRow(std::size_t line, int row, std::optional<int> peer, std::span<const std::string_view> cells)
{
    const bool fanIn = m_test->kind.load == Load::FanIn;
    for (std::size_t at = 0; at < cells.size(); ++at) {
        const std::string_view column = at < m_columns.size() ? std::string_view(m_columns[at]) : "";
        const std::string_view cell = cells[at];
        switch (m_test->layout) {
        case RackTest::Layout::Pairs:
            peer = parseInt(column);
            [[fallthrough]];
        case RackTest::Layout::Bisect:
            addCell(line, m_test->reversed ? peer : row, m_test->reversed ? row : peer, cell);
            break;
        case RackTest::Layout::ToRacks:
            // In rich output a cell is one sample, and names its pair: "790.12;(3-17)".
            if (const std::size_t pair = cell.find(";("); pair != std::string_view::npos)
                addCell(line, row, std::nullopt, cell.substr(0, pair), column.substr(0, column.rfind('-')));
            else if (cell != "N/A")
                addCell(line, row, std::nullopt, cell, column);
            break;
        case RackTest::Layout::RankColumns:
            row = *parseInt(column);
            [[fallthrough]];
        case RackTest::Layout::RankRows:
            addCell(line, fanIn ? std::nullopt : std::optional(row), fanIn ? std::optional(row) : std::nullopt, cell);
            break;
        case RackTest::Layout::Unknown:
            break;
        }
    }
}

void RackScanner::addCell(std::size_t line, std::optional<int> from, std::optional<int> to, std::string_view cell,
                          std::string_view rack)
{
    // Two ranks on one GPU cross no link.
    if (from && to && rank(*from, line).gpu == rank(*to, line).gpu
        && rank(*from, line).machine == rank(*to, line).machine)
        return;
    Measurement& result = addResult(line, from, to);
    ++m_results;
    if (!rack.empty())
        result.facts.set(fact::rackSerial, std::string(rack));
    if (const auto figure = parseReading(cell))
        result.rate = Rate::fromGbPerSecond(*figure / (m_test->summed ? 2 : 1));
    else
        missingFigure(cell, line).mark(result);
}

Measurement& RackScanner::addResult(std::size_t line, std::optional<int> from, std::optional<int> to)
{
    if (m_run.measurements.size() == rackResultLimit)
        document().fail(line, fmt::format("more than {} results in one run", rackResultLimit));
    Measurement result = resultOf(m_test ? m_test->kind : RackTest().kind);
    if (from)
        std::tie(result.fromHost, result.from) = std::tie(rank(*from, line).machine, rank(*from, line).gpu);
    if (to)
        std::tie(result.toHost, result.to) = std::tie(rank(*to, line).machine, rank(*to, line).gpu);
    result.bytes = m_bufferSize;
    result.run = m_test ? fmt::format("{} {}, test {}", m_program, m_test->name, m_tests) : m_program;
    result.source = document().sourceAt(line);
    return m_run.add(std::move(result));
}

} // namespace lanemap
