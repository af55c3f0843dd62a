// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/fields.h"
#include "import/nvidia_smi/gpu_record.h"
#include "import/nvidia_smi/readers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// Spreadsheets, `column -t` and Markdown replace the commas.
struct CsvLayout {
    char separator = ',';
    std::vector<std::optional<GpuField>> columns; ///< unset for a field that is of no use here
    std::vector<std::string> names;

    bool has(GpuField field) const { return std::ranges::count(columns, field) > 0; }
};

std::vector<std::string_view> splitCells(std::string_view line, char separator)
{
    std::vector<std::string_view> cells;
    if (separator == ' ') {
        cells = splitWords(line);
        std::erase_if(cells, [](std::string_view word) {
            return word == "MiB" || word == "%" || word == "W" || word == "MHz"
                || (word.starts_with('[') && word != "[N/A]");
        });
        return cells;
    }
    bool quoted = false;
    std::size_t start = 0;
    for (std::size_t at = 0; at <= line.size(); ++at) {
        if (at == line.size() || (line[at] == separator && !quoted)) {
            const std::string_view cell = trim(line.substr(start, at - start));
            cells.push_back(cell.size() > 1 && cell.front() == '"' && cell.back() == '"'
                                ? trim(cell.substr(1, cell.size() - 2))
                                : cell);
            start = at + 1;
        } else if (line[at] == '"') {
            quoted = !quoted;
        }
    }
    return cells;
}

/// With `certain`, the text is known to be a list of fields.
std::optional<CsvLayout> parseCsvHeader(std::string_view line, bool certain)
{
    constexpr std::size_t longestHeader = 8192;
    if (line.size() > longestHeader)
        return std::nullopt;
    const std::size_t mark = line.find_first_of(",;|");
    CsvLayout layout{.separator = mark == std::string_view::npos ? ' ' : line[mark]};
    const std::string lowered = toLower(line);
    bool telling = certain;
    for (std::string_view name : splitCells(lowered, layout.separator)) {
        name = trim(name.substr(0, name.find('[')));
        if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._") != std::string_view::npos)
            return std::nullopt;
        const auto known = std::ranges::find(gpuFieldNames(), name, &GpuFieldNames::csv);
        const bool isKnown = !name.empty() && known != gpuFieldNames().end();
        layout.columns.push_back(isKnown ? std::optional(known->field) : std::nullopt);
        layout.names.emplace_back(name);
        telling = telling || (isKnown && contains(name, "."));
    }
    const bool anyKnown = std::ranges::any_of(layout.columns, [](const auto& field) { return field.has_value(); });
    return telling && anyKnown ? std::optional(layout) : std::nullopt;
}

std::vector<std::string_view> cellsOfRow(std::string_view line, const CsvLayout& layout)
{
    std::vector<std::string_view> cells = splitCells(line, layout.separator);
    const auto name = std::ranges::find(layout.columns, GpuField::Name);
    if (layout.separator == ' ' && name != layout.columns.end() && cells.size() > layout.columns.size()) {
        const auto first = cells.begin() + (name - layout.columns.begin());
        const auto last = first + std::ssize(cells) - std::ssize(layout.columns);
        *first = std::string_view(first->begin(), last->end());
        cells.erase(first + 1, last + 1);
    }
    while (cells.size() > layout.columns.size() && cells.back().empty())
        cells.pop_back();
    return cells;
}

/// Whether the cells are a row rather than prose: their numbers are numbers.
bool readsAsRow(const std::vector<std::string_view>& cells, const CsvLayout& layout)
{
    const auto isFigure
        = [](std::string_view cell) { return !cell.empty() && cell.front() >= '0' && cell.front() <= '9'; };
    if (layout.columns.size() == 1 || layout.separator == ' ')
        return cells.size() == layout.columns.size()
            && (layout.has(GpuField::Name) ? std::ranges::any_of(cells, isFigure) : isFigure(cells.front()));
    // "[1234.5] NVRM: Xid (PCI:0000:30:00): 79, pid=1, ..." has commas too.
    return cells.size() > 1 && !contains(cells.front(), ": ") && std::ranges::any_of(cells, [&](std::string_view cell) {
               return (isFigure(cell) && splitWords(cell).size() <= 2) || cell.starts_with('[')
                   || cell.starts_with("GPU-");
           });
}

