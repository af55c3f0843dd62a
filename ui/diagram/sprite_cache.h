// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "report/drawing.h"

#include <QImage>
#include <QTransform>

#include <functional>
#include <unordered_map>

class QPainter;

namespace lanemap::ui {

/// Keeps the pixels of shapes that come back unchanged, frame after frame. Copying them takes a fraction of the time
/// that smoothing their edges does.
class SpriteCache {
public:
    /// Forgets what has not been painted lately, and everything if the view or the palette has changed.
    void beginFrame(const QPainter& painter, Palette palette);
    /// `bounds` holds all that `draw` paints of this shape.
    void paint(QPainter& painter, const Shape& shape, const QRectF& bounds, const std::function<void(QPainter&)>& draw);

private:
    struct Sprite {
        Shape shape;
        std::size_t lastFrame = 0;
        QImage image; ///< null until the shape has come back
        QPointF corner;
    };

    void render(Sprite& sprite, const QRectF& bounds, const std::function<void(QPainter&)>& draw);

    std::unordered_multimap<std::size_t, Sprite> m_sprites; ///< by a hash of their bounds
    QTransform m_toPixels;
    double m_pixelRatio = 1;
    Palette m_palette{};
    std::size_t m_frame = 0;
    qsizetype m_bytes = 0;
};

} // namespace lanemap::ui
