// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/scanning/output_scanner.h"

#include "import/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace lanemap {
namespace {

/// Results that differ only in size are the points of a sweep.
void markSweeps(std::vector<Measurement>& measurements)
{
    std::map<std::string, std::vector<Measurement*>> series;
    for (Measurement& measurement : measurements) {
        if (measurement.bytes)
            series[seriesKey(measurement)].push_back(&measurement);
    }
    for (const auto& [key, points] : series) {
        const auto first = points.front()->bytes;
        const bool sweep = std::ranges::any_of(points, [&](const Measurement* point) { return point->bytes != first; });
        for (Measurement* point : points)
            point->sweep = sweep;
    }
}

} // namespace

std::vector<ReaderOutput> OutputScanner::scan(std::initializer_list<std::string_view> markers)
{
    const std::size_t size = m_document.size();
    const bool present
        = std::ranges::any_of(markers, [&](std::string_view marker) { return m_document.find(0, marker) < size; });
    for (std::size_t line = 0; present && line < size;) {
        const std::string_view text = trim(m_document[line]);
        const std::size_t taken = text.empty() || m_document.claimed(line) ? 0 : take(line, text);
        if (taken > 0) {
            std::size_t first = line;
            for (const std::size_t stray : m_strays)
                m_document.claim(std::exchange(first, stray + 1), stray);
            m_document.claim(first, line + taken);
        } else if (m_document.isCommand(line)) {
            commandFollows();
        } else if (m_document.claimed(line)) {
            overhear(line, text);
        }
        m_strays.clear();
        line += std::max<std::size_t>(taken, 1);
    }
    close();
    return readings();
}

ReaderOutput& OutputScanner::reading(std::size_t line)
{
    if (!m_open)
        m_open = ReaderOutput{.line = line, .numbering = m_numbering};
    return *m_open;
}

void OutputScanner::close()
{
    complete();
    if (!m_open)
        return;
    Snapshot& snapshot = m_open->snapshot;
    markSweeps(snapshot.measurements);
    if (!snapshot.machine.nodes().empty() || !snapshot.measurements.empty() || !snapshot.notices.empty()
        || !snapshot.machine.facts.entries().empty() || snapshot.network)
        m_closed.push_back(std::move(*m_open));
    m_open.reset();
    m_statedPairs.clear();
}

const PastedCommand* OutputScanner::commandOf(std::string_view program) const
{
    const PastedCommand* command = m_open ? m_document.commandAt(m_open->line) : nullptr;
    return command && contains(command->text, program) ? command : nullptr;
}

Node& OutputScanner::gpu(int number, std::optional<GpuVendor> vendor, std::size_t line)
{
    if (number < 0 || number >= gpusPerRunLimit)
        m_document.fail(line, fmt::format("GPU number {} is not between 0 and {}", number, gpusPerRunLimit - 1));
    Machine& machine = reading(line).snapshot.machine;
    if (Node* known = machine.findNode(gpuId(number)))
        return *known;
    return machine.addNode({.id = gpuId(number),
                            .kind = NodeKind::Gpu,
                            .vendor = vendor,
                            .index = number,
                            .source = m_document.sourceAt(line)});
}

Node& OutputScanner::adapter(std::string_view name, std::size_t line)
{
    Machine& machine = reading(line).snapshot.machine;
    const NodeId id{std::string(name)};
    if (Node* known = machine.findNode(id))
        return *known;
    if (machine.nodes().size() >= importedDeviceLimit)
        m_document.fail(line, fmt::format("more than {} adapters", importedDeviceLimit));
    return machine.addNode({.id = id, .kind = NodeKind::Hca, .source = m_document.sourceAt(line)});
}

NodeId OutputScanner::numaNode(int number, std::size_t line)
{
    if (number < 0 || number >= static_cast<int>(importedDeviceLimit))
        m_document.fail(line, fmt::format("{} is not the number of a NUMA node", number));
    Machine& machine = reading(line).snapshot.machine;
    NodeId id = numaId(number);
    if (!machine.findNode(id))
        machine.addNode({.id = id, .kind = NodeKind::Numa, .index = number, .source = m_document.sourceAt(line)});
    return id;
}

Measurement& OutputScanner::measure(const TestCase& test, std::size_t line)
{
    Measurement& measurement = reading(line).snapshot.add(resultOf(test));
    measurement.source = m_document.sourceAt(line);
    return measurement;
}

