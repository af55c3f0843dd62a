// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/plots/heatmap.h"

#include "model/fact_keys.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lanemap {
namespace {

/// Beyond any real machine. It keeps a wild file from asking for billions of cells.
constexpr std::size_t mostHeadings = 320;

bool isOneRow(const HeatmapKey& key)
{
    return key.test == TestKind::Local || key.load == Load::FanIn || key.load == Load::FanOut;
}

/// Titles the axes, and lists the devices that could be tested along them.
void layOutAxes(Heatmap& map, const Machine& machine)
{
    const auto use = [&](NodeKind rows, const char* rowTitle, NodeKind columns, const char* columnTitle) {
        map.rows = headingsOf(machine, rows);
        map.columns = headingsOf(machine, columns);
        map.rowTitle = rowTitle;
        map.columnTitle = columnTitle;
    };
    const bool toHost = map.key.test == TestKind::DeviceToHost;
    switch (map.key.kind) {
    case HeatmapKind::NumaGpu:
        return use(NodeKind::Numa, toHost ? "to" : "from", NodeKind::Gpu, toHost ? "from" : "to");
    case HeatmapKind::GpuGpu:
        if (!isOneRow(map.key))
            return use(NodeKind::Gpu, "from", NodeKind::Gpu, "to");
        use(NodeKind::Gpu, "", NodeKind::Gpu, "");
        map.rows = {{.label = map.key.test == TestKind::Local ? "own memory" : "all peers"}};
        return;
    case HeatmapKind::GpuHca:
        return use(NodeKind::Gpu, map.key.intoGpu ? "to" : "from", NodeKind::Hca, "through");
    case HeatmapKind::HcaHca:
        return use(NodeKind::Hca, "from", NodeKind::Hca, "to");
    case HeatmapKind::NumaNuma:
        return use(NodeKind::Numa, "from", NodeKind::Numa, "to");
    case HeatmapKind::Other:
        map.rowTitle = isCollective(map.key.test) ? "" : "from";
        map.columnTitle = isCollective(map.key.test) ? "" : "to";
    }
}

/// Adds the ends that only results name, and gives each heading's position by its label.
std::map<std::string, std::size_t> completeAxis(std::vector<HeatmapHeading>& axis, bool keepUnused,
                                                const std::vector<PlacedResult>& results,
                                                HeatmapHeading PlacedResult::* end)
{
    std::map<NodeId, const HeatmapHeading*> used;
    for (const PlacedResult& placed : results)
        used.emplace(NodeId((placed.*end).label), &(placed.*end));
    if (!keepUnused && !results.empty())
        std::erase_if(axis, [&](const HeatmapHeading& heading) { return !used.contains(NodeId(heading.label)); });
    for (const HeatmapHeading& heading : axis)
        used.erase(NodeId(heading.label));
    for (const auto& [label, heading] : used) {
        if (axis.size() < mostHeadings)
            axis.push_back(*heading);
    }
    std::map<std::string, std::size_t> positions;
    for (std::size_t index = 0; index < axis.size(); ++index)
        positions.emplace(axis[index].label, index);
    return positions;
}

/// The test that would fill this cell, if there is one.
std::optional<TestCase> testAt(const Machine& machine, const HeatmapKey& key, const NodeId& row, const NodeId& column)
{
    if (column.empty() || key.kind == HeatmapKind::Other || key.load != Load::Alone
        || (row.empty() && key.test != TestKind::Local))
        return std::nullopt;
    TestCase test{.test = key.test, .engine = key.engine, .duplex = key.duplex, .from = row, .to = column};
    test.roundTrip = key.roundTrip;
    if (key.pageable)
        test.pinned = false;
    if (key.throughHost)
        test.peerAccess = false;
    if (key.pulled)
        test.driver = column;
    if (key.test == TestKind::Local) {
        test.from = column;
    } else if (key.kind == HeatmapKind::GpuGpu && row == column) {
        return std::nullopt;
    } else if (key.kind == HeatmapKind::GpuHca) {
        test.via = {column, column};
        test.to = nearestNuma(machine, column);
    } else if (key.kind == HeatmapKind::HcaHca) {
        test.via = {row, column};
        test.from = nearestNuma(machine, row);
        test.to = nearestNuma(machine, column);
    }
    if (key.intoGpu || key.test == TestKind::DeviceToHost)
        std::swap(test.from, test.to);
    return test;
}

HeatmapCell cellOf(const Machine& machine, const PlacedResult& placed)
{
    const Measurement& result = *placed.measurement;
    HeatmapCell cell{.flagged = placed.flagged, .measurement = result.id, .test = result};
    if (hasFigure(result)) {
        cell.state = CellState::Measured;
        cell.value = figureOf(result);
        cell.share = shareOf(result);
        cell.predicted = result.origin == MeasurementOrigin::Predicted;
        const std::string mark = cell.predicted ? "~" : "";
        cell.text = mark + formatFigure(*cell.value);
        cell.shareText = cell.share ? mark + formatShare(*cell.share) : "?";
    } else {
        const bool broken = isBroken(result);
        cell.state = broken ? CellState::Failed : CellState::Skipped;
        cell.text = cell.shareText = broken ? "FAIL" : result.status == Status::Ok ? "n/a" : "skip";
    }
    cell.description = printable(describe(machine, result)) + "\n" + printable(resultText(result));
    return cell;
}

/// A GPU's copy to itself fills the diagonal of a peer map, as in the vendors' tools.
void fillDiagonal(Heatmap& map, const Snapshot& snapshot)
{
    if (map.key.test != TestKind::PeerToPeer || map.key.load != Load::Alone)
        return;
    HeatmapKey local = map.key;
    local.test = TestKind::Local;
    local.throughHost = local.pulled = false;
    PlacedResults results = placeResults(snapshot, &local);
    for (const PlacedResult& placed : results[local]) {
        const auto row = std::ranges::find(map.rows, placed.column.label, &HeatmapHeading::label);
        const auto column = std::ranges::find(map.columns, placed.column.label, &HeatmapHeading::label);
        if (row == map.rows.end() || column == map.columns.end())
            continue;
        HeatmapCell& cell = map.cells[static_cast<std::size_t>(row - map.rows.begin()) * map.columns.size()
                                      + static_cast<std::size_t>(column - map.columns.begin())];
        if (cell.state == CellState::Blank) {
            cell = cellOf(snapshot.machine, placed);
            cell.offScale = true;
        }
    }
}

/// By share where most cells have one: a single link at its full rate must not look like a double one at half.
void setHeatLevels(Heatmap& map)
{
    const auto count = [&](std::optional<double> HeatmapCell::* figure) {
        return std::ranges::count_if(map.cells,
                                     [&](const HeatmapCell& cell) { return cell.*figure && !cell.offScale; });
    };
    map.byShare = 2 * count(&HeatmapCell::share) > count(&HeatmapCell::value);
    for (HeatmapCell& cell : map.cells) {
        if (const auto figure = map.byShare ? cell.share : cell.value; figure && !cell.offScale)
            cell.level = std::clamp(*figure / (map.byShare ? shareScaleTop : map.scaleTop), 0.0, 1.0);
    }
}

} // namespace

