// SPDX-License-Identifier: GPL-3.0-or-later
#include "report/export/pictures.h"

#include "model/error.h"
#include "report/plots/plot_names.h"
#include "report/results.h"
#include "report/shown_route.h"
#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace lanemap {
namespace {

constexpr double plotMargin = 16;
constexpr double plotTop = 62; ///< below the two lines of heading
constexpr double labelSize = 11;

void drawLabel(SvgWriter& svg, const std::string& text, Point at, TextAlign align, Ink ink = Ink::MutedText)
{
    svg.draw(TextShape{text, at, labelSize, false, align, ink});
}

SvgWriter startPlot(const std::string& title, const std::string& subtitle, double width, double height,
                    SvgPalette palette)
{
    const double headingWidth = std::max(textWidth(title, 14, true), textWidth(subtitle, labelSize)) + 2 * plotMargin;
    SvgWriter svg(std::max(width, headingWidth), height, title, palette);
    svg.draw(TextShape{title, {plotMargin, 28}, 14, true, TextAlign::Left});
    drawLabel(svg, subtitle, {plotMargin, 45}, TextAlign::Left);
    return svg;
}

/// Where the cells of a matrix go.
class CellGrid {
public:
    CellGrid(const std::vector<HeatmapHeading>& rows, const std::vector<HeatmapHeading>& columns)
        : m_rows(rows), m_columns(columns)
    {
        for (const HeatmapHeading& row : rows)
            m_left = std::max(m_left, plotMargin + 8 + std::min(textWidth(row.label, labelSize), widestLabel));
        for (const HeatmapHeading& column : columns)
            m_cellWidth
                = std::max(m_cellWidth, 8 + std::ceil(std::min(textWidth(column.label, labelSize), widestLabel)));
        m_left = std::ceil(m_left);
    }

    Rect cell(std::size_t row, std::size_t column) const
    {
        return {m_left + m_cellWidth * static_cast<double>(column),
                plotTop + 14 + cellHeight * static_cast<double>(row), m_cellWidth - 2, cellHeight - 2};
    }
    double left() const { return m_left; }
    double right() const { return cell(0, m_columns.size()).x; }
    double bottom() const { return cell(m_rows.size(), 0).y; }

    void drawHeadings(SvgWriter& svg) const
    {
        for (std::size_t row = 0; row < m_rows.size(); ++row)
            drawLabel(svg, fitText(m_rows[row].label, widestLabel, labelSize),
                      {m_left - 8, cell(row, 0).centre().y + 4}, TextAlign::Right, Ink::Text);
        for (std::size_t column = 0; column < m_columns.size(); ++column)
            drawLabel(svg, fitText(m_columns[column].label, widestLabel, labelSize),
                      {cell(0, column).centre().x, plotTop + 7}, TextAlign::Centre, Ink::Text);
    }

private:
    static constexpr double widestLabel = 170;
    static constexpr double cellHeight = 26;

    const std::vector<HeatmapHeading>& m_rows;
    const std::vector<HeatmapHeading>& m_columns;
    double m_left = plotMargin;
    double m_cellWidth = 50;
};

void drawPlainCell(SvgWriter& svg, const Rect& rect, const std::string& text, const std::string& tooltip,
                   bool failed = false)
{
    svg.group({RectShape{rect, 0, failed ? Ink::FaultFill : Ink::Panel},
               TextShape{text,
                         {rect.centre().x, rect.centre().y + 4},
                         labelSize,
                         failed,
                         TextAlign::Centre,
                         failed ? Ink::Fault : Ink::MutedText}},
              {}, tooltip);
}

void drawHeatScale(SvgWriter& svg, Point at, const std::string& top)
{
    constexpr int steps = 40;
    drawLabel(svg, "0", {at.x, at.y + 9}, TextAlign::Left);
    for (int step = 0; step < steps; ++step)
        svg.heatCell({at.x + 12 + 3 * step, at.y, 3.5, 10}, step / (steps - 1.0), {}, {});
    drawLabel(svg, top, {at.x + 18 + 3 * steps, at.y + 9}, TextAlign::Left);
}

/// Maps powers of the base onto a stretch of the picture.
struct LogAxis {
    double base;
    int first; ///< exponents
    int last;
    double start;
    double end;