/// At the very end of a paste, a width of "1" is more likely cut than true.
bool isStumpOfCell(std::string_view cell, std::optional<GpuField> field, const std::vector<GpuRecord>& above)
{
    if (!field)
        return false;
    if (cell == "1" && (field == GpuField::Width || field == GpuField::MaxWidth))
        return above.empty() || above.back().text(*field) != cell;
    return !above.empty() && cell.size() < above.back().text(*field).size()
        && (above.back().text(*field).starts_with(cell) || !parseInt(cell));
}

bool isSameGpu(const GpuRecord& first, const GpuRecord& second)
{
    for (const GpuField identity : {GpuField::Index, GpuField::Address, GpuField::Uuid}) {
        if (!first.text(identity).empty() && !second.text(identity).empty())
            return first.text(identity) == second.text(identity);
    }
    return false;
}

/// Under --loop a GPU has many rows. Those of one width make one record, so another width stays a reading of its own.
void addSample(std::vector<GpuRecord>& gpus, GpuRecord sample)
{
    const auto width = sample.number(GpuField::Width);
    const auto earlier = std::ranges::find_if(gpus, [&](const GpuRecord& gpu) {
        return isSameGpu(gpu, sample) && (!width || gpu.number(GpuField::Width).value_or(*width) == width);
    });
    if (earlier == gpus.end())
        gpus.push_back(std::move(sample));
    else
        earlier->absorb(sample);
}

/// Claims the table, which starts at reading.line. A message between its rows stays unclaimed.
std::vector<GpuRecord> readRows(Document& document, std::size_t firstRow, const CsvLayout& layout,
                                ReaderOutput& reading)
{
    constexpr std::size_t mostStrayLines = 3;
    std::vector<GpuRecord> gpus;
    std::size_t end = firstRow;
    std::size_t strays = 0;
    for (std::size_t line = firstRow; line < document.size() && gpus.size() <= importedDeviceLimit; ++line) {
        if (document[line].find_first_not_of(",;|-: ") == std::string_view::npos)
            continue;
        auto cells = cellsOfRow(document[line], layout);
        const bool whole = cells.size() == layout.columns.size();
        if (document.isCommand(line) || parseCsvHeader(document[line], false))
            break;
        const bool apart = line > end && !gpus.empty();
        if (document.claimed(line) || !readsAsRow(cells, layout) || ((apart || strays > 0) && !whole)) {
            if (++strays > mostStrayLines || layout.separator == ' ' || layout.columns.size() < 3)
                break;
            continue;
        }
        const Source source = document.sourceAt(line);
        if (gpus.empty())
            document.claim(reading.line, firstRow);
        document.claim(strays > 0 ? line : end, line + 1);
        end = line + 1;
        strays = 0;
        if (!whole && (cells.size() > layout.columns.size() || end < document.size())) {
            reading.note(NoticeKind::Unread,
                         fmt::format("this row has {}, but the header has {}", countOf(cells.size(), "field"),
                                     layout.columns.size()),
                         source);
            if (gpus.empty())
                document.fail(line, reading.snapshot.notices.back().text);
            continue;
        }
        if (!whole || (document.endsWithin(line) && isStumpOfCell(cells.back(), layout.columns.back(), gpus))) {
            reading.note(NoticeKind::Skipped, "the last field of this row may be cut off, and was not used", source);
            cells.pop_back();
        }
        GpuRecord sample(source);
        for (std::size_t column = 0; column < cells.size(); ++column) {
            if (layout.columns[column])
                sample.set(*layout.columns[column], cells[column], source.line);
            else
                sample.glance(layout.names[column], cells[column], source.line);
        }
        addSample(gpus, std::move(sample));
    }
    return gpus;
}

