// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/base/icons.h"

#include "ui/base/theme.h"

#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace lanemap::ui {
namespace {

/// SVG path data on a grid of 24.
const char* pathOf(Glyph glyph)
{
    switch (glyph) {
    case Glyph::Home:
        return "M3 11.5L12 4l9 7.5M5.5 9.5V20H10v-6h4v6h4.5V9.5";
    case Glyph::Server:
        return "M4 4h16v7H4zM4 13h16v7H4zM7 7.5h1M7 16.5h1M12 7.5h5M12 16.5h5";
    case Glyph::Open:
        return "M3 19V5h6l2 2.5h8V11M3 19l3.5-8H22l-3.5 8z";
    case Glyph::Paste:
        return "M9 5H5v16h14V5h-4M9 3h6v4H9zM9 12h6M9 16h4";
    case Glyph::Remote:
        return "M3 5h18v14H3zM7 9.5l3 2.5-3 2.5M12.5 15H17";
    case Glyph::Save:
        return "M4 4h13l3 3v13H4zM8 4v5h7V4M8 20v-7h8v7";
    case Glyph::Export:
        return "M12 15V3M8 7l4-4 4 4M4 13v7h16v-7";
    case Glyph::Run:
        return "M7 4.5l12 7.5-12 7.5z";
    case Glyph::Watch:
        return "M2.5 12H7l3-7.5 4 15 3-7.5h4.5";
    case Glyph::Pause:
        return "M8.5 5v14M15.5 5v14";
    case Glyph::Stop:
        return "M6 6h12v12H6z";
    case Glyph::Record:
        return "M5 12a7 7 0 1 0 14 0a7 7 0 1 0-14 0M10 12a2 2 0 1 0 4 0a2 2 0 1 0-4 0M12 11.9v.2";
    case Glyph::Fit:
        return "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5";
    case Glyph::Compare:
        return "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4";
    case Glyph::Fleet:
        return "M4 4h16v16H4zM4 9.3h16M4 14.7h16M10 4v16";
    case Glyph::Search:
        return "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20";
    case Glyph::Copy:
        return "M9 9h11v11H9zM5 15H4V4h11v1";
    case Glyph::Close:
        return "M6 6l12 12M18 6L6 18";
    case Glyph::Back:
        return "M20 12H4M10 6l-6 6 6 6";
    case Glyph::Fabric:
        return "M12 3l8 4.5v9L12 21l-8-4.5v-9zM12 3v18M4 7.5l16 9M20 7.5l-16 9";
    case Glyph::Text:
        return "M5 3h10l4 4v14H5zM8.5 11h7M8.5 15.5h7";
    case Glyph::Up:
        return "M6 15l6-6 6 6";
    case Glyph::Down:
        return "M6 9l6 6 6-6";
    case Glyph::Empty:
        return "M8 12h8";
    case Glyph::Partial:
        return "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M7.8 12h.2M11.9 12h.2M16 12h.2";
    case Glyph::Ok:
        return "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M8 12.5l3 3 5-6.5";
    case Glyph::Note:
        return "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M12 11v5.5M12 7.6v.2";
    case Glyph::Warning:
        return "M12 3.5L22 20H2zM12 9.5V14M12 16.9v.2";
    case Glyph::Fault:
        return "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM9 9l6 6M15 9l-6 6";
    case Glyph::Unknown:
        break;
    }
    return "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M9.4 9.6a2.6 2.6 0 1 1 3.9 2.2c-.9.5-1.3 1-1.3 2M12 16.9v.2";
}

Glyph glyphOf(Severity severity)
{
    switch (severity) {
    case Severity::Note:
        return Glyph::Note;
    case Severity::Warning:
        return Glyph::Warning;
    case Severity::Fault:
        break;
    }
    return Glyph::Fault;
}

Glyph glyphOf(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Ok:
        return Glyph::Ok;
    case Verdict::Warning:
        return Glyph::Warning;
    case Verdict::Fault:
        return Glyph::Fault;
    case Verdict::Unknown:
        break;
    }
    return Glyph::Unknown;
}

QPixmap clearPixmap(QSize size)
{
    QPixmap pixmap(size);
    pixmap.fill(Qt::transparent);
    return pixmap;
}

class GlyphEngine : public QIconEngine {
public:
    GlyphEngine(Glyph glyph, Ink ink) : m_glyph(glyph), m_ink(ink) {}

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(rect, pixmap(rect.size() * painter->device()->devicePixelRatio(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State) override
    {
        const QString svg = QString("<svg viewBox='0 0 24 24'><path d='%1' fill='none' stroke='%2' stroke-width='1.8' "
                                    "stroke-opacity='%3' stroke-linecap='round' stroke-linejoin='round'/></svg>")
                                .arg(pathOf(m_glyph), colour(m_ink).name(), mode == QIcon::Disabled ? "0.35" : "1");
        const QString key = svg + QString("%1x%2").arg(size.width()).arg(size.height());
        QPixmap result;
        if (size.isEmpty() || QPixmapCache::find(key, &result))
            return result;
        result = clearPixmap(size);
        QSvgRenderer renderer(svg.toUtf8());
        renderer.setAspectRatioMode(Qt::KeepAspectRatio);
        QPainter painter(&result);
        renderer.render(&painter, result.rect());
        painter.end();
        QPixmapCache::insert(key, result);
        return result;
    }

    QIconEngine* clone() const override { return new GlyphEngine(m_glyph, m_ink); }

private:
    Glyph m_glyph;
    Ink m_ink;
};

} // namespace

QIcon icon(Glyph glyph, Ink ink)
{
    return QIcon(new GlyphEngine(glyph, ink));
}

QIcon icon(Severity severity)
{
    return icon(glyphOf(severity), inkOf(severity));
}

QIcon icon(Verdict verdict)
{
    return icon(glyphOf(verdict), inkOf(verdict));
}

QIcon verdictIcon(Verdict verdict, bool tested)
{
    return verdict == Verdict::Ok && !tested ? icon(Glyph::Partial, Ink::MutedText) : icon(verdict);
}

QIcon applicationIcon()
{
    // Rendered here, since Qt's SVG icon plug-in is a separate package on some systems.
    QSvgRenderer renderer(QString(":/lanemap.svg"));
    QIcon result;
    for (const int size : {32, 64, 128}) {
        QPixmap pixmap = clearPixmap({size, size});
        QPainter painter(&pixmap);
        renderer.render(&painter);
        painter.end();
        result.addPixmap(pixmap);
    }
    return result;
}

} // namespace lanemap::ui
