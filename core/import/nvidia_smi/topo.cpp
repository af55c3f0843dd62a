// SPDX-License-Identifier: GPL-3.0-or-later
#include "import/fields.h"
#include "import/nvidia_smi/inference.h"
#include "import/nvidia_smi/matrix_text.h"
#include "import/nvidia_smi/readers.h"
#include "model/fabric_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

bool isGpuLabel(std::string_view label)
{
    return numberAfterPrefix(label, "GPU").has_value();
}

Node deviceOfColumn(const Document& document, const MatrixText& matrix, std::size_t column)
{
    const std::string_view label = matrix.labels[column];
    const MatrixText::Row& row = matrix.rows[column];
    Node node{.cpus = std::string(row.cpus), .source = document.sourceAt(row.cells.empty() ? matrix.line : row.line)};
    if (const auto index = numberAfterPrefix(label, "GPU")) {
        node.id = gpuId(*index);
        node.kind = NodeKind::Gpu;
        node.vendor = GpuVendor::Nvidia;
        node.index = index;
        return node;
    }
    const auto named = matrix.nicNames.find(label);
    node.id = NodeId(named != matrix.nicNames.end() ? std::string(named->second)
                         : label.starts_with("NIC") ? toLower(label)
                                                    : std::string(label));
    node.kind = NodeKind::Hca;
    return node;
}

/// A GPU whose row is missing is left out, since its links would seem to be missing too. An HCA is placed well enough
/// by its column.
std::vector<std::size_t> usableColumns(const Document& document, const MatrixText& matrix, ReaderOutput& reading)
{
    std::vector<std::size_t> columns;
    std::vector<std::string> missing;
    for (std::size_t column = 0; column < matrix.labels.size(); ++column) {
        if (!matrix.rows[column].cells.empty() || !isGpuLabel(matrix.labels[column]))
            columns.push_back(column);
        else
            missing.emplace_back(matrix.labels[column]);
    }
    reading.line = matrix.line;
    reading.everyGpu = missing.empty() && (!matrix.cutOff || !isGpuLabel(matrix.labels.back()));
    if (matrix.cutOff) {
        reading.note(NoticeKind::Skipped,
                     "the matrix is cut off"
                         + (missing.empty() ? "" : ", so it says too little of " + joinProse(missing)),
                     document.sourceAt(matrix.line));
    }
    return columns;
}

StatedTopology::Cell cellBetween(const MatrixText& matrix, std::size_t row, std::size_t column)
{
    constexpr int mostBondedLinks = 1024;
    if (matrix.rows[row].cells.empty())
        std::swap(row, column);
    if (matrix.rows[row].cells.empty())
        return {};
    const std::string_view word = matrix.rows[row].cells[column];
    if (const auto links = numberAfterPrefix(word, "NV")) {
        const bool gpus = isGpuLabel(matrix.labels[row]) && isGpuLabel(matrix.labels[column]);
        return {.nvlinks = gpus ? std::min(*links, mostBondedLinks) : 0};
    }
    return {word == "SOC" ? PathClass::Sys : parseEnum<PathClass>(word).value_or(PathClass::Unknown)};
}

bool lacksNvLinks(const MatrixText::Row& row)
{
    return std::ranges::none_of(row.cells, [](std::string_view cell) { return cell.starts_with("NV"); });
}

/// `topo -mp` is the same matrix without NV#, and so shows what those cells hide.
const MatrixText* pcieTwinOf(const MatrixText& matrix, const std::vector<MatrixText>& matrices)
{
    const auto twin = std::ranges::find_if(matrices, [&](const MatrixText& other) {
        return other.labels == matrix.labels && std::ranges::all_of(other.rows, lacksNvLinks);
    });
    return twin == matrices.end() ? nullptr : &*twin;
}

/// Without NV# in a cell or the legend, only the command tells `topo -m` from `topo -mp`.
bool wouldShowNvLinks(const Document& document, const MatrixText& matrix)
{
    const PastedCommand* command = document.commandAt(matrix.line);
    if (command && command->has("topo") && trim(document.text(command->end, matrix.line)).empty())
        return command->has("-m") || command->has("--matrix");
    return matrix.legendHasNvLinks || !std::ranges::all_of(matrix.rows, lacksNvLinks);
}