std::vector<HeatmapHeading> headingsOf(const Machine& machine, NodeKind kind)
{
    std::vector<HeatmapHeading> headings;
    for (const Node* node : machine.nodesOf(kind)) {
        if (!node->facts.holds(fact::gpuMemory) && headings.size() < mostHeadings)
            headings.push_back({node->id, displayName(*node)});
    }
    return headings;
}

std::vector<HeatmapKey> measuredHeatmaps(const Snapshot& snapshot)
{
    const auto ofAllRuns = [](HeatmapKey key) {
        key.run = allRuns;
        return key;
    };
    const std::vector<HeatmapKey> apart = inReadingOrder(placeResults(snapshot));
    std::map<HeatmapKey, int> runs;
    for (const HeatmapKey& key : apart)
        ++runs[ofAllRuns(key)];
    // A run of host copies is often one GPU's, and tells most beside the others.
    std::vector<HeatmapKey> keys;
    for (const HeatmapKey& key : apart) {
        const HeatmapKey shown = key.kind == HeatmapKind::NumaGpu && runs[ofAllRuns(key)] > 1 ? ofAllRuns(key) : key;
        if (std::ranges::find(keys, shown) == keys.end())
            keys.push_back(shown);
    }
    return keys;
}

std::map<HeatmapKey, HeatmapState> surveyHeatmaps(const Snapshot& snapshot)
{
    std::map<HeatmapKey, HeatmapState> states;
    for (const HeatmapKey& key : measuredHeatmaps(snapshot))
        states[key];
    for (const auto& [key, results] : placeResults(snapshot)) {
        HeatmapKey shown = key;
        if (!states.contains(shown))
            shown.run = allRuns;
        HeatmapState& state = states.at(shown);
        for (const PlacedResult& placed : results) {
            ++state.results;
            state.flagged = std::max(state.flagged, placed.flagged);
            if (const auto share = shareOf(*placed.measurement))
                state.leastShare = std::min(*share, state.leastShare.value_or(*share));
        }
    }
    return states;
}

std::vector<HeatmapKey> possibleHeatmaps(const Snapshot& snapshot)
{
    std::vector<HeatmapKey> keys = measuredHeatmaps(snapshot);
    const Machine& machine = snapshot.machine;
    if (machine.origin == MachineOrigin::Imported)
        return keys;
    const auto offer = [&](bool possible, const HeatmapKey& key) {
        if (possible && std::ranges::find(keys, key) == keys.end())
            keys.push_back(key);
    };
    const std::size_t gpus = machine.nodesOf(NodeKind::Gpu).size();
    const bool hcas = !machine.nodesOf(NodeKind::Hca).empty();
    const bool memory = !machine.nodesOf(NodeKind::Numa).empty();
    offer(gpus > 0 && memory, {HeatmapKind::NumaGpu, TestKind::HostToDevice});
    offer(gpus > 0 && memory, {HeatmapKind::NumaGpu, TestKind::DeviceToHost});
    offer(gpus > 1, {HeatmapKind::GpuGpu, TestKind::PeerToPeer});
    for (const bool intoGpu : {false, true})
        offer(gpus > 0 && hcas,
              {.kind = HeatmapKind::GpuHca,
               .test = TestKind::RdmaWrite,
               .engine = CopyEngine::Verbs,
               .intoGpu = intoGpu});
    offer(hcas, {HeatmapKind::HcaHca, TestKind::RdmaWrite, CopyEngine::Verbs});
    offer(memory, {HeatmapKind::NumaNuma, TestKind::Memory, CopyEngine::Cpu});
    return keys;
}

