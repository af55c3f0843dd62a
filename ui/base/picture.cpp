// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/base/picture.h"

#include "model/error.h"
#include "model/files.h"
#include "model/text.h"
#include "ui/base/pdf_writer.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QMimeData>
#include <QPainter>
#include <QSvgRenderer>

#include <cmath>

namespace lanemap::ui {
namespace {

void loadSvg(QSvgRenderer& renderer, const std::string& svg)
{
    if (!renderer.load(QByteArray::fromStdString(svg)) || renderer.defaultSize().isEmpty())
        throw Error("the picture could not be drawn");
}

} // namespace

QImage renderPicture(const std::string& svg)
{
    constexpr double mostPixels = 40e6;
    constexpr double longestSide = 32000; // QPainter's limit
    QSvgRenderer renderer;
    loadSvg(renderer, svg);
    const QSizeF size = renderer.defaultSize();
    const double scale = std::min({2.0, std::sqrt(mostPixels / (size.width() * size.height())),
                                   longestSide / std::max(size.width(), size.height())});
    QImage image((size * scale).toSize(), QImage::Format_RGB32);
    if (image.isNull())
        throw Error("there is not enough memory for the picture");
    image.fill(Qt::white);
    QPainter painter(&image);
    renderer.render(&painter);
    return image;
}

void savePicture(const std::string& svg, const std::filesystem::path& path)
{
    const std::string extension = toLower(path.extension().string());
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (extension == ".svg")
        buffer.write(QByteArray::fromStdString(svg));
    else if (extension == ".pdf")
        buffer.write(pdfOf(svg));
    else if (extension != ".png")
        throw Error("cannot write " + path.string() + ": a picture's name must end in .svg, .png or .pdf");
    else if (!renderPicture(svg).save(&buffer, "PNG"))
        throw Error("cannot encode " + path.string());
    writeFileAtomically(path, buffer.data().toStdString());
}

void copyPicture(const std::string& svg)
{
    auto data = std::make_unique<QMimeData>();
    data->setImageData(renderPicture(svg));
    data->setData("image/svg+xml", QByteArray::fromStdString(svg));
    QGuiApplication::clipboard()->setMimeData(data.release());
}

} // namespace lanemap::ui