StatedTopology statedBy(const Document& document, const MatrixText& matrix, const MatrixText* pcieTwin,
                        const std::vector<std::size_t>& columns)
{
    StatedTopology stated{.source = document.sourceAt(matrix.line)};
    const bool showsNvLinks = !matrix.cutOff && wouldShowNvLinks(document, matrix);
    for (const std::size_t row : columns) {
        const std::vector<int> numa = parseIndexList(matrix.rows[row].numa);
        stated.devices.push_back({deviceOfColumn(document, matrix, row),
                                  numa.size() == 1 ? std::optional(numa.front()) : std::nullopt, numa.size() > 1});
        stated.numaNodesAreSockets = stated.numaNodesAreSockets || matrix.rows[row].ownNumaNode;
        if (showsNvLinks && isGpuLabel(matrix.labels[row]))
            stated.devices.back().node.facts.set(fact::nvlinksShown, true);
        auto& cells = stated.cells.emplace_back();
        for (const std::size_t column : columns) {
            cells.push_back(cellBetween(matrix, row, column));
            if (pcieTwin && cells.back().nvlinks > 0)
                cells.back().pcie = cellBetween(*pcieTwin, row, column).pcie;
        }
    }
    return stated;
}

/// The letter after -p2p, if the command stands right above the matrix.
std::optional<std::string> capabilityAskedFor(const Document& document, std::size_t line)
{
    const PastedCommand* command = document.commandAt(line);
    if (!command || !trim(document.text(command->end, line)).empty())
        return std::nullopt;
    return command->option({"-p2p", "--p2pstatus"});
}

} // namespace

std::vector<ReaderOutput> readTopoMatrices(Document& document)
{
    const std::vector<MatrixText> matrices = takeMatrices(document, MatrixKind::Distances);
    std::vector<ReaderOutput> readings;
    for (const MatrixText& matrix : matrices) {
        ReaderOutput& reading = readings.emplace_back();
        const std::vector<std::size_t> columns = usableColumns(document, matrix, reading);
        try {
            inferMachine(statedBy(document, matrix, pcieTwinOf(matrix, matrices), columns), reading);
        } catch (const Error& error) {
            document.fail(matrix.line, error.what());
        }
        // Without any HCA column, the tool may simply not know this machine's adapters.
        if (reading.everyGpu && !isGpuLabel(matrix.labels.back()))
            reading.snapshot.machine.facts.set(fact::allDevicesListed, true);
    }
    return readings;
}

std::vector<ReaderOutput> readPeerMatrices(Document& document)
{
    std::vector<ReaderOutput> readings;
    for (const MatrixText& matrix : takeMatrices(document, MatrixKind::PeerStatus)) {
        ReaderOutput& reading = readings.emplace_back();
        Machine& machine = reading.snapshot.machine;
        std::vector<std::size_t> columns = usableColumns(document, matrix, reading);
        std::erase_if(columns, [&](std::size_t column) { return !isGpuLabel(matrix.labels[column]); });
        for (const std::size_t column : columns)
            machine.addNode(deviceOfColumn(document, matrix, column));

        // A lack of NVLink or of atomics is no lack of peer access.
        const auto capability = capabilityAskedFor(document, matrix.line);
        const bool aboutAccess = !capability || capability == "r" || capability == "w";
        bool refused = false;
        for (std::size_t row = 0; row < columns.size(); ++row) {
            for (std::size_t column = 0; column < columns.size(); ++column) {
                const std::string_view status = matrix.rows[columns[row]].cells[columns[column]];
                if (status == "X" || status == "U" || (status != "OK" && !aboutAccess))
                    continue;
                refused = refused || status != "OK";
                machine.pairs.push_back({.a = machine.nodes()[row].id,
                                         .b = machine.nodes()[column].id,
                                         .peerAccess = status == "OK",
                                         .peerStatus = status == "OK" ? "" : std::string(status),
                                         .source = machine.nodes()[row].source});
            }
        }
        if (refused && !capability) {
            reading.note(NoticeKind::Assumed,
                         "with no command line above it, this matrix was taken to be about reads or writes",
                         document.sourceAt(matrix.line));
        }
    }
    return readings;
}

} // namespace lanemap