void OutputScanner::statePeerAccess(const NodeId& from, const NodeId& to, bool access, std::size_t line)
{
    Machine& machine = reading(line).snapshot.machine;
    if (from != to && m_statedPairs.emplace(from.text(), to.text()).second)
        machine.pairs.push_back({.a = from, .b = to, .peerAccess = access, .source = m_document.sourceAt(line)});
}

void OutputScanner::accept(const TextMatrix& matrix)
{
    m_strays.insert(m_strays.end(), matrix.strays.begin(), matrix.strays.end());
    for (const std::size_t line : matrix.badRows)
        noteBadRow(line);
    if (!matrix.problem.empty())
        note(NoticeKind::Skipped, matrix.problem, matrix.problemLine);
}

void OutputScanner::noteBadRow(std::size_t line)
{
    constexpr std::size_t longestQuote = 120;
    const std::vector<std::string_view> words = splitWords(m_document[line].substr(0, 2 * longestQuote));
    if (m_document.endsWithin(line) || trim(m_document.text(line + 1, line + 4)).empty()
        || m_document.isCommand(line + 1)) {
        // Only figures can be what a cut left of a row.
        const auto isFigure = [](std::string_view word) { return !isFailedReading(word) || parseFigure(word); };
        if (m_document.endsWithin(line) || std::ranges::all_of(words, isFigure)) {
            note(NoticeKind::Skipped, "A row is cut off, so it was left out.", line);
            return;
        }
    }
    note(NoticeKind::Unread,
         fmt::format("This row could not be read: \"{}\"",
                     join({words.begin(), words.end()}, " ").substr(0, longestQuote)),
         line);
}

void OutputScanner::note(NoticeKind kind, const std::string& text, std::size_t line)
{
    constexpr std::size_t mostNotices = 32;
    ReaderOutput& open = reading(line);
    const std::vector<Notice>& notices = open.snapshot.notices;
    if (notices.size() < mostNotices && std::ranges::find(notices, text, &Notice::text) == notices.end())
        open.note(kind, text, m_document.sourceAt(line));
}

bool figureIsCut(const Document& document, std::size_t line, std::size_t decimals)
{
    if (!document.endsWithin(line))
        return false;
    const std::vector<std::string_view> words = splitWords(document[line]);
    if (words.empty() || words.back().find_first_not_of("0123456789.,") != std::string_view::npos)
        return false;
    const std::size_t point = words.back().find_last_of(".,");
    return point == std::string_view::npos || words.back().size() - point - 1 < decimals;
}

std::optional<double> parseReading(std::string_view word)
{
    const std::optional<double> figure = parseFigure(word);
    return figure && *figure > 1e-9 && *figure < 1e12 ? figure : std::nullopt;
}

bool isFailedReading(std::string_view word)
{
    if (const std::optional<double> figure = parseFigure(word))
        return *figure <= 0;
    const std::string bare = toLower(word.substr(std::min(word.find_first_not_of("-[("), word.size())));
    return bare == "inf" || bare == "nan" || startsWithAny(bare, {"nan(", "err", "fail", "timeout"});
}

std::optional<int> numberAfter(std::string_view text, std::string_view marker)
{
    const std::string_view rest = textAfterMarker(text, marker).value_or("");
    if (!rest.starts_with("0x"))
        return parseInt(rest.substr(0, rest.find_first_not_of("0123456789")));
    const auto value = parseUnsigned(rest.substr(0, rest.find_first_not_of("0123456789abcdefABCDEF", 2)), 16);
    return value && std::cmp_less(*value, wholeNumberLimit) ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> parts)
{
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.starts_with(part); });
}

std::vector<std::string_view> tableWords(std::string_view text)
{
    std::vector<std::string_view> words;
    for (const std::string_view cell : split(text, '|')) {
        for (const std::string_view word : splitWords(cell)) {
            if (word != "│" && word != "┃")
                words.push_back(word);
        }
    }
    return words;
}

std::optional<PciAddress> parseLooseAddress(std::string_view text)
{
    const std::size_t point = text.find('.');
    std::vector<std::string_view> fields = split(text.substr(0, point), ':');
    if (fields.size() == 2)
        fields.insert(fields.begin(), "0");
    if (fields.size() != 3)
        return std::nullopt;
    const auto domain = parseUnsigned(fields[0], 16);
    const auto bus = parseUnsigned(fields[1], 16);
    const auto device = parseUnsigned(fields[2], 16);
    const auto function = parseUnsigned(point == std::string_view::npos ? "0" : text.substr(point + 1), 16);
    if (!domain || !bus || !device || !function)
        return std::nullopt;
    return parsePciAddress(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", *domain, *bus, *device, *function));
}

} // namespace lanemap
