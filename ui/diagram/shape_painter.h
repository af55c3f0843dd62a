// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/drawing.h"
#include "ui/diagram/sprite_cache.h"

#include <QGlyphRun>
#include <QPolygonF>

#include <map>
#include <optional>

class QPainter;

namespace lanemap::ui {

QRectF toRect(const Rect& rect);
QPolygonF toPolygon(const std::vector<Point>& points);

/// Paints drawings. It keeps each text's glyphs, since shaping them anew would take most of a frame.
class ShapePainter {
public:
    /// Where frames follow each other and most shapes stay, call this before each with `steady`.
    void beginFrame(const QPainter& painter, Palette palette, bool steady);
    /// Leaves out the shapes that lie outside `visible`.
    void paint(QPainter& painter, const Drawing& drawing, Palette palette, const QRectF& visible);

private:
    struct ShapedText {
        QList<QGlyphRun> runs;
        double width = 0;
        double ascent = 0;
    };

    const ShapedText& shaped(const TextShape& text);
    void paintText(QPainter& painter, const TextShape& text, Palette palette, const QRectF& visible);

    std::optional<SpriteCache> m_sprites;
    std::map<std::tuple<double, bool, std::string>, ShapedText> m_texts;
};

} // namespace lanemap::ui
