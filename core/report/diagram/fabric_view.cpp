// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/diagram/canvas.h"
#include "report/diagram/fabric_shapes.h"
#include "report/results.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

// The GPUs and their direct links alone, each fabric in its own shape.
namespace lanemap {
namespace {

std::vector<Fabric> directFabrics(const Machine& machine)
{
    std::vector<Fabric> fabrics = findFabrics(machine);
    std::erase_if(fabrics, [](const Fabric& fabric) { return fabric.shape == FabricShape::Switched; });
    return fabrics;
}

/// Lays one fabric out, and then paints it wherever there is room.
class FigurePainter {
public:
    FigurePainter(Canvas& canvas, const Fabric& fabric)
        : m_canvas(canvas),
          m_fabric(fabric),
          m_figure(arrangeFabric(fabric)),
          m_scale(canvas.metrics().fabricScale),
          m_box(canvas.metrics().tagLines > 1 ? Size{84, 42} : Size{54, 26})
    {
        if (m_figure.kind == FigureKind::Polygon)
            placeRound();
        else
            placeInRows();
        routeWires();
        const auto takeIn = [&](const Rect& rect) {
            m_low = {std::min(m_low.x, rect.x), std::min(m_low.y, rect.y)};
            m_high = {std::max(m_high.x, rect.right()), std::max(m_high.y, rect.bottom())};
        };
        m_low = m_high = m_rects.begin()->second.centre();
        for (const auto& [id, rect] : m_rects)
            takeIn(rect.grown(22 * m_scale));
        for (const auto& [link, corners] : m_wires) {
            for (const Point corner : corners)
                takeIn(Rect{corner.x, corner.y}.grown(16));
        }
    }

    Size size() const { return {m_high.x - m_low.x, m_high.y - m_low.y + captionRoom}; }

    void paint(Point origin)
    {
        const Point shift{origin.x - m_low.x, origin.y - m_low.y};
        paintFrame({origin.x, origin.y, size().width, size().height});
        for (const Node* gpu : m_figure.gpus) {
            const Rect rect = m_rects.at(gpu->id);
            m_canvas.addBox(*gpu, {rect.x + shift.x, rect.y + shift.y, rect.width, rect.height});
        }
        for (const auto& group : m_figure.groups)
            paintGroup(group);
        // In a big mesh a label for every link would hide them all.
        const bool crowded = m_wires.size() > 2 * m_figure.gpus.size();
        for (auto [link, corners] : m_wires) {
            for (Point& corner : corners)
                corner = {corner.x + shift.x, corner.y + shift.y};
            WireSubject subject = m_canvas.subjectOf(*link);
            subject.label = subject.brief;
            const Point from = corners[corners.size() / 2 - 1];
            const Point to = corners[corners.size() / 2];
            const bool labelled = !crowded || subject.absent || link->touches(m_canvas.options().focus)
                || m_canvas.emphasisOf({link}) != Emphasis::None
                || std::ranges::count(m_canvas.route().links, link->id) > 0;
            // Diagonals cross in their middles.
            const double along = from.x != to.x && from.y != to.y ? 0.25 : 0.5;
            const TagSpot spot{{std::lerp(from.x, to.x, along), std::lerp(from.y, to.y, along)}, true};
            m_canvas.addWire(subject, corners, labelled ? std::optional(spot) : std::nullopt);
        }
    }

private:
    static constexpr double captionRoom = 18;

    void place(const Node* gpu, Point centre)
    {
        m_rects[gpu->id] = {std::round(centre.x - m_box.width / 2), std::round(centre.y - m_box.height / 2),
                            m_box.width, m_box.height};
    }

    /// With a level edge on top, so that four make a square.
    void placeRound()
    {
        const auto count = static_cast<double>(m_figure.gpus.size());
        const double radius = m_scale * (count <= 4 ? 120 : 27 * count);
        double angle = -std::numbers::pi / 2 - std::numbers::pi / count;
        for (const Node* gpu : m_figure.gpus) {
            place(gpu, {1.25 * radius * std::cos(angle), radius * std::sin(angle)});
            angle += 2 * std::numbers::pi / count;
        }
    }

    void placeInRows()
    {
        const std::size_t columns = m_figure.columns;
        const double pitch = m_scale * (columns > 4 ? 186 : 200);
        for (std::size_t index = 0; index < m_figure.gpus.size(); ++index)
            place(m_figure.gpus[index],
                  {pitch * static_cast<double>(index % columns), index < columns ? 0 : m_scale * 210});
    }

    void routeWires()
    {
        std::vector<const Link*> links = m_fabric.links;
        // A hive's links only say who can reach whom.
        if (m_fabric.shape == FabricShape::ReachOnly)
            std::erase_if(links, [&](const Link* link) { return m_canvas.emphasisOf({link}) == Emphasis::None; });
        std::ranges::stable_sort(
            links, {}, [&](const Link* link) { return std::abs(m_rects.at(link->a).x - m_rects.at(link->b).x); });
        for (const Link* link : links) {
            const auto [left, right] = std::minmax(m_rects.at(link->a), m_rects.at(link->b),
                                                   [](const Rect& one, const Rect& other) { return one.x < other.x; });
            m_wires.emplace_back(
                link, m_figure.kind == FigureKind::Polygon ? straight(left, right) : betweenRows(left, right));
        }
    }

    /// From edge to edge, on the line between the middles.
    static std::vector<Point> straight(const Rect& first, const Rect& second)
    {
        const Point from = first.centre();
        const Point to = second.centre();
        const auto at
            = [&](double share) { return Point{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}; };
        return {at(first.passage(from, to).value().second), at(second.passage(from, to).value().first)};
    }