std::string heatmapTitle(const HeatmapKey& key)
{
    std::vector<std::string> parts{key.test == TestKind::Local ? "Within a GPU" : capitalised(testTitle(key.test))};
    if (key.test == TestKind::Latency)
        parts = {key.kind == HeatmapKind::GpuGpu        ? "GPU to GPU latency"
                     : key.kind == HeatmapKind::NumaGpu ? "Host to GPU latency"
                                                        : "Memory latency"};
    else if (key.kind == HeatmapKind::GpuHca)
        parts[0] += key.intoGpu ? " into a GPU" : " from a GPU";
    else if (key.kind == HeatmapKind::Other && isRdma(key.test))
        parts[0] += ", GPU to GPU";
    const auto addIf = [&](bool applies, const std::string& word) {
        if (applies)
            parts.push_back(word);
    };
    addIf(key.engine == CopyEngine::Kernel && key.test != TestKind::Latency, "kernel");
    addIf(key.pulled, "read");
    addIf(key.duplex, "duplex");
    addIf(key.roundTrip, "latency");
    addIf(key.pageable, "pageable");
    addIf(key.throughHost, "through the host");
    addIf(key.load == Load::Together, "together");
    addIf(key.load == Load::FanOut, "one to all");
    addIf(key.load == Load::FanIn, "all to one");
    return join(parts, ", ") + (key.run.empty() ? "" : fmt::format(" ({})", printable(key.run)));
}

Heatmap buildHeatmap(const Snapshot& snapshot, const HeatmapKey& key)
{
    const Machine& machine = snapshot.machine;
    const std::vector<PlacedResult> results = std::move(placeResults(snapshot, &key)[key]);
    Heatmap map{.key = key, .title = heatmapTitle(key)};
    layOutAxes(map, machine);
    const bool measurable = machine.origin != MachineOrigin::Imported;
    const bool keepUnused = measurable || key.kind == HeatmapKind::GpuGpu;
    const auto rows = completeAxis(map.rows, keepUnused, results, &PlacedResult::row);
    const auto columns = completeAxis(map.columns, keepUnused, results, &PlacedResult::column);
    if (std::max(map.rows.size(), map.columns.size()) >= mostHeadings)
        map.title += fmt::format(", first {} only", mostHeadings);

    for (const HeatmapHeading& row : map.rows) {
        for (const HeatmapHeading& column : map.columns) {
            HeatmapCell& cell = map.cells.emplace_back();
            if (const auto test = testAt(machine, key, row.node, column.node))
                cell = {.state = CellState::Untested,
                        .description = printable(describe(machine, *test)) + "\nnot tested",
                        .test = *test};
        }
    }
    map.lowerIsBetter = key.test == TestKind::Latency || key.roundTrip;
    std::set<MeasurementOrigin> origins;
    double top = 0;
    for (const PlacedResult& placed : results) {
        const auto row = rows.find(placed.row.label);
        const auto column = columns.find(placed.column.label);
        if (row == rows.end() || column == columns.end())
            continue;
        HeatmapCell& cell = map.cells[row->second * map.columns.size() + column->second] = cellOf(machine, placed);
        cell.offScale
            = key.kind == HeatmapKind::GpuGpu && !placed.row.node.empty() && placed.row.node == placed.column.node;
        map.lowerIsBetter = map.lowerIsBetter || isTimed(*placed.measurement);
        origins.insert(placed.measurement->origin);
        // The expected rate counts too, so that a machine that is slow all over does not look bright.
        if (cell.value && !cell.offScale)
            top = std::max({top, *cell.value, cell.share ? placed.measurement->expected->gbPerSecond() : 0});
    }
    fillDiagonal(map, snapshot);
    map.unit = map.lowerIsBetter ? "µs" : "GB/s";
    map.scaleTop = top > 0 ? top : 1;
    setHeatLevels(map);
    std::vector<std::string> marks;
    for (const MeasurementOrigin origin : origins) {
        if (origin != MeasurementOrigin::Measured)
            marks.push_back(origin == MeasurementOrigin::Predicted ? "~ predicted" : std::string(nameOf(origin)));
    }
    map.origin = join(marks, ", ");
    for (auto* axis : {&map.rows, &map.columns}) {
        for (HeatmapHeading& heading : *axis)
            heading.label = printable(heading.label);
    }
    return map;
}

} // namespace lanemap