/// A header is known by its command, or by a field with a dot in its name.
bool mayHoldQuery(const Document& document)
{
    std::set<std::string> markers{"--query-"};
    for (const GpuFieldNames& names : gpuFieldNames()) {
        if (const std::size_t dot = names.csv.find('.'); dot != std::string_view::npos) {
            std::string start(names.csv.substr(0, dot + 2));
            markers.insert(start);
            // A spreadsheet may have put the header into capitals.
            std::ranges::transform(start, start.begin(), [](char at) {
                return at >= 'a' && at <= 'z' ? static_cast<char>(at - 'a' + 'A') : at;
            });
            markers.insert(start);
        }
    }
    return std::ranges::any_of(markers,
                               [&](const std::string& marker) { return document.find(0, marker) < document.size(); });
}

/// The command, if this line is the first of its output.
const PastedCommand* queryRightAbove(const Document& document, std::size_t line)
{
    const PastedCommand* command = document.commandAt(line);
    if (!command || line < command->end || line > command->end + 2 || !trim(document.text(command->end, line)).empty())
        return nullptr;
    return contains(command->text, "--query-gpu") || contains(command->text, "--query-remapped-rows") ? command
                                                                                                      : nullptr;
}

/// Rows without an index are in the order of the GPUs that were asked for, which is usually all of them.
void numberRows(const Document& document, std::vector<GpuRecord>& gpus, const CsvLayout& layout, ReaderOutput& reading)
{
    const PastedCommand* command = queryRightAbove(document, reading.line);
    const auto chosen = command ? command->option({"-i", "--id"}) : std::nullopt;
    const bool identified = layout.has(GpuField::Index) || layout.has(GpuField::Address) || layout.has(GpuField::Uuid);
    if (!identified && command && command->option({"-l", "--loop", "-lms", "--loop-ms"})
        && !parseInt(chosen.value_or("")))
        document.fail(reading.line, "in a looping query the rows cannot be told apart; add index to its fields");
    const std::vector<int> numbers = parseIndexList(chosen.value_or(""));
    if (!layout.has(GpuField::Index) && (chosen ? !numbers.empty() : command || (!identified && gpus.size() > 1))) {
        std::vector<GpuRecord> numbered;
        for (std::size_t row = 0; row < gpus.size(); ++row) {
            gpus[row].set(GpuField::Index,
                          std::to_string(chosen ? numbers[row % numbers.size()] : static_cast<int>(row)), 0);
            addSample(numbered, std::move(gpus[row]));
        }
        gpus = std::move(numbered);
        if (!command)
            reading.note(NoticeKind::Assumed, "the rows have no index, and were taken to be GPU 0, 1 and so on");
    }
    const auto lastIndex = gpus.back().number(GpuField::Index);
    reading.everyGpu
        = !chosen && (command || gpus.size() > 1) && lastIndex && std::cmp_equal(*lastIndex, gpus.size() - 1);
}

} // namespace

std::vector<ReaderOutput> readQueryCsv(Document& document)
{
    std::vector<ReaderOutput> readings;
    if (!mayHoldQuery(document))
        return readings;
    for (std::size_t line = 0; line < document.size() && readings.size() <= importedOutputLimit; ++line) {
        if (document.claimed(line) || document[line].empty() || document.isCommand(line))
            continue;
        const PastedCommand* command = queryRightAbove(document, line);
        if (!command && !contains(document[line], "."))
            continue;
        auto layout = parseCsvHeader(document[line], command != nullptr);
        const bool headed = layout.has_value();
        if (!headed && command && contains(command->text, "noheader")) {
            layout = parseCsvHeader(command->option({"--query-gpu", "--query-remapped-rows"}).value_or(""), true);
            if (layout)
                layout->separator = ',';
        }
        if (!layout)
            continue;
        ReaderOutput reading{.line = line};
        std::vector<GpuRecord> gpus = readRows(document, headed ? line + 1 : line, *layout, reading);
        if (gpus.empty())
            continue;
        numberRows(document, gpus, *layout, reading);
        const std::size_t first = readings.size();
        readings.push_back(std::move(reading));
        for (auto gpu = gpus.begin(); gpu != gpus.end(); ++gpu) {
            const bool again
                = std::any_of(gpus.begin(), gpu, [&](const GpuRecord& other) { return isSameGpu(other, *gpu); });
            gpu->addTo(again ? readings.emplace_back(ReaderOutput{.line = document.lineOf(gpu->source())})
                             : readings[first],
                       document);
        }
    }
    return readings;
}

} // namespace lanemap
