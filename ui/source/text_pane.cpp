// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/source/text_pane.h"

#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QFontDatabase>
#include <QPainter>
#include <QRegularExpression>
#include <QTextBlock>

#include <utility>

namespace lanemap::ui {
namespace {

/// One block of the document, whatever it holds, with its tabs and without a terminal's colours.
QString shownLine(std::string_view line)
{
    constexpr std::size_t longest = 2000;
    static const QRegularExpression terminalCodes("\x1b\\[[0-9;?]*[A-Za-z]|\r$");
    static const QRegularExpression unprintable("(?!\t)[\\p{Cc}\\p{Zl}\\p{Zp}\\x{fdd0}\\x{fdd1}]");
    return qs(line.substr(0, longest)).remove(terminalCodes).replace(unprintable, " ")
        + (line.size() > longest ? "…" : "");
}

} // namespace

TextPane::TextPane() : m_margin(new QWidget(this))
{
    setAccessibleName("Source text");
    setFrameShape(QFrame::NoFrame);
    setReadOnly(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setAcceptDrops(false);
    setTabChangesFocus(true);
    setLineWrapMode(NoWrap);
    QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    fixed.setStyleHint(QFont::Monospace);
    setFont(fixed);
    setTabStopDistance(8 * QFontMetricsF(fixed).horizontalAdvance(' '));
    m_margin->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, m_margin, qOverload<>(&QWidget::update));
    onPaletteChange(this, [this] { tint(); });
}

void TextPane::setLines(int firstLine, const std::vector<std::string>& lines)
{
    QStringList shown;
    for (const std::string& line : lines)
        shown.append(shownLine(line));
    m_firstLine = firstLine;
    m_lineCount = static_cast<int>(lines.size());
    setPlainText(shown.join('\n'));
    placeMargin();
    setMarks(0, {}, {});
}

void TextPane::setMarks(int current, std::set<int> cited, std::set<int> unread)
{
    m_current = current;
    m_cited = std::move(cited);
    m_unread = std::move(unread);
    setAccessibleDescription(lineText(current));
    tint();
    reveal();
}

QString TextPane::lineText(int line) const
{
    return holdsLine(line) ? document()->findBlockByNumber(line - m_firstLine).text() : QString();
}

void TextPane::tint()
{
    QList<QTextEdit::ExtraSelection> tints;
    const auto add = [&](int line, Ink ink, float strength) {
        if (!holdsLine(line))
            return;
        QColor fill = colour(ink);
        fill.setAlphaF(strength);
        QTextEdit::ExtraSelection& band = tints.emplace_back();
        band.cursor = QTextCursor(document()->findBlockByNumber(line - m_firstLine));
        band.format.setBackground(fill);
        band.format.setProperty(QTextFormat::FullWidthSelection, true);
    };
    for (const int line : m_unread)
        add(line, Ink::Warning, 0.16F);
    for (const int line : m_cited)
        add(line, Ink::Highlight, 0.12F);
    add(m_current, Ink::Highlight, 0.2F);
    setExtraSelections(tints);
    m_margin->update();
}

void TextPane::reveal()
{
    if (!holdsLine(m_current))
        return;
    setTextCursor(QTextCursor(document()->findBlockByNumber(m_current - m_firstLine)));
    centerCursor();
}

void TextPane::placeMargin()
{
    const int width = fontMetrics().horizontalAdvance(QString::number(m_firstLine + m_lineCount) + "   ") + 6;
    setViewportMargins(width, 0, 0, 0);
    m_margin->setGeometry(0, 0, width, height());
}

void TextPane::resizeEvent(QResizeEvent* event)
{
    QPlainTextEdit::resizeEvent(event);
    placeMargin();
    if (!textCursor().hasSelection())
        reveal();
}

bool TextPane::eventFilter(QObject* watched, QEvent* event)
{
    if (watched != m_margin || event->type() != QEvent::Paint)
        return QPlainTextEdit::eventFilter(watched, event);
    paintMargin();
    return true;
}

void TextPane::paintMargin()
{
    QPainter painter(m_margin);
    painter.fillRect(m_margin->rect(), colour(Ink::Panel));
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const int line = m_firstLine + block.blockNumber();
        const QRectF row(3, blockBoundingGeometry(block).translated(contentOffset()).top(), m_margin->width() - 7,
                         fontMetrics().height());
        if (row.top() > viewport()->height() || !holdsLine(line))
            break;
        const bool cited = m_cited.contains(line);
        const bool unread = m_unread.contains(line);
        painter.setPen(colour(unread ? Ink::Warning : cited ? Ink::Highlight : Ink::MutedText));
        painter.drawText(row, Qt::AlignLeft, unread ? "?" : cited ? "▶" : "");
        painter.drawText(row, Qt::AlignRight, QString::number(line));
    }
}

} // namespace lanemap::ui