    static LogAxis around(double base, double low, double high, double start, double end)
    {
        const int first = static_cast<int>(std::floor(std::log(low) / std::log(base) + 1e-9));
        return {base, first, std::max(first + 1, static_cast<int>(std::ceil(std::log(high) / std::log(base) - 1e-9))),
                start, end};
    }
    double operator()(double value) const
    {
        return std::lerp(start, end, (std::log(value) / std::log(base) - first) / (last - first));
    }
};

/// Where sizes and figures lie in the picture of a sweep, which must have a point.
class SweepAxes {
public:
    static constexpr double width = 760;
    static constexpr double left = 70;
    static constexpr double right = width - 40;
    static constexpr double top = plotTop + 6;
    static constexpr double bottom = 360;

    explicit SweepAxes(const SweepPlot& plot) : m_top(plot.top)
    {
        std::vector<double> sizes;
        std::vector<double> values;
        for (const SweepCurve& curve : plot.curves) {
            for (const SweepPoint& point : curve.points) {
                sizes.push_back(static_cast<double>(point.bytes.count));
                values.push_back(point.value);
            }
        }
        m_across = LogAxis::around(2, std::ranges::min(sizes), std::ranges::max(sizes), left, right);
        if (plot.logarithmic)
            m_decades = LogAxis::around(10, std::ranges::min(values), std::ranges::max(values), bottom, top);
    }

    double heightOf(double value) const
    {
        return m_decades ? (*m_decades)(value) : std::lerp(bottom, top, value / m_top);
    }
    Point placeOf(const SweepPoint& point) const
    {
        return {m_across(static_cast<double>(point.bytes.count)), heightOf(point.value)};
    }

    void draw(SvgWriter& svg) const
    {
        const int stride = (m_across.last - m_across.first) / 10 + 1;
        for (int power = m_across.first; power <= std::min(m_across.last, 63); power += stride) {
            const double x = m_across(std::pow(2, power));
            svg.draw(LineShape{{{x, bottom}, {x, top}}, {Ink::Grid}});
            drawLabel(svg, toString(Bytes{std::uint64_t{1} << power}), {x, bottom + 17}, TextAlign::Centre);
        }
        for (const double value : ticks()) {
            const double y = heightOf(value);
            svg.draw(LineShape{{{left, y}, {right, y}}, {Ink::Grid}});
            drawLabel(svg, fmt::format("{:g}", value), {left - 8, y + 4}, TextAlign::Right);
        }
    }

private:
    std::vector<double> ticks() const
    {
        if (!m_decades)
            return {0, m_top * 0.2, m_top * 0.4, m_top * 0.6, m_top * 0.8, m_top};
        std::vector<double> values;
        const int decades = m_decades->last - m_decades->first;
        for (int power = m_decades->first; power <= m_decades->last; power += decades / 12 + 1) {
            for (const double factor : {1.0, 2.0, 5.0}) {
                if (factor == 1 || (decades <= 3 && power < m_decades->last))
                    values.push_back(factor * std::pow(10, power));
            }
        }
        return values;
    }

    double m_top;
    LogAxis m_across{};
    std::optional<LogAxis> m_decades;
};

void drawCurve(SvgWriter& svg, const SweepAxes& axes, const SweepCurve& curve)
{
    std::vector<Point> points;
    for (const SweepPoint& point : curve.points)
        points.push_back(axes.placeOf(point));
    if (!curve.colour) {
        svg.group({LineShape{points, {Ink::Wire, 0.75}}}, {}, curve.label);
        return;
    }
    svg.curve(points, *curve.colour, false);
    for (std::size_t index = 0; index < points.size(); ++index) {
        if (!curve.points[index].cliff)
            continue;
        const Point at = points[index];
        svg.draw(RectShape{{at.x - 7, at.y - 7, 14, 14}, 7, Ink::None, {Ink::Fault, 2}});
        if (index == 0 || !curve.points[index - 1].cliff)
            drawLabel(svg, "falls at " + toString(curve.points[index].bytes),
                      {std::min(at.x, SweepAxes::width - 110), std::min(at.y + 22, SweepAxes::bottom - 22)},
                      TextAlign::Left, Ink::Fault);
    }
}

/// Its label, and for an outlier how far it gets.
std::string legendTextOf(const SweepPlot& plot, const SweepCurve& curve, double room)
{
    std::string reach;
    if (curve.outlier && !plot.timed) {
        const double peak = std::ranges::max(curve.points, {}, &SweepPoint::value).value;
        reach = fmt::format(": at most {} GB/s{}", formatFigure(peak),
                            curve.ceiling ? ", " + formatShare(peak / *curve.ceiling) + " of expected" : "");
    }
    return fitText(curve.label, room - textWidth(reach, labelSize, true), labelSize, curve.outlier) + reach;
}

} // namespace