    std::vector<Point> betweenRows(const Rect& left, const Rect& right)
    {
        const auto apart = static_cast<double>(std::ranges::count_if(m_rects, [&](const auto& entry) {
            return entry.second.y < 0 && entry.second.x > left.x && entry.second.x <= right.x;
        }));
        if (left.y != right.y) {
            const double lean = m_box.width * std::min(0.2 * apart, 0.4);
            const auto inner = [](const Rect& rect) { return rect.y < 0 ? rect.bottom() : rect.y; };
            return {{left.centre().x + lean, inner(left)}, {right.centre().x - lean, inner(right)}};
        }
        if (apart <= 1)
            return straight(left, right);
        // Round the outside of the row, the longer ones further out.
        const bool upper = left.y < 0;
        const double inset = m_box.width * std::max(0.4 - 0.08 * apart, 0.05);
        const double from = left.centre().x + inset;
        const double to = right.centre().x - inset;
        const double edge = upper ? left.y : left.bottom();
        const double step = (upper ? -1 : 1) * std::max(30 * m_scale, 17.0);
        double y = edge + 1.3 * step;
        const auto isInTheWay = [&](const auto& wire) {
            const std::vector<Point>& corners = wire.second;
            return corners.size() == 4 && corners[1].y == y && corners[1].x < to && from < corners[2].x;
        };
        while (std::ranges::any_of(m_wires, isInTheWay))
            y += step;
        return {{from, edge}, {from, y}, {to, y}, {to, edge}};
    }

    void paintGroup(const std::vector<const Node*>& group)
    {
        std::vector<NodeId> ids;
        std::vector<double> xs;
        std::vector<double> ys;
        for (const Node* gpu : group) {
            const Rect rect = m_canvas.rectOf(gpu->id).value();
            ids.push_back(gpu->id);
            xs.push_back(rect.x);
            ys.push_back(rect.y);
        }
        const auto [left, right] = std::ranges::minmax(xs);
        const auto [top, bottom] = std::ranges::minmax(ys);
        const Rect rect{left, top, right - left + m_box.width, bottom - top + m_box.height};
        m_canvas
            .addBand(rect.grown(10 * m_scale), Ink::Panel, {Ink::PanelEdge},
                     m_figure.groupName + ": " + displayNames(m_canvas.machine(), ids))
            .nodes = ids;
    }

    void paintFrame(const Rect& rect)
    {
        const bool wired = m_fabric.shape != FabricShape::ReachOnly;
        const std::string name
            = joinPresent({fabricName(m_fabric.kind), m_figure.name}, m_figure.groups.size() > 2 ? ", " : " ");
        const std::string shape = wired ? fmt::format("{}: {}, {}", name, countOf(m_fabric.gpus.size(), "GPU"),
                                                      countOf(m_fabric.links.size(), "linked pair"))
                                        : describeFabric(m_fabric);
        const auto weakest = m_canvas.tellingRateOf(m_fabric.links);
        const auto share = weakest && !weakest->atLeast ? weakest->share() : std::nullopt;
        const std::string caption = shape + (share ? "; the weakest one tested reached " + formatShare(*share) : "");
        DiagramBand& band = m_canvas.addBand(rect, Ink::Background,
                                             wired ? Pen{Ink::PanelEdge} : Pen{Ink::FabricEdge, 1.5, 4, 3}, caption);
        band.inferred = !wired;
        const std::string text
            = firstThatFits({caption, shape, wired ? name : fabricName(m_fabric.kind) + " hive"}, rect.width - 8, 11);
        band.drawing.emplace_back(TextShape{text, {rect.centre().x, rect.bottom() - 8}, 11});
    }

    Canvas& m_canvas;
    const Fabric& m_fabric;
    FabricFigure m_figure;
    double m_scale;
    Size m_box;
    std::map<NodeId, Rect> m_rects;
    std::vector<std::pair<const Link*, std::vector<Point>>> m_wires;
    Point m_low;
    Point m_high;
};

} // namespace

bool hasFabricView(const Machine& machine)
{
    // More wires than these show no shape, and the main diagram's band says it better.
    constexpr std::size_t mostWires = 64;
    const std::vector<Fabric> fabrics = directFabrics(machine);
    return std::ranges::any_of(fabrics, [](const Fabric& fabric) { return fabric.gpus.size() > 2; })
        && std::ranges::all_of(fabrics, [](const Fabric& fabric) { return fabric.links.size() <= mostWires; });
}

double layOutFabricView(Canvas& canvas, double top, double leastWidth)
{
    constexpr double gap = 14;
    const std::vector<Fabric> fabrics = directFabrics(canvas.machine());
    std::vector<FigurePainter> figures;
    double whole = -gap;
    for (const Fabric& fabric : fabrics)
        whole += gap + figures.emplace_back(canvas, fabric).size().width;
    const double left = canvas.metrics().margin + std::max(0.0, std::floor((leastWidth - whole) / 2));
    Point at{left, top};
    double bottom = top;
    for (FigurePainter& figure : figures) {
        if (at.x > left && at.x + figure.size().width > laptopRoom.width - canvas.metrics().margin)
            at = {left, bottom + gap};
        figure.paint(at);
        at.x += figure.size().width + gap;
        bottom = std::max(bottom, at.y + figure.size().height);
    }
    // A GPU that has lost all its links must not vanish from the picture.
    const Metrics& brief = metricsOf(Detail::Brief);
    at = {left, bottom + gap};
    for (const Node* gpu : canvas.machine().nodesOf(NodeKind::Gpu)) {
        if (canvas.rectOf(gpu->id))
            continue;
        canvas.addBox(*gpu, {at.x, at.y, brief.gpuWidth, brief.gpuHeight});
        at.x += brief.gpuWidth + gap;
        bottom = at.y + brief.gpuHeight;
    }
    return bottom;
}

} // namespace lanemap
