// SPDX-License-Identifier: GPL-3.0-or-later
#include "hardware/expected_rate.h"
#include "model/fact_keys.h"
#include "report/diagram/canvas.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

// NVLink and xGMI, below the row of GPUs.
namespace lanemap {
namespace {

constexpr double captionHeight = 22;
constexpr double shortestLabelledArc = 42;

/// A direct link, as a bracket under its two GPUs.
struct Arc {
    WireSubject subject;
    Rect leftGpu;
    Rect rightGpu;
    double left = 0; ///< where it leaves them
    double right = 0;
    std::size_t lane = 0;
};

Arc arcBetween(const Canvas& canvas, WireSubject subject)
{
    const Rect a = canvas.rectOf(subject.ends[0]).value();
    const Rect b = canvas.rectOf(subject.ends[1]).value();
    return {std::move(subject), a.x < b.x ? a : b, a.x < b.x ? b : a};
}

Arc arcOf(const Canvas& canvas, const Link& link)
{
    WireSubject subject = canvas.subjectOf(link);
    subject.label = countLabel(link.count);
    return arcBetween(canvas, std::move(subject));
}

/// Spreads each GPU's arcs along its lower edge so that they nest. `keepMiddle` leaves room for a stub.
void spreadArcEnds(std::vector<Arc>& arcs, double gpuWidth, bool keepMiddle)
{
    struct End {
        double partner;
        double* x;
    };
    std::map<double, std::vector<End>> byGpu;
    for (Arc& arc : arcs) {
        byGpu[arc.leftGpu.x].push_back({arc.rightGpu.x, &arc.left});
        byGpu[arc.rightGpu.x].push_back({arc.leftGpu.x, &arc.right});
    }
    for (auto& [gpu, ends] : byGpu) {
        const double own = gpu;
        std::ranges::stable_sort(ends, {}, [&](const End& end) { return std::pair(end.partner > own, -end.partner); });
        const auto count = static_cast<double>(ends.size());
        const double step = keepMiddle ? std::min(8.0, gpuWidth / 4 / count) : std::min(22.0, 0.875 * gpuWidth / count);
        double rank = 0;
        for (const End& end : ends) {
            const double aside = end.partner > own ? gpuWidth - 6 - step * (count - 1 - rank) : 6 + step * rank;
            *end.x = own + (keepMiddle ? aside : gpuWidth / 2 + step * (rank - (count - 1) / 2));
            ++rank;
        }
    }
}

/// The shortest arcs run innermost. Gives the number of lanes.
std::size_t assignLanes(std::vector<Arc>& arcs)
{
    std::ranges::stable_sort(arcs, {}, [](const Arc& arc) { return arc.right - arc.left; });
    std::size_t lanes = 0;
    for (auto arc = arcs.begin(); arc != arcs.end(); ++arc) {
        std::set<std::size_t> taken;
        for (auto other = arcs.begin(); other != arc; ++other) {
            if (other->left < arc->right + 6 && arc->left < other->right + 6)
                taken.insert(other->lane);
            if (arc->left < other->left && other->right < arc->right)
                arc->lane = std::max(arc->lane, other->lane + 1);
        }
        while (taken.contains(arc->lane))
            ++arc->lane;
        lanes = std::max(lanes, arc->lane + 1);
    }
    return lanes;
}

/// Gives the lowest lane's y.
double paintArcs(Canvas& canvas, std::vector<Arc> arcs, double firstLane, bool keepMiddle)
{
    spreadArcEnds(arcs, canvas.metrics().gpuWidth, keepMiddle);
    const std::size_t lanes = assignLanes(arcs);
    const double lanePitch = canvas.metrics().lanePitch;
    for (const Arc& arc : arcs) {
        const double y = firstLane + lanePitch * static_cast<double>(arc.lane);
        const double top = arc.leftGpu.bottom();
        const TagSpot spot{{(arc.left + arc.right) / 2, y}};
        // A label would cover a short bracket whole.
        const bool hidden = arc.right - arc.left < shortestLabelledArc && !arc.subject.absent
            && canvas.emphasisOf(arc.subject.links) == Emphasis::None
            && std::ranges::count(canvas.route().links, arc.subject.links.front()->id) == 0;
        canvas.addWire(arc.subject, {{arc.left, top}, {arc.left, y}, {arc.right, y}, {arc.right, top}},
                       hidden ? std::nullopt : std::optional(spot));
    }
    return firstLane + lanePitch * (static_cast<double>(lanes) - 1);
}

/// The part of the row that these GPUs take; all of it if there are none.
Rect rowOf(Canvas& canvas, const std::vector<const Node*>& gpus)
{
    std::vector<Rect> rects;
    for (const Node* gpu : gpus.empty() ? canvas.machine().nodesOf(NodeKind::Gpu) : gpus) {
        if (const auto rect = canvas.rectOf(gpu->id))
            rects.push_back(*rect);
    }
    if (rects.empty())
        return {canvas.metrics().margin};
    const auto [first, last] = std::ranges::minmax(rects, {}, &Rect::x);
    return {first.x, first.y, last.right() - first.x, first.height};
}

void dropStub(Canvas& canvas, const WireSubject& subject, double to)
{
    const Rect box = canvas.rectOf(subject.ends.front()).value();
    const double x = box.centre().x;
    canvas.addWire(subject, {{x, box.bottom()}, {x, to}},
                   TagSpot{{x, box.bottom() + canvas.metrics().stubLength / 2}, true});
}

/// All of one GPU's links into a band, as one wire.
void paintStub(Canvas& canvas, const Node& gpu, const std::vector<const Link*>& all, double to)
{
    WireSubject subject{.ends = {gpu.id}, .ink = Ink::FabricEdge};
    std::optional<int> count = 0;
    Rate rate;
    for (const Link* link : all) {
        if (!link->touches(gpu.id))
            continue;
        subject.links.push_back(link);
        count = count && link->count ? std::optional(*count + std::min(*link->count, 1 << 16)) : std::nullopt;
        rate = rate + nominalRate(canvas.machine(), *link).value_or(Rate());
    }
    if (subject.links.empty())
        return;
    subject.brief = countLabel(count);
    subject.label = joinPresent({fabricName(subject.links.front()->kind), subject.brief}, " ");
    subject.description = fmt::format("{}: {}", displayName(gpu), subject.label);
    subject.width = wireWidthFor(count ? std::optional(rate) : std::nullopt);
    subject.absent = count == 0;
    dropStub(canvas, subject, to);
}

/// In the first wording that fits.
void captionBand(DiagramBand& band, const std::vector<const Link*>& links, const std::vector<std::string>& captions)
{
    for (const Link* link : links)
        band.links.push_back(link->id);
    const double room = band.rect.width - 8;
    const std::string caption = firstThatFits(captions, room, 11);
    band.drawing.emplace_back(TextShape{caption.empty() ? fitText(captions.back(), room, 11) : caption,
                                        {band.rect.centre().x, band.rect.bottom() - 7},
                                        11});
}

/// The commonest count among a mesh's links, and how many have it.
std::pair<std::optional<int>, std::size_t> usualCount(const Fabric& fabric)
{
    std::map<std::optional<int>, std::size_t> tally;
    for (const Link* link : fabric.links)
        ++tally[link->count];
    return *std::ranges::max_element(tally, {}, [](const auto& entry) { return entry.second; });
}

/// Whether a band says it better than arcs: nearly every pair is joined, and joined alike.
bool isBanded(const Fabric& fabric)
{
    const std::size_t pairs = fabric.gpus.size() * (fabric.gpus.size() - 1) / 2;
    return fabric.shape == FabricShape::ReachOnly
        || (fabric.gpus.size() > 4 && usualCount(fabric).second * 4 >= pairs * 3);
}

double paintMeshBand(Canvas& canvas, const Fabric& fabric, double top, bool steady)
{
    const std::optional<int> usual = usualCount(fabric).first;
    const bool wired = fabric.shape != FabricShape::ReachOnly;
    std::vector<Arc> arcs;
    std::vector<const Link*> bundled;
    for (const Link* link : fabric.links) {
        const bool odd = link->count != usual || (!steady && canvas.emphasisOf({link}) != Emphasis::None);
        if (odd || (wired && !steady && link->touches(canvas.options().focus)))
            arcs.push_back(arcOf(canvas, *link));
        if (!odd)
            bundled.push_back(link);
    }
    for (std::size_t first = 0; wired && first < fabric.gpus.size(); ++first) {
        for (std::size_t second = first + 1; second < fabric.gpus.size(); ++second) {
            const std::vector ends{fabric.gpus[first]->id, fabric.gpus[second]->id};
            if (!canvas.machine().findLink(fabric.kind, ends[0], ends[1]))
                arcs.push_back(
                    arcBetween(canvas,
                               {.ends = ends,
                                .label = "no link",
                                .brief = "none",
                                .description = "No direct link between " + displayNames(canvas.machine(), ends),
                                .ink = Ink::FabricEdge,
                                .absent = true}));
        }
    }
    const double bandTop = top + canvas.metrics().stubLength;
    for (const Node* gpu : fabric.gpus)
        paintStub(canvas, *gpu, bundled, bandTop);
    const double captionTop = arcs.empty() ? bandTop + 3 : paintArcs(canvas, std::move(arcs), bandTop + 14, true) + 8;
    const Rect row = rowOf(canvas, fabric.gpus);
    std::string caption = describeFabric(fabric);
    if (wired)
        caption = fmt::format("{} direct mesh, no switch: {} linked pairs{}", fabricName(fabric.kind),
                              fabric.links.size(), usual ? ", " + countLabel(usual) + " each" : "");
    // An outline with no fill, so that nobody takes it for a switch.
    DiagramBand& band
        = canvas.addBand({row.x, bandTop, row.width, captionTop + captionHeight - bandTop}, Ink::Background,
                         {Ink::FabricEdge, 1.5, wired ? 0 : 4.0, wired ? 0 : 3.0}, caption);
    band.inferred = !wired;
    captionBand(band, fabric.links,
                {caption, describeFabric(fabric), fabricName(fabric.kind) + (wired ? " mesh" : " hive")});
    return band.rect.bottom();
}

double paintSwitchBand(Canvas& canvas, const Fabric& fabric, double top)
{
    const Metrics& metrics = canvas.metrics();
    const auto count = static_cast<double>(fabric.switches.size());
    const double padding = metrics.socketPadding;
    const std::string caption = "NVLink fabric: " + describeFabric(fabric);
    const Rect row = rowOf(canvas, fabric.gpus);
    const double width
        = std::max({row.width, count * (metrics.nvSwitchWidth + padding) + padding, textWidth(caption, 11) + 20});
    const Rect rect{std::max(metrics.margin, row.centre().x - width / 2),
                    top + metrics.stubLength / (fabric.links.empty() ? 2 : 1), width,
                    metrics.nvSwitchHeight + padding + captionHeight};
    const double pitch = std::min(1.8 * metrics.nvSwitchWidth, (width - padding) / count);
    double x = rect.centre().x - pitch * (count - 1) / 2;
    for (const Node* chip : fabric.switches) {
        canvas.addBox(*chip,
                      {x - metrics.nvSwitchWidth / 2, rect.y + padding, metrics.nvSwitchWidth, metrics.nvSwitchHeight});
        x += pitch;
    }
    for (const Node* gpu : fabric.gpus)
        paintStub(canvas, *gpu, fabric.links, rect.y);
    captionBand(canvas.addBand(rect, Ink::FabricFill, {Ink::FabricEdge}, caption), fabric.links, {caption});
    return rect.bottom();
}

/// The links that the GPUs' model has and the source does not show, dotted. Expected rates may rest on them.
double paintAssumedBand(Canvas& canvas, const std::vector<const Node*>& gpus, double top)
{
    const UnlistedFabric fabric = unlistedFabricOf(canvas.machine(), gpus.front()->id).value();
    const std::string name = fabricName(fabric.kind);
    const std::string bundle = joinPresent({name, countLabel(fabric.perPeer)}, " ");
    const std::string links = fabric.kind == LinkKind::NvLink ? "NVLinks" : name + " links";
    std::vector<std::string> captions{
        fmt::format("{} between peers is assumed from the GPUs' model: the source shows no such links", bundle),
        bundle + " between peers, assumed", name + " assumed"};
    if (!fabric.perPeer || fabric.toHost)
        captions = {fmt::format("The source lacks these GPUs' {}{}, so their routes and rates are not known", links,
                                fabric.toHost ? ", to each other and to the CPU" : ""),
                    fmt::format("The source lacks these GPUs' {}{}", links,
                                fabric.toHost ? ", which also lead to the CPU" : ""),
                    fmt::format("The source lacks these GPUs' {}", links), name + " not in the source"};
    const Rect row = rowOf(canvas, gpus);
    const double width = std::max(row.width, textWidth(captions.back(), 11) + 10);
    const Rect rect{std::max(canvas.metrics().margin, row.centre().x - width / 2), top + canvas.metrics().stubLength,
                    width, captionHeight};
    for (const Node* gpu : gpus)
        dropStub(canvas,
                 {.ends = {gpu->id},
                  .label = name + "?",
                  .description = fmt::format("{}: {}", displayName(*gpu), captions.front()),
                  .ink = Ink::FabricEdge,
                  .assumed = true},
                 rect.y);
    DiagramBand& band = canvas.addBand(rect, Ink::Background, {Ink::FabricEdge, 1.5, 2, 2}, captions.front());
    band.inferred = true;
    captionBand(band, {}, captions);
    return rect.bottom();
}

/// A rail for each NVSwitch, with the number of links at each junction.
double paintSwitchRails(Canvas& canvas, const Fabric& fabric, double top)
{
    const double nvSwitchWidth = canvas.metrics().nvSwitchWidth;
    const double nvSwitchHeight = canvas.metrics().nvSwitchHeight;
    const double end = rowOf(canvas, fabric.gpus).right();
    double y = top;
    for (const Node* chip : fabric.switches) {
        y += nvSwitchHeight + 6;
        canvas.addBox(*chip, {end, y - nvSwitchHeight / 2, nvSwitchWidth, nvSwitchHeight});
        for (const Link* link : fabric.links) {
            if (!link->touches(chip->id))
                continue;
            const Rect gpu = canvas.rectOf(link->otherEnd(chip->id)).value();
            WireSubject subject = canvas.subjectOf(*link);
            subject.label = countLabel(link->count);
            subject.width = 2;
            const Point junction{gpu.centre().x, y};
            canvas.addWire(subject, {{junction.x, gpu.bottom()}, junction, {end, y}}, TagSpot{junction, false, true});
        }
    }
    return y + nvSwitchHeight / 2;
}

/// A backdrop behind the dies of one module, where they stand side by side.
void paintModules(Canvas& canvas)
{
    std::map<std::string, std::vector<const Node*>> modules;
    const auto gpus = canvas.machine().nodesOf(NodeKind::Gpu);
    for (const Node* gpu : gpus) {
        if (const auto name = gpu->facts.get(fact::module); name && canvas.rectOf(gpu->id))
            modules[*name].push_back(gpu);
    }
    for (const auto& [name, dies] : modules) {
        const Rect rect = rowOf(canvas, dies);
        const auto within = std::ranges::count_if(
            gpus, [&](const Node* gpu) { return rect.overlaps(canvas.rectOf(gpu->id).value_or(Rect())); });
        if (dies.size() < 2 || static_cast<std::size_t>(within) != dies.size())
            continue;
        std::vector<NodeId> ids;
        for (const Node* die : dies)
            ids.push_back(die->id);
        canvas
            .addBand(rect.grown(canvas.metrics().barPadding / 2), Ink::Panel, {Ink::SwitchEdge},
                     "One module: " + displayNames(canvas.machine(), ids))
            .nodes = ids;
    }
}

} // namespace

double layOutFabrics(Canvas& canvas, double top)
{
    paintModules(canvas);
    std::vector<Fabric> fabrics = findFabrics(canvas.machine());
    for (Fabric& fabric : fabrics) {
        // Only a malformed tree leaves a GPU without a box.
        const auto unplaced
            = [&](const NodeId& id) { return canvas.machine().node(id).kind == NodeKind::Gpu && !canvas.rectOf(id); };
        std::erase_if(fabric.gpus, [&](const Node* gpu) { return unplaced(gpu->id); });
        std::erase_if(fabric.links, [&](const Link* link) { return unplaced(link->a) || unplaced(link->b); });
    }
    const bool switched = !fabrics.empty() && fabrics.front().shape == FabricShape::Switched;
    const bool expand = canvas.options().expandFabric;
    const double stubLength = canvas.metrics().stubLength;
    std::vector<Arc> arcs;
    std::vector<const Fabric*> banded;
    for (const Fabric& fabric : fabrics) {
        if (fabric.shape == FabricShape::Switched || fabric.links.empty())
            continue;
        if (isBanded(fabric) && (!expand || fabric.shape == FabricShape::ReachOnly)) {
            banded.push_back(&fabric);
            continue;
        }
        for (const Link* link : fabric.links)
            arcs.push_back(arcOf(canvas, *link));
    }
    const double belowArcs = arcs.empty()
        ? top
        : paintArcs(canvas, std::move(arcs), top + (switched ? stubLength + 6 : stubLength / 2), switched) + 8;
    double bottom = belowArcs;
    std::vector<Rect> taken;
    for (const Fabric* fabric : banded) {
        const Rect row = rowOf(canvas, fabric->gpus);
        const bool clear = std::ranges::none_of(taken, [&](const Rect& other) { return other.overlaps(row); });
        taken.push_back(row);
        // Above NVSwitch boxes a band must keep its height, or a click would move them.
        bottom = std::max(bottom, paintMeshBand(canvas, *fabric, clear ? belowArcs : bottom, switched));
    }
    std::vector<const Node*> unlisted = gpusWithUnlistedFabric(canvas.machine());
    std::erase_if(unlisted, [&](const Node* gpu) { return !canvas.rectOf(gpu->id); });
    if (!unlisted.empty())
        bottom = paintAssumedBand(canvas, unlisted, bottom);
    if (switched)
        bottom = expand && !fabrics.front().links.empty() ? paintSwitchRails(canvas, fabrics.front(), bottom)
                                                          : paintSwitchBand(canvas, fabrics.front(), bottom);
    return bottom;
}

} // namespace lanemap
