// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/base/pdf_writer.h"

#include "model/error.h"
#include "report/drawing.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgRenderer>
#include <QXmlStreamReader>

#include <vector>

// QSvgRenderer turns each letter into an outline, which leaves a PDF huge and without text. So it gets only the shapes
// between one text and the next, and the texts are drawn here, in their turn.
namespace lanemap::ui {
namespace {

class PagePainter {
public:
    PagePainter(QPainter& painter, QSizeF size) : m_painter(painter), m_size(size) {}

    void paint(const QByteArray& svg)
    {
        QXmlStreamReader reader(svg);
        while (!reader.atEnd()) {
            reader.readNext();
            if (reader.isStartElement())
                enter(reader);
            else if (reader.isEndElement())
                leave();
        }
        if (reader.hasError())
            throw Error("the picture could not be drawn: " + reader.errorString().toStdString());
    }

private:
    struct Element {
        QString name;
        QXmlStreamAttributes attributes;
    };

    void enter(QXmlStreamReader& reader)
    {
        const Element element{reader.name().toString(), reader.attributes()};
        if (element.name == "title")
            return reader.skipCurrentElement();
        if (element.name == "text") {
            paintShapes();
            m_open.push_back(element);
            paintText(reader.readElementText(QXmlStreamReader::SkipChildElements));
            return m_open.pop_back();
        }
        m_open.push_back(element);
        m_hasShapes = m_hasShapes || element.name != "g";
        m_shapes += openingTag(element);
    }

    void leave()
    {
        if (m_open.size() == 1)
            paintShapes();
        m_shapes += "</" + m_open.back().name + '>';
        m_open.pop_back();
    }

    static QString openingTag(const Element& element)
    {
        QString tag = '<' + element.name;
        for (const QXmlStreamAttribute& attribute : element.attributes)
            tag += ' ' + attribute.name().toString() + "=\"" + attribute.value().toString().toHtmlEscaped() + '"';
        return tag + '>';
    }

    /// Those since the last text, as a picture of their own. The next one starts inside the same groups.
    void paintShapes()
    {
        QString reopened;
        QString closed;
        for (const Element& element : m_open) {
            reopened += openingTag(element);
            closed.prepend("</" + element.name + '>');
        }
        if (m_hasShapes)
            QSvgRenderer((m_shapes + closed).toUtf8()).render(&m_painter, {{}, m_size});
        m_shapes = reopened;
        m_hasShapes = false;
    }

    QString inherited(const char* name) const
    {
        for (auto element = m_open.rbegin(); element != m_open.rend(); ++element) {
            if (element->attributes.hasAttribute(name))
                return element->attributes.value(name).toString();
        }
        return {};
    }

    void paintText(const QString& text)
    {
        QFont font(drawingFont);
        font.setPixelSize(qRound(inherited("font-size").toDouble()));
        font.setBold(inherited("font-weight") == "bold");
        font.setHintingPreference(QFont::PreferNoHinting);
        const QString anchor = inherited("text-anchor");
        const QString fill = inherited("fill");
        const QString opacity = inherited("opacity");
        const double before = anchor == "middle" ? 0.5 : anchor == "end" ? 1 : 0;
        const double width = QFontMetricsF(font, m_painter.device()).horizontalAdvance(text);
        m_painter.setFont(font);
        m_painter.setPen(QColor(fill == "currentColor" ? inherited("color") : fill));
        m_painter.setOpacity(opacity.isEmpty() ? 1 : opacity.toDouble());
        m_painter.drawText(QPointF(inherited("x").toDouble() - width * before, inherited("y").toDouble()), text);
        m_painter.setOpacity(1);
    }

    QPainter& m_painter;
    QSizeF m_size;
    std::vector<Element> m_open; ///< the root, and the groups down to here
    QString m_shapes;
    bool m_hasShapes = false;
};

} // namespace

QByteArray pdfOf(const std::string& svg)
{
    const QByteArray bytes = QByteArray::fromStdString(svg);
    const QSize size = QSvgRenderer(bytes).defaultSize();
    if (size.isEmpty())
        throw Error("the picture could not be drawn");
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    QPdfWriter writer(&buffer);
    writer.setCreator("Lanemap");
    writer.setResolution(72); // a pixel is a point
    writer.setPageSize(QPageSize(size, {}, QPageSize::ExactMatch));
    writer.setPageMargins({});
    QPainter painter(&writer);
    PagePainter(painter, size).paint(bytes);
    painter.end();
    return buffer.data();
}

} // namespace lanemap::ui
