// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "model/snapshot.h"
#include "report/drawing.h"

#include <array>
#include <memory>

// The block diagram as plain geometry. A painter draws each part's `drawing`: bands, then wires, boxes and tags.
// Everything else in a part is for resolving clicks and lighting routes.
namespace lanemap {

/// What makes a part stand out, gravest last. Its drawing already shows it.
enum class Emphasis { None, Changed, Warning, Fault };

/// How much the picture tells. A big machine gets less of it, and never smaller text.
enum class Detail {
    Full,
    Compact,  ///< without models and addresses
    Brief,    ///< one figure for each GPU and link
    Overview, ///< names, standings and trouble
};
/// The fullest first.
inline constexpr std::array allDetails{Detail::Full, Detail::Compact, Detail::Brief, Detail::Overview};
/// No text is smaller at any detail.
inline constexpr double smallestText = 10;
/// What a window of 1366 × 768 leaves the diagram. A machine of sixteen GPUs fits.
inline constexpr Size laptopRoom{940, 400};

struct DiagramPart {
    std::vector<NodeId> nodes; ///< what it stands for
    std::vector<LinkId> links;
    Emphasis emphasis = Emphasis::None;
    bool inferred = false;
    std::string description; ///< plain text, for a tooltip or a screen reader
    Drawing drawing;
    std::optional<Standing> standing; ///< of a GPU or HCA, or the least of its links
    bool onRoute = false;             ///< it lies on DiagramOptions::route

    bool operator==(const DiagramPart&) const = default;
};

/// One node, or several that are folded. Its drawing starts with its rectangle.
struct DiagramBox : DiagramPart {
    Rect rect;
    NodeKind kind = NodeKind::Device;
    bool folded = false; ///< stands for devices that DiagramOptions::showAllDevices would show

    bool operator==(const DiagramBox&) const = default;
};

/// One link, or a bundle such as a GPU's links to all NVSwitches. To light a route, light every wire that has one
/// of its links. `nodes` are the boxes that it touches. An assumed wire has no links.
struct DiagramWire : DiagramPart {
    std::vector<Point> points;
    double width = 1;

    bool operator==(const DiagramWire&) const = default;
};

/// A wire's label, on a plate.
struct DiagramTag : DiagramPart {
    Rect rect;

    bool operator==(const DiagramTag&) const = default;
};

/// A backdrop: a socket, a module of two dies, a plane of NVSwitches, a full mesh, the title or the legend.
struct DiagramBand : DiagramPart {
    Rect rect;

    bool operator==(const DiagramBand&) const = default;
};

struct Diagram {
    Rect bounds; ///< starts at 0,0, and includes a margin
    std::vector<DiagramBand> bands;
    std::vector<DiagramWire> wires;
    std::vector<DiagramBox> boxes; ///< in reading order
    std::vector<DiagramTag> tags;
    Detail detail = Detail::Full;

    /// The box that is, or that folds, this node.
    const DiagramBox* findBox(const NodeId& id) const;
    bool operator==(const Diagram&) const = default;
};

/// What a comparison found, in a word or two: "new", "was x16".
struct DiagramMarks {
    std::map<NodeId, std::string> nodes;
    std::map<LinkId, std::string> links;
};

struct TrafficFrame;

/// What the figures on a diagram tell of.
enum class Overlay {
    Automatic, ///< traffic if the snapshot has been watched and no route is asked for, and otherwise results
    Results,
    Traffic,
};

struct DiagramOptions {
    bool showAllDevices = false; ///< unfolds like adapters, disks, plain network cards and their switches
    bool expandFabric = false;   ///< a rail for each NVSwitch, or every arc of a full mesh
    NodeId focus;                ///< a GPU whose arcs in a full mesh are drawn
    DiagramMarks marks;
    /// For exports: the machine's name and verdict above the picture, and below it what a vendor's ticket needs.
    bool title = false;
    Detail detail = Detail::Full;
    bool fabricView = false;       ///< only the GPUs and their direct links, if hasFabricView()
    std::optional<TestCase> route; ///< its result is put on it
    bool lightRoute = true;        ///< the route glows, and its stops are numbered
    Overlay overlay = Overlay::Automatic;
    std::shared_ptr<const TrafficFrame> frame; ///< the traffic to draw, instead of the means of the whole watch
};

/// The same snapshot always gives the same diagram. Without a title, measurements, findings, marks, the focus and the
/// route move no box, except that an alarm unfolds a device that is otherwise of no interest.
Diagram layOutDiagram(const Snapshot& snapshot, const DiagramOptions& options = {});
/// The fullest detail at which the diagram fits at its own size; Overview if none does.
Detail detailThatFits(const Snapshot& snapshot, const DiagramOptions& options, Size room);
/// Whether three or more GPUs are joined without a switch, in a ring, a mesh or a hive.
bool hasFabricView(const Machine& machine);

} // namespace lanemap
