// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/diagram/shape_painter.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QPainter>
#include <QTextLayout>

namespace lanemap::ui {
namespace {

QBrush toBrush(Ink ink, Palette palette)
{
    return ink == Ink::None ? QBrush() : QBrush(toColour(colourOf(ink, palette)));
}

/// Round joins cost an arc each, and do not show on a curve that is smooth already.
QPen toPen(const Pen& pen, Palette palette, bool smooth)
{
    if (pen.ink == Ink::None || pen.width <= 0)
        return Qt::NoPen;
    QPen result(toBrush(pen.ink, palette), pen.width, Qt::SolidLine, Qt::FlatCap,
                smooth ? Qt::BevelJoin : Qt::RoundJoin);
    if (pen.dash > 0)
        result.setDashPattern({pen.dash / pen.width, pen.gap / pen.width});
    return result;
}

bool shows(const QRectF& visible, const QRectF& bounds, double margin)
{
    return visible.intersects(bounds.adjusted(-margin, -margin, margin, margin));
}

bool isPlain(const RectShape& shape)
{
    return shape.radius == 0 && shape.pen.ink == Ink::None;
}

void paintRect(QPainter& painter, const RectShape& shape, Palette palette)
{
    if (isPlain(shape))
        return painter.fillRect(toRect(shape.rect), toBrush(shape.fill, palette));
    painter.setPen(toPen(shape.pen, palette, shape.radius > 0));
    painter.setBrush(toBrush(shape.fill, palette));
    painter.drawRoundedRect(toRect(shape.rect), shape.radius, shape.radius);
}

void paintLine(QPainter& painter, const LineShape& shape, Palette palette)
{
    const QPolygonF points = toPolygon(shape.points);
    painter.setPen(toPen(shape.pen, palette, points.size() > 5));
    painter.setBrush(toBrush(shape.fill, palette));
    if (shape.fill == Ink::None && points.size() == 2)
        painter.drawLine(points.front(), points.back()); // which needs no outline worked out
    else if (shape.fill == Ink::None)
        painter.drawPolyline(points);
    else
        painter.drawPolygon(points);
}

} // namespace

QRectF toRect(const Rect& rect)
{
    return {rect.x, rect.y, rect.width, rect.height};
}

QPolygonF toPolygon(const std::vector<Point>& points)
{
    QPolygonF polygon;
    polygon.reserve(std::ssize(points));
    for (const Point& point : points)
        polygon.append({point.x, point.y});
    return polygon;
}

void ShapePainter::paint(QPainter& painter, const Drawing& drawing, Palette palette, const QRectF& visible)
{
    for (const Shape& shape : drawing) {
        if (const auto* text = std::get_if<TextShape>(&shape)) {
            paintText(painter, *text, palette, visible);
            continue;
        }
        const auto* rect = std::get_if<RectShape>(&shape);
        const auto* line = std::get_if<LineShape>(&shape);
        const double margin = rect ? rect->pen.width : line->pen.width;
        const QRectF bounds = (rect ? toRect(rect->rect) : toPolygon(line->points).boundingRect())
                                  .adjusted(-margin, -margin, margin, margin);
        if (!visible.intersects(bounds))
            continue;
        const auto draw
            = [&](QPainter& target) { rect ? paintRect(target, *rect, palette) : paintLine(target, *line, palette); };
        if (m_sprites && !(rect && isPlain(*rect)))
            m_sprites->paint(painter, shape, bounds, std::cref(draw));
        else
            draw(painter);
    }
}

void ShapePainter::beginFrame(const QPainter& painter, Palette palette, bool steady)
{
    if (!steady)
        return m_sprites.reset();
    (m_sprites ? *m_sprites : m_sprites.emplace()).beginFrame(painter, palette);
}

const ShapePainter::ShapedText& ShapePainter::shaped(const TextShape& text)
{
    constexpr std::size_t mostTexts = 20000;
    if (m_texts.size() > mostTexts)
        m_texts.clear();
    const auto [entry, isNew] = m_texts.try_emplace({text.size, text.bold, text.text});
    if (isNew) {
        QFont font(drawingFont);
        font.setPixelSize(qRound(text.size));
        font.setBold(text.bold);
        font.setHintingPreference(QFont::PreferNoHinting); // so that widths follow the zoom
        font.setStyleStrategy(QFont::NoSubpixelAntialias);
        QTextLayout layout(qs(text.text), font);
        layout.beginLayout();
        QTextLine line = layout.createLine();
        line.setNumColumns(static_cast<int>(layout.text().size()));
        layout.endLayout();
        entry->second = {layout.glyphRuns(), line.naturalTextWidth(), line.ascent()};
    }
    return entry->second;
}

void ShapePainter::paintText(QPainter& painter, const TextShape& text, Palette palette, const QRectF& visible)
{
    constexpr double smallestLegible = 2.5;
    if (text.text.empty() || text.size * painter.transform().m11() < smallestLegible)
        return;
    const ShapedText& glyphs = shaped(text);
    const double before = text.align == TextAlign::Left ? 0 : text.align == TextAlign::Centre ? 0.5 : 1;
    const QPointF corner(text.anchor.x - glyphs.width * before, text.anchor.y - glyphs.ascent);
    if (!shows(visible, {corner, QSizeF(glyphs.width, text.size)}, text.size))
        return;
    painter.setPen(toColour(colourOf(text.ink, palette)));
    for (const QGlyphRun& run : glyphs.runs)
        painter.drawGlyphRun(corner, run);
}

} // namespace lanemap::ui
