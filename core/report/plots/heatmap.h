// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/route.h"
#include "model/snapshot.h"

namespace lanemap {

enum class HeatmapKind { NumaGpu, GpuGpu, GpuHca, HcaHca, NumaNuma, Other };

/// Names one heatmap: a test, its direction and its variant. It stays valid as results arrive.
struct HeatmapKey {
    HeatmapKind kind = HeatmapKind::NumaGpu;
    TestKind test = TestKind::HostToDevice;
    CopyEngine engine = CopyEngine::Copy;
    bool duplex = false;
    Load load = Load::Alone; ///< never Parallel: those results stand beside the ones taken alone
    bool pageable = false;
    bool throughHost = false; ///< peer access was turned off
    bool pulled = false;      ///< the receiving GPU drives the copy
    bool intoGpu = false;     ///< the direction of a GpuHca map
    bool roundTrip = false;
    std::string run;

    auto operator<=>(const HeatmapKey&) const = default;
};

enum class CellState {
    Blank,    ///< there is no such test
    Untested, ///< it could be run
    Measured,
    Skipped,
    Failed, ///< also a timeout or corrupt data
};

struct HeatmapCell {
    CellState state = CellState::Blank;
    std::optional<double> value;     ///< in the map's unit
    std::optional<double> share;     ///< of the expected rate; 1 is all of it
    bool offScale = false;           ///< a GPU's copy to itself: shown, but left uncoloured
    std::optional<Severity> flagged; ///< a fault or warning rests on this cell
    std::string text;                ///< "12.2", "skip", "FAIL"; empty if blank or untested
    std::string shareText;           ///< "48%", or as `text` where there is no figure
    std::string description;         ///< plain text, for a tooltip
    MeasurementId measurement;       ///< empty if blank or untested
    TestCase test;                   ///< what a click would run, and whose route to light
    bool predicted = false;
    std::optional<double> level; ///< its place on the heat scale, from 0 to 1; nothing if it is left uncoloured
};

struct HeatmapHeading {
    NodeId node; ///< empty where the end is unknown, or on another machine
    std::string label;
};

struct Heatmap {
    HeatmapKey key;
    std::string title;    ///< "Host to device"
    std::string unit;     ///< "GB/s", or "µs" for a latency
    std::string origin;   ///< "simulated", "imported", "predicted" or a list of them; empty if all was measured
    std::string rowTitle; ///< "from"
    std::string columnTitle;
    std::vector<HeatmapHeading> rows;
    std::vector<HeatmapHeading> columns;
    std::vector<HeatmapCell> cells; ///< row by row
    double scaleTop = 1;            ///< the scale runs from zero to this
    bool lowerIsBetter = false;
    bool byShare = false; ///< the cells' levels are shares of the expected rate, up to shareScaleTop

    const HeatmapCell& at(std::size_t row, std::size_t column) const { return cells.at(row * columns.size() + column); }
};

/// The scale of shares runs from zero to this.
inline constexpr double shareScaleTop = 1.1;

/// The devices of one kind, as far as a plot has room for them.
std::vector<HeatmapHeading> headingsOf(const Machine& machine, NodeKind kind);
/// Those that hold a result, the most telling first. Size sweeps count with their best point.
std::vector<HeatmapKey> measuredHeatmaps(const Snapshot& snapshot);
/// How one heatmap's results stand.
struct HeatmapState {
    std::size_t results = 0;
    std::optional<Severity> flagged;
    std::optional<double> leastShare;
};

/// For each of measuredHeatmaps().
std::map<HeatmapKey, HeatmapState> surveyHeatmaps(const Snapshot& snapshot);
/// Those that hold a result, and the ones that this machine's devices could fill.
std::vector<HeatmapKey> possibleHeatmaps(const Snapshot& snapshot);
/// The heatmap on which this test's result appears.
HeatmapKey heatmapKeyOf(const Machine& machine, const TestCase& test, std::string run = {});
/// "GPU to GPU, kernel, duplex"
std::string heatmapTitle(const HeatmapKey& key);
Heatmap buildHeatmap(const Snapshot& snapshot, const HeatmapKey& key);

/// What a path's class does not tell.
struct PathDetail {
    std::size_t hops = 0; ///< the xGMI links in a row, where other GPUs forward the data; otherwise 0
    bool assumed = false; ///< from the GPUs' model, as the source shows no such links
};

/// GPUs, then HCAs, against each other, as `nvidia-smi topo -m` has them.
struct PathMatrix {
    std::vector<HeatmapHeading> devices;
    std::vector<PathDistance> cells; ///< row by row
    std::string origin;              ///< "simulated" or "imported"; empty for a live machine
    std::vector<PathDetail> details; ///< row by row

    PathDistance at(std::size_t row, std::size_t column) const { return cells.at(row * devices.size() + column); }
    /// "NV12", "XGMI×4", "2 hops", or "NV18?" where the links are assumed.
    std::string textAt(std::size_t row, std::size_t column) const;
    /// "GPU0 to GPU1: over 4 xGMI links"
    std::string descriptionAt(std::size_t row, std::size_t column) const;
    /// Where the cell lies on the heat scale: the nearer, the higher.
    std::optional<double> levelAt(std::size_t row, std::size_t column) const;
};

PathMatrix buildPathMatrix(const Machine& machine);
/// "through one PCIe switch"
std::string explainPathClass(PathClass pathClass);
/// Where the class lies on the heat scale: the nearer, the higher. Nothing for Self and Unknown.
std::optional<double> heatLevelOf(PathClass pathClass);

} // namespace lanemap
