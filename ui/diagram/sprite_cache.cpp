// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/diagram/sprite_cache.h"

#include <QPainter>

#include <algorithm>

namespace lanemap::ui {

void SpriteCache::beginFrame(const QPainter& painter, Palette palette)
{
    constexpr std::size_t framesKept = 8;
    m_pixelRatio = painter.device()->devicePixelRatio();
    const QTransform toPixels = painter.worldTransform() * QTransform::fromScale(m_pixelRatio, m_pixelRatio);
    if (toPixels != m_toPixels || palette != m_palette)
        m_sprites.clear();
    m_toPixels = toPixels;
    m_palette = palette;
    ++m_frame;
    std::erase_if(m_sprites, [&](const auto& entry) { return entry.second.lastFrame + framesKept < m_frame; });
    m_bytes = 0;
    for (const auto& [hash, sprite] : m_sprites)
        m_bytes += sprite.image.sizeInBytes();
}

void SpriteCache::paint(QPainter& painter, const Shape& shape, const QRectF& bounds,
                        const std::function<void(QPainter&)>& draw)
{
    const std::size_t hash = qHashMulti(0, bounds.x(), bounds.y(), bounds.width(), bounds.height());
    const auto [first, end] = m_sprites.equal_range(hash);
    const auto found = std::find_if(first, end, [&](const auto& entry) { return entry.second.shape == shape; });
    if (found == end) {
        m_sprites.emplace(hash, Sprite{shape, m_frame});
        return draw(painter);
    }
    Sprite& sprite = found->second;
    sprite.lastFrame = m_frame;
    if (sprite.image.isNull())
        render(sprite, bounds, draw);
    if (sprite.image.isNull())
        return draw(painter);
    painter.setWorldMatrixEnabled(false);
    painter.drawImage(sprite.corner, sprite.image);
    painter.setWorldMatrixEnabled(true);
}

void SpriteCache::render(Sprite& sprite, const QRectF& bounds, const std::function<void(QPainter&)>& draw)
{
    // Copying a large sprite, most of which is clear or plain, takes longer than drawing its shape.
    constexpr double mostPixels = 40'000;
    constexpr qsizetype mostBytes = 32 << 20;
    const QRectF area = m_toPixels.mapRect(bounds).adjusted(-1, -1, 1, 1);
    if (area.width() * area.height() > mostPixels * m_pixelRatio * m_pixelRatio || m_bytes > mostBytes)
        return;
    const QRect pixels = area.toAlignedRect();
    sprite.image = QImage(pixels.size(), QImage::Format_ARGB32_Premultiplied);
    sprite.image.fill(Qt::transparent);
    {
        QPainter painter(&sprite.image);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setWorldTransform(m_toPixels * QTransform::fromTranslate(-pixels.x(), -pixels.y()));
        draw(painter);
    }
    sprite.image.setDevicePixelRatio(m_pixelRatio);
    sprite.corner = QPointF(pixels.topLeft()) / m_pixelRatio;
    m_bytes += sprite.image.sizeInBytes();
}

} // namespace lanemap::ui