std::string drawHeatmap(const Heatmap& map, SvgPalette palette, bool asShare)
{
    const CellGrid grid(map.rows, map.columns);
    const bool flagged
        = std::ranges::any_of(map.cells, [](const HeatmapCell& cell) { return cell.flagged.has_value(); });
    const std::string subtitle = joinPresent(
        {asShare ? "share of the expected rate" : map.unit + (map.lowerIsBetter ? ", lower is better" : " one way"),
         map.rowTitle.empty() ? "" : fmt::format("{} row, {} column", map.rowTitle, map.columnTitle), map.origin,
         flagged ? "framed: in a finding" : ""},
        " · ");
    SvgWriter svg = startPlot(map.title, subtitle, std::max(grid.right(), grid.left() + 250) + plotMargin,
                              grid.bottom() + 40, palette);
    grid.drawHeadings(svg);
    for (std::size_t index = 0; index < map.cells.size(); ++index) {
        const HeatmapCell& cell = map.cells[index];
        const Rect rect = grid.cell(index / map.columns.size(), index % map.columns.size());
        const std::string text = fitText(asShare ? cell.shareText : cell.text, rect.width - 2, labelSize);
        if (const auto level = asShare && !map.byShare ? std::nullopt : cell.level)
            svg.heatCell(rect, *level, text, cell.description);
        else if (cell.state != CellState::Blank)
            drawPlainCell(svg, rect, text, cell.description, cell.state == CellState::Failed);
        if (cell.flagged) {
            svg.draw(RectShape{rect.grown(-2), 0, Ink::None, {Ink::Background, 1}});
            svg.draw(RectShape{
                rect.grown(-0.25), 0, Ink::None, {cell.flagged == Severity::Fault ? Ink::Fault : Ink::Warning, 2.5}});
        }
    }
    drawHeatScale(svg, {grid.left(), grid.bottom() + 12},
                  asShare || map.byShare ? formatShare(shareScaleTop) + " of expected"
                                         : formatFigure(map.scaleTop) + " " + map.unit);
    return svg.finish();
}

std::string drawPathMatrix(const PathMatrix& matrix, SvgPalette palette)
{
    const CellGrid grid(matrix.devices, matrix.devices);
    std::set<PathClass> classes;
    for (const PathDistance distance : matrix.cells)
        classes.insert(distance.pathClass);
    classes.erase(PathClass::Self);
    std::vector<std::pair<std::string, std::string>> key;
    for (const PathClass pathClass : classes)
        key.emplace_back(nameOf(pathClass), explainPathClass(pathClass));
    if (std::ranges::any_of(matrix.details, [](const PathDetail& detail) { return detail.hops > 0; }))
        key.emplace_back("hops", "over xGMI, forwarded by other GPUs");
    if (std::ranges::any_of(matrix.details, &PathDetail::assumed))
        key.emplace_back("…?", "assumed from the model; not in the source");
    SvgWriter svg = startPlot("Path classes", joinPresent({"the lighter, the nearer", matrix.origin}, " · "),
                              std::max(grid.right(), grid.left() + 300) + plotMargin,
                              grid.bottom() + 20 + 17 * static_cast<double>(key.size()), palette);
    grid.drawHeadings(svg);
    const std::size_t size = matrix.devices.size();
    for (std::size_t row = 0; row < size; ++row) {
        for (std::size_t column = 0; column < size; ++column) {
            if (const auto level = matrix.levelAt(row, column))
                svg.heatCell(grid.cell(row, column), *level, matrix.textAt(row, column), {});
            else
                drawPlainCell(svg, grid.cell(row, column), matrix.textAt(row, column), {});
        }
    }
    double y = grid.bottom() + 4;
    for (const auto& [name, meaning] : key) {
        y += 17;
        drawLabel(svg, name, {grid.left(), y}, TextAlign::Left, Ink::Text);
        drawLabel(svg, meaning, {grid.left() + 44, y}, TextAlign::Left);
    }
    return svg.finish();
}

