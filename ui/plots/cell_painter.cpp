// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/plots/cell_painter.h"

#include "ui/base/theme.h"

#include <QPainter>

namespace lanemap::ui {

void paintCell(QPainter& painter, const QRectF& area, const GridCell& cell)
{
    if (cell.state == CellState::Blank)
        return;
    const QRect face = QRect(area.topLeft().toPoint(), area.bottomRight().toPoint()).adjusted(1, 1, -2, -2);
    const bool failed = cell.state == CellState::Failed;
    QColor ink = colour(failed ? Ink::Fault : Ink::MutedText);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setBrush(Qt::NoBrush);
    if (cell.level) {
        const Rgb heat = heatColour(std::clamp(*cell.level, 0.0, 1.0));
        painter.fillRect(face, toColour(heat));
        ink = toColour(textColourOn(heat));
    } else if (cell.state == CellState::Untested) {
        painter.setPen(colour(Ink::Grid));
        painter.drawRect(face.adjusted(0, 0, -1, -1));
    } else {
        painter.fillRect(face, colour(failed ? Ink::FaultFill : Ink::Panel));
        if (cell.state == CellState::Skipped)
            painter.fillRect(face, QBrush(colour(Ink::Grid), Qt::BDiagPattern));
    }
    if (cell.flagged || failed) {
        painter.setPen(
            QPen(colour(inkOf(cell.flagged.value_or(Severity::Fault))), 2, Qt::SolidLine, Qt::FlatCap, Qt::MiterJoin));
        painter.drawRect(QRectF(face).adjusted(1, 1, -1, -1));
        // A folded corner, which needs no colour to be seen and takes no room from the figure.
        const double side = std::min(9, face.height() / 2);
        const QPointF corner = QRectF(face).topLeft();
        painter.setBrush(painter.pen().color());
        painter.setPen(Qt::NoPen);
        painter.drawPolygon(QPolygonF{corner, corner + QPointF(side + 2, 0), corner + QPointF(0, side + 2)});
    }

    QFont font = painter.font();
    font.setBold(cell.flagged || failed);
    const QString& text = cell.text;
    constexpr int smallestFont = 8;
    for (int size = std::min(13, face.height() - 2); size >= smallestFont; --size) {
        font.setPixelSize(size);
        if (QFontMetrics(font).horizontalAdvance(text) <= area.width() - 5 || size == smallestFont) {
            painter.setFont(font);
            painter.setPen(ink);
            painter.drawText(face, Qt::AlignCenter, text);
            break;
        }
    }
    painter.restore();
}

} // namespace lanemap::ui
