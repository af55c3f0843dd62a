// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/suite.h"
#include "ui/diagram/shape_painter.h"

#include <QPainter>

#include <algorithm>
#include <cstdlib>

using namespace lanemap;

/// A shape that is copied from an earlier frame looks as if it were drawn anew.
class SpriteTest : public QObject {
    Q_OBJECT

    static QImage frameOf(ui::ShapePainter& shapes, Ink fill, double zoom, double pixelRatio, bool steady)
    {
        const Drawing drawing{RectShape{{10.3, 10.6, 50, 30}, 5, fill, {Ink::Text, 1.5}},
                              LineShape{{{5, 60}, {40.5, 75}, {70, 52}}, {Ink::Highlight, 3, 4, 2}}};
        QImage image(300, 300, QImage::Format_RGB32);
        image.setDevicePixelRatio(pixelRatio);
        image.fill(Qt::white);
        QPainter painter(&image);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.translate(3.25, 7.5);
        painter.scale(zoom, zoom);
        shapes.beginFrame(painter, Palette{}, steady);
        shapes.paint(painter, drawing, Palette{}, {0, 0, 100, 100});
        return image;
    }

    static int largestDifference(const QImage& first, const QImage& second)
    {
        int largest = 0;
        for (qsizetype byte = 0; byte < first.sizeInBytes(); ++byte)
            largest = std::max(largest, std::abs(first.constBits()[byte] - second.constBits()[byte]));
        return largest;
    }

private slots:
    void everyFrameFollowsItsShapesAndItsView()
    {
        constexpr int rounding = 8;
        ui::ShapePainter steady;
        ui::ShapePainter fresh;
        for (const auto& [fill, zoom, pixelRatio] : {std::tuple(Ink::Highlight, 1.0, 1.0),
                                                     {Ink::Fault, 1.0, 1.0},
                                                     {Ink::Fault, 1.37, 1.0},
                                                     {Ink::Fault, 1.37, 2.0}}) {
            const QImage expected = frameOf(fresh, fill, zoom, pixelRatio, false);
            for (int frame = 0; frame < 3; ++frame)
                QVERIFY(largestDifference(frameOf(steady, fill, zoom, pixelRatio, true), expected) <= rounding);
        }
    }
};

LANEMAP_SUITE(SpriteTest)
#include "sprite_test.moc"