std::string drawSweep(const SweepPlot& plot, SvgPalette palette)
{
    constexpr double lineHeight = 17;
    std::vector<const SweepCurve*> named;
    std::set<double> ceilings;
    for (const SweepCurve& curve : plot.curves) {
        if (curve.colour)
            named.push_back(&curve);
        if (curve.ceiling)
            ceilings.insert(*curve.ceiling);
    }
    const std::string subtitle
        = joinPresent({plot.unit + " against transfer size", plot.logarithmic ? "both logarithmic" : "",
                       ceilings.empty() ? "" : "dashed: expected"},
                      " · ");
    SvgWriter svg = startPlot(plot.title, subtitle, SweepAxes::width,
                              SweepAxes::bottom + 40 + lineHeight * static_cast<double>(named.size() + 1), palette);
    if (std::ranges::all_of(plot.curves, [](const SweepCurve& curve) { return curve.points.empty(); }))
        return svg.finish();
    const SweepAxes axes(plot);
    axes.draw(svg);
    for (const double ceiling : ceilings) {
        const double y = axes.heightOf(ceiling);
        svg.draw(LineShape{{{SweepAxes::left, y}, {SweepAxes::right, y}}, {Ink::MutedText, 1, 6, 4}});
    }
    for (const SweepCurve& curve : plot.curves) {
        if (!curve.colour)
            drawCurve(svg, axes, curve);
    }
    Point at{SweepAxes::left, SweepAxes::bottom + 38};
    for (const SweepCurve* curve : named) {
        drawCurve(svg, axes, *curve);
        svg.curve({at, {at.x + 20, at.y}}, *curve->colour, false);
        svg.draw(TextShape{legendTextOf(plot, *curve, SweepAxes::width - at.x - 50),
                           {at.x + 30, at.y + 4},
                           labelSize,
                           curve->outlier,
                           TextAlign::Left});
        at.y += lineHeight;
    }
    if (!plot.others.empty()) {
        svg.draw(LineShape{{at, {at.x + 20, at.y}}, {Ink::Wire}});
        drawLabel(svg, plot.others, {at.x + 30, at.y + 4}, TextAlign::Left);
    }
    return svg.finish();
}

std::string diagramSvg(const Diagram& diagram, Palette palette)
{
    return drawDiagram(diagram, palette);
}

std::string heatmapSvg(const Heatmap& heatmap, Palette palette, bool asShare)
{
    return drawHeatmap(heatmap, palette, asShare);
}

std::string pathMatrixSvg(const PathMatrix& matrix, Palette palette)
{
    return drawPathMatrix(matrix, palette);
}

std::string sweepSvg(const SweepPlot& plot, Palette palette)
{
    return drawSweep(plot, palette);
}

std::string pictureSvg(const Snapshot& snapshot, std::string_view plotName, Palette palette, std::string_view route)
{
    if (route.empty() && namesNetwork(snapshot, plotName))
        return networkSvg(layOutNetwork(NetworkOutline(snapshot), {.title = true}), palette);
    const bool fabric = toLower(plotName) == fabricPlotName && hasFabricView(snapshot.machine);
    if (plotName.empty() || fabric || toLower(plotName) == machinePlotName) {
        DiagramOptions options{.title = true, .fabricView = fabric};
        if (!route.empty())
            options.route = routeNamed(snapshot, route);
        return diagramSvg(layOutDiagram(snapshot, options), palette);
    }
    if (!route.empty())
        throw Error("a route can be drawn on the diagram, but not on a plot");
    const AnyPlot plot = plotNamed(snapshot, plotName);
    if (const auto* heatmap = std::get_if<Heatmap>(&plot))
        return heatmapSvg(*heatmap, palette);
    const auto* matrix = std::get_if<PathMatrix>(&plot);
    return matrix ? pathMatrixSvg(*matrix, palette) : sweepSvg(std::get<SweepPlot>(plot), palette);
}

} // namespace lanemap
