// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/panels/finding_card.h"

#include "ui/base/icons.h"
#include "ui/base/strings.h"
#include "ui/base/theme.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QToolButton>

namespace lanemap::ui {
namespace {

QLayout* commandRow(const QString& command)
{
    auto* line = new QLineEdit(command);
    line->setReadOnly(true);
    line->setFocusPolicy(Qt::ClickFocus);
    line->setCursorPosition(0);
    line->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    line->setAccessibleName("Command");
    line->setToolTip(plainTip(command));
    auto* copy = new QToolButton;
    copy->setIcon(icon(Glyph::Copy));
    copy->setAutoRaise(true);
    copy->setToolTip("Copy the command");
    copy->setAccessibleName("Copy the command");
    QObject::connect(copy, &QToolButton::clicked, copy, [copy, command] {
        QGuiApplication::clipboard()->setText(command);
        copy->setIcon(icon(Verdict::Ok));
    });
    auto* row = new QHBoxLayout;
    row->setSpacing(2);
    row->addWidget(line);
    row->addWidget(copy);
    return row;
}

} // namespace

FindingCard::FindingCard(Content content) : m_content(std::move(content))
{
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_Hover);
    setAccessibleName(qs(nameOf(m_content.severity)) + ": " + qs(m_content.summary));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(32, 6, 8, 7);
    column->addWidget(
        paragraph(qs(m_content.summary), m_content.severity == Severity::Note ? Tone::Normal : Tone::Strong));
}

void FindingCard::setOpen(bool open)
{
    if (open && !m_details) {
        m_details = makeDetails();
        layout()->addWidget(m_details);
    }
    if (m_details)
        m_details->setVisible(open);
    update();
}

QWidget* FindingCard::makeDetails() const
{
    auto* details = new QWidget;
    auto* column = new QVBoxLayout(details);
    column->setContentsMargins({});
    column->setSpacing(4);
    const auto addText = [&](const QString& text, Tone tone) {
        QLabel* label = paragraph(text, tone);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
        column->addWidget(label);
    };
    for (const std::string& line : m_content.evidence)
        addText(qs(line), Tone::Muted); // it may quote a log
    for (const std::string& step : m_content.next) {
        if (const auto command = commandOf(step))
            column->addLayout(commandRow(qs(*command)));
        else
            addText("→ " + sentence(step), Tone::Normal);
    }
    return details;
}

void FindingCard::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    if (isOpen() || underMouse())
        painter.fillRect(rect(), colour(Ink::Panel));
    if (isOpen())
        painter.fillRect(0, 0, 3, height(),
                         colour(m_content.severity == Severity::Note ? Ink::Highlight : inkOf(m_content.severity)));
    painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Grid));
    icon(m_content.severity).paint(&painter, {9, fontMetrics().height() / 2 - 2, 17, 17});
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(QPen(colour(Ink::Text), 1, Qt::DotLine));
        painter.drawRect(rect().adjusted(0, 0, -1, -1));
    }
}

void FindingCard::mousePressEvent(QMouseEvent*)
{
    emit chosen();
}

void FindingCard::keyPressEvent(QKeyEvent* event)
{
    const bool enter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (enter && isOpen())
        emit activated();
    else if (enter || event->key() == Qt::Key_Space)
        emit chosen();
    else if (event->key() == Qt::Key_Down || event->key() == Qt::Key_Up)
        focusNextPrevChild(event->key() == Qt::Key_Down);
    else
        QWidget::keyPressEvent(event);
}

} // namespace lanemap::ui
